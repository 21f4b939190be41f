// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents: a run of downs, or readings that turned bad, and the verdict on them. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"
#include "model/job.h"

/* A fault that drops the link at once shows in the findings up to so much later. */
#define FINDINGS_LAG (6 * MINUTE)
/* Steps that failed are remembered for trouble that returns within this. */
#define CASE_LIFE (14 * DAY)
/* Readings that get worse are published once a minute, or by this little once in a while. */
#define MUCH_WORSE 0.5
#define A_LITTLE_WORSE 0.02
#define A_WHILE (15 * MINUTE)

static void incident_clear(struct incident *incident)
{
	free(incident->symptoms);
	free(incident->reading);
	json_decref(incident->jobs);
	codec_free(&incident_schema, incident->last_published);
	codec_free(&transceiver_schema, incident->module);
	codec_free(&transceiver_schema, incident->far_module);
	*incident = (struct incident){};
}

void diagnosis_clear(struct diagnosis *port)
{
	json_decref(port->jobs);
	incident_clear(&port->incident);
	if (port->previous)
		incident_clear(port->previous);
	free(TAKE(port->previous));
}

bool incident_is_current(const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;

	return incident->id[0] && !incident->planned &&
	       (incident->open || port->has_finding || port->link->ours.held ||
		port->link->ours.degraded);
}

const struct incident_record *incident_current(const struct diagnosis *port)
{
	return incident_is_current(port) ? port->incident.last_published : NULL;
}

lane_set incident_lanes(const struct diagnosis *port)
{
	const struct verdict *verdict = &port->incident.verdict;
	unsigned media = port->signals->media_lane_count, host = port->signals->host_lane_count;
	lane_set lanes = 0;

	if (!verdict->host_lanes || !media || !host)
		return verdict->lanes;
	/* A gearbox gathers neighbouring lanes. */
	for (unsigned i = 0; i < media * host; i++)
		if (lanes_have(verdict->lanes, i / media))
			lanes |= lane_bit(i / host);
	return lanes;
}

