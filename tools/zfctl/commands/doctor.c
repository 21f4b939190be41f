// SPDX-License-Identifier: GPL-2.0-or-later
/* What this host can offer, and which ports differ from their siblings. */
#include <inttypes.h>

#include "base/map.h"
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
	{ "far_errors", "Far port's errors" },
	{ "firmware", "Firmware's view" },
	{ "last_down", "Blame for a down" },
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
	bool is_infiniband = code_at(port, "layer", layer) == LAYER_INFINIBAND;
	const char *neighbour_note = json_get_text(port, "neighbour_note");
	const json_t *firmware = json_object_get(port, "firmware");

	if (is_infiniband && code_at(port, "timing", timing) == TIMING_COUNTER)
		json_put_text(
			missing, "flap_timing",
			"its events cannot be opened, so short flaps are only counted; that takes "
			"ib_uverbs and the package ibverbs-providers");
	else if (!is_infiniband && code_at(port, "timing", timing) != TIMING_EDGE)
		json_put_text(missing, "flap_timing",
			      "zeroflap.ko does not watch it, so short flaps are only counted");
	if (!reading_has_optic(reading))
		json_put_text(missing, "optic",
			      json_get_text(port, "module_note")
				      ?: is_infiniband && !firmware
					 ? "on InfiniBand they come with the firmware's view"
					 : "the module gives none");
	if (!json_object_get(port, "neighbour"))
		json_put_text(missing, "neighbour",
			      neighbour_note
				      ?: is_infiniband ? "it has not answered yet"
						       : "lldpd is not running, or hears nobody");
	if (!is_infiniband)
		json_put_text(missing, "far_errors", "only an InfiniBand switch can be asked");
	else if (neighbour_note || !reading->length[METRIC_FAR_SYMBOL_ERRORS])
		json_put_text(missing, "far_errors", neighbour_note ?: "it has not answered yet");
	if (!firmware)
		json_put_text(missing, "firmware",
			      json_get_text(port, "firmware_note")
				      ?: "only NVIDIA's NICs (mlx5) give one");
	json_put_text(missing, "last_down", json_get_text(firmware, "last_down_note"));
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

static json_t *examine(struct client *client, const char *id)
{
	json_t *parameters = parameters_with("port", id);

	json_put_text(parameters, "type", "guard");
	json_put_integer(parameters, "last", 1);

	const json_t *guards =
		json_object_get(client_ask(client, "Records", parameters), "records");
	const json_t *port = client_ask_port(client, id);

	return json_pack("{sO* sO* sO* so}", "port", json_object_get(port, "port"), "port_id",
			 json_object_get(port, "port_id"), "driver",
			 json_object_get(port, "driver"), "unavailable",
			 obstacles_of(port, json_array_get(guards, json_array_size(guards) - 1)));
}

static json_t *value_of(const json_t *port, const struct setting *setting)
{
	if (json_get_flag(port, "unused") ||
	    (setting->needs_link && code_at(port, "link", link) != LINK_UP))
		return NULL;
	return json_object_get(setting->of_module ? json_object_get(port, "module") : port,
			       setting->key);
}

static bool same_at(const json_t *a, const json_t *b, const char *key)
{
	return text_equal(json_get_text(a, key) ?: "", json_get_text(b, key) ?: "");
}

/* mlx5 names the board after the version. */
static const char *board_of(const json_t *port)
{
	return strchr(json_get_text(port, "nic_firmware") ?: "", '(') ?: "";
}

/* Ports with one kind of NIC and optic, but not a split's child and a whole port. */
static bool are_siblings(const json_t *a, const json_t *b, const struct setting *setting)
{
	const json_t *ours = json_object_get(a, "module"), *theirs = json_object_get(b, "module");

	if (setting->of_module)
		return same_at(ours, theirs, "part");
	return same_at(a, b, "driver") && same_at(a, b, "layer") &&
	       text_equal(board_of(a), board_of(b)) &&
	       (same_at(ours, theirs, "part") ||
		json_equal(json_object_get(a, "speed_mbps"), json_object_get(b, "speed_mbps")) ||
		!json_get_text(ours, "part") || !json_get_text(theirs, "part")) &&
	       json_get_integer(a, "split", 0) == json_get_integer(b, "split", 0);
}

