// SPDX-License-Identifier: GPL-2.0-or-later
/* Which ports are down or apart because of us, and their ways back. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/state.h"

#define LONGEST_BACK_OFF (7 * DAY)

static void schedule_trial(const struct engine *engine, struct port_state *port)
{
	int64_t first = engine->policy.trial_after_us;

	port->trial.running = false;
	port->trial.due_at =
		engine->now +
		MAX(MIN(first << MIN(port->trial.attempts, 20), LONGEST_BACK_OFF), first);
}

static void release(const struct engine *engine, struct port_state *port)
{
	port->held_by[0] = port->hold_note[0] = '\0';
	port->trial = (struct trial){};
	port->degrade_failed_at = LONG_AGO;
	rules_start_afresh(engine, port, true);
}

static void make_whole(const struct engine *engine, struct port_state *port)
{
	port->degraded = (struct degraded){};
	for (size_t i = 0; i < engine->port_count; i++)
		if (engine->ports[i]->parent == port)
			release(engine, engine->ports[i]);
}

static void on_degraded(const struct engine *engine, struct port_state *port,
			const struct request *request, const json_t *outcome)
{
	port->degraded = (struct degraded){
		.lanes = request->lanes,
		.capacity_mbps = CLAMP(json_get_integer(outcome, "capacity_mbps", 0), 0, INT32_MAX),
		.full_mbps = CLAMP(json_get_integer(outcome, "full_mbps", port->link.speed_mbps), 0,
				   INT32_MAX),
	};
	TEXT_COPY(port->degraded.rule, request->rule[0] ? request->rule : "operator");
	TEXT_COPY(port->degraded.mode, json_get_text(outcome, "mode"));
	/* What was wrong has been taken out of the link. */
	readings_forget_findings(&port->readings);
	rules_start_afresh(engine, port, true);
}

void recovery_on_done(const struct engine *engine, struct port_state *port,
		      const struct request *request, const json_t *outcome)
{
	if (request->action == ACTION_ADMIN_DOWN) {
		TEXT_COPY(port->held_by, request->rule);
		TEXT_COPY(port->hold_note, json_get_text(outcome, "note"));
		port->holding = *request;
		port->trial.attempts = request->trial;
		schedule_trial(engine, port);
	} else if (request->action == ACTION_DEGRADE) {
		on_degraded(engine, port, request, outcome);
	} else if (request->action == ACTION_RESTORE) {
		release(engine, port);
		if (request->undo == ACTION_DEGRADE)
			make_whole(engine, port);
		port->trial = (struct trial){ .running = request->trial,
					      .attempts = request->trial,
					      .due_at = engine->now };
		TEXT_COPY(port->trial.rule, request->rule);
	}
}

static const char *restore_obstacle(const struct port_state *port, enum action undo)
{
	if (port->request.id[0])
		return "another action is under way";
	if (undo != ACTION_ADMIN_DOWN)
		return !undo && port->link.closed && !port->link.absent
			       ? "somebody else took the port down; use \"ip link set up\""
			       : NULL;
	return port->link.absent      ? "the port is gone"
	       : port->link.elsewhere ? "the port is in another network namespace"
				      : NULL;
}

enum action hold_of(const struct port_state *port)
{
	return port->held_by[0]		? ACTION_ADMIN_DOWN
	       : port->degraded.rule[0] ? ACTION_DEGRADE
					: ACTION_NONE;
}

/* An operator's command acts in either mode, but undoes only what we did. */
void recovery_restore(const struct engine *engine, struct port_state *port, const json_t *command)
{
	if (!port->held_by[0] && port->parent && port->parent->degraded.rule[0])
		port = port->parent;

	/* There is nothing left to open. */
	if (port->link.absent && !port->request.id[0])
		port->held_by[0] = '\0';

	struct request request = { .action = ACTION_RESTORE,
				   .undo = hold_of(port),
				   .ignore_rdma = true };
	const char *obstacle = restore_obstacle(port, request.undo);

	TEXT_COPY(request.id, json_get_text(command, "id"));
	TEXT_COPY(request.why, json_get_text(command, "why"));
	if (!request.id[0])
		derived_id(engine, port, "restore", request.id);

	if (obstacle) {
		action_report(engine, port, &request, "refused", obstacle);
	} else if (request.undo) {
		(void)action_request(engine, port, &request);
	} else {
		release(engine, port);
		action_report(engine, port, &request, "done",
			      "the port was not held down; its rules are cleared");
	}
}

