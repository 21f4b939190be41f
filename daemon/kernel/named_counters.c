// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/named_counters.h"

#include <fnmatch.h>
#include <linux/ethtool.h>
#include <math.h>
#include <sys/mman.h>

#include "base/text.h"
#include "kernel/ethtool_ioctl.h"
#include "kernel/sysfs.h"

#define MAX_COUNTERS 65536

/* The first name that a port has wins. One with a range stands for the sum of all that it matches.
 */
static const struct {
	enum counter_place place;
	const char *name;
	enum metric metric;
	unsigned element;
} names[] = {
	/* mlx5 */
	{ ETHTOOL_S, "rx_corrected_bits_phy", METRIC_FEC_BITS, 0 },
	{ ETHTOOL_S, "rx_err_lane_0_phy", METRIC_FEC_LANE_BITS, 0 },
	{ ETHTOOL_S, "rx_err_lane_1_phy", METRIC_FEC_LANE_BITS, 1 },
	{ ETHTOOL_S, "rx_err_lane_2_phy", METRIC_FEC_LANE_BITS, 2 },
	{ ETHTOOL_S, "rx_err_lane_3_phy", METRIC_FEC_LANE_BITS, 3 },
	{ ETHTOOL_S, "rx_crc_errors_phy", METRIC_CRC_ERRORS, 0 },
	{ ETHTOOL_S, "rx_symbol_err_phy", METRIC_SYMBOL_ERRORS, 0 },
	{ ETHTOOL_S, "link_down_events_phy", METRIC_DOWN_EVENTS, 0 },
	{ ETHTOOL_S, "module_unplug", METRIC_UNPLUGS, 0 },
	{ ETHTOOL_S, "module_bus_stuck", METRIC_BUS_STUCK, 0 },
	{ ETHTOOL_S, "module_high_temp", METRIC_OVERHEATS, 0 },
	{ ETHTOOL_S, "rx_pcs_symbol_err_phy", METRIC_PCS_ERRORS, 0 },
	{ ETHTOOL_S, "total_success_recovery_phy", METRIC_PHY_RECOVERIES, 0 },
	{ ETHTOOL_S, "rx_pci_signal_integrity", METRIC_PCIE_SIGNAL, 0 },
	{ ETHTOOL_S, "rx_pause_ctrl_phy", METRIC_RX_PAUSES, 0 },
	{ ETHTOOL_S, "tx_pause_ctrl_phy", METRIC_TX_PAUSES, 0 },
	{ ETHTOOL_S, "rx_prio[0-7]_pause", METRIC_PFC_RX, 0 },
	{ ETHTOOL_S, "tx_prio[0-7]_pause", METRIC_PFC_TX, 0 },
	{ RDMA_HW, "roce_adp_retrans", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "req_transport_retries_exceeded", METRIC_RDMA_GAVE_UP, 0 },
	{ RDMA_HW, "local_ack_timeout_err", METRIC_RDMA_TIMEOUTS, 0 },
	{ RDMA_HW, "out_of_sequence", METRIC_RDMA_SEQUENCE, 0 },
	{ RDMA_HW, "np_cnp_sent", METRIC_RDMA_CNP_SENT, 0 },
	{ RDMA_HW, "rp_cnp_handled", METRIC_RDMA_CNP_TAKEN, 0 },
	/* bnxt */
	{ ETHTOOL_S, "rx_corrected_bits", METRIC_FEC_BITS, 0 },
	{ ETHTOOL_S, "rx_fec_corrected_blocks", METRIC_FEC_BLOCKS, 0 },
	{ ETHTOOL_S, "rx_fec_uncorrectable_blocks", METRIC_FEC_LOST, 0 },
	{ ETHTOOL_S, "rx_fcs_err_frames", METRIC_CRC_ERRORS, 0 },
	{ ETHTOOL_S, "rx_pcs_symbol_err", METRIC_SYMBOL_ERRORS, 0 },
	{ ETHTOOL_S, "link_down_events", METRIC_DOWN_EVENTS, 0 },
	{ RDMA_HW, "seq_err_naks_rcvd", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "max_retry_exceeded", METRIC_RDMA_GAVE_UP, 0 },
	{ RDMA_HW, "to_retransmits", METRIC_RDMA_TIMEOUTS, 0 },
	{ RDMA_HW, "oos_drop_count", METRIC_RDMA_SEQUENCE, 0 },
	{ RDMA_HW, "tx_cnp_pkts", METRIC_RDMA_CNP_SENT, 0 },
	{ RDMA_HW, "rx_cnp_pkts", METRIC_RDMA_CNP_TAKEN, 0 },
	{ RDMA_HW, "packet_seq_err", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "np_cnp_pkts", METRIC_RDMA_CNP_SENT, 0 },
	/* ice and irdma */
	{ ETHTOOL_S, "mac_local_faults.nic", METRIC_LOCAL_FAULTS, 0 },
	{ ETHTOOL_S, "mac_remote_faults.nic", METRIC_REMOTE_FAULTS, 0 },
	{ RDMA_HW, "RetransSegs", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "cnpSent", METRIC_RDMA_CNP_SENT, 0 },
	{ RDMA_HW, "cnpHandled", METRIC_RDMA_CNP_TAKEN, 0 },
	/* ionic, which leaves the CRC errors of rtnetlink at 0 */
	{ ETHTOOL_S, "frames_rx_bad_fcs", METRIC_CRC_ERRORS, 0 },
	/* EFA */
	{ RDMA_HW, "retrans_pkts", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "retrans_timeout_events", METRIC_RDMA_TIMEOUTS, 0 },
	{ RDMA_HW, "unresponsive_remote_events", METRIC_RDMA_GAVE_UP, 0 },
	/* rdma_rxe */
	{ RDMA_HW, "completer_retry_err", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "retry_exceeded_err", METRIC_RDMA_GAVE_UP, 0 },
	{ RDMA_HW, "out_of_seq_request", METRIC_RDMA_SEQUENCE, 0 },
	/* Any native InfiniBand port. They mean little on RoCE. */
	{ RDMA_IB, "link_downed", METRIC_DOWN_EVENTS, 0 },
	{ RDMA_IB, "link_error_recovery", METRIC_IB_RECOVERIES, 0 },
	{ RDMA_IB, "symbol_error", METRIC_SYMBOL_ERRORS, 0 },
};

