/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two ends of a link. `port` is as from Show. */
#pragma once

#include "model/reading.h"

/* What a lane loses from the sender's laser to the receiver, in dB. NAN unless both are known and
 * the sender is lit, and infinite if no light arrives. */
double lane_loss_db(const struct reading *sender, const struct reading *receiver, unsigned lane);

/* The neighbour, and both ends' readings side by side with the loss in each direction. */
void report_ends(const json_t *port);
/* The far lanes that face the port, as far_lanes_align() gives them. */
bool far_reading_of(const json_t *port, const struct reading *ours, struct reading *ret);
