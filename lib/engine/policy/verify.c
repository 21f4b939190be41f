// SPDX-License-Identifier: GPL-2.0-or-later
/* A port watched for a set time, after a repair or as a burn-in, and each lane passed or failed. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

#define FEWEST_SAMPLES 3
#define LEAST_COVERAGE 0.8
/* A sample speaks for the time since the one before, up to the longest interval there is. */
#define SAMPLE_REACH (MINUTE + 5 * SECOND)

struct verification {
	char id[ID_SIZE];
	bool new_baseline, of_trial;
	int64_t since, until;
	char serial[72];
	int64_t flaps_before;
	int64_t excused_flaps; /* by a maintenance, which does not make the link good */

	struct mean {
		double sum;
		unsigned count;
	} levels[SIGNAL_COUNT][MAX_LANES], ber[GAUGE_NIC_BER + 1];
	unsigned samples, optic_samples;
	int64_t covered_us, sampled_at, longest_step;
	double lost_blocks;
	bool counted; /* the NIC has given an error counter */
	lane_set unlocked, faulty;
};

static double mean_of(const struct mean *mean)
{
	return mean->count ? mean->sum / mean->count : NAN;
}

static void add_to(struct mean *mean, double value)
{
	mean->sum += isnan(value) ? 0 : value;
	mean->count += !isnan(value);
}

static void add_levels(struct verification *verification, const struct reading *reading,
		       enum signal first, enum signal end)
{
	for (enum signal signal = first; signal < end; signal++)
		for (unsigned i = 0; i < reading->length[signal_table[signal].metric]; i++)
			add_to(&verification->levels[signal][i], signal_read(signal, reading, i));
}

static void add_sample(const struct engine_context *context, const struct port_policy *port,
		       struct verification *verification, const struct reading *reading)
{
	const struct error_rates *errors = &port->signals->errors;
	int64_t step = context->now - verification->sampled_at;

	verification->sampled_at = context->now;
	if (!port->link->track.up)
		return;
	/* What the first sample has counted or latched is from before. */
	if (verification->samples++) {
		verification->lost_blocks += fmax(errors->growth[METRIC_FEC_LOST], 0);
		for (int kind = 0; kind <= GAUGE_NIC_BER; kind++)
			if (errors->gauges[kind].fed && errors->gauges[kind].fed_at == context->now)
				add_to(&verification->ber[kind], errors->gauges[kind].latest);
	}
	verification->counted |=
		reading->length[METRIC_FEC_LOST] || reading->length[METRIC_FEC_BITS];
	if (step <= SAMPLE_REACH) {
		verification->covered_us += step;
		verification->longest_step = MAX(verification->longest_step, step);
	}
	if (!reading_has_optic(reading))
		return;
	if (verification->optic_samples++)
		verification->faulty |= reading->flags[FLAG_TX_FAULT] | reading->flags[FLAG_MPI];
	add_levels(verification, reading, 0, LOCAL_SIGNALS);
}

static void add_record(const struct engine_context *context, const struct port_policy *port,
		       struct verification *verification, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];

	if (record->type == RECORD_SAMPLE && reading)
		add_sample(context, port, verification, reading);
	else if (record->type == RECORD_LINK_DOWN && link_maintenance(port->link, context->now))
		verification->excused_flaps += record->link.planned ? 0 : record_count(record);
	else if (record->type == RECORD_SNAPSHOT && reading &&
		 (!port->link->track.planned || verification->excused_flaps))
		verification->unlocked |= reading->flags[FLAG_RX_LOS] | reading->flags[FLAG_RX_LOL];
	if (port->signals->far_is_new && port->link->track.up)
		add_levels(verification, &port->signals->far->reading, LOCAL_SIGNALS, SIGNAL_COUNT);
}

/* The far end's means go into a reading of their own. */
static void fill_means(const struct verification *verification, struct reading means[2])
{
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		for (unsigned i = 0; i < MAX_LANES; i++)
			if (verification->levels[signal][i].count)
				reading_set(
					&means[signal >= LOCAL_SIGNALS],
					signal_table[signal].metric, i,
					signal_value(signal,
						     mean_of(&verification->levels[signal][i])));
}

