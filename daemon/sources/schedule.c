// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/schedule.h"

/* Enough to save up for identifying a few optics at once. */
#define MAX_CREDIT (500 * MILLISECOND)
/* A suspect's wait counts this many times: it comes first, but starves nobody. */
#define SUSPECT_WEIGHT 8
/* A healthy port leaves this much credit to the suspects, until it has waited so long. */
#define RESERVE (MAX_CREDIT / 2)
#define OPTIC_PATIENCE_ROUNDS 30
#define COUNTER_PATIENCE (10 * SECOND)
/* With this budget, a healthy port is sampled so often: under 10 firmware commands a second on
 * mlx5. A larger budget buys more. */
#define USUAL_BUDGET 0.05
#define HEALTHY_INTERVAL (3 * SECOND)
#define MOST_ROUNDS 3
/* Requests that take longer have waited for the lock, or else their NIC is sick. */
#define SLOW (250 * MILLISECOND)
#define LONGEST_REST (10 * MINUTE)

struct port_wants {
	bool sample, snapshot;
	bool suspect; /* as the round began */
	bool refused; /* its last sample was short of budget */
	bool was_slow;
	int64_t counted_us, rest_until_us;
};

struct optic_times {
	int64_t tried_us, rest_until_us;
};

static const struct state_type wants_type = { .size = sizeof(struct port_wants) };
static const struct state_type times_type = { .size = sizeof(struct optic_times) };

struct schedule schedule_make(struct ports *ports, int64_t now_us)
{
	return (struct schedule){ ports, now_us, .credit_us = MAX_CREDIT, .credited_us = now_us,
				  .counting_credit_us = MAX_CREDIT };
}

/* Credit comes only here, so that it goes to the head of the line and not to whoever is next. */
int64_t schedule_begin_round(struct schedule *schedule, int64_t now_us)
{
	int64_t interval = schedule->ports->config->sample_interval_us;
	double budget = schedule->ports->config->read_budget;
	int64_t earned = (int64_t)((double)(now_us - schedule->credited_us) * budget);

	schedule->credit_us = MIN(schedule->credit_us + earned,
				  MAX(MAX_CREDIT, (int64_t)((double)interval * budget)));
	schedule->counting_credit_us = MIN(schedule->counting_credit_us + earned / 2, MAX_CREDIT);
	schedule->credited_us = now_us;
	schedule->rounds++;
	schedule->round_us = schedule->round_us ?: now_us;
	schedule->round_us += (now_us - schedule->round_us) / interval * interval;
	return schedule->round_us + interval;
}

static int64_t rounds_when_healthy(const struct config *config)
{
	double interval_us = HEALTHY_INTERVAL * fmin(USUAL_BUDGET / config->read_budget, 1);

	return CLAMP(llround(interval_us / (double)config->sample_interval_us), 1, MOST_ROUNDS);
}

/* All are read in the same rounds, so that ports on one optic share its reading. */
bool schedule_spares(const struct schedule *schedule, const struct port *port)
{
	return schedule->rounds % rounds_when_healthy(schedule->ports->config) &&
	       !((const struct port_wants *)port_state(port, &wants_type))->refused;
}

void schedule_want_sample(const struct port *port, bool suspect)
{
	struct port_wants *wants = port_state(port, &wants_type);

	wants->sample = true;
	wants->suspect = suspect;
}

void schedule_want_snapshot(const struct port *port)
{
	((struct port_wants *)port_state(port, &wants_type))->snapshot = true;
}

static int64_t urgency(const struct schedule *schedule, const struct port *port, int64_t now_us)
{
	const struct port_wants *wants = port_state(port, &wants_type);

	if (!port->present || !(wants->sample || wants->snapshot))
		return -1;
	if (wants->snapshot)
		return NEVER;
	/* It takes no share of the budget, and its visit may be all that tells of a down. */
	if (!link_can(&port->link, PORT_READS_OPTIC))
		return NEVER - 1;

	const struct optic_times *optic = states_get(&port->optic->states, &times_type);

	/* Another port has just read the optic, so this costs little, and waiting would age it. */
	if (optic->tried_us >= schedule->round_us && port_shares_optic(port))
		return NEVER - 1;
	return (now_us - optic->tried_us) * (wants->suspect ? SUSPECT_WEIGHT : 1);
}

