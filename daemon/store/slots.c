// SPDX-License-Identifier: GPL-2.0-or-later
/* The rings of the state directory: which are open, which are damaged, and which have to go. */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>

#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"

#define END_KEY OWN_KEY "ring "
/* A ring that has had no sample for so long is closed, and may be deleted to make room. */
#define IDLE_TIME (10 * MINUTE)
#define MAX_IDLE_RINGS 1024
/* At each upkeep, until all have been read. That begins at the start, and again every day. */
#define SCRUB_BYTES (2 * MIB)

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

int64_t store_last_seq(struct store *store)
{
	int64_t seq = sql_integer(store->db, 0, "SELECT max(seq) FROM events", "");

	seq = MAX(seq, MAX(store->stored_seq, store->standing.last_seq));
	if (store->backlog.count)
		seq = MAX(seq, store->backlog.items[store->backlog.count - 1]->seq);
	MAP_EACH(entry, store->slots) {
		const struct ring_slot *slot = entry->value;

		if (slot->ring)
			seq = MAX(seq, ring_latest(slot->ring).last_seq);
	}
	return CLAMP(seq, 0, SEQ_LIMIT - 1);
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

static void slot_free(void *value)
{
	CLEANUP(free) struct ring_slot *slot = value;

	ring_free(slot->ring);
	record_free(slot->gap);
}

void slots_load(struct store *store)
{
	CLEANUP(closedir) DIR *listing = opendir(store->directory);

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		char port_id[PORT_ID_SIZE];

		if (port_id_of_file(entry->d_name, port_id) && !map_get(&store->slots, port_id) &&
		    slot_open(store, port_id)->ring)
			ring_park(store_ring(store, port_id));
	}
}

/* Tells the ledger how far the ring goes, so that the next run can tell if it has lost its end,
 * and which of its damage has been reported. */
static void note_end(struct store *store, const char *port_id, const struct ring *ring)
{
	CLEANUP(free) char *key = must_format(END_KEY "%s", port_id);

	json_put(store->unsaved_state, key,
		 ring ? json_pack("[IIO]", (json_int_t)ring_latest(ring).last_seq,
				  (json_int_t)ring_latest(ring).max_wall, ring->known_damage)
		      : json_null());
	json_object_set(store->standing.state, key, json_object_get(store->unsaved_state, key));
}

static void mark_loss(struct store *store, const char *port_id, int64_t since, int64_t until,
		      enum gap_cause cause)
{
	CLEANUP(free) char *path = ring_path(store, port_id);
	const struct ring *ring = store_ring(store, port_id);
	struct origin origin = ring ? ring->origin : (struct origin){};

	TEXT_COPY(origin.port_id, port_id);
	if (!origin.port[0] || text_equal(origin.port, port_id)) {
		STATEMENT name = sql_prepare(store->db, "SELECT name FROM ports WHERE port_id = ?",
					     "s", port_id);

		TEXT_COPY(origin.port, sql_next(name) ? sql_text(name, 0) : port_id);
	}

	CLEANUP(record_free)
	struct record *gap = gap_of_cause(&origin, store_last_seq(store) + 1, MIN(since, until),
					  until, LOST_SAMPLES, cause);

	store_keep_for_later(store, gap);
	if (cause != GAP_TRIMMED)
		store_note_damage(store, "%s was %s; the samples that it lost are marked as a gap",
				  path, code_name(&gap_cause_codes, cause));
}

void slots_report_damage(struct store *store)
{
	MAP_EACH(entry, store->slots) {
		struct ring_slot *slot = entry->value;
		struct ring *ring = slot->ring;

		if (ring && ring->hole.until)
			mark_loss(store, entry->key, ring->hole.since,
				  ring->hole.until == NEVER ? store_wall_time() : ring->hole.until,
				  GAP_DAMAGED);
		if (ring && ring->damaged) {
			store_note_damage(store,
					  "%s is damaged; any samples that it lost show as gaps",
					  ring->path);
			slot->noted_seq = 0;
		}
		if (ring)
			ring->hole.until = ring->damaged = 0;
	}
}

