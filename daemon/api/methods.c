// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of methods, and the checks that all calls go through. */
#include "api/call.h"
#include "base/text.h"
#include "base/version.h"
#include "varlink/varlink.h"

static const char service_description[] =
	"interface " SERVICE "\n\n"
	"method GetInfo() -> (vendor: string, product: string, version: string, url: string,\n"
	"  interfaces: []string)\n"
	"method GetInterfaceDescription(interface: string) -> (description: string)\n\n"
	"error InterfaceNotFound(interface: string)\n"
	"error MethodNotFound(method: string)\n"
	"error InvalidParameter(parameter: string)\n"
	"error ExpectedMore()\n";

static void method_get_info(struct call *call)
{
	call_reply(call, json_pack("{ss ss ss ss s[ss]}", "vendor", "Zero Flap host", "product",
				   "zeroflapd", "version", ZEROFLAP_VERSION, "url",
				   "man:zeroflapd(8)", "interfaces", SERVICE, VARLINK_INTERFACE));
}

static void method_get_description(struct call *call)
{
	const char *name = json_get_text(call->parameters, "interface");
	const char *text = text_equal(name, VARLINK_INTERFACE) ? varlink_description
			   : text_equal(name, SERVICE)	       ? service_description
							       : NULL;

	if (text)
		call_reply(call, json_pack("{ss}", "description", text));
	else
		call_fail_varlink(call, SERVICE ".InterfaceNotFound", "interface", name);
}

struct parameter {
	const char *name;
	json_type type; /* JSON_TRUE for either boolean */
	bool required;
};

/* clang-format off */
#define NEEDS(name, type) { #name, JSON_##type, true }
#define TAKES(name, type) { #name, JSON_##type, false }
#define HOST VARLINK_INTERFACE "."

static const struct method {
	const char *name;
	void (*run)(struct call *call);
	bool privileged;
	struct parameter parameters[9];
} methods[] = {
	{ SERVICE ".GetInfo", method_get_info, false, {} },
	{ SERVICE ".GetInterfaceDescription", method_get_description, false,
	  { NEEDS(interface, STRING) } },
	{ HOST "Status", method_status, false, {} },
	{ HOST "Show", method_show, false, { NEEDS(port, STRING), TAKES(at, STRING) } },
	{ HOST "Dump", method_dump, false, { NEEDS(port, STRING) } },
	{ HOST "Records", method_records, false,
	  { TAKES(port, STRING), TAKES(kinds, ARRAY), TAKES(type, STRING), TAKES(since, STRING),
	    TAKES(until, STRING), TAKES(after, INTEGER), TAKES(last, INTEGER),
	    TAKES(count, TRUE) } },
	{ HOST "Series", method_series, false,
	  { NEEDS(port, STRING), NEEDS(metrics, ARRAY), NEEDS(since, STRING), NEEDS(until, STRING),
	    NEEDS(steps, INTEGER) } },
	{ HOST "Incident", method_incident, false, { NEEDS(id, STRING) } },
	{ HOST "Incidents", method_incidents, false,
	  { TAKES(port, STRING), TAKES(serial, STRING), TAKES(since, STRING), TAKES(until, STRING),
	    TAKES(last, INTEGER) } },
	{ HOST "Review", method_review, false,
	  { TAKES(port, STRING), NEEDS(since, STRING), TAKES(until, STRING) } },
	{ HOST "Policy", method_policy, false, {} },
	{ HOST "Optics", method_optics, false, { TAKES(serial, STRING) } },
	{ HOST "Monitor", method_monitor, false,
	  { TAKES(port, STRING), TAKES(samples, TRUE), TAKES(after, INTEGER) } },
	{ HOST "Restore", method_restore, true, { NEEDS(port, STRING) } },
	{ HOST "Degrade", method_degrade, true,
	  { NEEDS(port, STRING), TAKES(lanes, ARRAY), TAKES(force, TRUE) } },
	{ HOST "Maintenance", method_maintenance, true,
	  { NEEDS(port, STRING), TAKES(since, STRING), TAKES(until, STRING), TAKES(reason, STRING),
	    TAKES(end, TRUE) } },
	{ HOST "Repair", method_repair, true, { NEEDS(port, STRING), NEEDS(did, STRING) } },
	{ HOST "Verify", method_verify, true,
	  { NEEDS(port, STRING), NEEDS(for_s, INTEGER), TAKES(new_baseline, TRUE) } },
	{ HOST "FarEnd", method_far_end, true, { NEEDS(port, STRING), NEEDS(reading, OBJECT) } },
	{ HOST "Import", method_import, true, { NEEDS(records, ARRAY), TAKES(check, TRUE) } },
};
/* clang-format on */

/* An unknown parameter is refused, since ignoring a filter would give a wrong answer. */
static const char *bad_parameter(const struct method *method, json_t *given)
{
	const struct parameter *parameter;
	const char *key;
	json_t *value;

	if (given && !json_is_object(given) && !json_is_null(given))
		return "parameters";
	for (parameter = method->parameters; parameter->name; parameter++) {
		value = json_object_get(given, parameter->name);
		if (!value || json_is_null(value)
			    ? parameter->required
			    : (json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) !=
				      parameter->type)
			return parameter->name;
		if (json_integer_value(value) < 0)
			return parameter->name;
	}
	json_object_foreach(given, key, value) {
		for (parameter = method->parameters;
		     parameter->name && !text_equal(parameter->name, key);)
			parameter++;
		if (!parameter->name)
			return key;
	}
	return NULL;
}

static void fail_unknown(struct call *call, const char *name)
{
	const char *dot = strrchr(name, '.');
	CLEANUP(free) char *interface = must(strndup(name, dot ? dot - name : 0));

	if (!dot || text_equal(interface, SERVICE) || text_equal(interface, VARLINK_INTERFACE))
		call_fail_varlink(call, SERVICE ".MethodNotFound", "method", name);
	else
		call_fail_varlink(call, SERVICE ".InterfaceNotFound", "interface", interface);
}

void method_dispatch(struct call *call, const char *name)
{
	const struct method *method = methods;

	while (method < methods + ARRAY_SIZE(methods) && !text_equal(method->name, name))
		method++;

	/* "Was it the network?" must not be denied for a stall that is still going on. */
	if (text_equal(name, HOST "Review"))
		stall_admit(call->api->ports, clock_boot());
	if (method == methods + ARRAY_SIZE(methods))
		fail_unknown(call, name ?: "");
	else if (method->privileged && !call->privileged)
		call_fail(call, -EPERM, "only root and the daemon's own user may change anything");
	else if (bad_parameter(method, call->parameters))
		call_fail_parameter(call, bad_parameter(method, call->parameters));
	else if (method->run == method_monitor && !call->wants_more)
		call_fail_varlink(call, SERVICE ".ExpectedMore", NULL, NULL);
	else
		method->run(call);
}
