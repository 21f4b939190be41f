// SPDX-License-Identifier: GPL-2.0-or-later
#include "physics.h"

#include <math.h>

#include "chance.h"
#include "memory_map.h"

/* Two levels in place of four are worth so much SNR. All SNRs here are those of PAM4. */
#define NRZ_GAIN_DB 7.0
#define LOS_DBM (-14.0)
/* At this power the receiver's thermal noise alone leaves an SNR of 0 dB. */
#define THERMAL_DBM (-16.5)
#define WANDER_SECONDS 7200.0

static double jitter(struct world *world, double deviation)
{
	return world->noise ? world->noise * deviation * chance_normal(&world->random) : 0;
}

static double from_db(double db)
{
	return exp(db * (M_LN10 / 10));
}

/* Gray-coded PAM4. */
static double ber_of(double snr_db)
{
	return 0.375 * erfc(sqrt(from_db(snr_db) / 10));
}

static double temperature_of(const struct world *world, const struct end *end)
{
	return ramp_at(&end->temperature_c, world->now) + world->daily_swing_c;
}

static bool is_used(const struct end *end, unsigned index)
{
	return end_lanes(end) >> index & 1;
}

/* What makes light wander does nothing to copper. */
static double wander_of(const struct world *world, const struct end *end)
{
	return is_optical(end->cable->medium) ? world->wander_db : 0;
}

/* Lanes of up to 25 Gb/s use NRZ. */
static double gain_db(const struct end *end)
{
	return end->cable->gbps <= 25U * __builtin_popcount(end_lanes(end)) ? NRZ_GAIN_DB : 0;
}

static bool transmits(const struct end *end)
{
	if (end->cable->unplugged)
		return false;
	/* Without a signal from its NIC, a module squelches its lasers. */
	return end->kind != OPTIC_NONE && !end->closed && !end->off && !end->resetting &&
	       !end->low_power;
}

/* The power loop hides wear until it runs out of bias; its monitor tracks the fiber imperfectly. */
static double launch_dbm(const struct world *world, const struct end *end, const struct lane *lane)
{
	double wear = ramp_at(&lane->wear_db, world->now), celsius = temperature_of(world, end);

	return lane->launch_dbm - lane->damage_db - fmax(wear - BIAS_HEADROOM_DB, 0.15 * wear) -
	       0.1 * fmax(celsius - HOT_C - 5, 0) - 0.05 * world->wander_db * (celsius - 50);
}

static double added_loss_db(const struct world *world, const struct lane *lane)
{
	return lane->wander_db + lane->dip_db + ramp_at(&lane->extra_loss_db, world->now) +
	       ramp_at(&lane->inner_loss_db, world->now);
}

double physics_rx_dbm(const struct world *world, const struct end *end, unsigned index)
{
	const struct lane *lane = &end->lanes[index], *far = &end->peer->lanes[index];

	return launch_dbm(world, end->peer, far) - ramp_at(&far->coupling_db, world->now) -
	       lane->path_loss_db - added_loss_db(world, lane);
}

/* Heat and a sagging supply cost the module's DSP its margin, in both directions. */
static double dsp_penalty_db(const struct world *world, const struct end *end)
{
	double celsius = temperature_of(world, end), heat = fmax(celsius - HOT_C, 0);

	return 0.02 * heat * heat + 0.1 * wander_of(world, end) * (celsius - 50) +
	       35 * fmax(SAGGING_V - SUPPLY_V + ramp_at(&end->sag_v, world->now), 0);
}

double physics_snr_db(const struct world *world, const struct end *end, unsigned index)
{
	const struct lane *lane = &end->lanes[index];
	/* Thermal noise is constant, so its SNR falls 2 dB for each dB of light. The beat of a
	 * reflection scales with the signal, so more light does not help against that. On copper
	 * the noise is crosstalk, and each dB of loss costs one. */
	double noise =
		is_optical(end->cable->medium)
			? from_db(-lane->snr_ceiling_db) +
				  from_db(2 * (THERMAL_DBM - physics_rx_dbm(world, end, index)))
			: from_db(added_loss_db(world, lane) - lane->snr_ceiling_db);

	noise += ramp_at(&lane->reflection, world->now) + ramp_at(&lane->rx_noise, world->now) +
		 ramp_at(&end->peer->lanes[index].tx_noise, world->now);
	return -10 * log10(noise) + gain_db(end) - dsp_penalty_db(world, end) - end->penalty_db -
	       end->mistrained_db;
}

