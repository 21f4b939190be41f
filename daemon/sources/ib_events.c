// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/ib_events.h"

#include <fcntl.h>
#include <infiniband/verbs.h>

#include "core/log.h"
#include "core/worker.h"
#include "kernel/ib_port.h"
#include "ports/ib_link.h"

#define LONGEST_REST (10 * MINUTE)
/* The rest wait for the loop's next turn. */
#define MOST_AT_ONCE 256

static void close_run(void *job, void *kernel)
{
	(void)ibv_close_device(*(struct ibv_context **)job);
}

/* Closing takes firmware commands. */
static void stop_listening(struct ib_events *events)
{
	events->source = sd_event_source_disable_unref(events->source);
	events->port->has_events = false;
	worker_submit(events->worker, close_run, NULL,
		      NEW(struct ibv_context *, TAKE(events->context)));
}

static void take_events(struct ib_events *events)
{
	struct port *port = events->port;

	stall_check(port->ports, clock_boot());
	for (int i = 0; i < MOST_AT_ONCE; i++) {
		struct ibv_async_event event;

		if (ibv_get_async_event(events->context, &event) != 0) {
			if (errno != EAGAIN && errno != EINTR)
				stop_listening(events);
			return;
		}
		ibv_ack_async_event(&event);
		/* That is also how a device says that it is being removed. */
		if (event.event_type == IBV_EVENT_DEVICE_FATAL) {
			stop_listening(events);
			return;
		}
		if ((event.event_type == IBV_EVENT_PORT_ERR ||
		     event.event_type == IBV_EVENT_PORT_ACTIVE) &&
		    event.element.port_num == (int)port->link.number + 1)
			ib_link_on_event(port, event.event_type == IBV_EVENT_PORT_ACTIVE,
					 clock_boot());
	}
}

static int on_readable(sd_event_source *source, int fd, uint32_t revents, void *events)
{
	take_events(events);
	return 0;
}

static int open_device(const struct link_info *link, struct ibv_context **ret)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int r = devices ? -ENODEV : negative_errno();

	for (size_t i = 0; devices && devices[i] && r == -ENODEV; i++)
		if (rdma_name_matches(ibv_get_device_name(devices[i]), link->name))
			r = (*ret = ibv_open_device(devices[i])) ? 0 : negative_errno();
	if (devices)
		ibv_free_device_list(devices);
	return r;
}

void ib_events_prepare(struct ib_events *events)
{
	events->was_open = events->context;
	events->is_offered = true;
	events->error = 0;
}

/* Some drivers cannot be removed while their device is open, and say so only by taking it off the
 * list. */
void ib_events_read(struct ib_events *events, const struct visit *visit)
{
	if (events->was_open ? !visit->thorough
			     : visit->detached || visit->started_us < events->backoff.until_us ||
				       (!visit->thorough && !events->backoff.refusals))
		return;
	events->is_offered = ib_port_has_verbs(&visit->link);
	if (events->was_open || !events->is_offered || events->opened)
		return;
	events->error = open_device(&visit->link, &events->opened);
	backoff_note(&events->backoff, events->opened, visit->started_us, LONGEST_REST);
}

static int start_listening(struct ib_events *events, struct loop *loop)
{
	int fd = events->context->async_fd;

	if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return negative_errno();
	return sd_event_add_io(loop->event, &events->source, fd, EPOLLIN, on_readable, events);
}

void ib_events_finish(struct ib_events *events, const struct visit *visit)
{
	events->port = visit->turn.port;
	events->worker = visit->worker;
	if (events->opened) {
		events->context = TAKE(events->opened);
		events->error = start_listening(events, visit->loop);
		events->port->has_events = true;
	}
	/* The first tries may come before udev has made the device's file. */
	if (events->error < 0 && (events->context || events->backoff.refusals == LASTING_REFUSALS))
		log_warning("%s: its downs are only counted, since its verbs cannot be opened: %s",
			    visit->link.name,
			    events->error == -ENODEV
				    ? "libibverbs has no provider or no file for it"
				    : strerror(-events->error));
	if (events->context && (events->error < 0 || !events->is_offered))
		stop_listening(events);
	if (events->context)
		take_events(events);
}

void ib_events_clear(struct ib_events *events)
{
	events->source = sd_event_source_disable_unref(events->source);
	if (events->context)
		(void)ibv_close_device(TAKE(events->context));
	if (events->opened)
		(void)ibv_close_device(TAKE(events->opened));
}
