/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The event loop, the stage that the daemon has reached, and timers. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

#include "base/array.h"
#include "core/clock.h"

/* A struct in memory of its own, such as NEW(struct timer, .context = port). */
#define NEW(type, ...)                                                                             \
	((type *)memcpy(must_calloc(1, sizeof(type)), &(type){ __VA_ARGS__ }, sizeof(type)))

struct loop {
	sd_event *event;
	bool ready;    /* the ports have been found, so answers are complete */
	bool leaving;  /* no action is begun, and the loop ends once no link is half changed */
	bool stopping; /* the loop has ended, and the workers are finishing their jobs */
	ARRAY_OF(struct hook *) hooks; /* that are running */
};

/* It must stay at its address until it is cleared. */
struct timer {
	sd_event_source *source;
	void (*expired)(void *context);
	void *context;
};

/* The timer starts turned off. */
void timer_init(struct timer *timer, struct loop *loop, void (*expired)(void *context),
		void *context);
/* Expire once, at a boot time. NEVER turns the timer off. */
void timer_set(struct timer *timer, int64_t boot_us);
void timer_clear(struct timer *timer);
