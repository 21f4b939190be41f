/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the modes that an optic advertises promise, by their names in SFF-8024. */
#pragma once

#include "model/contents.h"

/* What is not known is 0. */
struct application {
	char host[32], media[32];
	int64_t mbps;
	unsigned host_lanes, media_lanes;
	double budget_db; /* the most light that the fiber and its connectors may lose */
	double rated_ber; /* of an active cable */
	bool one_fiber;	  /* its lanes are wavelengths in one fiber */
	bool inner_fec;	  /* the optic adds a code of its own inside the NIC's */
};

/* The list as records have it; NULL if there is none. */
const json_t *applications_of(const struct transceiver *module);
struct application application_from_json(const json_t *entry);
/* The one that is in use, or else the first. */
struct application application_in_use(const struct transceiver *module);

/* How many ports of that speed share an optic in this mode, each with a data path of its own; 0 if
 * one needs all of it. */
unsigned twin_paths(const struct application *mode, enum medium medium, int64_t media_lane_count,
		    int64_t speed_mbps);
