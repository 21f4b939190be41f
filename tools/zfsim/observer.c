// SPDX-License-Identifier: GPL-2.0-or-later
#include "observer.h"

#include <math.h>

#include "base/text.h"
#include "chance.h"
#include "memory_map.h"

static struct record *record_of(const struct world *world, const struct end *end,
				enum record_type type)
{
	const struct observer *observer = world->context;
	struct origin origin = {};

	TEXT_COPY(origin.port, end->name);
	return record_new(type, &origin,
			  (struct moment_us){ .wall = observer->script->start + world->now });
}

static void emit(const struct world *world, struct record *stolen)
{
	const struct observer *observer = world->context;

	if (!observer->is_off)
		observer->emit(observer->context, stolen);
	record_free(stolen);
}

/* Rounded to the step of the register, as a module would give it. */
static void set(struct reading *reading, enum metric metric, unsigned index, double value)
{
	int steps = metric_table[metric].steps;

	reading_set(reading, metric, index, steps > 0 ? round(value * steps) / steps : value);
}

/* Reading a latched flag clears it. */
static void read_flags(struct end *end, struct reading *reading)
{
	static const struct {
		enum flag flag;
		unsigned offset;
	} flags[] = { { FLAG_RX_LOS, 147 },
		      { FLAG_TX_LOS, 136 },
		      { FLAG_TX_FAULT, 135 },
		      { FLAG_RX_LOL, 148 },
		      { FLAG_TX_LOL, 137 } };
	struct registers *registers = &end->registers;
	/* A linear optic recovers no clock, so it has no lock to lose. */
	size_t count = ARRAY_SIZE(flags) - (end->cable->medium == MEDIUM_LPO ? 2 : 0);

	for (size_t i = 0; i < count; i++)
		for (unsigned bank = 0; bank < 2; bank++) {
			uint8_t *latched = &registers->lane_flags[bank][flags[i].offset - 134];

			reading_raise(reading, flags[i].flag, (uint32_t)*latched << 8 * bank);
			*latched = 0;
		}
	reading_raise(reading, FLAG_FIRMWARE_FAULT, registers->module_flags[0] & 0x02);
	registers->module_flags[0] = 0;
}

static bool has_light(const struct end *end)
{
	return end->kind != OPTIC_NONE && is_optical(optic_models[end->kind].medium);
}

static void read_light(const struct end *end, struct reading *reading)
{
	for (unsigned i = 0; i < end->lane_count; i++) {
		set(reading, METRIC_TX_POWER, i, end->lanes[i].tx_mw);
		set(reading, METRIC_RX_POWER, i, end->lanes[i].rx_mw);
		set(reading, METRIC_TX_BIAS, i, end->lanes[i].measured_bias_ma);
	}
}

static void read_optic(const struct cable *cable, struct end *end, struct reading *reading)
{
	const struct optic_model *model = &optic_models[end->kind];
	/* Without VDM, the SNR has to be selected by a write. */
	bool has_snr = model->has_vdm || (!model->is_nrz && model->medium != MEDIUM_LPO &&
					  cable->personality == ZFSIM_FULL);

	if (end->kind == OPTIC_NONE || model->medium == MEDIUM_PASSIVE_COPPER)
		return;
	set(reading, METRIC_TEMPERATURE, 0, end->measured_temperature_c);
	set(reading, METRIC_VOLTAGE, 0, end->voltage_v);
	if (has_light(end))
		read_light(end, reading);
	read_flags(end, reading);
	for (unsigned i = 0; i < end->lane_count && has_snr; i++) {
		set(reading, METRIC_MEDIA_SNR, i, end->lanes[i].snr_db ?: NAN);
		set(reading, METRIC_HOST_SNR, i, end->lanes[i].measured_host_snr_db ?: NAN);
	}
	if (model->has_vdm) {
		uint32_t counted = cable->resilient && cable->up ? 0 : end_lanes(end);

		set(reading, METRIC_MEDIA_BER, 0, end->lol & counted ? NAN : end->ber);
		set(reading, METRIC_HOST_BER, 0, end->tx_lol & counted ? NAN : end->host_ber);
	}
}

static void read_counters(const struct end *end, struct reading *reading)
{
	const struct zfsim_counters *counters = &end->counters;
	enum fec fec = end->cable->fec;

	if (fec != FEC_NONE) {
		set(reading, METRIC_FEC_BITS, 0, (double)counters->corrected_bits);
		set(reading, METRIC_FEC_LOST, 0, (double)counters->uncorrectable_blocks);
		for (unsigned bin = 0; bin < (fec == FEC_RS528 ? 8 : ZFSIM_FEC_BINS); bin++)
			set(reading, METRIC_FEC_BINS, bin, (double)counters->bins[bin]);
	} else if (end->cable->personality != ZFSIM_ICE) {
		set(reading, METRIC_SYMBOL_ERRORS, 0, (double)counters->symbol_errors);
	}
	set(reading, METRIC_CRC_ERRORS, 0, (double)counters->crc_errors);
	set(reading, METRIC_PFC_RX, 0, (double)counters->pfc_pauses);
	if (end->pcie_errors)
		set(reading, METRIC_PCIE_CORRECTED, 0, (double)end->pcie_errors);
}

