/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why is it slow? The strain of each link in a period, held against that of the others. */
#pragma once

#include "timeline/review.h"

/* The caller fills these in, and keeps those of one host together. Any text may be NULL. */
struct slow_link {
	const char *host, *port, *switch_name;
	const char *part; /* of its optic */
	const struct strain_history *history;
	bool has_readings;
	const void *owner;
};

/* One kind of strain on one link, in a period. */
struct exposure {
	double mean; /* over all of the period; for speed and PCIe, the share that it lacked */
	int64_t high_us;
	struct period when; /* from the first moment at which it was high, to the last */
	/* While it was high: the rate, the BER, Mb/s, or the PCIe link's lanes times GT/s. */
	double value;
	double goal;	    /* for speed and PCIe */
	const char *traits; /* likewise */
};

enum slow_scope {
	SCOPE_OF_LINK,
	SCOPE_OF_RAIL,	 /* most ports of one name */
	SCOPE_OF_SWITCH, /* most links to one switch */
	SCOPE_OF_MANY,
};

struct slow_finding {
	enum strain kind;
	enum slow_scope scope;
	const struct slow_link *link; /* of several, the middle one */
	struct exposure exposure;
	double usual;	  /* the median of the other links */
	size_t links, of; /* that have it, and that were compared */
	bool was_there;	  /* before the job slowed, or else it began well after */
	bool is_decisive; /* it is strong and lasting enough to slow a job by itself */
	double score;
};

struct slow_question {
	struct period period;
	/* Zeroed, or when a job slowed, and a time before that in which it ran well. */
	struct period onset, before;
};

typedef ARRAY_OF(struct slow_finding) slow_findings;

/* The worst first. They borrow from the links, and the list is to be freed. */
slow_findings slowness_find(const struct slow_link *links, size_t count,
			    struct slow_question question);
enum trouble slow_findings_trouble(const slow_findings *findings);

/* exposure.c */
struct exposure exposure_metered(const struct strain_history *history, enum strain kind,
				 struct period period);
/* `usual_mbps` is what links like it run at, or 0. */
struct exposure exposure_of_speed(const struct strain_history *history, struct period period,
				  int64_t usual_mbps);
struct exposure exposure_of_pcie(const struct strain_history *history, struct period period);
/* The most that it ran at in the period, or 0. */
int64_t link_best_mbps(const struct strain_history *history, struct period period);
/* The latest of the port itself at that time, or failing that its first; may be NULL. */
const char *link_traits_at(const struct strain_history *history, int64_t time);

struct strain_info {
	const char *name;
	double high;	 /* from here on it is worth telling */
	double decisive; /* and from here on it slows a job */
	double weight;	 /* a cause weighs more than what it causes on other links */
	bool is_traffic; /* it may come from the load, on a link that is sound */
};

extern const struct strain_info strain_table[STRAIN_KINDS];

/* slow_json.c */
struct slow_text {
	char text[320];
};

struct slow_text slow_describe(const struct slow_finding *finding);
/* The first so many of them. */
json_t *slow_findings_to_json(const slow_findings *findings);
