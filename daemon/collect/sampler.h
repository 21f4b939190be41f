/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One sample of one port, taken on the kernel worker. */
#pragma once

#include "collect/nic.h"
#include "manager.h"
#include "optics/reader.h"

/* What lasts from sample to sample. Only sample jobs touch it, of which one runs at a time. Starts
 * zeroed. */
struct sampler {
	struct nic nic;
	struct reader reader;
	uint64_t described;	/* the reader's fingerprint at that time */
	uint64_t snapshot_plan; /* a hash of what the module was told */
	struct totals optic_totals;
	struct reading optic_reading; /* the last one, for the other children of a split */
	int optic_error;
	int64_t optic_polled_us;
	lane_set missed_flags[FLAG_COUNT]; /* that those children took; the loop's alone */
};

void sampler_clear(struct sampler *sampler);

struct sample {
	struct job job;
	struct port *port;
	struct sampler *sampler;
	struct port
		*cage; /* whose sampler follows the optic: the same for all children of a split */
	struct sampler *optic;

	/* What to do. */
	struct link_info link;
	struct module_port module; /* the id is 0 without the module */
	struct port_config settings;
	bool read_optic, refresh, for_snapshot;
	bool any_link_up;	/* of the ports on this optic */
	int64_t reuse_since_us; /* a sibling's reading from then on will do */
	int64_t in_band_interval_us;

	/* What came of it. */
	int64_t started_us, finished_us, held_us;
	struct reading reading;
	struct evidence evidence; /* the image is set whenever the optic was read */
	bool optic_read, optic_failed, optic_reused;
	struct in_band_news in_band;
	json_t *nic_facts;
	json_t *optic_facts;	       /* NULL if they have not changed */
	const char *commands_obstacle; /* why nothing is written to the module, or NULL */
};

void sample_run(struct job *job);
void sample_free(struct sample *sample);
