// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/loss.h"

/* The last sample of a minute is taken to be at most this long before its end. */
#define MINUTE_TAIL (10 * SECOND)
/* The longest sample_interval, with room for a late sample. */
#define LONGEST_STEP (90 * SECOND)

const enum metric loss_metrics[LOSS_COUNTERS] = { METRIC_FEC_LOST,	    METRIC_CRC_ERRORS,
						  METRIC_RDMA_GAVE_UP,	    METRIC_SYMBOL_ERRORS,
						  METRIC_IB_RECOVERIES,	    METRIC_IB_INTEGRITY,
						  METRIC_FAR_SYMBOL_ERRORS, METRIC_FAR_RX_ERRORS };

struct loss loss_in_minute(int member, int64_t minute)
{
	return (struct loss){ { minute - MINUTE_TAIL, minute + MINUTE },
			      member,
			      .by_minute = true };
}

/* Returns as counter_follow() does, and gives the time of the reading before. */
static double follow(struct loss_meter *meter, size_t index, const struct record *record,
		     int64_t *ret_since)
{
	struct counter *counter = &meter->counters[index], before = *counter;
	double value = reading_get(record->parts[PART_LOCAL], loss_metrics[index], 0);
	bool minute = record->type == RECORD_MINUTE;
	int64_t wall = record->at.wall;

	if (isnan(value))
		return NAN;
	*ret_since = before.known ? before.at : wall;
	if (meter->by_minute[index] && wall >= before.at + MINUTE)
		*ret_since += MINUTE - MINUTE_TAIL;

	/* A minute comes after those of its samples that have been read, and before any others. */
	double growth =
		counter_follow(counter, value, minute ? MAX(wall - 1, before.at + 1) : wall);

	meter->by_minute[index] = minute && before.at < wall;
	if (!meter->by_minute[index])
		return growth;

	/* Its extremes show what was counted before or after a reset within it. */
	double rise = fmax(reading_get(record->parts[PART_MAX], loss_metrics[index], 0) -
				   (before.known ? before.value : NAN),
			   value - reading_get(record->parts[PART_MIN], loss_metrics[index], 0));

	return rise > 0 ? fmax(growth, rise) : growth;
}

bool loss_meter_read(struct loss_meter *meter, const struct record *record, struct loss *ret)
{
	bool minute = record->type == RECORD_MINUTE;
	int64_t until = record->at.wall + (minute ? MINUTE : 0), grew_since = -1, fell_since = -1;
	char link_id[PORT_ID_SIZE];

	/* The clock was set back, or the records begin again, as in exports that overlap. */
	if (until < meter->wall)
		*meter = (struct loss_meter){};
	meter->seq = record->seq;
	meter->wall = record->at.wall;

	*ret = (struct loss){ .by_minute = minute };
	for (size_t i = 0; i < LOSS_COUNTERS; i++) {
		int64_t since = 0;
		double growth = follow(meter, i, record, &since);

		if (growth > 0) {
			ret->growth[i] = growth;
			grew_since = MAX(grew_since, since);
		} else if (growth < 0 && meter->counters[i].value > 0) {
			fell_since = MAX(fell_since, since);
		}
	}
	if (grew_since < 0 && fell_since < 0)
		return false;
	ret->after_reset = grew_since < 0;
	ret->period = (struct period){ ret->after_reset ? fell_since : grew_since, until };
	ret->member = link_id_of(origin_key(&record->origin), link_id);
	return true;
}

enum loss_verdict loss_judge(const struct timeline *timeline, const struct loss *loss)
{
	int64_t since = loss->period.since, read_at = loss->period.until - loss->by_minute;
	const struct track *track = timeline_track(timeline, loss->member, read_at);
	bool in_maintenance = timeline_maintenance(timeline, loss->member, read_at);
	bool is_sharp = !loss->by_minute && read_at - since <= LONGEST_STEP;

	if (track_is_calm_since(track, since) && !in_maintenance &&
	    (is_sharp || !timeline_maintenance(timeline, loss->member, since)))
		return loss->after_reset ? LOSS_DOUBTFUL : LOSS_COUNTS;
	if (is_sharp || timeline_excuse(timeline, loss->member, loss->period) ||
	    (!track->up && track == timeline_track(timeline, loss->member, since)))
		return LOSS_EXCUSED;
	/* For only part of that time was there an excuse. */
	return LOSS_DOUBTFUL;
}
