// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/table.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define USUAL_DECISIONS 20

static void print_rules(const json_t *rules)
{
	struct libscols_table *table = TABLE_NEW("RULE", "ACTION", "WHEN");

	JSON_EACH(rule, rules) {
		struct libscols_line *row = table_row(table);
		struct safe_text when = text_at(rule, "when", "?");

		if (json_get_number(rule, "within_s") > 0)
			TEXT_APPEND(when.text, ", within %s", seconds_at(rule, "within_s").text);
		if (json_get_number(rule, "for_s") > 0)
			TEXT_APPEND(when.text, ", for %s", seconds_at(rule, "for_s").text);
		if (json_get_number(rule, "half_life_s") > 0)
			TEXT_APPEND(when.text, ", half-life %s",
				    seconds_at(rule, "half_life_s").text);
		add_part(&when, "on ports ", rule, "ports");
		add_part(&when, "for part ", rule, "part");
		table_text(row, text_at(rule, "name", "?").text);
		table_cell(row, COLOUR_NONE, "%s%s%s",
			   join_texts(json_object_get(rule, "actions"), ", else ").text,
			   json_get_flag(rule, "also_notifies") ? " and notify-job" : "",
			   json_get_flag(rule, "also_runs") ? " and run" : "");
		table_text(row, when.text);
	}
	table_print(table);
}

static void print_port(const json_t *port)
{
	const json_t *rules = json_object_get(port, "rules");
	enum health state = code_at(port, "state", health);
	bool near = false, holds = false;

	JSON_EACH(rule, rules) {
		holds |= json_get_flag(rule, "holds");
		near |= holds || json_get_number(rule, "progress") > 0;
	}
	if (json_get_text(port, "held_as"))
		report_field(text_at(port, "port", "?").text, "held: %s",
			     text_at(port, "held_as", "").text);
	else if (state >= HEALTH_WARNING)
		report_field(text_at(port, "port", "?").text, "%s, not held",
			     code_name(&health_codes, state));
	else
		report_field(text_at(port, "port", "?").text, "%s",
			     near ? "not held" : "near no rule");
	/* Not every reason is a rule's. */
	JSON_EACH(reason, state >= HEALTH_WARNING ? json_object_get(port, "reasons") : NULL)
		if (!holds || !strstr(json_string_value(reason) ?: "", "(rule "))
			report_text("  Because", json_string_value(reason));

	JSON_EACH(rule, rules) {
		double progress = json_get_number(rule, "progress");
		struct safe_text label = safe_format("  %s", text_at(rule, "name", "?").text);

		if (json_get_flag(rule, "holds"))
			report_field(label.text, "%sholds%s  %s", colour_on(COLOUR_RED),
				     colour_off(), text_at(rule, "detail", "").text);
		else if (progress > 0)
			report_field(label.text, "%4.0f%%  %s", 100 * progress,
				     text_at(rule, "detail", "").text);
	}
	report_text("  Guard", json_get_text(port, "guard"));
}

static void print_policy(const json_t *policy)
{
	const json_t *decisions = json_object_get(policy, "decisions");

	report_field("Mode", "%s%s", text_at(policy, "mode", "?").text,
		     text_equal(json_get_text(policy, "mode"), "observe")
			     ? ": degrade, admin-down, notify-job and run are dry runs"
			     : "");
	report_field("Isolated", "%" PRId64 " of at most %" PRId64,
		     json_get_integer(policy, "isolated", 0),
		     json_get_integer(policy, "max_isolated", 0));
	putchar('\n');
	print_rules(json_object_get(policy, "rules"));
	putchar('\n');
	JSON_EACH(port, json_object_get(policy, "ports"))
		print_port(port);
	puts(json_array_size(decisions) ? "\nDecisions:" : "\nNo decisions.");
	JSON_EACH(decision, decisions)
		print_record_json(decision, false);
}

static int add_decision(json_t *record, void *context)
{
	return json_array_append(context, record);
}

static void keep_port(json_t *ports, const char *id)
{
	for (size_t i = json_array_size(ports); i > 0; i--)
		if (!text_equal(json_get_text(json_array_get(ports, i - 1), "port_id"), id))
			json_array_remove(ports, i - 1);
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	int64_t last = invocation->options[OPTION_SINCE] ? 0 : USUAL_DECISIONS;
	CLIENT(client, invocation);

	client.result = option_span(invocation, parameters)
				?: option_number(invocation, OPTION_LAST, &last);
	json_put_text(parameters, "type", "action");
	json_put_integer(parameters, "last", last);

	json_t *policy = json_object_get(client_ask(&client, "Policy", NULL), "policy");

	if (invocation->operands[0]) {
		const json_t *shown = client_ask_if_found(
			&client, "Show", parameters_with("port", invocation->operands[0]));

		keep_port(json_object_get(policy, "ports"),
			  json_get_text(json_object_get(shown, "port"), "port_id"));
	}
	json_put(policy, "decisions", json_array());
	return client_records(&client, parameters, add_decision,
			      json_object_get(policy, "decisions"))
		       ?: client_print(&client, policy, print_policy);
}

const struct command policy_command = {
	.name = "policy",
	.synopsis = "[PORT] [--since TIME] [--until TIME] [--last N]",
	.summary = "Show the rules, how near each port is to them, and the decisions",
	.help = "A guard is what would refuse an action on the port now. The latest 20 decisions "
		"are\n"
		"shown, refusals and dry runs among them.\n\n"
		"  --since TIME   every decision since then\n"
		"  --last N       the latest N; 0 gives all\n\n" TIME_HELP
		"\nExample: zfctl policy eth0 --since -7d\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(LAST),
	.most_operands = 1,
	.run = run,
};
