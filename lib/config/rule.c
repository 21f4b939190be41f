// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule's condition and actions, and whether its keys fit together. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "config/keys.h"
#include "engine/diagnosis/cause.h"

#define BIT(key) (UINT64_C(1) << (key))

static int parse_verdicts(struct condition *condition, const char *value, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	char *position;

	for (char *word = strtok_r(words, ", \t", &position); word;
	     word = strtok_r(NULL, ", \t", &position)) {
		char known[300] = "";
		bool of_causes = condition->trigger == TRIGGER_VERDICT;

		condition->threshold |= suspect_by_name(word);
		if (text_equal(word, "or") ||
		    (suspect_by_name(word) && (of_causes || code_by_name(&side_codes, word))))
			continue;
		for (enum side side = SIDE_HOST; side < SIDE_UNKNOWN; side++)
			TEXT_APPEND(known, "%s%s", known[0] ? ", " : "",
				    code_name(&side_codes, side));
		for (int cause = 0; of_causes && cause < CAUSE_COUNT; cause++)
			TEXT_APPEND(known, ", %s", cause_name(cause));
		return error_set(error, -EINVAL, "\"%s\" is not one of %s", word, known);
	}
	return condition->threshold ? 0 : error_set(error, -EINVAL, "name a side or a cause");
}

/* A power is in mW or dBm, by the end of its name or by a unit. */
static int parse_metric(struct condition *condition, char *name, char sign, const char *value,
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
				 "penalty, down, health, verdict, side, capacity, lane_spread, "
				 "light_loss, or "
				 "a metric such as rx_power_dbm",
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
	condition->trigger = TRIGGER_METRIC;
	condition->comparison.metric = metric;
	condition->comparison.limit = in_dbm ? dbm_to_mw(limit) : limit;
	return 0;
}

static int parse_level(struct condition *condition, const char *value, struct error *error)
{
	int more = !condition->comparison.inclusive, r;

	if (condition->trigger == TRIGGER_DOWN)
		return parse_duration(value, BOUNDS(MILLISECOND, DAY), &condition->threshold,
				      error);
	if (condition->trigger == TRIGGER_HEALTH) {
		r = parse_choice(value, health_codes.names + HEALTH_WARNING, 2, error);
		condition->threshold = HEALTH_WARNING + r + more;
		return r == 1 && more ? error_set(error, -EINVAL, "nothing is worse than critical")
				      : r;
	}
	r = parse_count(value,
			BOUNDS(1 - more, condition->trigger == TRIGGER_PENALTY
						 ? MAX_PENALTY
						 : RULE_MAX_COUNT - more),
			&condition->threshold, error);
	condition->threshold += more;
	return r;
}

static int parse_capacity(struct comparison *comparison, char sign, const char *value,
			  struct error *error)
{
	int64_t mbps = 0;

	if (sign != '<')
		return error_set(error, -EINVAL,
				 "expected < or <= after capacity, as in \"capacity < 75%%\"");
	comparison->is_share = strchr(value, '%');

	int r = comparison->is_share ? parse_share(value, BOUNDS(0, 0), &comparison->limit, error)
				     : parse_speed(value, BOUNDS(0, 0), &mbps, error);

	comparison->limit = comparison->is_share ? strtod(value, NULL) : (double)mbps;
	return r;
}

static int parse_spread(struct comparison *comparison, const char *value, struct error *error)
{
	char *unit;

	comparison->limit = strtod(value, &unit);
	unit += strspn(unit, " \t");
	if (!(comparison->limit >= 0.1 && comparison->limit <= 40) ||
	    (*unit && strcasecmp(unit, "dB") != 0))
		return error_set(error, -EINVAL, "\"%s\" is not a number of dB from 0.1 to 40",
				 value);
	return 0;
}

static int parse_condition(struct condition *condition, const char *value, struct error *error)
{
	size_t length = strcspn(value, " \t<>=");
	const char *sign = value + length + strspn(value + length, " \t");
	const char *rest = sign + (*sign && strchr("<>=", *sign));
	char name[48];

	(void)text_escape(name, sizeof(name), value, length);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	*condition =
		(struct condition){ .comparison = { .above = *sign != '<',
						    .inclusive = *sign == '=' || *rest == '=' } };
	rest += *rest == '=';
	rest += strspn(rest, " \t");
	while (condition->trigger < TRIGGER_METRIC &&
	       !text_equal(trigger_names[condition->trigger], name))
		condition->trigger++;

	if (condition->trigger == TRIGGER_VERDICT || condition->trigger == TRIGGER_SIDE)
		return *sign == '='
			       ? parse_verdicts(condition, rest, error)
			       : error_set(error, -EINVAL,
					   "expected = after %s, as in \"%s = optic\"", name, name);
	if (condition->trigger == TRIGGER_METRIC)
		return parse_metric(condition, name, *sign, rest, error);
	if (condition->trigger == TRIGGER_CAPACITY)
		return parse_capacity(&condition->comparison, *sign, rest, error);
	if (*sign != '>')
		return error_set(error, -EINVAL, "expected >= or > after %s, as in \"flaps >= 3\"",
				 name);
	return condition->trigger == TRIGGER_LANE_SPREAD || condition->trigger == TRIGGER_LIGHT_LOSS
		       ? parse_spread(&condition->comparison, rest, error)
		       : parse_level(condition, rest, error);
}

