// SPDX-License-Identifier: GPL-2.0-or-later
#include "failure.h"

#include <math.h>

#include "base/text.h"
#include "chance.h"
#include "physics.h"
#include "remedy.h"

#define EDGE_SNR_DB (LOCK_SNR_DB + 0.2)
/* Of a hidden failure at a severity of 1. */
#define UPSETS_PER_SECOND (1 / 120.0)

static const char *const names[SIM_CAUSES] = {
	"dirty-connector", "fiber-damage", "fiber-cut",	  "reflections",     "cable-fault",
	"laser-wear",	   "laser-damage", "transmitter", "receiver",	     "overheating",
	"firmware-fault",  "removal",	   "host-lanes",  "supply",	     "nic-reset",
	"far-shutdown",	   "far-restart",  "far-laser",	  "far-transmitter", "far-receiver",
	"far-lanes",
};

int failure_by_name(const char *name, struct error *error)
{
	char list[384] = "";

	for (int cause = 0; cause < SIM_CAUSES; cause++) {
		if (text_equal(names[cause], name))
			return cause;
		TEXT_APPEND(list, "%s%s", cause ? ", " : "", names[cause]);
	}
	return error_set(error, -EINVAL, "cause: \"%s\" is not one of %s", name, list);
}

bool failure_is_of_lanes(int cause)
{
	return cause >= FAR_LASER ||
	       1U << cause & (1U << DIRTY_CONNECTOR | 1U << REFLECTIONS | 1U << CABLE_FAULT |
			      1U << LASER_WEAR | 1U << LASER_DAMAGE | 1U << TRANSMITTER |
			      1U << RECEIVER | 1U << HOST_LANES);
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
	bool is_noise = failure->form == FORM_NOISE;
	uint32_t lane = 1U << index;

	switch (failure->cause) {
	case FIBER_DAMAGE: /* a bend takes light from the fibers of both directions */
		turn_to_edge(world, end->peer, lane, &far->extra_loss_db, 30, failure);
		/* fall through */
	case DIRTY_CONNECTOR:
	case CABLE_FAULT:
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
	case TRANSMITTER:
		turn_to_edge(world, end->peer, lane,
			     is_noise ? &near->tx_noise : &near->coupling_db, is_noise ? 0.1 : 30,
			     failure);
		break;
	case RECEIVER:
		turn_to_edge(world, end, lane, is_noise ? &near->rx_noise : &near->inner_loss_db,
			     is_noise ? 0.1 : 30, failure);
		break;
	default:
		break;
	}
}

static void fail_visibly(struct world *world, struct end *end, const struct failure *failure)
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
}

void failure_begin(struct world *world, struct end *end, struct failure failure)
{
	static const int at_own_end[] = { LASER_WEAR, TRANSMITTER, RECEIVER, HOST_LANES };

	if (failure.cause >= FAR_LASER) {
		failure.cause = at_own_end[failure.cause - FAR_LASER];
		end = end->peer;
	}
	/* Whatever is wrong with a fiber is wrong for all the wavelengths in it. */
	if (failure.cause <= REFLECTIONS && optic_models[end->kind].is_wdm)
		failure.lanes = UINT32_MAX;

	struct ailment *ailment = &end->ailments[failure.cause];
	bool of_sender = failure.cause >= LASER_WEAR && failure.cause <= TRANSMITTER;

	ailment->lanes |= failure.lanes;
	ailment->remedies = remedies_of(world, failure.cause);
	end->cable->ailing = true;
	if (failure.form != FORM_HIDDEN) {
		fail_visibly(world, end, &failure);
		return;
	}
	/* An electrical lane runs both ways. */
	if (failure.cause == HOST_LANES)
		of_sender = chance_uniform(&world->random) < 0.5;
	ailment->victim = of_sender ? end->peer : end;
	ailment->victim->upsets_per_second = failure.severity * UPSETS_PER_SECOND;
}

static void mend_lane(struct lane *near, struct lane *far, int cause)
{
	switch (cause) {
	case FIBER_DAMAGE:
		far->extra_loss_db = (struct ramp){};
		/* fall through */
	case DIRTY_CONNECTOR:
	case CABLE_FAULT:
		near->extra_loss_db = (struct ramp){};
		break;
	case FIBER_CUT:
		near->cuts = far->cuts = 0;
		break;
	case REFLECTIONS:
		near->reflection = (struct ramp){};
		break;
	case LASER_WEAR:
		near->wear_db = (struct ramp){};
		break;
	case LASER_DAMAGE:
		near->damage_db = 0;
		break;
	case TRANSMITTER:
		near->coupling_db = near->tx_noise = (struct ramp){};
		break;
	case RECEIVER:
		near->inner_loss_db = near->rx_noise = (struct ramp){};
		break;
	case HOST_LANES:
		near->host_loss_db = (struct ramp){};
		break;
	default:
		break;
	}
}

void failure_end(struct world *world, struct end *end, int cause)
{
	struct ailment *ailment = &end->ailments[cause];

	for (unsigned i = 0; i < SIM_LANES; i++)
		if (ailment->lanes >> i & 1)
			mend_lane(&end->lanes[i], &end->peer->lanes[i], cause);
	if (ailment->victim)
		ailment->victim->upsets_per_second = 0;
	*ailment = (struct ailment){};

	switch (cause) {
	case OVERHEATING:
		if (end->cool_c)
			ramp_to(&end->temperature_c, end->cool_c, world->now, MINUTE);
		end->cool_c = 0;
		break;
	case SUPPLY:
		end->sag_v = (struct ramp){};
		break;
	case FIRMWARE_FAULT:
		end->hung = false;
		break;
	case REMOVAL:
		end->kind = end->pulled ?: end->kind;
		end->pulled = OPTIC_NONE;
		break;
	case NIC_RESET:
		end->resetting = false;
		break;
	case FAR_RESTART:
	case FAR_SHUTDOWN:
		end->peer->off = end->peer->silent = false;
		break;
	default:
		break;
	}

	end->cable->ailing = false;
	for (int other = 0; other < SIM_CAUSES; other++)
		end->cable->ailing |=
			end->ailments[other].lanes || end->peer->ailments[other].lanes;
}

/* On all lanes, so that it also undoes what was done by other commands, such as a loss. */
void failure_repair(struct world *world, struct end *end)
{
	for (int side = 0; side < 2; side++, end = end->peer) {
		for (int cause = 0; cause < SIM_CAUSES; cause++) {
			end->ailments[cause].lanes = UINT32_MAX;
			failure_end(world, end, cause);
		}
		end->vanished = false;
	}
}
