// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/keys.h"

#include <strings.h>

#include "model/text.h"

static int parse_choice(const char *value, const char *const *choices, size_t count,
			struct error *error)
{
	char list[128] = "";

	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(value, choices[i]))
			return (int)i;
		TEXT_APPEND(list, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	return error_set(error, -EINVAL, "\"%s\" is not %s", value, list);
}

static int parse_duration(const char *value, int64_t least, int64_t most, int64_t *ret,
			  struct error *error)
{
	int r = duration_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r,
				 "\"%s\" is not a duration with a unit, like 30s or 10min", value);
	if (r < 0 || *ret < least || *ret > most)
		return error_set(error, -ERANGE, "%s is not between %s and %s", value,
				 duration_format(least).text, duration_format(most).text);
	return 0;
}

static int parse_size(const char *value, int least_mib, int most_mib, int64_t *ret,
		      struct error *error)
{
	int r = size_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r, "\"%s\" is not a size with a unit, like 64MiB", value);
	if (r < 0 || *ret < least_mib * MIB || *ret > most_mib * MIB)
		return error_set(error, -ERANGE, "%s is not between %d MiB and %d MiB", value,
				 least_mib, most_mib);
	return 0;
}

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

static int parse_switch(const char *value, bool *ret, struct error *error)
{
	int choice = parse_choice(
		value, (const char *const[]){ "no", "yes", "false", "true", "off", "on", "0", "1" },
		8, error);

	if (choice < 0)
		return error_set(error, choice, "\"%s\" is not yes or no", value);
	*ret = choice % 2;
	return 0;
}

static int parse_command(const char *value, char command[COMMAND_SIZE], struct error *error)
{
	if (*value && *value != '/')
		return error_set(error, -EINVAL,
				 "\"%s\" does not start with an absolute path; no shell runs it",
				 value);
	if (strlen(value) >= COMMAND_SIZE)
		return error_set(error, -E2BIG, "a command is at most %d characters",
				 COMMAND_SIZE - 1);
	memcpy(command, value, strlen(value) + 1);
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

static int set_when(const struct target *target, const char *value, struct error *error)
{
	static const char *const triggers[] = { "flaps", "episodes", "down" };
	struct rule *rule = target->rule;
	size_t length = strcspn(value, " \t<>=");
	const char *rest = value + length + strspn(value + length, " \t");
	char name[32], *end;

	(void)text_escape(name, sizeof(name), value, length);

	int trigger = parse_choice(name, triggers, ARRAY_SIZE(triggers), error);

	if (trigger < 0)
		return trigger;
	if (*rest != '>')
		return error_set(error, -EINVAL, "expected >= or > after %s, as in \"flaps >= 3\"",
				 name);

	bool inclusive = rest[1] == '=';

	rest += 1 + inclusive;
	rest += strspn(rest, " \t");
	rule->trigger = trigger;
	if (trigger == TRIGGER_DOWN)
		return parse_duration(rest, MILLISECOND, DAY, &rule->threshold, error);

	long count = strtol(rest, &end, 10);

	if (end == rest || *end || count < inclusive || count > RULE_MAX_COUNT - !inclusive)
		return error_set(error, -ERANGE, "\"%s\" is not a count from 1 to %d", rest,
				 RULE_MAX_COUNT);
	rule->threshold = count + !inclusive;
	return 0;
}

static int set_within(const struct target *target, const char *value, struct error *error)
{
	return parse_duration(value, SECOND, RULE_MAX_WINDOW, &target->rule->window_us, error);
}

static int set_action(const struct target *target, const char *value, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	enum action *actions = target->rule->actions;
	size_t count = 0;
	char *position;

	for (char *word = strtok_r(words, ", \t", &position); word;
	     word = strtok_r(NULL, ", \t", &position)) {
		int action = parse_choice(word, action_names, ACTION_RESTORE, error);

		if (action < 0)
			return action;
		if (count && actions[count - 1] <= ACTION_DRAIN)
			return error_set(
				error, -EINVAL,
				"%s is always possible, so %s after it would never be tried",
				action_names[actions[count - 1]], word);
		for (size_t i = 0; i < count; i++)
			if ((int)actions[i] == action)
				return error_set(error, -EINVAL, "%s is listed twice", word);
		actions[count++] = action;
	}
	return count ? 0 : error_set(error, -EINVAL, "the list of actions is empty");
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
	{ SECTION_RULE, "when", set_when },
	{ SECTION_RULE, "within", set_within },
	{ SECTION_RULE, "action", set_action },
};

int key_apply(const struct target *target, const char *key, const char *value, struct error *error)
{
	char known[400] = "";

	if (target->kind == SECTION_NONE)
		return error_set(error, -EINVAL, "it comes before any section, such as [daemon]");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (keys[i].kind != target->kind)
			continue;
		if (!strcasecmp(keys[i].name, key)) {
			int r = keys[i].set(target, value, error);

			return r < 0 ? r : (int)i;
		}
		TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", keys[i].name);
	}
	for (size_t i = 0; target->kind != SECTION_RULE && i < ARRAY_SIZE(port_keys); i++) {
		if (!strcasecmp(port_keys[i].name, key)) {
			int r = set_port_key(target, i, value, error);

			return r < 0 ? r : (int)(ARRAY_SIZE(keys) + i);
		}
		TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", port_keys[i].name);
	}
	return error_set(error, -EINVAL, "unknown key; this section takes %s", known);
}