static void emit_reading(const struct world *world, struct cable *cable, enum record_type type)
{
	const struct observer *observer = world->context;
	struct end *end = &cable->ends[0];
	struct record *record = record_of(world, end, type);

	read_optic(cable, end, record_part(record, PART_LOCAL));
	read_counters(end, record_part(record, PART_LOCAL));
	if (type == RECORD_SNAPSHOT && end->remote_fault && cable->personality != ZFSIM_BNXT &&
	    cable->personality != ZFSIM_ICE) {
		record->snapshot.reason_code = REASON_LINK_TRAINING;
		record->snapshot.remote_fault = true;
		record->snapshot.reason = must(strdup("link training failed (remote fault)"));
	}
	if (type == RECORD_SAMPLE && observer->script->with_far && !end->peer->silent &&
	    has_light(end->peer))
		read_light(end->peer, record_part(record, PART_FAR));
	emit(world, record);
}

static struct transceiver *describe_module(const struct end *end)
{
	const struct optic_model *model = &optic_models[end->kind];
	CLEANUP(json_decref) json_t *thresholds = must(json_object());
	CLEANUP(json_decref) json_t *extra = NULL;
	CLEANUP(free) char *firmware = must_format("%u.%u", end->firmware[0], end->firmware[1]);
	/* The first two are of the temperature and the supply. */
	size_t monitors = has_light(end)		? ARRAY_SIZE(optic_limits)
			  : model->medium == MEDIUM_AEC ? 2
							: 0;
	int path = MIN(model->lanes, 8);

	if (model->media)
		extra = json_pack("{s[{si ss ss si si sb}]}", "applications", "number", 1, "host",
				  model->host, "media", model->media, "host_lane_count", path,
				  "media_lane_count", path, "active", true);
	for (size_t i = 0; i < monitors; i++) {
		json_t *limits = must(json_object());

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			json_put_number(limits, limit_names[limit], optic_limits[i].values[limit]);
		json_put(thresholds, metric_table[optic_limits[i].metric].name, limits);
	}
	return codec_clone(&transceiver_schema,
			   &(struct transceiver){ .extra = extra,
						  .standard = model->standard,
						  .kind = model->medium,
						  .vendor = "ZFSIM",
						  .part = model->part,
						  .serial = end->serial,
						  .firmware = firmware,
						  .state = MODULE_READY,
						  .media_lane_count = end->lane_count,
						  .host_lane_count = end->lane_count,
						  .thresholds = thresholds });
}

static void emit_port(const struct world *world, const struct cable *cable, enum port_change change)
{
	static const char *const drivers[ZFSIM_PERSONALITIES] = { "zfsim", "zfsim-mlx5",
								  "zfsim-bnxt", "zfsim-ice",
								  "zfsim" };
	const struct end *end = &cable->ends[0];
	struct record *record = record_of(world, end, RECORD_PORT);

	record->port = (struct port_record){
		.change = change,
		.speed_mbps = cable->gbps * INT64_C(1000),
		.lane_count = MIN(__builtin_popcount(end_lanes(end)), 8),
		.fec = cable->fec,
		.driver = must(strdup(drivers[cable->personality])),
		.link = end->vanished ? LINK_ABSENT
			: cable->up   ? LINK_UP
				      : LINK_DOWN,
		.missing = end->vanished,
		.pcie = end->vanished ? NULL : codec_clone(&pcie_schema, &end->pcie),
		.module = end->kind == OPTIC_NONE || end->vanished
				  ? must_calloc(1, sizeof(struct transceiver))
				  : describe_module(end),
	};
	emit(world, record);
}

static void on_wire(struct world *world, size_t index)
{
	struct observer *observer = world->context;
	struct cable *cable = world->cables[index];

	if (observer->up[index] == cable->up)
		return;
	observer->up[index] = cable->up;
	if (cable->ends[0].vanished || observer->is_returning)
		return;

	struct record *record =
		record_of(world, &cable->ends[0], cable->up ? RECORD_LINK_UP : RECORD_LINK_DOWN);

	record->link.timing = TIMING_EDGE;
	record->link.planned = cable->reconfigured;
	record->link.down_ms =
		(maybe_number){ (double)(world->now - cable->down_at) / MILLISECOND, cable->up };
	emit(world, record);
	if (!cable->up && !cable->reconfigured)
		emit_reading(world, cable, RECORD_SNAPSHOT);
}

static void ignore_wire(struct world *world, size_t index)
{
}

