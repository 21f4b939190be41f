// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/merge.h"

bool every_metric(enum metric metric)
{
	return true;
}

static void forget(struct merged_reading *merged, const struct sample_source *source,
		   bool (*outdates)(enum metric metric))
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (merged->metric_source[metric] == source && outdates(metric))
			merged->latest.length[metric] = 0;
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (merged->flag_source[flag] == source) {
			merged->latest.flag_read[flag] = false;
			merged->latest.flags[flag] = 0;
		}
}

/* Replace each raw count by its total. False if the counter follows a better source. */
static bool count(struct merged_counter *counter, unsigned rank, unsigned bits, enum metric metric,
		  struct reading *reading)
{
	if (counter->totals && rank > counter->rank)
		return false;
	if (!counter->totals || rank < counter->rank) {
		free(counter->totals);
		*counter =
			(struct merged_counter){ rank, must_calloc(metric_table[metric].size,
								   sizeof(struct counter_total)) };
	}

	for (unsigned i = 0; i < reading->length[metric]; i++) {
		struct counter_total *total = &counter->totals[i];
		double value = reading_get(reading, metric, i);

		if (!(value >= 0 && value < 0x1p64))
			continue;
		total->sum += counter_growth(total->raw, (uint64_t)value, bits);
		total->raw = (uint64_t)value;
		reading_set(reading, metric, i, (double)total->sum);
	}
	return true;
}

void merged_add(struct merged_reading *merged, const struct sample_source *source, unsigned rank,
		struct partial *partial, struct reading *sample)
{
	struct reading *reading = &partial->reading;

	if (partial->outdates)
		forget(merged, source, partial->outdates);
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		unsigned bits = source->bits_of[metric] ?: source->counter_bits ?: 64;

		if (!reading->length[metric])
			continue;
		if (sample->length[metric] ||
		    (metric_is_counter(metric) &&
		     !count(&merged->counters[metric], rank, bits, metric, reading)))
			reading->length[metric] = 0;
		else
			merged->metric_source[metric] = source;
	}
	/* Flags latch, so a lane that any source has seen flagged stays so. */
	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		if (reading->flag_read[flag] && !sample->flag_read[flag])
			merged->flag_source[flag] = source;
		reading->flags[flag] |= sample->flags[flag];
	}
	reading_overlay(sample, reading);
	reading_overlay(&merged->latest, reading);
}

void merged_clear(struct merged_reading *merged)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		free(TAKE(merged->counters[metric].totals));
}

bool merged_has(const struct merged_reading *merged, const struct sample_source *source)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (merged->latest.length[metric] && merged->metric_source[metric] == source)
			return true;
	return false;
}

json_t *merged_sources_to_json(const struct merged_reading *merged)
{
	json_t *sources = must(json_object());

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (merged->latest.length[metric])
			json_put_text(sources, metric_table[metric].name,
				      merged->metric_source[metric]->name);
	return sources;
}
