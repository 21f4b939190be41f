/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of hosts as Slurm and pdsh write them: "gpu[001-512,600],rack[1-2]n[1-8]". */
#pragma once

#include "model/error.h"
#include "model/json.h"

/* An object with a key for each host, in the order given. */
int hostlist_expand(const char *list, json_t **ret, struct error *error);
/* Of an array of names, joining those that follow each other. To be freed. */
char *hostlist_fold(const json_t *names);
