// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/watch.h"

#include <linux/rtnetlink.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "core/log.h"
#include "ports/absence.h"
#include "ports/host.h"
#include "ports/link.h"
#include "ports/resync.h"
#include "ports/timed_edges.h"

/* Datagrams taken from one socket before the loop's other work gets its turn. */
#define TURN 256
/* Before a catch-up: more than a socket holds. */
#define LAST_TURN 65536
#define RETRY_DELAY SECOND
#define REVIEW_INTERVAL SECOND

enum {
	EVENTS, /* from the kernel module */
	LINKS,
	NOTICES, /* families that come and go, and ethtool's changes */
	LISTENER_COUNT
};

struct watch {
	struct loop *loop;
	struct worker *worker;
	struct schedule *schedule;
	struct resync resync;
	void (*on_ready)(void *context);
	void *context;

	struct netlink *sockets[LISTENER_COUNT]; /* the worker's during a catch-up */
	sd_event_source *listeners[LISTENER_COUNT];
	struct timer catch_up_timer, tick_timer;
	int64_t review_due_us;
	uint16_t ethtool_family;
	bool paused, missed_something;
};

struct offer_job {
	uint16_t family;
	uint32_t ifindex;
};

struct catch_up_job {
	struct watch *watch;
	bool from_now; /* on the very first run, the kernel module's past is not ours */

	struct catch_up found;
	int error, kmod_error;
	uint16_t ethtool_family;
	bool has_series;
};

/* A failure only leaves the port with rtnetlink. */
static void offer_run(void *data, void *kernel)
{
	const struct offer_job *job = data;

	(void)kmod_watch(kernel, job->family, job->ifindex);
}

static void offer(void *context, uint32_t ifindex)
{
	struct watch *watch = context;

	if (!watch->loop->stopping)
		worker_submit(watch->worker, offer_run, NULL,
			      NEW(struct offer_job, watch->resync.ports->kmod_family, ifindex));
}

/* Join, then list, then replay: whatever happens meanwhile is in the replay or in the socket. */
static int ask_kmod(struct catch_up_job *job, struct kernel *kernel, struct family family)
{
	struct catch_up *found = &job->found;
	uint64_t epoch = 0, latest = 0;
	int r = netlink_join(job->watch->sockets[EVENTS], family.group)
			?: kmod_get_log(kernel, family.id, &epoch, &latest);

	if (r < 0)
		return r;
	if (epoch != found->epoch)
		found->seq = job->from_now ? latest : 0;
	found->epoch = epoch;
	r = kmod_dump_ports(kernel, family.id, &found->kmod_ports);
	found->kmod_ports_us = clock_boot();
	return r ?: kmod_replay(kernel, family.id, found->seq + 1, &found->events);
}

static void catch_up_run(void *data, void *resource)
{
	struct catch_up_job *job = data;
	struct kernel *kernel = resource;
	struct family zeroflap;

	job->error = kernel_find_families(kernel, &zeroflap);
	if (job->error < 0)
		return;
	job->ethtool_family = kernel->ethtool.id;
	job->has_series = link_notice_is_offered(kernel, clock_boot());
	if (kernel->ethtool.id)
		(void)netlink_join(job->watch->sockets[NOTICES], kernel->ethtool.group);

	/* The list says all that these would. */
	while (netlink_receive(job->watch->sockets[LINKS], NULL, NULL) != -EAGAIN)
		continue;
	job->error = rtnl_dump_links(kernel, &job->found.links);
	job->found.links_us = clock_boot();
	if (zeroflap.id && job->error == 0)
		job->kmod_error = ask_kmod(job, kernel, zeroflap);
	job->found.family = job->kmod_error < 0 ? 0 : zeroflap.id;
}

static void set_paused(struct watch *watch, bool paused)
{
	watch->paused = paused;
	for (int i = 0; i < LISTENER_COUNT; i++)
		(void)sd_event_source_set_enabled(watch->listeners[i],
						  paused ? SD_EVENT_OFF : SD_EVENT_ON);
}

/* A port that is not watched has the kernel module's own limit, and must not starve the others. */
static void charge(struct watch *watch, const struct kmod_event *event)
{
	if (event->held_us && port_by_link(watch->resync.ports, &event->link))
		schedule_charge(watch->schedule, event->held_us, event->boot_us);
}

