/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last stage: the rules, what they ask of the daemon, and the port's health. */
#pragma once

#include "engine/diagnosis/diagnosis.h"
#include "engine/policy/mode.h"

#define MAX_VERIFICATIONS 4

struct rule_state {
	bool triggered;
	bool holds;		  /* triggered or draining, and it has acted */
	bool suppressed_by_grace; /* it would hold otherwise, and has said so */
	bool draining;		  /* until the port has been quiet */
	bool waiting;		  /* for RDMA queue pairs to close */
	bool tried;		  /* its action was carried out, or would have been */
	bool dry_run_isolated;
	int64_t counts_from, cleared_at, acted_at, fault_at;
	int64_t outage_us;

	bool is_retrying;
	struct truth {
		bool is_true;
		int64_t since;
		maybe_number value;
		lane_set lanes;
	} truths[MAX_CONDITIONS]; /* of the conditions that are states */
	lane_set blamed;	  /* the lanes, while it waits */
};

struct request {
	char id[ID_SIZE];
	enum action action;
	enum action undo;	   /* of a restore */
	char rule[RULE_NAME_SIZE]; /* empty for an operator */
	char why[256];
	lane_set lanes;
	bool force, ignore_rdma;
	int64_t trial;	  /* its number; 0 if it is not part of one */
	bool earlier_run; /* of the daemon made it */
	bool orphaned;	  /* the daemon stopped before its outcome came */
};

/* A port is critical for so long after a warning, so that a job which has saved and is requeued
 * does not come back to it. */
#define KEPT_OFF (30 * MINUTE)

/* Which jobs have been warned of the port's present trouble. */
struct notice {
	struct request request; /* its id is empty unless it waits for an answer */
	char incident[ID_SIZE];
	json_t *told; /* NULL for none */
	bool was_dry;
	int64_t told_at, done_at; /* the second is LONG_AGO unless a warning has been given */
};

/* What only the daemon can see. */
struct guard_facts {
	bool default_route;
	int64_t queue_pairs;
	char cannot_degrade[200], cannot_close[200];
};

/* What a health record says, less its words and figures. */
struct health_gist {
	struct findings findings;
	struct {
		int64_t capacity_mbps, full_mbps, best_mbps, in_maintenance, state_lost,
			lossy_minute, drain_hours[MAX_RULES];
	} marks;
};

typedef ARRAY_OF(struct port_policy *) policy_list;

struct port_policy {
	struct link *link;
	struct signals *signals;
	struct diagnosis *diagnosis;
	const policy_list *all;	    /* of its host */
	struct port_policy *parent; /* of the child of a split; may be NULL */

	struct rule_state rules[MAX_RULES];
	int64_t postponed_until; /* a rule waits to see if other ports fail too */
	struct guard_facts facts;

	struct mode_state state; /* changed only by port_change_mode() */
	struct request request;	 /* while the mode waits for an answer */
	struct request hook;	 /* runs beside it; the id is empty if there is none */
	struct notice notice;
	int64_t review_at;   /* when to compare these with the state of the port; 0 if not */
	struct request hold; /* that closed it, while it is held or on trial */
	char hold_note[200];
	struct degradation {
		char rule[RULE_NAME_SIZE], mode[24];
		lane_set lanes;
		int64_t capacity_mbps, full_mbps;
	} degradation;
	int64_t degrade_failed_at;
	int64_t trials, trial_due_at;
	bool has_new_optic;
	maybe_time state_lost_at; /* since when it is not known whether it was drained */
	struct verification *verifications[MAX_VERIFICATIONS];

	enum health health;
	struct health_gist gist; /* at the latest look */
	json_t *last_published;	 /* its health record, without the keys that all records have */
};

static inline bool is_held(const struct port_policy *port)
{
	return port->state.settled == MODE_HELD;
}

static inline bool is_on_trial(const struct port_policy *port)
{
	return port->state.settled == MODE_ON_TRIAL;
}

static inline bool awaits_answer(const struct port_policy *port)
{
	return port->state.mode != port->state.settled;
}