void observer_start(struct observer *observer)
{
	struct world *world = observer->script->world;

	world->context = observer;
	world->on_wire = ignore_wire;
	world_advance(world, 0);
	world->on_wire = on_wire;
	for (size_t i = 0; i < world->cable_count; i++) {
		observer->up[i] = world->cables[i]->up;
		emit_port(world, world->cables[i], CHANGE_NONE);
	}
}

static void emit_command(struct observer *observer, const struct step *step)
{
	const struct world *world = observer->script->world;
	struct record *record = record_of(world, step->end, RECORD_COMMAND);
	struct command_record *command = &record->command;

	command->id = must_format("%016x", ++observer->commands);
	if (step->verb == MAINTENANCE) {
		command->command = COMMAND_MAINTENANCE;
		command->reason = must(strdup("repair"));
		command->since = (maybe_time)KNOWN(record->at.wall);
		command->until =
			(maybe_time)KNOWN(record->at.wall + (int64_t)step_value(step, FOR, HOUR));
	} else if (step->verb == REPAIR) {
		command->command = COMMAND_REPAIR;
		command->did = (enum repair_step)step->values[DID];
	} else if (step->verb == VERIFY) {
		command->command = COMMAND_VERIFY;
		command->for_s = (maybe_number)KNOWN(step_value(step, FOR, 10 * MINUTE) / SECOND);
	} else {
		command->command = COMMAND_RESTORE;
	}
	emit(world, record);
}

/* A daemon that reads the far end says so when it finds another serial there. */
static void emit_far_swap(const struct observer *observer, const struct end *end)
{
	const struct world *world = observer->script->world;
	struct record *record = record_of(world, end, RECORD_FAR_END);

	record->far_end.recabled = must_format("the far optic is now serial %s", end->peer->serial);
	record->far_end.module = codec_clone(&transceiver_schema,
					     &(struct transceiver){ .serial = end->peer->serial });
	emit(world, record);
}

static void reboot(struct observer *observer, bool is_over)
{
	const struct world *world = observer->script->world;

	if (!observer->is_off)
		observer->off_since = observer->script->start + world->now;
	observer->is_off = !is_over;
	for (size_t i = 0; is_over && i < world->cable_count; i++) {
		struct record *record = record_of(world, &world->cables[i]->ends[0], RECORD_GAP);

		record->gap = (struct gap_record){ .since = KNOWN(observer->off_since),
						   .why_code = GAP_DAEMON_STOPPED,
						   .why = must(strdup("daemon stopped")) };
		emit(world, record);
		emit_port(world, world->cables[i], CHANGE_FOUND);
	}
}

static void run_step(struct observer *observer)
{
	struct script *script = observer->script;
	const struct step step = *script_peek(script);
	const struct cable *cable = step.end->cable;
	const struct end *end = &cable->ends[0], before = *end;

	observer->is_returning = end->vanished;
	script_run_next(script);
	observer->is_returning = false;
	if (script->with_far && step.end == end && step.begun &&
	    step.values[DID] == DO_REPLACE_FAR_OPTIC)
		emit_far_swap(observer, end);

	if (step.verb >= MAINTENANCE)
		emit_command(observer, &step);
	else if (step.verb == REBOOT)
		reboot(observer, step.begun);
	else if (before.vanished != end->vanished)
		emit_port(script->world, cable, end->vanished ? CHANGE_REMOVED : CHANGE_FOUND);
	else if (end->vanished)
		return;
	else if (step.verb == MODE || step.verb == PCIE)
		emit_port(script->world, cable, CHANGE_MODE);
	else if (!text_equal(before.serial, end->serial) ||
		 before.firmware[0] != end->firmware[0] || before.kind != end->kind)
		emit_port(script->world, cable, CHANGE_NONE);
	if (step.verb == REPAIR && step.begun && step.end == end)
		emit_command(observer, &step);
}

/* A link does not wait for the next sample to fail, or to come back. */
static int64_t next_moment(const struct observer *observer)
{
	struct world *world = observer->script->world;
	int64_t next = MIN(observer->sample_at, script_next(observer->script));

	for (size_t i = 0; i < world->cable_count; i++) {
		const struct cable *cable = world->cables[i];
		int64_t due = cable->retrained_at > world->now ? cable->retrained_at : NEVER;

		if (due == NEVER && cable->ailing && cable->up)
			due = world->now + SECOND + (int64_t)(chance_uniform(&world->random) * 4e6);
		next = MIN(next, due);
	}
	return next;
}

void observer_sample(struct observer *observer)
{
	struct script *script = observer->script;
	struct world *world = script->world;

	do {
		world_advance(world, next_moment(observer));
		while (script_next(script) <= world->now)
			run_step(observer);
	} while (world->now < observer->sample_at);

	for (size_t i = 0; i < world->cable_count; i++)
		if (!world->cables[i]->ends[0].vanished)
			emit_reading(world, world->cables[i], RECORD_SAMPLE);
	observer->sample_at += script->interval;
}
