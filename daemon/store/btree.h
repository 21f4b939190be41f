/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the rows of a SQLite file without SQLite, which gives up at the first damaged page. The
 * format is that of https://sqlite.org/fileformat.html. Nothing in the file is trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BTREE_COLUMNS 8

struct btree_row {
	int64_t rowid; /* 0 in an index, whose last column has it */
	bool sealed;   /* it was read from pages whose seals hold */
	unsigned count;
	struct btree_value {
		int64_t integer;
		const char *data; /* NULL unless it is a text or a blob; a '\0' follows it */
		size_t size;
	} columns[BTREE_COLUMNS];
};

struct btree_visitor {
	/* Returns false if the row is not sound. */
	bool (*row)(void *context, const struct btree_row *row);
	/* Rows with after < rowid <= last may be missing. In an index, that is all of them. */
	void (*defect)(void *context, int64_t after, int64_t last);
	void *context;
};

struct btree_file {
	int fd;
	uint32_t pages;
	bool has_seals;
	unsigned broken_seals; /* so far */
	bool *visited;	       /* by page */
};

/* Borrows `fd`. */
struct btree_file btree_open(int fd);
void btree_cleanup(struct btree_file *file);

/* The schema is the table at page 1. */
void btree_walk(struct btree_file *file, uint32_t root, const struct btree_visitor *visitor);
/* The leaves of tables that no walk has reached. */
void btree_walk_strays(struct btree_file *file, const struct btree_visitor *visitor);
