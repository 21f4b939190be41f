/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be wrong with a link, and whose it is. */
#pragma once

#include <stdint.h>

#include "model/codes.h"

enum cause {
	CAUSE_DIRTY_CONNECTOR,
	CAUSE_FIBER_DAMAGE,
	CAUSE_FIBER_CUT,
	CAUSE_REFLECTIONS,
	CAUSE_LASER_WEAR,
	CAUSE_LASER_DAMAGE,
	CAUSE_OVERHEATING,
	CAUSE_LOW_POWER,
	CAUSE_FIRMWARE_FAULT,
	CAUSE_REMOVAL,
	CAUSE_HOST_LANES,
	CAUSE_SUPPLY,
	CAUSE_NIC_RESET,
	CAUSE_HOST_SOFTWARE,
	CAUSE_PCIE_LINK,
	CAUSE_FAR_LASER,
	CAUSE_FAR_SHUTDOWN,
	CAUSE_COUNT
};

const char *cause_name(enum cause cause);
enum side cause_side(enum cause cause);
/* A mask of the cause that has this name, or of all causes on the side that has it; else 0. */
uint32_t causes_by_name(const char *name);
