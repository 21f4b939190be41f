/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the state of lasers, fibers and supplies to light, noise and errors. */
#pragma once

#include "world.h"

/* A receiver cannot lock below this. Just above, it loses its lock now and then. */
#define LOCK_SNR_DB 16.0
/* So much of a laser's efficiency can be made up for with more bias. */
#define BIAS_HEADROOM_DB 1.5
#define HOT_C 65.0
#define SUPPLY_V 3.29
#define SAGGING_V 3.12

/* The light and the SNR that a lane has now, less the scatter of a reading. */
double physics_rx_dbm(const struct world *world, const struct end *end, unsigned index);
double physics_snr_db(const struct world *world, const struct end *end, unsigned index);
/* The BER that the receiver would have with so much less SNR, and the inverse of that. */
double physics_ber(const struct world *world, const struct end *end, double less_db);
double physics_penalty_for(const struct world *world, const struct end *end, double ber);
void physics_measure(struct world *world, struct end *end);

/* These let `seconds` pass on a link that is up. */
void physics_count(struct world *world, struct end *end, double seconds);
void physics_slip(struct world *world, struct end *end, double seconds);
/* And this on any link. */
void physics_wander(struct world *world, struct end *end, double seconds);
