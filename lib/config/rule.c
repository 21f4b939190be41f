// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys of [rule:NAME]. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "config/keys.h"
#include "config/values.h"
#include "engine/diagnosis/cause.h"

enum rule_key {
	WHEN,
	WITHIN,
	FOR,
	HALF_LIFE,
	RELEASE,
	ACTION,
	COMMAND,
	PORTS,
	PART,
	QUIET,
	IGNORE_RDMA
};

static const char *const key_names[] = { "when",    "within",	  "for",	"half_life",
					 "release", "action",	  "command",	"ports",
					 "part",    "quiet_time", "ignore_rdma" };

static int parse_verdicts(struct rule *rule, const char *value, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	char *position;

	for (char *word = strtok_r(words, ", \t", &position); word;
	     word = strtok_r(NULL, ", \t", &position)) {
		char known[300] = "";

		rule->threshold |= causes_by_name(word);
		if (causes_by_name(word))
			continue;
		for (int cause = 0; cause < CAUSE_COUNT; cause++)
			TEXT_APPEND(known, ", %s", cause_name(cause));
		return error_set(error, -EINVAL,
				 "\"%s\" is not one of host, optic, fiber, far-end%s", word, known);
	}
	return rule->threshold ? 0 : error_set(error, -EINVAL, "name a side or a cause");
}

/* A power is in mW or dBm, by the end of its name or by a unit. */
static int parse_metric(struct rule *rule, char *name, char sign, const char *value,
			struct error *error)
{
	size_t length = strlen(name);
	bool in_dbm = length > 4 && text_equal(name + length - 4, "_dbm");
	char *unit;

	if (in_dbm)
		memcpy(name + length - 3, "mw", 3);

	int metric = metric_by_name(name);
	double limit = strtod(value, &unit);

	if (metric < 0)
		return error_set(error, -EINVAL,
				 "\"%s\" is not flaps, episodes, lane_flaps, lossy_minutes, "
				 "penalty, down, health, verdict, or a metric such as rx_power_dbm",
				 name);
	if (sign != '<' && sign != '>')
		return error_set(
			error, -EINVAL,
			"expected <, <=, > or >= after the metric, as in \"temperature_c > 70\"");
	if (metric_is_counter(metric) && metric_is_array(metric))
		return error_set(error, -EINVAL, "%s is a list of counters, which no rule takes",
				 name);

	bool is_number = unit != value && isfinite(limit),
	     is_power = text_equal(metric_table[metric].unit, "mW");
	const char *own = metric_is_counter(metric) ? "/s" : metric_table[metric].unit;

	unit += strspn(unit, " \t");
	if (is_power && *unit)
		in_dbm = !strcasecmp(unit, "dBm");
	if (!is_number || (*unit && !in_dbm && strcasecmp(unit, own) != 0))
		return error_set(error, -EINVAL, "\"%s\" is not a number%s%s%s", value,
				 *own ? " in " : "", own, is_power ? " or dBm" : "");
	if (is_power && !in_dbm && limit < 0)
		return error_set(error, -EINVAL,
				 "a power in mW is never negative; write \"%g dBm\"", limit);
	rule->trigger = TRIGGER_METRIC;
	rule->comparison.metric = metric;
	rule->comparison.limit = in_dbm ? dbm_to_mw(limit) : limit;
	return 0;
}

static int parse_level(struct rule *rule, const char *value, struct error *error)
{
	int more = !rule->comparison.inclusive, r;

	if (rule->trigger == TRIGGER_DOWN)
		return parse_duration(value, MILLISECOND, DAY, &rule->threshold, error);
	if (rule->trigger == TRIGGER_HEALTH) {
		r = parse_choice(value, (const char *const[]){ "warning", "critical" }, 2, error);
		rule->threshold = HEALTH_WARNING + r + more;
		return r == 1 && more ? error_set(error, -EINVAL, "nothing is worse than critical")
				      : r;
	}
	r = parse_whole(value, 1 - more,
			rule->trigger == TRIGGER_PENALTY ? 100 * PENALTY_PER_DOWN
							 : RULE_MAX_COUNT - more,
			&rule->threshold, error);
	rule->threshold += more;
	return r;
}