/* A failure for each finding on those lanes. */
static void judge_means(const struct port_policy *port, const struct verification *verification,
			const struct reading means[2], lane_set lanes, bool of_lanes,
			json_t *reasons)
{
	double celsius = reading_get(&means[0], METRIC_TEMPERATURE, 0);

	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		enum metric metric = signal_table[signal].metric;
		const struct reading *reading = &means[signal >= LOCAL_SIGNALS];
		const struct excess *known =
			signal < LOCAL_SIGNALS ? port->signals->thresholds.of[metric] : NULL;
		lane_set own = lanes & lanes_of(port->signals, metric);

		if (metric_is_array(metric) != of_lanes)
			continue;

		struct excess excess =
			known ? limits_exceeded(known, reading, metric, own) : (struct excess){};
		struct deviation all = deviation_of(port->signals, signal, reading,
						    lanes_of(port->signals, metric), celsius);
		struct deviation found = deviation_of(port->signals, signal, reading, own, celsius);

		if (excess.level > HEALTH_OK)
			json_add_text(reasons, "%s", excess_describe(&excess, metric).text);
		else if (!verification->new_baseline && all.score >= 1 && all.lanes & own)
			json_add_text(reasons, "%s", deviation_describe(signal, &found).text);
	}
}

static json_t *levels_of_lane(const struct reading *reading, unsigned lane)
{
	json_t *levels = must(json_object());

	for (int signal = 0; signal < LANE_SIGNALS; signal++) {
		double value = reading_get(reading, signal_table[signal].metric, lane);

		if (!isnan(value))
			json_put_number(levels, signal_table[signal].name,
					round_significant(value, 4));
	}
	return levels;
}

static json_t *lane_before(const struct port_policy *port, unsigned lane)
{
	CLEANUP(free) struct reading *baseline = must_calloc(1, sizeof(*baseline));

	if (port->diagnosis->incident.reading)
		return levels_of_lane(port->diagnosis->incident.reading, lane);
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		reading_set(baseline, signal_table[signal].metric, lane,
			    signal_value(signal,
					 baseline_level(&port->signals->baselines[signal], lane)));
	return levels_of_lane(baseline, lane);
}

static enum verify_result judge_lanes(const struct port_policy *port,
				      const struct verification *verification,
				      const struct reading means[2], bool enough, json_t *list)
{
	const struct reading *latest = port->signals->latest;
	lane_set lanes =
		latest ? lanes_in_use(port->signals) & lanes_first(latest->length[METRIC_RX_POWER])
		       : 0;
	enum verify_result worst = VERIFY_PASS;

	LANES_EACH(i, lanes) {
		json_t *reasons = must(json_array());

		judge_means(port, verification, means, lane_bit(i), true, reasons);
		if (lanes_have(verification->unlocked, i))
			json_add_text(reasons, "it lost its signal or its lock");
		if (lanes_have(verification->faulty, i))
			json_add_text(reasons,
				      "the module flagged a transmitter fault or reflections");

		enum verify_result result =
			json_array_size(reasons) ? VERIFY_FAIL
			: enough && verification->levels[SIGNAL_RX][i].count >= FEWEST_SAMPLES
				? VERIFY_PASS
				: VERIFY_NOT_ENOUGH_DATA;

		worst = MAX(worst, result);
		json_array_append_new(list,
				      json_pack("{si ss so so so}", "lane", i + 1, "result",
						code_name(&verify_result_codes, result), "reasons",
						reasons, "before", lane_before(port, i), "after",
						levels_of_lane(&means[0], i)));
	}
	return worst;
}

static void judge_link(const struct engine_context *context, const struct port_policy *port,
		       const struct verification *verification, json_t *reasons)
{
	int64_t flaps =
		port->link->flaps_total - verification->flaps_before + verification->excused_flaps;
	double limit = signals_ber_limits(context, port->signals).warning, ber = NAN;

	for (int kind = 0; kind <= GAUGE_NIC_BER; kind++)
		ber = fmax(ber, mean_of(&verification->ber[kind]));
	if (flaps > 0)
		json_add_text(reasons, "%" PRId64 " unplanned down%s", flaps,
			      text_plural((double)flaps));
	else if (!port->link->track.up && !link_is_closed(port->link) && !port->link->track.absent)
		json_add_text(reasons, "the link is down");
	if (verification->lost_blocks)
		json_add_text(reasons, "%.0f uncorrectable FEC block%s", verification->lost_blocks,
			      text_plural(verification->lost_blocks));
	if (ber >= limit)
		json_add_text(reasons, "pre-FEC BER is %.1e; it must be under %.0e", ber, limit);
	if (port->signals->fault)
		json_add_text(reasons, "the module reports a fault: %s",
			      port->signals->fault_words);
	if (port->signals->errors.tail.heavy)
		json_add_text(reasons, "%s", fec_tail_describe(&port->signals->errors.tail).text);
}