/* Ends the text at its first word "and", and returns what follows; NULL if there is none. */
static char *split_at_and(char *text)
{
	for (char *at = text; (at = strcasestr(at, "and")); at++) {
		char *rest = at + strlen("and");

		if ((at > text && !isblank((unsigned char)at[-1])) ||
		    (*rest && !isblank((unsigned char)*rest)))
			continue;
		while (at > text && isblank((unsigned char)at[-1]))
			at--;
		*at = '\0';
		return rest + strspn(rest, " \t");
	}
	return NULL;
}

static int add_condition(struct rule *rule, const char *text, struct error *error)
{
	struct condition added;

	if (!*text && rule->when[0])
		return error_set(error, -EINVAL, "\"and\" needs a condition on each side");
	if (rule->condition_count == MAX_CONDITIONS)
		return error_set(error, -E2BIG, "a rule has at most %d conditions", MAX_CONDITIONS);

	int r = parse_condition(&added, text, error);

	if (r < 0)
		return r;
	if (added.trigger <= TRIGGER_DOWN && rule_has(rule, 0, TRIGGER_DOWN) &&
	    (added.trigger == TRIGGER_PENALTY || rule_has(rule, TRIGGER_PENALTY, TRIGGER_PENALTY) ||
	     (added.trigger == TRIGGER_DOWN && rule_trigger(rule) == TRIGGER_DOWN)))
		return error_set(error, -EINVAL,
				 "a penalty goes with no other count or outage, and an outage with "
				 "no other");

	struct condition *last = &rule->conditions[rule->condition_count++];

	*last = added;
	if (added.trigger == TRIGGER_DOWN ||
	    (added.trigger < TRIGGER_DOWN && rule_trigger(rule) > TRIGGER_DOWN)) {
		*last = rule->conditions[0];
		rule->conditions[0] = added;
	}
	return 0;
}

int parse_when(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	CLEANUP(free) char *copy = must(strdup(value));
	struct rule *rule = ret;
	int r = 0;

	TEXT_COPY(rule->when, value);
	rule->condition_count = 0;
	for (char *text = copy, *rest; text && r >= 0; text = rest) {
		rest = split_at_and(text);
		r = add_condition(rule, text, error);
	}
	return r;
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

/* "drain and run" does both. So does "drain, run", since a drain never fails. notify-job is
 * always taken beside the others, wherever it stands. */
int parse_actions(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	CLEANUP(free) char *words = must(strdup(value));
	struct rule *rule = ret;
	enum action *actions = rule->actions;
	bool after_and = false;
	unsigned seen = 0;
	size_t count = 0;
	char *position;

	for (char *word = strtok_r(words, ", \t", &position); word;
	     word = strtok_r(NULL, ", \t", &position)) {
		if (seen && !after_and && !strcasecmp(word, "and")) {
			after_and = true;
			continue;
		}

		int action = parse_action(word, error);
		enum action last = count ? actions[count - 1] : ACTION_NONE;

		if (action < 0)
			return action;
		/* The "and" has joined it to notify-job. */
		after_and &= count > 0;
		if (action == ACTION_NOTIFY_JOB) {
			rule->notifies = true;
		} else if (action == ACTION_RUN && last &&
			   (after_and || !action_table[last].carried_out)) {
			rule->also_runs = true;
		} else if (after_and && last == ACTION_RUN && count == 1 && action) {
			rule->also_runs = true;
			actions[0] = action;
		} else if (after_and) {
			break;
		} else if (count && !action_table[last].carried_out) {
			return error_set(
				error, -EINVAL,
				"%s is always possible, so %s after it would never be tried",
				action_word(last), word);
		} else {
			actions[count++] = action;
		}
		if (seen >> action & 1)
			return error_set(error, -EINVAL, "%s is listed twice", word);
		seen |= 1U << action;
		after_and = false;
	}
	if (after_and)
		return error_set(error, -EINVAL,
				 "\"and\" joins run to another action, as in \"drain and run\", "
				 "and notify-job likewise");
	if (rule->notifies && count && !actions[0])
		return error_set(error, -EINVAL, "none goes with no other action");
	if (rule->notifies && !count)
		actions[count++] = ACTION_NOTIFY_JOB;
	return count ? 0 : error_set(error, -EINVAL, "the list of actions is empty");
}

int rule_complete(struct rule *rule, uint64_t keys, struct error *error)
{
	enum rule_key time = rule_trigger(rule) == TRIGGER_PENALTY ? KEY_HALF_LIFE
			     : rule_trigger(rule) > TRIGGER_DOWN   ? KEY_FOR
								   : KEY_WITHIN;
	uint64_t timing = BIT(KEY_WITHIN) | BIT(KEY_FOR) | BIT(KEY_HALF_LIFE) | BIT(KEY_RELEASE);
	uint64_t stray = keys & timing &
			 ~(BIT(time) | (time == KEY_HALF_LIFE ? BIT(KEY_RELEASE) : 0) |
			   (rule_has(rule, TRIGGER_HEALTH, TRIGGER_METRIC) ? BIT(KEY_FOR) : 0));
	uint64_t missing = (BIT(KEY_WHEN) | BIT(KEY_ACTION) | BIT(time)) & ~BIT(KEY_FOR) & ~keys;
	int64_t threshold = rule->conditions[0].threshold;
	bool runs = rule->also_runs;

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
	if (rule->release >= threshold)
		return error_set(error, -EINVAL,
				 "release: it must be below the penalty at which [rule:%s] holds",
				 rule->name);
	rule->release = rule->release ?: (threshold + 1) / 2;
	return 0;
}
