/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/engine: what it remembers. Times are on the engine's own clock, which never
 * goes back, unless they are called wall times. */
#pragma once

#include "engine/diagnosis.h"
#include "engine/engine.h"

#define ID_SIZE 20
#define LONG_AGO (INT64_MIN / 2)
#define DAY_BUCKETS 144
#define MAX_VERIFICATIONS 4
#define MAX_MAINTENANCES 8
#define OUTAGE_HISTORY 256
/* A port is found in the state that the last run left, and what it has done since then follows. */
#define CATCH_UP SECOND
/* Ports that go down within this of each other have failed together. */
#define TOGETHER (2 * SECOND)

/* The latest downs, episodes or minutes, oldest first. */
struct tally {
	struct tally_entry {
		int64_t at;
		uint32_t count;
		uint16_t lanes; /* the media lanes that are blamed; 0 if none is */
		bool in_grace;
		bool shared; /* with another port */
	} entries[RULE_MAX_COUNT];
	size_t first, length;
};

struct link {
	bool seen_up, up, closed, absent, elsewhere;
	bool open;	/* known to be so; a trace need not say */
	bool planned;	/* the present or latest outage */
	bool bounced;	/* `changed_at` is of an edge, and not of when the port was found */
	bool other_fec; /* than RS(544,514) */
	int64_t changed_at, up_at;
	int64_t grace_until;
	int64_t excused_until;	      /* after this, a planned outage is a failure */
	int64_t speed_mbps, speed_at; /* when it was last up; 0 if unknown */

	/* Downs that may yet turn out to be a reconfiguration. */
	uint32_t unsettled;
	int64_t unsettled_at;

	struct tally flaps, episodes, lossy_minutes;
	bool episode_over;
	int64_t last_flap_at, last_flap_wall;
	int64_t flaps_total;
	uint32_t day[DAY_BUCKETS];
};

struct rule_state {
	bool triggered;
	bool holds;    /* triggered or draining, and it has acted */
	bool excused;  /* it would hold, but for the grace, and has said so */
	bool draining; /* until the port has been quiet */
	bool waiting;  /* for RDMA queue pairs to close */
	bool tried;    /* its action was carried out, or would have been */
	bool isolates; /* in a dry run */
	int64_t counts_from, cleared_at, acted_at, fault_at;
	int64_t outage_us;

	bool is_true; /* of a condition */
	int64_t true_since;
	bool has_value;
	double value;
	uint32_t lanes;
	uint32_t blamed; /* the lanes, while it waits */
};

/* The port's latest incident. Evidence may revise it after it has closed. */
struct incident {
	char id[ID_SIZE]; /* empty if there has been none */
	bool open, planned;
	bool sealed; /* what our own end reads now is no longer about it */
	bool acted;  /* we have changed the port since, which is no symptom */
	int64_t since_at, since_wall;
	int64_t last_at, told_at;
	int64_t flaps;
	char reason[128];
	char trigger[256];
	char common_cause[ID_SIZE];

	struct symptoms *symptoms;
	bool optic_answered;
	struct verdict verdict;
	struct reading *reading; /* the optic as it was then; may be NULL */
	json_t *told;		 /* the body of its latest record */
	uint64_t told_symptoms;
	bool from_ledger; /* and so without its symptoms */
	json_t *module, *far_module;
};

struct outage {
	bool lasts;
	int64_t down_at, due_at, told_at;
	uint32_t causes; /* that the latest estimate went by */
};

struct outage_history {
	struct past_outage {
		double log_seconds;
		uint32_t causes;
	} entries[OUTAGE_HISTORY];
	size_t count;
};

struct request {
	char id[ID_SIZE]; /* empty if none is under way */
	bool recalled;	  /* from the ledger, and so an earlier run's */
	bool orphaned;	  /* the daemon stopped before its outcome came */
	enum action action;
	enum action undo; /* of a restore */
	char rule[RULE_NAME_SIZE];
	char why[256];
	uint32_t lanes;
	bool force, ignore_rdma;
	int64_t trial; /* its number; 0 if it is not part of one */
};

/* A degrade, or the restore of one. */
static inline bool request_reshapes(const struct request *request)
{
	return request->action == ACTION_DEGRADE || request->undo == ACTION_DEGRADE;
}

/* What only the daemon can see. */
struct guard_facts {
	bool default_route;
	int64_t queue_pairs;
	char cannot_degrade[200];
};

