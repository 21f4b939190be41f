// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "command.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

static void report_link(const json_t *port)
{
	double speed = json_get_number(port, "speed_mbps");
	struct safe_text line = text_at(port, "link", "unknown");

	if (code_at(port, "admin", admin) == ADMIN_DOWN)
		TEXT_COPY(line.text, "administratively down");
	if (code_at(port, "ib_state", ib_condition))
		TEXT_APPEND(
			line.text, " (%s)",
			code_name(&ib_condition_words, code_at(port, "ib_state", ib_condition)));
	if (speed > 0)
		TEXT_APPEND(line.text, ", %gG", speed / 1000);
	if (json_get_integer(port, "lane_count", 0))
		TEXT_APPEND(line.text, " on %" PRId64 " lanes",
			    json_get_integer(port, "lane_count", 0));
	if (json_get_text(port, "fec"))
		TEXT_APPEND(line.text, ", FEC %s", text_at(port, "fec", "").text);
	if (json_object_get(port, "netns"))
		TEXT_APPEND(line.text, ", in network namespace %" PRId64,
			    json_get_integer(port, "netns", 0));
	report_field("Link", "%s", line.text);

	if (json_get_text(port, "last_flap"))
		report_field("Flaps", "%" PRId64 " in 24 h, the last at %s",
			     json_get_integer(port, "flaps_24h", 0),
			     time_at(port, "last_flap", "%F %T").text);
	report_text("Driver", json_get_text(port, "driver"));
	report_text("RDMA port", json_get_text(port, "rdma"));
	report_jobs(port);
	if (json_get_text(port, "parent"))
		report_wrapped("Split from", "%s; it has %s", json_get_text(port, "parent"),
			       text_lanes(lanes_at(port, "media_lanes")).text);
	report_list("Virtual functions", json_object_get(port, "vfs"));
}

static void report_firmware(const json_t *port)
{
	const json_t *view = json_object_get(port, "firmware");

	if (view)
		report_wrapped(
			"Firmware says", "%s (status %s, %s ago)",
			text_at(view, "status_text", "nothing").text,
			json_object_get(view, "status")
				? safe_format("%" PRId64, json_get_integer(view, "status", 0)).text
				: "unknown",
			seconds_at(view, "age_s").text);
	else if (json_get_text(port, "firmware_note"))
		report_wrapped("No firmware view", "%s", json_get_text(port, "firmware_note"));
}

static void report_sampling(const json_t *port)
{
	struct safe_text how = { "" };

	if (json_get_number(port, "read_interval_s") > 0)
		TEXT_APPEND(how.text, "; the module is read every %s",
			    seconds_at(port, "read_interval_s").text);
	if (record_type_by_name(json_get_text(port, "resolution")) == RECORD_MINUTE)
		TEXT_APPEND(how.text, "; means over that minute");
	if (json_get_text(port, "sampled"))
		report_field("Readings of", "%s%s", time_at(port, "sampled", "%F %T").text,
			     how.text);
	else
		report_field("Readings", "none");
}

static void report_missing(const json_t *missing)
{
	static const char *const labels[][2] = { { "snr", "No SNR" },
						 { "ber", "No pre-FEC BER" },
						 { "histogram", "No FEC histogram" } };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (json_get_text(missing, labels[i][0]))
			report_field(labels[i][1], "%s", text_at(missing, labels[i][0], "").text);
}

static void report_port(const json_t *port)
{
	const json_t *verdict = json_object_get(port, "verdict");

	report_field("Port", "%s (%s)", text_at(port, "port", "?").text,
		     text_at(port, "port_id", "?").text);
	if (json_get_text(port, "at"))
		report_field("As of", "%s", time_at(port, "at", "%F %T %Z").text);
	report_health(port);
	if (verdict)
		report_wrapped("Verdict", "%s (zfctl why " SHORT_ID ")",
			       verdict_words(verdict).text, text_at(verdict, "id", "?").text);
	report_text("Next step", json_get_text(verdict, "advice"));
	report_link(port);
	report_firmware(port);

	putchar('\n');
	report_module(json_object_get(port, "module"));
	if (json_get_text(port, "module_note"))
		report_field(json_object_size(json_object_get(port, "module")) ? "Note" : "Module",
			     "%s", text_at(port, "module_note", "").text);
	report_list("Warnings", json_object_get(port, "warnings"));
	report_sampling(port);
	report_readings(port);
	report_missing(json_object_get(port, "unavailable"));
	report_ends(port);
}

static int run(struct invocation *invocation)
{
	json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLIENT(client, invocation);
	int64_t at = -1;

	client.result = option_past_time(invocation, OPTION_AT, &at);
	if (at >= 0)
		json_put_time(parameters, "at", at);
	return client_print(&client,
			    json_object_get(client_ask(&client, "Show", parameters), "port"),
			    report_port);
}

const struct command show_command = {
	.name = "show",
	.synopsis = "PORT [--at TIME]",
	.summary = "Show a port's link, optic, readings and counters, now or as they were",
	.help = "A reading past one of the module's thresholds is marked with !.\n" TIME_HELP
		"\nExample: zfctl show eth0 --at 02:10\n",
	.options = TAKES(AT),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
