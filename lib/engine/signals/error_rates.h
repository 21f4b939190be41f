/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gray failure: the link is up and nothing alarms, yet it makes errors or holds up its traffic. */
#pragma once

#include "engine/common/findings.h"
#include "engine/link/link.h"
#include "timeline/counter.h"
#include "timeline/strain.h"

#define GAUGE_BUCKETS 10
#define FEC_BINS 16
/* A link without FEC may have a BER of 1e-12, and a good one has less than a tenth of that. */
#define STRAY_BER 1e-13
#define STRAY_BER_WITH_FEC 1e-15
#define STRAY_ERRORS 3

enum gauge_kind {
	GAUGE_MEDIA_BER,
	GAUGE_HOST_BER,
	GAUGE_NIC_BER,
	GAUGE_PAUSES,
	GAUGE_RETRIES,
	GAUGE_PCIE,
	GAUGE_COUNT
};

#define BER_GAUGES GAUGE_PAUSES
#define RECURRING_BURSTS 3

/* The mean of a rate over the last five minutes. */
struct gauge {
	struct gauge_bucket {
		int64_t number;
		double sum, seconds, seconds_high;
		unsigned samples_high;
	} buckets[GAUGE_BUCKETS];
	int64_t fed_at;
	bool fed;
	double latest, mean;
	bool was_high;
	int64_t burst_at[RECURRING_BURSTS]; /* when it last turned high, the latest first */
	unsigned bursts;
	enum health level;
	struct ber_limits limits; /* that it was judged by */
	bool risen;		  /* far above its own past */
};

/* The BER that a link had when it was well. Like a baseline, it is learnt once. */
struct ber_past {
	double mean, seconds, celsius;
	int64_t learnt_at;
	bool settled;
};

/* Codewords by their symbol errors, fading with time: as counted, and as chance would have it. */
struct fec_tail {
	double counters[FEC_BINS], seen[FEC_BINS], expected[FEC_BINS], seconds;
	int64_t counted_at;
	bool known, heavy;
	unsigned bin;
	unsigned merged; /* a bit for each bin that is counted in a lower one */
	double excess, lost_per_second;
};

void fec_tail_add(struct fec_tail *tail, const struct reading *reading, int64_t now,
		  bool undisturbed);
struct finding_text fec_tail_describe(const struct fec_tail *tail);

struct error_rates {
	struct counter counters[METRIC_COUNT];
	/* By how much each counter grew in the latest sample, and that per second; else NAN. */
	double growth[METRIC_COUNT], rate[METRIC_COUNT];
	int64_t reset_at, pcie_failed_at;
	struct gauge gauges[GAUGE_COUNT];
	struct fec_tail tail;
	struct ber_past pasts[BER_GAUGES];
	bool past_changed;

	enum metric loss_metric; /* the counter that has shown the loss */
	double lost_now;	 /* in the latest sample */
	double lost_blocks;	 /* or frames, since there last were none for an hour */
	int64_t lost_at;
	bool is_losing; /* as of the latest sample */
	double strays;	/* CRC and symbol errors, less what a good link may have had since */
	int64_t stray_at;
	/* Frames with a bad CRC that our FEC had no part in. */
	double passed_on;
	int64_t passed_on_at;
};

/* What a sample is judged by. */
struct error_basis {
	struct ber_limits limits[BER_GAUGES];
	lane_set paths; /* of the optic, whose BER counts */
	double celsius;
	int64_t optic_read_at, sampled_at; /* the time before; NEVER if there was none */
};

void error_rates_forget(struct error_rates *errors);
/* Returns whether the link lost blocks. */
bool error_rates_on_sample(struct error_rates *errors, const struct link *link,
			   const struct reading *reading, struct error_basis basis, int64_t now);
void error_rates_assess(const struct error_rates *errors, int64_t now, struct findings *findings);
/* Call it last, since what it means depends on all other findings. */
void traffic_assess(const struct error_rates *errors, const struct link *link, int64_t now,
		    struct findings *findings);
struct finding_text loss_describe(enum metric metric, double count);
/* Whether the latest sample is as high as its finding says; a rise counts only `with_rise`. */
bool gauge_is_borne_out(const struct error_rates *errors, enum gauge_kind kind, double celsius,
			bool with_rise, int64_t now);
const char *gauge_label(enum gauge_kind kind);
double gauge_total(const struct gauge *gauge);
struct finding_text gauge_describe(const struct error_rates *errors, enum gauge_kind kind);

/* ber_past.c */
/* Returns whether it has just been settled. */
bool ber_past_learn(struct ber_past *past, const struct link *link, double ber, double seconds,
		    double celsius, int64_t now);
/* The BER from which it has risen, at that temperature; INFINITY while that is not known. */
/* It had that BER when it was so warm. If that is no worse than before, warmth excuses no rise. */
void ber_past_warm(struct ber_past *past, double ber, double celsius);
double ber_past_limit(const struct ber_past *past, double celsius);
void ber_past_pin(struct ber_past *past, double ber, double celsius);
struct finding_text ber_rise_describe(const struct ber_past *past, enum gauge_kind kind,
				      double ber);
void ber_pasts_to_record(const struct ber_past pasts[BER_GAUGES], struct baseline_record *record);
void ber_pasts_from_record(struct ber_past pasts[BER_GAUGES], const struct baseline_record *record);
