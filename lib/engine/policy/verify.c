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
	} levels[SIGNAL_COUNT][MAX_LANES], ber[BER_GAUGES];
	unsigned samples, optic_samples;
	int64_t covered_us, sampled_at, longest_step;
	double lost_blocks;
	bool counted; /* the NIC has given an error counter */
	lane_set unlocked, faulty;
	bool crashed;

	/* A mean hides a bad hour in a day, so these keep the latest that a finding was borne out.
	 */
	struct excess excesses[METRIC_COUNT];
	struct deviation drifts[SIGNAL_COUNT];
	struct outlier outliers[CHECK_COUNT];
	double high_rates[GAUGE_COUNT];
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

static void add_rate_findings(struct verification *verification, const struct error_rates *errors,
			      double celsius, int64_t now)
{
	for (int kind = 0; kind < GAUGE_COUNT; kind++)
		if (gauge_is_borne_out(errors, kind, celsius, !verification->new_baseline, now))
			verification->high_rates[kind] = errors->gauges[kind].latest;
}

static void add_optic_findings(struct verification *verification, const struct signals *signals,
			       const struct reading *reading, int64_t now)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (reading->length[metric] && excess_is_borne_out(signals->thresholds.of[metric]))
			verification->excesses[metric] = *signals->thresholds.of[metric];
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (drift_is_borne_out(&signals->drifts[signal], now))
			verification->drifts[signal] = signals->drifts[signal].latest;
	for (int check = 0; check < CHECK_COUNT; check++)
		if (signals->audits[check].holds && signals->audits[check].latest_at == now)
			verification->outliers[check] = signals->audits[check].latest;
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
		verification->lost_blocks += errors->lost_now;
		add_rate_findings(verification, errors,
				  reading_get(port->signals->latest, METRIC_TEMPERATURE, 0),
				  context->now);
		for (int kind = 0; kind < BER_GAUGES; kind++)
			if (errors->gauges[kind].fed && errors->gauges[kind].fed_at == context->now)
				add_to(&verification->ber[kind], errors->gauges[kind].latest);
	}
	verification->counted |= reading->length[METRIC_FEC_LOST] ||
				 reading->length[METRIC_FEC_BITS] ||
				 (port->link->setup.layer == LAYER_INFINIBAND &&
				  reading->length[METRIC_SYMBOL_ERRORS]);
	if (step <= SAMPLE_REACH) {
		verification->covered_us += step;
		verification->longest_step = MAX(verification->longest_step, step);
	}
	if (!reading_has_optic(reading) || !signals_trust(port->signals, reading))
		return;
	if (verification->optic_samples++) {
		verification->faulty |= reading->flags[FLAG_TX_FAULT] | reading->flags[FLAG_MPI];
		verification->crashed |= reading->flags[FLAG_FIRMWARE_FAULT];
		add_optic_findings(verification, port->signals, reading, context->now);
	}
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
	else if (record->type == RECORD_HOST_CAUSE && record->host_cause.by == BY_RESET)
		verification->excused_flaps = MAX(verification->excused_flaps, 1);
	else if (record->type == RECORD_SNAPSHOT && reading &&
		 (!port->link->track.planned || verification->excused_flaps))
		verification->unlocked |= reading->flags[FLAG_RX_LOS] | reading->flags[FLAG_RX_LOL];
	if (port->signals->far_is_new && port->link->track.up && !port->signals->far->lanes_unknown)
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

static bool is_of_lanes(enum metric metric)
{
	return metric_table[metric].scope == SCOPE_MEDIA_LANE ||
	       metric_table[metric].scope == SCOPE_HOST_LANE;
}

