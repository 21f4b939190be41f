// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/fitness.h"

#include <sys/stat.h>

#include "cli/rails.h"
#include "cli/words.h"
#include "model/infiniband.h"

#define TIMEOUT_MS 700
#define PUBLIC_TIMEOUT_MS 500
#define NAMES_SHOWN 2

/* The ports in use that are in this state, and what is wrong with the first. */
static size_t describe(const json_t *ports, enum health state, struct safe_text *why)
{
	const json_t *first = NULL;
	size_t count = 0;

	JSON_EACH(port, ports) {
		if (!port_is(port, state))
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

/* How many ports are critical, if all are rails that the site lets jobs do without; otherwise 0. */
static size_t count_left_out(const json_t *status)
{
	const json_t *ports = json_object_get(status, "ports");
	int64_t most = json_get_integer(json_object_get(status, "daemon"), "max_rails_left_out", 0);
	int64_t rank = rails_rank(ports), count = 0;
	bool keeps_rail = false;

	JSON_EACH(port, ports) {
		if (port_is(port, HEALTH_CRITICAL) && !port_is_rail(port, rank))
			return 0;
		count += port_is(port, HEALTH_CRITICAL);
		keeps_rail |= port_is_usable(port) && port_is_rail(port, rank);
	}
	return keeps_rail && count <= most ? (size_t)count : 0;
}

/* Whether the site would have what it expects, but for critical ports that are missing or slow. */
static bool lacks_only_critical(const json_t *expectation, const json_t *ports)
{
	const char *pattern = json_get_text(expectation, "pattern") ?: "*";
	double found = json_get_number(expectation, "found");

	JSON_EACH(port, ports) {
		bool is_slow = code_at(port, "link", link) == LINK_UP &&
			       !json_get_flag(port, "held") &&
			       json_get_number(port, "speed_mbps") <
				       json_get_number(expectation, "speed_mbps");

		found += port_is(port, HEALTH_CRITICAL) &&
			 (is_slow || json_get_flag(port, "missing")) &&
			 port_name_matches(pattern, text_at(port, "port", "").text);
	}
	return found >= json_get_number(expectation, "ports");
}

static bool describe_shortfall(const json_t *status, enum health state, struct fitness *fitness)
{
	JSON_EACH(expectation, json_object_get(status, "expectations")) {
		if (code_at(expectation, "state", health) != state ||
		    (fitness->left_out &&
		     lacks_only_critical(expectation, json_object_get(status, "ports"))))
			continue;
		fitness->why = text_at(expectation, "reason", "?");
		return true;
	}
	return false;
}

struct fitness fitness_of(const json_t *status, const struct error *error)
{
	if (!status)
		return (struct fitness){ .fit = FIT_UNKNOWN,
					 .why = safe_format("%s", error->message) };

	const json_t *ports = json_object_get(status, "ports");
	struct fitness fitness = { .left_out = count_left_out(status) };
	struct safe_text ignored = { "" };

	if ((!fitness.left_out && describe(ports, HEALTH_CRITICAL, &fitness.why)) ||
	    describe_shortfall(status, HEALTH_CRITICAL, &fitness))
		return (struct fitness){ .fit = UNFIT, .why = fitness.why };
	if (describe(ports, HEALTH_UNKNOWN, &fitness.why) ||
	    describe_shortfall(status, HEALTH_UNKNOWN, &fitness))
		return (struct fitness){ .fit = FIT_UNKNOWN, .why = fitness.why };
	if (fitness.left_out)
		fitness.why = safe_format("%zu rail%s left out; ", fitness.left_out,
					  text_plural((double)fitness.left_out));
	if (describe(ports, fitness.left_out ? HEALTH_CRITICAL : HEALTH_WARNING, &fitness.why))
		return fitness;

	size_t good = describe(ports, HEALTH_OK, &ignored);

	if (!good)
		return (struct fitness){ .fit = FIT_UNKNOWN, .why = { "no port is in use" } };
	TEXT_APPEND(fitness.why.text, "%zu port%s ok", good, text_plural((double)good));
	return fitness;
}

static int ask(struct invocation *invocation, int timeout_ms, json_t **ret)
{
	CLEANUP(client)
	struct client client = { .invocation = invocation, .timeout_ms = timeout_ms };
	int r = client_call(&client, "Status", NULL, ret);

	if (r == -ECONNREFUSED)
		return error_set(&invocation->error, r, "zeroflapd is not running");
	if (r == -EACCES)
		return error_set(&invocation->error, r, "no access to the socket of zeroflapd");
	return r;
}

struct fitness fitness_ask(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *status = NULL;

	(void)ask(invocation, TIMEOUT_MS, &status);
	return fitness_of(status, &invocation->error);
}

static int read_bulletin(struct invocation *invocation, json_t **ret)
{
	CLEANUP(free) char *path = must_format("%s" BULLETIN_SUFFIX, client_socket(invocation));
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	struct stat about;

	/* The failure of the socket says more. */
	if (!file && errno == ENOENT)
		return -ENOENT;
	if (!file || fstat(fileno(file), &about) < 0)
		return error_set(&invocation->error, negative_errno(), "%s: %m", path);
	if (llabs(wall_now() - about.st_mtime * SECOND) > 3 * BULLETIN_INTERVAL)
		return error_set(&invocation->error, -ESTALE,
				 "zeroflapd has stopped publishing the health of its ports");
	*ret = about.st_size <= VARLINK_MAX_REPLY ? json_loadf(file, 0, NULL) : NULL;
	return *ret ? 0 : error_set(&invocation->error, -EBADMSG, "%s is not JSON", path);
}

json_t *fitness_public_status(struct invocation *invocation)
{
	json_t *status = NULL;
	int r = ask(invocation, PUBLIC_TIMEOUT_MS, &status);

	if (r < 0 && r != -ECONNREFUSED)
		(void)read_bulletin(invocation, &status);
	return status;
}
