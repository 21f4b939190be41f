// SPDX-License-Identifier: GPL-2.0-or-later
/* The Slurm service. Its only state is the mark on the node's reason, so it can restart at will. */
#include <limits.h>
#include <poll.h>

#include "cli/fitness.h"
#include "cli/node_service.h"
#include "cli/slurm.h"
#include "command.h"
#include "config/command.h"
#include "zfctl/schedulers/slurm_nodes.h"

#define MARK "zeroflap: "
/* The links no longer keep the node out of service, so it does not count against the limit. */
#define HELD_MARK "zeroflap: held: "
#define USUAL_INTERVAL (30 * SECOND)
/* Time for the other hosts that saw the same fault to have set their drains. */
#define RECOUNT_MS 2000
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct service {
	struct invocation *invocation;
	char node[HOST_NAME_MAX + 1];
	struct node_limit limit;
	struct node_log log;
	char *check[COMMAND_MAX_WORDS + 1]; /* the site's, before a resume; may be empty */

	bool clean;    /* the node is known to bear no drain of ours, so Slurm need not be asked */
	bool recount;  /* the drain was set just now */
	bool on_trial; /* it has not been counted again since the node was in service */
	size_t left_out;
};

static bool bears_mark(const struct slurm_node *node)
{
	return !strncmp(node->reason, MARK, strlen(MARK));
}

static bool is_held(const struct slurm_node *node)
{
	return node->drained && !strncmp(node->reason, HELD_MARK, strlen(HELD_MARK));
}

/* A node that is down keeps its reason after the drain is lifted. */
static bool takes_room(const struct slurm_node *node)
{
	return node->drained && bears_mark(node) && !is_held(node);
}

/* The other nodes that we drained before this one, or all of them if it is not drained. Hosts that
 * drain at the same moment each see room for one more; afterwards they all agree on this order, and
 * those past the limit give way. */
static size_t count_ahead(const struct service *service, const struct map *nodes)
{
	const struct slurm_node *own = map_get(nodes, service->node);
	int64_t since = takes_room(own) ? own->since : NEVER;
	size_t ahead = 0;

	MAP_EACH(entry, *nodes) {
		const struct slurm_node *node = entry->value;

		ahead += takes_room(node) &&
			 (COMPARE(node->since, since) ?: strcmp(entry->key, service->node)) < 0;
	}
	return ahead;
}

/* With `all`, the other nodes are read too. */
static int read_node(const struct service *service, bool all, struct map *nodes,
		     const struct slurm_node **ret, struct error *error)
{
	int r = slurm_nodes_read(all ? NULL : service->node, nodes, error);

	*ret = map_get(nodes, service->node);
	if (r < 0 || *ret)
		return r;
	return error_set(error, -ENOENT,
			 "no partition has a node of this name; give it with --node");
}

/* Returns whether the node had to be changed. */
static int set_drain(const struct service *service, const struct slurm_node *own, const char *mark,
		     const char *why, struct error *error)
{
	char reason[200] = "";

	TEXT_APPEND(reason, "%s%s", mark, why);
	slurm_make_plain(reason);
	if (own->drained && text_equal(reason, own->reason))
		return 0;
	return slurm_node_drain(service->node, reason, error) ?: 1;
}

/* Slurm does not note it when an epilog or NHC wants a node drained that is drained already, so the
 * site has the last word. Returns 1 if the drain is lifted, and 0 if it stays. */
static int lift_drain(struct service *service, struct error *error)
{
	CLEANUP(slurm_nodes) struct map nodes = {};
	CLEANUP(free) char *output = NULL;
	const struct slurm_node *own;
	struct error objection = { "" };

	if (service->invocation->options[OPTION_NO_RESUME])
		error_describe(&objection, "waiting to be resumed by hand");
	else if (service->check[0])
		(void)slurm_run((const char *const *)service->check, &output, &objection);

	/* Somebody may have taken the node over while the check ran. */
	int r = read_node(service, false, &nodes, &own, error);

	if (r < 0 || !bears_mark(own) || !own->drained)
		return r;
	if (!objection.message[0])
		return slurm_node_undrain(service->node, error) ?: 1;
	r = is_held(own) ? 0 : set_drain(service, own, HELD_MARK, objection.message, error);
	if (r >= 0)
		node_say(&service->log, "held", "%s", objection.message);
	return MIN(r, 0);
}

