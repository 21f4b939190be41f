/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This host's side of a degrade. All calls are for the kernel worker. They go by what they find, so
 * any of them can be repeated after a crash. */
#pragma once

#include "act/breakout.h"
#include "collect/topology.h"

#define MAX_CHILDREN 8

/* The port as it was before, since a split destroys the device that had these settings. */
struct setup {
	struct link_info link; /* its name, place and MTU, and whether it was up */
	char mac[MAC_TEXT_SIZE];
	char bond[16], bond_mac[MAC_TEXT_SIZE];
	bool autoneg;
	uint32_t closed_children; /* a mask of those that were found closed at a restore */
};

/* What stands in the port's place now: itself, or else its children in order, or else nothing. */
struct shape {
	bool whole;
	unsigned count;
	struct shape_link {
		struct host_link host;
		uint32_t mbps; /* 0 if unknown */
	} links[MAX_CHILDREN];
	char bond_mac[MAC_TEXT_SIZE];
};

struct setup setup_of(struct kernel *kernel, const struct topology *topology,
		      const struct host_link *link);
/* Whether that child is to be opened. */
bool setup_opens(const struct setup *setup, const struct breakout *breakout, unsigned child);

int reshape_look(struct kernel *kernel, const struct setup *setup, struct shape *ret,
		 struct error *error);
/* Split or join the port, or set its speed. */
int reshape_switch(struct kernel *kernel, const struct setup *setup,
		   const struct breakout *breakout, bool degraded, struct error *error);
/* Give the links the port's MTU and bond, and open those that are to be used. */
int reshape_configure(struct kernel *kernel, const struct setup *setup,
		      const struct breakout *breakout, const struct shape *shape,
		      struct error *error);
/* Whether udev has yet to name one of the links, which it cannot do once that is open. */
bool reshape_awaits_udev(const struct shape *shape);
