// SPDX-License-Identifier: GPL-2.0-only
/* The log of recent events, from which a listener that missed some can catch up. */
#include <kunit/visibility.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "zeroflap.h"

DEFINE_MUTEX(zeroflap_lock);	/* guards the log below, and more: see zeroflap.h */
EXPORT_SYMBOL_IF_KUNIT(zeroflap_lock);
u64 zeroflap_epoch;

static struct zeroflap_event *events;
static u64 latest_seq;

static struct zeroflap_event *slot_of(u64 seq)
{
	return &events[seq & (ZEROFLAP_LOG_EVENTS - 1)];
}

static void event_release(struct zeroflap_event *event)
{
	if (event->port)
		zeroflap_port_put(event->port);
	kfree(event->capture);
}

static u64 publish(struct zeroflap_event *event)
{
	struct zeroflap_event *slot;

	lockdep_assert_held(&zeroflap_lock);

	event->seq = ++latest_seq;
	kref_get(&event->port->ref);
	slot = slot_of(event->seq);
	event_release(slot);
	*slot = *event;

	zeroflap_message_announce(slot);
	return event->seq;
}

/* An event without a type that gives the port's present state. */
struct zeroflap_event zeroflap_event_describe(struct zeroflap_port *port)
{
	lockdep_assert_held(&zeroflap_lock);

	return (struct zeroflap_event) {
		.port = port,
		.place = port->place,
		.running = port->link.running,
		.edge = {
			.boot_ns = ktime_get_boottime_ns(),
			.downs = port->link.downs,
			.ups = port->link.ups,
			.up = port->link.up,
		},
	};
}

u64 zeroflap_event_link(struct zeroflap_port *port, const struct zeroflap_edge *edge)
{
	struct zeroflap_event event = zeroflap_event_describe(port);

	event.type = edge->up ? ZEROFLAP_EVENT_TYPE_LINK_UP : ZEROFLAP_EVENT_TYPE_LINK_DOWN;
	event.edge = *edge;
	return publish(&event);
}

/* Takes over @capture, which only a snapshot has. */
void zeroflap_event_port(struct zeroflap_port *port, enum zeroflap_event_type type,
			 struct zeroflap_capture *capture)
{
	struct zeroflap_event event = zeroflap_event_describe(port);

	event.type = type;
	event.capture = capture;
	publish(&event);
}

/* The oldest kept event whose number is at least @seq, or NULL. */
const struct zeroflap_event *zeroflap_event_from(u64 seq)
{
	u64 oldest = latest_seq < ZEROFLAP_LOG_EVENTS ? 1 : latest_seq - ZEROFLAP_LOG_EVENTS + 1;

	lockdep_assert_held(&zeroflap_lock);

	seq = max(seq, oldest);
	return seq <= latest_seq ? slot_of(seq) : NULL;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_event_from);

u64 zeroflap_event_latest(void)
{
	lockdep_assert_held(&zeroflap_lock);
	return latest_seq;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_event_latest);

int zeroflap_event_init(void)
{
	events = kvcalloc(ZEROFLAP_LOG_EVENTS, sizeof(*events), GFP_KERNEL);
	if (!events)
		return -ENOMEM;
	/* Never 0, which a listener can then use for "none yet". */
	zeroflap_epoch = get_random_u64() | 1;
	return 0;
}

void zeroflap_event_exit(void)
{
	unsigned int i;

	for (i = 0; i < ZEROFLAP_LOG_EVENTS; i++)
		event_release(&events[i]);
	kvfree(events);
}
