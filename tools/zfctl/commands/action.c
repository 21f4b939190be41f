// SPDX-License-Identifier: GPL-2.0-or-later
#include "action.h"

#include <poll.h>

#include "base/text.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define PATIENCE_MS 2000

static void report_layout(const json_t *action)
{
	const json_t *children = json_object_get(action, "children"),
		     *domains = json_object_get(action, "fault_domains");
	struct safe_text mode = { "" }, shared = { "" };

	add_part(&mode, "", action, "mode");
	add_part(&mode, "by ", action, "way");
	report_text("Mode", mode.text);
	report_text("Capacity", capacity_words(action).text);
	for (size_t i = 0; i < json_array_size(children); i++) {
		const json_t *child = json_array_get(children, i);

		report_field(i ? "" : "Ports", "%s: %s, %s", text_at(child, "port", "?").text,
			     text_lanes(json_to_lanes(json_object_get(child, "lanes"))).text,
			     text_equal(json_get_text(child, "admin"), "down") ? "kept down"
									       : "up");
	}
	for (size_t i = 0; i < json_array_size(domains); i++)
		TEXT_APPEND(shared.text, "%s%s", i ? "; " : "",
			    text_lanes(json_to_lanes(json_array_get(domains, i))).text);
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
	if (!text_equal(json_get_text(action, "result"), "done"))
		return error_set(&invocation->error, -ECANCELED, "%s was not %s (%s): %s",
				 invocation->operands[0], participle,
				 text_at(action, "result", "?").text,
				 json_get_text(action, "why") ?: "no reason given");
	if (!invocation->json) {
		/* A maintenance's "why" has its times in UTC, and a degrade's says only who asked.
		 */
		printf("%s: %s\n", text_at(action, "port", "?").text,
		       text_equal(method, "Restore") ? text_at(action, "why", success).text
						     : success);
		report_layout(action);
	}
	return 0;
}
