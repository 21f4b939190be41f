/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/config: the keys of each kind of section, and their values. */
#pragma once

#include "config/config.h"

enum section_kind {
	SECTION_NONE,
	SECTION_DAEMON,
	SECTION_PORT,
	SECTION_PART,
	SECTION_RULE
};

/* What a key of the present section sets. */
struct target {
	enum section_kind kind;
	struct config *config;
	struct port_section *port;
	struct rule *rule;
	struct ber_limits *ber;
};

/* Returns the key's number, which is below 32. The error does not repeat the key. */
int key_apply(const struct target *target, const char *key, const char *value, struct error *error);

/* Apply what the section sets. */
void port_keys_overlay(struct port_config *settings, const struct port_section *section);

/* rule.c. `keys` has a bit for each number that the first returned. */
int rule_key_apply(struct rule *rule, const char *key, const char *value, struct error *error);
int rule_complete(struct rule *rule, uint32_t keys, struct error *error);
