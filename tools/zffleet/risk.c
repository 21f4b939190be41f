// SPDX-License-Identifier: GPL-2.0-or-later
/* A link's rate of episodes is a gamma-Poisson estimate: its cohort's rate, moved by its own recent
 * episodes. The constants are judgement, and have not been fitted to a real fleet. */
#include "risk.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cohort.h"
#include "life.h"

#define WEEK_HOURS 168.0
/* An episode counts less by a factor of e after this long. */
#define MEMORY_HOURS (2 * WEEK_HOURS)
/* The shape of the prior. It is small, since a few links have most of the flaps. */
#define PRIOR_EPISODES 0.1
#define WARNING_EPISODES 1
#define CRITICAL_EPISODES 3
/* One side in four, where no verdict says more. */
#define UNKNOWN_SHARE 0.25
/* A link that has been silent for longer is no longer in the fleet. */
#define LONGEST_SILENCE (7 * DAY)

struct risk {
	const struct link *link;
	const struct stay *stay;
	const struct cohort *cohort; /* if it is in one that is worse */
	const struct down *last, *failed;
	const char *fault; /* as blame_side() has it */
	int64_t episodes, flaps, episodes_elsewhere;
	double weekly; /* episodes to expect */
	double optic_share;
};

struct ranking {
	ARRAY_OF(struct risk) risks;
	struct census census;
	struct lives lives;
	int64_t now;
};

static double weight_at(const struct ranking *ranking, int64_t time)
{
	return exp((double)(time - ranking->now) / HOUR / MEMORY_HOURS);
}

/* Adds the episodes and hours of a stay, weighted by age. Returns the plain number of episodes. */
static int64_t weigh(const struct ranking *ranking, const struct placing *placing,
		     struct risk *risk, double *episodes, double *hours)
{
	const struct link *link = placing->link;
	struct span span = placing->stay->span;
	int64_t count = 0;

	/* A repair that has passed verification wipes the slate. */
	span.since = MAX(span.since, link == risk->link ? link->verified_at : 0);
	ARRAY_EACH(use, link->in_use)
		if (span_overlap(*use, span))
			*hours += MEMORY_HOURS * (weight_at(ranking, MIN(use->until, span.until)) -
						  weight_at(ranking, MAX(use->since, span.since)));
	ARRAY_EACH(down, link->downs) {
		if (link->stays.items + down->stay != placing->stay || !down_counts(down) ||
		    down->span.since < span.since || down->company != ALONE)
			continue;
		risk->flaps += link == risk->link ? down->count : 0;
		if (!down_is_own_episode(down))
			continue;
		*episodes += weight_at(ranking, down->span.since);
		risk->last = link == risk->link ? down : risk->last;
		count++;
	}
	return count;
}

/* The latest incident since this optic was put in, unless it was a pull or a common cause. */
static const json_t *verdict_of(const struct risk *risk)
{
	const struct down *down = risk->failed ?: risk->last;
	const json_t *latest = down ? down->incident : NULL;
	json_t *incident;
	const char *id;

	json_object_foreach(risk->link->incidents, id, incident)
		if (!json_get_integer(incident, "flaps", 0) &&
		    json_get_time(incident, "since", 0) >=
			    json_get_time(latest, "since", risk->stay->span.since))
			latest = incident;
	return latest;
}

static double optic_share_of(const struct risk *risk)
{
	const json_t *verdict = verdict_of(risk), *sides = json_object_get(verdict, "candidates");
	double share = json_array_size(sides) ? 0 : UNKNOWN_SHARE;

	if (!risk->stay->serial || risk->stay->gone || text_equal(risk->fault, "port"))
		return 0;
	if (text_equal(risk->fault, "optic") || text_equal(risk->fault, "both"))
		return 1;
	for (size_t i = 0; i < json_array_size(sides); i++)
		if (text_equal(json_string_value(json_array_get(sides, i)), "optic"))
			share = 1 / (double)json_array_size(sides);
	if (share && risk->cohort)
		share = risk->cohort->grouping == BY_SWITCH
				? share / risk->cohort->excess.ratio
				: fmax(share, 1 - 1 / risk->cohort->excess.ratio);
	return share;
}

