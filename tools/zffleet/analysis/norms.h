/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Optics that are weak against the others of their part. A host can compare a port only with its
 * own, which may be few, or all alike. */
#pragma once

#include "base/map.h"
#include "model/record.h"

enum level_signal {
	LEVEL_RX,
	LEVEL_TX,
	LEVEL_SNR,
	LEVEL_BIAS,
	LEVEL_COUNT
};

#define LEVEL_LIMIT 400
#define NO_LEVEL INT16_MIN

/* The worst lane of an optic's baseline, in tenths of a dB, and signed so that less is worse. */
struct levels {
	int of[LEVEL_COUNT];
};

/* For a fact's detail, as in "-12 8 221 -183". To be freed. */
char *levels_format(const struct baseline_record *baseline);
/* It also takes a baseline's "metrics", which is all that a database has from release 0.1.0. */
struct levels levels_parse(const char *text);

/* How many optics of each part are at each level. It starts zeroed. */
struct norms {
	struct map parts;
};

void norms_cleanup(struct norms *norms);
void norms_count(struct norms *norms, const char *vendor, const char *part,
		 enum level_signal signal, int level, int64_t optics);
/* Call it once all are counted. */
void norms_settle(struct norms *norms);
/* For each part and signal, the best level that is weak. */
json_t *norms_limits(const struct norms *norms);

/* The values are in dBm, dB or mA. */
struct weakness {
	const char *metric; /* NULL if the optic is not weak */
	const char *label, *unit;
	bool of_laser; /* which is the optic's own, whatever the fiber and the far end do */
	double value, usual, limit;
	int64_t peers;
};

/* By the signal that is furthest past its limit. */
struct weakness norms_judge(const struct norms *norms, const char *vendor, const char *part,
			    const struct levels *levels);

struct weakness_words {
	char text[160];
};

/* "Tx power is -2.1 dBm, against 1.4 for the 250 optics of its part" */
struct weakness_words weakness_words(const struct weakness *weakness);