void slots_report_losses(struct store *store)
{
	CLEANUP(json_decref) json_t *state = ledger_get_state(store->db);
	const char *key;
	json_t *end;

	json_object_foreach(state, key, end) {
		if (strncmp(key, END_KEY, strlen(END_KEY)) != 0)
			continue;

		const char *port_id = key + strlen(END_KEY);
		struct ring_slot *slot = map_get(&store->slots, port_id);
		int64_t seq = json_integer_value(json_array_get(end, 0));
		int64_t wall = CLAMP(json_integer_value(json_array_get(end, 1)), 0, SEQ_LIMIT);

		if (slot && slot->ring)
			json_array_extend(slot->ring->known_damage, json_array_get(end, 2));
		if (slot && (!slot->ring || ring_latest(slot->ring).last_seq >= seq)) {
			slot->noted_seq = seq;
			continue;
		}
		if (!slot || slot->ring->hole.until != NEVER)
			mark_loss(store, port_id, slot ? ring_latest(slot->ring).max_wall : 0, wall,
				  slot ? GAP_DAMAGED : GAP_DELETED);
		note_end(store, port_id, NULL);
	}
	slots_report_damage(store);
}

static void note_result(struct store *store, struct ring_slot *slot, int r)
{
	struct ring *ring = slot->ring;

	if (ring->lost.rows)
		gap_of_failure(&slot->gap, &ring->origin, &ring->lost, LOST_SAMPLES);
	ring->lost.rows = 0;
	if (r < 0) {
		error_describe(&slot->trouble, "%s: %s", ring->path, strerror(-r));
	} else if (slot->trouble.message[0] || slot->gap) {
		/* The journal has holes, so what memory still holds goes into a block now. */
		if (ring_seal(ring) < 0)
			return;
		slot->trouble.message[0] = '\0';
		if (slot->gap)
			store_keep_for_later(store, slot->gap);
		record_free(TAKE(slot->gap));
	}
}

/* The journal of a ring in trouble lacks samples that its memory has, so those are given up. */
static void park(struct store *store, struct ring_slot *slot)
{
	if (slot->ring && slot->ring->fd >= 0 && slot->trouble.message[0])
		note_result(store, slot, ring_seal(slot->ring));
	if (slot->gap)
		store_keep_for_later(store, slot->gap);
	record_free(TAKE(slot->gap));
	if (!slot->ring)
		return;
	slot->trouble.message[0] = '\0';
	ring_park(slot->ring);
}

void slots_take(struct store *store, const struct record *record)
{
	const char *port_id = origin_key(&record->origin);
	struct ring_slot *slot = map_get(&store->slots, port_id);

	if (record->type == RECORD_PORT) {
		if (slot && (slot->gone = record->port.link == LINK_ABSENT))
			park(store, slot);
		return;
	}
	slot = slot_open(store, port_id);
	slot->used_seq = record->seq;

	int r = slot->ring ? ring_wake(slot->ring) : -EBADF;

	if (slot->ring)
		note_result(store, slot, r ?: ring_append(slot->ring, record));
	if (r < 0)
		gap_of_failure(&slot->gap, &record->origin,
			       &(struct block_header){ .last_seq = record->seq,
						       .min_wall = record->at.wall,
						       .max_wall = record->at.wall },
			       LOST_SAMPLES);
}

static void forget(struct store *store, const char *port_id, enum gap_cause cause)
{
	const struct ring *ring = store_ring(store, port_id);

	if (cause)
		mark_loss(store, port_id, 0, ring_latest(ring).max_wall, cause);
	(void)unlink(ring->path);
	note_end(store, port_id, NULL);
	slot_free(map_remove(&store->slots, port_id));
}

/* It may free the slot. */
static void inspect(struct store *store, const char *port_id, struct ring_slot *slot)
{
	struct ring *ring = slot->ring;
	int r = store->homeless.message[0] ? 0 : ring_check_file(ring);

	if (r == -ENOENT && ring->fd < 0) {
		forget(store, port_id, GAP_DELETED);
		return;
	}
	if (r == -ENOENT) {
		store_note_damage(store, "%s was deleted, and has been written again", ring->path);
		note_result(store, slot, ring_copy(ring, ring->size));
	} else if (r == -EBADMSG) {
		note_result(store, slot, ring_reload(ring));
	}
}

static bool is_idle(const struct ring_slot *slot, int64_t now_seq)
{
	return now_seq - slot->used_seq >= IDLE_TIME;
}

static int64_t bytes_on_disk(int directory, const char *path)
{
	struct stat status;

	return fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			       S_ISREG(status.st_mode)
		       ? status.st_blocks * 512
		       : 0;
}

