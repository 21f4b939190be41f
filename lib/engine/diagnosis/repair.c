// SPDX-License-Identifier: GPL-2.0-or-later
/* What was done about an incident, and whether that cured it. Each result is in the incident's
 * record, so a recall decides none. */
#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"

/* The link may still drop for the work itself, and then takes a while to train. */
#define WORK_TIME MINUTE
#define TIME_TO_RETURN (5 * MINUTE)
#define BAD_SAMPLES 3
/* What showed in every reading is gone after the first, and anything else after the second. */
#define GOOD_TIME (5 * MINUTE)
#define QUIET_TIME DAY
/* A step is told twice if somebody records a swap that the serial has shown too. */
#define SAME_VISIT HOUR
#define OLDEST_TROUBLE (14 * DAY)
/* Work that nobody announced drops the link, which opens an incident of its own. */
#define LONGEST_WORK HOUR
#define MOST_WORK_FLAPS 4
#define RECENT_TROUBLE (2 * DAY)

static struct repair *latest_of(struct incident *incident)
{
	return &incident->repairs.items[incident->repairs.count - 1];
}

static int64_t trouble_at(const struct incident *incident)
{
	return MAX(incident->last_at, incident->finding_at);
}

static bool awaits_a_cure(const struct incident *incident, int64_t since)
{
	return incident && incident->id[0] && !incident->planned && !incident->verified &&
	       incident_repair_result(incident) != REPAIR_CURED &&
	       (incident->open || trouble_at(incident) >= since);
}

static bool is_the_work_itself(const struct engine_context *context, const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;

	return awaits_a_cure(port->previous, incident->since_at - RECENT_TROUBLE) &&
	       !port->previous->far_restart && incident->flaps &&
	       incident->flaps <= MOST_WORK_FLAPS &&
	       context->now - incident->since_at < LONGEST_WORK &&
	       (!incident->repairs.count ||
		incident->repairs.count == port->previous->repairs.count) &&
	       (incident->planned || incident->symptoms->present &
					     ~port->previous->symptoms->present &
					     (SYMPTOM(GONE) | SYMPTOM(RX_DARK_ALL)));
}

bool repair_follow_far_serial(const struct engine_context *context, struct diagnosis *port,
			      const struct record *record)
{
	const struct transceiver *module = record->far_end.module;
	char serial[sizeof(port->far_serial)];

	TEXT_COPY(serial, module ? module->serial : NULL);
	if (!serial[0] && record->far_end.recabled)
		port->far_serial[0] = '\0';
	if (!serial[0])
		return false;

	/* No optic is swapped under a link that stays up, but a dump of the wrong port may be
	 * pasted. */
	bool may_be_wrong = record->far.source == FAR_PASTED &&
			    port->link->track.changed_at < port->far_serial_at;
	bool is_new = port->far_serial[0] ? !text_equal(port->far_serial, serial)
					  : !!record->far_end.recabled;

	TEXT_COPY(port->far_serial, serial);
	port->far_serial_at = context->now;
	return is_new && !may_be_wrong;
}

void repair_note(const struct engine_context *context, struct diagnosis *port,
		 enum repair_step step, bool by_serial)
{
	struct incident *incident = &port->incident;

	if (is_the_work_itself(context, port))
		incident_resume(context, port);
	step = step_on(step, incident->verdict.kind);
	ARRAY_EACH(repair, incident->repairs)
		if (repair->step == step && context->now - repair->at < SAME_VISIT &&
		    (repair->result == REPAIR_PENDING || repair->by_serial != by_serial))
			return;
	if (!awaits_a_cure(incident, context->now - OLDEST_TROUBLE))
		return;
	if (incident->repairs.count == MAX_REPAIRS)
		ARRAY_REMOVE(incident->repairs, incident->repairs.items);
	incident->repairs.items[incident->repairs.count++] =
		(struct repair){ step,
				 REPAIR_PENDING,
				 context->now,
				 context->stamp.wall,
				 (float)step_chance(&incident->verdict, step),
				 by_serial };
	if (!incident->case_id[0])
		TEXT_COPY(incident->case_id, incident->id);
	incident->bad_samples = 0;
	incident->evidence_closed |= by_serial && step != DO_REPLACE_FAR_OPTIC;
	incident_publish(context, port, incident);
}

