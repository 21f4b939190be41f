// SPDX-License-Identifier: GPL-2.0-or-later
#include "ticket_page.h"

#include <inttypes.h>

#include "model/summary.h"
#include "optics/dump.h"
#include "readings.h"
#include "svg_plot.h"
#include "verdict.h"

static void print_verdict(const struct document *document, const json_t *incident)
{
	const json_t *causes = json_object_get(incident, "causes");
	CLEANUP(json_decref) json_t *worst = worst_words(incident);
	CLEANUP(json_decref) json_t *repairs = repairs_words(incident);
	json_t *rows = must(json_array());
	struct safe_text when = safe_format("%s, %s", time_at(incident, "since", "%F %T %Z").text,
					    incident_extent(incident).text);

	fields_add(rows, "Verdict", verdict_words(incident).text);
	fields_add(rows, "Odds", odds_words(incident).text);
	fields_add(rows, "Confidence", json_get_text(incident, "confidence"));
	if (json_array_size(causes) > 1)
		fields_add(rows, "Causes, likeliest first", join_texts(causes, ", ").text);
	fields_add(rows, "Chance of a cure", steps_words(incident).text);
	fields_add(rows, "Next step", json_get_text(incident, "advice"));
	fields_add(rows, "When", when.text);
	fields_add(rows, "Jobs", summary_of_jobs(json_object_get(incident, "jobs")).text);
	fields_add(rows, "Maintenance", json_get_text(incident, "maintenance_reason"));
	fields_add(rows, "Failed together",
		   join_texts(json_object_get(incident, "ports"), ", ").text);
	fields_add(rows, "Incident", json_get_text(incident, "id"));
	document_fields(document, rows);
	document_list(document, "Worst readings:", worst);
	document_list(document, "Repairs:", repairs);
	document_list(document, "Evidence:", json_object_get(incident, "evidence"));
	document_list(document, "Against:", json_object_get(incident, "against"));
}

static void print_identities(const struct document *document, const json_t *ticket)
{
	const json_t *port = json_object_get(ticket, "port"),
		     *module = json_object_get(ticket, "module");
	struct safe_text place = { "" }, nic = { "" }, type = { "" };
	json_t *rows = must(json_array());

	add_part(&place, "", port, "port");
	if (!text_equal(json_get_text(port, "port"), json_get_text(port, "port_id")))
		add_part(&place, "", port, "port_id");
	if (json_get_number(port, "speed_mbps") > 0)
		TEXT_APPEND(place.text, ", %gG", json_get_number(port, "speed_mbps") / 1000);
	add_part(&place, "FEC ", port, "fec");
	add_part(&nic, "driver ", port, "driver");
	add_part(&nic, "firmware ", port, "nic_firmware");
	add_part(&type, "", module, "form");
	add_part(&type, "", module, "standard");
	add_part(&type, "version ", module, "version");
	add_part(&type, "hardware revision ", module, "revision");

	fields_add(rows, "Host", json_get_text(ticket, "host"));
	fields_add(rows, "Port", place.text);
	fields_add(rows, "NIC", nic.text);
	fields_add(rows, "Optic",
		   *identity_words(module).text ? identity_words(module).text : "not known");
	fields_add(rows, "Optic's type", type.text);
	fields_add(rows, "Far end",
		   *neighbour_words(ticket).text ? neighbour_words(ticket).text : "not known");
	fields_add(rows, "Far optic", identity_words(json_object_get(ticket, "far_module")).text);
	document_heading(document, "Equipment");
	document_fields(document, rows);
}

/* In the order of the table. The last is not of our optic, whose limits do not apply to it. */
static const struct ticket_moment {
	const char *key, *words;
} moments[] = {
	{ "first_seen", "when new here" },
	{ "baseline", "healthy baseline" },
	{ "before", "before" },
	{ "during", "at the incident" },
	{ "worst", "at its worst" },
	{ "latest", "latest" },
	{ "far", "far end" },
};
#define MOMENTS ARRAY_SIZE(moments)

/* A row for each moment, so that a lane's figures stand above each other. */
static void add_metric_rows(json_t *rows, struct reading *const *readings, const json_t *thresholds,
			    enum metric metric)
{
	struct safe_text limits = describe_thresholds(thresholds, metric);
	const char *unit = metric_shown_unit(metric);
	unsigned lanes = 0;

