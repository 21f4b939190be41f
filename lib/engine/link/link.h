/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first stage: a port's link, its flaps and episodes, and the children of its split. Which
 * downs count is for lib/timeline to say. */
#pragma once

#include "engine/common/context.h"
#include "timeline/maintenance.h"
#include "timeline/track.h"

#define DAY_BUCKETS 144

struct tally_entry {
	int64_t at;
	lane_set lanes; /* the media lanes that are blamed; 0 if none is */
	uint32_t count;
	bool in_grace;
	bool shared; /* with another port */
};

/* The latest RULE_MAX_COUNT flaps, episodes or minutes, oldest first. */
typedef ARRAY_OF(struct tally_entry) tally;

void tally_add(tally *list, struct tally_entry entry);
void tally_add_minute(tally *list, int64_t at, bool in_grace);
/* From the latest, which is 0. NULL past the oldest. */
struct tally_entry *tally_back(const tally *list, size_t age);
void tally_remove(tally *list, int64_t from, int64_t until);

/* What the policy has done to the port, which the stages before it must not take for a fault. The
 * policy keeps it up to date, and changes the rest of a link only through the functions below. */
struct intervention {
	bool held, degraded;
	bool reshaping;		/* a degrade or its restore is under way */
	int64_t reshaped_at;	/* when the latest one ended */
	lane_set dropped_lanes; /* the media lanes that a degrade has left out */
};

struct link;
typedef void (*flaps_fn)(const struct engine_context *context, struct link *link, int64_t at,
			 int64_t count);

struct link {
	struct origin origin;
	struct track track;
	maintenance_list maintenances;
	struct intervention ours;
	bool elsewhere; /* in another network namespace */
	bool other_fec; /* than RS(544,514) */
	int64_t grace_until;
	int64_t speed_mbps, speed_at; /* when it was last up; 0 if unknown */

	flaps_fn on_flaps; /* called as soon as they are in the tallies */
	tally flaps, episodes;
	bool episode_over;
	int64_t last_flap_at, last_flap_wall;
	int64_t flaps_total;
	uint32_t day[DAY_BUCKETS];

	/* Of the child of a split. The parent is NULL if it was never seen. */
	char parent_id[PORT_ID_SIZE];
	struct link *parent;
	lane_set media_lanes, host_lanes; /* 0 for all */
	bool has_split;			  /* of a parent, until it is whole again */
};

void link_init(const struct engine_context *context, struct link *link, flaps_fn on_flaps);
void link_clear(struct link *link);
void link_on_record(const struct engine_context *context, struct link *link,
		    const struct record *record, int64_t at);
void link_update(const struct engine_context *context, struct link *link);

static inline bool link_is_closed(const struct link *link)
{
	return link->track.admin == ADMIN_DOWN;
}

bool link_in_grace(const struct engine_context *context, const struct link *link, int64_t at);
int64_t link_flaps_today(const struct link *link, int64_t now);
/* The one that covers the port or its parent at that time, or NULL. */
const struct maintenance *link_maintenance(const struct link *link, int64_t at);

/* Take back the flaps of a time that turns out to have been planned. */
void link_excuse(const struct engine_context *context, struct link *link, int64_t from,
		 int64_t until);
/* The next flap begins an episode, however soon it comes. */
void link_end_episode(struct link *link);
/* The flaps since then were the fault of these lanes. */
void link_blame_lanes(struct link *link, int64_t since, lane_set lanes);
/* Another port went down together with this one's latest flap. */
void link_share_flap(struct link *link);

/* split.c */
/* `parent` is the port that the record names so, or NULL. Returns whether the port has just come
 * out of a split of ours, and so has taken over its parent's past. */
bool split_on_port(const struct engine_context *context, struct link *link,
		   const struct port_record *port, struct link *parent);
/* Whether the two are one port, or come from one. */
bool split_same_family(const struct link *a, const struct link *b);
/* Whether we are splitting or joining the port, or have only just. */
bool split_is_under_way(const struct engine_context *context, const struct link *link);