double physics_ber(const struct world *world, const struct end *end, double less_db)
{
	unsigned count = __builtin_popcount(end_lanes(end));
	double ber = 0;

	for (unsigned i = 0; i < count; i++)
		ber += ber_of(physics_snr_db(world, end, i) - less_db) / count;
	return ber;
}

double physics_penalty_for(const struct world *world, const struct end *end, double ber)
{
	double least = -20, most = 30;

	while (most - least > 1e-4) {
		double middle = (least + most) / 2;

		*(physics_ber(world, end, middle) < ber ? &least : &most) = middle;
	}
	return least;
}

/* What a lane adds to the link's BER. A resilient link sends nothing over one that has no lock. */
static double share_of_ber(const struct end *end, unsigned index, double snr_db)
{
	if (!is_used(end, index) || (end->cable->resilient && snr_db < LOCK_SNR_DB))
		return 0;
	return ber_of(snr_db) / __builtin_popcount(end_lanes(end));
}

static void measure_transmitter(struct world *world, struct end *end, unsigned index)
{
	struct lane *lane = &end->lanes[index];
	double wear = fmin(ramp_at(&lane->wear_db, world->now), BIAS_HEADROOM_DB);
	bool off = end->off || end->low_power || !is_used(end, index);
	bool undriven = end->resetting || !is_used(end, index);
	bool dark = off || undriven || end->closed;

	lane->tx_mw = dark ? 0 : from_db(launch_dbm(world, end, lane) + jitter(world, 0.01));
	lane->measured_bias_ma =
		off ? 0
		    : lane->bias_ma * (1 + 0.004 * (end->measured_temperature_c - 50)) *
					from_db(lane->damage_db ? BIAS_HEADROOM_DB : wear) +
				jitter(world, 0.02);
	lane->measured_host_snr_db = undriven ? 0
					      : lane->host_snr_db + gain_db(end) -
							ramp_at(&lane->host_loss_db, world->now) +
							jitter(world, 0.1);

	end->tx_fault |= (uint32_t)(lane->damage_db > 10) << index;
	end->tx_los |= (uint32_t)undriven << index;
	end->tx_lol |= (uint32_t)(lane->measured_host_snr_db < LOCK_SNR_DB) << index;
	end->host_ber += share_of_ber(end, index, lane->measured_host_snr_db);
}

static void measure_receiver(struct world *world, struct end *end, unsigned index)
{
	struct lane *lane = &end->lanes[index];
	bool lit = transmits(end->peer) && !end->low_power && !lane->cuts && is_used(end, index);
	double rx_dbm = physics_rx_dbm(world, end, index);
	double reflection = ramp_at(&lane->reflection, world->now);
	/* Interference comes and goes with the phase of the two paths. */
	double scatter = 0.1 + 15 * reflection;

	lane->rx_mw = lit ? from_db(rx_dbm + end->monitor_error_db + jitter(world, 0.02)) : 0;
	lane->snr_db = !lit || end->hung ? 0
					 : fmax(lane->forced_snr_db
							?: physics_snr_db(world, end, index) +
								   jitter(world, scatter),
						0);

	end->los |= (uint32_t)(!lit || rx_dbm < LOS_DBM) << index;
	end->lol |= (uint32_t)(lane->snr_db < LOCK_SNR_DB) << index;
	end->mpi |= (uint32_t)(reflection > 0.005) << index;
	end->ber += share_of_ber(end, index, lane->snr_db);

	/* The far optic retimes the wrong bits of a bad electrical lane, and sends them in a clean
	 * eye. */
	const struct lane *far = &end->peer->lanes[index];
	double far_loss_db = ramp_at(&far->host_loss_db, world->now);

	if (far_loss_db > 0)
		end->ber += share_of_ber(end, index, far->host_snr_db + gain_db(end) - far_loss_db);
}

