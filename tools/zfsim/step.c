// SPDX-License-Identifier: GPL-2.0-or-later
#include "step.h"

#include "base/text.h"
#include "failure.h"
#include "physics.h"
#include "remedy.h"

static int64_t length_of(const struct step *step)
{
	static const int64_t defaults[VERB_COUNT] = {
		[FLAP] = 20 * MILLISECOND, [DIP] = SECOND,	  [PAUSE] = SECOND,
		[SWAP] = 2 * MINUTE,	   [REPAIR] = 2 * MINUTE, [REBOOT] = 5 * MINUTE
	};

	return (int64_t)step_value(step, FOR, (double)defaults[step->verb]);
}

/* Each time lasts its full length from when it really began, even if that was late. */
static bool repeat(struct step *step, int64_t now)
{
	int64_t length = length_of(step), period = (int64_t)step_value(step, EVERY, SECOND);

	step->begun = !step->begun;
	step->at = now + (step->begun ? length : MAX(period - length, 0));
	if (!step->begun)
		step->values[COUNT] = step_value(step, COUNT, 1) - 1;
	return step->begun || step->values[COUNT] >= 1;
}

static bool repair_later(struct step *step, int64_t now)
{
	step->verb = REPAIR;
	step->at = now + length_of(step);
	return !isnan(step->values[FOR]);
}

static void change_lane(const struct step *step, const struct world *world, unsigned index)
{
	struct lane *lane = &step->end->lanes[index];

	if (step->verb == CUT || (step->verb == FLAP && !step->begun)) {
		lane->cuts++;
	} else if (step->verb == MEND || step->verb == FLAP) {
		lane->cuts = step->verb == FLAP && lane->cuts ? lane->cuts - 1 : 0;
	} else if (step->verb == LOSS) {
		ramp_to(step->values[INSIDE] > 0 ? &lane->inner_loss_db : &lane->extra_loss_db,
			step_value(step, DB, 0), world->now, (int64_t)step_value(step, OVER, 0));
	} else if (step->verb == DIP) {
		lane->dip_db += step_value(step, DB, 3) * (step->begun ? -1 : 1);
	} else if (step->verb == SET) {
		double rx_dbm = physics_rx_dbm(world, step->end, index);

		lane->path_loss_db += rx_dbm - step_value(step, RX, rx_dbm);
		lane->launch_dbm = step_value(step, TX, lane->launch_dbm);
		lane->bias_ma = step_value(step, BIAS, lane->bias_ma);
		lane->forced_snr_db = step_value(step, SNR, lane->forced_snr_db);
	}
}

static void set_values(const struct step *step, struct end *end, int64_t now)
{
	struct zfsim_counters *counters = &end->counters;

	if (!isnan(step->values[TEMPERATURE]))
		ramp_to(&end->temperature_c, step->values[TEMPERATURE], now,
			(int64_t)step_value(step, OVER, 0));
	end->forced_ber = step_value(step, BER, end->forced_ber);
	end->load = step_value(step, LOAD, end->load);
	end->firmware[0] = (uint8_t)step_value(step, FIRMWARE, end->firmware[0]);
	end->low_power = step_value(step, LOW_POWER, end->low_power) > 0;
	end->ocp_version = (uint8_t)step_value(step, OCP, end->ocp_version);
	counters->crc_errors = (uint64_t)step_value(step, CRC, (double)counters->crc_errors);
	counters->uncorrectable_blocks =
		(uint64_t)step_value(step, LOST, (double)counters->uncorrectable_blocks);
	counters->pfc_pauses = counters->pauses =
		(uint64_t)step_value(step, PAUSES, (double)counters->pauses);
}

static void set_usual_ber(const struct step *step, const struct world *world, struct end *end)
{
	if (!isnan(step->values[USUAL_BER]))
		end->penalty_db += physics_penalty_for(world, end, step->values[USUAL_BER]);
}

static void set_mode(const struct step *step, struct cable *cable)
{
	cable->gbps = (unsigned)step_value(step, SPEED, cable->gbps);
	cable->narrowed_to = (unsigned)step_value(step, LANES, cable->narrowed_to);
	cable->fec = (enum fec)step_value(step, FEC, cable->fec);
}

/* A link trains to the best that both of its ends can do, unless it is told otherwise. */
static void set_pcie(const struct step *step, struct pcie_link *pcie)
{
	pcie->slot_width = (int64_t)step_value(step, SLOT_WIDTH, (double)pcie->slot_width);
	pcie->slot_speed_gts.value = step_value(step, SLOT_GTS, pcie->slot_speed_gts.value);
	pcie->width =
		(int64_t)step_value(step, WIDTH, (double)MIN(pcie->max_width, pcie->slot_width));
	pcie->speed_gts.value =
		step_value(step, GTS, fmin(pcie->max_speed_gts.value, pcie->slot_speed_gts.value));
}

