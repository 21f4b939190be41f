/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From protection domains to threads, to their jobs, and to the ports that carry their traffic.
 * Reading /proc can block, so this runs on a worker of its own. */
#pragma once

#include "base/map.h"
#include "config/config.h"
#include "kernel/kernel.h"
#include "model/record.h"

/* What the worker keeps between surveys. It starts zeroed. */
struct surveyor {
	struct kernel *kernel;
	struct map owners; /* of the protection domains */
	json_t *by_device; /* the jobs, at the latest survey */
	bool has_complained;
};

struct survey {
	char socket[COMMAND_SIZE]; /* of zeroflap-jobs.service, or empty */
	bool ports_changed;
	ARRAY_OF(struct surveyed_port {
		char id[PORT_ID_SIZE];
		struct link_info link;
		json_t *jobs; /* the result; NULL for none */
	})
	ports;

	int result; /* 1 if the ports have their jobs, 0 if nothing has changed, or an error */
	int64_t asked_us; /* how long NICs took to answer */
};

void survey_run(struct survey *survey, struct surveyor *surveyor);
void survey_clear(struct survey *survey);
void surveyor_clear(struct surveyor *surveyor);
