// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/record.h"

#include "base/text.h"

static const struct {
	const char *name;
	const struct schema *schema;
} types[RECORD_TYPE_COUNT] = {
	[RECORD_OTHER] = { NULL, &bare_schema },
	[RECORD_PORT] = { "port", &port_schema },
	[RECORD_SAMPLE] = { "sample", &sample_schema },
	[RECORD_MINUTE] = { "minute", &bare_schema },
	[RECORD_LINK_DOWN] = { "link-down", &link_event_schema },
	[RECORD_LINK_UP] = { "link-up", &link_event_schema },
	[RECORD_SNAPSHOT] = { "snapshot", &snapshot_schema },
	[RECORD_RECONFIGURE] = { "reconfigure", &reconfigure_schema },
	[RECORD_HOST_CAUSE] = { "host-cause", &host_cause_schema },
	[RECORD_GAP] = { "gap", &gap_schema },
	[RECORD_COMMAND] = { "command", &command_schema },
	[RECORD_OUTCOME] = { "outcome", &action_schema },
	[RECORD_GUARD] = { "guard", &guard_schema },
	[RECORD_FAR_END] = { "far-end", &far_end_schema },
	[RECORD_JOBS] = { "jobs", &jobs_schema },
	[RECORD_HEALTH] = { "health", &health_schema },
	[RECORD_INCIDENT] = { "incident", &incident_schema },
	[RECORD_ACTION] = { "action", &action_schema },
	[RECORD_OUTAGE] = { "outage", &outage_schema },
	[RECORD_BASELINE] = { "baseline", &baseline_schema },
	[RECORD_VERIFICATION] = { "verification", &verification_schema },
};

struct record *record_new(enum record_type type, const struct origin *origin, struct moment_us at)
{
	struct record *record = must_calloc(1, sizeof(*record));

	record->type = type;
	record->origin = *origin;
	record->at = at;
	return record;
}

struct record *record_copy(const struct record *record)
{
	struct record *copy = record_new(record->type, &record->origin, record->at);

	copy->seq = record->seq;
	codec_copy(record_schema(record->type), &copy->extra, &record->extra);
	codec_copy(&far_stamp_schema, &copy->far, &record->far);
	copy->neighbour = codec_clone(&neighbour_schema, record->neighbour);
	for (int part = 0; part < PART_COUNT; part++)
		if (record->parts[part])
			*record_part(copy, part) = *record->parts[part];
	return copy;
}

void record_free(struct record *record)
{
	if (!record)
		return;
	for (int part = 0; part < PART_COUNT; part++)
		free(record->parts[part]);
	codec_clear(record_schema(record->type), &record->extra);
	codec_clear(&far_stamp_schema, &record->far);
	codec_free(&neighbour_schema, record->neighbour);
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
	return types[record->type].name ?: json_get_text(record->extra, "type");
}

enum record_type record_type_by_name(const char *name)
{
	for (int type = 0; type < RECORD_TYPE_COUNT; type++)
		if (text_equal(name, types[type].name))
			return type;
	return RECORD_OTHER;
}

const struct schema *record_schema(enum record_type type)
{
	return types[type].schema;
}

bool record_is_telemetry(const struct record *record)
{
	return record->type == RECORD_SAMPLE || record->type == RECORD_MINUTE;
}

bool record_is_derived(const struct record *record)
{
	return record->type >= RECORD_HEALTH;
}

bool record_is_numbered(const struct record *record)
{
	return record->seq &&
	       (record->origin.boot_id[0] || (record->type == RECORD_GAP && record->gap.why_code));
}

int64_t record_count(const struct record *record)
{
	return CLAMP(record->type == RECORD_RECONFIGURE	 ? record->reconfigure.count
		     : record->type == RECORD_HOST_CAUSE ? record->host_cause.count
							 : record->link.count,
		     1, UINT32_MAX);
}

int64_t record_since(const struct record *record)
{
	switch (record->type) {
	case RECORD_LINK_DOWN:
	case RECORD_LINK_UP:
		return VALUE_OR(record->link.since, record->at.wall);
	case RECORD_HOST_CAUSE:
		return VALUE_OR(record->host_cause.since, record->at.wall);
	case RECORD_GAP:
		return VALUE_OR(record->gap.since, record->at.wall);
	case RECORD_COMMAND:
		return VALUE_OR(record->command.since, record->at.wall);
	case RECORD_INCIDENT:
		return VALUE_OR(record->incident.since, record->at.wall);
	case RECORD_VERIFICATION:
		return VALUE_OR(record->verification.since, record->at.wall);
	default:
		return record->at.wall;
	}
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

void record_list_add(struct record_list *list, struct record *record)
{
	ARRAY_ADD(*list, record);
}

static int compare_seq(const void *a, const void *b)
{
	return COMPARE((*(struct record *const *)a)->seq, (*(struct record *const *)b)->seq);
}

void record_list_sort(struct record_list *list)
{
	ARRAY_SORT(*list, compare_seq);
}

void record_list_clear(struct record_list *list)
{
	ARRAY_EACH(record, *list)
		record_free(*record);
	ARRAY_CLEAR(*list);
}
