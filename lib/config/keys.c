// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/keys.h"

#include <strings.h>

#include "config/values.h"
#include "model/text.h"

static int set_mode(const struct target *target, const char *value, struct error *error)
{
	int choice = parse_choice(value, (const char *const[]){ "observe", "enforce" }, 2, error);

	target->config->policy.enforce = choice == 1;
	return choice;
}

static int set_grace(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, 0, DAY, &target->config->policy.grace_us, error);
}

static int set_interval(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, 100 * MILLISECOND, MINUTE, &target->config->sample_interval_us,
			      error);
}

static int set_retention(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, DAY, 3660 * DAY, &target->config->retention_us, error);
}

static int set_ring_size(const struct target *target, const char *value, struct error *error)
{
	return parse_size(value, 4, 4096, &target->config->ring_bytes, error);
}

static int set_ledger_size(const struct target *target, const char *value, struct error *error)
{
	return parse_size(value, 4, 65536, &target->config->ledger_bytes, error);
}

static int set_budget(const struct target *target, const char *value, struct error *error)
{
	char *end;
	double percent = strtod(value, &end);

	if (end == value || !text_equal(end + strspn(end, " "), "%") ||
	    !(percent >= 0.1 && percent <= 100))
		return error_set(error, -EINVAL, "\"%s\" is not a share from 0.1%% to 100%%",
				 value);
	target->config->read_budget = percent / 100;
	return 0;
}

#define PORT_KEY(name, kind, member)                                                               \
	{                                                                                          \
		name, kind, offsetof(struct port_config, member),                                  \
			sizeof(((struct port_config *)0)->member)                                  \
	}

/* These can stand in [daemon] too, for all ports. */
static const struct port_key {
	const char *name;
	enum {
		READS,
		SWITCH,
		COMMAND,
		DURATION
	} kind;
	size_t offset, size;
} port_keys[] = {
	PORT_KEY("module_reads", READS, module_reads),
	PORT_KEY("module_commands", SWITCH, module_commands),
	PORT_KEY("far_end_hook", COMMAND, far_end_hook),
	PORT_KEY("address_hook", COMMAND, address_hook),
	PORT_KEY("degrade_command", COMMAND, degrade_command),
	PORT_KEY("slower_link", SWITCH, slower_link),
	PORT_KEY("degrade_deadline", DURATION, degrade_deadline_us),
	PORT_KEY("hook_timeout", DURATION, hook_timeout_us),
	PORT_KEY("far_end_command", COMMAND, far_end_command),
	PORT_KEY("far_end_interval", DURATION, far_end_interval_us),
};

static int set_port_key(const struct target *target, size_t index, const char *value,
			struct error *error)
{
	struct port_config *values = target->port ? &target->port->values : &target->config->ports;
	void *field = (char *)values + port_keys[index].offset;

	if (target->port)
		target->port->keys_set |= 1U << index;
	if (port_keys[index].kind == SWITCH)
		return parse_switch(value, field, error);
	if (port_keys[index].kind == COMMAND)
		return parse_command(value, field, error);
	if (port_keys[index].kind == DURATION)
		return parse_duration(value, SECOND, HOUR, field, error);

	int choice =
		parse_choice(value, (const char *const[]){ "all", "no-flags", "off" }, 3, error);

	values->module_reads = MAX(choice, 0);
	return choice;
}

void port_keys_overlay(struct port_config *settings, const struct port_section *section)
{
	for (size_t i = 0; i < ARRAY_SIZE(port_keys); i++)
		if (section->keys_set >> i & 1)
			memcpy((char *)settings + port_keys[i].offset,
			       (const char *)&section->values + port_keys[i].offset,
			       port_keys[i].size);
}

static int set_quiet(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, SECOND, RULE_MAX_WINDOW, &target->config->policy.quiet_us,
			      error);
}

static int set_job_timeout(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, MILLISECOND, DAY, &target->config->policy.job_timeout_us,
			      error);
}

static int set_max_isolated(const struct target *target, const char *value, struct error *error)
{
	return parse_whole(value, 0, 2048, &target->config->policy.max_isolated, error);
}

static int set_trial_after(const struct target *target, const char *value, struct error *error)
{
	int64_t *after = &target->config->policy.trial_after_us;

	*after = 0;
	return strcasecmp(value, "off") != 0 ? parse_duration(value, SECOND, 7 * DAY, after, error)
					     : 0;
}

static int set_trial_length(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, SECOND, DAY, &target->config->policy.trial_length_us, error);
}

static int set_ber_warning(const struct target *target, const char *value, struct error *error)
{
	return parse_number(value, 1e-15, 0.5, &target->ber->warning, error);
}

static int set_ber_critical(const struct target *target, const char *value, struct error *error)
{
	return parse_number(value, 1e-15, 0.5, &target->ber->critical, error);
}

static const struct {
	enum section_kind kind;
	const char *name;
	int (*set)(const struct target *target, const char *value, struct error *error);
} keys[] = {
	{ SECTION_DAEMON, "mode", set_mode },
	{ SECTION_DAEMON, "startup_grace", set_grace },
	{ SECTION_DAEMON, "sample_interval", set_interval },
	{ SECTION_DAEMON, "read_budget", set_budget },
	{ SECTION_DAEMON, "ring_size", set_ring_size },
	{ SECTION_DAEMON, "ledger_size", set_ledger_size },
	{ SECTION_DAEMON, "retention", set_retention },
	{ SECTION_DAEMON, "quiet_time", set_quiet },
	{ SECTION_DAEMON, "job_timeout", set_job_timeout },
	{ SECTION_DAEMON, "max_isolated", set_max_isolated },
	{ SECTION_DAEMON, "trial_after", set_trial_after },
	{ SECTION_DAEMON, "trial_length", set_trial_length },
	{ SECTION_DAEMON, "ber_warning", set_ber_warning },
	{ SECTION_DAEMON, "ber_critical", set_ber_critical },
	{ SECTION_PART, "ber_warning", set_ber_warning },
	{ SECTION_PART, "ber_critical", set_ber_critical },
};

int key_apply(const struct target *target, const char *key, const char *value, struct error *error)
{
	char known[400] = "";

	if (target->kind == SECTION_NONE)
		return error_set(error, -EINVAL, "it comes before any section, such as [daemon]");
	if (target->kind == SECTION_RULE)
		return rule_key_apply(target->rule, key, value, error);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (keys[i].kind != target->kind)
			continue;
		if (!strcasecmp(keys[i].name, key)) {
			int r = keys[i].set(target, value, error);

			return r < 0 ? r : (int)i;
		}
		TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", keys[i].name);
	}
	for (size_t i = 0; target->kind != SECTION_PART && i < ARRAY_SIZE(port_keys); i++) {
		if (!strcasecmp(port_keys[i].name, key)) {
			int r = set_port_key(target, i, value, error);

			return r < 0 ? r : (int)(ARRAY_SIZE(keys) + i);
		}
		TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", port_keys[i].name);
	}
	return error_set(error, -EINVAL, "unknown key; this section takes %s", known);
}
