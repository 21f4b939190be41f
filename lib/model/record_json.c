// SPDX-License-Identifier: GPL-2.0-or-later
/* Records to and from JSON objects: the keys that all have, and their readings. */
#include "base/text.h"
#include "base/timestamp.h"
#include "model/telemetry_parser.h"

json_t *record_to_json(const struct record *record)
{
	json_t *object = must(json_object());

	json_put_text(object, "type", record_type_name(record));
	json_put_time(object, "time", record->at.wall);
	json_put_text(object, "port", record->origin.port);
	codec_encode(record_schema(record->type), &record->extra, object);
	json_put(object, "neighbour", codec_to_json(&neighbour_schema, record->neighbour));

	if (record->parts[PART_LOCAL])
		reading_to_json(record->parts[PART_LOCAL], object);
	if (record->parts[PART_MIN])
		json_put(object, "min", reading_metrics_to_json(record->parts[PART_MIN]));
	if (record->parts[PART_MAX])
		json_put(object, "max", reading_metrics_to_json(record->parts[PART_MAX]));
	if (record->parts[PART_FAR]) {
		json_t *far = codec_to_json(&far_stamp_schema, &record->far);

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

static int take_header(struct record *record, json_t *body, struct error *error)
{
	struct origin *origin = &record->origin;
	const char *type = json_get_text(body, "type");
	const char *time = json_get_text(body, "time");

	if (!type || !*type)
		return error_set(error, -EINVAL, "the record has no \"type\"");
	if (!time)
		return error_set(error, -EINVAL, "the record has no \"time\"");
	if (timestamp_parse(time, &record->at.wall) < 0)
		return error_set(error, -EINVAL,
				 "\"%.60s\" is not a time like 2026-03-01T10:00:00Z", time);
	json_object_del(body, "time");

	record->type = record_type_by_name(type);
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

static int take_far(struct record *record, json_t *body, struct error *error)
{
	if (!json_is_object(json_object_get(body, "far")))
		return 0;

	CLEANUP(json_decref) json_t *far = must(json_copy(json_object_get(body, "far")));
	int r = reading_from_json(record_part(record, PART_FAR), far, error);

	json_object_del(far, "metrics");
	json_object_del(far, "flags");
	codec_decode(&far_stamp_schema, &record->far, far);
	json_object_del(body, "far");
	return r;
}

static int take_readings(struct record *record, json_t *body, struct error *error)
{
	int r = reading_from_json(record_part(record, PART_LOCAL), body, error)
			?: take_far(record, body, error);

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
	if (!json_is_object(object))
		return error_set(error, -EINVAL, "a record must be a JSON object");

	CLEANUP(record_free) struct record *record = must_calloc(1, sizeof(*record));
	CLEANUP(json_decref) json_t *body = must(json_copy(object));
	int r = take_header(record, body, error);

	if (r == 0 && (record_is_telemetry(record) || record->type == RECORD_SNAPSHOT))
		r = take_readings(record, body, error);
	else if (r == 0 && record->type == RECORD_FAR_END)
		r = take_far(record, body, error);
	if (r < 0)
		return r;

	record->neighbour = codec_from_json(&neighbour_schema, json_object_get(body, "neighbour"));
	if (record->neighbour)
		json_object_del(body, "neighbour");
	codec_decode(record_schema(record->type), &record->extra, body);
	*ret = TAKE(record);
	return 0;
}

int record_parse(const char *text, size_t length, struct record **ret, struct error *error)
{
	struct record *telemetry = telemetry_parse(text, length);

	if (telemetry) {
		*ret = telemetry;
		return 0;
	}

	json_error_t why;
	CLEANUP(json_decref) json_t *object = json_loadb(text, length, 0, &why);

	if (!object)
		return error_set(error, -EINVAL, "not JSON at column %d: %s", why.column, why.text);
	return record_from_json(object, ret, error);
}