static void mark_failed(struct incident *incident)
{
	ARRAY_EACH(repair, incident->repairs)
		repair->result = REPAIR_FAILED;
	incident->verified = false;
}

static void cure(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;

	ARRAY_EACH(repair, incident->repairs)
		if (repair->result == REPAIR_PENDING)
			repair->result =
				repair == latest_of(incident) ? REPAIR_CURED : REPAIR_UNCLEAR;
	incident->open = false;
	incident->evidence_closed = true;
	incident_publish(context, port, incident);
}

/* The step may have cured one fault of two, so the port's own end is looked at afresh. What the far
 * lasers read still holds, unless they are what was replaced. */
static void fail(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;
	CLEANUP(free) struct symptoms *before = must_calloc(1, sizeof(*before));
	uint64_t kept = latest_of(incident)->step == DO_REPLACE_FAR_OPTIC
				? 0
				: FAR_LASER_SYMPTOMS | SYMPTOM(FAR_TX_FINE);

	*before = *incident->symptoms;
	mark_failed(incident);
	if (incident->evidence_closed) {
		incident_continue(context, port);
	} else if (port->has_finding && port->link->track.up) {
		*incident->symptoms = (struct symptoms){};
		incident->evidence_lost = false;
		evidence_begin(context, port);
	}

	struct symptoms *symptoms = incident->symptoms;

	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if ((before->present & kept) >> symptom & 1)
			symptoms->of[symptom] = before->of[symptom];
	symptoms->present |= before->present & kept;
	symptoms->looked |= before->looked & kept;
	symptoms->has_far_reading |= kept && before->has_far_reading;
	incident->open |= port->has_finding;
	incident_publish(context, port, incident);
}

/* A finding takes a while to clear after a cure, but the samples meanwhile do not bear it out. */
static bool shows_trouble(const struct diagnosis *port, int64_t now)
{
	const struct signals *signals = port->signals;
	enum symptom symptom = port->incident.verdict.faults[0].symptom;
	bool shows = signals->fault ||
		     (symptom == SYMPTOM_PCIE_SHORT && pcie_falls_short(port->link)) ||
		     (symptom == SYMPTOM_FEC_OFF && lacks_fec(signals));

	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		shows |= drift_is_borne_out(&signals->drifts[signal], now);
	for (int check = 0; check < CHECK_COUNT; check++)
		shows |= signals->audits[check].holds && signals->audits[check].latest_at == now;
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		shows |= excess_is_borne_out(signals->thresholds.of[metric]);
	for (int kind = 0; kind < BER_GAUGES; kind++)
		shows |= gauge_is_borne_out(&signals->errors, kind,
					    reading_get(signals->latest, METRIC_TEMPERATURE, 0),
					    true, now);
	return shows;
}

void repair_on_sample(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;
	const struct signals *signals = port->signals;
	bool is_pending = incident_repair_result(incident) == REPAIR_PENDING;

	if (!port->link->track.up ||
	    (!is_pending && (!incident->open || incident->is_steady || !port->has_finding)))
		return;

	bool shows = shows_trouble(port, context->now);

	incident->is_steady |= shows;
	if (!is_pending)
		return;
	/* A sample may come without the optic. */
	if (shows || !signals->latest || signals->latest_at == context->now)
		incident->bad_samples = shows ? incident->bad_samples + 1 : 0;

	int64_t settled_at = latest_of(incident)->at + WORK_TIME;
	bool recurs = signals->errors.lost_now > 0 && context->now > settled_at;

	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		recurs |= dips_repeated(&signals->dips[signal], context->now) &&
			  dips_since(&signals->dips[signal], ALL_LANES, settled_at) &&
			  !signals->dips[signal].under_way;
	/* The old optic has shown the same, so one reading of the new one is enough. */
	recurs |= shows && latest_of(incident)->step == DO_REPLACE_OPTIC &&
		  incident->evidence_closed && signals->swap.short_lanes;
	if (recurs || (incident->bad_samples >= BAD_SAMPLES && context->now >= settled_at))
		fail(context, port);
}

