/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of hosts as Slurm and pdsh write them: "gpu[001-512,600],rack[1-2]n[1-8]". */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* An object with a key for each name less its domain, in the order given. */
int hostlist_expand(const char *list, json_t **ret, struct error *error);
/* The name that the list has for a host, if any. Either may leave out the domain. */
const char *hostlist_find(json_t *hosts, const char *host);
/* A new object with a key for each name as it was given. */
json_t *hostlist_names(json_t *hosts);
/* Of an array of names, joining those that follow each other. To be freed. */
char *hostlist_fold(const json_t *names);
