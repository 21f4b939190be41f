/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/config: the keys of each kind of section, and their values. */
#pragma once

#include "config/config.h"
#include "config/values.h"

#define MAX_PENALTY (INT64_C(100) * PENALTY_PER_DOWN)

enum section_kind {
	SECTION_NONE,
	SECTION_DAEMON,
	SECTION_PORT,
	SECTION_PART,
	SECTION_RULE,
	SECTION_EXPECT
};

/* What a key of the present section sets. */
struct target {
	enum section_kind kind;
	struct config *config;
	struct port_section *port;
	struct rule *rule;
	struct ber_limits *ber;
	struct expectation *expectation;
};

/* The keys of a rule have the first numbers. */
enum rule_key {
	KEY_WHEN,
	KEY_WITHIN,
	KEY_FOR,
	KEY_HALF_LIFE,
	KEY_RELEASE,
	KEY_ACTION,
	KEY_COMMAND
};

const char *key_name(unsigned number);
/* Returns the key's number, which is below 64. The error does not repeat the key. */
int key_apply(const struct target *target, const char *key, const char *value, struct error *error);

/* Apply what the section sets. */
void port_keys_overlay(struct port_config *settings, const struct port_section *section);

/* rule.c. Both are given the whole rule. */
value_parser parse_when, parse_actions;
/* `keys` has a bit for the number of each key that was set. */
int rule_complete(struct rule *rule, uint64_t keys, struct error *error);
