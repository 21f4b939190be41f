/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files as people save and paste them: cleaned, and with their lines sorted by host. */
#pragma once

#include "base/map.h"
#include "capture/block.h"
#include "capture/kernel_log.h"

/* Of all files together. */
#define PASTE_MAX_BYTES (2048 * MIB)
#define PASTE_MAX_HOSTS 100000
#define PASTE_MAX_EVENTS 1000000

struct paste_line {
	const char *text;
	uint32_t file, number;
};

struct paste_file {
	char *name, *text;
	json_t *dump; /* in place of its text, if it is a binary dump */
	/* The lines that were not understood, and those of logs that say nothing of a link. */
	size_t unread, unrelated;
	char first_unread[256];
	char complaint[256]; /* the first of a tool that failed, or why a dump cannot be read */
	bool was_of_use;
};

struct paste_host {
	const char *name; /* empty for the lines that do not say whose they are */
	bool is_prefixed; /* its name is before its lines, so somebody has asked it */
	ARRAY_OF(struct paste_line) lines;
	ARRAY_OF(struct log_event) events; /* in order of time, after pastes_conclude() */
	maybe_time log_until;
	enum log_clock worst_clock;
	int64_t uptime, earlier_boots; /* of a log that counts from each boot */
};

struct host_names {
	struct map all;
	struct map_entry *recent[1024]; /* by hash */
};

/* It starts zeroed, but for `now`. */
struct pastes {
	int64_t now;
	ARRAY_OF(struct paste_file) files;
	struct host_names hosts;
	size_t bytes, event_count;
	struct key_index keys;
	uint64_t blocks; /* how many have been begun */
};

int pastes_read(struct pastes *pastes, FILE *stream, const char *name, struct error *error);
/* After the last file. */
void pastes_conclude(struct pastes *pastes);
/* The line was not understood, or else that one of its many keys or cells. */
void pastes_pass_over(struct pastes *pastes, const struct paste_line *line);
void pastes_pass_over_key(struct pastes *pastes, const struct paste_line *line, const char *key);
/* Once all hosts are read, what people should know of the files and their times. */
void pastes_warn(const struct pastes *pastes, json_t *warnings);
void pastes_cleanup(struct pastes *pastes);

/* clean.c: takes out what terminals and mail programs add, and ends each line with a 0. The text
 * must have room for one more byte. Returns its new size. */
size_t paste_clean(char *text, size_t size);

/* paste_log.c */
int paste_add_event(struct pastes *pastes, struct paste_host *host, struct log_event *event,
		    struct error *error);
