// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/optic_history.h"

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
