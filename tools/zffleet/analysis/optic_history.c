// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/optic_history.h"

#include <math.h>

#include "base/text.h"
#include "zffleet/analysis/cases.h"

/* A quiet time means something only if, at the earlier rate, it would have had so many episodes. */
#define TELLING_EPISODES 3
#define TELLING_HOURS 24

static int compare_optics(const struct installation *a, const struct installation *b)
{
	return strcmp(a->serial, b->serial) ?: strcmp(a->part ?: "", b->part ?: "")
		       ?: strcmp(a->vendor ?: "", b->vendor ?: "");
}

static int compare_placings(const void *a, const void *b)
{
	const struct placing *left = a, *right = b;

	return compare_optics(left->installation, right->installation)
		       ?: COMPARE(left->installation->period.since, right->installation->period.since)
		       ?: COMPARE(left->link, right->link);
}

void optic_index_build(struct optic_index *index, const struct fleet *fleet)
{
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(installation, link->timeline.installations)
			if (installation->serial)
				ARRAY_ADD(index->placings, (struct placing){ link, installation });
	ARRAY_SORT(index->placings, compare_placings);
}

void optic_index_cleanup(struct optic_index *index)
{
	free(index->placings.items);
}

struct optic_history optic_history_of(const struct optic_index *index,
				      const struct installation *installation)
{
	const struct placing *all = index->placings.items;

	if (!installation->serial || !all)
		return (struct optic_history){};

	size_t low = ARRAY_COUNT_WHILE(each, index->placings,
				       compare_optics(each->installation, installation) < 0);
	size_t high = low;

	while (high < index->placings.count && same_optic(all[high].installation, installation))
		high++;
	return (struct optic_history){ all + low, high - low };
}

/* A link with this optic, with any other, and with those that came after it. */
struct comparison {
	struct link_stats with, without, after;
};

static struct comparison compare_in(const struct fleet_link *link, const struct installation *optic)
{
	struct comparison result = {};
	struct period always = { 0, NEVER };

	ARRAY_EACH(installation, link->timeline.installations) {
		bool same = same_optic(installation, optic);

		stats_add_installation(same ? &result.with : &result.without, link, installation,
				       always);
		if (same)
			result.after = (struct link_stats){};
		else
			stats_add_installation(&result.after, link, installation, always);
	}
	return result;
}

static bool is_telling(double quiet_hours, const struct link_stats *troubled)
{
	return quiet_hours >= TELLING_HOURS && troubled->own_episodes &&
	       quiet_hours * (double)troubled->own_episodes >= TELLING_EPISODES * troubled->hours;
}

struct blame optic_blame(struct optic_history history)
{
	struct link_stats troubled = {};
	struct blame blame = {};
	double quiet_hours = 0;

	for (size_t i = 0; i < history.count; i++) {
		size_t first = 0;

		while (history.items[first].link != history.items[i].link)
			first++;
		if (first < i)
			continue;

		struct comparison link =
			compare_in(history.items[i].link, history.items[i].installation);
		bool in_vain =
			swap_did_not_help(history.items[i].link, history.items[i].installation);

		blame.swapped_in_vain |= in_vain;
		if (!link.with.own_episodes) {
			quiet_hours += link.with.hours;
			continue;
		}
		stats_add(&troubled, &link.with);
		blame.troubled_links++;
		blame.shared_links += link.without.own_episodes > 0 || in_vain;
		blame.cured_a_link |=
			!link.without.own_episodes && is_telling(link.after.hours, &link.with);
	}
	blame.episodes = troubled.own_episodes;
	blame.fine_elsewhere = is_telling(quiet_hours, &troubled);
	return blame;
}

enum optic_fault blame_fault(struct blame blame)
{
	if (!blame.troubled_links)
		return blame.swapped_in_vain ? BLAME_PORT : BLAME_NONE;
	if (blame.troubled_links > 1)
		return !blame.shared_links			   ? BLAME_OPTIC
		       : blame.shared_links < blame.troubled_links ? BLAME_BOTH
								   : BLAME_UNKNOWN;
	if (blame.shared_links)
		return BLAME_PORT;
	return blame.cured_a_link && !blame.fine_elsewhere ? BLAME_OPTIC : BLAME_UNKNOWN;
}

double verdict_optic_odds(const struct incident_record *verdict)
{
	size_t count = json_array_size(verdict->candidates);

	JSON_EACH(candidate, verdict->candidates) {
		const char *name = json_string_value(candidate);
		enum side side = code_by_name(&side_codes, name);

		if (side != SIDE_OPTIC && side != SIDE_CABLE)
			continue;

		double odds = json_get_number(verdict->odds, name);

		/* Release 0.1.0 gave no odds. */
		return odds >= 0 && odds <= 1 ? odds : 1 / (double)count;
	}
	return count ? 0 : NAN;
}

static bool was_cured_by_swap(const struct incident_record *incident)
{
	return incident->cured_by == DO_REPLACE_OPTIC || incident->cured_by == DO_REPLACE_CABLE;
}

static void suspect_in(struct suspicion *suspicion, const struct placing *placing,
		       struct period period)
{
	const struct fleet_link *link = placing->link;

	ARRAY_EACH(record, link->incidents) {
		const struct incident_record *incident = &(*record)->incident;
		struct period span = incident_period(*record);

		if (span.since > period.until || (incident->closed && span.until < period.since) ||
		    installation_at(link, span.since) != placing->installation ||
		    (suspicion->incident && span.since < record_since(suspicion->incident)))
			continue;
		/* A cure clears what came before it, too. */
		if (!was_cured_by_swap(incident) && incident->cured_by) {
			suspicion->incident = NULL;
		} else if (was_cured_by_swap(incident) ||
			   (verdict_optic_odds(incident) > 0 &&
			    !text_equal(incident->cause, "removal"))) {
			suspicion->incident = *record;
			suspicion->placing = placing;
		}
	}
}

struct suspicion optic_suspicion(const struct fleet *fleet, struct optic_history history,
				 struct period period)
{
	const struct placing *latest = &history.items[history.count - 1];
	const struct timeline *timeline = &latest->link->timeline;
	struct suspicion suspicion = { .placing = latest };

	for (size_t i = 0; i < history.count; i++)
		suspect_in(&suspicion, &history.items[i], period);
	if (!latest->installation->removed_at &&
	    latest->installation == ARRAY_LAST(timeline->installations)) {
		suspicion.weakness = link_weakness(fleet, latest->link);
		suspicion.warning = timeline->health ? timeline->health_reason ?: "" : NULL;
	}

	const struct incident_record *verdict =
		suspicion.incident ? &suspicion.incident->incident : &(struct incident_record){};

	suspicion.is_firm = suspicion.weakness.of_laser || was_cured_by_swap(verdict) ||
			    verdict->side == SIDE_OPTIC || verdict->side == SIDE_CABLE;
	return suspicion;
}

enum optic_fault optic_fault_of(struct blame blame, const struct suspicion *suspicion)
{
	enum optic_fault fault = blame_fault(blame);

	if (fault != BLAME_NONE && fault != BLAME_UNKNOWN)
		return fault;
	if (suspicion->is_firm && !blame.fine_elsewhere && !blame.shared_links)
		return BLAME_OPTIC;
	return suspicion->incident || suspicion->weakness.metric || suspicion->warning
		       ? BLAME_UNKNOWN
		       : fault;
}
