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

/* Whoever is at fault, no job can work on a link that goes so often. */
#define MOST_EXCUSED_IN_A_DAY 4

/* A switch whose chip restarts can leave its lasers on, with no signal in their light. */
static bool only_lost_its_signal(const struct diagnosis *port)
{
	const struct symptoms *symptoms = port->incident.symptoms;

	return symptoms->present & SYMPTOM(RX_LOL) &&
	       !(symptoms->present & ~(SYMPTOM(RX_LOL) | SYMPTOM(SNR) | SYMPTOM(TOGETHER))) &&
	       !(lanes_in_use(port->signals) & ~symptoms->of[SYMPTOM_RX_LOL].lanes);
}

static bool far_end_is_suspect(const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;

	return incident->id[0] && incident->flaps <= MOST_FLAPS &&
	       !(incident->symptoms->present & SYMPTOM(SHUT_ITSELF_DOWN)) &&
	       (!incident->verdict.causes || incident->verdict.causes & CAUSE(FAR_SHUTDOWN) ||
		only_lost_its_signal(port));
}

/* Of the episodes before the latest, those since then with any of the blames in the set. */
static unsigned count_earlier(const struct link *link, unsigned blames, int64_t since)
{
	const struct tally_entry *episode;
	unsigned count = 0;

	for (size_t age = 1; (episode = tally_back(&link->episodes, age)) && episode->at > since;
	     age++)
		count += blames >> episode->blame & 1;
	return count;
}

static bool is_out_of_excuses(const struct link *link, int64_t now)
{
	return count_earlier(link, ~(1U << BLAME_LINK), now - DAY) >= MOST_EXCUSED_IN_A_DAY;
}

static bool was_restart(const struct diagnosis *port, int64_t at)
{
	const struct signals *signals = port->signals;
	uint64_t present = port->incident.symptoms->present;
	int64_t outage = at - port->link->last_flap_at;

	if (!far_end_is_suspect(port) || outage > LONGEST_RESTART ||
	    is_out_of_excuses(port->link, at))
		return false;
	if (present & (SYMPTOM(CAME_BACK) | SYMPTOM(FAR_TX_OFF)) ||
	    (present & SYMPTOM(TOGETHER) && outage >= SHORTEST_DARK_RESTART))
		return true;
	if (count_earlier(port->link, 1U << BLAME_FAR_RESTART, at - 7 * DAY) >=
	    MOST_PRESUMED_IN_A_WEEK)
		return false;
	if (present & SYMPTOM(RX_DARK_ALL))
		return outage >= SHORTEST_DARK_RESTART;
	return outage >= SHORTEST_RESTART &&
	       (present & SYMPTOM(QUIET) || medium_is_cable(signals->medium) || !signals->present ||
		port->link->setup.layer == LAYER_INFINIBAND || only_lost_its_signal(port));
}

void blame_on_link_up(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct incident *incident = &port->incident;

	if (!incident->open || !incident->flaps || incident->far_restart ||
	    port->link->track.planned || !was_restart(port, at))
		return;
	if (only_lost_its_signal(port)) {
		incident->symptoms->present &= ~NOISE_SYMPTOMS;
		symptom_note(incident->symptoms, SYMPTOM_QUIET, 1, 0,
			     "the light stayed, but for minutes no lane had a signal in it");
	}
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
				   is_mostly_shared(link, episode->at, context->now) &&
				   !is_out_of_excuses(link, episode->at)
			   ? BLAME_COMMON_CAUSE
			   : BLAME_LINK);

	/* Another port may yet follow, and a first outage may yet end as a restart does. The record
	 * that says so has the time of the link-up, and is recalled just after it. */
	link->undecided_until =
		episode->at +
		(port->all->ports.count > 1 && fits_common_cause(incident) ? TOGETHER : 0);
	if (far_end_is_suspect(port) && link->last_flap_at <= episode->at + TOGETHER)
		link->undecided_until =
			MAX(link->undecided_until, track_is_failed(&link->track)
							   ? episode->at + LONGEST_RESTART
							   : link->track.changed_at + 1);
}
