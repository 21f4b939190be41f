// SPDX-License-Identifier: GPL-2.0-or-later
/* What this host can offer, and which ports differ from their siblings. */
#include <inttypes.h>

#include "base/text.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

static const struct ability {
	const char *key, *label;
} abilities[] = {
	{ "flap_timing", "Exact flap times" },
	{ "optic", "Optic readings" },
	{ "snr", "SNR" },
	{ "ber", "Pre-FEC BER" },
	{ "histogram", "FEC histogram" },
	{ "neighbour", "Neighbour's name" },
	{ "far", "Far-end readings" },
	{ "degrade", "Degrade" },
};

static const struct setting {
	const char *key, *label;
	bool of_module, needs_link;
} settings[] = {
	{ "speed_mbps", "speed in Mb/s", false, true },
	{ "fec", "FEC", false, true },
	{ "mtu", "MTU", false, false },
	{ "nic_firmware", "NIC firmware", false, false },
	{ "firmware", "optic firmware", true, false },
};

/* Each key is something that the port cannot give, and its value is the reason. */
static json_t *obstacles_of(const json_t *port, const json_t *guard)
{
	CLEANUP(free) struct reading *reading = reading_of(port);
	json_t *missing = json_copy(json_object_get(port, "unavailable")) ?: must(json_object());

	if (!text_equal(json_get_text(port, "timing"), "edge"))
		json_put_text(missing, "flap_timing",
			      "zeroflap.ko does not watch it, so short flaps are only counted");
	if (!reading_has_optic(reading))
		json_put_text(missing, "optic",
			      json_get_text(port, "module_note") ?: "the module gives none");
	if (!json_object_get(port, "neighbour"))
		json_put_text(missing, "neighbour",
			      json_get_text(port, "neighbour_note")
				      ?: "lldpd is not running, or hears nobody");
	if (!json_object_get(port, "far"))
		json_put_text(missing, "far",
			      json_get_text(port, "far_note")
				      ?: "without them, lost light is the fiber or the far laser; "
					 "set far_end_command");
	json_put_text(missing, "degrade",
		      guard ? json_get_text(guard, "cannot_degrade")
			    : "it has not been looked into yet");
	return missing;
}

static int add_port(struct client *client, const char *id, json_t *ports)
{
	json_t *parameters = parameters_with("port", id);
	CLEANUP(json_decref) json_t *guards = NULL;
	CLEANUP(json_decref) json_t *shown = NULL;

	json_put_text(parameters, "type", "guard");
	json_put_integer(parameters, "last", 1);

	int r = client_call(client, "Records", parameters, &guards)
			?: client_call(client, "Show", parameters_with("port", id), &shown);
	const json_t *port = json_object_get(shown, "port"),
		     *records = json_object_get(guards, "records");

	if (r == 0)
		json_array_append_new(
			ports,
			json_pack(
				"{sO* sO* sO* so}", "port", json_object_get(port, "port"),
				"port_id", json_object_get(port, "port_id"), "driver",
				json_object_get(port, "driver"), "unavailable",
				obstacles_of(port, json_array_get(records,
								  json_array_size(records) - 1))));
	return r;
}

static json_t *value_of(const json_t *port, const struct setting *setting)
{
	if (json_get_flag(port, "unused") ||
	    (setting->needs_link && !text_equal(json_get_text(port, "link"), "up")))
		return NULL;
	return json_object_get(setting->of_module ? json_object_get(port, "module") : port,
			       setting->key);
}

static bool same_at(const json_t *a, const json_t *b, const char *key)
{
	return text_equal(json_get_text(a, key) ?: "", json_get_text(b, key) ?: "");
}

/* Ports of one driver, but not a split's child and a whole port. For an optic: of one part. */
static bool are_siblings(const json_t *a, const json_t *b, const struct setting *setting)
{
	if (setting->of_module)
		return same_at(json_object_get(a, "module"), json_object_get(b, "module"), "part");
	return same_at(a, b, "driver") &&
	       json_get_integer(a, "split", 0) == json_get_integer(b, "split", 0);
}

static size_t count_alike(const json_t *ports, const json_t *port, const struct setting *setting)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(ports); i++)
		count += are_siblings(port, json_array_get(ports, i), setting) &&
			 json_equal(value_of(port, setting),
				    value_of(json_array_get(ports, i), setting));
	return count;
}

/* A port differs if another value is at least as common as its own; so of two, both do. */
static void add_differences(const json_t *ports, const struct setting *setting, json_t *differences)
{
	size_t count = json_array_size(ports);
	CLEANUP(free) size_t *alike = must_calloc(count + 1, sizeof(*alike));

	for (size_t i = 0; i < count; i++)
		alike[i] = count_alike(ports, json_array_get(ports, i), setting);
	for (size_t i = 0; i < count; i++) {
		const json_t *port = json_array_get(ports, i);
		json_t *own = value_of(port, setting), *usual = NULL;
		size_t most = alike[i] - 1;

		for (size_t j = 0; own && j < count; j++) {
			const json_t *other = json_array_get(ports, j);

			if (alike[j] > most && are_siblings(port, other, setting) &&
			    !json_equal(own, value_of(other, setting))) {
				usual = value_of(other, setting);
				most = alike[j];
			}
		}
		if (usual)
			json_array_append_new(differences,
					      json_pack("{sO* ss ss sO sO sI}", "port",
							json_object_get(port, "port"), "setting",
							setting->key, "label", setting->label,
							"value", own, "usual", usual, "siblings",
							(json_int_t)most));
	}
}

