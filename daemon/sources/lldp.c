// SPDX-License-Identifier: GPL-2.0-or-later
/* Neighbours, from a running lldpd. Its client is run as a hook, so that the daemon neither links
 * with lldpd's library nor waits for it. */
#include <sys/stat.h>

#include "core/hook.h"
#include "core/log.h"
#include "sources/far_private.h"

#define INTERVAL (30 * SECOND)
#define TIMEOUT (10 * SECOND)
#define MAX_OUTPUT (4 * MIB)
#define MAX_NAME 256

/* In the format "json0", every member is an array. */
static const json_t *first(const json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

static const char *value_of(const json_t *object, const char *key)
{
	return json_get_text(first(object, key), "value");
}

static void put_name(json_t *neighbour, const char *key, const char *name)
{
	char printable[MAX_NAME];

	TEXT_COPY(printable, name);
	json_put_text(neighbour, key, printable);
}

static json_t *parse_neighbour(const json_t *entry)
{
	const json_t *chassis = first(entry, "chassis"), *port = first(entry, "port");
	const char *id = value_of(port, "id"), *description = value_of(port, "descr");
	json_t *neighbour = must(json_object());

	/* A Linux host gives its address as the id, and the port's name as the description. */
	bool id_is_address = text_equal(json_get_text(first(port, "id"), "type"), "mac");

	put_name(neighbour, "system", value_of(chassis, "name") ?: value_of(chassis, "id"));
	put_name(neighbour, "port", id_is_address && description ? description : id);
	put_name(neighbour, "port_description", description);
	put_name(neighbour, "port_lldp_id", id);
	put_name(neighbour, "chassis", value_of(chassis, "id"));
	put_name(neighbour, "address", value_of(chassis, "mgmt-ip"));
	return neighbour;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return text_equal(json_get_text(a, key), json_get_text(b, key));
}

/* A switch that is renamed, or names its ports in another way, is still where it was. */
static bool same_place(const json_t *a, const json_t *b)
{
	return agree(a, b, "chassis") && (agree(a, b, "port_lldp_id") || agree(a, b, "port"));
}

/* Several may speak on one wire, such as a switch and its controller: stay with the known one. */
static json_t *find_neighbour(const json_t *entries, const char *name, const json_t *known)
{
	json_t *found = NULL;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (!text_equal(json_get_text(entry, "name"), name))
			continue;

		CLEANUP(json_decref) json_t *neighbour = parse_neighbour(entry);

		if (json_get_text(neighbour, "chassis") && json_get_text(neighbour, "port") &&
		    (!found || same_place(neighbour, known))) {
			json_decref(found);
			found = TAKE(neighbour);
		}
	}
	return found;
}

static char *place_in_words(const json_t *neighbour, bool with_chassis)
{
	const char *system = json_get_text(neighbour, "system") ?: "?",
		   *port = json_get_text(neighbour, "port") ?: "?";

	return with_chassis ? must_format("%s (%s) port %s", system,
					  json_get_text(neighbour, "chassis") ?: "?", port)
			    : must_format("%s port %s", system, port);
}

static void follow(struct far_ends *far_ends, const struct port *port, const json_t *entries)
{
	struct far_end *end = far_end_of(far_ends, port->origin.port_id);
	struct far_end *optic = far_end_of_fiber(far_ends, port);
	CLEANUP(json_decref)
	json_t *neighbour = find_neighbour(entries, port->link.name, end->neighbour);

	if (!neighbour)
		return;
	end->neighbour_us = clock_boot();
	if (json_equal(neighbour, end->neighbour))
		return;

	CLEANUP(json_decref) json_t *before = end->neighbour;

	end->neighbour = json_incref(neighbour);
	far_save(end);
	if (same_place(before, neighbour))
		return;
	/* The command may have been waiting for these names. */
	optic->command_due = true;
	if (!before)
		return;

	bool namesakes = agree(before, neighbour, "system") && !agree(before, neighbour, "chassis");
	CLEANUP(free) char *was = place_in_words(before, namesakes);
	CLEANUP(free) char *is = place_in_words(neighbour, namesakes);
	CLEANUP(free) char *words = must_format("the neighbour was %s, and is now %s", was, is);

	far_recabled(far_ends, port, words, NULL);
}

static void note(struct far_ends *far_ends, const char *trouble)
{
	struct error now = {};

	if (trouble)
		error_describe(&now, "cannot ask lldpd: %s", trouble);
	if (trouble && !far_ends->lldp_note.message[0])
		log_warning("%s", now.message);
	far_ends->lldp_note = now;
}

static void on_answer(void *context, const struct hook_result *result)
{
	struct far_ends *far_ends = context;

	far_ends->lldp_running = false;
	far_ends->lldp_asked = true;
	if (result->error) {
		if (result->error != -ECANCELED)
			note(far_ends, result->why.message);
		return;
	}

	CLEANUP(json_decref)
	json_t *answer = json_loadb(result->output, result->output_size, JSON_ALLOW_NUL, NULL);

	note(far_ends, answer ? NULL : "lldpcli printed something other than JSON");
	PORTS_EACH(port, far_ends->ports)
		if (port_has_netdev_here(port))
			follow(far_ends, port, json_object_get(first(answer, "lldp"), "interface"));
}

/* The list ends with NULL, which is also what none of them gives. */
static const char *first_existing(const char *const *paths)
{
	struct stat status;

	while (*paths && stat(*paths, &status) < 0)
		paths++;
	return *paths;
}

void far_poll_lldp(struct far_ends *far_ends, int64_t now_us)
{
	if (far_ends->lldp_running || now_us < far_ends->lldp_due_us)
		return;
	far_ends->lldp_due_us =
		now_us + MIN(INTERVAL, far_ends->ports->config->ports.far_end_interval_us);

	/* The second is where Fedora and its relatives have it. */
	const char *socket = first_existing(
		(const char *const[]){ "/run/lldpd.socket", "/run/lldpd/lldpd.socket", NULL });
	const char *client = first_existing((const char *const[]){
		"/usr/sbin/lldpcli", "/usr/bin/lldpcli", "/usr/local/sbin/lldpcli", NULL });

	if (!socket || !client) {
		far_ends->lldp_asked = true;
		note(far_ends, NULL);
		return;
	}

	CLEANUP(free)
	char *command = must_format("%s -u %s -f json0 show neighbors", client, socket);

	far_ends->lldp_running = true;
	hook_run(far_ends->loop, command, NULL, TIMEOUT, MAX_OUTPUT, on_answer, far_ends);
}
