// SPDX-License-Identifier: GPL-2.0-or-later
#include "readings.h"

#include <inttypes.h>

#include "model/summary.h"

#define LANES_IN_A_ROW 8

struct reading *reading_of(const json_t *object)
{
	struct reading *reading = must_calloc(1, sizeof(*reading));
	struct error ignored;

	(void)reading_from_json(reading, object, &ignored);
	return reading;
}

double series_value(const json_t *element, const char *statistic, size_t step)
{
	const json_t *value = json_array_get(json_object_get(element, statistic), step);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t series_count(const json_t *reply, const char *events, size_t step)
{
	return json_integer_value(json_array_get(json_object_get(reply, events), step));
}

double least_span(enum metric metric)
{
	return metric == METRIC_VOLTAGE || metric == METRIC_AUX_VOLTAGE ? 0.1 : 2;
}

unsigned row_length(unsigned lanes)
{
	return lanes > ASSUMED_LANES ? LANES_IN_A_ROW : ASSUMED_LANES;
}

struct short_text row_name(enum metric metric, unsigned first, unsigned lanes)
{
	struct short_text name = { "" };

	if (lanes > row_length(lanes))
		TEXT_APPEND(name.text, ", %ss %u-%u", metric_element_name(metric), first + 1,
			    MIN(first + LANES_IN_A_ROW, lanes));
	return name;
}

const json_t *thresholds_of(const json_t *object)
{
	return json_object_get(json_object_get(object, "module"), "thresholds");
}

double limit_of(const json_t *thresholds, enum metric metric, enum limit limit)
{
	return json_get_number(json_object_get(thresholds, metric_table[metric].name),
			       limit_names[limit]);
}

enum colour colour_of_value(const json_t *thresholds, enum metric metric, double value)
{
	if (value > limit_of(thresholds, metric, LIMIT_HIGH_ALARM) ||
	    value < limit_of(thresholds, metric, LIMIT_LOW_ALARM))
		return COLOUR_RED;
	return value > limit_of(thresholds, metric, LIMIT_HIGH_WARNING) ||
			       value < limit_of(thresholds, metric, LIMIT_LOW_WARNING)
		       ? COLOUR_AMBER
		       : COLOUR_NONE;
}

struct safe_text describe_thresholds(const json_t *thresholds, enum metric metric)
{
	struct safe_text out = { "" };

	for (int high = LIMIT_HIGH_WARNING; high >= 0; high -= 2) {
		double above = limit_of(thresholds, metric, high),
		       below = limit_of(thresholds, metric, high + 1);

		if (isnan(above) && isnan(below))
			continue;
		TEXT_APPEND(out.text, "%s%s ", out.text[0] ? ", " : "", high ? "warning" : "alarm");
		if (isnan(above) || isnan(below))
			TEXT_APPEND(out.text, "%s %s", isnan(above) ? "below" : "above",
				    metric_format(metric, isnan(above) ? below : above).text);
		else
			TEXT_APPEND(out.text, "outside %s..%s", metric_format(metric, below).text,
				    metric_format(metric, above).text);
	}
	return out;
}

static struct safe_text interface_name(const json_t *application, const char *side)
{
	int64_t code = json_get_integer(application, safe_format("%s_code", side).text, 0);

	return text_at(application, side, safe_format("%s code %02" PRIX64 "h", side, code).text);
}

static void report_applications(const json_t *module)
{
	JSON_EACH(application, json_object_get(module, "applications")) {
		/* Other tools name only the one that is in use. */
		if (!json_object_get(application, "host") &&
		    !json_object_get(application, "host_code")) {
			report_text("Application", json_get_text(application, "media"));
			continue;
		}
		report_field(application_index ? "" : "Applications", "%zu: %s to %s%s",
			     application_index + 1, interface_name(application, "host").text,
			     interface_name(application, "media").text,
			     json_get_flag(application, "active") ? " (active)" : "");
	}
	JSON_EACH(path, json_object_get(module, "data_paths")) {
		lane_set lanes = lanes_at(path, "host_lanes");

		if (lanes)
			report_field(path_index ? "" : "Data paths",
				     "%zu: %s, application %" PRId64 " on host lanes %d-%d",
				     path_index + 1, text_at(path, "state", "unknown").text,
				     json_get_integer(path, "application", 0),
				     (int)lanes_next(lanes, 0) + 1,
				     MAX_LANES - __builtin_clzll(lanes));
	}
}

void report_module(const json_t *module)
{
	struct safe_text identity = { "" }, type = { "" }, state = { "" };

	if (!json_get_text(module, "standard") && !json_get_text(module, "part") &&
	    !json_get_text(module, "serial"))
		return;
	add_part(&identity, "", module, "vendor");
	add_part(&identity, "", module, "part");
	add_part(&identity, "serial ", module, "serial");
	report_field("Module", "%s%s", identity.text[0] ? identity.text : "identity unknown",
		     json_get_flag(module, "suspect") ? " (suspect)" : "");

	add_part(&type, "", module, "form");
	add_part(&type, "", module, "kind");
	add_part(&type, "", module, "standard");
	if (json_get_text(module, "version"))
		TEXT_APPEND(type.text, " %s", text_at(module, "version", "").text);
	if (json_get_integer(module, "host_lane_count", 0))
		TEXT_APPEND(type.text, "%slanes: %" PRId64 " host, %" PRId64 " media",
			    type.text[0] ? ", " : "",
			    json_get_integer(module, "host_lane_count", 0),
			    json_get_integer(module, "media_lane_count", 0));
	report_text("Type", type.text);

	add_part(&state, "", module, "state");
	add_part(&state, "cause: ", module, "fault_cause");
	add_part(&state, "firmware ", module,
		 json_get_text(module, "firmware_running") ? "firmware_running" : "firmware");
	add_part(&state, "standby ", module, "firmware_standby");
	if (state.text[0])
		report_field("State", "%s", state.text);
	report_applications(module);
}

static bool is_by_lane(enum metric metric)
{
	return metric_table[metric].scope == SCOPE_MEDIA_LANE ||
	       metric_table[metric].scope == SCOPE_HOST_LANE;
}

static void report_row(const struct reading *reading, const json_t *thresholds, enum metric metric,
		       unsigned first)
{
	struct safe_text values = { "" }, limits = describe_thresholds(thresholds, metric);
	unsigned length = reading->length[metric];
	struct short_text name = row_name(metric, first, length);
	enum colour worst = COLOUR_NONE;

	if (name.text[0] && !first)
		report_field(metric_table[metric].label, "%s", limits.text);
	for (unsigned i = first; i < MIN(length, first + row_length(length)); i++) {
		double value = reading_get(reading, metric, i);
		enum colour colour = colour_of_value(thresholds, metric, value);

		TEXT_APPEND(values.text, "%s%s%s", i > first ? "  " : "",
			    metric_format_with_unit(metric, value).text, colour ? "!" : "");
		worst = MAX(worst, colour);
	}
	if (name.text[0])
		report_field(safe_format(" %s", name.text + 1).text, "%s%s%s", colour_on(worst),
			     values.text, colour_off());
	else
		report_field(metric_table[metric].label, "%s%-*s%s%s%s%s", colour_on(worst),
			     limits.text[0] ? 10 : 0, values.text, colour_off(),
			     colour_on(COLOUR_DIM), limits.text, colour_off());
}

/* The metrics that are not in the table of lanes. */
static void report_others(const struct reading *reading, const json_t *thresholds, bool from_optic)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		unsigned length = reading->length[metric];

		if (metric_is_from_optic(metric) != from_optic || is_by_lane(metric) ||
		    metric == METRIC_FEC_BINS)
			continue;
		for (unsigned first = 0; first < length; first += row_length(length))
			report_row(reading, thresholds, metric, first);
	}
}

