// SPDX-License-Identifier: GPL-2.0-or-later
#include "world.h"

#include <math.h>

#include "base/text.h"
#include "chance.h"
#include "memory_map.h"
#include "physics.h"

double ramp_at(const struct ramp *ramp, int64_t now)
{
	if (now >= ramp->end)
		return ramp->to;
	return ramp->from + (ramp->to - ramp->from) * (double)(now - ramp->start) /
				    (double)(ramp->end - ramp->start);
}

void ramp_to(struct ramp *ramp, double target, int64_t now, int64_t duration)
{
	*ramp = (struct ramp){ ramp_at(ramp, now), target, now, now + duration };
}

void world_clear(struct world *world)
{
	for (size_t i = 0; i < world->cable_count; i++) {
		free(world->cables[i]->ends[0].dump);
		free(world->cables[i]->ends[1].dump);
		free(world->cables[i]);
	}
	free(world->cables);
}

/* Of a laser, or of a fiber. The two together put the weakest lane about 0.2 dB under the median of
 * the others, as on real links. */
static double lane_spread_db(struct world *world)
{
	return 0.25 * (chance_uniform(&world->random) - 0.5);
}

struct cable *world_add_cable(struct world *world, const char *near, const char *far)
{
	struct cable *cable = must_calloc(1, sizeof(*cable));

	for (int side = 0; side < 2; side++) {
		struct end *end = &cable->ends[side];

		TEXT_COPY(end->name, side ? far : near);
		end->peer = &cable->ends[!side];
		end->cable = cable;
		end->load = 1;
		end->pcie = (struct pcie_link){ NULL, 16, 16, 16, KNOWN(64), KNOWN(64), KNOWN(64) };
		end->counters.port = 2 * world->cable_count + side;
		end->temperature_c.to = 45 + 8 * chance_uniform(&world->random);
		end->fault = (struct bus_fault){
			.short_length = -1, .short_page = -1, .refused_page = -1, .aliased_page = -1
		};
		for (int i = 0; i < SIM_LANES; i++)
			end->lanes[i].path_loss_db = 1.3 + lane_spread_db(world);
	}
	world->cables = must_resize(world->cables, world->cable_count + 1, sizeof(struct cable *));
	world->cables[world->cable_count++] = cable;
	return cable;
}

static int load_dump(struct end *end, const char *path, struct error *error)
{
	CLEANUP(free) uint8_t *bytes = must_calloc(DUMP_SIZE, 1);
	CLEANUP(fclose) FILE *file = fopen(path, "re");

	if (!file)
		return error_set(
			error, negative_errno(),
			"\"%s\" is not dr8, dr4, dr16, plain, credo, credo-dr4, dac, dac4, aec, "
			"aoc, lpo, fr4, cwdm4, lr or none, and as a file: %m",
			path);

	size_t size = fread(bytes, 1, DUMP_SIZE, file);

	if (size < 256)
		return error_set(error, -EINVAL, "%s is too short to be a module's memory", path);
	free(end->dump);
	end->dump = TAKE(bytes);
	end->dump_size = size;
	return 0;
}

int world_plug(struct world *world, struct end *end, const char *optic, struct error *error)
{
	bool in_band = text_equal(optic, "credo") || text_equal(optic, "credo-dr4");
	enum optic_kind kind = !in_band		    ? optic_by_name(optic)
			       : strchr(optic, '-') ? OPTIC_DR4
						    : OPTIC_DR8;

	if (kind == OPTIC_DUMP && load_dump(end, optic, error) < 0)
		return -EINVAL;
	end->in_band = in_band;
	world_fit(world, end, kind);
	return 0;
}

void world_fit(struct world *world, struct end *end, enum optic_kind kind)
{
	end->kind = kind;
	end->pulled = OPTIC_NONE;
	end->hung = end->low_power = false;
	end->ocp_version = 0;
	end->mistrained_db = 0;
	end->lane_count = optic_models[kind].lanes;
	end->registers = (struct registers){};
	end->firmware[0] = 2;
	end->firmware[1] = 7;
	snprintf(end->serial, sizeof(end->serial), "ZF%07u", ++world->serials);
	for (int i = 0; i < SIM_LANES; i++) {
		struct lane *lane = &end->lanes[i];

		lane->launch_dbm = 1.5 + lane_spread_db(world);
		lane->bias_ma = 62 + 14 * chance_uniform(&world->random);
		lane->snr_ceiling_db = 22.4 + 0.8 * chance_uniform(&world->random);
		lane->host_snr_db = 23 + chance_uniform(&world->random);
		lane->wear_db = lane->inner_loss_db = (struct ramp){};
		lane->coupling_db = lane->tx_noise = lane->rx_noise = (struct ramp){};
		lane->damage_db = 0;
	}
}

