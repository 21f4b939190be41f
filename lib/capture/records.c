// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/records.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "capture/firmware.h"
#include "model/infiniband.h"

/* The engine overlooks flaps for so long after it finds a port, and links train for as long after
 * a boot. */
#define GRACE (10 * MINUTE)
/* A driver's word on an optic or a reset is so close to the down that it explains. */
#define EXPLAINS (10 * SECOND)

struct writer {
	struct record_list *records;
	struct origin origin;
	const struct capture *latest;
	int64_t first, last; /* the times of the port's records */
};

#define ADD(writer, type, time, ...)                                                               \
	add(writer, RECORD_NEW(type, &(writer)->origin, (struct moment_us){ .wall = (time) },      \
			       __VA_ARGS__))

static void add(struct writer *writer, struct record *record)
{
	record->at.wall = CLAMP(record->at.wall, writer->last, TIMESTAMP_MAX - 1);
	writer->last = record->at.wall;
	/* For a stable order, until all are sorted. */
	record->seq = (int64_t)writer->records->count;
	record_list_add(writer->records, record);
}

struct origin port_origin(const struct captured_host *host, const struct captured_port *port)
{
	struct origin origin = {};

	TEXT_COPY(origin.port, port->name);
	TEXT_COPY(origin.host, host->paste->name);
	return origin;
}

static void add_state(struct writer *writer, int64_t time, enum port_change change,
		      enum link_state link)
{
	ADD(writer, RECORD_PORT, time,
	    .port = { .change = change,
		      .link = link,
		      .layer = writer->latest->layer.value,
		      .source = tool_name(capture_tool(writer->latest)) });
}

struct log_walk {
	enum link_state link;
	int64_t booted_at, down_at;
	const struct log_event *unexplained; /* a reason or a reset, before its down */
};

static void add_explanation(struct writer *writer, const struct log_walk *walk,
			    const struct log_event *event)
{
	if (event->kind == LOG_RESET)
		ADD(writer, RECORD_HOST_CAUSE, event->time,
		    .host_cause = { .by = BY_RESET, .count = 1, .since = KNOWN(walk->down_at) });
	else
		ADD(writer, RECORD_SNAPSHOT, event->time,
		    .snapshot = { .reason = event->words, .reason_code = event->reason });
}

static void add_down(struct writer *writer, struct log_walk *walk, const struct log_event *event)
{
	bool is_booting = event->time - walk->booted_at < GRACE ||
			  (event->uptime.known && event->uptime.value < GRACE);

	/* A driver says "down" when it is opened, before the link has trained. */
	if (!walk->link && is_booting) {
		add_state(writer, event->time, CHANGE_NONE, LINK_DOWN);
	} else if (walk->link != LINK_DOWN) {
		ADD(writer, RECORD_LINK_DOWN, event->time,
		    .link = { .timing = TIMING_NOTICE, .other_hosts = event->other_hosts });
		walk->down_at = event->time;
		if (walk->unexplained && event->time - walk->unexplained->time <= EXPLAINS)
			add_explanation(writer, walk, TAKE(walk->unexplained));
	}
	walk->link = LINK_DOWN;
}

static void add_up(struct writer *writer, struct log_walk *walk, const struct log_event *event)
{
	if (walk->link == LINK_DOWN && walk->down_at >= 0)
		ADD(writer, RECORD_LINK_UP, event->time,
		    .link = { .timing = TIMING_NOTICE,
			      .down_ms =
				      KNOWN((double)(event->time - walk->down_at) / MILLISECOND) });
	else if (walk->link != LINK_UP)
		add_state(writer, event->time, CHANGE_NONE, LINK_UP);
	walk->link = LINK_UP;
	walk->down_at = -1;
}

static void add_event(struct writer *writer, struct log_walk *walk, const struct log_event *event)
{
	if (event->kind == LOG_BOOT) {
		*walk = (struct log_walk){ .booted_at = event->time, .down_at = -1 };
		add_state(writer, event->time, CHANGE_FOUND, LINK_UNSTATED);
	} else if (event->kind == LOG_DOWN) {
		add_down(writer, walk, event);
	} else if (event->kind == LOG_UP) {
		add_up(writer, walk, event);
	} else if (event->kind != LOG_PLUGGED) {
		if (walk->down_at >= 0 && event->time - walk->down_at <= EXPLAINS)
			add_explanation(writer, walk, event);
		else
			walk->unexplained = event;
	}
}

