/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links of a fleet and what became of them. A reader adds facts, and fleet_settle() works out
 * the rest. Equal texts have one address. */
#pragma once

#include "zffleet/analysis/coverage.h"
#include "zffleet/analysis/norms.h"

/* An outage this long is a permanent failure, and not a flap. */
#define PERMANENT HOUR
#define ALWAYS ((struct period){ 0, NEVER })

enum correlation {
	ALONE,
	WITH_HOST,   /* other links of the host dropped too */
	WITH_SWITCH, /* it belongs to a switch event */
};

/* What the fleet knows of a down beyond its link's timeline. */
struct down_cause {
	enum correlation correlation;
	size_t event;
	const struct record *incident; /* may be NULL */
};

/* From then on, these jobs used a member of the link. */
struct job_change {
	int64_t time;
	int member;
	const char *jobs; /* the JSON list */
};

typedef ARRAY_OF(struct fact) fact_list;

struct fleet_link {
	const char *host, *id, *name, *switch_name, *switch_port;
	fact_list facts; /* until link_drop_facts() */
	ARRAY_OF(struct loss_run) losses;
	bool lacks_readings;		    /* its input has only events */
	ARRAY_OF(struct period) host_heard; /* of all its host's links, if link_is_lost() */
	int64_t strain_since; /* before that, its host or its database had release 0.1.0 */
	struct strain_history strain;

	struct timeline timeline;
	struct down_cause *causes;    /* one for each down; NULL until it is settled */
	struct record_list incidents; /* the latest record of each unplanned one */
	int64_t verified_at;
	const char *baseline, *baseline_serial; /* the latest, for levels_parse() */
	ARRAY_OF(struct job_change) job_changes;
};

/* Links of several hosts to one switch that dropped together. */
struct switch_event {
	const char *name; /* NULL where the links know no neighbour */
	int64_t time;
	size_t hosts, links;
};

/* The start of an episode. */
struct onset {
	const char *host, *switch_name;
	int64_t time;
	enum correlation correlation;
	const struct fleet_link *link; /* NULL for one that was not read whole */
	const struct down *down;
};

/* Links that had nothing but planned downs in the period, as a database has added them up. Each
 * counts in `links` of the group of its first installation then. */
struct quiet_links {
	struct installation optic;
	const char *switch_name, *first_host;
	int64_t links, installations, planned;
	long double up_us;
};

struct job_step {
	int64_t minute, ports;
};

typedef ARRAY_OF(struct job_step) job_step_list;

struct fleet {
	struct map texts;
	ARRAY_OF(struct fleet_link) links; /* once settled, by host and id */
	ARRAY_OF(struct switch_event) events;
	struct period watched;
	struct map switch_work; /* a fact_list of each switch's maintenances, by time */
	struct norms norms;
	struct map job_steps; /* see job_losses.h */
	int64_t jobs_since;   /* the minute of the first record of a job; 0 if there is none */

	/* What a database gives in place of the links that are not here; see scope.h. */
	ARRAY_OF(struct onset) other_onsets;
	ARRAY_OF(struct quiet_links) quiet;
	struct map quiet_hosts; /* how many of those each host has, as an int64_t */

	/* What a hub lacks. The first is NULL, or has the "shard", "why" and "hosts" of each. */
	json_t *shards_away;
	ARRAY_OF(const char *) hosts_away;
};

void fleet_cleanup(struct fleet *fleet);
#define FLEET(name) CLEANUP(fleet) struct fleet name = {}

/* fact_of(), with the record's digest. The detail is an incident's JSON, the JSON list of the jobs,
 * a port's port_traits_format(), or a baseline's levels_format(). `*ret_owned` is to be freed. */
struct fact fleet_fact_of(const struct record *record, char **ret_owned);

/* The fleet's own copy; NULL for NULL. */
const char *fleet_text(struct fleet *fleet, const char *text);
/* Returns its index. */
size_t fleet_add_link(struct fleet *fleet, const char *host, const char *id);
/* Copies the texts. */
void fleet_add_fact(struct fleet *fleet, size_t index, struct fact fact);
/* A maintenance of all links to a switch, as declared at `time`. A zeroed period ends those before
 * it. They must be added before any link is settled. */
void fleet_add_switch_work(struct fleet *fleet, const char *name, int64_t time,
			   struct period period, const char *reason);
/* It may be called again after more links were added. */
void fleet_settle(struct fleet *fleet);
/* Adds the settled links to the norms, and settles those. */
void fleet_find_norms(struct fleet *fleet);
/* Both, for a fleet that has all its links. */
void fleet_settle_whole(struct fleet *fleet);

/* The steps of fleet_settle(). A reader may take the first two early, to save memory. */
void link_settle(const struct fleet *fleet, struct fleet_link *link);
void link_drop_facts(struct fleet_link *link);
void fleet_correlate(struct fleet *fleet);

/* Its port is absent, and its outage or gap goes on for as long as its host is heard. */
bool link_is_lost(const struct fleet_link *link);
/* Of the optic that it has now. Returns whether that has a part and a baseline. */
bool link_levels(const struct fleet_link *link, struct levels *ret);
/* Of that optic against the others of its part, once the fleet has its norms. */
struct weakness link_weakness(const struct fleet *fleet, const struct fleet_link *link);
/* It begins an episode at a time that is known well enough to compare with others. */
bool down_is_onset(const struct down *down);

static inline struct down_cause *cause_of(const struct fleet_link *link, const struct down *down)
{
	return &link->causes[down - link->timeline.downs.items];
}

static inline const struct installation *installation_of(const struct fleet_link *link,
							 const struct down *down)
{
	return &link->timeline.installations.items[down->installation];
}

static inline const struct installation *installation_at(const struct fleet_link *link,
							 int64_t time)
{
	return &link->timeline.installations.items[timeline_installation(&link->timeline, time)];
}

/* It begins an episode for which nothing but this link is to blame. */
bool down_is_own_episode(const struct fleet_link *link, const struct down *down);

/* What an installation, or several, came to within a period. */
struct link_stats {
	/* Sums of whole microseconds are exact, and so the same in any order. */
	long double up_us, lane_us;
	double hours, lane_hours;
	int64_t flaps, episodes, own_episodes, failures, planned, switch_flaps;
	int64_t lane_flaps, lane_episodes; /* where the number of lanes is known */
};

void stats_add_installation(struct link_stats *stats, const struct fleet_link *link,
			    const struct installation *installation, struct period period);
void stats_add(struct link_stats *sum, const struct link_stats *stats);

/* "host", "port", "port_id" and "neighbour". */
json_t *link_to_json(const struct fleet_link *link);
/* As a "module". */
json_t *installation_module(const struct installation *installation);
json_t *event_to_json(const struct switch_event *event);
