/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/engine: what it remembers. Times are on the engine's own clock, which never
 * goes back, unless they are called wall times. */
#pragma once

#include "engine/engine.h"

#define ID_SIZE 20
#define LONG_AGO (INT64_MIN / 2)
#define DAY_BUCKETS 144
/* A port is found in the state that the last run left, and what it has done since then follows. */
#define CATCH_UP SECOND

enum health {
	HEALTH_UNKNOWN,
	HEALTH_OK,
	HEALTH_WARNING,
	HEALTH_CRITICAL
};

/* The latest downs or episodes, oldest first. */
struct tally {
	struct tally_entry {
		int64_t at;
		uint32_t count;
		bool in_grace;
	} entries[RULE_MAX_COUNT];
	size_t first, length;
};

struct link {
	bool seen_up, up, closed, absent, elsewhere;
	bool planned; /* the present or latest outage */
	int64_t changed_at;
	int64_t grace_until;

	/* Downs that may yet turn out to be a reconfiguration. */
	uint32_t unsettled;
	int64_t unsettled_at;

	struct tally flaps, episodes;
	bool episode_over;
	int64_t last_flap_at, last_flap_wall;
	uint32_t day[DAY_BUCKETS];
};

struct rule_state {
	bool holds;   /* and has acted */
	bool excused; /* it would hold, but for the grace, and has said so */
	int64_t counts_from, acted_at;
	int64_t outage_us;
};

/* A reading past one of the module's own thresholds. */
struct excess {
	double limits[LIMIT_COUNT];
	enum health level;
	int streak;
	int limit;
	double value;
	uint32_t lanes;
};

struct incident {
	char id[ID_SIZE]; /* empty if none is open */
	int64_t since_wall;
	int64_t last_at, told_at;
	int64_t flaps;
	uint32_t flags[FLAG_COUNT];
	char reason[128];
	char trigger[256];
};

struct request {
	char id[ID_SIZE]; /* empty if none is under way */
	bool orphaned;	  /* the daemon stopped before its outcome came */
	enum action action;
	char rule[RULE_NAME_SIZE];
	char why[128];
};

struct port_state {
	struct origin origin;
	struct link link;
	struct rule_state rules[MAX_RULES];

	char serial[72];
	char module_fault[64];
	struct excess *excesses[METRIC_COUNT];

	struct request request;
	int64_t review_at; /* when to hold these two against the state of the port; 0 if not */
	char held_by[RULE_NAME_SIZE]; /* the rule that took the port down */

	enum health health;
	uint64_t causes; /* tells whether the reasons changed, and not just their figures */
	enum health optic_health;
	json_t *reasons;
	struct incident incident;
	int64_t deadline;
};

struct engine {
	struct policy policy;
	engine_emit_fn emit;
	void *context;
	bool recalling;

	int64_t now;
	int64_t caught_up_at;
	struct moment_us stamp; /* what `now` is on the host's clocks */
	char boot_id[sizeof(((struct origin *)0)->boot_id)];

	void *by_key; /* a tsearch() tree */
	struct port_state **ports;
	size_t port_count;
	int64_t deadline;
};

/* engine.c */
struct record *derived_new(const struct engine *engine, const struct port_state *port,
			   enum record_type type);
void derived_emit(const struct engine *engine, struct record *record);
/* The same on every replay, and different on every host. */
void derived_id(const struct engine *engine, const struct port_state *port, const char *kind,
		char id[ID_SIZE]);
int64_t wall_time_of(const struct engine *engine, int64_t at);
void wake_at(const struct engine *engine, struct port_state *port, int64_t at);

/* link.c */
void link_on_record(const struct engine *engine, struct port_state *port,
		    const struct record *record, int64_t at);
void link_update(const struct engine *engine, struct port_state *port);
bool link_is_failed(const struct link *link);
int64_t link_flaps_today(const struct link *link, int64_t now);
/* The count since `from`, and when the oldest entry in it was. */
int64_t tally_since(const struct tally *tally, int64_t from, bool with_grace, int64_t *ret_oldest);

/* limits.c */
void limits_on_record(struct port_state *port, const struct record *record);
void limits_clear(struct port_state *port);

/* rules.c */
void rules_update(const struct engine *engine, struct port_state *port);
void rules_start_afresh(const struct engine *engine, struct port_state *port);
void rule_explain(const struct engine *engine, const struct port_state *port, size_t index,
		  char *out, size_t size);

/* action.c */
void action_take(const struct engine *engine, struct port_state *port, size_t rule_index);
void action_excuse(const struct engine *engine, struct port_state *port, size_t rule_index);
void action_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record);
void action_update(const struct engine *engine, struct port_state *port);

/* health.c */
void health_update(const struct engine *engine, struct port_state *port);
void health_recall(struct port_state *port, const struct record *record);
const char *health_name(enum health health);

/* incident.c */
void incident_add_flaps(const struct engine *engine, struct port_state *port, int64_t at,
			int64_t count);
void incident_add_trigger(const struct engine *engine, struct port_state *port, const char *reason);
void incident_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record, int64_t at);
void incident_update(const struct engine *engine, struct port_state *port);
