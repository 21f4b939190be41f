// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/policy.h"

#include "model/text.h"

const char *const action_names[] = {
	[ACTION_NONE] = "none",
	[ACTION_WARN] = "warn",
	[ACTION_DRAIN] = "drain",
	[ACTION_DEGRADE] = "degrade",
	[ACTION_ADMIN_DOWN] = "admin-down",
	[ACTION_RESTORE] = "restore",
};

enum action action_by_name(const char *name)
{
	for (int action = 0; action < ACTION_COUNT; action++)
		if (text_equal(action_names[action], name))
			return action;
	return ACTION_NONE;
}

struct policy policy_default(void)
{
	static const struct rule built_in[] = {
		{ "flapped", TRIGGER_EPISODES, 1, DAY, { ACTION_WARN } },
		/* Collective libraries give up on a peer after about 30 s. */
		{ "down", TRIGGER_DOWN, 30 * SECOND, 10 * MINUTE, { ACTION_DRAIN } },
		{ "flapping", TRIGGER_FLAPS, 5, 10 * MINUTE, { ACTION_ADMIN_DOWN } },
	};
	/* Links train, and flap while they do, for minutes after a boot. */
	struct policy policy = { .grace_us = 10 * MINUTE, .rule_count = ARRAY_SIZE(built_in) };

	memcpy(policy.rules, built_in, sizeof(built_in));
	return policy;
}
