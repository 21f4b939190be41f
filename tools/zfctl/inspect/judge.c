// SPDX-License-Identifier: GPL-2.0-or-later
/* A host's records through the engine, and each of its ports as inspect shows it. */
#include <inttypes.h>

#include "base/timestamp.h"
#include "capture/firmware.h"
#include "cli/terminal.h"
#include "engine/engine.h"
#include "inspection.h"

/* The built-in rules hold a port for so long after it is back. A log is read later than that. */
#define AFTERWARDS (15 * MINUTE)

/* What its records say of a port. */
struct story {
	struct record *incident; /* the latest */
	const struct record *far;
	const struct record *last_down, *last_up; /* the second only if it came after the first */
	int64_t downs, shared_downs;
	double down_ms;
	bool is_stated, ends_down;
	json_t *status;
	struct safe_text trouble; /* the first reason of the latest health that was bad */
	size_t captures, troubled_capture;
};

static void on_derived(void *context, struct record *record)
{
	struct story *troubled = record->type == RECORD_HEALTH && record->health.state > HEALTH_OK
					 ? map_get(context, record->origin.port)
					 : NULL;

	if (troubled && troubled->captures) {
		troubled->trouble = safe_format(
			"%s", json_string_value(json_array_get(record->health.reasons, 0)) ?: "");
		troubled->troubled_capture = troubled->captures;
	}

	struct story *story =
		record->type == RECORD_INCIDENT ? map_get(context, record->origin.port) : NULL;

	if (story && !(story->incident &&
		       record->incident.since.value < story->incident->incident.since.value)) {
		record_free(story->incident);
		story->incident = TAKE(record);
	}
	record_free(record);
}

static void follow(struct story *story, const struct record *record)
{
	story->is_stated |= record->type == RECORD_LINK_DOWN ||
			    (record->type == RECORD_PORT && record->port.link);
	story->captures += record->type == RECORD_SAMPLE;
	if (record->type == RECORD_LINK_DOWN) {
		story->downs++;
		story->shared_downs += record->link.other_hosts > 0;
		story->last_down = record;
		story->last_up = NULL;
		story->ends_down = true;
	} else if (record->type == RECORD_LINK_UP) {
		story->down_ms += record->link.down_ms.value;
		story->last_up = record;
		story->ends_down = false;
	} else if (record->type == RECORD_PORT && record->port.link) {
		story->ends_down = record->port.link == LINK_DOWN;
	} else if (record->type == RECORD_FAR_END) {
		story->far = record;
	}
}

static struct short_text time_of(const struct log_event *event)
{
	struct short_text words = { "" };

	if (event->clock == CLOCK_NONE)
		TEXT_APPEND(words.text, "at an unknown time");
	else if (event->clock == CLOCK_UPTIME)
		TEXT_APPEND(words.text, "%s after the boot",
			    duration_format(event->uptime.value).text);
	else
		TEXT_APPEND(words.text, "at %s", timestamp_local(event->time, "%F %T %Z").text);
	return words;
}

static struct safe_text describe_downs(const struct story *story, const struct captured_port *port)
{
	struct safe_text words = safe_format("the log has %" PRId64 " link-down%s", story->downs,
					     text_plural((double)story->downs));
	const struct log_event *last = NULL;

	ARRAY_EACH(event, port->events)
		last = (*event)->kind == LOG_DOWN && (*event)->time <= story->last_down->at.wall
			       ? *event
			       : last;
	if (last)
		TEXT_APPEND(words.text, ", %s%s", story->downs > 1 ? "the last " : "",
			    time_of(last).text);
	if (story->last_up)
		TEXT_APPEND(words.text, ", for %s",
			    story->last_up->link.down_ms.value
				    ? duration_format(
					      llround(story->last_up->link.down_ms.value * 1000))
					      .text
				    : "under 1 s");
	if (story->shared_downs && story->downs == 1)
		TEXT_APPEND(words.text, ", together with links of %" PRId64 " other hosts",
			    story->last_down->link.other_hosts);
	else if (story->shared_downs)
		TEXT_APPEND(words.text,
			    "; %" PRId64 " of them came together with those of other hosts",
			    story->shared_downs);
	return words;
}

static json_t *list_at(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_put(object, key, json_array());
	return json_object_get(object, key);
}

/* The latest of each thing that a driver has said besides "up" and "down". */
static void note_messages(const struct captured_port *port, json_t *object)
{
	uint64_t seen = 0;

	for (size_t i = port->events.count; i--;) {
		const struct log_event *event = port->events.items[i];

		if ((event->kind != LOG_REASON && event->kind != LOG_RESET) ||
		    seen >> event->reason & 1)
			continue;
		seen |= UINT64_C(1) << event->reason;
		json_add_text(list_at(object, "notes"), "%s the driver said: %s",
			      time_of(event).text, event->words);
	}
}

static void set_state(json_t *object, enum health state, const char *reason)
{
	json_put_text(object, "state", code_name(&health_codes, state));
	json_array_insert_new(list_at(object, "reasons"), 0, json_from_format("%s", reason));
}

