/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that the engine applies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/units.h"

#define MAX_RULES 24
#define RULE_NAME_SIZE 40
#define COMMAND_SIZE 192
#define RULE_MAX_COUNT 256
/* The daemon rebuilds the engine's memory from so much of its ledger. */
#define RULE_MAX_WINDOW (30 * DAY)
/* Bounces this close together are one episode, and one incident. */
#define EPISODE_GAP MINUTE

enum trigger {
	TRIGGER_FLAPS,	  /* so many unplanned downs within the window */
	TRIGGER_EPISODES, /* so many episodes within the window */
	TRIGGER_DOWN, /* an unplanned outage this long; holds until the link was up for the window
		       */
};

enum action {
	ACTION_NONE,
	ACTION_WARN,
	ACTION_DRAIN,
	ACTION_DEGRADE,
	ACTION_ADMIN_DOWN,
	ACTION_RESTORE, /* by an operator only */
	ACTION_COUNT,
};

extern const char *const action_names[ACTION_COUNT];
/* ACTION_NONE if there is no such action. */
enum action action_by_name(const char *name);

struct rule {
	char name[RULE_NAME_SIZE];
	enum trigger trigger;
	int64_t threshold; /* a count, or microseconds */
	int64_t window_us;
	enum action actions[ACTION_COUNT]; /* the first that is possible; ends with ACTION_NONE */
};

struct policy {
	bool enforce;
	int64_t grace_us;
	struct rule rules[MAX_RULES];
	size_t rule_count;
};

struct policy policy_default(void);
