// SPDX-License-Identifier: GPL-2.0-or-later
/* Cuts the steps into stretches of one pace, by binary segmentation of the logarithms of their
 * times. Checkpoints and evaluations make single steps long, so a running median goes first. */
#include "zffleet/why/slowdown.h"

#define SMOOTHING 5
#define SHORTEST_STRETCH 3
#define MOST_STRETCHES 64
/* In standard errors. Neighbouring steps are not independent, and every place is tried. */
#define SIGNIFICANT 7
#define LEAST_NOISE 0.005
#define SLOWER 1.1
/* A stall is so many times the usual step. More than a few are the job's own pauses. */
#define STALL 5
#define MOST_STALLS 2
#define LONGEST_BEFORE (30 * MINUTE)

struct stretch {
	size_t first, end;
};

struct series {
	const struct timed_step *steps;
	size_t count;
	double *sums; /* of the smoothed logarithms before each step */
	double noise;
	ARRAY_OF(struct stretch) stretches;
};

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

double steps_median(const struct timed_step *steps, size_t count)
{
	CLEANUP(free) double *seconds = must_calloc(count, sizeof(*seconds));

	for (size_t i = 0; i < count; i++)
		seconds[i] = steps[i].seconds;
	return median_of(seconds, count);
}

static void smooth(struct series *series)
{
	CLEANUP(free) double *jumps = must_calloc(series->count, sizeof(*jumps));
	const struct timed_step *steps = series->steps;

	for (size_t i = 0; i < series->count; i++) {
		size_t first = MIN(i - MIN(i, SMOOTHING / 2), series->count - SMOOTHING);

		series->sums[i + 1] = series->sums[i] + log(steps_median(steps + first, SMOOTHING));
		jumps[i] = i ? fabs(log(steps[i].seconds / steps[i - 1].seconds)) : 0;
	}
	/* For normal noise, the median jump is 0.95 of its standard deviation. */
	series->noise = fmax(median_of(jumps, series->count) / 0.95, LEAST_NOISE);
}

static double mean_of(const struct series *series, size_t first, size_t end)
{
	return (series->sums[end] - series->sums[first]) / (double)(end - first);
}

/* Returns how significant the best cut of the stretch is. */
static double best_cut(const struct series *series, struct stretch stretch, size_t *ret_at)
{
	double best = 0;

	for (size_t at = stretch.first + SHORTEST_STRETCH; at + SHORTEST_STRETCH <= stretch.end;
	     at++) {
		double left = (double)(at - stretch.first), right = (double)(stretch.end - at);
		double score = fabs(mean_of(series, at, stretch.end) -
				    mean_of(series, stretch.first, at)) *
			       sqrt(left * right / (left + right)) / series->noise;

		if (score > best) {
			best = score;
			*ret_at = at;
		}
	}
	return best;
}

static int compare_stretches(const void *a, const void *b)
{
	return COMPARE(((const struct stretch *)a)->first, ((const struct stretch *)b)->first);
}

/* The most significant cut comes first. One that is not may still lay bare a short slowdown in a
 * long run, so the first few are made anyway: stretches of one pace are joined later. */
static void cut(struct series *series)
{
	ARRAY_ADD(series->stretches, { 0, series->count });
	while (series->stretches.count < MOST_STRETCHES) {
		struct stretch *chosen = NULL;
		size_t chosen_at = 0, at = 0;
		double best = series->stretches.count < 4 ? 1 : SIGNIFICANT;

		ARRAY_EACH(stretch, series->stretches) {
			double score = best_cut(series, *stretch, &at);

			if (score > best) {
				best = score;
				chosen = stretch;
				chosen_at = at;
			}
		}
		if (!chosen)
			break;

		struct stretch rest = { chosen_at, chosen->end };

		chosen->end = chosen_at;
		ARRAY_ADD(series->stretches, rest);
	}
	ARRAY_SORT(series->stretches, compare_stretches);
}

static void join_alike(struct series *series)
{
	struct stretch *items = series->stretches.items;
	size_t kept = 1;

	for (size_t i = 1; i < series->stretches.count; i++) {
		struct stretch *last = &items[kept - 1];
		double left = (double)(last->end - last->first),
		       right = (double)(items[i].end - items[i].first);
		double change = fabs(mean_of(series, items[i].first, items[i].end) -
				     mean_of(series, last->first, last->end));

		if (change < log(SLOWER) / 4 || change * sqrt(left * right / (left + right)) <
							SIGNIFICANT * series->noise * 0.7)
			last->end = items[i].end;
		else
			items[kept++] = items[i];
	}
	series->stretches.count = kept;
}

