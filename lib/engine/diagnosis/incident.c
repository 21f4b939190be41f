// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents: a run of downs, or readings that turned bad, and the verdict on them. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"

/* A fault that drops the link at once shows in the findings up to so much later. */
#define FINDINGS_LAG (6 * MINUTE)

void incident_clear(struct incident *incident)
{
	free(incident->symptoms);
	free(incident->reading);
	codec_free(&incident_schema, incident->last_published);
	codec_free(&transceiver_schema, incident->module);
	codec_free(&transceiver_schema, incident->far_module);
	*incident = (struct incident){};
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

static struct incident_record *describe(const struct engine_context *context,
					const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;
	struct incident_record *record = codec_clone(
		&incident_schema,
		&(struct incident_record){ .id = incident->id,
					   .since = KNOWN(incident->since_wall),
					   .until = KNOWN(wall_time_of(context, incident->last_at)),
					   .flaps = KNOWN(incident->flaps),
					   .common_cause = incident->common_cause,
					   .module = incident->module,
					   .far_module = incident->far_module });

	record->evidence = must(json_array());
	if (incident->flaps)
		json_add_text(record->evidence, "%" PRId64 " unplanned down%s", incident->flaps,
			      text_plural((double)incident->flaps));
	else if (!incident->symptoms->present && incident->first_finding.text[0])
		json_add_text(record->evidence, "%s", incident->first_finding.text);
	verdict_to_record(&incident->verdict, incident->symptoms, port->link->origin.port, record);
	if (incident->host_downs)
		json_add_text(record->evidence,
			      "the host caused %" PRId64 " of the downs, which this link is not "
			      "charged with",
			      incident->host_downs);
	if (incident->far_restart)
		json_add_text(record->evidence,
			      "it looks like a restart of the far end, so it does "
			      "not count against this link");
	if (incident->driver_reason[0])
		json_add_text(record->evidence, "the driver said: %s", incident->driver_reason);
	if (incident->common_cause[0])
		record->ports = correlation_port_names(port);
	return record;
}

static void publish(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;
	struct incident_record *latest =
		incident->evidence_lost ? codec_clone(&incident_schema, incident->last_published)
					: describe(context, port);
	struct incident_record record = *latest;

	record.closed = !incident->open;
	record.planned = incident->planned;
	record.far_restart = incident->far_restart;
	if (PUBLISH(context, &port->link->origin, RECORD_INCIDENT, .incident = record)) {
		codec_free(&incident_schema, incident->last_published);
		incident->last_published = TAKE(latest);
	}
	codec_free(&incident_schema, latest);
	incident->published_at = context->now;
	incident->published_symptoms = incident->symptoms->present;
}

void incident_review(const struct engine_context *context, struct diagnosis *port,
		     bool publish_anyway)
{
	struct incident *incident = &port->incident;
	struct verdict verdict =
		incident->evidence_lost ? incident->verdict : verdict_of(incident->symptoms);
	bool news = !verdict_equal(&verdict, &incident->verdict) ||
		    (incident->open && incident->symptoms->present & ~incident->published_symptoms);

	incident->verdict = verdict;
	link_blame_lanes(port->link, incident->since_at, incident_lanes(port));
	if (news || publish_anyway)
		publish(context, port);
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
	publish(context, port);
}

static void reset(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct transceiver module = identity_to_record(&port->signals->optic);
	struct incident *incident = &port->incident;

	incident_clear(incident);
	*incident = (struct incident){ .open = true,
				       .since_at = at,
				       .since_wall = wall_time_of(context, at),
				       .last_at = at,
				       .verdict.confidence = CONFIDENCE_LOW,
				       .symptoms = must_calloc(1, sizeof(struct symptoms)) };
	if (module.serial[0] || module.part[0])
		incident->module = codec_clone(&transceiver_schema, &module);
}

static void begin(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	char kind[48];

	close_incident(context, port);
	reset(context, port, at);
	snprintf(kind, sizeof(kind), "incident %" PRId64, port->incident.since_wall);
	context_make_id(context, &port->link->origin, kind, port->incident.id);
	evidence_begin(context, port);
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
	correlation_find(context, port, at);
	/* A storm is published once a minute, so that the readings during it are kept as well. */
	incident_review(context, port,
			incident->flaps == count ||
				context->now - incident->published_at >= EPISODE_GAP);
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

	if (incident->open ||
	    (incident->id[0] && !incident->evidence_closed &&
	     context->now - incident->last_at < FINDINGS_LAG) ||
	    link_is_closed(link) || link->track.absent || !link->track.seen_up ||
	    link_maintenance(link, context->now))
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

	/* Old samples are not recalled, so an incident that they opened is known only from here. */
	if (!incident->id[0] || (!incident->open && !text_equal(incident->id, record->id))) {
		reset(context, port, engine_time_of(context, since_wall));
		incident->flaps = record->flaps.value;
		incident->last_at = engine_time_of(context, VALUE_OR(record->until, since_wall));
		evidence_begin(context, port);
	}
	TEXT_COPY(incident->id, record->id ?: "?");
	TEXT_COPY(incident->common_cause, record->common_cause);
	incident->since_wall = since_wall;
	incident->open = !record->closed;
	incident->planned = record->planned;
	incident->far_restart = record->far_restart;
	if (record->far_restart)
		link_blame(port->link, incident->since_at, BLAME_FAR_RESTART);
	incident->verdict = verdict_from_record(record);
	incident->evidence_lost =
		!incident->open || (incident->verdict.causes && !incident->symptoms->present);
	incident->published_symptoms = incident->symptoms->present;
	codec_free(&incident_schema, incident->last_published);
	incident->last_published = codec_clone(&incident_schema, record);
}

void incident_close_when_due(const struct engine_context *context, struct diagnosis *port)
{
	const struct incident *incident = &port->incident;

	if (!incident->open || (incident->flaps && track_is_failed(&port->link->track)))
		return;

	/* Learnt late, an incident stays open for the snapshots and downs that follow it. */
	int64_t closes_at =
		MAX(incident->last_at + EPISODE_GAP + 1, incident->published_at + SECOND);

	if (context->now >= closes_at)
		close_incident(context, port);
	else
		wake_at(context, closes_at);
}
