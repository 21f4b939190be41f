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

/* In the format "json0", every member is an array. */
static const json_t *first(const json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

static const char *value_of(const json_t *object, const char *key)
{
	return json_get_text(first(object, key), "value");
}

static json_t *parse_neighbour(const json_t *entry)
{
	const json_t *chassis = first(entry, "chassis"), *port = first(entry, "port");
	const char *id = value_of(port, "id"), *description = value_of(port, "descr");
	json_t *neighbour = must(json_object());

	/* A Linux host gives its address as the id, and the port's name as the description. */
	bool id_is_address = text_equal(json_get_text(first(port, "id"), "type"), "mac");

	far_put_name(neighbour, "system", value_of(chassis, "name") ?: value_of(chassis, "id"));
	far_put_name(neighbour, "port", id_is_address && description ? description : id);
	far_put_name(neighbour, "port_description", description);
	far_put_name(neighbour, "port_lldp_id", id);
	far_put_name(neighbour, "chassis", value_of(chassis, "id"));
	far_put_name(neighbour, "address", value_of(chassis, "mgmt-ip"));
	return neighbour;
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
		    (!found || far_same_place(neighbour, known))) {
			json_decref(found);
			found = TAKE(neighbour);
		}
	}
	return found;
}

static void follow(struct far_ends *far_ends, const struct port *port, const json_t *entries)
{
	const json_t *known = far_end_of(far_ends, port->origin.port_id)->neighbour;
	CLEANUP(json_decref) json_t *neighbour = find_neighbour(entries, port->link.name, known);

	if (neighbour)
		far_follow_neighbour(far_ends, port, neighbour);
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
