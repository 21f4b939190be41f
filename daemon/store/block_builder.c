// SPDX-License-Identifier: GPL-2.0-or-later
/* From records to the bytes of a block. */
#include <math.h>
#include <string.h>
#include <zstd.h>

#include "base/text.h"
#include "store/block_keys.h"

#define ZSTD_LEVEL 3

struct builder_column {
	uint32_t key;
	uint8_t cells[BLOCK_ROWS];
	size_t count;
	double values[BLOCK_ROWS];
};

void builder_clear(struct block_builder *builder)
{
	for (size_t i = 0; i < builder->columns.count; i++)
		free(builder->columns.items[i]);
	free(builder->columns.items);
	*builder = (struct block_builder){};
}

bool builder_accepts(const struct block_builder *builder, const struct record *record)
{
	const struct block_header *header = &builder->header;

	return !header->rows ||
	       (header->rows < BLOCK_ROWS && header->type == record->type &&
		record->seq > header->last_seq && origin_equal(&builder->origin, &record->origin));
}

/* Cells come in nearly the order of their keys, so search from where the last one went. */
static void set_cell(struct block_builder *builder, uint32_t key, double value)
{
	size_t at = builder->position;

	while (at > 0 && builder->columns.items[at - 1]->key >= key)
		at--;
	while (at < builder->columns.count && builder->columns.items[at]->key < key)
		at++;
	if (at == builder->columns.count || builder->columns.items[at]->key != key) {
		ARRAY_ADD(builder->columns, NULL);
		for (size_t i = builder->columns.count - 1; i > at; i--)
			builder->columns.items[i] = builder->columns.items[i - 1];
		builder->columns.items[at] = must_calloc(1, sizeof(struct builder_column));
		builder->columns.items[at]->key = key;
	}

	struct builder_column *column = builder->columns.items[at];

	column->cells[builder->header.rows] = isfinite(value) ? CELL_VALUE : CELL_UNKNOWN;
	if (isfinite(value))
		column->values[column->count++] = value;
	builder->position = at;
}

static void set_flag(struct block_builder *builder, uint32_t key, lane_set lanes)
{
	do
		set_cell(builder, key++, (double)(lanes & lanes_first(FLAG_CELL_LANES)));
	while (lanes >>= FLAG_CELL_LANES);
}

static void set_far_stamps(struct block_builder *builder, const struct far_stamp *far)
{
	if (far->source)
		set_cell(builder, KEY_FAR_SOURCE, far->source - 1);
	if (far->age_s.known)
		set_cell(builder, KEY_FAR_AGE, far->age_s.value);
}

void builder_add(struct block_builder *builder, const struct record *record)
{
	struct block_header *header = &builder->header;

	if (!header->rows) {
		builder->origin = record->origin;
		*header = (struct block_header){ .type = record->type,
						 .first_seq = record->seq,
						 .min_wall = record->at.wall };
	}
	builder->last_wall = record->at.wall;
	header->last_seq = record->seq;
	header->min_wall = MIN(header->min_wall, record->at.wall);
	header->max_wall = MAX(header->max_wall, record->at.wall);

	builder->position = 0;
	set_cell(builder, KEY_SEQ, (double)record->seq);
	set_cell(builder, KEY_WALL, (double)(record->at.wall - record->seq));
	if (record->at.boot)
		set_cell(builder, KEY_BOOT, (double)(record->at.boot - record->seq));

	for (int part = 0; part < PART_COUNT; part++) {
		const struct reading *reading = record->parts[part];

		if (reading && part == PART_FAR)
			set_far_stamps(builder, &record->far);
		for (int metric = 0; reading && metric < METRIC_COUNT; metric++)
			for (unsigned i = 0; i < reading->length[metric]; i++)
				set_cell(builder, KEY(part, metric_table[metric].id, i),
					 reading_get(reading, metric, i));
		for (int flag = 0; reading && flag < FLAG_COUNT; flag++)
			if (reading->flag_read[flag])
				set_flag(builder, KEY(part, flag_table[flag].id, 0),
					 reading->flags[flag]);
	}
	header->rows++;
}

