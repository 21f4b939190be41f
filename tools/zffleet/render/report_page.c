// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/report_page.h"

#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/document.h"
#include "cli/field.h"
#include "cli/table.h"
#include "zffleet/render/chart.h"
#include "zffleet/render/figure.h"

struct report_page {
	struct document document;
	const json_t *report;
	size_t top;
};

static void print_heading(const struct report_page *page, const char *text)
{
	if (page->document.html)
		document_heading(&page->document, text);
	else
		printf("\n%s\n", text);
}

static void print_fields(const struct report_page *page, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;

	if (page->document.html)
		document_fields(&page->document, TAKE(rows));
	for (size_t i = 0; i < json_array_size(rows); i++)
		report_text(json_string_value(json_array_get(json_array_get(rows, i), 0)),
			    json_string_value(json_array_get(json_array_get(rows, i), 1)));
}

/* The headings are as for table_new(), and the rows are arrays of strings. */
static void print_table(const struct report_page *page, const char *const *headings, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;

	if (!json_array_size(rows))
		return;
	if (page->document.html) {
		json_array_insert_new(rows, 0, json_array());
		for (; *headings; headings++)
			json_add_text(json_array_get(rows, 0), "%s",
				      *headings + (**headings == '>'));
		document_table(&page->document, TAKE(rows));
		return;
	}

	struct libscols_table *table = table_new(headings);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		struct libscols_line *line = table_row(table);

		for (size_t cell = 0; headings[cell]; cell++)
			table_cell(
				line, COLOUR_NONE, "%s",
				json_string_value(json_array_get(json_array_get(rows, i), cell)));
	}
	table_print(table);
}

/* The text has the line breaks of a terminal. */
static void print_note(const struct report_page *page, const char *text)
{
	if (!page->document.html) {
		puts(text);
		return;
	}

	CLEANUP(free) char *line = must(strdup(text));

	for (char *end = line; (end = strchr(end, '\n'));)
		*end = ' ';
	document_paragraph(&page->document, "%s", line);
}

static void print_rest(const struct report_page *page, size_t count)
{
	char text[96] = "";

	if (count <= page->top)
		return;
	TEXT_APPEND(text, "And %zu more; --top N shows them.", count - page->top);
	print_note(page, text);
}

#define ADD_FIELD(rows, label, ...)                                                                \
	json_array_append_new(rows, json_pack("[so]", label, json_from_format(__VA_ARGS__)))

/* More than three digits would only be noise. */
static struct short_text fit_words(const json_t *object, const char *key, const char *part)
{
	double value = json_get_number(json_object_get(object, key), part);

	return figure_words(isnan(value) ? value : round_significant(value, 3));
}

static void add_fit(json_t *rows, const char *label, const json_t *report, const char *key)
{
	if (json_object_get(report, key))
		ADD_FIELD(rows, label, "%s (95%%: %s to %s)", fit_words(report, key, "value").text,
			  fit_words(report, key, "low").text, fit_words(report, key, "high").text);
}

static void print_totals(const struct report_page *page)
{
	const json_t *report = page->report;
	json_t *rows = must(json_array());

	ADD_FIELD(rows, "Period", "%s to %s", time_at(report, "since", "%F %R").text,
		  time_at(report, "until", "%F %R %Z").text);
	ADD_FIELD(rows, "Observed", "%s hours, of %s links on %s hosts",
		  figure_at(report, "link_hours").text, figure_at(report, "links").text,
		  figure_at(report, "hosts").text);
	ADD_FIELD(rows, "Flaps", "%s, of which %s in switch events",
		  figure_at(report, "flaps").text, figure_at(report, "switch_flaps").text);
	ADD_FIELD(rows, "Permanent failures", "%s", figure_at(report, "failures").text);
	ADD_FIELD(rows, "Episodes", "%s", figure_at(report, "episodes").text);
	ADD_FIELD(rows, "Planned, not counted", "%s", figure_at(report, "planned_downs").text);
	add_fit(rows, "Flap-FIT per link", report, "flap_fit");
	add_fit(rows, "Flap-FIT per lane", report, "lane_flap_fit");
	add_fit(rows, "Episode FIT per link", report, "episode_fit");
	add_fit(rows, "Failure FIT per link", report, "failure_fit");
	print_fields(page, rows);
}

