// SPDX-License-Identifier: GPL-2.0-or-later
#include "failure.h"

#include <math.h>

#include "base/text.h"
#include "physics.h"

#define EDGE_SNR_DB (LOCK_SNR_DB + 0.2)

enum cause {
	DIRTY_CONNECTOR,
	FIBER_DAMAGE,
	FIBER_CUT,
	REFLECTIONS,
	LASER_WEAR,
	LASER_DAMAGE,
	OVERHEATING,
	FIRMWARE_FAULT,
	REMOVAL,
	HOST_LANES,
	SUPPLY,
	NIC_RESET,
	FAR_LASER,
	FAR_SHUTDOWN,
	FAR_RESTART,
	CAUSE_COUNT
};

static const char *const names[CAUSE_COUNT] = {
	"dirty-connector", "fiber-damage", "fiber-cut",	     "reflections",  "laser-wear",
	"laser-damage",	   "overheating",  "firmware-fault", "removal",	     "host-lanes",
	"supply",	   "nic-reset",	   "far-laser",	     "far-shutdown", "far-restart",
};

int failure_by_name(const char *name, struct error *error)
{
	char list[256] = "";

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		if (text_equal(names[cause], name))
			return cause;
		TEXT_APPEND(list, "%s%s", cause ? ", " : "", names[cause]);
	}
	return error_set(error, -EINVAL, "cause: \"%s\" is not one of %s", name, list);
}

bool failure_is_of_lanes(int cause)
{
	return 1U << cause & (1U << DIRTY_CONNECTOR | 1U << REFLECTIONS | 1U << LASER_WEAR |
			      1U << LASER_DAMAGE | 1U << HOST_LANES | 1U << FAR_LASER);
}

/* How far `knob` must go for the worst of `lanes` at the receiver `end` to be at the edge. */
static double edge_of(const struct world *world, const struct end *end, uint32_t lanes,
		      struct ramp *knob, double most)
{
	struct ramp before = *knob;
	double least = ramp_at(knob, world->now);

	for (int step = 0; step < 24; step++) {
		double worst = INFINITY;

		*knob = (struct ramp){ .to = (least + most) / 2 };
		for (unsigned i = 0; i < end->lane_count; i++)
			if (lanes >> i & 1)
				worst = fmin(worst, physics_snr_db(world, end, i));
		*(worst > EDGE_SNR_DB ? &least : &most) = knob->to;
	}
	*knob = before;
	return least;
}

static void turn(const struct world *world, struct ramp *knob, double edge,
		 const struct failure *failure)
{
	double now = ramp_at(knob, world->now);

	ramp_to(knob, now + failure->severity * (edge - now), world->now, failure->over);
}

static void turn_to_edge(const struct world *world, const struct end *receiver, uint32_t lanes,
			 struct ramp *knob, double most, const struct failure *failure)
{
	turn(world, knob, edge_of(world, receiver, lanes, knob, most), failure);
}

static void fail_lane(struct world *world, struct end *end, unsigned index,
		      const struct failure *failure)
{
	struct lane *near = &end->lanes[index], *far = &end->peer->lanes[index];
	uint32_t lane = 1U << index;

	switch (failure->cause) {
	case FIBER_DAMAGE: /* a bend takes light from the fibers of both directions */
		turn_to_edge(world, end->peer, lane, &far->extra_loss_db, 30, failure);
		/* fall through */
	case DIRTY_CONNECTOR:
		turn_to_edge(world, end, lane, &near->extra_loss_db, 30, failure);
		break;
	case FIBER_CUT:
		near->cuts = far->cuts = 1;
		break;
	case REFLECTIONS:
		turn_to_edge(world, end, lane, &near->reflection, 0.1, failure);
		break;
	case LASER_WEAR:
		turn_to_edge(world, end->peer, lane, &near->wear_db, 30, failure);
		break;
	case LASER_DAMAGE:
		near->damage_db =
			failure->severity * 1.5 *
			(edge_of(world, end->peer, lane, &near->wear_db, 30) - BIAS_HEADROOM_DB);
		break;
	case HOST_LANES:
		turn(world, &near->host_loss_db, near->host_snr_db - EDGE_SNR_DB, failure);
		break;
	case FAR_LASER:
		turn_to_edge(world, end, lane, &far->wear_db, 30, failure);
		break;
	default:
		break;
	}
}

void failure_begin(struct world *world, struct end *end, const struct failure *failure)
{
	for (unsigned i = 0; i < end->lane_count; i++)
		if (failure->lanes >> i & 1)
			fail_lane(world, end, i, failure);

	switch (failure->cause) {
	case OVERHEATING:
		end->cool_c = end->cool_c ?: end->temperature_c.to;
		turn_to_edge(world, end, UINT32_MAX, &end->temperature_c, 120, failure);
		break;
	case SUPPLY:
		turn_to_edge(world, end, UINT32_MAX, &end->sag_v, 1, failure);
		break;
	case FIRMWARE_FAULT:
		end->hung = true;
		break;
	case REMOVAL:
		end->pulled = end->pulled ?: end->kind;
		end->kind = OPTIC_NONE;
		break;
	case NIC_RESET:
		end->resetting = true;
		end->pcie_errors += (uint64_t)(40 * failure->severity);
		end_reset_counters(end);
		break;
	case FAR_RESTART:
		end->peer->silent = true;
		/* fall through */
	case FAR_SHUTDOWN:
		end->peer->off = true;
		break;
	default:
		break;
	}
	end->cable->ailing = true;
}

void failure_repair(struct world *world, struct end *end)
{
	for (int side = 0; side < 2; side++, end = end->peer) {
		for (unsigned i = 0; i < SIM_LANES; i++) {
			struct lane *lane = &end->lanes[i];

			lane->extra_loss_db = lane->reflection = (struct ramp){};
			lane->wear_db = lane->host_loss_db = lane->inner_loss_db = (struct ramp){};
			lane->damage_db = lane->cuts = 0;
		}
		if (end->cool_c)
			ramp_to(&end->temperature_c, end->cool_c, world->now, MINUTE);
		end->kind = end->pulled ?: end->kind;
		end->pulled = OPTIC_NONE;
		end->cool_c = 0;
		end->vanished = end->cable->ailing = false;
		end->sag_v = (struct ramp){};
		end->hung = end->resetting = end->off = end->silent = false;
	}
}
