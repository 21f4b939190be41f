/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SQLite trusts what it reads. This layer below it ends each page with a checksum, the seal, and
 * fails the read of a page whose seal is broken. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#define LEDGER_PAGE 4096
#define SEAL_SIZE 4
/* Where `user_version` and `application_id` are in the file, with the highest byte first. */
#define HEADER_VERSION 60
#define HEADER_APPLICATION 68

/* So far, in all files. Like the store, it is for one thread at a time. */
extern struct seal_counts {
	unsigned faults; /* reads that failed, here or higher up */
	unsigned writes;
} seal_counts;

/* The name of the layer, for sqlite3_open_v2(). Connections to a file share its log's index on the
 * heap, since a mapping would fault on a full disk. */
const char *seal_vfs(void);
/* Pages are numbered from 1. */
bool seal_holds(const uint8_t page[LEDGER_PAGE], uint32_t number);
/* SQLite is not told if a file cannot be written, so that it takes rows into a transaction that is
 * never committed. Such a file can have only one connection. */
bool seal_is_read_only(sqlite3 *db);
/* Reads these pages from the file itself. A checkpoint must have put them there. */
void seal_check(sqlite3 *db, int64_t first, int64_t last);