static int set_when(struct rule *rule, const char *value, struct error *error)
{
	size_t length = strcspn(value, " \t<>=");
	const char *sign = value + length + strspn(value + length, " \t");
	const char *rest = sign + (*sign && strchr("<>=", *sign));
	char name[48];

	(void)text_escape(name, sizeof(name), value, length);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	TEXT_COPY(rule->when, value);
	rule->comparison = (struct comparison){ .above = *sign != '<',
						.inclusive = *sign == '=' || *rest == '=' };
	rest += *rest == '=';
	rest += strspn(rest, " \t");
	for (rule->trigger = 0;
	     rule->trigger < TRIGGER_METRIC && !text_equal(trigger_names[rule->trigger], name);)
		rule->trigger++;

	if (rule->trigger == TRIGGER_VERDICT)
		return *sign == '='
			       ? parse_verdicts(rule, rest, error)
			       : error_set(error, -EINVAL,
					   "expected = after verdict, as in \"verdict = optic\"");
	if (rule->trigger == TRIGGER_METRIC)
		return parse_metric(rule, name, *sign, rest, error);
	if (*sign != '>')
		return error_set(error, -EINVAL, "expected >= or > after %s, as in \"flaps >= 3\"",
				 name);
	return parse_level(rule, rest, error);
}

static const char *const action_names[] = {
	"none", "warn", "drain", "degrade", "admin-down", "run"
};

static int set_action(struct rule *rule, const char *value, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	enum action *actions = rule->actions;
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

static int set_key(struct rule *rule, enum rule_key key, const char *value, struct error *error)
{
	switch (key) {
	case WHEN:
		return set_when(rule, value, error);
	case WITHIN:
		return parse_duration(value, SECOND, RULE_MAX_WINDOW, &rule->window_us, error);
	case FOR:
		return parse_duration(value, 0, DAY, &rule->window_us, error);
	case HALF_LIFE:
		return parse_duration(value, SECOND, DAY, &rule->window_us, error);
	case RELEASE:
		return parse_whole(value, 1, 100 * PENALTY_PER_DOWN, &rule->release, error);
	case ACTION:
		return set_action(rule, value, error);
	case COMMAND:
		return parse_command(value, rule->command, error);
	case PORTS:
		return parse_port_pattern(value, rule->ports, error);
	case PART:
		return parse_pattern(value, rule->part, error);
	case QUIET:
		return parse_duration(value, SECOND, RULE_MAX_WINDOW, &rule->quiet_us, error);
	case IGNORE_RDMA:
		return parse_switch(value, &rule->ignore_rdma, error);
	}
	return -EINVAL;
}

int rule_key_apply(struct rule *rule, const char *key, const char *value, struct error *error)
{
	char known[200] = "";

	for (size_t i = 0; i < ARRAY_SIZE(key_names); i++) {
		if (!strcasecmp(key_names[i], key)) {
			int r = set_key(rule, i, value, error);

			return r < 0 ? r : (int)i;
		}
		TEXT_APPEND(known, "%s%s", i ? ", " : "", key_names[i]);
	}
	return error_set(error, -EINVAL, "unknown key; this section takes %s", known);
}

int rule_complete(struct rule *rule, uint32_t keys, struct error *error)
{
	enum rule_key time = rule->trigger == TRIGGER_PENALTY ? HALF_LIFE
			     : rule->trigger > TRIGGER_DOWN   ? FOR
							      : WITHIN;
	uint32_t needed = 1U << WHEN | 1U << ACTION | (time == FOR ? 0 : 1U << time);
	uint32_t stray = keys &
			 (1U << WITHIN | 1U << FOR | 1U << HALF_LIFE |
			  (time == HALF_LIFE ? 0 : 1U << RELEASE)) &
			 ~(1U << time);

	if (keys >> ACTION & 1 && rule->actions[0] == ACTION_NONE)
		return 0;
	for (const enum action *action = rule->actions; *action; action++)
		needed |= (uint32_t)(*action == ACTION_RUN) << COMMAND;
	if (keys >> WHEN & 1 && stray)
		return error_set(error, -EINVAL, "%s: \"%s\" in [rule:%s] takes %s instead",
				 key_names[__builtin_ctz(stray)], rule->when, rule->name,
				 key_names[time]);
	if (needed & ~keys || (needed >> COMMAND & 1 && !rule->command[0]))
		return error_set(
			error, -EINVAL, "%s: this key is missing from [rule:%s]",
			key_names[needed & ~keys ? __builtin_ctz(needed & ~keys) : COMMAND],
			rule->name);
	if (rule->command[0] && !(needed >> COMMAND & 1))
		return error_set(error, -EINVAL,
				 "command: [rule:%s] has no \"run\" among its actions", rule->name);
	if (time != HALF_LIFE)
		return 0;
	if (rule->release >= rule->threshold)
		return error_set(error, -EINVAL,
				 "release: it must be below the penalty at which [rule:%s] holds",
				 rule->name);
	rule->release = rule->release ?: (rule->threshold + 1) / 2;
	return 0;
}
