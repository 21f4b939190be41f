// SPDX-License-Identifier: GPL-2.0-or-later
#include "memory_map.h"

#include <math.h>
#include <string.h>

#include "cdb.h"
#include "encode.h"

#define SELECTOR_LAG (100 * MILLISECOND)
#define SNR_LOW_WARNING 19.0
#define SNR_LOW_ALARM 17.0

enum {
	TEMPERATURE,
	VOLTAGE,
	TX_POWER,
	TX_BIAS,
	RX_POWER
};

const struct monitor_limits optic_limits[] = {
	[TEMPERATURE] = { METRIC_TEMPERATURE, { 75, -5, 70, 0 } },
	[VOLTAGE] = { METRIC_VOLTAGE, { 3.63, 2.97, 3.465, 3.135 } },
	[TX_POWER] = { METRIC_TX_POWER, { 5.0119, 0.2512, 3.1623, 0.5012 } },
	[TX_BIAS] = { METRIC_TX_BIAS, { 130, 20, 120, 30 } },
	[RX_POWER] = { METRIC_RX_POWER, { 5.0119, 0.1, 3.1623, 0.2512 } },
};

static const double counts_per_unit[] = { 256, 10000, 10000, 500, 10000 };

/* Bytes are numbered as in the specification, so the half that is not in use stays zero. */
typedef uint8_t page_t[256];

static unsigned limit_bits(int monitor, double value)
{
	const double *limits = optic_limits[monitor].values;

	return (value > limits[0]) | (value < limits[1]) << 1 | (value > limits[2]) << 2 |
	       (value < limits[3]) << 3;
}

void memory_latch(struct end *end)
{
	struct registers *registers = &end->registers;

	registers->module_flags[0] |= end->firmware_fault << 1;
	registers->module_flags[1] |= limit_bits(TEMPERATURE, end->measured_temperature_c) |
				      limit_bits(VOLTAGE, end->voltage_v) << 4;
	cdb_observe(end);
	registers->peak_ber = fmax(registers->peak_ber, end->ber);
	for (unsigned i = 0; i < end->lane_count; i++) {
		const struct lane *lane = &end->lanes[i];
		uint8_t *flags = registers->lane_flags[i / 8];
		unsigned bit = i % 8;

		flags[135 - 134] |= (end->tx_fault >> i & 1) << bit;
		flags[136 - 134] |= (end->tx_los >> i & 1) << bit;
		flags[137 - 134] |= (end->tx_lol >> i & 1) << bit;
		flags[147 - 134] |= (end->los >> i & 1) << bit;
		flags[148 - 134] |= (end->lol >> i & 1) << bit;
		for (unsigned limit = 0; limit < 4; limit++) {
			flags[139 - 134 + limit] |= (limit_bits(TX_POWER, lane->tx_mw) >> limit & 1)
						    << bit;
			flags[143 - 134 + limit] |=
				(limit_bits(TX_BIAS, lane->measured_bias_ma) >> limit & 1) << bit;
			flags[149 - 134 + limit] |= (limit_bits(RX_POWER, lane->rx_mw) >> limit & 1)
						    << bit;
		}
		if (lane->snr_db)
			registers->vdm_flags[i / 8][bit / 2] |=
				((lane->snr_db < SNR_LOW_ALARM) << 1 |
				 (lane->snr_db < SNR_LOW_WARNING) << 3)
				<< bit % 2 * 4;
	}
}

static void fill_lower(const struct end *end, page_t page)
{
	static const uint8_t dr4[] = { 0x82, 0x77, 0x44, 0x01, 0x81, 0x75, 0x22,
				       0x05, 0x80, 0x73, 0x11, 0x0f, 0xff };
	static const uint8_t dr8[] = { 0x51, 0x56, 0x88, 0x01, 0x4f, 0x1c, 0x44,
				       0x11, 0x4d, 0xc0, 0x22, 0x55, 0xff };

	page[0] = end->kind == OPTIC_DR16 ? 0x21 : 0x19;
	page[1] = 0x53;
	page[3] = end->low_power ? 0x03 : 0x07;
	memcpy(page + 8, end->registers.module_flags, 4);
	put16(page + 14, end->measured_temperature_c * 256);
	put16(page + 16, end->voltage_v * 10000);
	put16(page + 20, 52.5 * 256);
	page[36] = end->in_band ? 0x21 : 0;
	page[37] = end->registers.cdb_status;
	memcpy(page + 39, end->firmware, 2);
	page[85] = 0x02;
	memcpy(page + 86, end->kind == OPTIC_DR4 ? dr4 : dr8, sizeof(dr8));
}

