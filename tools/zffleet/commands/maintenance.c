// SPDX-License-Identifier: GPL-2.0-or-later
/* A maintenance of a whole switch. It is the fleet's, and the hosts know nothing of it. */
#include "timeline/maintenance.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "cli/terminal.h"
#include "zffleet/commands/load.h"
#include "zffleet/database/shards.h"

#define LONGEST (30 * DAY)

/* The period is zeroed for --end. */
static int read_period(struct invocation *invocation, int64_t now, struct period *ret)
{
	const char *const *options = invocation->options, *reason = options[OPTION_REASON];
	struct error *error = &invocation->error;
	int64_t since = now, length = 0;
	int r = option_time(invocation, OPTION_SINCE, &since)
			?: option_duration(invocation, OPTION_FOR, LONGEST, &length);

	if (r < 0)
		return r;
	if (options[OPTION_END] ? length || reason || options[OPTION_SINCE] : !length || !reason)
		return error_set(error, -EUSAGE,
				 "give either --end, or how long and why, as in --for 30m "
				 "--reason \"upgrade\"");
	if (reason && strlen(reason) > MAINTENANCE_MAX_REASON)
		return error_set(error, -EUSAGE, "--reason: at most %d bytes",
				 MAINTENANCE_MAX_REASON);
	if (since + length > now + MAINTENANCE_AHEAD)
		return error_set(error, -EUSAGE, "a maintenance must end within %s from now",
				 duration_format(MAINTENANCE_AHEAD).text);
	*ret = length ? (struct period){ since, since + length } : (struct period){};
	return 0;
}

static int store(struct invocation *invocation, json_t *record, struct period period)
{
	DATABASE(database, invocation, PATIENCE_OF_QUERY);
	CLEANUP(shards) struct shards shards = { .database = &database };
	const char *name = json_get_text(record, "switch");
	int64_t links = 0;
	int r = database_open(&database, SCHEMA_VERSION) ?: shards_begin(&shards);
	CLEANUP(free)
	char *sql = must_format(
		"INSERT INTO %s.declarations VALUES ($1, $2, $3, nullif($4::bigint, 0), "
		"nullif($5::bigint, 0), nullif($6, '')) RETURNING links",
		shards_schema(&shards));

	for (size_t i = 0; r == 0 && i < shards.names.count; i++) {
		RESULT result = NULL;

		r = database_run(&database, sql,
				 PARAMETERS(shards.names.items[i] ?: "", name,
					    database_digits(json_get_time(record, "time", 0)).text,
					    database_digits(period.since).text,
					    database_digits(period.until).text,
					    json_get_text(record, "reason") ?: ""),
				 &result);
		links += r == 0 ? field_number(PQgetvalue(result, 0, 0), 0, INT32_MAX) : 0;
	}
	warn_of_shards(shards.away);
	if (r == 0 && !links)
		return error_set(&invocation->error, -ENOENT,
				 "no link has named the switch \"%s\"; \"zffleet report --top 0\" "
				 "lists the names",
				 name);
	json_put_integer(record, "links", links);
	return r ?: database_run(&database, "COMMIT", NULL, NULL);
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *record = json_pack("{ss}", "type", SWITCH_MAINTENANCE);
	struct period period = {};
	int64_t now = wall_now();
	int r = read_period(invocation, now, &period);

	json_put_time(record, "time", now);
	json_put_text(record, "port", "*");
	json_put_text(record, "switch", invocation->operands[0]);
	json_put_flag(record, "end", !period.until);
	if (period.until) {
		json_put_time(record, "since", period.since);
		json_put_time(record, "until", period.until);
	}
	json_put_text(record, "reason", invocation->options[OPTION_REASON]);
	if (r == 0 && database_named(invocation))
		r = store(invocation, record, period);
	if (r < 0)
		return r;

	int64_t links = json_get_integer(record, "links", 0);

	if (!links)
		fputs("zffleet: nothing is stored without --db. Save this line in a file, and give "
		      "that with the exports.\n",
		      stderr);
	if (invocation->json || !links)
		json_print_line(record, stdout);
	else if (period.until)
		printf("Downs of the %" PRId64 " link%s to %s count as planned from %s to %s.\n",
		       links, text_plural((double)links), text_at(record, "switch", "").text,
		       time_at(record, "since", "%F %T").text,
		       time_at(record, "until", "%F %T").text);
	else
		printf("The maintenance of %s has ended.\n", text_at(record, "switch", "").text);
	return 0;
}

const struct command maintenance_command = {
	.name = "maintenance",
	.synopsis = "SWITCH {--for DURATION --reason TEXT [--since TIME] | --end} [--db DATABASE]",
	.summary = "Have the downs of all links to a switch count as planned for a time",
	.help = "A SWITCH is named as its hosts' ports name it. Without a database, this prints a\n"
		"record to give with the exports. The hosts are not told, so their rules still "
		"act.\n\n"
		"  --for DURATION   like 30m or 2h; it must end within 7 days from now\n"
		"  --reason TEXT    at most 200 bytes\n"
		"  --since TIME     when that begins; a past time excuses what has happened\n"
		"  --end            end it now\n\n" TIME_HELP DATABASE_HELP
		"\nExample: zffleet maintenance leaf01 --since 02:00 --for 30m --reason upgrade "
		"--db zeroflap\n",
	.options = TAKES(FOR) | TAKES(REASON) | TAKES(SINCE) | TAKES(END),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
