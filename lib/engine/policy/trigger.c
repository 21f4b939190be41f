// SPDX-License-Identifier: GPL-2.0-or-later
/* How near a port is to each kind of trigger. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

static void set_truth(const struct engine_context *context, struct rule_state *state, bool is_true)
{
	if (is_true && !state->is_true)
		state->true_since = context->now;
	state->is_true = is_true;
}

void trigger_on_sample(const struct engine_context *context, struct port_policy *port,
		       const struct reading *reading)
{
	for (size_t index = 0; index < context->policy.rule_count; index++) {
		const struct comparison *comparison = &context->policy.rules[index].comparison;
		enum metric metric = comparison->metric;
		double sign = comparison->above ? 1 : -1, worst = NAN;
		struct rule_state *state = &port->rules[index];
		lane_set past = 0;

		if (context->policy.rules[index].trigger != TRIGGER_METRIC ||
		    !reading->length[metric])
			continue;

		lane_set lanes = port->link->track.up || !metric_is_array(metric)
					 ? lanes_at_work(port->signals, reading, metric)
					 : 0;

		for (unsigned i = 0; i < reading->length[metric]; i++) {
			double value = metric_is_counter(metric)
					       ? port->signals->errors.rate[metric]
					       : reading_get(reading, metric, i);

			if (!lanes_have(lanes, i) || isnan(value))
				continue;
			worst = sign * fmax(sign * worst, sign * value);
			if (sign * value > sign * comparison->limit ||
			    (comparison->inclusive && value == comparison->limit))
				past |= lane_bit(i);
		}
		/* An outage neither proves nor clears anything. */
		if (isnan(worst))
			continue;
		state->value = (maybe_number)KNOWN(worst);
		state->lanes = metric_table[metric].scope == SCOPE_MEDIA_LANE ? past : 0;
		set_truth(context, state, past);
	}
}

/* A rule on health does not see itself, or others like it: it would never cease to hold. */
static enum health health_by_others(const struct engine_context *context,
				    const struct port_policy *port)
{
	enum health health = port->signals->findings.health;

	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (port->rules[i].holds && context->policy.rules[i].trigger != TRIGGER_HEALTH)
			health = MAX(health,
				     port->rules[i].draining ? HEALTH_CRITICAL : HEALTH_WARNING);
	return health;
}

void trigger_observe(const struct engine_context *context, struct port_policy *port, size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	uint32_t causes = port->diagnosis->incident.verdict.causes;
	struct rule_state *state = &port->rules[index];

	if (rule->trigger == TRIGGER_HEALTH)
		set_truth(context, state, health_by_others(context, port) >= rule->threshold);
	else if (rule->trigger == TRIGGER_VERDICT)
		set_truth(context, state,
			  causes && !(causes & ~rule->threshold) &&
				  incident_is_current(port->diagnosis) &&
				  port->diagnosis->incident.last_at > state->cleared_at);
}

struct trigger_count {
	double total;
	int64_t oldest, latest;
	lane_set lanes;
};

static struct trigger_count count_of(const struct engine_context *context,
				     const struct port_policy *port, size_t index, bool with_grace)
{
	const struct rule *rule = &context->policy.rules[index];
	const tally *counted = rule->trigger == TRIGGER_EPISODES ? &port->link->episodes
			       : rule->trigger == TRIGGER_LOSSY_MINUTES
				       ? &port->signals->lossy_minutes
				       : &port->link->flaps;
	bool fades = rule->trigger == TRIGGER_PENALTY;
	int64_t from = MAX(context->now - (fades ? 30 : 1) * rule->window_us + 1,
			   port->rules[index].counts_from);
	struct trigger_count count = { .oldest = NEVER, .latest = LONG_AGO };
	const struct tally_entry *entry;

	for (size_t age = 0; (entry = tally_back(counted, age)) && entry->at >= from; age++) {
		if ((entry->in_grace && !with_grace) ||
		    (rule->trigger == TRIGGER_LANE_FLAPS &&
		     (!entry->lanes || entry->lanes == lanes_in_use(port->signals))))
			continue;
		count.total += entry->count *
			       (fades ? PENALTY_PER_DOWN * exp2((double)(entry->at - context->now) /
								(double)rule->window_us)
				      : 1);
		count.oldest = entry->at;
		count.latest = MAX(count.latest, entry->at);
		count.lanes |= entry->lanes;
	}
	if (rule->trigger == TRIGGER_LANE_FLAPS && count.lanes == lanes_in_use(port->signals))
		count.total = 0;
	return count;
}

static struct measure measure_count(const struct engine_context *context,
				    const struct port_policy *port, size_t index, bool with_grace)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];
	struct trigger_count count = count_of(context, port, index, with_grace);
	struct measure measure = { .progress = count.total / (double)rule->threshold,
				   .fault_at = count.latest,
				   .changes_at = NEVER,
				   .lanes = count.lanes };

	if (rule->trigger == TRIGGER_PENALTY && count.total > (double)rule->release) {
		measure.holds = measure.progress >= 1 || state->triggered;
		measure.changes_at = context->now + MILLISECOND +
				     llround(log2(count.total / (double)rule->release) *
					     (double)rule->window_us);
	} else if (measure.progress >= 1) {
		measure.holds = true;
		measure.changes_at = count.oldest + rule->window_us;
	} else if (rule->trigger == TRIGGER_EPISODES && state->triggered && rule->threshold == 1) {
		/* An episode is dated by its start, but lasts while the link keeps bouncing. */
		measure.fault_at = port->link->last_flap_at;
		measure.changes_at = measure.fault_at + rule->window_us;
		measure.holds = context->now < measure.changes_at;
	}
	measure.holds &= measure.fault_at > state->cleared_at;
	return measure;
}

