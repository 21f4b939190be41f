// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/standard.h"

#include <math.h>

#include "base/text.h"

/* By SFF-8024 identifier. */
static const struct form {
	const char *name;
	enum standard standard;
} forms[256] = {
	[0x01] = { "GBIC", STANDARD_SFF8472 },
	[0x02] = { "soldered", STANDARD_SFF8472 },
	[0x03] = { "SFP", STANDARD_SFF8472 },
	[0x0c] = { "QSFP", STANDARD_SFF8636 },
	[0x0d] = { "QSFP+", STANDARD_SFF8636 },
	[0x11] = { "QSFP28", STANDARD_SFF8636 },
	[0x18] = { "QSFP-DD", STANDARD_CMIS },
	[0x19] = { "OSFP", STANDARD_CMIS },
	[0x1b] = { "DSFP", STANDARD_CMIS },
	[0x1e] = { "QSFP", STANDARD_CMIS },
	[0x1f] = { "SFP-DD", STANDARD_CMIS },
	[0x20] = { "SFP", STANDARD_CMIS },
	[0x21] = { "OSFP-XD", STANDARD_CMIS },
	[0x22] = { "ELSFP", STANDARD_CMIS },
	[0x23] = { "CDFP x4", STANDARD_CMIS },
	[0x24] = { "CDFP x8", STANDARD_CMIS },
	[0x25] = { "CDFP x16", STANDARD_CMIS },
	/* A vendor's code, which SONiC uses for co-packaged optics. */
	[0x80] = { "CPO", STANDARD_CMIS },
};

enum standard standard_of(const struct image *image)
{
	return forms[image_byte(image, 0, 0, 0)].standard;
}

const char *form_name(const struct image *image)
{
	return forms[image_byte(image, 0, 0, 0)].name;
}

void plan_add(struct plan *plan, struct range range)
{
	if (plan->count < PLAN_MAX_RANGES && range.length)
		plan->ranges[plan->count++] = range;
}

static bool is_blank(const struct half_page *half)
{
	bool zeros = true, ones = true;

	for (unsigned at = 0; at < HALF_PAGE && (zeros || ones); at++)
		if (half->known[at]) {
			zeros &= half->data[at] == 0x00;
			ones &= half->data[at] == 0xff;
		}
	return zeros || ones;
}

/* The identifier and then a vendor's name, or the very bytes of this module's page 00h. */
static bool is_page_zero_again(const struct image *image, const struct half_page *half)
{
	const struct half_page *zero = image_half(image, RANGE(0, 128, 1));
	unsigned name_at = standard_of(image) == STANDARD_CMIS ? 1 : 20, same = 0;
	bool named = half->known[0] && half->data[0] == image_byte(image, 0, 0, -1);

	if (!half->whole.page)
		return false;
	for (unsigned at = name_at; named && at < name_at + 16; at++)
		named = half->known[at] && half->data[at] >= ' ' && half->data[at] <= '~';
	if (named)
		return true;

	for (unsigned at = 0; zero && at < HALF_PAGE; at++)
		if (half->known[at] && zero->known[at]) {
			if (half->data[at] != zero->data[at])
				return false;
			same += half->data[at] != 0;
		}
	return same >= 2;
}

const uint8_t *page_get(const struct image *image, struct range range)
{
	const uint8_t *bytes = image_get(image, range);

	return bytes && !is_page_zero_again(image, image_half(image, range)) ? bytes : NULL;
}

bool page_has_content(const struct image *image, struct range range)
{
	const struct half_page *half = image_half(image, range);

	return half && !is_blank(half) && !is_page_zero_again(image, half);
}

void page_expect(const struct image *image, struct range range, const char *holds, json_t *warnings)
{
	const struct half_page *half = image_half(image, range);
	const char *problem = NULL;
	char name[32] = "";

	if (!half)
		problem = "is missing";
	else if (is_page_zero_again(image, half))
		problem = "is only page 00h again";
	else if (!image_get(image, range))
		problem = "is incomplete";
	else if (is_blank(half))
		problem = "is blank";
	if (!problem)
		return;

	if (range.address == I2C_MONITORS)
		TEXT_APPEND(name, "A2h");
	else if (range.offset < HALF_PAGE)
		TEXT_APPEND(name, "the lower page");
	else
		TEXT_APPEND(name, "page %02Xh", range.page);
	if (range.bank)
		TEXT_APPEND(name, " of bank %u", range.bank);
	json_add_text(warnings, "%s (%s) %s", name, holds, problem);
}

