// SPDX-License-Identifier: GPL-2.0-or-later
/* The host's other ports of the same kind. Rails are alike; a front-end port has another NIC,
 * another optic or the default route, and is no outlier among them. */
#include "engine/signals/signals.h"

/* One port alone may be the odd one. */
#define FEWEST_PEERS 2
#define MOST_LEVELS 16

static bool is_whole(const struct link *link)
{
	return !link->parent_id[0] && !link->track.absent && !link_is_closed(link);
}

static bool has_same_nic(const struct link *a, const struct link *b)
{
	return a != b && is_whole(b) && a->setup.nic_kind == b->setup.nic_kind &&
	       a->setup.default_route == b->setup.default_route;
}

static bool has_same_part(const struct signals *a, const struct signals *b)
{
	return a->part_kind && a->part_kind == b->part_kind;
}

/* Another vendor's part for the same job, or two that cannot be read. */
static bool may_be_alike(const struct signals *a, const struct signals *b)
{
	return (!a->part_kind && !b->part_kind) || (a->mode_kind && a->mode_kind == b->mode_kind);
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The highest speed that at least as many ports have as have this one's. Ports that are only
 * perhaps alike count if it is alone at its speed, and could be one of them on fewer lanes. */
static void survey_speed(struct signals *signals, struct signals *const *others, size_t count)
{
	int64_t own = signals->link->speed_mbps;
	double speeds[MAX_PEERS];
	size_t faster = 0, alike = 1;

	for (size_t i = 0; i < count; i++)
		alike += others[i]->link->setup.best_mbps == own &&
			 (has_same_part(signals, others[i]) || may_be_alike(signals, others[i]));
	for (size_t i = 0; i < count; i++) {
		int64_t speed = others[i]->link->setup.best_mbps;

		if (speed > own &&
		    (has_same_part(signals, others[i]) ||
		     (may_be_alike(signals, others[i]) && alike == 1 && speed <= 4 * own)))
			speeds[faster++] = (double)speed;
	}
	qsort(speeds, faster, sizeof(*speeds), compare_numbers);
	for (size_t first = 0, end = 0; first < faster; first = end) {
		while (end < faster && speeds[end] == speeds[first])
			end++;
		if (end - first >= MAX(alike, FEWEST_PEERS)) {
			signals->peers.usual_mbps = (int64_t)speeds[first];
			signals->peers.witnesses = end - first;
		}
	}
}

static double usual_level(const struct signals *signals, enum signal signal,
			  struct signals *const *others, size_t count)
{
	double levels[MOST_LEVELS];
	size_t known = 0;

	for (size_t i = 0; i < count && known < MOST_LEVELS; i++)
		if (has_same_part(signals, others[i]) && others[i]->link->track.up &&
		    !isnan(others[i]->levels[signal]))
			levels[known++] = others[i]->levels[signal];
	qsort(levels, known, sizeof(*levels), compare_numbers);
	return known >= FEWEST_PEERS ? levels[(known - 1) / 2] : NAN;
}

void peers_survey(const struct engine_context *context, struct signals *signals)
{
	struct signals *others[MAX_PEERS];
	size_t count = 0;

	for (size_t i = 0; i < MIN(signals->all->count, MAX_PEERS) && !signals->link->parent_id[0];
	     i++)
		if (has_same_nic(signals->link, signals->all->items[i]->link))
			others[count++] = signals->all->items[i];
	signals->peers = (struct peers){ .surveyed_at = context->now };
	if (signals->link->speed_mbps)
		survey_speed(signals, others, count);
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		signals->peers.levels[signal] = usual_level(signals, signal, others, count);
}