static struct measure measure_outage(const struct engine_context *context,
				     const struct port_policy *port, size_t index, bool with_grace)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];
	const struct link *link = port->link;
	int64_t since = MAX(link->track.changed_at, MAX(state->counts_from, state->cleared_at));
	struct measure measure = { .changes_at = NEVER, .fault_at = LONG_AGO };

	if (state->holds) {
		measure.changes_at =
			link->track.up ? link->track.changed_at + rule->window_us : NEVER;
		measure.progress = 1;
	} else if (track_is_failed(&link->track) &&
		   !(link->track.absent && state->cleared_at > link->track.changed_at)) {
		measure.changes_at = MAX(since + rule->threshold, context->caught_up_at);
		if (!with_grace && context->policy.grace_us)
			measure.changes_at = MAX(measure.changes_at, link->grace_until);
		measure.progress = (double)(context->now - since) / (double)rule->threshold;
	}
	measure.holds = state->holds == (context->now < measure.changes_at);
	return measure;
}

struct measure trigger_measure(const struct engine_context *context, const struct port_policy *port,
			       size_t index, bool with_grace)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];

	if (rule->trigger < TRIGGER_DOWN)
		return measure_count(context, port, index, with_grace);
	if (rule->trigger == TRIGGER_DOWN)
		return measure_outage(context, port, index, with_grace);
	if (!state->is_true)
		return (struct measure){ .changes_at = NEVER, .fault_at = LONG_AGO };

	int64_t due = state->true_since + rule->window_us;

	if (!with_grace && context->policy.grace_us && !state->triggered)
		due = MAX(due, port->link->grace_until);
	return (struct measure){
		.holds = context->now >= due,
		.progress = (double)(context->now - state->true_since + 1) /
			    (double)(rule->window_us + 1),
		.fault_at = context->now,
		.changes_at = due,
		.lanes = state->lanes,
	};
}

static void describe_count(const struct engine_context *context, const struct port_policy *port,
			   size_t index, struct finding_text *out)
{
	const struct rule *rule = &context->policy.rules[index];
	struct trigger_count count = count_of(context, port, index, true);
	bool lasting = rule->trigger == TRIGGER_EPISODES && port->rules[index].triggered;
	double total = fmax(count.total, lasting);
	const char *plural = text_plural(total);

	if (rule->trigger == TRIGGER_PENALTY) {
		TEXT_APPEND(out->text, "a damping penalty of %.0f", total);
		return;
	}
	if (rule->trigger == TRIGGER_EPISODES)
		TEXT_APPEND(out->text, "%.0f episode%s of flapping", total, plural);
	else if (rule->trigger == TRIGGER_LOSSY_MINUTES)
		TEXT_APPEND(out->text, "%.0f minute%s with uncorrectable blocks", total, plural);
	else
		TEXT_APPEND(out->text, "%.0f flap%s", total, plural);
	TEXT_APPEND(out->text, " in %s", duration_format(rule->window_us).text);
	if (rule->trigger == TRIGGER_LANE_FLAPS)
		TEXT_APPEND(out->text, ", blamed on %s",
			    total ? text_lanes(count.lanes).text : "some lanes only");
}

static void describe_metric(const struct rule *rule, const struct rule_state *state,
			    struct finding_text *out)
{
	enum metric metric = rule->comparison.metric;

	if (!state->value.known)
		TEXT_APPEND(out->text, "%s has not been read", metric_table[metric].label);
	else if (metric_is_counter(metric))
		TEXT_APPEND(out->text, "%s: %.3g a second", metric_table[metric].label,
			    state->value.value);
	else
		TEXT_APPEND(out->text, "%s is %s", metric_table[metric].label,
			    metric_format_with_unit(metric, state->value.value).text);
	if (state->lanes)
		TEXT_APPEND(out->text, " on %s", text_lanes(state->lanes).text);
}

struct finding_text trigger_describe(const struct engine_context *context,
				     const struct port_policy *port, size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];
	const struct incident_record *incident = incident_current(port->diagnosis);
	struct finding_text out = { "" };

	if (rule->trigger < TRIGGER_DOWN)
		describe_count(context, port, index, &out);
	else if (rule->trigger == TRIGGER_DOWN && state->holds)
		TEXT_APPEND(out.text, "down for %s or more",
			    duration_format(state->outage_us).text);
	else if (rule->trigger == TRIGGER_DOWN && track_is_failed(&port->link->track))
		TEXT_APPEND(out.text, "down for %s",
			    duration_format(context->now - port->link->track.changed_at).text);
	else if (rule->trigger == TRIGGER_DOWN)
		TEXT_APPEND(out.text, "no outage");
	else if (rule->trigger == TRIGGER_HEALTH)
		TEXT_APPEND(
			out.text, "health is %s",
			code_name(&health_codes, MAX(health_by_others(context, port), HEALTH_OK)));
	else if (rule->trigger == TRIGGER_VERDICT)
		TEXT_APPEND(out.text, "the verdict is %s",
			    incident ? incident->summary ?: "open" : "none");
	else
		describe_metric(rule, state, &out);

	if (rule->trigger > TRIGGER_DOWN && state->is_true && context->now > state->true_since)
		TEXT_APPEND(
			out.text, ", for %s",
			duration_format((context->now - state->true_since) / SECOND * SECOND).text);
	return out;
}
