// SPDX-License-Identifier: GPL-2.0-or-later
/* The tool takes most of a second of CPU, so one port is asked at a time, and each as seldom as its
 * state allows. Times are boot times. */
#include "sources/firmware.h"

#include "base/hash.h"
#include "base/text.h"
#include "capture/firmware.h"
#include "capture/single.h"
#include "core/log.h"
#include "kernel/device.h"
#include "sources/merge.h"
#include "sources/optic.h"
#include "sources/query.h"

#define TICK SECOND
/* Of a core, for all healthy ports together. */
#define HEALTHY_SHARE 0.015
#define SUSPECT_INTERVAL (15 * SECOND)
/* The least time between two readings of a port, whatever happens to its link. */
#define MIN_SPACING (3 * SECOND)
/* A baseline takes so many readings. */
#define FIRST_READINGS 4
#define FIRST_INTERVAL MINUTE
/* The tool's time accrues at the rate of read_budget. Only incidents may use the reserve. */
#define MAX_CREDIT (20 * SECOND)
#define RESERVE (MAX_CREDIT / 2)
/* A tool that hangs on one NIC without using the CPU must leave the credit to the others. */
#define LONGEST_CHARGED_WAIT (2 * SECOND)
/* And the budget for reads to the other sources. */
#define LONGEST_HOLD (250 * MILLISECOND)
/* After so many in a row, a port is asked no more often than a healthy one. */
#define FAILURES_TO_REST 2
/* RS(544,514) and its transcoding add this much to the data rate. */
#define LINE_OVERHEAD 1.0625
#define READING_LIFE (30 * SECOND)

struct firmware {
	struct ports *ports;
	struct timer timer;
	struct query query;
	bool asks_last_down, is_urgent; /* the query that is under way */
	int64_t credit_us, credited_us;
	double cpu_us; /* that a reading has taken lately */
};

struct firmware_port {
	bool is_mlx5, found_mlx5; /* the loop's, and the worker's until the loop takes it */
	unsigned arrivals;

	int64_t asked_us, answered_us, last_down_asked_us; /* 0 for never */
	unsigned readings, failures, last_down_failures;
	bool flapped; /* its last down was unplanned, and the wire's */
	bool urgent, wants_last_down;
	bool was_urgent;   /* the last query, for a reading of a link that had flapped */
	uint64_t incident; /* a hash of the last one's id and flaps */
	int64_t waited_us; /* for the NIC, and not yet charged to the read budget */
	struct error note, last_down_note;

	struct firmware_view view;
	struct transceiver *module;
	bool cage_is_empty;
	enum fec fec;
	double corrected_bits, ber; /* the second is since the reading before; either may be NAN */
	struct reading *unsampled;  /* the latest reading, until a sample has taken it */
	unsigned link_changes;	    /* as they were for that reading */
	bool was_up;
};

static void firmware_port_clear(void *state)
{
	struct firmware_port *own = state;

	codec_free(&transceiver_schema, TAKE(own->module));
	free(TAKE(own->unsampled));
}

static struct firmware_port *own_of(const struct port *port)
{
	return port_state(port, &firmware_source.state);
}

static const char *why_not_asked(const struct port *port)
{
	if (!port->present || !own_of(port)->is_mlx5)
		return "only a physical function of an NVIDIA NIC (mlx5) has one";
	if (!port->ports->config->firmware_socket[0])
		return "firmware_socket is turned off";
	if (port_settings(port).module_reads != READS_ALL)
		return "module_reads forbids it, since the tool reads the optic's flags";
	return NULL;
}

static void record_view(const struct port *port, const struct firmware_view *view)
{
	struct snapshot_record snapshot;
	struct firmware_words words;

	if (firmware_to_snapshot(view, &snapshot, &words))
		PORT_SUBMIT(port, RECORD_SNAPSHOT, clock_boot(), .snapshot = snapshot);
}