static void grant(const struct schedule *schedule, const struct port_wants *wants,
		  const struct optic_times *optic, int64_t now_us, struct turn *turn)
{
	bool urgent = wants->suspect || wants->snapshot || !optic->tried_us ||
		      now_us - optic->tried_us >=
			      OPTIC_PATIENCE_ROUNDS *
				      MIN(schedule->ports->config->sample_interval_us, SECOND);
	bool has_credit = schedule->credit_us > (urgent ? 0 : RESERVE);
	/* An optic that hangs can run up a debt of minutes, which must not hide lost frames. */
	bool overdue =
		schedule->counting_credit_us > 0 && now_us - wants->counted_us >= COUNTER_PATIENCE;

	turn->sparing = !wants->suspect && rounds_when_healthy(schedule->ports->config) > 1;
	if (now_us < wants->rest_until_us)
		return;
	turn->within_budget = has_credit && now_us >= optic->rest_until_us;
	turn->may_count = has_credit || overdue || wants->snapshot || !turn->port->link.physical;
}

struct turn schedule_next(struct schedule *schedule, int64_t now_us)
{
	struct turn turn = {};
	int64_t most = -1;

	PORTS_EACH(port, schedule->ports) {
		int64_t own = urgency(schedule, port, now_us);

		if (own > most) {
			most = own;
			turn.port = port;
		}
	}
	if (!turn.port)
		return turn;

	struct port_wants *wants = port_state(turn.port, &wants_type);
	struct optic_times *optic = states_get(&turn.port->optic->states, &times_type);

	turn.for_snapshot = wants->snapshot;
	grant(schedule, wants, optic, now_us, &turn);
	turn.reuse_since_us =
		!turn.for_snapshot && port_shares_optic(turn.port) ? schedule->round_us : NEVER;
	if (turn.within_budget)
		optic->tried_us = now_us;
	if (!turn.for_snapshot && turn.may_count)
		wants->counted_us = now_us;
	if (!turn.for_snapshot)
		wants->refused = !turn.may_count ||
				 (!turn.within_budget && optic->tried_us < schedule->round_us &&
				  now_us >= optic->rest_until_us);
	wants->sample &= turn.for_snapshot;
	wants->snapshot = false;
	return turn;
}

void schedule_charge(struct schedule *schedule, int64_t held_us, int64_t boot_us)
{
	if (boot_us < schedule->started_us)
		return;
	schedule->credit_us -= held_us;
	schedule->spent_us += held_us;
}

void schedule_charge_requests(struct schedule *schedule, const struct port *port, int64_t took_us,
			      int64_t boot_us)
{
	schedule_charge(schedule, MIN(took_us, SLOW), boot_us);
	schedule->counting_credit_us -= MIN(took_us, SLOW);
	if (!port || !took_us)
		return;

	struct port_wants *wants = port_state(port, &wants_type);
	double rest_us = 2 * (double)took_us / schedule->ports->config->read_budget;

	if (took_us > SLOW && wants->was_slow)
		wants->rest_until_us = boot_us + took_us + (int64_t)fmin(rest_us, LONGEST_REST);
	wants->was_slow = took_us > SLOW;
}

/* An optic that hangs must leave half of the budget to the others. */
void schedule_rest(const struct schedule *schedule, struct optic *optic, int64_t held_us,
		   int64_t now_us)
{
	struct optic_times *times = states_get(&optic->states, &times_type);

	times->rest_until_us =
		now_us + (int64_t)(2 * (double)held_us / schedule->ports->config->read_budget);
}

double schedule_share_used(const struct schedule *schedule, int64_t now_us)
{
	return (double)schedule->spent_us / (double)(now_us - schedule->started_us);
}
