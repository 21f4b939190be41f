// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "cli/field.h"
#include "cli/words.h"
#include "zffleet/analysis/findings.h"
#include "zffleet/commands/job.h"
#include "zffleet/commands/load.h"

static void report_hosts(const char *label, const json_t *names)
{
	CLEANUP(free) char *list = hostlist_fold(names);

	report_text(label, list);
}

static void print_switch(const json_t *finding)
{
	CLEANUP(json_decref) json_t *names = must(json_array());
	const json_t *ports = json_object_get(finding, "ports"), *longest = NULL;

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		if (!i || !json_equal(json_object_get(port, "host"),
				      json_object_get(json_array_get(ports, i - 1), "host")))
			json_array_append(names, json_object_get(port, "host"));
		if (!longest ||
		    json_get_number(port, "down_s") > json_get_number(longest, "down_s"))
			longest = port;
	}
	puts(text_at(finding, "summary", "").text);
	report_hosts("  Hosts", names);
	report_field("  Down for", "up to %s of this time", seconds_at(longest, "down_s").text);
	report_text("  Next step",
		    "Look at the switch's log and uptime, and leave the optics alone.");
}

static void print_link(const json_t *finding)
{
	const json_t *incident = json_object_get(finding, "incident");
	int64_t flaps = json_get_integer(finding, "flaps", 0),
		minutes = json_get_integer(finding, "minutes", 0);

	printf("%s %s: ", text_at(finding, "host", "?").text, text_at(finding, "port", "?").text);
	if (flaps)
		printf("%" PRId64 " unplanned down%s, ", flaps, text_plural((double)flaps));
	if (minutes)
		printf("lost frames in %" PRId64 " minute%s, without going down\n", minutes,
		       text_plural((double)minutes));
	else
		printf("down for %s of this time%s\n", seconds_at(finding, "down_s").text,
		       json_get_flag(finding, "still_down") ? ", and not up since" : "");
	if (json_get_flag(finding, "overdue"))
		report_text("  Why it counts",
			    "The down had an excuse, but the link did not come back in time.");
	if (flaps > 1)
		report_field("  Last down", "%s", time_at(finding, "last_down", "%F %T").text);
	report_text("  Verdict", incident ? verdict_words(incident).text : "none is recorded");
	report_text("  Confidence", json_get_text(incident, "confidence"));
	report_text("  Optic", identity_words(json_object_get(finding, "module")).text);
	report_text("  Far end", neighbour_words(finding).text);
	report_text("  Next step", json_get_text(incident, "advice"));
	if (json_get_text(incident, "id"))
		report_wrapped("  Evidence", "on %s, zfctl why " SHORT_ID,
			       text_at(finding, "host", "?").text, json_get_text(incident, "id"));
}

static void print_finding(const json_t *finding)
{
	int64_t time = json_get_time(finding, "first_down", -1);

	if (time < 0)
		printf("\n%-24s ", time_at(finding, "first_minute", "%F %R").text);
	else
		printf("\n%s  ", time_with_ms(time).text);
	if (text_equal(json_get_text(finding, "kind"), "switch"))
		print_switch(finding);
	else
		print_link(finding);
}

static void print_unknowns(const json_t *review, size_t top)
{
	const json_t *hosts = json_object_get(review, "hosts_with_gaps"),
		     *missing = json_object_get(review, "hosts_without_data");
	CLEANUP(json_decref) json_t *names = must(json_array());

	for (size_t i = 0; i < json_array_size(hosts); i++)
		json_array_append(names, json_object_get(json_array_get(hosts, i), "host"));
	if (json_array_size(hosts) || json_array_size(missing))
		putchar('\n');
	report_hosts("No data from", missing);
	report_hosts("Gaps on", names);
	for (size_t i = 0; i < MIN(json_array_size(hosts), top); i++) {
		const json_t *host = json_array_get(hosts, i),
			     *gaps = json_object_get(host, "gaps"), *gap = json_array_get(gaps, 0);
		char label[96] = "";

		TEXT_APPEND(label, "  %s", text_at(host, "host", "?").text);
		report_wrapped(label, "%s to %s: %s%s", time_at(gap, "since", "%F %T").text,
			       time_at(gap, "until", "%F %T").text, text_at(gap, "why", "").text,
			       json_array_size(gaps) > 1 ? "; and more" : "");
	}
}

