// SPDX-License-Identifier: GPL-2.0-or-later
/* The entries of the far ends, what is kept of them between runs, and what records say of them. */
#include "ports/saved.h"
#include "sources/far_private.h"

#define TICK SECOND
#define MAX_NAME 256
/* lldpd hears from a neighbour soon after the link is up. */
#define LLDP_AFTER_UP (5 * SECOND)

static void far_end_free(void *value)
{
	struct far_end *end = value;

	far_forget_reading(end);
	json_decref(end->neighbour);
	json_decref(end->local_telemetry);
	free(end);
}

/* Each port needs at most its own entry and its optic's. */
static void forget_unused(struct far_ends *far_ends)
{
	for (struct map_entry *entry = far_ends->by_id.first, *next; entry; entry = next) {
		const struct far_end *end = entry->value;

		next = entry->next;
		if (!end->command_running && !port_by_id(far_ends->ports, end->id) &&
		    !map_get(&far_ends->ports->optics, end->id))
			far_end_free(map_remove(&far_ends->by_id, end->id));
	}
}

struct far_end *far_end_of(struct far_ends *far_ends, const char *id)
{
	struct map_entry *entry = map_obtain(&far_ends->by_id, id);

	if (entry->value)
		return entry->value;

	CLEANUP(free) char *key = must_format(FAR_KEY_PREFIX "%s", id);
	const json_t *saved = json_object_get(far_ends->ports->recorder->saved, key);
	const json_t *neighbour = json_object_get(saved, "neighbour");
	struct far_end *end = entry->value = NEW(struct far_end, .all = far_ends);

	TEXT_COPY(end->id, id);
	TEXT_COPY(end->serial, json_get_text(saved, "serial"));
	end->neighbour = json_is_object(neighbour) ? json_deep_copy(neighbour) : NULL;
	return end;
}

/* The ports of a twin-port optic each have a fiber of their own. */
struct far_end *far_end_of_fiber(struct far_ends *far_ends, const struct port *port)
{
	return far_end_of(far_ends, port->parent_id[0] ? port->parent_id : port->origin.port_id);
}

/* A child that has not heard a neighbour yet is still on its parent's cable. */
const json_t *far_neighbour(struct far_ends *far_ends, const struct port *port)
{
	return far_end_of(far_ends, port->origin.port_id)->neighbour
		       ?: far_end_of_fiber(far_ends, port)->neighbour;
}

void far_save(const struct far_end *end)
{
	CLEANUP(free) char *key = must_format(FAR_KEY_PREFIX "%s", end->id);
	json_t *saved = must(json_object());

	json_put(saved, "neighbour", json_deep_copy(end->neighbour));
	json_put_text(saved, "serial", end->serial);
	recorder_save(end->all->ports->recorder, key, saved);
}

void far_recabled(struct far_ends *far_ends, const struct port *port, const char *words,
		  const char *new_serial)
{
	far_forget_reading(far_end_of_fiber(far_ends, port));
	PORT_SUBMIT(port, RECORD_FAR_END, clock_boot(),
		    .far_end = { .recabled = words,
				 .module = new_serial
						   ? &(struct transceiver){ .serial = new_serial }
						   : NULL });
}

void far_put_name(json_t *neighbour, const char *key, const char *name)
{
	char printable[MAX_NAME];

	TEXT_COPY(printable, name);
	json_put_text(neighbour, key, printable);
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return text_equal(json_get_text(a, key), json_get_text(b, key));
}

/* A switch that is renamed, or names its ports in another way, is still where it was. */
bool far_same_place(const json_t *a, const json_t *b)
{
	return agree(a, b, "chassis") && (agree(a, b, "port_lldp_id") || agree(a, b, "port"));
}

