/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The watched ports: which device is which port, and the records that describe them. */
#pragma once

#include "collect/sampler.h"

#define MAX_PORTS 2048

struct port {
	struct origin origin;
	char first_name[PORT_NAME_SIZE]; /* under which it was selected */
	struct link_info link;		 /* as far as records have told it */
	bool present;
	char parent_id[PORT_ID_SIZE]; /* of a split's child; empty otherwise */
	bool was_split;

	/* For link.c. Times are boot times. */
	int64_t seen_us, down_us;
	bool planned;
	bool in_step;	    /* no event of the module was missed since the counters were taken */
	uint32_t unsettled; /* provisional downs that await their snapshot */
	int64_t reconfigured_us, bounce_until_us;
	bool bounce_is_past; /* and only its notice is still to come */

	json_t *nic_facts, *optic_facts;
	json_t *description; /* the body of the last port record, less what changes by itself */

	/* For schedule.c. */
	struct sampler sampler;
	bool suspect; /* as the round began */
	bool due, refresh, wants_snapshot, sampling;
	int64_t optic_tried_us, optic_read_us, optic_rest_until_us;
	int64_t visited_us, sampled_us; /* the last job, and the last that found anything */
	double optic_interval_us;	/* achieved lately; 0 if unknown */
	const char *commands_obstacle;
	struct reading latest;
	struct image image;

	/* For guard.c and admin.c. */
	json_t *guard; /* the body of the last such record */
	struct closing {
		char id[ACTION_ID_SIZE]; /* of the admin-down whose effect is watched, or empty */
		int64_t at_us;
		double corrected; /* FEC's count once it had settled, or -1 */
	} closing;

	/* For snapshot.c. */
	lane_set taken_flags[FLAG_COUNT];
	int64_t flags_taken_us, last_down_us;
};

/* By id, or else by name. A name that several namespaces use finds the one in ours. */
struct port *port_by_name(const struct manager *manager, const char *name);
/* The present port that this device is, by the kernel's numbers for it. */
struct port *port_by_link(const struct manager *manager, const struct link_info *link);

/* The same, but a device that is selected and not yet known becomes a port, in the state that the
 * last run left it in, or else in this one. NULL if it is not watched. */
struct port *port_obtain(struct manager *manager, const struct link_info *link,
			 bool nothing_missed);
void port_remove(struct manager *manager, struct port *port, int64_t boot_us);
void ports_free(struct manager *manager);

/* The child of a split also takes the sections that name its parent. */
struct port_config port_settings(const struct manager *manager, const struct port *port);

/* While we change a port, its downs and its children's are planned. */
void port_set_changing(struct manager *manager, const char *id, bool changing);
bool port_is_changing(const struct manager *manager, const struct port *port, int64_t boot_us);

struct record *port_record(const struct port *port, enum record_type type, int64_t boot_us);
/* Take over the name, place and administrative state, and record them if they changed. */
void port_follow(struct manager *manager, struct port *port, const struct link_info *link,
		 int64_t boot_us);
/* Record the port's description if it changed. */
void port_describe(struct manager *manager, struct port *port, int64_t boot_us);
/* Keep its counters for the next run. */
void port_save(struct manager *manager, const struct port *port);
/* What a port record would say now. */
json_t *port_to_json(const struct port *port);
