// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/node_service.h"

#include <limits.h>

#include "cli/terminal.h"

int option_node_limit(struct invocation *invocation, int option, struct node_limit *ret)
{
	const char *text = invocation->options[option] ?: "1%";
	char *end;
	double value = strtod(text, &end);
	bool is_share = text_equal(end, "%");

	if (!(value > 0) ||
	    (is_share ? value > 100 : *end || value > INT_MAX || value != trunc(value)))
		return error_set(&invocation->error, -EUSAGE,
				 "--%s: \"%s\" is neither a share like 1%% nor a number of nodes",
				 option_name(invocation, option), text);
	*ret = (struct node_limit){ value, is_share };
	return 0;
}

size_t node_limit_of(struct node_limit limit, size_t nodes)
{
	return (size_t)fmax(limit.is_share ? limit.value * (double)nodes / 100 : limit.value, 1);
}

void node_say(struct node_log *log, const char *state, const char *format, ...)
{
	char raw[600], text[sizeof(raw)], line[sizeof(log->said)];

	FORMAT_ARGUMENTS(raw, format);
	TEXT_COPY(text, raw);
	snprintf(line, sizeof(line), "%s: %s", state, text);
	if (strcmp(line, log->said) == 0)
		return;
	memcpy(log->said, line, sizeof(line));
	if (log->invocation->json) {
		CLEANUP(json_decref)
		json_t *object =
			json_pack("{ss ss ss}", "node", log->node, "state", state, "why", text);

		json_put_time(object, "time", wall_now());
		json_print_line(object, stdout);
	} else {
		printf("%s %s\n", log->node, line);
	}
	(void)fflush(stdout);
}
