// SPDX-License-Identifier: GPL-2.0-or-later
/* The Slurm service. Its only state is the mark on the node's reason, so it can restart at will. */
#include <ctype.h>
#include <limits.h>
#include <poll.h>

#include "cli/fitness.h"
#include "command.h"
#include "zfctl/schedulers/slurm_nodes.h"

#define MARK "zeroflap: "
#define USUAL_INTERVAL (30 * SECOND)
/* Time for the other hosts that saw the same fault to have set their drains. */
#define RECOUNT_MS 2000
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct service {
	struct invocation *invocation;
	char node[HOST_NAME_MAX + 1];
	double limit; /* a number of nodes, or a percentage */
	bool limit_is_share;

	bool clean;   /* the node is known to bear no drain of ours, so Slurm need not be asked */
	bool recount; /* the drain was set just now */
	char said[600];
};

/* Once for each change. */
PRINTF_LIKE(3, 4)
static void say(struct service *service, const char *state, const char *format, ...)
{
	char raw[sizeof(service->said)], text[sizeof(raw)];

	FORMAT_ARGUMENTS(raw, format);
	TEXT_COPY(text, raw);
	if (text_equal(text, service->said))
		return;
	TEXT_COPY(service->said, text);
	if (service->invocation->json) {
		CLEANUP(json_decref)
		json_t *object =
			json_pack("{ss ss ss}", "node", service->node, "state", state, "why", text);

		json_put_time(object, "time", wall_now());
		json_print_line(object, stdout);
	} else {
		printf("%s %s: %s\n", service->node, state, text);
	}
	(void)fflush(stdout);
}

static bool bears_mark(const struct slurm_node *node)
{
	return !strncmp(node->reason, MARK, strlen(MARK));
}

/* The other nodes that we drained before this one, or all of them if it is not drained. Hosts that
 * drain at the same moment each see room for one more; afterwards they all agree on this order, and
 * those past the limit give way. */
static size_t count_ahead(const struct service *service, const struct map *nodes)
{
	const struct slurm_node *own = map_get(nodes, service->node);
	int64_t since = bears_mark(own) ? own->since : NEVER;
	size_t ahead = 0;

	MAP_EACH(entry, *nodes) {
		const struct slurm_node *node = entry->value;

		ahead += bears_mark(node) &&
			 (COMPARE(node->since, since) ?: strcmp(entry->key, service->node)) < 0;
	}
	return ahead;
}

static int drain(struct service *service, const struct map *nodes, const char *why,
		 struct error *error)
{
	const struct slurm_node *own = map_get(nodes, service->node);
	double allowed = service->limit_is_share ? service->limit * (double)nodes->count / 100
						 : service->limit;
	size_t limit = (size_t)fmax(allowed, 1);
	char reason[200] = "";
	int r = 0;

	if (count_ahead(service, nodes) >= limit) {
		r = bears_mark(own) ? slurm_node_undrain(service->node, error) : 0;
		if (r == 0)
			say(service, "at-limit",
			    "not drained, since the limit of %zu node%s is reached; %s", limit,
			    text_plural((double)limit), why);
		return r;
	}

	/* Slurm strips quotes, and parts its accounting fields with bars. */
	TEXT_APPEND(reason, MARK "%s", why);
	for (char *at = reason; *at; at++)
		if (!isascii(*at) || strchr("\"'|\\", *at))
			*at = '?';
	if (!text_equal(reason, own->reason)) {
		r = slurm_node_drain(service->node, reason, error);
		service->recount = true;
	}
	if (r == 0)
		say(service, "drained", "%s", why);
	return r;
}

static int reconcile(struct service *service, const struct fitness *fitness, struct error *error)
{
	CLEANUP(slurm_nodes) struct map nodes = {};
	int r = slurm_nodes_read(fitness->fit == UNFIT ? NULL : service->node, &nodes, error);
	const struct slurm_node *own = map_get(&nodes, service->node);

	service->clean = false;
	if (r < 0)
		return r;
	if (!own)
		return error_set(error, -ENOENT,
				 "no partition has a node of this name; give it with --node");

	if (!bears_mark(own) && (own->reason[0] || own->drained)) {
		say(service, "left-alone", "somebody else took it out of service: %s",
		    own->reason[0] ? own->reason : "no reason given");
	} else if (fitness->fit == UNFIT) {
		return drain(service, &nodes, fitness->why.text, error);
	} else {
		r = bears_mark(own) ? slurm_node_undrain(service->node, error) : 0;
		if (r == 0)
			say(service, bears_mark(own) ? "resumed" : "fit", "no port is critical");
	}
	service->clean = r == 0 && fitness->fit == FIT;
	return r;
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
	service->said[0] = '\0';
}

static void step(struct service *service)
{
	struct fitness fitness = fitness_ask(service->invocation);
	struct error error;

	follow_host_name(service);
	service->recount = false;
	if (fitness.fit == FIT_UNKNOWN) {
		say(service, "unknown", "%s; nothing is changed", fitness.why.text);
		service->clean = false;
	} else if (fitness.fit == UNFIT || !service->clean) {
		if (reconcile(service, &fitness, &error) < 0)
			say(service, "retrying", "%s", error.message);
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

static int read_options(struct service *service, struct invocation *invocation)
{
	const char *limit = invocation->options[OPTION_MAX_DRAINED] ?: "1%",
		   *node = invocation->options[OPTION_NODE];
	char *end;

	service->limit = strtod(limit, &end);
	service->limit_is_share = text_equal(end, "%");
	if (!(service->limit > 0) ||
	    (service->limit_is_share
		     ? service->limit > 100
		     : *end || service->limit > INT_MAX || service->limit != trunc(service->limit)))
		return error_set(
			&invocation->error, -EUSAGE,
			"--max-drained: \"%s\" is neither a share like 1%% nor a number of nodes",
			limit);

	if (node)
		TEXT_COPY(service->node, node);
	follow_host_name(service);
	if (!is_node_name(service->node))
		return error_set(&invocation->error, -EUSAGE,
				 "--node: \"%s\" is not the name of one node", service->node);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct service service = { .invocation = invocation };
	int64_t interval = USUAL_INTERVAL;
	int r = read_options(&service, invocation)
			?: option_duration(invocation, OPTION_INTERVAL, HOUR, &interval);

	while (r == 0 && !ferror(stdout))
		follow(&service, interval);
	return r;
}

const struct command slurm_command = {
	.name = "slurm",
	.synopsis = "[--node NAME] [--max-drained SHARE|COUNT] [--interval DURATION]",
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
		"  --interval DURATION   between retries, and between looks while unfit; 30s\n\n"
		"Example: sudo zfctl slurm --max-drained 2%\n",
	.options = TAKES(NODE) | TAKES(MAX_DRAINED) | TAKES(INTERVAL),
	.run = run,
};
