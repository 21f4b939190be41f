/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The closed sets of values that records have. JSON has their names, which are released, so a name
 * is never changed. A value that is absent, or from a later release, reads as the first of its set.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The names of a set, by value. A value without a name is left out of JSON. */
struct code_set {
	const char *const *names;
	unsigned count;
	unsigned other; /* what a name that is not known reads as */
};

/* NULL if the value has no name. */
const char *code_name(const struct code_set *set, unsigned code);
unsigned code_by_name(const struct code_set *set, const char *name);

/* clang-format off */
enum port_change { CHANGE_NONE, CHANGE_FOUND, CHANGE_ADMIN, CHANGE_MOVED, CHANGE_RENAMED,
		   CHANGE_OPTIC, CHANGE_MODE, CHANGE_REMOVED };
enum admin_state { ADMIN_UNSTATED, ADMIN_UP, ADMIN_DOWN };
enum link_state { LINK_UNSTATED, LINK_UP, LINK_DOWN, LINK_ABSENT };
enum link_layer { LAYER_ETHERNET, LAYER_INFINIBAND };
/* Of an InfiniBand port. Only those from IB_NO_MANAGER on have names, since `link` tells the rest. */
enum ib_condition { IB_UNSTATED, IB_ACTIVE, IB_DOWN, IB_NO_MANAGER, IB_DISABLED, IB_UNREADABLE };
/* FEC_RS is Reed-Solomon of which the kernel does not tell the length. */
enum fec { FEC_UNSTATED, FEC_NONE, FEC_BASER, FEC_RS, FEC_RS272, FEC_RS528, FEC_RS544, FEC_OTHER };

enum timing { TIMING_UNSTATED, TIMING_EDGE, TIMING_NOTICE, TIMING_COUNTER };
/* Why the driver says that a link is down: the kernel's enum ethtool_link_ext_state, plus 1. */
enum down_reason { REASON_NONE, REASON_AUTONEGOTIATION, REASON_LINK_TRAINING,
		   REASON_LOGICAL_MISMATCH, REASON_SIGNAL_INTEGRITY, REASON_NO_CABLE,
		   REASON_CABLE_ISSUE, REASON_MODULE_MEMORY, REASON_CALIBRATION,
		   REASON_POWER_BUDGET, REASON_OVERHEATED, REASON_MODULE_ISSUE,
		   REASON_SPEED_LOCKED, REASON_BMC, REASON_COUNT };
/* What a NIC's firmware blames for the last down. The first two are the direction that failed. */
enum last_down { DOWN_UNSTATED, DOWN_INBOUND, DOWN_OUTBOUND, DOWN_CLOSED, DOWN_FAR_CLOSED,
		 DOWN_UNPLUGGED, DOWN_OVERHEATED, DOWN_POWER_BUDGET, DOWN_COUNT };
enum host_cause { BY_HOST, BY_DRIVER, BY_RESET, BY_BMC, BY_FABRIC };

enum medium { MEDIUM_UNSTATED, MEDIUM_OPTIC, MEDIUM_LPO, MEDIUM_COHERENT, MEDIUM_AOC, MEDIUM_AEC,
	      MEDIUM_PASSIVE_COPPER, MEDIUM_LINEAR_COPPER, MEDIUM_BASE_T, MEDIUM_ACTIVE_CABLE };
/* These two have the numbers of CMIS, in bytes 3 and 41 of the lower page. */
enum module_state { MODULE_UNSTATED, MODULE_LOW_POWER, MODULE_POWERING_UP, MODULE_READY,
		    MODULE_POWERING_DOWN, MODULE_FAULT };
enum module_fault { FAULT_NONE, FAULT_TEC_RUNAWAY, FAULT_DATA_MEMORY, FAULT_PROGRAM_MEMORY,
		    FAULT_TRANSMITTER, FAULT_RECEIVER, FAULT_TEMPERATURE, FAULT_OTHER,
		    FAULT_SELF_SHUTDOWN /* 26h */ };
/* Rings hold these numbers, less 1. */
enum far_source { FAR_UNSTATED, FAR_IN_BAND, FAR_COMMAND, FAR_PASTED, FAR_SOURCE_COUNT };

