// SPDX-License-Identifier: GPL-2.0-or-later
#include "world.h"

#include <math.h>

#include "memory_map.h"
#include "model/text.h"

#define LINE_BITS_PER_SECOND 850e9
#define CODEWORD_SYMBOLS 544
#define LOS_DBM (-14.0)
/* At this power the receiver's thermal noise alone leaves an SNR of 0 dB. */
#define THERMAL_DBM (-16.5)
#define LOCK_SNR_DB 16.0
#define RETRAIN_TIME SECOND

/* SplitMix64. */
static double uniform(struct world *world)
{
	uint64_t bits = world->random += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return ((double)((bits ^ bits >> 31) >> 11) + 0.5) * 0x1p-53;
}

static double normal(struct world *world)
{
	double radius = sqrt(-2 * log(uniform(world)));

	return radius * cos(2 * M_PI * uniform(world));
}

static double jitter(struct world *world, double deviation)
{
	return world->noise ? world->noise * deviation * normal(world) : 0;
}

static uint64_t poisson(struct world *world, double mean)
{
	uint64_t count = 0;

	if (mean > 30)
		return (uint64_t)fmax(round(mean + sqrt(mean) * normal(world)), 0);
	while ((mean += log(uniform(world))) > 0)
		count++;
	return count;
}

static double ramp_at(const struct ramp *ramp, int64_t now)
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

struct cable *world_add_cable(struct world *world, const char *near, const char *far)
{
	struct cable *cable = must_calloc(1, sizeof(*cable));

