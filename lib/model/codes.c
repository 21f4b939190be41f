// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/codes.h"

#include "base/text.h"

#define NAMES(...)                                                                                 \
	.names = (const char *const[]){ __VA_ARGS__ },                                             \
	.count = sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *)

/* clang-format off */
const struct code_set
	port_change_codes = { NAMES(NULL, "found", "admin", "moved", "renamed", "optic", "mode",
		"removed") },
	admin_codes = { NAMES(NULL, "up", "down") },
	link_codes = { NAMES(NULL, "up", "down", "absent") },
	layer_codes = { NAMES(NULL, "infiniband") },
	ib_condition_codes = { NAMES(NULL, NULL, NULL, "no-manager", "disabled", "unreadable") },
	ib_condition_words = { NAMES(NULL, NULL, NULL, "no subnet manager has activated the port",
		"the port is disabled", "the NIC does not answer") },
	fec_codes = { NAMES(NULL, "none", "baser", "rs", "rs272", "rs528", "rs544"), FEC_OTHER },
	timing_codes = { NAMES(NULL, "edge", "notice", "counter") },
	down_reason_codes = { NAMES(NULL, "autonegotiation", "link-training", "logical-mismatch",
		"signal-integrity", "no-cable", "cable-issue", "module-memory", "calibration",
		"power-budget", "overheated", "module-issue", "speed-locked", "bmc") },
	down_reason_words = { NAMES(NULL, "autonegotiation failed", "link training failed",
		"logical mismatch", "bad signal integrity", "no cable", "cable issue",
		"module memory issue", "calibration failed", "power budget exceeded", "overheated",
		"module issue", "the NIC is not licensed for this speed", "the BMC asked for it") },
	last_down_codes = { NAMES(NULL, "inbound", "outbound", "closed", "far-closed", "unplugged",
		"overheated", "power-budget") },
	host_cause_codes = { NAMES(NULL, "driver", "reset", "bmc", "fabric") },
	host_cause_words = { NAMES("the host took the link down",
		"the carrier fell, but the wire stayed up",
		"the driver took the NIC out of service, as for a reset",
		"the BMC took the link down",
		"the wire stayed up, but the port had to wait for the subnet manager") },
	medium_codes = { NAMES(NULL, "optic", "lpo", "coherent", "aoc", "aec", "passive-copper",
		"linear-copper", "base-t", "active-cable") },
	module_state_codes = { NAMES(NULL, "low-power", "powering-up", "ready", "powering-down",
		"fault") },
	module_fault_codes = { NAMES(NULL, "tec-runaway", "data-memory", "program-memory",
		"transmitter", "receiver", "temperature", "other", "self-shutdown"), FAULT_OTHER },
	module_fault_words = { NAMES(NULL, "TEC runaway", "data memory corrupt",
		"program memory corrupt", "transmitter fault", "receiver fault",
		"temperature fault", NULL, "it shut itself down, because its link was bad"), FAULT_OTHER },
	far_source_codes = { NAMES(NULL, "in-band", "command", "pasted") },
	lost_codes = { NAMES(NULL, "samples", "events", "exact link times", "later records", "details",
		"policy state") },
	gap_cause_codes = { NAMES(NULL, "daemon-stopped", "log-overflow", "sampling-stalled",
		"disk-slow", "disk-failed", "damaged", "trimmed", "thinned", "deleted",
		"daemon-stalled", "clock-set") },
	command_codes = { NAMES(NULL, "restore", "degrade", "maintenance", "verify", "repair") },
	action_codes = { NAMES(NULL, "warn", "drain", "degrade", "admin-down", "run", "restore",
		"maintenance", "notify-job") },
	result_codes = { NAMES(NULL, "requested", "done", "dry-run", "refused", "failed",
		"rolled-back", "interrupted") },
	health_codes = { NAMES("unknown", "ok", "warning", "critical") },
	confidence_codes = { NAMES(NULL, "low", "medium", "high") },
	verify_result_codes = { NAMES(NULL, "pass", "not-enough-data", "fail") },
	side_codes = { NAMES(NULL, "host", "optic", "fiber", "far-end", "cable", "unknown") },
	link_kind_codes = { NAMES(NULL, "unknown", "parallel", "wdm", "linear", "aoc", "active-copper",
		"passive-copper"), KIND_UNKNOWN },
	repair_step_codes = { NAMES(NULL, "clean", "reseat", "replace-optic", "replace-fiber",
		"replace-cable", "replace-far-optic", "check-switch", "check-host", "wait") },
	repair_result_codes = { NAMES(NULL, "pending", "failed", "cured", "unclear") },
	scheduler_codes = { NAMES(NULL, "slurm", "kubernetes") },
	lane_kind_codes = { NAMES(NULL, "media", "host") };
/* clang-format on */

const char *code_name(const struct code_set *set, unsigned code)
{
	return code < set->count ? set->names[code] : NULL;
}

unsigned code_by_name(const struct code_set *set, const char *name)
{
	for (unsigned code = 0; code < set->count; code++)
		if (text_equal(set->names[code], name))
			return code;
	return name ? set->other : 0;
}

enum fec fec_of_reed_solomon(int64_t speed_mbps, int64_t lanes)
{
	int64_t lane_mbps = lanes > 0 ? speed_mbps / lanes : 0;

	if (speed_mbps >= 200000 || lane_mbps >= 50000)
		return FEC_RS544;
	return lane_mbps || speed_mbps == 25000 ? FEC_RS528 : FEC_RS;
}
