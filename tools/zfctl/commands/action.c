// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands share that end in an action record. */
#include <poll.h>

#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define PATIENCE_MS 2000

static void report_layout(const json_t *action)
{
	struct safe_text mode = { "" }, shared = { "" };

	add_part(&mode, "", action, "mode");
	add_part(&mode, "by ", action, "way");
	report_text("Mode", mode.text);
	report_text("Capacity", capacity_words(action).text);
	JSON_EACH(child, json_object_get(action, "children"))
		report_field(child_index ? "" : "Ports", "%s: %s, %s",
			     text_at(child, "port", "?").text,
			     text_lanes(lanes_at(child, "lanes")).text,
			     code_at(child, "admin", admin) == ADMIN_DOWN ? "kept down" : "up");
	JSON_EACH(lanes, json_object_get(action, "fault_domains"))
		TEXT_APPEND(shared.text, "%s%s", lanes_index ? "; " : "",
			    text_lanes(json_to_lanes(lanes)).text);
	report_text("Fault domains", shared.text);
	report_text("Note", json_get_text(action, "note"));
}

int action_run(struct invocation *invocation, const char *method, json_t *stolen,
	       const char *participle, const char *success)
{
	CLEANUP(json_decref) json_t *reply = NULL;
	CLIENT(client, invocation);

	client.timeout_ms = CLIENT_NO_TIMEOUT;

	int r = client_send(&client, method, stolen);

	if (r < 0)
		return r;
	if (isatty(STDERR_FILENO) &&
	    !poll(&(struct pollfd){ .fd = client.fd, .events = POLLIN }, 1, PATIENCE_MS))
		fputs("Under way; this can take minutes. Ctrl-C stops the waiting, but not the "
		      "action.\n",
		      stderr);
	r = client_next(&client, &reply);
	if (r == -ECONNRESET)
		return error_set(&invocation->error, r,
				 "zeroflapd stopped before it answered; once it is back, \"zfctl "
				 "policy\" tells how the action ended");
	if (r < 0)
		return r;

	const json_t *action = json_object_get(reply, "action") ?: reply;

	if (invocation->json)
		json_print_line(action, stdout);
	if (code_at(action, "result", result) != RESULT_DONE)
		return error_set(&invocation->error, -ECANCELED, "%s was not %s (%s): %s",
				 invocation->operands[0], participle,
				 text_at(action, "result", "?").text,
				 json_get_text(action, "why") ?: "no reason given");
	if (invocation->json)
		return 0;
	/* A maintenance's "why" has its times in UTC, and a degrade's says only who asked. */
	if (code_at(action, "action", action) == ACTION_RESTORE)
		success = json_get_text(action, "why") ?: success;
	puts(safe_format("%s: %s", json_get_text(action, "port") ?: "?", success).text);
	report_layout(action);
	return 0;
}
