/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that end in an action record. */
#pragma once

#include "cli/client.h"

/* Call the method, wait as long as the action takes, and tell how it ended. `participle` is like
 * "restored", and `success` is said if the record gives no words of its own. */
int action_run(struct invocation *invocation, const char *method, json_t *stolen,
	       const char *participle, const char *success);
