// SPDX-License-Identifier: GPL-2.0-or-later
/* A port watched for a set time, after a repair or as a burn-in, and each lane passed or failed. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

#define FEWEST_SAMPLES 3
#define LEAST_COVERAGE 0.8
#define LONGEST (7 * DAY)
/* A sample speaks for the time since the one before, up to the longest interval there is. */
#define SAMPLE_REACH (MINUTE + 5 * SECOND)

enum grade {
	PASS,
	NOT_ENOUGH_DATA,
	FAIL
};

static const char *const result_names[] = { "pass", "not-enough-data", "fail" };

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
	} levels[SIGNAL_COUNT][ASSUMED_LANES], ber[GAUGE_NIC_BER + 1];
	unsigned samples, optic_samples;
	int64_t covered_us, sampled_at, longest_step;
	double lost_blocks;
	bool counted; /* the NIC has given an error counter */
	uint32_t unlocked, faulty;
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
		for (unsigned i = 0; i < ASSUMED_LANES; i++)
			add_to(&verification->levels[signal][i], signal_read(signal, reading, i));
}

static void add_sample(const struct engine *engine, const struct port_state *port,
		       struct verification *verification, const struct reading *reading)
{
	const struct readings *readings = &port->readings;
	int64_t step = engine->now - verification->sampled_at;

