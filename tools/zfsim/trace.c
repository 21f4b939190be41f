// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <time.h>

#include "memory_map.h"
#include "model/record.h"
#include "model/text.h"
#include "modes.h"

/* A trace is millions of samples, so each is written straight into a buffer, with no JSON tree. */
struct line {
	char text[8192];
	size_t length;
};

static void put_text(struct line *line, const char *text)
{
	size_t length = strlen(text);

	memcpy(line->text + line->length, text, length);
	line->length += length;
}

/* `scaled` / 10^decimals. */
static void put_fixed(struct line *line, int64_t scaled, int decimals)
{
	char digits[32], *at = digits + sizeof(digits);
	uint64_t rest = llabs(scaled);

	while (decimals && rest % 10 == 0) {
		rest /= 10;
		decimals--;
	}
	*--at = '\0';
	for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
		if (place && place == decimals)
			*--at = '.';
		*--at = (char)('0' + rest % 10);
	}
	if (scaled < 0)
		*--at = '-';
	put_text(line, at);
}

/* Rounded to the step of the register, as a module would give it. */
static void put_value(struct line *line, enum metric metric, double value)
{
	int steps = metric_table[metric].steps, exponent;

	if (isnan(value)) {
		put_text(line, "null");
	} else if (steps == RATIO) {
		put_fixed(line, decimal_split(value, 3, &exponent), 0);
		put_text(line, "e");
		put_fixed(line, exponent, 0);
	} else if (steps == COUNTER) {
		put_fixed(line, (int64_t)value, 0);
	} else {
		put_fixed(line, llround(value * steps) * (100000000 / steps), 8);
	}
}

static void put_metric(struct line *line, enum metric metric, const double *values, size_t count)
{
	put_text(line, line->text[line->length - 1] == '{' ? "\"" : ",\"");
	put_text(line, metric_table[metric].name);
	put_text(line, metric_is_array(metric) ? "\":[" : "\":");
	for (size_t i = 0; i < count; i++) {
		put_text(line, i ? "," : "");
		put_value(line, metric, values[i]);
	}
	put_text(line, metric_is_array(metric) ? "]" : "");
}

static void put_scalar(struct line *line, enum metric metric, double value)
{
	put_metric(line, metric, &value, 1);
}

static void put_optic(struct line *line, const struct end *end)
{
	static const enum metric metrics[] = { METRIC_TX_POWER, METRIC_RX_POWER, METRIC_TX_BIAS,
					       METRIC_MEDIA_SNR, METRIC_HOST_SNR };
	double values[ARRAY_SIZE(metrics)][MAX_LANES];

	for (size_t i = 0; i < end->lane_count; i++) {
		const struct lane *lane = &end->lanes[i];
		double own[] = { lane->tx_mw, lane->rx_mw, lane->measured_bias_ma,
				 lane->snr_db ?: NAN, lane->measured_host_snr_db };

		for (size_t metric = 0; metric < ARRAY_SIZE(metrics); metric++)
			values[metric][i] = own[metric];
	}
	put_scalar(line, METRIC_TEMPERATURE, end->measured_temperature_c);
	put_scalar(line, METRIC_VOLTAGE, end->voltage_v);
	for (size_t metric = 0; metric < ARRAY_SIZE(metrics); metric++)
		put_metric(line, metrics[metric], values[metric], end->lane_count);
	put_scalar(line, METRIC_MEDIA_BER, end->lol ? NAN : end->ber);
	put_scalar(line, METRIC_HOST_BER, end->host_ber);
}

static void put_counters(struct line *line, const struct zfsim_counters *counters)
{
	double bins[ZFSIM_FEC_BINS];

	for (size_t bin = 0; bin < ZFSIM_FEC_BINS; bin++)
		bins[bin] = (double)counters->bins[bin];
	put_scalar(line, METRIC_FEC_BITS, (double)counters->corrected_bits);
	put_scalar(line, METRIC_FEC_LOST, (double)counters->uncorrectable_blocks);
	put_metric(line, METRIC_FEC_BINS, bins, ZFSIM_FEC_BINS);
	put_scalar(line, METRIC_CRC_ERRORS, (double)counters->crc_errors);
	put_scalar(line, METRIC_PFC_RX, (double)counters->pfc_pauses);
}

/* Reading a latched flag clears it. */
static void put_flag(struct line *line, struct end *end, unsigned offset)
{
	for (unsigned lane = 0; lane < end->lane_count; lane++)
		if (end->registers.lane_flags[lane / 8][offset - 134] >> lane % 8 & 1) {
			put_text(line, line->text[line->length - 1] == '[' ? "" : ",");
			put_fixed(line, lane + 1, 0);
		}
	end->registers.lane_flags[0][offset - 134] = end->registers.lane_flags[1][offset - 134] = 0;
}

static json_t *new_record(const struct world *world, const struct end *end, const char *type)
{
	const struct script *script = world->context;
	json_t *record = must(json_object());

	json_put_text(record, "type", type);
	json_put_time(record, "time", script->start + world->now);
	json_put_text(record, "port", end->name);
	return record;
}

