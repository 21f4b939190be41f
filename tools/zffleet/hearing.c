// SPDX-License-Identifier: GPL-2.0-or-later
#include "hearing.h"

#include <math.h>

#include "base/units.h"

/* Between readings that are further apart, a loss has no minute. */
#define LONGEST_STEP (10 * MINUTE)

static struct heard *heard_of(struct hearing *hearing, const struct origin *origin)
{
	char key[sizeof(*origin)];

	snprintf(key, sizeof(key), "%s\n%s\n%s", origin->host, origin_key(origin), origin->boot_id);
	hearing->ports = hearing->ports ?: must(json_object());

	int64_t index = json_get_integer(hearing->ports, key, -1);

	if (index >= 0)
		return &hearing->heard.items[index];
	json_object_set_new_nocheck(hearing->ports, key,
				    json_integer((json_int_t)hearing->heard.count));
	return ARRAY_ADD(
		hearing->heard,
		(struct heard){ .origin = *origin, .since = NEVER, .counters = { NAN, NAN, NAN } });
}

/* By the same counters as "zfctl why". A minute has the last value of each. */
static bool shows_loss(struct heard *heard, const struct record *record)
{
	static const enum metric counters[] = { METRIC_FEC_LOST, METRIC_CRC_ERRORS,
						METRIC_RDMA_GAVE_UP };
	bool follows = record->at.wall >= heard->counted_at &&
		       record->at.wall - heard->counted_at <= LONGEST_STEP;
	bool grew = false;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		double value = reading_get(record->parts[PART_LOCAL], counters[i], 0);

		grew |= follows && value > heard->counters[i];
		if (!isnan(value) || !follows)
			heard->counters[i] = value;
	}
	heard->counted_at = record->at.wall;
	return grew;
}

struct record *hearing_add(struct hearing *hearing, const struct record *record)
{
	if (!record->origin.port[0])
		return NULL;

	struct heard *heard = heard_of(hearing, &record->origin);
	int64_t time = record->at.wall, minute = time - time % MINUTE;

	/* A minute's samples may have begun anywhere in it. */
	heard->since = MIN(heard->since, record->type == RECORD_MINUTE ? time + MINUTE : time);
	heard->until = MAX(heard->until, time);
	if (!record_is_telemetry(record) || !shows_loss(heard, record) ||
	    heard->lossy_minute == minute)
		return NULL;
	heard->lossy_minute = minute;

	struct record *loss =
		record_new(RECORD_OTHER, &record->origin, (struct moment_us){ .wall = minute });

	json_put_text(loss->body, "type", "loss");
	return loss;
}

void hearing_cleanup(struct hearing *hearing)
{
	json_decref(hearing->ports);
	free(hearing->heard.items);
	*hearing = (struct hearing){};
}