/* Why a pass would not be worth anything, or NULL. */
static const char *shortfall(const struct engine_context *context, const struct port_policy *port,
			     const struct verification *verification)
{
	int64_t length = verification->until - verification->since;
	int64_t tail = MIN(context->now - verification->sampled_at, verification->longest_step);

	if (context->now < verification->until)
		return "it ended early";
	if (!port->link->track.up)
		return "the port is down or gone";
	if (!text_equal(verification->serial, port->signals->optic.serial))
		return "the optic was changed meanwhile";
	if (verification->samples < FEWEST_SAMPLES ||
	    (double)(verification->covered_us + tail) < LEAST_COVERAGE * (double)length)
		return "too little of the time was sampled with the link up";
	if (port->signals->latest && verification->optic_samples < FEWEST_SAMPLES)
		return "the optic was read too seldom";
	return !port->signals->latest && !verification->counted
		       ? "neither an optic nor FEC counters can be read"
		       : NULL;
}

static void conclude(const struct engine_context *context, struct port_policy *port, size_t slot)
{
	CLEANUP(free) struct verification *verification = TAKE(port->verifications[slot]);
	CLEANUP(free) struct reading *means = must_calloc(2, sizeof(*means));
	struct transceiver module = identity_to_record(&port->signals->optic);
	const char *missing = shortfall(context, port, verification);
	CLEANUP(json_decref) json_t *reasons = must(json_array());
	CLEANUP(json_decref) json_t *lanes = must(json_array());

	fill_means(verification, means);
	judge_link(context, port, verification, reasons);
	judge_means(port, verification, means, 1, false, reasons);

	enum verify_result of_lanes = judge_lanes(port, verification, means, !missing, lanes);
	enum verify_result result =
		json_array_size(reasons)
			? VERIFY_FAIL
			: MAX(of_lanes, missing ? VERIFY_NOT_ENOUGH_DATA : VERIFY_PASS);

	if (result == VERIFY_NOT_ENOUGH_DATA)
		json_add_text(reasons, "%s", missing ?: "not every lane was read");
	else if (of_lanes == VERIFY_FAIL)
		json_add_text(reasons, "not every lane passed");
	PUBLISH(context, &port->link->origin, RECORD_VERIFICATION,
		.verification = { .id = verification->id,
				  .result = result,
				  .since = KNOWN(wall_time_of(context, verification->since)),
				  .of_trial = verification->of_trial,
				  .reasons = reasons,
				  .module = &module,
				  .lane_results = lanes });

	if (result == VERIFY_PASS) {
		signals_pin(context, port->signals, &means[0], &means[1]);
		recovery_on_pass(context, port);
	} else if (verification->of_trial) {
		recovery_on_failed_trial(context, port);
	}
}

void verify_begin(const struct engine_context *context, struct port_policy *port, const char *id,
		  int64_t length_us, bool new_baseline, bool of_trial)
{
	struct verification *verification = must_calloc(1, sizeof(*verification));
	size_t slot = 0;

	/* With no place free, the oldest gives way: its client has probably gone. */
	for (size_t i = 1; i < MAX_VERIFICATIONS && port->verifications[slot]; i++)
		if (!port->verifications[i] || port->verifications[slot]->of_trial ||
		    (!port->verifications[i]->of_trial &&
		     port->verifications[i]->since < port->verifications[slot]->since))
			slot = i;
	if (port->verifications[slot])
		conclude(context, port, slot);

	*verification = (struct verification){ .new_baseline = new_baseline,
					       .of_trial = of_trial,
					       .since = context->now,
					       .sampled_at = context->now,
					       .until = context->now + length_us,
					       .flaps_before = port->link->flaps_total };
	TEXT_COPY(verification->id, id);
	if (!verification->id[0])
		context_make_id(context, &port->link->origin, "verify", verification->id);
	TEXT_COPY(verification->serial, port->signals->optic.serial);
	port->verifications[slot] = verification;
	wake_at(context, verification->until);
}

bool verify_is_running(const struct port_policy *port, bool only_of_trial)
{
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++)
		if (port->verifications[i] && (!only_of_trial || port->verifications[i]->of_trial))
			return true;
	return false;
}

void verify_abandon(struct port_policy *port)
{
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++)
		free(TAKE(port->verifications[i]));
}

void verify_on_record(const struct engine_context *context, struct port_policy *port,
		      const struct record *record)
{
	/* Its client went with the daemon. A trial begins again. */
	if (record->type == RECORD_GAP && gap_cause_of(&record->gap) == GAP_DAEMON_STOPPED)
		verify_abandon(port);
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++)
		if (port->verifications[i])
			add_record(context, port, port->verifications[i], record);
}

void verify_update(const struct engine_context *context, struct port_policy *port)
{
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++) {
		const struct verification *verification = port->verifications[i];

		if (!verification)
			continue;

		/* A trial ends at its first flap, but a storm must not flood the ledger. */
		int64_t end = verification->of_trial &&
					      port->link->flaps_total > verification->flaps_before
				      ? MIN(verification->since + 5 * SECOND, verification->until)
				      : verification->until;

		wake_at(context, end);
		if (context->now >= end)
			conclude(context, port, i);
	}
}
