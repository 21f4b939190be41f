/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between the scanner of a job's log, and the readers of its lines. */
#pragma once

#include "joblog/job_log.h"

/* No phrase is shorter, which lets the scanner look at only some of the bytes. */
#define SHORTEST_PHRASE 9
/* Of a longer line, only so much before and after a phrase is read. */
#define LINE_REACH 768
/* So much of what follows a phrase is always at hand. */
#define LOOK_AHEAD (8 * KIB)

/* A phrase where it was found. None of the pointers is to a string: a line ends with no 0. */
struct hit {
	struct job_log *log;
	const struct phrase *phrase;
	const char *at;
	const char *first, *end; /* of the text that is at hand around it */
	int64_t offset;		 /* of `at` in its file */
};

struct phrase {
	const char *text;
	void (*read)(const struct hit *hit);
	/* For the readers that serve several. */
	enum job_event_kind kind;
	const char *what;
};

/* phrases.c. The last has no text. */
extern const struct phrase phrases[];

/* line.c */
struct line_text {
	char text[LINE_REACH + 1];
};

/* From there to the end of its line. */
void line_copy(const char *from, const char *end, struct line_text *ret);
/* What stands before the phrase on its line, less colour codes, and what follows it. */
void line_head(const struct hit *hit, struct line_text *ret);
void line_tail(const struct hit *hit, struct line_text *ret);
/* The time on the line that holds `at`, or on one of those before. */
struct stamp stamp_before(const char *first, const char *at, const char *end, bool *ret_is_earlier);

/* The process whose name stands in the line's prefix, or NULL. It is added if it is new. */
struct job_process *line_process(const struct hit *hit);
/* The same, quickly, for a hit on "NCCL INFO" or "NCCL WARN". */
struct job_process *line_nccl_process(const struct hit *hit);
/* The host that the prefix names in any way, or NULL. */
struct job_host *line_host(const struct hit *hit);
void log_note_owner(struct job_log *log, const char *name, struct job_host *host);

#define JOB_EVENT(kind_, ...) ((struct job_event){ .kind = (kind_), .peer_port = -1, __VA_ARGS__ })
/* Fills in the event's host, time and place, and keeps it unless one like it is known. */
void line_add_event(const struct hit *hit, struct job_event event);

/* Copies the name, address or number that begins at `text`, which may be NULL. */
void copy_word(char *out, size_t size, const char *text, const char *punctuation);
#define COPY_DEVICE(array, text) copy_word(array, sizeof(array), text, "_-+.")
#define COPY_ADDRESS(array, text) copy_word(array, sizeof(array), text, "_-.:")
/* What follows the first `word` in the text, or NULL. */
const char *text_after(const char *text, const char *word);
/* The number that does, or -1. */
int number_after(const char *text, const char *word);