static json_t *stuck_names(unsigned counters)
{
	json_t *names = counters ? must(json_array()) : NULL;

	LANES_EACH(counter, counters)
		json_add_text(names, "%s", metric_table[ib_counters[counter].metric].name);
	return names;
}

static void add_port(struct writer *writer, const struct capture *capture, int64_t time)
{
	const struct capture *latest = writer->latest;
	bool is_infiniband = latest->layer.value == LAYER_INFINIBAND;
	enum firmware_status status = firmware_status_of(&capture->firmware);
	bool is_closed =
		capture->link != LINK_UP &&
		(status == FIRMWARE_CLOSED || (capture->admin == ADMIN_DOWN && !is_infiniband));
	enum ib_condition condition = ib_condition_of(capture->ib_logical, capture->ib_physical);
	struct transceiver *module = codec_from_json(&transceiver_schema, capture->module);
	CLEANUP(json_decref)
	json_t *stuck = stuck_names(is_infiniband ? capture->stuck_counters : 0);
	int64_t speed = capture->speed_mbps ?: latest->speed_mbps;
	int64_t lanes = capture->lane_count ?: latest->lane_count;
	char firmware[80];

	snprintf(firmware, sizeof(firmware), latest->board[0] ? "%s (%s)" : "%s%s",
		 latest->nic_firmware, latest->board);
	ADD(writer, RECORD_PORT, time,
	    .port = { .admin = is_closed       ? ADMIN_DOWN
			       : capture->link ? ADMIN_UP
					       : ADMIN_UNSTATED,
		      .link = is_closed ? LINK_DOWN : capture->link,
		      .layer = latest->layer.value,
		      .ib_state = is_infiniband && (condition == IB_NO_MANAGER ||
						    condition == IB_DISABLED)
					  ? condition
					  : IB_UNSTATED,
		      .fec = capture->fec == FEC_RS ? fec_of_reed_solomon(speed, lanes)
						    : capture->fec,
		      .speed_mbps = capture->speed_mbps,
		      .lane_count = capture->lane_count,
		      .driver = latest->driver[0] ? latest->driver : "unknown",
		      .nic_firmware = firmware,
		      .rdma = latest->names.rdma,
		      .source = tool_name(capture_tool(capture)),
		      .pcie = capture->pcie.width ? &capture->pcie : NULL,
		      .module = module
					?: capture->cage_is_empty ? &(struct transceiver){}
								  : NULL,
		      .stuck_counters = stuck });
	codec_free(&transceiver_schema, module);
}

static void add_capture(struct writer *writer, const struct capture *capture, int64_t time)
{
	bool is_empty = capture->cage_is_empty ||
			firmware_status_of(&capture->firmware) == FIRMWARE_UNPLUGGED;
	struct reading *reading = (struct reading *)&capture->reading;
	struct snapshot_record snapshot = {};
	struct firmware_words words;

	add_port(writer, capture, time);
	/* There is no link to judge, and a sample would make it one that has failed. */
	if (is_empty && capture->link != LINK_UP)
		return;
	ADD(writer, RECORD_SAMPLE, time,
	    .sample.capture = &(struct capture_stamp){ .counted_s = capture->counted_s,
						       .lost_ber = capture->lost_ber,
						       .undated = !capture->taken_at.known,
						       .damaged = capture->is_damaged },
	    .parts[PART_LOCAL] = reading);
	if (firmware_to_snapshot(&capture->firmware, &snapshot, &words))
		ADD(writer, RECORD_SNAPSHOT, time, .snapshot = snapshot);
}

/* One without a time is as long before the next as its counters are younger. */
static int64_t time_of(const struct captured_port *port, size_t index, int64_t end)
{
	const struct capture *capture = port->captures.items[index];

	if (capture->taken_at.known)
		return capture->taken_at.value;
	if (index + 1 == port->captures.count)
		return end;

	const struct capture *last = port->captures.items[port->captures.count - 1];
	double seconds = VALUE_OR(last->counted_s, NAN) - VALUE_OR(capture->counted_s, NAN);

	return MAX(VALUE_OR(last->taken_at, end) -
			   llround(fmin(fmax(seconds, (double)(port->captures.count - 1 - index)),
					1e9) *
				   SECOND),
		   GRACE + SECOND);
}

