// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/btree.h"

#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "store/bytes.h"
#include "store/pace.h"
#include "store/seal.h"

#define FILE_HEADER_SIZE 100
#define MAX_DEPTH 12
#define MAX_PAYLOAD (4 * MIB)

enum page_type {
	INDEX_INTERIOR = 2,
	TABLE_INTERIOR = 5,
	INDEX_LEAF = 10,
	TABLE_LEAF = 13,
};

static uint64_t scan_big_endian(struct scanner *scanner, size_t width)
{
	const uint8_t *bytes = scan_bytes(scanner, width);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[i];
	return value;
}

/* Seven bits a byte, the highest first, and all eight of a ninth. */
static uint64_t scan_number(struct scanner *scanner)
{
	uint64_t value = 0;

	for (int i = 0; i < 8; i++) {
		uint64_t byte = scan_big_endian(scanner, 1);

		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | scan_big_endian(scanner, 1);
}

static size_t usable_size(const struct btree_file *file)
{
	return LEDGER_PAGE - (file->has_seals ? SEAL_SIZE : 0);
}

static bool load_page(const struct btree_file *file, uint64_t number, uint8_t *page)
{
	return number && number <= file->pages &&
	       pread(file->fd, page, LEDGER_PAGE, (off_t)(number - 1) * LEDGER_PAGE) == LEDGER_PAGE;
}

/* Clears `sealed` if the page's seal does not hold. */
static bool visit_page(struct btree_file *file, uint64_t number, uint8_t *page, bool *sealed)
{
	if (!load_page(file, number, page))
		return false;

	bool holds = file->has_seals && seal_holds(page, number);

	*sealed &= holds;
	file->broken_seals += file->has_seals && !holds;
	return true;
}

struct btree_file btree_open(int fd)
{
	struct btree_file file = { .fd = fd };
	uint8_t page[LEDGER_PAGE];
	struct stat status;

	if (fstat(fd, &status) == 0)
		file.pages = MIN(status.st_size / LEDGER_PAGE, INT32_MAX);
	/* The header would tell, but may be what is damaged. */
	for (uint32_t number = 1; !file.has_seals && number <= MIN(file.pages, 1024); number++)
		file.has_seals = load_page(&file, number, page) && seal_holds(page, number);
	file.visited = must_calloc(file.pages + 1, sizeof(bool));
	return file;
}

void btree_cleanup(struct btree_file *file)
{
	free(file->visited);
}

/* What does not fit into the cell is in a chain of pages. */
static bool read_payload(struct btree_file *file, struct scanner *cell, bool in_table, size_t size,
			 struct bytes *payload, bool *sealed)
{
	size_t usable = usable_size(file), least = (usable - 12) * 32 / 255 - 23;
	size_t most = in_table ? usable - 35 : (usable - 12) * 64 / 255 - 23;
	size_t local = size <= most ? size : least + (size - least) % (usable - 4);
	const uint8_t *part = scan_bytes(cell, local = local > most ? least : local);
	uint64_t next = local < size ? scan_big_endian(cell, 4) : 0;
	uint8_t page[LEDGER_PAGE];

	if (cell->failed || !size || size > MAX_PAYLOAD)
		return false;
	memcpy(bytes_extend(payload, local), part, local);
	while (payload->size < size) {
		size_t more = MIN(size - payload->size, usable - 4);

		if (!visit_page(file, next, page, sealed))
			return false;
		memcpy(bytes_extend(payload, more), page + 4, more);
		next = scan_big_endian(&(struct scanner){ .data = page, .left = 4 }, 4);
	}
	return true;
}

/* `texts` has room for the payload and a terminator for each column. */
static bool decode_row(const struct bytes *payload, char *texts, struct btree_row *row)
{
	static const uint8_t widths[] = { 0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0 };
	struct scanner body = { .data = payload->data, .left = payload->size }, types = body;
	uint64_t header_size = scan_number(&types);

	if (!scan_bytes(&body, header_size))
		return false;
	while (!types.failed && types.left > payload->size - header_size) {
		uint64_t type = scan_number(&types);

		if (row->count == BTREE_COLUMNS)
			return false;

		struct btree_value *value = &row->columns[row->count++];

		if (type < ARRAY_SIZE(widths)) {
			uint64_t sign = widths[type] ? UINT64_C(1) << (8 * widths[type] - 1) : 0;

			value->integer = (int64_t)((scan_big_endian(&body, widths[type]) ^ sign) -
						   sign + (type == 9));
			continue;
		}
		value->size = (type - 12) / 2;

		const uint8_t *data = scan_bytes(&body, value->size);

		if (!data)
			return false;
		value->data = memcpy(texts, data, value->size);
		texts += value->size + 1;
	}
	return !types.failed && !body.failed && !body.left;
}

static bool take_cell(struct btree_file *file, struct scanner *cell, bool in_table,
		      struct btree_row *row, const struct btree_visitor *visitor)
{
	CLEANUP(bytes) struct bytes payload = {};
	uint64_t size = scan_number(cell);

	row->rowid = in_table ? (int64_t)scan_number(cell) : 0;
	if (!read_payload(file, cell, in_table, size, &payload, &row->sealed))
		return false;

	CLEANUP(free) char *texts = must_calloc(size + BTREE_COLUMNS, 1);

	return decode_row(&payload, texts, row) && visitor->row(visitor->context, row);
}

/* NOLINTNEXTLINE(misc-no-recursion): it is at most MAX_DEPTH deep */
static void walk_page(struct btree_file *file, uint64_t number, int64_t after, int64_t last,
		      unsigned depth, const struct btree_visitor *visitor)
{
	size_t usable = usable_size(file), start = number == 1 ? FILE_HEADER_SIZE : 0;
	uint8_t page[LEDGER_PAGE] = {};
	bool sealed = true;
	bool sound = depth < MAX_DEPTH && visit_page(file, number, page, &sealed) &&
		     !file->visited[number];
	struct scanner header = { .data = page + start, .left = usable - start };
	uint64_t type = scan_big_endian(&header, 1);
	uint64_t count = scan_big_endian(&header, 4) & 0xffff;
	bool interior = type == INDEX_INTERIOR || type == TABLE_INTERIOR;
	uint64_t rightmost = scan_big_endian(&header, interior ? 7 : 3) & UINT32_MAX;
	int64_t reached = after;

	if (!sound || (!interior && type != INDEX_LEAF && type != TABLE_LEAF)) {
		visitor->defect(visitor->context, after, last);
		return;
	}
	pace();
	file->visited[number] = true;
	for (uint64_t i = 0; i < count && !header.failed; i++) {
		uint64_t at = scan_big_endian(&header, 2);
		struct scanner cell = { .data = page + MIN(at, usable),
					.left = usable - MIN(at, usable) };
		uint64_t child = interior ? scan_big_endian(&cell, 4) : 0;
		struct btree_row row = { .sealed = sealed };

		if (type == TABLE_INTERIOR)
			row.rowid = (int64_t)scan_number(&cell);
		else
			sound &= take_cell(file, &cell, type == TABLE_LEAF, &row, visitor);

		bool in_order = row.rowid > reached && row.rowid <= last;

		sound &= in_order || type == INDEX_INTERIOR || type == INDEX_LEAF;
		if (interior)
			walk_page(file, child, reached, in_order ? row.rowid : last, depth + 1,
				  visitor);
		reached = in_order ? row.rowid : reached;
	}
	if (interior)
		walk_page(file, rightmost, reached, last, depth + 1, visitor);
	if (!sound || header.failed || (depth && !count))
		visitor->defect(visitor->context, after, last);
}

void btree_walk(struct btree_file *file, uint32_t root, const struct btree_visitor *visitor)
{
	walk_page(file, root, INT64_MIN, INT64_MAX, 0, visitor);
}

void btree_walk_strays(struct btree_file *file, const struct btree_visitor *visitor)
{
	uint8_t page[LEDGER_PAGE];

	for (uint32_t number = 2; number <= file->pages; number++) {
		pace();
		if (!file->visited[number] && load_page(file, number, page) &&
		    page[0] == TABLE_LEAF)
			btree_walk(file, number, visitor);
	}
}
