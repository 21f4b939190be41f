// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/record.h"

#include "model/text.h"
#include "model/timestamp.h"

static const char *const type_names[RECORD_TYPE_COUNT] = {
	[RECORD_PORT] = "port",
	[RECORD_SAMPLE] = "sample",
	[RECORD_MINUTE] = "minute",
	[RECORD_LINK_DOWN] = "link-down",
	[RECORD_LINK_UP] = "link-up",
	[RECORD_SNAPSHOT] = "snapshot",
	[RECORD_RECONFIGURE] = "reconfigure",
	[RECORD_GAP] = "gap",
	[RECORD_COMMAND] = "command",
	[RECORD_OUTCOME] = "outcome",
	[RECORD_GUARD] = "guard",
	[RECORD_FAR_END] = "far-end",
	[RECORD_HEALTH] = "health",
	[RECORD_INCIDENT] = "incident",
	[RECORD_ACTION] = "action",
	[RECORD_OUTAGE] = "outage",
	[RECORD_BASELINE] = "baseline",
	[RECORD_VERIFICATION] = "verification",
};

struct record *record_new(enum record_type type, const struct origin *origin, struct moment_us at)
{
	struct record *record = must_calloc(1, sizeof(*record));

	record->type = type;
	record->origin = *origin;
	record->at = at;
	record->body = must(json_object());
	return record;
}

struct record *record_copy(const struct record *record)
{
	struct record *copy = must_calloc(1, sizeof(*copy));

	*copy = *record;
	copy->body = must(json_deep_copy(record->body));
	for (int part = 0; part < PART_COUNT; part++) {
		copy->parts[part] = NULL;
		if (record->parts[part])
			*record_part(copy, part) = *record->parts[part];
	}
	return copy;
}

void record_free(struct record *record)
{
	if (!record)
		return;
	for (int part = 0; part < PART_COUNT; part++)
		free(record->parts[part]);
	json_decref(record->body);
	free(record);
}

struct reading *record_part(struct record *record, enum part part)
{
	if (!record->parts[part])
		record->parts[part] = must_calloc(1, sizeof(struct reading));
	return record->parts[part];
}

const char *record_type_name(const struct record *record)
{
	return type_names[record->type] ?: json_get_text(record->body, "type");
}

bool record_is_telemetry(const struct record *record)
{
	return record->type == RECORD_SAMPLE || record->type == RECORD_MINUTE;
}

bool record_is_derived(const struct record *record)
{
	return record->type >= RECORD_HEALTH;
}

int64_t record_count(const struct record *record)
{
	int64_t count = json_get_integer(record->body, "count", 1);

	return count < 1 ? 1 : count > UINT32_MAX ? UINT32_MAX : count;
}

const char *origin_key(const struct origin *origin)
{
	return origin->port_id[0] ? origin->port_id : origin->port;
}

bool origin_equal(const struct origin *a, const struct origin *b)
{
	return text_equal(a->port, b->port) && text_equal(a->port_id, b->port_id) &&
	       text_equal(a->host, b->host) && text_equal(a->boot_id, b->boot_id);
}

json_t *record_to_json(const struct record *record)
{
	json_t *object = must(json_object());

	json_put_text(object, "type", record_type_name(record));
	json_put_time(object, "time", record->at.wall);
	json_put_text(object, "port", record->origin.port);
	json_object_update(object, record->body);

	if (record->parts[PART_LOCAL])
		reading_to_json(record->parts[PART_LOCAL], object);
	if (record->parts[PART_MIN])
		json_put(object, "min", reading_metrics_to_json(record->parts[PART_MIN]));
	if (record->parts[PART_MAX])
		json_put(object, "max", reading_metrics_to_json(record->parts[PART_MAX]));
	if (record->parts[PART_FAR]) {
		json_t *far = json_copy(json_object_get(record->body, "far")) ?: json_object();

		reading_to_json(record->parts[PART_FAR], far);
		json_put(object, "far", far);
	}

	json_put_text(object, "host", record->origin.host);
	json_put_text(object, "port_id", record->origin.port_id);
	if (record->seq)
		json_put_integer(object, "seq", record->seq);
	json_put_text(object, "boot_id", record->origin.boot_id);
	if (record->at.boot)
		json_put_integer(object, "boot_us", record->at.boot);
	return object;
}

/* These move a key out of the body and into its field. */
static int take_text(json_t *body, const char *key, char *out, size_t size, struct error *error)
{
	const json_t *value = json_object_get(body, key);

	if (value && !json_is_null(value) && !json_is_string(value))
		return error_set(error, -EINVAL, "\"%s\" must be a string", key);
	if (json_string_length(value) >= size)
		return error_set(error, -E2BIG, "\"%s\" is longer than %zu bytes", key, size - 1);
	text_copy(out, size, json_string_value(value));
	json_object_del(body, key);
	return 0;
}

