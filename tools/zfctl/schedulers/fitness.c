// SPDX-License-Identifier: GPL-2.0-or-later
#include "fitness.h"

#include "base/text.h"
#include "zfctl/render/verdict.h"

#define TIMEOUT_MS 700
#define NAMES_SHOWN 2

/* The ports in use that are in this state, and what is wrong with the first. */
static size_t describe(const json_t *ports, const char *state, struct safe_text *why)
{
	const json_t *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		if (json_get_flag(port, "unused") ||
		    !text_equal(json_get_text(port, "state") ?: "unknown", state))
			continue;
		first = first ?: port;
		if (count++ < NAMES_SHOWN)
			TEXT_APPEND(why->text, "%s%s", count > 1 ? ", " : "",
				    text_at(port, "port", "?").text);
	}
	if (count > NAMES_SHOWN)
		TEXT_APPEND(why->text, " +%zu", count - NAMES_SHOWN);
	if (count)
		TEXT_APPEND(why->text, " %s: %s", state, trouble_words(first).text);
	return count;
}

static struct fitness judge(const json_t *ports)
{
	struct fitness fitness = { .fit = FIT };
	struct safe_text ignored = { "" };

	if (describe(ports, "critical", &fitness.why))
		fitness.fit = UNFIT;
	else if (describe(ports, "unknown", &fitness.why))
		fitness.fit = FIT_UNKNOWN;
	if (fitness.fit != FIT || describe(ports, "warning", &fitness.why))
		return fitness;

	size_t good = describe(ports, "ok", &ignored);

	if (!good)
		return (struct fitness){ FIT_UNKNOWN, { "no port is in use" } };
	TEXT_APPEND(fitness.why.text, "%zu port%s ok", good, text_plural((double)good));
	return fitness;
}

struct fitness fitness_ask(struct invocation *invocation)
{
	struct fitness fitness = { .fit = FIT_UNKNOWN };
	CLEANUP(json_decref) json_t *status = NULL;
	CLIENT(client, invocation);

	client.timeout_ms = TIMEOUT_MS;

	int r = client_call(&client, "Status", NULL, &status);

	if (r == 0)
		return judge(json_object_get(status, "ports"));
	TEXT_COPY(fitness.why.text, r == -ECONNREFUSED ? "zeroflapd is not running"
				    : r == -EACCES     ? "no access to the socket of zeroflapd"
						       : invocation->error.message);
	return fitness;
}
