// SPDX-License-Identifier: GPL-2.0-or-later
#include "life.h"

#include <string.h>

/* A quiet time means something only if, at the earlier rate, it would have had so many episodes. */
#define TELLING_EPISODES 3
#define TELLING_HOURS 24

static int compare_optics(const struct stay *a, const struct stay *b)
{
	return strcmp(a->serial, b->serial) ?: strcmp(a->part ?: "", b->part ?: "")
		       ?: strcmp(a->vendor ?: "", b->vendor ?: "");
}

static int compare_placings(const void *a, const void *b)
{
	const struct placing *left = a, *right = b;

	return compare_optics(left->stay, right->stay)
		       ?: COMPARE(left->stay->span.since, right->stay->span.since)
		       ?: COMPARE(left->link, right->link);
}

void lives_gather(struct lives *lives, const struct fleet *fleet)
{
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(stay, link->stays)
			if (stay->serial)
				ARRAY_ADD(lives->placings, (struct placing){ link, stay });
	ARRAY_SORT(lives->placings, compare_placings);
}

void lives_cleanup(struct lives *lives)
{
	free(lives->placings.items);
}

struct life life_of(const struct lives *lives, const struct stay *stay)
{
	const struct placing *all = lives->placings.items;
	size_t low = 0, high = lives->placings.count;

	if (!stay->serial || !all)
		return (struct life){};
	while (low < high)
		if (compare_optics(all[(low + high) / 2].stay, stay) < 0)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	while (high < lives->placings.count && same_optic(all[high].stay, stay))
		high++;
	return (struct life){ all + low, high - low };
}

/* A link with this optic, with any other, and with those that came after it. */
struct comparison {
	struct tally with, without, after;
};

static struct comparison compare_in(const struct link *link, const struct stay *optic)
{
	struct comparison result = {};
	struct span always = { 0, NEVER };

	ARRAY_EACH(stay, link->stays) {
		bool same = same_optic(stay, optic);

		tally_stay(same ? &result.with : &result.without, link, stay, always);
		if (same)
			result.after = (struct tally){};
		else
			tally_stay(&result.after, link, stay, always);
	}
	return result;
}

static bool is_telling(double quiet_hours, const struct tally *troubled)
{
	return quiet_hours >= TELLING_HOURS && troubled->own_episodes &&
	       quiet_hours * (double)troubled->own_episodes >= TELLING_EPISODES * troubled->hours;
}

struct blame life_blame(struct life life)
{
	struct tally troubled = {};
	struct blame blame = {};
	double quiet_hours = 0;

	for (size_t i = 0; i < life.count; i++) {
		size_t first = 0;

		while (life.items[first].link != life.items[i].link)
			first++;
		if (first < i)
			continue;

		struct comparison link = compare_in(life.items[i].link, life.items[i].stay);

		if (!link.with.own_episodes) {
			quiet_hours += link.with.hours;
			continue;
		}
		tally_add(&troubled, &link.with);
		blame.troubled_links++;
		blame.shared_links += link.without.own_episodes > 0;
		blame.cured_a_link |=
			!link.without.own_episodes && is_telling(link.after.hours, &link.with);
	}
	blame.episodes = troubled.own_episodes;
	blame.fine_elsewhere = is_telling(quiet_hours, &troubled);
	return blame;
}

const char *blame_side(struct blame blame)
{
	if (!blame.troubled_links)
		return "none";
	if (blame.troubled_links > 1)
		return !blame.shared_links			   ? "optic"
		       : blame.shared_links < blame.troubled_links ? "both"
								   : "unknown";
	if (blame.shared_links)
		return "port";
	return blame.cured_a_link && !blame.fine_elsewhere ? "optic" : "unknown";
}
