// SPDX-License-Identifier: GPL-2.0-or-later
/* Which records bear on a port's latest incident. What is read long after a down may be the work
 * of whoever came to mend it. */
#include "base/text.h"
#include "engine/state.h"

/* Three samples, at the longest interval. */
#define AFTERMATH (3 * MINUTE + 10 * SECOND)
#define READING_LIFE (10 * MINUTE)
#define SHORTEST_RESTART (5 * SECOND)
#define LONGEST_RESTART (15 * MINUTE)

static void keep_reading(struct incident *incident, const struct reading *reading)
{
	incident->reading = incident->reading ?: must_calloc(1, sizeof(*reading));
	reading_overlay(incident->reading, reading);
}

static bool has_far_reading(const struct engine *engine, const struct port_state *port)
{
	const struct far_reading *far = port->readings.far;

	/* One from an earlier outage would show the far end off. */
	return far && engine->now - far->at < READING_LIFE &&
	       (!port->link.bounced || far->at >= port->link.up_at);
}

void evidence_begin(const struct engine *engine, struct port_state *port)
{
	const struct readings *readings = &port->readings;
	struct incident *incident = &port->incident;

	if (readings->latest && engine->now - readings->latest_at < READING_LIFE &&
	    readings->latest_at >= port->link.up_at) {
		/* A sample just ahead of the down may have taken its latched flags. */
		symptoms_of_optic(port, readings->latest,
				  !port->link.up &&
					  incident->since_at - readings->latest_at < SECOND,
				  incident->symptoms);
		keep_reading(incident, readings->latest);
	}
	symptoms_of_state(engine, port, incident->since_at, incident->symptoms);
	if (has_far_reading(engine, port))
		symptoms_of_far_end(port, incident->symptoms);
}

/* A snapshot with nothing from an optic that used to answer. A sample says that only where
 * reads are not rationed. */
static void note_silence(struct port_state *port, const struct record *record)
{
	struct incident *incident = &port->incident;

	if (!port->readings.latest || incident->optic_answered || port->link.up)
		return;
	if (record->type == RECORD_SNAPSHOT || !port->readings.rationed)
		symptom_note(incident->symptoms, SYMPTOM_MUTE, 1, 0, "the optic did not answer");
	if (record->type == RECORD_SAMPLE && incident->symptoms->present & SYMPTOM(MUTE) &&
	    !reading_is_empty(record->parts[PART_LOCAL]))
		symptom_note(incident->symptoms, SYMPTOM_STAYS_MUTE, CERTAIN, 0,
			     "the optic stays silent, while the NIC answers");
}

static void on_reading(struct port_state *port, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	struct incident *incident = &port->incident;
	struct symptoms *symptoms = incident->symptoms;

	if (!reading_has_optic(reading) && !reading->flag_read[FLAG_RX_LOS]) {
		note_silence(port, record);
		return;
	}
	if (!port->link.up || record->type == RECORD_SNAPSHOT) {
		incident->optic_answered = true;
		symptoms->present &= ~(SYMPTOM(MUTE) | SYMPTOM(STAYS_MUTE));
	}

	symptoms->worsened = false;
	symptoms_of_optic(port, reading, incident->flaps, symptoms);
	if (symptoms->worsened)
		keep_reading(incident, reading);
	if (record->type == RECORD_SNAPSHOT && reading->flag_read[FLAG_RX_LOS] &&
	    reading->flag_read[FLAG_TX_LOS])
		symptom_note(
			symptoms, SYMPTOM_QUIET, 1, 0,
			"our end kept its light, its lock and the NIC's signal, so the far end "
			"dropped the link");
}

/* Light that went from every lane and came back by itself was switched off, since a fiber does not
 * mend. It could have been unplugged, though, so this takes a second sign: a switch that did not
 * answer meanwhile, or other ports with the same outage. */
static void note_return(const struct engine *engine, struct port_state *port, int64_t at)
{
	const struct far_reading *far = port->readings.far;
	struct symptoms *symptoms = port->incident.symptoms;
	int64_t outage = at - port->link.last_flap_at;
	/* It has missed its turn, by the pace at which it used to answer. */
	bool switch_was_silent = far && !far->in_band && far->at <= port->link.last_flap_at &&
				 far->pace < READING_LIFE &&
				 port->readings.sampled_at > port->link.last_flap_at &&
				 port->readings.sampled_at - far->at >= far->pace - far->pace / 10;

	if (symptoms->present & SYMPTOM(RX_DARK_ALL) && outage >= SHORTEST_RESTART &&
	    outage <= LONGEST_RESTART &&
	    (switch_was_silent || symptoms->present & SYMPTOM(TOGETHER)))
		symptom_note(symptoms, SYMPTOM_CAME_BACK, 1, 0,
			     "the light came back by itself after %s",
			     duration_format(outage).text);
}

