// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule's condition and actions, and whether its keys fit together. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "config/keys.h"
#include "engine/diagnosis/cause.h"

#define BIT(key) (UINT64_C(1) << (key))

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
		for (enum side side = SIDE_HOST; side < SIDE_UNKNOWN; side++)
			TEXT_APPEND(known, "%s%s", known[0] ? ", " : "",
				    code_name(&side_codes, side));
		for (int cause = 0; cause < CAUSE_COUNT; cause++)
			TEXT_APPEND(known, ", %s", cause_name(cause));
		return error_set(error, -EINVAL, "\"%s\" is not one of %s", word, known);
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
	     is_power = metric == METRIC_RX_POWER || metric == METRIC_TX_POWER;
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
		return parse_duration(value, BOUNDS(MILLISECOND, DAY), &rule->threshold, error);
	if (rule->trigger == TRIGGER_HEALTH) {
		r = parse_choice(value, health_codes.names + HEALTH_WARNING, 2, error);
		rule->threshold = HEALTH_WARNING + r + more;
		return r == 1 && more ? error_set(error, -EINVAL, "nothing is worse than critical")
				      : r;
	}
	r = parse_count(value,
			BOUNDS(1 - more, rule->trigger == TRIGGER_PENALTY ? MAX_PENALTY
									  : RULE_MAX_COUNT - more),
			&rule->threshold, error);
	rule->threshold += more;
	return r;
}

int parse_when(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	struct rule *rule = ret;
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

static const char *action_word(enum action action)
{
	return code_name(&action_codes, action) ?: "none";
}

static int parse_action(const char *word, struct error *error)
{
	const char *words[ACTION_COUNT];
	size_t count = 0;

	for (enum action action = 0; action < ACTION_COUNT; action++)
		if (action_table[action].of_rules)
			words[count++] = action_word(action);

	int choice = parse_choice(word, words, count, error);

	return choice < 0 ? choice : (int)code_by_name(&action_codes, words[choice]);
}

int parse_actions(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	enum action *actions = ret;
	size_t count = 0;
	char *position;

	for (char *word = strtok_r(words, ", \t", &position); word;
	     word = strtok_r(NULL, ", \t", &position)) {
		int action = parse_action(word, error);

		if (action < 0)
			return action;
		if (count && !action_table[actions[count - 1]].carried_out)
			return error_set(
				error, -EINVAL,
				"%s is always possible, so %s after it would never be tried",
				action_word(actions[count - 1]), word);
		for (size_t i = 0; i < count; i++)
			if ((int)actions[i] == action)
				return error_set(error, -EINVAL, "%s is listed twice", word);
		actions[count++] = action;
	}
	return count ? 0 : error_set(error, -EINVAL, "the list of actions is empty");
}

int rule_complete(struct rule *rule, uint64_t keys, struct error *error)
{
	enum rule_key time = rule->trigger == TRIGGER_PENALTY ? KEY_HALF_LIFE
			     : rule->trigger > TRIGGER_DOWN   ? KEY_FOR
							      : KEY_WITHIN;
	uint64_t timing = BIT(KEY_WITHIN) | BIT(KEY_FOR) | BIT(KEY_HALF_LIFE) | BIT(KEY_RELEASE);
	uint64_t stray =
		keys & timing & ~(BIT(time) | (time == KEY_HALF_LIFE ? BIT(KEY_RELEASE) : 0));
	uint64_t missing = (BIT(KEY_WHEN) | BIT(KEY_ACTION) | BIT(time)) & ~BIT(KEY_FOR) & ~keys;
	bool runs = false;

	if (keys & BIT(KEY_ACTION) && rule->actions[0] == ACTION_NONE)
		return 0;
	for (const enum action *action = rule->actions; *action; action++)
		runs |= *action == ACTION_RUN;
	if (keys & BIT(KEY_WHEN) && stray)
		return error_set(error, -EINVAL, "%s: \"%s\" in [rule:%s] takes %s instead",
				 key_name(__builtin_ctzll(stray)), rule->when, rule->name,
				 key_name(time));
	if (missing || (runs && !rule->command[0]))
		return error_set(error, -EINVAL, "%s: this key is missing from [rule:%s]",
				 key_name(missing ? __builtin_ctzll(missing) : KEY_COMMAND),
				 rule->name);
	if (rule->command[0] && !runs)
		return error_set(error, -EINVAL,
				 "command: [rule:%s] has no \"run\" among its actions", rule->name);
	if (time != KEY_HALF_LIFE)
		return 0;
	if (rule->release >= rule->threshold)
		return error_set(error, -EINVAL,
				 "release: it must be below the penalty at which [rule:%s] holds",
				 rule->name);
	rule->release = rule->release ?: (rule->threshold + 1) / 2;
	return 0;
}
