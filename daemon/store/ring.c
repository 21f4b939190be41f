// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/ring.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "store/minute.h"

#define RING_MAGIC "ZFRING\r\n"
#define HEADER_SIZE (16 * KIB)
#define TABLE_OFFSET 64
#define JOURNAL_SEGMENTS 2
#define MIN_SEGMENTS 8
#define MAX_KNOWN_DAMAGE 256
#define MAX_FILE_SIZE (MAX_SEGMENTS * SEGMENT_SIZE)

/* The layout follows from the size alone, so a damaged header loses nothing. */
static unsigned segments_in(int64_t size)
{
	return size < HEADER_SIZE ? 0 : (size - HEADER_SIZE) / SEGMENT_SIZE;
}

static void load_tiers(struct ring *ring, int64_t size)
{
	unsigned shared = segments_in(size) - JOURNAL_SEGMENTS, for_samples = shared * 2 / 5;

	tier_load(&ring->journal, ring->fd, HEADER_SIZE, JOURNAL_SEGMENTS);
	tier_load(&ring->samples, ring->fd, HEADER_SIZE + JOURNAL_SEGMENTS * SEGMENT_SIZE,
		  for_samples);
	tier_load(&ring->minutes, ring->fd, ring->samples.start + for_samples * SEGMENT_SIZE,
		  shared - for_samples);
	ring->folded_seq = ring->minutes.last.last_seq;
	ring->size = size;
}

/* The column table lets a program that knows only the format name what it finds. */
static int write_header(const struct ring *ring, int64_t size)
{
	uint8_t header[HEADER_SIZE] = RING_MAGIC, stored[HEADER_SIZE];
	char *table = (char *)header + TABLE_OFFSET;
	size_t room = HEADER_SIZE - TABLE_OFFSET;

	text_append(table, room, "port %s\n", ring->origin.port_id);
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		text_append(table, room, "metric %u %s\n", metric_table[metric].id,
			    metric_table[metric].name);
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		text_append(table, room, "flag %u %s\n", flag_table[flag].id,
			    flag_table[flag].name);
	le_store(header + 8, 4, RING_VERSION);
	le_store(header + 16, 8, size);
	le_store(header + 12, 4, checksum(header + 16, HEADER_SIZE - 16));

	if (pread(ring->fd, stored, HEADER_SIZE, 0) == HEADER_SIZE &&
	    !memcmp(header, stored, HEADER_SIZE))
		return 0;
	return write_exactly(ring->fd, header, HEADER_SIZE, 0);
}

static void note_hole(struct ring *ring, int64_t since, int64_t until)
{
	ring->hole.since = ring->hole.until ? MIN(ring->hole.since, since) : since;
	ring->hole.until = MAX(ring->hole.until, until);
}

/* The size that the file was made with, even if it has been cut short since. */
static int stored_size(struct ring *ring, int64_t *ret_size, struct error *error)
{
	uint8_t header[HEADER_SIZE] = {};
	struct stat status;

	if (fstat(ring->fd, &status) < 0 || pread(ring->fd, header, HEADER_SIZE, 0) < 0)
		return error_set(error, negative_errno(), "%s: %m", ring->path);

	bool sound = le_load(header + 12, 4) == checksum(header + 16, HEADER_SIZE - 16);
	uint32_t version = le_load(header + 8, 4);

	/* A later format will have the version under its checksum. */
	if (!memcmp(header, RING_MAGIC, 8) && version > RING_VERSION &&
	    !(sound && __builtin_popcount(version ^ RING_VERSION) == 1))
		return error_set(error, -EPROTONOSUPPORT,
				 "%s is in format %u, from a newer release; this one reads format "
				 "%d, and leaves the file as it is",
				 ring->path, version, RING_VERSION);

	*ret_size = sound ? (int64_t)le_load(header + 16, 8) : status.st_size;
	if (*ret_size > MAX_FILE_SIZE || segments_in(*ret_size) < MIN_SEGMENTS)
		*ret_size = 0;
	if (status.st_size < MAX(*ret_size, HEADER_SIZE + MIN_SEGMENTS * SEGMENT_SIZE))
		note_hole(ring, 0, NEVER);
	else
		ring->damaged =
			!sound || version != RING_VERSION || memcmp(header, RING_MAGIC, 8) != 0;
	return 0;
}

