// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/counter_names.h"

#include "base/memory.h"

const struct counter_name counter_names[] = {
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
	{ RDMA_HW, "impaired_remote_conn_events", METRIC_RDMA_IMPAIRED, 0 },
	/* rdma_rxe */
	{ RDMA_HW, "completer_retry_err", METRIC_RDMA_RETRIES, 0 },
	{ RDMA_HW, "retry_exceeded_err", METRIC_RDMA_GAVE_UP, 0 },
	{ RDMA_HW, "out_of_seq_request", METRIC_RDMA_SEQUENCE, 0 },
};

const size_t counter_name_count = ARRAY_SIZE(counter_names);
