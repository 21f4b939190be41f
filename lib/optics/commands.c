// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/commands.h"

#include "base/text.h"
#include "optics/vdm.h"

/* A module without background mode answers nothing while it runs a command, so ask seldom. */
#define STATISTICS_INTERVAL (10 * SECOND)
#define RETRY_INTERVAL (10 * MINUTE)
#define CDB_SUCCESS 0x01

static const char *const operation_names[OPERATION_COUNT] = {
	[OPERATION_VDM_FREEZE] = "the VDM freeze",
	[OPERATION_SNR_SELECT] = "selecting the SNR on page 14h",
	[OPERATION_FIRMWARE_INFO] = "CDB command 0100h (firmware versions)",
	[OPERATION_MONITOR_FEATURES] = "CDB command 0042h (monitoring features)",
	[OPERATION_HISTOGRAM_START] = "CDB command 0230h (start the FEC histogram)",
	[OPERATION_HISTOGRAM_READ] = "CDB command 0231h (read the FEC histogram)",
};

struct run {
	struct commands *commands;
	const struct bus *bus;
	int64_t now_us;
};

static bool is_due(const struct run *run, enum operation operation)
{
	return !run->commands->cannot_write && run->now_us >= run->commands->next_us[operation];
}

static bool settle(const struct run *run, enum operation operation, int error, int64_t interval_us)
{
	/* Busy is a moment's state: a flash, or another reader's command. */
	int64_t pause_us = !error	     ? interval_us
			   : error == -EBUSY ? STATISTICS_INTERVAL
					     : RETRY_INTERVAL;

	run->commands->cannot_write = error == -EOPNOTSUPP;
	run->commands->error[operation] = error;
	run->commands->next_us[operation] = pause_us == NEVER ? NEVER : run->now_us + pause_us;
	return !error;
}

int cdb_payload(const struct image *reply, unsigned length, const uint8_t **ret)
{
	const uint8_t *bytes = image_get(reply, RANGE(0x9f, 134, 122));
	uint8_t sum = 0;

	if (image_byte(reply, 0, 37, -1) != CDB_SUCCESS || !bytes)
		return -EPROTO;
	for (unsigned i = 0; i < bytes[0] && i < 120; i++)
		sum += bytes[2 + i];
	if (length && (bytes[0] < length || bytes[0] > 120 || sum + bytes[1] != 0xff))
		return -EBADMSG;
	*ret = bytes + 2;
	return 0;
}

static const uint8_t *cdb_ask(const struct run *run, enum operation operation, unsigned length,
			      int64_t interval_us, struct image *reply)
{
	const uint8_t *payload = NULL;
	int r = run->bus->operate(run->bus->context, operation, reply)
			?: cdb_payload(reply, length, &payload);

	return settle(run, operation, r, interval_us) ? payload : NULL;
}

static void read_firmware(const struct run *run, struct image *reply)
{
	const uint8_t *info = cdb_ask(run, OPERATION_FIRMWARE_INFO, 42, NEVER, reply);

	for (size_t slot = 0; info && slot < 2; slot++) {
		const uint8_t *version = info + 2 + 36 * slot;
		bool running = info[0] >> (4 * slot) & 1;

		if (info[1] >> slot & 1)
			snprintf(run->commands->firmware[!running],
				 sizeof(run->commands->firmware[0]), "%u.%u.%u", version[0],
				 version[1], be16(version + 2));
	}
}

static void read_histogram(const struct run *run, struct image *reply, struct reading *reading)
{
	const uint8_t *payload =
		cdb_ask(run, OPERATION_HISTOGRAM_READ, 120, STATISTICS_INTERVAL, reply);

	/* A module that restarted has stopped counting. */
	run->commands->histogram_started =
		payload || run->commands->error[OPERATION_HISTOGRAM_READ] == -EBUSY;
	for (size_t bin = 0; payload && bin < MAX_FEC_BINS && bin <= payload[2]; bin++) {
		const uint8_t *count = payload + 10 + 6 * bin;
		uint64_t frames =
			(uint64_t)be16(count) << 32 | be16(count + 2) << 16 | be16(count + 4);

		if (frames != (UINT64_C(1) << 48) - 1)
			reading_set(reading, METRIC_FEC_BINS, bin, (double)frames);
	}
}

static void run_cdb(const struct run *run, struct reading *reading)
{
	struct commands *commands = run->commands;
	CLEANUP(image) struct image reply = {};

	if (is_due(run, OPERATION_FIRMWARE_INFO)) {
		read_firmware(run, &reply);
	} else if (is_due(run, OPERATION_MONITOR_FEATURES)) {
		const uint8_t *features =
			cdb_ask(run, OPERATION_MONITOR_FEATURES, 7, NEVER, &reply);

		commands->has_histogram = features && (features[6] & 0x03) == 0x03;
	} else if (commands->histogram_started) {
		if (is_due(run, OPERATION_HISTOGRAM_READ))
			read_histogram(run, &reply, reading);
	} else if (commands->has_histogram && is_due(run, OPERATION_HISTOGRAM_START)) {
		commands->histogram_started =
			cdb_ask(run, OPERATION_HISTOGRAM_START, 0, RETRY_INTERVAL, &reply);
	}
}

static void freeze(const struct run *run, const struct image *image,
		   const struct cmis_layout *layout, struct reading *reading)
{
	CLEANUP(image) struct image frozen = {};

	image_merge(&frozen, image);
	/* The operation returns bank 0, and the other banks' statistics are still running. */
	for (unsigned group = 0; group < 4; group++)
		image_forget(&frozen, BANKED(1, 0x24 + group, 128, 128));

	int r = run->bus->operate(run->bus->context, OPERATION_VDM_FREEZE, &frozen);

	/* The first freeze ends an interval whose start nobody knows. */
	if (settle(run, OPERATION_VDM_FREEZE, r, STATISTICS_INTERVAL) &&
	    run->commands->froze_before)
		vdm_measure_frozen(&frozen, layout, reading);
	run->commands->froze_before = r == 0;
}

void commands_run(struct commands *commands, const struct bus *bus, struct image *image,
		  int64_t now_us, struct reading *reading)
{
	struct run run = { commands, bus, now_us };

	if (!bus->operate || standard_of(image) != STANDARD_CMIS)
		return;

	struct cmis_layout layout = cmis_layout_of(image);

	if (is_due(&run, OPERATION_VDM_FREEZE) && vdm_has_statistics(image, &layout))
		freeze(&run, image, &layout, reading);

	/* The page lags its selector, so it is not read before the next sample. */
	if (is_due(&run, OPERATION_SNR_SELECT) && cmis_needs_snr_page(image, &layout) &&
	    !cmis_shows_snr(image, 0)) {
		CLEANUP(image) struct image reply = {};

		(void)settle(&run, OPERATION_SNR_SELECT,
			     bus->operate(bus->context, OPERATION_SNR_SELECT, &reply),
			     RETRY_INTERVAL);
		image_forget(image, RANGE(0x14, 128, 128));
	}
	if (layout.has_cdb)
		run_cdb(&run, reading);
	reading_prune(reading);
}

void commands_describe(const struct commands *commands, json_t *module, json_t *warnings)
{
	json_put_text(module, "firmware_running", commands->firmware[0]);
	json_put_text(module, "firmware_standby", commands->firmware[1]);
	for (int operation = 0; operation < OPERATION_COUNT; operation++) {
		int error = commands->error[operation];

		if (error && error != -EOPNOTSUPP && error != -EBUSY)
			json_add_text(warnings, "%s failed: %s", operation_names[operation],
				      strerror(-error));
	}
}
