/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one table of metrics and flags. Stored files use the ids, so an id is never reused. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "model/lanes.h"

/* 0 to 16 symbol errors in a codeword, and more than that. */
#define MAX_FEC_BINS 18

enum scope {
	SCOPE_MODULE,
	SCOPE_MEDIA_LANE,
	SCOPE_HOST_LANE,
	SCOPE_DATA_PATH,
	SCOPE_PORT,
	SCOPE_PORT_LANE,
	SCOPE_FEC_BIN,
};

/* How many values a metric of that scope can have. */
#define SCOPE_SIZE(scope)                                                                          \
	((scope) == SCOPE_MODULE || (scope) == SCOPE_PORT ? 1                                      \
	 : (scope) == SCOPE_FEC_BIN			  ? MAX_FEC_BINS                           \
							  : MAX_LANES)

/* Values of `steps`, other than the steps per unit of a linear reading. */
#define RATIO 0	     /* spans decades; has significant digits and no steps */
#define COUNTER (-1) /* cumulative, until its source is reset */

/* clang-format off */
#define METRICS(X) \
	/* constant, id, name, unit, scope, steps, label */ \
	X(TEMPERATURE, 1, "temperature_c", "C", MODULE, 256, "Temperature") \
	X(VOLTAGE, 2, "voltage_v", "V", MODULE, 10000, "Voltage") \
	X(LASER_TEMPERATURE, 3, "laser_temperature_c", "C", MODULE, 256, "Laser temperature") \
	X(TEC_CURRENT, 4, "tec_current_pct", "%", MODULE, 1000, "TEC current") \
	X(AUX_VOLTAGE, 5, "aux_voltage_v", "V", MODULE, 10000, "Second supply") \
	X(TX_POWER, 6, "tx_power_mw", "mW", MEDIA_LANE, 10000, "Tx power") \
	X(RX_POWER, 7, "rx_power_mw", "mW", MEDIA_LANE, 10000, "Rx power") \
	X(TX_BIAS, 8, "tx_bias_ma", "mA", MEDIA_LANE, 500, "Tx bias") \
	X(MEDIA_SNR, 9, "media_snr_db", "dB", MEDIA_LANE, 256, "Media SNR") \
	X(MEDIA_LTP, 10, "media_ltp_db", "dB", MEDIA_LANE, 256, "Media LTP") \
	X(LASER_AGE, 11, "laser_age_pct", "%", MEDIA_LANE, 1, "Laser age") \
	X(LASER_OFFSET, 12, "laser_temperature_offset_c", "C", MEDIA_LANE, 256, "Laser off target") \
	X(HOST_SNR, 13, "host_snr_db", "dB", HOST_LANE, 256, "Host SNR") \
	X(HOST_LTP, 14, "host_ltp_db", "dB", HOST_LANE, 256, "Host LTP") \
	X(MEDIA_BER, 15, "media_ber", "", DATA_PATH, RATIO, "Media pre-FEC BER") \
	X(HOST_BER, 16, "host_ber", "", DATA_PATH, RATIO, "Host pre-FEC BER") \
	X(MEDIA_BER_MAX, 17, "media_ber_max", "", DATA_PATH, RATIO, "Media BER, peak") \
	X(HOST_BER_MAX, 18, "host_ber_max", "", DATA_PATH, RATIO, "Host BER, peak") \
	X(MEDIA_FRAMES, 19, "media_errored_frames", "", DATA_PATH, RATIO, "Media errored frames") \
	X(HOST_FRAMES, 20, "host_errored_frames", "", DATA_PATH, RATIO, "Host errored frames") \
	X(MEDIA_SEW, 21, "media_sew_max", "", DATA_PATH, 1, "Media SEWmax") \
	X(HOST_SEW, 22, "host_sew_max", "", DATA_PATH, 1, "Host SEWmax") \
	X(FEC_BER, 23, "fec_ber", "", PORT, RATIO, "NIC pre-FEC BER") \
	X(FEC_BITS, 24, "fec_corrected_bits", "", PORT, COUNTER, "FEC corrected bits") \
	X(FEC_BLOCKS, 25, "fec_corrected_blocks", "", PORT, COUNTER, "FEC corrected blocks") \
	X(FEC_LOST, 26, "fec_uncorrectable_blocks", "", PORT, COUNTER, "FEC uncorrectable") \
	X(FEC_LANE_BITS, 27, "fec_lane_corrected_bits", "", PORT_LANE, COUNTER, "Corrected bits") \
	X(FEC_BINS, 28, "fec_bins", "", FEC_BIN, COUNTER, "FEC histogram") \
	X(CRC_ERRORS, 29, "rx_crc_errors", "", PORT, COUNTER, "CRC errors") \
	X(SYMBOL_ERRORS, 30, "rx_symbol_errors", "", PORT, COUNTER, "Symbol errors") \
	X(DOWN_EVENTS, 31, "link_down_events", "", PORT, COUNTER, "PHY link-downs") \
	X(UNPLUGS, 32, "module_unplugs", "", PORT, COUNTER, "Module unplugs") \
	X(RX_PAUSES, 33, "rx_pauses", "", PORT, COUNTER, "Pauses received") \
	X(TX_PAUSES, 34, "tx_pauses", "", PORT, COUNTER, "Pauses sent") \
	X(PFC_RX, 35, "pfc_rx_pauses", "", PORT, COUNTER, "PFC pauses received") \
	X(PFC_TX, 36, "pfc_tx_pauses", "", PORT, COUNTER, "PFC pauses sent") \
	X(RDMA_RETRIES, 37, "rdma_retries", "", PORT, COUNTER, "RDMA retries") \
	X(RDMA_GAVE_UP, 38, "rdma_retries_exceeded", "", PORT, COUNTER, "RDMA retries exceeded") \
	X(RDMA_TIMEOUTS, 39, "rdma_ack_timeouts", "", PORT, COUNTER, "RDMA ack timeouts") \
	X(RDMA_SEQUENCE, 40, "rdma_out_of_sequence", "", PORT, COUNTER, "RDMA out of sequence") \
	X(RDMA_CNP_SENT, 41, "rdma_cnp_sent", "", PORT, COUNTER, "Congestion notices sent") \
	X(RDMA_CNP_TAKEN, 42, "rdma_cnp_handled", "", PORT, COUNTER, "Congestion notices taken") \
	X(IB_RECOVERIES, 43, "ib_link_recoveries", "", PORT, COUNTER, "Link recoveries") \
	X(FAR_SYMBOL_ERRORS, 70, "far_rx_symbol_errors", "", PORT, COUNTER, "Far symbol errors") \
	X(FAR_RECOVERIES, 71, "far_link_recoveries", "", PORT, COUNTER, "Far link recoveries") \
	X(FAR_RX_ERRORS, 72, "far_rx_errors", "", PORT, COUNTER, "Far bad packets") \
	X(EYE_GRADE, 73, "eye_grade", "", PORT_LANE, 1, "Eye grade") \
	X(PCIE_CORRECTED, 44, "pcie_correctable_errors", "", PORT, COUNTER, "PCIe corrected") \
	X(PCIE_FAILED, 45, "pcie_uncorrectable_errors", "", PORT, COUNTER, "PCIe uncorrectable") \
	X(PCIE_SIGNAL, 46, "pcie_signal_errors", "", PORT, COUNTER, "PCIe signal errors") \
	X(PCS_ERRORS, 47, "rx_pcs_errors", "", PORT, COUNTER, "Errors after FEC") \
	X(PHY_RECOVERIES, 48, "phy_recoveries", "", PORT, COUNTER, "PHY recoveries") \
	X(LOCAL_FAULTS, 49, "mac_local_faults", "", PORT, COUNTER, "Local faults") \
	X(REMOTE_FAULTS, 50, "mac_remote_faults", "", PORT, COUNTER, "Remote faults") \
	X(BUS_STUCK, 51, "module_bus_stuck", "", PORT, COUNTER, "Module bus stuck") \
	X(OVERHEATS, 52, "module_overheats", "", PORT, COUNTER, "Module overheats") \
	X(IB_INTEGRITY, 53, "ib_integrity_errors", "", PORT, COUNTER, "Link integrity errors") \
	X(IB_EFFECTIVE, 54, "ib_effective_errors", "", PORT, COUNTER, "Errors before resend") \
	X(RDMA_IMPAIRED, 55, "rdma_impaired_connections", "", PORT, COUNTER, "RDMA impaired peers")