static void apply(struct watch *watch, const struct catch_up_job *job)
{
	uint16_t family = job->found.family, before = watch->resync.ports->kmod_family;
	struct utsname system;

	if (job->has_series && uname(&system) == 0)
		TEXT_COPY(watch->resync.ports->series_release, system.release);

	bool is_timed = timed_edges_are_in_use(watch->resync.ports);

	if (!is_timed && watch->resync.ports->config->ethtool_series[0] && !watch->loop->ready)
		log_warning("ethtool_series is ignored, because %s",
			    job->has_series ? "it names another kernel"
					    : "this kernel does not have that series");
	if (family && family != before)
		log_info("using zeroflap.ko");
	else if (job->kmod_error < 0)
		log_warning("cannot use zeroflap.ko (%s), so short flaps are counted but not timed",
			    strerror(-job->kmod_error));
	else if (!family && (before || !watch->loop->ready))
		log_info("zeroflap.ko is not loaded, so %s",
			 is_timed ? "flaps are timed by ethtool's notifications"
				  : "short flaps are counted but not timed");
	watch->ethtool_family = job->ethtool_family;

	ARRAY_EACH(event, job->found.events)
		if (family)
			charge(watch, event);
	stall_check(watch->resync.ports, clock_boot());
	resync_catch_up(&watch->resync, &job->found);
	stall_on_quiet(watch->resync.ports, job->found.links_us);
	if (job->kmod_error < 0 && job->kmod_error != -EPERM)
		timer_set(&watch->catch_up_timer, clock_boot() + 10 * RETRY_DELAY);
	set_paused(watch, false);
	if (!watch->loop->ready)
		watch->on_ready(watch->context);
}

static void catch_up_done(void *data)
{
	struct catch_up_job *job = data;

	/* EINTR only means that the links changed while they were listed. */
	if (job->error < 0 && job->error != -EINTR)
		log_warning("cannot list the links: %s", strerror(-job->error));
	if (job->error < 0)
		timer_set(&job->watch->catch_up_timer,
			  clock_boot() + (job->error == -EINTR ? 0 : RETRY_DELAY));
	else
		apply(job->watch, job);

	ARRAY_EACH(event, job->found.events)
		image_clear(&event->evidence.image);
	ARRAY_CLEAR(job->found.events);
	ARRAY_CLEAR(job->found.kmod_ports);
	ARRAY_CLEAR(job->found.links);
}

static void catch_up_now(void *context)
{
	struct watch *watch = context;
	bool first_run =
		!watch->loop->ready && !json_object_size(watch->resync.ports->recorder->saved);

	watch->missed_something = false;
	set_paused(watch, true);
	worker_submit_urgent(
		watch->worker, catch_up_run, catch_up_done,
		NEW(struct catch_up_job, watch, first_run,
		    .found = { .epoch = watch->resync.epoch, .seq = watch->resync.seq }));
}

/* From a timer, so that the worker does not get at a socket whose messages are being handled. */
static void catch_up_soon(struct watch *watch)
{
	set_paused(watch, true);
	timer_set(&watch->catch_up_timer, 0);
}

static void on_event_message(const struct nlmsghdr *message, void *context)
{
	struct watch *watch = context;
	uint64_t seq = watch->resync.seq;
	struct kmod_event event;

	if (watch->paused || message->nlmsg_type != watch->resync.ports->kmod_family ||
	    !kmod_parse_event(message, &event))
		return;
	if (!resync_on_event(&watch->resync, &event))
		catch_up_soon(watch);
	else if (watch->resync.seq != seq)
		charge(watch, &event);
	image_clear(&event.evidence.image);
}

static void on_link_message(const struct nlmsghdr *message, void *context)
{
	struct watch *watch = context;
	struct link_info link;

	if (!rtnl_parse_link(message, &link))
		return;
	if (message->nlmsg_type == RTM_NEWLINK) {
		resync_on_link(&watch->resync, &link, clock_boot(), true);
		return;
	}

	struct port *port = port_by_link(watch->resync.ports, &link);

	if (port && !port->link.kmod_id)
		port_remove(port, clock_boot());
}

static void on_notice_message(const struct nlmsghdr *message, void *context)
{
	struct watch *watch = context;
	struct reconfiguration notice;
	struct link_notice edges;
	char name[GENL_NAMSIZ];

	if (message->nlmsg_type == GENL_ID_CTRL) {
		ATTRIBUTE_STRING(name, attributes_of_generic(message).of[CTRL_ATTR_FAMILY_NAME]);
		watch->missed_something |= text_equal(name, ZEROFLAP_FAMILY_NAME);
	} else if (message->nlmsg_type == watch->ethtool_family &&
		   ethtool_parse_notice(message, &notice)) {
		link_on_reconfiguration(watch->resync.ports, &notice, clock_boot());
	} else if (message->nlmsg_type == watch->ethtool_family &&
		   link_notice_parse(message, clock_boot(), &edges)) {
		timed_edges_note(watch->resync.ports, &edges);
	}
}

