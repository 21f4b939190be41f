// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests to change a port, their results, and which ports are down because of us. */
#include "engine/state.h"
#include "model/text.h"

static void report(const struct engine *engine, const struct port_state *port,
		   const struct request *request, const char *result, const char *why)
{
	struct record *record = derived_new(engine, port, RECORD_ACTION);

	json_put_text(record->body, "id", request->id);
	json_put_text(record->body, "action", action_names[request->action]);
	json_put_text(record->body, "result", result);
	json_put_text(record->body, "rule", request->rule);
	json_put_text(record->body, "why", why ?: request->why);
	derived_emit(engine, record);
}

static struct request request_of(const struct engine *engine, const struct port_state *port,
				 size_t rule_index, enum action action)
{
	struct request request = { .action = action };
	char kind[2 * RULE_NAME_SIZE];

	TEXT_COPY(request.rule, engine->policy.rules[rule_index].name);
	rule_explain(engine, port, rule_index, request.why, sizeof(request.why));
	snprintf(kind, sizeof(kind), "%s %s", action_names[action], request.rule);
	derived_id(engine, port, kind, request.id);
	return request;
}

static const char *obstacle_to(const struct port_state *port, enum action action)
{
	if (action == ACTION_DEGRADE)
		return "zeroflapd has no way to degrade a port";
	if (port->link.absent)
		return "the port is gone";
	if (port->link.elsewhere)
		return "the port is in another network namespace";
	if (port->link.closed)
		return "the port is already down";
	return port->request.id[0] ? "another action is under way" : NULL;
}

void action_take(const struct engine *engine, struct port_state *port, size_t rule_index)
{
	/* warn and drain are always possible, and show in the health alone. */
	for (const enum action *action = engine->policy.rules[rule_index].actions;
	     *action > ACTION_DRAIN; action++) {
		struct request request = request_of(engine, port, rule_index, *action);
		const char *obstacle = obstacle_to(port, *action);

		report(engine, port, &request,
		       obstacle			? "refused"
		       : engine->policy.enforce ? "requested"
						: "dry-run",
		       obstacle);
		if (obstacle)
			continue;
		if (engine->policy.enforce)
			port->request = request;
		return;
	}
}

void action_excuse(const struct engine *engine, struct port_state *port, size_t rule_index)
{
	struct request request =
		request_of(engine, port, rule_index, engine->policy.rules[rule_index].actions[0]);

	TEXT_APPEND(request.why, ", but those in the start-up grace do not count");
	report(engine, port, &request, "refused", NULL);
}

static void release(const struct engine *engine, struct port_state *port)
{
	port->held_by[0] = '\0';
	rules_start_afresh(engine, port);
}

static void finish(const struct engine *engine, struct port_state *port, const char *result,
		   const char *why)
{
	struct request request = port->request;

	port->request.id[0] = '\0';
	report(engine, port, &request, result, why);
	if (text_equal(result, "done") && request.action == ACTION_ADMIN_DOWN)
		TEXT_COPY(port->held_by, request.rule);
	else if (text_equal(result, "done"))
		release(engine, port);
}

/* An operator's command acts in either mode, but undoes only what we did. */
static void restore(const struct engine *engine, struct port_state *port, const char *id)
{
	struct request request = { .action = ACTION_RESTORE };
	const char *obstacle = port->request.id[0] ? "another action is under way" : NULL;

	TEXT_COPY(request.id, id);
	if (!request.id[0])
		derived_id(engine, port, "restore", request.id);
	if (port->link.closed && !port->held_by[0])
		obstacle = "somebody else took the port down; use \"ip link set up\"";
	else if (port->held_by[0] && (port->link.absent || port->link.elsewhere))
		obstacle = obstacle_to(port, ACTION_RESTORE);

	if (obstacle) {
		report(engine, port, &request, "refused", obstacle);
	} else if (port->held_by[0]) {
		port->request = request;
		report(engine, port, &request, "requested", NULL);
	} else {
		release(engine, port);
		report(engine, port, &request, "done",
		       "the port was not held down; its rules count afresh");
	}
}

/* The daemon stopped between asking and hearing back, so go by the state of the port. */
static void reconcile(const struct engine *engine, struct port_state *port)
{
	if (port->link.closed == (port->request.action == ACTION_ADMIN_DOWN)) {
		finish(engine, port, "done", "found done after a restart");
		return;
	}
	finish(engine, port, "interrupted", "the daemon stopped before it had acted");
	/* A rule that still holds then asks again. */
	for (size_t i = 0; i < engine->policy.rule_count; i++)
		if (text_equal(engine->policy.rules[i].name, port->request.rule))
			port->rules[i].holds = false;
}

static void recall(const struct engine *engine, struct port_state *port, const json_t *body)
{
	const char *result = json_get_text(body, "result");
	struct request request = { .action = action_by_name(json_get_text(body, "action")) };

	if (text_equal(result, "refused") || text_equal(result, "dry-run"))
		return;
	TEXT_COPY(request.id, json_get_text(body, "id"));
	TEXT_COPY(request.rule, json_get_text(body, "rule"));
	TEXT_COPY(request.why, json_get_text(body, "why"));
	port->request = request;
	if (!text_equal(result, "requested"))
		finish(engine, port, result, NULL);
}

void action_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record)
{
	const json_t *body = record->body;
	const char *id = json_get_text(body, "id");
	const char *change = record->type == RECORD_PORT ? json_get_text(body, "change") : NULL;

	if (engine->recalling) {
		if (record->type == RECORD_ACTION)
			recall(engine, port, body);
	} else if (record->type == RECORD_COMMAND &&
		   text_equal(json_get_text(body, "command"), "restore")) {
		restore(engine, port, id);
	} else if (record->type == RECORD_OUTCOME && port->request.id[0] &&
		   text_equal(id, port->request.id)) {
		finish(engine, port, json_get_text(body, "result") ?: "failed",
		       json_get_text(body, "why"));
	}

	if (text_equal(change, "found"))
		port->request.orphaned = true;
	/* A person's "ip link set up" wins. Other records may be about to be overtaken. */
	if (text_equal(change, "admin") && !port->link.closed && port->held_by[0])
		release(engine, port);
	else if (change && (port->held_by[0] || port->request.id[0]))
		port->review_at = engine->now + CATCH_UP;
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
	if (port->held_by[0] && !port->link.closed && !port->link.absent)
		release(engine, port);
}
