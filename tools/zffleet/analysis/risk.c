// SPDX-License-Identifier: GPL-2.0-or-later
/* A link's rate of episodes is a gamma-Poisson estimate: its cohort's rate, moved by its own recent
 * episodes. The constants are judgement, and have not been fitted to a real fleet. */
#include "zffleet/analysis/risk.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "zffleet/analysis/optic_history.h"

#define WEEK_HOURS 168.0
/* An episode counts less by a factor of e after this long. */
#define MEMORY_HOURS (2 * WEEK_HOURS)
/* The shape of the prior. It is small, since a few links have most of the flaps. */
#define PRIOR_EPISODES 0.1
#define WEAK_EPISODES 0.5
#define WARNING_EPISODES 1
#define CRITICAL_EPISODES 3
/* One side in four, where no verdict says more. */
#define UNKNOWN_SHARE 0.25
/* A link that has been silent for longer is no longer in the fleet. */
#define LONGEST_SILENCE (7 * DAY)

struct risk {
	const struct fleet_link *link;
	const struct installation *installation;
	const struct cohort *cohort; /* if it is in one that is worse */
	const struct down *last, *failed;
	enum optic_fault fault;
	struct weakness weakness;
	int64_t episodes, flaps, episodes_elsewhere;
	double weekly; /* episodes to expect */
	double optic_share;
};

struct ranking {
	const struct fleet *fleet;
	ARRAY_OF(struct risk) risks;
	const struct census *census; /* its rates are those that risks start from */
	struct optic_index index;
	int64_t now;
};

static double weight_at(const struct ranking *ranking, int64_t time)
{
	return exp((double)(time - ranking->now) / HOUR / MEMORY_HOURS);
}

/* Adds the episodes and hours of an installation, weighted by age. Returns the plain number of
 * episodes. */
static int64_t weigh(const struct ranking *ranking, const struct placing *placing,
		     struct risk *risk, double *episodes, double *hours)
{
	const struct fleet_link *link = placing->link;
	struct period period = placing->installation->period;
	int64_t count = 0;

	/* A repair that has passed verification wipes the slate. */
	period.since = MAX(period.since, link == risk->link ? link->verified_at : 0);
	ARRAY_EACH(use, link->timeline.in_use)
		if (period_overlap(*use, period))
			*hours +=
				MEMORY_HOURS * (weight_at(ranking, MIN(use->until, period.until)) -
						weight_at(ranking, MAX(use->since, period.since)));
	ARRAY_EACH(down, link->timeline.downs) {
		if (installation_of(link, down) != placing->installation || !down_counts(down) ||
		    down->period.since < period.since || cause_of(link, down)->correlation != ALONE)
			continue;
		risk->flaps += link == risk->link ? MAX(down->count, 1) : 0;
		if (!down_is_own_episode(link, down))
			continue;
		*episodes += weight_at(ranking, down->period.since);
		risk->last = link == risk->link ? down : risk->last;
		count++;
	}
	return count;
}

/* The latest incident since this optic was put in, unless it was a pull or a common cause. */
static const struct incident_record *verdict_of(const struct risk *risk)
{
	static const struct incident_record none;
	const struct down *down = risk->failed ?: risk->last;
	const struct record *latest = down ? cause_of(risk->link, down)->incident : NULL;

	ARRAY_EACH(record, risk->link->incidents)
		if (!(*record)->incident.flaps.value &&
		    record_since(*record) >=
			    (latest ? record_since(latest) : risk->installation->period.since))
			latest = *record;
	return latest ? &latest->incident : &none;
}

static double optic_share_of(const struct risk *risk)
{
	double share = verdict_optic_odds(verdict_of(risk));

	share = isnan(share) ? UNKNOWN_SHARE : share;
	if (!risk->installation->serial || risk->installation->removed_at ||
	    risk->fault == BLAME_PORT)
		return 0;
	if (risk->fault == BLAME_OPTIC || risk->fault == BLAME_BOTH || risk->weakness.of_laser)
		return 1;
	if (share && risk->cohort)
		share = risk->cohort->grouping == BY_SWITCH
				? share / risk->cohort->excess.ratio
				: fmax(share, 1 - 1 / risk->cohort->excess.ratio);
	return share;
}

