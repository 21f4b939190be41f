// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents: a run of downs, or a reading that turned bad, with the evidence around it. */
#include <inttypes.h>

#include "engine/state.h"
#include "model/text.h"

static void add_flag_evidence(const struct incident *incident, json_t *evidence, uint32_t *lanes)
{
	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		if (!incident->flags[flag])
			continue;
		if (flag_table[flag].scope == SCOPE_MODULE)
			json_add_text(evidence, "%s", flag_table[flag].name);
		else
			json_add_text(evidence, "%s on %s", flag_table[flag].name,
				      text_lanes(incident->flags[flag]).text);
		if (flag_table[flag].scope == SCOPE_MEDIA_LANE)
			*lanes |= incident->flags[flag];
	}
}

static void tell(const struct engine *engine, struct port_state *port, bool closed)
{
	struct record *record = derived_new(engine, port, RECORD_INCIDENT);
	struct incident *incident = &port->incident;
	json_t *body = record->body, *evidence = must(json_array());
	uint32_t lanes = 0;

	if (incident->trigger[0])
		json_add_text(evidence, "%s", incident->trigger);
	if (incident->flaps)
		json_add_text(evidence, "%" PRId64 " unplanned down%s", incident->flaps,
			      text_plural((double)incident->flaps));
	add_flag_evidence(incident, evidence, &lanes);
	if (incident->reason[0])
		json_add_text(evidence, "the driver said: %s", incident->reason);

	json_put_text(body, "id", incident->id);
	/* No side is ruled out: this records the evidence, and does not weigh it. */
	json_put_text(body, "side", "unknown");
	json_put(body, "candidates", json_pack("[ssss]", "host", "optic", "fiber", "far-end"));
	json_put_text(body, "cause", "unknown");
	json_put(body, "lanes", json_from_lanes(lanes));
	json_put(body, "evidence", evidence);
	json_put(body, "advice",
		 json_from_format("look at the readings: zfctl history %s --around %s",
				  port->origin.port, incident->id));
	json_put_time(body, "since", incident->since_wall);
	json_put_time(body, "until", wall_time_of(engine, incident->last_at));
	json_put_integer(body, "flaps", incident->flaps);
	json_put_flag(body, "closed", closed);
	derived_emit(engine, record);

	incident->told_at = engine->now;
	if (closed)
		incident->id[0] = '\0';
}

/* Returns whether the incident is new. */
static bool extend(const struct engine *engine, struct port_state *port, int64_t at)
{
	struct incident *incident = &port->incident;

	/* Edges that are learnt late arrive without their deadlines having run in between. */
	if (incident->id[0] && at - incident->last_at > EPISODE_GAP)
		tell(engine, port, true);

	bool fresh = !incident->id[0];

	if (fresh) {
		char kind[48];

		*incident =
			(struct incident){ .since_wall = wall_time_of(engine, at), .last_at = at };
		snprintf(kind, sizeof(kind), "incident %" PRId64, incident->since_wall);
		derived_id(engine, port, kind, incident->id);
	}
	if (at > incident->last_at)
		incident->last_at = at;
	return fresh;
}

void incident_add_flaps(const struct engine *engine, struct port_state *port, int64_t at,
			int64_t count)
{
	bool fresh = extend(engine, port, at);

	port->incident.flaps += count;
	/* A storm is told once a minute, so that the readings during it are kept as well. */
	if (fresh || engine->now - port->incident.told_at >= EPISODE_GAP)
		tell(engine, port, false);
}

void incident_add_trigger(const struct engine *engine, struct port_state *port, const char *reason)
{
	(void)extend(engine, port, engine->now);
	TEXT_COPY(port->incident.trigger, reason);
	tell(engine, port, false);
}

static void add_snapshot(const struct engine *engine, struct port_state *port,
			 const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	const char *reason = json_get_text(record->body, "reason");
	struct incident *incident = &port->incident;
	bool news = reason && !incident->reason[0];

	if (news)
		TEXT_COPY(incident->reason, reason);
	for (int flag = 0; reading && flag < FLAG_COUNT; flag++) {
		/* A warning flag only repeats its alarm, or is no cause for a down. */
		if (strstr(flag_table[flag].name, "_warning"))
			continue;
		news |= (reading->flags[flag] & ~incident->flags[flag]) != 0;
		incident->flags[flag] |= reading->flags[flag];
	}
	if (news)
		tell(engine, port, false);
}

static void recall(struct incident *incident, const struct record *record, int64_t at)
{
	const json_t *body = record->body;

	/* Samples are not recalled, so an incident that they opened is known only from here. */
	if (!incident->id[0]) {
		*incident = (struct incident){ .flaps = json_get_integer(body, "flaps", 0) };
		incident->last_at =
			at - (record->at.wall - json_get_time(body, "until", record->at.wall));
		if (!incident->flaps)
			TEXT_COPY(incident->trigger,
				  json_string_value(
					  json_array_get(json_object_get(body, "evidence"), 0)));
	}
	incident->since_wall = json_get_time(body, "since", record->at.wall);
	TEXT_COPY(incident->id, json_get_flag(body, "closed") ? "" : json_get_text(body, "id"));
}

void incident_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record, int64_t at)
{
	if (record->type == RECORD_INCIDENT)
		recall(&port->incident, record, at);
	else if (record->type == RECORD_SNAPSHOT && port->incident.id[0] && !port->link.planned)
		add_snapshot(engine, port, record);
}

void incident_update(const struct engine *engine, struct port_state *port)
{
	struct incident *incident = &port->incident;
	/* Learnt late, an incident stays open for the snapshots and downs that follow it. */
	int64_t closes_at = incident->last_at + EPISODE_GAP + 1;

	if (closes_at < incident->told_at + SECOND)
		closes_at = incident->told_at + SECOND;
	if (!incident->id[0])
		return;
	if (engine->now >= closes_at)
		tell(engine, port, true);
	else
		wake_at(engine, port, closes_at);
}
