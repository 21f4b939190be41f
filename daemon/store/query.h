/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions to the store. */
#pragma once

#include "store/cursor.h"
#include "store/store.h"

#define QUERY_PAGE 500
#define SERIES_MAX_STEPS 2000

struct query {
	const char *port_id; /* NULL for all ports */
	const char *type;    /* if set, only the events of this type */
	bool events, samples, minutes;
	struct span span;
	int64_t last; /* if not 0, begin so many events before the end */
	bool count;   /* those that are passed over so */
};

/* Calls `answer`, which may use all the functions below. They see the events that wait in memory,
 * too. If it meets damage, it is called again after the repair, and -EBADMSG means that this did
 * not help. `ret_overtaken` tells whether records were committed meanwhile, which it did not see.
 */
int store_ask(struct store *store, int (*answer)(struct store *store, void *context), void *context,
	      bool *ret_overtaken);

/* The id of the port that has this id, or else that last had this name. */
bool query_port(struct store *store, const char *name, char port_id[PORT_ID_SIZE]);

/* Must be freed before the store changes. */
struct cursor *query_cursor(struct store *store, const struct query *query);

/* These return the reply of the Varlink method of the same name. */
json_t *query_records(struct store *store, const struct query *asked);
json_t *query_series(struct store *store, const char *port_id, const bool metrics[METRIC_COUNT],
		     struct span span, unsigned steps);
json_t *query_optics(struct store *store, const char *serial);
int query_incident(struct store *store, const char *prefix, json_t **ret, struct error *error);
json_t *query_incidents(struct store *store, const struct query *query, const char *serial);
/* `watched` has a key for the id of each port that the daemon has now. */
json_t *query_review(struct store *store, const struct query *query, const json_t *watched,
		     int64_t now);
/* `now_seq` is raised to the highest seq that was stored, which later records must pass. */
int query_import(struct store *store, const json_t *objects, bool check_only, int64_t *now_seq,
		 json_t **ret, struct error *error);

/* What Show gives for a past time; NULL if the port was not known yet. */
json_t *query_port_at(struct store *store, const char *port_id, int64_t wall);
/* The latest event up to that time of either type, or NULL. */
struct record *query_latest(struct store *store, const char *port_id, const char *type,
			    const char *other_type, int64_t wall);