/* Returns whether the socket had anything. */
static bool take_one(struct watch *watch, int listener, netlink_handler handler)
{
	int r = watch->paused ? -EAGAIN : netlink_receive(watch->sockets[listener], handler, watch);

	watch->missed_something |= r == -ENOBUFS;
	return r == 0 || r == -ENOBUFS;
}

/* A notice of a reconfiguration is sent before the snapshot or link message that it explains, so
 * it is taken before them as well. */
static void take_messages(struct watch *watch)
{
	int64_t now = clock_boot();
	bool more = true;

	stall_check(watch->resync.ports, now);
	for (int turn = 0; more && turn < (watch->missed_something ? LAST_TURN : TURN); turn++) {
		more = take_one(watch, NOTICES, on_notice_message);
		if (!more)
			more = take_one(watch, EVENTS, on_event_message) |
			       take_one(watch, LINKS, on_link_message);
	}
	/* The last events of an unloaded kernel module are nowhere else, so those come first. */
	if (watch->missed_something) {
		catch_up_soon(watch);
	} else if (!more && !watch->paused) {
		timed_edges_on_quiet(watch->resync.ports);
		stall_on_quiet(watch->resync.ports, now);
	}
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context)
{
	take_messages(context);
	return 0;
}

/* For what the kernel does not announce: that we were not running, and the host's name. */
static void on_tick(void *context)
{
	struct watch *watch = context;
	struct ports *ports = watch->resync.ports;
	int64_t now = clock_boot();

	timer_set(&watch->tick_timer, now + STALL_CHECK_INTERVAL);
	if (!watch->loop->ready)
		return;
	if (watch->paused)
		stall_check(ports, now);
	else
		take_messages(watch);
	host_follow_name(ports);
	if (now >= watch->review_due_us) {
		watch->review_due_us = now + REVIEW_INTERVAL;
		absence_review(ports, clock_boot());
	}
}

static int listen_to(struct watch *watch, int listener, int protocol, uint32_t group)
{
	int r = netlink_open(protocol, true, &watch->sockets[listener]);

	if (r == 0 && group)
		r = netlink_join(watch->sockets[listener], group);
	if (r < 0)
		return r;
	return sd_event_add_io(watch->loop->event, &watch->listeners[listener],
			       mnl_socket_get_fd(watch->sockets[listener]->socket), EPOLLIN,
			       on_readable, watch);
}

int watch_start(struct loop *loop, struct worker *worker, struct schedule *schedule,
		void (*on_ready)(void *context), void *context, struct watch **ret)
{
	struct watch *watch = *ret =
		NEW(struct watch, loop, worker, schedule, .on_ready = on_ready, .context = context);
	int r;

	watch->resync = (struct resync){ schedule->ports, .offer = offer, .context = watch };
	resync_load(&watch->resync);
	timer_init(&watch->catch_up_timer, loop, catch_up_now, watch);
	timer_init(&watch->tick_timer, loop, on_tick, watch);
	/* After a stall, nothing is to be decided or answered before the stall is known. */
	(void)sd_event_source_set_priority(watch->tick_timer.source, SD_EVENT_PRIORITY_IMPORTANT);
	timer_set(&watch->tick_timer, 0);
	recorder_subscribe(schedule->ports->recorder, absence_on_stored, schedule->ports);

	/* The controller's one group has the same number as its family. */
	r = listen_to(watch, NOTICES, NETLINK_GENERIC, GENL_ID_CTRL);
	if (r >= 0)
		r = listen_to(watch, EVENTS, NETLINK_GENERIC, 0);
	if (r >= 0)
		r = listen_to(watch, LINKS, NETLINK_ROUTE, RTNLGRP_LINK);
	if (r >= 0)
		catch_up_soon(watch);
	return r;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	for (int i = 0; i < LISTENER_COUNT; i++) {
		sd_event_source_disable_unref(watch->listeners[i]);
		netlink_free(watch->sockets[i]);
	}
	timer_clear(&watch->catch_up_timer);
	timer_clear(&watch->tick_timer);
	free(watch);
}
