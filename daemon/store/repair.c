// SPDX-License-Identifier: GPL-2.0-or-later
/* The ledger's file: opening it, watching over it, and rebuilding it. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"
#include "store/salvage.h"
#include "store/seal.h"

/* At each upkeep. A ledger of 512 MiB is read through in about an hour. */
#define PAGES_AT_A_TIME 64

static char *path_of(const struct store *store, const char *suffix)
{
	return must_format("%s/ledger.db%s", store->directory, suffix);
}

static bool is_in_place(const struct store *store)
{
	CLEANUP(free) char *path = path_of(store, "");
	struct stat held, named;

	return fstat(store->file.fd, &held) == 0 && stat(path, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static void check_pages(struct store *store, int64_t count)
{
	struct ledger_file *file = &store->file;

	for (; count > 0 && !ledger_has_failed(store); count -= PAGES_AT_A_TIME) {
		int64_t first = file->next_page < file->pages ? file->next_page + 1 : 1;

		file->next_page = MIN(first + PAGES_AT_A_TIME - 1, file->pages);
		seal_check(store->writer, first, file->next_page);
		pace();
	}
}

/* Returns whether somebody else has written to the file. */
static bool note_changes(struct ledger_file *file)
{
	struct stat status = {};
	bool foreign = fstat(file->fd, &status) < 0 || status.st_size < file->pages * LEDGER_PAGE ||
		       (file->writes == seal_counts.writes &&
			memcmp(&status.st_mtim, &file->changed, sizeof(file->changed)) != 0);

	file->changed = status.st_mtim;
	file->writes = seal_counts.writes;
	return foreign;
}

bool ledger_inspect(struct store *store)
{
	CLEANUP(free) char *log = path_of(store, "-wal");

	if (!store->writer)
		return true;
	/* The files that are held open still serve, and there is no place for others. */
	if (!store->homeless.message[0] && (!is_in_place(store) || access(log, F_OK) < 0))
		return true;
	check_pages(store, note_changes(&store->file) ? store->file.pages + PAGES_AT_A_TIME : 1);
	return ledger_has_failed(store);
}

static int on_progress(void *context)
{
	const struct store *store = context;

	/* A commit would change what is being staged. */
	if (!store->restage)
		pace();
	return 0;
}

void ledger_detach(struct store *store)
{
	sql_close(TAKE(store->db));
	store->staged = store->blind = false;
	/* The last connection then takes its log away. */
	if (store->writer && ledger_checkpoint(store->writer) == 0 && is_in_place(store))
		sqlite3_db_config(store->writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sql_close(TAKE(store->writer));
}

/* It is read without SQLite, since a later format need not have seals like ours. Returns the
 * version if it is a later one, and not ours with a flipped bit; or else 0. */
static uint32_t later_version(int fd)
{
	uint8_t page[LEDGER_PAGE] = {};

	if (pread(fd, page, LEDGER_PAGE, 0) < 0 || memcmp(page, "SQLite format 3", 16) != 0 ||
	    memcmp(page + HEADER_APPLICATION, "ZFLG", 4) != 0)
		return 0;

	uint32_t version = __builtin_bswap32(le_load(page + HEADER_VERSION, 4));

	le_store(page + HEADER_VERSION, 4, __builtin_bswap32(LEDGER_VERSION));
	if (__builtin_popcount(version ^ LEDGER_VERSION) == 1 && seal_holds(page, 1))
		return 0;
	return version > LEDGER_VERSION ? version : 0;
}

/* -EBADMSG if any page is damaged. */
static int connect_both(struct store *store, struct error *error)
{
	CLEANUP(free) char *path = path_of(store, "");
	struct ledger_file *file = &store->file;
	struct stat status;

	/* SQLite would take it for a new file, and delete its log. */
	if (fstat(file->fd, &status) == 0 && !status.st_size)
		return -EBADMSG;
	if (later_version(file->fd))
		return ledger_refuse(path, later_version(file->fd), error);
	file->faults = seal_counts.faults;
	file->pages = 0;

	int r = ledger_open(path, &store->db, error);

	if (r == -EPROTONOSUPPORT)
		return r;
	if (r == 0 && seal_is_read_only(store->db))
		r = error_set(error, 0, "%s is read-only", path);
	else if (r == 0)
		r = ledger_open(path, &store->writer, error);
	if (r == 0 && store->writer && ledger_checkpoint(store->writer) == 0) {
		file->pages = sql_integer(store->writer, 0, "PRAGMA page_count", "");
		check_pages(store, file->pages);
	}
	(void)note_changes(file);
	return ledger_has_failed(store) ? -EBADMSG : r;
}

static int build(struct store *store, const char *path, struct salvage_report *report)
{
	CLEANUP(sql_close) sqlite3 *db = NULL;
	int r = ledger_create(path, &db);

	if (r == 0 && store->file.fd >= 0)
		r = ledger_salvage(store->file.fd, db, report);
	if (r == 0)
		r = ledger_mend(store, db, report->losses.items, report->losses.count);
	return r ?: ledger_finish(db);
}

/* The latest is kept, for whoever wants to look into it. */
static void set_aside(const struct store *store, const char *name)
{
	CLEANUP(free) char *path = path_of(store, ""), *pattern = path_of(store, ".damaged-*");
	glob_t earlier;

	if (glob(pattern, 0, NULL, &earlier) == 0)
		for (size_t i = 0; i < earlier.gl_pathc; i++)
			(void)unlink(earlier.gl_pathv[i]);
	globfree(&earlier);
	(void)!link(path, name);
}

static void report_rebuild(struct store *store, const struct salvage_report *report, bool moved,
			   const char *aside)
{
	if (moved)
		store_note_damage(store, "%s/ledger.db was deleted, and has been written again",
				  store->directory);
	else if (store->file.fd < 0 && store->stored_seq)
		store_note_damage(store, "%s/ledger.db was deleted; earlier events are missing",
				  store->directory);
	else if (report->damaged)
		store_note_damage(
			store,
			"the ledger was damaged: what could be read is kept, and the rest "
			"is marked as gaps; the old file is %s",
			aside);
}

static int replace(struct store *store, bool moved, struct error *error)
{
	CLEANUP(free) char *path = path_of(store, ""), *fresh = path_of(store, ".new");
	CLEANUP(free) char *log = path_of(store, "-wal");
	CLEANUP(free)
	char *aside = must_format("%s.damaged-%" PRId64, path, store_wall_time() / SECOND);
	struct salvage_report report = { .damaged = store->file.damaged };
	struct stat status = {};
	struct statvfs disk;
	int r = 0;

	ledger_detach(store);
	(void)unlink(fresh);
	if (fstat(store->file.fd, &status) == 0 && statvfs(store->directory, &disk) == 0 &&
	    disk.f_blocks && disk.f_bavail * disk.f_frsize < (uint64_t)status.st_size)
		r = -ENOSPC;
	if (r == 0 && !moved && status.st_size && ledger_checkpoint_file(path) == -ENOSPC)
		r = -ENOSPC;
	r = r ?: build(store, fresh, &report);
	ARRAY_CLEAR(report.losses);
	if (r == 0 && (report.damaged || moved))
		set_aside(store, aside);
	if (r == 0 && ((unlink(log) < 0 && errno != ENOENT) || rename(fresh, path) < 0))
		r = negative_errno();
	if (r < 0) {
		(void)unlink(fresh);
		return error_set(error, r, "%s%s: %s", path,
				 store->file.damaged ? " is damaged, and cannot be written anew"
						     : "",
				 strerror(-r));
	}
	(void)fsync(store->lock_fd);
	report_rebuild(store, &report, moved, aside);
	close_cleanup(&store->file.fd);
	store->file = (struct ledger_file){ .fd = open(path, O_RDONLY | O_CLOEXEC) };
	return 0;
}

static int64_t monotonic(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* An attempt that fails may have taken long, so the next waits for ten times as long. */
static int rebuild(struct store *store, bool moved, struct error *error)
{
	int64_t began = monotonic();

	if (began < store->file.next_rebuild)
		return error_set(error, store->ledger_error ?: -EIO, "%s", store->trouble.message);
	/* Commits wait in memory meanwhile. */
	error_describe(&store->trouble, "the ledger is being written anew");

	int r = replace(store, moved, error);

	if (r < 0)
		store->file.next_rebuild = began + 10 * (monotonic() - began);
	return r ?: connect_both(store, error);
}

static int open_or_rebuild(struct store *store, bool at_start, struct error *error)
{
	CLEANUP(free) char *path = path_of(store, "");
	struct ledger_file *file = &store->file;
	bool moved = file->fd >= 0 && !is_in_place(store);

	if (file->fd < 0)
		file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0 && errno != ENOENT)
		return error_set(error, negative_errno(), "%s: %m", path);
	if (file->fd < 0) {
		store->mend_cause = GAP_DELETED;
		store->stored_seq = store->stored_seq ?: store_last_seq(store);
		store->standing.whole |= !store->stored_seq && !store->standing.damaged;
	}
	if (file->fd < 0 || moved)
		return rebuild(store, moved, error);

	int r = file->damaged ? -EBADMSG : connect_both(store, error);

	if (r == -EBADMSG) {
		file->damaged = true;
		store->stored_seq = store->stored_seq ?: 1;
		return rebuild(store, false, error);
	}
	/* Without room for a copy, the old format serves until the next start. */
	if (r == 0 && at_start && store->writer &&
	    sql_integer(store->db, 0, "PRAGMA user_version", "") < LEDGER_VERSION &&
	    rebuild(store, false, error) < 0) {
		ledger_detach(store);
		return connect_both(store, error);
	}
	return r;
}

int ledger_attach(struct store *store, bool at_start)
{
	struct error error = store->lock_fd < 0 ? store->trouble : (struct error){ "" };
	int r = -EIO;

	ledger_detach(store);
	store->file.damaged |= ledger_has_failed(store) && store->file.fd >= 0;
	store->mend_time = store->mend_time ?: store_wall_time();
	store->mend_cause = store->mend_cause ?: GAP_DAMAGED;
	if (!store->trouble.message[0])
		error_describe(&store->trouble, "the ledger is being opened");
	if (store->lock_fd >= 0)
		r = open_or_rebuild(store, at_start, &error);

	if (r < 0) {
		sql_close(TAKE(store->writer));
		sql_close(TAKE(store->db));
		(void)ledger_create(NULL, &store->db);
		store->blind = true;
		/* Unless there never was a ledger, its events are missing for now. */
		if (store->mend_cause != GAP_DELETED && store->lock_fd >= 0)
			store->stored_seq = store->stored_seq ?: 1;
	}
	sqlite3_progress_handler(must(store->db), 1000, on_progress, store);
	store->file.faults = seal_counts.faults;
	store->ledger_error = r ?: store->writer ? 0 : -EROFS;
	if (store->ledger_error)
		store->trouble = error;
	return r;
}
