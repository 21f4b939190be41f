// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests to the daemon, from a rule or an operator, and what becomes of them. */
#include "base/text.h"
#include "engine/state.h"

static struct record *record_of(const struct engine *engine, const struct port_state *port,
				const struct request *request, const char *result, const char *why)
{
	struct record *record = derived_new(engine, port, RECORD_ACTION);
	json_t *body = record->body;

	json_put_text(body, "id", request->id);
	json_put_text(body, "action", action_names[request->action]);
	json_put_text(body, "result", result);
	json_put_text(body, "rule", request->rule);
	json_put_text(body, "why", why ?: request->why);
	json_put_text(body, "undo", request->undo ? action_names[request->undo] : NULL);
	if (request->action == ACTION_DEGRADE)
		json_put(body, "lanes", json_from_lanes(request->lanes));
	if (request->trial)
		json_put_integer(body, "trial", request->trial);
	json_put_flag(body, "force", request->force);
	if (!text_equal(result, "requested"))
		return record;

	int rule = rule_by_name(&engine->policy, request->rule);

	json_put_flag(body, "ignore_rdma", request->ignore_rdma || request->force);
	json_put_flag(body, "resume", request->orphaned);
	if (request->action == ACTION_DEGRADE && port->optic_lanes[0])
		json_put_integer(body, "media_lane_count", port->optic_lanes[0]);
	if (request->action == ACTION_RUN && rule >= 0) {
		json_put_text(body, "command", engine->policy.rules[rule].command);
		if (incident_is_current(engine, port))
			json_put(body, "incident", json_deep_copy(port->incident.told));
	}
	return record;
}

void action_report(const struct engine *engine, const struct port_state *port,
		   const struct request *request, const char *result, const char *why)
{
	derived_emit(engine, record_of(engine, port, request, result, why));
}

static struct request *slot_for(struct port_state *port, enum action action)
{
	return action == ACTION_RUN ? &port->hook : &port->request;
}

bool action_request(const struct engine *engine, struct port_state *port,
		    const struct request *request)
{
	struct obstacle obstacle = request->action == ACTION_RESTORE
					   ? (struct obstacle){}
					   : guard_obstacle(engine, port, request);

	if (obstacle.text[0]) {
		if (!request->rule[0] &&
		    !guard_obstacle(engine, port,
				    &(struct request){ .action = request->action,
						       .lanes = request->lanes,
						       .force = true })
			     .text[0])
			TEXT_APPEND(obstacle.text, "; --force overrides that");
		action_report(engine, port, request, "refused", obstacle.text);
		return false;
	}
	*slot_for(port, request->action) = *request;
	action_report(engine, port, request, "requested", NULL);
	return true;
}

static uint32_t blamed_lanes(const struct engine *engine, const struct port_state *port)
{
	return incident_is_current(engine, port) ? incident_lanes(port) : 0;
}

static struct request request_of(const struct engine *engine, const struct port_state *port,
				 size_t rule_index, enum action action)
{
	const struct rule *rule = &engine->policy.rules[rule_index];
	struct request request = { .action = action, .ignore_rdma = rule->ignore_rdma };
	char kind[2 * RULE_NAME_SIZE];

	TEXT_COPY(request.rule, rule->name);
	TEXT_COPY(request.why, port->rules[rule_index].waiting
				       ? "its RDMA queue pairs have closed"
				       : trigger_describe(engine, port, rule_index).text);
	request.lanes = trigger_measure(engine, port, rule_index, true).lanes
				?: blamed_lanes(engine, port) ?: port->rules[rule_index].blamed;
	snprintf(kind, sizeof(kind), "%s %s", action_names[action], request.rule);
	derived_id(engine, port, kind, request.id);
	return request;
}

static void count_as_tried(struct rule_state *state, enum action action, bool dry)
{
	state->tried = true;
	state->isolates = dry && action != ACTION_RUN;
}

/* warn and drain are always possible, and show in the health alone. */
static void take_from(const struct engine *engine, struct port_state *port, size_t rule_index,
		      const enum action *action)
{
	struct rule_state *state = &port->rules[rule_index];

	for (; *action > ACTION_DRAIN; action++) {
		struct request request = request_of(engine, port, rule_index, *action);
		struct obstacle obstacle = guard_obstacle(engine, port, &request);

		if (obstacle.passes) {
			TEXT_APPEND(obstacle.text, "; draining until there are none");
			state->draining = state->waiting = true;
			state->blamed = request.lanes;
		}
		if (obstacle.text[0])
			action_report(engine, port, &request, "refused", obstacle.text);
		else if (engine->policy.enforce)
			(void)action_request(engine, port, &request);
		else
			action_report(engine, port, &request, "dry-run", NULL);
		if (obstacle.passes)
			return;
		if (!obstacle.text[0]) {
			count_as_tried(state, *action, !engine->policy.enforce);
			break;
		}
	}
	state->waiting = false;
	state->draining |= *action == ACTION_DRAIN;
}