/* What a restore would undo first; ACTION_NONE if nothing. */
static inline enum action hold_of(const struct port_policy *port)
{
	return is_held(port)	      ? ACTION_ADMIN_DOWN
	       : port->state.degraded ? ACTION_DEGRADE
				      : ACTION_NONE;
}

/* trigger.c */
struct measure {
	bool holds;
	double progress; /* 1 at the threshold */
	int64_t fault_at;
	int64_t changes_at; /* if nothing happens; NEVER if it would not */
	lane_set lanes;
	bool undecided; /* it will hold if the latest episode turns out to be the link's own */
};
void trigger_on_sample(const struct engine_context *context, struct port_policy *port,
		       const struct reading *reading);
/* Follow the conditions that depend on the port's state. */
void trigger_observe(const struct engine_context *context, struct port_policy *port, size_t index);
struct measure trigger_measure(const struct engine_context *context, const struct port_policy *port,
			       size_t index, bool with_grace);
struct finding_text trigger_describe(const struct engine_context *context,
				     const struct port_policy *port, size_t index);

/* capacity.c. Speeds are in Mb/s. */
/* Of a split port, with its children; -1 if unknown. */
int64_t capacity_now(const struct engine_context *context, const struct port_policy *port);
/* The same, but an outage of a whole port does not lessen it. */
int64_t capacity_when_up(const struct engine_context *context, const struct port_policy *port);
int64_t capacity_expected(const struct engine_context *context, const struct port_policy *port);
/* HEALTH_OK unless it has less than is expected. */
enum health capacity_health(const struct engine_context *context, const struct port_policy *port);
struct finding_text capacity_describe(const struct engine_context *context,
				      const struct port_policy *port);
/* Each of the site's expectations of a number of ports, and whether the host meets it. */
/* The speed at which the host has too few ports, if this one is slower; else 0. */
int64_t expectation_missed(const struct engine_context *context, const struct port_policy *port);
json_t *expectations_describe(const struct engine_context *context, const policy_list *all);

/* rules.c */
typedef void (*rule_fn)(const struct engine_context *context, struct port_policy *port,
			size_t index);
bool port_matches(const char *pattern, const struct link *link);
bool rule_applies(const struct rule *rule, const struct port_policy *port);
/* Calls `act`, unless that is NULL, for a rule that begins to hold, is to be tried again, or is
 * suppressed by the grace. */
void rules_update(const struct engine_context *context, struct port_policy *port, rule_fn act);
/* Takes over the state of the rules that have kept their names. `old` is NULL for a new port. */
void rules_adopt(const struct engine_context *context, struct port_policy *port,
		 const struct policy *old);
/* Clear every rule. With `keep_history`, earlier faults still count towards a drain. */
void rules_start_afresh(const struct engine_context *context, struct port_policy *port,
			bool keep_history);
/* What they began to do in that time was for a maintenance. */
void rules_excuse(const struct engine_context *context, struct port_policy *port, int64_t from,
		  int64_t until);
/* Whether one that warns the jobs holds. */
bool rules_notify(const struct engine_context *context, const struct port_policy *port);
void rules_assess(const struct engine_context *context, const struct port_policy *port,
		  struct findings *findings);

/* guard.c */
struct obstacle {
	char text[256]; /* empty if there is none */
	bool passes;	/* it is worth waiting for */
};
void guard_on_record(struct port_policy *port, const struct guard_record *record);
struct obstacle guard_obstacle(const struct engine_context *context, const struct port_policy *port,
			       const struct request *request);
/* How many are isolated. A port and its children count once. `port`, if given, is left out with
 * them. */
int64_t guard_isolated(const policy_list *all, const struct port_policy *port);
/* Until when another port may yet turn out to have failed with this one. */
int64_t guard_undecided_until(const struct port_policy *port);

/* request.c */
void port_change_mode(struct port_policy *port, enum mode_event event);
/* A degrade, or the restore of one. */
bool request_reshapes(const struct request *request);
/* An operator's, under the id of the command or else a new one. */
struct request request_by_hand(const struct engine_context *context, const struct port_policy *port,
			       enum action action, const char *id);
