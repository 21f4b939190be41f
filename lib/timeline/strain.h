/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Strain is what slows a link without dropping it. This follows it minute by minute, so that a
 * port's samples, its minutes and the fleet's database all give the same figures. */
#pragma once

#include "timeline/timeline.h"

/* RS(544,514) and its transcoding add this much to the data rate. */
#define LINE_OVERHEAD 1.0625
/* What came this long before a period bears on it. A hung job may wait half of that for its
 * watchdog. */
#define LOOK_BACK HOUR

/* The fleet's database has a byte for each of those before STRAIN_METERED, in this order. */
enum strain {
	STRAIN_LOSS,
	STRAIN_BREAKS, /* of the link's training, or of a connection */
	STRAIN_BER,
	STRAIN_PCIE_ERRORS,
	STRAIN_RETRIES,
	STRAIN_PAUSES_SENT,
	STRAIN_PAUSES_TAKEN,
	STRAIN_NOTICES,
	STRAIN_METERED,
	/* These two come from the port's description. */
	STRAIN_SPEED = STRAIN_METERED,
	STRAIN_PCIE,
	STRAIN_KINDS,
};

/* A level is 0 below the kind's floor, and rises by 8 with each doubling from there. */
struct strain_minute {
	int32_t number; /* since 1970 */
	uint8_t member;
	uint8_t levels[STRAIN_METERED];
};

/* Events a second, or the BER. */
double strain_value(enum strain kind, uint8_t level);
bool strain_is_any(const struct strain_minute *minute);
/* Sets those that the meter reads. */
void strain_mark_metrics(bool metrics[METRIC_COUNT]);

/* One for each port. It starts zeroed. */
struct strain_meter {
	struct strain_minute at_hand;
	enum {
		METER_EMPTY,
		METER_OPEN,
		METER_CLOSED
	} state;
	int64_t speed_mbps; /* set by the caller, for the BER of a NIC that only counts bits */
	struct strain_counter {
		double value, growth;
		int32_t number,
			since; /* the minutes of its reading, and of the last before those */
		bool known;
	} counters[24];
	double ber_sum, ber_count;
};

typedef ARRAY_OF(struct strain_minute) strain_list;

/* Sorts them, and makes one of those of the same time. */
void strain_list_join(strain_list *minutes);

/* Takes a sample or a minute, and adds to `out` the minutes with any strain that it ends. */
void strain_meter_read(struct strain_meter *meter, const struct record *record, strain_list *out);
/* The same for the minute at hand. */
void strain_meter_flush(struct strain_meter *meter, strain_list *out);

/* What a member of a link could carry from then on. */
struct traits_change {
	int64_t time;
	int member;
	bool is_off;	    /* absent, or closed */
	const char *traits; /* as port_traits_format() gives them; may be NULL */
};

/* What the host's daemon expected of the link from then on. */
struct expected_speed {
	int64_t time, mbps;
};

/* All that is known of one link's strain. It starts zeroed, and borrows its texts. */
struct strain_history {
	strain_list minutes;
	ARRAY_OF(struct traits_change) changes;
	ARRAY_OF(struct expected_speed) expected;
};

/* Passes over all but a port's description, with its traits as the detail, and its health. */
void strain_history_note(struct strain_history *history, const struct fact *fact);
/* Drops the minutes that an edge or a maintenance explains, and joins the rest. */
void strain_history_settle(struct strain_history *history, const struct timeline *timeline);
void strain_history_clear(struct strain_history *history);

/* Whether what a link lost in so many minutes of the period is a few frames, which cost a retry
 * each and no more. */
bool strain_losses_are_stray(const struct strain_history *history, struct period period,
			     int64_t lossy_minutes);