/* The tool also fails if only one of its sections does, so its output has the last word. */
static int parse_reply(const json_t *reply, struct capture **ret, struct error *error)
{
	const char *output = json_get_text(reply, "output"), *why = json_get_text(reply, "error");
	int r = output ? capture_parse(output, strlen(output), ret, error) : -ENODATA;

	if (!output)
		return error_set(error, r, "%s", why ?: "the tool printed nothing");
	if (r < 0)
		return error_set(error, r, "the tool printed no reading: %s",
				 why ?: error->message);
	return 0;
}

static int take_last_down(struct port *port, const json_t *reply, struct error *error)
{
	CLEANUP(capture_free) struct capture *capture = NULL;
	int r = parse_reply(reply, &capture, error);

	if (r < 0)
		return r;

	struct firmware_view view = {};

	if (!capture->firmware.blame[0])
		return error_set(error, -ENODATA,
				 "the tool does not tell it; that takes version 4.29 and a "
				 "ConnectX-6 or later");
	TEXT_COPY(view.blame, capture->firmware.blame);
	TEXT_COPY(view.local_reason, capture->firmware.local_reason);
	/* The far end tells its reason as the link comes up, so until then it is an older one. */
	if (port->link.up)
		TEXT_COPY(view.remote_reason, capture->firmware.remote_reason);
	if (own_of(port)->flapped)
		record_view(port, &view);
	return 0;
}

/* The tool's own BER is a mean since the counters were cleared. */
static void derive_ber(struct firmware_port *own, const struct port *port, struct reading *reading)
{
	double bits = reading_get(reading, METRIC_FEC_BITS, 0);
	double sent = (double)port->facts.speed_mbps * LINE_OVERHEAD *
		      (double)(clock_boot() - own->answered_us);
	bool was_steady = own->answered_us && own->was_up && port->link.up &&
			  own->link_changes == port->link_changes;

	own->ber = was_steady && sent > 0 && bits >= own->corrected_bits
			   ? round_significant((bits - own->corrected_bits) / sent, 3)
			   : NAN;
	own->corrected_bits = bits;
	reading->length[METRIC_FEC_BER] = 0;
	if (!isnan(own->ber))
		reading_set(reading, METRIC_FEC_BER, 0, own->ber);
}

static int take_link(const struct firmware *firmware, struct port *port, const json_t *reply,
		     struct error *error)
{
	CLEANUP(capture_free) struct capture *capture = NULL;
	struct firmware_port *own = own_of(port);
	int r = parse_reply(reply, &capture, error);

	if (r < 0)
		return r;
	if (capture->is_damaged)
		return error_set(error, -EBADMSG, "the tool printed nonsense: %s",
				 json_string_value(json_array_get(capture->warnings, 0)) ?: "?");
	if (firmware->is_urgent || (capture->firmware.status.value != own->view.status.value &&
				    engine_suspects(port->ports->recorder->engine, &port->origin)))
		record_view(port, &capture->firmware);

	own->view = capture->firmware;
	own->cage_is_empty =
		capture->cage_is_empty || firmware_status_of(&own->view) == FIRMWARE_UNPLUGGED;
	if (capture->module || own->cage_is_empty)
		codec_free(&transceiver_schema, TAKE(own->module));
	if (capture->module && !own->cage_is_empty)
		own->module = codec_from_json(&transceiver_schema, capture->module);
	own->fec = capture->fec ?: own->fec;

	own->unsampled = own->unsampled ?: must_calloc(1, sizeof(*own->unsampled));
	*own->unsampled = capture->reading;
	derive_ber(own, port, own->unsampled);
	own->link_changes = port->link_changes;
	own->was_up = port->link.up;
	own->answered_us = clock_boot();
	own->readings++;
	return 0;
}

