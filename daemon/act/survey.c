// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/survey.h"

#include "base/text.h"
#include "collect/rdma.h"

void survey_cleanup(struct survey *survey)
{
	topology_cleanup(&survey->topology);
	devlink_ports_cleanup(&survey->devlink);
}

int survey_take_guards(struct survey *survey, struct kernel *kernel, json_t *memory)
{
	int r = topology_read(kernel, &survey->topology)
			?: topology_read_routes(kernel, &survey->topology);

	if (r == 0)
		rdma_count_queue_pairs(&survey->topology, memory);
	return r;
}

int survey_take(struct survey *survey, struct kernel *kernel, json_t *memory)
{
	int r = survey_take_guards(survey, kernel, memory);

	/* Without it, no port is split. */
	if (r == 0)
		(void)devlink_list(kernel, &survey->devlink);
	return r;
}

const struct host_link *survey_admit(const struct survey *survey, const struct link_info *link,
				     const json_t *request, struct error *error)
{
	const struct host_link *found = topology_find(&survey->topology, link->ifindex);
	bool force = json_get_flag(request, "force");
	bool minds_rdma = !force && !json_get_flag(request, "ignore_rdma");

	/* The index may have passed to another device since the request was made. */
	if (!found || !text_equal(found->info.name, link->name))
		error_describe(error, "the port has no network device here");
	else if (!found->info.admin_up)
		error_describe(error, "the port is already down");
	else if (found->default_route && !force)
		error_describe(error, "the port has the default route");
	else if (minds_rdma && found->queue_pairs < 0)
		error_describe(error, "the port's RDMA queue pairs cannot be counted");
	else if (minds_rdma && found->queue_pairs)
		error_describe(error, "%lld RDMA queue pair%s active",
			       (long long)found->queue_pairs,
			       found->queue_pairs == 1 ? " is" : "s are");
	else
		return found;
	return NULL;
}

/* Only a bond is carried over: several children in one bridge would make a loop. */
static const char *split_loses(const struct topology *topology, const struct host_link *link)
{
	const struct host_link *master = topology_find(topology, link->master);

	if (master && !master->is_bond)
		return "place in a bridge or VRF";
	for (size_t i = 0; i < topology->count; i++)
		if (topology->links[i].lower == link->info.ifindex)
			return "VLANs and other upper devices";
	return NULL;
}

int survey_choose(const struct survey *survey, const struct manager *manager,
		  const struct port *port, uint32_t bad_lanes, const struct breakout *refused,
		  struct breakout *ret, struct error *error)
{
	const struct host_link *link = topology_find(&survey->topology, port->link.ifindex);
	const struct devlink_port *devlink = devlink_find(&survey->devlink, port->link.ifindex);
	struct port_config settings = port_settings(manager, port);
	CLEANUP(json_decref) json_t *description = port_to_json(port);
	struct prospects prospects = { .port = description, .settings = &settings };

	if (!link || port->link.netns)
		return error_set(error, -ENODEV, "the port has no network device here");
	/* The children are found by the port's name on the panel. */
	if (devlink && devlink->splittable && device_panel_name(&link->info).port >= 0)
		prospects.splittable_lanes = devlink->lanes;
	prospects.split_loses = split_loses(&survey->topology, link);
	prospects.routed = link->routed;
	return breakout_choose(&prospects, bad_lanes, refused, ret, error);
}
