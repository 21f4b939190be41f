// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys of all sections. */
#include "config/keys.h"

#include <strings.h>

#include "base/text.h"

#define GIB (1024 * MIB)

#define FIELD(type, member) offsetof(type, member), sizeof(((type *)0)->member)
#define DAEMON(member) SECTION_DAEMON, FIELD(struct config, member)
#define PORT(member) SECTION_PORT, FIELD(struct port_config, member)
#define PART(member) SECTION_PART, FIELD(struct ber_limits, member)
#define RULE(member) SECTION_RULE, FIELD(struct rule, member)
#define EXPECT(member) SECTION_EXPECT, FIELD(struct expectation, member)

static int parse_mode(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	int choice = parse_choice(value, (const char *const[]){ "observe", "enforce" }, 2, error);

	*(bool *)ret = choice == 1;
	return choice;
}

static int parse_reads(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	int choice =
		parse_choice(value, (const char *const[]){ "all", "no-flags", "off" }, 3, error);

	*(enum module_reads *)ret = MAX(choice, 0);
	return choice;
}

static int parse_rail(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	int choice = parse_choice(value, (const char *const[]){ "auto", "yes", "no" }, 3, error);

	*(enum rail_setting *)ret = MAX(choice, 0);
	return choice;
}

static int parse_path(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	if (*value && (*value != '/' || strlen(value) >= COMMAND_SIZE))
		return error_set(error, -EINVAL,
				 "\"%s\" is not an absolute path of under %d characters", value,
				 COMMAND_SIZE);
	memcpy(ret, value, strlen(value) + 1);
	return 0;
}

/* A key of a port or a part can stand in [daemon] too, for all of them. */
static const struct config_key {
	const char *name;
	enum section_kind section;
	size_t offset, size;
	value_parser *parse;
	struct bounds bounds;
} keys[] = {
	[KEY_WHEN] = { "when", SECTION_RULE, 0, sizeof(struct rule), parse_when, {} },
	[KEY_WITHIN] = { "within", RULE(window_us), parse_duration, { SECOND, RULE_MAX_WINDOW } },
	[KEY_FOR] = { "for", RULE(for_us), parse_duration, { 0, DAY } },
	[KEY_HALF_LIFE] = { "half_life", RULE(window_us), parse_duration, { SECOND, DAY } },
	[KEY_RELEASE] = { "release", RULE(release), parse_count, { 1, MAX_PENALTY } },
	[KEY_ACTION] = { "action", SECTION_RULE, 0, sizeof(struct rule), parse_actions, {} },
	[KEY_COMMAND] = { "command", RULE(command), parse_command, {} },
	{ "ports", RULE(ports), parse_port_pattern, {} },
	{ "part", RULE(part), parse_pattern, {} },
	{ "quiet_time", RULE(quiet_us), parse_duration, { SECOND, RULE_MAX_WINDOW } },
	{ "ignore_rdma", RULE(ignore_rdma), parse_switch, {} },

	{ "mode", DAEMON(policy.enforce), parse_mode, {} },
	{ "startup_grace", DAEMON(policy.grace_us), parse_duration, { 0, DAY } },
	{ "sample_interval",
	  DAEMON(sample_interval_us),
	  parse_duration,
	  { 100 * MILLISECOND, MINUTE } },
	{ "read_budget", DAEMON(read_budget), parse_share, {} },
	{ "ring_size", DAEMON(ring_bytes), parse_size, { 4 * MIB, 4 * GIB } },
	{ "ledger_size", DAEMON(ledger_bytes), parse_size, { 4 * MIB, 64 * GIB } },
	{ "state_size", DAEMON(state_bytes), parse_size, { 4 * MIB, 1024 * GIB } },
	{ "retention", DAEMON(retention_us), parse_duration, { DAY, 3660 * DAY } },
	{ "quiet_time", DAEMON(policy.quiet_us), parse_duration, { SECOND, RULE_MAX_WINDOW } },
	{ "priors", DAEMON(priors), parse_path, {} },
	{ "firmware_socket", DAEMON(firmware_socket), parse_path, {} },
	{ "neighbour_socket", DAEMON(neighbour_socket), parse_path, {} },
	{ "jobs_socket", DAEMON(jobs_socket), parse_path, {} },
	{ "ethtool_series", DAEMON(ethtool_series), parse_pattern, {} },
	{ "job_timeout", DAEMON(policy.job_timeout_us), parse_duration, { MILLISECOND, DAY } },
	{ "max_isolated", DAEMON(policy.max_isolated), parse_count, { 0, 2048 } },
	{ "max_rails_left_out", DAEMON(max_rails_left_out), parse_count, { 0, 2048 } },
	{ "trial_after",
	  DAEMON(policy.trial_after_us),
	  parse_duration_or_off,
	  { SECOND, 7 * DAY } },
	{ "trial_length", DAEMON(policy.trial_length_us), parse_duration, { SECOND, DAY } },
	{ "ber_warning", PART(warning), parse_ber, {} },
	{ "ber_critical", PART(critical), parse_ber, {} },
	{ "module_reads", PORT(module_reads), parse_reads, {} },
	{ "module_commands", PORT(module_commands), parse_switch, {} },
	{ "far_end_hook", PORT(far_end_hook), parse_command, {} },
	{ "address_hook", PORT(address_hook), parse_command, {} },
	{ "admin_hook", PORT(admin_hook), parse_command, {} },
	{ "degrade_command", PORT(degrade_command), parse_command, {} },
	{ "slower_link", PORT(slower_link), parse_switch, {} },
	{ "degrade_deadline", PORT(degrade_deadline_us), parse_duration, { SECOND, HOUR } },
	{ "hook_timeout", PORT(hook_timeout_us), parse_duration, { SECOND, HOUR } },
	{ "far_end_command", PORT(far_end_command), parse_command, {} },
	{ "firmware_interval", PORT(firmware_interval_us), parse_duration, { SECOND, HOUR } },
	{ "rail", PORT(rail), parse_rail, {} },
	{ "far_lanes", PORT(far_lanes), parse_lanes, {} },
	{ "far_end_interval", PORT(far_end_interval_us), parse_duration, { SECOND, HOUR } },

	{ "ports", EXPECT(ports), parse_count, { 1, 2048 } },
	{ "speed", EXPECT(speed_mbps), parse_speed, {} },
};
_Static_assert(ARRAY_SIZE(keys) <= 64, "a mask has a bit for each key");

static void *field_of(const struct target *target, const struct config_key *key)
{
	if (key->section == SECTION_DAEMON)
		return (char *)target->config + key->offset;
	if (key->section == SECTION_RULE)
		return (char *)target->rule + key->offset;
	if (key->section == SECTION_EXPECT)
		return (char *)target->expectation + key->offset;
	if (key->section == SECTION_PART)
		return (char *)target->ber + key->offset;
	return (char *)(target->port ? &target->port->values : &target->config->ports) +
	       key->offset;
}

const char *key_name(unsigned number)
{
	return keys[number].name;
}

int key_apply(const struct target *target, const char *key, const char *value, struct error *error)
{
	char known[512] = "";

	if (target->kind == SECTION_NONE)
		return error_set(error, -EINVAL, "it comes before any section, such as [daemon]");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (target->kind == SECTION_DAEMON ? keys[i].section >= SECTION_RULE
						   : keys[i].section != target->kind)
			continue;
		if (strcasecmp(keys[i].name, key) != 0) {
			TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", keys[i].name);
			continue;
		}

		int r = keys[i].parse(value, keys[i].bounds, field_of(target, &keys[i]), error);

		if (target->port)
			target->port->keys_set |= UINT64_C(1) << i;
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