static char *place_in_words(const json_t *neighbour, bool with_chassis)
{
	const char *system = json_get_text(neighbour, "system") ?: "?",
		   *port = json_get_text(neighbour, "port") ?: "?";

	return with_chassis ? must_format("%s (%s) port %s", system,
					  json_get_text(neighbour, "chassis") ?: "?", port)
			    : must_format("%s port %s", system, port);
}

void far_follow_neighbour(struct far_ends *far_ends, const struct port *port, json_t *neighbour)
{
	struct far_end *end = far_end_of(far_ends, port->origin.port_id);
	struct far_end *optic = far_end_of_fiber(far_ends, port);

	end->neighbour_us = clock_boot();
	if (json_equal(neighbour, end->neighbour))
		return;

	CLEANUP(json_decref) json_t *before = end->neighbour;

	end->neighbour = json_incref(neighbour);
	far_save(end);
	if (far_same_place(before, neighbour))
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

void far_annotate(void *context, struct record *record)
{
	struct far_ends *far_ends = context;
	const struct port *port = record_is_telemetry(record)
					  ? NULL
					  : port_by_id(far_ends->ports, record->origin.port_id);
	const json_t *neighbour = port ? far_neighbour(far_ends, port) : NULL;
	struct neighbour names = { .system = json_get_text(neighbour, "system"),
				   .port = json_get_text(neighbour, "port") };

	if (!neighbour)
		return;
	codec_free(&neighbour_schema, record->neighbour);
	record->neighbour = codec_clone(&neighbour_schema, &names);
}

void far_on_stored(void *context, const struct record *record)
{
	struct far_ends *far_ends = context;
	const struct port *port = record->type == RECORD_INCIDENT
					  ? port_by_id(far_ends->ports, record->origin.port_id)
					  : NULL;

	if (record->type == RECORD_LINK_UP)
		far_ends->lldp_due_us = MIN(far_ends->lldp_due_us, clock_boot() + LLDP_AFTER_UP);
	if (port)
		far_on_incident(far_ends, port, &record->incident);
}

json_t *far_neighbour_to_json(struct far_ends *far_ends, const struct port *port)
{
	int64_t heard_us = far_end_of(far_ends, port->origin.port_id)->neighbour_us;
	json_t *neighbour = json_deep_copy(far_neighbour(far_ends, port));

	if (heard_us)
		json_put_integer(neighbour, "age_s", (clock_boot() - heard_us) / SECOND);
	return neighbour;
}

void far_describe(struct far_ends *far_ends, const struct port *port, json_t *object)
{
	const struct far_end *end = far_end_of_fiber(far_ends, port);

	json_put(object, "neighbour", far_neighbour_to_json(far_ends, port));
	if (port->facts.layer != LAYER_INFINIBAND)
		json_put_text(object, "neighbour_note", far_ends->lldp_note.message);
	json_put_text(object, "far_note",
		      end->command_note.message[0] ? end->command_note.message : end->in_band_note);
	json_put(object, "telemetry", json_deep_copy(end->local_telemetry));
	json_put(object, "far", far_reading_to_json(end, clock_boot()));
}

static void on_tick(void *context)
{
	struct far_ends *far_ends = context;
	int64_t now = clock_boot();

	if (far_ends->by_id.count > far_ends->ports->by_id.count)
		forget_unused(far_ends);
	if (far_ends->loop->ready) {
		far_poll_lldp(far_ends, now);
		far_poll_commands(far_ends, now);
	}
	timer_set(&far_ends->timer, now + TICK);
}

struct far_ends *far_ends_new(struct loop *loop, struct ports *ports)
{
	struct far_ends *far_ends = NEW(struct far_ends, .loop = loop, .ports = ports);

	timer_init(&far_ends->timer, loop, on_tick, far_ends);
	timer_set(&far_ends->timer, clock_boot() + TICK);
	return far_ends;
}

void far_ends_free(struct far_ends *far_ends)
{
	if (!far_ends)
		return;
	timer_clear(&far_ends->timer);
	map_clear(&far_ends->by_id, far_end_free);
	free(far_ends);
}
