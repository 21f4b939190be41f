// SPDX-License-Identifier: GPL-2.0-or-later
/* The reply to Credo's CDB command 8000h. Documentation/far-end.rst says where the format is from.
 * Bytes are numbered as on page 9Fh. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "optics/telemetry.h"
#include "optics/vdm.h"

#define VENDOR "Credo"
#define HAS_TELEMETRY 0x21
#define FIRST_BYTE 136
#define LAST_BYTE 247
#define FEC_BINS 16

/* What the module is measuring. The other fields may hold anything. */
enum category {
	LINK_DOWNS = 1 << 0,
	BINS = 1 << 1,
	BER = 1 << 2,
	MPI = 1 << 3,
	SNR = 1 << 4,
	EYES = 1 << 5,
	FLAG_BYTES = 1 << 6,
};

/* To other vendors, byte 36 is a mask for flags of their own. */
static bool offered(const struct image *image)
{
	const uint8_t *vendor = image_get(image, RANGE(0, 129, sizeof(VENDOR)));

	return vendor && !strncasecmp((const char *)vendor, VENDOR, strlen(VENDOR)) &&
	       !isalnum(vendor[strlen(VENDOR)]) && image_byte(image, 0, 36, 0) == HAS_TELEMETRY;
}

static double field(const uint8_t *payload, unsigned at, unsigned length)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < length; i++)
		value = value << 8 | payload[at - FIRST_BYTE + i];
	return (double)value;
}

static json_t *decode_bins(const uint8_t *payload)
{
	json_t *bins = must(json_array());

	for (unsigned bin = 0, at = 190; bin < FEC_BINS; bin++) {
		unsigned length = bin == 0 ? 8 : bin < 8 ? 4 : 2;

		json_array_append_new(bins, json_from_number(field(payload, at, length)));
		at += length;
	}
	return bins;
}

static json_t *decode_raw(const uint8_t *payload, unsigned active)
{
	static const struct {
		const char *name;
		uint8_t at, length, category;
	} fields[] = {
		{ "link_downs", 156, 2, LINK_DOWNS },
		{ "link_up_time_raw", 158, 4, 0 },
		{ "score_raw", 139, 1, 0 },
		{ "post_fec_errors", 186, 4, BINS },
		{ "module_flags_raw", 162, 1, FLAG_BYTES },
		{ "power_flags_raw", 163, 1, FLAG_BYTES },
		{ "bias_flags_raw", 164, 1, FLAG_BYTES },
		{ "pre_fec_ber_raw", 184, 2, BER },
	};
	json_t *raw = must(json_object());

	json_put_text(raw, "link", payload[0] & 1 ? "up" : "down");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!fields[i].category || active & fields[i].category)
			json_put_number(raw, fields[i].name,
					field(payload, fields[i].at, fields[i].length));
	/* That it is an F16 is a guess, so it is shown but never judged. */
	if (active & BER)
		json_put_number(raw, "pre_fec_ber", f16_value((unsigned)field(payload, 184, 2)));
	if (active & EYES)
		json_put(raw, "eye_heights_raw",
			 json_pack("[iii]", (int)field(payload, 170, 2),
				   (int)field(payload, 172, 2), (int)field(payload, 174, 2)));
	if (active & BINS)
		json_put(raw, "fec_bins", decode_bins(payload));
	return raw;
}

static void decode(const uint8_t *payload, struct lane_telemetry *lane)
{
	const uint8_t *serial = payload + 140 - FIRST_BYTE;
	unsigned active = (unsigned)field(payload, 137, 2);
	size_t length = 16;

	while (length && (serial[length - 1] == ' ' || !serial[length - 1]))
		length--;
	*lane = (struct lane_telemetry){
		.temperature_c = monitor_value(METRIC_TEMPERATURE, payload + 176 - FIRST_BYTE, 1),
		.voltage_v = field(payload, 178, 2) / 10000 ?: NAN,
		.snr_db = (active & SNR ? field(payload, 166, 2) / 256 : 0) ?: NAN,
		.ltp_db = (active & SNR ? field(payload, 168, 2) / 256 : 0) ?: NAN,
		.rx = { field(payload, 180, 2) / 10000, field(payload, 182, 2) / 10000 },
		.tx = { field(payload, 244, 2) / 10000, field(payload, 246, 2) / 10000 },
		.has_mpi = active & MPI,
		.mpi = field(payload, 165, 1) > 0,
		.raw = decode_raw(payload, active),
	};
	(void)text_escape(lane->serial, sizeof(lane->serial), serial, length);
}

const struct telemetry_format credo_telemetry = { offered, LAST_BYTE - FIRST_BYTE + 1, decode };
