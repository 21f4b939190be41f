// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/strain.h"

#define LEVELS_AN_OCTAVE 8
/* What a counter grew by is spread over the minutes since it was read before, up to so many. */
#define LONGEST_SPREAD 60
#define STRAY_FRAMES 10.5

/* Less than this slows nothing, and is not kept. One lost frame in a minute is above it. */
static const double floors[STRAIN_METERED] = {
	[STRAIN_LOSS] = 1.0 / 120,   [STRAIN_BREAKS] = 1.0 / 120, [STRAIN_BER] = 1e-6,
	[STRAIN_PCIE_ERRORS] = 0.05, [STRAIN_RETRIES] = 0.1,	  [STRAIN_PAUSES_SENT] = 10,
	[STRAIN_PAUSES_TAKEN] = 10,  [STRAIN_NOTICES] = 50,
};

/* Those of one kind count the same events in different ways, so the highest is taken. */
static const struct {
	enum metric metric;
	enum strain kind;
} counted[] = {
	{ METRIC_FEC_LOST, STRAIN_LOSS },
	{ METRIC_CRC_ERRORS, STRAIN_LOSS },
	{ METRIC_SYMBOL_ERRORS, STRAIN_LOSS },
	{ METRIC_FAR_SYMBOL_ERRORS, STRAIN_LOSS },
	{ METRIC_FAR_RX_ERRORS, STRAIN_LOSS },
	{ METRIC_RDMA_GAVE_UP, STRAIN_BREAKS },
	{ METRIC_IB_RECOVERIES, STRAIN_BREAKS },
	{ METRIC_IB_INTEGRITY, STRAIN_BREAKS },
	{ METRIC_FEC_BITS, STRAIN_BER },
	{ METRIC_PCIE_CORRECTED, STRAIN_PCIE_ERRORS },
	{ METRIC_PCIE_SIGNAL, STRAIN_PCIE_ERRORS },
	{ METRIC_RDMA_RETRIES, STRAIN_RETRIES },
	{ METRIC_RDMA_TIMEOUTS, STRAIN_RETRIES },
	{ METRIC_PFC_TX, STRAIN_PAUSES_SENT },
	{ METRIC_TX_PAUSES, STRAIN_PAUSES_SENT },
	{ METRIC_PFC_RX, STRAIN_PAUSES_TAKEN },
	{ METRIC_RX_PAUSES, STRAIN_PAUSES_TAKEN },
	{ METRIC_RDMA_CNP_SENT, STRAIN_NOTICES },
	{ METRIC_RDMA_CNP_TAKEN, STRAIN_NOTICES },
};

_Static_assert(ARRAY_SIZE(counted) <= ARRAY_SIZE(((struct strain_meter *)NULL)->counters),
	       "the meter has room for each counter");

double strain_value(enum strain kind, uint8_t level)
{
	return level ? floors[kind] * exp2((level - 1.0) / LEVELS_AN_OCTAVE) : 0;
}

static void raise_level(struct strain_minute *minute, enum strain kind, double value)
{
	if (!(value >= floors[kind]))
		return;

	double level = fmin(1 + round(LEVELS_AN_OCTAVE * log2(value / floors[kind])), UINT8_MAX);

	minute->levels[kind] = MAX(minute->levels[kind], (uint8_t)level);
}

bool strain_is_any(const struct strain_minute *minute)
{
	return memcmp(minute->levels, (uint8_t[STRAIN_METERED]){}, STRAIN_METERED) != 0;
}

void strain_mark_metrics(bool metrics[METRIC_COUNT])
{
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		metrics[counted[i].metric] = true;
	metrics[METRIC_FEC_BER] = metrics[METRIC_MEDIA_BER] = metrics[METRIC_HOST_BER] = true;
}

/* The optic's own figures may be of a twin port too, so they count only where the NIC has none. */
static double ber_of(const struct reading *reading)
{
	double ber = reading_get(reading, METRIC_FEC_BER, 0);

	if (!isnan(ber))
		return ber;
	for (unsigned i = 0; i < reading->length[METRIC_MEDIA_BER]; i++)
		ber = fmax(ber, reading_get(reading, METRIC_MEDIA_BER, i));
	for (unsigned i = 0; i < reading->length[METRIC_HOST_BER]; i++)
		ber = fmax(ber, reading_get(reading, METRIC_HOST_BER, i));
	return ber;
}

/* Of the minute that lies so many before the one at hand. */
static struct strain_minute levels_of(const struct strain_meter *meter, int32_t back)
{
	struct strain_minute minute = { meter->at_hand.number - back,
					.member = meter->at_hand.member };

	for (size_t i = 0; i < ARRAY_SIZE(counted); i++) {
		const struct strain_counter *counter = &meter->counters[i];
		int32_t minutes = MAX(counter->number - counter->since, 1);
		double rate = counter->growth / (60.0 * minutes);

		if (back >= minutes || !counter->growth)
			continue;
		if (counted[i].kind == STRAIN_BER)
			rate = meter->ber_count || meter->speed_mbps <= 0
				       ? 0
				       : rate / (1e6 * LINE_OVERHEAD * (double)meter->speed_mbps);
		raise_level(&minute, counted[i].kind, rate);
	}
	if (meter->ber_count)
		raise_level(&minute, STRAIN_BER, meter->ber_sum / meter->ber_count);
	return minute;
}

