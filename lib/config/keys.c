// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys of [daemon], [port:PATTERN] and [part:PATTERN]. */
#include "config/keys.h"

#include <strings.h>

#include "base/text.h"
#include "config/values.h"

#define GIB (1024 * MIB)

#define FIELD(type, member) offsetof(type, member), sizeof(((type *)0)->member)
#define DAEMON(member) SECTION_DAEMON, FIELD(struct config, member)
#define PORT(member) SECTION_PORT, FIELD(struct port_config, member)
#define PART(member) SECTION_PART, FIELD(struct ber_limits, member)

enum kind {
	MODE,
	READS,
	SWITCH,
	COMMAND,
	DURATION,
	DURATION_OR_OFF,
	SIZE,
	COUNT,
	SHARE,
	BER
};

/* A key of another section can stand in [daemon] too, for all ports or parts. */
static const struct key {
	const char *name;
	enum section_kind section;
	size_t offset, size;
	struct {
		enum kind kind;
		int64_t least, most;
	} value;
} keys[] = {
	{ "mode", DAEMON(policy.enforce), { .kind = MODE } },
	{ "startup_grace", DAEMON(policy.grace_us), { DURATION, 0, DAY } },
	{ "sample_interval", DAEMON(sample_interval_us), { DURATION, 100 * MILLISECOND, MINUTE } },
	{ "read_budget", DAEMON(read_budget), { .kind = SHARE } },
	{ "ring_size", DAEMON(ring_bytes), { SIZE, 4 * MIB, 4 * GIB } },
	{ "ledger_size", DAEMON(ledger_bytes), { SIZE, 4 * MIB, 64 * GIB } },
	{ "retention", DAEMON(retention_us), { DURATION, DAY, 3660 * DAY } },
	{ "quiet_time", DAEMON(policy.quiet_us), { DURATION, SECOND, RULE_MAX_WINDOW } },
	{ "job_timeout", DAEMON(policy.job_timeout_us), { DURATION, MILLISECOND, DAY } },
	{ "max_isolated", DAEMON(policy.max_isolated), { COUNT, 0, 2048 } },
	{ "trial_after", DAEMON(policy.trial_after_us), { DURATION_OR_OFF, SECOND, 7 * DAY } },
	{ "trial_length", DAEMON(policy.trial_length_us), { DURATION, SECOND, DAY } },
	{ "ber_warning", PART(warning), { .kind = BER } },
	{ "ber_critical", PART(critical), { .kind = BER } },
	{ "module_reads", PORT(module_reads), { .kind = READS } },
	{ "module_commands", PORT(module_commands), { .kind = SWITCH } },
	{ "far_end_hook", PORT(far_end_hook), { .kind = COMMAND } },
	{ "address_hook", PORT(address_hook), { .kind = COMMAND } },
	{ "degrade_command", PORT(degrade_command), { .kind = COMMAND } },
	{ "slower_link", PORT(slower_link), { .kind = SWITCH } },
	{ "degrade_deadline", PORT(degrade_deadline_us), { DURATION, SECOND, HOUR } },
	{ "hook_timeout", PORT(hook_timeout_us), { DURATION, SECOND, HOUR } },
	{ "far_end_command", PORT(far_end_command), { .kind = COMMAND } },
	{ "far_end_interval", PORT(far_end_interval_us), { DURATION, SECOND, HOUR } },
};
_Static_assert(ARRAY_SIZE(keys) <= 32, "a mask has a bit for each key");

static void *field_of(const struct target *target, const struct key *key)
{
	if (key->section == SECTION_DAEMON)
		return (char *)target->config + key->offset;
	if (key->section == SECTION_PART)
		return (char *)target->ber + key->offset;
	return (char *)(target->port ? &target->port->values : &target->config->ports) +
	       key->offset;
}

static int parse_value(const struct key *key, const char *value, void *field, struct error *error)
{
	static const char *const modes[] = { "observe", "enforce" };
	static const char *const reads[] = { "all", "no-flags", "off" };
	int64_t least = key->value.least, most = key->value.most;
	int choice;

	switch (key->value.kind) {
	case MODE:
		choice = parse_choice(value, modes, ARRAY_SIZE(modes), error);
		*(bool *)field = choice == 1;
		return choice;
	case READS:
		choice = parse_choice(value, reads, ARRAY_SIZE(reads), error);
		*(enum module_reads *)field = MAX(choice, 0);
		return choice;
	case SWITCH:
		return parse_switch(value, field, error);
	case COMMAND:
		return parse_command(value, field, error);
	case DURATION:
		return parse_duration(value, least, most, field, error);
	case DURATION_OR_OFF:
		*(int64_t *)field = 0;
		if (!strcasecmp(value, "off") ||
		    parse_duration(value, least, most, field, error) == 0)
			return 0;
		return error_set(error, -EINVAL, "%s, or off", error->message);
	case SIZE:
		return parse_size(value, least, most, field, error);
	case COUNT:
		return parse_whole(value, (int)least, (int)most, field, error);
	case SHARE:
		return parse_share(value, field, error);
	case BER:
		return parse_number(value, 1e-15, 0.5, field, error);
	}
	return -EINVAL;
}

int key_apply(const struct target *target, const char *key, const char *value, struct error *error)
{
	char known[400] = "";

	if (target->kind == SECTION_NONE)
		return error_set(error, -EINVAL, "it comes before any section, such as [daemon]");
	if (target->kind == SECTION_RULE)
		return rule_key_apply(target->rule, key, value, error);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (target->kind != SECTION_DAEMON && target->kind != keys[i].section)
			continue;
		if (strcasecmp(keys[i].name, key) != 0) {
			TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", keys[i].name);
			continue;
		}

		int r = parse_value(&keys[i], value, field_of(target, &keys[i]), error);

		if (target->port)
			target->port->keys_set |= 1U << i;
		return r < 0 ? r : (int)i;
	}
	return error_set(error, -EINVAL, "unknown key; this section takes %s", known);
}

void port_keys_overlay(struct port_config *settings, const struct port_section *section)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (section->keys_set >> i & 1)
			memcpy((char *)settings + keys[i].offset,
			       (const char *)&section->values + keys[i].offset, keys[i].size);
}
