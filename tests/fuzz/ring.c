// SPDX-License-Identifier: GPL-2.0-or-later
/* A ring file with any blocks in it: opened, read, and written on. */
#include "store/ring.h"

#include <fcntl.h>
#include <string.h>
#include <zstd.h>

#include "fuzz.h"

#define FILE_HEADER_SIZE (16 * KIB)
#define FILE_SIZE (FILE_HEADER_SIZE + FUZZ_SEGMENTS * SEGMENT_SIZE)
#define PATH "fuzz" RING_SUFFIX
#define PORT_ID "pci/0000:18:00.0/p0"

static void seal(const struct fuzz_block *plain, const uint8_t *payload, size_t size,
		 struct bytes *block)
{
	size_t room = ZSTD_compressBound(size);
	uint8_t *header = bytes_extend(block, BLOCK_HEADER_SIZE + room);
	size_t packed = ZSTD_compress(header + BLOCK_HEADER_SIZE, room, payload, size, 1);

	REQUIRE(!ZSTD_isError(packed));
	block->size = BLOCK_HEADER_SIZE + packed;
	memcpy(header, plain->header, BLOCK_HEADER_SIZE);
	le_store(header + 4, 4, packed);
	le_store(header + 56, 4, checksum(header + BLOCK_HEADER_SIZE, packed));
	le_store(header + 60, 4, checksum(header, 60));
	if (plain->damage)
		header[plain->damage % block->size] ^= 0xff;
}

static void write_file(struct scanner *in)
{
	CLEANUP(close) int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	off_t used[FUZZ_SEGMENTS] = {};
	const struct fuzz_block *plain;

	REQUIRE(fd >= 0 && ftruncate(fd, FILE_SIZE) == 0);
	while ((plain = (const struct fuzz_block *)scan_bytes(in, sizeof(*plain)))) {
		size_t size = MIN(le_load(plain->size, 2), in->left);
		unsigned segment = plain->segment % FUZZ_SEGMENTS;
		CLEANUP(bytes) struct bytes block = {};

		seal(plain, scan_bytes(in, size), size, &block);
		REQUIRE(write_exactly(fd, block.data, block.size,
				      FILE_HEADER_SIZE + segment * SEGMENT_SIZE + used[segment]) ==
			0);
		used[segment] += (off_t)block.size;
	}
}

static void drain(struct cursor *cursor)
{
	for (struct record *record; (record = cursor_take(cursor)); record_free(record))
		json_decref(record_to_json(record));
	cursor_free(cursor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(ring_free) struct ring *ring = NULL;
	struct error error;

	write_file(&(struct scanner){ data, size, false });
	REQUIRE(ring_open(PATH, PORT_ID, FILE_SIZE, &ring, &error) == 0);
	drain(ring_samples(ring, SPAN_ALL));
	drain(ring_minutes(ring, SPAN_ALL));

	/* No damage may keep a new sample from being stored. */
	const struct origin origin = { .port = "eth0", .port_id = PORT_ID };
	CLEANUP(record_free)
	struct record *sample = record_new(RECORD_SAMPLE, &origin, (struct moment_us){ DAY, 0 });

	(void)record_part(sample, PART_LOCAL);
	sample->seq = ring_latest(ring).last_seq + 1;
	REQUIRE(ring_append(ring, sample) == 0 && ring_seal(ring) == 0);
	return 0;
}
