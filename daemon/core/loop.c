// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/loop.h"

static int on_time(sd_event_source *source, uint64_t due, void *context)
{
	const struct timer *timer = context;

	timer->expired(timer->context);
	return 0;
}

void timer_init(struct timer *timer, struct loop *loop, void (*expired)(void *context),
		void *context)
{
	*timer = (struct timer){ .expired = expired, .context = context };
	/* This fails only without memory. */
	(void)sd_event_add_time(loop->event, &timer->source, CLOCK_BOOTTIME, 0, MILLISECOND,
				on_time, timer);
	(void)sd_event_source_set_enabled(must(timer->source), SD_EVENT_OFF);
}

void timer_set(struct timer *timer, int64_t boot_us)
{
	(void)sd_event_source_set_time(timer->source, MAX(boot_us, 0));
	(void)sd_event_source_set_enabled(timer->source,
					  boot_us == NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

void timer_clear(struct timer *timer)
{
	sd_event_source_disable_unref(TAKE(timer->source));
}
