// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_nodes.h"

#include "base/text.h"
#include "cli/slurm.h"

/* A node has a line for each of its partitions. Other lines are warnings, or part of a reason. */
static void parse_node(char *line, json_t *nodes)
{
	const char *mark = strsep(&line, "|"), *name = strsep(&line, "|");
	const char *state = strsep(&line, "|"), *since = strsep(&line, "|");

	if (!line || !text_equal(mark, "node"))
		return;

	json_t *node = must(json_object());

	json_put_flag(node, "drained", strcasestr(state, "drain"));
	json_put_integer(node, "since", strtoll(since, NULL, 10));
	json_put_text(node, "reason", text_equal(line, "none") ? NULL : line);
	json_put(nodes, name, node);
}

int slurm_nodes_read(const char *node, json_t **ret, struct error *error)
{
	CLEANUP(free) char *output = NULL;
	int r = slurm_run((const char *const[]){ "sinfo", "--all", "--noheader", "--Node",
						 "--format=node|%N|%T|%H|%E",
						 node ? "--nodes" : NULL, node, NULL },
			  &output, error);

	if (r < 0)
		return r;
	*ret = must(json_object());
	for (char *rest = output; rest;)
		parse_node(strsep(&rest, "\n"), *ret);
	return 0;
}

static int update(const char *node, const char *state, const char *reason, struct error *error)
{
	CLEANUP(free) char *name = must_format("NodeName=%s", node);
	CLEANUP(free) char *why = reason ? must_format("Reason=%s", reason) : NULL;
	CLEANUP(free) char *output = NULL;

	return slurm_run((const char *const[]){ "scontrol", "update", name, state, why, NULL },
			 &output, error);
}

int slurm_node_drain(const char *node, const char *reason, struct error *error)
{
	return update(node, "State=DRAIN", reason, error);
}

int slurm_node_undrain(const char *node, struct error *error)
{
	return update(node, "State=UNDRAIN", NULL, error);
}
