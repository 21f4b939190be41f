/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The second stage: what a port's optic and NIC read, and the findings that this amounts to. */
#pragma once

#include "engine/signals/drift.h"
#include "engine/signals/error_rates.h"

#define WORRYING_FLAGS 3
/* Lanes of one optic differ by a dB or two. So much more is a loss even without a baseline. */
#define SIBLING_GAP_DB 4.0

struct far_reading {
	struct reading reading;
	int64_t at, pace; /* the second is the time since the one before, or NEVER */
	bool in_band;
	double loss_db; /* how much of our light was missing when it was taken */
};

struct optic_identity {
	char vendor[72], part[72], serial[72], firmware[32];
};

/* It borrows the texts. */
struct transceiver identity_to_record(const struct optic_identity *identity);

struct signals {
	const struct link *link;
	unsigned media_lane_count, host_lane_count; /* 0 if unknown */
	tally lossy_minutes;
	struct findings findings; /* as of the latest update, and without words */

	/* A new optic starts afresh with all of the rest. */
	struct optic_identity optic;
	enum module_fault fault;
	char fault_words[64];
	bool present, coherent;
	int64_t removed_at;

	struct thresholds thresholds;
	struct baseline baselines[SIGNAL_COUNT];
	bool pinned, baseline_changed;
	struct drift drifts[SIGNAL_COUNT];
	struct error_rates errors;
	int64_t flagged_until[WORRYING_FLAGS];
	lane_set flagged_lanes[WORRYING_FLAGS];

	/* The latest of the optic, and of the far end; NULL before the first. */
	struct reading *latest;
	int64_t latest_at, sampled_at;
	struct far_reading *far;
	bool far_is_new; /* it came with the record at hand */
	/* How much of the arriving light is missing, and since when it has been about so much. */
	double loss_db, loss_mark_db;
	int64_t loss_since;
};

void signals_init(struct signals *signals, const struct link *link);
void signals_clear(struct signals *signals);
/* Returns whether it tells of an optic that has replaced another. */
bool signals_on_record(const struct engine_context *context, struct signals *signals,
		       const struct record *record);
void signals_update(const struct engine_context *context, struct signals *signals);
void signals_assess(const struct engine_context *context, const struct signals *signals,
		    struct findings *findings);
struct ber_limits signals_ber_limits(const struct engine_context *context,
				     const struct signals *signals);

void signals_forget_findings(struct signals *signals);
/* The child of a split has its parent's optic. */
void signals_inherit(struct signals *child, const struct signals *parent);
void signals_take_baseline(struct signals *signals, const struct baseline_record *record);
/* Make these the baseline. */
void signals_pin(const struct engine_context *context, struct signals *signals,
		 const struct reading *local, const struct reading *far);

/* losses.c: to and from a health record's "uncorrectable". The first gives NULL if there are none.
 */
json_t *losses_describe(const struct engine_context *context, const struct signals *signals);
void losses_recall(const struct engine_context *context, struct signals *signals,
		   const json_t *losses);

/* lanes.c */
/* Light that should have arrived and did not. */
struct light_loss {
	double db;
	lane_set lanes, dark; /* that are dim, and that have nothing */
	bool standing;	      /* by its siblings or the optic's threshold, and not its baseline */
	struct deviation deviation;
};

/* The elements of the metric that belong to this port, and those of them that carry its link. */
lane_set lanes_of(const struct signals *signals, enum metric metric);
lane_set lanes_at_work(const struct signals *signals, const struct reading *reading,
		       enum metric metric);
/* The media lanes that had light when the link was well. */
lane_set lanes_in_use(const struct signals *signals);
lane_set dark_lanes(const struct reading *reading, enum metric metric);
struct deviation deviation_of(const struct signals *signals, enum signal signal,
			      const struct reading *reading, lane_set lanes, double celsius);
struct light_loss light_loss_of(const struct signals *signals, const struct reading *reading);
