// SPDX-License-Identifier: GPL-2.0-or-later
/* How long the link will be down: a mixture of what each suspected cause usually takes, and of this
 * host's earlier outages with such a cause, given that it has lasted so far. */
#include "engine/diagnosis/diagnosis.h"

/* The defaults weigh as much as so many outages of this host. */
#define DEFAULTS_WEIGHT 4.0
/* Standard deviations of the logarithm of a length. */
#define SELF_HEALING_SPREAD 1.0
#define REPAIR_SPREAD 1.3
#define KERNEL_SPREAD 0.3
#define REPAIR_SECONDS 7200.0
/* One storm must not fill the history. */
#define MOST_PER_INCIDENT 8

struct outage_model {
	uint32_t causes;
	double log_seconds[OUTAGE_HISTORY];
	size_t count;
};

static double tail_of(double log_seconds, double log_median, double spread)
{
	return erfc((log_seconds - log_median) / (spread * M_SQRT2)) / 2;
}

static double by_defaults(double log_seconds, double median_s, double share_lasting)
{
	return (1 - share_lasting) * tail_of(log_seconds, log(median_s), SELF_HEALING_SPREAD) +
	       share_lasting * tail_of(log_seconds, log(REPAIR_SECONDS), REPAIR_SPREAD);
}

/* The chance that an outage is longer. */
static double survival(const struct outage_model *model, double log_seconds)
{
	/* With no suspect, it is most often a link that retrains. */
	double sum = model->causes ? 0 : by_defaults(log_seconds, 3, 0.15);

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (model->causes >> cause & 1)
			sum += by_defaults(log_seconds, signatures[cause].outage_s,
					   signatures[cause].share_lasting) /
			       __builtin_popcount(model->causes);
	sum *= DEFAULTS_WEIGHT;
	for (size_t i = 0; i < model->count; i++)
		sum += tail_of(log_seconds, model->log_seconds[i], KERNEL_SPREAD);
	return sum / (DEFAULTS_WEIGHT + (double)model->count);
}

/* An estimate is good to a factor of two at best, so it is given as people would say it. */
static double rounded(double seconds, double least)
{
	static const double marks[] = { 0.1, 0.2,  0.5,	 1,    2,     3,     5,	    10,
					20,  30,   45,	 60,   120,   180,   300,   600,
					900, 1800, 3600, 7200, 10800, 21600, 43200, 86400 };

	for (size_t i = 0; i + 1 < ARRAY_SIZE(marks); i++)
		if (marks[i] > least && seconds * seconds < marks[i] * marks[i + 1])
			return marks[i];
	return 86400 * ceil(seconds / 86400);
}

static double seconds_at(const struct outage_model *model, double from, double chance)
{
	double low = from, high = from + 25;

	for (int step = 0; step < 14; step++)
		*(survival(model, (low + high) / 2) > chance ? &low : &high) = (low + high) / 2;
	return rounded(exp(high), exp(from));
}

struct outage_record outage_estimate(const struct engine_context *context,
				     const struct diagnosis *port)
{
	const struct incident *incident = &port->incident;
	const struct diagnoses *all = port->all;
	double elapsed = (double)(context->now - port->link->track.changed_at) / SECOND;
	double timeout = (double)context->policy.job_timeout_us / SECOND;
	struct outage_model model = { .causes = incident->verdict.causes };

	for (size_t i = 0; i < MIN(all->outage_count, OUTAGE_HISTORY); i++)
		if (!model.causes || all->outages[i].causes & model.causes)
			model.log_seconds[model.count++] = all->outages[i].log_seconds;

	double from = log(fmax(elapsed, 1e-4)), left = fmax(survival(&model, from), 1e-300);
	double chance = timeout > elapsed ? 1 - survival(&model, log(timeout)) / left : 0;

	return (struct outage_record){
		.incident = incident->id,
		.cause = incident->last_published ? incident->last_published->cause : NULL,
		.elapsed_s = KNOWN(round(elapsed * 1000) / 1000),
		.median_s = KNOWN(seconds_at(&model, from, left / 2)),
		.p95_s = KNOWN(seconds_at(&model, from, left / 20)),
		.timeout_s = KNOWN(timeout),
		.chance_within_timeout = KNOWN(round(CLAMP(chance, 0, 1) * 20) / 20),
		.basis = model.count ? "history" : "defaults",
		.observed = KNOWN((int64_t)model.count),
	};
}

void outage_on_link_up(struct diagnosis *port, enum timing timing, int64_t at)
{
	double seconds = (double)(at - port->outage.down_at) / SECOND;

	if (port->outage.lasts && seconds > 0 && port->incident.flaps <= MOST_PER_INCIDENT &&
	    timing != TIMING_COUNTER)
		port->all->outages[port->all->outage_count++ % OUTAGE_HISTORY] =
			(struct past_outage){ log(seconds), port->incident.verdict.causes };
	port->outage.lasts = false;
}

bool outage_follow(const struct engine_context *context, struct diagnosis *port)
{
	struct outage *outage = &port->outage;
	uint32_t causes = port->incident.verdict.causes;

	/* A planned down that was never ended has no cause to go by. */
	if (!track_is_failed(&port->link->track) || !port->incident.open) {
		outage->lasts = false;
		return false;
	}
	if (!outage->lasts || outage->down_at != port->link->track.changed_at) {
		outage->lasts = true;
		outage->down_at = port->link->track.changed_at;
		/* A storm gets one estimate a second. */
		outage->due_at = MAX(context->now, outage->published_at + SECOND);
	} else if (causes != outage->causes && outage->published_at >= outage->down_at) {
		outage->due_at = context->now;
	}

	bool due = context->now >= outage->due_at;

	if (due) {
		int64_t elapsed = context->now - outage->down_at,
			timeout = context->policy.job_timeout_us;
		int64_t next = MAX(3 * elapsed, 3 * SECOND);

		outage->due_at = outage->down_at + (elapsed < timeout ? MIN(next, timeout) : next);
		outage->published_at = context->now;
		outage->causes = causes;
	}
	wake_at(context, outage->due_at);
	return due;
}
