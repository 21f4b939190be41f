// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/chart.h"

#include <math.h>

#include "base/text.h"
#include "cli/drawing.h"
#include "zffleet/render/figure.h"

#define WIDTH 920
#define RIGHT (WIDTH - 30)
#define TOP 26
#define NAMES_WIDTH 270
#define LONGEST_NAME 34
#define ROW 20
#define BARS_LEFT 60
#define BARS_BOTTOM 150
#define MOST_LABELS 10
#define BLUE "#0072b2"
#define FAINT "#e3e7ec"

static void begin(const char *title, size_t height)
{
	printf("<svg viewBox=\"0 0 %d %zu\" style=\"width:100%%\" role=\"img\" aria-label=\"%s\">\n"
	       "<text y=\"13\" style=\"font-weight:bold;font-size:12px\">%s</text>\n",
	       WIDTH, height, title, title);
}

/* In powers of ten. */
struct axis {
	int low, high;
};

static double x_of(struct axis axis, double fit)
{
	return NAMES_WIDTH +
	       (RIGHT - NAMES_WIDTH) * fmax(log10(fit) - axis.low, 0) / (axis.high - axis.low);
}

static double fit_at(const json_t *cohorts, size_t index, const char *key)
{
	return json_get_number(json_object_get(json_array_get(cohorts, index), "capped_fit"), key);
}

static void print_cohort(const json_t *cohorts, size_t index, struct axis axis)
{
	const json_t *cohort = json_array_get(cohorts, index);
	const char *colour = json_get_flag(cohort, "worse") ? RED : BLUE;
	double y = TOP + ROW * ((double)index + 0.5), fit = fit_at(cohorts, index, "value");
	const char *whole = json_get_text(cohort, "name") ?: "";
	size_t cut = strlen(whole) - MIN(strlen(whole), LONGEST_NAME);
	char name[4 * LONGEST_NAME] = "";

	/* Names differ at their end, where the firmware is. */
	TEXT_APPEND(name, "%s%s", cut ? "..." : "", whole + cut);
	draw_label(NAMES_WIDTH - 10, y + 4, "end", json_get_flag(cohort, "worse") ? RED : GREY,
		   name);
	if (isnan(fit))
		return;
	draw_line(x_of(axis, fit_at(cohorts, index, "low")), y,
		  x_of(axis, fit_at(cohorts, index, "high")), y, colour, false);
	if (fit > 0)
		printf("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>\n", x_of(axis, fit),
		       y, colour);
}

void chart_cohorts(const json_t *cohorts, double rest_fit)
{
	size_t count = json_array_size(cohorts);
	double low = rest_fit ?: NAN, high = low, bottom = TOP + ROW * (double)count;

	for (size_t i = 0; i < count; i++) {
		low = fmin(low, fit_at(cohorts, i, "low") ?: fit_at(cohorts, i, "high") / 2);
		high = fmax(high, fit_at(cohorts, i, "high"));
	}
	if (count < 2 || !(low > 0) || isnan(rest_fit))
		return;

	struct axis axis = { (int)floor(log10(low)), (int)floor(log10(high)) + 1 };

	begin("Capped FIT with its 95% interval. Red is significantly worse, and the dashed line "
	      "is all the rest.",
	      TOP + ROW * (count + 1));
	for (int power = axis.low; power <= axis.high; power++) {
		double x = x_of(axis, pow(10, power));

		draw_line(x, TOP, x, bottom, FAINT, false);
		draw_label(x, bottom + 14, power == axis.high ? "end" : "middle", GREY,
			   figure_words(pow(10, power)).text);
	}
	draw_line(x_of(axis, rest_fit), TOP, x_of(axis, rest_fit), bottom, GREY, true);
	for (size_t i = 0; i < count; i++)
		print_cohort(cohorts, i, axis);
	puts("</svg>");
}

static double bar_at(const json_t *bars, size_t index)
{
	return json_number_value(json_array_get(json_array_get(bars, index), 1));
}

void chart_bars(const char *title, const json_t *bars)
{
	size_t count = json_array_size(bars);
	double most = 0, width = (RIGHT - BARS_LEFT) / fmax((double)count, 1);

	for (size_t i = 0; i < count; i++)
		most = fmax(most, bar_at(bars, i));
	if (!most)
		return;

	double unit = 2 * pow(10, floor(log10(fmax(most / 2, 1)))), top = ceil(most / unit) * unit;

	begin(title, BARS_BOTTOM + ROW);
	for (int tick = 0; tick <= 2; tick++) {
		double y = BARS_BOTTOM - (BARS_BOTTOM - TOP) * tick / 2.0;

		draw_line(BARS_LEFT, y, RIGHT, y, FAINT, false);
		draw_label(BARS_LEFT - 6, y + 4, "end", GREY, figure_words(top * tick / 2).text);
	}
	for (size_t i = 0; i < count; i++) {
		double height = (BARS_BOTTOM - TOP) * bar_at(bars, i) / top;
		double x = BARS_LEFT + width * (double)i;

		printf("<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"" BLUE
		       "\"/>\n",
		       x + width / 10, BARS_BOTTOM - height, width * 0.8, height);
		if (i % ((count - 1) / MOST_LABELS + 1) == 0)
			draw_label(x + width / 2, BARS_BOTTOM + 14, "middle", GREY,
				   json_string_value(json_array_get(json_array_get(bars, i), 0)));
	}
	puts("</svg>");
}
