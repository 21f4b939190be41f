/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a fleet from the shards. Only the links that a question needs are read whole, with all
 * their facts. For the others, the summaries stand in. */
#pragma once

#include "zffleet/analysis/scope.h"
#include "zffleet/database/shards.h"

/* Opens the database, and gives the settled fleet. */
int database_load(struct database *database, const struct fleet_scope *scope, struct fleet *fleet);

/* The rest is for the files of this folder. */

struct link_place {
	int64_t id;   /* in its shard */
	size_t index; /* in the fleet, until that is settled */
	enum {
		LINK_SUMMED_UP,
		LINK_WANTED,
		LINK_IN_BATCH,
		LINK_JUST_READ,
		LINK_WHOLE,
	} state;
};

struct shard_links {
	ARRAY_OF(struct link_place) places;
	size_t sorted; /* so many of the first are by id, and can be found */
};

/* It starts zeroed, apart from the first three. */
struct reader {
	struct shards shards;
	const struct fleet_scope *scope;
	struct fleet *fleet;
	struct shard_links *links; /* one for each shard that answers */
	/* Takes each link that was read whole, in place of link_settle(). */
	void (*take)(struct reader *reader, int64_t id, struct fleet_link *link);
	void *context;
};

void reader_cleanup(struct reader *reader);
int reader_begin(struct reader *reader);

/* From the columns link, host and port_id. NULL if it is there already, or is not asked for. */
struct fleet_link *reader_add(struct reader *reader, size_t shard, char *const *fields,
			      bool is_wanted);
/* By the column link. It finds those that were added before the last reader_read_wanted(). */
struct fleet_link *reader_find(const struct reader *reader, size_t shard, const char *id);
int reader_read_wanted(struct reader *reader);
/* Reads the links of a view whole. `rest` is as for shards_select(). */
int reader_read_view(struct reader *reader, const char *view, const char *rest);

int reader_ask_period(struct reader *reader, struct period period);
/* Makes those that were read whole the question's "links". */
int reader_ask_whole_links(struct reader *reader);
/* Settles the fleet, with the onsets of other links around the episodes that reach into `period`.
 */
int reader_settle(struct reader *reader, struct period period);

#define FACT_COLUMNS(flags)                                                                        \
	"link, arrival, seq, time, earlier, count, kind, " flags ", member, name, vendor, part, "  \
	"serial, firmware, switch, switch_port, detail"
/* The texts are borrowed. */
struct fact fact_of_row(char *const *fields);
/* Those columns in COPY's text format, with the link's left empty. */
void fact_write_row(FILE *out, const struct fact *fact);
/* From the columns member, by_minute, after_reset and step. */
struct loss_run loss_of_row(struct period period, char *const *fields);

/* Gives a link for each stay of the job on a port, with nothing but that stay. */
int read_job_ports(struct reader *reader);
/* Each gives the settled fleet. */
int read_period(struct reader *reader);
int read_totals(struct reader *reader);
int read_schema_1(struct database *database, const struct hostlist *hosts, struct fleet *fleet);