void action_take(const struct engine *engine, struct port_state *port, size_t rule_index)
{
	const enum action *actions = engine->policy.rules[rule_index].actions;

	/* Another rule has just done more than this one would. */
	if (actions[0] != ACTION_RUN && actions[0] != ACTION_DRAIN &&
	    (port->held_by[0] ||
	     (port->request.id[0] && port->request.action == ACTION_ADMIN_DOWN)))
		return;
	/* Whoever looks into the action finds all the flaps that led to it. */
	if (actions[0] > ACTION_DRAIN && port->incident.open &&
	    port->incident.flaps > json_get_integer(port->incident.told, "flaps", 0))
		incident_review(engine, port, true);
	take_from(engine, port, rule_index, actions);
}

void action_excuse(const struct engine *engine, struct port_state *port, size_t rule_index)
{
	struct request request =
		request_of(engine, port, rule_index, engine->policy.rules[rule_index].actions[0]);

	TEXT_APPEND(request.why, ", but those in the start-up grace do not count");
	action_report(engine, port, &request, "refused", NULL);
}

static void go_on_after(const struct engine *engine, struct port_state *port,
			const struct request *request, const char *result)
{
	int index = request->trial ? -1 : rule_by_name(&engine->policy, request->rule);

	if (index < 0 || request->action == ACTION_RESTORE)
		return;

	const enum action *action = engine->policy.rules[index].actions;
	struct rule_state *state = &port->rules[index];

	state->tried = false;
	/* What an observing daemon only noted is left for an enforcing one to do. */
	if (text_equal(result, "dry-run") && engine->recalling && engine->policy.enforce)
		return;
	if (text_equal(result, "dry-run") || text_equal(result, "done")) {
		count_as_tried(state, request->action, text_equal(result, "dry-run"));
		return;
	}
	if (engine->recalling || !state->holds)
		return;
	if (text_equal(result, "interrupted")) {
		/* A rule that still holds then asks again. A hook may have done its work. */
		state->holds = state->tried = request->action == ACTION_RUN;
		return;
	}
	while (*action && *action != request->action)
		action++;
	/* The daemon found queue pairs at the last moment: the guard now knows, and waits. */
	if (*action && !guard_obstacle(engine, port, request).passes)
		action++;
	take_from(engine, port, index, action);
}

static void finish(const struct engine *engine, struct port_state *port, struct request *slot,
		   const char *result, const char *why, json_t *outcome)
{
	struct request request = *slot;
	bool reshapes = request_reshapes(&request);
	bool done = text_equal(result, "done");

	slot->id[0] = '\0';
	if (reshapes && !text_equal(result, "refused") && !text_equal(result, "dry-run"))
		port->reshaped_at = engine->now;
	if (request.action == ACTION_DEGRADE &&
	    (text_equal(result, "failed") || text_equal(result, "rolled-back")))
		port->degrade_failed_at = engine->now;

	/* An operator's restore undoes both, one after the other. */
	if (done && request.undo == ACTION_ADMIN_DOWN && !request.trial && port->degraded.rule[0] &&
	    !engine->recalling) {
		recovery_on_done(engine, port, &request, outcome);
		request.undo = ACTION_DEGRADE;
		request.orphaned = request.recalled = false;
		(void)action_request(engine, port, &request);
		return;
	}

	struct record *record = record_of(engine, port, &request, result, why);

	json_object_update_missing(record->body, outcome);
	derived_emit(engine, record);
	go_on_after(engine, port, &request, result);
	if (done)
		recovery_on_done(engine, port, &request, outcome);
}

static struct request *slot_with(struct port_state *port, const char *id)
{
	if (!id || !*id)
		return NULL;
	return text_equal(port->request.id, id) ? &port->request
	       : text_equal(port->hook.id, id)	? &port->hook
						: NULL;
}

static void on_outcome(const struct engine *engine, struct port_state *port, json_t *body)
{
	const char *id = json_get_text(body, "id"), *result = json_get_text(body, "result");
	struct request *slot = slot_with(port, id);

	if (slot) {
		finish(engine, port, slot,
		       result && !text_equal(result, "requested") ? result : "failed",
		       json_get_text(body, "why"), body);
	} else if (port->held_by[0] && text_equal(id, port->holding.id) &&
		   json_get_text(body, "note")) {
		/* Whether the wire went down too is known only some seconds later. */
		port->request = port->holding;
		finish(engine, port, &port->request, "done", NULL, body);
	}
}

