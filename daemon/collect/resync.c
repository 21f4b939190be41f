// SPDX-License-Identifier: GPL-2.0-or-later
/* Catching up with the kernel: at the start, after an overrun, and as the module comes or goes. */
#include "collect/resync.h"

#include <inttypes.h>
#include <string.h>

#include "clock.h"
#include "collect/link.h"
#include "collect/schedule.h"
#include "log.h"
#include "recorder.h"

#define RETRY_DELAY SECOND

struct sync {
	struct job job;
	bool from_now; /* on the very first run, the module's past is not ours */
	uint64_t epoch, seq;

	int error, module_error;
	struct family zeroflap;
	uint16_t ethtool_family;
	struct link_list ports, links;
	struct event_list events;
	int64_t ports_us, links_us;
};

/* Join, then dump, then replay: whatever happens meanwhile is in the replay or in the socket. */
static int sync_module(struct sync *sync, struct kernel *kernel, struct watch *watch)
{
	uint16_t family = sync->zeroflap.id;
	uint64_t epoch = 0, latest = 0;
	int r = netlink_join(watch->events.netlink, sync->zeroflap.group)
			?: module_get_log(kernel, family, &epoch, &latest);

	if (r < 0)
		return r;
	if (epoch != sync->epoch)
		sync->seq = sync->from_now ? latest : 0;
	sync->epoch = epoch;
	r = module_dump_ports(kernel, family, &sync->ports);
	sync->ports_us = clock_boot();
	return r ?: module_replay(kernel, family, sync->seq + 1, &sync->events);
}

static void sync_run(struct job *job)
{
	struct sync *sync = (struct sync *)job;
	struct kernel *kernel = job->manager->kernel;
	struct watch *watch = job->manager->watch;

	sync->error = kernel_find_families(kernel, &sync->zeroflap);
	if (sync->error < 0)
		return;
	sync->ethtool_family = kernel->ethtool.id;
	if (kernel->ethtool.id)
		(void)netlink_join(watch->notices.netlink, kernel->ethtool.group);

	/* The loop leaves the sockets alone meanwhile. The dump says all that these would. */
	while (netlink_receive(watch->links.netlink, NULL, NULL) != -EAGAIN)
		continue;
	sync->error = rtnl_dump_links(kernel, &sync->links);
	sync->links_us = clock_boot();
	if (sync->zeroflap.id && sync->error == 0)
		sync->module_error = sync_module(sync, kernel, watch);
}

static void record_loss(struct manager *manager, const struct module_event *next)
{
	log_warning("the kernel overwrote %" PRIu64
		    " events before they were read; downs among them are inferred",
		    next->lost);
	for (size_t i = 0; i < manager->port_count; i++) {
		struct port *port = manager->ports[i];

		if (!port->link.module_id)
			continue;

		struct record *gap = port_record(port, RECORD_GAP, next->boot_us);

		json_put_time(gap->body, "since",
			      clock_moment(MIN(port->seen_us, next->boot_us)).wall);
		json_put_text(gap->body, "why", "the kernel's event log overflowed");
		json_put_text(gap->body, "lost", "exact link times");
		port->in_step = false;
		recorder_submit(manager, gap);
	}
}

static bool has_event_for(const struct event_list *events, uint32_t module_id)
{
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].link.module_id == module_id)
			return true;
	return false;
}

static bool lists(const struct manager *manager, const struct link_list *list,
		  const struct port *port)
{
	for (size_t i = 0; i < list->count; i++)
		if (port_by_link(manager, &list->items[i]) == port)
			return true;
	return false;
}

static void remove_vanished(struct manager *manager, const struct sync *sync)
{
	for (size_t i = 0; i < manager->port_count; i++) {
		struct port *port = manager->ports[i];

		if (port->present && port->link.ifindex && !lists(manager, &sync->ports, port) &&
		    (port->link.module_id ? !has_event_for(&sync->events, port->link.module_id)
					  : !lists(manager, &sync->links, port)))
			port_remove(manager, port, sync->links_us);
	}
}

