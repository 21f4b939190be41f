// SPDX-License-Identifier: GPL-2.0-or-later
/* Which records bear on a port's latest incident. What is read long after a down may be the work
 * of whoever came to mend it. */
#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"

/* Three samples, at the longest interval. */
#define AFTERMATH (3 * MINUTE + 10 * SECOND)
#define READING_LIFE (10 * MINUTE)
#define SHORTEST_RESTART (5 * SECOND)
#define LONGEST_RESTART (15 * MINUTE)
#define SIGNS_OF_WORK                                                                              \
	(SYMPTOM(GONE) | SYMPTOMS(STAYS_MUTE, MUTE) | SYMPTOMS(RX_DARK_ALL, BOTH_WAYS) |           \
	 SYMPTOM(FAR_RX_LOW_ALL))

static void keep_reading(struct incident *incident, const struct reading *reading)
{
	incident->reading = incident->reading ?: must_calloc(1, sizeof(*reading));
	reading_overlay(incident->reading, reading);
}

static bool has_far_reading(const struct engine_context *context, const struct diagnosis *port)
{
	const struct far_reading *far = port->signals->far;

	/* One from an earlier outage would show the far end off. */
	return far && context->now - far->at < READING_LIFE &&
	       (!port->link->track.bounced || far->at >= port->link->track.up_at);
}

static void weigh_far_reading(struct diagnosis *port)
{
	/* A port that we have closed or split may send nothing. */
	symptoms_of_far_end(port->signals,
			    !port->incident.intervened && !link_is_closed(port->link),
			    port->incident.symptoms);
}

/* An optic that left its cage for a repair is no symptom. Symptoms count from a minute earlier. */
static int64_t untouched_since(const struct incident *incident)
{
	const struct repair *latest = ARRAY_LAST(incident->repairs);

	return latest ? MAX(incident->since_at, latest->at + MINUTE) : incident->since_at;
}

void evidence_begin(const struct engine_context *context, struct diagnosis *port)
{
	const struct signals *signals = port->signals;
	struct incident *incident = &port->incident;

	if (signals->latest && context->now - signals->latest_at < READING_LIFE &&
	    signals->latest_at >= port->link->track.up_at) {
		/* A sample just ahead of the down may have taken its latched flags. */
		symptoms_of_optic(port->signals, signals->latest,
				  !port->link->track.up &&
					  incident->since_at - signals->latest_at < SECOND,
				  incident->symptoms);
		keep_reading(incident, signals->latest);
		worst_follow(context, signals, signals->latest, incident);
	}
	symptoms_of_state(port->signals, untouched_since(incident), context->now,
			  incident->symptoms);
	if (has_far_reading(context, port))
		weigh_far_reading(port);
}

/* A snapshot with nothing from an optic that used to answer. A sample says that only where
 * reads are not rationed. */
static void note_silence(struct diagnosis *port, const struct record *record)
{
	struct incident *incident = &port->incident;

	if (!port->signals->latest || incident->optic_answered || port->link->track.up)
		return;
	if (record->type == RECORD_SNAPSHOT || !port->reads_rationed)
		symptom_note(incident->symptoms, SYMPTOM_MUTE, 1, 0, "the optic did not answer");
	if (record->type == RECORD_SAMPLE && incident->symptoms->present & SYMPTOM(MUTE) &&
	    !reading_is_empty(record->parts[PART_LOCAL]))
		symptom_note(incident->symptoms, SYMPTOM_STAYS_MUTE, CERTAIN, 0,
			     "the optic stays silent, while the NIC answers");
}

static void on_reading(const struct engine_context *context, struct diagnosis *port,
		       const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	struct incident *incident = &port->incident;
	struct symptoms *symptoms = incident->symptoms;

	if (!signals_trust(port->signals, reading))
		return;
	if (!reading_has_optic(reading) && !reading->flag_read[FLAG_RX_LOS]) {
		note_silence(port, record);
		return;
	}
	if (!port->link->track.up || record->type == RECORD_SNAPSHOT) {
		incident->optic_answered = true;
		symptoms->present &= ~(SYMPTOM(MUTE) | SYMPTOM(STAYS_MUTE));
	}
	if (incident->optic_answered || !incident->flaps)
		symptoms->looked |= SYMPTOMS(CRASHED, MUTE);
	worst_follow(context, port->signals, reading, incident);

	symptoms->worsened = false;
	symptoms_of_optic(port->signals, reading, incident->flaps, symptoms);
	if (symptoms->worsened)
		keep_reading(incident, reading);
	if (record->type == RECORD_SNAPSHOT && reading->flag_read[FLAG_RX_LOS] &&
	    reading->flag_read[FLAG_TX_LOS])
		symptom_note(symptoms, SYMPTOM_QUIET, 1, 0,
			     "our end kept its signal and its lock, and so did the NIC's lanes");
}

