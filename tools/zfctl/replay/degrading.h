/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a port could have been degraded under other settings than those that it ran with. */
#pragma once

#include "base/map.h"
#include "config/breakout.h"
#include "model/record.h"

struct degrading {
	const struct config *config;
	struct map ports;
};

/* Takes an outcome ahead of the replay. A port that was in fact degraded still can be, if the
 * settings say nothing of how. */
void degrading_foresee(struct degrading *degrading, const struct record *outcome);
/* Takes a port or a guard record. Returns the guard record that a daemon with these settings would
 * have made of the port then, or NULL if that cannot be told. */
struct record *degrading_follow(struct degrading *degrading, const struct record *record);
/* How a request to degrade the port would have gone. It borrows its texts from `words`. */
struct action_record degrading_outcome(const struct degrading *degrading,
				       const struct record *request, struct error *words);
void degrading_cleanup(struct degrading *degrading);
