/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's commands. */
#pragma once

#include "base/error.h"

/* Without a shell, and with times in seconds since 1970. `output` is set on failure too. */
int slurm_run(const char *const *arguments, char **output, struct error *error);
/* For a reason or a comment: Slurm strips quotes, and parts its accounting fields with bars. */
void slurm_make_plain(char *text);