/* What a gap lacks, and why. */
enum lost { LOST_ANYTHING, LOST_SAMPLES, LOST_EVENTS, LOST_EXACT_TIMES, LOST_LATER_RECORDS,
	    LOST_DETAILS, LOST_POLICY_STATE };
enum gap_cause { GAP_UNSTATED, GAP_DAEMON_STOPPED, GAP_LOG_OVERFLOW, GAP_SAMPLING_STALLED,
		 GAP_DISK_SLOW, GAP_DISK_FAILED, GAP_DAMAGED, GAP_TRIMMED, GAP_THINNED,
		 GAP_DELETED, GAP_DAEMON_STALLED, GAP_CLOCK_SET };

enum command_kind { COMMAND_NONE, COMMAND_RESTORE, COMMAND_DEGRADE, COMMAND_MAINTENANCE,
		    COMMAND_VERIFY, COMMAND_REPAIR };
/* What each one means is in action_table. */
enum action { ACTION_NONE, ACTION_WARN, ACTION_DRAIN, ACTION_DEGRADE, ACTION_ADMIN_DOWN, ACTION_RUN,
	      ACTION_RESTORE, ACTION_MAINTENANCE, ACTION_NOTIFY_JOB, ACTION_COUNT };
enum result { RESULT_NONE, RESULT_REQUESTED, RESULT_DONE, RESULT_DRY_RUN, RESULT_REFUSED,
	      RESULT_FAILED, RESULT_ROLLED_BACK, RESULT_INTERRUPTED };

/* These three rise from the first to the last, and are compared so. */
enum health { HEALTH_UNKNOWN, HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL };
enum confidence { CONFIDENCE_NONE, CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };
enum verify_result { VERIFY_NONE, VERIFY_PASS, VERIFY_NOT_ENOUGH_DATA, VERIFY_FAIL };

enum side { SIDE_NONE, SIDE_HOST, SIDE_OPTIC, SIDE_FIBER, SIDE_FAR_END, SIDE_CABLE, SIDE_UNKNOWN };
/* What a link is made of, as far as that decides what can be wrong with it. */
enum link_kind { KIND_UNSTATED, KIND_UNKNOWN, KIND_PARALLEL, KIND_WDM, KIND_LINEAR, KIND_AOC,
		 KIND_ACTIVE_COPPER, KIND_PASSIVE_COPPER, KIND_COUNT };
enum repair_step { DO_NONE, DO_CLEAN, DO_RESEAT, DO_REPLACE_OPTIC, DO_REPLACE_FIBER,
		   DO_REPLACE_CABLE, DO_REPLACE_FAR_OPTIC, DO_CHECK_SWITCH, DO_CHECK_HOST,
		   DO_WAIT, DO_COUNT };
enum repair_result { REPAIR_NONE, REPAIR_PENDING, REPAIR_FAILED, REPAIR_CURED, REPAIR_UNCLEAR };
enum scheduler { SCHEDULER_OTHER, SCHEDULER_SLURM, SCHEDULER_KUBERNETES };
enum lane_kind { LANES_UNSTATED, LANES_MEDIA, LANES_HOST };
/* clang-format on */

/* The kernel has one name for both codes. PAM4 lanes, of 50G and more, use the stronger. `lanes`
 * may be 0. */
enum fec fec_of_reed_solomon(int64_t speed_mbps, int64_t lanes);

static inline bool medium_is_cable(enum medium medium)
{
	return medium >= MEDIUM_AOC;
}

extern const struct code_set port_change_codes, admin_codes, link_codes, layer_codes, fec_codes,
	timing_codes, down_reason_codes, host_cause_codes, medium_codes, module_state_codes,
	module_fault_codes, far_source_codes, lost_codes, gap_cause_codes, command_codes,
	action_codes, result_codes, health_codes, confidence_codes, verify_result_codes, side_codes,
	lane_kind_codes;

extern const struct code_set link_kind_codes, repair_step_codes, repair_result_codes,
	ib_condition_codes, last_down_codes, scheduler_codes;

/* The words for people that stand beside a code, and that release 0.1.0 wrote without one. */
extern const struct code_set down_reason_words, host_cause_words, module_fault_words,
	ib_condition_words;
