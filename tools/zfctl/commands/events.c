// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

struct event_listing {
	bool json;
	int64_t records, lines; /* so far */
	int64_t first_line;	/* the earlier ones are only counted */
};

static int on_event(json_t *record, void *context)
{
	struct event_listing *listing = context;

	listing->records++;
	if (!listing->json && record_is_bookkeeping(record_type_of(record)))
		return 0;
	if (listing->lines++ >= listing->first_line)
		print_record_json(record, listing->json);
	return 0;
}

static int list(struct client *client, json_t *parameters, int64_t last,
		struct event_listing *listing)
{
	CLEANUP(json_decref) json_t *own = must(json_copy(parameters));

	json_put(own, "kinds", json_pack("[s]", "events"));
	json_put_integer(own, "last", last);
	return client_records(client, own, on_event, listing);
}

int events_print(struct client *client, json_t *parameters, int64_t last)
{
	struct event_listing listing = { .json = client->invocation->json };
	int64_t asked = last;

	/* The daemon also counts the records that people are not shown, so it may take more. */
	for (; last && !listing.json; asked *= 2) {
		struct event_listing trial = { .first_line = INT64_MAX };
		int r = list(client, parameters, asked, &trial);

		if (r < 0)
			return r;
		listing.first_line = trial.lines - last;
		if (trial.lines >= last || trial.records < asked)
			break;
	}

	int r = list(client, parameters, asked, &listing);

	if (r == 0 && !listing.lines && !listing.json)
		puts("No events.");
	return r;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLIENT(client, invocation);
	int64_t last = 0;

	return option_span(invocation, parameters) ?: option_number(invocation, OPTION_LAST, &last) ?: events_print(&client, parameters, last);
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
