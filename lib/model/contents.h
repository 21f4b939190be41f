/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each type of record holds. A member has the name of its JSON key, and
 * Documentation/records.rst says what it means. codec.h says who owns the pointers. */
#pragma once

#include "model/codec.h"

/* The keys that only people and other programs read, such as `applications`, are in `extra`. */
struct transceiver {
	json_t *extra;
	const char *standard, *vendor, *part, *serial, *firmware, *fault_cause;
	enum medium kind;
	enum module_state state;
	enum module_fault fault_code; /* read it with module_fault_of() */
	int64_t media_lane_count, host_lane_count;
	json_t *thresholds; /* by metric and limit */
};

struct neighbour {
	json_t *extra;
	const char *system, *port;
};

/* Where a reading of the far end came from, and how old it was. */
struct far_stamp {
	json_t *extra;
	enum far_source source;
	maybe_number age_s;
};

/* A NIC's PCIe link: as it runs, the most that the NIC can do, and the most that its slot can. */
struct pcie_link {
	json_t *extra;
	int64_t width, max_width, slot_width;
	maybe_number speed_gts, max_speed_gts, slot_speed_gts;
};

struct port_record {
	json_t *extra;
	enum port_change change;
	enum admin_state admin;
	enum link_state link;
	enum link_layer layer;
	enum ib_condition ib_state;
	enum fec fec;
	int64_t speed_mbps, lane_count, split;
	maybe_integer netns; /* known only in another namespace than the daemon's */
	const char *driver, *nic_firmware, *rdma, *module_note, *parent, *source;
	lane_set media_lanes, host_lanes;
	bool missing;	/* absent, and not because it was moved or split */
	bool elsewhere; /* absent, since it was moved to another namespace */
	const struct pcie_link *pcie;
	const struct transceiver
		*module; /* empty if the cage is; NULL if the record does not say */
	json_t *vfs, *warnings, *metrics;
	json_t *stuck_counters; /* read it with ib_stuck_counters() */
};

/* Of a sample that was taken from another tool's output, and so stands alone. */
struct capture_stamp {
	json_t *extra;
	maybe_number counted_s, lost_ber;
	bool undated, damaged;
};

struct sample_record {
	json_t *extra;
	const struct capture_stamp *capture; /* NULL for the daemon's own */
};

/* A link-down or a link-up. */
struct link_event {
	json_t *extra;
	enum timing timing;
	int64_t count; /* read it with record_count() */
	int64_t other_hosts;
	maybe_time since;
	maybe_number down_ms, total_down_ms;
	bool planned, provisional, thinned;
};

struct snapshot_record {
	json_t *extra;
	enum down_reason reason_code; /* read it with snapshot_reason() */
	const char *reason, *error;
	bool remote_fault; /* read it with snapshot_has_remote_fault() */
	json_t *pages;
	bool from_firmware; /* it comes later than the driver's, and has no readings */
	maybe_integer firmware_status;
	const char *last_down;
	enum last_down last_down_code;
};

struct reconfigure_record {
	json_t *extra;
	const char *what;
	int64_t count;
};

/* So many of the latest downs were not the link's, and none of those was before `since`. */
struct host_cause_record {
	json_t *extra;
	enum host_cause by;
	int64_t count;
	maybe_time since;
};

struct gap_record {
	json_t *extra;
	maybe_time since;
	enum lost lost;
	enum gap_cause why_code; /* read it with gap_cause_of() */
	const char *why;
};

struct command_record {
	json_t *extra;
	enum command_kind command;
	enum repair_step did;
	const char *id, *why, *reason;
	maybe_integer uid;
	lane_set lanes;
	maybe_time since, until;
	maybe_number for_s;
	bool force, end, new_baseline;
};

/* An action, or the outcome of one, whose members the action's last record takes over. */
struct action_record {
	json_t *extra;
	const char *id, *rule, *why, *command, *mode, *way, *note, *rdma;
	enum action action, undo;
	enum result result;
	maybe_lanes lanes;
	int64_t trial, media_lane_count;
	maybe_integer capacity_mbps, full_mbps;
	bool force, ignore_rdma, resume;
	const struct incident_record *incident;
	json_t *children, *fault_domains, *jobs;
};

struct guard_record {
	json_t *extra;
	bool default_route;
	maybe_integer rdma_queue_pairs, splittable_lanes;
	const char *cannot_degrade, *cannot_close;
};

struct far_end_record {
	json_t *extra;
	const struct transceiver *module;
	lane_set lanes; /* of the far optic, which the reading has as its first */
	bool lanes_assumed;
	const char *recabled;
};

/* All the jobs that use the port from now on, as model/job.h lists them. */
struct jobs_record {
	json_t *extra;
	json_t *jobs;
};

struct health_record {
	json_t *extra;
	enum health state;
	maybe_integer capacity_mbps, full_mbps;
	int64_t best_mbps; /* the speed that the port used to have, while it has less */
	maybe_time state_lost;
	bool unused, in_maintenance, missing;
	json_t *reasons, *drains, *uncorrectable;
};

struct incident_record {
	json_t *extra;
	const char *id, *summary, *advice, *common_cause, *maintenance_reason;
	const char *cause; /* a name from the engine's table of causes, as are `causes` */
	enum side side;
	enum lane_kind lane_kind;
	enum confidence confidence;
	maybe_lanes lanes;
	maybe_time since, until;
	maybe_integer flaps;
	bool closed, planned, far_restart;
	bool continued; /* it is closed only because a later incident has taken its trouble over */
	bool verified;
	const char *symptom, *case_id;
	enum link_kind medium;
	enum repair_step cured_by;
	json_t *odds, *default_odds, *steps, *repairs, *worst;
	const struct transceiver *module, *far_module;
	json_t *candidates, *causes, *evidence, *against, *ports, *jobs;
};

struct outage_record {
	json_t *extra;
	const char *incident, *cause, *basis;
	maybe_number elapsed_s, median_s, p95_s, timeout_s, chance_within_timeout;
	maybe_integer observed;
};

struct baseline_record {
	json_t *extra;
	const struct transceiver *module;
	bool pinned;
	bool inherited;	      /* the Rx power is as the port's previous optic read it */
	lane_set short_lanes; /* on which that optic was short of light */
	int64_t speed_mbps;
	json_t *metrics, *noise, *learnt_at_c; /* by signal */
};

struct verification_record {
	json_t *extra;
	const char *id;
	enum verify_result result;
	maybe_time since;
	bool of_trial, ended_maintenance;
	const struct transceiver *module;
	json_t *reasons, *lane_results;
};

/* `bare_schema` has no member but `extra`. */
extern const struct schema bare_schema, transceiver_schema, neighbour_schema, far_stamp_schema,
	pcie_schema, capture_stamp_schema, sample_schema, port_schema, link_event_schema,
	snapshot_schema, reconfigure_schema, host_cause_schema, gap_schema, command_schema,
	action_schema, guard_schema, far_end_schema, jobs_schema, health_schema, incident_schema,
	outage_schema, baseline_schema, verification_schema;

/* The code, or in a record that has only the words, the code that they stand for. */
enum down_reason snapshot_reason(const struct snapshot_record *snapshot);
bool snapshot_has_remote_fault(const struct snapshot_record *snapshot);
enum gap_cause gap_cause_of(const struct gap_record *gap);
/* FAULT_NONE unless the optic is in its fault state. */
enum module_fault module_fault_of(const struct transceiver *module);