static int drain(struct service *service, const struct map *nodes, const char *why,
		 struct error *error)
{
	const struct slurm_node *own = map_get(nodes, service->node);
	size_t limit = node_limit_of(service->limit, nodes->count);
	int r;

	if (is_held(own)) {
		node_say(&service->log, "held", "%s", why);
		return 0;
	}
	if (count_ahead(service, nodes) < limit) {
		r = set_drain(service, own, MARK, why, error);
		service->recount = r > 0;
		service->on_trial = r > 0 && (service->on_trial || !own->drained);
		if (r >= 0)
			node_say(&service->log, "drained", "%s", why);
		return MIN(r, 0);
	}
	r = !own->drained	? 1
	    : service->on_trial ? slurm_node_undrain(service->node, error) ?: 1
				: lift_drain(service, error);
	if (r > 0)
		node_say(&service->log, "at-limit",
			 "not drained, since the limit of %zu node%s is reached; %s", limit,
			 text_plural((double)limit), why);
	return MIN(r, 0);
}

/* A node that was powered off for its repair is down too, which shows once the drain is gone. */
static int resume(struct service *service, const struct slurm_node *own, const char *why,
		  struct error *error)
{
	CLEANUP(slurm_nodes) struct map nodes = {};
	int r = own->drained ? lift_drain(service, error) : 1;

	if (r <= 0)
		return r;
	r = read_node(service, false, &nodes, &own, error);
	if (r < 0)
		return r;

	bool is_down = own->down && bears_mark(own);

	if (is_down && !service->invocation->options[OPTION_RESUME_DOWN]) {
		node_say(&service->log, "still-down",
			 "the drain is lifted, but Slurm has set the node down; run \"scontrol "
			 "update "
			 "NodeName=%s State=RESUME\"",
			 service->node);
		return 0;
	}
	r = is_down ? slurm_node_resume(service->node, error) : 0;
	if (r == 0)
		node_say(&service->log, "resumed", "%s", why);
	service->clean = r == 0;
	return r;
}

static int reconcile(struct service *service, const struct fitness *fitness, struct error *error)
{
	CLEANUP(slurm_nodes) struct map nodes = {};
	const char *why = fitness->left_out ? fitness->why.text : "no port is critical";
	const struct slurm_node *own;
	int r = read_node(service, fitness->fit == UNFIT, &nodes, &own, error);

	service->clean = false;
	if (r < 0)
		return r;
	if (!bears_mark(own) && (own->reason[0] || own->drained))
		node_say(&service->log, "left-alone", "somebody else took it out of service: %s",
			 own->reason[0] ? own->reason : "no reason given");
	else if (fitness->fit == UNFIT)
		return drain(service, &nodes, fitness->why.text, error);
	else if (bears_mark(own))
		return resume(service, own, why, error);
	else
		node_say(&service->log, "fit", "%s", why);
	service->clean = fitness->fit == FIT;
	return 0;
}

/* Slurm would take "gpu[1-9]" and "ALL" for many nodes. */
static bool is_node_name(const char *name)
{
	return name[0] && !name[strspn(name, NAME_CHARACTERS)] && strcasecmp(name, "ALL") != 0;
}

/* cloud-init may name the host only after this service has started. */
static void follow_host_name(struct service *service)
{
	char name[sizeof(service->node)] = "";

	if (service->invocation->options[OPTION_NODE] || gethostname(name, sizeof(name) - 1) < 0)
		return;
	name[strcspn(name, ".")] = '\0';
	if (text_equal(name, service->node) || (service->node[0] && !is_node_name(name)))
		return;
	TEXT_COPY(service->node, name);
	service->clean = false;
	service->log.said[0] = '\0';
}

static void step(struct service *service)
{
	struct fitness fitness = fitness_ask(service->invocation);
	struct error error;

	follow_host_name(service);
	service->recount = false;
	if (fitness.fit == FIT_UNKNOWN) {
		node_say(&service->log, "unknown", "%s; nothing is changed", fitness.why.text);
		service->clean = false;
	} else if (fitness.fit == UNFIT || !service->clean ||
		   fitness.left_out != service->left_out) {
		service->left_out = fitness.left_out;
		if (reconcile(service, &fitness, &error) < 0)
			node_say(&service->log, "retrying", "%s", error.message);
	}
}

