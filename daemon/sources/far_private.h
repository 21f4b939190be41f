/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the files of the far end. */
#pragma once

#include "base/text.h"
#include "sources/far_end.h"
#include "sources/source.h"

/* Kept by id. Each port has its own neighbour, but the reading is in that of the whole port. Times
 * are boot times. */
struct far_end {
	struct far_ends *all;
	char id[PORT_ID_SIZE];

	json_t *neighbour;		  /* as it was last heard, perhaps in an earlier run */
	int64_t neighbour_us;		  /* 0 unless that was in this run */
	char serial[IN_BAND_SERIAL_SIZE]; /* of the partner, to notice recabling by */

	struct reading *reading; /* NULL if there is none */
	lane_set lanes;		 /* of the far optic, to which it was cut down; 0 if it was not */
	enum far_source source;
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
	struct loop *loop;
	struct ports *ports;
	struct map by_id;
	struct timer timer;

	unsigned commands_running;
	bool lldp_running, lldp_asked;
	int64_t lldp_due_us;
	struct error lldp_note;
};

/* far_end.c */
struct far_end *far_end_of(struct far_ends *far_ends, const char *id);
struct far_end *far_end_of_fiber(struct far_ends *far_ends, const struct port *port);
const json_t *far_neighbour(struct far_ends *far_ends, const struct port *port);
void far_save(const struct far_end *end);
/* Record that the port leads somewhere else now, and forget what was read at the old place. The
 * serial is NULL unless only the far optic has changed. */
void far_recabled(struct far_ends *far_ends, const struct port *port, const char *words,
		  const char *new_serial);
void far_put_name(json_t *neighbour, const char *key, const char *name);
bool far_same_place(const json_t *a, const json_t *b);
/* The port has just heard from that neighbour. */
void far_follow_neighbour(struct far_ends *far_ends, const struct port *port, json_t *neighbour);

/* far_reading.c */
void far_forget_reading(struct far_end *end);
void far_on_incident(struct far_ends *far_ends, const struct port *port,
		     const struct incident_record *incident);
/* NULL if there is none. */
json_t *far_reading_to_json(const struct far_end *end, int64_t now_us);

/* lldp.c and far_command.c: start what is due. */
void far_poll_lldp(struct far_ends *far_ends, int64_t now_us);
void far_poll_commands(struct far_ends *far_ends, int64_t now_us);
