// SPDX-License-Identifier: GPL-2.0-or-later
/* How near a port is to each kind of trigger. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

/* One condition of a rule, on one port. */
struct term {
	const struct rule *rule;
	const struct condition *condition;
	const struct rule_state *state;
	const struct truth *truth;
};

static struct term term_of(const struct engine_context *context, const struct port_policy *port,
			   size_t index, size_t number)
{
	const struct rule *rule = &context->policy.rules[index];

	return (struct term){ rule, &rule->conditions[number], &port->rules[index],
			      &port->rules[index].truths[number] };
}

static void set_truth(const struct engine_context *context, struct truth *truth, bool is_true)
{
	if (is_true && !truth->is_true)
		truth->since = context->now;
	truth->is_true = is_true;
}

static bool is_past(const struct comparison *comparison, double value)
{
	return (comparison->above ? value > comparison->limit : value < comparison->limit) ||
	       (comparison->inclusive && value == comparison->limit);
}

static void follow_metric(const struct engine_context *context, const struct port_policy *port,
			  const struct comparison *comparison, const struct reading *reading,
			  struct truth *truth)
{
	enum metric metric = comparison->metric;
	double sign = comparison->above ? 1 : -1, worst = NAN;
	lane_set past = 0, lanes = port->link->track.up || !metric_is_array(metric)
					   ? lanes_at_work(port->signals, reading, metric)
					   : 0;

	if (metric_is_from_optic(metric) && !signals_trust(port->signals, reading))
		return;
	for (unsigned i = 0; i < reading->length[metric]; i++) {
		double value = metric_is_counter(metric) ? port->signals->errors.rate[metric]
							 : reading_get(reading, metric, i);

		if (!lanes_have(lanes, i) || isnan(value))
			continue;
		worst = sign * fmax(sign * worst, sign * value);
		past |= is_past(comparison, value) ? lane_bit(i) : 0;
	}
	/* An outage neither proves nor clears anything. */
	if (isnan(worst))
		return;
	truth->value = (maybe_number)KNOWN(worst);
	truth->lanes = metric_table[metric].scope == SCOPE_MEDIA_LANE ? past : 0;
	set_truth(context, truth, past);
}

static void follow_spread(const struct engine_context *context, const struct port_policy *port,
			  const struct comparison *comparison, const struct reading *reading,
			  struct truth *truth)
{
	struct outlier found = audit_spread(port->signals, reading, comparison->limit);

	if (!port->link->track.up || isnan(found.score))
		return;
	set_truth(context, truth, is_past(comparison, found.gap));
	truth->value = (maybe_number)KNOWN(found.gap);
	truth->lanes = truth->is_true ? found.lanes : 0;
}

void trigger_on_sample(const struct engine_context *context, struct port_policy *port,
		       const struct reading *reading)
{
	for (size_t index = 0; index < context->policy.rule_count; index++) {
		const struct rule *rule = &context->policy.rules[index];

		for (size_t i = 0; i < rule->condition_count; i++) {
			const struct comparison *comparison = &rule->conditions[i].comparison;
			struct truth *truth = &port->rules[index].truths[i];

			if (rule->conditions[i].trigger == TRIGGER_METRIC)
				follow_metric(context, port, comparison, reading, truth);
			else if (rule->conditions[i].trigger == TRIGGER_LANE_SPREAD)
				follow_spread(context, port, comparison, reading, truth);
		}
	}
}

/* A rule on health does not see itself, or others like it: it would never cease to hold. Nor does
 * it see what a rule has done to the port. */
static enum health health_by_others(const struct engine_context *context,
				    const struct port_policy *port)
{
	const struct presence *presence = &port->link->presence;
	enum health health = port->signals->findings.health;

	if (((presence->missing && context->now >= presence->due_at) ||
	     context->now >= setup_stalled_from(context, port->link)) &&
	    !link_maintenance(port->link, context->now))
		return HEALTH_CRITICAL;
	if (!port->state.degraded && !port_is_unused(port))
		health = MAX(health, capacity_health(context, port));
	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (port->rules[i].holds && !rule_only_notifies(&context->policy.rules[i]) &&
		    !rule_has(&context->policy.rules[i], TRIGGER_HEALTH, TRIGGER_HEALTH))
			health = MAX(health,
				     port->rules[i].draining ? HEALTH_CRITICAL : HEALTH_WARNING);
	return health;
}

static void follow_capacity(const struct engine_context *context, const struct port_policy *port,
			    const struct comparison *comparison, struct truth *truth)
{
	double capacity = (double)capacity_when_up(context, port);

	truth->value = (maybe_number){ capacity, capacity >= 0 && !port_is_unused(port) };
	if (comparison->is_share)
		capacity = 100 * capacity / fmax((double)capacity_expected(context, port), 1);
	set_truth(context, truth, truth->value.known && is_past(comparison, capacity));
}