static struct safe_text value_words(const json_t *object, const char *key)
{
	struct safe_text words = text_at(object, key, "");

	if (!words.text[0])
		TEXT_APPEND(words.text, "%" PRId64, json_get_integer(object, key, 0));
	return words;
}

/* Ports with the same answer share a line. */
static void report_ability(const json_t *ports, const struct ability *ability)
{
	CLEANUP(json_decref) json_t *groups = must(json_object());
	const char *label = ability->label, *why;
	json_t *names;

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		why = json_get_text(json_object_get(port, "unavailable"), ability->key) ?: "";
		if (!json_object_get(groups, why))
			json_put(groups, why, json_array());
		json_array_append(json_object_get(groups, why), json_object_get(port, "port"));
	}
	json_object_foreach(groups, why, names) {
		bool all = json_object_size(groups) == 1;

		report_wrapped(label, "%s%s%s%s%s", *why ? "no" : "yes", all ? "" : " on ",
			       all ? "" : join_texts(names, ", ").text, *why ? ": " : "", why);
		label = "";
	}
}

static void report_findings(const json_t *findings)
{
	const json_t *daemon = json_object_get(findings, "daemon"),
		     *ports = json_object_get(findings, "ports"),
		     *differences = json_object_get(findings, "differences");
	CLEANUP(json_decref) json_t *drivers = must(json_object());
	const char *label = "Drivers", *driver;
	json_t *count;

	report_field("Daemon", "%s, in %s mode", text_at(daemon, "version", "?").text,
		     text_at(daemon, "mode", "?").text);
	report_field("Kernel", "%s, %s zeroflap.ko", text_at(daemon, "kernel", "?").text,
		     json_get_flag(daemon, "kernel_module") ? "with" : "without");
	report_text("Recording", json_get_text(daemon, "store_error") ?: "complete");
	report_field("Module reads", "take %.2g%% of the time; the budget is %.3g%%",
		     100 * json_get_number(daemon, "read_share"),
		     100 * json_get_number(daemon, "read_budget"));
	for (size_t i = 0; i < json_array_size(ports); i++) {
		driver = json_get_text(json_array_get(ports, i), "driver") ?: "unknown";
		json_put_integer(drivers, driver, json_get_integer(drivers, driver, 0) + 1);
	}
	json_object_foreach(drivers, driver, count) {
		report_wrapped(label, "%s, %.0f port%s", driver, json_number_value(count),
			       text_plural(json_number_value(count)));
		label = "";
	}
	puts(json_array_size(ports) ? "" : "No port is in use.");
	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++)
		report_ability(ports, &abilities[i]);

	if (json_array_size(ports))
		puts(json_array_size(differences) ? "\nPorts that differ from their siblings:"
						  : "\nNo port differs from its siblings in speed, "
						    "FEC, MTU or firmware.");
	for (size_t i = 0; i < json_array_size(differences); i++) {
		const json_t *difference = json_array_get(differences, i);
		int64_t siblings = json_get_integer(difference, "siblings", 0);

		report_wrapped(text_at(difference, "port", "?").text,
			       "%s is %s, but %s on %" PRId64 " other%s",
			       json_get_text(difference, "label"),
			       value_words(difference, "value").text,
			       value_words(difference, "usual").text, siblings,
			       text_plural((double)siblings));
	}
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *findings = json_pack("{s[] s[]}", "ports", "differences");
	CLEANUP(json_decref) json_t *status = NULL;
	CLIENT(client, invocation);
	int r = client_call(&client, "Status", NULL, &status);
	const json_t *ports = json_object_get(status, "ports");

	for (size_t i = 0; r == 0 && i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		if (!json_get_flag(port, "unused") &&
		    !text_equal(json_get_text(port, "link"), "absent"))
			r = add_port(&client, json_get_text(port, "port_id"),
				     json_object_get(findings, "ports"));
	}
	if (r < 0)
		return r;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		add_differences(ports, &settings[i], json_object_get(findings, "differences"));
	json_put(findings, "daemon", json_incref(json_object_get(status, "daemon")));
	if (invocation->json)
		json_print_line(findings, stdout);
	else
		report_findings(findings);
	return 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "",
	.summary = "Tell what this kernel and these drivers offer, and which ports differ",
	.help = "For all that is missing, it says why. Speed, FEC, MTU and NIC firmware are "
		"compared\n"
		"between the ports of one driver, and optic firmware between optics of one part "
		"number.\n"
		"Ports that are not in use are left out.\n\nExample: zfctl doctor\n",
	.run = run,
};
