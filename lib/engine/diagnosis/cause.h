/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be wrong with a link, whose it is, and what cures it. */
#pragma once

#include <stdint.h>

#include "model/codes.h"

enum cause {
	CAUSE_DIRTY_CONNECTOR,
	CAUSE_FIBER_DAMAGE,
	CAUSE_FIBER_CUT,
	CAUSE_REFLECTIONS,
	CAUSE_CABLE_FAULT,
	CAUSE_LASER_WEAR,
	CAUSE_LASER_DAMAGE,
	CAUSE_TRANSMITTER,
	CAUSE_RECEIVER,
	CAUSE_OVERHEATING,
	CAUSE_LOW_POWER,
	CAUSE_FIRMWARE_FAULT,
	CAUSE_REMOVAL,
	CAUSE_HOST_LANES,
	CAUSE_SUPPLY,
	CAUSE_NIC_RESET,
	CAUSE_HOST_SOFTWARE,
	CAUSE_PCIE_LINK,
	CAUSE_FEC_OFF,
	CAUSE_FAR_LASER,
	CAUSE_FAR_TRANSMITTER,
	CAUSE_FAR_RECEIVER,
	CAUSE_FAR_LANES,
	CAUSE_FAR_SHUTDOWN,
	CAUSE_NO_MANAGER,
	CAUSE_COUNT
};

/* A set of suspects has a bit for each cause, and above those one for each side. */
#define SIDE_BIT(side) (UINT64_C(1) << (32 + (side)))

static inline bool kind_is_cable(enum link_kind kind)
{
	return kind >= KIND_AOC;
}

const char *cause_name(enum cause cause);
/* CAUSE_COUNT if there is none. */
enum cause cause_by_name(const char *name);
/* The cause or the side that has this name; else 0. */
uint64_t suspect_by_name(const char *name);
enum side cause_side(enum cause cause, enum link_kind kind);
/* Relative to the others; 0 if such a link cannot have it. */
double cause_prior(enum cause cause, enum link_kind kind);

/* What the step comes to on such a link: any part of a cable is replaced with all of it. */
enum repair_step step_on(enum repair_step step, enum link_kind kind);
/* That the step ends the trouble, if that is its cause. Never 0 or 1. */
double cure_chance(enum cause cause, enum repair_step step, enum link_kind kind);
/* That it does not go by itself. A fault that has outlasted any step has outlasted a wait too. */
double lasting_chance(enum cause cause);
