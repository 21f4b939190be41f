// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "store/internal.h"

/* Half of the minute that a power cut may cost. */
#define SYNC_INTERVAL (30 * SECOND)
#define BACKLOG_MAX 10000

DEFINE_CLEANUP(DIR *, closedir)

/* "pci/0000:18:00.0/p0" is in "pci+0000:18:00.0+p0.ring". */
static char *ring_path(const struct store *store, const char *port_id)
{
	char name[3 * PORT_ID_SIZE] = "";

	for (const char *at = port_id; *at; at++)
		if (isalnum((unsigned char)*at) || strchr("-_.:/", *at))
			TEXT_APPEND(name, "%c", *at == '/' ? '+' : *at);
		else
			TEXT_APPEND(name, "%%%02x", (unsigned char)*at);
	return must_format("%s/%s" RING_SUFFIX, store->directory, name);
}

static bool port_id_of_file(const char *name, char port_id[PORT_ID_SIZE])
{
	const char *end = strrchr(name, '.');
	size_t used = 0;

	if (!text_equal(end, RING_SUFFIX))
		return false;
	for (; name < end && used < PORT_ID_SIZE - 1; name++) {
		if (*name == '%' && end - name > 2) {
			port_id[used++] =
				(char)strtoul((char[]){ name[1], name[2], '\0' }, NULL, 16);
			name += 2;
		} else {
			port_id[used++] = (char)(*name == '+' ? '/' : *name);
		}
	}
	port_id[used] = '\0';
	return used && name == end;
}

struct ring *store_ring(const struct store *store, const char *port_id)
{
	const struct ring_slot *slot = map_get(&store->slots, port_id);

	return slot ? slot->ring : NULL;
}

static struct ring_slot *slot_open(struct store *store, const char *port_id)
{
	struct ring_slot *slot = map_get(&store->slots, port_id);

	if (!slot) {
		slot = map_obtain(&store->slots, port_id)->value = must_calloc(1, sizeof(*slot));
		slot->retry = true;
	}
	if (!slot->ring && slot->retry && store->lock_fd >= 0) {
		CLEANUP(free) char *path = ring_path(store, port_id);

		slot->retry = false;
		if (ring_open(path, port_id, store->limits.ring_bytes, &slot->ring,
			      &slot->trouble) == 0)
			slot->trouble.message[0] = '\0';
	}
	return slot;
}

static int lock_directory(struct store *store, struct error *error)
{
	CLEANUP(closedir) DIR *listing = NULL;
	CLEANUP(close) int fd = -1;
	int made = mkdir(store->directory, 0750) < 0 && errno != EEXIST ? errno : 0;

	fd = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_set(error, -(made ?: errno), "%s: %s", store->directory,
				 strerror(made ?: errno));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return error_set(error, -EBUSY, "%s is in use by another zeroflapd",
				 store->directory);
	store->lock_fd = fd;
	fd = -1;

	listing = opendir(store->directory);
	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		char port_id[PORT_ID_SIZE];

		if (port_id_of_file(entry->d_name, port_id))
			(void)slot_open(store, port_id);
	}
	return 0;
}

/* Kept for whoever wants to salvage it. */
static void set_ledger_aside(struct store *store, const char *path)
{
	int64_t now = time(NULL);

	sql_close(TAKE(store->db));
	for (size_t i = 0; i < 2; i++) {
		CLEANUP(free) char *from = must_format("%s%s", path, i ? "-wal" : "");
		CLEANUP(free)
		char *to = must_format("%s.damaged-%" PRId64 "%s", path, now, i ? "-wal" : "");

		if (rename(from, to) < 0 && !i)
			return;
	}
	error_describe(&store->damage,
		       "the ledger was damaged and is now %s.damaged-%" PRId64
		       "; earlier events are missing",
		       path, now);
}

static int open_ledger(struct store *store, bool damaged)
{
	CLEANUP(free) char *path = must_format("%s/ledger.db", store->directory);
	int r = store->lock_fd < 0 ? lock_directory(store, &store->trouble) : 0;

	if (r < 0)
		return r;
	sql_close(TAKE(store->db));
	r = damaged ? -EBADMSG : ledger_open(path, &store->db, &store->trouble);
	if (r == -EBADMSG) {
		set_ledger_aside(store, path);
		r = ledger_open(path, &store->db, &store->trouble);
	}
	return r;
}

int store_open(const char *directory, struct store_limits limits, struct store **ret,
	       struct error *error)
{
	CLEANUP(store_free) struct store *store = must_calloc(1, sizeof(*store));

