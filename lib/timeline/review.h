/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Was it the network? What a link, or one of its members, did in a period. */
#pragma once

#include "timeline/loss.h"
#include "timeline/strain.h"

#define ALL_MEMBERS (-1)

/* The answer for several links is the greatest of theirs. */
enum answer {
	ANSWER_NO,
	ANSWER_UNKNOWN,
	ANSWER_YES,
};

const char *answer_name(enum answer answer);

/* What an answer rests on, from the least to the worst. */
enum trouble {
	TROUBLE_NONE,
	TROUBLE_STRAY_LOSS,
	TROUBLE_CONGESTION,
	TROUBLE_SLOW_LINK,
	TROUBLE_LOSS,
	TROUBLE_DOWN,
};

extern const struct code_set trouble_codes;

/* What some downs came to within the period. It starts zeroed. */
struct downtime {
	const struct down *first, *last; /* NULL if there were none */
	int64_t flaps, down_us, down_until;
};

/* Zeroed, apart from the first three. */
struct review {
	const struct timeline *timeline;
	struct period period;
	int member;

	struct downtime downtime;
	int64_t planned_downs;
	const char *maintenance_reason; /* may be NULL */
	double growth[LOSS_COUNTERS];	/* whether or not it counts */
	double counted[LOSS_COUNTERS];
	bool has_excused_loss;
	int64_t lossy_minutes, first_lossy_minute, last_lossy_minute;
	gap_list gaps;
	gap_list doubts; /* losses that may count */
};

void review_cleanup(struct review *review);

/* Takes the timeline's downs and gaps. What lies outside `covered` is a gap too. */
void review_begin(struct review *review, struct period covered);
/* In the order of time. */
void review_add_loss(struct review *review, const struct loss *loss);
enum answer review_end(struct review *review);
/* By its downs and losses alone. The history is settled. */
enum trouble review_trouble(const struct review *review, const struct strain_history *history);

/* Whether the down is a reason to say yes. */
bool review_is_fault(const struct review *review, const struct down *down);
void downtime_add(struct downtime *downtime, const struct review *review, const struct down *down);

/* Joins it to one that it overlaps and that has the same reason. A list keeps only the first few.
 */
void gaps_add(gap_list *gaps, struct gap gap);
json_t *gaps_to_json(const gap_list *gaps);
