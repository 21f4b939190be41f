// SPDX-License-Identifier: GPL-2.0-or-later
#include "device_rules.h"

#include <inttypes.h>

#include "base/hash.h"
#include "cli/rails.h"
#include "cli/words.h"
#include "node.h"

#define GROUP "resource.k8s.io"
#define RULES "/apis/" GROUP "/%s/devicetaintrules"
#define NODE_LABEL DOMAIN "/node"
#define LONGEST_LABEL 63
/* DraNet, whose pool is the node, and whose devices are named after their PCI addresses. */
#define DRIVER "dra.net"

void device_rules_cleanup(struct device_rules *rules)
{
	json_decref(rules->list);
}

/* A node's name can be too long for a label. */
static char *label_of(const char *node)
{
	return strlen(node) <= LONGEST_LABEL
		       ? must(strdup(node))
		       : must_format("%016" PRIx64, hash_bytes(0, node, strlen(node)));
}

int device_rules_read(struct cluster *cluster, const char *node, struct device_rules *rules)
{
	static const char *const versions[] = { "v1", "v1beta2", "v1alpha3" };
	CLEANUP(free) char *label = label_of(node);

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		int r = cluster_call(cluster, "GET", NULL, &rules->list,
				     RULES "?labelSelector=" NODE_LABEL "%%3D%s", versions[i],
				     label);

		rules->version = versions[i];
		if (r != -ENOENT)
			return r;
	}
	return error_set(&cluster->error, -ENOENT,
			 "the cluster has no DeviceTaintRule; turn on the feature gate "
			 "DRADeviceTaints, or use --taint node");
}

size_t device_rules_count(const struct device_rules *rules)
{
	return json_array_size(json_object_get(rules->list, "items"));
}

static const char *device_of(const json_t *rule)
{
	const json_t *selector = json_object_get(json_object_get(rule, "spec"), "deviceSelector");

	return json_get_text(selector, "device") ?: "";
}

static bool has_rule(const struct device_rules *rules, const char *device)
{
	JSON_EACH(rule, json_object_get(rules->list, "items"))
		if (text_equal(device_of(rule), device))
			return true;
	return false;
}

/* `address` begins with one like 0000:18:00.0. */
static void consider(json_t *wanted, const struct device_rules *rules, const json_t *port,
		     const char *address)
{
	char device[32];

	snprintf(device, sizeof(device), "pci-%.*s", (int)strcspn(address, "/"), address);
	for (char *at = device; (at = strpbrk(at, ":."));)
		*at = '-';
	if (name_is_valid(device) && (port_is(port, HEALTH_CRITICAL) ||
				      (port_is(port, HEALTH_UNKNOWN) && has_rule(rules, device))))
		json_put(wanted, device,
			 json_from_format("%s: %s", text_at(port, "port", "?").text,
					  trouble_words(port).text));
}

json_t *device_rules_wanted(const struct device_rules *rules, const json_t *status)
{
	const json_t *ports = json_object_get(status, "ports");
	json_t *wanted = must(json_object());

	if (!json_array_size(ports))
		JSON_EACH(rule, json_object_get(rules->list, "items"))
			json_put(wanted, device_of(rule), json_null());
	JSON_EACH(port, ports) {
		const char *id = json_get_text(port, "port_id") ?: "";

		if (strncmp(id, "pci/", strlen("pci/")) != 0)
			continue;
		consider(wanted, rules, port, id + strlen("pci/"));
		JSON_EACH(function, json_object_get(port, "vfs"))
			consider(wanted, rules, port, json_string_value(function) ?: "?");
	}
	return wanted;
}

static int add_rule(struct cluster *cluster, const json_t *node, const char *version,
		    const char *device)
{
	const char *pool = metadata_at(node, "name");
	CLEANUP(free) char *label = label_of(pool);
	CLEANUP(free) char *name = must_format("zeroflap-%s-%s", label, device);

	return cluster_call(cluster, "POST",
			    json_pack("{so s{s{ss ss ss} s{ss ss}}}", "metadata",
				      metadata_new(name, NODE_LABEL, label, node), "spec",
				      "deviceSelector", "driver", DRIVER, "pool", pool, "device",
				      device, "taint", "key", TAINT_KEY, "effect", TAINT_EFFECT),
			    NULL, RULES, version);
}

int device_rules_apply(struct cluster *cluster, const json_t *node,
		       const struct device_rules *rules, json_t *wanted)
{
	const char *device;
	json_t *why;
	int r;

	json_object_foreach(wanted, device, why) {
		if (has_rule(rules, device))
			continue;
		r = add_rule(cluster, node, rules->version, device);
		if (r < 0)
			return r;
		node_event(cluster, node, true, "DeviceTainted",
			   safe_format("%s, %s", device, json_string_value(why)).text);
	}
	JSON_EACH(rule, json_object_get(rules->list, "items")) {
		if (json_object_get(wanted, device_of(rule)))
			continue;
		r = cluster_delete(cluster, safe_format(RULES, rules->version).text, rule);
		if (r < 0)
			return r;
		node_event(cluster, node, false, "DeviceUntainted",
			   safe_format("%s", device_of(rule)).text);
	}
	return 0;
}