/* Until a port's health changes, or the time is over. False if the subscription is lost. */
static bool wait_for_news(struct client *client, int64_t interval)
{
	for (int64_t end = wall_now() + interval, left = interval; left > 0 && left <= interval;
	     left = end - wall_now()) {
		CLEANUP(json_decref) json_t *reply = NULL;

		if (!varlink_buffer_size(&client->in) &&
		    poll(&(struct pollfd){ .fd = client->fd, .events = POLLIN }, 1,
			 (int)(left / MILLISECOND) + 1) <= 0)
			continue;
		if (client_next(client, &reply) < 0)
			return false;
		if (record_type_of(json_object_get(reply, "record")) == RECORD_HEALTH)
			break;
	}
	return true;
}

/* The controller is asked at most once a second, however a link storms. */
static void follow(struct service *service, int64_t interval)
{
	CLIENT(client, service->invocation);
	bool subscribed = client_subscribe(&client, "Monitor", NULL) == 0;

	do {
		step(service);
		(void)poll(NULL, 0, service->recount ? RECOUNT_MS : 1000);
	} while (subscribed && (service->recount || wait_for_news(&client, interval)));
}

static int read_options(struct service *service, struct invocation *invocation, char *check)
{
	const char *mistake = check ? command_split(check, service->check) : NULL;
	const char *node = invocation->options[OPTION_NODE];

	if (mistake)
		return error_set(&invocation->error, -EUSAGE, "--resume-check: the command %s",
				 mistake);
	if (invocation->options[OPTION_NO_RESUME] &&
	    (check || invocation->options[OPTION_RESUME_DOWN]))
		return error_set(&invocation->error, -EUSAGE,
				 "--no-resume goes with neither --resume-check nor --resume-down");

	if (node)
		TEXT_COPY(service->node, node);
	follow_host_name(service);
	if (!is_node_name(service->node))
		return error_set(&invocation->error, -EUSAGE,
				 "--node: \"%s\" is not the name of one node", service->node);
	return option_node_limit(invocation, OPTION_MAX_DRAINED, &service->limit);
}

static int run(struct invocation *invocation)
{
	struct service service = { .invocation = invocation,
				   .log = { .invocation = invocation, .node = service.node } };
	int64_t interval = USUAL_INTERVAL;
	const char *command = invocation->options[OPTION_RESUME_CHECK];
	CLEANUP(free) char *check = command ? must(strdup(command)) : NULL;
	int r = read_options(&service, invocation, check)
			?: option_duration(invocation, OPTION_INTERVAL, HOUR, &interval);

	while (r == 0 && !ferror(stdout))
		follow(&service, interval);
	return r;
}

const struct command slurm_command = {
	.name = "slurm",
	.synopsis = "[--node NAME] [--max-drained SHARE|COUNT] [OPTION]...",
	.summary = "Drain this Slurm node while a port is critical, and resume it afterwards",
	.help = "It runs until it is stopped, normally as zeroflap-slurm.service, and needs "
		"Slurm's leave\n"
		"to update nodes. Its reasons begin with \"" MARK
		"\", and it touches no other drain.\n"
		"While health is unknown, it changes nothing.\n\n"
		"  --node NAME           the default is the short host name\n"
		"  --max-drained LIMIT   how many nodes of the cluster may bear such a drain: a "
		"share,\n"
		"                        or a number; the default is 1%, and it is at least one "
		"node\n"
		"  --interval DURATION   between retries, and between looks while unfit; 30s\n"
		"  --resume-check COMMAND\n"
		"                        lift a drain only once this command succeeds\n"
		"  --resume-down         also resume a node that went down during its repair\n"
		"  --no-resume           leave it to an operator to resume the node\n\n"
		"Example: sudo zfctl slurm --max-drained 2%\n",
	.options = TAKES(NODE) | TAKES(MAX_DRAINED) | TAKES(INTERVAL) | TAKES(RESUME_CHECK) |
		   TAKES(RESUME_DOWN) | TAKES(NO_RESUME),
	.run = run,
};