uint32_t end_lanes(const struct end *end)
{
	return (1U << MIN(end->cable->narrowed_to ?: SIM_LANES, end->lane_count)) - 1;
}

void end_reset_counters(struct end *end)
{
	end->counters = (struct zfsim_counters){ .port = end->counters.port };
}

/* Real links take from under a second to many. */
static int64_t retrain_time(struct world *world)
{
	return world->noise ? (int64_t)chance_lognormal(&world->random, 1.5 * SECOND, 0.7) : SECOND;
}

void world_retrain(struct world *world, struct cable *cable)
{
	cable->reconfigured = true;
	cable->retraining = UINT32_MAX;
	cable->retrained_at = world->now + retrain_time(world);
}

/* Whether a port is closed is the driver's business, so the dark that it leaves is no failure. */
static uint32_t failed_lanes(const struct end *end)
{
	uint32_t failed = end->tx_lol | (end->peer->closed ? 0 : end->lol);

	for (unsigned i = 0; i < end->lane_count; i++)
		failed |= (uint32_t)(end->lanes[i].cuts > 0) << i;
	return end->kind == OPTIC_NONE || end->vanished ? UINT32_MAX : failed;
}

/* What a down leaves behind at an end, besides what caused it. */
static void note_down(struct cable *cable)
{
	for (int side = 0; side < 2; side++) {
		struct end *end = &cable->ends[side];
		uint32_t lanes = end_lanes(end);

		end->remote_fault = !((failed_lanes(end) | end->peer->tx_lol) & lanes) &&
				    !end->upset && (end->peer->lol & lanes || end->peer->upset);
	}
	for (int side = 0; side < 2 && cable->mutes; side++) {
		struct end *end = &cable->ends[side];

		end->lol |= end_lanes(end);
		end->tx_lol |= end_lanes(end);
		memory_latch(end);
	}
}

void world_settle(struct world *world, size_t index)
{
	struct cable *cable = world->cables[index];
	uint32_t all = end_lanes(&cable->ends[0]), up = all, noisy = 0;
	bool was_up = cable->up;

	for (int side = 0; side < 2; side++) {
		struct end *end = &cable->ends[side];

		physics_measure(world, end);
		up &= ~failed_lanes(end);
		noisy |= ((end->lol & ~end->los) | end->tx_lol) & end_lanes(end);
	}
	if (cable->resilient && 2 * __builtin_popcount(up) >= __builtin_popcount(all)) {
		up = all;
		noisy = 0;
	}
	if (cable->ends[0].upset || cable->ends[1].upset)
		noisy = all;
	/* A cut ends exactly when it is told to, but a lock that was lost to noise takes time to
	 * regain, and another try if it fails. */
	if (world->now >= cable->retrained_at) {
		cable->retraining = noisy;
		if (noisy)
			cable->retrained_at = world->now + retrain_time(world);
	}
	cable->retraining |= noisy;
	up &= ~cable->retraining;

	if (was_up && up != all)
		note_down(cable);
	cable->ends[0].upset = cable->ends[1].upset = false;
	if (up == cable->lanes_up)
		return;
	cable->lanes_up = up;
	cable->up = up == all;
	if (was_up) {
		cable->downs++;
		cable->down_at = world->now;
	}
	world->on_wire(world, index);
	cable->reconfigured &= !cable->up;
}

void world_advance(struct world *world, int64_t now)
{
	double seconds = (double)(now - world->now) / SECOND;

	world->now = now;
	for (size_t i = 0; i < world->cable_count; i++) {
		struct cable *cable = world->cables[i];
		bool open = !cable->ends[0].closed && !cable->ends[1].closed;

		for (int side = 0; side < 2; side++) {
			physics_wander(world, &cable->ends[side], seconds);
			if (open && cable->up)
				physics_count(world, &cable->ends[side], seconds);
			if (open && cable->lanes_up)
				physics_slip(world, &cable->ends[side], seconds);
		}
		world_settle(world, i);
	}
}
