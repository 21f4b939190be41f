// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/client.h"
#include "cli/terminal.h"
#include "command.h"

struct listing {
	bool json, any;
};

static int print_event(json_t *record, void *context)
{
	struct listing *listing = context;

	print_record_json(record, listing->json);
	listing->any = true;
	return 0;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = json_pack("{s[s]}", "kinds", "events");
	struct listing listing = { .json = invocation->json };
	CLIENT(client, invocation);
	int64_t last = 0;
	int r = option_span(invocation, parameters)
			?: option_number(invocation, OPTION_LAST, &last);

	if (r < 0)
		return r;
	json_put_text(parameters, "port", invocation->operands[0]);
	json_put_integer(parameters, "last", last);
	r = client_records(&client, parameters, print_event, &listing);
	if (r == 0 && !listing.any && !listing.json)
		puts("No events.");
	return r;
}

const struct command events_command = {
	.name = "events",
	.synopsis = "[PORT] [--since TIME] [--until TIME] [--last N]",
	.summary = "List downs, ups, snapshots, changes of health, incidents and actions",
	.help = "  --last N   only the latest N\n\n" TIME_HELP
		"\nExample: zfctl events eth0 --since -2h\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(LAST),
	.most_operands = 1,
	.run = run,
};
