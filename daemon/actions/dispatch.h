/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands each of the engine's requests to its executor, once the request is safely stored. */
#pragma once

#include "actions/executor.h"

struct actions *actions_new(const struct action_context *context);
void actions_free(struct actions *actions);

/* Take up what the last run left, now that the ports are known. */
void actions_resume(struct actions *actions);
void actions_on_stored(void *context, const struct record *record);
/* Whether stopping now would leave a link half changed. */
bool actions_are_under_way(const struct actions *actions);
