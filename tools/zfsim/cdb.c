// SPDX-License-Identifier: GPL-2.0-or-later
#include "cdb.h"

#include <string.h>

#include "encode.h"

#define TELEMETRY 0x8000

static void widen(struct power_range *range, double power_mw)
{
	range->min_mw = range->begun ? fmin(range->min_mw, power_mw) : power_mw;
	range->max_mw = range->begun ? fmax(range->max_mw, power_mw) : power_mw;
	range->begun = true;
}

void cdb_observe(struct end *end)
{
	struct registers *registers = &end->registers;

	for (unsigned i = 0; end->in_band && i < MIN(end->lane_count, TELEMETRY_LANES); i++) {
		for (int reader = 0; reader < 2; reader++) {
			widen(&registers->rx_range[reader][i], end->lanes[i].rx_mw);
			if (!end->closed)
				widen(&registers->tx_range[reader][i], end->lanes[i].tx_mw);
		}
		registers->lane_downs[i] += (end->lol & ~registers->last_lol) >> i & 1;
	}
	registers->last_lol = end->lol;
}

/* The question and the answer travel on the lane that they are about. */
static uint8_t telemetry_status(const struct end *end, const uint8_t *request, unsigned length)
{
	const struct end *peer = end->peer;
	unsigned lane = request[2];

	if (!end->in_band)
		return 0x41;
	if (length != 3 || request[0] > 1 || request[1] != 1 ||
	    lane >= MIN(end->lane_count, TELEMETRY_LANES))
		return 0x42;
	if (request[0] && (!peer->in_band || peer->fault.busy || lane >= peer->lane_count ||
			   (end->los | peer->los) >> lane & 1))
		return 0x40;
	return 0x01;
}

static void put_count(uint8_t *at, unsigned width, uint64_t count)
{
	count = MIN(count, UINT64_MAX >> (64 - 8 * width));
	for (unsigned i = 0; i < width; i++)
		at[i] = count >> 8 * (width - 1 - i);
}

/* Nobody has said when real extremes restart. These do with each reading by the same end. */
static void put_range(uint8_t *at, struct power_range *range, double power_mw)
{
	widen(range, power_mw);
	put16(at, range->min_mw * 10000);
	put16(at + 2, range->max_mw * 10000);
	range->begun = false;
}

static unsigned telemetry_reply(struct end *asked, uint8_t *payload)
{
	unsigned remote = payload[0], index = payload[2];
	struct end *end = remote ? asked->peer : asked;
	const struct lane *lane = &end->lanes[index];
	uint8_t page[256] = {};

	page[136] = !(end->lol >> index & 1);
	page[138] = 0x7f;
	page[139] = 90;
	put_text(page + 140, 16, end->serial);
	put_count(page + 156, 2, end->registers.lane_downs[index]);
	page[165] = end->mpi >> index & 1;
	put16(page + 166, lane->snr_db * 256);
	put16(page + 168, lane->snr_db ? 45 * 256 : 0);
	for (size_t eye = 0; eye < 3; eye++)
		put16(page + 170 + 2 * eye, lane->snr_db * 4 + (double)eye);
	put16(page + 176, end->measured_temperature_c * 256);
	put16(page + 178, end->voltage_v * 10000);
	put_range(page + 180, &end->registers.rx_range[remote][index], lane->rx_mw);
	put_f16(page + 184, end->ber);
	put_count(page + 186, 4, end->counters.uncorrectable_blocks / end->lane_count);
	put_count(page + 190, 8, end->counters.bins[0] / end->lane_count);
	for (size_t bin = 1; bin < 8; bin++)
		put_count(page + 194 + 4 * bin, 4, end->counters.bins[bin] / end->lane_count);
	for (size_t bin = 8; bin < 16; bin++)
		put_count(page + 210 + 2 * bin, 2, end->counters.bins[bin] / end->lane_count);
	put_range(page + 244, &end->registers.tx_range[remote][index], lane->tx_mw);
	memcpy(payload, page + 136, 120);
	return 112;
}

static unsigned cdb_reply(struct end *end, unsigned command, uint8_t *payload)
{
	struct registers *registers = &end->registers;

	if (command == TELEMETRY)
		return telemetry_reply(end, payload);
	memset(payload + 2, 0, 118);
	if (command == 0x0042) {
		payload[0] = payload[1] = 0;
		payload[6] = 0x03;
		return 32;
	}
	if (command == 0x0100) {
		memcpy(payload,
		       (uint8_t[]){ 0x03, 0x03, end->firmware[0], end->firmware[1], 0, 41 }, 6);
		memcpy(payload + 38, (uint8_t[]){ 2, 5, 0, 9 }, 4);
		return 110;
	}

	for (size_t bin = 0; bin < ZFSIM_FEC_BINS; bin++) {
		if (command == 0x0230)
			registers->histogram_start[bin] = (double)end->counters.bins[bin];

		uint64_t frames = (uint64_t)fmax(
			(double)end->counters.bins[bin] - registers->histogram_start[bin], 0);

		for (size_t i = 0; i < 6; i++)
			payload[10 + 6 * bin + i] = frames >> (40 - 8 * i);
	}
	payload[2] = 15;
	registers->histogram_running = true;
	return command == 0x0230 ? 0 : 120;
}

void cdb_run(struct end *end)
{
	struct registers *registers = &end->registers;
	uint8_t *cdb = registers->cdb, *payload = cdb + 8;
	unsigned command = cdb[0] << 8 | cdb[1];
	bool histogram = command == 0x0230 || command == 0x0231;

	registers->vendor_commands += command >= 0x8000;
	if (cdb[4] > 120 || (uint8_t)(sum_of(cdb, 5) + sum_of(payload, cdb[4]) + cdb[5]) != 0xff)
		registers->cdb_status = 0x45;
	else if (command == TELEMETRY)
		registers->cdb_status = telemetry_status(end, payload, cdb[4]);
	else if (command != 0x0042 && command != 0x0100 && !histogram)
		registers->cdb_status = 0x41;
	else if (histogram &&
		 (cdb[4] != 2 || payload[0] != 1 || payload[1] != (command == 0x0230 ? 0x02 : 0)))
		registers->cdb_status = 0x42;
	else if (command == 0x0231 && !registers->histogram_running)
		registers->cdb_status = 0x47;
	else
		registers->cdb_status = 0x01;

	cdb[6] = registers->cdb_status == 0x01 ? cdb_reply(end, command, payload) : 0;
	cdb[7] = cdb[6] ? ~sum_of(payload, cdb[6]) : 0;
}