static void print_findings(const struct report_page *page)
{
	static const char *const kinds[][2] = { { "cohort", "Worse cohort" },
						{ "switch", "Switch event" },
						{ "link", "Repeat offender" } };
	const json_t *findings = json_object_get(page->report, "findings");
	json_t *rows = must(json_array());

	print_heading(page, "Findings");
	if (!json_array_size(findings))
		print_note(page,
			   "None: no part, firmware, switch or link is significantly worse than "
			   "the rest.");
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		size_t count = 0;

		for (size_t i = 0; i < json_array_size(findings); i++) {
			const json_t *finding = json_array_get(findings, i);
			bool timed = json_object_get(finding, "first_down");

			if (text_equal(json_get_text(finding, "kind"), kinds[kind][0]) &&
			    count++ < page->top)
				ADD_FIELD(
					rows, kinds[kind][1], "%s%s%s",
					text_at(finding, "summary", "").text, timed ? ", at " : "",
					timed ? time_at(finding, "first_down", "%F %T").text : "");
		}
		if (count > page->top)
			ADD_FIELD(rows, kinds[kind][1], "and %zu more", count - page->top);
	}
	print_fields(page, rows);
}

static void print_cohorts(const struct report_page *page, const char *grouping, const char *heading)
{
	const json_t *cohorts = json_object_get(json_object_get(page->report, "cohorts"), grouping);
	size_t count = MIN(json_array_size(cohorts), page->top);
	json_t *rows = must(json_array());
	char title[32] = "";

	for (size_t i = 0; i < count; i++) {
		const json_t *cohort = json_array_get(cohorts, i);
		json_t *row = must(json_array());

		json_add_text(row, "%s%s", text_at(cohort, "name", "").text,
			      json_get_flag(cohort, "worse") ? " (worse)" : "");
		json_add_text(row, "%s", figure_at(cohort, "links").text);
		json_add_text(row, "%s", figure_at(cohort, "flaps").text);
		json_add_text(row, "%s", fit_words(cohort, "flap_fit", "value").text);
		json_add_text(row, "%s to %s", fit_words(cohort, "flap_fit", "low").text,
			      fit_words(cohort, "flap_fit", "high").text);
		json_add_text(row, "%s", fit_words(cohort, "lane_flap_fit", "value").text);
		json_add_text(row, "%s", figure_at(cohort, "failures").text);
		json_array_append_new(rows, row);
	}
	TEXT_APPEND(title, "By %s", grouping);
	print_heading(page, title);
	if (page->document.html)
		chart_cohorts(cohorts, count,
			      json_get_number(json_object_get(page->report, "flap_fit"), "value"));
	print_table(page,
		    (const char *const[]){ heading, ">LINKS", ">FLAPS", ">FLAP-FIT",
					   ">95% INTERVAL", ">PER LANE", ">FAILURES", NULL },
		    rows);
	print_rest(page, json_array_size(cohorts));
}

static void print_trend(const struct report_page *page)
{
	const json_t *trend = json_object_get(page->report, "trend"),
		     *episodes = json_object_get(trend, "episodes");
	int64_t step = json_get_integer(trend, "step_s", 0) * SECOND;
	CLEANUP(json_decref) json_t *bars = must(json_array());
	char title[80] = "";

	for (size_t i = 0; i < json_array_size(episodes); i++)
		json_array_append_new(bars,
				      json_pack("[sO]",
						timestamp_local(json_get_time(trend, "since", 0) +
									(int64_t)i * step,
								step < DAY ? "%b %d %R" : "%b %d")
							.text,
						json_array_get(episodes, i)));
	TEXT_APPEND(title, "Episodes, in steps of %s", duration_format(step).text);
	chart_bars(title, bars);
}

static void print_causes(const struct report_page *page)
{
	const json_t *causes = json_object_get(page->report, "causes");
	json_t *rows = must(json_array());

	for (size_t i = 0; i < json_array_size(causes); i++) {
		const json_t *cause = json_array_get(causes, i);

		json_array_append_new(rows, json_pack("[ssss]", text_at(cause, "side", "").text,
						      text_at(cause, "cause", "").text,
						      figure_at(cause, "episodes").text,
						      figure_at(cause, "downs").text));
	}
	if (json_array_size(rows))
		print_heading(page, "Causes");
	print_table(page, (const char *const[]){ "SIDE", "CAUSE", ">EPISODES", ">DOWNS", NULL },
		    rows);
}

static void print_outages(const struct report_page *page)
{
	const json_t *outages = json_object_get(page->report, "outages"),
		     *histogram = json_object_get(outages, "histogram");
	CLEANUP(json_decref) json_t *bars = must(json_array());

	if (!json_get_integer(outages, "count", 0))
		return;

	json_t *rows = must(json_array());

	print_heading(page, "Outage lengths");
	ADD_FIELD(rows, "Median", "%s", seconds_at(outages, "median_s").text);
	ADD_FIELD(rows, "95% are within", "%s", seconds_at(outages, "p95_s").text);
	ADD_FIELD(rows, "Longest", "%s", seconds_at(outages, "longest_s").text);
	print_fields(page, rows);
	for (size_t i = 0; i < json_array_size(histogram); i++) {
		const json_t *bin = json_array_get(histogram, i);
		json_t *label =
			json_object_get(bin, "below_s")
				? json_from_format("under %s", seconds_at(bin, "below_s").text)
				: json_string("longer");

		json_array_append_new(bars,
				      json_pack("[oO]", label, json_object_get(bin, "count")));
	}
	if (page->document.html)
		chart_bars("Outages by length", bars);
}

