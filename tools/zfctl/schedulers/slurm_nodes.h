/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's nodes, through sinfo and scontrol: its library changes with every release. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/map.h"

struct slurm_node {
	bool drained, down; /* of a node that is both, sinfo says only the first */
	int64_t since;	    /* of the reason, in seconds since 1970 */
	char reason[];	    /* empty if there is none */
};

/* Adds one node, or all for NULL, by name. */
int slurm_nodes_read(const char *node, struct map *nodes, struct error *error);
void slurm_nodes_cleanup(struct map *nodes);

int slurm_node_drain(const char *node, const char *reason, struct error *error);
/* Unlike a resume, it leaves a node that is also down as it is. */
int slurm_node_undrain(const char *node, struct error *error);
int slurm_node_resume(const char *node, struct error *error);
