/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each lane reads when it is well, and how far a reading is from that. Optical powers and the
 * laser bias are held as levels in dB, so that a change means the same on a strong lane and on a
 * weak one. A level is NAN if it was not measured. */
#pragma once

#include "engine/common/findings.h"
#include "model/record.h"

/* A deviation of this share of a warning is evidence already. */
#define NOTICED 0.5
/* And one of so many warnings, from one sample to the next, is a step. */
#define STEP 2.0

/* The readings that have a baseline. */
enum signal {
	SIGNAL_RX,
	SIGNAL_TX,
	SIGNAL_BIAS,
	SIGNAL_SNR,
	SIGNAL_HOST_SNR,
	SIGNAL_TEMPERATURE,
	SIGNAL_VOLTAGE,
	SIGNAL_FAR_TX,
	SIGNAL_FAR_RX,
	SIGNAL_FAR_BIAS,
	SIGNAL_COUNT
};

#define LANE_SIGNALS SIGNAL_TEMPERATURE
#define LOCAL_SIGNALS SIGNAL_FAR_TX

struct signal_info {
	const char *name, *label;
	enum metric metric;
	int worse; /* the sign of a change for the worse; 0 for either */
	/* A warning takes so much against the lane's siblings, or against its baseline alone. */
	double apart, alone;
	double per_degree; /* the most that a healthy part moves with its temperature */
};

extern const struct signal_info signal_table[SIGNAL_COUNT];

struct lane_baseline {
	double level, first, previous;
	unsigned count; /* 0 for a lane that has none */
};

/* It starts zeroed. */
struct baseline {
	ARRAY_OF(struct lane_baseline) lanes;
	double celsius;	 /* at which it was learnt */
	double variance; /* of one reading */
	bool settled;
	unsigned rounds, differences;
	int64_t began;
};

/* A reading against its baseline. Figures are of the worst lane. */
struct deviation {
	double score; /* 1 is enough for a warning */
	double level, change;
	double shared; /* how much of the change its siblings have too; NAN without siblings */
	unsigned lane;
	lane_set lanes; /* that are noticeably off, and comparably so */
	lane_set known;
};

double signal_level(enum signal signal, double value);
double signal_value(enum signal signal, double level);
double signal_read(enum signal signal, const struct reading *reading, unsigned lane);
/* The median of the lanes. */
double signal_median(enum signal signal, const struct reading *reading, lane_set lanes);

double baseline_level(const struct baseline *baseline, unsigned lane);
bool baseline_is_usable(const struct baseline *baseline);
/* `step_db` is that to which powers are rounded, if it matters. */
struct deviation baseline_compare(const struct baseline *baseline, enum signal signal,
				  const struct reading *reading, lane_set lanes, double celsius,
				  double step_db);
/* Returns whether the baseline has just been settled. */
bool baseline_learn(struct baseline *baseline, enum signal signal, const struct reading *reading,
		    lane_set lanes, double celsius, int64_t now);
void baseline_pin(struct baseline *baseline, enum signal signal, const struct reading *means,
		  double celsius);
void baseline_copy(struct baseline *to, const struct baseline *from);
void baseline_clear(struct baseline *baseline);

/* To and from the signal's keys in a record. */
void baseline_to_record(const struct baseline *baseline, enum signal signal,
			struct baseline_record *record);
void baseline_from_record(struct baseline *baseline, enum signal signal,
			  const struct baseline_record *record);