static void print_repairs(const struct report_page *page)
{
	const json_t *repairs = json_object_get(page->report, "repairs"),
		     *places = json_object_get(repairs, "repeated_at");
	json_t *rows = must(json_array());

	print_heading(page, "Repairs");
	ADD_FIELD(rows, "Optics swapped", "%s", figure_at(repairs, "swaps").text);
	ADD_FIELD(rows, "Flapped within 7 days", "%s", figure_at(repairs, "flapped_again").text);
	ADD_FIELD(rows, "Swapped again in 30 days", "%s", figure_at(repairs, "repeats").text);
	for (size_t i = 0; i < MIN(json_array_size(places), page->top); i++) {
		const json_t *place = json_array_get(places, i);

		ADD_FIELD(rows, "", "%s %s, %s swaps", text_at(place, "host", "?").text,
			  text_at(place, "port", "?").text, figure_at(place, "swaps").text);
	}
	print_fields(page, rows);
	print_rest(page, json_array_size(places));
}

static void add_share(json_t *rows, const char *label, const json_t *repairs, const char *part,
		      const char *whole)
{
	if (json_get_number(repairs, whole) > 0)
		ADD_FIELD(rows, label, "%s of %s (%.0f%%)", figure_at(repairs, part).text,
			  figure_at(repairs, whole).text,
			  100 * json_get_number(repairs, part) / json_get_number(repairs, whole));
}

static void print_advice(const struct report_page *page)
{
	const json_t *repairs = json_object_get(page->report, "repairs"),
		     *bands = json_object_get(repairs, "calibration");

	if (!json_array_size(bands))
		return;

	json_t *fields = must(json_array()), *rows = must(json_array());

	add_share(fields, "First step cured", repairs, "first_steps_cured", "first_steps");
	add_share(fields, "Swapped, not at fault", repairs, "swaps_not_at_fault", "swaps_judged");
	JSON_EACH(band, bands)
		json_array_append_new(
			rows,
			json_pack(
				"[osoo]",
				json_from_format("%.0f%% to %.0f%%",
						 100 * json_get_number(band, "from"),
						 100 * json_get_number(band, "to")),
				figure_at(band, "steps").text,
				json_from_format("%.0f%%", 100 * json_get_number(band, "stated")),
				json_from_format("%.0f%%", 100 * json_get_number(band, "cured"))));
	print_heading(page, "How good the advice was");
	print_fields(page, fields);
	print_table(
		page,
		(const char *const[]){ "CHANCE OF A CURE", ">STEPS", ">STATED", ">CURED", NULL },
		rows);
	print_note(page,
		   "With honest odds, about as many steps cure as was stated. If a row of 100 "
		   "steps is\n"
		   "off by more than 10 points, \"zffleet learn\" can fit the odds to this fleet.");
}

static void print_correlation(const struct report_page *page)
{
	static const char *const kinds[][2] = { { "downs", "Any unplanned down" },
						{ "failures", "Permanent failure" } };
	json_t *rows = must(json_array());

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const json_t *kind =
			json_object_get(json_object_get(page->report, "within_host"), kinds[i][0]);
		double correlation = json_get_number(kind, "correlation");
		char words[80] = "";

		if (!isnan(correlation))
			TEXT_APPEND(words, "; correlation %.3f between two links of a host",
				    correlation);
		ADD_FIELD(rows, kinds[i][1], "%s%% of links%s",
			  figure_words(100 * json_get_number(kind, "probability")).text, words);
	}
	print_heading(page, "Within a host");
	print_fields(page, rows);
}

void report_print(const json_t *report, bool html, size_t top)
{
	struct report_page page = { { html }, report, top };

	if (html)
		document_begin(&page.document, "Link reliability");
	print_totals(&page);
	if (html)
		print_trend(&page);
	print_findings(&page);
	print_cohorts(&page, "part", "PART");
	print_cohorts(&page, "firmware", "FIRMWARE");
	print_cohorts(&page, "switch", "SWITCH");
	print_causes(&page);
	print_outages(&page);
	print_repairs(&page);
	print_advice(&page);
	print_correlation(&page);
	print_heading(&page, "How to read this");
	print_note(
		&page,
		"A FIT is one event in 10^9 hours in which a link was watched and up. An episode\n"
		"is a run of downs less than a minute apart. Flaps come in bursts, so their\n"
		"intervals are too narrow to compare cohorts by; \"worse\" allows for that.");
	if (html)
		document_end(&page.document);
}