static void fill_identity(const struct end *end, page_t page)
{
	page[128] = end->kind == OPTIC_DR16 ? 0x21 : 0x19;
	put_text(page + 129, 16, end->in_band ? "Credo" : "ZFSIM");
	put_text(page + 148, 16, optic_models[end->kind].part);
	put_text(page + 164, 2, "A");
	put_text(page + 166, 16, end->serial);
	put_text(page + 182, 8, "260115");
	page[200] = 7 << 5;
	page[201] = 64;
	page[203] = 0x28;
	page[210] = end->kind == OPTIC_DR4 ? 0xf0 : 0;
	page[212] = 0x06;
	page[222] = sum_of(page + 128, 94);
}

static void fill_advertisements(const struct end *end, page_t page)
{
	put16(page + 138, 1311 * 20);
	page[142] = 0x20 | (end->kind != OPTIC_PLAIN) << 6 | (end->kind == OPTIC_DR16);
	page[145] = 0x01;
	page[151] = 0x10;
	page[155] = 0x02;
	page[157] = 0x0f;
	page[158] = 0x06;
	page[159] = 0x0b;
	page[160] = 0x07;
	page[163] = end->kind == OPTIC_PLAIN ? 0 : 0x60;
	page[176] = 0x01;
	page[177] = end->kind == OPTIC_DR4 ? 0x05 : 0x11;
	page[178] = end->kind == OPTIC_DR4 ? 0x0f : 0x55;
	page[191] = end->ocp_version;
	page[255] = sum_of(page + 130, 125);
}

static void fill_thresholds(page_t page)
{
	static const uint8_t starts[] = { 128, 136, 176, 184, 192 };

	for (size_t monitor = 0; monitor < ARRAY_SIZE(starts); monitor++)
		for (size_t limit = 0; limit < 4; limit++)
			put16(page + starts[monitor] + 2 * limit,
			      optic_limits[monitor].values[limit] * counts_per_unit[monitor]);
	page[255] = sum_of(page + 128, 127);
}

/* A lane's application and data path. Applications 1 to 3 each have half the lanes of the last. */
static uint8_t lane_setting(const struct end *end, unsigned lane)
{
	unsigned all = MIN(end->lane_count, 8), width = end->counters.path_lanes ?: all;
	unsigned application = 1 + __builtin_ctz(all / width);

	if (application > 3 || lane >= width * MAX(end->counters.paths, 1))
		return 0;
	return application << 4 | lane / width * width << 1;
}

static void fill_lanes(const struct end *end, size_t bank, page_t page)
{
	memset(page + 128, 0x11, 4);
	memcpy(page + 134, end->registers.lane_flags[bank], 20);
	for (size_t i = 0; i < MIN(end->lane_count, 8); i++) {
		const struct lane *lane = &end->lanes[8 * bank + i];

		page[128 + i / 2] = end->low_power || !lane_setting(end, i) ? 0x11 : 0x44;
		put16(page + 154 + 2 * i, lane->tx_mw * 10000);
		put16(page + 170 + 2 * i, lane->measured_bias_ma * 500);
		put16(page + 186 + 2 * i, lane->rx_mw * 10000);
		page[206 + i] = lane_setting(end, i);
	}
}