	for (size_t when = 0; when < MOMENTS; when++)
		lanes = MAX(lanes, readings[when]->length[metric]);
	for (unsigned first = 0; first < lanes; first += row_length(lanes)) {
		struct safe_text label =
			safe_format("%s%s%s%s", metric_table[metric].label, *unit ? ", " : "", unit,
				    row_name(metric, first, lanes).text);

		for (size_t when = 0; when < MOMENTS; when++) {
			unsigned end =
				MIN(readings[when]->length[metric], first + row_length(lanes));
			struct safe_text values = { "" };

			for (unsigned i = first; i < end; i++) {
				double value = reading_get(readings[when], metric, i);
				bool past = when + 1 < MOMENTS &&
					    colour_of_value(thresholds, metric, value);

				TEXT_APPEND(values.text, "%s%s%s", i > first ? ", " : "",
					    metric_format(metric, value).text, past ? "!" : "");
			}
			if (!values.text[0])
				continue;
			json_array_append_new(rows, json_pack("[sss]", label.text,
							      moments[when].words, values.text));
			label.text[0] = '\0';
		}
	}
	if (lanes && limits.text[0])
		json_array_append_new(rows, json_pack("[sss]", "", "limits", limits.text));
}

static void print_readings(const struct document *document, const json_t *ticket)
{
	static const enum metric shown[] = { METRIC_RX_POWER,  METRIC_TX_POWER, METRIC_TX_BIAS,
					     METRIC_MEDIA_SNR, METRIC_HOST_SNR, METRIC_MEDIA_BER,
					     METRIC_FEC_BER,   METRIC_FEC_LOST, METRIC_TEMPERATURE,
					     METRIC_VOLTAGE };
	const json_t *readings = json_object_get(ticket, "readings"),
		     *far = json_object_get(readings, "far");
	CLEANUP(json_decref) json_t *rows = json_pack("[[sss]]", "Reading", "When", "Lane by lane");
	struct safe_text times = { "" };
	struct reading *decoded[MOMENTS];

	for (size_t when = 0; when < MOMENTS; when++)
		decoded[when] = reading_of(json_object_get(readings, moments[when].key));
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		add_metric_rows(rows, decoded, thresholds_of(ticket), shown[i]);
	for (size_t when = 0; when < MOMENTS; when++)
		free(decoded[when]);
	document_heading(document, "Readings");
	if (json_array_size(rows) == 1) {
		document_paragraph(document, "None is recorded.");
		return;
	}
	if (json_object_get(readings, "before"))
		TEXT_APPEND(times.text, " \"Before\" is %s.",
			    time_at(json_object_get(readings, "before"), "time", "%F %T").text);
	if (json_get_text(far, "source"))
		TEXT_APPEND(times.text, " The far end's source is \"%s\".",
			    text_at(far, "source", "").text);
	if (json_get_flag(far, "lanes_assumed"))
		TEXT_APPEND(times.text, " The lanes of the two ends are assumed to match.");
	document_paragraph(document, "A ! marks a reading past a limit of the module.%s",
			   times.text);
	document_table(document, TAKE(rows));
}

static void print_plots(const struct document *document, const json_t *ticket)
{
	JSON_EACH(plot, json_object_get(ticket, "plots")) {
		if (!json_object_size(json_object_get(plot, "series")))
			continue;
		document_heading(document, text_equal(json_get_text(plot, "name"), "incident")
						   ? "Before and after"
						   : "The longer view");
		document_paragraph(
			document,
			"%s to %s. Red marks are downs, the upright line is the incident's "
			"start, and bold lanes are blamed. Grey is a gap in the records.",
			time_at(plot, "since", "%F %T").text,
			time_at(plot, "until", "%F %T %Z").text);
		svg_print_plots(plot, json_object_get(ticket, "incident"));
	}
}

