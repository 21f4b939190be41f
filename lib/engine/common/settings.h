/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that the engine applies, and its other settings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/action.h"
#include "model/metric.h"

/* Release 0.1.0 had room for 26 beside those that are built in. */
#define MAX_RULES 36
#define MAX_CONDITIONS 4
#define MAX_EXPECTATIONS 16
#define MAX_PARTS 32
#define RULE_NAME_SIZE 40
#define PATTERN_SIZE 48
#define COMMAND_SIZE 192
#define RULE_MAX_COUNT 256
/* The daemon rebuilds the engine's memory from so much of its ledger. */
#define RULE_MAX_WINDOW (30 * DAY)
#define PENALTY_PER_DOWN 1000
/* For retimed optics. RS(544,514) corrects up to 2.4e-4, if the errors are independent. */
#define USUAL_BER_WARNING 1e-6
#define USUAL_BER_CRITICAL 1e-5

enum trigger {
	/* So many within the window: */
	TRIGGER_FLAPS,
	TRIGGER_EPISODES,
	TRIGGER_LANE_FLAPS,    /* that are blamed on some lanes only */
	TRIGGER_LOSSY_MINUTES, /* with lost frames */
	/* A penalty that each down adds to, and that halves in each window. */
	TRIGGER_PENALTY,
	/* An unplanned outage this long. It holds until the link has been up for the window. */
	TRIGGER_DOWN,
	/* True for as long as `for_us`: */
	TRIGGER_HEALTH,
	TRIGGER_VERDICT,
	TRIGGER_SIDE,
	TRIGGER_CAPACITY,
	TRIGGER_LANE_SPREAD,
	TRIGGER_LIGHT_LOSS,
	TRIGGER_METRIC,
};

/* A metric goes by its own name. */
extern const char *const trigger_names[TRIGGER_METRIC];

struct condition {
	enum trigger trigger;
	/* A count, a penalty, microseconds, an enum health, or a set of causes and sides. */
	int64_t threshold;
	struct comparison {
		enum metric metric; /* of a counter, its growth per second */
		double limit; /* of a capacity, in Mb/s or as a share; of a spread or a loss, in dB
			       */
		bool above, inclusive, is_share;
	} comparison;
};

struct rule {
	char name[RULE_NAME_SIZE];
	char when[200]; /* as it was written */
	/* All must hold. The first says how the rule acts and ends: it is an outage or else a
	 * count, if there is any. */
	struct condition conditions[MAX_CONDITIONS];
	size_t condition_count;
	int64_t window_us, for_us;
	int64_t release; /* the penalty below which it ceases to hold */

	enum action actions[ACTION_COUNT]; /* the first that is possible; ends with ACTION_NONE */
	bool also_runs;			   /* its command, whichever of those is taken */
	bool notifies; /* the port's jobs, likewise; that is in `actions` only if it is alone */

	char ports[PATTERN_SIZE], part[PATTERN_SIZE]; /* empty for any */
	char command[COMMAND_SIZE];
	int64_t quiet_us; /* 0 for the policy's */
	bool ignore_rdma;
};

static inline enum trigger rule_trigger(const struct rule *rule)
{
	return rule->conditions[0].trigger;
}

/* Such a rule has no bearing on the port's health by itself. */
static inline bool rule_only_notifies(const struct rule *rule)
{
	return rule->actions[0] == ACTION_NOTIFY_JOB;
}

/* Whether one of its conditions is of a kind from `first` to `last`. */
bool rule_has(const struct rule *rule, enum trigger first, enum trigger last);

/* What a site says that its hosts have. */
struct expectation {
	char pattern[PATTERN_SIZE]; /* empty for the host as a whole */
	int64_t ports, speed_mbps;  /* 0 where it does not say */
};

struct ber_limits {
	double warning, critical;
	double harmful; /* unless 0, this is critical too on a link that loses frames or gets worse
			 */
};

struct policy {
	bool enforce;
	int64_t grace_us;
	int64_t quiet_us; /* since the last fault, after which a drain clears */
	int64_t job_timeout_us;
	int64_t max_isolated;
	int64_t trial_after_us; /* 0 for no trials */
	int64_t trial_length_us;

	struct rule rules[MAX_RULES];
	size_t rule_count;

	struct ber_limits ber;
	struct part_limits {
		char pattern[PATTERN_SIZE];
		struct ber_limits ber; /* 0 where the section does not say */
	} parts[MAX_PARTS];
	size_t part_count;

	struct expectation expectations[MAX_EXPECTATIONS];
	size_t expectation_count;
};

struct policy policy_default(void);
/* -1 if there is no such rule. */
int rule_by_name(const struct policy *policy, const char *name);
/* How far back the records go that the state of these rules depends on. */
int64_t policy_memory(const struct policy *policy);
