/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to daemon/far. */
#pragma once

#include "far/far.h"

#define SOURCE_IN_BAND "in-band"
#define SOURCE_COMMAND "command"
#define SOURCE_PASTED "pasted"

/* Kept by id. The children of a split have neighbours of their own, but the optic, and so the
 * reading, is in their parent's entry. Times are boot times. */
struct far_end {
	struct far_ends *all;
	char id[PORT_ID_SIZE];

	json_t *neighbour;		  /* as lldpd last told it, perhaps in an earlier run */
	int64_t neighbour_us;		  /* 0 unless that was in this run */
	char serial[IN_BAND_SERIAL_SIZE]; /* of the partner, to notice recabling by */

	struct reading *reading; /* NULL if there is none */
	const char *source;
	int64_t read_us;
	json_t *module, *raw, *warnings;
	json_t *local_telemetry;
	struct error command_note;
	const char *in_band_note;

	/* An incident of the port `asker` wants a reading from `wanted_us` on; 0 if none does. */
	int64_t wanted_us;
	char asker[PORT_ID_SIZE];
	uint64_t incident; /* a hash of the last one's id and flaps */

	bool command_running, command_due; /* the second: ahead of its interval */
	int64_t command_us;		   /* when it last began */
};

struct far_ends {
	struct manager *manager;
	struct far_end **items; /* sorted by id */
	size_t count;
	sd_event_source *timer;

	unsigned commands_running;
	bool lldp_running, lldp_asked;
	int64_t lldp_due_us;
	struct error lldp_note;
};

/* far.c */
struct far_end *far_end_of(struct far_ends *far_ends, const char *id);
struct far_end *far_end_of_optic(const struct manager *manager, const struct port *port);
const json_t *far_neighbour(struct far_ends *far_ends, const struct port *port);
void far_save(const struct far_end *end);
/* Record that the port leads somewhere else now, and forget what was read at the old place. */
void far_recabled(struct manager *manager, const struct port *port, const char *words);

/* reading.c */
void far_forget_reading(struct far_end *end);
void far_on_incident(struct manager *manager, const struct port *port, const json_t *incident);
/* Unless there is no reading, or it is too old or too new for the sample. */
void far_add_to_sample(const struct far_end *end, struct record *sample);
/* NULL if there is none. */
json_t *far_reading_to_json(const struct far_end *end, int64_t now_us);
/* Take in {"module", "metrics", "flags"}, which nobody has checked. */
int far_take(struct manager *manager, const struct port *port, const char *source,
	     const json_t *decoded, int64_t read_us, struct error *error);

/* lldp.c and command.c: start what is due. */
void far_poll_lldp(struct far_ends *far_ends, int64_t now_us);
void far_poll_commands(struct far_ends *far_ends, int64_t now_us);
