// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/why_text.h"

#include <inttypes.h>

#include "cli/field.h"
#include "cli/slow_report.h"
#include "cli/words.h"
#include "zffleet/analysis/hostlist.h"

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
		unmetered = json_get_integer(review, "links_without_strain", 0),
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
	if (!count && unmetered > unread)
		printf("Congestion and errors would not show on %" PRId64
		       " link%s whose hosts send none of that.\n",
		       unmetered - unread, text_plural((double)(unmetered - unread)));
	if (!count && unstated)
		printf("No record says whether %" PRId64 " link%s up: one that was down all along "
		       "would not show. Export from earlier.\n",
		       unstated, unstated > 1 ? "s were" : " was");
	if (json_get_text(review, "heard_until"))
		printf("What came after %s has not arrived from every host yet.\n",
		       time_at(review, "heard_until", "%T").text);
}

static void print_question(const json_t *answer)
{
	const json_t *slowdown = json_object_get(answer, "slowdown");
	int64_t hosts = json_get_integer(answer, "hosts", -1);

	if (slowdown)
		printf("The job %s at %s: a step took %g s in place of %g s%s%s.\n",
		       json_get_flag(slowdown, "stall") ? "stalled" : "slowed",
		       time_at(slowdown, "since", "%F %T").text,
		       json_get_number(slowdown, "after_s"), json_get_number(slowdown, "before_s"),
		       json_get_flag(slowdown, "ended") ? ", until " : "",
		       json_get_flag(slowdown, "ended") ? time_at(slowdown, "until", "%T").text
							: "");
	if (hosts < 0)
		puts("Was it the network, by the log alone?");
	else
		printf("Was it the network, on %" PRId64 " host%s from %s to %s?\n", hosts,
		       text_plural((double)hosts), time_at(answer, "since", "%F %T").text,
		       time_at(answer, "until", "%F %T %Z").text);
}

static struct safe_text headline_of(const json_t *answer, enum answer value)
{
	size_t count = json_array_size(json_object_get(answer, "findings"));
	int64_t links = json_get_integer(answer, "links", 0);
	bool slowed = json_object_get(answer, "slowdown");

	if (json_get_text(answer, "summary"))
		return text_at(answer, "summary", "");
	if (value == ANSWER_YES && slowed)
		return safe_format("a link went down just then.");
	if (value == ANSWER_YES)
		return safe_format("%zu fault%s", count,
				   count > 1 ? "s, the earliest first." : ".");
	if (value == ANSWER_NO && slowed)
		return safe_format(
			"no link explains it. None of the %" PRId64 " changed when the job "
			"slowed. Look at its GPUs, its storage and its data. Links between "
			"switches are not seen.",
			links);
	if (value == ANSWER_NO)
		return safe_format("none of their %" PRId64
				   " links failed, lost frames or was slow. "
				   "Links between switches are not seen.",
				   links);
	return safe_format(
		!links	 ? "nothing was recorded then."
		: slowed ? "no link that was seen explains it, but the records are not complete."
			 : "no fault is recorded, but the records are not complete.");
}

void why_print_headline(const json_t *answer)
{
	static const char *const words[] = { "No", "Can't tell", "Yes" };
	static const enum colour colours[] = { COLOUR_GREEN, COLOUR_AMBER, COLOUR_RED };
	enum answer value = ANSWER_NO;

	while (value < ANSWER_YES &&
	       !text_equal(json_get_text(answer, "answer"), answer_name(value)))
		value++;
	print_question(answer);
	if (json_get_text(answer, "summary") || !report_lesser_trouble(answer))
		printf("%s%s%s: %s\n", colour_on(colours[value]), words[value], colour_off(),
		       headline_of(answer, value).text);
}

static void print_suspects(const json_t *answer, size_t top)
{
	const json_t *suspects = json_object_get(answer, "suspects");
	size_t count = json_array_size(suspects), shown = MIN(count, top);

	if (count)
		puts(count > 1 ? "\nSuspects, the likeliest first:" : "\nSuspect:");
	for (size_t i = 0; i < shown; i++) {
		const json_t *suspect = json_array_get(suspects, i);

		printf("  %s%s\n", link_words(suspect).text,
		       json_get_text(suspect, "host") ? "" : " (the log does not name its host)");
		report_list("    Evidence", json_object_get(suspect, "evidence"));
		report_text("    GID", json_get_text(suspect, "gid"));
	}
	if (count > shown)
		printf("And %zu more, which --json lists.\n", count - shown);
}

static void print_findings(const json_t *answer, size_t top)
{
	const json_t *findings = json_object_get(answer, "findings"),
		     *earlier = json_object_get(answer, "earlier");
	size_t count = json_array_size(findings);

	if (count && (json_object_get(answer, "log") || json_object_get(answer, "slowdown")))
		puts("\nAll faults that were recorded in this time:");
	for (size_t i = 0; i < MIN(count, top); i++)
		print_finding(json_array_get(findings, i));
	if (count > top)
		printf("\nAnd %zu later; see them with --top %zu, or a later --since.\n",
		       count - top, count);
	if (!json_array_size(earlier) || json_array_size(json_object_get(answer, "suspects")))
		return;
	puts(json_object_get(answer, "log") || json_object_get(answer, "slowdown")
		     ? "\nIn the hour before that, the latest first:"
		     : "\nBut there was a fault in the hour before. A job can hang for 10 min or "
		       "more "
		       "until its watchdog fires.");
	for (size_t i = 0; i < MIN(json_array_size(earlier), top); i++)
		print_finding(json_array_get(earlier, i));
}

void why_print_details(const json_t *answer, size_t top)
{
	const json_t *notes = json_object_get(answer, "notes");

	print_caveats(answer, json_array_size(json_object_get(answer, "findings")));
	/* Otherwise the faults and the slow links below say all that the suspects would. */
	if (json_object_get(answer, "log"))
		print_suspects(answer, top);
	report_slow(answer, top);
	print_findings(answer, top);
	print_unknowns(answer, top);
	if (json_array_size(notes))
		putchar('\n');
	JSON_EACH(note, notes)
		report_text("Note", json_string_value(note));
}
