// SPDX-License-Identifier: GPL-2.0-or-later
#include "slots.h"

#include "base/map.h"
#include "device_rules.h"
#include "node.h"

#define SLOT_LABEL DOMAIN "/slot"
#define MOST_CHOICES 1024

static struct safe_text collection(const struct cluster *cluster)
{
	return safe_format("/apis/coordination.k8s.io/v1/namespaces/%s/leases", cluster->namespace);
}

static int read_leases(struct cluster *cluster, json_t **ret)
{
	return cluster_call(cluster, "GET", NULL, ret, "%s?labelSelector=" SLOT_LABEL,
			    collection(cluster).text);
}

static const char *holder_of(const json_t *lease)
{
	return json_get_text(json_object_get(lease, "spec"), "holderIdentity");
}

static long number_of(const json_t *lease)
{
	const json_t *labels = json_object_get(json_object_get(lease, "metadata"), "labels");

	return strtol(json_get_text(labels, SLOT_LABEL) ?: "", NULL, 10);
}

static bool has_expired(const json_t *lease)
{
	const json_t *spec = json_object_get(lease, "spec");

	return (double)(wall_now() - json_get_time(spec, "renewTime", 0)) / SECOND >
	       (double)json_get_integer(spec, "leaseDurationSeconds", 0);
}

/* `old` is the lease to renew, or NULL. */
static int write_lease(struct cluster *cluster, const json_t *node, long number, int64_t duration,
		       const json_t *old)
{
	struct safe_text name = safe_format("zeroflap-slot-%ld", number);
	json_t *metadata =
		metadata_new(name.text, SLOT_LABEL, safe_format("%ld", number).text, node);
	json_t *spec = must(json_object());
	int64_t now = wall_now();

	json_put_text(metadata, "resourceVersion", metadata_at(old, "resourceVersion"));
	json_put_text(metadata, "uid", metadata_at(old, "uid"));
	json_put_text(spec, "holderIdentity", metadata_at(node, "name"));
	json_put_integer(spec, "leaseDurationSeconds", duration / SECOND);
	json_put_time(spec, "acquireTime",
		      json_get_time(json_object_get(old, "spec"), "acquireTime", now));
	json_put_time(spec, "renewTime", now);

	int r = cluster_call(cluster, old ? "PUT" : "POST",
			     json_pack("{so so}", "metadata", metadata, "spec", spec), NULL,
			     "%s%s%s", collection(cluster).text, old ? "/" : "",
			     old ? name.text : "");

	return r == -ENOENT && old ? -EAGAIN : r ?: 1;
}

static int bears_taints(struct cluster *cluster, const char *name)
{
	CLEANUP(device_rules) struct device_rules rules = {};
	CLEANUP(json_decref) json_t *node = NULL;
	int r = name_is_valid(name) ? node_read(cluster, name, &node) : -ENOENT;

	if (r == 0 && node_is_tainted(node))
		return true;
	r = r ?: device_rules_read(cluster, name, &rules);
	return r == -ENOENT || r == -EACCES ? false : r ?: device_rules_count(&rules) > 0;
}

/* The taints of an agent that has died stay, and so its slot does. It is free only if the node has
 * none, or is gone. One lease is looked at, to spare the server. Returns -EAGAIN if it is freed. */
static int reclaim(struct cluster *cluster, const json_t *leases)
{
	const json_t *chosen = NULL;
	long expired = 0;

	JSON_EACH(lease, leases)
		if (has_expired(lease) && random() % ++expired == 0)
			chosen = lease;

	int r = chosen ? bears_taints(cluster, holder_of(chosen)) : true;

	if (r != 0)
		return MIN(r, 0);
	/* If its agent is back and has renewed it, this is a conflict. */
	return cluster_delete(cluster, collection(cluster).text, chosen) ?: -EAGAIN;
}

/* By chance, so that nodes which act at once seldom want the same. There are only as many to choose
 * from as there is room for, even where some were taken under a higher cap. */
static long choose_free(const json_t *leases, size_t room)
{
	size_t skip = (size_t)random() % room;
	struct map taken = {};
	long number = 0;

	JSON_EACH(lease, leases)
		(void)map_obtain_zeroed(&taken, safe_format("%ld", number_of(lease)).text, 1);
	while (map_get(&taken, safe_format("%ld", number).text) || skip--)
		number++;
	map_clear(&taken, free);
	return number;
}

int slot_hold(struct cluster *cluster, const json_t *node, size_t slots, int64_t duration)
{
	CLEANUP(json_decref) json_t *list = NULL;
	int r = read_leases(cluster, &list);
	const json_t *leases = json_object_get(list, "items"), *own = NULL;
	size_t ahead = 0;

	if (r < 0)
		return r;
	JSON_EACH(lease, leases)
		if (text_equal(holder_of(lease), metadata_at(node, "name")))
			own = lease;
	JSON_EACH(lease, leases)
		ahead += !own || number_of(lease) < number_of(own);

	/* If the cap has been lowered, those with the highest numbers give way. */
	if (ahead >= slots)
		return reclaim(cluster, leases);
	return write_lease(cluster, node,
			   own ? number_of(own)
			       : choose_free(leases, MIN(slots - ahead, MOST_CHOICES)),
			   duration, own);
}

int slot_release(struct cluster *cluster, const char *node)
{
	CLEANUP(json_decref) json_t *list = NULL;
	int r = read_leases(cluster, &list);

	JSON_EACH(lease, json_object_get(list, "items"))
		if (text_equal(holder_of(lease), node))
			r = r ?: cluster_delete(cluster, collection(cluster).text, lease);
	return r;
}
