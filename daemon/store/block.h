/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Up to BLOCK_ROWS samples or minutes of one port, by column, compressed and checksummed.
 * Documentation/storage.rst gives the format. */
#pragma once

#include "model/record.h"
#include "store/column.h"

#define BLOCK_HEADER_SIZE 64
#define BLOCK_MAGIC "ZFBK"

struct block_header {
	uint32_t payload_size, payload_checksum;
	uint64_t number; /* its place in a ring; a missing number is a damaged block */
	int64_t first_seq, last_seq;
	int64_t min_wall, max_wall;
	unsigned rows;
	enum record_type type;
	bool uncompressed;
};

/* False if the bytes are not a sound header. */
bool block_header_load(const uint8_t bytes[BLOCK_HEADER_SIZE], struct block_header *header);
void block_header_store(const struct block_header *header, uint8_t bytes[BLOCK_HEADER_SIZE]);

/* Starts zeroed. */
struct block_builder {
	struct block_header header;
	struct origin origin;
	ARRAY_OF(struct builder_column *) columns; /* sorted by key */
	size_t position;
	int64_t last_wall;
};

void builder_clear(struct block_builder *builder);
#define builder_cleanup builder_clear

/* False if the block is full, or the record is of another port, name, boot or type. */
bool builder_accepts(const struct block_builder *builder, const struct record *record);
void builder_add(struct block_builder *builder, const struct record *record);
/* Replace `block` with the header and payload. The builder is unchanged. */
void builder_encode(const struct block_builder *builder, struct bytes *block);
/* The same for the latest row alone, which is too little to be worth compressing. */
void builder_encode_last(const struct block_builder *builder, struct bytes *block);

/* Append the block's records, or fail with -EBADMSG and append none. With `metrics`, they have only
 * those that it marks, and no flags. */
int block_decode(const uint8_t *block, size_t size, const bool *metrics,
		 struct record_list *records);
