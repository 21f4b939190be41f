/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every stage is given: the settings, the time, and the way out for its records. Times in the
 * stages are on the engine's own clock, which never goes back, unless they are called wall times.
 */
#pragma once

#include "engine/common/settings.h"
#include "model/record.h"

#define ID_SIZE 20
#define LONG_AGO (INT64_MIN / 2)
/* A port is found in the state that the last run left, and what it has done since then follows. */
#define CATCH_UP SECOND

struct engine_context {
	struct policy policy;
	json_t *priors; /* of the site; may be NULL */
	int64_t now;
	int64_t caught_up_at;	/* when what happened during a restart is known */
	struct moment_us stamp; /* what `now` is on the host's clocks */
	char boot_id[sizeof(((struct origin *)0)->boot_id)];

	void (*emit)(void *listener, struct record *derived); /* NULL while nobody listens */
	void *listener;
	int64_t *deadline; /* of the port that is being updated */
};

/* Publishes a copy of the record, from that port and at this time. Returns whether anybody got it.
 */
bool context_publish(const struct engine_context *context, const struct origin *origin,
		     struct record *record);
#define PUBLISH(context, origin, type_, ...)                                                       \
	context_publish(context, origin, &(struct record){ .type = (type_), __VA_ARGS__ })

/* An id that is the same on every replay, and different on every host. */
void context_make_id(const struct engine_context *context, const struct origin *origin,
		     const char *kind, char id[ID_SIZE]);

static inline int64_t wall_time_of(const struct engine_context *context, int64_t at)
{
	return MAX(context->stamp.wall - (context->now - at), 0);
}

static inline int64_t engine_time_of(const struct engine_context *context, int64_t wall)
{
	return context->now - (context->stamp.wall - wall);
}

/* Update the port again at that time, if no record does so sooner. */
static inline void wake_at(const struct engine_context *context, int64_t at)
{
	if (at > context->now && at < *context->deadline)
		*context->deadline = at;
}