/* A person's "ip link set up" wins. */
void recovery_on_port(const struct engine *engine, struct port_state *port, const json_t *body)
{
	if (text_equal(json_get_text(body, "change"), "admin") && !port->link.closed &&
	    port->held_by[0] && !(port->request.id[0] && port->request.trial))
		release(engine, port);
}

void recovery_review(const struct engine *engine, struct port_state *port)
{
	if (port->request.id[0])
		return;
	if (port->held_by[0] && !port->link.closed && !port->link.absent)
		release(engine, port);
	/* A reboot or a person has made it whole. */
	if (port->degraded.rule[0] && !family_is_reshaping(engine, port) && port->link.up &&
	    port->link.speed_at > port->reshaped_at &&
	    port->link.speed_mbps >= port->degraded.full_mbps) {
		make_whole(engine, port);
		release(engine, port);
	}
}

void recovery_on_new_optic(const struct engine *engine, struct port_state *port)
{
	for (struct port_state *own = port; own; own = own == port ? port->parent : NULL) {
		rules_start_afresh(engine, own, false);
		own->trial = (struct trial){ .due_at = NEVER };
		own->incident.sealed = true;
		own->degrade_failed_at = LONG_AGO;
		own->wants_restore = hold_of(own) && !engine->recalling;
	}
}

void recovery_on_verified(const struct engine *engine, struct port_state *port, bool passed,
			  bool of_trial)
{
	struct request request = { .action = ACTION_ADMIN_DOWN, .trial = port->trial.attempts };
	int rule = rule_by_name(&engine->policy, port->trial.rule);

	if (passed) {
		release(engine, port);
		port->incident.sealed = true;
	} else if (of_trial && port->trial.running && port->link.closed) {
		port->trial = (struct trial){};
	} else if (of_trial && port->trial.running && !engine->recalling) {
		/* If a guard refuses, the port stays on trial, and drained. */
		TEXT_COPY(request.rule, port->trial.rule);
		TEXT_APPEND(request.why, "trial %" PRId64 " did not pass", request.trial);
		derived_id(engine, port, "trial", request.id);
		request.ignore_rdma = rule >= 0 && engine->policy.rules[rule].ignore_rdma;
		if (!engine->policy.enforce)
			action_report(engine, port, &request, "dry-run", NULL);
		if (!engine->policy.enforce || !action_request(engine, port, &request))
			port->trial.due_at = engine->now + engine->policy.trial_length_us;
	}
}

static void begin_trial(const struct engine *engine, struct port_state *port)
{
	struct request request = { .action = ACTION_RESTORE,
				   .undo = ACTION_ADMIN_DOWN,
				   .trial = ++port->trial.attempts };

	/* For the case that this fails. */
	schedule_trial(engine, port);
	TEXT_COPY(request.rule, port->held_by);
	TEXT_APPEND(request.why, "trial %" PRId64 ", for %s", request.trial,
		    duration_format(engine->policy.trial_length_us).text);
	derived_id(engine, port, "trial", request.id);
	(void)action_request(engine, port, &request);
}

void recovery_update(const struct engine *engine, struct port_state *port)
{
	if (engine->recalling || port->request.id[0])
		return;
	if (port->wants_restore) {
		CLEANUP(json_decref)
		json_t *command = json_pack("{ss}", "why", "it has a new optic");

		port->wants_restore = false;
		/* What an operator split stays so. */
		if (engine->policy.enforce && hold_of(port) &&
		    (port->held_by[0] || !text_equal(port->degraded.rule, "operator")))
			recovery_restore(engine, port, command);
		return;
	}
	if (port->trial.running)
		wake_at(engine, port, port->trial.due_at);
	if (port->trial.running && engine->now >= port->trial.due_at && !verify_has_trial(port))
		verify_begin(engine, port, NULL, engine->policy.trial_length_us, false, true);
	if (!port->held_by[0] || !engine->policy.enforce || !engine->policy.trial_after_us ||
	    restore_obstacle(port, ACTION_ADMIN_DOWN))
		return;

	int64_t due = MAX(port->trial.due_at, engine->caught_up_at + CATCH_UP);

	wake_at(engine, port, due);
	if (engine->now >= due)
		begin_trial(engine, port);
}
