// SPDX-License-Identifier: GPL-2.0-or-later
/* A NIC that should be there, and is not. */
#include "base/text.h"
#include "engine/link/link.h"

/* A driver that is reloaded, or a firmware that is reset, is back within this. */
#define RELOAD_TIME MINUTE
/* The kernel closes a port just before it removes it, and a host its ports as it shuts down. */
#define CLOSED_FOR_REMOVAL (5 * SECOND)
#define CLOSED_FOR_SHUTDOWN (5 * MINUTE)

static bool was_in_use(const struct link *link, bool rebooted, int64_t at)
{
	const struct presence *presence = &link->presence;

	if (!link->track.seen_up)
		return false;
	if (!link_is_closed(link) || link->ours.held)
		return true;
	return rebooted ? presence->heard_at - presence->closed_at < CLOSED_FOR_SHUTDOWN
			: at - presence->closed_at < CLOSED_FOR_REMOVAL;
}

static void on_port(const struct engine_context *context, struct link *link,
		    const struct port_record *port, bool rebooted, int64_t at)
{
	struct presence *presence = &link->presence;
	int64_t grace = context->policy.grace_us;

	if (port->link != LINK_ABSENT) {
		presence->missing = false;
		if (port->admin == ADMIN_DOWN && !link_is_closed(link))
			presence->closed_at = presence->heard_at = at;
		return;
	}
	if (!link->track.absent)
		presence->expected = was_in_use(link, rebooted, at);
	/* A restart gives a NIC that is missing already no more time. */
	if (!presence->missing)
		presence->due_at =
			at + (port->change == CHANGE_FOUND ? grace : MIN(grace, RELOAD_TIME));
	presence->missing = port->missing && presence->expected;
}

void presence_on_record(const struct engine_context *context, struct link *link,
			const struct record *record, int64_t at)
{
	struct presence *presence = &link->presence;

	presence->rebooted |= !text_equal(link->origin.boot_id, record->origin.boot_id);
	if (record->type == RECORD_PORT)
		on_port(context, link, &record->port, presence->rebooted, at);
	else if (record->type == RECORD_GAP && record->gap.since.known)
		presence->heard_at = engine_time_of(context, record->gap.since.value);
	else if (record->type == RECORD_LINK_UP)
		presence->missing = false;
	presence->rebooted &= record->type != RECORD_PORT;
}

void presence_on_silence(const struct engine_context *context, struct link *link)
{
	struct port_record gone = { .change = CHANGE_FOUND, .link = LINK_ABSENT, .missing = true };

	/* A boot may have undone a split. */
	if (link->track.absent || link_is_closed(link) || link->parent_id[0])
		return;
	on_port(context, link, &gone, true, context->now - context->policy.grace_us);
	track_port(&link->track, ADMIN_UNSTATED, LINK_ABSENT, context->now);
}
