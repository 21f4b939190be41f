// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/minute.h"

#include "timeline/loss.h"

struct minutes {
	struct cursor cursor;
	struct cursor *samples;
	bool with_unfinished;
};

struct sums {
	double total[SLOT_COUNT];
	unsigned count[SLOT_COUNT];
};

static void add_reading(struct record *minute, enum part part, const struct reading *reading,
			struct sums *sums)
{
	struct reading *mean = record_part(minute, part);

	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (reading->flag_read[flag])
			reading_raise(mean, flag, reading->flags[flag]);

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; i < reading->length[metric]; i++) {
			unsigned slot = metric_table[metric].slot + i;
			double value = reading_get(reading, metric, i);

			/* Of a counter, only its last value matters. */
			if (!isnan(value) || i >= mean->length[metric])
				reading_set(mean, metric, i, value);
			if (metric_is_counter(metric))
				continue;
			if (!isnan(value)) {
				sums->total[slot] += value;
				sums->count[slot]++;
			}
			if (part != PART_LOCAL)
				continue;
			reading_set(minute->parts[PART_MIN], metric, i,
				    fmin(reading_get(minute->parts[PART_MIN], metric, i), value));
			reading_set(minute->parts[PART_MAX], metric, i,
				    fmax(reading_get(minute->parts[PART_MAX], metric, i), value));
		}
}

/* A counter of lost frames also keeps its extremes if it moves, or a reset could hide a loss. */
static void add_loss_extremes(struct record *minute, const struct reading *reading)
{
	for (size_t i = 0; i < LOSS_COUNTERS; i++) {
		enum metric metric = loss_metrics[i];
		double before = reading_get(minute->parts[PART_LOCAL], metric, 0);
		double value = reading_get(reading, metric, 0);

		if (!islessgreater(before, value))
			continue;
		reading_set(
			minute->parts[PART_MIN], metric, 0,
			fmin(reading_get(minute->parts[PART_MIN], metric, 0), fmin(before, value)));
		reading_set(
			minute->parts[PART_MAX], metric, 0,
			fmax(reading_get(minute->parts[PART_MAX], metric, 0), fmax(before, value)));
	}
}

/* To the step of the register, since finer digits would be noise that takes room. */
static void finish_means(struct reading *mean, const struct sums *sums, const struct reading *min,
			 const struct reading *max)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; i < mean->length[metric]; i++) {
			unsigned slot = metric_table[metric].slot + i;

			if (!sums->count[slot])
				continue;

			double value = sums->total[slot] / sums->count[slot];
			int steps = metric_table[metric].steps;

			value = steps == RATIO ? round_significant(value, 3)
					       : round(value * steps) / steps;
			reading_set(mean, metric, i,
				    fmin(fmax(value, reading_get(min, metric, i)),
					 reading_get(max, metric, i)));
		}
}

/* The source of the last sample, and the age of the oldest reading. */
static void add_far_stamp(struct far_stamp *minute, const struct far_stamp *sample)
{
	minute->source = sample->source;
	if (VALUE_OR(sample->age_s, -INFINITY) > VALUE_OR(minute->age_s, -INFINITY))
		minute->age_s = sample->age_s;
}

static bool belongs(const struct record *sample, const struct record *minute)
{
	return sample && sample->type == RECORD_SAMPLE &&
	       sample->at.wall / MINUTE == minute->at.wall / MINUTE &&
	       origin_equal(&sample->origin, &minute->origin);
}

static bool minutes_fill(struct cursor *cursor, struct record_list *ready)
{
	struct minutes *minutes = (struct minutes *)cursor;

	minutes->samples->metrics = cursor->metrics;

	const struct record *first = cursor_peek(minutes->samples);

	if (!first)
		return false;
	if (first->type != RECORD_SAMPLE) {
		record_list_add(ready, cursor_take(minutes->samples));
		return true;
	}

	CLEANUP(record_free)
	struct record *minute =
		record_new(RECORD_MINUTE, &first->origin,
			   (struct moment_us){ .wall = first->at.wall / MINUTE * MINUTE });
	CLEANUP(free) struct sums *sums = must_calloc(2, sizeof(*sums));

	(void)record_part(minute, PART_MIN);
	(void)record_part(minute, PART_MAX);
	while (belongs(cursor_peek(minutes->samples), minute)) {
		CLEANUP(record_free) struct record *sample = cursor_take(minutes->samples);

		add_loss_extremes(minute, sample->parts[PART_LOCAL]);
		for (int part = PART_LOCAL; part <= PART_FAR; part++)
			if (sample->parts[part])
				add_reading(minute, part, sample->parts[part], &sums[part]);
		if (sample->parts[PART_FAR])
			add_far_stamp(&minute->far, &sample->far);
		minute->seq = sample->seq;
	}
	if (!minutes->with_unfinished && !cursor_peek(minutes->samples))
		return false;

	finish_means(record_part(minute, PART_LOCAL), &sums[PART_LOCAL], minute->parts[PART_MIN],
		     minute->parts[PART_MAX]);
	if (minute->parts[PART_FAR])
		finish_means(minute->parts[PART_FAR], &sums[PART_FAR], NULL, NULL);
	record_list_add(ready, TAKE(minute));
	return true;
}

static void minutes_release(struct cursor *cursor)
{
	cursor_free(((struct minutes *)cursor)->samples);
}

struct cursor *minutes_of(struct cursor *samples, struct span span, bool with_unfinished)
{
	struct minutes *minutes = must_calloc(1, sizeof(*minutes));

	*minutes = (struct minutes){
		{ .fill = minutes_fill, .release = minutes_release, .span = span },
		samples,
		with_unfinished
	};
	return &minutes->cursor;
}
