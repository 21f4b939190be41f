// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/reader.h"

#include "base/hash.h"
#include "base/text.h"
#include "optics/cmis.h"

#define VERIFY_INTERVAL MINUTE
#define FAILURES_TO_EMPTY 3
#define REFUSALS_TO_REST 3
#define REFUSAL_REST (10 * MINUTE)
#define LONGEST_PAUSE_UP (8 * SECOND)
#define LONGEST_PAUSE (10 * MINUTE)

void reader_clear(struct reader *reader)
{
	image_clear(&reader->image);
	reader->commands = (struct commands){};
	in_band_clear(&reader->in_band);
	reader->refusal_count = 0;
	reader->one_bank = false;
}

bool reader_is_due(const struct reader *reader, int64_t now_us)
{
	return now_us >= reader->retry_us;
}

void reader_wake(struct reader *reader)
{
	/* A driver that cannot read logs each attempt, so a flapping link must not hurry it. */
	if (reader->state != READER_UNSUPPORTED || reader->failures < FAILURES_TO_EMPTY)
		reader->retry_us = 0;
	reader->verify_us = 0;
}

static struct refusal *refusal_of(struct reader *reader, struct range range)
{
	for (size_t i = 0; i < reader->refusal_count; i++)
		if (range_same_half(reader->refusals[i].range, range))
			return &reader->refusals[i];
	return NULL;
}

static void note_result(struct reader *reader, const struct transfer *transfer, int64_t now_us)
{
	struct refusal *refusal = refusal_of(reader, transfer->range);

	if (!transfer->error) {
		image_put(&reader->image, transfer->range, transfer->data);
		if (refusal)
			*refusal = reader->refusals[--reader->refusal_count];
		return;
	}
	if (!refusal && reader->refusal_count < ARRAY_SIZE(reader->refusals)) {
		refusal = &reader->refusals[reader->refusal_count++];
		*refusal = (struct refusal){ .range = transfer->range };
	}
	if (refusal) {
		refusal->error = transfer->error;
		refusal->retry_us =
			now_us + (++refusal->count < REFUSALS_TO_REST ? 1 : REFUSAL_REST);
	}
}

/* Any page may be refused while the rest is still shown. But without the pages that every
 * transceiver has, or after a timeout, there is no point in going on. */
static bool is_fatal(const struct transfer *transfer)
{
	return transfer->error && (transfer->error == -ETIMEDOUT ||
				   (transfer->range.address == I2C_MAIN && !transfer->range.page));
}

/* Returns the number of ranges read. */
static int read_plan(struct reader *reader, const struct bus *bus, const struct plan *plan,
		     int64_t now_us)
{
	struct transfer transfers[PLAN_MAX_RANGES];
	size_t count = 0;
	int read = 0;

	for (size_t i = 0; i < plan->count; i++) {
		const struct refusal *refusal = refusal_of(reader, plan->ranges[i]);

		if (!(refusal && now_us < refusal->retry_us) &&
		    !(reader->one_bank && plan->ranges[i].bank))
			transfers[count++] = (struct transfer){ .range = plan->ranges[i] };
	}
	for (size_t next = 0; next < count;)
		for (size_t end = next + bus->read(bus->context, transfers + next, count - next);
		     next < end; next++) {
			if (is_fatal(&transfers[next]))
				return transfers[next].error;
			/* An old value must not pass for a new one. */
			if (transfers[next].error)
				image_forget(&reader->image, transfers[next].range);
			note_result(reader, &transfers[next], now_us);
			read += !transfers[next].error;
		}
	return read;
}

/* Each page can advertise further ones. What is in the image is not read again. */
static int read_static(struct reader *reader, const struct bus *bus, int64_t now_us)
{
	int r;

	do {
		struct plan wanted = {}, missing = {};

		optic_plan(&reader->image, PLAN_STATIC, &wanted);
		for (size_t i = 0; i < wanted.count; i++)
			if (!image_get(&reader->image, wanted.ranges[i]))
				plan_add(&missing, wanted.ranges[i]);
		r = read_plan(reader, bus, &missing, now_us);
	} while (r > 0);
	return r;
}

/* The bytes that tell this transceiver from another, or NULL if they are not known. */
static const uint8_t *identity_of(const struct image *image, struct range *ret_range)
{
	struct plan plan = {};

	optic_plan(image, PLAN_SERIAL, &plan);
	*ret_range = plan.ranges[0];
	return image_get(image, *ret_range);
}

