/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our DeviceTaintRules, each of which takes one PCI function of a node out of scheduling. */
#pragma once

#include "cluster.h"

struct device_rules {
	const char *version; /* of the API that has them */
	json_t *list;
};

void device_rules_cleanup(struct device_rules *rules);
/* -ENOENT if the cluster has no such type. */
int device_rules_read(struct cluster *cluster, const char *node, struct device_rules *rules);
size_t device_rules_count(const struct device_rules *rules);

/* An object whose keys are the devices that should have a rule: those of the critical ports of
 * Status, and those that have one and whose health is not known. `status` may be NULL. */
json_t *device_rules_wanted(const struct device_rules *rules, const json_t *status);
/* Adds and deletes rules, with an event for each. `wanted` may be NULL. */
int device_rules_apply(struct cluster *cluster, const json_t *node,
		       const struct device_rules *rules, json_t *wanted);
