/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An optic's life across links, and whether its faults went with it. */
#pragma once

#include "zffleet/analysis/fleet.h"

struct placing {
	const struct fleet_link *link;
	const struct installation *installation;
};

/* Every installation of an optic with a serial number, by optic and then by time. */
struct optic_index {
	ARRAY_OF(struct placing) placings;
};

void optic_index_build(struct optic_index *index, const struct fleet *fleet);
void optic_index_cleanup(struct optic_index *index);

/* The placings of one optic. */
struct optic_history {
	const struct placing *items;
	size_t count;
};

/* Empty for an installation with no serial number. */
struct optic_history optic_history_of(const struct optic_index *index,
				      const struct installation *installation);

struct blame {
	int64_t episodes;
	int troubled_links;   /* in which it had episodes */
	int shared_links;     /* those of them whose fault did not leave with it */
	bool cured_a_link;    /* one was fine for long after it had left */
	bool swapped_in_vain; /* a fault stayed when it was replaced */
	bool fine_elsewhere;  /* it ran for long without an episode in another */
};

struct blame optic_blame(struct optic_history history);

enum optic_fault {
	BLAME_NONE,
	BLAME_OPTIC,
	BLAME_PORT,
	BLAME_BOTH,
	BLAME_UNKNOWN,
};

enum optic_fault blame_fault(struct blame blame);

/* The odds that a verdict gives to the optic, or to the cable that it is part of; 0 if neither is a
 * candidate, and NAN if it has no candidates. */
double verdict_optic_odds(const struct incident_record *verdict);

/* What speaks against an optic besides its flaps. Each part may be missing. */
struct suspicion {
	const struct record
		*incident; /* the latest that suspects it, and that nothing else cured */
	const struct placing *placing; /* where that was, or else its latest */
	struct weakness weakness;      /* against the others of its part */
	const char *warning;	       /* that its port has now */
	bool is_firm;
};

/* It goes by the incidents that reach into the period. The history is not empty. */
struct suspicion optic_suspicion(const struct fleet *fleet, struct optic_history history,
				 struct period period);
/* Swaps tell most. Where they leave it open, the suspicion decides. */
enum optic_fault optic_fault_of(struct blame blame, const struct suspicion *suspicion);