/* A failure for each finding on those lanes; with none, for each that is not about lanes. */
static void judge_means(const struct port_policy *port, const struct verification *verification,
			const struct reading means[2], lane_set lanes, json_t *reasons)
{
	const struct signals *signals = port->signals;
	double celsius = reading_get(&means[0], METRIC_TEMPERATURE, 0);
	bool told[METRIC_COUNT] = {};

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct excess *known = signals->thresholds.of[metric];
		lane_set own = (lanes ?: ALL_LANES) & lanes_of(signals, metric);

		if (!known || is_of_lanes(metric) != !!lanes)
			continue;

		struct excess excess = limits_exceeded(known, &means[0], metric, own);

		if (!excess.lanes)
			excess = verification->excesses[metric];
		told[metric] = excess.lanes & own;
		if (told[metric])
			json_add_text(reasons, "%s", excess_describe(&excess, metric).text);
	}
	for (int signal = 0; signal < SIGNAL_COUNT && !verification->new_baseline; signal++) {
		enum metric metric = signal_table[signal].metric;
		const struct reading *reading = &means[signal >= LOCAL_SIGNALS];
		lane_set own = (lanes ?: ALL_LANES) & lanes_of(signals, metric);

		if (is_of_lanes(metric) != !!lanes || (signal < LOCAL_SIGNALS && told[metric]))
			continue;

		struct deviation all =
			deviation_of(signals, signal, reading, lanes_of(signals, metric), celsius);
		struct deviation found = deviation_of(signals, signal, reading, own, celsius);

		if (!(all.score >= 1 && all.lanes & own))
			all = found = verification->drifts[signal];
		if (all.lanes & own)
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

/* A mean hides a lane that has only just gone, so what the samples still show counts too. */
static void audit_means(const struct engine_context *context, const struct signals *signals,
			const struct verification *verification, const struct reading *means,
			struct outlier found[CHECK_COUNT])
{
	audit_reading(context, signals, means, found);
	for (int check = 0; check < CHECK_COUNT; check++) {
		const struct audit *audit = &signals->audits[check];

		if (!(found[check].score >= 1))
			found[check] = audit->holds && !audit->streak
					       ? audit->latest
					       : verification->outliers[check];
	}
}

static bool is_of_media_lanes(enum check check)
{
	return check < CHECK_LANES + SIGNAL_HOST_SNR ||
	       (check >= CHECK_DARK && check != CHECK_LOSS_OUT && check != CHECK_NO_HOST_SNR);
}

static void judge_lane(const struct engine_context *context, const struct port_policy *port,
		       const struct verification *verification, const struct reading means[2],
		       const struct outlier found[CHECK_COUNT], unsigned lane, json_t *reasons)
{
	const struct signals *signals = port->signals;

	judge_means(port, verification, means, lane_bit(lane), reasons);
	for (int check = 0; check < CHECK_COUNT && !json_array_size(reasons); check++)
		if (is_of_media_lanes(check) && lanes_have(found[check].lanes, lane))
			json_add_text(reasons, "%s",
				      outlier_describe(signals, check, &found[check]).text);
	for (int signal = 0; signal < SIGNAL_HOST_SNR; signal++) {
		const struct dips *dips = &signals->dips[signal];
		unsigned count = dips_since(dips, lane_bit(lane), verification->since);

		if (count >= (lanes_have(dips_repeated(dips, context->now), lane) ? 1 : 2))
			json_add_text(reasons, "%s dipped %u time%s", signal_table[signal].label,
				      count, text_plural(count));
	}
	if (lanes_have(verification->unlocked, lane))
		json_add_text(reasons, "it lost its signal or its lock");
	if (lanes_have(verification->faulty, lane))
		json_add_text(reasons, "the module flagged a transmitter fault or reflections");
}

/* What is not about one media lane goes to `of_port`. */
static enum verify_result judge_lanes(const struct engine_context *context,
				      const struct port_policy *port,
				      const struct verification *verification,
				      const struct reading means[2], bool enough, json_t *list,
				      json_t *of_port)
{
	const struct signals *signals = port->signals;
	lane_set read = lanes_first(signals->latest ? signals->latest->length[METRIC_RX_POWER] : 0);
	lane_set skipped = verification->of_trial ? 0 : port->degradation.lanes;
	lane_set lanes = lanes_in_use(signals) | skipped;
	enum verify_result worst = VERIFY_PASS;
	struct outlier found[CHECK_COUNT];

	audit_means(context, signals, verification, &means[0], found);
	/* The port's mode may have left some idle since they were learnt. */
	if (signals->latest && lanes_needed(signals) &&
	    lanes_count(lanes & ~dark_lanes(signals->latest, METRIC_RX_POWER)) >=
		    lanes_needed(signals))
		lanes &= ~dark_lanes(signals->latest, METRIC_RX_POWER) | skipped;
	for (int check = 0; check < CHECK_COUNT; check++)
		if (is_of_media_lanes(check))
			lanes |= found[check].lanes;
		else if (found[check].lanes)
			json_add_text(of_port, "%s",
				      outlier_describe(signals, check, &found[check]).text);
	/* An optic can have more electrical lanes than optical ones. */
	if (~read)
		judge_means(port, verification, means, ~read, of_port);

	LANES_EACH(i, lanes & read) {
		json_t *reasons = must(json_array());

		if (!lanes_have(skipped, i))
			judge_lane(context, port, verification, means, found, i, reasons);

		enum verify_result result =
			json_array_size(reasons) ? VERIFY_FAIL
			: enough && !lanes_have(skipped, i) &&
					verification->levels[SIGNAL_RX][i].count >= FEWEST_SAMPLES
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

/* The NIC counts the errors of the others as well, so one reason is enough. */
static void judge_ber(const struct engine_context *context, const struct signals *signals,
		      const struct verification *verification, json_t *reasons)
{
	double celsius = reading_get(signals->latest, METRIC_TEMPERATURE, 0);
	size_t before = json_array_size(reasons);

	for (int kind = 0; kind < BER_GAUGES && json_array_size(reasons) == before; kind++) {
		const struct ber_past *past = &signals->errors.pasts[kind];
		double ber = mean_of(&verification->ber[kind]);
		double limit = ber_limits_of(context, signals, kind).warning;

		if (ber >= limit)
			json_add_text(reasons, "pre-FEC BER is %.1e; it must be under %.0e", ber,
				      limit);
		else if (!verification->new_baseline && ber >= ber_past_limit(past, celsius))
			json_add_text(reasons, "%s", ber_rise_describe(past, kind, ber).text);
		else if (verification->high_rates[kind])
			json_add_text(reasons, "%s was %.1e for part of the time",
				      gauge_label(kind), verification->high_rates[kind]);
	}
}

static void judge_link(const struct engine_context *context, const struct port_policy *port,
		       const struct verification *verification, json_t *reasons)
{
	int64_t flaps =
		port->link->flaps_total - verification->flaps_before + verification->excused_flaps;

	if (flaps > 0)
		json_add_text(reasons, "%" PRId64 " unplanned down%s", flaps,
			      text_plural((double)flaps));
	else if (!port->link->track.up && !link_is_closed(port->link) && !port->link->track.absent)
		json_add_text(reasons, "%s",
			      code_name(&ib_condition_words, port->link->setup.ib_state)
				      ?: "the link is down");
	if (verification->lost_blocks)
		json_add_text(
			reasons, "%s",
			loss_describe(port->signals->errors.loss_metric, verification->lost_blocks)
				.text);
	judge_ber(context, port->signals, verification, reasons);
	setup_assess(port->signals, &(struct findings){ .reasons = reasons });
	if (!port->state.degraded && !port->link->track.absent &&
	    capacity_health(context, port) > HEALTH_OK)
		json_add_text(reasons, "%s", capacity_describe(context, port).text);
	else if (expectation_missed(context, port))
		json_add_text(
			reasons,
			"it runs at %gG, and the host lacks ports at the %gG that the site expects",
			(double)port->link->speed_mbps / 1000,
			(double)expectation_missed(context, port) / 1000);
	if (verification->high_rates[GAUGE_PCIE] ||
	    port->signals->errors.pcie_failed_at > verification->since)
		json_add_text(reasons, "the NIC's PCIe link had errors");
	if (verification->crashed)
		json_add_text(reasons, "the module flagged a firmware fault");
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
	if (port->link->setup.ib_state == IB_UNREADABLE)
		return code_name(&ib_condition_words, IB_UNREADABLE);
	if (port->link->setup.stuck_counters & IB_VITAL_COUNTERS)
		return "a counter is stuck at its top, and would show no errors; reset it with "
		       "\"perfquery -R\"";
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

static lane_set failed_lanes(const json_t *results)
{
	lane_set failed = 0;

	JSON_EACH(result, results)
		if (json_array_size(json_object_get(result, "reasons")))
			failed |= lane_bit(json_get_integer(result, "lane", 1) - 1);
	return failed;
}

/* A trial is only about the lanes that are left. */
static bool skips_lanes(const struct port_policy *port, const struct verification *verification)
{
	return !verification->of_trial && (port->parent ?: port)->state.degraded;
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
	judge_means(port, verification, means, 0, reasons);

	enum verify_result of_lanes =
		judge_lanes(context, port, verification, means, !missing, lanes, reasons);

	if (skips_lanes(port, verification))
		missing = "the port is degraded, so not all of its lanes were tried; run \"zfctl "
			  "restore\" first";

	enum verify_result result =
		json_array_size(reasons)
			? VERIFY_FAIL
			: MAX(of_lanes, missing ? VERIFY_NOT_ENOUGH_DATA : VERIFY_PASS);

	if (result == VERIFY_NOT_ENOUGH_DATA)
		json_add_text(reasons, "%s", missing ?: "not every lane was read");
	else if (of_lanes == VERIFY_FAIL)
		json_add_text(reasons, "%s did not pass", text_lanes(failed_lanes(lanes)).text);

	struct verification_record record = {
		.id = verification->id,
		.result = result,
		.since = KNOWN(wall_time_of(context, verification->since)),
		.of_trial = verification->of_trial,
		.ended_maintenance = result == VERIFY_PASS &&
				     maintenance_at(&port->link->maintenances, context->now),
		.reasons = reasons,
		.module = &module,
		.lane_results = lanes,
	};
	double bers[BER_GAUGES];

	PUBLISH(context, &port->link->origin, RECORD_VERIFICATION, .verification = record);
	/* Or else a BER could creep up by a little with each pass. */
	for (int kind = 0; kind < BER_GAUGES; kind++) {
		const struct ber_past *past = &port->signals->errors.pasts[kind];

		bers[kind] = mean_of(&verification->ber[kind]);
		if (!verification->new_baseline && past->settled && bers[kind] > past->mean)
			bers[kind] = NAN;
	}
	if (result != VERIFY_NOT_ENOUGH_DATA && !(port->parent ?: port)->state.degraded)
		repair_on_verification(context, port->diagnosis, verification->since,
				       result == VERIFY_PASS);
	if (result == VERIFY_PASS) {
		signals_pin(context, port->signals, &means[0], &means[1], bers);
		recovery_on_pass(context, port, &record);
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