/* Most of the tool's time is its own, and holds nobody up. The rest is the NIC's. */
static void charge(struct firmware *firmware, struct firmware_port *own, const json_t *reply)
{
	double cpu_s = json_get_number(reply, "cpu_s");
	int64_t cpu_us = cpu_s > 0 ? llround(fmin(cpu_s, 60) * SECOND) : 0;
	int64_t wall_us = MIN(clock_boot() - firmware->query.asked_us, LONGEST_CHARGED_WAIT);

	firmware->credit_us -= MAX(cpu_us, wall_us);
	own->waited_us += cpu_us ? MAX(wall_us - cpu_us, 0) : 0;
	if (cpu_us && !firmware->asks_last_down)
		firmware->cpu_us +=
			((double)cpu_us - firmware->cpu_us) / (firmware->cpu_us ? 8 : 1);
}

static void ask_next(struct firmware *firmware);

static void on_answer(void *context, struct port *port, const json_t *reply)
{
	struct firmware *firmware = context;
	struct firmware_port *own = own_of(port);
	struct error error = {};

	charge(firmware, own, reply);
	if (firmware->query.link_changed && json_get_text(reply, "output")) {
		/* It is not known which state of the link that describes. */
		own->wants_last_down |= firmware->asks_last_down;
		own->urgent |= !firmware->asks_last_down;
	} else if (firmware->asks_last_down) {
		bool failed = take_last_down(port, reply, &error) < 0;

		own->last_down_failures = failed ? own->last_down_failures + 1 : 0;
		TEXT_COPY(own->last_down_note.message, failed ? error.message : "");
	} else if (take_link(firmware, port, reply, &error) < 0) {
		if (!own->failures++)
			log_warning("%s: cannot ask the NIC's firmware: %s", port->origin.port,
				    error.message);
		own->note = error;
	} else {
		if (own->failures)
			log_info("%s: the NIC's firmware answers again", port->origin.port);
		own->failures = 0;
		own->note = (struct error){};
	}
	ask_next(firmware);
}

struct need {
	bool is_urgent, of_last_down;
	double lateness; /* the time since the port was asked, in intervals; it is due from 1 */
};

static struct need need_of(const struct port *port, int64_t least_healthy_us, int64_t now_us)
{
	const struct firmware_port *own = own_of(port);
	int64_t healthy_us = MAX(port_settings(port).firmware_interval_us, least_healthy_us);
	int64_t spacing_us = MIN(MIN_SPACING, healthy_us), interval_us = healthy_us;
	double since_us = own->asked_us ? (double)(now_us - own->asked_us) : (double)DAY;

	if (own->failures >= FAILURES_TO_REST)
		return (struct need){ .lateness = since_us / (double)healthy_us };
	/* The readings come first, since the account of a down will keep. In a storm they
	 * alternate. */
	if (own->wants_last_down && !own->failures && (!own->urgent || own->was_urgent) &&
	    (!own->last_down_asked_us ||
	     now_us - own->last_down_asked_us >=
		     (own->last_down_failures >= FAILURES_TO_REST ? HOUR : spacing_us)))
		return (struct need){ true, true, 1 + since_us / (double)spacing_us };
	if (own->urgent && since_us >= (double)spacing_us)
		return (struct need){ true, false, since_us / (double)spacing_us };
	/* Readings that are minutes apart are too few for a high BER to become a finding. */
	if (own->failures || own->ber >= port->ports->config->policy.ber.warning ||
	    engine_suspects(port->ports->recorder->engine, &port->origin))
		interval_us = MIN(SUSPECT_INTERVAL, healthy_us);
	else if (own->readings < FIRST_READINGS && port->link.up)
		interval_us = MIN(FIRST_INTERVAL, healthy_us);
	return (struct need){ .lateness = since_us / (double)interval_us };
}