static bool is_wanted(const struct reading *reading, size_t entry)
{
	return isnan(reading_get(reading, names[entry].metric, names[entry].element));
}

/* The kernel writes as many entries as the driver has at that moment, whatever room there is. So
 * the room ends at a page that turns an overrun into EFAULT. Untouched pages cost nothing. */
struct guarded {
	void *data;
	size_t size;
};

static struct guarded guarded_new(size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE), room = (size / page + 2) * page;
	char *data = mmap(NULL, room + page, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	must(data == MAP_FAILED || mprotect(data + room, page, PROT_NONE) < 0 ? NULL : data);
	return (struct guarded){ data, room + page };
}

static void guarded_cleanup(const struct guarded *guarded)
{
	(void)munmap(guarded->data, guarded->size);
}

static bool matches(const char *pattern, const uint8_t *string)
{
	size_t plain = strcspn(pattern, "[");
	char name[ETH_GSTRING_LEN + 1] = "";

	if (memcmp(string, pattern, plain) != 0)
		return false;
	memcpy(name, string, ETH_GSTRING_LEN);
	return !fnmatch(pattern, name, 0);
}

bool named_counters_pick(const uint8_t *strings, const uint64_t *values, size_t count,
			 struct reading *reading)
{
	bool any = false;

	for (size_t entry = 0; entry < ARRAY_SIZE(names); entry++) {
		double sum = NAN;

		if (names[entry].place != ETHTOOL_S)
			continue;
		for (size_t i = 0; i < count; i++)
			if (matches(names[entry].name, strings + i * ETH_GSTRING_LEN))
				sum = fmax(sum, 0) + (values ? (double)values[i] : 0);
		any |= !isnan(sum);
		if (values && !isnan(sum) && is_wanted(reading, entry))
			reading_set(reading, names[entry].metric, names[entry].element, sum);
	}
	return any;
}

int named_counters_read_nic(struct kernel *kernel, const char *name, struct reading *reading)
{
	CLEANUP(guarded)
	struct guarded string_room = guarded_new((size_t)MAX_COUNTERS * ETH_GSTRING_LEN);
	CLEANUP(guarded) struct guarded value_room = guarded_new(MAX_COUNTERS * sizeof(uint64_t));
	struct ethtool_gstrings *strings = string_room.data;
	struct ethtool_stats *values = value_room.data;
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	strings->cmd = ETHTOOL_GSTRINGS;
	strings->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;

	/* The kernel warns if it is asked for a list that is empty. */
	int r = ethtool_ioctl(kernel, name, &info)
			?: info.n_stats ? ethtool_ioctl(kernel, name, strings)
					: -EOPNOTSUPP;

	if (r < 0)
		return r;
	if (!named_counters_pick(strings->data, NULL, strings->len, reading))
		return -EOPNOTSUPP;
	r = ethtool_ioctl(kernel, name, values);

	/* The list changes with the number of channels. */
	if (r == 0 && values->n_stats == strings->len)
		(void)named_counters_pick(strings->data, (const uint64_t *)values->data,
					  strings->len, reading);
	return r;
}

void named_counters_read_rdma(const char *folder, enum counter_place place, struct reading *reading)
{
	for (size_t entry = 0; entry < ARRAY_SIZE(names); entry++) {
		if (names[entry].place != place || !is_wanted(reading, entry))
			continue;

		int64_t count = sysfs_number("%s/%s/%s", folder,
					     place == RDMA_HW ? "hw_counters" : "counters",
					     names[entry].name);

		if (count >= 0)
			reading_set(reading, names[entry].metric, 0, (double)count);
	}
}

int ethtool_identify(struct kernel *kernel, const char *name, char driver[32], char firmware[32])
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	int r = ethtool_ioctl(kernel, name, &info);

	if (r < 0)
		return r;
	snprintf(driver, 32, "%.31s", info.driver);
	snprintf(firmware, 32, "%.31s", info.fw_version);
	return 0;
}