void page_verify(const struct image *image, struct range range, const char *name, json_t *warnings)
{
	const uint8_t *bytes = page_get(image, range);
	uint8_t sum = 0;

	if (!bytes)
		return;
	for (unsigned at = 0; at + 1 < range.length; at++)
		sum += bytes[at];
	if (sum != bytes[range.length - 1])
		json_add_text(warnings, "the checksum of %s is wrong (%02Xh, should be %02Xh)",
			      name, bytes[range.length - 1], sum);
}

double monitor_raw(enum metric metric, const uint8_t *word)
{
	bool is_signed = metric == METRIC_TEMPERATURE || metric == METRIC_LASER_TEMPERATURE ||
			 metric == METRIC_TEC_CURRENT;

	return is_signed ? (double)(int16_t)be16(word) : (double)be16(word);
}

double monitor_scale(enum metric metric, double raw)
{
	int steps = metric_table[metric].steps;

	/* The only monitor whose step is not a round fraction of its unit. */
	if (metric == METRIC_TEC_CURRENT)
		raw *= 100.0 * steps / 32767;
	return round(raw) / steps;
}

double monitor_value(enum metric metric, const uint8_t *word, unsigned multiplier)
{
	return monitor_scale(metric, monitor_raw(metric, word) * multiplier);
}

void monitor_read(const struct image *image, struct range range, enum metric metric, unsigned index,
		  unsigned multiplier, struct reading *reading)
{
	const uint8_t *word = page_get(image, range);

	/* -128 C stands for "no sample", and a module that answers has a supply. */
	if (!word || monitor_raw(metric, word) == INT16_MIN ||
	    ((metric == METRIC_VOLTAGE || metric == METRIC_AUX_VOLTAGE) && !be16(word)))
		return;
	reading_set(reading, metric, index, monitor_value(metric, word, multiplier));
}

static void put_string(const struct image *image, uint8_t offset, uint8_t length, const char *key,
		       json_t *module, json_t *warnings)
{
	const uint8_t *bytes = image_get(image, RANGE(0, offset, length));
	char text[4 * 16 + 1] = "";
	bool clean = true;

	while (bytes && length && (bytes[length - 1] == ' ' || !bytes[length - 1]))
		length--;
	for (unsigned at = 0; bytes && at < length; at++) {
		bool ascii = bytes[at] >= ' ' && bytes[at] <= '~';

		if (bytes[at] != ' ' || text[0])
			TEXT_APPEND(text, ascii ? "%c" : "\\x%02x", bytes[at]);
		clean &= ascii;
	}
	json_put_text(module, key, text);
	if (!clean) {
		json_put_flag(module, "suspect", true);
		json_add_text(warnings,
			      "the %s has bytes that are not text, so the identity is suspect",
			      key);
	}
}

void identity_describe(const struct image *image, const struct identity_map *map, json_t *module,
		       json_t *warnings)
{
	const uint8_t *oui = image_get(image, RANGE(0, map->oui, 3));

	put_string(image, map->vendor, 16, "vendor", module, warnings);
	put_string(image, map->part, 16, "part", module, warnings);
	put_string(image, map->revision, map->revision_length, "revision", module, warnings);
	put_string(image, map->serial, 16, "serial", module, warnings);
	put_string(image, map->date, 8, "date", module, warnings);
	if (oui && (oui[0] | oui[1] | oui[2]))
		json_put(module, "oui", json_from_format("%02x:%02x:%02x", oui[0], oui[1], oui[2]));
}

void thresholds_put(json_t *module, enum metric metric, const double values[LIMIT_COUNT])
{
	CLEANUP(json_decref) json_t *limits = must(json_object());

	/* Left at zero, or never programmed. */
	if (values[LIMIT_HIGH_ALARM] <= values[LIMIT_LOW_ALARM] &&
	    !(values[LIMIT_HIGH_WARNING] > values[LIMIT_LOW_WARNING]))
		return;
	for (int limit = 0; limit < LIMIT_COUNT; limit++)
		json_put_number(limits, limit_names[limit], values[limit]);
	if (!json_object_size(limits))
		return;
	if (!json_object_get(module, "thresholds"))
		json_put(module, "thresholds", json_object());
	json_put(json_object_get(module, "thresholds"), metric_table[metric].name, TAKE(limits));
}

void thresholds_read(const struct image *image, struct range range, enum metric metric,
		     unsigned multiplier, json_t *module)
{
	const uint8_t *words = page_get(image, range);
	double values[LIMIT_COUNT];

	if (!words)
		return;
	for (size_t limit = 0; limit < LIMIT_COUNT; limit++)
		values[limit] = monitor_value(metric, words + 2 * limit, multiplier);
	thresholds_put(module, metric, values);
}