static void ask_next(struct firmware *firmware)
{
	const struct config *config = firmware->ports->config;
	int64_t now_us = clock_boot(), least_healthy_us = 0;
	int64_t earned_us = llround((double)(now_us - firmware->credited_us) * config->read_budget);
	struct need most = {};
	struct port *next = NULL;

	firmware->credit_us = MIN(firmware->credit_us + earned_us, MAX_CREDIT);
	firmware->credited_us = now_us;
	if (firmware->query.port)
		return;
	PORTS_EACH(port, firmware->ports)
		least_healthy_us +=
			why_not_asked(port) ? 0 : llround(firmware->cpu_us / HEALTHY_SHARE);
	PORTS_EACH(port, firmware->ports) {
		if (why_not_asked(port) || port->link.ib_state == IB_UNREADABLE)
			continue;

		struct need need = need_of(port, least_healthy_us, now_us);

		if (need.lateness >= 1 &&
		    (need.is_urgent != most.is_urgent ? need.is_urgent
						      : need.lateness > most.lateness)) {
			most = need;
			next = port;
		}
	}
	if (!next || firmware->credit_us <= (most.is_urgent ? 0 : RESERVE))
		return;

	struct firmware_port *own = own_of(next);

	firmware->asks_last_down = most.of_last_down;
	firmware->is_urgent = own->urgent;
	own->was_urgent = own->wants_last_down && !most.of_last_down;
	*(most.of_last_down ? &own->wants_last_down : &own->urgent) = false;
	*(most.of_last_down ? &own->last_down_asked_us : &own->asked_us) = now_us;
	query_start(&firmware->query, config->firmware_socket, next,
		    most.of_last_down ? " last-down" : "");
}

/* An answer revises the incident, and that revision must not ask for another. */
static bool is_news(struct firmware_port *own, const struct incident_record *incident)
{
	const char *id = incident->id ?: "";
	uint64_t before = own->incident;

	own->incident = hash_bytes(incident->flaps.value, id, strlen(id));
	return own->incident != before && !incident->closed;
}

void firmware_on_stored(void *context, const struct record *record)
{
	struct firmware *firmware = context;
	struct port *port = record_is_telemetry(record)
				    ? NULL
				    : port_by_id(firmware->ports, record->origin.port_id);

	if (!port || !own_of(port)->is_mlx5)
		return;

	struct firmware_port *own = own_of(port);

	if (record->type == RECORD_LINK_DOWN)
		own->flapped = !record->link.planned;
	else if (record->type == RECORD_RECONFIGURE || record->type == RECORD_HOST_CAUSE)
		own->flapped = false;
	own->wants_last_down &= own->flapped;

	/* A link that comes up may have another optic. */
	if (record->type == RECORD_LINK_UP ||
	    (record->type == RECORD_INCIDENT && is_news(own, &record->incident))) {
		own->urgent = true;
		own->wants_last_down = own->flapped && (record->type == RECORD_LINK_UP ||
							record->incident.flaps.value);
		timer_set(&firmware->timer, 0);
	}
}

static void on_tick(void *context)
{
	struct firmware *firmware = context;

	timer_set(&firmware->timer, clock_boot() + TICK);
	if (firmware->query.loop->ready)
		ask_next(firmware);
}

struct firmware *firmware_new(struct loop *loop, struct ports *ports)
{
	struct firmware *firmware =
		NEW(struct firmware, ports, .credit_us = MAX_CREDIT, .credited_us = clock_boot());

	query_init(&firmware->query, loop, "firmware", on_answer, firmware);
	timer_init(&firmware->timer, loop, on_tick, firmware);
	timer_set(&firmware->timer, clock_boot() + TICK);
	return firmware;
}

void firmware_free(struct firmware *firmware)
{
	if (!firmware)
		return;
	query_clear(&firmware->query);
	timer_clear(&firmware->timer);
	free(firmware);
}

const char *firmware_obstacle(const struct port *port)
{
	const struct firmware_port *own = own_of(port);

	return why_not_asked(port)
		       ?: own->failures ? own->note.message
		  : !own->answered_us	? "the firmware has not answered yet"
					: NULL;
}