static void print_caveats(const json_t *review, size_t count)
{
	int64_t planned = json_get_integer(review, "planned_downs", 0),
		excused = json_get_integer(review, "links_with_excused_losses", 0),
		unread = json_get_integer(review, "links_without_readings", 0),
		unstated = json_get_integer(review, "links_without_state", 0);

	if (planned)
		printf("There %s also %" PRId64 " planned down%s.\n", planned > 1 ? "were" : "was",
		       planned, text_plural((double)planned));
	if (excused)
		printf("Errors on %" PRId64
		       " link%s came with a planned down or in a maintenance, and do not count.\n",
		       excused, text_plural((double)excused));
	if (!count && unread)
		printf("Lost frames would not show on %" PRId64 " link%s without any readings.\n",
		       unread, text_plural((double)unread));
	if (!count && unstated)
		printf("No record says whether %" PRId64 " link%s up: one that was down all along "
		       "would not show. Export from earlier.\n",
		       unstated, unstated > 1 ? "s were" : " was");
	if (json_get_text(review, "heard_until"))
		printf("What came after %s has not arrived from every host yet.\n",
		       time_at(review, "heard_until", "%T").text);
}

static void print_review(const json_t *review, size_t top)
{
	const json_t *findings = json_object_get(review, "findings");
	int64_t hosts = json_get_integer(review, "hosts", 0),
		links = json_get_integer(review, "links", 0);
	size_t count = json_array_size(findings);

	printf("Was it the network, on %" PRId64 " host%s from %s to %s?\n", hosts,
	       text_plural((double)hosts), time_at(review, "since", "%F %T").text,
	       time_at(review, "until", "%F %T %Z").text);
	if (count)
		printf("%sYes%s: %zu fault%s\n", colour_on(COLOUR_RED), colour_off(), count,
		       count > 1 ? "s, the earliest first." : ".");
	else if (text_equal(json_get_text(review, "answer"), "no"))
		printf("%sNo%s: none of their %" PRId64
		       " links failed or lost frames. Links between "
		       "switches are not seen.\n",
		       colour_on(COLOUR_GREEN), colour_off(), links);
	else
		printf("%sCan't tell%s: %s\n", colour_on(COLOUR_AMBER), colour_off(),
		       links ? "no fault is recorded, but the records are not complete."
			     : "nothing was recorded then.");
	print_caveats(review, count);

	for (size_t i = 0; i < MIN(count, top); i++)
		print_finding(json_array_get(findings, i));
	if (count > top)
		printf("\nAnd %zu later; see them with --top %zu, or a later --since.\n",
		       count - top, count);
	print_unknowns(review, top);
}

static int read_question(struct invocation *invocation, struct hostlist *hosts,
			 struct period *period)
{
	const char *job = invocation->options[OPTION_JOB],
		   *list = invocation->options[OPTION_HOSTS];
	struct error *error = &invocation->error;

	if (job && list)
		return error_set(error, -EUSAGE, "give --job or --hosts, and not both");
	if (!job && !invocation->options[OPTION_SINCE])
		return error_set(error, -EUSAGE, "give --since TIME, or --job ID");
	if (list && hostlist_expand(list, hosts, error) < 0)
		return error_set(error, -EUSAGE, "--hosts: %s", error->message);

	int r = job ? job_find(job, hosts, period, error) : 0;

	return r ?: option_times(invocation, &period->since, &period->until);
}

static int run(struct invocation *invocation)
{
	CLEANUP(hostlist) struct hostlist hosts = {};
	struct period period = { 0, NEVER };
	int64_t top = USUAL_TOP;
	FLEET(fleet);
	int r = option_limit(invocation, OPTION_TOP, &top)
			?: read_question(invocation, &hosts, &period);
	int64_t now = wall_now();

	r = r ?: load_fleet(invocation, invocation->operands, &hosts, period, &fleet);
	if (r < 0)
		return r;

	CLEANUP(json_decref)
	json_t *review = review_fleet(&fleet, &hosts,
				      (struct period){ period.since, MIN(period.until, now) },
				      period.until == NEVER);

	json_put_text(review, "job", invocation->options[OPTION_JOB]);
	if (invocation->json)
		json_print_line(review, stdout);
	else
		print_review(review, top);
	return 0;
}

const struct command why_command = {
	.name = "why",
	.synopsis = "{[--hosts LIST] --since TIME [--until TIME] | --job ID} " SOURCE_SYNOPSIS,
	.summary = "Tell whether it was the network, and which link failed first",
	.help = "Yes if a link of these hosts failed or lost frames, can't tell if a host has a "
		"gap\n"
		"or no data, and otherwise no.\n\n"
		"  --hosts LIST   like 'gpu[001-512]'; the default is all that have records\n"
		"  --job ID       the hosts and times of a Slurm job; --since narrows them\n"
		"  --top N        show the first N faults; 10 by default, and all for 0 and with "
		"--json\n\n" TIME_HELP SOURCE_HELP "\nExample: zffleet why --hosts 'gpu[001-512]' "
		"--since 02:05 --until 02:15 --db zeroflap\n",
	.options = TAKES(HOSTS) | TAKES(JOB) | TAKES(SINCE) | TAKES(UNTIL) | TAKES(TOP),
	.most_operands = INT_MAX,
	.run = run,
};