/* It goes by the finding, which one odd reading does not make. */
static void follow_light_loss(const struct engine_context *context, const struct port_policy *port,
			      const struct comparison *comparison, struct truth *truth)
{
	const struct drift *drift = &port->signals->drifts[SIGNAL_RX];
	double loss = drift->holds ? fmax(-drift->latest.change, 0) : 0;

	set_truth(context, truth, is_past(comparison, loss));
	truth->value = (maybe_number){ loss, port->signals->latest };
	truth->lanes = truth->is_true ? drift->latest.lanes : 0;
}

void trigger_observe(const struct engine_context *context, struct port_policy *port, size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct incident *incident = &port->diagnosis->incident;
	struct rule_state *state = &port->rules[index];

	for (size_t i = 0; i < rule->condition_count; i++) {
		const struct condition *condition = &rule->conditions[i];
		struct truth *truth = &state->truths[i];

		if (condition->trigger == TRIGGER_HEALTH)
			set_truth(context, truth,
				  health_by_others(context, port) >= condition->threshold);
		else if (condition->trigger == TRIGGER_CAPACITY)
			follow_capacity(context, port, &condition->comparison, truth);
		else if (condition->trigger == TRIGGER_LIGHT_LOSS)
			follow_light_loss(context, port, &condition->comparison, truth);
		else if (condition->trigger == TRIGGER_VERDICT ||
			 condition->trigger == TRIGGER_SIDE)
			/* Beside a count, it is about the flaps that were counted, and lasts as
			 * they do. */
			set_truth(context, truth,
				  verdict_is_among(&incident->verdict, condition->threshold) &&
					  (incident_is_current(port->diagnosis) ||
					   (rule_trigger(rule) <= TRIGGER_DOWN &&
					    !incident->planned)) &&
					  incident->last_at > state->cleared_at);
	}
}

struct trigger_count {
	double total, undecided;
	int64_t oldest, latest;
	lane_set lanes;
};

/* A warning harms nothing, so it also goes by episodes that may not be the link's own. */
static bool counts_episode(const struct term *term, const struct tally_entry *episode)
{
	return episode->blame == BLAME_LINK ||
	       (episode->blame == BLAME_COMMON_CAUSE && term->rule->actions[0] == ACTION_WARN);
}

static struct trigger_count count_of(const struct engine_context *context,
				     const struct port_policy *port, const struct term *term,
				     bool with_grace)
{
	enum trigger trigger = term->condition->trigger;
	const tally *counted = trigger == TRIGGER_EPISODES	  ? &port->link->episodes
			       : trigger == TRIGGER_LOSSY_MINUTES ? &port->signals->lossy_minutes
								  : &port->link->flaps;
	bool fades = trigger == TRIGGER_PENALTY;
	int64_t window = term->rule->window_us;
	int64_t from = MAX(context->now - (fades ? 30 : 1) * window + 1, term->state->counts_from);
	struct trigger_count count = { .oldest = NEVER, .latest = LONG_AGO };
	const struct tally_entry *entry;

	for (size_t age = 0; (entry = tally_back(counted, age)) && entry->at >= from; age++) {
		if ((entry->in_grace && !with_grace) ||
		    (trigger == TRIGGER_EPISODES && !counts_episode(term, entry)) ||
		    (trigger == TRIGGER_LANE_FLAPS &&
		     (!entry->lanes || entry->lanes == lanes_in_use(port->signals))))
			continue;
		if (trigger == TRIGGER_EPISODES && !age && term->rule->actions[0] != ACTION_WARN &&
		    context->now < port->link->undecided_until) {
			count.undecided++;
			continue;
		}
		count.total += entry->count *
			       (fades ? PENALTY_PER_DOWN * exp2((double)(entry->at - context->now) /
								(double)window)
				      : 1);
		count.oldest = entry->at;
		count.latest = MAX(count.latest, entry->at);
		count.lanes |= entry->lanes;
	}
	if (trigger == TRIGGER_LANE_FLAPS && count.lanes == lanes_in_use(port->signals))
		count.total = 0;
	return count;
}

/* A flood of errors can fill its counter in less time than a drain takes to count its minutes. */
static bool is_flooded(const struct engine_context *context, const struct port_policy *port,
		       const struct term *term)
{
	return term->condition->trigger == TRIGGER_LOSSY_MINUTES &&
	       term->rule->actions[0] == ACTION_DRAIN &&
	       ib_errors_are_severe(&port->signals->ib, context->now);
}