struct degraded {
	char rule[RULE_NAME_SIZE]; /* or "operator"; empty if the port is whole */
	char mode[24];
	uint32_t lanes;
	int64_t capacity_mbps, full_mbps;
};

struct maintenance {
	int64_t since, until;
	char reason[200];
};

struct trial {
	bool running;
	int64_t attempts, due_at;
	char rule[RULE_NAME_SIZE];
};

struct port_state {
	struct origin origin;
	struct link link;
	struct rule_state rules[MAX_RULES];

	/* Of the child of a split. The parent is NULL if it was never seen. */
	char parent_id[PORT_ID_SIZE];
	struct port_state *parent;
	bool has_split;		 /* and has not been whole since */
	uint32_t own_lanes[2];	 /* media, and host; 0 for all */
	unsigned optic_lanes[2]; /* how many of each there are; 0 if unknown */

	struct readings readings;
	struct assessment found; /* what the readings alone amount to; has no words */
	bool troubled;		 /* they have a finding, and an incident says so */

	struct guard_facts facts;
	struct request request, hook;
	int64_t review_at; /* when to hold these against the state of the port; 0 if not */
	char held_by[RULE_NAME_SIZE]; /* the rule that took the port down */
	struct request holding;
	char hold_note[200];
	struct degraded degraded;
	int64_t reshaped_at, degrade_failed_at;
	int64_t postponed_until; /* a rule waits to see if other ports fail too */
	bool wants_restore;
	struct trial trial;
	struct maintenance maintenances[MAX_MAINTENANCES];
	struct verification *verifications[MAX_VERIFICATIONS];

	enum health health;
	uint64_t health_key; /* tells whether the reasons changed, and not just their figures */
	json_t *published;   /* the body of the latest health record */
	struct incident incident;
	struct outage outage;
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
	struct outage_history *outages;
	int64_t deadline;
};

/* engine.c */
struct port_state *port_find(const struct engine *engine, const struct origin *origin);
struct record *derived_new(const struct engine *engine, const struct port_state *port,
			   enum record_type type);
void derived_emit(const struct engine *engine, struct record *record);
/* The same on every replay, and different on every host. */
void derived_id(const struct engine *engine, const struct port_state *port, const char *kind,
		char id[ID_SIZE]);
int64_t wall_time_of(const struct engine *engine, int64_t at);
int64_t engine_time_of(const struct engine *engine, int64_t wall);
void wake_at(const struct engine *engine, struct port_state *port, int64_t at);

/* tally.c */
void tally_add(struct tally *tally, struct tally_entry entry);
void tally_add_minute(struct tally *tally, int64_t at, bool in_grace);
/* From the latest, which is 0. NULL past the oldest. */
struct tally_entry *tally_back(const struct tally *tally, size_t age);
void tally_remove(struct tally *tally, int64_t from, int64_t until);

/* link.c */
void link_on_record(const struct engine *engine, struct port_state *port,
		    const struct record *record, int64_t at);
void link_update(const struct engine *engine, struct port_state *port);
bool link_is_failed(const struct link *link);
bool link_in_grace(const struct engine *engine, const struct port_state *port);
int64_t link_flaps_today(const struct link *link, int64_t now);
/* Take back the flaps of a time that turns out to have been planned. */
void link_excuse(const struct engine *engine, struct port_state *port, int64_t from, int64_t until);

/* family.c: the children of a split, and their parent */
void family_on_port(const struct engine *engine, struct port_state *port, const json_t *body);
bool family_is_same(const struct port_state *a, const struct port_state *b);
/* Whether we are splitting or joining the port, or have only just. */
bool family_is_reshaping(const struct engine *engine, const struct port_state *port);
/* In Mb/s; -1 if unknown. */
int64_t family_capacity(const struct engine *engine, const struct port_state *port);

/* maintenance.c */
void maintenance_on_command(const struct engine *engine, struct port_state *port,
			    const json_t *body);
/* The one that covers the port at that time, or NULL. */
#define maintenance_at port_maintenance_at
const struct maintenance *maintenance_at(const struct port_state *port, int64_t at);
void maintenance_update(const struct engine *engine, struct port_state *port);

/* trigger.c */
struct measure {
	bool holds;
	double progress; /* 1 at the threshold */
	int64_t fault_at;
	int64_t changes_at; /* if nothing happens; NEVER if it would not */
	uint32_t lanes;
};
void trigger_on_sample(const struct engine *engine, struct port_state *port,
		       const struct reading *reading);