	for (int side = 0; side < 2; side++) {
		struct end *end = &cable->ends[side];

		TEXT_COPY(end->name, side ? far : near);
		end->peer = &cable->ends[!side];
		end->counters.port = 2 * world->cable_count + side;
		end->temperature_c.to = 45 + 8 * uniform(world);
		end->fault = (struct bus_fault){
			.short_length = -1, .short_page = -1, .refused_page = -1, .aliased_page = -1
		};
		for (int i = 0; i < MAX_LANES; i++)
			end->lanes[i].path_loss_db = 0.8 + uniform(world);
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
		return error_set(error, negative_errno(),
				 "\"%s\" is not dr8, dr4, dr16, plain or none, and as a file: %m",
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
	static const char *const names[] = { "none", "dr8", "dr4", "dr16", "plain" };
	enum optic_kind kind = OPTIC_NONE;

	while (kind < OPTIC_DUMP && !text_equal(names[kind], optic))
		kind++;
	if (kind == OPTIC_DUMP && load_dump(end, optic, error) < 0)
		return -EINVAL;

	end->kind = kind;
	end->lane_count = kind == OPTIC_DR4 ? 4 : kind == OPTIC_DR16 ? 16 : 8;
	end->registers = (struct registers){};
	end->firmware[0] = 2;
	end->firmware[1] = 7;
	snprintf(end->serial, sizeof(end->serial), "ZF%07u", ++world->serials);
	for (int i = 0; i < MAX_LANES; i++) {
		struct lane *lane = &end->lanes[i];

		lane->launch_dbm = 1 + uniform(world);
		lane->bias_ma = 62 + 14 * uniform(world);
		lane->snr_ceiling_db = 22.4 + 0.8 * uniform(world);
		lane->host_snr_db = 23 + uniform(world);
	}
	return 0;
}

/* Gray-coded PAM4. */
static double ber_of(double snr_db)
{
	return 0.375 * erfc(sqrt(pow(10, snr_db / 10) / 10));
}

static void measure_lane(struct world *world, struct end *end, unsigned index)
{
	const struct end *peer = end->peer;
	struct lane *lane = &end->lanes[index];
	bool lit = peer->kind != OPTIC_NONE && !peer->closed && !lane->cuts;
	double rx_dbm = peer->lanes[index].launch_dbm - lane->path_loss_db -
			ramp_at(&lane->extra_loss_db, world->now);
	/* Thermal noise is constant, so its SNR falls 2 dB for each dB of light. */
	double noise = pow(10, -lane->snr_ceiling_db / 10) + pow(10, (THERMAL_DBM - rx_dbm) / 5);

	lane->tx_mw = dbm_to_mw(lane->launch_dbm + jitter(world, 0.01));
	lane->rx_mw = lit ? dbm_to_mw(rx_dbm + jitter(world, 0.02)) : 0;
	lane->measured_bias_ma = lane->bias_ma * (1 + 0.004 * (end->measured_temperature_c - 50)) +
				 jitter(world, 0.02);
	lane->measured_host_snr_db = lane->host_snr_db + jitter(world, 0.1);
	lane->snr_db =
		!lit ? 0 : fmax(lane->forced_snr_db ?: -10 * log10(noise) + jitter(world, 0.1), 0);

	end->los |= (uint32_t)(!lit || rx_dbm < LOS_DBM) << index;
	end->lol |= (uint32_t)(lane->snr_db < LOCK_SNR_DB) << index;
	end->ber += ber_of(lane->snr_db) / end->lane_count;
	end->host_ber += ber_of(lane->measured_host_snr_db) / end->lane_count;
}

static void measure(struct world *world, struct end *end)
{
	double daily_swing = 1.5 * sin(2 * M_PI * (double)(world->now % DAY) / DAY);

	end->measured_temperature_c = ramp_at(&end->temperature_c, world->now) +
				      world->noise * daily_swing + jitter(world, 0.03);
	end->voltage_v = 3.29 + jitter(world, 0.002);
	end->los = end->lol = 0;
	end->ber = end->host_ber = 0;
	for (unsigned i = 0; i < end->lane_count; i++)
		measure_lane(world, end, i);
	end->ber = end->forced_ber ?: end->ber;
	memory_latch(end);
}

void world_settle(struct world *world, size_t index)
{
	struct cable *cable = world->cables[index];
	uint32_t all = (1U << cable->ends[0].lane_count) - 1, up = all;

	for (int side = 0; side < 2; side++) {
		struct end *end = &cable->ends[side];
		uint32_t cut = 0;

		measure(world, end);
		for (unsigned i = 0; i < end->lane_count; i++)
			cut |= (uint32_t)(end->lanes[i].cuts > 0) << i;
		/* Whether a port is closed is the driver's business. A cut ends exactly when it is
		 * told to, but a lock that was lost to noise takes time to regain. */
		if (end->lol & ~end->los)
			cable->retrained_at = world->now + RETRAIN_TIME;
		up &= end->kind == OPTIC_NONE ? 0 : ~cut & (end->peer->closed ? all : ~end->lol);
	}
	if (world->now < cable->retrained_at)
		up &= cable->lanes_up;
	if (up == cable->lanes_up)
		return;
	cable->downs += cable->up;
	cable->lanes_up = up;
	cable->up = up == all;
	world->on_wire(world, index);
	cable->down_at = world->now;
}

/* Independent errors: the symbol errors of a codeword are binomial. */
static void count_errors(struct world *world, struct end *end, double seconds)
{
	struct zfsim_counters *counters = &end->counters;
	double codewords = seconds * LINE_BITS_PER_SECOND / (10 * CODEWORD_SYMBOLS);
	double symbol_error = -expm1(10 * log1p(-fmin(end->ber, 0.1)));
	double chance = exp(CODEWORD_SYMBOLS * log1p(-symbol_error));
	uint64_t spoiled = 0;

	for (unsigned errors = 1; errors < 2 * ZFSIM_FEC_BINS; errors++) {
		chance *= (CODEWORD_SYMBOLS - errors + 1.0) / errors * symbol_error /
			  (1 - symbol_error);
		if (chance * codewords < 1e-9 && chance < 1e-12 &&
		    errors > symbol_error * CODEWORD_SYMBOLS)
			break;

		uint64_t count = poisson(world, chance * codewords);

		spoiled += count;
		if (errors >= ZFSIM_FEC_BINS) {
			counters->uncorrectable_blocks += count;
			counters->crc_errors += count;
			continue;
		}
		counters->bins[errors] += count;
		counters->corrected_blocks += count;
		counters->corrected_bits += count * errors;
	}
	counters->bins[0] += (uint64_t)fmax(codewords - (double)spoiled, 0);
}

void world_advance(struct world *world, int64_t now)
{
	double seconds = (double)(now - world->now) / SECOND;

	world->now = now;
	for (size_t i = 0; i < world->cable_count; i++) {
		struct cable *cable = world->cables[i];

		for (int side = 0;
		     side < 2 && cable->up && !cable->ends[0].closed && !cable->ends[1].closed;
		     side++)
			count_errors(world, &cable->ends[side], seconds);
		world_settle(world, i);
	}
}
