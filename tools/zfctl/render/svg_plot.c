// SPDX-License-Identifier: GPL-2.0-or-later
#include "svg_plot.h"

#include "base/timestamp.h"
#include "cli/drawing.h"
#include "readings.h"

#define WIDTH 460
#define HEIGHT 210
#define LEFT 52
#define RIGHT (WIDTH - 8)
#define TOP 26
#define BOTTOM (HEIGHT - 40)
#define TICKS 4
/* A line is broken where there is no reading for longer than this, and than a few steps. */
#define LONGEST_HOLE (3 * MINUTE)

/* Told apart with the common kinds of colour blindness too. */
static const char *const palette[] = { "#0072b2", "#e69f00", "#009e73", "#8e44ad",
				       "#56b4e9", "#d55e00", "#222222", "#cc79a7" };

struct chart {
	const json_t *plot, *elements;
	enum metric metric;
	int64_t since, until;
	size_t steps;
	double low, high; /* on the axis */
};

static bool is_logarithmic(const struct chart *chart)
{
	return metric_table[chart->metric].steps == RATIO;
}

/* Minus infinity for darkness, and for no errors at all. */
static double on_axis(const struct chart *chart, double value)
{
	return is_logarithmic(chart) ? log10(value) : metric_shown_value(chart->metric, value);
}

static double value_at(const struct chart *chart, size_t element, size_t step)
{
	return on_axis(chart, series_value(json_array_get(chart->elements, element), "mean", step));
}

static double x_of(const struct chart *chart, double step)
{
	return LEFT + (RIGHT - LEFT) * step / (double)chart->steps;
}

static double y_of(const struct chart *chart, double value)
{
	return BOTTOM -
	       (BOTTOM - TOP) * CLAMP((value - chart->low) / (chart->high - chart->low), 0, 1);
}

/* Ends on round figures, and never so narrow that noise looks like an event. */
static void choose_range(struct chart *chart)
{
	double low = INFINITY, high = -INFINITY;
	bool bottomless = false;

	for (size_t i = 0; i < json_array_size(chart->elements); i++)
		for (size_t step = 0; step < chart->steps; step++) {
			double value = value_at(chart, i, step);

			bottomless |= isinf(value);
			if (fabs(value) < 1e12) {
				low = fmin(low, value);
				high = fmax(high, value);
			}
		}
	if (low > high)
		low = high = is_logarithmic(chart) ? -12 : -30;

	double margin = fmax(least_span(chart->metric) - (high - low), (high - low) / 20) / 2;

	high += margin;
	low -= margin + (bottomless ? (high - low) / 4 : 0);

	double unit = is_logarithmic(chart) ? 1 : pow(10, floor(log10((high - low) / TICKS)));
	double tick = unit;

	while (floor(low / tick) * tick + TICKS * tick < high)
		tick += unit;
	chart->low = floor(low / tick) * tick;
	chart->high = chart->low + TICKS * tick;
}

static void print_axes(const struct chart *chart)
{
	const char *format = chart->until - chart->since > DAY		? "%b %d %R"
			     : chart->until - chart->since > 5 * MINUTE ? "%R"
									: "%T";

	for (int tick = 0; tick <= TICKS; tick++) {
		double value = chart->low + (chart->high - chart->low) * tick / TICKS;
		char label[32] = "";

		TEXT_APPEND(label, is_logarithmic(chart) ? "1e%.0f" : "%g",
			    round(value * 1e6) / 1e6 + 0.0);
		draw_line(LEFT, y_of(chart, value), RIGHT, y_of(chart, value), "#e2e6ec", false);
		draw_label(LEFT - 5, y_of(chart, value) + 4, "end", GREY, label);
		draw_label(
			LEFT + (RIGHT - LEFT) * (double)tick / TICKS, BOTTOM + 15,
			tick == TICKS ? "end" : "middle", GREY,
			timestamp_local(chart->since + (chart->until - chart->since) / TICKS * tick,
					format)
				.text);
	}
}

static void print_thresholds(const struct chart *chart)
{
	const json_t *thresholds = json_object_get(chart->plot, "thresholds");

	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		double value = on_axis(chart, limit_of(thresholds, chart->metric, limit));
		bool alarm = limit < LIMIT_HIGH_WARNING;

		if (!(value >= chart->low && value <= chart->high))
			continue;
		draw_line(LEFT, y_of(chart, value), RIGHT, y_of(chart, value),
			  alarm ? RED : "#a86b00", true);
		draw_label(LEFT + 4, y_of(chart, value) - 3, "start", alarm ? RED : "#a86b00",
			   alarm ? "alarm" : "warning");
	}
}

