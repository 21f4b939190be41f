// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/dump.h"

#include <ctype.h>

#include "base/text.h"
#include "optics/listing.h"
#include "optics/standard.h"

static void unflatten(const struct flat_memory *flat, struct image *image)
{
	static const uint8_t zeros[HALF_PAGE];

	for (size_t half = 0; half < FLAT_SIZE / HALF_PAGE; half++) {
		const uint8_t *data = flat->data + half * HALF_PAGE;
		struct range range = half ? RANGE(half - 1, HALF_PAGE, 1) : RANGE(0, 0, 1);

		/* In a flat file, a page that was not captured is all zero. */
		if (half && !memcmp(data, zeros, HALF_PAGE))
			continue;
		if (standard_of(image) == STANDARD_SFF8472 && half >= 2) {
			if (half >= 4)
				return;
			range = A2H((half - 2) * HALF_PAGE, 1);
		}
		for (size_t at = 0; at < HALF_PAGE; at++, range.offset++)
			if (flat->known[half * HALF_PAGE + at])
				image_put(image, range, data + at);
	}
}

static bool is_binary(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at++)
		if (bytes[at] < ' ' && !isspace(bytes[at]) && bytes[at] != '\033')
			return true;
	return false;
}

static int parse_json(const uint8_t *bytes, size_t size, struct image *image, struct error *error)
{
	json_error_t why;
	CLEANUP(json_decref) json_t *object = json_loadb((const char *)bytes, size, 0, &why);

	/* A Junos prompt begins with a brace too, as in "{master}". */
	if (!object && size > 1 && bytes[0] == '{' && (bytes[1] == '"' || isspace(bytes[1])))
		return error_set(error, -EINVAL, "not JSON at line %d, column %d: %s", why.line,
				 why.column, why.text);
	if (!object)
		return 0;
	if (!json_array_size(json_object_get(object, "pages")))
		return error_set(
			error, -EINVAL,
			"this is JSON, but it has no \"pages\" as a snapshot or a dump has");
	return image_from_json(image, json_object_get(object, "pages"), error) ?: 1;
}

static int parse(const uint8_t *bytes, size_t size, struct image *image,
		 struct listing_notes *notes, struct error *error)
{
	CLEANUP(free) struct flat_memory *flat = must_calloc(1, sizeof(*flat));
	int found;

	if (!size)
		return error_set(error, -ENODATA, "the file is empty");

	found = parse_json(bytes, size, image, error)
			?: listing_parse((const char *)bytes, size, image, flat, notes, error);
	if (found < 0)
		return found;
	if (!found && !is_binary(bytes, size))
		return error_set(
			error, -EINVAL,
			"this text has no readings of an optic, and no rows of an offset and "
			"hex bytes as \"ethtool -m PORT hex on\" prints them");
	if (!found) {
		/* Further banks may follow; the first is enough for up to 8 lanes. */
		if (size > 4 * FLAT_SIZE)
			return error_set(error, -EFBIG,
					 "this binary file is larger than any module's memory");
		size = MIN(size, FLAT_SIZE);
		memcpy(flat->data, bytes, size);
		memset(flat->known, true, size);
	}
	unflatten(flat, image);
	return optic_check(image, error);
}

int dump_parse(const uint8_t *bytes, size_t size, struct image *image, struct error *error)
{
	return parse(bytes, size, image, &(struct listing_notes){}, error);
}

static int decode(const void *given, size_t size, bool or_reading, json_t **ret,
		  struct error *error)
{
	if (!size)
		return error_set(error, -ENODATA, "the file is empty");
	if (size > DUMP_MAX_BYTES)
		return error_set(error, -EFBIG,
				 "the file is over 4 MiB, which no module's dump is");

	/* Two bytes of UTF-16 can be three of UTF-8. */
	CLEANUP(free) uint8_t *bytes = must_calloc(2, size);
	CLEANUP(fclose) FILE *file = must(fmemopen((void *)given, size, "r"));
	CLEANUP(fclose) FILE *text = text_open(file);
	CLEANUP(image) struct image image = {};
	int r;

	size = fread(bytes, 1, 2 * size, text);
	if (ferror(text))
		return error_set(error, negative_errno(), "%m");

	CLEANUP(json_decref)
	json_t *object = or_reading ? json_loadb((const char *)bytes, size, 0, NULL) : NULL;

	if (json_object_get(object, "metrics") || json_object_get(object, "flags")) {
		CLEANUP(free) struct reading *reading = must_calloc(1, sizeof(*reading));

		r = reading_from_json(reading, object, error);
		if (r == 0)
			*ret = TAKE(object);
		return r;
	}
	if (object && !json_object_get(object, "pages"))
		return error_set(error, -EINVAL,
				 "this is JSON, but it has no \"metrics\", \"flags\" or \"pages\"");

	struct listing_notes notes = {};

	r = parse(bytes, size, &image, &notes, error);
	if (r < 0)
		return r;
	*ret = optic_decode(&image);
	json_put_number(*ret, "subport", notes.subport ?: NAN);
	if (notes.stale)
		json_add_text(json_object_get(*ret, "warnings"),
			      "the switch says that some pages may be stale, so these readings may "
			      "be old");
	return 0;
}

int dump_decode_memory(const void *bytes, size_t size, json_t **ret, struct error *error)
{
	return decode(bytes, size, false, ret, error);
}

int dump_decode(const void *bytes, size_t size, json_t **ret, struct error *error)
{
	return decode(bytes, size, true, ret, error);
}

int64_t dump_row_offset(const char *line)
{
	return listing_row_offset(line);
}

void dump_write(const struct image *image, FILE *out)
{
	ARRAY_EACH(half, *image) {
		struct range whole = half->whole;

		fprintf(out, "\nI2C 0x%02x, %s page %02Xh, bank %u\n", whole.address,
			whole.offset ? "upper" : "lower", whole.page, whole.bank);
		for (unsigned at = 0; at < HALF_PAGE; at++) {
			if (at % 16 == 0)
				fprintf(out, "0x%02x:", whole.offset + at);
			fprintf(out, half->known[at] ? " %02x" : " XX", half->data[at]);
			if (at % 16 == 15)
				fputc('\n', out);
		}
	}
}