static void set_fault(const struct step *step, struct end *end)
{
	end->fault = (struct bus_fault){
		.hang = step->values[HANG] > 0,
		.busy = step->values[BUSY] > 0,
		.no_freeze = step->values[NO_FREEZE] > 0,
		.delay = (int64_t)step_value(step, DELAY, 0),
		.khz = (int)step_value(step, KHZ, 0),
		.short_length = (int)step_value(step, SHORT, -1),
		.short_page = (int)step_value(step, PAGE, -1),
		.refused_page = (int)step_value(step, REFUSE, -1),
		.aliased_page = (int)step_value(step, ALIAS, -1),
	};
}

/* An equaliser that trains anew need not find the same optimum. */
static void train(const struct step *step, const struct world *world, struct end *end)
{
	end->mistrained_db = 0;
	if (!isnan(step->values[WORSE]))
		end->mistrained_db = physics_penalty_for(
			world, end, step->values[WORSE] * physics_ber(world, end, 0));
}

static void fail(const struct step *step, struct world *world)
{
	struct error ignored;
	struct failure failure = { .cause = failure_by_name(step->word, &ignored),
				   .form = (enum failure_form)step_value(step, FORM, FORM_LOSS),
				   .lanes = UINT32_MAX,
				   .severity = step_value(step, SEVERITY, 1),
				   .over = (int64_t)step_value(step, OVER, 0) };

	if (failure_is_of_lanes(failure.cause) || !isnan(step->values[LANE]))
		failure.lanes = ((1U << (unsigned)step_value(step, LANES, 1)) - 1)
				<< (unsigned)(step_value(step, LANE, 1) - 1);
	failure_begin(world, step->end, failure);
}

static void plug(const struct step *step, struct world *world, struct end *end)
{
	struct error ignored;

	(void)world_plug(world, end, step->optic, &ignored);
	if (step->word[0])
		memcpy(end->serial, step->word, sizeof(end->serial));
}

static bool work(struct step *step, struct world *world, enum repair_step did)
{
	if (step->begun)
		remedy_finish(world, step->end, did);
	else
		remedy_begin(step->end, did);
	return repeat(step, world->now);
}

bool step_run(struct step *step, struct world *world)
{
	struct end *end = step->end;

	if ((step->verb == FLAP && !step->begun) || step->verb == FAIL)
		train(step, world, end);
	for (unsigned lane = 0; lane < SIM_LANES; lane++)
		if (step_value(step, LANE, lane + 1) == lane + 1)
			change_lane(step, world, lane);

	switch (step->verb) {
	case FLAP:
	case DIP:
		return repeat(step, world->now);
	case PAUSE:
		end->pauses_per_second = fmax(
			end->pauses_per_second + step_value(step, RATE, 0) * (step->begun ? -1 : 1),
			0);
		return repeat(step, world->now);
	case SWAP:
		return work(step, world, DO_REPLACE_OPTIC);
	case REBOOT:
		for (size_t i = 0; i < world->cable_count; i++)
			end_reset_counters(&world->cables[i]->ends[0]);
		return repeat(step, world->now);
	case FAIL:
		fail(step, world);
		return repair_later(step, world->now);
	case VANISH:
		end->vanished = true;
		end_reset_counters(end);
		return repair_later(step, world->now);
	case REPAIR:
		if (!isnan(step->values[DID]))
			return work(step, world, (enum repair_step)step->values[DID]);
		failure_repair(world, end);
		break;
	case SET:
		set_values(step, end, world->now);
		set_usual_ber(step, world, end);
		break;
	case RESET:
		end_reset_counters(end);
		break;
	case PLUG:
		plug(step, world, end);
		break;
	case FAULT:
		set_fault(step, end);
		break;
	case MODE:
		set_mode(step, end->cable);
		world_retrain(world, end->cable);
		break;
	case PCIE:
		set_pcie(step, &end->pcie);
		break;
	default:
		break;
	}
	return false;
}

int step_lay(const struct step *step, struct world *world, struct cable *cable, struct error *error)
{
	int r = world_plug(world, &cable->ends[0], step->optic, error)
			?: world_plug(world, &cable->ends[1],
				      text_equal(step->optic, "none") ? "dr8" : step->optic, error);
	const struct optic_model *model = &optic_models[cable->ends[1].kind];

	if (r < 0)
		return r;
	cable->personality = (enum zfsim_personality)step_value(step, DRIVER, ZFSIM_FULL);
	cable->resilient = step->values[RESILIENT] > 0;
	cable->twin = step->values[TWIN] > 0;
	cable->medium = model->medium;
	cable->gbps = model->gbps;
	cable->fec = model->is_nrz ? FEC_RS528 : FEC_RS544;
	cable->mutes = step->values[MUTES] > 0;
	set_mode(step, cable);
	set_usual_ber(step, world, &cable->ends[0]);
	set_usual_ber(step, world, &cable->ends[1]);
	return 0;
}
