/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a capture shows: one look at a port by another tool, with no samples before or after it. Its
 * counters are totals since some clear. They give averages, and tell the present only by growing
 * from one capture to the next. */
#pragma once

#include "engine/signals/signals.h"

/* A later capture replaces what an earlier one said of the same subject. */
enum remark_subject {
	REMARK_DOWN,
	REMARK_DOWNS,
	REMARK_LOSSES,
	REMARK_RECOVERIES,
	REMARK_MEDIA_BER,
	REMARK_HOST_BER,
	REMARK_NIC_BER,
	REMARK_BURSTS,
	REMARK_FIRMWARE,
	REMARK_FAULT_FLAGS,
	REMARK_DARK,
	REMARK_FADED,
	REMARK_DIM,
	REMARK_OLD_FLAGS,
	REMARK_UNSEEN,
	REMARK_COUNT
};

struct remark {
	enum health level; /* HEALTH_OK for what is only worth telling */
	lane_set lanes;
	struct finding_text words; /* empty if there is nothing to say */
};

struct captured {
	struct remark remarks[REMARK_COUNT];
	bool has_light, has_error_counts; /* in any capture so far */

	/* The first capture with counters since they were last cleared. */
	struct reading first;
	maybe_number first_counted_s;
	maybe_time first_at;

	struct reading light; /* the optic before the present capture */
	struct optic_identity light_of;
};

/* Before the stage takes a sample, and after it has taken any record. */
void captured_follow(struct signals *signals, const struct record *sample);
void captured_on_record(const struct engine_context *context, struct signals *signals,
			const struct record *record);
void captured_assess(const struct signals *signals, struct findings *findings);
/* What is worth telling and is no finding; NULL if nothing is. */
json_t *captured_notes(const struct signals *signals);

void remark_set(struct signals *signals, enum remark_subject subject, enum health level,
		lane_set lanes, struct finding_text words);

/* captured_counts.c */
void captured_judge_counts(const struct engine_context *context, struct signals *signals,
			   const struct record *sample);
