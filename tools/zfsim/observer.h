/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records that a daemon would collect at the first port of each cable, with no guest. */
#pragma once

#include "model/record.h"
#include "script.h"

struct observer {
	struct script *script;
	void (*emit)(void *context, const struct record *record);
	void *context;
	int64_t sample_at;
	bool up[ZFSIM_MAX_PORTS / 2];
	bool is_off;	   /* the host is rebooting */
	bool is_returning; /* a NIC is, so its link has no edge */
	int64_t off_since;
	unsigned commands;
};

/* Describes the ports. The world's clock is 0 at `script->start`. */
void observer_start(struct observer *observer);
/* Let time pass up to the next sample, and take it. */
void observer_sample(struct observer *observer);
