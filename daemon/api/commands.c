// SPDX-License-Identifier: GPL-2.0-or-later
/* An operator's commands. Each becomes a record, and is answered by the record that the engine
 * derives from it. A repair is answered by its own, since its result takes a while. */
#include <inttypes.h>

#include "api/call.h"
#include "base/hash.h"
#include "base/text.h"
#include "sources/far_end.h"
#include "timeline/maintenance.h"
#include "varlink/varlink.h"

static void on_answer(struct call *call, const struct record *record)
{
	const char *id = NULL;

	if (record->type == RECORD_VERIFICATION)
		id = record->verification.id;
	else if (record->type == RECORD_ACTION && record->action.result != RESULT_REQUESTED)
		id = record->action.id;
	else if (record->type == RECORD_COMMAND && record->command.command == COMMAND_REPAIR)
		id = record->command.id;
	if (text_equal(id, call->subject))
		call_reply(call,
			   json_pack("{so}", record_type_name(record), record_to_json(record)));
}

/* `port` is NULL if the call has ended for want of one. */
static void submit(struct call *call, const struct port *port, struct command_record command)
{
	if (!port)
		return;

	int64_t seq = recorder_next_seq(port->ports->recorder);

	snprintf(call->subject, sizeof(call->subject), "%016" PRIx64,
		 hash_bytes(hash_bytes(0, &seq, sizeof(seq)), port->origin.boot_id,
			    strlen(port->origin.boot_id)));
	command.id = call->subject;
	command.uid = (maybe_integer)KNOWN(call->uid);
	call->on_record = on_answer;
	PORT_SUBMIT(port, RECORD_COMMAND, clock_boot(), .command = command);
}

void method_restore(struct call *call)
{
	const struct port *port = call_get_port(call);
	const struct port *parent = port ? port_by_id(port->ports, port->parent_id) : NULL;

	/* A port that we degraded is restored as a whole, whichever of its children is named. */
	if (parent && engine_hold(port->ports->recorder->engine, &parent->origin) == ACTION_DEGRADE)
		port = parent;
	submit(call, port, (struct command_record){ .command = COMMAND_RESTORE });
}

void method_degrade(struct call *call)
{
	const json_t *lanes = json_object_get(call->parameters, "lanes");
	struct command_record command = { .command = COMMAND_DEGRADE,
					  .lanes = json_to_lanes(lanes),
					  .force = json_get_flag(call->parameters, "force") };

	for (size_t i = 0; i < json_array_size(lanes); i++) {
		json_int_t lane = json_integer_value(json_array_get(lanes, i));

		if (lane < 1 || lane > MAX_LANES) {
			call_fail_parameter(call, "lanes");
			return;
		}
	}
	submit(call, call_get_port(call), command);
}

void method_maintenance(struct call *call)
{
	const char *reason = json_get_text(call->parameters, "reason") ?: "";
	CLEANUP(json_decref) json_t *printable = json_from_format("%s", reason);
	int64_t now = clock_now().wall, since = now, until = 0;

	if (!call_get_time(call, "since", &since) || !call_get_time(call, "until", &until))
		return;

	/* Readers of the store trust every such command, so a bad one is never stored. */
	if (json_get_flag(call->parameters, "end"))
		submit(call, call_get_port(call),
		       (struct command_record){ .command = COMMAND_MAINTENANCE, .end = true });
	else if (until <= since || until > now + MAINTENANCE_AHEAD)
		call_fail_parameter(call, "until");
	else if (!*reason || strlen(reason) > MAINTENANCE_MAX_REASON)
		call_fail_parameter(call, "reason");
	else
		submit(call, call_get_port(call),
		       (struct command_record){ .command = COMMAND_MAINTENANCE,
						.since = KNOWN(since),
						.until = KNOWN(until),
						.reason = json_string_value(printable) });
}

void method_repair(struct call *call)
{
	enum repair_step did =
		code_by_name(&repair_step_codes, json_get_text(call->parameters, "did"));

	if (did)
		submit(call, call_get_port(call),
		       (struct command_record){ .command = COMMAND_REPAIR, .did = did });
	else
		call_fail_parameter(call, "did");
}

void method_verify(struct call *call)
{
	json_int_t seconds = json_get_integer(call->parameters, "for_s", 0);
	struct command_record command = { .command = COMMAND_VERIFY,
					  .for_s = KNOWN((double)seconds),
					  .new_baseline =
						  json_get_flag(call->parameters, "new_baseline") };

	if (seconds < 1 || seconds > VERIFY_LONGEST / SECOND)
		call_fail_parameter(call, "for_s");
	else
		submit(call, call_get_port(call), command);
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

	int r = far_take(call->api->far_ends, port, FAR_PASTED,
			 json_object_get(call->parameters, "reading"), clock_boot(), &error);

	if (r < 0) {
		call_fail(call, r, "%s", error.message);
		return;
	}
	TEXT_COPY(call->subject, port->origin.port_id);
	call->on_record = on_far_end;
}