/* Publish what has become of it. `why` and `outcome` may be NULL. */
void request_report(const struct engine_context *context, const struct port_policy *port,
		    const struct request *request, enum result result, const char *why,
		    const struct action_record *outcome);
/* From now on it waits for its answer. */
void request_begin(struct port_policy *port, const struct request *request);
/* Ask the daemon for it, unless a guard refuses. Returns whether it was asked for. */
bool request_submit(const struct engine_context *context, struct port_policy *port,
		    const struct request *request);

/* action.c */
struct request action_request(const struct engine_context *context, const struct port_policy *port,
			      size_t index, enum action action);
void action_take(const struct engine_context *context, struct port_policy *port, size_t index);
/* What the rule that made a request does with its result. */
void action_note_result(const struct engine_context *context, struct port_policy *port,
			const struct request *request, enum result result);
void action_try_next(const struct engine_context *context, struct port_policy *port,
		     const struct request *request, enum result result);

/* notice.c. The first decides nothing, and the second includes it. */
void notice_follow(const struct engine_context *context, struct port_policy *port);
void notice_update(const struct engine_context *context, struct port_policy *port);
void notice_recall(const struct engine_context *context, struct port_policy *port,
		   const struct action_record *action);

/* outcome.c */
void outcome_on_record(const struct engine_context *context, struct port_policy *port,
		       const struct action_record *outcome);
void outcome_on_port(const struct engine_context *context, struct port_policy *port,
		     enum port_change change);
/* Returns whether the time has come to compare our requests and holds with the state of the port.
 */
bool outcome_review_is_due(const struct engine_context *context, struct port_policy *port);
void outcome_settle_orphans(const struct engine_context *context, struct port_policy *port);
void outcome_recall(const struct engine_context *context, struct port_policy *port,
		    const struct action_record *action);

/* command.c */
void command_on_record(const struct engine_context *context, struct port_policy *port,
		       const struct command_record *command);
/* Ends those that have begun, or `all`. Returns whether there were any. */
bool maintenances_end(const struct engine_context *context, struct port_policy *port, bool all);
void command_maintenance(const struct engine_context *context, struct port_policy *port,
			 const struct command_record *command);

/* recovery.c */
void recovery_on_done(const struct engine_context *context, struct port_policy *port,
		      const struct request *request, const struct action_record *outcome);
void recovery_restore(const struct engine_context *context, struct port_policy *port,
		      const char *id, const char *why);
void recovery_on_admin_change(const struct engine_context *context, struct port_policy *port);
void recovery_review(const struct engine_context *context, struct port_policy *port);
void recovery_on_new_optic(const struct engine_context *context, struct port_policy *port);
void recovery_on_pass(const struct engine_context *context, struct port_policy *port,
		      const struct verification_record *record);
void recovery_on_failed_trial(const struct engine_context *context, struct port_policy *port);
bool port_is_worth_keeping(const struct engine_context *context, const struct port_policy *port,
			   bool may_return);
void recovery_update(const struct engine_context *context, struct port_policy *port);

/* verify.c. `id` may be NULL. */
void verify_begin(const struct engine_context *context, struct port_policy *port, const char *id,
		  int64_t length_us, bool new_baseline, bool of_trial);
bool verify_is_running(const struct port_policy *port, bool only_of_trial);
void verify_on_record(const struct engine_context *context, struct port_policy *port,
		      const struct record *record);
void verify_update(const struct engine_context *context, struct port_policy *port);
void verify_abandon(struct port_policy *port);

/* health.c */
/* A port that nobody uses is no fault. */
bool port_is_unused(const struct port_policy *port);
void health_update(const struct engine_context *context, struct port_policy *port);
/* The keys of a health record, with the figures of this moment. */
json_t *health_describe(const struct engine_context *context, const struct port_policy *port);
void health_recall(const struct engine_context *context, struct port_policy *port,
		   const struct health_record *record);

/* describe.c */
void describe_port(const struct engine_context *context, const struct port_policy *port,
		   json_t *status);
json_t *describe_policy(const struct engine_context *context, const policy_list *all);