/* Follow the conditions that depend on the port's state. */
void trigger_observe(const struct engine *engine, struct port_state *port, size_t index);
struct measure trigger_measure(const struct engine *engine, const struct port_state *port,
			       size_t index, bool with_grace);
struct finding_text trigger_describe(const struct engine *engine, const struct port_state *port,
				     size_t index);

/* rules.c */
bool rule_applies(const struct rule *rule, const struct port_state *port);
/* -1 if there is no such rule. */
int rule_by_name(const struct policy *policy, const char *name);
bool rule_is_same(const struct rule *a, const struct rule *b);
void rules_update(const struct engine *engine, struct port_state *port);
/* Clear every rule. With `keep_history`, earlier faults still count towards a drain. */
void rules_start_afresh(const struct engine *engine, struct port_state *port, bool keep_history);
void rules_assess(const struct engine *engine, const struct port_state *port,
		  struct assessment *assessment);

/* guard.c */
struct obstacle {
	char text[256]; /* empty if there is none */
	bool passes;	/* it is worth waiting for */
};
void guard_on_record(struct port_state *port, const json_t *body);
struct obstacle guard_obstacle(const struct engine *engine, const struct port_state *port,
			       const struct request *request);
int64_t guard_isolated(const struct engine *engine, const struct port_state *port);
/* Until when another port may yet turn out to have failed with this one. */
int64_t guard_undecided_until(const struct engine *engine, const struct port_state *port);

/* action.c */
void action_take(const struct engine *engine, struct port_state *port, size_t rule_index);
void action_excuse(const struct engine *engine, struct port_state *port, size_t rule_index);
void action_report(const struct engine *engine, const struct port_state *port,
		   const struct request *request, const char *result, const char *why);
/* Ask the daemon for it, unless a guard refuses. Returns whether it was asked for. */
bool action_request(const struct engine *engine, struct port_state *port,
		    const struct request *request);
void action_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record);
void action_update(const struct engine *engine, struct port_state *port);

/* recovery.c */
/* What a restore would undo first; ACTION_NONE if nothing. */
enum action hold_of(const struct port_state *port);
void recovery_on_done(const struct engine *engine, struct port_state *port,
		      const struct request *request, const json_t *outcome);
void recovery_restore(const struct engine *engine, struct port_state *port, const json_t *command);
void recovery_on_port(const struct engine *engine, struct port_state *port, const json_t *body);
void recovery_review(const struct engine *engine, struct port_state *port);
void recovery_on_new_optic(const struct engine *engine, struct port_state *port);
void recovery_on_verified(const struct engine *engine, struct port_state *port, bool passed,
			  bool of_trial);
void recovery_update(const struct engine *engine, struct port_state *port);

/* verify.c */
void verify_begin(const struct engine *engine, struct port_state *port, const char *id,
		  int64_t length_us, bool new_baseline, bool of_trial);
bool verify_has_trial(const struct port_state *port);
void verify_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record);
void verify_update(const struct engine *engine, struct port_state *port);

/* health.c */
void health_update(const struct engine *engine, struct port_state *port);
/* The body of a health record, with the figures of this moment. */
json_t *health_describe(const struct engine *engine, const struct port_state *port);
void health_recall(const struct engine *engine, struct port_state *port, const json_t *body);

/* incident.c */
void incident_add_flaps(const struct engine *engine, struct port_state *port, int64_t at,
			int64_t count);
/* Weigh the evidence again, and tell the verdict if it is news. */
void incident_review(const struct engine *engine, struct port_state *port, bool tell_anyway);
void incident_recall(const struct engine *engine, struct port_state *port, const json_t *body);
void incident_update(const struct engine *engine, struct port_state *port);
/* Whether it is about the trouble that the port has now. */
bool incident_is_current(const struct engine *engine, const struct port_state *port);
/* The media lanes that it blames. */
uint32_t incident_lanes(const struct port_state *port);
void incident_clear(struct incident *incident);

/* evidence.c */
void evidence_begin(const struct engine *engine, struct port_state *port);
void evidence_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record, int64_t at);
void evidence_find_company(const struct engine *engine, struct port_state *port, int64_t at);

/* outage.c */
void outage_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record, int64_t at);
void outage_update(const struct engine *engine, struct port_state *port);
json_t *outage_describe(const struct engine *engine, const struct port_state *port);