static int64_t start_of(const struct timed_step *step)
{
	return MAX(step->time - (int64_t)(step->seconds * SECOND), 0);
}

/* The job ran well in `before`, began to slow with the next step, and was at its slowest from `top`
 * until `end`. */
static struct slowdown slowdown_of(const struct series *series, struct stretch before, size_t top,
				   size_t end)
{
	const struct timed_step *steps = series->steps;
	/* A table may have the mean of many steps in each row, or the time of a step's start. */
	int64_t since = MIN(start_of(&steps[before.end]), steps[before.end - 1].time);

	since = MAX(since, start_of(&steps[before.end]) - LONGEST_BEFORE);
	return (struct slowdown){
		.question = { .period = { since, MAX(steps[end - 1].time, since + 1) },
			      .onset = { since, MAX(steps[top].time, 1) },
			      .before = { since - CLAMP(since - steps[before.first].time,
							5 * MINUTE, LONGEST_BEFORE),
					  since - MINUTE } },
		.before_s = steps_median(steps + before.first, before.end - before.first),
		.after_s = steps_median(steps + top, end - top),
		.has_ended = end < series->count,
	};
}

static double cost_of(const struct slowdown *slowdown)
{
	return (1 - slowdown->before_s / slowdown->after_s) *
	       (double)(slowdown->question.period.until - slowdown->question.period.since);
}

static double pace_of(const struct series *series, size_t index)
{
	return mean_of(series, series->stretches.items[index].first,
		       series->stretches.items[index].end);
}

/* Rises that follow each other closely are one. It lasts until the pace is halfway back. */
static size_t find_rises(const struct series *series, struct slowdown *ret)
{
	const struct stretch *stretches = series->stretches.items;
	size_t count = series->stretches.count, found = 0;

	for (size_t base = 0; base + 1 < count; base++) {
		size_t top = base + 1, last;

		if (pace_of(series, top) <= pace_of(series, base))
			continue;
		while (top + 1 < count && pace_of(series, top + 1) > pace_of(series, top) &&
		       (pace_of(series, top) - pace_of(series, base) < log(SLOWER) ||
			stretches[top].end - stretches[top].first <= 2 * (size_t)SMOOTHING)) {
			/* A long stretch that is hardly slower is the pace to go by. */
			if (stretches[top].end - stretches[top].first > 2 * (size_t)SMOOTHING &&
			    pace_of(series, top + 1) - pace_of(series, top) >= log(SLOWER))
				base = top;
			top++;
		}
		for (last = top;
		     last + 1 < count &&
		     2 * pace_of(series, last + 1) > pace_of(series, top) + pace_of(series, base);)
			last++;

		struct slowdown slowdown = slowdown_of(series, stretches[base],
						       stretches[top].first, stretches[last].end);

		if (slowdown.after_s >= SLOWER * slowdown.before_s &&
		    (!found++ || cost_of(&slowdown) > cost_of(ret)))
			*ret = slowdown;
		base = top - 1;
	}
	return found;
}

/* The first steps are long while a job warms up. */
static size_t find_stalls(const struct series *series, struct slowdown *ret)
{
	double usual = steps_median(series->steps, series->count);
	size_t found = 0, longest = 0;

	for (size_t i = SMOOTHING; i < series->count; i++)
		if (series->steps[i].seconds >= fmax(STALL * usual, usual + 1) &&
		    (!found++ || series->steps[i].seconds > series->steps[longest].seconds))
			longest = i;
	if (!found || found > MOST_STALLS)
		return 0;
	*ret = slowdown_of(series, (struct stretch){ 0, longest }, longest, longest + 1);
	ret->is_stall = true;
	return found;
}

bool slowdown_find(const struct timed_step *steps, size_t count, struct slowdown *ret)
{
	CLEANUP(free) double *sums = must_calloc(count + 1, sizeof(*sums));
	struct series series = { steps, count, .sums = sums };

	if (count <= SMOOTHING)
		return false;
	smooth(&series);
	cut(&series);
	join_alike(&series);

	size_t found = find_rises(&series, ret) ?: find_stalls(&series, ret);

	free(series.stretches.items);
	ret->others = found ? found - 1 : 0;
	return found > 0;
}
