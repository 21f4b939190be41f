/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A simulated host: one engine, which sees one port's story after another. */
#pragma once

#include "engine/engine.h"
#include "zfsim/observer.h"

#define START (INT64_C(1772359200) * SECOND)

/* Of outages, each against the estimate that was published as it began. */
struct coverage {
	unsigned outages, under_median, under_p95, back_in_time;
	double chances;
};

struct host {
	struct engine *engine;
	int64_t wall;
	unsigned stories;
	struct coverage *by_defaults, *by_history;
	bool verbose;

	struct world world;
	struct script script;
	struct observer observer;
	uint64_t seed;
	char port[16];
	bool downs_are_planned;

	/* What the engine has said in the present story. Times are the world's, or NEVER. */
	int64_t first_down, first_warning;
	json_t *warning, *incident, *estimate;
	struct record *latest; /* of any incident */
	unsigned incidents;
};

void host_start(struct host *host, int64_t wall);
void host_set_priors(struct host *host, const json_t *file);
void host_stop(struct host *host);

/* A cable with those settings, and the noise that the seed chooses. */
void story_begin(struct host *host, uint64_t seed, const char *cable, bool with_far,
		 int64_t interval);
/* A line of a scenario, as zfsim takes it. */
void story_add(struct host *host, const char *format, ...) PRINTF_LIKE(2, 3);
void story_run(struct host *host, int64_t until);
void story_end(struct host *host);

double between(uint64_t *seed, double least, double most);
int64_t draw_interval(uint64_t *seed, bool mostly_long);
