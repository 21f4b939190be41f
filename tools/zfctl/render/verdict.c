// SPDX-License-Identifier: GPL-2.0-or-later
#include "verdict.h"

#include <inttypes.h>

#include "model/summary.h"
#include "readings.h"

struct safe_text outage_words(const json_t *outage)
{
	double chance = json_get_number(outage, "chance_within_timeout");
	struct safe_text words = { "" };

	if (!json_object_size(outage))
		return words;
	TEXT_APPEND(words.text, "likely %s in all, and under %s in 95%% of cases",
		    seconds_at(outage, "median_s").text, seconds_at(outage, "p95_s").text);
	if (chance >= 0 && chance <= 1)
		TEXT_APPEND(words.text, "; %.0f%% chance of ending within %s", 100 * chance,
			    seconds_at(outage, "timeout_s").text);
	if (text_equal(json_get_text(outage, "basis"), "history"))
		TEXT_APPEND(words.text, " (from %" PRId64 " earlier here)",
			    json_get_integer(outage, "observed", 0));
	else
		TEXT_APPEND(words.text, " (from defaults alone)");
	return words;
}

struct safe_text capacity_words(const json_t *object)
{
	double left = json_get_number(object, "capacity_mbps"),
	       full = json_get_number(object, "full_mbps");

	return left < full ? safe_format("%g of %gG", left / 1000, full / 1000)
			   : (struct safe_text){ "" };
}

void print_shortfalls(const json_t *expectations)
{
	JSON_EACH(expectation, expectations) {
		enum health state = code_at(expectation, "state", health);

		if (state != HEALTH_OK)
			print_coloured(colour_of_health(state), "%s: %s.",
				       state == HEALTH_CRITICAL ? "The host is not fit" : "So far",
				       text_at(expectation, "reason", "?").text);
	}
}

json_t *repairs_words(const json_t *incident)
{
	static const char *const results[] = { "?", "not known yet", "did not cure it", "cured it",
					       "done together with the cure" };
	json_t *lines = must(json_array());

	JSON_EACH(repair, json_object_get(incident, "repairs"))
		json_add_text(lines, "%s %s: %s", time_at(repair, "time", "%F %R").text,
			      text_at(repair, "did", "?").text,
			      results[code_at(repair, "result", repair_result)]);
	return lines;
}

json_t *worst_words(const json_t *incident)
{
	json_t *lines = must(json_array());

	JSON_EACH(worst, json_object_get(incident, "worst")) {
		int metric = metric_by_name(json_get_text(worst, "metric") ?: "");
		struct safe_text line = { "" }, limit = text_at(worst, "limit_name", "");

		if (metric < 0)
			continue;
		TEXT_APPEND(line.text, "%s %s", metric_table[metric].label,
			    metric_format_with_unit(metric, json_get_number(worst, "value")).text);
		if (json_get_integer(worst, "lane", 0))
			TEXT_APPEND(line.text, " on lane %" PRId64,
				    json_get_integer(worst, "lane", 0));
		TEXT_APPEND(line.text, " at %s", time_at(worst, "time", "%F %T").text);
		if (!isnan(json_get_number(worst, "baseline")))
			TEXT_APPEND(
				line.text, "; baseline %s",
				metric_format_with_unit(metric, json_get_number(worst, "baseline"))
					.text);
		for (char *gap; (gap = strchr(limit.text, '_'));)
			*gap = ' ';
		if (limit.text[0])
			TEXT_APPEND(line.text, "; %s %s", limit.text,
				    metric_format_with_unit(metric, json_get_number(worst, "limit"))
					    .text);
		json_add_text(lines, "%s", line.text);
	}
	return lines;
}

void report_repairs(const json_t *incident)
{
	CLEANUP(json_decref) json_t *lines = repairs_words(incident);

	report_list("Repairs", lines);
}

void report_jobs(const json_t *object)
{
	report_text("Jobs", summary_of_jobs(json_object_get(object, "jobs")).text);
}

void report_verdict(const json_t *incident)
{
	const json_t *causes = json_object_get(incident, "causes");

	report_text("Verdict", verdict_words(incident).text);
	report_text("Odds", odds_words(incident).text);
	report_text("Confidence", json_get_text(incident, "confidence"));
	if (json_array_size(causes) > 1)
		report_text("Causes, likeliest first", join_texts(causes, ", ").text);
	report_text("Failed together", join_texts(json_object_get(incident, "ports"), ", ").text);
	report_list("Evidence", json_object_get(incident, "evidence"));
	report_list("Against", json_object_get(incident, "against"));
}

void report_incident(const json_t *incident)
{
	CLEANUP(json_decref) json_t *worst = worst_words(incident);
	struct safe_text id = text_at(incident, "id", "?");

	report_field("Incident", "%s on %s", id.text, text_at(incident, "port", "?").text);
	report_field("When", "%s, %s", time_at(incident, "since", "%F %T %Z").text,
		     incident_extent(incident).text);
	report_text("Maintenance", json_get_text(incident, "maintenance_reason"));
	report_jobs(incident);
	report_verdict(incident);
	report_list("Worst reading", worst);
	report_text("Optic", identity_words(json_object_get(incident, "module")).text);
	report_text("Far end", neighbour_words(incident).text);
	report_text("Far optic", identity_words(json_object_get(incident, "far_module")).text);
	report_repairs(incident);
	report_text("Chance of a cure", steps_words(incident).text);
	report_text("Next step", json_get_text(incident, "advice"));
	report_field("Ticket", "zfctl ticket " SHORT_ID, id.text);
}

void report_health(const json_t *port)
{
	const json_t *maintenance = json_object_get(port, "maintenance");
	enum health state = code_at(port, "state", health);

	report_field("Health", "%s%s%s%s", colour_on(colour_of_health(state)),
		     health_light(state).text, colour_off(),
		     json_get_flag(port, "unused") ? " (not in use)" : "");
	report_list("", json_object_get(port, "reasons"));
	report_text("Capacity", capacity_words(port).text);
	report_text("Outage", outage_words(json_object_get(port, "outage")).text);
	if (json_get_flag(port, "held"))
		report_field("Held", "%s; \"zfctl restore %s\" undoes it",
			     text_at(port, "held_as", "admin-down").text,
			     text_at(port, "port", "?").text);
	if (maintenance)
		report_field("Maintenance", "until %s: %s",
			     time_at(maintenance, "until", "%F %T").text,
			     text_at(maintenance, "reason", "").text);
}
