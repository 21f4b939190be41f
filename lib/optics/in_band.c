// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/in_band.h"

#include <math.h>

#include "base/text.h"
#include "optics/cmis.h"
#include "optics/commands.h"
#include "optics/telemetry.h"

/* A command takes some 50 ms, in which no other port is sampled. */
#define COMMANDS_PER_RUN 4
#define TIMEOUT_REST MINUTE
#define REFUSAL_REST (10 * MINUTE)
#define CDB_UNKNOWN_COMMAND 0x41
/* Extremes that are closer than this say what the power is now. */
#define STEADY_DB 1.0

void in_band_news_clear(struct in_band_news *news)
{
	json_decref(news->far);
	json_decref(news->local);
	*news = (struct in_band_news){};
}

void in_band_clear(struct in_band *in_band)
{
	in_band_news_clear(&in_band->news);
	json_decref(in_band->raw);
	*in_band = (struct in_band){};
}

struct in_band_news in_band_take(struct in_band *in_band)
{
	struct in_band_news news = in_band->news;

	in_band->news = (struct in_band_news){};
	return news;
}

/* The extremes may be of the last second or of the module's life. Where they are far apart, only a
 * minimum that is new says anything about the present: an old dip must not blame a good laser. */
static double present_power(struct extremes now, struct extremes *last)
{
	struct extremes before = *last;

	*last = now;
	if (now.min_mw > now.max_mw)
		return NAN;
	if (now.max_mw <= now.min_mw * dbm_to_mw(STEADY_DB))
		return round((now.min_mw + now.max_mw) / 2 * 10000) / 10000;
	return now.min_mw < before.min_mw ? now.min_mw : NAN;
}

static void add_lane(struct in_band *in_band, unsigned index, struct lane_telemetry *lane)
{
	struct reading *reading = &in_band->reading;
	json_t *raw = must(json_pack("{si}", "lane", index + 1));

	json_object_update_new(raw, TAKE(lane->raw));
	json_put_number(raw, "rx_power_min_mw", lane->rx.min_mw);
	json_put_number(raw, "rx_power_max_mw", lane->rx.max_mw);
	json_put_number(raw, "tx_power_min_mw", lane->tx.min_mw);
	json_put_number(raw, "tx_power_max_mw", lane->tx.max_mw);
	json_array_append_new(in_band->raw, raw);
	if (lane->has_mpi)
		reading_raise(reading, FLAG_MPI, (lane_set)lane->mpi << index);
	if (!in_band->remote)
		return;

	json_put_text(raw, "serial", lane->serial);
	TEXT_COPY(in_band->serials[index], lane->serial);
	if (json_array_size(in_band->raw) == 1) {
		reading_set(reading, METRIC_TEMPERATURE, 0, lane->temperature_c);
		reading_set(reading, METRIC_VOLTAGE, 0, lane->voltage_v);
	}
	reading_set(reading, METRIC_MEDIA_SNR, index, lane->snr_db);
	reading_set(reading, METRIC_MEDIA_LTP, index, lane->ltp_db);
	reading_set(reading, METRIC_RX_POWER, index,
		    present_power(lane->rx, &in_band->last_rx[index]));
	reading_set(reading, METRIC_TX_POWER, index,
		    present_power(lane->tx, &in_band->last_tx[index]));
}

static void begin_end(struct in_band *in_band, bool remote)
{
	json_decref(in_band->raw);
	in_band->raw = must(json_array());
	in_band->reading = (struct reading){};
	in_band->remote = remote;
	in_band->lane = 0;
}

/* A breakout has several partners. The lowest lane's stands for them, even while it is dark. */
static const char *partner_serial(const struct in_band *in_band)
{
	for (unsigned lane = 0; lane < READ_LANES; lane++)
		if (in_band->serials[lane][0])
			return in_band->serials[lane];
	return NULL;
}

