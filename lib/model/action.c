// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/action.h"

/* clang-format off */
const struct action_info action_table[] = {
	[ACTION_NONE] = { .of_rules = true },
	[ACTION_WARN] = { .of_rules = true },
	[ACTION_DRAIN] = { .of_rules = true },
	[ACTION_DEGRADE] = { .of_rules = true, .carried_out = true, .disrupts = true, .reshapes = true },
	[ACTION_ADMIN_DOWN] = { .of_rules = true, .carried_out = true, .disrupts = true },
	[ACTION_RUN] = { .of_rules = true, .carried_out = true },
	[ACTION_RESTORE] = { .carried_out = true },
	[ACTION_MAINTENANCE] = {},
	[ACTION_NOTIFY_JOB] = { .of_rules = true, .carried_out = true },
};
/* clang-format on */
