/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the transceiver in one cage: what to read when, and what a failed read means. */
#pragma once

#include "optics/commands.h"
#include "optics/in_band.h"
#include "optics/optic.h"

enum reader_state {
	READER_UNREAD,
	READER_OK,
	READER_SILENT,	    /* it does not answer, but the link is up, so it is still there */
	READER_EMPTY,	    /* no answer and no link */
	READER_UNSUPPORTED, /* the driver cannot read it, or it follows no known standard */
};

struct refusal {
	struct range range;
	int error;
	unsigned count;
	int64_t retry_us;
};

/* Starts zeroed. Times are on any steady clock. */
struct reader {
	bool spare_flags;	     /* leave the latched flags to another reader */
	int64_t in_band_interval_us; /* from one sweep of the lanes to the next */
	enum reader_state state;
	char note[256]; /* why the state is not READER_OK */
	struct image image;
	struct commands commands;
	struct in_band in_band;

	struct refusal refusals[PLAN_MAX_RANGES];
	size_t refusal_count;
	unsigned failures;
	int64_t retry_us, verify_us;
	uint8_t configuration[10], path_states[4];
	bool one_bank;
	bool has_read; /* any transceiver in this cage */
};

/* Forget the transceiver. */
void reader_clear(struct reader *reader);

bool reader_is_due(const struct reader *reader, int64_t now_us);
/* The link came up, so there is a transceiver, and perhaps another one. */
void reader_wake(struct reader *reader);

/* Take one sample into `reading`. On failure, nothing is added. */
int reader_poll(struct reader *reader, const struct bus *bus, int64_t now_us, bool link_up,
		struct reading *reading);

/* As optic_describe(), with what only a live reader knows; NULL if no transceiver is known. */
json_t *reader_describe(const struct reader *reader, json_t *warnings);
/* Changes whenever that description may have. */
uint64_t reader_fingerprint(const struct reader *reader);
/* What a snapshot should read, most telling first. It can be decoded by itself. */
void reader_plan_snapshot(const struct reader *reader, struct plan *plan);
