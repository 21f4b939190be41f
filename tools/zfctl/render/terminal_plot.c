// SPDX-License-Identifier: GPL-2.0-or-later
#include "terminal_plot.h"

#include "base/timestamp.h"
#include "readings.h"

#define LEFT_MARGIN 17
#define RIGHT_MARGIN 18
#define MAX_STEPS 400
#define ROWS_IN_ALL 32
#define MAX_HEIGHT 6

struct plot {
	enum metric metric;
	const json_t *thresholds;
	size_t steps, lanes;
	unsigned height;
	double values[MAX_LANES][MAX_STEPS];
	double low, high; /* on the scale of position_of() */
};

unsigned plot_width(void)
{
	return CLAMP((int)terminal_width() - LEFT_MARGIN - RIGHT_MARGIN - 1, 20, MAX_STEPS);
}

/* Short enough for the margins. */
static struct short_text figure(const struct plot *plot, double value)
{
	struct short_text text = metric_format(plot->metric, value);

	if (strlen(text.text) > 7)
		snprintf(text.text, sizeof(text.text), "%.1e",
			 metric_shown_value(plot->metric, value));
	return text;
}

/* A step shows its value that is furthest from the usual, so that a short burst is not averaged
 * away. A counter shows how much it grew. */
static void load_lane(struct plot *plot, const json_t *element, double *values)
{
	double total = 0, count = 0, before = NAN;

	for (size_t step = 0; step < plot->steps; step++)
		if (!isnan(series_value(element, "mean", step))) {
			total += series_value(element, "mean", step);
			count++;
		}
	for (size_t step = 0; step < plot->steps; step++) {
		double min = series_value(element, "min", step),
		       max = series_value(element, "max", step);

		if (metric_is_counter(plot->metric)) {
			values[step] = max >= before ? max - before : max - min;
			before = isnan(max) ? before : max;
		} else {
			values[step] = metric_table[plot->metric].steps == RATIO ||
						       max - total / count > total / count - min
					       ? max
					       : min;
		}
	}
}

static bool is_power(const struct plot *plot)
{
	return plot->metric == METRIC_RX_POWER || plot->metric == METRIC_TX_POWER;
}

/* Darkness is at -40 dBm, the least that a module can report. Ratios are on a log scale. */
static double position_of(const struct plot *plot, double value)
{
	if (isnan(value))
		return NAN;
	if (metric_table[plot->metric].steps == RATIO)
		return log10(fmax(value, 1e-15));
	return is_power(plot) ? fmax(mw_to_dbm(value), -40) : value;
}

static double value_of_position(const struct plot *plot, double position)
{
	if (metric_table[plot->metric].steps == RATIO)
		return pow(10, position);
	return is_power(plot) ? dbm_to_mw(position) : position;
}

static bool is_dark(const struct plot *plot, double value)
{
	return isinf(metric_shown_value(plot->metric, value));
}

/* One scale for all lanes, and wide enough that noise looks like noise. Darkness is off the scale,
 * since it would flatten everything else. */
static void choose_scale(struct plot *plot)
{
	plot->low = metric_is_counter(plot->metric) ? 0 : NAN;
	plot->high = NAN;
	for (size_t lane = 0; lane < plot->lanes; lane++)
		for (size_t step = 0; step < plot->steps; step++) {
			if (is_dark(plot, plot->values[lane][step]))
				continue;
			plot->low = fmin(plot->low, position_of(plot, plot->values[lane][step]));
			plot->high = fmax(plot->high, position_of(plot, plot->values[lane][step]));
		}

	if (isnan(plot->high))
		plot->low = plot->high = position_of(plot, 0);

	double least = metric_is_counter(plot->metric) ? 1 : least_span(plot->metric);
	double lacking = fmax(least - (plot->high - plot->low), 0);

	plot->low -= metric_is_counter(plot->metric) ? 0 : lacking / 2;
	plot->high += metric_is_counter(plot->metric) ? lacking : lacking / 2;
}

/* In eighths of a row, from 1; 0 if unknown. */
static int level_of(const struct plot *plot, double value)
{
	double share = (position_of(plot, value) - plot->low) / (plot->high - plot->low);

	return share >= 0 && share <= 1 ? 1 + (int)lround(share * (8 * plot->height - 1)) : 0;
}

static bool row_has_threshold(const struct plot *plot, int row)
{
	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		int level = level_of(plot, limit_of(plot->thresholds, plot->metric, limit));

		if (level && (level - 1) / 8 == row)
			return true;
	}
	return false;
}

static void print_cell(const struct plot *plot, double value, int row, bool threshold)
{
	enum colour colour = colour_of_value(plot->thresholds, plot->metric, value);
	int fill = (is_dark(plot, value) ? 1 : level_of(plot, value)) - 8 * row;

	if (fill <= 0)
		fputs(threshold ? "-" : " ", stdout);
	else if (colour && fill <= 8)
		printf("%s!%s", colour_on(colour), colour_off());
	else
		print_bar(fill);
}

