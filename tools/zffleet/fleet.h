/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links of a fleet and what became of them. Sources add facts, and fleet_settle() works out
 * the rest. Equal texts have one address. */
#pragma once

#include "fact.h"

/* As in the daemon, downs that are closer than this are one episode. */
#define EPISODE_GAP MINUTE
/* An outage this long is a permanent failure, and not a flap. */
#define PERMANENT HOUR

struct span {
	int64_t since, until;
};

struct gap {
	struct span span;
	const char *why;
};

/* The time of one optic, with one firmware, in a link. Without a serial it is of no known optic. */
struct stay {
	struct span span;
	const char *vendor, *part, *serial, *firmware;
	int lanes;	 /* 0 if unknown */
	bool swapped_in; /* it took the place of another optic */
	bool gone;	 /* the cage was empty at its end */
};

enum company {
	ALONE,
	WITH_HOST,   /* other links of the host dropped too */
	WITH_SWITCH, /* it belongs to a switch event */
};

struct down {
	struct span span;
	int64_t earliest; /* before span.since if the time is inferred */
	int64_t count;
	const char *name;
	size_t stay;
	int member;
	bool planned, provisional;
	bool open;    /* still down when the records end */
	bool swapped; /* it came back with another optic */
	bool echo;    /* another child of the split had dropped with it */
	bool begins_episode;
	enum company company;
	size_t event;
	json_t *incident; /* borrowed; may be NULL */
};

struct link {
	const char *host, *id, *name, *switch_name, *switch_port;
	ARRAY_OF(struct fact) facts;
	ARRAY_OF(struct span) heard;

	struct span watched;
	bool absent;		      /* at the end */
	ARRAY_OF(struct gap) gaps;    /* within `watched` */
	ARRAY_OF(struct span) in_use; /* watched, up, and not under maintenance */
	ARRAY_OF(struct stay) stays;  /* at least one */
	ARRAY_OF(struct down) downs;
	ARRAY_OF(int64_t) losses; /* minutes with lost frames and no down */
	json_t *incidents;	  /* the latest of each unplanned one, by id; may be NULL */
	int health;		  /* IS_WARNING, IS_CRITICAL or 0, at the end */
	const char *health_reason;
	int64_t verified_at;
};

/* Links of several hosts to one switch that dropped together. */
struct switch_event {
	const char *name; /* NULL where the links know no neighbour */
	int64_t time;
	size_t hosts, links;
};

struct fleet {
	json_t *texts;
	ARRAY_OF(struct link) links; /* once settled, by host and id */
	ARRAY_OF(struct switch_event) events;
	struct span watched;
};

void fleet_cleanup(struct fleet *fleet);
#define FLEET(name) CLEANUP(fleet) struct fleet name = {}

/* Returns its index. */
size_t fleet_add_link(struct fleet *fleet, const char *host, const char *id);
/* Copies the texts. */
void fleet_add_fact(struct fleet *fleet, size_t link, struct fact fact);
void fleet_settle(struct fleet *fleet);

/* The steps of fleet_settle(). */
void link_settle(struct link *link);
void fleet_find_company(struct fleet *fleet);

static inline int64_t span_overlap(struct span a, struct span b)
{
	return MAX(0, MIN(a.until, b.until) - MAX(a.since, b.since));
}

static inline bool span_has(struct span span, int64_t time)
{
	return time >= span.since && time <= span.until;
}

static inline bool down_counts(const struct down *down)
{
	return !down->planned && !down->echo;
}

/* It begins an episode for which nothing but this link is to blame. */
bool down_is_own_episode(const struct down *down);
bool same_optic(const struct stay *a, const struct stay *b);

/* What a stay, or several, came to within a span. */
struct tally {
	double hours, lane_hours;
	int64_t flaps, episodes, own_episodes, failures, planned, switch_flaps;
	int64_t lane_flaps, lane_episodes; /* where the number of lanes is known */
};

void tally_stay(struct tally *tally, const struct link *link, const struct stay *stay,
		struct span span);
void tally_add(struct tally *sum, const struct tally *tally);

/* "host", "port", "port_id" and "neighbour". */
json_t *link_to_json(const struct link *link);
/* As a "module". */
json_t *stay_module(const struct stay *stay);
json_t *event_to_json(const struct switch_event *event);
