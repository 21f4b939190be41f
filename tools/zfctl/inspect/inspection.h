/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ports that some files speak of, each with what the engine makes of it. */
#pragma once

#include "capture/records.h"
#include "engine/common/settings.h"

struct inspected_port {
	char host[72], port[PORT_NAME_SIZE];
	enum health state;
	size_t order; /* in which it was read */
	char *json;   /* as --json prints it */
	/* For the table. */
	struct short_text link;
	double downs, rx_mw, ber;
	char *why;
};

struct inspection {
	const struct policy *policy;
	json_t *priors;
	const char *only_port; /* may be NULL */
	bool prints_records;   /* in place of judging them */
	bool needs_all_json;   /* and not only that of the ports that get their details shown */
	json_t *far;	       /* as decode gives it; may be NULL */
	lane_set far_lanes;

	ARRAY_OF(struct inspected_port) ports; /* the worst first, in the end */
	size_t port_count, host_count;
	json_t *warnings;
	bool lacks_ports; /* of those that the configuration expects */
};

/* The details of a port that is well are shown only if there are no more than so many. */
#define FEW_PORTS 1

int inspection_run(struct inspection *inspection, struct pastes *pastes, struct error *error);
void inspection_cleanup(struct inspection *inspection);

/* judge.c: adds the host's ports. */
void inspection_judge(struct inspection *inspection, const struct captured_host *host,
		      const struct record_list *records, int64_t now);

/* report.c */
void inspection_print(const struct inspection *inspection);
void inspection_print_json(const struct inspection *inspection);