static void print_events(const struct chart *chart, const json_t *incident)
{
	int64_t began = json_get_time(incident, "since", -1);

	for (size_t step = 0; step < chart->steps; step++) {
		double x = x_of(chart, (double)step);

		if (series_count(chart->plot, "gaps", step))
			printf("<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" "
			       "fill=\"#ddd\"/>\n",
			       x, TOP, x_of(chart, 1) - LEFT, BOTTOM - TOP);
		if (series_count(chart->plot, "downs", step))
			printf("<path d=\"M%.1f %dl-3 -7h6z\" fill=\"" RED "\"/>\n",
			       x_of(chart, (double)step + 0.5), TOP);
	}
	if (began >= chart->since && began <= chart->until) {
		double x = LEFT + (RIGHT - LEFT) * (double)(began - chart->since) /
					  (double)(chart->until - chart->since);

		draw_line(x, TOP, x, BOTTOM, GREY, true);
	}
}

static void print_curve(const struct chart *chart, size_t element, const char *colour,
			bool stressed)
{
	size_t last = SIZE_MAX;
	size_t longest = 3 + LONGEST_HOLE * chart->steps / (chart->until - chart->since);

	printf("<path fill=\"none\" stroke=\"%s\" stroke-width=\"%s\" stroke-linecap=\"round\" "
	       "stroke-linejoin=\"round\" d=\"",
	       colour, stressed ? "2.6" : "1.1");
	for (size_t step = 0; step < chart->steps; step++) {
		double value = value_at(chart, element, step);

		if (isnan(value))
			continue;
		printf(last == SIZE_MAX || step - last > longest ? "M%.1f %.1fh0" : "L%.1f %.1f",
		       x_of(chart, (double)step + 0.5), y_of(chart, value));
		last = step;
	}
	puts("\"/>");
}

/* Each lane has its colour, and its name below the plot. */
static void print_few_lanes(const struct chart *chart, unsigned count, lane_set blamed)
{
	const char *element = metric_element_name(chart->metric);

	for (unsigned lane = 0; lane < count; lane++) {
		const char *colour = palette[lane % ARRAY_SIZE(palette)];

		print_curve(chart, lane, colour, lanes_have(blamed, lane));
		if (count > 1)
			draw_label(LEFT + 16 + lane * fmin(52, (RIGHT - LEFT - 8.0) / count),
				   HEIGHT - 8, count > 8 ? "end" : "middle", colour,
				   safe_format("%s %u", count > 8 && lane ? "" : element, lane + 1)
					   .text);
	}
}

/* So many colours could not be told apart, so only the blamed lanes stand out, drawn on top. */
static void print_many_lanes(const struct chart *chart, unsigned count, lane_set blamed)
{
	lane_set others = lanes_first(count) & ~blamed;

	LANES_EACH(lane, others)
		print_curve(chart, lane, palette[0], false);
	LANES_EACH(lane, blamed)
		print_curve(chart, lane, palette[5], true);
	draw_label(LEFT, HEIGHT - 8, "start", palette[5],
		   safe_format("%.48s", text_lanes(blamed).text).text);
	if (others)
		draw_label(RIGHT, HEIGHT - 8, "end", palette[0],
			   safe_format("%u %s%ss", lanes_count(others), blamed ? "other " : "",
				       metric_element_name(chart->metric))
				   .text);
}

static void print_chart(struct chart *chart, const json_t *incident)
{
	const struct metric_info *info = &metric_table[chart->metric];
	bool host = code_at(incident, "lane_kind", lane_kind) == LANES_HOST;
	lane_set blamed = info->scope == (host ? SCOPE_HOST_LANE : SCOPE_MEDIA_LANE)
				  ? lanes_at(incident, "lanes")
				  : 0;
	const char *unit = metric_shown_unit(chart->metric);
	unsigned count = MIN(json_array_size(chart->elements), MAX_LANES);

	choose_range(chart);
	printf("<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, HEIGHT,
	       info->label);
	printf("<text x=\"%d\" y=\"13\" style=\"font-weight:bold;font-size:12px\">%s%s%s</text>\n",
	       LEFT, info->label, *unit ? ", " : "", unit);
	print_events(chart, incident);
	print_axes(chart);
	print_thresholds(chart);
	(count > ASSUMED_LANES ? print_many_lanes : print_few_lanes)(chart, count, blamed);
	puts("</svg>");
}

void svg_print_plots(const json_t *plot, const json_t *incident)
{
	puts("<div>");
	JSON_EACH(metric, json_object_get(plot, "metrics")) {
		const char *name = json_string_value(metric);
		struct chart chart = { .plot = plot,
				       .elements = json_object_get(json_object_get(plot, "series"),
								   name),
				       .metric = metric_by_name(name),
				       .since = json_get_time(plot, "since", 0),
				       .until = json_get_time(plot, "until", 0),
				       .steps = json_array_size(json_object_get(plot, "downs")) };

		if (chart.elements && chart.steps && chart.until > chart.since)
			print_chart(&chart, incident);
	}
	puts("</div>");
}