static int verify_identity(struct reader *reader, const struct bus *bus)
{
	struct transfer transfer = {};
	const uint8_t *known = identity_of(&reader->image, &transfer.range);

	if (known)
		(void)bus->read(bus->context, &transfer, 1);
	if (!transfer.error && (!known || memcmp(known, transfer.data, transfer.range.length) != 0))
		reader_clear(reader);
	return transfer.error;
}

static int identify(struct reader *reader, const struct bus *bus, int64_t now_us)
{
	struct error why;
	/* The first three bytes hold no latched flag in any standard. */
	struct plan head = { { RANGE(0, 0, 3) }, 1 };
	int r = read_plan(reader, bus, &head, now_us);

	if (r >= 0) {
		r = optic_check(&reader->image, &why);
		if (r < 0)
			TEXT_COPY(reader->note, why.message);
	}
	if (r < 0)
		reader_clear(reader);
	return r;
}

static bool changed(const struct image *image, struct range range, uint8_t *last)
{
	const uint8_t *bytes = image_get(image, range);

	if (!bytes || !memcmp(bytes, last, range.length))
		return false;
	memcpy(last, bytes, range.length);
	return true;
}

/* Thresholds follow the application and the firmware, and Tx disable shows in the paths' states.
 * Forgetting those pages has them read again. */
static void follow_cmis(struct reader *reader, bool first)
{
	struct image *image = &reader->image;
	bool firmware = changed(image, RANGE(0, 39, 2), reader->configuration + 8);
	bool application = changed(image, RANGE(0x11, 206, 8), reader->configuration);
	bool states = changed(image, RANGE(0x11, 128, 4), reader->path_states);

	if (cmis_layout_of(image).bank_ignored)
		reader->one_bank = true;
	if (first)
		return;
	if (states)
		image_forget(image, RANGE(0x10, 128, 128));
	if (application || firmware) {
		image_forget(image, RANGE(0x02, 128, 128));
		for (unsigned page = 0x20; page < 0x2c; page++)
			if (page < 0x24 || page >= 0x28)
				image_forget(image, RANGE(page, 128, 128));
	}
	if (firmware) {
		image_forget(image, RANGE(0x01, 128, 128));
		reader->commands = (struct commands){};
	}
}

/* Keep what shows that the driver ignores banks, now that bank 1 is no longer read. */
static void mirror_bank(struct image *image)
{
	const uint8_t *bias = image_get(image, RANGE(0x11, 170, 16));
	uint8_t copy[16];

	if (!bias)
		return;
	memcpy(copy, bias, sizeof(copy));
	image_forget(image, BANKED(1, 0x11, 128, 128));
	image_put(image, BANKED(1, 0x11, 170, 16), copy);
}

static int sample(struct reader *reader, const struct bus *bus, int64_t now_us)
{
	struct plan plan = {};
	int r = 0, identifier;
	bool first;

	if (reader->image.count && now_us >= reader->verify_us)
		r = verify_identity(reader, bus);
	first = !reader->image.count;
	if (r == 0 && first)
		r = identify(reader, bus, now_us);
	if (r < 0)
		return r;
	if (now_us >= reader->verify_us)
		reader->verify_us = now_us + VERIFY_INTERVAL;
	identifier = image_byte(&reader->image, 0, 0, -1);

	r = read_static(reader, bus, now_us);
	if (r < 0)
		return r;
	optic_plan(&reader->image, reader->spare_flags ? PLAN_MONITORS : PLAN_SAMPLE, &plan);
	r = read_plan(reader, bus, &plan, now_us);
	if (r < 0)
		return r;

	/* Some drivers answer for a cage that was just emptied with zeros or ones. */
	if (image_byte(&reader->image, 0, 0, -1) != identifier) {
		image_put(&reader->image, RANGE(0, 0, 1), &(uint8_t){ identifier });
		return -EIO;
	}
	if (standard_of(&reader->image) != STANDARD_CMIS)
		return 0;
	follow_cmis(reader, first);
	if (reader->one_bank)
		mirror_bank(&reader->image);
	return read_static(reader, bus, now_us);
}

