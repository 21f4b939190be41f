// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel module passes on only what has changed. So every port is simply published again now
 * and then, which also covers one that was loaded later. */
#include "api/health.h"

#include <math.h>

#include "base/text.h"
#include "core/log.h"
#include "kernel/kmod.h"
#include "model/summary.h"

#define REPEAT_INTERVAL (2 * SECOND)

struct publisher {
	struct ports *ports;
	/* A thread of its own, since the kernel worker may be stuck behind the very link that
	 * failed. The socket is the thread's, and the ports' health lasts as long as it does. */
	struct worker *worker;
	struct netlink *netlink;
	struct timer timer;
	int64_t repeat_us;
	bool busy, any_changed;
	int error;
};

struct published_port {
	bool changed;
	json_t *outage; /* the estimate that is published */
};

struct publish_job {
	struct publisher *publisher;
	uint16_t family;
	json_t *ports; /* as the engine describes them, with "kmod_id" */
	int error;
};

static void published_clear(void *state)
{
	json_decref(TAKE(((struct published_port *)state)->outage));
}

static const struct state_type published_type = { sizeof(struct published_port), published_clear };

static void put_number(struct nlmsghdr *message, uint16_t type, double value)
{
	if (value >= 0)
		mnl_attr_put_u32(message, type, (uint32_t)fmin(round(value), UINT32_MAX));
}

static void put_text(struct nlmsghdr *message, uint16_t type, const char *text, size_t max_length)
{
	char cut[ZEROFLAP_MAX_REASON_LEN + 1];

	text_copy(cut, max_length + 1, text);
	if (cut[0])
		mnl_attr_put_strz(message, type, cut);
}

static void put_health(struct nlmsghdr *message, const json_t *port)
{
	static const enum zeroflap_health_state states[] = {
		[HEALTH_UNKNOWN] = ZEROFLAP_HEALTH_STATE_UNKNOWN,
		[HEALTH_OK] = ZEROFLAP_HEALTH_STATE_OK,
		[HEALTH_WARNING] = ZEROFLAP_HEALTH_STATE_WARNING,
		[HEALTH_CRITICAL] = ZEROFLAP_HEALTH_STATE_CRITICAL,
	};
	struct nlattr *nest = mnl_attr_nest_start(message, ZEROFLAP_A_PUBLISH_HEALTH);
	const json_t *outage = json_object_get(port, "outage");

	mnl_attr_put_u32(message, ZEROFLAP_A_HEALTH_STATE,
			 states[code_by_name(&health_codes, json_get_text(port, "state"))]);
	put_text(message, ZEROFLAP_A_HEALTH_REASON,
		 summary_of_texts(json_object_get(port, "reasons")).text, ZEROFLAP_MAX_REASON_LEN);
	put_number(message, ZEROFLAP_A_HEALTH_CAPACITY_MBPS,
		   json_get_number(port, "capacity_mbps"));
	put_number(message, ZEROFLAP_A_HEALTH_FULL_MBPS, json_get_number(port, "full_mbps"));
	if (json_get_flag(port, "unused"))
		mnl_attr_put(message, ZEROFLAP_A_HEALTH_UNUSED, 0, "");
	if (json_object_get(port, "maintenance"))
		mnl_attr_put(message, ZEROFLAP_A_HEALTH_MAINTENANCE, 0, "");

	put_text(message, ZEROFLAP_A_HEALTH_OUTAGE_CAUSE, json_get_text(outage, "cause"),
		 ZEROFLAP_MAX_CAUSE_LEN);
	put_number(message, ZEROFLAP_A_HEALTH_OUTAGE_MEDIAN_MS,
		   1000 * json_get_number(outage, "median_s"));
	put_number(message, ZEROFLAP_A_HEALTH_OUTAGE_P95_MS,
		   1000 * json_get_number(outage, "p95_s"));
	put_number(message, ZEROFLAP_A_HEALTH_OUTAGE_TIMEOUT_MS,
		   1000 * json_get_number(outage, "timeout_s"));
	put_number(message, ZEROFLAP_A_HEALTH_OUTAGE_CHANCE_PERMILLE,
		   1000 * json_get_number(outage, "chance_within_timeout"));
	mnl_attr_nest_end(message, nest);
}

