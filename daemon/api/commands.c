// SPDX-License-Identifier: GPL-2.0-or-later
/* An operator's commands. Each becomes a record, and is answered by the record that the engine
 * derives from it. */
#include <inttypes.h>

#include "api/call.h"
#include "base/hash.h"
#include "base/text.h"
#include "clock.h"
#include "far/far.h"
#include "recorder.h"
#include "varlink/varlink.h"

static void on_answer(struct call *call, const struct record *record)
{
	if ((record->type == RECORD_ACTION || record->type == RECORD_VERIFICATION) &&
	    text_equal(json_get_text(record->body, "id"), call->subject) &&
	    !text_equal(json_get_text(record->body, "result"), "requested"))
		call_reply(call,
			   json_pack("{so}", record_type_name(record), record_to_json(record)));
}

static void submit(struct call *call, const struct port *port, const char *name, json_t *details)
{
	struct record *command = port_record(port, RECORD_COMMAND, clock_boot());
	int64_t seq = recorder_next_seq(call->manager->recorder);

	snprintf(call->subject, sizeof(call->subject), "%016" PRIx64,
		 hash_bytes(hash_bytes(0, &seq, sizeof(seq)), port->origin.boot_id,
			    strlen(port->origin.boot_id)));
	json_put_text(command->body, "command", name);
	json_put_text(command->body, "id", call->subject);
	json_put_integer(command->body, "uid", call->uid);
	json_object_update(command->body, details);
	call->on_record = on_answer;
	recorder_submit(call->manager, command);
}

/* A port that we degraded is restored as a whole, whichever of its children is named. */
static const struct port *degraded_parent(const struct manager *manager, const struct port *port)
{
	const struct port *parent =
		port->parent_id[0] ? port_by_name(manager, port->parent_id) : NULL;
	CLEANUP(json_decref) json_t *status = must(json_object());

	if (parent)
		engine_describe(manager->engine, &parent->origin, status);
	return text_equal(json_get_text(status, "held_as"), "degrade") ? parent : NULL;
}

void method_restore(struct call *call)
{
	const struct port *port = call_get_port(call);

	if (port)
		submit(call, degraded_parent(call->manager, port) ?: port, "restore", NULL);
}

void method_degrade(struct call *call)
{
	const json_t *lanes = json_object_get(call->parameters, "lanes");
	CLEANUP(json_decref) json_t *details = must(json_object());

	for (size_t i = 0; i < json_array_size(lanes); i++) {
		json_int_t lane = json_integer_value(json_array_get(lanes, i));

		if (lane < 1 || lane > MAX_LANES) {
			call_fail_parameter(call, "lanes");
			return;
		}
	}

	const struct port *port = call_get_port(call);

	if (!port)
		return;
	if (json_array_size(lanes))
		json_put(details, "lanes", json_from_lanes(json_to_lanes(lanes)));
	json_put_flag(details, "force", json_get_flag(call->parameters, "force"));
	submit(call, port, "degrade", details);
}

void method_maintenance(struct call *call)
{
	const char *reason = json_get_text(call->parameters, "reason");
	bool end = json_get_flag(call->parameters, "end");
	CLEANUP(json_decref) json_t *details = must(json_object());
	int64_t now = clock_now().wall, since = now, until = 0;

	if (!call_get_time(call, "since", &since) || !call_get_time(call, "until", &until))
		return;

	/* Readers of the store take every such command for granted, so a bad one is never stored.
	 */
	bool bad_time = until <= since || until > now + MAINTENANCE_AHEAD;

	if (!end && (bad_time || !reason || !*reason || strlen(reason) > MAINTENANCE_MAX_REASON)) {
		call_fail_parameter(call, bad_time ? "until" : "reason");
		return;
	}

	const struct port *port = call_get_port(call);

	if (!port)
		return;
	json_put_flag(details, "end", end);
	if (!end) {
		json_put_time(details, "since", since);
		json_put_time(details, "until", until);
		json_put(details, "reason", json_from_format("%s", reason));
	}
	submit(call, port, "maintenance", details);
}

void method_verify(struct call *call)
{
	json_int_t seconds = json_get_integer(call->parameters, "for_s", 0);
	CLEANUP(json_decref) json_t *details = json_pack("{sI}", "for_s", seconds);

	if (seconds < 1 || seconds > VERIFY_LONGEST / SECOND) {
		call_fail_parameter(call, "for_s");
		return;
	}

	const struct port *port = call_get_port(call);

	if (!port)
		return;
	json_put_flag(details, "new_baseline", json_get_flag(call->parameters, "new_baseline"));
	submit(call, port, "verify", details);
}

static void on_far_end(struct call *call, const struct record *record)
{
	if (record->type == RECORD_FAR_END && text_equal(record->origin.port_id, call->subject))
		call_reply(call, json_pack("{so}", "record", record_to_json(record)));
}

void method_far_end(struct call *call)
{
	const struct port *port = call_get_port(call);
	struct error error;

	if (!port)
		return;

	int r = far_attach(call->manager, port, json_object_get(call->parameters, "reading"),
			   &error);

	if (r < 0) {
		call_fail(call, r, "%s", error.message);
		return;
	}
	TEXT_COPY(call->subject, port->origin.port_id);
	call->on_record = on_far_end;
}
