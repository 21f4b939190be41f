/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records: everything that is collected, decided, stored or published is one of these. */
#pragma once

#include "base/array.h"
#include "model/contents.h"
#include "model/reading.h"

#define RECORD_MAX_BYTES (256 * KIB)
/* Below this, every JSON reader holds an integer exactly. */
#define SEQ_LIMIT (INT64_C(1) << 53)
#define PORT_NAME_SIZE 72
#define PORT_ID_SIZE 160

enum record_type {
	RECORD_OTHER, /* from a later release; "type" stays in `extra` */
	RECORD_PORT,
	RECORD_SAMPLE,
	RECORD_MINUTE,
	RECORD_LINK_DOWN,
	RECORD_LINK_UP,
	RECORD_SNAPSHOT,
	RECORD_RECONFIGURE,
	RECORD_HOST_CAUSE,
	RECORD_GAP,
	RECORD_COMMAND,
	RECORD_OUTCOME,
	RECORD_GUARD,
	RECORD_FAR_END,
	RECORD_JOBS,
	/* From here on, the engine derives them. */
	RECORD_HEALTH,
	RECORD_INCIDENT,
	RECORD_ACTION,
	RECORD_OUTAGE,
	RECORD_BASELINE,
	RECORD_VERIFICATION,
	RECORD_TYPE_COUNT,
};

/* The readings that a record can carry. Stored files use these numbers. */
enum part {
	PART_LOCAL, /* in a minute, the mean */
	PART_FAR,
	PART_MIN,
	PART_MAX,
	PART_COUNT,
};

/* Whose record it is. Only `port` is never empty. */
struct origin {
	char port[PORT_NAME_SIZE];
	char port_id[PORT_ID_SIZE];
	char host[72];
	char boot_id[40];
};

struct moment_us {
	int64_t wall;
	int64_t boot; /* 0 if unknown */
};

struct record {
	enum record_type type;
	struct origin origin;
	struct moment_us at;
	int64_t seq; /* 0 if it was never stored */
	/* The one that `type` names. */
	union {
		json_t *extra; /* with which each of them begins */
		struct port_record port;
		struct sample_record sample;
		struct link_event link;
		struct snapshot_record snapshot;
		struct reconfigure_record reconfigure;
		struct host_cause_record host_cause;
		struct gap_record gap;
		struct command_record command;
		struct action_record action, outcome;
		struct guard_record guard;
		struct far_end_record far_end;
		struct jobs_record jobs;
		struct health_record health;
		struct incident_record incident;
		struct outage_record outage;
		struct baseline_record baseline;
		struct verification_record verification;
	};
	const struct neighbour *neighbour; /* NULL if it is not known */
	struct far_stamp far;		   /* of PART_FAR */
	struct reading *parts[PART_COUNT];
};

struct record *record_copy(const struct record *record);
/* A new record, with copies of all that the initializers point to. For example:
 * RECORD_NEW(RECORD_GAP, &origin, now, .gap = { .since = KNOWN(then), .why = "..." }) */
#define RECORD_NEW(type_, origin_, at_, ...)                                                       \
	record_copy(                                                                               \
		&(struct record){ .type = (type_), .origin = *(origin_), .at = at_, __VA_ARGS__ })
/* One that holds nothing yet. */
struct record *record_new(enum record_type type, const struct origin *origin, struct moment_us at);
void record_free(struct record *record);
DEFINE_CLEANUP(struct record *, record_free)

/* The part, created empty if the record had none. */
struct reading *record_part(struct record *record, enum part part);

const char *record_type_name(const struct record *record);
/* RECORD_OTHER if there is no such type. */
enum record_type record_type_by_name(const char *name);
const struct schema *record_schema(enum record_type type);
/* Samples and minutes: what goes into rings and not into the ledger. */
bool record_is_telemetry(const struct record *record);
/* What the engine computes from the other records. */
bool record_is_derived(const struct record *record);
static inline bool record_is_capture(const struct record *record)
{
	return record->type == RECORD_SAMPLE && record->sample.capture && record->parts[PART_LOCAL];
}
/* Whether a daemon made it. Its time is then what that host's clock said, however wrong. */
bool record_is_numbered(const struct record *record);
/* How many edges a link event, a reconfiguration or a host cause stands for. */
int64_t record_count(const struct record *record);
/* When what it tells of began, which is its own time unless it has a "since". */
int64_t record_since(const struct record *record);

/* What identifies the port: its id, or failing that its name. */
const char *origin_key(const struct origin *origin);
bool origin_equal(const struct origin *a, const struct origin *b);

json_t *record_to_json(const struct record *record);
int record_from_json(json_t *object, struct record **ret, struct error *error);
int record_parse(const char *text, size_t length, struct record **ret, struct error *error);

/* It owns its records. */
struct record_list {
	struct record **items;
	size_t count;
};

void record_list_add(struct record_list *list, struct record *record);
/* By seq. */
void record_list_sort(struct record_list *list);
void record_list_clear(struct record_list *list);
#define record_list_cleanup record_list_clear
