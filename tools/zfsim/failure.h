/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways in which a link fails, each as a change to the parts that it is made of. */
#pragma once

#include "world.h"

enum failure_cause {
	DIRTY_CONNECTOR,
	FIBER_DAMAGE,
	FIBER_CUT,
	REFLECTIONS,
	CABLE_FAULT,
	LASER_WEAR,
	LASER_DAMAGE,
	TRANSMITTER,
	RECEIVER,
	OVERHEATING,
	FIRMWARE_FAULT,
	REMOVAL,
	HOST_LANES,
	SUPPLY,
	NIC_RESET,
	FAR_SHUTDOWN,
	FAR_RESTART,
	/* Each of these is one of the above, at the other end. */
	FAR_LASER,
	FAR_TRANSMITTER,
	FAR_RECEIVER,
	FAR_LANES,
};

_Static_assert(FAR_LANES + 1 == SIM_CAUSES, "an end has an ailment for each cause");

/* A transmitter or a receiver can lose light or add noise. Any cause can be hidden: it then shows
 * in no monitor, and only drops the link now and then. */
enum failure_form {
	FORM_LOSS,
	FORM_NOISE,
	FORM_HIDDEN
};

struct failure {
	int cause;
	enum failure_form form;
	uint32_t lanes;
	/* 1 brings the worst lane to the edge of losing its lock. Some causes have no degrees. */
	double severity;
	int64_t over;
};

/* The cause, or an error that lists them. */
int failure_by_name(const char *name, struct error *error);
/* Whether it is a matter of single lanes, if none is named. */
bool failure_is_of_lanes(int cause);

void failure_begin(struct world *world, struct end *end, struct failure failure);
/* Undo what one cause did at an end. */
void failure_end(struct world *world, struct end *end, int cause);
/* Put the cable and both of its ends right. */
void failure_repair(struct world *world, struct end *end);
