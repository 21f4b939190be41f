// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/slowness.h"

#include "base/text.h"
#include "timeline/port_traits.h"

/* A link stands out with so many times the median of the others. Loads differ by less. */
#define STANDS_OUT 8
/* A strain is new if it is so many times what it was before the job slowed. */
#define RISEN 4
/* Training traffic comes in bursts, and a flap costs its peers a minute or two of retries. */
#define SHORTEST_HIGH (3 * MINUTE)
/* It explains a slow period if it lasted for this share of it, or for this long. */
#define LASTING_SHARE 0.1
#define LASTING_TIME (30 * MINUTE)
/* Minutes are whole, and the clocks of a job's hosts may differ. */
#define ONSET_SLACK (3 * MINUTE)
/* A sick link also holds up the few that it talks to. More than that is a trouble of the fabric. */
#define FEW_LINKS 8
#define FEW_SHARE 0.02

struct measured {
	const struct slow_link *link;
	struct exposure exposure;
	bool is_new;
};

typedef ARRAY_OF(struct measured) measured_list;

struct survey {
	const struct slow_link *links;
	size_t count;
	struct slow_question question;
	int64_t *usual_mbps; /* for each link, the speed of those that are like it */
	slow_findings findings;
};

static int compare_integers(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

typedef ARRAY_OF(int64_t) speed_list;

static void speed_list_free(void *list)
{
	free(((speed_list *)list)->items);
	free(list);
}

static struct port_traits traits_of(const struct survey *survey, size_t index)
{
	return port_traits_parse(
		link_traits_at(survey->links[index].history, survey->question.period.until));
}

/* Front-end ports are slower by design. They come in pairs, and have another optic or no RDMA. */
static bool is_sibling(const struct survey *survey, size_t a, size_t b, bool has_namesakes)
{
	if (survey->links[a].part || survey->links[b].part)
		return text_equal(survey->links[a].part, survey->links[b].part);

	struct port_traits own = traits_of(survey, a), other = traits_of(survey, b);

	return !has_namesakes && !own.rdma[0] == !other.rdma[0] &&
	       own.pcie_best_width == other.pcie_best_width;
}

/* The speed that a link is held to, by the others of its host and by its namesakes on other hosts.
 */
static int64_t usual_speed(const struct survey *survey, const int64_t *best, size_t index,
			   size_t first, size_t end, const speed_list *namesakes)
{
	int64_t usual = namesakes->items[namesakes->count / 2], fastest = 0;
	size_t equals = 0, faster = 0;

	for (size_t i = first; i < end; i++) {
		equals += best[i] == best[index];
		if (best[i] > best[index] && is_sibling(survey, index, i, namesakes->count > 1)) {
			fastest = MAX(fastest, best[i]);
			faster++;
		}
	}
	/* A host whose ports are mostly as slow is of another kind. */
	if (equals > 1 && 2 * equals > end - first)
		return 0;
	return equals == 1 && faster > 1 ? MAX(usual, fastest) : usual;
}

static void find_usual_speeds(struct survey *survey)
{
	CLEANUP(free) int64_t *best = must_calloc(survey->count, sizeof(*best));
	CLEANUP(free) speed_list **namesakes = must_calloc(survey->count, sizeof(speed_list *));
	const struct slow_link *links = survey->links;
	struct map by_name = {};

	for (size_t i = 0; i < survey->count; i++) {
		char key[256];

		best[i] = link_best_mbps(links[i].history, survey->question.period);
		if (!best[i])
			continue;
		snprintf(key, sizeof(key), "%s\n%s", links[i].port ?: "", links[i].part ?: "");
		namesakes[i] = map_obtain_zeroed(&by_name, key, sizeof(speed_list));
		ARRAY_ADD(*namesakes[i], best[i]);
	}
	MAP_EACH(entry, by_name)
		ARRAY_SORT(*(speed_list *)entry->value, compare_integers);
	for (size_t first = 0, end = 0; first < survey->count; first = end) {
		while (end < survey->count && links[end].host == links[first].host)
			end++;
		/* No host has more ports, and the work grows with their square. */
		for (size_t i = first; i < end && end - first <= 1024; i++)
			if (best[i])
				survey->usual_mbps[i] =
					usual_speed(survey, best, i, first, end, namesakes[i]);
	}
	map_clear(&by_name, speed_list_free);
}

static struct exposure exposure_in(const struct survey *survey, size_t index, enum strain kind,
				   struct period period)
{
	const struct strain_history *history = survey->links[index].history;

	if (kind == STRAIN_SPEED)
		return exposure_of_speed(history, period, survey->usual_mbps[index]);
	return kind == STRAIN_PCIE ? exposure_of_pcie(history, period)
				   : exposure_metered(history, kind, period);
}

static struct measured measure(const struct survey *survey, size_t index, enum strain kind)
{
	struct slow_question question = survey->question;
	struct measured measured = { &survey->links[index],
				     exposure_in(survey, index, kind, question.period), true };
	struct exposure *exposure = &measured.exposure;
	int64_t shortest = kind < STRAIN_METERED ? SHORTEST_HIGH : 1;

	if (exposure->high_us < MIN(shortest, (question.period.until - question.period.since) / 2))
		exposure->high_us = 0;
	if (exposure->high_us && question.onset.until) {
		double before = exposure_in(survey, index, kind, question.before).mean;

		measured.is_new = exposure->when.since <= question.onset.until + ONSET_SLACK &&
				  (kind < STRAIN_METERED ? exposure->mean >= RISEN * before
							 : exposure->mean >= 1.2 * before);
	}
	return measured;
}

static bool is_strong(const struct survey *survey, const struct measured *measured,
		      enum strain kind)
{
	const struct exposure *exposure = &measured->exposure;
	struct port_traits traits = port_traits_parse(exposure->traits);

	/* What begins just as a job slows needs no more. */
	if (kind == STRAIN_SPEED || survey->question.onset.until)
		return true;
	/* A port may need less than its PCIe link has left. */
	if (kind == STRAIN_PCIE)
		return !traits.speed_mbps || pcie_mbps(exposure->value) < (double)traits.speed_mbps;
	return exposure->value >= strain_table[kind].decisive;
}

static void add_finding(struct survey *survey, const struct measured *measured,
			struct slow_finding finding)
{
	const struct strain_info *info = &strain_table[finding.kind];
	const struct exposure *exposure = &measured->exposure;
	struct period period = survey->question.period;
	double share = (double)exposure->high_us / (double)(period.until - period.since);
	double strength = finding.kind < STRAIN_METERED ? log10(exposure->value / info->high) / 4
							: 1 - exposure->value / exposure->goal;

	finding.link = measured->link;
	finding.exposure = *exposure;
	finding.was_there = !measured->is_new;
	finding.is_decisive = measured->is_new && is_strong(survey, measured, finding.kind) &&
			      (share >= LASTING_SHARE || exposure->high_us >= LASTING_TIME);
	finding.score = info->weight * (1 + strength) * sqrt(share);
	ARRAY_ADD(survey->findings, finding);
}

static int compare_measured(const void *a, const void *b)
{
	const struct measured *left = a, *right = b;

	return COMPARE(right->exposure.mean, left->exposure.mean)
		       ?: COMPARE(left->link, right->link);
}

static const char *group_name(const struct slow_link *link, enum slow_scope scope)
{
	return scope == SCOPE_OF_RAIL	  ? link->port
	       : scope == SCOPE_OF_SWITCH ? link->switch_name
					  : "";
}

/* Takes the links of a group out of `high`, but for those that stand out even there. */
static void add_group(struct survey *survey, measured_list *high, const char *name,
		      struct slow_finding finding)
{
	measured_list members = {};
	size_t kept = 0;

	ARRAY_EACH(each, *high)
		if (text_equal(group_name(each->link, finding.scope), name))
			ARRAY_ADD(members, *each);
	if (!members.count)
		return;

	struct measured middle = members.items[members.count / 2];

	finding.links = members.count;
	add_finding(survey, &middle, finding);
	ARRAY_EACH(each, *high)
		if (!text_equal(group_name(each->link, finding.scope), name) ||
		    each->exposure.mean >= STANDS_OUT * middle.exposure.mean)
			high->items[kept++] = *each;
	high->count = kept;
	free(members.items);
}

/* A group is four or more links that are most of their rail, or of their switch's. */
static void find_groups(struct survey *survey, const measured_list *all, measured_list *high,
			struct slow_finding finding)
{
	struct group_count {
		size_t high, all;
	} * count;
	struct map groups = {};

	ARRAY_EACH(each, *high)
		if (group_name(each->link, finding.scope)) {
			count = map_obtain_zeroed(&groups, group_name(each->link, finding.scope),
						  sizeof(*count));
			count->high++;
		}
	for (size_t i = 0; groups.count && i < all->count; i++)
		if ((count = map_get(&groups, group_name(all->items[i].link, finding.scope))))
			count->all++;
	MAP_EACH(group, groups) {
		count = group->value;
		finding.of = count->all;
		/* One sick link and its two neighbours in a ring are most of a small job's rail. */
		if (count->high > 3 && 3 * count->high >= 2 * count->all)
			add_group(survey, high, group->key, finding);
	}
	map_clear(&groups, free);
}

/* `all` is sorted, the highest first. */
static void rank_metered(struct survey *survey, enum strain kind, const measured_list *all)
{
	struct slow_finding finding = { kind, .of = all->count };
	size_t few = (size_t)fmax(FEW_LINKS, FEW_SHARE * (double)all->count);
	measured_list high = {};

	ARRAY_EACH(each, *all)
		if (each->exposure.high_us)
			ARRAY_ADD(high, *each);
	finding.usual = all->count > 1 ? all->items[all->count / 2].exposure.mean : NAN;
	finding.scope = SCOPE_OF_MANY;
	if (high.count > 1 && 2 * high.count > all->count) {
		add_group(survey, &high, "", finding);
	} else {
		size_t kept = 0;

		/* Just over the level, among others that are just under it, is no finding. */
		ARRAY_EACH(each, high)
			if (!(each->exposure.value < STANDS_OUT * finding.usual))
				high.items[kept++] = *each;
		high.count = kept;
		for (finding.scope = SCOPE_OF_RAIL; finding.scope < SCOPE_OF_MANY; finding.scope++)
			find_groups(survey, all, &high, finding);
		if (strain_table[kind].is_traffic && high.count > few)
			add_group(survey, &high, "", finding);
	}
	finding.scope = SCOPE_OF_LINK;
	finding.links = 1;
	/* Among thousands of loads, the highest is far above the median, but not above the next. */
	ARRAY_EACH(each, high)
		if (!strain_table[kind].is_traffic || all->count < 2 ||
		    each->exposure.value >=
			    STANDS_OUT * all->items[MIN(few, all->count / 2)].exposure.mean)
			add_finding(survey, each, finding);
	free(high.items);
}

static void rank_kind(struct survey *survey, enum strain kind)
{
	measured_list all = {};
	bool any = false;

	for (size_t i = 0; i < survey->count; i++)
		if (kind >= STRAIN_METERED || survey->links[i].has_readings)
			any |= ARRAY_ADD(all, measure(survey, i, kind))->exposure.high_us > 0;
	if (any && kind < STRAIN_METERED) {
		ARRAY_SORT(all, compare_measured);
		rank_metered(survey, kind, &all);
	}
	/* A slow link is slow, however many others are. */
	ARRAY_EACH(each, all)
		if (kind >= STRAIN_METERED && each->exposure.high_us)
			add_finding(survey, each,
				    (struct slow_finding){ kind, .usual = NAN, .links = 1,
							   .of = all.count });
	free(all.items);
}

static int compare_findings(const void *a, const void *b)
{
	const struct slow_finding *left = a, *right = b;

	return COMPARE(right->is_decisive, left->is_decisive)
		       ?: COMPARE(right->score, left->score)
				  ?: COMPARE(left->link, right->link)
					     ?: COMPARE(left->kind, right->kind);
}

slow_findings slowness_find(const struct slow_link *links, size_t count,
			    struct slow_question question)
{
	CLEANUP(free) int64_t *usual_mbps = must_calloc(count, sizeof(*usual_mbps));
	struct survey survey = { links, count, question, .usual_mbps = usual_mbps };

	if (question.period.since >= question.period.until)
		return survey.findings;
	find_usual_speeds(&survey);
	for (enum strain kind = 0; kind < STRAIN_KINDS; kind++)
		rank_kind(&survey, kind);
	ARRAY_SORT(survey.findings, compare_findings);
	return survey.findings;
}

enum trouble slow_findings_trouble(const slow_findings *findings)
{
	enum trouble trouble = TROUBLE_NONE;

	ARRAY_EACH(finding, *findings)
		if (finding->is_decisive)
			trouble =
				MAX(trouble, finding->scope == SCOPE_OF_LINK ||
							     !strain_table[finding->kind].is_traffic
						     ? TROUBLE_SLOW_LINK
						     : TROUBLE_CONGESTION);
	return trouble;
}
