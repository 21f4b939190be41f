// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_nodes.h"

#include "base/text.h"
#include "cli/slurm.h"

/* A node has a line for each of its partitions. Other lines are warnings, or part of a reason. */
static void parse_node(char *line, struct map *nodes)
{
	const char *mark = strsep(&line, "|"), *name = strsep(&line, "|");
	const char *state = strsep(&line, "|"), *since = strsep(&line, "|");

	if (!line || !text_equal(mark, "node"))
		return;

	struct slurm_node *node = must_calloc(1, sizeof(*node) + strlen(line) + 1);
	struct map_entry *entry = map_obtain(nodes, name);

	node->drained = strcasestr(state, "drain");
	node->down = strcasestr(state, "down") == state;
	node->since = strtoll(since, NULL, 10);
	if (!text_equal(line, "none"))
		memcpy(node->reason, line, strlen(line) + 1);
	free(entry->value);
	entry->value = node;
}

void slurm_nodes_cleanup(struct map *nodes)
{
	map_clear(nodes, free);
}

int slurm_nodes_read(const char *node, struct map *nodes, struct error *error)
{
	CLEANUP(free) char *output = NULL;
	int r = slurm_run((const char *const[]){ "sinfo", "--all", "--noheader", "--Node",
						 "--format=node|%N|%T|%H|%E",
						 node ? "--nodes" : NULL, node, NULL },
			  &output, error);

	for (char *rest = output; r == 0 && rest;)
		parse_node(strsep(&rest, "\n"), nodes);
	return r;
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

int slurm_node_resume(const char *node, struct error *error)
{
	return update(node, "State=RESUME", NULL, error);
}
