/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first stage: a port's link, its flaps and episodes, and the children of its split. Which
 * downs count is for lib/timeline to say. */
#pragma once

#include "engine/common/context.h"
#include "engine/common/findings.h"
#include "model/infiniband.h"
#include "timeline/maintenance.h"
#include "timeline/port_traits.h"
#include "timeline/track.h"

#define DAY_BUCKETS 144

/* Whose fault an episode was. */
enum blame {
	BLAME_LINK,
	BLAME_COMMON_CAUSE,
	BLAME_FAR_RESTART,
};

struct tally_entry {
	int64_t at;
	lane_set lanes; /* the media lanes that are blamed; 0 if none is */
	uint32_t count;
	bool in_grace;
	bool shared;   /* with another port */
	uint8_t blame; /* enum blame */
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

/* What the port runs at, and on. */
struct setup {
	uint64_t nic_kind; /* a hash of the driver, the link layer and the board */
	bool names_board;
	enum link_layer layer;
	enum fec fec;
	int64_t lane_count; /* of the electrical lanes that the link uses; 0 if unknown */
	struct pcie_facts pcie;
	bool default_route;
	int64_t best_mbps;	   /* the highest speed since somebody last chose one */
	bool speed_is_chosen;	   /* if it changes now, somebody has changed it */
	char rdma[PORT_NAME_SIZE]; /* the RDMA port that it is, or that runs over it */

	enum ib_condition ib_state;
	int64_t ib_state_at;
	unsigned stuck_counters; /* a bit for each enum ib_counter */
};

struct presence {
	bool expected; /* it was in use when it went, and nobody has accepted that */
	bool missing;
	bool rebooted;		     /* since the port was last described */
	int64_t due_at;		     /* when it has had its time to come back */
	int64_t closed_at, heard_at; /* the second is the last before the daemon stopped */
};

struct link;
typedef void (*flaps_fn)(const struct engine_context *context, struct link *link, int64_t at,
			 int64_t count);

struct link {
	struct origin origin;
	struct track track;
	maintenance_list maintenances;
	struct intervention ours;
	bool elsewhere;	  /* in another network namespace */
	bool is_captured; /* by other tools, and not watched by a daemon */
	bool is_stated;	  /* some record has said whether it is up */
	struct setup setup;
	struct presence presence;
	int64_t grace_until;
	int64_t speed_mbps, speed_at; /* when it was last up; 0 if unknown */

	flaps_fn on_flaps; /* called once they are in the tallies, or in `host_downs` */
	tally flaps, episodes;
	bool episode_over;
	int64_t undecided_until; /* whether the latest episode is the link's own */
	int64_t far_restart_ended_at;
	int64_t last_flap_at, last_flap_wall;
	int64_t flaps_total;
	uint32_t host_downs; /* that the latest host-cause record disowned; 0 from the next flap on
			      */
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

/* Whose fault the episodes and flaps since then were. */
void link_blame(struct link *link, int64_t since, enum blame blame);
/* The latest flap that was not a restart of the far end, or LONG_AGO. */
int64_t link_last_own_flap(const struct link *link);

/* An operator has accepted the speed that the port has, or that it is missing. */
void link_accept(struct link *link);
/* Those two can be older than any other record that is recalled. */
void link_recall(struct link *link, const struct health_record *health);

/* setup.c. The record is taken before the link's state follows it. */
void setup_on_record(const struct engine_context *context, struct link *link,
		     const struct record *record, int64_t at);
bool pcie_falls_short(const struct link *link);
struct finding_text pcie_describe(const struct link *link);
/* The speed of one electrical lane; 0 if unknown. */
int64_t setup_lane_mbps(const struct link *link);

/* A subnet manager activates a port within seconds of its training. */
#define IB_PATIENCE (30 * SECOND)
/* From when it is critical that the port waits for the subnet manager or cannot be read. NEVER if
 * it does neither. */
int64_t setup_stalled_from(const struct engine_context *context, const struct link *link);

/* presence.c. Likewise. */
void presence_on_record(const struct engine_context *context, struct link *link,
			const struct record *record, int64_t at);
/* The host has booted again, and in all of the grace nothing has said that the port is there. */
void presence_on_silence(const struct engine_context *context, struct link *link);

/* split.c */
/* `parent` is the port that the record names so, or NULL. Returns whether the port has just come
 * out of a split of ours, and so has taken over its parent's past. */
bool split_on_port(const struct engine_context *context, struct link *link,
		   const struct port_record *port, struct link *parent);
/* Whether the two are one port, or come from one. */
bool split_same_family(const struct link *a, const struct link *b);
/* Whether we are splitting or joining the port, or have only just. */
bool split_is_under_way(const struct engine_context *context, const struct link *link);
