// SPDX-License-Identifier: GPL-2.0-or-later
/* Episodes that say nothing about the link: a restart of the far end, or a cause that other ports
 * share. Each rail goes to a switch of its own, so a restart is often seen by one port alone. */
#include "engine/diagnosis/diagnosis.h"

#define CAUSE(name) (1U << CAUSE_##name)
/* A link that fails by itself retrains within seconds, or stays down. A switch takes a while to
 * boot; where no light shows it, that is all there is to go by. */
#define SHORTEST_DARK_RESTART (30 * SECOND)
#define SHORTEST_RESTART MINUTE
#define LONGEST_RESTART (20 * MINUTE)
#define MOST_FLAPS 3
/* A loose plug, or a far optic that shuts itself down, looks the same but comes more often. */
#define MOST_PRESUMED_IN_A_WEEK 3

static bool far_end_is_suspect(const struct incident *incident)
{
	return incident->id[0] && incident->flaps <= MOST_FLAPS &&
	       !(incident->symptoms->present & SYMPTOM(SHUT_ITSELF_DOWN)) &&
	       (!incident->verdict.causes || incident->verdict.causes & CAUSE(FAR_SHUTDOWN));
}

static unsigned restarts_in_a_week(const struct link *link, int64_t now)
{
	unsigned count = 0;

	ARRAY_EACH(episode, link->episodes)
		count += episode->blame == BLAME_FAR_RESTART && now - episode->at < 7 * DAY;
	return count;
}

static bool was_restart(const struct diagnosis *port, int64_t at)
{
	const struct signals *signals = port->signals;
	uint64_t present = port->incident.symptoms->present;
	int64_t outage = at - port->link->last_flap_at;

	if (!far_end_is_suspect(&port->incident) || outage > LONGEST_RESTART)
		return false;
	if (present & (SYMPTOM(CAME_BACK) | SYMPTOM(FAR_TX_OFF)) ||
	    (present & SYMPTOM(TOGETHER) && outage >= SHORTEST_DARK_RESTART))
		return true;
	if (restarts_in_a_week(port->link, at) >= MOST_PRESUMED_IN_A_WEEK)
		return false;
	if (present & SYMPTOM(RX_DARK_ALL))
		return outage >= SHORTEST_DARK_RESTART;
	return outage >= SHORTEST_RESTART &&
	       (present & SYMPTOM(QUIET) || medium_is_cable(signals->medium) ||
		port->link->setup.layer == LAYER_INFINIBAND);
}

void blame_on_link_up(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct incident *incident = &port->incident;

	if (!incident->open || !incident->flaps || incident->far_restart ||
	    port->link->track.planned || !was_restart(port, at))
		return;
	incident->far_restart = true;
	link_blame(port->link, incident->since_at, BLAME_FAR_RESTART);
	incident_review(context, port, true);
}

/* Ports also fail together by chance, and for faults of the host, which should drain it. */
static bool fits_common_cause(const struct incident *incident)
{
	uint32_t causes = incident->verdict.causes;

	return !causes || causes & (CAUSE(FAR_SHUTDOWN) | CAUSE(FIBER_CUT));
}

/* Another port may still be about to follow the latest flap. */
static bool is_mostly_shared(const struct link *link, int64_t since, int64_t now)
{
	const struct tally_entry *flap;
	int64_t balance = 0;

	for (size_t age = 0; (flap = tally_back(&link->flaps, age)) && flap->at >= since; age++)
		balance += flap->shared ? 1 : now < flap->at + TOGETHER ? 0 : -1;
	return balance >= 0;
}

void blame_update(const struct engine_context *context, struct diagnosis *port)
{
	const struct incident *incident = &port->incident;
	struct link *link = port->link;
	const struct tally_entry *episode = tally_back(&link->episodes, 0);

	if (!incident->open || !episode || episode->at < incident->since_at ||
	    episode->blame == BLAME_FAR_RESTART)
		return;

	link_blame(link, episode->at,
		   incident->common_cause[0] && fits_common_cause(incident) &&
				   is_mostly_shared(link, episode->at, context->now)
			   ? BLAME_COMMON_CAUSE
			   : BLAME_LINK);

	/* Another port may yet follow, and a first outage may yet end as a restart does. The record
	 * that says so has the time of the link-up, and is recalled just after it. */
	link->undecided_until =
		episode->at +
		(port->all->ports.count > 1 && fits_common_cause(incident) ? TOGETHER : 0);
	if (far_end_is_suspect(incident) && link->last_flap_at <= episode->at + TOGETHER)
		link->undecided_until =
			MAX(link->undecided_until, track_is_failed(&link->track)
							   ? episode->at + LONGEST_RESTART
							   : link->track.changed_at + 1);
}