static void on_own_record(const struct engine *engine, struct port_state *port,
			  const struct record *record)
{
	struct incident *incident = &port->incident;
	const char *reason = json_get_text(record->body, "reason");

	if (record->type == RECORD_SNAPSHOT && reason && !incident->reason[0]) {
		TEXT_COPY(incident->reason, reason);
		if (strcasestr(reason, "no cable") || strcasestr(reason, "no module"))
			symptom_note(incident->symptoms, SYMPTOM_GONE, CERTAIN, 0,
				     "the cage is empty");
	}
	if (record->parts[PART_LOCAL])
		on_reading(port, record);
	symptoms_of_state(engine, port, incident->since_at, incident->symptoms);
}

static bool is_undecided(const struct incident *incident)
{
	return incident->verdict.confidence < CONFIDENCE_HIGH;
}

/* After a restart only the present can be weighed with the far end's reading. */
static bool reopen_for(const struct engine *engine, struct port_state *port)
{
	if (!port->incident.from_ledger)
		return true;
	if (engine->recalling || !port->troubled)
		return false;
	port->incident.from_ledger = false;
	evidence_begin(engine, port);
	return true;
}

static void settle_conflicts(struct symptoms *symptoms)
{
	if (symptoms->present & SYMPTOM(FAR_TX_FINE))
		symptoms->present &= ~SYMPTOM(CAME_BACK);
	if (symptoms->present & ~(SYMPTOM(QUIET) | SYMPTOM(TOGETHER) | SYMPTOM(COUNTERS_RESET)))
		symptoms->present &= ~SYMPTOM(QUIET);
}

void evidence_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record, int64_t at)
{
	struct incident *incident = &port->incident;
	bool planned = !port->link.up && port->link.planned && !port->link.absent;
	bool fresh = engine->now - incident->last_at <= AFTERMATH;

	incident->acted |= port->held_by[0] || family_is_reshaping(engine, port);
	if (!incident->id[0] || incident->sealed || record_is_derived(record) ||
	    (family_is_reshaping(engine, port) && record->type != RECORD_SNAPSHOT))
		return;

	bool pulled = incident->symptoms->present & SYMPTOM(GONE);
	bool own = !planned && !pulled && (!incident->acted || record->type == RECORD_SNAPSHOT) &&
		   !incident->from_ledger &&
		   (fresh || (!incident->flaps && port->troubled && port->link.up));
	bool far = port->readings.far_is_new &&
		   (own || (is_undecided(incident) &&
			    (record->type == RECORD_FAR_END
				     ? engine->now - incident->last_at < DAY || port->troubled
				     : port->troubled || link_is_failed(&port->link)))) &&
		   reopen_for(engine, port);
	bool had_reason = incident->reason[0];

	if (record->type == RECORD_LINK_UP && incident->flaps && incident->open)
		note_return(engine, port, at);
	else if (!own && !far)
		return;
	if (own)
		on_own_record(engine, port, record);
	if (far || (own && record->type == RECORD_SNAPSHOT && has_far_reading(engine, port)))
		symptoms_of_far_end(port, incident->symptoms);

	const json_t *module = far ? json_object_get(record->body, "module") : NULL;

	if (record->type == RECORD_FAR_END && json_object_size(module)) {
		json_decref(incident->far_module);
		incident->far_module = must(json_object());
		for (size_t i = 0; i < 4; i++) {
			const char *key =
				(const char *const[]){ "vendor", "part", "serial", "firmware" }[i];

			json_put_text(incident->far_module, key, json_get_text(module, key));
		}
	}
	settle_conflicts(incident->symptoms);
	incident_review(engine, port, had_reason != !!incident->reason[0]);
}

static void join(const struct engine *engine, struct port_state *port, const char *common_cause,
		 const struct port_state *other)
{
	tally_back(&port->link.flaps, 0)->shared = true;
	if (!port->incident.common_cause[0])
		TEXT_COPY(port->incident.common_cause, common_cause);
	symptom_note(port->incident.symptoms, SYMPTOM_TOGETHER, 1, 0,
		     "%s went down at the same time", other->origin.port);
}

void evidence_find_company(const struct engine *engine, struct port_state *port, int64_t at)
{
	for (size_t i = 0; i < engine->port_count; i++) {
		struct port_state *other = engine->ports[i];
		char id[ID_SIZE];

		if (llabs(at - other->link.last_flap_at) > TOGETHER || !other->link.flaps.length ||
		    !other->incident.id[0] || family_is_same(port, other) ||
		    !text_equal(port->origin.host, other->origin.host))
			continue;

		bool news = !other->incident.common_cause[0];

		TEXT_COPY(id, !news			       ? other->incident.common_cause
			      : port->incident.common_cause[0] ? port->incident.common_cause
							       : other->incident.id);
		join(engine, port, id, other);
		join(engine, other, id, port);
		if (news)
			incident_review(engine, other, true);
	}
}
