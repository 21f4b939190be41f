// SPDX-License-Identifier: GPL-2.0-or-later
/* A module's memory: decoded whole, written as a listing, and followed by the live reader. */
#include <string.h>

#include "fuzz.h"
#include "optics/dump.h"
#include "optics/reader.h"

static size_t read_image(void *context, struct transfer *transfers, size_t count)
{
	const uint8_t *bytes = image_get(context, transfers->range);

	transfers->error = bytes ? 0 : -EINVAL;
	if (bytes)
		memcpy(transfers->data, bytes, transfers->range.length);
	return 1;
}

static int operate(void *context, enum operation operation, struct image *reply)
{
	image_merge(reply, context);
	return 0;
}

static int ask_lane(void *context, bool remote, unsigned lane, struct image *reply)
{
	image_merge(reply, context);
	return 0;
}

static void follow(struct image *image)
{
	CLEANUP(json_decref) json_t *warnings = must(json_array());
	struct bus bus = { read_image, operate, image, ask_lane };
	struct reader reader = { .in_band_interval_us = SECOND };
	struct plan plan = {};

	for (int poll = 1; poll <= 3; poll++) {
		struct reading reading = {};

		(void)reader_poll(&reader, &bus, poll * MINUTE, true, &reading);
	}
	json_decref(reader_describe(&reader, warnings));
	reader_plan_snapshot(&reader, &plan);
	for (size_t i = 0; i < plan.count; i++)
		REQUIRE(range_is_valid(plan.ranges[i]));
	reader_clear(&reader);
}

/* What a snapshot stores must decode as the module itself did. */
static void decode(const struct image *image)
{
	CLEANUP(json_decref) json_t *pages = image_to_json(image);
	CLEANUP(image) struct image stored = {};
	struct error error;

	REQUIRE(image_from_json(&stored, pages, &error) == 0);

	CLEANUP(json_decref) json_t *first = optic_decode(image);
	CLEANUP(json_decref) json_t *second = optic_decode(&stored);
	CLEANUP(fclose) FILE *nowhere = must(fopen("/dev/null", "we"));

	REQUIRE(json_equal(first, second));
	dump_write(image, nowhere);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct fuzz_half *halves = (const struct fuzz_half *)data;
	CLEANUP(image) struct image image = {};
	struct error error;

	for (size_t i = 0; i < size / sizeof(*halves); i++)
		image_put(&image, halves[i].range, halves[i].data);
	if (optic_check(&image, &error) == 0)
		decode(&image);
	follow(&image);
	return 0;
}