/* A log can show that a link has failed, but never that it is well. */
static void add_log(const struct story *story, const struct captured_port *port, int64_t end,
		    json_t *object)
{
	enum health state = code_at(object, "state", health);
	bool is_alone = !port->captures.count;
	bool is_recent = story->downs && end - story->last_down->at.wall < DAY;

	json_put_integer(object, "flaps", story->downs);
	if (story->downs && (state > HEALTH_OK || (is_alone && is_recent)))
		set_state(object, MAX(state, HEALTH_WARNING), describe_downs(story, port).text);
	else if (story->downs)
		json_add_text(list_at(object, "notes"), "%s", describe_downs(story, port).text);
	if (is_alone && story->ends_down)
		set_state(object, story->downs ? HEALTH_CRITICAL : code_at(object, "state", health),
			  "the log ends with the link down");
	if (is_alone && code_at(object, "state", health) == HEALTH_OK)
		set_state(object, HEALTH_UNKNOWN,
			  "a kernel log does not show the link's light or its errors");
	note_messages(port, object);
}

static json_t *describe_verdict(const struct record *incident)
{
	json_t *verdict = codec_to_json(&incident_schema, &incident->incident);

	/* No command can be given its id, and a capture is of one moment. */
	json_object_del(verdict, "id");
	json_object_del(verdict, "common_cause");
	json_object_del(verdict, "worst");
	if (json_array_size(json_object_get(verdict, "ports")) == 1)
		json_object_del(verdict, "ports");
	if (!incident->incident.flaps.value || incident->incident.since.value < UNDATED_UNTIL) {
		json_object_del(verdict, "since");
		json_object_del(verdict, "until");
	}
	return verdict;
}

static json_t *describe_firmware(const struct firmware_view *view)
{
	CLEANUP(json_decref) json_t *object = must(json_object());

	json_put_number(object, "status", view->status.known ? (double)view->status.value : NAN);
	json_put_text(object, "status_text", view->status_text);
	json_put_text(object, "down_blame", view->blame);
	json_put_text(object, "local_reason", view->local_reason);
	json_put_text(object, "remote_reason", view->remote_reason);
	return json_object_size(object) ? TAKE(object) : NULL;
}

static void add_facts(const struct captured_port *port, const struct capture *latest,
		      json_t *object)
{
	json_t *sources = must(json_array());
	const char *named = "";

	LANES_EACH(tool, latest->tools)
		if (!text_equal(named, tool_name(tool)))
			json_add_text(sources, "%s", named = tool_name(tool));
	json_put_text(object, "source", tool_name(capture_tool(latest)));
	json_put(object, "sources", sources);
	json_put_integer(object, "captures", (int64_t)port->captures.count);
	json_put_text(object, "netdev", port->names.netdev);
	json_put_text(object, "rdma", port->names.rdma);
	json_put_text(object, "address", port->names.address);
	json_put_text(object, "link", code_name(&link_codes, latest->link));
	json_put_text(object, "layer", code_name(&layer_codes, latest->layer.value));
	json_put_number(object, "speed_mbps", (double)latest->speed_mbps ?: NAN);
	json_put_number(object, "lane_count", (double)latest->lane_count ?: NAN);
	json_put_text(object, "fec", code_name(&fec_codes, latest->fec));
	json_put_number(object, "counted_s", round(VALUE_OR(latest->counted_s, NAN)));
	json_put(object, "firmware", describe_firmware(&latest->firmware));
}

static void add_notes(const struct capture *latest, json_t *object)
{
	bool is_empty = latest->cage_is_empty ||
			firmware_status_of(&latest->firmware) == FIRMWARE_UNPLUGGED;

	if (is_empty && latest->link != LINK_UP &&
	    code_at(object, "state", health) == HEALTH_UNKNOWN) {
		json_array_clear(list_at(object, "reasons"));
		set_state(object, HEALTH_UNKNOWN, "its cage is empty");
	}
	if (latest->optic_wants_fec && latest->fec == FEC_NONE)
		json_add_text(list_at(object, "notes"),
			      "FEC is off, although the module asks for it");
	if (latest->firmware.status_text[0] &&
	    firmware_status_of(&latest->firmware) == FIRMWARE_CONTENT &&
	    code_at(object, "state", health) > HEALTH_OK)
		json_add_text(list_at(object, "notes"),
			      "the NIC's firmware sees no fault at present");

	struct snapshot_record snapshot = {};
	struct firmware_words words;

	if (firmware_to_snapshot(&latest->firmware, &snapshot, &words) && snapshot.last_down)
		json_add_text(list_at(object, "notes"), "of the last down, the firmware says: %s",
			      snapshot.last_down);
}