void strain_meter_flush(struct strain_meter *meter, strain_list *out)
{
	int32_t spread = 1;

	if (meter->state != METER_OPEN)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		if (meter->counters[i].number == meter->at_hand.number && meter->counters[i].known)
			spread = MAX(spread, meter->counters[i].number - meter->counters[i].since);
	while (spread--) {
		struct strain_minute minute = levels_of(meter, spread);

		if (strain_is_any(&minute))
			ARRAY_ADD(*out, minute);
	}
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		meter->counters[i].growth = 0;
	meter->ber_sum = meter->ber_count = 0;
	meter->state = METER_CLOSED;
}

static void follow(struct strain_counter *counter, double value, int32_t number)
{
	if (isnan(value))
		return;
	if (!counter->known || number - counter->number > LONGEST_SPREAD)
		*counter = (struct strain_counter){ value, 0, number, number, true };
	if (number != counter->number)
		counter->since = counter->number;
	counter->growth += fmax(value - counter->value, 0);
	counter->value = value;
	counter->number = number;
}

void strain_meter_read(struct strain_meter *meter, const struct record *record, strain_list *out)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	int32_t number = (int32_t)(record->at.wall / MINUTE);
	bool is_minute = record->type == RECORD_MINUTE;
	char link_id[PORT_ID_SIZE];

	/* A capture's counters have run since who knows when. */
	if (!reading || record_is_capture(record))
		return;
	if (number != meter->at_hand.number)
		strain_meter_flush(meter, out);
	/* The clock was set back, or the records begin again, as in exports that overlap. */
	if (number < meter->at_hand.number)
		*meter = (struct strain_meter){ .speed_mbps = meter->speed_mbps };
	if (meter->state == METER_CLOSED && number == meter->at_hand.number)
		return;

	bool is_first = meter->state == METER_EMPTY;
	double ber = ber_of(reading);

	if (is_first)
		meter->at_hand.member = (uint8_t)link_id_of(origin_key(&record->origin), link_id);
	meter->at_hand.number = number;
	meter->state = METER_OPEN;
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		follow(&meter->counters[i], reading_get(reading, counted[i].metric, 0), number);
	if (is_minute)
		meter->ber_sum = meter->ber_count = 0;
	/* A first minute has nothing to hold its counters against, and would tell only half. */
	if (ber >= 0 && ber <= 1 && !(is_minute && is_first)) {
		meter->ber_sum += ber;
		meter->ber_count++;
	}
	if (is_minute)
		strain_meter_flush(meter, out);
}

void strain_history_note(struct strain_history *history, const struct fact *fact)
{
	int64_t last_mbps = history->expected.count
				    ? history->expected.items[history->expected.count - 1].mbps
				    : 0;

	if (fact->kind == FACT_PORT)
		ARRAY_ADD(history->changes,
			  { fact->time, fact->member, fact->flags & (IS_ABSENT | IS_ADMIN_DOWN),
			    fact->texts[FACT_DETAIL] });
	if (fact->kind == FACT_HEALTH && !fact->member && fact->count != last_mbps)
		ARRAY_ADD(history->expected, { fact->time, fact->count });
}

static int compare_minutes(const void *a, const void *b)
{
	return COMPARE(((const struct strain_minute *)a)->number,
		       ((const struct strain_minute *)b)->number);
}

static bool is_explained(const struct timeline *timeline, const struct strain_minute *minute)
{
	int64_t since = minute->number * MINUTE, last = since + MINUTE - 1;

	return !track_is_calm_since(timeline_track(timeline, minute->member, last), since) ||
	       timeline_maintenance(timeline, minute->member, since) ||
	       timeline_maintenance(timeline, minute->member, last);
}

void strain_list_join(strain_list *minutes)
{
	struct strain_minute *items = minutes->items;
	size_t kept = 0;

	ARRAY_SORT(*minutes, compare_minutes);
	ARRAY_EACH(minute, *minutes) {
		if (!kept || items[kept - 1].number != minute->number) {
			items[kept++] = *minute;
			continue;
		}
		for (int kind = 0; kind < STRAIN_METERED; kind++)
			items[kept - 1].levels[kind] =
				MAX(items[kept - 1].levels[kind], minute->levels[kind]);
	}
	minutes->count = kept;
}

void strain_history_settle(struct strain_history *history, const struct timeline *timeline)
{
	size_t kept = 0;

	ARRAY_EACH(minute, history->minutes)
		if (!is_explained(timeline, minute))
			history->minutes.items[kept++] = *minute;
	history->minutes.count = kept;
	strain_list_join(&history->minutes);
}

void strain_history_clear(struct strain_history *history)
{
	ARRAY_CLEAR(history->minutes);
	ARRAY_CLEAR(history->changes);
	ARRAY_CLEAR(history->expected);
}

bool strain_losses_are_stray(const struct strain_history *history, struct period period,
			     int64_t lossy_minutes)
{
	double frames = 0;

	ARRAY_EACH(minute, history->minutes) {
		if (minute->number < period.since / MINUTE ||
		    minute->number > period.until / MINUTE)
			continue;
		if (minute->levels[STRAIN_BREAKS])
			return false;
		frames += 60 * strain_value(STRAIN_LOSS, minute->levels[STRAIN_LOSS]);
		lossy_minutes -= minute->levels[STRAIN_LOSS] > 0;
	}
	/* Of a minute that is not here, the count is not known. */
	return lossy_minutes <= 0 && frames <= STRAY_FRAMES;
}