	*store = (struct store){ .directory = must(strdup(directory)),
				 .limits = limits,
				 .lock_fd = -1,
				 .unsaved_state = must(json_object()) };

	int r = open_ledger(store, false);

	/* A full or read-only disk may get better; a wrong path or permission does not. */
	if (r == -EBUSY || r == -EPROTONOSUPPORT || r == -EACCES || r == -ENOTDIR ||
	    (r == -ENOENT && store->lock_fd < 0))
		return error_set(error, r, "%s", store->trouble.message);
	if (r == 0 && sqlite3_db_readonly(store->db, "main"))
		error_describe(&store->trouble, "%s/ledger.db is read-only", directory);
	else if (r == 0)
		store->trouble.message[0] = '\0';
	*ret = TAKE(store);
	return 0;
}

static int write_events(struct store *store, const struct record_list *records)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < records->count; i++)
		if (!record_is_telemetry(records->items[i]))
			r = ledger_add_event(store->db, records->items[i]);
	return r;
}

static int note_ledger_result(struct store *store, int r)
{
	store->ledger_error = MIN(r, 0);
	if (r >= 0)
		store->trouble.message[0] = '\0';
	else if (store->db)
		error_describe(&store->trouble, "%s/ledger.db: %s", store->directory,
			       r == -EBADMSG ? "the file is damaged" : strerror(-r));
	return r;
}

static int write_ledger(struct store *store, const struct record_list *records)
{
	int r = sql_run(store->db, "BEGIN IMMEDIATE", "");

	if (r >= 0)
		r = write_events(store, &store->backlog);
	if (r >= 0)
		r = write_events(store, records);
	if (r >= 0)
		r = ledger_put_state(store->db, store->unsaved_state);
	if (r >= 0)
		r = sql_run(store->db, "COMMIT", "");
	if (r < 0) {
		(void)sql_run(store->db, "ROLLBACK", "");
		return note_ledger_result(store, r);
	}
	record_list_clear(&store->backlog);
	json_object_clear(store->unsaved_state);
	return note_ledger_result(store, 0);
}

static void extend_gap(struct record **gap, const struct origin *origin,
		       const struct block_header *extent, enum lost lost)
{
	if (!*gap)
		*gap = RECORD_NEW(RECORD_GAP, origin, {},
				  .gap = { .since = KNOWN(extent->min_wall),
					   .why = "the disk could not be written",
					   .why_code = GAP_DISK_FAILED,
					   .lost = lost });
	(*gap)->seq = extent->last_seq;
	(*gap)->at.wall = extent->max_wall;
}

static struct block_header extent_of(const struct record *record)
{
	return (struct block_header){ .last_seq = record->seq,
				      .min_wall = record->at.wall,
				      .max_wall = record->at.wall };
}

/* Past its limit, the backlog takes only one gap for each port. */
static void keep_for_later(struct store *store, const struct record *record)
{
	struct block_header lost = extent_of(record);
	struct record_list *backlog = &store->backlog;
	size_t at = BACKLOG_MAX;

	if (backlog->count < BACKLOG_MAX) {
		record_list_add(backlog, record_copy(record));
		return;
	}
	while (at < backlog->count &&
	       !text_equal(origin_key(&backlog->items[at]->origin), origin_key(&record->origin)))
		at++;
	if (at == backlog->count)
		record_list_add(backlog, NULL);
	extend_gap(&backlog->items[at], &record->origin, &lost, LOST_EVENTS);
}

static void note_ring_result(struct store *store, struct ring_slot *slot, int r)
{
	struct ring *ring = slot->ring;

	if (ring->lost.rows)
		extend_gap(&slot->gap, &ring->origin, &ring->lost, LOST_SAMPLES);
	ring->lost.rows = 0;
	if (r < 0) {
		error_describe(&slot->trouble, "%s: %s", ring->path, strerror(-r));
	} else if (slot->trouble.message[0] || slot->gap) {
		/* The journal has holes, so what memory still holds goes into a block now. */
		if (ring_seal(ring) < 0)
			return;
		slot->trouble.message[0] = '\0';
		if (slot->gap)
			keep_for_later(store, slot->gap);
		record_free(TAKE(slot->gap));
	}
}

