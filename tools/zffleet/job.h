/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Slurm job, from sacct, or from squeue where there is no accounting. */
#pragma once

#include "fleet.h"

/* `ret_hosts` is as from hostlist_expand(). The span of a running job ends at NEVER. */
int job_find(const char *id, json_t **ret_hosts, struct span *ret_span, struct error *error);
