/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a timeline needs of a record. The store, exported files and the fleet's database all give it
 * these, so that they cannot give different answers. */
#pragma once

#include "base/map.h"
#include "model/record.h"

/* The fleet's database holds these numbers, and an older reader passes over the later ones. */
enum fact_kind {
	FACT_NONE,
	FACT_PORT,
	FACT_DOWN,
	FACT_UP,
	FACT_RECONFIGURE,
	FACT_GAP,
	FACT_MAINTENANCE,
	FACT_HEALTH,
	FACT_INCIDENT,
	FACT_VERIFIED,
	FACT_LOSSY_MINUTE, /* frames were lost in the minute that starts then */
	FACT_NEIGHBOUR,	   /* any other event that names one */
	/* Release 0.1.0 did not write these. */
	FACT_SNAPSHOT,
	FACT_RESHAPE, /* a split or a join was asked for, or has ended */
	FACT_HOST_CAUSE,
	FACT_JOBS,
	FACT_BASELINE, /* only in the fleet */
};

/* And these, in 15 bits. */
enum fact_flag {
	IS_PLANNED = 1 << 0,
	IS_PROVISIONAL = 1 << 1,
	IS_FOUND = 1 << 2,
	IS_UP = 1 << 3,
	IS_DOWN = 1 << 4,
	IS_ABSENT = 1 << 5,
	IS_UNUSED = 1 << 6,
	IS_WARNING = 1 << 7,
	IS_CRITICAL = 1 << 8,
	IS_HARMLESS = 1 << 9, /* a gap in which no down was missed */
	IS_END = 1 << 10,
	/* Release 0.1.0 did not write these, and each is of one kind of fact. */
	IS_ADMIN_UP = 1 << 11,
	IS_ADMIN_DOWN = 1 << 12,
	IS_STUCK = 1 << 13,	 /* a port with a counter that can show no more faults */
	IS_UNREADABLE = 1 << 14, /* a port whose NIC does not answer */
	IS_WAITING = 1 << 10,	 /* a port that no subnet manager has activated */
	IS_ELSEWHERE = 1 << 9,	 /* a port that is absent, since it is in another namespace */
	IS_MISSING = 1 << 11,	 /* the health of a port whose NIC should be there */
	IS_OF_EVENTS = 1 << 11,	 /* a gap after which the link's state is not stated anew */
	IS_CLOCK_SET = 1 << 12,	 /* a gap at which the host's clock was stepped */
	IS_THINNED = 1 << 11,	 /* a down that took the place of those since `other_time` */
	IS_UNTRIED = 1 << 11,	 /* a split or a join that left the link alone */
	IS_SUPERSEDED = 1 << 11, /* a lossy minute whose losses are also known one by one */
};

enum fact_text {
	FACT_NAME, /* of the port */
	FACT_VENDOR,
	FACT_PART,
	FACT_SERIAL,
	FACT_FIRMWARE,
	FACT_SWITCH,
	FACT_SWITCH_PORT,
	FACT_DETAIL, /* why; or in the fleet, what fleet_fact_of() says */
	FACT_TEXT_COUNT,
};

/* The members of a link are its port, as 0, and child N of that port's split, as N + 1. */
#define MAX_MEMBERS 17

struct fact {
	int64_t seq;
	int64_t digest, arrival; /* of those with one seq, these tell the copies and the order */
	int64_t time;
	int64_t other_time; /* when a gap, an inferred down or a maintenance began */
	/* Of downs, of the optic's lanes, or of a maintenance's microseconds. A reshape has a hash
	 * of its request's id, a thinned up the microseconds of its outages, and health the Mb/s
	 * expected. */
	int64_t count;
	int kind, flags, member;
	const char *texts[FACT_TEXT_COUNT]; /* NULL if unknown */
};

/* The texts are borrowed from the record. */
struct fact fact_of(const struct record *record);
/* Replace them with the keys of a map, so that they last, and equal texts have one address. Most
 * are as in the `last` fact that went through here, which may be NULL. */
void fact_intern(struct fact *fact, const struct fact *last, struct map *texts);

/* Gives the id of a port's link, and returns which member the port is. */
int link_id_of(const char *port_id, char link_id[PORT_ID_SIZE]);
