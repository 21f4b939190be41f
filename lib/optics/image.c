// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/image.h"

#include "base/json.h"

void image_clear(struct image *image)
{
	ARRAY_CLEAR(*image);
}

bool range_is_valid(struct range range)
{
	return range.length && range.offset % HALF_PAGE + range.length <= HALF_PAGE &&
	       (range.offset >= HALF_PAGE || !range.page);
}

/* Pages below 10h are the same in every bank. */
static uint32_t order_of(struct range range)
{
	return (uint32_t)range.address << 24 | (range.page < 0x10 ? 0 : range.bank) << 16 |
	       range.page << 8 | (range.offset & HALF_PAGE);
}

bool range_same_half(struct range a, struct range b)
{
	return order_of(a) == order_of(b);
}

static size_t position_of(const struct image *image, struct range range)
{
	size_t at = 0;

	while (at < image->count && order_of(image->items[at].whole) < order_of(range))
		at++;
	return at;
}

const struct half_page *image_half(const struct image *image, struct range range)
{
	size_t at = position_of(image, range);

	return at < image->count && range_same_half(image->items[at].whole, range)
		       ? &image->items[at]
		       : NULL;
}

void image_put(struct image *image, struct range range, const uint8_t *data)
{
	size_t at = position_of(image, range);

	if (!range_is_valid(range))
		return;
	if (!image_half(image, range)) {
		if (image->count == IMAGE_MAX_HALVES)
			return;
		ARRAY_ADD(*image, {});
		memmove(&image->items[at + 1], &image->items[at],
			(image->count - 1 - at) * sizeof(*image->items));
		image->items[at] = (struct half_page){ .whole = range };
		image->items[at].whole.offset &= HALF_PAGE;
		image->items[at].whole.length = HALF_PAGE;
	}
	memcpy(image->items[at].data + range.offset % HALF_PAGE, data, range.length);
	memset(image->items[at].known + range.offset % HALF_PAGE, true, range.length);
}

void image_forget(struct image *image, struct range range)
{
	if (!range_is_valid(range) || !image_half(image, range))
		return;

	struct half_page *half = &image->items[position_of(image, range)];

	memset(half->known + range.offset % HALF_PAGE, false, range.length);
	memset(half->data + range.offset % HALF_PAGE, 0, range.length);
	if (!memchr(half->known, true, HALF_PAGE))
		ARRAY_REMOVE(*image, half);
}

/* Step `run` to the next run of known bytes. It starts with a length of 0. */
static bool next_run(const struct half_page *half, struct range *run)
{
	unsigned start = run->length ? run->offset % HALF_PAGE + run->length : 0, end;

	while (start < HALF_PAGE && !half->known[start])
		start++;
	for (end = start; end < HALF_PAGE && half->known[end];)
		end++;
	*run = half->whole;
	run->offset += start;
	run->length = end - start;
	return end > start;
}

void image_copy(struct image *image, const struct image *other)
{
	image->count = 0;
	ARRAY_EACH(half, *other)
		ARRAY_ADD(*image, *half);
}

void image_merge(struct image *image, const struct image *other)
{
	ARRAY_EACH(half, *other)
		for (struct range run = {}; next_run(half, &run);)
			image_put(image, run, half->data + run.offset % HALF_PAGE);
}

const uint8_t *image_get(const struct image *image, struct range range)
{
	const struct half_page *half = image_half(image, range);
	unsigned at = range.offset % HALF_PAGE;

	if (!half || !range_is_valid(range) || memchr(half->known + at, false, range.length))
		return NULL;
	return half->data + at;
}

int image_byte(const struct image *image, uint8_t page, uint8_t offset, int fallback)
{
	const uint8_t *byte = image_get(image, RANGE(page, offset, 1));

	return byte ? *byte : fallback;
}

json_t *image_to_json(const struct image *image)
{
	json_t *pages = must(json_array());

	ARRAY_EACH(half, *image)
		for (struct range run = {}; next_run(half, &run);) {
			const uint8_t *data = half->data + run.offset % HALF_PAGE;
			char hex[2 * HALF_PAGE + 1];

			for (size_t at = 0; at < run.length; at++)
				snprintf(hex + 2 * at, 3, "%02x", data[at]);
			json_array_append_new(pages,
					      json_pack("{si si si si ss}", "address", run.address,
							"bank", run.bank, "page", run.page,
							"offset", run.offset, "data", hex));
		}
	return pages;
}

static bool put_json_run(struct image *image, const json_t *run)
{
	const char *hex = json_get_text(run, "data") ?: "";
	int64_t address = json_get_integer(run, "address", I2C_MAIN);
	int64_t bank = json_get_integer(run, "bank", 0);
	int64_t page = json_get_integer(run, "page", -1);
	int64_t offset = json_get_integer(run, "offset", -1);
	size_t length = strlen(hex) / 2;
	uint8_t data[HALF_PAGE];

	if ((address | bank | page | offset) & ~INT64_C(0xff) || length > HALF_PAGE ||
	    strspn(hex, "0123456789abcdefABCDEF") != 2 * length || hex[2 * length])
		return false;
	for (size_t at = 0; at < length; at++)
		data[at] = strtoul((char[]){ hex[2 * at], hex[2 * at + 1], '\0' }, NULL, 16);

	struct range range = { address, bank, page, offset, length };

	image_put(image, range, data);
	return range_is_valid(range);
}

int image_from_json(struct image *image, const json_t *pages, struct error *error)
{
	JSON_EACH(run, pages)
		if (!put_json_run(image, run))
			return error_set(error, -EINVAL,
					 "element %zu of \"pages\" is not a range of one half page",
					 run_index + 1);
	return 0;
}
