// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/stages.h"

static void on_flaps(const struct engine_context *context, struct link *link, int64_t at,
		     int64_t count)
{
	incident_add_flaps(context, &((struct port_stages *)link)->diagnosis, at, count);
}

struct port_stages *stages_new(const struct engine_context *context, struct host *host,
			       const struct origin *origin)
{
	struct port_stages *port = must_calloc(1, sizeof(*port));

	link_init(context, &port->link, on_flaps);
	port->link.origin = *origin;
	port->host = host;
	signals_init(&port->signals, &port->link, &host->signals);
	port->diagnosis = (struct diagnosis){ &host->diagnoses, &port->link, &port->signals,
					      .outage.published_at = LONG_AGO };
	port->policy = (struct port_policy){ &port->link,
					     &port->signals,
					     &port->diagnosis,
					     &host->policies,
					     .postponed_until = LONG_AGO,
					     .notice.done_at = LONG_AGO,
					     .degrade_failed_at = LONG_AGO };
	rules_adopt(context, &port->policy, NULL);
	ARRAY_ADD(host->signals, &port->signals);
	ARRAY_ADD(host->diagnoses.ports, &port->diagnosis);
	ARRAY_ADD(host->policies, &port->policy);
	return map_obtain(&host->ports, origin_key(origin))->value = port;
}

static void stages_free(void *pointer)
{
	struct port_stages *port = pointer;

	link_clear(&port->link);
	signals_clear(&port->signals);
	diagnosis_clear(&port->diagnosis);
	verify_abandon(&port->policy);
	json_decref(port->policy.last_published);
	json_decref(port->policy.notice.told);
	free(port);
}

void stages_remove(struct port_stages *port)
{
	struct host *host = port->host;
	size_t index = 0;

	ARRAY_EACH(other, host->policies) {
		index = *other == &port->policy ? (size_t)(other - host->policies.items) : index;
		if ((*other)->parent == &port->policy) {
			(*other)->parent = NULL;
			(*other)->link->parent = NULL;
		}
	}
	ARRAY_REMOVE(host->policies, host->policies.items + index);
	ARRAY_REMOVE(host->signals, host->signals.items + index);
	ARRAY_REMOVE(host->diagnoses.ports, host->diagnoses.ports.items + index);
	stages_free(map_remove(&host->ports, origin_key(&port->link.origin)));
}

void host_free(void *pointer)
{
	struct host *host = pointer;

	map_clear(&host->ports, stages_free);
	free(host->signals.items);
	free(host->diagnoses.ports.items);
	free(host->policies.items);
	free(host);
}

static void follow_split(const struct engine_context *context, struct port_stages *port,
			 const struct port_record *record)
{
	struct port_stages *parent = map_get(&port->host->ports, record->parent);
	bool inherits = split_on_port(context, &port->link, record, parent ? &parent->link : NULL);

	parent = (struct port_stages *)port->link.parent;
	port->policy.parent = parent ? &parent->policy : NULL;
	if (!parent || !inherits)
		return;
	signals_inherit(&port->signals, &parent->signals);
	port->diagnosis.reads_rationed = false;
	rules_start_afresh(context, &port->policy, true);
}

/* What both pipelines do with a record. None of it asks anything of the daemon. */
static void follow(const struct engine_context *context, struct port_stages *port,
		   const struct record *record, int64_t at)
{
	enum repair_step step = DO_NONE;

	link_on_record(context, &port->link, record, at);
	if (record->type == RECORD_PORT)
		follow_split(context, port, &record->port);

	if (record->type == RECORD_FAR_END &&
	    repair_follow_far_serial(context, &port->diagnosis, record))
		step = DO_REPLACE_FAR_OPTIC;
	if (step || (record->type == RECORD_COMMAND && record->command.did == DO_REPLACE_FAR_OPTIC))
		swap_far_optic(&port->signals);
	if (signals_on_record(context, &port->signals, record)) {
		port->diagnosis.reads_rationed = false;
		recovery_on_new_optic(context, &port->policy);
		step = DO_REPLACE_OPTIC;
	}
	/* What the new far optic reads is no evidence of what was wrong. */
	if (step && context->emit)
		repair_note(context, &port->diagnosis, step, true);

	evidence_on_record(context, &port->diagnosis, record, at);
	incident_follow_jobs(context, &port->diagnosis, record);
	if (record->type == RECORD_LINK_DOWN)
		correlation_add_hosts(context, &port->diagnosis, record->link.other_hosts);
	if (record->type == RECORD_LINK_UP)
		outage_on_link_up(&port->diagnosis, record->link.timing, at);

	if (record->type == RECORD_SAMPLE && record->parts[PART_LOCAL])
		trigger_on_sample(context, &port->policy, record->parts[PART_LOCAL]);
	else if (record->type == RECORD_GUARD)
		guard_on_record(&port->policy, &record->guard);
	else if (record->type == RECORD_PORT)
		outcome_on_port(context, &port->policy, record->port.change);
	else if (record->type == RECORD_GAP && record->gap.lost == LOST_POLICY_STATE)
		port->policy.state_lost_at = (maybe_time)KNOWN(context->now);
}

