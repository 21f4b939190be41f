/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a port can run on fewer lanes, and which way its settings choose. Pure. */
#pragma once

#include "config/config.h"
#include "model/contents.h"

enum way {
	WAY_SPLIT,
	WAY_COMMAND,
	WAY_SLOWER_LINK,
	WAY_COUNT
};

/* The port's lanes are divided into equal parts. A slower link is the first of them alone. */
struct breakout {
	enum way way;
	unsigned parts;
	unsigned media_lanes, host_lanes;
	lane_set bad_lanes; /* media lanes */
	uint32_t full_mbps;
};

/* What is known about a port that is to be degraded. */
struct breakout_capabilities {
	const struct port_record *port;
	const struct port_config *settings;
	unsigned splittable_lanes; /* 0 unless devlink offers a split */
	const char *split_loses;   /* what nothing would put back, or NULL */
	bool routed; /* it has addresses or routes, which an address_hook can put back */
};

/* The best one, or the next best after `refused` if that is not NULL. */
int breakout_choose(const struct breakout_capabilities *capabilities, lane_set bad_lanes,
		    const struct breakout *refused, struct breakout *ret, struct error *error);

/* The media lanes of one of so many equal parts of the port. */
lane_set breakout_lanes(const struct breakout *breakout, unsigned parts, unsigned part);
/* Whether that part is to carry traffic. */
bool breakout_uses(const struct breakout *breakout, unsigned part);
/* "4x200", or "1x800" for the whole port. */
struct short_text breakout_mode(const struct breakout *breakout, bool degraded);
const char *breakout_way_name(const struct breakout *breakout);

json_t *breakout_to_json(const struct breakout *breakout);
/* False if it is not one that breakout_choose() could have made. */
bool breakout_from_json(const json_t *object, struct breakout *ret);
