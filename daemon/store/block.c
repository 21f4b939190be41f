// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/block.h"

#include <math.h>
#include <string.h>
#include <zstd.h>

#include "model/text.h"
#include "model/timestamp.h"

#define MAX_COLUMNS 8192
#define MAX_RAW_SIZE (8 * MIB)
#define ZSTD_LEVEL 3
#define KIND_SAMPLES 1
#define KIND_MINUTES 2

/* A key is a part, an id from the metric table and an element. Id 0 is the record's stamps, of
 * which the two times are kept as differences from seq, since they move together. */
#define KEY(part, id, element) ((uint32_t)(part) << 24 | (uint32_t)(id) << 8 | (element))
#define KEY_SEQ KEY(0, 0, 0)
#define KEY_WALL KEY(0, 0, 1)
#define KEY_BOOT KEY(0, 0, 2)
#define KEY_FAR_SOURCE KEY(PART_FAR, 0, 0)
#define KEY_FAR_AGE KEY(PART_FAR, 0, 1)

/* Stored files use the index. */
static const char *const far_sources[] = { "in-band", "command", "pasted" };

enum cell {
	CELL_ABSENT,
	CELL_VALUE,
	CELL_UNKNOWN
};

struct builder_column {
	uint32_t key;
	uint8_t cells[BLOCK_ROWS];
	size_t count;
	double values[BLOCK_ROWS];
};

bool block_header_load(const uint8_t bytes[BLOCK_HEADER_SIZE], struct block_header *header)
{
	if (memcmp(bytes, BLOCK_MAGIC, 4) != 0 || le_load(bytes + 60, 4) != checksum(bytes, 60))
		return false;
	*header = (struct block_header){
		.payload_size = le_load(bytes + 4, 4),
		.number = le_load(bytes + 8, 8),
		.first_seq = (int64_t)le_load(bytes + 16, 8),
		.last_seq = (int64_t)le_load(bytes + 24, 8),
		.min_wall = (int64_t)le_load(bytes + 32, 8),
		.max_wall = (int64_t)le_load(bytes + 40, 8),
		.rows = le_load(bytes + 48, 2),
		.type = bytes[50] == KIND_MINUTES ? RECORD_MINUTE : RECORD_SAMPLE,
		.payload_checksum = le_load(bytes + 56, 4),
	};
	return header->rows && header->rows <= BLOCK_ROWS && header->first_seq > 0 &&
	       header->first_seq <= header->last_seq && header->last_seq < SEQ_LIMIT &&
	       header->min_wall >= 0 && header->min_wall <= header->max_wall &&
	       header->max_wall < TIMESTAMP_MAX;
}

void block_header_store(const struct block_header *header, uint8_t bytes[BLOCK_HEADER_SIZE])
{
	memset(bytes, 0, BLOCK_HEADER_SIZE);
	memcpy(bytes, BLOCK_MAGIC, sizeof(BLOCK_MAGIC));
	le_store(bytes + 4, 4, header->payload_size);
	le_store(bytes + 8, 8, header->number);
	le_store(bytes + 16, 8, header->first_seq);
	le_store(bytes + 24, 8, header->last_seq);
	le_store(bytes + 32, 8, header->min_wall);
	le_store(bytes + 40, 8, header->max_wall);
	le_store(bytes + 48, 2, header->rows);
	bytes[50] = header->type == RECORD_MINUTE ? KIND_MINUTES : KIND_SAMPLES;
	le_store(bytes + 56, 4, header->payload_checksum);
	le_store(bytes + 60, 4, checksum(bytes, 60));
}

void builder_clear(struct block_builder *builder)
{
	for (size_t i = 0; i < builder->column_count; i++)
		free(builder->columns[i]);
	free(builder->columns);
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

	while (at > 0 && builder->columns[at - 1]->key >= key)
		at--;
	while (at < builder->column_count && builder->columns[at]->key < key)
		at++;
	if (at == builder->column_count || builder->columns[at]->key != key) {
		builder->columns = must_resize(builder->columns, builder->column_count + 1,
					       sizeof(struct builder_column *));
		memmove(builder->columns + at + 1, builder->columns + at,
			(builder->column_count++ - at) * sizeof(struct builder_column *));
		builder->columns[at] = must_calloc(1, sizeof(struct builder_column));
		builder->columns[at]->key = key;
	}

	struct builder_column *column = builder->columns[at];

	column->cells[builder->header.rows] = isfinite(value) ? CELL_VALUE : CELL_UNKNOWN;
	if (isfinite(value))
		column->values[column->count++] = value;
	builder->position = at;
}

