// SPDX-License-Identifier: GPL-2.0-or-later
/* Write the seeds that are not text, below the working directory: the emulated optics' memory, and
 * a ring of the samples on standard input. */
#include <string.h>
#include <zstd.h>

#include "fuzz.h"
#include "optics/dump.h"
#include "optics/reader.h"
#include "store/ring.h"
#include "zfsim/memory_map.h"

static FILE *create(const char *target, const char *name, const char *suffix)
{
	CLEANUP(free) char *path = must_format("%s/%s%s", target, name, suffix);
	FILE *file = fopen(path, "we");

	REQUIRE(file);
	return file;
}

static size_t read_emulated(void *context, struct transfer *transfers, size_t count)
{
	struct range range = transfers->range;
	struct zfsim_transfer request = { .i2c_address = range.address,
					  .bank = range.bank,
					  .page = range.page,
					  .offset = range.offset,
					  .length = range.length };

	memory_transfer(context, &request, SECOND);
	transfers->error = MIN(request.result, 0);
	memcpy(transfers->data, request.data, range.length);
	return 1;
}

static void write_image(const char *name, const struct image *image)
{
	CLEANUP(fclose) FILE *memory = create("memory", name, "");
	CLEANUP(fclose) FILE *listing = create("dump", name, ".txt");
	CLEANUP(fclose) FILE *json = create("dump", name, ".json");
	CLEANUP(fclose) FILE *binary = create("dump", name, ".bin");
	CLEANUP(json_decref) json_t *pages = json_pack("{so}", "pages", image_to_json(image));

	for (size_t i = 0; i < image->count; i++) {
		fwrite(&image->items[i].whole, sizeof(struct range), 1, memory);
		fwrite(image->items[i].data, HALF_PAGE, 1, memory);
		if (i < 4)
			fwrite(image->items[i].data, HALF_PAGE, 1, binary);
	}
	dump_write(image, listing);
	json_print_line(pages, json);
}

static void write_emulated(const char *optic)
{
	struct world world = { .noise = 1 };
	struct end *end = &world_add_cable(&world, "eth0", "sw0")->ends[0];
	struct bus bus = { .read = read_emulated, .context = end };
	struct reading reading = {};
	struct reader reader = {};
	struct error error;

	REQUIRE(world_plug(&world, end, optic, &error) == 0);
	world_advance(&world, SECOND);
	REQUIRE(reader_poll(&reader, &bus, SECOND, true, &reading) == 0);
	write_image(optic, &reader.image);
	reader_clear(&reader);
	world_clear(&world);
}

/* The emulator knows only CMIS, so the older standards start from their identifier alone. */
static void write_blank(const char *name, uint8_t identifier)
{
	const struct range halves[] = { RANGE(0, 0, HALF_PAGE), RANGE(0, HALF_PAGE, HALF_PAGE),
					RANGE(3, HALF_PAGE, HALF_PAGE), A2H(0, HALF_PAGE) };
	CLEANUP(image) struct image image = {};
	uint8_t data[HALF_PAGE];

	memset(data, 0x60, sizeof(data));
	data[0] = identifier;
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		image_put(&image, halves[i], data);
	write_image(name, &image);
}

static void write_block(struct block_builder *builder, unsigned segment, FILE *out)
{
	struct fuzz_block plain = { .segment = segment };
	CLEANUP(bytes) struct bytes block = {};
	static uint8_t payload[UINT16_MAX];

	builder->header.number = 1;
	builder_encode(builder, &block);

	size_t size = ZSTD_decompress(payload, sizeof(payload), block.data + BLOCK_HEADER_SIZE,
				      block.size - BLOCK_HEADER_SIZE);

	REQUIRE(!ZSTD_isError(size));
	le_store(plain.size, 2, size);
	memcpy(plain.header, block.data, BLOCK_HEADER_SIZE);
	fwrite(&plain, sizeof(plain), 1, out);
	fwrite(payload, size, 1, out);
	builder_clear(builder);
}

/* The first samples stand for minutes, the next are sealed, and the last is in the journal. */
static void write_ring(void)
{
	CLEANUP(fclose) FILE *out = create("ring", "tiers", "");
	CLEANUP(builder) struct block_builder builder = {};
	CLEANUP(free) char *line = NULL;
	size_t room = 0;

	for (int row = 1; row <= 7; row++) {
		CLEANUP(record_free) struct record *sample = NULL;
		ssize_t length = getline(&line, &room, stdin);
		struct error error;

		REQUIRE(length > 0 && record_parse(line, length, &sample, &error) == 0);
		sample->seq = sample->at.wall;
		sample->type = row <= 2 ? RECORD_MINUTE : RECORD_SAMPLE;
		builder_add(&builder, sample);
		if (row == 2 || row >= 6)
			write_block(&builder, row == 2 ? 4 : row == 6 ? 2 : 0, out);
	}
}

int main(void)
{
	static const char *const optics[] = { "dr4", "dr16", "plain", "credo" };

	for (size_t i = 0; i < ARRAY_SIZE(optics); i++)
		write_emulated(optics[i]);
	write_blank("sff-8472", 0x03);
	write_blank("sff-8636", 0x11);
	write_ring();
	return EXIT_SUCCESS;
}
