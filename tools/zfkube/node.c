// SPDX-License-Identifier: GPL-2.0-or-later
#include "node.h"

#include "base/timestamp.h"

#define NODES "/api/v1/nodes"
#define CONDITION "NetworkLinkCritical"
#define HEARTBEAT (4 * MINUTE)

enum reason {
	NO_REASON,
	HEALTHY,
	RAILS_LEFT_OUT,
	CRITICAL,
	UNKNOWN,
	UNKNOWN_AFTER_CRITICAL,
};

/* The last lets a controller keep a node out of service while the daemon restarts. */
static const struct {
	const char *name, *status;
} reasons[] = {
	[NO_REASON] = {},
	[HEALTHY] = { "NoLinkIsCritical", "False" },
	[RAILS_LEFT_OUT] = { "RailsLeftOut", "False" },
	[CRITICAL] = { "LinkIsCritical", "True" },
	[UNKNOWN] = { "HealthUnknown", "Unknown" },
	[UNKNOWN_AFTER_CRITICAL] = { "UnknownAfterCritical", "Unknown" },
};

int node_read(struct cluster *cluster, const char *name, json_t **node)
{
	int r = cluster_call(cluster, "GET", NULL, node, NODES "/%s", name);

	if (r == 0 && !text_equal(metadata_at(*node, "name"), name))
		return error_set(&cluster->error, -EBADMSG, "the answer is not the node %s", name);
	return r;
}

int node_count(struct cluster *cluster, size_t *ret)
{
	CLEANUP(json_decref) json_t *list = NULL;
	int r = cluster_call(cluster, "GET", NULL, &list, NODES "?limit=1");
	int64_t more = json_get_integer(json_object_get(list, "metadata"), "remainingItemCount",
					*metadata_at(list, "continue") ? -1 : 0);

	if (r < 0)
		return r;
	if (more < 0)
		return error_set(
			&cluster->error, -ENODATA,
			"the server does not count its nodes; give --max-tainted a number");
	*ret = json_array_size(json_object_get(list, "items")) + (size_t)more;
	return 0;
}

static bool is_our_taint(const json_t *taint)
{
	return text_equal(json_get_text(taint, "key"), TAINT_KEY) &&
	       text_equal(json_get_text(taint, "effect"), TAINT_EFFECT);
}

static const json_t *taints_of(const json_t *node)
{
	return json_object_get(json_object_get(node, "spec"), "taints");
}

bool node_is_tainted(const json_t *node)
{
	JSON_EACH(taint, taints_of(node))
		if (is_our_taint(taint))
			return true;
	return false;
}

/* The list is replaced as a whole, so the version keeps us from undoing another's change. */
int node_set_taint(struct cluster *cluster, json_t **node, bool tainted)
{
	json_t *taints = must(json_array());

	JSON_EACH(taint, taints_of(*node))
		if (!is_our_taint(taint))
			json_array_append(taints, taint);
	if (tainted)
		json_array_append_new(
			taints, json_pack("{ss ss}", "key", TAINT_KEY, "effect", TAINT_EFFECT));
	return cluster_call(cluster, "PATCH",
			    json_pack("{s{ss} s{so}}", "metadata", "resourceVersion",
				      metadata_at(*node, "resourceVersion"), "spec", "taints",
				      taints),
			    node, NODES "/%s", metadata_at(*node, "name"));
}

void node_event(struct cluster *cluster, const json_t *node, bool is_warning, const char *reason,
		const char *note)
{
	json_t *event =
		must(json_pack("{s{ss} s{ss ss ss ss}}", "metadata", "generateName", "zeroflap-",
			       "regarding", "apiVersion", "v1", "kind", "Node", "name",
			       metadata_at(node, "name"), "uid", metadata_at(node, "uid")));
	struct error before = cluster->error;

	json_put_time(event, "eventTime", wall_now());
	json_put_text(event, "reportingController", DOMAIN "/zfkube");
	json_put(event, "reportingInstance", json_from_format("%.128s", metadata_at(node, "name")));
	json_put_text(event, "type", is_warning ? "Warning" : "Normal");
	json_put_text(event, "action", "CheckLinks");
	json_put_text(event, "reason", reason);
	json_put_text(event, "note", note);
	/* The events of an object that is in no namespace belong in the default one. */
	if (cluster_call(cluster, "POST", event, NULL,
			 "/apis/events.k8s.io/v1/namespaces/default/events") < 0)
		fprintf(stderr, "zfkube: an event is lost: %s\n", cluster->error.message);
	cluster->error = before;
}

static const json_t *condition_of(const json_t *node)
{
	JSON_EACH(condition, json_object_get(json_object_get(node, "status"), "conditions"))
		if (text_equal(json_get_text(condition, "type"), CONDITION))
			return condition;
	return NULL;
}

static enum reason reason_of(const json_t *condition)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (text_equal(json_get_text(condition, "reason"), reasons[i].name) &&
		    text_equal(json_get_text(condition, "status"), reasons[i].status))
			return i;
	return NO_REASON;
}

static enum reason reason_for(const struct fitness *fitness, enum reason before)
{
	if (fitness->fit == FIT)
		return fitness->left_out ? RAILS_LEFT_OUT : HEALTHY;
	if (fitness->fit == UNFIT)
		return CRITICAL;
	return before == CRITICAL || before == UNKNOWN_AFTER_CRITICAL ? UNKNOWN_AFTER_CRITICAL
								      : UNKNOWN;
}

static bool is_trouble(enum reason reason)
{
	return reason == RAILS_LEFT_OUT || reason == CRITICAL || reason == UNKNOWN_AFTER_CRITICAL;
}

int node_report(struct cluster *cluster, json_t **node, const struct fitness *fitness)
{
	const json_t *old = condition_of(*node);
	enum reason before = reason_of(old), reason = reason_for(fitness, before);
	const char *message = fitness->why.text;
	int64_t now = wall_now();

	if (reason == before && text_equal(json_get_text(old, "message"), message) &&
	    llabs(now - json_get_time(old, "lastHeartbeatTime", 0)) < HEARTBEAT)
		return 0;

	json_t *condition = must(json_pack("{ss ss ss}", "type", CONDITION, "status",
					   reasons[reason].status, "reason", reasons[reason].name));

	json_put_text(condition, "message", message);
	json_put_time(condition, "lastHeartbeatTime", now);
	if (!text_equal(reasons[before].status, reasons[reason].status))
		json_put_time(condition, "lastTransitionTime", now);

	/* Conditions are merged by their type. */
	int r = cluster_call(cluster, "PATCH",
			     json_pack("{s{s[o]}}", "status", "conditions", condition), node,
			     NODES "/%s/status", metadata_at(*node, "name"));

	if (r == 0 && reason != before && (is_trouble(reason) || is_trouble(before)))
		node_event(cluster, *node, reason != HEALTHY, reasons[reason].name, message);
	return r;
}
