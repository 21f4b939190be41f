// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's step times, with the strain of its suspects on the same axis. */
#include "base/timestamp.h"
#include "zffleet/render/why_text.h"

#define LABEL 19
#define MOST_COLUMNS 200
#define HEIGHT 6
#define MOST_LINKS 3

struct plot {
	struct period period;
	int columns;
	double values[MOST_COLUMNS];
};

static struct period period_of(const struct plot *plot, int column)
{
	int64_t width = (plot->period.until - plot->period.since) / plot->columns + 1;

	return (struct period){ plot->period.since + column * width,
				plot->period.since + (column + 1) * width };
}

static double highest(const struct plot *plot)
{
	double high = 0;

	for (int column = 0; column < plot->columns; column++)
		high = fmax(high, plot->values[column]);
	return high;
}

static void print_row(const struct plot *plot, const char *label, double high, int row, int height)
{
	printf("%*.*s |", LABEL, LABEL, label);
	for (int column = 0; column < plot->columns; column++) {
		double value = plot->values[column];

		print_bar(value > 0 ? (int)ceil(fmin(value / high, 1) * 8 * height) - 8 * row : 0);
	}
	puts("|");
}

/* A column has the median of the steps that end in it, or else the one step that runs through it.
 */
static void print_steps(struct plot *plot, const struct step_times *times, bool keeps_longest)
{
	const struct timed_step *step = times->steps.items, *end = step + times->steps.count;

	for (int column = 0; column < plot->columns; column++) {
		struct period period = period_of(plot, column);
		const struct timed_step *first;

		while (step < end && step->time < period.since)
			step++;
		for (first = step; step < end && step->time < period.until;)
			step++;
		plot->values[column] = step > first ? steps_median(first, step - first)
				       : step < end ? step->seconds
						    : 0;
		for (; keeps_longest && first < step; first++)
			plot->values[column] = fmax(plot->values[column], first->seconds);
	}

	double high = highest(plot);

	printf("\nSeconds for %s\n",
	       times->collective ? safe_format("%s", times->collective).text : "a step");
	for (int row = HEIGHT - 1; row >= 0; row--)
		print_row(plot,
			  row == HEIGHT - 1 ? safe_format("%.3g", high).text
			  : row		    ? ""
					    : "0",
			  high, row, HEIGHT);
}

static void print_link(struct plot *plot, const struct suspect *suspect)
{
	const struct fleet_link *link = suspect->link;

	puts(suspect_words(suspect).text);
	for (enum strain kind = 0; kind < STRAIN_KINDS; kind++) {
		bool is_high = false;

		for (int column = 0; column < plot->columns; column++) {
			struct period period = period_of(plot, column);
			struct exposure exposure =
				kind == STRAIN_SPEED
					? exposure_of_speed(
						  &link->strain, period,
						  link_best_mbps(&link->strain, plot->period))
				: kind == STRAIN_PCIE
					? exposure_of_pcie(&link->strain, period)
					: exposure_metered(&link->strain, kind, period);

			plot->values[column] = exposure.mean;
			is_high |= exposure.high_us > 0;
		}
		if (is_high)
			print_row(plot,
				  safe_format(kind < STRAIN_METERED ? "%s" : "%s lacking",
					      strain_table[kind].name)
					  .text,
				  highest(plot), 0, 1);
	}
	for (int column = 0; column < plot->columns; column++) {
		plot->values[column] = 0;
		ARRAY_EACH(down, link->timeline.downs)
			plot->values[column] +=
				period_overlap(down->period, period_of(plot, column)) > 0;
	}
	if (highest(plot) > 0)
		print_row(plot, "down", 1, 0, 1);
}

static void print_axis(const struct plot *plot, const struct slowdown *slowdown)
{
	const char *format = plot->period.until - plot->period.since > DAY / 2 ? "%m-%d %R" : "%T";
	struct short_text first = timestamp_local(plot->period.since, format);

	for (int column = 0; slowdown && column < plot->columns; column++)
		if (period_of(plot, column).until > slowdown->question.period.since) {
			printf("%*s^\n", LABEL + 2 + column, "");
			break;
		}
	printf("%*s%s%*s\n", LABEL + 2, "", first.text, plot->columns - (int)strlen(first.text),
	       timestamp_local(plot->period.until, format).text);
}

void step_plot_print(const struct step_times *times, const struct slowdown *slowdown,
		     const suspect_list *suspects)
{
	struct plot plot = {
		{ times->steps.items[0].time, times->steps.items[times->steps.count - 1].time },
		.columns = CLAMP((int)terminal_width() - LABEL - 4, 30, MOST_COLUMNS)
	};

	/* A short slowdown would vanish in a long run. */
	if (slowdown) {
		struct period slow = slowdown->question.period;
		int64_t margin = MAX(3 * (slow.until - slow.since), 10 * MINUTE);

		plot.period = period_clip(
			plot.period, (struct period){ slow.since - margin, slow.until + margin });
	}
	print_steps(&plot, times, slowdown && slowdown->is_stall);
	for (size_t i = 0; i < MIN(suspects->count, MOST_LINKS); i++)
		if (suspects->items[i].link)
			print_link(&plot, &suspects->items[i]);
	print_axis(&plot, slowdown);
}
