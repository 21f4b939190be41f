// SPDX-License-Identifier: GPL-2.0-or-later
/* Telemetry reduced to the steps of a plot, so that a month need not cross the socket. */
#include "store/stored_timeline.h"

struct series_step {
	double min, max, total;
	unsigned count;
};

struct series {
	struct span span;
	unsigned step_count;
	const bool *wanted;
	struct series_step *steps[METRIC_COUNT][MAX_LANES];
	int64_t *downs, *planned, *gaps;
};

static unsigned step_of(const struct series *series, int64_t wall)
{
	double share = ((double)wall - (double)series->span.since) /
		       (double)(series->span.until - series->span.since);

	return (unsigned)CLAMP(share * series->step_count, 0, series->step_count - 1);
}

static void add_values(struct series *series, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	unsigned at = step_of(series, record->at.wall);

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; series->wanted[metric] && i < reading->length[metric]; i++) {
			double value = reading_get(reading, metric, i);

			if (isnan(value))
				continue;
			if (!series->steps[metric][i])
				series->steps[metric][i] =
					must_calloc(series->step_count, sizeof(struct series_step));

			struct series_step *step = &series->steps[metric][i][at];

			step->min =
				fmin(step->count ? step->min : value,
				     fmin(value, reading_get(record->parts[PART_MIN], metric, i)));
			step->max =
				fmax(step->count ? step->max : value,
				     fmax(value, reading_get(record->parts[PART_MAX], metric, i)));
			step->total += value;
			step->count++;
		}
}

static void add_cursor(struct series *series, struct cursor *stolen)
{
	CLEANUP(cursor_free) struct cursor *cursor = stolen;

	cursor->metrics = series->wanted;
	for (struct record *record; (record = cursor_take(cursor)); record_free(record))
		if (record_is_telemetry(record))
			add_values(series, record);
		else if (record->type == RECORD_GAP && record->gap.lost != LOST_DETAILS)
			for (unsigned at = step_of(series, record_since(record));
			     at <= step_of(series, record->at.wall); at++)
				series->gaps[at] = 1;
}

/* Sealed minutes where there are any, and samples for the time before and after them. */
static void add_coarse(struct series *series, struct store *store, const char *port_id)
{
	const struct ring *ring = store_ring(store, port_id);
	struct span folded = series->span, unfolded = series->span, earlier = series->span;

	if (ring) {
		folded.before = ring->folded_seq + 1;
		unfolded.after = ring->folded_seq;
		earlier.before = MIN(tier_oldest_seq(&ring->minutes), ring_oldest_sample(ring));
		add_cursor(series, ring_minutes(ring, folded));
		add_cursor(series, ring_samples(ring, unfolded));
	}
	add_cursor(series, ledger_blocks(store->db, port_id, RECORD_MINUTE, earlier, false));
	add_cursor(series, ledger_blocks(store->db, port_id, RECORD_SAMPLE, earlier, false));
}

static void add_events(struct series *series, struct store *store, const char *port_id)
{
	struct period period = { series->span.since, series->span.until };
	CLEANUP(stored_timeline) struct stored_timeline stored = { .only_counts = true };

	stored_timeline_load(&stored, store, port_id, period, 0);
	ARRAY_EACH(down, stored.timeline.downs) {
		int64_t *counts = down->planned ? series->planned : series->downs;

		if (down->member == stored.member && period_has(period, down->period.since))
			counts[step_of(series, down->period.since)] += down->count;
	}
	add_cursor(series, ledger_events(store->db, port_id, "gap", series->span));
}

static json_t *element_to_json(const struct series_step *steps, unsigned count)
{
	json_t *min = json_array(), *mean = json_array(), *max = json_array();

	for (unsigned at = 0; at < count; at++) {
		bool known = steps && steps[at].count;

		json_array_append_new(min, json_from_number(known ? steps[at].min : NAN));
		json_array_append_new(
			mean, json_from_number(known ? steps[at].total / steps[at].count : NAN));
		json_array_append_new(max, json_from_number(known ? steps[at].max : NAN));
	}
	return json_pack("{so so so}", "min", min, "mean", mean, "max", max);
}

static json_t *take_metrics(struct series *series)
{
	json_t *metrics = must(json_object());

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		unsigned length = MAX_LANES;

		while (length && !series->steps[metric][length - 1])
			length--;
		if (length)
			json_put(metrics, metric_table[metric].name, json_array());
		for (unsigned i = 0; i < length; i++) {
			json_array_append_new(
				json_object_get(metrics, metric_table[metric].name),
				element_to_json(series->steps[metric][i], series->step_count));
			free(series->steps[metric][i]);
		}
	}
	return metrics;
}

static json_t *counts_to_json(const int64_t *counts, unsigned count)
{
	json_t *array = must(json_array());

	for (unsigned at = 0; at < count; at++)
		json_array_append_new(array, json_integer(counts[at]));
	return array;
}

json_t *query_series(struct store *store, const char *port_id, const bool metrics[METRIC_COUNT],
		     struct span span, unsigned steps)
{
	CLEANUP(free) int64_t *counts = must_calloc(3 * (size_t)steps, sizeof(*counts));
	CLEANUP(record_free)
	struct record *description = query_latest(store, port_id, "port", NULL, span.until);
	struct series series = { .span = span,
				 .step_count = steps,
				 .wanted = metrics,
				 .downs = counts,
				 .planned = counts + steps,
				 .gaps = counts + 2 * (size_t)steps };
	json_t *reply = must(json_object());

	if ((span.until - span.since) / steps >= MINUTE || span.until - span.since > 6 * HOUR)
		add_coarse(&series, store, port_id);
	else
		add_cursor(&series, query_cursor(store, &(struct query){ .port_id = port_id,
									 .samples = true,
									 .minutes = true,
									 .span = span }));
	add_events(&series, store, port_id);

	json_put(reply, "series", take_metrics(&series));
	json_put(reply, "downs", counts_to_json(series.downs, steps));
	json_put(reply, "planned", counts_to_json(series.planned, steps));
	json_put(reply, "gaps", counts_to_json(series.gaps, steps));
	if (description && description->type == RECORD_PORT && description->port.module)
		json_put(reply, "thresholds", json_incref(description->port.module->thresholds));
	return reply;
}