/* A row for each metric, since there are more of those than fit side by side. */
static void report_lanes(const struct reading *reading, const json_t *thresholds)
{
	unsigned lanes = 0;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		lanes = MAX(lanes, is_by_lane(metric) ? reading->length[metric] : 0U);

	for (unsigned first = 0; first < lanes; first += LANES_IN_A_ROW) {
		unsigned end = MIN(lanes, first + LANES_IN_A_ROW);

		printf("\n%-*s", LABEL_WIDTH - 2, "Lane");
		for (unsigned lane = first; lane < end; lane++)
			printf("%*u", lane == first ? 6 : 7, lane + 1);
		putchar('\n');

		for (int metric = 0; metric < METRIC_COUNT; metric++) {
			if (reading->length[metric] <= first || !is_by_lane(metric))
				continue;
			printf("%-*s", LABEL_WIDTH - 2,
			       safe_format("%s (%s)", metric_table[metric].label,
					   metric_shown_unit(metric))
				       .text);
			for (unsigned lane = first; lane < MIN(reading->length[metric], end);
			     lane++) {
				double value = reading_get(reading, metric, lane);
				enum colour colour = colour_of_value(thresholds, metric, value);

				printf("%s%6s%s%s", colour_on(colour),
				       metric_format(metric, value).text, colour ? "!" : " ",
				       colour_off());
			}
			putchar('\n');
		}
	}
	if (lanes)
		putchar('\n');
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct safe_text limits = describe_thresholds(thresholds, metric);

		if (limits.text[0] && reading->length[metric] && is_by_lane(metric))
			report_field(safe_format("%s limits", metric_table[metric].label).text,
				     "%s", limits.text);
	}
}

