// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/report_opening.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/field.h"
#include "cli/words.h"
#include "zffleet/render/chart.h"
#include "zffleet/render/figure.h"

static void add_jobs(json_t *rows, const json_t *report)
{
	const json_t *jobs = json_object_get(report, "jobs");
	struct safe_text more = { "" };

	if (!jobs) {
		ADD_FIELD(rows, "Jobs interrupted", "not known, since no host has recorded a job");
		return;
	}
	if (json_get_integer(jobs, "of_unknown_fate", 0))
		TEXT_APPEND(more.text, "; the fate of %s is not known",
			    figure_at(jobs, "of_unknown_fate").text);
	if (json_get_time(jobs, "since", 0) > json_get_time(report, "since", 0) + DAY)
		TEXT_APPEND(more.text, "; jobs are on record only from %s",
			    time_at(jobs, "since", "%F").text);
	ADD_FIELD(rows, "Jobs interrupted", "%s, while %s rode out a down%s",
		  figure_at(jobs, "interrupted").text, figure_at(jobs, "ran_on").text, more.text);
	ADD_FIELD(rows, "GPU-hours lost",
		  "about %s, with a GPU to a port, a checkpoint every %s and %s to restart",
		  figure_words(round_significant(json_get_number(jobs, "gpu_hours_lost"), 2)).text,
		  seconds_at(jobs, "checkpoint_s").text, seconds_at(jobs, "restart_s").text);
}

static void print_answers(const struct page *page)
{
	const json_t *report = page->report, *trend = json_object_get(report, "trend");
	json_t *rows = must(json_array());

	ADD_FIELD(rows, "Period", "%s to %s", time_at(report, "since", "%F %R").text,
		  time_at(report, "until", "%F %R %Z").text);
	ADD_FIELD(rows, "Observed", "%s hours, of %s links on %s hosts",
		  figure_at(report, "link_hours").text, figure_at(report, "links").text,
		  figure_at(report, "hosts").text);
	add_jobs(rows, report);
	ADD_FIELD(rows, "Trend",
		  "%s: links that flapped went from %s in the first half to %s in the second",
		  text_equal(json_get_text(trend, "direction"), "steady")
			  ? "no change beyond chance"
			  : json_get_text(trend, "direction"),
		  figure_at(trend, "links_in_first_half").text,
		  figure_at(trend, "links_in_second_half").text);
	ADD_FIELD(rows, "Good optics swapped", "%zu of %s that were taken out",
		  json_array_size(json_object_get(report, "good_optics_swapped")),
		  figure_at(json_object_get(report, "repairs"), "swaps").text);
	ADD_FIELD(rows, "Optics to return", "%zu",
		  json_array_size(json_object_get(report, "optics_to_return")));
	page_fields(page, rows);
}

static void plot_trend(const struct page *page)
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

static json_t *add_row(json_t *rows, const json_t *link)
{
	json_t *row = must(json_pack("[s]", place_words(link).text));

	json_array_append_new(rows, row);
	return row;
}

static void print_next_repairs(const struct page *page)
{
	const json_t *repairs = json_object_get(page->report, "next_repairs");
	json_t *rows = must(json_array());

	JSON_EACH(link, repairs) {
		json_t *row = add_row(rows, link);

		if (json_get_flag(link, "still_down"))
			json_add_text(row, "down");
		else
			json_add_text(row, "%.0f%%", MIN(100 * json_get_number(link, "risk"), 99));
		json_add_text(row, "%s", text_at(link, "next_step", "see its ticket").text);
		json_add_text(row, "%s", join_texts(json_object_get(link, "reasons"), "; ").text);
	}
	page_heading(page, "Repairs to do next");
	page_table(page, (const char *const[]){ "LINK", ">RISK", "DO", "WHY", NULL }, rows);
	page_note(page, json_array_size(repairs)
				? "The risk is that of a flap in the week after the latest record."
				: "None: no link is down, warned of or weak, or has an episode "
				  "left to cure.");
}

static void print_costliest(const struct page *page)
{
	const json_t *losses = json_object_get(json_object_get(page->report, "jobs"), "costliest");
	json_t *rows = must(json_array());

	JSON_EACH(loss, losses) {
		const json_t *job = json_object_get(loss, "job");

		if (loss_index >= page->top)
			break;

		json_t *row = add_row(rows, loss);

		json_add_text(row, "%s", time_at(loss, "first_down", "%F %R").text);
		json_add_text(row, "%s", json_get_text(job, "name") ?: json_get_text(job, "id") ?: "?");
		json_add_text(row, "%s", figure_at(loss, "gpus").text);
		json_add_text(row, "%s", figure_at(loss, "gpu_hours_lost").text);
	}
	if (json_array_size(rows))
		page_heading(page, "The costliest interruptions");
	page_table(page,
		   (const char *const[]){ "LINK", "DOWN AT", "JOB", ">GPUS", ">GPU-HOURS", NULL },
		   rows);
}

static void print_good_optics(const struct page *page)
{
	const json_t *optics = json_object_get(page->report, "good_optics_swapped");

	if (!json_array_size(optics))
		return;

	json_t *rows = must(json_array());

	JSON_EACH(optic, optics) {
		if (optic_index >= page->top)
			break;

		json_t *row = add_row(rows, optic);

		json_add_text(row, "%s", time_at(optic, "swapped", "%F").text);
		json_add_text(row, "%s", identity_words(json_object_get(optic, "module")).text);
	}
	page_heading(page, "Good optics that were swapped");
	page_table(page, (const char *const[]){ "LINK", "SWAPPED", "OPTIC", NULL }, rows);
	page_rest(page, json_array_size(optics));
	page_note(page, "The fault stayed with the port, so these can go back to the spares.");
}

void opening_print(const struct page *page)
{
	page_shards_away(page);
	print_answers(page);
	if (page->document.html)
		plot_trend(page);
	print_next_repairs(page);
	print_costliest(page);
	print_good_optics(page);
}