/* Light that went from every lane and came back by itself was switched off, since a fiber does not
 * mend. It could have been unplugged, though, so this takes a second sign: a switch that did not
 * answer meanwhile, or other ports with the same outage. */
static void note_return(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	const struct far_reading *far = port->signals->far;
	struct symptoms *symptoms = port->incident.symptoms;
	int64_t outage = at - port->link->last_flap_at;
	/* It has missed its turn, by the pace at which it used to answer. */
	bool switch_was_silent = far && !far->in_band && far->at <= port->link->last_flap_at &&
				 far->pace < READING_LIFE &&
				 port->signals->sampled_at > port->link->last_flap_at &&
				 port->signals->sampled_at - far->at >= far->pace - far->pace / 10;

	if (symptoms->present & SYMPTOM(RX_DARK_ALL) && outage >= SHORTEST_RESTART &&
	    outage <= LONGEST_RESTART &&
	    (switch_was_silent || symptoms->present & SYMPTOM(TOGETHER)))
		symptom_note(symptoms, SYMPTOM_CAME_BACK, 1, 0,
			     "the light came back by itself after %s",
			     duration_format(outage).text);
}

/* A bounce of the host's must not hide what else is wrong with the link. */
static void on_host_cause(struct diagnosis *port, enum host_cause by)
{
	struct incident *incident = &port->incident;

	incident->host_downs = MIN(incident->host_downs + port->link->host_downs, incident->flaps);
	if (by == BY_RESET || (incident->host_downs == incident->flaps && !port->has_finding))
		symptom_note(incident->symptoms,
			     by == BY_RESET    ? SYMPTOM_NIC_GONE
			     : by == BY_FABRIC ? SYMPTOM_NO_MANAGER
					       : SYMPTOM_HOST_DID_IT,
			     CERTAIN, 0, "%s", code_name(&host_cause_words, by));
}

static void on_own_record(const struct engine_context *context, struct diagnosis *port,
			  const struct record *record)
{
	struct incident *incident = &port->incident;

	if (record->type == RECORD_SNAPSHOT) {
		enum down_reason reason = snapshot_reason(&record->snapshot);

		if (!incident->driver_reason[0])
			TEXT_COPY(incident->driver_reason,
				  record->snapshot.reason ?: code_name(&down_reason_words, reason));
		symptoms_of_reason(&record->snapshot, incident->symptoms);
	}
	if (record->type == RECORD_HOST_CAUSE && port->link->host_downs)
		on_host_cause(port, record->host_cause.by);
	if (record->parts[PART_LOCAL])
		on_reading(context, port, record);
	symptoms_of_state(port->signals, untouched_since(incident), context->now,
			  incident->symptoms);
}

static void settle_conflicts(struct symptoms *symptoms)
{
	if (symptoms->present & SYMPTOM(FAR_TX_FINE))
		symptoms->present &= ~SYMPTOM(CAME_BACK);
	if (symptoms->present & ~(SYMPTOM(QUIET) | SYMPTOM(FAR_LANES_UNKNOWN) | SYMPTOM(TOGETHER) |
				  SYMPTOM(COUNTERS_RESET)))
		symptoms->present &= ~SYMPTOM(QUIET);
	if (symptoms->present != SYMPTOM(PCIE_SHORT))
		symptoms->present &= ~SYMPTOM(PCIE_SHORT);
}

static bool takes_evidence(const struct engine_context *context, const struct diagnosis *port,
			   const struct record *record)
{
	return port->incident.id[0] && !port->incident.evidence_closed &&
	       incident_repair_result(&port->incident) != REPAIR_PENDING &&
	       !record_is_derived(record) &&
	       (record->type == RECORD_FAR_END || !link_maintenance(port->link, context->now)) &&
	       (!split_is_under_way(context, port->link) || record->type == RECORD_SNAPSHOT);
}

/* Whether what our own end reads now is still about the incident. */
static bool own_end_counts(const struct engine_context *context, const struct diagnosis *port,
			   const struct record *record)
{
	const struct incident *incident = &port->incident;
	const struct track *track = &port->link->track;

	if ((!track->up && track->planned && !track->absent) ||
	    incident->symptoms->present & SYMPTOM(GONE) ||
	    (incident->intervened && record->type != RECORD_SNAPSHOT))
		return false;
	return context->now - incident->last_at <= AFTERMATH ||
	       (incident->open && port->has_finding && track->up);
}