static void finish_far(struct in_band *in_band, unsigned lanes)
{
	struct in_band_news *news = &in_band->news;
	struct reading *reading = &in_band->reading;

	json_decref(TAKE(news->far));
	if (!json_array_size(in_band->raw)) {
		news->far_silent = "the far optic does not answer in-band: it is dark, busy or of "
				   "another kind";
		return;
	}

	json_t *module = must(json_object());

	/* A last lane that did not answer is unknown, and not missing. */
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (reading->length[metric] && metric_is_array(metric))
			reading_set(reading, metric, lanes - 1,
				    reading_get(reading, metric, lanes - 1));
	reading_prune(reading);
	json_put_text(module, "serial", partner_serial(in_band));
	news->far = must(json_pack("{so so}", "module", module, "raw", TAKE(in_band->raw)));
	reading_to_json(reading, news->far);
	news->read_us = in_band->started_us;
}

static void finish_local(struct in_band *in_band, lane_set lanes, struct reading *reading)
{
	/* A lane that was not read must not pass for clear. */
	if (in_band->reading.flags[FLAG_MPI] ||
	    (in_band->reading.flag_read[FLAG_MPI] &&
	     json_array_size(in_band->raw) == lanes_count(lanes)))
		reading_raise(reading, FLAG_MPI, in_band->reading.flags[FLAG_MPI]);
	json_decref(in_band->news.local);
	in_band->news.local = TAKE(in_band->raw);
	in_band->sweeping = false;
}

static void ask(struct in_band *in_band, const struct telemetry_format *format,
		const struct bus *bus, unsigned lane, int64_t now_us)
{
	CLEANUP(image) struct image reply = {};
	const uint8_t *payload = NULL;
	struct lane_telemetry telemetry;
	int r = bus->ask_lane(bus->context, in_band->remote, lane, &reply)
			?: cdb_payload(&reply, format->payload_length, &payload);

	if (r == 0) {
		format->decode(payload, &telemetry);
		add_lane(in_band, lane, &telemetry);
	} else if (r == -EOPNOTSUPP || image_byte(&reply, 0, 37, 0) == CDB_UNKNOWN_COMMAND) {
		in_band->rest_until_us = now_us + REFUSAL_REST;
		in_band->news.far_silent = "the driver or the optic refuses the in-band command";
	} else if (r == -ETIMEDOUT) {
		in_band->rest_until_us = now_us + TIMEOUT_REST;
		in_band->news.far_silent = "the in-band command timed out";
	}
}

void in_band_run(struct in_band *in_band, const struct bus *bus, const struct image *image,
		 int64_t now_us, int64_t interval_us, struct reading *reading)
{
	const struct telemetry_format *format = &credo_telemetry;

	if (!bus->ask_lane || standard_of(image) != STANDARD_CMIS || !format->offered(image))
		return;
	/* From version 2 on, the same command means something else. */
	if ((unsigned)cmis_telemetry_version(image) >= 2) {
		in_band->news.far_silent =
			"the optic may follow OCP's telemetry specification, whose "
			"messages are not known here";
		return;
	}

	struct cmis_layout layout = cmis_layout_of(image);
	lane_set lanes = layout.media_mask;

	if (!layout.has_cdb || !lanes || (image_byte(image, 0, 3, 0) >> 1 & 7) != MODULE_READY) {
		in_band->sweeping = false;
		return;
	}
	if (!in_band->sweeping) {
		if (now_us < in_band->rest_until_us ||
		    (in_band->started_us && now_us - in_band->started_us < interval_us))
			return;
		in_band->sweeping = true;
		in_band->started_us = now_us;
		begin_end(in_band, true);
	}

	/* No answer comes without light, and waiting for one could take seconds. */
	bool dark = (reading->flags[FLAG_RX_LOS] & lanes) == lanes;

	for (unsigned asked = 0; in_band->sweeping && asked < COMMANDS_PER_RUN;) {
		unsigned lane = in_band->lane++;

		if (lanes_have(lanes, lane) && !(dark && in_band->remote)) {
			ask(in_band, format, bus, lane, now_us);
			asked++;
		}
		if (now_us < in_band->rest_until_us) {
			in_band->sweeping = false;
		} else if (lanes >> in_band->lane) {
			continue;
		} else if (in_band->remote) {
			finish_far(in_band, in_band->lane);
			begin_end(in_band, false);
		} else {
			finish_local(in_band, lanes, reading);
		}
	}
}