static json_t *describe(const struct origin *origin, const struct captured_port *port,
			const struct capture *latest, const struct story *story, int64_t end)
{
	static const char *const kept[] = { "state", "reasons", "notes" };
	json_t *object = must(json_object());

	json_put_text(object, "port", origin->port);
	json_put_text(object, "host", origin->host);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		json_put(object, kept[i], json_incref(json_object_get(story->status, kept[i])));
	if (port->events.count)
		add_log(story, port, end, object);
	add_notes(latest, object);
	if (story->troubled_capture && story->troubled_capture < story->captures &&
	    code_at(object, "state", health) <= HEALTH_OK)
		json_add_text(list_at(object, "notes"), "an earlier capture showed trouble: %s",
			      story->trouble.text);
	add_facts(port, latest, object);
	json_object_update_new(object, capture_to_json(latest));
	if (story->incident && code_at(object, "state", health) > HEALTH_OK &&
	    (json_object_get(story->status, "verdict") || story->incident->incident.flaps.value))
		json_put(object, "verdict", describe_verdict(story->incident));
	if (story->far) {
		json_t *far = codec_to_json(&far_end_schema, &story->far->far_end);

		reading_to_json(story->far->parts[PART_FAR], far);
		json_put(object, "far", far);
	}
	return object;
}

static double extreme_of(const struct reading *reading, enum metric metric,
			 double (*worse)(double, double))
{
	double value = NAN;

	for (unsigned i = 0; i < reading->length[metric]; i++)
		value = worse(value, reading_get(reading, metric, i));
	return value;
}

static void add_port(struct inspection *inspection, const struct captured_host *host,
		     const struct captured_port *port, const struct story *story, int64_t end)
{
	CLEANUP(capture_free) struct capture *latest = port_latest(port);
	struct origin origin = port_origin(host, port);

	if (!latest->link && story->is_stated)
		latest->link = story->ends_down ? LINK_DOWN : LINK_UP;

	CLEANUP(json_decref) json_t *object = describe(&origin, port, latest, story, end);
	const struct reading *reading = &latest->reading;
	const char *reason =
		json_string_value(json_array_get(json_object_get(object, "reasons"), 0));
	struct inspected_port *row = ARRAY_ADD(
		inspection->ports, { .state = code_at(object, "state", health),
				     .order = inspection->ports.count,
				     .downs = fmax(reading_get(reading, METRIC_DOWN_EVENTS, 0),
						   port->events.count ? (double)story->downs : NAN),
				     .rx_mw = extreme_of(reading, METRIC_RX_POWER, fmin),
				     .ber = fmax(extreme_of(reading, METRIC_MEDIA_BER, fmax),
						 reading_get(reading, METRIC_FEC_BER, 0)),
				     .why = must(strdup(reason ?: "")) });

	TEXT_COPY(row->host, origin.host);
	TEXT_COPY(row->port, origin.port);
	TEXT_COPY(row->link.text, code_name(&link_codes, latest->link) ?: "-");
	if (latest->link == LINK_UP && latest->speed_mbps)
		TEXT_APPEND(row->link.text, " %gG", (double)latest->speed_mbps / 1000);
	if (inspection->needs_all_json || row->state != HEALTH_OK ||
	    inspection->port_count <= FEW_PORTS)
		row->json = must(json_dumps(object, JSON_LINE));
}

static void story_free(void *pointer)
{
	struct story *story = pointer;

	record_free(story->incident);
	json_decref(story->status);
	free(story);
}

/* A port is judged as of its capture, or of the end of its log. But one that the log leaves up has
 * stayed so since. */
static void take_statuses(struct engine *engine, const struct captured_host *host,
			  struct map *stories, int64_t end, int64_t now)
{
	for (int is_later = 0; is_later < 2; is_later++) {
		ARRAY_EACH(port, host->ports) {
			struct story *story = map_get(stories, (*port)->name);
			struct origin origin = port_origin(host, *port);

			if (is_later != (!(*port)->captures.count && !story->ends_down))
				continue;
			story->status = must(json_object());
			engine_describe(engine, &origin, story->status);
		}
		if (!is_later && host->paste->events.count)
			engine_advance(
				engine, "",
				(struct moment_us){ .wall = CLAMP(now, end, end + AFTERWARDS) });
	}
}

static void check_expectations(struct inspection *inspection, struct engine *engine,
			       const char *host)
{
	CLEANUP(json_decref) json_t *expectations = engine_describe_expectations(engine, host);

	JSON_EACH(expectation, expectations)
		if (code_at(expectation, "state", health) != HEALTH_OK) {
			inspection->lacks_ports = true;
			json_add_text(inspection->warnings, "%s%s%s", host, *host ? ": " : "",
				      text_at(expectation, "reason", "?").text);
		}
}

void inspection_judge(struct inspection *inspection, const struct captured_host *host,
		      const struct record_list *records, int64_t now)
{
	struct map stories = {};
	CLEANUP(engine_free)
	struct engine *engine = engine_new(inspection->policy, on_derived, &stories);
	int64_t end = records->items[records->count - 1]->at.wall;

	engine_set_priors(engine, inspection->priors);
	ARRAY_EACH(record, *records) {
		follow(map_obtain_zeroed(&stories, (*record)->origin.port, sizeof(struct story)),
		       *record);
		(void)engine_feed(engine, *record);
	}
	engine_conclude(engine);
	check_expectations(inspection, engine, host->paste->name);
	take_statuses(engine, host, &stories, end, now);
	ARRAY_EACH(port, host->ports)
		add_port(inspection, host, *port, map_get(&stories, (*port)->name), end);
	map_clear(&stories, story_free);
}