static void print_lane(const struct plot *plot, size_t lane)
{
	const double *values = plot->values[lane];
	double min = NAN, max = NAN;
	char name[16] = "";

	for (size_t step = 0; step < plot->steps; step++) {
		min = fmin(min, values[step]);
		max = fmax(max, values[step]);
	}
	if (isnan(min))
		return;
	if (metric_is_array(plot->metric))
		TEXT_APPEND(name, "%s %u", metric_element_name(plot->metric),
			    metric_element_number(plot->metric, lane));

	for (int row = (int)plot->height - 1; row >= 0; row--) {
		bool top = row + 1 == (int)plot->height,
		     threshold = plot->height > 1 && row_has_threshold(plot, row);
		double edge = value_of_position(plot, top ? plot->high : plot->low);

		printf("%-7s%8s |", top ? name : "",
		       plot->height > 1 && (top || !row) ? figure(plot, edge).text : "");
		for (size_t step = 0; step < plot->steps; step++)
			print_cell(plot, values[step], row, threshold);
		if (top)
			printf("| %s..%s\n", figure(plot, min).text, figure(plot, max).text);
		else
			puts("|");
	}
}

static void print_metric(struct plot *plot, const json_t *elements)
{
	const char *unit = metric_shown_unit(plot->metric);
	struct safe_text limits = describe_thresholds(plot->thresholds, plot->metric);

	plot->lanes = MIN(json_array_size(elements), MAX_LANES);
	for (size_t lane = 0; lane < plot->lanes; lane++)
		load_lane(plot, json_array_get(elements, lane), plot->values[lane]);
	choose_scale(plot);

	printf("%s%s%s%s", metric_table[plot->metric].label, *unit ? ", " : "", unit,
	       metric_is_counter(plot->metric) ? ", growth in each step" : "");
	if (plot->height == 1)
		printf(", drawn from %s to %s",
		       figure(plot, value_of_position(plot, plot->low)).text,
		       figure(plot, value_of_position(plot, plot->high)).text);
	putchar('\n');
	if (limits.text[0])
		print_coloured(COLOUR_DIM, "! marks %s", limits.text);
	for (size_t lane = 0; lane < plot->lanes; lane++)
		print_lane(plot, lane);
}

static void print_link_events(const json_t *reply, size_t steps)
{
	json_int_t downs = 0, planned = 0, gaps = 0;

	printf("%-*s|", LEFT_MARGIN - 1, "Link");
	for (size_t step = 0; step < steps; step++) {
		json_int_t down = series_count(reply, "downs", step),
			   gap = series_count(reply, "gaps", step),
			   closed = series_count(reply, "planned", step);

		if (down)
			printf("%sv%s", colour_on(COLOUR_RED), colour_off());
		else
			putchar(closed ? 'p' : gap ? '?' : ' ');
		planned += down ? 0 : closed;
		downs += down;
		gaps += gap;
	}
	printf("| %s%lld flap%s\n", downs ? "v: " : "", downs, text_plural((double)downs));
	if (planned || gaps)
		printf("%*s%s%s\n", LEFT_MARGIN, "", planned ? "p: planned down  " : "",
		       gaps ? "?: not recorded" : "");
}

static void print_axis(size_t steps, int64_t since, int64_t until)
{
	const char *format = until - since > DAY / 2 ? "%m-%d %R" : "%T";
	struct short_text first = timestamp_local(since, format),
			  last = timestamp_local(until, format);

	printf("%*s%s%*s  %s a step\n", LEFT_MARGIN, "", first.text,
	       MAX((int)steps - (int)strlen(first.text), (int)strlen(last.text) + 1), last.text,
	       duration_format((until - since) / (int64_t)steps).text);
}

void plot_print(const json_t *reply, int64_t since, int64_t until)
{
	CLEANUP(free) struct plot *plot = must_calloc(1, sizeof(*plot));
	json_t *series = json_object_get(reply, "series"), *elements;
	const char *name;

	plot->thresholds = json_object_get(reply, "thresholds");
	plot->steps = CLAMP(json_array_size(json_object_get(reply, "downs")), 1, MAX_STEPS);
	json_object_foreach(series, name, elements) {
		if (metric_by_name(name) < 0)
			continue;
		plot->metric = metric_by_name(name);
		/* A metric alone gets the whole screen. Among others, a lane gets one row. */
		if (json_object_size(series) == 1)
			plot->height = CLAMP(ROWS_IN_ALL / MAX(json_array_size(elements), 1), 1,
					     MAX_HEIGHT);
		else
			plot->height = json_array_size(elements) > 1 ? 1 : MAX_HEIGHT / 2;
		print_metric(plot, elements);
		putchar('\n');
	}
	print_link_events(reply, plot->steps);
	print_axis(plot->steps, since, until);
}
