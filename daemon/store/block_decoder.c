// SPDX-License-Identifier: GPL-2.0-or-later
/* From the bytes of a block, which are untrusted, to records. */
#include <math.h>
#include <string.h>
#include <zstd.h>

#include "base/text.h"
#include "store/block_keys.h"

#define MAX_COLUMNS 8192
#define MAX_RAW_SIZE (8 * MIB)

struct stored_column {
	uint32_t key;
	const uint8_t *cells; /* NULL if every row has a value */
	bool wanted;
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

static bool is_wanted(uint32_t key, const bool *metrics)
{
	int metric = metric_by_id(key >> 8 & 0xffff);

	return !metrics || key <= KEY_BOOT || (metric >= 0 && metrics[metric]);
}

static void scan_columns(struct scanner *in, unsigned rows, const bool *metrics,
			 struct stored_column *columns, size_t count)
{
	uint32_t key = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t step = scan_varint(in);

		key += step >> 1;
		columns[i].key = key;
		columns[i].wanted = is_wanted(key, metrics);
		columns[i].cells = step & 1 ? scan_bytes(in, rows) : NULL;
		column_scan(in, &columns[i].code);
		columns[i].code.count = columns[i].cells ? 0 : rows;
		for (unsigned row = 0; columns[i].cells && row < rows; row++)
			columns[i].code.count += columns[i].cells[row] == CELL_VALUE;
	}
	for (unsigned plane = 0; plane < 8; plane++)
		for (size_t i = 0; i < count; i++) {
			struct column_code *code = &columns[i].code;
			const uint8_t *bytes =
				code->width > plane ? scan_bytes(in, code->count) : NULL;

			for (size_t row = 0; bytes && columns[i].wanted && row < code->count; row++)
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
	if (key == KEY_FAR_AGE)
		record->far.age_s = (maybe_number){ value, isfinite(value) };
	else if (value >= 0 && value < FAR_SOURCE_COUNT - 1)
		record->far.source = (unsigned)value + 1;
}

/* Columns of a later release are passed over. */
static void apply_column(const struct stored_column *column, struct record **records, unsigned rows)
{
	unsigned part = column->key >> 24, id = column->key >> 8 & 0xffff;
	unsigned element = column->key & 0xff;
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
			reading_set(record_part(records[row], part), metric, element, value);
		else if (flag >= 0 && value >= 0 && value <= UINT32_MAX)
			reading_raise(record_part(records[row], part), flag,
				      (lane_set)value * lane_bit(element * FLAG_CELL_LANES));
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

int block_decode(const uint8_t *block, size_t size, const bool *metrics,
		 struct record_list *records)
{
	CLEANUP(record_list) struct record_list decoded = {};
	CLEANUP(free) struct stored_column *columns = NULL;
	CLEANUP(bytes) struct bytes raw = {};
	struct block_header header;
	struct origin origin;

	if (size < BLOCK_HEADER_SIZE || !block_header_load(block, &header) ||
	    header.payload_size != size - BLOCK_HEADER_SIZE ||
	    header.payload_checksum != checksum(block + BLOCK_HEADER_SIZE, header.payload_size))
		return -EBADMSG;

	struct scanner in = { block + BLOCK_HEADER_SIZE, header.payload_size, false };

	if (!header.uncompressed) {
		if (decompress(in.data, in.left, &raw) < 0)
			return -EBADMSG;
		in = (struct scanner){ raw.data, raw.size, false };
	}
	scan_text(&in, origin.port, sizeof(origin.port));
	scan_text(&in, origin.port_id, sizeof(origin.port_id));
	scan_text(&in, origin.host, sizeof(origin.host));
	scan_text(&in, origin.boot_id, sizeof(origin.boot_id));

	size_t count = scan_varint(&in);

	if (count > MAX_COLUMNS)
		return -EBADMSG;
	columns = must_resize(NULL, count, sizeof(*columns));
	scan_columns(&in, header.rows, metrics, columns, count);
	if (in.failed)
		return -EBADMSG;

	for (unsigned row = 0; row < header.rows; row++) {
		record_list_add(&decoded, record_new(header.type, &origin, (struct moment_us){}));
		(void)record_part(decoded.items[row], PART_LOCAL);
	}
	for (size_t i = 0; i < count; i++)
		if (columns[i].wanted)
			apply_column(&columns[i], decoded.items, header.rows);
	if (!stamps_fit(&header, &decoded))
		return -EBADMSG;

	for (size_t row = 0; row < decoded.count; row++)
		record_list_add(records, TAKE(decoded.items[row]));
	return 0;
}