/* Declares `fd`. A parked ring is opened until the end of the scope. */
#define DECLARE_FD(ring)                                                                           \
	CLEANUP(close)                                                                             \
	int borrowed = (ring)->fd < 0 ? open((ring)->path, O_RDONLY | O_CLOEXEC) : -1;             \
	int fd = MAX((ring)->fd, borrowed)

struct tier_cursor {
	struct cursor cursor;
	struct ring *ring; /* only what it knows of damage is changed */
	struct tier_walk walk;
	bool with_open;
};

static void add_open_block(const struct tier_cursor *reader, struct record_list *ready)
{
	CLEANUP(bytes) struct bytes block = {};
	const struct ring *ring = reader->ring;
	const struct block_builder *open = &ring->open;

	if (!reader->with_open || !open->header.rows ||
	    !span_overlaps(&reader->cursor.span, &open->header))
		return;
	if (ring->fd >= 0) {
		builder_encode(open, &block);
		(void)block_decode(block.data, block.size, reader->cursor.metrics, ready);
		return;
	}
	for (struct tier_walk walk =
		     tier_walk_from(&ring->journal, reader->walk.fd, open->header.first_seq);
	     tier_walk_next(&walk);)
		if (walk.header.first_seq >= open->header.first_seq &&
		    tier_walk_read(&walk, &block) == 0)
			(void)block_decode(block.data, block.size, reader->cursor.metrics, ready);
}

/* Of the block at which the walk stands, or of those before it. It stays until it is overwritten,
 * which may take months, and is reported once. */
static void note_damage(struct ring *ring, const struct tier_walk *walk)
{
	json_int_t place =
		(json_int_t)(walk->header.number % SEQ_LIMIT) * 2 + (walk->tier == &ring->minutes);

	JSON_EACH(known, ring->known_damage)
		if (json_integer_value(known) == place)
			return;
	if (json_array_size(ring->known_damage) == MAX_KNOWN_DAMAGE)
		json_array_remove(ring->known_damage, 0);
	json_array_append_new(ring->known_damage, json_integer(place));
	ring->damaged = true;
}

static void add_damage(const struct tier_cursor *reader, struct record_list *ready, int64_t seq,
		       int64_t since, int64_t until)
{
	/* A minute is stamped with its start. */
	if (reader->walk.tier == &reader->ring->minutes)
		until = MIN(until + MINUTE, TIMESTAMP_MAX - 1);
	record_list_add(ready,
			gap_of_damage(&reader->ring->origin, seq, since, until, LOST_SAMPLES));
	if (reader->walk.tier != &reader->ring->journal)
		note_damage(reader->ring, &reader->walk);
}

static bool tier_cursor_fill(struct cursor *cursor, struct record_list *ready)
{
	struct tier_cursor *reader = (struct tier_cursor *)cursor;
	const struct block_header *header = &reader->walk.header,
				  *previous = &reader->walk.previous;
	CLEANUP(bytes) struct bytes block = {};
	DECLARE_FD(reader->ring);

	reader->walk.fd = fd;
	if (!tier_walk_next(&reader->walk)) {
		add_open_block(reader, ready);
		return false;
	}
	if (reader->walk.after_damage)
		add_damage(reader, ready, header->first_seq - 1, previous->max_wall,
			   header->min_wall);
	if (span_overlaps(&cursor->span, header) &&
	    (tier_walk_read(&reader->walk, &block) < 0 ||
	     block_decode(block.data, block.size, cursor->metrics, ready) < 0))
		add_damage(reader, ready, header->last_seq, header->min_wall, header->max_wall);
	return header->first_seq < cursor->span.before;
}

static struct cursor *tier_cursor(const struct ring *ring, const struct tier *tier,
				  struct span span)
{
	struct tier_cursor *reader = must_calloc(1, sizeof(*reader));

	*reader = (struct tier_cursor){ { .fill = tier_cursor_fill, .span = span },
					(struct ring *)ring,
					tier_walk_from(tier, ring->fd, span.after),
					tier == &ring->samples };
	return &reader->cursor;
}

struct cursor *ring_samples(const struct ring *ring, struct span span)
{
	struct cursor *cursor = tier_cursor(ring, &ring->samples, span);

