/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/capture: the lines around a tool's output that say whose it is, such as prompts.
 */
#pragma once

#include "capture/capture.h"

enum heading_kind {
	HEADING_NONE,
	HEADING_PROMPT,
	HEADING_TITLE,
	HEADING_DATE,
	/* The first and the last line of zeroflap-collect. */
	HEADING_BEGIN,
	HEADING_END,
};

/* Only what the line tells. */
struct heading {
	enum heading_kind kind;
	char host[72];
	struct port_names names;
	maybe_time time;
	maybe_number uptime_s;
};

/* Quick, and true of every line that can name a host. */
bool heading_may_name_host(const char *line);
bool heading_parse(const char *line, struct heading *ret);

/* Whether the word is like the name of a NIC or of a switch's port, and not like a host's. */
bool word_is_device(const char *word, size_t length);
bool word_is_address(const char *word, size_t length);
bool word_is_host(const char *word, size_t length);
/* Sets whichever of the names the word is. */
void names_take(struct port_names *names, const char *word, size_t length);
/* The first port of an RDMA device has the device's own name. */
void names_take_rdma(struct port_names *names, const char *word, size_t length, long port);