static void recall(const struct engine *engine, struct port_state *port, json_t *body)
{
	const char *result = json_get_text(body, "result") ?: "";
	struct request request = {
		.recalled = true,
		.action = action_by_name(json_get_text(body, "action")),
		.undo = action_by_name(json_get_text(body, "undo")),
		.lanes = json_to_lanes(json_object_get(body, "lanes")),
		.force = json_get_flag(body, "force"),
		.ignore_rdma = json_get_flag(body, "ignore_rdma"),
		.trial = CLAMP(json_get_integer(body, "trial", 0), 0, 1000),
	};
	struct request *slot = slot_with(port, json_get_text(body, "id"));
	int rule = rule_by_name(&engine->policy, json_get_text(body, "rule"));

	TEXT_COPY(request.id, json_get_text(body, "id"));
	TEXT_COPY(request.rule, json_get_text(body, "rule"));
	TEXT_COPY(request.why, json_get_text(body, "why"));
	if (text_equal(result, "requested"))
		*slot_for(port, request.action) = request;
	else if (slot || text_equal(result, "done") || text_equal(result, "dry-run"))
		finish(engine, port, slot ?: &request, result, NULL, body);
	else if (rule >= 0)
		port->rules[rule].blamed = request.lanes;
}

static void degrade_by_hand(const struct engine *engine, struct port_state *port,
			    const json_t *command)
{
	struct request request = {
		.action = ACTION_DEGRADE,
		.lanes = json_to_lanes(json_object_get(command, "lanes")),
		.force = json_get_flag(command, "force"),
		.why = "by an operator",
	};

	if (!request.lanes && blamed_lanes(engine, port) != lanes_in_use(port))
		request.lanes = blamed_lanes(engine, port);
	TEXT_COPY(request.id, json_get_text(command, "id"));
	if (!request.id[0])
		derived_id(engine, port, "degrade", request.id);
	(void)action_request(engine, port, &request);
}

void action_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record)
{
	const char *command =
		record->type == RECORD_COMMAND ? json_get_text(record->body, "command") : NULL;
	const char *change =
		record->type == RECORD_PORT ? json_get_text(record->body, "change") : NULL;

	if (text_equal(command, "maintenance"))
		maintenance_on_command(engine, port, record->body);
	else if (engine->recalling && record->type == RECORD_ACTION)
		recall(engine, port, record->body);
	else if (!engine->recalling && text_equal(command, "restore"))
		recovery_restore(engine, port, record->body);
	else if (!engine->recalling && text_equal(command, "degrade"))
		degrade_by_hand(engine, port, record->body);
	else if (!engine->recalling && record->type == RECORD_OUTCOME)
		on_outcome(engine, port, record->body);

	if (!change)
		return;
	/* A port also turns up again as a split is undone, and then no daemon has stopped. */
	if (text_equal(change, "found") &&
	    (port->request.recalled || !family_is_reshaping(engine, port)))
		port->request.orphaned = port->hook.orphaned = true;
	recovery_on_port(engine, port, record->body);
	/* Other records may be about to overtake this one. */
	if (port->held_by[0] || port->degraded.rule[0] || port->request.id[0] || port->hook.id[0])
		port->review_at = engine->now + CATCH_UP;
}

/* The daemon stopped between asking and hearing back. */
static void reconcile(const struct engine *engine, struct port_state *port)
{
	struct request *request = &port->request;

	if (request_reshapes(request)) {
		/* Only the daemon knows how far it had come. */
		action_report(engine, port, request, "requested", NULL);
		request->orphaned = request->recalled = false;
	} else if (port->link.closed == (request->action == ACTION_ADMIN_DOWN)) {
		finish(engine, port, request, "done", "found done after a restart", NULL);
	} else {
		finish(engine, port, request, "interrupted",
		       "the daemon stopped before it had acted", NULL);
	}
}

void action_update(const struct engine *engine, struct port_state *port)
{
	if (!port->review_at)
		return;
	wake_at(engine, port, port->review_at);
	if (engine->now < port->review_at)
		return;

	port->review_at = 0;
	if (port->request.id[0] && port->request.orphaned && !engine->recalling)
		reconcile(engine, port);
	if (port->hook.id[0] && port->hook.orphaned && !engine->recalling)
		finish(engine, port, &port->hook, "interrupted",
		       "the daemon stopped while the hook ran", NULL);
	recovery_review(engine, port);
}
