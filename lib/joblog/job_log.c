// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the phrases in a log. A search for each would take fifty passes over gigabytes, so this
 * looks up four bytes at a time in a table of what the phrases hold, and leaps over the rest. */
#include "joblog/job_log.h"

#include "base/text.h"
#include "joblog/line.h"

#define CHUNK (256 * KIB)
/* So much of the text before a chunk stays at hand, for the times on earlier lines. */
#define KEPT (24 * KIB)
#define GRAM sizeof(uint32_t)
/* Each phrase then has one of its first STRIDE grams at a multiple of STRIDE. */
#define STRIDE (SHORTEST_PHRASE - GRAM + 1)
#define SLOT_BITS 14

/* Four bytes that a phrase has at a place. */
struct gram {
	uint32_t bytes;
	uint16_t place, length;
	uint16_t next; /* 1 more than the index of another in the same slot */
	const struct phrase *phrase;
};

struct scanner {
	struct job_log *log;
	uint16_t slots[1 << SLOT_BITS];
	ARRAY_OF(struct gram) grams;
	char text[KEPT + CHUNK];
	int64_t offset; /* of `text` in its file */
};

static uint32_t gram_at(const char *at)
{
	uint32_t bytes;

	memcpy(&bytes, at, GRAM);
	return bytes;
}

static unsigned slot_of(uint32_t bytes)
{
	return bytes * UINT32_C(2654435761) >> (32 - SLOT_BITS);
}

static void index_phrases(struct scanner *scanner)
{
	for (const struct phrase *phrase = phrases; phrase->text; phrase++) {
		size_t length = strlen(phrase->text);

		if (length < SHORTEST_PHRASE)
			abort();
		for (size_t place = 0; place < STRIDE; place++) {
			uint32_t bytes = gram_at(phrase->text + place);
			uint16_t *slot = &scanner->slots[slot_of(bytes)];

			ARRAY_ADD(scanner->grams, { bytes, place, length, *slot, phrase });
			*slot = scanner->grams.count;
		}
	}
}

static void try_grams(const struct scanner *scanner, size_t at, size_t size)
{
	const char *text = scanner->text;
	uint32_t bytes = gram_at(text + at);

	for (uint16_t number = scanner->slots[slot_of(bytes)]; number;) {
		const struct gram *gram = &scanner->grams.items[number - 1];
		size_t start = at - gram->place;

		if (gram->bytes == bytes && at >= gram->place && start + gram->length <= size &&
		    !memcmp(text + start, gram->phrase->text, gram->length))
			gram->phrase->read(&(struct hit){ scanner->log, gram->phrase, text + start,
							  text, text + size,
							  scanner->offset + (int64_t)start });
		number = gram->next;
	}
}

/* Returns where to go on. */
static size_t scan(const struct scanner *scanner, size_t at, size_t until, size_t size)
{
	for (; at + GRAM <= until; at += STRIDE)
		if (scanner->slots[slot_of(gram_at(scanner->text + at))])
			try_grams(scanner, at, size);
	return at;
}

/* Times in different forms cannot be compared yet, so those of the best form are kept. */
static void note_stamp(struct job_log *log, const char *first, const char *at, const char *end)
{
	bool is_earlier;
	struct stamp stamp = stamp_before(first, at, end, &is_earlier);

	if (stamp.form > log->first_stamp.form)
		log->first_stamp = log->last_stamp = stamp;
	if (stamp.form == log->first_stamp.form) {
		log->first_stamp.us = MIN(log->first_stamp.us, stamp.us);
		log->last_stamp.us = MAX(log->last_stamp.us, stamp.us);
	}
}

static void note_first_stamps(struct job_log *log, const char *text, size_t size)
{
	const char *at = text, *end = text + size;

	for (int line = 0; at && at < end && line < 200; line++) {
		note_stamp(log, at, at, end);
		at = memchr(at, '\n', end - at);
		at = at ? at + 1 : NULL;
	}
}

static bool is_compressed(const char *text, size_t size)
{
	static const char *const magics[] = { "\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ",
					      "BZh9", "PK\x03\x04" };

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (size >= strlen(magics[i]) && !memcmp(text, magics[i], strlen(magics[i])))
			return true;
	return false;
}

int job_log_read(struct job_log *log, FILE *file, const char *name, struct error *error)
{
	CLEANUP(free) struct scanner *scanner = must_calloc(1, sizeof(*scanner));
	CLEANUP(free) char *buffer = must_calloc(1, 64 * KIB);
	CLEANUP(fclose) FILE *in = text_open(file);
	char *text = scanner->text;

	(void)setvbuf(in, buffer, _IOFBF, 64 * KIB);

	size_t size = fread(text, 1, sizeof(scanner->text), in), at = 0;

	if (is_compressed(text, size))
		return error_set(
			error, -EINVAL,
			"%s is compressed; unpack it, as in \"zcat FILE | zffleet why --log -\"",
			name);
	scanner->log = log;
	log->files++;
	index_phrases(scanner);
	note_first_stamps(log, text, size);
	while (size == sizeof(scanner->text)) {
		at = scan(scanner, at, size - LOOK_AHEAD, size) - CHUNK;
		/* Now and then, for a log that begins or ends with many lines without a time. */
		if (scanner->offset % (16 * CHUNK) == 0)
			note_stamp(log, text, text + size - LOOK_AHEAD, text + size);
		memcpy(text, text + CHUNK, KEPT);
		scanner->offset += CHUNK;
		size = KEPT + fread(text + KEPT, 1, CHUNK, in);
	}
	(void)scan(scanner, at, size, size);
	if (size)
		note_stamp(log, text, text + size - 1, text + size);
	free(scanner->grams.items);
	return ferror(in) ? error_set(error, -EIO, "cannot read %s: %m", name) : 0;
}

void job_log_conclude(struct job_log *log)
{
	ARRAY_EACH(event, log->events) {
		char rank[24], task[24];

		snprintf(rank, sizeof(rank), "rank %d", event->rank);
		snprintf(task, sizeof(task), "task %d", event->task);

		const struct job_host *host =
			map_get(&log->owners, task) ?: map_get(&log->owners, rank);

		if (host && !event->host[0])
			TEXT_COPY(event->host, host->name);
	}
}

int64_t job_log_patience(const struct job_log *log)
{
	int version = log->version ?: log->latest_version ?: 22300;
	int timeout = log->ib_timeout	 ? log->ib_timeout - 1
		      : version >= 22300 ? 20
		      : version >= 21400 ? 18
					 : 14;
	int tries = log->ib_retries ? CLAMP(log->ib_retries - 1, 1, 7) : 7;

	return timeout <= 0 || timeout >= 32 ? NEVER : nccl_patience_us(timeout, tries);
}

void job_log_cleanup(struct job_log *log)
{
	free(log->events.items);
	map_clear(&log->hosts, free);
	map_clear(&log->owners, NULL);
	map_clear(&log->devices, NULL);
	map_clear(&log->processes, free);
	map_clear(&log->known_events, free);
	map_clear(&log->texts, NULL);
}