void firmware_describe(const struct port *port, json_t *object)
{
	const struct firmware_port *own = own_of(port);

	if (!port->present || !own->is_mlx5)
		return;
	json_put_text(object, "firmware_note", firmware_obstacle(port));
	if (firmware_obstacle(port))
		return;

	json_t *view = must(json_object());

	json_put_integer(view, "age_s", (clock_boot() - own->answered_us) / SECOND);
	json_put_number(view, "status",
			own->view.status.known ? (double)own->view.status.value : NAN);
	json_put_text(view, "status_text", own->view.status_text);
	json_put_text(view, "last_down_note", own->last_down_note.message);
	json_put(object, "firmware", view);
}

static void identify(struct visit *visit, void *state, struct partial *partial)
{
	if (visit->refresh)
		((struct firmware_port *)state)->found_mlx5 = device_is_mlx5_port(&visit->link);
}

/* Losses and downs come from the kernel, which tells them at once. And two sources of one monitor
 * would look like a monitor that jumps. */
static bool is_taken(enum metric metric, const struct port *port, bool has_kernel_optic)
{
	if (metric == METRIC_MEDIA_SNR || metric == METRIC_HOST_SNR)
		return !has_kernel_optic || !port_shares_optic(port);
	if (metric_is_from_optic(metric))
		return !has_kernel_optic;
	return metric == METRIC_FEC_BER || metric == METRIC_FEC_BITS ||
	       metric == METRIC_FEC_LANE_BITS || metric == METRIC_FEC_BINS ||
	       metric == METRIC_EYE_GRADE || metric == METRIC_IB_EFFECTIVE;
}

static void finish(struct visit *visit, void *state, struct partial *partial)
{
	const struct port *port = visit->turn.port;
	struct firmware_port *own = state;
	bool has_kernel_optic = optic_reads_of(port)->last_us;

	own->is_mlx5 = own->found_mlx5;
	visit->held_us += MIN(own->waited_us, LONGEST_HOLD);
	own->waited_us = 0;
	if (own->arrivals != port->arrivals) {
		own->arrivals = port->arrivals;
		own->asked_us = own->answered_us = 0;
		own->failures = own->last_down_failures = 0;
	}
	if (why_not_asked(port) || own->failures >= FAILURES_TO_REST)
		partial->outdates = every_metric;
	/* The SNR goes into a sample that has the rest of the optic's monitors. */
	if (!own->unsampled ||
	    (has_kernel_optic && optic_reads_of(port)->last_us != visit->started_us))
		return;

	CLEANUP(free) struct reading *reading = TAKE(own->unsampled);

	if (own->link_changes != port->link_changes || own->was_up != port->link.up ||
	    visit->started_us - own->answered_us > READING_LIFE)
		return;
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (!is_taken(metric, port, has_kernel_optic))
			reading->length[metric] = 0;
	if (has_kernel_optic) {
		memset(reading->flags, 0, sizeof(reading->flags));
		memset(reading->flag_read, 0, sizeof(reading->flag_read));
	}
	partial->reading = *reading;
	partial->outdates = every_metric;
}

static void describe(const struct visit *visit, const void *state, struct port_record *facts)
{
	const struct firmware_port *own = state;

	if (!facts->fec && own->fec >= FEC_RS)
		facts->fec = own->fec;
	/* The kernel reads an optic more often, so it is the first to know that one has gone. */
	if (optic_reads_of(visit->turn.port)->last_us || facts->module ||
	    (!own->module && !own->cage_is_empty))
		return;
	facts->module = own->module;
	facts->module_note = own->module ? NULL : "the cage is empty";
}

const struct sample_source firmware_source = {
	.name = "firmware",
	.state = { sizeof(struct firmware_port), firmware_port_clear },
	.counter_bits = 64,
	.read = identify,
	.finish = finish,
	.describe = describe,
};
