/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reasons for a port's health. They are compared without their figures, so that a health record
 * is published when a reason comes or goes, and not with every sample. */
#pragma once

#include "engine/common/settings.h"

/* Room for one of each kind and subject. */
#define MAX_FINDINGS (METRIC_COUNT + MAX_RULES + 80)

enum finding_kind {
	/* Of the link itself. These open an incident. */
	FINDING_MODULE_FAULT,
	FINDING_FLAG,
	FINDING_LIMIT,
	FINDING_DRIFT,
	FINDING_ERROR_RATE,
	FINDING_LOST_BLOCKS,
	FINDING_BURSTS,
	FINDING_AUDIT,
	FINDING_DIPS,
	FINDING_SWAP,
	FINDING_BER_RISE,
	FINDING_SETUP,
	FINDING_CAPTURED,
	/* Of the traffic on it. */
	FINDING_TRAFFIC,
	/* The optic that was put in to cure the link has not been read yet. */
	FINDING_UNPROVEN,
	/* A counter can count no further. */
	FINDING_STUCK,
	/* Of the policy. */
	FINDING_RULE,
	FINDING_STATE,
};

struct finding {
	uint8_t kind, level; /* enum finding_kind and enum health */
	uint8_t subject;     /* which flag, metric, signal, gauge, rule or state */
	uint8_t variant;     /* tells apart the ways in which the same one is worded */
};

struct findings {
	struct finding items[MAX_FINDINGS];
	size_t count;
	enum health health, link_health; /* the worst of all, and of those of the link itself */
	json_t *reasons;		 /* their words, worst first; NULL if none are wanted */
	size_t critical_reasons;
};

struct finding_text {
	char text[256];
};

void findings_add(struct findings *findings, struct finding finding, const char *text);
/* The same, but `text` is evaluated only if words are wanted. The rest are the finding's members.
 */
#define FINDINGS_ADD(findings, text, kind_, ...)                                                   \
	findings_add(findings, (struct finding){ .kind = (kind_), __VA_ARGS__ },                   \
		     (findings)->reasons ? (text) : "")
bool findings_equal(const struct findings *a, const struct findings *b);

struct finding_text finding_text(const char *format, ...) PRINTF_LIKE(1, 2);