static void print_timeline(const struct document *document, const json_t *ticket)
{
	const json_t *events = json_object_get(ticket, "timeline");
	int64_t left_out = json_get_integer(ticket, "events_left_out", 0);

	if (!json_array_size(events))
		return;

	json_t *rows = json_pack("[[sss]]", "Time", "Event", "Details");

	JSON_EACH(event, events) {
		CLEANUP(record_free) struct record *record = NULL;
		struct error ignored;

		if (record_from_json(event, &record, &ignored) < 0)
			continue;
		json_array_append_new(
			rows, json_pack("[ooo]",
					json_from_format("%s", time_with_ms(record->at.wall).text),
					json_from_format("%s", record_type_name(record)),
					json_from_format("%s", summary_of(record).text)));
	}
	document_heading(document, "Timeline");
	if (left_out)
		document_paragraph(document, "%" PRId64 " events from the middle are left out.",
				   left_out);
	document_table(document, rows);
}

static void print_life(const struct document *document, const json_t *ticket)
{
	const json_t *optic = json_object_get(ticket, "optic");
	CLEANUP(json_decref) json_t *past = must(json_array());

	if (!optic)
		return;
	document_heading(document, "This optic's history");
	document_paragraph(
		document,
		"First seen %s. Hours up: %.1f. Flaps: %" PRId64 ". Incidents: %" PRId64 ".",
		time_at(optic, "first_seen", "%F %R").text, json_get_number(optic, "hours_up"),
		json_get_integer(optic, "flaps", 0), json_get_integer(optic, "incidents", 0));
	JSON_EACH(firmware, json_object_get(optic, "firmware_history"))
		json_add_text(past, "%s: firmware %s", time_at(firmware, "since", "%F %R").text,
			      text_at(firmware, "version", "?").text);
	JSON_EACH(check, json_object_get(optic, "verifications"))
		json_add_text(past, "%s: verified in %s: %s", time_at(check, "until", "%F %R").text,
			      text_at(check, "port", "?").text, text_at(check, "result", "?").text);
	document_list(document, "Firmware and verifications:", past);
	json_array_clear(past);
	JSON_EACH(incident, json_object_get(ticket, "incidents"))
		json_add_text(past, "%s, %s: %s (%s)", time_at(incident, "since", "%F %R").text,
			      text_at(incident, "port", "?").text, verdict_words(incident).text,
			      incident_extent(incident).text);
	document_list(document, "Latest incidents:", past);
}

static bool print_pages(const struct document *document, const json_t *pages, const char *when)
{
	CLEANUP(image) struct image image = {};
	struct error ignored;

	if (!pages || image_from_json(&image, pages, &ignored) < 0)
		return false;
	document_paragraph(
		document,
		"The module's memory %s. XX was not read. \"zfctl decode\" reads the listing.",
		when);
	document_listing_begin(document);
	dump_write(&image, stdout);
	document_listing_end(document);
	return true;
}

static void print_raw(const struct document *document, const json_t *ticket)
{
	document_heading(document, "Raw pages");

	bool then = print_pages(document, json_object_get(json_object_get(ticket, "raw"), "pages"),
				"when the link dropped");

	if (!print_pages(document, json_object_get(ticket, "pages_now"),
			 "when this ticket was made") &&
	    !then)
		document_paragraph(document, "None was kept, and the optic cannot be read now.");
}

void ticket_print(const struct document *document, const json_t *ticket)
{
	const json_t *incident = json_object_get(ticket, "incident");
	char title[600] = "";

	if (json_get_text(ticket, "serial"))
		TEXT_APPEND(title, "Optic %s in ", text_at(ticket, "serial", "").text);
	if (json_get_text(ticket, "host"))
		TEXT_APPEND(title, "%s ", text_at(ticket, "host", "").text);
	TEXT_APPEND(title, "%s: %s", text_at(json_object_get(ticket, "port"), "port", "?").text,
		    incident ? verdict_words(incident).text : "no incident");

	document_begin(document, title);
	if (incident)
		print_verdict(document, incident);
	print_identities(document, ticket);
	if (document->html)
		print_plots(document, ticket);
	print_readings(document, ticket);
	print_timeline(document, ticket);
	print_life(document, ticket);
	print_raw(document, ticket);
	document_paragraph(document, "Made by zfctl %s on %s.", text_at(ticket, "version", "").text,
			   time_at(ticket, "time", "%F %T %Z").text);
	document_end(document);
}
