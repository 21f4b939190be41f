// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/block.h"

#include <string.h>

#include "base/timestamp.h"

#define KIND_SAMPLES 1
#define KIND_MINUTES 2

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
		.uncompressed = bytes[51],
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
	bytes[51] = header->uncompressed;
	le_store(bytes + 56, 4, header->payload_checksum);
	le_store(bytes + 60, 4, checksum(bytes, 60));
}
