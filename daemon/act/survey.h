/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links, routes and queue pairs of the host at one moment, and the actions that they allow. */
#pragma once

#include "act/breakout.h"
#include "collect/devlink.h"
#include "collect/port.h"
#include "collect/topology.h"

struct survey {
	struct topology topology;
	struct devlink_ports devlink;
};

void survey_cleanup(struct survey *survey);

/* On the kernel worker. See rdma_count_queue_pairs() for `memory`. */
int survey_take(struct survey *survey, struct kernel *kernel, json_t *memory);
/* The same without devlink's ports: enough for survey_admit(). */
int survey_take_guards(struct survey *survey, struct kernel *kernel, json_t *memory);
/* The link, if the request may be carried out on it. Otherwise NULL, and `error` says why not. */
const struct host_link *survey_admit(const struct survey *survey, const struct link_info *link,
				     const json_t *request, struct error *error);
/* How to degrade a port of the survey; see breakout_choose(). */
int survey_choose(const struct survey *survey, const struct manager *manager,
		  const struct port *port, uint32_t bad_lanes, const struct breakout *refused,
		  struct breakout *ret, struct error *error);
