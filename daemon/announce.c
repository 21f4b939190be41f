// SPDX-License-Identifier: GPL-2.0-or-later
/* The module passes on only what has changed. So every port is simply published again now and
 * then, which also covers a module that was loaded later. */
#include "announce.h"

#include <math.h>

#include "base/text.h"
#include "clock.h"
#include "collect/port.h"
#include "collect/watch.h"
#include "log.h"
#include "model/summary.h"

#define REPEAT_INTERVAL (2 * SECOND)

struct announcer {
	/* A thread of its own, since the kernel worker may be stuck behind the very link that
	 * failed. The socket is the thread's, and the ports' health lasts as long as it does. */
	struct worker *worker;
	struct netlink *netlink;
	sd_event_source *timer;
	int64_t repeat_us;
	json_t *changed; /* the ids of ports, as keys */
	json_t *outages; /* by port id: the estimate that is published */
	bool busy;
	int error;
};

struct announcement {
	struct job job;
	struct announcer *announcer;
	uint16_t family;
	json_t *ports; /* as the engine describes them, with "module_id" */
	int error;
};

static enum zeroflap_health_state state_by_name(const char *name)
{
	return text_equal(name, "ok")	      ? ZEROFLAP_HEALTH_STATE_OK
	       : text_equal(name, "warning")  ? ZEROFLAP_HEALTH_STATE_WARNING
	       : text_equal(name, "critical") ? ZEROFLAP_HEALTH_STATE_CRITICAL
					      : ZEROFLAP_HEALTH_STATE_UNKNOWN;
}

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
	struct nlattr *nest = mnl_attr_nest_start(message, ZEROFLAP_A_PUBLISH_HEALTH);
	const json_t *outage = json_object_get(port, "outage");

	mnl_attr_put_u32(message, ZEROFLAP_A_HEALTH_STATE,
			 state_by_name(json_get_text(port, "state")));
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

static void announcement_run(struct job *job)
{
	struct announcement *announcement = (struct announcement *)job;
	struct netlink *netlink = announcement->announcer->netlink;

	for (size_t i = 0; i < json_array_size(announcement->ports); i++) {
		const json_t *port = json_array_get(announcement->ports, i);
		struct nlmsghdr *message = netlink_begin_generic(netlink, announcement->family,
								 ZEROFLAP_CMD_HEALTH_SET, 0);

		mnl_attr_put_u32(message, ZEROFLAP_A_PUBLISH_PORT_ID,
				 json_get_integer(port, "module_id", 0));
		put_health(message, port);

		int r = netlink_talk(netlink, NULL, NULL);

		/* The port or the module has just gone, and the daemon will hear of it. */
		if (r < 0 && r != -ENODEV && r != -ENOENT)
			announcement->error = r;
	}
}

static void announcement_done(struct job *job)
{
	struct announcement *announcement = (struct announcement *)job;
	struct announcer *announcer = announcement->announcer;

	if (announcement->error && announcement->error != announcer->error)
		log_warning("cannot publish health through zeroflap.ko: %s",
			    announcement->error == -EBUSY ? "another program does"
							  : strerror(-announcement->error));
	announcer->error = announcement->error ?: announcer->error;
	announcer->busy = false;
	timer_set(announcer->timer,
		  json_object_size(announcer->changed) ? 0 : announcer->repeat_us);
	json_decref(announcement->ports);
	free(announcement);
}

/* The engine's estimate moves with every second. Listeners get the steps that are recorded. */
static void steady_outage(struct announcer *announcer, const char *id, json_t *status)
{
	json_t *now = json_object_get(status, "outage"),
	       *kept = json_object_get(announcer->outages, id);

	if (!now)
		json_object_del(announcer->outages, id);
	else if (kept)
		json_put(status, "outage", json_incref(kept));
	else
		json_put(announcer->outages, id, json_deep_copy(now));
}

static json_t *describe_ports(const struct manager *manager, const json_t *only)
{
	json_t *ports = must(json_array());

	for (size_t i = 0; manager->ready && i < manager->port_count; i++) {
		const struct port *port = manager->ports[i];

		if (!port->link.module_id || (only && !json_object_get(only, port->origin.port_id)))
			continue;

		json_t *status = must(json_object());

		engine_describe(manager->engine, &port->origin, status);
		steady_outage(manager->announcer, port->origin.port_id, status);
		json_put_integer(status, "module_id", port->link.module_id);
		/* The other thread must share nothing with the engine. */
		json_array_append_new(ports, json_deep_copy(status));
		json_decref(status);
	}
	return ports;
}

static int on_timer(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;
	struct announcer *announcer = manager->announcer;
	int64_t now = clock_boot();
	bool all = now >= announcer->repeat_us;
	CLEANUP(json_decref)
	json_t *ports = describe_ports(manager, all ? NULL : announcer->changed);

	if (all)
		announcer->repeat_us = now + REPEAT_INTERVAL;
	json_object_clear(announcer->changed);
	if (!json_array_size(ports)) {
		timer_set(source, announcer->repeat_us);
		return 0;
	}

	struct announcement *announcement = must_calloc(1, sizeof(*announcement));

	*announcement = (struct announcement){
		.job = { .run = announcement_run, .done = announcement_done, .manager = manager },
		.announcer = announcer,
		.family = watch_module_family(manager->watch),
		.ports = TAKE(ports),
	};
	announcer->busy = true;
	worker_submit(announcer->worker, &announcement->job);
	return 0;
}

void announce_on_stored(struct manager *manager, const struct record *record)
{
	struct announcer *announcer = manager->announcer;

	if (!announcer || record_is_telemetry(record))
		return;
	if (record->type == RECORD_OUTAGE)
		json_put(announcer->outages, record->origin.port_id, json_deep_copy(record->body));
	else if (record->type == RECORD_LINK_UP)
		json_object_del(announcer->outages, record->origin.port_id);
	json_put(announcer->changed, record->origin.port_id, json_true());
	if (!announcer->busy)
		timer_set(announcer->timer, 0);
}

int announce_start(struct manager *manager)
{
	struct announcer *announcer = manager->announcer = must_calloc(1, sizeof(*announcer));
	int r = netlink_open(NETLINK_GENERIC, false, &announcer->netlink);

	announcer->changed = must(json_object());
	announcer->outages = must(json_object());
	if (r >= 0)
		r = worker_start(manager->loop, "zeroflap-health", &announcer->worker);
	if (r >= 0)
		r = timer_add(manager, &announcer->timer, on_timer);
	if (r >= 0)
		timer_set(announcer->timer, 0);
	return r;
}

void announce_free(struct announcer *announcer)
{
	if (!announcer)
		return;
	worker_stop(announcer->worker);
	sd_event_source_disable_unref(announcer->timer);
	netlink_free(announcer->netlink);
	json_decref(announcer->changed);
	json_decref(announcer->outages);
	free(announcer);
}
