/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the services for Slurm and Kubernetes share: their limit, and their log. */
#pragma once

#include "cli/command.h"

struct node_limit {
	double value; /* a number of nodes, or a percentage */
	bool is_share;
};

/* The default is 1%. */
int option_node_limit(struct invocation *invocation, int option, struct node_limit *ret);
/* In a cluster of so many nodes. It is at least 1. */
size_t node_limit_of(struct node_limit limit, size_t nodes);

struct node_log {
	const struct invocation *invocation;
	const char *node;
	char said[640];
};

/* A line on standard output, once for each change. */
void node_say(struct node_log *log, const char *state, const char *format, ...) PRINTF_LIKE(3, 4);