/* `unit` is the link's last that was in use, if any: a new optic may not have brought it up. */
static void assess(struct ranking *ranking, const struct fleet_link *link,
		   const struct census_unit *unit)
{
	const struct installation *installation =
		&link->timeline.installations.items[link->timeline.installations.count - 1];
	const struct cohort *cohort =
		unit && unit->installation == installation ? unit->worse_cohort : NULL;
	const struct link_stats *peers = cohort ? &cohort->stats : &ranking->census->total;
	struct risk risk = { .link = link,
			     .installation = installation,
			     .cohort = cohort,
			     .weakness = link_weakness(ranking->fleet, link) };
	struct optic_history history = optic_history_of(&ranking->index, installation);
	struct blame blame = optic_blame(history);
	struct placing here = { link, installation };
	double episodes = 0, hours = 0;

	risk.fault = blame.troubled_links ? blame_fault(blame) : BLAME_NONE;
	history = history.count ? history : (struct optic_history){ &here, 1 };
	for (size_t i = 0; i < history.count; i++)
		if (history.items[i].link == link)
			risk.episodes +=
				weigh(ranking, &history.items[i], &risk, &episodes, &hours);
		else if (risk.fault != BLAME_PORT)
			risk.episodes_elsewhere +=
				weigh(ranking, &history.items[i], &risk, &episodes, &hours);
	ARRAY_EACH(down, link->timeline.downs)
		if (down->open && !down->planned)
			risk.failed = down;
	if (!risk.episodes && !risk.episodes_elsewhere && !risk.failed && !link->timeline.health &&
	    !risk.cohort && !risk.weakness.metric)
		return;

	episodes += link->timeline.health == HEALTH_CRITICAL ? CRITICAL_EPISODES
		    : link->timeline.health		     ? WARNING_EPISODES
		    : risk.weakness.metric		     ? WEAK_EPISODES
							     : 0;
	hours += PRIOR_EPISODES * fmax(peers->hours, 1) / fmax((double)peers->own_episodes, 1);
	risk.weekly = WEEK_HOURS * (PRIOR_EPISODES + episodes) / hours;
	risk.optic_share = optic_share_of(&risk);
	ARRAY_ADD(ranking->risks, risk);
}

static void add_history(const struct risk *risk, json_t *reasons)
{
	if (risk->failed)
		json_add_text(reasons, "down since %s",
			      timestamp_local(risk->failed->period.since, "%F %R").text);
	if (risk->last)
		json_add_text(reasons,
			      "%" PRId64 " episode%s with %" PRId64 " down%s, the last on %s",
			      risk->episodes, text_plural((double)risk->episodes), risk->flaps,
			      text_plural((double)risk->flaps),
			      timestamp_local(risk->last->period.since, "%F").text);
	if (risk->episodes_elsewhere)
		json_add_text(reasons, "its optic had %" PRId64 " episode%s in other ports",
			      risk->episodes_elsewhere,
			      text_plural((double)risk->episodes_elsewhere));
	if (risk->fault == BLAME_PORT)
		json_add_text(reasons, "another optic flapped here too");
}

/* The verdict's first step, unless the fleet knows better than the host. */
static const char *next_step(const struct risk *risk)
{
	const struct incident_record *verdict = verdict_of(risk);
	const char *swap =
		code_name(&repair_step_codes,
			  verdict->side == SIDE_CABLE ? DO_REPLACE_CABLE : DO_REPLACE_OPTIC);

	if (risk->optic_share >= 1)
		return swap;
	JSON_EACH(step, verdict->steps)
		if (risk->fault != BLAME_PORT || !text_equal(json_get_text(step, "do"), swap))
			return json_get_text(step, "do");
	return risk->weakness.metric ? code_name(&repair_step_codes, DO_CLEAN) : NULL;
}