static int take_integer(json_t *body, const char *key, int64_t *ret, struct error *error)
{
	const json_t *value = json_object_get(body, key);
	double number = json_number_value(value);

	if (value && !json_is_null(value) &&
	    !(json_is_number(value) && number >= 0 && number < SEQ_LIMIT))
		return error_set(error, -EINVAL, "\"%s\" must be a number from 0 to 2^53", key);
	*ret = (int64_t)number;
	json_object_del(body, key);
	return 0;
}

static int take_header(struct record *record, struct error *error)
{
	struct origin *origin = &record->origin;
	const char *type = json_get_text(record->body, "type");
	const char *time = json_get_text(record->body, "time");
	json_t *body = record->body;

	if (!type || !*type)
		return error_set(error, -EINVAL, "the record has no \"type\"");
	if (!time)
		return error_set(error, -EINVAL, "the record has no \"time\"");
	if (timestamp_parse(time, &record->at.wall) < 0)
		return error_set(error, -EINVAL,
				 "\"%.60s\" is not a time like 2026-03-01T10:00:00Z", time);
	json_object_del(body, "time");

	for (int known = RECORD_OTHER + 1; known < RECORD_TYPE_COUNT; known++)
		if (text_equal(type, type_names[known]))
			record->type = known;
	if (record->type != RECORD_OTHER)
		json_object_del(body, "type");

	int r = take_text(body, "port", origin->port, sizeof(origin->port), error) ?:
		take_text(body, "port_id", origin->port_id, sizeof(origin->port_id), error) ?:
		take_text(body, "host", origin->host, sizeof(origin->host), error) ?:
		take_text(body, "boot_id", origin->boot_id, sizeof(origin->boot_id), error) ?:
		take_integer(body, "seq", &record->seq, error) ?:
		take_integer(body, "boot_us", &record->at.boot, error);

	/* A later release may have records about the whole host. */
	if (r == 0 && !origin->port[0] && record->type != RECORD_OTHER)
		return error_set(error, -EINVAL, "the record has no \"port\"");
	return r;
}

static int take_readings(struct record *record, struct error *error)
{
	json_t *body = record->body, *far = json_object_get(body, "far");
	int r = reading_from_json(record_part(record, PART_LOCAL), body, error);

	if (r == 0 && json_is_object(far))
		r = reading_from_json(record_part(record, PART_FAR), far, error);
	if (r == 0 && record->type == RECORD_MINUTE) {
		r = reading_metrics_from_json(record_part(record, PART_MIN),
					      json_object_get(body, "min"), error)
			    ?: reading_metrics_from_json(record_part(record, PART_MAX),
							 json_object_get(body, "max"), error);
		json_object_del(body, "min");
		json_object_del(body, "max");
	}
	json_object_del(body, "metrics");
	json_object_del(body, "flags");
	return r;
}

int record_from_json(json_t *object, struct record **ret, struct error *error)
{
	CLEANUP(record_free) struct record *record = NULL;
	int r;

	if (!json_is_object(object))
		return error_set(error, -EINVAL, "a record must be a JSON object");

	record = must_calloc(1, sizeof(*record));
	record->body = must(json_copy(object));
	r = take_header(record, error);
	if (r == 0 && (record_is_telemetry(record) || record->type == RECORD_SNAPSHOT))
		r = take_readings(record, error);
	else if (r == 0 && record->type == RECORD_FAR_END &&
		 json_is_object(json_object_get(record->body, "far")))
		r = reading_from_json(record_part(record, PART_FAR),
				      json_object_get(record->body, "far"), error);
	if (r < 0)
		return r;
	*ret = TAKE(record);
	return 0;
}

int record_parse(const char *text, size_t length, struct record **ret, struct error *error)
{
	json_error_t why;
	CLEANUP(json_decref) json_t *object = json_loadb(text, length, 0, &why);

	if (!object)
		return error_set(error, -EINVAL, "not JSON at column %d: %s", why.column, why.text);
	return record_from_json(object, ret, error);
}

void record_list_add(struct record_list *list, struct record *record)
{
	/* The capacity is the next power of two. */
	if ((list->count & (list->count - 1)) == 0)
		list->items = must_resize(list->items, 2 * list->count, sizeof(struct record *));
	list->items[list->count++] = record;
}

static int compare_seq(const void *a, const void *b)
{
	int64_t left = (*(struct record *const *)a)->seq, right = (*(struct record *const *)b)->seq;

	return (left > right) - (left < right);
}

void record_list_sort(struct record_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(struct record *), compare_seq);
}

void record_list_clear(struct record_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		record_free(list->items[i]);
	free(list->items);
	*list = (struct record_list){};
}