void physics_measure(struct world *world, struct end *end)
{
	world->daily_swing_c = (1.5 * fmin(world->noise, 1) + 15 * world->wander_db) *
			       sin(2 * M_PI * (double)(world->now % DAY) / DAY);
	end->measured_temperature_c = temperature_of(world, end) + jitter(world, 0.03);
	end->voltage_v = SUPPLY_V - ramp_at(&end->sag_v, world->now) + jitter(world, 0.002);
	end->firmware_fault = end->hung;
	end->lol = end->slipped;
	end->tx_lol = end->host_slipped;
	end->slipped = end->host_slipped = 0;
	end->los = end->mpi = end->tx_fault = end->tx_los = 0;
	end->ber = end->host_ber = 0;
	for (unsigned i = 0; i < end->lane_count; i++) {
		measure_transmitter(world, end, i);
		measure_receiver(world, end, i);
	}
	end->ber = end->forced_ber ?: end->ber;
	memory_latch(end);
}

/* Once in 30 s at the limit, and ten times less often for each 0.4 dB above it. */
static bool slips(struct world *world, double snr_db, double seconds)
{
	return snr_db < LOCK_SNR_DB + 1 &&
	       chance_uniform(&world->random) <
		       -expm1(-seconds / 30 * pow(10, 2.5 * (LOCK_SNR_DB - snr_db)));
}

void physics_slip(struct world *world, struct end *end, double seconds)
{
	if (end->upsets_per_second)
		end->upset =
			chance_uniform(&world->random) < -expm1(-seconds * end->upsets_per_second);
	for (unsigned i = 0; world->noise && is_used(end, i); i++) {
		const struct lane *lane = &end->lanes[i];

		if (lane->snr_db && !lane->forced_snr_db)
			end->slipped |= (uint32_t)slips(world, lane->snr_db, seconds) << i;
		end->host_slipped |= (uint32_t)slips(world, lane->measured_host_snr_db, seconds)
				     << i;
	}
}

/* Fibers move and connectors creep: each lane's loss is a random walk that is pulled back. */
void physics_wander(struct world *world, struct end *end, double seconds)
{
	double kept = exp(-seconds / WANDER_SECONDS);

	for (unsigned i = 0; wander_of(world, end) && i < end->lane_count; i++)
		end->lanes[i].wander_db =
			kept * end->lanes[i].wander_db +
			world->wander_db * sqrt(1 - kept * kept) * chance_normal(&world->random);
}

/* Each wrong bit spoils a block of the line code, and a frame if one is passing. */
static void count_bare_errors(struct world *world, struct end *end, double errors)
{
	uint64_t in_frames = chance_poisson(&world->random, errors * end->load);

	end->counters.crc_errors += in_frames;
	end->counters.symbol_errors +=
		in_frames + chance_poisson(&world->random, errors * (1 - end->load));
}

/* Independent errors: the symbol errors of a codeword are binomial. */
static void count_codewords(struct world *world, struct end *end, double bits, double ber)
{
	struct zfsim_counters *counters = &end->counters;
	unsigned symbols = end->cable->fec == FEC_RS528 ? 528 : 544;
	unsigned correctable = (symbols - 514) / 2;
	double codewords = bits / (10 * symbols);
	double symbol_error = -expm1(10 * log1p(-ber));
	double chance = exp(symbols * log1p(-symbol_error));
	uint64_t spoiled = 0;

	for (unsigned errors = 1; errors < 2 * ZFSIM_FEC_BINS; errors++) {
		chance *= (symbols - errors + 1.0) / errors * symbol_error / (1 - symbol_error);
		if (chance * codewords < 1e-9 && chance < 1e-12 && errors > symbol_error * symbols)
			break;

		uint64_t count = chance_poisson(&world->random, chance * codewords);

		spoiled += count;
		if (errors > correctable) {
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

/* A bad electrical lane is bad towards the NIC as well. */
void physics_count(struct world *world, struct end *end, double seconds)
{
	enum fec fec = end->cable->fec;
	double bits = seconds * end->cable->gbps * (fec == FEC_RS544 ? 1.0625e9 : 1.03125e9);
	double ber = fmin(end->ber + end->host_ber, 0.1);

	if (fec == FEC_NONE)
		count_bare_errors(world, end, bits * ber);
	else
		count_codewords(world, end, bits, ber);
	if (end->pauses_per_second) {
		end->counters.pfc_pauses +=
			chance_poisson(&world->random, end->pauses_per_second * seconds);
		end->counters.pauses = end->counters.pfc_pauses;
	}
}