static json_t *risk_to_json(const struct risk *risk)
{
	json_t *object = link_to_json(risk->link), *reasons = must(json_array());
	const struct incident_record *verdict = verdict_of(risk);
	const char *summary = verdict->summary ?: code_name(&side_codes, verdict->side);
	enum health health = risk->link->timeline.health;

	add_history(risk, reasons);
	if (summary)
		json_add_text(reasons, "%s", summary);
	if (health)
		json_add_text(reasons, "%s: %s", code_name(&health_codes, health),
			      risk->link->timeline.health_reason ?: "no reason is given");
	if (risk->weakness.metric)
		json_add_text(reasons, "%s", weakness_words(&risk->weakness).text);
	if (risk->cohort) {
		CLEANUP(free) char *name = cohort_name(risk->cohort);

		json_add_text(reasons, "%s is worse than the rest", name);
	}
	json_put(object, "module", installation_module(risk->installation));
	json_put_number(object, "risk",
			risk->failed ? 1 : round_significant(-expm1(-risk->weekly), 3));
	json_put_number(object, "episodes_per_week", round_significant(risk->weekly, 3));
	json_put_number(object, "optic_share", round_significant(risk->optic_share, 3));
	json_put_flag(object, "still_down", risk->failed);
	json_put(object, "reasons", reasons);
	json_put_text(object, "advice", verdict->advice);
	json_put_text(object, "next_step", next_step(risk));
	json_put_text(object, "ticket", verdict->id);
	return object;
}

static int compare_links(const void *a, const void *b)
{
	const struct risk *left = a, *right = b;

	return COMPARE(!left->failed, !right->failed) ?: COMPARE(right->weekly, left->weekly)
		       ?: COMPARE(left->link, right->link);
}

static int compare_optics(const void *a, const void *b)
{
	const struct risk *left = a, *right = b;

	return COMPARE(right->failed ? right->optic_share : 0, left->failed ? left->optic_share : 0)
		       ?: COMPARE(right->weekly * right->optic_share, left->weekly * left->optic_share)
		       ?: COMPARE(left->link, right->link);
}

static json_t *first_of(const struct ranking *ranking, size_t count, bool only_optics)
{
	json_t *list = must(json_array());

	ARRAY_EACH(risk, ranking->risks)
		if (json_array_size(list) < count && (!only_optics || risk->optic_share > 0))
			json_array_append_new(list, risk_to_json(risk));
	return list;
}

static void ranking_cleanup(struct ranking *ranking)
{
	free(ranking->risks.items);
	optic_index_cleanup(&ranking->index);
}

static void rank_links(struct ranking *ranking)
{
	const struct fleet *fleet = ranking->fleet;
	const struct census *census = ranking->census;
	size_t next = 0;

	ranking->now = fleet->watched.until;
	optic_index_build(&ranking->index, fleet);
	ARRAY_EACH(link, fleet->links) {
		const struct census_unit *last = NULL;

		while (next < census->units.count && census->units.items[next].link == link)
			last = &census->units.items[next++];
		if (ranking->now - link->timeline.watched.until < LONGEST_SILENCE)
			assess(ranking, link, last);
	}
	ARRAY_SORT(ranking->risks, compare_links);
}

json_t *risk_rank(const struct fleet *fleet, size_t top, size_t spares)
{
	CLEANUP(census) struct census census = {};
	CLEANUP(ranking) struct ranking ranking = { .fleet = fleet, .census = &census };
	json_t *answer = must(json_object());

	census_take(&census, fleet, fleet->watched);
	rank_links(&ranking);
	json_put_time(answer, "at", ranking.now);
	json_put(answer, "shards_away", json_incref(fleet->shards_away));
	json_put_integer(answer, "at_risk", (int64_t)ranking.risks.count);
	json_put(answer, "links", first_of(&ranking, top, false));
	ARRAY_SORT(ranking.risks, compare_optics);
	json_put(answer, "optics", first_of(&ranking, top, true));
	json_put(answer, "spares", spares ? first_of(&ranking, spares, true) : NULL);
	return answer;
}

/* For a report, a database has read just these links whole. */
static bool needs_repair(const struct risk *risk, struct period period)
{
	struct link_stats stats = {};

	stats_add_installation(&stats, risk->link, risk->installation, period);
	return risk->link->timeline.health || risk->weakness.metric ||
	       (risk->failed && risk->failed->period.since <= period.until &&
		risk->failed->period.until >= period.since) ||
	       (risk->episodes && stats.own_episodes && !verdict_of(risk)->cured_by);
}

json_t *risk_next_repairs(const struct fleet *fleet, const struct census *census,
			  struct period period, size_t top)
{
	CLEANUP(ranking) struct ranking ranking = { .fleet = fleet, .census = census };
	json_t *list = must(json_array());

	rank_links(&ranking);
	ARRAY_EACH(risk, ranking.risks)
		if (json_array_size(list) < top && needs_repair(risk, period))
			json_array_append_new(list, risk_to_json(risk));
	return list;
}
