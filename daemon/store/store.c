// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>

#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"

/* Half of the minute that a power cut may cost. */
#define SYNC_INTERVAL (30 * SECOND)
/* So many are written in a few milliseconds. */
#define BACKLOG_STEP 100
#define DAMAGE_SHOWN_FOR DAY

static int lock_directory(struct store *store, struct error *error)
{
	CLEANUP(close) int fd = -1;
	int made = mkdir(store->directory, 0750) < 0 && errno != EEXIST ? errno : 0;

	fd = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_set(error, -(made ?: errno), "%s: %s", store->directory,
				 strerror(made ?: errno));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return error_set(error, -EBUSY, "%s is in use by another zeroflapd",
				 store->directory);
	close_cleanup(&store->lock_fd);
	store->lock_fd = fd;
	fd = -1;
	slots_load(store);
	return 0;
}

static void inspect_directory(struct store *store)
{
	struct stat held, named;
	struct error error;

	if (store->lock_fd < 0) {
		(void)lock_directory(store, &store->trouble);
		return;
	}
	store->homeless.message[0] = '\0';
	if (fstat(store->lock_fd, &held) == 0 && stat(store->directory, &named) == 0 &&
	    held.st_dev == named.st_dev && held.st_ino == named.st_ino && held.st_nlink)
		return;
	if (lock_directory(store, &error) == 0)
		store_note_damage(store, "%s was deleted, and has been made again",
				  store->directory);
	else
		error_describe(&store->homeless,
			       "the state directory was deleted, and cannot be made again (%s); "
			       "export the history before the daemon is restarted",
			       error.message);
}

static int note_failure(struct store *store, int r)
{
	if (r >= 0)
		return r;
	store->ledger_error = r;
	error_describe(&store->trouble, "%s/ledger.db: %s", store->directory,
		       r == -EBADMSG ? "the file is damaged" : strerror(-r));
	return r;
}

static void unstage(struct store *store)
{
	if (store->db && !sqlite3_get_autocommit(store->db))
		(void)sql_run(store->db, "ROLLBACK", "");
	store->staged = false;
}

/* `state` may be NULL. */
static int write_ledger(struct store *store, struct record *const *records, size_t count,
			json_t *state)
{
	int64_t last_seq = 0;
	int r = sql_run(store->writer, "BEGIN IMMEDIATE", "");

	for (size_t i = 0; r >= 0 && i < count; i++) {
		if (record_is_telemetry(records[i]))
			continue;
		r = ledger_add_event(store->writer, records[i]);
		thin_note(store, records[i]);
		last_seq = MAX(last_seq, records[i]->seq);
	}
	if (r >= 0)
		r = ledger_put_state(store->writer, state);
	if (note_failure(store, sql_end(store->writer, r)) < 0)
		return store->ledger_error;
	store->stored_seq = MAX(store->stored_seq, last_seq);
	json_object_clear(state);
	return 0;
}

/* Gives the ledger all that waits for it. If that works, its trouble is over. */
static int catch_up(struct store *store)
{
	struct record_list *backlog = &store->backlog;
	int r = 0;

	unstage(store);
	if (!store->writer)
		return store->ledger_error ?: -EIO;
	if (store->mend_time) {
		r = sql_run(store->writer, "BEGIN IMMEDIATE", "");
		r = r < 0 ? r : ledger_mend(store, store->writer, NULL, 0);
		if (note_failure(store, sql_end(store->writer, r)) < 0)
			return store->ledger_error;
		store->mend_time = 0;
		store->mend_cause = GAP_UNSTATED;
	}
	/* Only a write shows that the disk takes any. */
	if (store->trouble.message[0] && store->ledger_error)
		json_put_integer(store->unsaved_state, OWN_KEY "recovered", store_wall_time());
	while (r >= 0 && (backlog->count || json_object_size(store->unsaved_state))) {
		size_t count = MIN(backlog->count, BACKLOG_STEP);

		r = write_ledger(store, backlog->items, count,
				 count == backlog->count ? store->unsaved_state : NULL);
		for (size_t i = 0; r == 0 && i < count; i++)
			record_free(backlog->items[i]);
		if (r == 0 && count)
			memmove(backlog->items, backlog->items + count,
				(backlog->count -= count) * sizeof(struct record *));
		if (backlog->count)
			pace();
	}
	if (r >= 0) {
		store->trouble.message[0] = '\0';
		store->ledger_error = 0;
	}
	return r;
}