/* `unit` is the link's last that was in use: a new optic may not have brought it up. */
static void assess(struct ranking *ranking, const struct unit *unit)
{
	const struct link *link = unit->link;
	const struct stay *stay = &link->stays.items[link->stays.count - 1];
	const struct cohort *cohort = unit->stay == stay ? unit->worse_cohort : NULL;
	const struct tally *peers = cohort ? &cohort->tally : &ranking->census.total;
	struct risk risk = { .link = link, .stay = stay, .cohort = cohort };
	struct life life = life_of(&ranking->lives, stay);
	struct placing here = { link, stay };
	double episodes = 0, hours = 0;

	risk.fault = blame_side(life_blame(life));
	life = life.count ? life : (struct life){ &here, 1 };
	for (size_t i = 0; i < life.count; i++)
		if (life.items[i].link == link)
			risk.episodes += weigh(ranking, &life.items[i], &risk, &episodes, &hours);
		else if (!text_equal(risk.fault, "port"))
			risk.episodes_elsewhere +=
				weigh(ranking, &life.items[i], &risk, &episodes, &hours);
	ARRAY_EACH(down, link->downs)
		if (down->open && !down->planned)
			risk.failed = down;
	if (!risk.episodes && !risk.episodes_elsewhere && !risk.failed && !link->health &&
	    !risk.cohort)
		return;

	episodes += link->health == IS_CRITICAL ? CRITICAL_EPISODES
		    : link->health		? WARNING_EPISODES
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
			      timestamp_local(risk->failed->span.since, "%F %R").text);
	if (risk->last)
		json_add_text(reasons,
			      "%" PRId64 " episode%s with %" PRId64 " down%s, the last on %s",
			      risk->episodes, text_plural((double)risk->episodes), risk->flaps,
			      text_plural((double)risk->flaps),
			      timestamp_local(risk->last->span.since, "%F").text);
	if (risk->episodes_elsewhere)
		json_add_text(reasons, "its optic had %" PRId64 " episode%s in other ports",
			      risk->episodes_elsewhere,
			      text_plural((double)risk->episodes_elsewhere));
	if (text_equal(risk->fault, "port"))
		json_add_text(reasons, "another optic flapped here too");
}

static json_t *risk_to_json(const struct risk *risk)
{
	json_t *object = link_to_json(risk->link), *reasons = must(json_array());
	const json_t *verdict = verdict_of(risk);
	int health = risk->link->health;

	add_history(risk, reasons);
	if (json_get_text(verdict, "summary") ?: json_get_text(verdict, "side"))
		json_add_text(reasons, "%s",
			      json_get_text(verdict, "summary") ?: json_get_text(verdict, "side"));
	if (health)
		json_add_text(reasons, "%s: %s", health == IS_CRITICAL ? "critical" : "warning",
			      risk->link->health_reason ?: "no reason is given");
	if (risk->cohort) {
		CLEANUP(free) char *name = cohort_name(risk->cohort);

		json_add_text(reasons, "%s is worse than the rest", name);
	}
	json_put(object, "module", stay_module(risk->stay));
	json_put_number(object, "risk",
			risk->failed ? 1 : round_significant(-expm1(-risk->weekly), 3));
	json_put_number(object, "episodes_per_week", round_significant(risk->weekly, 3));
	json_put_number(object, "optic_share", round_significant(risk->optic_share, 3));
	json_put_flag(object, "still_down", risk->failed);
	json_put(object, "reasons", reasons);
	json_put_text(object, "advice", json_get_text(verdict, "advice"));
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

json_t *risk_rank(const struct fleet *fleet, size_t top, size_t spares)
{
	struct ranking ranking = { .now = fleet->watched.until };
	json_t *answer = must(json_object());

	census_take(&ranking.census, fleet, fleet->watched);
	lives_gather(&ranking.lives, fleet);
	ARRAY_EACH(unit, ranking.census.units)
		if ((unit == ARRAY_LAST(ranking.census.units) || unit[1].link != unit->link) &&
		    ranking.now - unit->link->watched.until < LONGEST_SILENCE)
			assess(&ranking, unit);

	json_put_time(answer, "at", ranking.now);
	json_put_integer(answer, "at_risk", (int64_t)ranking.risks.count);
	ARRAY_SORT(ranking.risks, compare_links);
	json_put(answer, "links", first_of(&ranking, top, false));
	ARRAY_SORT(ranking.risks, compare_optics);
	json_put(answer, "optics", first_of(&ranking, top, true));
	json_put(answer, "spares", spares ? first_of(&ranking, spares, true) : NULL);
	free(ranking.risks.items);
	census_cleanup(&ranking.census);
	lives_cleanup(&ranking.lives);
	return answer;
}
