// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/common/settings.h"

#include "base/text.h"

const char *const trigger_names[] = { "flaps",	 "episodes", "lane_flaps",  "lossy_minutes",
				      "penalty", "down",     "health",	    "verdict",
				      "side",	 "capacity", "lane_spread", "light_loss" };

#define RULE(name_, when_, trigger_, threshold_, window, action)                                   \
	{                                                                                          \
		.name = { name_ }, .when = { when_ },                                              \
		.conditions = { { .trigger = TRIGGER_##trigger_, .threshold = (threshold_) } },    \
		.condition_count = 1, .window_us = (window), .actions = {                          \
			ACTION_##action                                                            \
		}                                                                                  \
	}

#define NOTIFY(name_, when_, window, ...)                                                          \
	{                                                                                          \
		.name = { name_ }, .when = { when_ }, .conditions = { { __VA_ARGS__ } },           \
		.condition_count = 1, .window_us = (window), .actions = { ACTION_NOTIFY_JOB },     \
		.notifies = true                                                                   \
	}

struct policy policy_default(void)
{
	static const struct rule built_in[] = {
		RULE("flapped", "episodes >= 1", EPISODES, 1, DAY, WARN),
		RULE("repeated", "episodes >= 2", EPISODES, 2, 7 * DAY, DRAIN),
		/* Collective libraries give up on a peer after about 30 s. */
		RULE("down", "down >= 30s", DOWN, 30 * SECOND, 10 * MINUTE, DRAIN),
		RULE("losing", "lossy_minutes >= 3", LOSSY_MINUTES, 3, HOUR, DRAIN),
		RULE("bad-lane", "lane_flaps >= 3", LANE_FLAPS, 3, 10 * MINUTE, DEGRADE),
		RULE("flapping", "flaps >= 5", FLAPS, 5, 10 * MINUTE, ADMIN_DOWN),
		/* However long it goes on, it is only one episode. */
		RULE("storm", "flaps >= 10", FLAPS, 10, HOUR, DRAIN),
		/* Light can fade faster than the mean BER rises, so critical may come too late. */
		NOTIFY("notify-fading", "light_loss >= 4", 0, TRIGGER_LIGHT_LOSS,
		       .comparison = { .limit = 4, .above = true, .inclusive = true }),
		NOTIFY("notify-flapping", "flaps >= 2", 10 * MINUTE, TRIGGER_FLAPS, .threshold = 2),
		NOTIFY("notify-critical", "health >= critical", 0, TRIGGER_HEALTH,
		       .threshold = HEALTH_CRITICAL),
	};
	struct policy policy = {
		/* Links train, and flap while they do, for minutes after a boot. */
		.grace_us = 10 * MINUTE,
		.quiet_us = DAY,
		.job_timeout_us = 30 * SECOND,
		.max_isolated = 2,
		.trial_length_us = 15 * MINUTE,
		.rule_count = ARRAY_SIZE(built_in),
		.ber = { .warning = USUAL_BER_WARNING, .critical = USUAL_BER_CRITICAL },
	};

	memcpy(policy.rules, built_in, sizeof(built_in));
	return policy;
}

int rule_by_name(const struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (text_equal(policy->rules[i].name, name))
			return (int)i;
	return -1;
}

bool rule_has(const struct rule *rule, enum trigger first, enum trigger last)
{
	for (size_t i = 0; i < rule->condition_count; i++)
		if (rule->conditions[i].trigger >= first && rule->conditions[i].trigger <= last)
			return true;
	return false;
}

int64_t policy_memory(const struct policy *policy)
{
	/* A maintenance lasts at most a week, and outage estimates learn from as much. */
	int64_t memory = MAX(7 * DAY, policy->quiet_us);

	for (size_t i = 0; i < policy->rule_count; i++)
		memory = MAX(memory, MAX(policy->rules[i].window_us, policy->rules[i].quiet_us));
	return memory;
}
