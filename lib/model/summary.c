// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "model/job.h"

#define JOBS_NAMED 5

/* Add a clause, after `separator` unless it is the first. */
#define CLAUSE(out, separator, ...)                                                                \
	do {                                                                                       \
		TEXT_APPEND((out)->text, "%s", (out)->text[0] ? (separator) : "");                 \
		TEXT_APPEND((out)->text, __VA_ARGS__);                                             \
	} while (0)

static void add_text(struct summary *out, const char *separator, const char *text)
{
	if (text && *text)
		CLAUSE(out, separator, "%s", text);
}

static struct summary made_safe(const struct summary *raw)
{
	struct summary safe;

	TEXT_COPY(safe.text, raw->text);
	return safe;
}

struct summary summary_of_flags(const struct reading *reading)
{
	struct summary out = { "" };

	for (int flag = 0; reading && flag < FLAG_COUNT; flag++) {
		if (!reading->flags[flag])
			continue;
		CLAUSE(&out, "; ", "%s", flag_table[flag].name);
		if (flag_table[flag].scope != SCOPE_MODULE)
			CLAUSE(&out, " ", "%s", text_lanes(reading->flags[flag]).text);
	}
	return out;
}

struct summary summary_of_texts(const json_t *array)
{
	struct summary out = { "" };

	for (size_t i = 0; i < json_array_size(array); i++)
		add_text(&out, "; ", json_string_value(json_array_get(array, i)));
	return made_safe(&out);
}

struct summary summary_of_jobs(const json_t *jobs)
{
	static const char *const nouns[] = { "job", "Slurm job", "pod" };
	struct summary out = { "" };

	for (size_t i = 0; i < MIN(json_array_size(jobs), JOBS_NAMED); i++) {
		const json_t *job = json_array_get(jobs, i);

		CLAUSE(&out, ", ", "%s %.80s", nouns[job_scheduler(job)],
		       json_get_text(job, "name") ?: json_get_text(job, "id") ?: "?");
		if (json_get_integer(job, "uid", -1) >= 0)
			CLAUSE(&out, " ", "(uid %" PRId64 ")", json_get_integer(job, "uid", 0));
	}
	if (json_array_size(jobs) > JOBS_NAMED)
		CLAUSE(&out, " ", "and %zu more", json_array_size(jobs) - JOBS_NAMED);
	return made_safe(&out);
}

struct summary link_for_job(const char *host, const char *port, const char *rdma)
{
	struct summary out = { "" };

	add_text(&out, "", host);
	add_text(&out, " ", port);
	if (rdma && !text_equal(rdma, port))
		CLAUSE(&out, " ", "(%s)", rdma);
	return made_safe(&out);
}

struct summary summary_for_job(const struct record *record)
{
	bool is_warning = record->type == RECORD_ACTION;
	const struct incident_record *incident =
		is_warning ? record->action.incident : &record->incident;
	struct summary out = { JOB_MESSAGE_MARK "link" };

	add_text(&out, " ",
		 link_for_job(record->origin.host, record->origin.port,
			      is_warning ? record->action.rdma : NULL)
			 .text);
	if (is_warning)
		CLAUSE(&out, " ", "is failing: %s", record->action.why ?: "?");
	else
		CLAUSE(&out, " ", "went down, in an incident that began at %.19sZ",
		       timestamp_format(record_since(record)).text);
	if (incident && incident->summary && incident->id)
		CLAUSE(&out, ". ", "Verdict: %s (incident %.8s)", incident->summary, incident->id);
	return made_safe(&out);
}

static void describe_port(struct summary *out, const struct port_record *port)
{
	add_text(out, "", code_name(&port_change_codes, port->change));
	if (port->admin == ADMIN_DOWN)
		CLAUSE(out, ": ", "administratively down");
	else
		CLAUSE(out, ": ", "link %s", code_name(&link_codes, port->link) ?: "unknown");
	if (port->speed_mbps > 0)
		CLAUSE(out, ", ", "%gG", (double)port->speed_mbps / 1000);
	add_text(out, ", ", code_name(&ib_condition_words, port->ib_state));
	if (json_array_size(port->stuck_counters))
		CLAUSE(out, ", ", "stuck counters: %s",
		       summary_of_texts(port->stuck_counters).text);
	if (port->module && port->module->standard)
		CLAUSE(out, ", ", "%s %s, serial %s", port->module->vendor ?: "",
		       port->module->part ?: "", port->module->serial ?: "unknown");
	add_text(out, ", ", port->module_note);
}

