/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wiring: it makes the parts of the daemon and hands each what it needs. No part sees this. */
#pragma once

#include "api/journal.h"
#include "ports/wall_clock.h"
#include "sources/schedule.h"

#define DEFAULT_CONFIG "/etc/zeroflap/zeroflapd.conf"

struct options {
	const char *state_directory, *socket_path;
	const char *const *patterns; /* of the ports to watch; ends with NULL */
	const char *config_path;     /* NULL for the default */
};

struct manager {
	struct config config;
	struct options options;
	struct loop loop;

	/* Once the loop runs, each of these is used only by its worker's jobs. */
	struct kernel *kernel;
	struct store *store;
	struct worker *kernel_worker, *store_worker;

	struct recorder *recorder;
	struct ports ports;
	struct wall_clock wall_clock;
	struct schedule schedule;
	struct sampler *sampler;
	struct far_ends *far_ends;
	struct switches *switches;
	struct firmware *firmware;
	struct job_watch *jobs;
	struct watch *watch;
	struct guards *guards;
	struct actions *actions;
	struct server *server;
	struct publisher *publisher;
	struct bulletin *bulletin;
	struct journal journal;
};

int manager_new(const struct config *config, json_t *priors, const struct options *options,
		struct manager **ret, struct error *error);
void manager_free(struct manager *manager);
DEFINE_CLEANUP(struct manager *, manager_free)
