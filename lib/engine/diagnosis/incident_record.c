// SPDX-License-Identifier: GPL-2.0-or-later
/* An incident as its record has it. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"
#include "model/job.h"

/* A far reading tells something about these causes, and is worth asking for at these odds. */
#define SEEN_FROM_AFAR (SIDE_BIT(SIDE_FAR_END) | 1U << CAUSE_TRANSMITTER)
#define WORTH_ASKING 0.2

static bool lasts(const struct diagnosis *port, const struct incident *incident)
{
	return incident == &port->incident && incident->open &&
	       (port->has_finding || track_is_failed(&port->link->track));
}

bool incident_wants_far(const struct diagnosis *port, const struct incident *incident)
{
	const struct verdict *verdict = &incident->verdict;

	return lasts(port, incident) && !kind_is_cable(verdict->kind) && !incident->evidence_lost &&
	       (!incident->symptoms->has_far_reading ||
		incident->symptoms->present & SYMPTOM(FAR_LANES_UNKNOWN)) &&
	       verdict_odds_of(verdict, SEEN_FROM_AFAR) >= WORTH_ASKING &&
	       verdict_odds_of(verdict, SIDE_BIT(SIDE_FAR_END)) < NEARLY_SURE;
}

static void add_evidence(const struct incident *incident, struct incident_record *record)
{
	const struct symptoms *symptoms = incident->symptoms;

	record->evidence = must(json_array());
	record->against = must(json_array());
	if (incident->flaps)
		json_add_text(record->evidence, "%" PRId64 " unplanned down%s", incident->flaps,
			      text_plural((double)incident->flaps));
	else if (!symptoms->present && incident->first_finding.text[0])
		json_add_text(record->evidence, "%s", incident->first_finding.text);
	if (incident->host_downs)
		json_add_text(record->evidence,
			      "the %s caused %" PRId64 " of the downs, which this link is not "
			      "charged with",
			      symptoms->present & SYMPTOM(NO_MANAGER) ? "fabric" : "host",
			      incident->host_downs);
	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if (symptoms->present >> symptom & 1)
			json_add_text(verdict_is_against(&incident->verdict, symptom)
					      ? record->against
					      : record->evidence,
				      "%s", symptoms->of[symptom].text);
	if (incident->verdict.counted & LOSS_SYMPTOMS && !kind_is_cable(incident->verdict.kind) &&
	    !((symptoms->present | symptoms->looked) & FAR_LASER_SYMPTOMS))
		json_add_text(record->against,
			      "no reading of the far end says whether it was sending");
	if (symptoms->looked & ~symptoms->present & SYMPTOM(FAR_ERRORS))
		json_add_text(record->evidence, "the far port counts no errors in what we send");
	if (incident->driver_reason[0])
		json_add_text(record->evidence, "the driver said: %s", incident->driver_reason);
	if (incident->firmware_reason[0])
		json_add_text(record->evidence, "the NIC's firmware said: %s",
			      incident->firmware_reason);
	if (incident->firmware_last_down[0])
		json_add_text(record->evidence, "the NIC's firmware said of the last down: %s",
			      incident->firmware_last_down);
}

static json_t *describe_repairs(const struct repairs *repairs)
{
	json_t *list = repairs->count ? must(json_array()) : NULL;

	ARRAY_EACH(repair, *repairs) {
		json_t *entry = must(json_object());

		json_put_text(entry, "did", code_name(&repair_step_codes, repair->step));
		json_put_time(entry, "time", repair->wall);
		json_put_number(entry, "chance", round(100.0 * repair->chance) / 100);
		json_put_text(entry, "result", code_name(&repair_result_codes, repair->result));
		json_put_flag(entry, "by_serial", repair->by_serial);
		json_array_append_new(list, entry);
	}
	return list;
}

struct incident_record *incident_describe(const struct engine_context *context,
					  const struct diagnosis *port,
					  const struct incident *incident)
{
	const struct incident_record *stored =
		incident->evidence_lost ? incident->last_published : NULL;
	const struct repairs *repairs = &incident->repairs;

	if (stored && !repairs->count && !incident->verified)
		return codec_clone(&incident_schema, stored);

	struct incident_record *record = codec_clone(
		&incident_schema,
		&(struct incident_record){
			.id = incident->id,
			.since = KNOWN(incident->since_wall),
			.until = stored ? stored->until
					: (maybe_time)KNOWN(
						  wall_time_of(context, incident->last_at)),
			.flaps = KNOWN(incident->flaps),
			.common_cause = incident->common_cause,
			.module = stored ? stored->module : incident->module,
			.far_module = stored ? stored->far_module : incident->far_module,
			.evidence = stored ? stored->evidence : NULL,
			.against = stored ? stored->against : NULL,
			.ports = stored ? stored->ports : NULL,
			.case_id = incident->case_id,
			.verified = incident->verified });
	struct outlook outlook = { port->link->origin.port, lasts(port, incident),
				   incident->verified, FAR_IS_NO_HELP, port->link->is_captured };

	if (incident_wants_far(port, incident))
		outlook.far =
			incident->symptoms->has_far_reading ? FAR_LANES_WOULD_HELP : FAR_WOULD_HELP;
	if (!stored)
		add_evidence(incident, record);
	verdict_to_record(&incident->verdict, record);
	steps_to_record(&incident->verdict, repairs, outlook, record);
	record->worst = worst_to_json(incident);
	record->repairs = describe_repairs(repairs);
	if (incident_repair_result(incident) == REPAIR_CURED)
		record->cured_by = repairs->items[repairs->count - 1].step;
	return record;
}

void incident_from_record(const struct engine_context *context, struct incident *incident,
			  const struct incident_record *record)
{
	struct repairs *repairs = &incident->repairs;

	TEXT_COPY(incident->id, record->id ?: "?");
	TEXT_COPY(incident->common_cause, record->common_cause);
	TEXT_COPY(incident->case_id, record->case_id);
	incident->open = !record->closed;
	incident->planned = record->planned;
	incident->far_restart = record->far_restart;
	incident->continued = record->continued;
	incident->verified = record->verified;
	incident->evidence_closed |= record->cured_by || record->verified;
	incident->is_steady |=
		json_array_size(record->worst) && (!record->flaps.value || !record->closed);
	worst_from_json(incident, record->worst);
	(void)jobs_merge(&incident->jobs, record->jobs);

	repairs->count = 0;
	JSON_EACH(entry, record->repairs) {
		struct repair repair = {
			.step = code_by_name(&repair_step_codes, json_get_text(entry, "did")),
			.result =
				code_by_name(&repair_result_codes, json_get_text(entry, "result")),
			.wall = json_get_time(entry, "time", context->stamp.wall),
			.chance = (float)fmin(fmax(json_get_number(entry, "chance"), 0), 1),
			.by_serial = json_get_flag(entry, "by_serial")
		};

		repair.at = engine_time_of(context, repair.wall);
		if (repair.step && repair.result && repairs->count < MAX_REPAIRS)
			repairs->items[repairs->count++] = repair;
	}
	incident->verdict = verdict_from_record(record);
	verdict_weigh(&incident->verdict, context->priors,
		      record->module ? record->module->part : NULL, repairs);
	incident->published_verdict = incident->verdict;
	incident->weighed = 0;
	incident->evidence_lost =
		!incident->open || (incident->verdict.causes && !incident->symptoms->present);
	incident->published_symptoms = incident->symptoms->present;
	codec_free(&incident_schema, incident->last_published);
	incident->last_published = codec_clone(&incident_schema, record);
}