static void describe_link(struct summary *out, const struct record *record)
{
	double down_ms = VALUE_OR(record->link.down_ms, NAN);

	if (record->link.planned)
		CLAUSE(out, ", ", "planned");
	if (down_ms >= 0 && down_ms < 1e12)
		CLAUSE(out, ", ", "after %s down", duration_format(llround(down_ms * 1000)).text);
	if (record->link.thinned && record->link.count > 1)
		CLAUSE(out, ", ", "the last of %" PRId64 " in %s, thinned", record_count(record),
		       duration_format(record->at.wall - record_since(record)).text);
	else if (record->link.timing == TIMING_COUNTER)
		CLAUSE(out, ", ", "%" PRId64 " inferred from the counters", record_count(record));
	else if (record->link.timing == TIMING_NOTICE)
		CLAUSE(out, ", ", "timed by the kernel's notice");
}

static void describe_gap(struct summary *out, const struct record *record)
{
	int64_t since = record_since(record);

	CLAUSE(out, "", "%s missing", code_name(&lost_codes, record->gap.lost) ?: "records");
	if (!since)
		CLAUSE(out, " ", "up to here");
	else if (since != record->at.wall && record->gap.lost != LOST_POLICY_STATE)
		CLAUSE(out, " ", "for %s", duration_format(record->at.wall - since).text);
	add_text(out, ": ", record->gap.why);
}

static void describe_snapshot(struct summary *out, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];

	add_text(out, "; ", summary_of_flags(reading).text);
	if (!out->text[0] && reading && reading->flag_read[FLAG_RX_LOS])
		CLAUSE(out, "", "no flags");
	if (record->snapshot.error)
		CLAUSE(out, "; ", "optic not read: %s", record->snapshot.error);
	if (record->snapshot.reason)
		CLAUSE(out, "; ", "%s: %s", record->snapshot.from_firmware ? "firmware" : "driver",
		       record->snapshot.reason);
	if (record->snapshot.last_down)
		CLAUSE(out, "; ", "firmware, of the last down: %s", record->snapshot.last_down);
	if (!out->text[0])
		CLAUSE(out, "", "the driver gave no evidence");
}

static void describe_incident(struct summary *out, const struct incident_record *incident)
{
	add_text(out, "", incident->id);
	add_text(out, " ", incident->continued ? "continued" : incident->closed ? "closed" : NULL);
	add_text(out, ", cured by ", code_name(&repair_step_codes, incident->cured_by));
	add_text(out, " ", incident->planned ? "(planned)" : NULL);
	add_text(out, ": ", incident->summary);
	add_text(out, ". ", summary_of_texts(incident->evidence).text);
}

static struct short_text seconds_text(maybe_number seconds)
{
	return seconds.known && seconds.value >= 0 && seconds.value < 1e9
		       ? duration_format(llround(seconds.value * SECOND))
		       : (struct short_text){ "?" };
}

static void describe_outage(struct summary *out, const struct outage_record *outage)
{
	CLAUSE(out, "", "likely %s in all, 95%% under %s; %.0f%% back within %s",
	       seconds_text(outage->median_s).text, seconds_text(outage->p95_s).text,
	       100 * VALUE_OR(outage->chance_within_timeout, NAN),
	       seconds_text(outage->timeout_s).text);
	if (outage->observed.value)
		CLAUSE(out, " ", "(from %" PRId64 " earlier)", outage->observed.value);
	else
		CLAUSE(out, " ", "(from defaults alone)");
}

static void describe_guard(struct summary *out, const struct guard_record *guard)
{
	int64_t pairs = guard->rdma_queue_pairs.value;

	add_text(out, "", guard->default_route ? "has the default route" : NULL);
	if (pairs > 0)
		CLAUSE(out, "; ", "%" PRId64 " active RDMA queue pair%s", pairs,
		       text_plural((double)pairs));
	if (guard->cannot_degrade)
		CLAUSE(out, "; ", "cannot be degraded: %s", guard->cannot_degrade);
	if (guard->cannot_close)
		CLAUSE(out, "; ", "cannot be taken down: %s", guard->cannot_close);
	add_text(out, "", out->text[0] ? NULL : "nothing stands in the way of an action");
}

