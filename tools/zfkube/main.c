// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent.h"
#include "base/text.h"

#define USUAL_CREDENTIALS "/var/run/secrets/kubernetes.io/serviceaccount"
#define USUAL_INTERVAL (30 * SECOND)

enum {
	OPTION_NODE = OPTION_FIRST_OWN,
	OPTION_TAINT,
	OPTION_MAX_TAINTED,
	OPTION_INTERVAL,
	OPTION_SERVER,
	OPTION_CREDENTIALS,
	OPTION_COUNT,
};

static const struct option options[OPTION_COUNT + 1] = {
	SHARED_OPTIONS,
	OPTION(NODE, "node", required_argument),
	OPTION(TAINT, "taint", required_argument),
	OPTION(MAX_TAINTED, "max-tainted", required_argument),
	OPTION(INTERVAL, "interval", required_argument),
	OPTION(SERVER, "server", required_argument),
	OPTION(CREDENTIALS, "credentials", required_argument),
};

static int read_options(struct invocation *invocation, struct agent *agent)
{
	const char *taint = invocation->options[OPTION_TAINT] ?: "none";

	agent->taints_node = text_equal(taint, "node") || text_equal(taint, "both");
	agent->taints_devices = text_equal(taint, "device") || text_equal(taint, "both");
	if (!agent->taints_node && !agent->taints_devices && !text_equal(taint, "none"))
		return error_set(&invocation->error, -EUSAGE,
				 "--taint: \"%s\" is not none, node, device or both", taint);
	if (!agent->node)
		return error_set(&invocation->error, -EUSAGE,
				 "give the name of this node with --node or $NODE_NAME");
	if (!name_is_valid(agent->node))
		return error_set(&invocation->error, -EUSAGE,
				 "--node: \"%s\" is not the name of a node", agent->node);
	return option_node_limit(invocation, OPTION_MAX_TAINTED, &agent->limit)
		       ?: option_duration(invocation, OPTION_INTERVAL, HOUR, &agent->interval);
}

static int find_server(struct invocation *invocation, char **ret)
{
	const char *url = invocation->options[OPTION_SERVER];
	const char *host = getenv("KUBERNETES_SERVICE_HOST"),
		   *port = getenv("KUBERNETES_SERVICE_PORT");

	if (url && strncmp(url, "https://", strlen("https://")) != 0)
		return error_set(&invocation->error, -EUSAGE,
				 "--server: \"%s\" is not like https://10.0.0.1:6443", url);
	if (url)
		*ret = must(strndup(url, strlen(url) - (url[strlen(url) - 1] == '/')));
	else if (host && port)
		*ret = must_format(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
				   port);
	else
		return error_set(&invocation->error, -EUSAGE,
				 "this is not a pod, so give --server and --credentials");
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *node = invocation->options[OPTION_NODE] ?: getenv("NODE_NAME");
	CLEANUP(cluster)
	struct cluster cluster = { .credentials = invocation->options[OPTION_CREDENTIALS]
							  ?: USUAL_CREDENTIALS };
	struct agent agent = { .invocation = invocation,
			       .cluster = &cluster,
			       .node = node,
			       .interval = USUAL_INTERVAL,
			       .log = { .invocation = invocation, .node = node } };
	int r = read_options(invocation, &agent);

	r = r ?: find_server(invocation, &cluster.server);
	r = r ?: cluster_open(&cluster, &invocation->error);
	if (r == 0)
		agent_run(&agent);
	return r;
}

static const struct command run_command = {
	.name = "run",
	.synopsis = "[--taint none|node|device|both] [--max-tainted SHARE|COUNT] [OPTION]...",
	.summary = "Keep this node's condition and taints in step with its links",
	.help = "It runs until it is stopped, normally in a DaemonSet. It changes only its own "
		"taints, and\n"
		"none while health is unknown.\n\n"
		"  --taint WHAT          the node, the devices of critical ports, or both; none by "
		"default\n"
		"  --max-tainted LIMIT   how many nodes of the cluster may bear taints: a share, "
		"or "
		"a\n"
		"                        number; the default is 1%, and it is at least one node\n"
		"  --node NAME           the default is $NODE_NAME\n"
		"  --interval DURATION   between retries, and between looks while unfit; 30s\n"
		"  --server URL          the default is the API server of the pod\n"
		"  --credentials DIR     with token, ca.crt and namespace; the default is the "
		"pod's\n\n"
		"Example: zfkube run --taint node --max-tainted 2%\n",
	.options = TAKES(NODE) | TAKES(TAINT) | TAKES(MAX_TAINTED) | TAKES(INTERVAL) |
		   TAKES(SERVER) | TAKES(CREDENTIALS),
	.run = run,
};

int main(int argc, char **argv)
{
	static const struct listed_command commands[] = { { &run_command, "Commands" }, {} };
	static const struct program zfkube = {
		.name = "zfkube",
		.summary = "Tell Kubernetes of the links of this host",
		.example = "run --taint node",
		.common_help = "It also takes --json, and --socket PATH (or $ZEROFLAP_SOCKET).",
		.common_options = TAKES(SOCKET),
		.options = options,
		.commands = commands,
	};

	return program_main(&zfkube, argc, argv);
}