static struct measure measure_count(const struct engine_context *context,
				    const struct port_policy *port, const struct term *term,
				    bool with_grace)
{
	const struct rule *rule = term->rule;
	enum trigger trigger = term->condition->trigger;
	double threshold = (double)term->condition->threshold;
	struct trigger_count count = count_of(context, port, term, with_grace);
	struct measure measure = { .progress = count.total / threshold,
				   .fault_at = count.latest,
				   .changes_at = NEVER,
				   .lanes = count.lanes };

	if (trigger == TRIGGER_PENALTY && count.total > (double)rule->release) {
		measure.holds = measure.progress >= 1 || term->state->triggered;
		measure.changes_at = context->now + MILLISECOND +
				     llround(log2(count.total / (double)rule->release) *
					     (double)rule->window_us);
	} else if (measure.progress >= 1 || (count.total && is_flooded(context, port, term))) {
		measure.holds = true;
		measure.changes_at = count.oldest + rule->window_us;
	} else if (trigger == TRIGGER_EPISODES && term->state->triggered && threshold == 1) {
		/* An episode is dated by its start, but lasts while the link keeps bouncing. */
		measure.fault_at = link_last_own_flap(port->link);
		measure.changes_at = measure.fault_at + rule->window_us;
		measure.holds = context->now < measure.changes_at;
	}
	measure.holds &= measure.fault_at > term->state->cleared_at;
	measure.undecided = !measure.holds && count.undecided && count.total + 1 >= threshold;
	if (count.undecided)
		measure.changes_at = MIN(measure.changes_at, port->link->undecided_until);
	return measure;
}

static struct measure measure_outage(const struct engine_context *context,
				     const struct port_policy *port, const struct term *term,
				     bool with_grace)
{
	const struct rule_state *state = term->state;
	const struct link *link = port->link;
	int64_t since = MAX(link->track.changed_at, MAX(state->counts_from, state->cleared_at));
	int64_t threshold = term->condition->threshold;
	struct measure measure = { .changes_at = NEVER, .fault_at = LONG_AGO };

	if (state->holds) {
		measure.changes_at =
			link->track.up ? link->track.changed_at + term->rule->window_us : NEVER;
		measure.progress = 1;
	} else if (track_is_failed(&link->track) &&
		   !(link->track.absent && state->cleared_at > link->track.changed_at)) {
		measure.changes_at = MAX(since + threshold, context->caught_up_at);
		if (!with_grace && context->policy.grace_us)
			measure.changes_at = MAX(measure.changes_at, link->grace_until);
		measure.progress = (double)(context->now - since) / (double)threshold;
	}
	measure.holds = state->holds == (context->now < measure.changes_at);
	return measure;
}

static struct measure measure_term(const struct engine_context *context,
				   const struct port_policy *port, const struct term *term,
				   bool with_grace)
{
	if (term->condition->trigger < TRIGGER_DOWN)
		return measure_count(context, port, term, with_grace);
	if (term->condition->trigger == TRIGGER_DOWN)
		return measure_outage(context, port, term, with_grace);
	if (!term->truth->is_true)
		return (struct measure){ .changes_at = NEVER, .fault_at = LONG_AGO };

	int64_t due = term->truth->since + term->rule->for_us;

	if (!with_grace && context->policy.grace_us && !term->state->triggered)
		due = MAX(due, port->link->grace_until);
	return (struct measure){
		.holds = context->now >= due,
		.progress = (double)(context->now - term->truth->since + 1) /
			    (double)(term->rule->for_us + 1),
		.fault_at = context->now,
		.changes_at = due,
		.lanes = term->truth->lanes,
	};
}

struct measure trigger_measure(const struct engine_context *context, const struct port_policy *port,
			       size_t index, bool with_grace)
{
	struct term term = term_of(context, port, index, 0);
	struct measure all = measure_term(context, port, &term, with_grace);

	for (size_t i = 1; i < term.rule->condition_count; i++) {
		term = term_of(context, port, index, i);

		struct measure one = measure_term(context, port, &term, with_grace);

		all.undecided = (all.holds || all.undecided) && (one.holds || one.undecided) &&
				!(all.holds && one.holds);
		all.holds &= one.holds;
		all.progress = fmin(all.progress, one.progress);
		all.lanes = all.lanes ?: one.lanes;
		if (one.changes_at > context->now &&
		    (all.changes_at <= context->now || one.changes_at < all.changes_at))
			all.changes_at = one.changes_at;
	}
	return all;
}

