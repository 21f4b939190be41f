// SPDX-License-Identifier: GPL-2.0-or-later
/* The entries of the far ends, what is kept of them between runs, and what records say of them. */
#include "clock.h"
#include "collect/siblings.h"
#include "far/internal.h"
#include "recorder.h"

#define TICK SECOND
/* lldpd hears from a neighbour soon after the link is up. */
#define LLDP_AFTER_UP (5 * SECOND)

static void far_end_free(struct far_end *end)
{
	far_forget_reading(end);
	json_decref(end->neighbour);
	json_decref(end->local_telemetry);
	free(end);
}

/* Each port needs at most its own entry and its parent's. */
static void forget_unused(struct far_ends *far_ends)
{
	const struct manager *manager = far_ends->manager;

	for (size_t i = far_ends->count; i--;) {
		struct far_end *end = far_ends->items[i];
		bool used = end->command_running;

		for (size_t n = 0; !used && n < manager->port_count; n++)
			used = text_equal(manager->ports[n]->origin.port_id, end->id) ||
			       text_equal(manager->ports[n]->parent_id, end->id);
		if (!used) {
			far_end_free(end);
			memmove(&far_ends->items[i], &far_ends->items[i + 1],
				(--far_ends->count - i) * sizeof(struct far_end *));
		}
	}
}

/* Where the entry is, or belongs. Every sample asks. */
static size_t position_of(const struct far_ends *far_ends, const char *id)
{
	size_t low = 0, high = far_ends->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(far_ends->items[middle]->id, id) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct far_end *far_end_of(struct far_ends *far_ends, const char *id)
{
	size_t at = position_of(far_ends, id);

	if (at < far_ends->count && text_equal(far_ends->items[at]->id, id))
		return far_ends->items[at];

	CLEANUP(free) char *key = must_format("far %s", id);
	const json_t *saved = json_object_get(far_ends->manager->saved, key);
	const json_t *neighbour = json_object_get(saved, "neighbour");
	struct far_end *end = must_calloc(1, sizeof(*end));

	end->all = far_ends;
	TEXT_COPY(end->id, id);
	TEXT_COPY(end->serial, json_get_text(saved, "serial"));
	end->neighbour = json_is_object(neighbour) ? json_deep_copy(neighbour) : NULL;
	far_ends->items =
		must_resize(far_ends->items, far_ends->count + 1, sizeof(struct far_end *));
	memmove(&far_ends->items[at + 1], &far_ends->items[at],
		(far_ends->count++ - at) * sizeof(struct far_end *));
	return far_ends->items[at] = end;
}

struct far_end *far_end_of_optic(const struct manager *manager, const struct port *port)
{
	return far_end_of(manager->far_ends, siblings_cage_id(port));
}

/* A child that has not heard a neighbour yet is still on its parent's cable. */
const json_t *far_neighbour(struct far_ends *far_ends, const struct port *port)
{
	return far_end_of(far_ends, port->origin.port_id)->neighbour
		       ?: far_end_of_optic(far_ends->manager, port)->neighbour;
}

void far_save(const struct far_end *end)
{
	CLEANUP(free) char *key = must_format("far %s", end->id);
	json_t *saved = must(json_object());

	json_put(saved, "neighbour", json_deep_copy(end->neighbour));
	json_put_text(saved, "serial", end->serial);
	recorder_save(end->all->manager, key, saved);
}

void far_recabled(struct manager *manager, const struct port *port, const char *words)
{
	struct record *record = port_record(port, RECORD_FAR_END, clock_boot());

	far_forget_reading(far_end_of_optic(manager, port));
	json_put_text(record->body, "recabled", words);
	recorder_submit(manager, record);
}

void far_annotate(struct manager *manager, struct record *record)
{
	const struct port *port =
		manager->far_ends ? port_by_name(manager, record->origin.port_id) : NULL;

	if (!port)
		return;
	if (record->type == RECORD_SAMPLE) {
		far_add_to_sample(far_end_of_optic(manager, port), record);
		return;
	}

	const json_t *neighbour = far_neighbour(manager->far_ends, port);

	if (neighbour && !record_is_telemetry(record)) {
		json_t *names = must(json_object());

		json_put_text(names, "system", json_get_text(neighbour, "system"));
		json_put_text(names, "port", json_get_text(neighbour, "port"));
		json_put(record->body, "neighbour", names);
	}
}

void far_on_stored(struct manager *manager, const struct record *record)
{
	struct far_ends *far_ends = manager->far_ends;

	if (!far_ends || manager->stopping)
		return;
	if (record->type == RECORD_LINK_UP)
		far_ends->lldp_due_us = MIN(far_ends->lldp_due_us, clock_boot() + LLDP_AFTER_UP);

	const struct port *port = record->type == RECORD_INCIDENT
					  ? port_by_name(manager, record->origin.port_id)
					  : NULL;

	if (port)
		far_on_incident(manager, port, record->body);
}

void far_describe(const struct manager *manager, const struct port *port, json_t *object)
{
	struct far_ends *far_ends = manager->far_ends;
	const struct far_end *end = far_end_of_optic(manager, port);
	int64_t heard_us = far_end_of(far_ends, port->origin.port_id)->neighbour_us,
		now = clock_boot();
	json_t *neighbour = json_deep_copy(far_neighbour(far_ends, port));

	if (heard_us)
		json_put_integer(neighbour, "age_s", (now - heard_us) / SECOND);
	json_put(object, "neighbour", neighbour);
	json_put_text(object, "neighbour_note", far_ends->lldp_note.message);
	json_put_text(object, "far_note",
		      end->command_note.message[0] ? end->command_note.message : end->in_band_note);
	json_put(object, "telemetry", json_deep_copy(end->local_telemetry));
	json_put(object, "far", far_reading_to_json(end, now));
}

static int on_tick(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;
	int64_t now = clock_boot();

	if (manager->far_ends->count > 3 * (size_t)MAX_PORTS)
		forget_unused(manager->far_ends);
	if (manager->ready) {
		far_poll_lldp(manager->far_ends, now);
		far_poll_commands(manager->far_ends, now);
	}
	timer_set(source, now + TICK);
	return 0;
}

int far_start(struct manager *manager)
{
	struct far_ends *far_ends = manager->far_ends = must_calloc(1, sizeof(*far_ends));
	int r = timer_add(manager, &far_ends->timer, on_tick);

	far_ends->manager = manager;
	if (r >= 0)
		timer_set(far_ends->timer, clock_boot() + TICK);
	return r;
}

void far_free(struct far_ends *far_ends)
{
	if (!far_ends)
		return;
	sd_event_source_disable_unref(far_ends->timer);
	for (size_t i = 0; i < far_ends->count; i++)
		far_end_free(far_ends->items[i]);
	free(far_ends->items);
	free(far_ends);
}