static void report_histogram(const struct reading *reading)
{
	unsigned length = reading->length[METRIC_FEC_BINS];

	while (length > 1 && !(reading_get(reading, METRIC_FEC_BINS, length - 1) > 0))
		length--;
	for (unsigned bin = 0; bin < length; bin++)
		if (!isnan(reading_get(reading, METRIC_FEC_BINS, bin)))
			report_field(bin ? "" : "FEC histogram", "%2u symbol errors: %.0f%s", bin,
				     reading_get(reading, METRIC_FEC_BINS, bin),
				     bin ? "" : " codewords");
}

static bool is_shown_already(const json_t *slot)
{
	return metric_by_name(json_get_text(slot, "name")) >= 0 &&
	       !json_array_size(json_object_get(slot, "flags"));
}

/* What the metrics above do not cover: a line for each type, with its instances in order. */
static void report_other_vdm(const json_t *slots)
{
	const char *label = "Other VDM";

	for (int64_t type = 1; type < 256; type++) {
		struct safe_text line = { "" };

		JSON_EACH(slot, slots) {
			const char *name = json_get_text(slot, "name");
			double value = json_get_number(slot, name ? "value" : "raw");
			struct summary flags = summary_of_texts(json_object_get(slot, "flags"));

			if (json_get_integer(slot, "type", 0) != type || is_shown_already(slot) ||
			    isnan(value))
				continue;
			if (!line.text[0] && name)
				TEXT_APPEND(line.text, "%s:", text_at(slot, "name", "").text);
			else if (!line.text[0])
				TEXT_APPEND(line.text, "type %" PRId64 ", raw:", type);
			TEXT_APPEND(line.text, name ? " %.4g" : " %.0f", value);
			if (flags.text[0])
				TEXT_APPEND(line.text, " (lane %" PRId64 ": %s)",
					    json_get_integer(slot, "lane", 1), flags.text);
		}
		if (line.text[0]) {
			report_field(label, "%s", line.text);
			label = "";
		}
	}
}

static void report_flags(const struct reading *reading)
{
	const char *label = "Flags";

	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (reading->flags[flag]) {
			report_field(label,
				     flag_table[flag].scope == SCOPE_MODULE ? "%s%.0s" : "%s %s",
				     flag_table[flag].name, text_lanes(reading->flags[flag]).text);
			label = "";
		}
	if (*label && reading->flag_read[FLAG_RX_LOS])
		report_field(label, "none");
}

void report_readings(const json_t *object)
{
	const json_t *thresholds = thresholds_of(object);
	CLEANUP(free) struct reading *reading = reading_of(object);

	report_flags(reading);
	report_lanes(reading, thresholds);
	report_others(reading, thresholds, true);
	report_other_vdm(json_object_get(json_object_get(object, "module"), "vdm"));
	if (reading_has_optic(reading) &&
	    (reading->length[METRIC_FEC_BITS] || reading->length[METRIC_CRC_ERRORS]))
		putchar('\n');
	report_others(reading, thresholds, false);
	report_histogram(reading);
}
