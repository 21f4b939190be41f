/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model behind a verdict: how common each cause is, and how likely each symptom is under it. */
#pragma once

#include "engine/diagnosis/symptom.h"

struct symptom_info {
	const char *name;
	/* Of a group, only the first that is present counts. Zero is a group of one. */
	uint64_t group;
	uint64_t hides;	 /* what may be its effect, so that it says nothing more, there or not */
	enum symptom as; /* the one that stands for it in a signature; 0 for itself */
	float stray;	 /* the chance that it is there whatever the cause; 0 for next to none */
	bool is_circumstance; /* by itself, it leaves the cause unknown */
};

/* What a link must have, to have that fault. */
enum link_part {
	NEEDS_NOTHING,
	NEEDS_CONNECTORS,
	NEEDS_LIGHT,
	NEEDS_CHIPS,
	NEEDS_COPPER,
};

struct signature {
	const char *name, *words;
	enum side side; /* on a cable, all that is in the cable is its own */
	enum link_part needs;
	bool is_electrical; /* and so much more common where no chip restores the signal */
	bool is_abrupt;	    /* the link does not stay up with it */
	float prior;
	float shows[SYMPTOM_COUNT], cured_by[DO_COUNT];
	/* Until a host has a history: the median of an outage that ends by itself, and the share of
	 * outages that wait for a technician. */
	double outage_s, share_lasting;
	/* How to go about one of its cures, if there is more to say than of that step in general.
	 */
	enum repair_step advised;
	const char *advice;
};

extern const struct symptom_info symptom_table[SYMPTOM_COUNT];
extern const struct signature signatures[CAUSE_COUNT];

/* SYMPTOM_COUNT if there is none. */
enum symptom symptom_by_name(const char *name);
