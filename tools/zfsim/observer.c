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
		      { FLAG_RX_LOL, 148 },
		      { FLAG_TX_LOS, 136 },
		      { FLAG_TX_LOL, 137 },
		      { FLAG_TX_FAULT, 135 } };
	struct registers *registers = &end->registers;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		for (unsigned bank = 0; bank < 2; bank++) {
			uint8_t *latched = &registers->lane_flags[bank][flags[i].offset - 134];

			reading_raise(reading, flags[i].flag, (uint32_t)*latched << 8 * bank);
			*latched = 0;
		}
	reading_raise(reading, FLAG_FIRMWARE_FAULT, registers->module_flags[0] & 0x02);
	registers->module_flags[0] = 0;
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
	bool has_vdm = end->kind != OPTIC_PLAIN;

	set(reading, METRIC_TEMPERATURE, 0, end->measured_temperature_c);
	set(reading, METRIC_VOLTAGE, 0, end->voltage_v);
	read_light(end, reading);
	read_flags(end, reading);
	/* Without VDM, the SNR has to be selected by a write. */
	for (unsigned i = 0; i < end->lane_count && (has_vdm || cable->personality == ZFSIM_FULL);
	     i++) {
		set(reading, METRIC_MEDIA_SNR, i, end->lanes[i].snr_db ?: NAN);
		set(reading, METRIC_HOST_SNR, i, end->lanes[i].measured_host_snr_db ?: NAN);
	}
	if (has_vdm) {
		set(reading, METRIC_MEDIA_BER, 0, end->lol ? NAN : end->ber);
		set(reading, METRIC_HOST_BER, 0, end->tx_lol ? NAN : end->host_ber);
	}
}

static void read_counters(const struct end *end, struct reading *reading)
{
	const struct zfsim_counters *counters = &end->counters;

	set(reading, METRIC_FEC_BITS, 0, (double)counters->corrected_bits);
	set(reading, METRIC_FEC_LOST, 0, (double)counters->uncorrectable_blocks);
	for (unsigned bin = 0; bin < ZFSIM_FEC_BINS; bin++)
		set(reading, METRIC_FEC_BINS, bin, (double)counters->bins[bin]);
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

	if (end->kind != OPTIC_NONE)
		read_optic(cable, end, record_part(record, PART_LOCAL));
	read_counters(end, record_part(record, PART_LOCAL));
	if (type == RECORD_SAMPLE && observer->script->with_far && !end->peer->silent &&
	    end->peer->kind != OPTIC_NONE)
		read_light(end->peer, record_part(record, PART_FAR));
	emit(world, record);
}

static struct transceiver *describe_module(const struct end *end)
{
	CLEANUP(json_decref) json_t *thresholds = must(json_object());
	CLEANUP(free) char *part = must_format("SIM-800G-DR%u", end->lane_count);
	CLEANUP(free) char *firmware = must_format("%u.%u", end->firmware[0], end->firmware[1]);

	for (size_t i = 0; i < ARRAY_SIZE(optic_limits); i++) {
		json_t *limits = must(json_object());

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			json_put_number(limits, limit_names[limit], optic_limits[i].values[limit]);
		json_put(thresholds, metric_table[optic_limits[i].metric].name, limits);
	}
	return codec_clone(&transceiver_schema,
			   &(struct transceiver){ .standard = "cmis",
						  .vendor = "ZFSIM",
						  .part = part,
						  .serial = end->serial,
						  .firmware = firmware,
						  .state = MODULE_READY,
						  .media_lane_count = end->lane_count,
						  .host_lane_count = end->lane_count,
						  .thresholds = thresholds });
}

static void emit_port(const struct world *world, const struct cable *cable)
{
	const struct end *end = &cable->ends[0];
	struct record *record = record_of(world, end, RECORD_PORT);

	record->port = (struct port_record){
		.speed_mbps = 800000,
		.lane_count = MIN(end->lane_count, 8),
		.fec = FEC_RS544,
		.link = cable->up ? LINK_UP : LINK_DOWN,
		.module = end->kind == OPTIC_NONE ? must_calloc(1, sizeof(struct transceiver))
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

	struct record *record =
		record_of(world, &cable->ends[0], cable->up ? RECORD_LINK_UP : RECORD_LINK_DOWN);

	record->link.timing = TIMING_EDGE;
	record->link.down_ms =
		(maybe_number){ (double)(world->now - cable->down_at) / MILLISECOND, cable->up };
	emit(world, record);
	if (!cable->up)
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
		emit_port(world, world->cables[i]);
	}
}

static void run_step(struct script *script)
{
	struct end *end = script_peek_end(script);
	const struct cable *cable = script->world->cables[end->counters.port / 2];
	struct end before = cable->ends[0];

	script_run_next(script);
	end = end == &cable->ends[0] ? end : end->peer;
	if (!text_equal(before.serial, end->serial) || before.firmware[0] != end->firmware[0] ||
	    before.kind != end->kind)
		emit_port(script->world, cable);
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
			run_step(script);
	} while (world->now < observer->sample_at);

	for (size_t i = 0; i < world->cable_count; i++)
		emit_reading(world, world->cables[i], RECORD_SAMPLE);
	observer->sample_at += script->interval;
}
