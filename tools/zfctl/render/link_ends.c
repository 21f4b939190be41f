// SPDX-License-Identifier: GPL-2.0-or-later
#include "link_ends.h"

#include "cli/table.h"
#include "model/far_lanes.h"
#include "model/summary.h"
#include "readings.h"
#include "verdict.h"

/* A port's description does not say when its link came back. */
#define SURELY_BACK_S 1800

double lane_loss_db(const struct reading *sender, const struct reading *receiver, unsigned lane)
{
	double sent = reading_get(sender, METRIC_TX_POWER, lane);

	return sent > 0 ? mw_to_dbm(sent) - mw_to_dbm(reading_get(receiver, METRIC_RX_POWER, lane))
			: NAN;
}

bool far_reading_of(const json_t *port, const struct reading *ours, struct reading *ret)
{
	CLEANUP(free) struct reading *whole = reading_of(json_object_get(port, "far"));
	struct near_end near = { .reading = ours, .lanes = lanes_at(port, "media_lanes") };
	double age = json_get_number(json_object_get(port, "far"), "age_s");
	int64_t sampled = json_get_time(port, "sampled", -1),
		flapped = json_get_time(port, "last_flap", -1);

	near.was_up = code_at(port, "link", link) == LINK_UP &&
		      (flapped < 0 || (double)(sampled - flapped) / SECOND > age + SURELY_BACK_S);
	return far_lanes_align(&near, whole, ret);
}

static void add_value(struct libscols_line *row, const struct reading *reading, enum metric metric,
		      unsigned lane)
{
	table_text(row, metric_format(metric, reading_get(reading, metric, lane)).text);
}

static void add_direction(struct libscols_line *row, const struct reading *sender,
			  const struct reading *receiver, unsigned lane)
{
	double loss = lane_loss_db(sender, receiver, lane);

	add_value(row, sender, METRIC_TX_POWER, lane);
	add_value(row, receiver, METRIC_RX_POWER, lane);
	if (isfinite(loss))
		table_cell(row, COLOUR_NONE, "%.2f", loss);
	else
		table_text(row, isnan(loss) ? "-" : "all");
}

static void print_lanes(const struct reading *here, const struct reading *far)
{
	unsigned lanes = MAX(here->length[METRIC_RX_POWER], far->length[METRIC_RX_POWER]);

	if (!lanes)
		return;

	struct libscols_table *table =
		TABLE_NEW(">LANE", ">FAR TX", ">OUR RX", ">LOSS IN", ">OUR TX", ">FAR RX",
			  ">LOSS OUT", ">OUR SNR", ">FAR SNR");

	for (unsigned lane = 0; lane < lanes; lane++) {
		struct libscols_line *row = table_row(table);

		table_cell(row, COLOUR_NONE, "%u", lane + 1);
		add_direction(row, far, here, lane);
		add_direction(row, here, far, lane);
		add_value(row, here, METRIC_MEDIA_SNR, lane);
		add_value(row, far, METRIC_MEDIA_SNR, lane);
	}
	putchar('\n');
	table_print(table);
	print_coloured(COLOUR_DIM, "Power is in dBm; loss and SNR are in dB.");
}

/* An array is written like 9/4/1, less the zeros at its end. */
static struct safe_text raw_words(const json_t *value)
{
	size_t length = MAX(json_array_size(value), 1);
	struct safe_text words = { "" };

	while (length > 3 && json_number_value(json_array_get(value, length - 1)) == 0)
		length--;
	for (size_t i = 0; i < length; i++) {
		const json_t *element = json_array_get(value, i) ?: value;

		TEXT_APPEND(words.text, "%s", i ? "/" : "");
		if (json_is_number(element))
			TEXT_APPEND(words.text, json_is_integer(element) ? "%.0f" : "%.3g",
				    json_number_value(element));
		else
			TEXT_APPEND(words.text, "%s", json_string_value(element) ?: "-");
	}
	return words;
}

/* The vendor's own fields: a line for each, with its lanes in order. */
static void report_raw(const char *label, const json_t *lanes)
{
	CLEANUP(json_decref) json_t *fields = must(json_object());
	const char *name;
	json_t *last;

	JSON_EACH(lane, lanes)
		json_object_update(fields, lane);
	json_object_del(fields, "lane");
	json_object_foreach(fields, name, last) {
		CLEANUP(free) char *line = must_format("%s", "");
		bool alike = true;

		JSON_EACH(lane, lanes) {
			CLEANUP(free) char *so_far = line;

			alike &= json_equal(json_object_get(lane, name), last);
			line = must_format("%s %s", so_far,
					   raw_words(json_object_get(lane, name)).text);
		}
		report_wrapped(label, "%s:%s%s", name, alike ? " all " : "",
			       alike ? raw_words(last).text : line);
		label = "";
	}
}

void report_ends(const json_t *port)
{
	const json_t *far = json_object_get(port, "far");
	CLEANUP(free) struct reading *ours = reading_of(port);
	CLEANUP(free) struct reading *theirs = reading_of(far);

	if (far || json_object_get(port, "neighbour") || json_get_text(port, "far_note"))
		putchar('\n');
	report_text("Far end", neighbour_words(port).text);
	report_text("Far optic", identity_words(json_object_get(far, "module")).text);
	if (json_object_get(far, "age_s"))
		report_field("Far readings", "%s, %s old",
			     text_at(far, "source", "source unknown").text,
			     seconds_at(far, "age_s").text);
	report_text(far ? "" : "Far readings", json_get_text(port, "far_note"));
	if (!far)
		return;
	report_text("Far flags", summary_of_flags(theirs).text);
	if (theirs->length[METRIC_TEMPERATURE])
		report_field("Far temperature", "%s",
			     metric_format_with_unit(METRIC_TEMPERATURE,
						     reading_get(theirs, METRIC_TEMPERATURE, 0))
				     .text);
	report_list("Far warnings", json_object_get(far, "warnings"));
	report_raw("Far lanes, raw", json_object_get(far, "raw"));
	report_raw("Our lanes, raw", json_object_get(port, "telemetry"));

	struct reading facing;
	bool is_known = far_reading_of(port, ours, &facing);

	print_lanes(ours, &facing);
	if (lanes_at(far, "lanes"))
		printf("Ours are the far optic's %s.\n", text_lanes(lanes_at(far, "lanes")).text);
	if (!is_known)
		puts("The far optic serves other links too, and it is not known which of its lanes "
		     "are\n"
		     "ours. Only what holds for all of them is shown; far_lanes or --lanes says "
		     "which.");
	else if (!json_is_false(json_object_get(far, "lanes_assumed")))
		puts("The lanes of the two ends are assumed to match; a fiber may cross them.");
}