static void apply_module(struct manager *manager, const struct sync *sync, bool nothing_missed)
{
	struct watch *watch = manager->watch;

	watch->epoch = sync->epoch;
	watch->seq = sync->seq;
	for (size_t i = 0; i < sync->events.count; i++) {
		const struct module_event *event = &sync->events.items[i];

		if (event->lost)
			record_loss(manager, event);
		nothing_missed &= !event->lost;
		watch->seq = event->seq;
		link_on_event(manager, event, nothing_missed);
	}
	watch_save_cursor(manager);

	/* An event is newer than the dump. */
	for (size_t i = 0; i < sync->ports.count; i++) {
		const struct link_info *link = &sync->ports.items[i];
		struct port *port = has_event_for(&sync->events, link->module_id)
					    ? NULL
					    : port_obtain(manager, link, nothing_missed);

		if (port) {
			port->link.module_id = link->module_id;
			link_on_state(manager, port, link, sync->ports_us, false);
		}
	}
}

static void apply(struct manager *manager, struct sync *sync)
{
	struct watch *watch = manager->watch;
	uint16_t family = sync->module_error < 0 ? 0 : sync->zeroflap.id;
	bool same_load = family && sync->epoch == watch->epoch;

	if (family && family != watch->family)
		log_info("using zeroflap.ko");
	else if (sync->module_error < 0)
		log_warning("cannot use zeroflap.ko (%s), so short flaps are counted but not timed",
			    strerror(-sync->module_error));
	else if (!family && (watch->family || !manager->ready))
		log_info("zeroflap.ko is not loaded, so short flaps are counted but not timed");
	watch->family = family;
	watch->ethtool_family = sync->ethtool_family;

	for (size_t i = 0; !same_load && i < manager->port_count; i++)
		manager->ports[i]->link.module_id = 0;
	if (!family)
		sync->ports.count = 0;
	remove_vanished(manager, sync);
	if (family)
		apply_module(manager, sync, same_load);
	for (size_t i = 0; i < sync->links.count; i++)
		if (!family || !sync->links.items[i].physical ||
		    port_by_link(manager, &sync->links.items[i]))
			watch_on_link_state(manager, &sync->links.items[i], sync->links_us, false);
}

static void set_listening(struct watch *watch, bool on)
{
	struct listener *listeners[] = { &watch->events, &watch->links, &watch->notices };

	watch->syncing = !on;
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++)
		(void)sd_event_source_set_enabled(listeners[i]->source,
						  on ? SD_EVENT_ON : SD_EVENT_OFF);
}

static void sync_done(struct job *job)
{
	struct sync *sync = (struct sync *)job;
	struct manager *manager = job->manager;
	struct watch *watch = manager->watch;

	if (sync->error < 0) {
		/* EINTR only means that the links changed during the dump. */
		if (sync->error != -EINTR)
			log_warning("cannot list the links: %s", strerror(-sync->error));
		timer_set(watch->retry_timer,
			  clock_boot() + (sync->error == -EINTR ? 0 : RETRY_DELAY));
	} else {
		manager->catching_up_us = clock_boot();
		apply(manager, sync);
		manager->catching_up_us = 0;
		if (sync->module_error < 0 && sync->module_error != -EPERM)
			timer_set(watch->retry_timer, clock_boot() + 10 * RETRY_DELAY);
		set_listening(watch, true);
		if (!manager->ready) {
			manager_ready(manager);
			schedule_begin(manager);
		}
	}

	for (size_t i = 0; i < sync->events.count; i++)
		image_clear(&sync->events.items[i].evidence.image);
	free(sync->events.items);
	free(sync->ports.items);
	free(sync->links.items);
	free(sync);
}

int resync_submit(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;
	struct watch *watch = manager->watch;
	struct sync *sync = must_calloc(1, sizeof(*sync));

	sync->job = (struct job){ .run = sync_run, .done = sync_done, .manager = manager };
	sync->from_now = !manager->ready && !json_object_size(manager->saved);
	sync->epoch = watch->epoch;
	sync->seq = watch->seq;
	watch->sync_again = false;
	set_listening(watch, false);
	worker_submit_urgent(manager->kernel_worker, &sync->job);
	return 0;
}

/* From a timer, so that the worker does not get at a socket whose messages are being handled. */
void resync_start(struct manager *manager)
{
	set_listening(manager->watch, false);
	timer_set(manager->watch->retry_timer, 0);
}