static void describe_count(const struct engine_context *context, const struct port_policy *port,
			   const struct term *term, struct finding_text *out)
{
	enum trigger trigger = term->condition->trigger;
	struct trigger_count count = count_of(context, port, term, true);
	double total = fmax(count.total, trigger == TRIGGER_EPISODES && term->state->triggered);
	const char *plural = text_plural(total);

	if (trigger == TRIGGER_PENALTY) {
		TEXT_APPEND(out->text, "a damping penalty of %.0f", total);
		return;
	}
	if (is_flooded(context, port, term) && total < (double)term->condition->threshold) {
		TEXT_APPEND(out->text, "more errors than InfiniBand allows");
		return;
	}
	if (trigger == TRIGGER_EPISODES)
		TEXT_APPEND(out->text, "%.0f episode%s of flapping", total, plural);
	else if (trigger == TRIGGER_LOSSY_MINUTES)
		TEXT_APPEND(out->text, "%.0f minute%s with %s", total, plural,
			    port->signals->errors.loss_metric == METRIC_FEC_LOST
				    ? "uncorrectable blocks"
				    : "lost frames");
	else
		TEXT_APPEND(out->text, "%s%.0f flap%s",
			    port->link->flaps.count == RULE_MAX_COUNT &&
					    count.oldest == port->link->flaps.items[0].at
				    ? "at least "
				    : "",
			    total, plural);
	TEXT_APPEND(out->text, " in %s", duration_format(term->rule->window_us).text);
	if (trigger == TRIGGER_LANE_FLAPS)
		TEXT_APPEND(out->text, ", blamed on %s",
			    total ? text_lanes(count.lanes).text : "some lanes only");
}

static void describe_outage(const struct engine_context *context, const struct port_policy *port,
			    const struct rule_state *state, struct finding_text *out)
{
	if (state->holds)
		TEXT_APPEND(out->text, "down for %s or more",
			    duration_format(state->outage_us).text);
	else if (track_is_failed(&port->link->track))
		TEXT_APPEND(out->text, "down for %s",
			    duration_format(context->now - port->link->track.changed_at).text);
	else
		TEXT_APPEND(out->text, "no outage");
}

static void describe_value(const struct engine_context *context, const struct port_policy *port,
			   const struct term *term, struct finding_text *out)
{
	enum trigger trigger = term->condition->trigger;
	enum metric metric = term->condition->comparison.metric;
	const char *label = trigger == TRIGGER_CAPACITY	     ? "the capacity"
			    : trigger == TRIGGER_LANE_SPREAD ? "the lane spread"
			    : trigger == TRIGGER_LIGHT_LOSS  ? "the loss of light"
							     : metric_table[metric].label;
	double value = term->truth->value.value;

	if (!term->truth->value.known)
		TEXT_APPEND(out->text, "%s has not been read", label);
	else if (trigger == TRIGGER_CAPACITY)
		TEXT_APPEND(out->text, "%s is %g of %gG", label, value / 1000,
			    (double)capacity_expected(context, port) / 1000);
	else if (trigger == TRIGGER_LANE_SPREAD || trigger == TRIGGER_LIGHT_LOSS)
		TEXT_APPEND(out->text, "%s is %.1f dB", label, value);
	else if (metric_is_counter(metric))
		TEXT_APPEND(out->text, "%s: %.3g a second", label, value);
	else
		TEXT_APPEND(out->text, "%s is %s", label,
			    metric_format_with_unit(metric, value).text);
	if (term->truth->lanes)
		TEXT_APPEND(out->text, " on %s", text_lanes(term->truth->lanes).text);
}

static void describe_term(const struct engine_context *context, const struct port_policy *port,
			  const struct term *term, struct finding_text *out)
{
	const struct incident_record *incident = term->truth->is_true
							 ? port->diagnosis->incident.last_published
							 : incident_current(port->diagnosis);
	enum trigger trigger = term->condition->trigger;

	if (trigger < TRIGGER_DOWN)
		describe_count(context, port, term, out);
	else if (trigger == TRIGGER_DOWN)
		describe_outage(context, port, term->state, out);
	else if (trigger == TRIGGER_HEALTH)
		TEXT_APPEND(
			out->text, "health is %s",
			code_name(&health_codes, MAX(health_by_others(context, port), HEALTH_OK)));
	else if (trigger == TRIGGER_VERDICT || trigger == TRIGGER_SIDE)
		TEXT_APPEND(out->text, "the verdict is %s",
			    incident ? incident->summary ?: "open" : "none");
	else
		describe_value(context, port, term, out);

	if (term->truth->is_true && context->now > term->truth->since)
		TEXT_APPEND(out->text, ", for %s",
			    duration_format((context->now - term->truth->since) / SECOND * SECOND)
				    .text);
}

struct finding_text trigger_describe(const struct engine_context *context,
				     const struct port_policy *port, size_t index)
{
	struct finding_text out = { "" };

	for (size_t i = 0; i < context->policy.rules[index].condition_count; i++) {
		struct term term = term_of(context, port, index, i);

		TEXT_APPEND(out.text, "%s", i ? ", and " : "");
		describe_term(context, port, &term, &out);
	}
	return out;
}