/* Lets `db` see what the ledger has not taken yet. */
static void stage(struct store *store)
{
	if (!store->trouble.message[0] && (!store->backlog.count || catch_up(store) == 0))
		return;
	if (!store->staged || store->restage) {
		unstage(store);
		store->restage = true;
		(void)sql_run(store->db, "BEGIN IMMEDIATE", "");
		if (store->mend_time)
			(void)ledger_mend(store, store->db, NULL, 0);
		store->staged = true;
		store->staged_count = 0;
	}
	while (store->staged_count < store->backlog.count) {
		store->restage = true;
		(void)ledger_add_event(store->db, store->backlog.items[store->staged_count++]);
		store->restage = false;
		pace();
	}
	store->restage = false;
}

int store_open(const char *directory, struct store_limits limits, struct store **ret,
	       struct error *error)
{
	if (sql_check_library(error) < 0)
		return -ENOTSUP;

	CLEANUP(store_free) struct store *store = must_calloc(1, sizeof(*store));

	*store = (struct store){ .directory = must(strdup(directory)),
				 .limits = limits,
				 .lock_fd = -1,
				 .file.fd = -1,
				 .standing.fd = -1,
				 .unsaved_state = must(json_object()) };

	int locked = lock_directory(store, &store->trouble);

	/* A full or read-only disk may get better; a wrong path or permission does not. */
	if (locked == -EBUSY || locked == -EACCES || locked == -ENOTDIR || locked == -ENOENT)
		return error_set(error, locked, "%s", store->trouble.message);
	standing_load(&store->standing, directory);
	store->stored_seq = store->standing.last_seq;

	int r = ledger_attach(store, true);

	if (r == -EPROTONOSUPPORT || r == -EACCES)
		return error_set(error, r, "%s", store->trouble.message);
	(void)catch_up(store);
	stage(store);
	slots_report_losses(store);
	stage(store);

	CLEANUP(json_decref) json_t *state = ledger_get_state(store->db);

	age_load(store, state);
	store->stored_seq =
		MAX(store->stored_seq,
		    store->trouble.message[0]
			    ? 0
			    : sql_integer(store->db, 0, "SELECT max(seq) FROM events", ""));
	*ret = TAKE(store);
	return 0;
}

/* The far end stays as a degrade left it, so its steps must be there to undo after any reboot. */
static bool must_outlive_power_cut(json_t *state)
{
	const char *key;
	json_t *value;

	json_object_foreach(state, key, value)
		if (!strncmp(key, "degrade ", 8))
			return true;
	return false;
}

static void checkpoint(struct store *store)
{
	store->checkpoint_due = false;
	/* One that finds no room is no loss: the log has it all, and is synced. */
	if (store->staged || ledger_checkpoint(store->writer) < 0)
		return;
	store->file.pages = sql_integer(store->writer, 0, "PRAGMA page_count", "");
	/* The next write begins a new log. Until then, a start would play the old one over the
	 * file, even if only its older part were still sound. */
	json_put_integer(store->unsaved_state, OWN_KEY "checkpoint", store_wall_time());
	if (!store->trouble.message[0])
		(void)write_ledger(store, NULL, 0, store->unsaved_state);
}

void store_commit(struct store *store, const struct record_list *records, json_t *state)
{
	int64_t last_seq = 0;

	store->commits += records->count > 0;
	json_object_update(store->unsaved_state, state);
	ARRAY_EACH(each, *records) {
		const struct record *record = *each;

		last_seq = record_is_telemetry(record) ? last_seq : record->seq;
		if (record->type != RECORD_SAMPLE && record->type != RECORD_PORT)
			continue;
		if (store->rings_in_use)
			record_list_add(&store->deferred, record_copy(record));
		else
			slots_take(store, record);
	}
	if (!last_seq && !json_object_size(state))
		return;

	/* While the ledger fails, only store_maintain() tries it. */
	bool stored =
		!store->trouble.message[0] &&
		write_ledger(store, records->items, records->count, store->unsaved_state) == 0;

	ARRAY_EACH(record, *records) {
		standing_note(&store->standing, *record, stored ? WRITE_ALL : WRITE_VITAL);
		if (!stored && !record_is_telemetry(*record))
			store_keep_for_later(store, *record);
	}
	standing_note_commit(&store->standing, state, last_seq, stored ? WRITE_ALL : WRITE_VITAL);
	if (stored && must_outlive_power_cut(state))
		checkpoint(store);
}