	/* The gap of a damaged block comes just before the next. */
	cursor->not_before = MAX(ring_oldest_sample(ring) - 1, span.after);
	return cursor;
}

struct cursor *ring_minutes(const struct ring *ring, struct span span)
{
	struct span unfolded = { MAX(ring->folded_seq, span.after), NEVER, span.since,
				 MIN(span.until, NEVER - MINUTE) + MINUTE };
	struct cursor *merge = merge_new();

	merge->not_before = MIN(tier_oldest_seq(&ring->minutes), ring_oldest_sample(ring)) - 1;
	merge_add(merge, tier_cursor(ring, &ring->minutes, span));
	if (span.before - 1 > unfolded.after && span.before > ring_oldest_sample(ring))
		merge_add(merge, minutes_of(ring_samples(ring, unfolded), span, true));
	return merge;
}

static int append_built(struct ring *ring, struct tier *tier, const struct block_builder *builder,
			void (*encode)(const struct block_builder *builder, struct bytes *block))
{
	CLEANUP(bytes) struct bytes block = {};

	/* Opened on a read-only disk, which may have been repaired since. */
	if (ring->read_only) {
		int fd = open(ring->path, O_RDWR | O_CLOEXEC);

		if (fd < 0)
			return negative_errno();
		(void)close(ring->fd);
		ring->fd = fd;
		ring->read_only = false;
	}
	encode(builder, &block);
	ring->dirty = true;
	return tier_append(tier, ring->fd, &block);
}

/* Minutes are made from the sealed samples, a block at a time, so a crash cannot lose any. */
static int fold_block(struct ring *ring)
{
	struct span unfolded = { ring->folded_seq, NEVER, 0, NEVER };
	CLEANUP(cursor_free)
	struct cursor *minutes = minutes_of(ring_samples(ring, unfolded), SPAN_ALL, false);
	CLEANUP(builder) struct block_builder builder = {};
	const struct record *next;

	while ((next = cursor_peek(minutes)) &&
	       (next->type != RECORD_MINUTE || builder_accepts(&builder, next))) {
		if (next->type == RECORD_MINUTE)
			builder_add(&builder, next);
		record_free(cursor_take(minutes));
	}
	if (!builder.header.rows)
		return 0;

	int r = append_built(ring, &ring->minutes, &builder, builder_encode);

	if (r < 0)
		return r;
	ring->folded_seq = builder.header.last_seq;
	return next != NULL;
}

static int fold_if_due(struct ring *ring)
{
	int64_t from = MAX(ring->folded_seq, ring_oldest_sample(ring));
	unsigned unfolded_segments = 0;
	int r;

	for (unsigned segment = 0; segment < ring->samples.segment_count; segment++)
		unfolded_segments += ring->samples.first_seq[segment] > from;

	/* In a small ring, samples do not last for a whole block of minutes. */
	bool crowded = unfolded_segments >= MAX(ring->samples.segment_count / 4, 1);

	if (!crowded && ring->samples.last.last_seq - from < (BLOCK_ROWS + 2) * MINUTE)
		return 0;
	do {
		r = fold_block(ring);
	} while (r > 0 && (crowded || ring->samples.last.last_seq - ring->folded_seq >=
					      (BLOCK_ROWS + 2) * MINUTE));
	return MIN(r, 0);
}

int ring_seal(struct ring *ring)
{
	const struct block_header *header = &ring->open.header;
	int r;

	if (!header->rows)
		return 0;
	r = append_built(ring, &ring->samples, &ring->open, builder_encode);
	if (r < 0) {
		int64_t since = ring->lost.rows ? ring->lost.min_wall : header->min_wall;

		ring->lost = *header;
		ring->lost.min_wall = since;
	}
	builder_clear(&ring->open);
	return r ?: fold_if_due(ring);
}

static int add_to_open_block(struct ring *ring, const struct record *sample)
{
	int r = builder_accepts(&ring->open, sample) ? 0 : ring_seal(ring);

	builder_add(&ring->open, sample);
	ring->origin = sample->origin;
	return r;
}

int ring_append(struct ring *ring, const struct record *sample)
{
	if (sample->seq <= ring_latest(ring).last_seq)
		return -EINVAL;

	int r = add_to_open_block(ring, sample);

	return append_built(ring, &ring->journal, &ring->open, builder_encode_last) ?: r;
}

