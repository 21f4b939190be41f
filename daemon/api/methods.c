// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of methods, and the checks that all calls go through. */
#include "api/call.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "varlink/varlink.h"

#define SERVICE "org.varlink.service"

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

#define TEXT(name)                                                                                 \
	{                                                                                          \
		name, JSON_STRING, true                                                            \
	}
#define OPTIONAL(name, type)                                                                       \
	{                                                                                          \
		name, JSON_##type, false                                                           \
	}

static const struct method {
	const char *name;
	void (*run)(struct call *call);
	bool privileged;
	struct parameter parameters[8];
} methods[] = {
	{ SERVICE ".GetInfo", method_get_info, false, {} },
	{ SERVICE ".GetInterfaceDescription",
	  method_get_description,
	  false,
	  { TEXT("interface") } },
	{ VARLINK_INTERFACE ".Status", method_status, false, {} },
	{ VARLINK_INTERFACE ".Show", method_show, false, { TEXT("port"), OPTIONAL("at", STRING) } },
	{ VARLINK_INTERFACE ".Dump", method_dump, false, { TEXT("port") } },
	{ VARLINK_INTERFACE ".Records",
	  method_records,
	  false,
	  { OPTIONAL("port", STRING), OPTIONAL("kinds", ARRAY), OPTIONAL("type", STRING),
	    OPTIONAL("since", STRING), OPTIONAL("until", STRING), OPTIONAL("after", INTEGER),
	    OPTIONAL("last", INTEGER) } },
	{ VARLINK_INTERFACE ".Series",
	  method_series,
	  false,
	  { TEXT("port"),
	    { "metrics", JSON_ARRAY, true },
	    TEXT("since"),
	    TEXT("until"),
	    { "steps", JSON_INTEGER, true } } },
	{ VARLINK_INTERFACE ".Incident", method_incident, false, { TEXT("id") } },
	{ VARLINK_INTERFACE ".Incidents",
	  method_incidents,
	  false,
	  { OPTIONAL("port", STRING), OPTIONAL("serial", STRING), OPTIONAL("since", STRING),
	    OPTIONAL("until", STRING), OPTIONAL("last", INTEGER) } },
	{ VARLINK_INTERFACE ".Review",
	  method_review,
	  false,
	  { OPTIONAL("port", STRING), TEXT("since"), OPTIONAL("until", STRING) } },
	{ VARLINK_INTERFACE ".Policy", method_policy, false, {} },
	{ VARLINK_INTERFACE ".Optics", method_optics, false, { OPTIONAL("serial", STRING) } },
	{ VARLINK_INTERFACE ".Monitor",
	  method_monitor,
	  false,
	  { OPTIONAL("port", STRING), OPTIONAL("samples", TRUE), OPTIONAL("after", INTEGER) } },
	{ VARLINK_INTERFACE ".Restore", method_restore, true, { TEXT("port") } },
	{ VARLINK_INTERFACE ".Degrade",
	  method_degrade,
	  true,
	  { TEXT("port"), OPTIONAL("lanes", ARRAY), OPTIONAL("force", TRUE) } },
	{ VARLINK_INTERFACE ".Maintenance",
	  method_maintenance,
	  true,
	  { TEXT("port"), OPTIONAL("since", STRING), OPTIONAL("until", STRING),
	    OPTIONAL("reason", STRING), OPTIONAL("end", TRUE) } },
	{ VARLINK_INTERFACE ".Verify",
	  method_verify,
	  true,
	  { TEXT("port"), { "for_s", JSON_INTEGER, true }, OPTIONAL("new_baseline", TRUE) } },
	{ VARLINK_INTERFACE ".FarEnd",
	  method_far_end,
	  true,
	  { TEXT("port"), { "reading", JSON_OBJECT, true } } },
	{ VARLINK_INTERFACE ".Import",
	  method_import,
	  true,
	  { { "records", JSON_ARRAY, true }, OPTIONAL("check", TRUE) } },
};

void call_fail_parameter(struct call *call, const char *name)
{
	call_fail_varlink(call, SERVICE ".InvalidParameter", "parameter", name);
}

bool call_get_time(struct call *call, const char *name, int64_t *value)
{
	const char *text = json_get_text(call->parameters, name);

	if (!text || timestamp_parse(text, value) == 0)
		return true;
	call_fail_parameter(call, name);
	return false;
}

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

void method_dispatch(struct call *call, const char *name)
{
	const struct method *method = methods;

	while (method < methods + ARRAY_SIZE(methods) && !text_equal(method->name, name))
		method++;

	if (method == methods + ARRAY_SIZE(methods))
		call_fail_varlink(call, SERVICE ".MethodNotFound", "method", name ?: "");
	else if (method->privileged && !call->privileged)
		call_fail(call, -EPERM, "only root and the daemon's own user may change anything");
	else if (bad_parameter(method, call->parameters))
		call_fail_parameter(call, bad_parameter(method, call->parameters));
	else if (method->run == method_monitor && !call->wants_more)
		call_fail_varlink(call, SERVICE ".ExpectedMore", NULL, NULL);
	else
		method->run(call);
}