/* A monitor's four threshold flags follow each other in the order of enum limit. */
#define LIMIT_FLAGS(X, constant, id, name, scope) \
	X(constant##_HIGH_ALARM, (id), name "_high_alarm", scope) \
	X(constant##_LOW_ALARM, (id) + 1, name "_low_alarm", scope) \
	X(constant##_HIGH_WARNING, (id) + 2, name "_high_warning", scope) \
	X(constant##_LOW_WARNING, (id) + 3, name "_low_warning", scope)

#define FLAGS(X) \
	/* constant, id, name, scope */ \
	X(RX_LOS, 1001, "rx_los", MEDIA_LANE) \
	X(RX_LOL, 1002, "rx_lol", MEDIA_LANE) \
	X(TX_LOS, 1003, "tx_los", HOST_LANE) \
	X(TX_LOL, 1004, "tx_lol", HOST_LANE) \
	X(TX_FAULT, 1005, "tx_fault", MEDIA_LANE) \
	X(TX_DISABLED, 1006, "tx_disabled", MEDIA_LANE) \
	X(TX_EQ_FAULT, 1007, "tx_eq_fault", HOST_LANE) \
	X(MPI, 1008, "mpi", MEDIA_LANE) \
	X(FIRMWARE_FAULT, 1009, "firmware_fault", MODULE) \
	X(VDM_ALARM, 1010, "vdm_alarm", MODULE) \
	X(VDM_WARNING, 1011, "vdm_warning", MODULE) \
	LIMIT_FLAGS(X, TEMPERATURE, 1012, "temperature", MODULE) \
	LIMIT_FLAGS(X, VOLTAGE, 1016, "voltage", MODULE) \
	LIMIT_FLAGS(X, TX_POWER, 1020, "tx_power", MEDIA_LANE) \
	LIMIT_FLAGS(X, RX_POWER, 1024, "rx_power", MEDIA_LANE) \
	LIMIT_FLAGS(X, TX_BIAS, 1028, "tx_bias", MEDIA_LANE)

#define METRIC_CONSTANT(constant, ...) METRIC_##constant,
#define FLAG_CONSTANT(constant, ...) FLAG_##constant,
enum metric { METRICS(METRIC_CONSTANT) METRIC_COUNT };
enum flag { FLAGS(FLAG_CONSTANT) FLAG_COUNT };

/* The values of all metrics lie in one array, in which each has the room that its scope needs. */
#define METRIC_SLOTS(constant, id, name, unit, scope, ...) \
	SLOT_##constant, LAST_SLOT_##constant = SLOT_##constant + SCOPE_SIZE(SCOPE_##scope) - 1,
enum { METRICS(METRIC_SLOTS) SLOT_COUNT };
/* clang-format on */

enum limit {
	LIMIT_HIGH_ALARM,
	LIMIT_LOW_ALARM,
	LIMIT_HIGH_WARNING,
	LIMIT_LOW_WARNING,
	LIMIT_COUNT,
};

struct metric_info {
	uint16_t id;
	const char *name;
	const char *unit;
	enum scope scope;
	int steps;
	const char *label;
	unsigned slot, size; /* where its values begin, and how many it can have */
};

struct flag_info {
	const char *name;
	enum scope scope;
	uint16_t id;
};

extern const struct metric_info metric_table[METRIC_COUNT];
extern const struct flag_info flag_table[FLAG_COUNT];
extern const char *const limit_names[LIMIT_COUNT];

/* The constant, or -ENOENT. */
int metric_by_name(const char *name);
int metric_by_id(unsigned id);
int flag_by_name(const char *name);
int flag_by_id(unsigned id);

bool metric_is_array(enum metric metric);
bool metric_is_counter(enum metric metric);
bool metric_is_from_optic(enum metric metric);

static inline bool metric_is_of_far_port(enum metric metric)
{
	return metric >= METRIC_FAR_SYMBOL_ERRORS && metric <= METRIC_FAR_RX_ERRORS;
}

/* What an element of the array is called, and its number: "lane" from 1, or "bin" from 0. */
const char *metric_element_name(enum metric metric);
unsigned metric_element_number(enum metric metric, unsigned index);

/* People are shown dBm where records carry milliwatts. */
const char *metric_shown_unit(enum metric metric);
double metric_shown_value(enum metric metric, double value);
struct short_text metric_format(enum metric metric, double value);
struct short_text metric_format_with_unit(enum metric metric, double value);