int ring_sync(struct ring *ring)
{
	if (!ring->dirty)
		return 0;

	DECLARE_FD(ring);

	if (fd >= 0 && fdatasync(fd) < 0)
		return negative_errno();
	ring->dirty = false;
	return 0;
}

struct block_header ring_latest(const struct ring *ring)
{
	return ring->open.header.rows ? ring->open.header : ring->samples.last;
}

int64_t ring_oldest_sample(const struct ring *ring)
{
	return MIN(tier_oldest_seq(&ring->samples),
		   ring->open.header.rows ? ring->open.header.first_seq : NEVER);
}

static void recover_journal(struct ring *ring)
{
	struct block_header sealed = ring->samples.last;
	/* From the last sealed sample, which tells the port's name. */
	struct span unsealed = { MAX(sealed.last_seq - 1, 0), NEVER, 0, NEVER };
	CLEANUP(cursor_free) struct cursor *journal = tier_cursor(ring, &ring->journal, unsealed);
	struct tier_walk oldest = tier_walk_from(&ring->journal, ring->fd, 0);

	/* The latest blocks are lost, and the journal does not reach back to those that are left.
	 */
	if (tier_walk_next(&oldest) && oldest.header.number > 1 &&
	    oldest.header.first_seq > sealed.last_seq)
		note_hole(ring, sealed.max_wall, oldest.header.min_wall);
	for (struct record *record; (record = cursor_take(journal)); record_free(record))
		if (record->type == RECORD_GAP && record->seq > sealed.last_seq)
			note_hole(ring, MAX(record_since(record), sealed.max_wall),
				  record->at.wall);
		else if (record->type == RECORD_SAMPLE && record->seq > ring_latest(ring).last_seq)
			(void)add_to_open_block(ring, record);
		else if (record->type == RECORD_SAMPLE)
			ring->origin = record->origin;
}

void ring_park(struct ring *ring)
{
	struct block_header header = ring->open.header;
	const struct tier *journal = &ring->journal;

	if (ring->fd < 0)
		return;
	/* The rest of the journal's segment is most of what a short-lived port takes on the disk.
	 */
	if (ring->dirty)
		(void)fallocate(ring->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				journal->start + journal->head * SEGMENT_SIZE + journal->used,
				SEGMENT_SIZE - journal->used);
	builder_clear(&ring->open);
	ring->open.header = header;
	close_cleanup(&ring->fd);
	ring->fd = -1;
}