static void describe_far_end(struct summary *out, const struct record *record)
{
	const struct far_end_record *far = &record->far_end;

	if (record->parts[PART_FAR])
		CLAUSE(out, "", "a reading (%s)",
		       code_name(&far_source_codes, record->far.source) ?: "source unknown");
	if (far->module && far->module->serial)
		CLAUSE(out, " ", "of serial %s", far->module->serial);
	if (far->recabled)
		CLAUSE(out, "; ", "recabled: %s", far->recabled);
	if (!out->text[0] && record->neighbour)
		CLAUSE(out, "", "%s, port %s", record->neighbour->system ?: "",
		       record->neighbour->port ?: "");
}

static void describe_action(struct summary *out, const struct action_record *action)
{
	add_text(out, "", code_name(&action_codes, action->action));
	add_text(out, " ", code_name(&result_codes, action->result));
	if (action->rule)
		CLAUSE(out, " ", "(rule %s)", action->rule);
	add_text(out, ": ", action->why);
	if (action->mode && action->result == RESULT_DONE)
		CLAUSE(out, "; ", "now %s, with %g of %gG", action->mode,
		       (double)action->capacity_mbps.value / 1000,
		       (double)action->full_mbps.value / 1000);
	add_text(out, "; ", action->note);
	add_text(out, "; for ", summary_of_jobs(action->jobs).text);
}

struct summary summary_of(const struct record *record)
{
	struct summary out = { "" };

	switch (record->type) {
	case RECORD_PORT:
		describe_port(&out, &record->port);
		break;
	case RECORD_LINK_DOWN:
	case RECORD_LINK_UP:
		describe_link(&out, record);
		break;
	case RECORD_SNAPSHOT:
		describe_snapshot(&out, record);
		break;
	case RECORD_RECONFIGURE:
		CLAUSE(&out, "", "the last down was planned: %s changed",
		       record->reconfigure.what ?: "");
		break;
	case RECORD_HOST_CAUSE:
		CLAUSE(&out, "", "%" PRId64 " down%s of the %s's making: %s", record_count(record),
		       text_plural((double)record_count(record)),
		       record->host_cause.by == BY_FABRIC ? "fabric" : "host",
		       code_name(&host_cause_words, record->host_cause.by));
		break;
	case RECORD_GAP:
		describe_gap(&out, record);
		break;
	case RECORD_COMMAND:
		add_text(&out, "", code_name(&command_codes, record->command.command));
		add_text(&out, ": ", code_name(&repair_step_codes, record->command.did));
		if (VALUE_OR(record->command.uid, -1) >= 0)
			CLAUSE(&out, ", ", "by uid %" PRId64, record->command.uid.value);
		break;
	case RECORD_HEALTH:
		add_text(&out, "", code_name(&health_codes, record->health.state));
		add_text(&out, ": ", summary_of_texts(record->health.reasons).text);
		break;
	case RECORD_INCIDENT:
		describe_incident(&out, &record->incident);
		break;
	case RECORD_ACTION:
	case RECORD_OUTCOME:
		describe_action(&out, &record->action);
		break;
	case RECORD_OUTAGE:
		describe_outage(&out, &record->outage);
		break;
	case RECORD_GUARD:
		describe_guard(&out, &record->guard);
		break;
	case RECORD_FAR_END:
		describe_far_end(&out, record);
		break;
	case RECORD_JOBS:
		out = summary_of_jobs(record->jobs.jobs);
		add_text(&out, "", out.text[0] ? NULL : "none uses the port");
		break;
	case RECORD_BASELINE:
		CLAUSE(&out, "", "%s",
		       record->baseline.pinned ? "pinned by a passed verify" : "learnt");
		break;
	case RECORD_VERIFICATION:
		add_text(&out, "", code_name(&verify_result_codes, record->verification.result));
		add_text(&out, ": ", summary_of_texts(record->verification.reasons).text);
		break;
	default:
		break;
	}
	return made_safe(&out);
}
