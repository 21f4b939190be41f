/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For those who want just one port out of a tool's output. Any thread may call these. */
#pragma once

#include "capture/capture.h"

/* All that the text says of its only port. It fails if there is none, with the tool's own
 * complaint if it printed one. At most DUMP_MAX_BYTES are taken. */
int capture_parse(const void *bytes, size_t size, struct capture **ret, struct error *error);

struct optic_choice {
	const char *port; /* which one, if there are several; may be NULL */
	bool or_reading;  /* JSON with "metrics" or "flags" will do as well */
	bool insists;	  /* on that port, even if the text has only one, with another name */
};

/* An optic's dump, or its readings as any tool prints them, as optic_decode() gives it. */
int capture_decode_optic(const void *bytes, size_t size, struct optic_choice wanted, json_t **ret,
			 struct error *error);
int capture_read_optic(FILE *file, struct optic_choice choice, json_t **ret, struct error *error);