int ring_wake(struct ring *ring)
{
	typeof(ring->hole) hole = ring->hole;

	if (ring->fd >= 0)
		return 0;
	ring->fd = open(ring->path, (ring->read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC);
	if (ring->fd < 0)
		return negative_errno();
	builder_clear(&ring->open);
	recover_journal(ring);
	/* ring_open() has told of that. */
	ring->hole = hole;
	return 0;
}

int ring_check_file(const struct ring *ring)
{
	struct stat named, held;

	if (stat(ring->path, &named) < 0)
		return errno == ENOENT ? -ENOENT : 0;
	if (fstat(ring->fd, &held) == 0 &&
	    (held.st_dev != named.st_dev || held.st_ino != named.st_ino))
		return -ENOENT;
	return named.st_size < ring->size && !ring->read_only ? -EBADMSG : 0;
}

int64_t ring_scrub(struct ring *ring, bool anew, int64_t bytes)
{
	const struct tier *tiers[] = { &ring->samples, &ring->minutes };
	CLEANUP(bytes) struct bytes block = {};
	int64_t *reached = ring->scrubbed_seq, done = 0;

	if (anew)
		reached[0] = reached[1] = 0;
	if (bytes <= 0 || reached[1] == NEVER)
		return 0;

	DECLARE_FD(ring);

	for (size_t i = 0; i < ARRAY_SIZE(tiers) && done < bytes; i++) {
		struct tier_walk walk = tier_walk_from(tiers[i], fd, reached[i]);

		while (reached[i] != NEVER && done < bytes && tier_walk_next(&walk)) {
			if (walk.header.last_seq <= reached[i])
				continue;
			if (walk.after_damage || tier_walk_read(&walk, &block) < 0 ||
			    walk.header.payload_checksum != checksum(block.data + BLOCK_HEADER_SIZE,
								     walk.header.payload_size))
				note_damage(ring, &walk);
			reached[i] = walk.header.last_seq;
			done += walk.next - walk.at;
		}
		reached[i] = done < bytes ? NEVER : reached[i];
	}
	return done;
}

static int copy_tier(const struct ring *from, const struct tier *tier, struct ring *to,
		     struct tier *into)
{
	CLEANUP(bytes) struct bytes block = {};
	int r = 0;

	for (struct tier_walk walk = tier_walk_from(tier, from->fd, 0);
	     r == 0 && tier_walk_next(&walk);) {
		/* A skipped number keeps damage visible. */
		into->last.number += walk.after_damage;
		r = tier_walk_read(&walk, &block) ?: tier_append(into, to->fd, &block);
	}
	return r;
}

static int format_file(struct ring *ring, int64_t size)
{
	if (ftruncate(ring->fd, size) < 0)
		return negative_errno();
	return write_header(ring, size);
}

static void close_file(struct ring *ring)
{
	tier_clear(&ring->journal);
	tier_clear(&ring->samples);
	tier_clear(&ring->minutes);
	close_cleanup(&ring->fd);
}

/* A smaller one keeps the newest. */
int ring_copy(struct ring *ring, int64_t size)
{
	CLEANUP(free) char *path = must_format("%s.new", ring->path);
	struct ring copy = *ring;
	int r;

	copy.fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
	if (copy.fd < 0)
		return negative_errno();
	r = format_file(&copy, size);
	load_tiers(&copy, size);
	r = r ?: copy_tier(ring, &ring->journal, &copy, &copy.journal) ?: copy_tier(ring, &ring->samples, &copy, &copy.samples) ?: copy_tier(ring, &ring->minutes, &copy, &copy.minutes);
	if (r == 0 && (fsync(copy.fd) < 0 || rename(path, ring->path) < 0))
		r = negative_errno();
	if (r < 0) {
		(void)unlink(path);
		close_file(&copy);
		return r;
	}
	copy.folded_seq = ring->folded_seq;
	close_file(ring);
	*ring = copy;
	return 0;
}

int ring_reload(struct ring *ring)
{
	int r = ring_wake(ring) ?: format_file(ring, ring->size);

	if (r < 0)
		return r;
	tier_clear(&ring->journal);
	tier_clear(&ring->samples);
	tier_clear(&ring->minutes);
	load_tiers(ring, ring->size);
	note_hole(ring, 0, NEVER);
	/* The journal may have lost what memory still holds. */
	return ring_seal(ring);
}

int ring_open(const char *path, const char *port_id, int64_t size, struct ring **ret,
	      struct error *error)
{
	CLEANUP(ring_free) struct ring *ring = must_calloc(1, sizeof(*ring));
	bool is_new = access(path, F_OK) < 0;
	int64_t old_size = 0;
	int r;

	ring->path = must(strdup(path));
	ring->known_damage = must(json_array());
	TEXT_COPY(ring->origin.port_id, port_id);
	TEXT_COPY(ring->origin.port, port_id);
	ring->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
	if (ring->fd < 0) {
		r = error_set(error, negative_errno(), "%s: %m", path);
		ring->fd = open(path, O_RDONLY | O_CLOEXEC);
		ring->read_only = true;
		if (ring->fd < 0)
			return r;
	}

	r = stored_size(ring, &old_size, error);
	if (r < 0)
		return r;
	r = ring->read_only ? -EROFS : format_file(ring, old_size ?: size);
	/* An empty file that stayed would later be taken for a damaged one. */
	if (r < 0 && is_new)
		(void)unlink(path);
	if (r < 0 && !old_size)
		return error_set(error, r, "%s: %s", path, strerror(-r));
	if (is_new)
		ring->hole.until = 0;

	load_tiers(ring, old_size ?: size);
	if (old_size && old_size != size && !ring->read_only)
		(void)ring_copy(ring, size);
	recover_journal(ring);
	*ret = TAKE(ring);
	return 0;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	close_file(ring);
	builder_clear(&ring->open);
	json_decref(ring->known_damage);
	free(ring->path);
	free(ring);
}
