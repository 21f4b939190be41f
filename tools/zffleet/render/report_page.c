// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/report_page.h"

#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "zffleet/render/chart.h"
#include "zffleet/render/figure.h"
#include "zffleet/render/report_opening.h"
#include "zffleet/render/vendor_page.h"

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

static void print_totals(const struct page *page)
{
	const json_t *report = page->report;
	json_t *rows = must(json_array());

	page_heading(page, "Rates");
	ADD_FIELD(rows, "Flaps", "%s, of which %s in switch events",
		  figure_at(report, "flaps").text, figure_at(report, "switch_flaps").text);
	ADD_FIELD(rows, "Permanent failures", "%s", figure_at(report, "failures").text);
	ADD_FIELD(rows, "Episodes", "%s", figure_at(report, "episodes").text);
	ADD_FIELD(rows, "Planned, not counted", "%s", figure_at(report, "planned_downs").text);
	add_fit(rows, "Flap-FIT per link", report, "flap_fit");
	add_fit(rows, "Flap-FIT per lane", report, "lane_flap_fit");
	add_fit(rows, "Episode FIT per link", report, "episode_fit");
	add_fit(rows, "Failure FIT per link", report, "failure_fit");
	page_fields(page, rows);
}

static void print_findings(const struct page *page)
{
	static const char *const kinds[][2] = { { "cohort", "Worse cohort" },
						{ "switch", "Switch event" },
						{ "link", "Repeat offender" } };
	const json_t *findings = json_object_get(page->report, "findings");
	json_t *rows = must(json_array());

	page_heading(page, "Findings");
	if (!json_array_size(findings))
		page_note(page,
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
	page_fields(page, rows);
}

static double capped_fit_of(const json_t *cohort)
{
	return fmax(json_get_number(json_object_get(cohort, "capped_fit"), "value"), -1);
}

static int compare_cohorts(const void *a, const void *b)
{
	const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;

	return COMPARE(json_get_flag(right, "worse"), json_get_flag(left, "worse"))
		       ?: COMPARE(capped_fit_of(right), capped_fit_of(left))
		       ?: strverscmp(json_get_text(left, "name") ?: "", json_get_text(right, "name") ?: "");
}

/* The first `count`, by the figure that they are judged by. */
static json_t *worst_cohorts(const json_t *cohorts, size_t count)
{
	json_t *list = must(json_array());
	ARRAY_OF(json_t *) order = {};

	JSON_EACH(cohort, cohorts)
		ARRAY_ADD(order, cohort);
	ARRAY_SORT(order, compare_cohorts);
	for (size_t i = 0; i < MIN(order.count, count); i++)
		json_array_append(list, order.items[i]);
	free(order.items);
	return list;
}

static void print_cohorts(const struct page *page, const char *grouping, const char *heading,
			  const char *rest)
{
	const json_t *all = json_object_get(json_object_get(page->report, "cohorts"), grouping);
	CLEANUP(json_decref) json_t *cohorts = worst_cohorts(all, page->top);
	json_t *rows = must(json_array());
	char title[32] = "";

	JSON_EACH(cohort, cohorts) {
		json_t *row = must(json_array());

		json_add_text(row, "%s%s", text_at(cohort, "name", "").text,
			      json_get_flag(cohort, "worse") ? " (worse)" : "");
		json_add_text(row, "%s", figure_at(cohort, "links").text);
		json_add_text(row, "%s", figure_at(cohort, "troubled_links").text);
		json_add_text(row, "%s", fit_words(cohort, "capped_fit", "value").text);
		json_add_text(row, "%s to %s", fit_words(cohort, "capped_fit", "low").text,
			      fit_words(cohort, "capped_fit", "high").text);
		json_add_text(row, "%s", figure_at(cohort, "flaps").text);
		json_add_text(row, "%s", figure_at(cohort, "failures").text);
		json_array_append_new(rows, row);
	}
	TEXT_APPEND(title, "By %s", grouping);
	page_heading(page, title);
	if (page->document.html)
		chart_cohorts(cohorts,
			      json_get_number(json_object_get(page->report, rest), "value"));
	page_table(page,
		   (const char *const[]){ heading, ">LINKS", ">THAT FLAPPED", ">CAPPED FIT",
					  ">95% INTERVAL", ">ALL FLAPS", ">FAILURES", NULL },
		   rows);
	page_rest(page, json_array_size(all));
	if (json_get_flag(json_array_get(cohorts, 0), "worse"))
		page_note(page, "The capped FIT counts only each optic's first episodes, since one "
				"storm can have\n"
				"most of all flaps. The optics of a worse cohort are left out of "
				"all other cohorts' figure.");
}

static void print_sides(const struct page *page)
{
	const json_t *sides = json_object_get(page->report, "sides");
	json_t *rows = must(json_array());
	double all = 0;

	JSON_EACH(side, sides)
		all += json_get_number(side, "episodes");
	JSON_EACH(side, sides) {
		struct safe_text name = text_at(side, "side", "");

		json_array_append_new(
			rows,
			json_pack(
				"[soss]",
				text_equal(name.text, "unknown") ? "no verdict" : name.text,
				json_from_format("%.0f%%", 100 * json_get_number(side, "episodes") /
								   fmax(all, 1)),
				figure_at(side, "episodes").text, figure_at(side, "downs").text));
	}
	page_table(page, (const char *const[]){ "SIDE", ">SHARE", ">EPISODES", ">DOWNS", NULL },
		   rows);
	page_note(page, "Each episode is shared among the sides by the odds of its verdict. The "
			"verdicts were:");
}

static void print_causes(const struct page *page)
{
	const json_t *causes = json_object_get(page->report, "causes");

	if (!json_array_size(causes))
		return;

	json_t *rows = must(json_array());

	JSON_EACH(cause, causes) {
		const json_t *candidates = json_object_get(cause, "candidates");
		struct safe_text side = candidates ? join_texts(candidates, " or ")
						   : text_at(cause, "side", ""),
				 name = text_at(cause, "cause", "");

		if (json_object_get(cause, "likeliest_cause"))
			name = safe_format("perhaps %s", json_get_text(cause, "likeliest_cause"));
		if (cause_index < page->top)
			json_array_append_new(
				rows, json_pack("[ssss]",
						text_equal(side.text, "unknown") ? "no verdict"
										 : side.text,
						text_equal(name.text, "unknown") ? "-" : name.text,
						figure_at(cause, "episodes").text,
						figure_at(cause, "downs").text));
	}
	page_heading(page, "Causes");
	print_sides(page);
	page_table(page, (const char *const[]){ "SIDE", "CAUSE", ">EPISODES", ">DOWNS", NULL },
		   rows);
	page_rest(page, json_array_size(causes));
}

static void print_outages(const struct page *page)
{
	const json_t *outages = json_object_get(page->report, "outages"),
		     *histogram = json_object_get(outages, "histogram");
	CLEANUP(json_decref) json_t *bars = must(json_array());

	if (!json_get_integer(outages, "count", 0))
		return;

	json_t *rows = must(json_array());

	page_heading(page, "Outage lengths");
	ADD_FIELD(rows, "Median", "%s", seconds_at(outages, "median_s").text);
	ADD_FIELD(rows, "95% are within", "%s", seconds_at(outages, "p95_s").text);
	ADD_FIELD(rows, "Longest", "%s", seconds_at(outages, "longest_s").text);
	page_fields(page, rows);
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

static void print_repairs(const struct page *page)
{
	const json_t *repairs = json_object_get(page->report, "repairs"),
		     *places = json_object_get(repairs, "repeated_at");
	json_t *rows = must(json_array());

	page_heading(page, "Repairs");
	ADD_FIELD(rows, "Optics swapped", "%s", figure_at(repairs, "swaps").text);
	ADD_FIELD(rows, "Flapped within 7 days", "%s", figure_at(repairs, "flapped_again").text);
	ADD_FIELD(rows, "Swapped again in 30 days", "%s", figure_at(repairs, "repeats").text);
	for (size_t i = 0; i < MIN(json_array_size(places), page->top); i++) {
		const json_t *place = json_array_get(places, i);

		ADD_FIELD(rows, "", "%s %s, %s swaps", text_at(place, "host", "?").text,
			  text_at(place, "port", "?").text, figure_at(place, "swaps").text);
	}
	page_fields(page, rows);
	page_rest(page, json_array_size(places));
}

static void add_share(json_t *rows, const char *label, const json_t *repairs, const char *part,
		      const char *whole)
{
	if (json_get_number(repairs, whole) > 0)
		ADD_FIELD(rows, label, "%s of %s (%.0f%%)", figure_at(repairs, part).text,
			  figure_at(repairs, whole).text,
			  100 * json_get_number(repairs, part) / json_get_number(repairs, whole));
}

static void print_advice(const struct page *page)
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
	page_heading(page, "How good the advice was");
	page_fields(page, fields);
	page_table(page,
		   (const char *const[]){ "CHANCE OF A CURE", ">STEPS", ">STATED", ">CURED", NULL },
		   rows);
	page_note(page,
		  "With honest odds, about as many steps cure as was stated. If a row of 100 "
		  "steps is\n"
		  "off by more than 10 points, \"zffleet learn\" can fit the odds to this fleet.");
}

static void print_correlation(const struct page *page)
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
	page_heading(page, "Within a host");
	page_fields(page, rows);
}

void report_print(const json_t *report, bool html, size_t top)
{
	struct page page = { { html }, report, top };

	if (html)
		document_begin(&page.document, "Link reliability");
	opening_print(&page);
	print_findings(&page);
	print_totals(&page);
	print_cohorts(&page, "part", "PART", "capped_fit");
	print_cohorts(&page, "firmware", "FIRMWARE", "capped_fit");
	print_cohorts(&page, "switch", "SWITCH", "capped_fit_on_switches");
	print_causes(&page);
	print_outages(&page);
	print_repairs(&page);
	print_advice(&page);
	print_correlation(&page);
	page_heading(&page, "How to read this");
	page_note(
		&page,
		"A FIT is one event in 10^9 hours in which a link was watched and up. An episode\n"
		"is a run of downs less than a minute apart. One storming link can have most of\n"
		"the flaps, so cohorts are judged by their capped FIT, in which each optic counts\n"
		"with only its first episodes. The optics of a worse cohort count in no other.");
	vendor_section_print(&page);
	if (html)
		document_end(&page.document);
}
