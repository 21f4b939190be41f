/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the analysis needs of a record. Files and the database both give it these, so that they
 * cannot give different answers. */
#pragma once

#include "base/array.h"
#include "model/record.h"

/* The database holds these numbers. */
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
	FACT_LOSS,	/* frames were lost in the minute that starts then */
	FACT_NEIGHBOUR, /* any other event that names one */
};

/* And these. */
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
};

enum fact_text {
	FACT_NAME, /* of the port */
	FACT_VENDOR,
	FACT_PART,
	FACT_SERIAL,
	FACT_FIRMWARE,
	FACT_SWITCH,
	FACT_SWITCH_PORT,
	FACT_DETAIL, /* why, or for an incident its JSON */
	FACT_TEXT_COUNT,
};

/* A port, and the children of its split. */
#define MAX_MEMBERS 17

struct fact {
	int64_t seq, digest;
	int64_t arrival; /* orders those with one seq */
	int64_t time;
	int64_t other_time; /* when a gap, an inferred down or a maintenance began */
	int64_t count;	    /* of downs, of the optic's lanes, or of a maintenance's microseconds */
	int kind, flags, member;
	const char *texts[FACT_TEXT_COUNT]; /* NULL if unknown */
};

/* The texts are borrowed from the record, or else from `*ret_owned`, which is to be freed. Only
 * seq and digest are of use where the kind is FACT_NONE. */
struct fact fact_of(const struct record *record, char **ret_owned);

/* The id of the record's link. Returns 0 for the port itself, and N + 1 for its child N. */
int link_id_of(const struct origin *origin, char id[PORT_ID_SIZE]);
