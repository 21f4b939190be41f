// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/track.h"

#include "base/memory.h"

static void set_link(struct track *track, bool up, int64_t at)
{
	if (track->up != up) {
		track->changed_at = at;
		track->bounced |= track->seen_up;
	}
	if (up && !track->up)
		track->up_at = at;
	track->up = up;
	track->seen_up |= up;
	track->absent &= !up;
	if (up && track->admin == ADMIN_DOWN)
		track->admin = ADMIN_UNSTATED;
}

void track_port(struct track *track, enum admin_state admin, enum link_state link, int64_t at)
{
	bool was_out_of_use = track->admin == ADMIN_DOWN || track->absent;

	track->admin = admin;
	track->absent = link == LINK_ABSENT;
	if (!link)
		return;

	/* Only a link-down record says that a link failed. Here it was merely found down. */
	if (track->up || was_out_of_use || admin == ADMIN_DOWN) {
		track->planned = true;
		track->excused_until = at + TRAINING_TIME;
	}
	set_link(track, link == LINK_UP, at);
}

void track_up(struct track *track, int64_t at)
{
	set_link(track, true, at);
	track->bounced = true;
}

bool track_down(struct track *track, int64_t at, bool planned, uint32_t provisional)
{
	set_link(track, true, at);
	set_link(track, false, at);
	track->planned = planned;
	track->excused_until = at + TRAINING_TIME;
	if (!planned && provisional && !track->unsettled)
		track->unsettled_at = at;
	track->unsettled += planned ? 0 : MIN(provisional, UINT32_MAX - track->unsettled);
	return !planned && !provisional;
}

uint32_t track_settle(struct track *track)
{
	uint32_t flaps = track->unsettled;

	track->unsettled = 0;
	return flaps;
}

void track_reconfigure(struct track *track)
{
	track->planned |= track_settle(track) > 0;
}

uint32_t track_disown(struct track *track, uint32_t count)
{
	count = MIN(count, track->unsettled);
	track->unsettled -= count;
	return count;
}

void track_maintenance_until(struct track *track, int64_t until)
{
	if (track->planned)
		track->excused_until = until;
}

void track_excuse(struct track *track, int64_t from, int64_t until)
{
	if (track->changed_at < from || track->changed_at > until)
		return;
	track->planned = true;
	track->excused_until = until;
	track->unsettled = 0;
}

int64_t track_expiry(const struct track *track)
{
	return track->planned && !track->up && track->seen_up && track->admin == ADMIN_UP &&
			       !track->absent
		       ? track->excused_until
		       : NEVER;
}

void track_expire(struct track *track, int64_t at)
{
	track->planned = false;
	track->changed_at = at;
}

bool track_is_failed(const struct track *track)
{
	return track->seen_up && !track->up && !track->planned && !track->unsettled;
}

bool track_is_calm_since(const struct track *track, int64_t since)
{
	return track->up && (!track->bounced || since > track->changed_at + EDGE_LAG);
}
