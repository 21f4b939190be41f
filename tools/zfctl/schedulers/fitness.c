// SPDX-License-Identifier: GPL-2.0-or-later
#include "fitness.h"

#include "zfctl/render/verdict.h"

#define TIMEOUT_MS 700
#define NAMES_SHOWN 2

/* The ports in use that are in this state, and what is wrong with the first. */
static size_t describe(const json_t *ports, enum health state, struct safe_text *why)
{
	const json_t *first = NULL;
	size_t count = 0;

	JSON_EACH(port, ports) {
		if (json_get_flag(port, "unused") || code_at(port, "state", health) != state)
			continue;
		first = first ?: port;
		if (count++ < NAMES_SHOWN)
			TEXT_APPEND(why->text, "%s%s", count > 1 ? ", " : "",
				    text_at(port, "port", "?").text);
	}
	if (count > NAMES_SHOWN)
		TEXT_APPEND(why->text, " +%zu", count - NAMES_SHOWN);
	if (count)
		TEXT_APPEND(why->text, " %s: %s", code_name(&health_codes, state),
			    trouble_words(first).text);
	return count;
}

static bool describe_shortfall(const json_t *status, enum health state, struct safe_text *why)
{
	JSON_EACH(expectation, json_object_get(status, "expectations"))
		if (code_at(expectation, "state", health) == state) {
			*why = text_at(expectation, "reason", "?");
			return true;
		}
	return false;
}

static struct fitness judge(const json_t *status)
{
	const json_t *ports = json_object_get(status, "ports");
	struct fitness fitness = { .fit = FIT };
	struct safe_text ignored = { "" };

	if (describe(ports, HEALTH_CRITICAL, &fitness.why) ||
	    describe_shortfall(status, HEALTH_CRITICAL, &fitness.why))
		fitness.fit = UNFIT;
	else if (describe(ports, HEALTH_UNKNOWN, &fitness.why) ||
		 describe_shortfall(status, HEALTH_UNKNOWN, &fitness.why))
		fitness.fit = FIT_UNKNOWN;
	if (fitness.fit != FIT || describe(ports, HEALTH_WARNING, &fitness.why))
		return fitness;

	size_t good = describe(ports, HEALTH_OK, &ignored);

	if (!good)
		return (struct fitness){ FIT_UNKNOWN, { "no port is in use" } };
	TEXT_APPEND(fitness.why.text, "%zu port%s ok", good, text_plural((double)good));
	return fitness;
}

struct fitness fitness_ask(struct invocation *invocation)
{
	struct fitness fitness = { .fit = FIT_UNKNOWN };
	CLEANUP(client)
	struct client client = { .invocation = invocation, .timeout_ms = TIMEOUT_MS };
	const json_t *status = client_ask(&client, "Status", NULL);
	int r = client.result;

	if (r == 0)
		return judge(status);
	TEXT_COPY(fitness.why.text, r == -ECONNREFUSED ? "zeroflapd is not running"
				    : r == -EACCES     ? "no access to the socket of zeroflapd"
						       : invocation->error.message);
	return fitness;
}