/* Lines without times give only how often the link went down. */
static void add_untimed(struct writer *writer, const struct captured_port *port, int64_t time)
{
	CLEANUP(capture_free) struct capture *capture = capture_new(TOOL(LOG));
	double downs = 0;

	ARRAY_EACH(event, port->events) {
		if ((*event)->clock != CLOCK_NONE ||
		    ((*event)->kind != LOG_DOWN && (*event)->kind != LOG_UP))
			continue;
		downs += (*event)->kind == LOG_DOWN && capture->link != LINK_DOWN;
		capture->link = (*event)->kind == LOG_UP ? LINK_UP : LINK_DOWN;
	}
	reading_set(&capture->reading, METRIC_DOWN_EVENTS, 0, downs);
	if (capture->link)
		add_capture(writer, capture, time);
}

static void add_far_end(struct writer *writer, const struct far_capture *far)
{
	struct transceiver *module = codec_from_json(&transceiver_schema, far->module);

	ADD(writer, RECORD_FAR_END, writer->last,
	    .far_end = { .module = module, .lanes = far->lanes, .lanes_assumed = true },
	    .far = { .source = FAR_PASTED, .age_s = KNOWN(0) },
	    .parts[PART_FAR] = (struct reading *)far->reading);
	codec_free(&transceiver_schema, module);
}

static void add_all(struct writer *writer, const struct captured_port *port, int64_t end)
{
	struct log_walk walk = { .booted_at = -GRACE, .down_at = -1 };
	size_t taken = 0;

	writer->first = port->captures.count ? time_of(port, 0, end) : end;
	ARRAY_EACH(event, port->events)
		writer->first = (*event)->clock == CLOCK_NONE ? writer->first
							      : MIN(writer->first, (*event)->time);
	writer->first = MAX(writer->first - GRACE - SECOND, 0);
	add_state(writer, writer->first, CHANGE_FOUND, LINK_UNSTATED);

	ARRAY_EACH(event, port->events) {
		if ((*event)->clock == CLOCK_NONE)
			continue;
		for (; taken < port->captures.count && time_of(port, taken, end) < (*event)->time;
		     taken++)
			add_capture(writer, port->captures.items[taken], time_of(port, taken, end));
		add_event(writer, &walk, *event);
	}
	for (; taken < port->captures.count; taken++)
		add_capture(writer, port->captures.items[taken], time_of(port, taken, end));
	if (!port->captures.count)
		add_untimed(writer, port, end);
}

static int compare_records(const void *a, const void *b)
{
	const struct record *left = *(struct record *const *)a, *right = *(struct record *const *)b;

	return COMPARE(left->at.wall, right->at.wall) ?: COMPARE(left->seq, right->seq);
}

void host_to_records(const struct captured_host *host, const struct far_capture *far, int64_t now,
		     struct record_list *records)
{
	int64_t end = host->paste->events.count ? VALUE_OR(host->paste->log_until, now) : now;
	int64_t dated = 0;

	ARRAY_EACH(port, host->ports)
		ARRAY_EACH(capture, (*port)->captures)
			dated = MAX(dated, (*capture)->taken_at.value);
	end = dated && !host->paste->events.count ? dated : MAX(end, dated);

	ARRAY_EACH(port, host->ports) {
		CLEANUP(capture_free) struct capture *latest = port_latest(*port);
		struct writer writer = { records, port_origin(host, *port), latest, 0, 0 };

		add_all(&writer, *port, end);
		if (far && far->port == *port)
			add_far_end(&writer, far);
		/* So that no question about that time is answered with a "No". */
		ADD(&writer, RECORD_GAP, end,
		    .gap = { .since = KNOWN(writer.first),
			     .why = "no daemon watched the port, and logs and captures can miss "
				    "faults" });
	}
	ARRAY_SORT(*records, compare_records);
	ARRAY_EACH(record, *records)
		(*record)->seq = 0;
}
