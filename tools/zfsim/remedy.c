// SPDX-License-Identifier: GPL-2.0-or-later
/* The shares are judgement. They say where faults sit, and are kept apart from the product's
 * chances of a cure, which they are there to test. */
#include "remedy.h"

#include <math.h>

#include "chance.h"
#include "failure.h"

/* Two optics of one part do not read the same light quite alike. */
#define MONITOR_SPREAD_DB 0.2

#define BY(step) (1U << DO_##step)
/* Whoever replaces an optic or a cable also reseats it. A cable has its optics built in. */
#define NEW_OPTIC (BY(REPLACE_OPTIC) | BY(REPLACE_CABLE))
#define RESEATING (BY(RESEAT) | NEW_OPTIC)
#define NEW_PATH (BY(REPLACE_FIBER) | BY(REPLACE_CABLE))

/* NOLINTBEGIN(misc-redundant-expression): the sets above overlap */
static const struct place {
	int cause;
	double share;
	uint32_t remedies;
} places[] = {
	{ DIRTY_CONNECTOR, 0.45, BY(CLEAN) | NEW_PATH },	     /* on a plug */
	{ DIRTY_CONNECTOR, 0.2, BY(CLEAN) | NEW_OPTIC },	     /* on the optic's face */
	{ DIRTY_CONNECTOR, 0.2, BY(CLEAN) | BY(REPLACE_FAR_OPTIC) }, /* on the far one's */
	{ DIRTY_CONNECTOR, 0.15, NEW_PATH },			     /* ground into a plug */
	{ FIBER_DAMAGE, 0.8, NEW_PATH },
	{ FIBER_DAMAGE, 0.1, NEW_PATH | BY(CLEAN) | RESEATING }, /* the plug here is loose */
	{ FIBER_DAMAGE, 0.1, NEW_PATH | BY(CLEAN) | BY(RESEAT) | BY(REPLACE_FAR_OPTIC) },
	{ FIBER_CUT, 0.6, NEW_PATH },
	{ FIBER_CUT, 0.2, NEW_PATH | BY(CLEAN) | RESEATING }, /* it was only unplugged */
	{ FIBER_CUT, 0.2, NEW_PATH | BY(CLEAN) | BY(RESEAT) | BY(REPLACE_FAR_OPTIC) },
	{ REFLECTIONS, 0.6, BY(CLEAN) | NEW_PATH }, /* dirt holds two faces apart */
	{ REFLECTIONS, 0.4, NEW_PATH },		    /* a face is scratched, or of the wrong kind */
	{ CABLE_FAULT, 0.85, BY(REPLACE_CABLE) },
	{ CABLE_FAULT, 0.15, BY(REPLACE_CABLE) | BY(RESEAT) },
	{ LASER_WEAR, 1, NEW_OPTIC },
	{ LASER_DAMAGE, 1, NEW_OPTIC },
	{ TRANSMITTER, 0.9, NEW_OPTIC },
	{ TRANSMITTER, 0.1,
	  NEW_OPTIC | BY(CLEAN) }, /* work orders count its dirty lens as its fault */
	{ RECEIVER, 0.9, NEW_OPTIC },
	{ RECEIVER, 0.1, NEW_OPTIC | BY(CLEAN) },
	{ OVERHEATING, 0.6, BY(CHECK_HOST) }, /* the airflow */
	{ OVERHEATING, 0.3, NEW_OPTIC },
	{ OVERHEATING, 0.1, RESEATING }, /* it does not touch its heat sink */
	{ FIRMWARE_FAULT, 0.7, RESEATING },
	{ FIRMWARE_FAULT, 0.3, NEW_OPTIC },
	{ REMOVAL, 1, RESEATING },
	{ HOST_LANES, 0.4, RESEATING }, /* the contacts */
	{ HOST_LANES, 0.4, BY(CHECK_HOST) },
	{ HOST_LANES, 0.2, NEW_OPTIC },
	{ SUPPLY, 1, BY(CHECK_HOST) },
	{ NIC_RESET, 1, BY(CHECK_HOST) },
	{ FAR_SHUTDOWN, 1, BY(CHECK_SWITCH) },
	{ FAR_RESTART, 1, BY(CHECK_SWITCH) | BY(WAIT) },
};
/* NOLINTEND(misc-redundant-expression) */

uint32_t remedies_of(const struct world *world, int cause)
{
	/* A stream of its own leaves the readings of a seed as they are. */
	uint64_t random = ~world->random;
	double rest = world->noise ? chance_uniform(&random) : 0;
	uint32_t remedies = 0;

	for (size_t i = 0; i < ARRAY_SIZE(places) && rest >= 0; i++)
		if (places[i].cause == cause) {
			remedies = places[i].remedies;
			rest -= places[i].share;
		}
	return remedies;
}

/* What a step amounts to for a failure of the other end. */
static uint32_t seen_from_afar(enum repair_step step)
{
	switch (step) {
	case DO_REPLACE_OPTIC:
		return BY(REPLACE_FAR_OPTIC);
	case DO_REPLACE_FAR_OPTIC:
		return BY(REPLACE_OPTIC);
	case DO_CHECK_HOST:
		return BY(CHECK_SWITCH);
	case DO_CHECK_SWITCH:
		return BY(CHECK_HOST);
	default:
		return 1U << step;
	}
}

static void pull(struct end *end)
{
	end->pulled = end->pulled ?: end->kind;
	end->kind = OPTIC_NONE;
}

static void fit_new(struct world *world, struct end *end)
{
	world_fit(world, end, end->pulled ?: end->kind);
	end->monitor_error_db =
		fmin(world->noise, 1) * MONITOR_SPREAD_DB * chance_normal(&world->random);
}

void remedy_begin(struct end *end, enum repair_step step)
{
	end->cable->unplugged = step == DO_CLEAN || step == DO_REPLACE_FIBER;
	if (1U << step & RESEATING)
		pull(end);
	if (step == DO_REPLACE_FAR_OPTIC || step == DO_REPLACE_CABLE)
		pull(end->peer);
}

void remedy_finish(struct world *world, struct end *end, enum repair_step step)
{
	end->cable->unplugged = false;
	if (step == DO_RESEAT)
		failure_end(world, end, REMOVAL);
	if (1U << step & NEW_OPTIC)
		fit_new(world, end);
	if (step == DO_REPLACE_FAR_OPTIC || step == DO_REPLACE_CABLE)
		fit_new(world, end->peer);
	for (unsigned i = 0; i < SIM_LANES && 1U << step & NEW_PATH; i++)
		end->lanes[i].extra_loss_db = end->peer->lanes[i].extra_loss_db = (struct ramp){};

	for (int cause = 0; cause < SIM_CAUSES; cause++) {
		if (end->ailments[cause].remedies & 1U << step)
			failure_end(world, end, cause);
		if (end->peer->ailments[cause].remedies & seen_from_afar(step))
			failure_end(world, end->peer, cause);
	}
}