/* The far end is heard from late, and may settle a verdict long after our own end has ceased to. */
static bool far_end_counts(const struct engine_context *context, const struct diagnosis *port,
			   const struct record *record)
{
	if (port->incident.last_published &&
	    port->incident.last_published->confidence == CONFIDENCE_HIGH)
		return false;
	return port->has_finding ||
	       (record->type == RECORD_FAR_END ? context->now - port->incident.last_at < DAY
					       : track_is_failed(&port->link->track));
}

static void on_far_reading(struct diagnosis *port, const struct record *record)
{
	const struct transceiver *far =
		record->type == RECORD_FAR_END ? record->far_end.module : NULL;

	weigh_far_reading(port);
	if (!far || codec_is_empty(&transceiver_schema, far))
		return;
	codec_free(&transceiver_schema, port->incident.far_module);
	port->incident.far_module = codec_clone(&transceiver_schema,
						&(struct transceiver){ .vendor = far->vendor,
								       .part = far->part,
								       .serial = far->serial,
								       .firmware = far->firmware });
}

/* So late, whatever unplugs the link is not what began the trouble. */
static bool is_at_work(const struct engine_context *context, const struct diagnosis *port)
{
	return !port->link->track.up &&
	       context->now - port->incident.since_at >
		       (port->incident.is_steady ? SHORTEST_RESTART : AFTERMATH);
}

/* The status is of the present. The account of a down is whole only once the link is back, however
 * long that takes, and is of an older down if the wire stayed up. */
static void on_firmware(const struct engine_context *context, struct diagnosis *port,
			const struct snapshot_record *snapshot, bool is_timely)
{
	struct incident *incident = &port->incident;
	const struct track *track = &port->link->track;
	bool has_just_returned = incident->flaps && !incident->intervened && track->up &&
				 context->now - track->changed_at <= AFTERMATH;
	bool is_news = false;

	if (is_timely && snapshot->reason) {
		is_news = !incident->firmware_reason[0];
		if (is_news)
			TEXT_COPY(incident->firmware_reason, snapshot->reason);
		symptoms_of_reason(snapshot, incident->symptoms);
	}
	if ((is_timely || has_just_returned) && snapshot->last_down && !incident->host_downs) {
		is_news |= !text_equal(incident->firmware_last_down, snapshot->last_down);
		TEXT_COPY(incident->firmware_last_down, snapshot->last_down);
		symptoms_of_last_down(snapshot, incident->symptoms);
	}
	settle_conflicts(incident->symptoms);
	incident_review(context, port, is_news);
}

void evidence_on_record(const struct engine_context *context, struct diagnosis *port,
			const struct record *record, int64_t at)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	struct incident *incident = &port->incident;

	if (record->type == RECORD_SAMPLE && reading && port->link->track.up && !incident->open)
		port->reads_rationed |= !reading_has_optic(reading);
	incident->intervened |= port->link->ours.held || split_is_under_way(context, port->link);
	if (!takes_evidence(context, port, record))
		return;

	bool own = !incident->evidence_lost && own_end_counts(context, port, record);
	bool far = !incident->evidence_lost && port->signals->far_is_new &&
		   (own || far_end_counts(context, port, record));
	bool had_reason = incident->driver_reason[0];
	uint64_t before = incident->symptoms->present;

	if (record->type == RECORD_SNAPSHOT && record->snapshot.from_firmware) {
		if (!incident->evidence_lost)
			on_firmware(context, port, &record->snapshot,
				    own && !is_at_work(context, port));
		return;
	}
	if (record->type == RECORD_LINK_UP && incident->flaps && incident->open)
		note_return(context, port, at);
	else if (!own && !far)
		return;
	if (own)
		on_own_record(context, port, record);
	if (far)
		on_far_reading(port, record);
	else if (own && record->type == RECORD_SNAPSHOT && has_far_reading(context, port))
		weigh_far_reading(port);
	if (is_at_work(context, port))
		incident->symptoms->present &= before | ~SIGNS_OF_WORK;
	settle_conflicts(incident->symptoms);
	incident_review(context, port, had_reason != !!incident->driver_reason[0]);
}

/* Only the present can then be weighed, so the trouble must go on. */
void evidence_renew(const struct engine_context *context, struct diagnosis *port,
		    const struct record *record)
{
	bool has_far = port->signals->far_is_new && far_end_counts(context, port, record);

	if (!port->incident.evidence_lost || !port->has_finding ||
	    !takes_evidence(context, port, record) ||
	    !(has_far ||
	      (port->incident.open && record->type == RECORD_SAMPLE && port->link->track.up)))
		return;
	port->incident.evidence_lost = false;
	evidence_begin(context, port);
	if (has_far)
		on_far_reading(port, record);
	settle_conflicts(port->incident.symptoms);
	incident_review(context, port, false);
}

void evidence_close(struct diagnosis *port)
{
	port->incident.evidence_closed = true;
}