void repair_on_verification(const struct engine_context *context, struct diagnosis *port,
			    int64_t since, bool passed)
{
	struct incident *incident = &port->incident;
	bool is_pending = incident_repair_result(incident) == REPAIR_PENDING;

	if (passed && awaits_a_cure(incident, context->now - OLDEST_TROUBLE)) {
		incident->verified = true;
		cure(context, port);
	} else if (!passed && is_pending && since >= latest_of(incident)->at) {
		fail(context, port);
	}
}

static bool has_steady_finding(const struct signals *signals)
{
	ARRAY_EACH(finding, signals->findings)
		if (finding->kind != FINDING_LOST_BLOCKS && finding->kind != FINDING_DIPS &&
		    finding->kind != FINDING_FLAG && finding->kind != FINDING_TRAFFIC)
			return true;
	return false;
}

static void judge_pending(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident;
	const struct link *link = port->link;
	int64_t at = latest_of(incident)->at, up_since = MAX(at, link->track.up_at);

	if (incident->last_at > at + WORK_TIME ||
	    (track_is_failed(&link->track) &&
	     context->now >= MAX(at, link->track.changed_at) + TIME_TO_RETURN)) {
		fail(context, port);
	} else if (!link->track.up) {
		wake_at(context, MAX(at, link->track.changed_at) + TIME_TO_RETURN);
	} else if (context->now >= up_since + QUIET_TIME ||
		   (incident->is_steady && !link->ours.degraded &&
		    !has_steady_finding(port->signals) &&
		    (port->signals->latest ? port->signals->latest_at
					   : port->signals->sampled_at) == context->now &&
		    context->now >= up_since + GOOD_TIME)) {
		cure(context, port);
	} else {
		wake_at(context, up_since + QUIET_TIME);
	}
}

/* A far end's restart, a cause that other ports share, or the work itself. */
static bool is_excused(const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;
	const struct tally_entry *episode = tally_back(&port->link->episodes, 0);

	if (port->previous->repairs.count && incident->flaps &&
	    !track_is_failed(&port->link->track) &&
	    incident->last_at <= latest_of(port->previous)->at + WORK_TIME)
		return true;
	return incident->planned ||
	       (incident->flaps &&
		(!episode || episode->at < incident->since_at || episode->blame != BLAME_LINK));
}

/* The previous incident's step has failed if the link's own trouble is back. Even a cure is taken
 * back, if the same symptom returns within the quiet time. */
static void judge_return(const struct engine_context *context, struct diagnosis *port)
{
	struct incident *incident = &port->incident, *previous = port->previous;
	enum repair_result result = incident_repair_result(previous);
	bool is_pending = result == REPAIR_PENDING;

	if (!is_pending && !(previous->continued && !incident->repairs.count) &&
	    result != REPAIR_CURED)
		return;
	if (is_excused(port)) {
		if (result != REPAIR_CURED && context->now > incident->last_at + EPISODE_GAP &&
		    port->link->track.up && (is_pending || port->has_finding))
			incident_resume(context, port);
		wake_at(context, incident->last_at + EPISODE_GAP + 1);
		return;
	}

	/* The snapshot says what kind of down it is, and other ports may follow. */
	int64_t decided_at = MAX(port->link->undecided_until, incident->since_at + SECOND);

	if (is_pending && incident->flaps &&
	    incident->last_at <= latest_of(previous)->at + WORK_TIME)
		decided_at = MAX(decided_at, latest_of(previous)->at + TIME_TO_RETURN);
	wake_at(context, decided_at);
	if (context->now < decided_at || incident->repairs.count ||
	    !(is_pending ||
	      (result == REPAIR_CURED &&
	       incident->since_at < latest_of(previous)->at + QUIET_TIME &&
	       incident->verdict.faults[0].symptom == previous->verdict.faults[0].symptom)))
		return;
	mark_failed(previous);
	previous->continued = true;
	incident_publish(context, port, previous);
	incident->repairs = previous->repairs;
	TEXT_COPY(incident->case_id, previous->case_id);
	incident_publish(context, port, incident);
}

void repair_update(const struct engine_context *context, struct diagnosis *port)
{
	if (port->previous)
		judge_return(context, port);
	if (incident_repair_result(&port->incident) == REPAIR_PENDING)
		judge_pending(context, port);
}