/* For a while after the selector is written, the page still shows what it showed before. */
static void fill_diagnostics(const struct end *end, int64_t now, page_t page)
{
	page[128] = end->registers.selector;
	if (page[128] != 6 || now < end->registers.selected_at + SELECTOR_LAG)
		return;
	for (size_t i = 0; i < 8; i++) {
		long host = lround(end->lanes[i].measured_host_snr_db * 256),
		     media = lround(end->lanes[i].snr_db * 256);

		memcpy(page + 208 + 2 * i, (uint8_t[]){ host, host >> 8 }, 2);
		memcpy(page + 240 + 2 * i, (uint8_t[]){ media, media >> 8 }, 2);
	}
}

/* Slots 0 to 31 are four observables of eight lanes, and those after them are of the data path. */
static void fill_vdm(const struct end *end, size_t bank, page_t descriptors, page_t samples)
{
	static const uint8_t lane_types[] = { 5, 6, 7, 1 },
			     path_types[] = { 15, 16, 11, 23, 33, 104 };
	const struct registers *registers = &end->registers;
	double path_values[] = { end->lol ? 0.5 : end->ber, end->host_ber,
				 registers->freeze ? registers->frozen_peak_ber
						   : registers->peak_ber,
				 0 };

	for (size_t slot = 0; slot < 32; slot++) {
		const struct lane *lane = &end->lanes[8 * bank + slot % 8];
		double values[] = { lane->snr_db * 256, lane->measured_host_snr_db * 256,
				    lane->snr_db ? 45 * 256 : 0, 3 };

		if (slot % 8 >= end->lane_count)
			continue;
		descriptors[128 + 2 * slot] = (slot < 8 ? 0 : 2) << 4 | slot % 8;
		descriptors[129 + 2 * slot] = lane_types[slot / 8];
		put16(samples + 128 + 2 * slot, values[slot / 8]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(path_types); i++) {
		descriptors[192 + 2 * i] = (i ? 2 : 1) << 4;
		descriptors[193 + 2 * i] = path_types[i];
		if (i < ARRAY_SIZE(path_values))
			put_f16(samples + 192 + 2 * i, path_values[i]);
	}
	put16(samples + 200, end->ber > 1e-6 ? 4 : 1);
	put16(samples + 202, 0x1234);
}

/* Set 0 is for the media SNR, set 1 for the media BER, and set 2 has no limits. */
static void fill_vdm_thresholds(page_t page)
{
	for (size_t at = 128; at < 152; at += 4)
		put16(page + at, 0xffff);
	put16(page + 130, SNR_LOW_ALARM * 256);
	put16(page + 134, SNR_LOW_WARNING * 256);
	put_f16(page + 136, 2.4e-4);
	put_f16(page + 140, 5e-5);
}

/* A module answers with page 00h for a page that it does not have. */
static void fill_upper(const struct end *end, unsigned bank, unsigned number, int64_t now,
		       page_t page)
{
	const struct registers *registers = &end->registers;
	page_t unused;

	if (end->kind == OPTIC_PLAIN && number >= 0x20)
		number = 0;
	switch (number) {
	case 0x01:
		fill_advertisements(end, page);
		break;
	case 0x02:
		fill_thresholds(page);
		break;
	case 0x10:
		memset(page + 145, 0x10, MIN(end->lane_count, 8));
		break;
	case 0x11:
		fill_lanes(end, bank, page);
		break;
	case 0x13:
		page[130] = 0x30;
		break;
	case 0x14:
		fill_diagnostics(end, now, page);
		break;
	case 0x20:
	case 0x24:
		fill_vdm(end, bank, number == 0x20 ? page : unused, number == 0x24 ? page : unused);
		break;
	case 0x28:
		fill_vdm_thresholds(page);
		break;
	case 0x2c:
		memcpy(page + 128, registers->vdm_flags[bank], sizeof(registers->vdm_flags[0]));
		break;
	case 0x2f:
		put16(page + 129, 10000);
		page[144] = registers->freeze;
		page[145] = end->fault.no_freeze ? 0 : registers->freeze ?: 0x40;
		break;
	case 0x9f:
		memcpy(page + 128, registers->cdb, 128);
		break;
	default:
		fill_identity(end, page);
	}
}

static void clear_on_read(struct registers *registers, const struct zfsim_transfer *transfer,
			  unsigned bank, unsigned page)
{
	for (unsigned at = transfer->offset; at < transfer->offset + transfer->length; at++)
		if (at >= 8 && at < 12)
			registers->module_flags[at - 8] = 0;
		else if (page == 0x11 && at >= 134 && at < 154)
			registers->lane_flags[bank][at - 134] = 0;
		else if (page == 0x2c && at >= 128 && at < 160)
			registers->vdm_flags[bank][at - 128] = 0;
}

static void write_registers(struct end *end, const struct zfsim_transfer *transfer, int64_t now)
{
	struct registers *registers = &end->registers;

	registers->writes++;
	if (transfer->page == 0x14 && transfer->offset == 128) {
		registers->selector = transfer->data[0];
		registers->selected_at = now;
	} else if (transfer->page == 0x2f && transfer->offset == 144) {
		if (transfer->data[0] & 0x80 && !registers->freeze) {
			registers->freezes++;
			registers->frozen_peak_ber = registers->peak_ber;
			registers->peak_ber = end->ber;
		}
		registers->freeze = transfer->data[0] & 0x80;
	} else if (transfer->page == 0x9f && transfer->offset >= 128) {
		memcpy(registers->cdb + transfer->offset - 128, transfer->data, transfer->length);
		if (transfer->offset <= 129 && transfer->offset + transfer->length > 129)
			cdb_run(end);
	}
}

/* The lower page, then upper page N at 128 + 128 N; an SFP has A2h after A0h. */
static int read_dump(const struct end *end, struct zfsim_transfer *transfer, unsigned page)
{
	size_t at = transfer->i2c_address == 0x51 ? 256 : 128 * page;

	if (transfer->i2c_address == 0x51 && end->dump[0] != 0x03)
		return -EIO;
	if (at + transfer->offset + transfer->length > end->dump_size)
		at = 0;
	memcpy(transfer->data, end->dump + at + transfer->offset, transfer->length);
	return transfer->length;
}

static int read_registers(struct end *end, struct zfsim_transfer *transfer, unsigned number,
			  int64_t now)
{
	unsigned bank = transfer->bank;
	page_t page = {};

	if (transfer->i2c_address != 0x50)
		return -EIO;
	if (number >= 0x10 && bank > (end->kind == OPTIC_DR16))
		number = 0;
	bank %= 2;
	if (transfer->offset < 128)
		fill_lower(end, page);
	else
		fill_upper(end, bank, number, now, page);
	memcpy(transfer->data, page + transfer->offset, transfer->length);
	clear_on_read(&end->registers, transfer, bank, number);
	return transfer->length;
}

void memory_transfer(struct end *end, struct zfsim_transfer *transfer, int64_t now)
{
	const struct bus_fault *fault = &end->fault;
	unsigned page = transfer->page == fault->aliased_page ? 0 : transfer->page;

	if (!transfer->write && (transfer->offset >= 128 || end->kind == OPTIC_NONE))
		end->registers.reads[transfer->page]++;

	if (end->kind == OPTIC_NONE || fault->busy) {
		transfer->result = end->kind == OPTIC_NONE && end->cable->personality == ZFSIM_BNXT
					   ? -EINVAL
					   : -EIO;
	} else if (transfer->page == fault->refused_page ||
		   transfer->offset % 128 + transfer->length > 128 || transfer->offset > 255) {
		transfer->result = -EINVAL;
	} else if (transfer->write) {
		write_registers(end, transfer, now);
		transfer->result = transfer->length;
	} else {
		transfer->result = end->kind == OPTIC_DUMP
					   ? read_dump(end, transfer, page)
					   : read_registers(end, transfer, page, now);
		if (fault->short_length >= 0 &&
		    (fault->short_page < 0 || transfer->page == fault->short_page))
			transfer->result = MIN(transfer->result, fault->short_length);
		end->registers.bytes_read += MAX(transfer->result, 0);
	}
}
