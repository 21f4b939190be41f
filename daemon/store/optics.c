// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of each optic, from the timelines of the links that it sat in. Nothing extra is stored,
 * so an import brings an optic's past along. */
#include "base/text.h"
#include "base/timestamp.h"
#include "store/stored_timeline.h"

struct optic_search {
	const char *serial; /* NULL for all */
	struct map optics;  /* their JSON, by vendor, part and serial */

	/* Of the link at hand. */
	struct stored_timeline *stored;
	struct map incidents; /* when each began, by id; NEVER if it was planned */
	struct origin origin; /* of its last description */
};

/* The optic's JSON, or NULL if it is not wanted. */
static json_t *optic_of(struct optic_search *search, const struct installation *installation)
{
	const char *serial = installation->serial;

	if (!serial || (search->serial && strcasecmp(serial, search->serial) != 0))
		return NULL;

	CLEANUP(free)
	char *key = must_format("%s\n%s\n%s", installation->vendor ?: "", installation->part ?: "",
				serial);
	struct map_entry *entry = map_obtain(&search->optics, key);

	if (!entry->value)
		entry->value = json_pack("{s[] s[] s[] ss* ss* ss}", "stays", "firmware_history",
					 "verifications", "vendor", installation->vendor, "part",
					 installation->part, "serial", serial);
	return entry->value;
}

/* Links are read one after the other, so entries do not come in the order of time. */
static void insert_by_time(json_t *optic, const char *key, int64_t since, json_t *entry)
{
	json_t *list = json_object_get(optic, key);
	size_t at = json_array_size(list);

	json_put_time(entry, "since", since);
	while (at && json_get_time(json_array_get(list, at - 1), "since", 0) > since)
		at--;
	json_array_insert_new(list, at, entry);
}

static void on_incident(struct optic_search *search, const struct record *record)
{
	int64_t *since =
		map_obtain_zeroed(&search->incidents, record->incident.id ?: "", sizeof(*since));
	bool planned = record->incident.planned ||
		       timeline_excuse_incident(&search->stored->timeline, record);

	*since = planned ? NEVER : record_since(record);
}

/* It counts for the optic that it began with, and only if that is still in the cage. */
static void on_verification(json_t *optic, const struct record *record)
{
	const struct verification_record *verification = &record->verification;

	if (!verification->module ||
	    !text_equal(verification->module->serial, json_get_text(optic, "serial")))
		return;
	insert_by_time(optic, "verifications", record_since(record),
		       json_pack("{ss ss ss* sO*}", "until", timestamp_format(record->at.wall).text,
				 "port", record->origin.port, "result",
				 code_name(&verify_result_codes, verification->result), "reasons",
				 verification->reasons));
}

static void on_event(void *context, const struct record *record)
{
	struct optic_search *search = context;

	if (record->type == RECORD_INCIDENT)
		on_incident(search, record);
	if (record->type != RECORD_PORT && record->type != RECORD_VERIFICATION)
		return;

	const struct timeline *timeline = &search->stored->timeline;
	const struct installation *installation =
		&timeline->installations.items[timeline->installations.count - 1];
	json_t *optic = installation->removed_at ? NULL : optic_of(search, installation);

	search->origin = record->origin;
	if (optic && record->type == RECORD_VERIFICATION) {
		on_verification(optic, record);
	} else if (optic && record->at.wall < json_get_time(optic, "first_seen", NEVER)) {
		json_put_time(optic, "first_seen", record->at.wall);
		json_put(optic, "first_metrics", json_incref(record->port.metrics));
	}
}

static void add_to(json_t *optic, json_t *stay, const char *key, double amount)
{
	json_put_number(optic, key, fmax(json_get_number(optic, key), 0) + amount);
	json_put_number(stay, key, fmax(json_get_number(stay, key), 0) + amount);
}

static void add_counts(const struct optic_search *search, size_t index, json_t *optic, json_t *stay)
{
	const struct timeline *timeline = &search->stored->timeline;
	double flaps = 0, incidents = 0;

	ARRAY_EACH(down, timeline->downs)
		if (down->installation == index && down_counts(down))
			flaps += (double)(down->count - down->of_host);
	MAP_EACH(entry, search->incidents)
		incidents += *(int64_t *)entry->value != NEVER &&
			     timeline_installation(timeline, *(int64_t *)entry->value) == index;
	add_to(optic, stay, "hours_up",
	       timeline_hours_up(timeline, timeline->installations.items[index].period));
	add_to(optic, stay, "flaps", flaps);
	add_to(optic, stay, "incidents", incidents);
}

/* A stay lasts through changes of firmware. */
static void add_stays(struct optic_search *search)
{
	const struct timeline *timeline = &search->stored->timeline;
	json_t *stay = NULL;

	ARRAY_EACH(installation, timeline->installations) {
		json_t *optic = optic_of(search, installation);
		int64_t until = installation->removed_at ?: installation->period.until;

		if (!optic)
			continue;
		if (!stay || installation->swapped_in) {
			stay = json_pack("{ss}", "port_id", search->stored->link_id);
			json_put_text(stay, "host", search->origin.host);
			insert_by_time(optic, "stays", installation->read_at, stay);
		}
		json_put_text(stay, "port", installation->port);
		json_put_time(stay, "until", until);
		json_put_time(optic, "last_seen", MAX(until, json_get_time(optic, "last_seen", 0)));
		if (installation->firmware)
			insert_by_time(optic, "firmware_history", installation->read_at,
				       json_pack("{ss}", "version", installation->firmware));
		add_counts(search, installation - timeline->installations.items, optic, stay);
	}
}

static void drop_repeated_firmware(json_t *list)
{
	for (size_t at = json_array_size(list); at > 1; at--)
		if (text_equal(json_get_text(json_array_get(list, at - 1), "version"),
			       json_get_text(json_array_get(list, at - 2), "version")))
			json_array_remove(list, at - 1);
}

json_t *query_optics(struct store *store, const char *serial)
{
	STATEMENT ports = sql_prepare(store->db, "SELECT port_id FROM ports ORDER BY name", "");
	struct optic_search search = { .serial = serial };
	json_t *list = must(json_array());
	struct map links = {};

	for (char link_id[PORT_ID_SIZE]; sql_next(ports); (void)map_obtain(&links, link_id))
		(void)link_id_of(sql_text(ports, 0), link_id);
	MAP_EACH(link, links) {
		CLEANUP(stored_timeline)
		struct stored_timeline stored = { .other_types = "incident verification",
						  .visit = on_event,
						  .context = &search };

		search.stored = &stored;
		stored_timeline_load(&stored, store, link->key, (struct period){ 0, NEVER }, 0);
		add_stays(&search);
		map_clear(&search.incidents, free);
	}
	MAP_EACH(optic, search.optics) {
		drop_repeated_firmware(json_object_get(optic->value, "firmware_history"));
		json_array_append_new(list, optic->value);
	}
	map_clear(&search.optics, NULL);
	map_clear(&links, NULL);
	return json_pack("{so}", "optics", list);
}
