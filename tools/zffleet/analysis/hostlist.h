/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of hosts as Slurm and pdsh write them: "gpu[001-512,600],rack[1-2]n[1-8]". */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/map.h"

/* It starts zeroed, and then stands for all hosts. */
struct hostlist {
	struct map names; /* as they were given, in that order */
	struct map bare;  /* less their domain, each with the entry of its first name */
};

int hostlist_expand(const char *list, struct hostlist *hosts, struct error *error);
/* One name, as it stands. */
void hostlist_add(struct hostlist *hosts, const char *name);
void hostlist_cleanup(struct hostlist *hosts);
/* The name that the list has for a host, or NULL. Either may leave out the domain. */
const char *hostlist_find(const struct hostlist *hosts, const char *host);
/* An array of them without their domains. */
json_t *hostlist_bare_names(const struct hostlist *hosts);
/* Of an array of names, joining those that follow each other. To be freed. */
char *hostlist_fold(const json_t *names);