static void write_sample(struct store *store, const struct record *sample)
{
	struct ring_slot *slot = slot_open(store, origin_key(&sample->origin));
	struct block_header lost = extent_of(sample);

	if (slot->ring)
		note_ring_result(store, slot, ring_append(slot->ring, sample));
	else
		extend_gap(&slot->gap, &sample->origin, &lost, LOST_SAMPLES);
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

void store_commit(struct store *store, const struct record_list *records, json_t *state)
{
	bool has_events = json_object_size(state);

	json_object_update(store->unsaved_state, state);
	for (size_t i = 0; i < records->count; i++)
		if (records->items[i]->type == RECORD_SAMPLE)
			write_sample(store, records->items[i]);
		else
			has_events = true;

	/* While the ledger fails, only store_maintain() tries it. */
	if (!has_events)
		return;
	if (!store->trouble.message[0] && write_ledger(store, records) >= 0) {
		if (must_outlive_power_cut(state))
			(void)sql_run(store->db, "PRAGMA wal_checkpoint", "");
		return;
	}
	for (size_t i = 0; i < records->count; i++)
		if (!record_is_telemetry(records->items[i]))
			keep_for_later(store, records->items[i]);
}

static int sync_all(struct store *store)
{
	MAP_EACH(entry, store->slots) {
		struct ring_slot *slot = entry->value;
		int r = slot->ring ? ring_sync(slot->ring) : 0;

		if (r < 0)
			note_ring_result(store, slot, r);
	}
	/* For the names of new files. */
	if (store->lock_fd >= 0)
		(void)fsync(store->lock_fd);
	return sql_run(store->db, "PRAGMA wal_checkpoint", "");
}

/* At most a day's worth each hour, so that a clock that is wrong for a while wipes out little. */
static int64_t expiry(struct store *store, int64_t now_seq)
{
	if (now_seq - store->expired_seq < HOUR)
		return 0;
	store->expired_seq = now_seq;

	int64_t oldest = sql_integer(
		store->db, now_seq,
		"SELECT min(seq) FROM (SELECT min(last_seq) AS seq FROM blocks UNION ALL"
		" SELECT * FROM (SELECT seq FROM events WHERE type != 'port' ORDER BY seq LIMIT "
		"1))",
		"");

	/* What still holds is spared, so the oldest event need not move. */
	oldest = CLAMP(oldest, store->expiry_seq, SEQ_LIMIT);
	store->expiry_seq = MIN(now_seq - store->limits.retention_us, oldest + DAY);
	return store->expiry_seq;
}

void store_maintain(struct store *store, int64_t now_seq)
{
	bool sync_due = now_seq - store->synced_seq >= SYNC_INTERVAL;
	int r = 0;

	MAP_EACH(entry, store->slots)
		((struct ring_slot *)entry->value)->retry = true;
	if (store->trouble.message[0]) {
		/* A file that was opened on a read-only disk stays read-only. */
		if (!store->db || sqlite3_db_readonly(store->db, "main") ||
		    store->ledger_error != -ENOSPC)
			r = open_ledger(store, store->ledger_error == -EBADMSG);
		json_put_integer(store->unsaved_state, "recovered", now_seq);
	}
	if (r >= 0 && (store->trouble.message[0] || store->backlog.count))
		r = write_ledger(store, &(struct record_list){});
	if (r >= 0)
		r = note_ledger_result(store, freeze_windows(store, now_seq));
	if (r >= 0 && sync_due)
		(void)note_ledger_result(store, ledger_trim(store->db, expiry(store, now_seq),
							    store->limits.ledger_bytes));
	if (!sync_due)
		return;

	/* A checkpoint that finds no room is no loss: the log has it all, and is synced. */
	(void)sync_all(store);
	store->synced_seq = now_seq;
	/* Freezing a window or answering a query leaves holes in the heap, which stay resident. */
	malloc_trim(0);
}

bool store_takes_events(const struct store *store)
{
	return !store->trouble.message[0];
}

const char *store_trouble(const struct store *store)
{
	if (store->trouble.message[0])
		return store->trouble.message;
	MAP_EACH(entry, store->slots) {
		const struct ring_slot *slot = entry->value;

		if (slot->trouble.message[0])
			return slot->trouble.message;
	}
	return store->damage.message[0] ? store->damage.message : NULL;
}

static void slot_free(void *value)
{
	CLEANUP(free) struct ring_slot *slot = value;

	if (slot->ring)
		(void)ring_sync(slot->ring);
	ring_free(slot->ring);
	record_free(slot->gap);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	if (store->db && (store->backlog.count || json_object_size(store->unsaved_state)))
		(void)write_ledger(store, &(struct record_list){});
	map_clear(&store->slots, slot_free);
	sql_close(store->db);
	close_cleanup(&store->lock_fd);
	record_list_clear(&store->backlog);
	json_decref(store->unsaved_state);
	free(store->directory);
	free(store);
}
