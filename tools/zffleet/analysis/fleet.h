/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links of a fleet and what became of them. A reader adds facts, and fleet_settle() works out
 * the rest. Equal texts have one address. */
#pragma once

#include "zffleet/analysis/coverage.h"

/* An outage this long is a permanent failure, and not a flap. */
#define PERMANENT HOUR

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

struct fleet_link {
	const char *host, *id, *name, *switch_name, *switch_port;
	ARRAY_OF(struct fact) facts; /* until it is settled */
	ARRAY_OF(struct loss_run) losses;
	bool lacks_readings; /* its input has only events */

	struct timeline timeline;
	struct down_cause *causes;    /* one for each down */
	struct record_list incidents; /* the latest record of each unplanned one */
	int64_t verified_at;
	ARRAY_OF(struct job_change) job_changes;
};

/* Links of several hosts to one switch that dropped together. */
struct switch_event {
	const char *name; /* NULL where the links know no neighbour */
	int64_t time;
	size_t hosts, links;
};

struct fleet {
	struct map texts;
	ARRAY_OF(struct fleet_link) links; /* once settled, by host and id */
	ARRAY_OF(struct switch_event) events;
	struct period watched;
};

void fleet_cleanup(struct fleet *fleet);
#define FLEET(name) CLEANUP(fleet) struct fleet name = {}

/* fact_of(), with the record's digest. The detail is an incident's JSON, the JSON list of the jobs,
 * or a port's port_traits_format(). `*ret_owned` is to be freed. */
struct fact fleet_fact_of(const struct record *record, char **ret_owned);

/* Returns its index. */
size_t fleet_add_link(struct fleet *fleet, const char *host, const char *id);
/* Copies the texts. */
void fleet_add_fact(struct fleet *fleet, size_t index, struct fact fact);
void fleet_settle(struct fleet *fleet);

/* The steps of fleet_settle(). */
void link_settle(struct fleet_link *link);
void fleet_correlate(struct fleet *fleet);

static inline struct down_cause *cause_of(const struct fleet_link *link, const struct down *down)
{
	return &link->causes[down - link->timeline.downs.items];
}

static inline const struct installation *installation_of(const struct fleet_link *link,
							 const struct down *down)
{
	return &link->timeline.installations.items[down->installation];
}

/* It begins an episode for which nothing but this link is to blame. */
bool down_is_own_episode(const struct fleet_link *link, const struct down *down);

/* What an installation, or several, came to within a period. */
struct link_stats {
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