static void note_failure(struct reader *reader, int error, int64_t now_us, bool link_up)
{
	bool known = reader->image.count;
	/* bnxt says EINVAL of an empty cage too. That is ruled out only while the link is up. */
	bool has_optic = link_up || reader->state == READER_UNSUPPORTED;
	bool refused = !known && (error == -EOPNOTSUPP || error == -EPERM || error == -EACCES ||
				  (error == -EINVAL && has_optic && !reader->has_read));
	int64_t pause_us = SECOND << MIN(reader->failures, 10);
	int64_t longest_us = LONGEST_PAUSE;

	reader->failures++;
	reader->verify_us = 0;
	if (refused || error == -EMEDIUMTYPE) {
		reader->state = READER_UNSUPPORTED;
		pause_us *= 60;
		if (refused)
			snprintf(reader->note, sizeof(reader->note),
				 "the driver cannot read this port's module (%s)",
				 strerror(-error));
	} else if (!link_up && error != -ETIMEDOUT && error != -EBUSY &&
		   (!known || reader->failures >= FAILURES_TO_EMPTY)) {
		reader->state = READER_EMPTY;
		TEXT_COPY(reader->note, "no module answers; the cage may be empty");
		reader_clear(reader);
	} else {
		if (reader->state != READER_SILENT)
			snprintf(reader->note, sizeof(reader->note),
				 "the module does not answer reads (%s)", strerror(-error));
		reader->state = READER_SILENT;
		/* One that never answered is probably no module at all, as on a BASE-T port. */
		if (known)
			longest_us = LONGEST_PAUSE_UP;
	}
	/* A little early, so that a poll at a steady pace does not just miss it. */
	reader->retry_us = now_us + MIN(pause_us, longest_us) - SECOND / 2;
}

int reader_poll(struct reader *reader, const struct bus *bus, int64_t now_us, bool link_up,
		struct reading *reading)
{
	int r = sample(reader, bus, now_us);

	if (r < 0) {
		note_failure(reader, r, now_us, link_up);
		return r;
	}
	reader->state = READER_OK;
	reader->has_read = true;
	reader->note[0] = '\0';
	reader->failures = 0;
	optic_measure(&reader->image, reading);
	commands_run(&reader->commands, bus, &reader->image, now_us, reading);
	if (!reader->commands.cannot_write)
		in_band_run(&reader->in_band, bus, &reader->image, now_us,
			    reader->in_band_interval_us, reading);
	return 0;
}

json_t *reader_describe(const struct reader *reader, json_t *warnings)
{
	struct range range;

	if (!identity_of(&reader->image, &range))
		return NULL;

	json_t *module = optic_describe(&reader->image, warnings);

	commands_describe(&reader->commands, module, warnings);
	for (size_t i = 0; i < reader->refusal_count; i++) {
		const struct refusal *refusal = &reader->refusals[i];

		json_add_text(warnings, "the driver refused page %02Xh%s: %s", refusal->range.page,
			      refusal->range.address == I2C_MONITORS ? " at A2h" : "",
			      strerror(-refusal->error));
	}
	return module;
}

uint64_t reader_fingerprint(const struct reader *reader)
{
	const struct image *image = &reader->image;
	const struct commands *commands = &reader->commands;
	struct range range;
	const uint8_t *identity = identity_of(image, &range);
	/* The state is in a different byte in each standard; the other bits there flicker. */
	uint8_t facts[] = {
		reader->state,
		image->count,
		reader->refusal_count,
		image_byte(image, 0, 2, 0) & 0x01,
		standard_of(image) == STANDARD_CMIS ? image_byte(image, 0, 3, 0) & 0x0e
						    : image_byte(image, 0, 93, 0),
		standard_of(image) == STANDARD_CMIS ? image_byte(image, 0, 41, 0) : 0,
		image_get(image, A2H(110, 1)) && *image_get(image, A2H(110, 1)) & 0x01,
	};
	uint64_t hash = hash_bytes(0, facts, sizeof(facts));

	if (identity)
		hash = hash_bytes(hash, identity, range.length);
	hash = hash_bytes(hash, reader->configuration, sizeof(reader->configuration));
	hash = hash_bytes(hash, commands->error, sizeof(commands->error));
	return hash_bytes(hash, commands->firmware, sizeof(commands->firmware));
}

void reader_plan_snapshot(const struct reader *reader, struct plan *plan)
{
	struct plan wanted = {};
	bool cmis = standard_of(&reader->image) == STANDARD_CMIS &&
		    !cmis_layout_of(&reader->image).flat;

	optic_plan(&reader->image, reader->spare_flags ? PLAN_MONITORS : PLAN_SAMPLE, &wanted);
	if (cmis) {
		/* With the applications and advertisements, lanes and bias can be worked out. */
		wanted.ranges[reader->spare_flags].length =
			HALF_PAGE - wanted.ranges[reader->spare_flags].offset;
		plan_add(&wanted, RANGE(0x01, 142, 19));
	}
	for (size_t i = 0; i < wanted.count; i++)
		if (image_get(&reader->image, wanted.ranges[i]))
			plan_add(plan, wanted.ranges[i]);
}