void store_on_yield(struct store *store, void (*yield)(void *context), void *context)
{
	store->yield = yield;
	store->yield_context = context;
}

static void let_commits_in(void *context)
{
	const struct store *store = context;

	if (store->yield && (!store->writer || sqlite3_get_autocommit(store->writer)))
		store->yield(store->yield_context);
}

static void release_rings(struct store *store)
{
	/* More may be deferred meanwhile. */
	for (size_t i = 0; i < store->deferred.count; i++, pace())
		slots_take(store, store->deferred.items[i]);
	record_list_clear(&store->deferred);
	store->rings_in_use = false;
}

int store_ask(struct store *store, int (*answer)(struct store *store, void *context), void *context,
	      bool *ret_overtaken)
{
	unsigned commits = store->commits;
	int r = 0;

	pace_set(let_commits_in, store);
	/* An answer that has met damage is worth nothing, so it is made again after the repair. */
	for (int attempt = 0; !attempt || (ledger_has_failed(store) && attempt < 4); attempt++) {
		if (ledger_has_failed(store) && ledger_attach(store, false) == 0)
			(void)catch_up(store);
		stage(store);
		/* All its statements see the same events, and no sample that is later than they. */
		if (!store->staged)
			(void)sql_run(store->db, "BEGIN", "");
		store->rings_in_use = true;
		(void)sql_run(store->db, "PRAGMA user_version", "");
		r = answer(store, context);
		if (!store->staged)
			unstage(store);
		release_rings(store);
	}
	slots_report_damage(store);
	pace();
	pace_set(NULL, NULL);
	if (store->checkpoint_due)
		checkpoint(store);
	*ret_overtaken = store->commits != commits;
	return ledger_has_failed(store) ? -EBADMSG : r;
}

static int64_t expiry(struct store *store, int64_t now_seq)
{
	if (now_seq - store->expired_seq < HOUR)
		return 0;
	store->expired_seq = now_seq;
	store->has_thinned = false;
	return seq_of_age(store, now_seq, store->limits.retention_us);
}

static void keep_up(struct store *store, int64_t now_seq, bool sync_due)
{
	inspect_directory(store);
	/* A descriptor that has failed may stay so, unless it was only for lack of room. */
	if (ledger_inspect(store) ||
	    (store->ledger_error && store->ledger_error != -ENOSPC && !store->homeless.message[0]))
		(void)ledger_attach(store, false);

	store->rings_in_use = true;
	slots_maintain(store, now_seq, sync_due);
	if (catch_up(store) == 0)
		(void)note_failure(store, freeze_windows(store, now_seq));
	release_rings(store);

	if (!store->trouble.message[0])
		(void)note_failure(store, thin_storms(store, false));
	if (!store->trouble.message[0] && sync_due)
		(void)note_failure(store, ledger_trim(store, expiry(store, now_seq)));
	if (store->lock_fd >= 0 && !store->homeless.message[0])
		standing_save(&store->standing, sync_due);
}

void store_maintain(struct store *store, int64_t now_seq)
{
	bool sync_due = now_seq - store->synced_seq >= SYNC_INTERVAL;

	pace_set(let_commits_in, store);
	keep_up(store, now_seq, sync_due);
	pace();
	pace_set(NULL, NULL);

	if (store->standing.damaged)
		store_note_damage(store, "%s was damaged or deleted, and is written anew",
				  store->standing.path);
	store->standing.damaged = false;
	if (store->damage.message[0] && !store->damage_seq)
		store->damage_seq = now_seq;
	else if (now_seq - store->damage_seq >= DAMAGE_SHOWN_FOR)
		store->damage.message[0] = '\0';
	if (!sync_due)
		return;

	/* For the names of new files. */
	if (store->lock_fd >= 0)
		(void)fsync(store->lock_fd);
	checkpoint(store);
	store->synced_seq = now_seq;
	/* Freezing a window or answering a query leaves holes in the heap, which stay resident. */
	malloc_trim(0);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	slots_clear(store);
	(void)catch_up(store);
	store->standing.stale = true;
	/* A store that did not open leaves the files alone. */
	if (store->leaps && store->lock_fd >= 0)
		standing_save(&store->standing, true);
	ledger_detach(store);
	close_cleanup(&store->file.fd);
	close_cleanup(&store->lock_fd);
	standing_clear(&store->standing);
	record_list_clear(&store->backlog);
	map_clear(&store->storms, free);
	json_decref(store->unsaved_state);
	json_decref(store->leaps);
	free(store->directory);
	free(store);
}
