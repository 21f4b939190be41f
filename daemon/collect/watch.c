// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/watch.h"

#include <linux/rtnetlink.h>

#include "base/text.h"
#include "clock.h"
#include "collect/link.h"
#include "collect/resync.h"
#include "recorder.h"

/* Datagrams taken from one socket before the loop's other work gets its turn. */
#define TURN 256
/* Before a catch-up: more than a socket holds. */
#define LAST_TURN 65536

uint16_t watch_module_family(const struct watch *watch)
{
	return watch->family;
}

struct watch_request {
	struct job job;
	uint16_t family;
	uint32_t ifindex;
};

/* A failure only leaves the port with rtnetlink. */
static void watch_request_run(struct job *job)
{
	const struct watch_request *request = (struct watch_request *)job;

	(void)module_watch(job->manager->kernel, request->family, request->ifindex);
}

static void watch_request_done(struct job *job)
{
	free(job);
}

void watch_on_link_state(struct manager *manager, const struct link_info *link, int64_t boot_us,
			 bool noticed)
{
	struct port *known = port_by_link(manager, link);

	/* The module's own event is on its way, with the ids that follow a port anywhere. */
	if (!known && noticed && manager->watch->family && link->physical)
		return;

	struct port *port = known ?: port_obtain(manager, link, false);

	if (!port || port->link.module_id)
		return;
	link_on_state(manager, port, link, boot_us, noticed);
	if (manager->watch->family && !manager->stopping) {
		struct watch_request *request = must_calloc(1, sizeof(*request));

		*request = (struct watch_request){ { .run = watch_request_run,
						     .done = watch_request_done,
						     .manager = manager },
						   manager->watch->family,
						   link->ifindex };
		worker_submit(manager->kernel_worker, &request->job);
	}
}

void watch_save_cursor(struct manager *manager)
{
	const struct watch *watch = manager->watch;

	recorder_save(manager, "module",
		      json_pack("{sI sI}", "epoch", (json_int_t)watch->epoch, "seq",
				(json_int_t)watch->seq));
}

static void on_event_message(const struct nlmsghdr *message, void *context)
{
	struct manager *manager = context;
	struct watch *watch = manager->watch;
	struct module_event event;

	if (message->nlmsg_type != watch->family || !module_parse_event(message, &event))
		return;
	if (event.epoch == watch->epoch && event.seq == watch->seq + 1 && !watch->syncing) {
		watch->seq = event.seq;
		link_on_event(manager, &event, false);
		watch_save_cursor(manager);
	} else if (event.epoch == watch->epoch && event.seq > watch->seq) {
		resync_start(manager);
	}
	image_clear(&event.evidence.image);
}

static void on_link_message(const struct nlmsghdr *message, void *context)
{
	struct manager *manager = context;
	struct link_info link;

	if (!rtnl_parse_link(message, &link))
		return;
	if (message->nlmsg_type == RTM_NEWLINK) {
		watch_on_link_state(manager, &link, clock_boot(), true);
		return;
	}

	struct port *port = port_by_link(manager, &link);

	if (port && !port->link.module_id)
		port_remove(manager, port, clock_boot());
}

static void on_notice_message(const struct nlmsghdr *message, void *context)
{
	struct manager *manager = context;
	struct reconfiguration notice;
	char name[GENL_NAMSIZ];

	if (message->nlmsg_type == GENL_ID_CTRL) {
		ATTRIBUTE_STRING(name, attributes_of_generic(message).of[CTRL_ATTR_FAMILY_NAME]);
		manager->watch->sync_again |= text_equal(name, ZEROFLAP_FAMILY_NAME);
	} else if (message->nlmsg_type == manager->watch->ethtool_family &&
		   ethtool_parse_notice(message, &notice)) {
		link_on_reconfiguration(manager, &notice);
	}
}

/* Returns whether the socket had anything. */
static bool take_one(struct manager *manager, struct listener *listener, netlink_handler handler)
{
	int r = manager->watch->syncing ? -EAGAIN
					: netlink_receive(listener->netlink, handler, manager);

	manager->watch->sync_again |= r == -ENOBUFS;
	return r == 0 || r == -ENOBUFS;
}

/* A notice of a reconfiguration is sent before the snapshot or link message that it explains, so
 * it is taken before them as well. */
static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct manager *manager = context;
	struct watch *watch = manager->watch;
	bool more = true;

	for (int turn = 0; more && turn < (watch->sync_again ? LAST_TURN : TURN); turn++) {
		more = take_one(manager, &watch->notices, on_notice_message);
		if (!more)
			more = take_one(manager, &watch->events, on_event_message) |
			       take_one(manager, &watch->links, on_link_message);
	}
	/* What an unloaded module sent last can be had from nowhere else, so that comes first. */
	if (watch->sync_again)
		resync_start(manager);
	return 0;
}

static int listen_to(struct manager *manager, struct listener *listener, int protocol,
		     uint32_t group)
{
	int r = netlink_open(protocol, true, &listener->netlink);

	if (r == 0 && group)
		r = netlink_join(listener->netlink, group);
	if (r < 0)
		return r;
	return sd_event_add_io(manager->loop, &listener->source,
			       mnl_socket_get_fd(listener->netlink->socket), EPOLLIN, on_readable,
			       manager);
}

int watch_start(struct manager *manager)
{
	const json_t *cursor = json_object_get(manager->saved, "module");
	struct watch *watch = manager->watch = must_calloc(1, sizeof(*watch));
	int r;

	watch->epoch = json_get_integer(cursor, "epoch", 0);
	watch->seq = json_get_integer(cursor, "seq", 0);

	/* The controller's one group has the same number as its family. */
	r = listen_to(manager, &watch->notices, NETLINK_GENERIC, GENL_ID_CTRL);
	if (r >= 0)
		r = listen_to(manager, &watch->events, NETLINK_GENERIC, 0);
	if (r >= 0)
		r = listen_to(manager, &watch->links, NETLINK_ROUTE, RTNLGRP_LINK);
	if (r >= 0)
		r = timer_add(manager, &watch->retry_timer, resync_submit);
	if (r >= 0)
		resync_start(manager);
	return r;
}

static void listener_clear(struct listener *listener)
{
	sd_event_source_disable_unref(listener->source);
	netlink_free(listener->netlink);
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	listener_clear(&watch->events);
	listener_clear(&watch->links);
	listener_clear(&watch->notices);
	sd_event_source_disable_unref(watch->retry_timer);
	free(watch);
}
