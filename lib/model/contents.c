// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/contents.h"

#include "base/text.h"

/* clang-format off */
#define MEMBER(name) (((TYPE *)0)->name)
#define ROW(name, kind_, ...) { #name, offsetof(TYPE, name), kind_, __VA_ARGS__ }
/* The kind follows from the member's type, so the two cannot differ. */
#define KEY(name) ROW(name, _Generic(MEMBER(name), bool: FIELD_FLAG, int64_t: FIELD_INTEGER, \
	maybe_integer: FIELD_INTEGER, maybe_number: FIELD_NUMBER, lane_set: FIELD_LANES, \
	maybe_lanes: FIELD_LANES, const char *: FIELD_TEXT, json_t *: FIELD_JSON), \
	.maybe = sizeof(MEMBER(name)) == sizeof(maybe_integer))
#define TIME(name) ROW(name, _Generic(MEMBER(name), maybe_time: FIELD_TIME), .maybe = true)
#define CODE(name, set) ROW(name, _Generic(MEMBER(name), unsigned: FIELD_CODE), .codes = &set##_codes)
#define OBJECT(name, of) ROW(name, FIELD_OBJECT, .schema = &of##_schema)
#define SCHEMA(name, ...) \
	const struct schema name##_schema = { sizeof(TYPE), (const struct field[]){ __VA_ARGS__, {} } }

const struct schema bare_schema = { sizeof(json_t *), &(const struct field){} };

#define TYPE struct transceiver
SCHEMA(transceiver, KEY(standard), CODE(kind, medium), KEY(vendor), KEY(part), KEY(serial), KEY(firmware),
      CODE(state, module_state), KEY(fault_cause), CODE(fault_code, module_fault),
      KEY(media_lane_count), KEY(host_lane_count), KEY(thresholds));
#undef TYPE
#define TYPE struct neighbour
SCHEMA(neighbour, KEY(system), KEY(port));
#undef TYPE
#define TYPE struct far_stamp
SCHEMA(far_stamp, CODE(source, far_source), KEY(age_s));
#undef TYPE
#define TYPE struct pcie_link
SCHEMA(pcie, KEY(width), KEY(max_width), KEY(slot_width), KEY(speed_gts), KEY(max_speed_gts),
      KEY(slot_speed_gts));
#undef TYPE
#define TYPE struct port_record
SCHEMA(port, CODE(change, port_change), CODE(admin, admin), CODE(link, link), KEY(netns),
      KEY(speed_mbps), KEY(lane_count), CODE(fec, fec), KEY(driver), KEY(nic_firmware), KEY(split),
      KEY(rdma), CODE(layer, layer), KEY(vfs), OBJECT(module, transceiver), KEY(module_note),
      KEY(warnings), KEY(parent), KEY(media_lanes), KEY(host_lanes), KEY(metrics), KEY(missing),
      OBJECT(pcie, pcie), KEY(source), CODE(ib_state, ib_condition), KEY(stuck_counters),
      KEY(elsewhere));
#undef TYPE
#define TYPE struct capture_stamp
SCHEMA(capture_stamp, KEY(counted_s), KEY(lost_ber), KEY(undated), KEY(damaged));
#undef TYPE
#define TYPE struct sample_record
SCHEMA(sample, OBJECT(capture, capture_stamp));
#undef TYPE
#define TYPE struct link_event
SCHEMA(link_event, CODE(timing, timing), KEY(count), KEY(other_hosts), TIME(since), KEY(down_ms), KEY(planned),
      KEY(provisional), KEY(thinned), KEY(total_down_ms));
#undef TYPE
#define TYPE struct snapshot_record
SCHEMA(snapshot, KEY(reason), CODE(reason_code, down_reason), KEY(remote_fault), KEY(error),
      KEY(pages), KEY(from_firmware), KEY(firmware_status), KEY(last_down),
      CODE(last_down_code, last_down));
#undef TYPE
#define TYPE struct reconfigure_record
SCHEMA(reconfigure, KEY(what), KEY(count));
#undef TYPE
#define TYPE struct host_cause_record
SCHEMA(host_cause, CODE(by, host_cause), KEY(count), TIME(since));
#undef TYPE
#define TYPE struct gap_record
SCHEMA(gap, TIME(since), KEY(why), CODE(why_code, gap_cause), CODE(lost, lost));
#undef TYPE
#define TYPE struct command_record
SCHEMA(command, CODE(command, command), KEY(id), KEY(uid), KEY(why), KEY(lanes), KEY(force),
      KEY(end), TIME(since), TIME(until), KEY(reason), KEY(for_s), KEY(new_baseline),
      CODE(did, repair_step));
