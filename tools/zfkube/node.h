/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our taint and our condition on a Node, and its events. A change replaces `*node`. */
#pragma once

#include "cli/fitness.h"
#include "cluster.h"

#define TAINT_KEY DOMAIN "/link-critical"
#define TAINT_EFFECT "NoSchedule"

int node_read(struct cluster *cluster, const char *name, json_t **node);
int node_count(struct cluster *cluster, size_t *ret);

bool node_is_tainted(const json_t *node);
/* -EAGAIN if the node has changed since it was read. */
int node_set_taint(struct cluster *cluster, json_t **node, bool tainted);

/* Writes the condition if it has changed or its heartbeat is due, and an event if it is news. */
int node_report(struct cluster *cluster, json_t **node, const struct fitness *fitness);
/* Nothing depends on an event, so its failure is only logged. */
void node_event(struct cluster *cluster, const json_t *node, bool is_warning, const char *reason,
		const char *note);
