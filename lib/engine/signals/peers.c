// SPDX-License-Identifier: GPL-2.0-or-later
/* The host's other ports of the same kind. Rails are alike; a front-end port has another NIC,
 * another optic or the default route, and is no outlier among them. */
#include "base/text.h"
#include "engine/signals/signals.h"

/* One port alone may be the odd one. */
#define FEWEST_PEERS 2
#define MOST_LEVELS 16
#define LEVELS_INTERVAL (10 * SECOND)

static bool is_whole(const struct link *link)
{
	return !link->parent_id[0] && !link->track.absent && !link_is_closed(link);
}

static bool has_same_board(const struct link *a, const struct link *b)
{
	return a != b && is_whole(b) && a->setup.nic_kind == b->setup.nic_kind;
}

static bool has_same_nic(const struct link *a, const struct link *b)
{
	return has_same_board(a, b) && a->setup.default_route == b->setup.default_route;
}

static bool has_same_part(const struct signals *a, const struct signals *b)
{
	return a->part_kind && a->part_kind == b->part_kind;
}

/* Another vendor's part for the same job, two that cannot be read, or one such in the same cage. */
static bool may_be_alike(const struct signals *a, const struct signals *b)
{
	return (!a->part_kind && (!b->part_kind || a->link->setup.names_board)) ||
	       (a->mode_kind && a->mode_kind == b->mode_kind);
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

void peers_survey_levels(const struct engine_context *context, struct signals *signals)
{
	const struct signals *others[MOST_LEVELS];
	size_t count = 0;

	if ((context->now < signals->peers.surveyed_at + LEVELS_INTERVAL && !signals->captured) ||
	    signals->link->parent_id[0])
		return;
	signals->peers.surveyed_at = context->now;
	for (size_t i = 0; i < MIN(signals->all->count, MAX_PEERS) && count < MOST_LEVELS; i++) {
		const struct signals *other = signals->all->items[i];

		if (has_same_part(signals, other) && has_same_nic(signals->link, other->link) &&
		    other->link->track.up)
			others[count++] = other;
	}
	for (int signal = 0; signal < LANE_SIGNALS; signal++) {
		double levels[MOST_LEVELS];
		size_t known = 0;

		for (size_t i = 0; i < count; i++) {
			levels[known] = others[i]->levels[signal];
			known += !isnan(levels[known]);
		}
		qsort(levels, known, sizeof(*levels), compare_numbers);
		signals->peers.levels[signal] =
			known >= FEWEST_PEERS ? levels[(known - 1) / 2] : NAN;
	}
}

static bool has_same_optic(const struct signals *a, const struct signals *b)
{
	return b->present && !b->link->parent_id[0] &&
	       text_equal(a->optic.serial, b->optic.serial) && a->part_kind == b->part_kind;
}

/* For records that do not say which lanes of a twin-port optic are whose. */
static void survey_twins(struct signals *signals, size_t count)
{
	unsigned paths = twin_paths(&signals->application, signals->medium,
				    signals->media_lane_count, signals->link->speed_mbps);
	struct lane_share share = {};

	for (size_t i = 0; paths && signals->optic.serial[0] && i < count; i++) {
		const struct signals *other = signals->all->items[i];

		if (!has_same_optic(signals, other))
			continue;
		share.parts++;
		share.part += strverscmp(origin_key(&other->link->origin),
					 origin_key(&signals->link->origin)) < 0;
	}
	signals->twin = share.parts == paths ? share : (struct lane_share){};
}

void peers_survey(struct signals *signals)
{
	size_t all = signals->link->parent_id[0] ? 0 : MIN(signals->all->count, MAX_PEERS),
	       count = 0;
	struct signals *others[MAX_PEERS] = {};

	survey_twins(signals, all);
	for (size_t i = 0; i < all; i++)
		if (has_same_nic(signals->link, signals->all->items[i]->link))
			others[count++] = signals->all->items[i];
	signals->peers.usual_mbps = 0;
	signals->peers.may_differ = false;
	if (!signals->link->speed_mbps)
		return;
	survey_speed(signals, others, count);
	if (count || !signals->link->setup.default_route)
		return;

	/* Alone with the default route, it may be the front end, or a rail like the others. */
	for (size_t i = 0; i < all; i++)
		if (has_same_board(signals->link, signals->all->items[i]->link) &&
		    has_same_part(signals, signals->all->items[i]))
			others[count++] = signals->all->items[i];
	survey_speed(signals, others, count);
	signals->peers.may_differ = true;
	if (signals->peers.usual_mbps > 2 * signals->link->speed_mbps)
		signals->peers.usual_mbps = 0;
}