/* A port differs if another value is at least as common as its own; so of two, both do. */
static void add_differences(const json_t *ports, const struct setting *setting, json_t *differences)
{
	CLEANUP(free) size_t *alike = must_calloc(json_array_size(ports) + 1, sizeof(*alike));

	JSON_EACH(port, ports)
		JSON_EACH(other, ports)
			alike[port_index] +=
				are_siblings(port, other, setting) &&
				json_equal(value_of(port, setting), value_of(other, setting));
	JSON_EACH(port, ports) {
		json_t *own = value_of(port, setting), *usual = NULL;
		size_t most = alike[port_index] - 1;

		JSON_EACH(other, own ? ports : NULL)
			if (alike[other_index] > most && are_siblings(port, other, setting) &&
			    !json_equal(own, value_of(other, setting))) {
				usual = value_of(other, setting);
				most = alike[other_index];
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
	return text_at(object, key, safe_format("%" PRId64, json_get_integer(object, key, 0)).text);
}

/* Ports that have a text in common. The groups are freed with free(). */
struct port_group {
	size_t count;
	struct safe_text names;
};

static void group_add(struct map *groups, const char *text, const json_t *port)
{
	struct map_entry *entry = map_obtain(groups, text);
	struct port_group *group = entry->value = entry->value ?: must_calloc(1, sizeof(*group));

	group->count++;
	add_part(&group->names, "", port, "port");
}

/* Ports with the same answer share a line. */
static void report_ability(const json_t *ports, const struct ability *ability)
{
	struct map groups = {};

	JSON_EACH(port, ports)
		group_add(&groups,
			  json_get_text(json_object_get(port, "unavailable"), ability->key) ?: "",
			  port);
	/* Whether the firmware tells that is known only after a down. */
	if (text_equal(ability->key, "last_down"))
		free(map_remove(&groups, ""));
	MAP_EACH(why, groups) {
		const struct port_group *group = why->value;
		bool all = group->count == json_array_size(ports);

		report_wrapped(why->previous ? "" : ability->label, "%s%s%s%s%s",
			       *why->key ? "no" : "yes", all ? "" : " on ",
			       all ? "" : group->names.text, *why->key ? ": " : "", why->key);
	}
	map_clear(&groups, free);
}

static void report_audit(const json_t *findings)
{
	const json_t *audit = json_object_get(findings, "audit");

	if (json_array_size(audit))
		puts("\nLinks that are not as good as they should be:");
	else if (json_array_size(json_object_get(findings, "ports")))
		puts("No lane stands out, and no link is slower than it should be.");
	JSON_EACH(finding, audit)
		report_wrapped(text_at(finding, "port", "?").text, "%s",
			       text_at(finding, "reason", "?").text);
	print_shortfalls(json_object_get(findings, "expectations"));
}

static void report_findings(const json_t *findings)
{
	const json_t *daemon = json_object_get(findings, "daemon"),
		     *ports = json_object_get(findings, "ports"),
		     *differences = json_object_get(findings, "differences");
	struct map drivers = {};

	report_field("Daemon", "%s, in %s mode", text_at(daemon, "version", "?").text,
		     text_at(daemon, "mode", "?").text);
	report_field("Kernel", "%s, %s zeroflap.ko", text_at(daemon, "kernel", "?").text,
		     json_get_flag(daemon, "kernel_module") ? "with" : "without");
	report_text("Netdev edges", json_get_flag(daemon, "kernel_module") ? "from zeroflap.ko"
				    : json_get_flag(daemon, "ethtool_series")
					    ? "from ethtool's notifications"
					    : "from rtnetlink and the carrier counters");
	report_text("Recording", json_get_text(daemon, "store_error") ?: "complete");
	report_field("Module reads", "take %.2g%% of the time; the budget is %.3g%%",
		     100 * json_get_number(daemon, "read_share"),
		     100 * json_get_number(daemon, "read_budget"));
	JSON_EACH(port, ports)
		group_add(&drivers, json_get_text(port, "driver") ?: "unknown", port);
	MAP_EACH(driver, drivers) {
		const struct port_group *group = driver->value;

		report_wrapped(driver->previous ? "" : "Drivers", "%s, %zu port%s", driver->key,
			       group->count, text_plural((double)group->count));
	}
	map_clear(&drivers, free);
	puts(json_array_size(ports) ? "" : "No port is in use.");
	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++)
		report_ability(ports, &abilities[i]);

	if (json_array_size(ports))
		puts(json_array_size(differences) ? "\nPorts that differ from their siblings:"
						  : "\nNo port differs from its siblings in speed, "
						    "FEC, MTU or firmware.");
	JSON_EACH(difference, differences) {
		int64_t siblings = json_get_integer(difference, "siblings", 0);

		report_wrapped(text_at(difference, "port", "?").text,
			       "%s is %s, but %s on %" PRId64 " other%s",
			       json_get_text(difference, "label"),
			       value_words(difference, "value").text,
			       value_words(difference, "usual").text, siblings,
			       text_plural((double)siblings));
	}
	report_audit(findings);
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref)
	json_t *findings = json_pack("{s[] s[] s[]}", "ports", "differences", "audit");
	CLIENT(client, invocation);
	const json_t *status = client_ask(&client, "Status", NULL),
		     *ports = json_object_get(status, "ports");

	JSON_EACH(port, ports)
		if (!json_get_flag(port, "unused") && code_at(port, "link", link) != LINK_ABSENT)
			json_array_append_new(json_object_get(findings, "ports"),
					      examine(&client, json_get_text(port, "port_id")));
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		add_differences(ports, &settings[i], json_object_get(findings, "differences"));
	JSON_EACH(port, ports)
		JSON_EACH(reason, json_object_get(port, "audit"))
			json_array_append_new(json_object_get(findings, "audit"),
					      json_pack("{sO* sO}", "port",
							json_object_get(port, "port"), "reason",
							reason));
	json_put(findings, "expectations", json_incref(json_object_get(status, "expectations")));
	json_put(findings, "daemon", json_incref(json_object_get(status, "daemon")));
	return client_print(&client, findings, report_findings);
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "",
	.summary = "Tell what this kernel and these drivers offer, and which ports differ",
	.help = "For all that is missing, it says why. Speed, FEC, MTU and NIC firmware are "
		"compared\n"
		"between ports of one kind, and optic firmware between optics of one part number. "
		"It\n"
		"ends with the audit: weak lanes, slow ports, narrow PCIe links and missing NICs.\n"
		"Ports that are not in use are left out.\n\nExample: zfctl doctor\n",
	.run = run,
};
