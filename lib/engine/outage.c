// SPDX-License-Identifier: GPL-2.0-or-later
/* How long the link will be down: a mixture of what each suspected cause usually takes, and of this
 * host's earlier outages with such a cause, given that it has lasted so far. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

/* The defaults weigh as much as so many outages of this host. */
#define DEFAULTS_WEIGHT 4.0
/* Standard deviations of the logarithm of a length. */
#define SELF_HEALING_SPREAD 1.0
#define REPAIR_SPREAD 1.3
#define KERNEL_SPREAD 0.3
#define REPAIR_SECONDS 7200.0
/* One storm must not fill the history. */
#define MOST_PER_INCIDENT 8

struct model {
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
static double survival(const struct model *model, double log_seconds)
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

static double seconds_at(const struct model *model, double from, double chance)
{
	double low = from, high = from + 25;

	for (int step = 0; step < 14; step++)
		*(survival(model, (low + high) / 2) > chance ? &low : &high) = (low + high) / 2;
	return round_significant(exp(high), 3);
}

json_t *outage_describe(const struct engine *engine, const struct port_state *port)
{
	const struct outage_history *history = engine->outages;
	const struct verdict *verdict = &port->incident.verdict;
	double elapsed = (double)(engine->now - port->link.changed_at) / SECOND;
	double timeout = (double)engine->policy.job_timeout_us / SECOND;
	struct model model = { .causes = verdict->causes };
	json_t *body = must(json_object());

	for (size_t i = 0; i < MIN(history->count, OUTAGE_HISTORY); i++)
		if (!model.causes || history->entries[i].causes & model.causes)
			model.log_seconds[model.count++] = history->entries[i].log_seconds;

	double from = log(fmax(elapsed, 1e-4)), left = fmax(survival(&model, from), 1e-300);
	double chance = timeout > elapsed ? 1 - survival(&model, log(timeout)) / left : 0;

	json_put_text(body, "incident", port->incident.id);
	json_put_text(body, "cause", json_get_text(port->incident.told, "cause"));
	json_put_number(body, "elapsed_s", round(elapsed * 1000) / 1000);
	json_put_number(body, "median_s", seconds_at(&model, from, left / 2));
	json_put_number(body, "p95_s", seconds_at(&model, from, left / 20));
	json_put_number(body, "timeout_s", timeout);
	json_put_number(body, "chance_within_timeout", round(CLAMP(chance, 0, 1) * 100) / 100);
	json_put_text(body, "basis", model.count ? "history" : "defaults");
	json_put_integer(body, "observed", (int64_t)model.count);
	return body;
}

void outage_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record, int64_t at)
{
	struct outage_history *history = engine->outages;
	const char *timing = json_get_text(record->body, "timing");

	if (record->type != RECORD_LINK_UP || !port->outage.lasts)
		return;

	double seconds = (double)(at - port->outage.down_at) / SECOND;

	port->outage.lasts = false;
	if (seconds > 0 && port->incident.flaps <= MOST_PER_INCIDENT &&
	    !text_equal(timing, "counter"))
		history->entries[history->count++ % OUTAGE_HISTORY] =
			(struct past_outage){ log(seconds), port->incident.verdict.causes };
}

void outage_update(const struct engine *engine, struct port_state *port)
{
	struct outage *outage = &port->outage;
	uint32_t causes = port->incident.verdict.causes;

	/* A planned down that was never ended has no cause to go by. */
	if (!link_is_failed(&port->link) || !port->incident.open) {
		outage->lasts = false;
		return;
	}
	if (!outage->lasts || outage->down_at != port->link.changed_at) {
		outage->lasts = true;
		outage->down_at = port->link.changed_at;
		/* A storm gets one estimate a second. */
		outage->due_at = MAX(engine->now, outage->told_at + SECOND);
	} else if (causes != outage->causes && outage->told_at >= outage->down_at) {
		outage->due_at = engine->now;
	}

	if (engine->now >= outage->due_at) {
		int64_t elapsed = engine->now - outage->down_at,
			timeout = engine->policy.job_timeout_us;
		int64_t next = MAX(3 * elapsed, 3 * SECOND);

		outage->due_at = outage->down_at + (elapsed < timeout ? MIN(next, timeout) : next);
		outage->told_at = engine->now;
		outage->causes = causes;
		if (!engine->recalling) {
			struct record *record = derived_new(engine, port, RECORD_OUTAGE);

			json_object_update_new(record->body, outage_describe(engine, port));
			derived_emit(engine, record);
		}
	}
	wake_at(engine, port, outage->due_at);
}
