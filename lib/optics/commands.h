/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The readings that take a write to get: VDM statistics, the SNR of page 14h, and CDB replies. */
#pragma once

#include "model/reading.h"
#include "optics/bus.h"

/* For one insertion. Starts zeroed. */
struct commands {
	int64_t next_us[OPERATION_COUNT];
	int error[OPERATION_COUNT]; /* of the last attempt */
	bool cannot_write;
	bool has_histogram, histogram_started, froze_before;
	char firmware[2][48]; /* the running image and the other one */
};

/* Run whatever is due, at most one CDB command, and add the results to `reading`. */
void commands_run(struct commands *commands, const struct bus *bus, struct image *image,
		  int64_t now_us, struct reading *reading);
void commands_describe(const struct commands *commands, json_t *module, json_t *warnings);

/* A CDB reply's payload, from byte 136. -EPROTO if the command failed, and -EBADMSG unless there
 * are `length` bytes that check out. */
int cdb_payload(const struct image *reply, unsigned length, const uint8_t **ret);