static void print_readings(const struct world *world, struct end *end, const char *type)
{
	CLEANUP(json_decref) json_t *head = new_record(world, end, type);
	struct line line;

	line.length = json_dumpb(head, line.text, sizeof(line.text), JSON_LINE) - 1;
	put_text(&line, ",\"metrics\":{");
	if (end->kind != OPTIC_NONE)
		put_optic(&line, end);
	put_counters(&line, &end->counters);
	if (end->kind != OPTIC_NONE) {
		put_text(&line, "},\"flags\":{\"rx_los\":[");
		put_flag(&line, end, 147);
		put_text(&line, "],\"rx_lol\":[");
		put_flag(&line, end, 148);
		put_text(&line,
			 "],\"tx_los\":[],\"tx_lol\":[],\"tx_fault\":[],\"firmware_fault\":false");
	}
	put_text(&line, "}}\n");
	fwrite(line.text, 1, line.length, stdout);
}

static json_t *describe_module(const struct end *end)
{
	json_t *module = must(json_object()), *thresholds = must(json_object());

	for (size_t i = 0; i < ARRAY_SIZE(optic_limits); i++) {
		json_t *limits = must(json_object());

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			json_put_number(limits, limit_names[limit], optic_limits[i].values[limit]);
		json_put(thresholds, metric_table[optic_limits[i].metric].name, limits);
	}
	json_put_text(module, "standard", "cmis");
	json_put_text(module, "vendor", "ZFSIM");
	json_put(module, "part", json_from_format("SIM-800G-DR%u", end->lane_count));
	json_put_text(module, "serial", end->serial);
	json_put(module, "firmware", json_from_format("%u.%u", end->firmware[0], end->firmware[1]));
	json_put_text(module, "state", "ready");
	json_put_integer(module, "media_lanes", end->lane_count);
	json_put_integer(module, "host_lanes", end->lane_count);
	json_put(module, "thresholds", thresholds);
	return module;
}

static void print_port(const struct world *world, const struct cable *cable)
{
	const struct end *end = &cable->ends[0];
	CLEANUP(json_decref) json_t *record = new_record(world, end, "port");

	json_put_integer(record, "speed_mbps", 800000);
	json_put_integer(record, "lanes", MIN(end->lane_count, 8));
	json_put_text(record, "fec", "rs544");
	json_put_text(record, "link", cable->up ? "up" : "down");
	json_put(record, "module", end->kind == OPTIC_NONE ? json_object() : describe_module(end));
	json_print_line(record, stdout);
}

static void on_wire(struct world *world, size_t index)
{
	struct cable *cable = world->cables[index];
	CLEANUP(json_decref)
	json_t *record = new_record(world, &cable->ends[0], cable->up ? "link-up" : "link-down");

	json_put_text(record, "timing", "edge");
	if (cable->up)
		json_put_number(record, "down_ms",
				(double)(world->now - cable->down_at) / MILLISECOND);
	json_print_line(record, stdout);
	if (!cable->up)
		print_readings(world, &cable->ends[0], "snapshot");
}

static void ignore_wire(struct world *world, size_t index)
{
}

static void run_steps(struct script *script, int64_t until)
{
	struct world *world = script->world;

	while (script_next(script) <= until) {
		world->now = script_next(script);

		struct end *end = script_peek_end(script), before = *end;
		const struct cable *cable = world->cables[end->counters.port / 2];

		script_run_next(script);
		if (end == &cable->ends[0] && (!text_equal(before.serial, end->serial) ||
					       before.firmware[0] != end->firmware[0]))
			print_port(world, cable);
	}
}

static void show_progress(const struct script *script, int64_t now)
{
	static time_t next;

	if (time(NULL) < next)
		return;
	if (next && isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO))
		fprintf(stderr, "\r%.0f%% of %s\033[K",
			100 * (double)now / (double)script->duration,
			duration_format(script->duration).text);
	next = time(NULL) + 1;
}

int trace(const char *scenario, struct error *error)
{
	struct world world = { .noise = 1, .on_wire = ignore_wire };
	struct script script = {
		.world = &world, .start = -1, .duration = HOUR, .interval = SECOND
	};
	int r = script_load(&script, scenario, error);

	world.context = &script;
	if (script.start < 0)
		script.start = MAX(time(NULL) * SECOND - script.duration, 0);
	if (r == 0)
		world_advance(&world, 0);
	world.on_wire = on_wire;
	for (size_t i = 0; r == 0 && i < world.cable_count; i++)
		print_port(&world, world.cables[i]);

	for (int64_t now = 0; r == 0 && now < script.duration && !ferror(stdout);
	     now += script.interval) {
		run_steps(&script, now);
		world.now = MAX(now - script.interval, 0);
		world_advance(&world, now);
		for (size_t i = 0; i < world.cable_count; i++)
			print_readings(&world, &world.cables[i]->ends[0], "sample");
		show_progress(&script, now);
	}
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	script_clear(&script);
	world_clear(&world);
	return r;
}