static void publish_run(void *data, void *netlink)
{
	struct publish_job *job = data;

	for (size_t i = 0; i < json_array_size(job->ports); i++) {
		const json_t *port = json_array_get(job->ports, i);
		struct nlmsghdr *message =
			netlink_begin_generic(netlink, job->family, ZEROFLAP_CMD_HEALTH_SET, 0);

		mnl_attr_put_u32(message, ZEROFLAP_A_PUBLISH_PORT_ID,
				 json_get_integer(port, "kmod_id", 0));
		put_health(message, port);

		int r = netlink_talk(netlink, NULL, NULL);

		/* The port or the kernel module has just gone, and the daemon will hear of it. */
		if (r < 0 && r != -ENODEV && r != -ENOENT)
			job->error = r;
	}
}

static void publish_done(void *data)
{
	struct publish_job *job = data;
	struct publisher *publisher = job->publisher;

	if (job->error && job->error != publisher->error)
		log_warning("cannot publish health through zeroflap.ko: %s",
			    job->error == -EBUSY ? "another program does" : strerror(-job->error));
	publisher->error = job->error ?: publisher->error;
	publisher->busy = false;
	timer_set(&publisher->timer, publisher->any_changed ? 0 : publisher->repeat_us);
	json_decref(job->ports);
}

static json_t *describe(const struct port *port, struct published_port *published)
{
	CLEANUP(json_decref) json_t *status = must(json_object());

	engine_describe(port->ports->recorder->engine, &port->origin, status);
	json_put_integer(status, "kmod_id", port->link.kmod_id);

	/* The engine's estimate moves every second. Listeners get the steps that are recorded. */
	if (!json_object_get(status, "outage"))
		published_clear(published);
	else if (published->outage)
		json_put(status, "outage", json_incref(published->outage));
	else
		published->outage = json_deep_copy(json_object_get(status, "outage"));
	/* The other thread must share nothing with the engine. */
	return json_deep_copy(status);
}

static void on_timer(void *context)
{
	struct publisher *publisher = context;
	CLEANUP(json_decref) json_t *ports = must(json_array());
	int64_t now = clock_boot();
	bool all = now >= publisher->repeat_us;

	PORTS_EACH(port, publisher->ports) {
		struct published_port *published = port_state(port, &published_type);

		if (port->link.kmod_id && (all || published->changed))
			json_array_append_new(ports, describe(port, published));
		published->changed = false;
	}
	if (all)
		publisher->repeat_us = now + REPEAT_INTERVAL;
	publisher->any_changed = false;
	publisher->busy = json_array_size(ports);
	if (publisher->busy)
		worker_submit(publisher->worker, publish_run, publish_done,
			      NEW(struct publish_job, publisher, publisher->ports->kmod_family,
				  .ports = TAKE(ports)));
	else
		timer_set(&publisher->timer, publisher->repeat_us);
}

void publisher_on_stored(void *context, const struct record *record)
{
	struct publisher *publisher = context;
	const struct port *port = record_is_telemetry(record)
					  ? NULL
					  : port_by_id(publisher->ports, record->origin.port_id);

	if (!port)
		return;

	struct published_port *published = port_state(port, &published_type);

	if (record->type == RECORD_OUTAGE || record->type == RECORD_LINK_UP)
		published_clear(published);
	if (record->type == RECORD_OUTAGE)
		published->outage = codec_to_json(&outage_schema, &record->outage);
	published->changed = publisher->any_changed = true;
	if (!publisher->busy)
		timer_set(&publisher->timer, 0);
}

int publisher_start(struct loop *loop, struct ports *ports, struct publisher **ret)
{
	struct publisher *publisher = *ret = NEW(struct publisher, .ports = ports);

	timer_init(&publisher->timer, loop, on_timer, publisher);
	timer_set(&publisher->timer, 0);
	return netlink_open(NETLINK_GENERIC, false, &publisher->netlink)
		       ?: worker_start(loop, "zeroflap-health", publisher->netlink,
				       &publisher->worker);
}

void publisher_free(struct publisher *publisher)
{
	if (!publisher)
		return;
	worker_stop(publisher->worker);
	timer_clear(&publisher->timer);
	netlink_free(publisher->netlink);
	free(publisher);
}