/* One byte of every residual of every column, then the next: the high planes are mostly zero. */
static void put_plane(const struct column_code *codes, size_t count, unsigned plane,
		      struct bytes *out)
{
	for (size_t i = 0; i < count; i++) {
		if (codes[i].width <= plane)
			continue;

		uint8_t *bytes = bytes_extend(out, codes[i].count);

		for (size_t row = 0; row < codes[i].count; row++)
			bytes[row] = codes[i].residuals[row] >> 8 * plane;
	}
}

/* The payload up to its residuals, for the last so many rows. `codes` may be NULL. */
static void put_columns(const struct block_builder *builder, unsigned rows,
			struct column_code *codes, struct bytes *raw)
{
	unsigned first = builder->header.rows - rows;
	uint32_t last_key = 0;

	bytes_put_text(raw, builder->origin.port);
	bytes_put_text(raw, builder->origin.port_id);
	bytes_put_text(raw, builder->origin.host);
	bytes_put_text(raw, builder->origin.boot_id);
	bytes_put_varint(raw, builder->columns.count);
	for (size_t i = 0; i < builder->columns.count; i++) {
		const struct builder_column *column = builder->columns.items[i];
		size_t count = 0;

		for (unsigned row = first; row < first + rows; row++)
			count += column->cells[row] == CELL_VALUE;
		bytes_put_varint(raw, (uint64_t)(column->key - last_key) << 1 | (count < rows));
		if (count < rows)
			memcpy(bytes_extend(raw, rows), column->cells + first, rows);

		struct column_code unkept, *code = codes ? &codes[i] : &unkept;

		column_encode(column->values + column->count - count, count, code);
		column_put(code, raw);
		last_key = column->key;
	}
}

/* Each section is a zstd frame of its own, so that it gets its own entropy tables. */
static void compress_section(struct bytes *raw, struct bytes *block)
{
	if (!raw->size)
		return;

	size_t bound = ZSTD_compressBound(raw->size);
	size_t size =
		ZSTD_compress(bytes_extend(block, bound), bound, raw->data, raw->size, ZSTD_LEVEL);

	/* With that much room, only a lack of memory makes it fail. */
	must(ZSTD_isError(size) ? NULL : block);
	block->size -= bound - size;
	raw->size = 0;
}

static void finish(struct block_header header, struct bytes *block)
{
	header.payload_size = block->size - BLOCK_HEADER_SIZE;
	header.payload_checksum = checksum(block->data + BLOCK_HEADER_SIZE, header.payload_size);
	block_header_store(&header, block->data);
}

void builder_encode(const struct block_builder *builder, struct bytes *block)
{
	CLEANUP(free)
	struct column_code *codes = must_resize(NULL, builder->columns.count, sizeof(*codes));
	CLEANUP(bytes) struct bytes raw = {};

	block->size = 0;
	(void)bytes_extend(block, BLOCK_HEADER_SIZE);
	put_columns(builder, builder->header.rows, codes, &raw);
	for (unsigned plane = 0; plane < 8; plane++) {
		if (plane < 2)
			compress_section(&raw, block);
		put_plane(codes, builder->columns.count, plane, &raw);
	}
	compress_section(&raw, block);
	finish(builder->header, block);
}

/* A single value is its column's base, so there are no residuals. */
void builder_encode_last(const struct block_builder *builder, struct bytes *block)
{
	block->size = 0;
	(void)bytes_extend(block, BLOCK_HEADER_SIZE);
	put_columns(builder, 1, NULL, block);
	finish((struct block_header){ .first_seq = builder->header.last_seq,
				      .last_seq = builder->header.last_seq,
				      .min_wall = builder->last_wall,
				      .max_wall = builder->last_wall,
				      .rows = 1,
				      .type = builder->header.type,
				      .uncompressed = true },
	       block);
}
