// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents: a run of downs, or readings that turned bad, and the verdict on them. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/state.h"

#define MOST_NAMED_PORTS 64
/* A fault that drops the link at once shows in the findings up to so much later. */
#define FINDINGS_LAG (6 * MINUTE)

void incident_clear(struct incident *incident)
{
	free(incident->symptoms);
	free(incident->reading);
	json_decref(incident->told);
	json_decref(incident->module);
	json_decref(incident->far_module);
	*incident = (struct incident){};
}

bool incident_is_current(const struct engine *engine, const struct port_state *port)
{
	const struct incident *incident = &port->incident;

	return incident->id[0] && !incident->planned &&
	       (incident->open || port->troubled || port->held_by[0] || port->degraded.rule[0]);
}

uint32_t incident_lanes(const struct port_state *port)
{
	const struct verdict *verdict = &port->incident.verdict;
	unsigned media = port->optic_lanes[0], host = port->optic_lanes[1];
	uint32_t lanes = 0;

	if (!verdict->host_lanes || !media || !host)
		return verdict->lanes;
	/* A gearbox gathers neighbouring lanes. */
	for (unsigned i = 0; i < media * host; i++)
		if (verdict->lanes >> i / media & 1)
			lanes |= 1U << i / host;
	return lanes;
}

static json_t *ports_in_company(const struct engine *engine, const struct incident *incident)
{
	json_t *names = must(json_array());

	for (size_t i = 0; i < engine->port_count && json_array_size(names) < MOST_NAMED_PORTS; i++)
		if (text_equal(engine->ports[i]->incident.common_cause, incident->common_cause))
			json_add_text(names, "%s", engine->ports[i]->origin.port);
	return names;
}

static json_t *describe(const struct engine *engine, const struct port_state *port)
{
	const struct incident *incident = &port->incident;
	json_t *body = must(json_object()), *evidence = must(json_array());

	if (incident->flaps)
		json_add_text(evidence, "%" PRId64 " unplanned down%s", incident->flaps,
			      text_plural((double)incident->flaps));
	else if (!incident->symptoms->present && incident->trigger[0])
		json_add_text(evidence, "%s", incident->trigger);
	json_put_text(body, "id", incident->id);
	verdict_to_json(&incident->verdict, incident->symptoms, port->origin.port, evidence, body);
	if (incident->reason[0])
		json_add_text(evidence, "the driver said: %s", incident->reason);

	json_put_time(body, "since", incident->since_wall);
	json_put_time(body, "until", wall_time_of(engine, incident->last_at));
	json_put_integer(body, "flaps", incident->flaps);
	if (incident->common_cause[0]) {
		json_put_text(body, "common_cause", incident->common_cause);
		json_put(body, "ports", ports_in_company(engine, incident));
	}
	json_put(body, "module", json_incref(incident->module));
	json_put(body, "far_module", json_incref(incident->far_module));
	return body;
}

static void tell(const struct engine *engine, struct port_state *port)
{
	struct record *record = derived_new(engine, port, RECORD_INCIDENT);
	struct incident *incident = &port->incident;

	if (!incident->from_ledger && !engine->recalling) {
		json_decref(incident->told);
		incident->told = describe(engine, port);
	}
	json_object_update_new(record->body, json_deep_copy(incident->told));
	json_put_flag(record->body, "closed", !incident->open);
	json_put_flag(record->body, "planned", incident->planned);
	derived_emit(engine, record);
	incident->told_at = engine->now;
	incident->told_symptoms = incident->symptoms->present;
}

void incident_review(const struct engine *engine, struct port_state *port, bool tell_anyway)
{
	struct incident *incident = &port->incident;
	struct verdict verdict =
		incident->from_ledger ? incident->verdict : verdict_of(incident->symptoms);
	bool news = !verdict_equal(&verdict, &incident->verdict) ||
		    (incident->open && incident->symptoms->present & ~incident->told_symptoms);
	struct tally_entry *flap;

	incident->verdict = verdict;
	for (size_t age = 0;
	     (flap = tally_back(&port->link.flaps, age)) && flap->at >= incident->since_at; age++)
		flap->lanes = incident_lanes(port);
	flap = tally_back(&port->link.episodes, 0);
	if (flap && flap->at >= incident->since_at)
		flap->lanes = incident_lanes(port);
	if (news || tell_anyway)
		tell(engine, port);
}

static void close_incident(const struct engine *engine, struct port_state *port)
{
	if (!port->incident.open)
		return;
	port->incident.open = false;
	tell(engine, port);
}