static void set_far_stamps(struct block_builder *builder, const json_t *far)
{
	for (size_t i = 0; i < ARRAY_SIZE(far_sources); i++)
		if (text_equal(json_get_text(far, "source"), far_sources[i]))
			set_cell(builder, KEY_FAR_SOURCE, (double)i);
	if (!isnan(json_get_number(far, "age_s")))
		set_cell(builder, KEY_FAR_AGE, json_get_number(far, "age_s"));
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
			set_far_stamps(builder, json_object_get(record->body, "far"));
		for (int metric = 0; reading && metric < METRIC_COUNT; metric++)
			for (unsigned i = 0; i < reading->length[metric]; i++)
				set_cell(builder, KEY(part, metric_table[metric].id, i),
					 reading->values[metric][i]);
		for (int flag = 0; reading && flag < FLAG_COUNT; flag++)
			if (reading->flag_read[flag])
				set_cell(builder, KEY(part, flag_table[flag].id, 0),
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

static void put_columns(const struct block_builder *builder, struct column_code *codes,
			struct bytes *raw)
{
	unsigned rows = builder->header.rows;
	uint32_t last_key = 0;

	bytes_put_text(raw, builder->origin.port);
	bytes_put_text(raw, builder->origin.port_id);
	bytes_put_text(raw, builder->origin.host);
	bytes_put_text(raw, builder->origin.boot_id);
	bytes_put_varint(raw, builder->column_count);
	for (size_t i = 0; i < builder->column_count; i++) {
		const struct builder_column *column = builder->columns[i];
		bool sparse = column->count < rows;

		bytes_put_varint(raw, (uint64_t)(column->key - last_key) << 1 | sparse);
		if (sparse)
			memcpy(bytes_extend(raw, rows), column->cells, rows);
		column_encode(column->values, column->count, &codes[i]);
		column_put(&codes[i], raw);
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

void builder_encode(const struct block_builder *builder, struct bytes *block)
{
	CLEANUP(free)
	struct column_code *codes = must_resize(NULL, builder->column_count, sizeof(*codes));
	struct block_header header = builder->header;
	CLEANUP(bytes) struct bytes raw = {};

	block->size = 0;
	(void)bytes_extend(block, BLOCK_HEADER_SIZE);
	put_columns(builder, codes, &raw);
	for (unsigned plane = 0; plane < 8; plane++) {
		if (plane < 2)
			compress_section(&raw, block);
		put_plane(codes, builder->column_count, plane, &raw);
	}
	compress_section(&raw, block);

	header.payload_size = block->size - BLOCK_HEADER_SIZE;
	header.payload_checksum = checksum(block->data + BLOCK_HEADER_SIZE, header.payload_size);
	block_header_store(&header, block->data);
}

struct stored_column {
	uint32_t key;
	const uint8_t *cells; /* NULL if every row has a value */
	struct column_code code;
};

static int decompress(const uint8_t *payload, size_t size, struct bytes *raw)
{
	while (size) {
		size_t frame = ZSTD_findFrameCompressedSize(payload, size);
		unsigned long long content = ZSTD_getFrameContentSize(payload, size);

		if (ZSTD_isError(frame) || content > MAX_RAW_SIZE - raw->size ||
		    ZSTD_decompress(bytes_extend(raw, content), content, payload, frame) != content)
			return -EBADMSG;
		payload += frame;
		size -= frame;
	}
	return 0;
}

static void scan_columns(struct scanner *in, unsigned rows, struct stored_column *columns,
			 size_t count)
{
	uint32_t key = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t step = scan_varint(in);

		key += step >> 1;
		columns[i].key = key;
		columns[i].cells = step & 1 ? scan_bytes(in, rows) : NULL;
		column_scan(in, &columns[i].code);
		for (unsigned row = 0; row < rows; row++)
			columns[i].code.count +=
				!columns[i].cells || columns[i].cells[row] == CELL_VALUE;
	}
	for (unsigned plane = 0; plane < 8; plane++)
		for (size_t i = 0; i < count; i++) {
			struct column_code *code = &columns[i].code;
			const uint8_t *bytes =
				code->width > plane ? scan_bytes(in, code->count) : NULL;

			for (size_t row = 0; bytes && row < code->count; row++)
				code->residuals[row] |= (uint64_t)bytes[row] << 8 * plane;
		}
}

static void apply_stamp(struct record *record, uint32_t key, double value)
{
	int64_t stamp = fabs(value) < SEQ_LIMIT ? (int64_t)value : 0;

	if (key == KEY_SEQ)
		record->seq = stamp;
	else if (key == KEY_WALL)
		record->at.wall = record->seq + stamp;
	else
		record->at.boot = record->seq + stamp;
}

static void apply_far_stamp(struct record *record, uint32_t key, double value)
{
	(void)record_part(record, PART_FAR);
	if (!json_object_get(record->body, "far"))
		json_put(record->body, "far", json_object());

	json_t *far = json_object_get(record->body, "far");

	if (key == KEY_FAR_AGE)
		json_put_number(far, "age_s", value);
	else if (value >= 0 && value <= UINT8_MAX && (size_t)value < ARRAY_SIZE(far_sources))
		json_put_text(far, "source", far_sources[(size_t)value]);
}

/* Columns of a later release are passed over. */
static void apply_column(const struct stored_column *column, struct record **records, unsigned rows)
{
	unsigned part = column->key >> 24, id = column->key >> 8 & 0xffff;
	int metric = metric_by_id(id), flag = flag_by_id(id);
	double values[BLOCK_ROWS];
	size_t next = 0;

	column_decode(&column->code, values);
	for (unsigned row = 0; row < rows && part < PART_COUNT; row++) {
		enum cell cell = column->cells ? column->cells[row] : CELL_VALUE;
		double value = cell == CELL_VALUE ? values[next++] : NAN;

		if (cell == CELL_ABSENT)
			continue;
		if (column->key <= KEY_BOOT)
			apply_stamp(records[row], column->key, value);
		else if (column->key == KEY_FAR_SOURCE || column->key == KEY_FAR_AGE)
			apply_far_stamp(records[row], column->key, value);
		else if (metric >= 0)
			reading_set(record_part(records[row], part), metric, column->key & 0xff,
				    value);
		else if (flag >= 0 && value >= 0 && value <= UINT32_MAX)
			reading_raise(record_part(records[row], part), flag, (uint32_t)value);
	}
}

static bool stamps_fit(const struct block_header *header, const struct record_list *records)
{
	int64_t last_seq = header->first_seq - 1;

	for (size_t row = 0; row < records->count; row++) {
		const struct record *record = records->items[row];

		if (record->seq <= last_seq || record->at.wall < header->min_wall ||
		    record->at.wall > header->max_wall || record->at.boot < 0)
			return false;
		last_seq = record->seq;
	}
	return last_seq == header->last_seq;
}

int block_decode(const uint8_t *block, size_t size, struct record_list *records)
{
	CLEANUP(record_list) struct record_list decoded = {};
	CLEANUP(free) struct stored_column *columns = NULL;
	CLEANUP(bytes) struct bytes raw = {};
	struct block_header header;
	struct origin origin;

	if (size < BLOCK_HEADER_SIZE || !block_header_load(block, &header) ||
	    header.payload_size != size - BLOCK_HEADER_SIZE ||
	    header.payload_checksum != checksum(block + BLOCK_HEADER_SIZE, header.payload_size) ||
	    decompress(block + BLOCK_HEADER_SIZE, header.payload_size, &raw) < 0)
		return -EBADMSG;

	struct scanner in = { raw.data, raw.size, false };

	scan_text(&in, origin.port, sizeof(origin.port));
	scan_text(&in, origin.port_id, sizeof(origin.port_id));
	scan_text(&in, origin.host, sizeof(origin.host));
	scan_text(&in, origin.boot_id, sizeof(origin.boot_id));

	size_t count = scan_varint(&in);

	if (count > MAX_COLUMNS)
		return -EBADMSG;
	columns = must_resize(NULL, count, sizeof(*columns));
	scan_columns(&in, header.rows, columns, count);
	if (in.failed)
		return -EBADMSG;

	for (unsigned row = 0; row < header.rows; row++) {
		record_list_add(&decoded, record_new(header.type, &origin, (struct moment_us){}));
		(void)record_part(decoded.items[row], PART_LOCAL);
	}
	for (size_t i = 0; i < count; i++)
		apply_column(&columns[i], decoded.items, header.rows);
	if (!stamps_fit(&header, &decoded))
		return -EBADMSG;

	for (size_t row = 0; row < decoded.count; row++)
		record_list_add(records, TAKE(decoded.items[row]));
	return 0;
}