	verification->sampled_at = engine->now;
	if (!port->link.up)
		return;
	/* What the first sample has counted or latched is from before. */
	if (verification->samples++) {
		verification->lost_blocks += fmax(readings->growth[METRIC_FEC_LOST], 0);
		for (int kind = 0; kind <= GAUGE_NIC_BER; kind++)
			if (readings->gauges[kind].fed &&
			    readings->gauges[kind].fed_at == engine->now)
				add_to(&verification->ber[kind], readings->gauges[kind].latest);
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

static void add_record(const struct engine *engine, const struct port_state *port,
		       struct verification *verification, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];

	if (record->type == RECORD_SAMPLE && reading)
		add_sample(engine, port, verification, reading);
	else if (record->type == RECORD_LINK_DOWN && maintenance_at(port, engine->now))
		verification->excused_flaps +=
			json_get_flag(record->body, "planned") ? 0 : record_count(record);
	else if (record->type == RECORD_SNAPSHOT && reading &&
		 (!port->link.planned || verification->excused_flaps))
		verification->unlocked |= reading->flags[FLAG_RX_LOS] | reading->flags[FLAG_RX_LOL];
	if (port->readings.far_is_new && port->link.up)
		add_levels(verification, &port->readings.far->reading, LOCAL_SIGNALS, SIGNAL_COUNT);
}

/* The far end's means go into a reading of their own. */
static void fill_means(const struct verification *verification, struct reading means[2])
{
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		for (unsigned i = 0; i < ASSUMED_LANES; i++)
			if (verification->levels[signal][i].count)
				reading_set(
					&means[signal >= LOCAL_SIGNALS],
					signal_table[signal].metric, i,
					signal_value(signal,
						     mean_of(&verification->levels[signal][i])));
}

/* A failure for each finding on those lanes. */
static void judge_means(const struct port_state *port, const struct verification *verification,
			const struct reading means[2], uint32_t lanes, bool of_lanes,
			json_t *reasons)
{
	double celsius = reading_get(&means[0], METRIC_TEMPERATURE, 0);

	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		enum metric metric = signal_table[signal].metric;
		const struct reading *reading = &means[signal >= LOCAL_SIGNALS];
		const struct excess *known =
			signal < LOCAL_SIGNALS ? port->readings.excesses[metric] : NULL;
		uint32_t own = lanes & lanes_of(port, metric);

		if (metric_is_array(metric) != of_lanes)
			continue;

		struct excess excess =
			known ? limits_exceeded(known, reading, metric, own) : (struct excess){};
		struct deviation all =
			drift_measure(port, signal, reading, lanes_of(port, metric), celsius);
		struct deviation found = drift_measure(port, signal, reading, own, celsius);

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

static json_t *lane_before(const struct port_state *port, unsigned lane)
{
	CLEANUP(free) struct reading *baseline = must_calloc(1, sizeof(*baseline));

	if (port->incident.reading)
		return levels_of_lane(port->incident.reading, lane);
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		if (port->readings.baselines[signal].count[lane])
			reading_set(
				baseline, signal_table[signal].metric, lane,
				signal_value(signal, port->readings.baselines[signal].level[lane]));
	return levels_of_lane(baseline, lane);
}

static enum grade judge_lanes(const struct port_state *port,
			      const struct verification *verification,
			      const struct reading means[2], bool enough, json_t *list)
{
	uint32_t lanes = port->readings.latest ? lanes_in_use(port) : 0;
	enum grade worst = PASS;

	for (unsigned i = 0; i < ASSUMED_LANES; i++) {
		if (!(lanes >> i & 1) || i >= port->readings.latest->length[METRIC_RX_POWER])
			continue;

		json_t *reasons = must(json_array());

		judge_means(port, verification, means, 1U << i, true, reasons);
		if (verification->unlocked >> i & 1)
			json_add_text(reasons, "it lost its signal or its lock");
		if (verification->faulty >> i & 1)
			json_add_text(reasons,
				      "the module flagged a transmitter fault or reflections");

		enum grade result =
			json_array_size(reasons) ? FAIL
			: enough && verification->levels[SIGNAL_RX][i].count >= FEWEST_SAMPLES
				? PASS
				: NOT_ENOUGH_DATA;

		worst = MAX(worst, result);
		json_array_append_new(list, json_pack("{si ss so so so}", "lane", i + 1, "result",
						      result_names[result], "reasons", reasons,
						      "before", lane_before(port, i), "after",
						      levels_of_lane(&means[0], i)));
	}
	return worst;
}

static void judge_link(const struct engine *engine, const struct port_state *port,
		       const struct verification *verification, json_t *reasons)
{
	int64_t flaps =
		port->link.flaps_total - verification->flaps_before + verification->excused_flaps;
	double limit = gray_ber_limits(engine, port).warning, ber = NAN;

	for (int kind = 0; kind <= GAUGE_NIC_BER; kind++)
		ber = fmax(ber, mean_of(&verification->ber[kind]));
	if (flaps > 0)
		json_add_text(reasons, "%" PRId64 " unplanned down%s", flaps,
			      text_plural((double)flaps));
	else if (!port->link.up && !port->link.closed && !port->link.absent)
		json_add_text(reasons, "the link is down");
	if (verification->lost_blocks)
		json_add_text(reasons, "%.0f uncorrectable FEC block%s", verification->lost_blocks,
			      text_plural(verification->lost_blocks));
	if (ber >= limit)
		json_add_text(reasons, "pre-FEC BER is %.1e; it must be under %.0e", ber, limit);
	if (port->readings.module_fault[0])
		json_add_text(reasons, "the module reports a fault: %s",
			      port->readings.module_fault);
	if (port->readings.tail.heavy)
		json_add_text(reasons, "%s", fec_tail_describe(&port->readings.tail).text);
}

/* Why a pass would not be worth anything, or NULL. */
static const char *shortfall(const struct engine *engine, const struct port_state *port,
			     const struct verification *verification)
{
	int64_t length = verification->until - verification->since;
	int64_t tail = MIN(engine->now - verification->sampled_at, verification->longest_step);

	if (engine->now < verification->until)
		return "it ended early";
	if (!port->link.up)
		return "the port is down or gone";
	if (!text_equal(verification->serial, port->readings.serial))
		return "the optic was changed meanwhile";
	if (verification->samples < FEWEST_SAMPLES ||
	    (double)(verification->covered_us + tail) < LEAST_COVERAGE * (double)length)
		return "too little of the time was sampled with the link up";
	if (port->readings.latest && verification->optic_samples < FEWEST_SAMPLES)
		return "the optic was read too seldom";
	return !port->readings.latest && !verification->counted
		       ? "neither an optic nor FEC counters can be read"
		       : NULL;
}

static void pin(struct port_state *port, const struct reading means[2])
{
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_pin(port, signal, &means[signal >= LOCAL_SIGNALS],
			     reading_get(&means[0], METRIC_TEMPERATURE, 0));
	port->readings.pinned = true;
	port->readings.baseline_news = port->readings.latest;
}

static void conclude(const struct engine *engine, struct port_state *port, size_t slot)
{
	CLEANUP(free) struct verification *verification = TAKE(port->verifications[slot]);
	CLEANUP(free) struct reading *means = must_calloc(2, sizeof(*means));
	struct record *record = derived_new(engine, port, RECORD_VERIFICATION);
	const char *missing = shortfall(engine, port, verification);
	json_t *reasons = must(json_array()), *lanes = must(json_array());

	fill_means(verification, means);
	judge_link(engine, port, verification, reasons);
	judge_means(port, verification, means, 1, false, reasons);

	enum grade of_lanes = judge_lanes(port, verification, means, !missing, lanes);
	enum grade result =
		json_array_size(reasons) ? FAIL : MAX(of_lanes, missing ? NOT_ENOUGH_DATA : PASS);

	if (result == NOT_ENOUGH_DATA)
		json_add_text(reasons, "%s", missing ?: "not every lane was read");
	else if (of_lanes == FAIL)
		json_add_text(reasons, "not every lane passed");
	json_put_text(record->body, "id", verification->id);
	json_put_text(record->body, "result", result_names[result]);
	json_put_time(record->body, "since", wall_time_of(engine, verification->since));
	json_put_flag(record->body, "of_trial", verification->of_trial);
	json_put(record->body, "reasons", reasons);
	json_put(record->body, "module", readings_identity(&port->readings));
	json_put(record->body, "lane_results", lanes);
	derived_emit(engine, record);

	if (result == PASS) {
		pin(port, means);
		readings_forget_findings(&port->readings);
		baseline_publish(engine, port);
	}
	recovery_on_verified(engine, port, result == PASS, verification->of_trial);
}

void verify_begin(const struct engine *engine, struct port_state *port, const char *id,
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
		conclude(engine, port, slot);

	*verification = (struct verification){ .new_baseline = new_baseline,
					       .of_trial = of_trial,
					       .since = engine->now,
					       .sampled_at = engine->now,
					       .until = engine->now + length_us,
					       .flaps_before = port->link.flaps_total };
	TEXT_COPY(verification->id, id);
	if (!verification->id[0])
		derived_id(engine, port, "verify", verification->id);
	TEXT_COPY(verification->serial, port->readings.serial);
	port->verifications[slot] = verification;
	wake_at(engine, port, verification->until);
}

bool verify_has_trial(const struct port_state *port)
{
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++)
		if (port->verifications[i] && port->verifications[i]->of_trial)
			return true;
	return false;
}

void verify_on_record(const struct engine *engine, struct port_state *port,
		      const struct record *record)
{
	const json_t *body = record->body;

	for (size_t i = 0; i < MAX_VERIFICATIONS; i++) {
		/* Its client went with the daemon. A trial begins again. */
		if (record->type == RECORD_GAP &&
		    text_equal(json_get_text(body, "why"), "daemon stopped"))
			free(TAKE(port->verifications[i]));
		if (port->verifications[i])
			add_record(engine, port, port->verifications[i], record);
	}

	if (record->type == RECORD_VERIFICATION &&
	    text_equal(json_get_text(body, "result"), "pass")) {
		readings_forget_findings(&port->readings);
		recovery_on_verified(engine, port, true, false);
	} else if (record->type == RECORD_COMMAND && !engine->recalling &&
		   text_equal(json_get_text(body, "command"), "verify")) {
		double seconds = fmax(json_get_number(body, "for_s"), 1);

		verify_begin(engine, port, json_get_text(body, "id"),
			     llround(fmin(seconds * SECOND, (double)LONGEST)),
			     json_get_flag(body, "new_baseline"), false);
	}
}

void verify_update(const struct engine *engine, struct port_state *port)
{
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++) {
		const struct verification *verification = port->verifications[i];

		if (!verification)
			continue;

		/* A trial ends at its first flap, but not so often that a storm floods the ledger.
		 */
		int64_t end = verification->of_trial &&
					      port->link.flaps_total > verification->flaps_before
				      ? MIN(verification->since + 5 * SECOND, verification->until)
				      : verification->until;

		wake_at(engine, port, end);
		if (engine->now >= end)
			conclude(engine, port, i);
	}
}
