/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls to the API server of Kubernetes. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Of the key of our taints, and of our labels. */
#define DOMAIN "zeroflap.io"
#define LONGEST_NAME 253

struct cluster {
	char *server;		 /* its URL */
	const char *credentials; /* a folder with token, ca.crt and namespace */
	char *namespace;
	void *curl;
	struct error error; /* of the latest call that failed */
};

/* With `server` and `credentials` set. It asks the server nothing. */
int cluster_open(struct cluster *cluster, struct error *error);
void cluster_cleanup(struct cluster *cluster);

/* `stolen` and `ret` may be NULL. A conflict is -EAGAIN, a missing object or type is -ENOENT, and a
 * refusal is -EACCES. A PATCH is a strategic merge. */
int cluster_call(struct cluster *cluster, const char *method, json_t *stolen, json_t **ret,
		 const char *path_format, ...) PRINTF_LIKE(5, 6);
/* In a collection, and only if it is still as it was read. It is no error if it is gone. */
int cluster_delete(struct cluster *cluster, const char *collection, const json_t *object);

/* Whether it can be the name of an object, and so stand in a URL. It may be NULL. */
bool name_is_valid(const char *name);
/* A text in the object's metadata; empty if there is none. */
const char *metadata_at(const json_t *object, const char *key);
/* For a new object with one label, which Kubernetes deletes when the node is deleted. */
json_t *metadata_new(const char *name, const char *label, const char *value, const json_t *node);
