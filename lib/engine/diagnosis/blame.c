// SPDX-License-Identifier: GPL-2.0-or-later
/* Episodes that say nothing about the link: a restart of the far end, or a cause that other ports
 * share. Each rail goes to a switch of its own, so a restart is often seen by one port alone. */
#include "engine/diagnosis/diagnosis.h"

/* A link that fails by itself retrains within seconds, or stays down. A switch takes a while to
 * boot; where no light shows it, that is all there is to go by. */
#define SHORTEST_DARK_RESTART (30 * SECOND)
#define SHORTEST_RESTART MINUTE
#define LONGEST_RESTART (20 * MINUTE)
#define MOST_FLAPS 3
#define OF_ANY_OUTAGE (SYMPTOM(MUTE) | SYMPTOM(WARM) | SYMPTOM(HOST_SILENT) | SYMPTOM(FAR_CLOSED))
/* A loose plug, or a far optic that shuts itself down, looks the same but comes more often. */
#define MOST_PRESUMED_IN_A_WEEK 3

/* Whoever is at fault, no job can work on a link that goes so often. */
#define MOST_EXCUSED_IN_A_DAY 4

/* Nothing points anywhere, or the light went and our own end has nothing to show for that. A weak
 * lane is no reason for all lanes to go dark. */
static bool came_from_afar(const struct incident *incident)
{
	uint64_t counted = incident->verdict.counted;

	/* It has been recalled from its record. */
	if (!counted)
		return !incident->verdict.causes ||
		       incident->verdict.causes &
			       (1U << CAUSE_FAR_SHUTDOWN | 1U << CAUSE_FIBER_CUT);
	if (!(counted & (SYMPTOM(RX_DARK_ALL) | SYMPTOM(FAR_TX_OFF))))
		return !incident->verdict.causes ||
		       !(counted & (SYMPTOMS(HOST_DID_IT, NIC_ERRORS) | SYMPTOM(FAR_ERRORS)) &
			 ~OF_ANY_OUTAGE);
	LANES_EACH(symptom, counted & SYMPTOMS(HOST_DID_IT, TX_OFF) & ~OF_ANY_OUTAGE)
		if (incident->symptoms->of[symptom].strength >= 1)
			return false;
	return true;
}

static bool far_end_is_suspect(const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;

	return incident->id[0] && incident->flaps <= MOST_FLAPS && came_from_afar(incident) &&
	       !(incident->symptoms->present & (SYMPTOM(SHUT_ITSELF_DOWN) | SYMPTOM(FAR_TX_FINE)));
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
	if (present & (SYMPTOM(RX_DARK_ALL) | SYMPTOM(FAR_CLOSED)))
		return outage >= SHORTEST_DARK_RESTART;
	return outage >= SHORTEST_RESTART &&
	       (present & (SYMPTOM(QUIET) | SYMPTOM(RETRAINED) | SYMPTOM(REMOTE_FAULT)) ||
		medium_is_cable(signals->medium) || !signals->present ||
		port->link->setup.layer == LAYER_INFINIBAND);
}

void blame_restart(struct diagnosis *port)
{
	port->incident.far_restart = true;
	symptom_note(
		port->incident.symptoms, SYMPTOM_LIKE_RESTART, 1, 0,
		"it looks like a restart of the far end, so it does not count against this link");
	link_blame(port->link, port->incident.since_at, BLAME_FAR_RESTART);
}

void blame_on_link_up(const struct engine_context *context, struct diagnosis *port, int64_t at)
{
	struct incident *incident = &port->incident;

	if (!incident->open || !incident->flaps || incident->far_restart ||
	    port->link->track.planned || !was_restart(port, at))
		return;
	blame_restart(port);
	incident_review(context, port, true);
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

	/* Ports also fail together by chance, and for faults of the host, which should drain it. */
	link_blame(link, episode->at,
		   incident->common_cause[0] && came_from_afar(incident) &&
				   is_mostly_shared(link, episode->at, context->now) &&
				   !is_out_of_excuses(link, episode->at)
			   ? BLAME_COMMON_CAUSE
			   : BLAME_LINK);

	/* Another port may yet follow, and a first outage may yet end as a restart does. The record
	 * that says so has the time of the link-up, and is recalled just after it. */
	link->undecided_until =
		episode->at +
		(port->all->ports.count > 1 && came_from_afar(incident) ? TOGETHER : 0);
	if (far_end_is_suspect(port) && link->last_flap_at <= episode->at + TOGETHER)
		link->undecided_until =
			MAX(link->undecided_until, track_is_failed(&link->track)
							   ? episode->at + LONGEST_RESTART
							   : link->track.changed_at + 1);
}