static void live_take(const struct engine_context *context, struct port_stages *port,
		      const struct record *record, int64_t at)
{
	follow(context, port, record, at);
	if (record->type == RECORD_LINK_UP)
		blame_on_link_up(context, &port->diagnosis, at);
	evidence_renew(context, &port->diagnosis, record);
	verify_on_record(context, &port->policy, record);
	if (record->type == RECORD_SAMPLE && record->parts[PART_LOCAL])
		repair_on_sample(context, &port->diagnosis);
	else if (record->type == RECORD_COMMAND)
		command_on_record(context, &port->policy, &record->command);
	else if (record->type == RECORD_OUTCOME)
		outcome_on_record(context, &port->policy, &record->outcome);
}

static void update_link(const struct engine_context *context, struct link *link)
{
	link_update(context, link);
	/* Health overlooks the first second of an outage. */
	if (!link->track.up)
		wake_at(context, link->track.changed_at + SECOND);
	/* And the capacity, the first moments of a split or a join. */
	wake_at(context, (link->parent ?: link)->ours.reshaped_at + RESHAPE_TIME);
	if (link->ours.degraded)
		wake_at(context, context->caught_up_at);
}

/* A verify that passes, or a hold that ends, clears findings and rules. So those come first. */
static void live_update(const struct engine_context *context, struct port_stages *port)
{
	wake_at(context, port->silent_until);
	if (port->silent_until && context->now >= port->silent_until) {
		port->silent_until = 0;
		presence_on_silence(context, &port->link);
	}
	update_link(context, &port->link);
	if (outcome_review_is_due(context, &port->policy)) {
		outcome_settle_orphans(context, &port->policy);
		recovery_review(context, &port->policy);
	}
	verify_update(context, &port->policy);
	recovery_update(context, &port->policy);

	signals_update(context, &port->signals);
	if (incident_follow_findings(&port->diagnosis))
		incident_open_for_finding(context, &port->diagnosis);
	blame_update(context, &port->diagnosis);
	repair_update(context, &port->diagnosis);
	incident_update(context, &port->diagnosis, true);
	rules_update(context, &port->policy, action_take);
	notice_update(context, &port->policy);
	health_update(context, &port->policy);
	if (outage_follow(context, &port->diagnosis))
		PUBLISH(context, &port->link.origin, RECORD_OUTAGE,
			.outage = outage_estimate(context, &port->diagnosis));
}

static void recall_take(const struct engine_context *context, struct port_stages *port,
			const struct record *record, int64_t at)
{
	if (record->type == RECORD_HEALTH)
		health_recall(context, &port->policy, &record->health);
	else if (record->type == RECORD_INCIDENT)
		incident_recall(context, &port->diagnosis, &record->incident);
	else if (record->type == RECORD_BASELINE)
		signals_take_baseline(&port->signals, &record->baseline);

	follow(context, port, record, at);

	if (record->type == RECORD_ACTION)
		outcome_recall(context, &port->policy, &record->action);
	else if (record->type == RECORD_VERIFICATION && record->verification.result == VERIFY_PASS)
		recovery_on_pass(context, &port->policy, &record->verification);
	else if (record->type == RECORD_COMMAND && record->command.command == COMMAND_MAINTENANCE)
		command_maintenance(context, &port->policy, &record->command);
}

static void recall_update(const struct engine_context *context, struct port_stages *port)
{
	update_link(context, &port->link);
	if (outcome_review_is_due(context, &port->policy))
		recovery_review(context, &port->policy);

	signals_update(context, &port->signals);
	(void)incident_follow_findings(&port->diagnosis);
	blame_update(context, &port->diagnosis);
	incident_update(context, &port->diagnosis, false);
	rules_update(context, &port->policy, NULL);
	notice_follow(context, &port->policy);
	(void)outage_follow(context, &port->diagnosis);

	/* The earlier run has counted those flaps, and has dealt with that optic. */
	port->link.flaps_total = 0;
	port->policy.has_new_optic = false;
}

const struct engine_pipeline live_pipeline = { live_take, live_update };
const struct engine_pipeline recall_pipeline = { recall_take, recall_update };
