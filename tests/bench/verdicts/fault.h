/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The faults of a site, and one port's story up to the verdict on its fault. */
#pragma once

#include "engine/diagnosis/cause.h"
#include "host.h"

enum site {
	SITE_USUAL,
	SITE_DIRT,
	SITE_MODULES
};

struct fault {
	const char *name; /* zfsim's */
	enum side side;
	enum link_kind kind;
	uint32_t lanes;	  /* if it is of single lanes, and shows at our end */
	bool foreseeable; /* it creeps, and shows at our end */
	bool hidden, mends_itself;
};

/* Begins the story of that number, and runs it until five minutes after its first down. False if
 * the fault was too mild to drop the link. A site other than the usual has only faults that last,
 * of optics with a fiber. */
bool fault_run(struct host *host, enum site site, uint64_t number, bool with_far,
	       struct fault *ret);