static int64_t directory_bytes(const struct store *store)
{
	CLEANUP(closedir) DIR *listing = opendir(store->directory);
	int64_t bytes = 0;

	for (struct dirent *entry; listing && (entry = readdir(listing));)
		bytes += bytes_on_disk(dirfd(listing), entry->d_name);
	return bytes;
}

struct candidate {
	int64_t order;
	const char *port_id;
};

static int compare_candidates(const void *a, const void *b)
{
	return COMPARE(((const struct candidate *)a)->order, ((const struct candidate *)b)->order);
}

/* Of too many, those with the least to tell go, so that short-lived ports push out no real one. */
static void limit_count(struct store *store, int64_t now_seq)
{
	ARRAY_OF(struct candidate) idle = {};

	MAP_EACH(entry, store->slots) {
		const struct ring_slot *slot = entry->value;

		if (slot->ring && (slot->gone || is_idle(slot, now_seq)))
			ARRAY_ADD(idle, { ring_latest(slot->ring).last_seq -
						  MIN(ring_oldest_sample(slot->ring), SEQ_LIMIT),
					  entry->key });
	}
	ARRAY_SORT(idle, compare_candidates);
	for (size_t i = 0; i + MAX_IDLE_RINGS < idle.count; i++, pace())
		forget(store, idle.items[i].port_id, GAP_TRIMMED);
	ARRAY_CLEAR(idle);
}

/* A driver that is reloaded takes its ports away for a moment, so being gone is not enough. */
static void limit_size_and_age(struct store *store, int64_t now_seq)
{
	int64_t oldest_seq = seq_of_age(store, now_seq, store->limits.retention_us);
	ARRAY_OF(struct candidate) idle = {};

	MAP_EACH(entry, store->slots) {
		const struct ring_slot *slot = entry->value;

		if (slot->ring && is_idle(slot, now_seq))
			ARRAY_ADD(idle, { ring_latest(slot->ring).last_seq, entry->key });
	}

	int64_t excess = idle.count && store->limits.directory_bytes
				 ? directory_bytes(store) - store->limits.directory_bytes
				 : 0;

	ARRAY_SORT(idle, compare_candidates);
	ARRAY_EACH(each, idle) {
		if (excess <= 0 && each->order >= oldest_seq)
			break;
		excess -= bytes_on_disk(AT_FDCWD, store_ring(store, each->port_id)->path);
		forget(store, each->port_id, each->order < oldest_seq ? GAP_UNSTATED : GAP_TRIMMED);
		pace();
	}
	ARRAY_CLEAR(idle);
}

static void sync_slot(struct store *store, const char *port_id, struct ring_slot *slot)
{
	struct block_header latest = ring_latest(slot->ring);
	int r = ring_sync(slot->ring);

	if (r < 0)
		note_result(store, slot, r);
	if (slot->trouble.message[0] || latest.last_seq == slot->noted_seq)
		return;
	note_end(store, port_id, slot->ring);
	slot->noted_seq = latest.last_seq;
}

void slots_maintain(struct store *store, int64_t now_seq, bool sync)
{
	bool scrub_anew = now_seq - store->scrubbed_seq >= DAY;
	int64_t budget = SCRUB_BYTES;

	store->scrubbed_seq = scrub_anew ? now_seq : store->scrubbed_seq;
	for (struct map_entry *entry = store->slots.first, *next; entry; entry = next, pace()) {
		struct ring_slot *slot = entry->value;

		next = entry->next;
		slot->retry = true;
		slot->used_seq = slot->used_seq ?: now_seq;
		if (!slot->ring)
			continue;
		if (slot->gone || is_idle(slot, now_seq))
			park(store, slot);
		if (sync)
			sync_slot(store, entry->key, slot);
		budget -= ring_scrub(slot->ring, scrub_anew, budget);
		if (sync || slot->ring->fd >= 0)
			inspect(store, entry->key, slot);
	}
	slots_report_damage(store);
	if (store->slots.count > MAX_IDLE_RINGS)
		limit_count(store, now_seq);
	if (sync)
		limit_size_and_age(store, now_seq);
}

void slots_clear(struct store *store)
{
	MAP_EACH(entry, store->slots)
		if (store_ring(store, entry->key))
			sync_slot(store, entry->key, entry->value);
	map_clear(&store->slots, slot_free);
}
