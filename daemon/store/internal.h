/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the store. */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "store/ledger.h"
#include "store/query.h"
#include "store/ring.h"
#include "store/standing.h"

/* The store's own keys in the table `state` begin with this. */
#define OWN_KEY "store "

struct ring_slot {
	struct ring *ring; /* NULL if it cannot be opened */
	bool retry;
	bool gone;	      /* its port is */
	struct error trouble; /* empty if there is none */
	struct record *gap;   /* the samples that were dropped meanwhile */
	int64_t used_seq;     /* of its last sample, or when this run first saw it */
	int64_t noted_seq;    /* how far the ledger knows that it goes */
};

/* How the ledger's file was when it was last looked at. */
struct ledger_file {
	int fd; /* held, so that a file that is deleted can still be copied */
	bool damaged;
	unsigned faults, writes; /* of seal_counts */
	struct timespec changed;
	int64_t pages, next_page; /* that are in the file for sure, and the next to check */
	int64_t next_rebuild;	  /* on the monotonic clock */
};

struct store {
	char *directory;
	struct store_limits limits;
	int lock_fd;
	struct map slots; /* by port id */
	struct standing standing;

	/* Queries have a connection of their own, so that commits can go on while one is under way.
	 * If the file cannot be read, it is to an empty ledger in memory. */
	sqlite3 *db;
	sqlite3 *writer; /* NULL if the file cannot be written */
	struct ledger_file file;
	bool blind; /* `db` is in memory */
	int ledger_error;

	/* Each is empty if there is none. */
	struct error trouble;  /* with the ledger */
	struct error homeless; /* the directory is gone, and cannot be made again */
	struct error damage;   /* that has been dealt with */
	int64_t damage_seq;    /* when that was; 0 until the next upkeep */

	/* What the ledger has not taken yet. */
	struct record_list backlog;
	json_t *unsaved_state;
	int64_t stored_seq; /* of the latest event that it should have */
	int64_t mend_time;  /* if not 0, it may lack events up to then, or what `standing` has */
	enum gap_cause mend_cause;
	/* For queries, all that is put into a transaction of `db` that is never committed. */
	bool staged, restage;
	size_t staged_count;

	void (*yield)(void *context);
	void *yield_context;
	unsigned commits;
	bool rings_in_use;	     /* cursors may be open, so the rings must not change */
	struct record_list deferred; /* what they are to take afterwards */

	json_t *leaps;			 /* pairs of seq, oldest first */
	struct map storms;		 /* struct storm, by port id */
	int64_t synced_seq, expired_seq; /* when each was last done */
	int64_t scrubbed_seq;
	bool has_thinned;    /* all ports, within the hour */
	bool checkpoint_due; /* `standing` could not tell if the log lost these events */
};

/* trouble.c */
int64_t store_wall_time(void);
void store_note_damage(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether a read has met damage since the ledger was opened. */
bool ledger_has_failed(const struct store *store);

/* backlog.c. It keeps a copy. */
void store_keep_for_later(struct store *store, const struct record *record);
/* Makes the gap, or moves its end. */
void gap_of_failure(struct record **gap, const struct origin *origin,
		    const struct block_header *extent, enum lost lost);

/* repair.c. It opens the ledger anew, and rebuilds it if it is damaged or gone. */
int ledger_attach(struct store *store, bool at_start);
void ledger_detach(struct store *store);
/* Looks over the file. Returns whether ledger_attach() is needed. */
bool ledger_inspect(struct store *store);

/* mend.c. It gives a ledger what `standing` has, and gaps for these losses and for a lost end. */
struct ledger_loss;
int ledger_mend(struct store *store, sqlite3 *db, const struct ledger_loss *losses, size_t count);

/* slots.c */
/* NULL if the port has none. */
struct ring *store_ring(const struct store *store, const char *port_id);
void slots_load(struct store *store);
/* Once the ledger is open: marks what the rings have lost since the last run. */
void slots_report_losses(struct store *store);
/* What reading the rings has found since the last call. */
void slots_report_damage(struct store *store);
/* A sample, or a port's description. */
void slots_take(struct store *store, const struct record *record);
void slots_maintain(struct store *store, int64_t now_seq, bool sync);
void slots_clear(struct store *store);

/* freeze.c. It copies the blocks in the windows of incidents from the rings to the ledger. */
int freeze_windows(struct store *store, int64_t now_seq);

/* age.c */
void age_load(struct store *store, const json_t *state);
void age_save(struct store *store);
/* The seq of what is so old at `now_seq`. */
int64_t seq_of_age(const struct store *store, int64_t now_seq, int64_t age);

/* thin.c */
/* For each event that the ledger takes. */
void thin_note(struct store *store, const struct record *record);
/* Whether thinning has dropped the record, or left it in another form. */
bool thin_covers(sqlite3 *db, const struct record *record);
/* Thins the ports that have had many downs lately; with `hard`, all of them, and further. */
int thin_storms(struct store *store, bool hard);

/* ledger_trim.c. It drops what is older than `oldest_seq`, and then more until the file fits. */
int ledger_trim(struct store *store, int64_t oldest_seq);
