/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gray failure: the link is up and nothing alarms, yet it makes errors or holds up its traffic. */
#pragma once

#include "engine/common/findings.h"
#include "engine/link/link.h"
#include "timeline/counter.h"

#define GAUGE_BUCKETS 10
#define FEC_BINS 16

enum gauge_kind {
	GAUGE_MEDIA_BER,
	GAUGE_HOST_BER,
	GAUGE_NIC_BER,
	GAUGE_PAUSES,
	GAUGE_RETRIES,
	GAUGE_PCIE,
	GAUGE_COUNT
};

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
	enum health level;
};

/* Codewords by their symbol errors, fading with time: as counted, and as chance would have it. */
struct fec_tail {
	double counters[FEC_BINS], seen[FEC_BINS], expected[FEC_BINS], seconds;
	int64_t counted_at;
	bool known, heavy;
	unsigned bin;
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
	double lost_blocks; /* since there last were none for an hour */
	int64_t lost_at;
};

/* What a sample is judged by. */
struct error_basis {
	struct ber_limits line_ber, host_ber;
	int64_t optic_read_at, sampled_at; /* the time before; NEVER if there was none */
};

void error_rates_forget(struct error_rates *errors);
/* Returns whether the link lost blocks. */
bool error_rates_on_sample(struct error_rates *errors, const struct link *link,
			   const struct reading *reading, struct error_basis basis, int64_t now);
void error_rates_assess(const struct error_rates *errors, const struct link *link,
			struct ber_limits limits, int64_t now, struct findings *findings);
double gauge_total(const struct gauge *gauge);
struct finding_text gauge_describe(const struct error_rates *errors, enum gauge_kind kind);
