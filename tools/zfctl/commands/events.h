/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stored events, a line each, for "events" and "top". */
#pragma once

#include "cli/client.h"

/* Those that the parameters of Records select: the `last` so many, or all for 0. */
int events_print(struct client *client, json_t *parameters, int64_t last);
