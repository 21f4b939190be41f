/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What became of one link: its downs, its optics, its time in use, and what nobody saw. A link is a
 * port with the children of its split. Times are on the wall clock.
 *
 * A reader sets `watched`, gives every fact to timeline_book(), and then gives them again to a
 * walk. It takes two passes because a maintenance may be declared afterwards. */
#pragma once

#include "timeline/fact.h"
#include "timeline/maintenance.h"
#include "timeline/track.h"

/* A daemon that starts describes each port within this of its gap. */
#define RESUME_TIME SECOND

struct period {
	int64_t since, until;
};

int period_compare(const void *a, const void *b);

static inline struct period period_clip(struct period a, struct period b)
{
	return (struct period){ MAX(a.since, b.since), MIN(a.until, b.until) };
}

static inline int64_t period_overlap(struct period a, struct period b)
{
	return MAX(0, period_clip(a, b).until - period_clip(a, b).since);
}

static inline bool period_has(struct period period, int64_t time)
{
	return time >= period.since && time <= period.until;
}

/* A time in which a fault may have gone unseen. */
struct gap {
	struct period period;
	const char *why;
	int member;
};

typedef ARRAY_OF(struct gap) gap_list;

#define GAP_ELSEWHERE "a port was in another network namespace"

/* The time of one optic, with one firmware, in a link, until the next takes its place. Without a
 * serial it is of no known optic. */
struct installation {
	struct period period;
	int64_t read_at;    /* of the first record that names the optic */
	int64_t removed_at; /* 0 unless the cage was empty at its end */
	const char *vendor, *part, *serial, *firmware;
	const char *port; /* the port's latest name */
	int lanes;	  /* 0 if unknown */
	bool swapped_in;  /* it took the place of another optic */
};

struct down {
	struct period period;
	int64_t earliest; /* before period.since if the time is inferred */
	/* Of edges. It is 0 where a link has failed by not coming back from a planned down. */
	int64_t count;
	int64_t of_host;    /* so many of them stopped the traffic, but were no flaps of the link */
	int64_t earlier_us; /* for which the link was down at the edges before the last, if known */
	const char *name;
	size_t installation;
	int member;
	bool planned, provisional;
	bool open;    /* still down when the records end */
	bool unended; /* the next edge was a down, so its up is missing */
	bool swapped; /* it came back with another optic */
	bool echo;    /* another child of the split had dropped with it */
	bool begins_episode;
};

struct track_state {
	int64_t since;
	struct track track;
};

struct member_history {
	maintenance_list maintenances;
	ARRAY_OF(struct track_state) states; /* one for each edge */
};

/* It starts zeroed, and borrows the texts of its facts, which have been through fact_intern(). */
struct timeline {
	struct period watched;
	ARRAY_OF(struct period) heard; /* each ends with a record after which a silence may begin */
	ARRAY_OF(struct member_history) members;

	gap_list gaps;
	ARRAY_OF(struct period) in_use;		     /* watched, up, and not under maintenance */
	ARRAY_OF(struct installation) installations; /* at least one */
	ARRAY_OF(struct down) downs;		     /* by time */

	/* At the end. */
	bool absent, elsewhere;
	bool state_known;   /* some record has said whether the link is up */
	enum health health; /* of the worst member; unknown unless it is a warning or worse */
	const char *health_reason;
};

void timeline_clear(struct timeline *timeline);
#define timeline_cleanup timeline_clear

/* Added if it is not there yet, which may move the others. */
struct member_history *timeline_member(struct timeline *timeline, int member);

/* Takes the facts in the order of their seq, and passes over all but maintenances and what ends
 * them. */
void timeline_book(struct timeline *timeline, const struct fact *fact);
/* The member's own maintenance or its parent's; or NULL. */
const struct maintenance *timeline_maintenance(const struct timeline *timeline, int member,
					       int64_t time);
/* The maintenance in which the period begins, if it and those after it cover all of it. */
const struct maintenance *timeline_excuse(const struct timeline *timeline, int member,
					  struct period period);
/* The same for an incident. One that outlasts the work is a fault that the work left behind. */
const struct maintenance *timeline_excuse_incident(const struct timeline *timeline,
						   const struct record *incident);

/* For the walk: take the optic of a FACT_PORT, and at the end sort and group the downs. */
void timeline_install(struct timeline *timeline, const struct fact *port, int64_t now);
void timeline_find_episodes(struct timeline *timeline);

/* How the member's link stood at that time. Before its first record, it is taken to be up. */
const struct track *timeline_track(const struct timeline *timeline, int member, int64_t time);
/* Saves memory where no loss or strain will be judged, which is what asks for a track. */
void timeline_drop_tracks(struct timeline *timeline);
/* Which of the installations it was then. */
size_t timeline_installation(const struct timeline *timeline, int64_t time);
double timeline_hours_up(const struct timeline *timeline, struct period period);

static inline bool down_counts(const struct down *down)
{
	return !down->planned && !down->echo;
}

static inline bool same_optic(const struct installation *a, const struct installation *b)
{
	return a->serial == b->serial && a->part == b->part && a->vendor == b->vendor;
}

static inline struct period incident_period(const struct record *record)
{
	int64_t since = record_since(record);

	return (struct period){ since, MAX(VALUE_OR(record->incident.until, since), since) };
}
