/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps one node of the cluster in step with the health of this host. All its state is in the
 * cluster, so it can restart at will. */
#pragma once

#include "cli/node_service.h"
#include "cluster.h"

struct agent {
	struct invocation *invocation;
	struct cluster *cluster;
	const char *node;
	bool taints_node, taints_devices;
	struct node_limit limit;
	int64_t interval;

	struct node_log log;
	bool clean; /* the node is known to have no taint, rule or slot of ours */
	bool at_limit;
};

/* Until SIGTERM or SIGINT. */
void agent_run(struct agent *agent);
