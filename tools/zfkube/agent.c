// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent.h"

#include <signal.h>

#include "cli/rails.h"
#include "device_rules.h"
#include "node.h"
#include "slots.h"

/* So many intervals pass between two looks at a clean node, and before a lease expires. */
#define LONG_WAIT 10
#define MOST_CONFLICTS 8

/* Without leave to list them, or without their type, an agent cannot have made any. */
static bool means_none(int r)
{
	return r == -EACCES || r == -ENOENT;
}

static int take_slot(struct agent *agent, const json_t *node, const char *why)
{
	size_t nodes = 0;
	int r = agent->limit.is_share ? node_count(agent->cluster, &nodes) : 0;
	size_t slots = node_limit_of(agent->limit, nodes);

	r = r ?: slot_hold(agent->cluster, node, slots, LONG_WAIT * agent->interval);
	if (r == 0 && !agent->at_limit)
		node_event(agent->cluster, node, true, "TaintLimitReached",
			   safe_format("not tainted, since the limit of %zu node%s is reached; %s",
				       slots, text_plural((double)slots), why)
				   .text);
	if (r >= 0)
		agent->at_limit = r == 0;
	return r;
}

static int set_taint(struct agent *agent, json_t **node, bool tainted, const char *why)
{
	if (tainted == node_is_tainted(*node))
		return 0;

	int r = node_set_taint(agent->cluster, node, tainted);

	if (r == 0)
		node_event(agent->cluster, *node, tainted,
			   tainted ? "NodeTainted" : "NodeUntainted", why);
	return r;
}

/* `ret` is the state for the log, and is left alone if the node needs no taint. */
static int update_taints(struct agent *agent, json_t **node, const json_t *status,
			 const struct fitness *fitness, const char **ret)
{
	struct cluster *cluster = agent->cluster;
	CLEANUP(device_rules) struct device_rules rules = {};
	CLEANUP(json_decref) json_t *devices = NULL;
	bool taint = agent->taints_node &&
		     (fitness->fit == FIT_UNKNOWN ? node_is_tainted(*node) : fitness->fit == UNFIT);

	if (agent->taints_devices)
		devices = device_rules_wanted(&rules, status);
	if (agent->clean && !taint && !json_object_size(devices) && !node_is_tainted(*node))
		return 0;
	agent->clean = false;

	/* A failure here must not keep the node itself from being tainted. */
	int unread = device_rules_read(cluster, agent->node, &rules);
	struct error why_unread = cluster->error;

	json_decref(devices);
	devices = agent->taints_devices && !unread ? device_rules_wanted(&rules, status) : NULL;

	bool wants = taint || json_object_size(devices);
	int may = wants ? take_slot(agent, *node, fitness->why.text) : 0;

	if (may < 0)
		return may;
	agent->at_limit &= wants;
	if (wants)
		*ret = !may ? "at-limit" : taint ? "tainted" : "device-tainted";

	int r = set_taint(agent, node, may && taint, fitness->why.text)
			?: device_rules_apply(cluster, *node, &rules, may ? devices : NULL);

	if (r == 0 && !may && (!unread || means_none(unread))) {
		r = slot_release(cluster, agent->node);
		r = means_none(r) && !agent->taints_node && !agent->taints_devices ? 0 : r;
	}
	if (r == 0 && unread && (agent->taints_devices || !means_none(unread)))
		return error_set(&cluster->error, unread, "%s", why_unread.message);
	agent->clean = r == 0 && !wants;
	return r;
}

/* The condition is written even if the taints cannot be. */
static int reconcile(struct agent *agent, const json_t *status, const struct fitness *fitness)
{
	static const char *const words[] = { "fit", "unfit", "unknown" };
	struct cluster *cluster = agent->cluster;
	CLEANUP(json_decref) json_t *node = NULL;
	const char *state = words[fitness->fit];
	int r = node_read(cluster, agent->node, &node);

	if (r == -ENOENT) {
		(void)slot_release(cluster, agent->node);
		return error_set(&cluster->error, r,
				 "the cluster has no node of this name; give it with --node");
	}
	if (r < 0)
		return r;
	r = update_taints(agent, &node, status, fitness, &state);
	r = node_report(cluster, &node, fitness) ?: r;
	if (r == 0)
		node_say(&agent->log, state, "%s", fitness->why.text);
	return r;
}

/* Returns the time to wait for the next step, unless health changes. */
static int64_t step(struct agent *agent, const json_t *status, const struct fitness *fitness)
{
	int r = -EAGAIN;

	for (int conflicts = 0; r == -EAGAIN && conflicts < MOST_CONFLICTS; conflicts++) {
		usleep(random() % (1 + conflicts * (20 * MILLISECOND)));
		r = reconcile(agent, status, fitness);
	}
	if (r < 0)
		node_say(&agent->log, "retrying", "%s", agent->cluster->error.message);

	int64_t wait = r == 0 && agent->clean && fitness->fit != UNFIT ? LONG_WAIT * agent->interval
								       : agent->interval;

	/* Nodes that saw the same fault drift apart. */
	return wait - wait * (random() % 256) / 1024;
}

/* What cannot wait for the interval. The words of a verdict can. */
static json_t *gist_of(const json_t *status, const struct fitness *fitness)
{
	json_t *gist = must(json_pack("[i]", fitness->fit));

	JSON_EACH(port, json_object_get(status, "ports"))
		if (port_is(port, HEALTH_CRITICAL))
			json_array_append(gist, json_object_get(port, "port_id"));
	return gist;
}

/* Silence must not pass for health. The taints stay, since an upgrade stops every agent. */
static void take_leave(struct agent *agent)
{
	struct fitness unknown = { .fit = FIT_UNKNOWN, .why = { "zfkube has stopped" } };
	CLEANUP(json_decref) json_t *node = NULL;

	if (node_read(agent->cluster, agent->node, &node) == 0)
		(void)node_report(agent->cluster, &node, &unknown);
}

void agent_run(struct agent *agent)
{
	CLEANUP(json_decref) json_t *known = NULL;
	int64_t looked_at = 0, wait = 0;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	(void)sigprocmask(SIG_BLOCK, &stop, NULL);
	srandom((unsigned)wall_now());
	do {
		CLEANUP(json_decref) json_t *status = fitness_public_status(agent->invocation);
		struct fitness fitness = fitness_of(status, &agent->invocation->error);
		CLEANUP(json_decref) json_t *gist = gist_of(status, &fitness);

		if (json_equal(gist, known) && llabs(wall_now() - looked_at) < wait)
			continue;
		looked_at = wall_now();
		wait = step(agent, status, &fitness);
		json_decref(known);
		known = TAKE(gist);
	} while (sigtimedwait(&stop, NULL, &(struct timespec){ .tv_sec = 1 }) < 0);
	take_leave(agent);
}