#undef TYPE
#define TYPE struct action_record
SCHEMA(action, KEY(id), CODE(action, action), CODE(result, result), KEY(rule), KEY(why),
      CODE(undo, action), KEY(lanes), KEY(trial), KEY(force), KEY(ignore_rdma), KEY(resume),
      KEY(media_lane_count), KEY(command), OBJECT(incident, incident), KEY(mode),
      KEY(capacity_mbps), KEY(full_mbps), KEY(way), KEY(children), KEY(fault_domains), KEY(note),
      KEY(jobs), KEY(rdma));
#undef TYPE
#define TYPE struct guard_record
SCHEMA(guard, KEY(default_route), KEY(rdma_queue_pairs), KEY(cannot_degrade), KEY(splittable_lanes),
      KEY(cannot_close));
#undef TYPE
#define TYPE struct far_end_record
SCHEMA(far_end, OBJECT(module, transceiver), KEY(lanes), KEY(lanes_assumed), KEY(recabled));
#undef TYPE
#define TYPE struct jobs_record
SCHEMA(jobs, KEY(jobs));
#undef TYPE
#define TYPE struct health_record
SCHEMA(health, CODE(state, health), KEY(reasons), KEY(capacity_mbps), KEY(full_mbps), KEY(unused),
      KEY(in_maintenance), KEY(drains), KEY(uncorrectable), KEY(best_mbps), KEY(missing),
      TIME(state_lost));
#undef TYPE
#define TYPE struct incident_record
SCHEMA(incident, KEY(id), CODE(side, side), KEY(candidates), KEY(cause), KEY(causes), KEY(lanes),
      CODE(lane_kind, lane_kind), CODE(confidence, confidence), KEY(summary), KEY(evidence),
      KEY(against), KEY(advice), TIME(since), TIME(until), KEY(flaps), KEY(common_cause),
      KEY(ports), OBJECT(module, transceiver), OBJECT(far_module, transceiver), KEY(closed), KEY(planned),
      KEY(maintenance_reason), KEY(far_restart), KEY(odds), KEY(steps), KEY(symptom),
      CODE(medium, link_kind), KEY(default_odds), KEY(worst), KEY(repairs),
      { "case", offsetof(TYPE, case_id), FIELD_TEXT, .maybe = false }, CODE(cured_by, repair_step),
      KEY(verified), KEY(continued), KEY(jobs));
#undef TYPE
#define TYPE struct outage_record
SCHEMA(outage, KEY(incident), KEY(cause), KEY(elapsed_s), KEY(median_s), KEY(p95_s), KEY(timeout_s),
      KEY(chance_within_timeout), KEY(basis), KEY(observed));
#undef TYPE
#define TYPE struct baseline_record
SCHEMA(baseline, OBJECT(module, transceiver), KEY(pinned), KEY(metrics), KEY(noise), KEY(learnt_at_c),
      KEY(inherited), KEY(short_lanes), KEY(speed_mbps));
#undef TYPE
#define TYPE struct verification_record
SCHEMA(verification, KEY(id), CODE(result, verify_result), TIME(since), KEY(of_trial), KEY(reasons),
      OBJECT(module, transceiver), KEY(lane_results), KEY(ended_maintenance));
/* clang-format on */

/* The functions below are the only ones that go by words, for what release 0.1.0 recorded. */
enum down_reason snapshot_reason(const struct snapshot_record *snapshot)
{
	if (snapshot->reason_code || !snapshot->reason || snapshot->from_firmware)
		return snapshot->reason_code;
	for (enum down_reason code = REASON_NONE + 1; code < REASON_COUNT; code++)
		if (strcasestr(snapshot->reason, code_name(&down_reason_words, code)))
			return code;
	return strcasestr(snapshot->reason, "no module") ? REASON_NO_CABLE : REASON_NONE;
}

bool snapshot_has_remote_fault(const struct snapshot_record *snapshot)
{
	return snapshot->remote_fault || strcasestr(snapshot->reason ?: "", "remote fault");
}

enum gap_cause gap_cause_of(const struct gap_record *gap)
{
	return gap->why_code
		       ?: text_equal(gap->why, "daemon stopped") ? GAP_DAEMON_STOPPED
								 : GAP_UNSTATED;
}

enum module_fault module_fault_of(const struct transceiver *module)
{
	if (module->state != MODULE_FAULT)
		return FAULT_NONE;
	return module->fault_code ?: code_by_name(&module_fault_words, module->fault_cause)
				     ?: FAULT_OTHER;
}