/* Samples come far more often than a symptom changes. */
static bool has_new_evidence(struct incident *incident, struct circumstances link)
{
	const struct symptoms *symptoms = incident->symptoms;
	uint64_t marks[SYMPTOM_COUNT + 5] = { symptoms->present, symptoms->looked, link.kind,
					      link.stayed_up };
	size_t count = 5;

	LANES_EACH(symptom, symptoms->present) {
		marks[4] |= symptoms->of[symptom].strength >= 1 ? lane_bit(symptom) : 0;
		marks[count++] = symptoms->of[symptom].lanes;
	}

	uint64_t hash = 0, before = incident->weighed;

	while (count--)
		hash = (hash ^ hash >> 32 ^ marks[count]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	incident->weighed = hash;
	return hash != before;
}

static void weigh(const struct engine_context *context, struct diagnosis *port,
		  struct incident *incident, bool anyway)
{
	const struct transceiver *module =
		incident->evidence_lost ? incident->last_published->module : incident->module;
	struct circumstances link = { link_kind_of(port->signals), port->signals->one_fiber,
				      !incident->flaps && port->link->track.up };

	if (!incident->evidence_lost &&
	    (!incident->evidence_closed || !incident->verdict.fault_count) &&
	    incident == &port->incident && has_new_evidence(incident, link))
		incident->verdict = verdict_of(incident->symptoms, link);
	else if (!anyway)
		return;
	verdict_weigh(&incident->verdict, context->priors, module ? module->part : NULL,
		      &incident->repairs);
}

void incident_publish(const struct engine_context *context, struct diagnosis *port,
		      struct incident *incident)
{
	weigh(context, port, incident, true);

	struct incident_record *latest = incident_describe(context, port, incident);

	if (incident->common_cause[0] && !latest->ports)
		latest->ports = correlation_port_names(port);
	(void)jobs_merge(&latest->jobs, incident->jobs);

	struct incident_record record = *latest;

	record.closed = !incident->open;
	record.continued = incident->continued;
	record.planned = incident->planned;
	record.far_restart = incident->far_restart;
	if (PUBLISH(context, &port->link->origin, RECORD_INCIDENT, .incident = record)) {
		codec_free(&incident_schema, incident->last_published);
		incident->last_published = TAKE(latest);
	}
	codec_free(&incident_schema, latest);
	incident->published_at = context->now;
	incident->published_symptoms = incident->symptoms->present;
	incident->published_verdict = incident->verdict;
	incident->asked_for_far = incident_wants_far(port, incident);
	incident->worsened_by = 0;
}

void incident_review(const struct engine_context *context, struct diagnosis *port,
		     bool publish_anyway)
{
	struct incident *incident = &port->incident;
	uint64_t weighed = incident->weighed;

	weigh(context, port, incident, false);
	link_blame_lanes(port->link, incident->since_at, incident_lanes(port));
	/* In a storm, it would ask for the far end and take that back with each flap. */
	if (publish_anyway ||
	    (weighed != incident->weighed &&
	     !verdict_equal(&incident->verdict, &incident->published_verdict)) ||
	    (incident->open && incident->symptoms->present & ~incident->published_symptoms) ||
	    (incident->asked_for_far && incident->flaps <= 1 &&
	     !incident_wants_far(port, incident)))
		incident_publish(context, port, incident);
}

void incident_excuse(const struct engine_context *context, struct diagnosis *port, int64_t from,
		     int64_t until)
{
	struct incident *incident = &port->incident;

	if (!incident->id[0] || incident->since_at < from || incident->since_at > until)
		return;
	incident->planned = incident->evidence_closed = true;
	incident_review(context, port, true);
}

static void close_incident(const struct engine_context *context, struct diagnosis *port)
{
	if (!port->incident.open)
		return;
	port->incident.open = false;
	incident_publish(context, port, &port->incident);
}

static void trade_places(struct diagnosis *port)
{
	struct incident latest = port->incident;

	port->incident = *port->previous;
	*port->previous = latest;
}

static void reset(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct transceiver module = identity_to_record(&port->signals->optic);
	struct incident *incident = &port->incident;

	if (incident->id[0]) {
		port->previous = port->previous ?: must_calloc(1, sizeof(*incident));
		trade_places(port);
	}
	incident_clear(incident);
	*incident = (struct incident){ .open = true,
				       .since_at = at,
				       .since_wall = wall_time_of(context, at),
				       .last_at = at,
				       .learnt_at = LONG_AGO,
				       .finding_at = LONG_AGO,
				       .symptoms = must_calloc(1, sizeof(struct symptoms)) };
	if (module.serial[0] || module.part[0])
		incident->module = codec_clone(&transceiver_schema, &module);
}

static void begin(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct incident *incident = &port->incident;
	char kind[48];

	incident->continued |= incident->open && port->has_finding && !incident->evidence_closed;
	close_incident(context, port);
	reset(context, port, at);
	snprintf(kind, sizeof(kind), "incident %" PRId64, incident->since_wall);
	context_make_id(context, &port->link->origin, kind, incident->id);
	incident->learnt_at = context->now;
	(void)jobs_merge(&incident->jobs, port->jobs);

	const struct incident *previous = port->previous;

	if (incident_repair_result(previous) == REPAIR_FAILED && !previous->verified &&
	    at - MAX(previous->last_at, previous->finding_at) < CASE_LIFE) {
		incident->repairs = previous->repairs;
		TEXT_COPY(incident->case_id, previous->case_id);
	}
	evidence_begin(context, port);
}

void incident_continue(const struct engine_context *context, struct diagnosis *port)
{
	bool is_steady = port->incident.is_steady;

	port->incident.open = port->incident.continued = true;
	port->incident.finding_at = context->now;
	begin(context, port, context->now);
	port->incident.is_steady = is_steady;
}

void incident_resume(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;

	close_incident(context, port);
	trade_places(port);
	incident_clear(port->previous);
	free(TAKE(port->previous));
	incident->open = incident->continued;
	incident->continued = false;
	incident_publish(context, port, incident);
}

void incident_add_flaps(const struct engine_context *context, struct diagnosis *port, int64_t at,
			int64_t count)
{
	struct incident *incident = &port->incident;
	/* Edges that are learnt late arrive without their deadlines having run in between. */
	bool fresh = !incident->open || incident->evidence_closed || incident->evidence_lost ||
		     at - incident->last_at > EPISODE_GAP ||
		     (incident->host_downs && incident->host_downs == incident->flaps &&
		      !port->link->host_downs);

	if (fresh)
		begin(context, port, at);
	incident->last_at = MAX(incident->last_at, at);
	incident->flaps += count;
	incident->learnt_at = context->now;

	bool has_new_jobs = jobs_merge(&incident->jobs, port->jobs);

	correlation_find(context, port, at);
	/* A storm is published once a minute, so that the readings during it are kept as well. */
	incident_review(context, port,
			incident->flaps == count || has_new_jobs ||
				context->now - incident->published_at >= EPISODE_GAP);
}

void incident_follow_jobs(const struct engine_context *context, struct diagnosis *port,
			  const struct record *record)
{
	struct incident *incident = &port->incident;

	/* After a restart, the daemon states them anew. */
	if (record->type == RECORD_JOBS ||
	    (record->type == RECORD_PORT && record->port.change == CHANGE_FOUND))
		json_decref(TAKE(port->jobs));
	if (record->type != RECORD_JOBS)
		return;
	(void)jobs_merge(&port->jobs, record->jobs.jobs);

	/* It stays open for a while after a flap, which has not touched a job that starts then. */
	bool bears_on_them = (port->has_finding && !incident->evidence_closed) ||
			     track_is_failed(&port->link->track) ||
			     context->now <= incident->learnt_at + JOBS_LAG;

	if (incident->open && bears_on_them && jobs_merge(&incident->jobs, port->jobs))
		incident_publish(context, port, incident);
}

bool incident_follow_findings(struct diagnosis *port)
{
	bool had_finding = port->has_finding;

	port->has_finding = port->signals->findings.link_health >= HEALTH_WARNING;
	return port->has_finding && !had_finding;
}

/* Further findings of the same trouble revise its verdict, and open nothing. */
void incident_open_for_finding(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;
	const struct link *link = port->link;

	bool is_same = incident->id[0] && !incident->evidence_closed &&
		       (incident->open || context->now - incident->last_at < FINDINGS_LAG);

	if (is_same && !incident->open) {
		incident->open = true;
		incident_review(context, port, true);
	}
	/* After a repair, it is for repair.c to say that the trouble is back. */
	if (is_same || incident_repair_result(incident) == REPAIR_PENDING || link_is_closed(link) ||
	    link->track.absent || !link->track.seen_up || link_maintenance(link, context->now))
		return;

	CLEANUP(json_decref) json_t *reasons = must(json_array());

	signals_assess(context, port->signals, &(struct findings){ .reasons = reasons });
	begin(context, port, context->now);
	/* It drops no link, so it is the cause only of an incident that has no other. */
	if (!incident->symptoms->present && pcie_falls_short(link))
		symptom_note(incident->symptoms, SYMPTOM_PCIE_SHORT, CERTAIN, 0, "%s",
			     pcie_describe(link).text);
	TEXT_COPY(incident->first_finding.text, json_string_value(json_array_get(reasons, 0)));
	incident_review(context, port, true);
}

void incident_recall(const struct engine_context *context, struct diagnosis *port,
		     const struct incident_record *record)
{
	struct incident *incident = &port->incident;
	int64_t since_wall = VALUE_OR(record->since, context->stamp.wall);

	/* A repair is published for the previous one too, and may take that up again. */
	if (port->previous && text_equal(port->previous->id, record->id)) {
		if (record->continued || incident->open) {
			incident_from_record(context, port->previous, record);
			return;
		}
		trade_places(port);
		incident_clear(port->previous);
		free(TAKE(port->previous));
	}
	/* Old samples are not recalled, so an incident that they opened is known only from here. */
	if (!incident->id[0] || (!incident->open && !text_equal(incident->id, record->id))) {
		reset(context, port, engine_time_of(context, since_wall));
		incident->flaps = record->flaps.value;
		incident->last_at = engine_time_of(context, VALUE_OR(record->until, since_wall));
		evidence_begin(context, port);
	}
	incident->since_wall = since_wall;
	if (record->far_restart)
		blame_restart(port);
	incident_from_record(context, incident, record);
	/* One that is open long after its last down has a finding, which takes samples to show. */
	if (incident->open && (!incident->flaps || context->now > incident->last_at + FINDINGS_LAG))
		incident->finding_at = NEVER;
}

void incident_update(const struct engine_context *context, struct diagnosis *port, bool is_live)
{
	struct incident *incident = &port->incident;
	bool has_finding =
		port->has_finding && !incident->evidence_closed && !port->link->track.absent;

	if (!incident->open)
		return;
	if (has_finding)
		incident->finding_at = context->now;
	else if (incident->finding_at == NEVER && is_live)
		incident->finding_at = context->now + FINDINGS_LAG;
	if (is_live && incident->worsened_by >= A_LITTLE_WORSE) {
		int64_t due = incident->published_at +
			      (incident->worsened_by >= MUCH_WORSE ? EPISODE_GAP : A_WHILE);

		wake_at(context, due);
		if (context->now >= due)
			incident_publish(context, port, incident);
	}
	if (has_finding || incident->finding_at == NEVER ||
	    incident_repair_result(incident) == REPAIR_PENDING ||
	    (track_is_failed(&port->link->track) && (incident->flaps || incident->repairs.count)))
		return;

	/* Learnt late, an incident stays open for the snapshots and downs that follow it. */
	int64_t closes_at = MAX(MAX(incident->last_at, incident->finding_at) + EPISODE_GAP + 1,
				incident->published_at + SECOND);

	if (context->now >= closes_at)
		close_incident(context, port);
	else
		wake_at(context, closes_at);
}