static void reset(const struct engine *engine, struct port_state *port, int64_t at)
{
	struct incident *incident = &port->incident;

	incident_clear(incident);
	*incident = (struct incident){ .open = true,
				       .since_at = at,
				       .since_wall = wall_time_of(engine, at),
				       .last_at = at,
				       .symptoms = must_calloc(1, sizeof(struct symptoms)) };
	if (port->readings.serial[0] || port->readings.part[0])
		incident->module = readings_identity(&port->readings);
}

static void begin(const struct engine *engine, struct port_state *port, int64_t at)
{
	char kind[48];

	close_incident(engine, port);
	reset(engine, port, at);
	snprintf(kind, sizeof(kind), "incident %" PRId64, port->incident.since_wall);
	derived_id(engine, port, kind, port->incident.id);
	evidence_begin(engine, port);
}

void incident_add_flaps(const struct engine *engine, struct port_state *port, int64_t at,
			int64_t count)
{
	struct incident *incident = &port->incident;
	/* Edges that are learnt late arrive without their deadlines having run in between. */
	bool fresh = !incident->open || incident->sealed || incident->from_ledger ||
		     at - incident->last_at > EPISODE_GAP;

	if (fresh)
		begin(engine, port, at);
	incident->last_at = MAX(incident->last_at, at);
	incident->flaps += count;
	evidence_find_company(engine, port, at);
	/* A storm is told once a minute, so that the readings during it are kept as well. */
	incident_review(engine, port,
			incident->flaps == count || engine->now - incident->told_at >= EPISODE_GAP);
}

/* Further findings of the same trouble revise its verdict, and open nothing. */
static void follow_findings(const struct engine *engine, struct port_state *port)
{
	bool was_troubled = port->troubled;

	port->troubled = port->found.link_health >= HEALTH_WARNING;
	if (!port->troubled || was_troubled || port->incident.open ||
	    (port->incident.id[0] && !port->incident.sealed &&
	     engine->now - port->incident.last_at < FINDINGS_LAG) ||
	    engine->recalling || port->link.closed || port->link.absent || !port->link.seen_up ||
	    maintenance_at(port, engine->now))
		return;

	CLEANUP(json_decref) json_t *reasons = must(json_array());

	readings_assess(engine, port, &(struct assessment){ .reasons = reasons });
	begin(engine, port, engine->now);
	TEXT_COPY(port->incident.trigger, json_string_value(json_array_get(reasons, 0)));
	incident_review(engine, port, true);
}

void incident_recall(const struct engine *engine, struct port_state *port, const json_t *body)
{
	struct incident *incident = &port->incident;
	int64_t since_wall = json_get_time(body, "since", engine->stamp.wall);

	/* Old samples are not recalled, so an incident that they opened is known only from here. */
	if (!incident->id[0] ||
	    (!incident->open && !text_equal(incident->id, json_get_text(body, "id")))) {
		reset(engine, port, engine_time_of(engine, since_wall));
		incident->flaps = json_get_integer(body, "flaps", 0);
		incident->last_at =
			engine_time_of(engine, json_get_time(body, "until", since_wall));
		evidence_begin(engine, port);
	}
	TEXT_COPY(incident->id, json_get_text(body, "id") ?: "?");
	TEXT_COPY(incident->common_cause, json_get_text(body, "common_cause"));
	incident->since_wall = since_wall;
	incident->open = !json_get_flag(body, "closed");
	incident->planned = json_get_flag(body, "planned");
	/* Its evidence is gone, so its verdict stands unless there is new. */
	incident->verdict = verdict_from_json(body);
	incident->from_ledger =
		!incident->open || (incident->verdict.causes && !incident->symptoms->present);
	incident->told_symptoms = incident->symptoms->present;
	json_decref(incident->told);
	incident->told = json_deep_copy(body);
}

void incident_update(const struct engine *engine, struct port_state *port)
{
	const struct incident *incident = &port->incident;
	const struct link *link = &port->link;

	follow_findings(engine, port);
	if (!incident->open || (incident->flaps && link_is_failed(link)))
		return;

	/* Learnt late, an incident stays open for the snapshots and downs that follow it. */
	int64_t closes_at = MAX(incident->last_at + EPISODE_GAP + 1, incident->told_at + SECOND);

	if (engine->now >= closes_at)
		close_incident(engine, port);
	else
		wake_at(engine, port, closes_at);
}
