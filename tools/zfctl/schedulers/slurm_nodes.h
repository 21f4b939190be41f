/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's nodes, through sinfo and scontrol: its library changes with every release. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* By name: objects with "drained" (a flag), "since" (of the reason, in seconds) and "reason" if
 * there is one. Of one node, or of all for NULL. */
int slurm_nodes_read(const char *node, json_t **ret, struct error *error);

int slurm_node_drain(const char *node, const char *reason, struct error *error);
/* Unlike a resume, it leaves a node that is also down as it is. */
int slurm_node_undrain(const char *node, struct error *error);
