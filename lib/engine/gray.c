// SPDX-License-Identifier: GPL-2.0-or-later
/* Gray failure: the link is up and nothing alarms, yet it makes errors or holds up its traffic. */
#include <fnmatch.h>
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

#define BUCKET (30 * SECOND)
#define WINDOW_SECONDS (GAUGE_BUCKETS * (double)BUCKET / SECOND)
/* RS(544,514) and its transcoding add this much to the data rate. */
#define LINE_OVERHEAD 1.0625
/* Counters and VDM lag the link by up to this. */
#define EDGE_LAG (2 * SECOND)
#define LOST_BLOCKS_MEMORY HOUR
/* One pause lasts at most 65,535 quanta of 512 bits. */
#define PAUSE_BITS (65535.0 * 512)
#define PAUSED_SHARE 0.01
#define RETRIES_PER_SECOND 1.0
/* PCIe allows a BER of 1e-12, which is a correctable error every few seconds on a x16 link. Healthy
 * links see next to none. */
#define PCIE_ERRORS_PER_SECOND 0.2

static const struct {
	const char *label;
	double sustained_s; /* for how much of the window it must have been high */
} gauge_table[GAUGE_COUNT] = {
	[GAUGE_MEDIA_BER] = { "pre-FEC BER", 20 },
	[GAUGE_HOST_BER] = { "pre-FEC BER on the electrical lanes", 20 },
	[GAUGE_NIC_BER] = { "pre-FEC BER at the NIC", 20 },
	[GAUGE_PAUSES] = { "PFC pauses", 180 },
	[GAUGE_RETRIES] = { "RDMA retries", 180 },
	[GAUGE_PCIE] = { "correctable PCIe errors", 20 },
};

struct ber_limits gray_ber_limits(const struct engine *engine, const struct port_state *port)
{
	const struct policy *policy = &engine->policy;
	bool suits = !port->readings.coherent && !port->link.other_fec;
	struct ber_limits limits = suits ? policy->ber : (struct ber_limits){ INFINITY, INFINITY };

	for (size_t i = 0; i < policy->part_count; i++)
		if (!fnmatch(policy->parts[i].pattern, port->readings.part, 0)) {
			limits.warning = policy->parts[i].ber.warning ?: limits.warning;
			limits.critical = policy->parts[i].ber.critical ?: limits.critical;
		}
	limits.warning = fmin(limits.warning, limits.critical);
	return limits;
}

/* Leaves out a counter that fell: what it counted since its reset is not known to be new. */
static void count(struct readings *readings, const struct reading *reading, int64_t now)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct counter *counter = &readings->counters[metric];
		double value = reading_get(reading, metric, 0);

		readings->growth[metric] = readings->rate[metric] = NAN;
		if (isnan(value) || !metric_is_counter(metric) ||
		    (counter->known && now <= counter->at))
			continue;
		if (counter->known && value < counter->value) {
			readings->reset_at = now;
		} else if (counter->known) {
			readings->growth[metric] = value - counter->value;
			readings->rate[metric] =
				readings->growth[metric] * SECOND / (double)(now - counter->at);
		}
		counter->since = counter->at;
		counter->value = value;
		counter->at = now;
		counter->known = true;
	}
}

static void gauge_feed(struct gauge *gauge, int64_t since, int64_t now, double value, double high)
{
	int64_t number = (now - LONG_AGO) / BUCKET;
	struct gauge_bucket *bucket = &gauge->buckets[number % GAUGE_BUCKETS];
	double seconds = since < now ? (double)MIN(now - since, MINUTE) / SECOND : 0;

	if (!(value >= 0 && value < 1e15))
		return;
	if (bucket->number != number)
		*bucket = (struct gauge_bucket){ .number = number };
	bucket->sum += value * seconds;
	bucket->seconds += seconds;
	bucket->seconds_high += value >= high ? seconds : 0;
	bucket->samples_high += value >= high;
	gauge->latest = value;
	gauge->fed_at = now;
	gauge->fed = true;
}

static void gauge_judge(struct gauge *gauge, enum gauge_kind kind, int64_t now,
			struct ber_limits limits)
{
	struct gauge_bucket all = {};

	for (size_t i = 0; i < GAUGE_BUCKETS; i++) {
		const struct gauge_bucket *bucket = &gauge->buckets[i];

		if (bucket->number <= (now - LONG_AGO) / BUCKET - GAUGE_BUCKETS)
			continue;
		all.sum += bucket->sum;
		all.seconds += bucket->seconds;
		all.seconds_high += bucket->seconds_high;
		all.samples_high += bucket->samples_high;
	}
	/* Time that was not seen counts as clean. The latest bucket is never full. */
	gauge->mean = all.sum / fmax(all.seconds, WINDOW_SECONDS * (1 - 1.0 / GAUGE_BUCKETS));

	bool sustained = all.samples_high >= 2 && all.seconds_high >= gauge_table[kind].sustained_s;
	enum health level = HEALTH_OK;

	if (gauge->level >= HEALTH_WARNING ? gauge->mean >= limits.warning / 2
					   : sustained && gauge->mean >= limits.warning)
		level = HEALTH_WARNING;
	if (level == HEALTH_WARNING &&
	    gauge->mean >= limits.critical / (gauge->level == HEALTH_CRITICAL ? 2 : 1))
		level = HEALTH_CRITICAL;
	gauge->level = level;
}

static double worst_of(const struct reading *reading, enum metric metric)
{
	double worst = NAN;

	for (unsigned i = 0; i < reading->length[metric]; i++)
		worst = fmax(worst, reading_get(reading, metric, i));
	return worst;
}

/* Every edge leaves errors behind, planned or not. */
static bool is_calm_since(const struct port_state *port, int64_t since)
{
	return port->link.up && (!port->link.bounced || since > port->link.changed_at + EDGE_LAG);
}

static double calm_rate(const struct port_state *port, enum metric metric)
{
	return is_calm_since(port, port->readings.counters[metric].since)
		       ? port->readings.rate[metric]
		       : NAN;
}

static void note_lost_blocks(const struct engine *engine, struct port_state *port)
{
	struct readings *readings = &port->readings;

	if (!(calm_rate(port, METRIC_FEC_LOST) > 0)) {
		readings->growth[METRIC_FEC_LOST] = 0;
		return;
	}
	if (engine->now >= readings->lost_at + LOST_BLOCKS_MEMORY)
		readings->lost_blocks = 0;
	readings->lost_blocks += readings->growth[METRIC_FEC_LOST];
	readings->lost_at = engine->now;
	tally_add_minute(&port->link.lossy_minutes, engine->now, link_in_grace(engine, port));
}

void gray_on_sample(const struct engine *engine, struct port_state *port,
		    const struct reading *reading)
{
	struct readings *readings = &port->readings;
	struct ber_limits ber = gray_ber_limits(engine, port);
	double bits_per_second = port->link.speed_mbps ? 1e6 * (double)port->link.speed_mbps : NAN;
	/* The module's BER is of all lanes, so it says little about one child of a split. */
	bool optic_counts = !port->parent_id[0] && !port->degraded.rule[0] &&
			    is_calm_since(port, MIN(readings->latest_at, engine->now));

	count(readings, reading, engine->now);

	double values[GAUGE_COUNT] = {
		[GAUGE_MEDIA_BER] = optic_counts ? worst_of(reading, METRIC_MEDIA_BER) : NAN,
		[GAUGE_HOST_BER] = optic_counts ? worst_of(reading, METRIC_HOST_BER) : NAN,
		[GAUGE_NIC_BER] =
			calm_rate(port, METRIC_FEC_BITS) / (bits_per_second * LINE_OVERHEAD),
		[GAUGE_PAUSES] = fmax(readings->rate[METRIC_PFC_RX], readings->rate[METRIC_PFC_TX]),
		[GAUGE_RETRIES] = fmax(calm_rate(port, METRIC_RDMA_RETRIES),
				       calm_rate(port, METRIC_RDMA_TIMEOUTS)),
		[GAUGE_PCIE] = readings->rate[METRIC_PCIE_CORRECTED],
	};
	struct ber_limits limits[GAUGE_COUNT] = {
		ber,
		port->readings.coherent ? engine->policy.ber : ber,
		ber,
		{ PAUSED_SHARE * fmax(bits_per_second, 1e11) / PAUSE_BITS, INFINITY },
		{ RETRIES_PER_SECOND, INFINITY },
		{ PCIE_ERRORS_PER_SECOND, INFINITY },
	};

	/* Each value stands for the time since its source was read before. */
	int64_t since[GAUGE_COUNT] = {
		readings->latest_at,
		readings->latest_at,
		readings->counters[METRIC_FEC_BITS].since,
		MAX(readings->counters[METRIC_PFC_RX].since,
		    readings->counters[METRIC_PFC_TX].since),
		MAX(readings->counters[METRIC_RDMA_RETRIES].since,
		    readings->counters[METRIC_RDMA_TIMEOUTS].since),
		readings->counters[METRIC_PCIE_CORRECTED].since,
	};

	if (!readings->counters[METRIC_FEC_BITS].known &&
	    is_calm_since(port, readings->sampled_at)) {
		values[GAUGE_NIC_BER] = reading_get(reading, METRIC_FEC_BER, 0);
		since[GAUGE_NIC_BER] = readings->sampled_at;
	}
	for (int kind = 0; kind < GAUGE_COUNT; kind++) {
		gauge_feed(&readings->gauges[kind], since[kind], engine->now, values[kind],
			   limits[kind].warning);
		/* A link that is down has not got better. */
		if (port->link.up || kind == GAUGE_PCIE)
			gauge_judge(&readings->gauges[kind], kind, engine->now, limits[kind]);
	}
	if (readings->growth[METRIC_PCIE_FAILED] > 0)
		readings->pcie_failed_at = engine->now;
	note_lost_blocks(engine, port);
	if (!port->link.other_fec)
		fec_tail_add(&readings->tail, reading, engine->now,
			     is_calm_since(port, readings->tail.counted_at));
}

double gauge_total(const struct gauge *gauge)
{
	return gauge->mean * WINDOW_SECONDS;
}

struct finding_text gauge_describe(const struct readings *readings, enum gauge_kind kind)
{
	struct finding_text out = { "" };

	if (kind <= GAUGE_NIC_BER)
		TEXT_APPEND(out.text, "%s is %.1e over 5 min", gauge_table[kind].label,
			    readings->gauges[kind].mean);
	else
		TEXT_APPEND(out.text, "%.0f %s in 5 min",
			    round_significant(gauge_total(&readings->gauges[kind]), 2),
			    gauge_table[kind].label);
	return out;
}

static void assess_gauge(const struct engine *engine, const struct port_state *port,
			 enum gauge_kind kind, struct assessment *assessment)
{
	enum health level = port->readings.gauges[kind].level;
	bool of_traffic = kind == GAUGE_PAUSES || kind == GAUGE_RETRIES;
	bool clean = assessment->link_health < HEALTH_WARNING &&
		     engine->now - port->link.last_flap_at > GAUGE_BUCKETS * BUCKET;
	struct finding_text words = { "" };

	if (level < HEALTH_WARNING)
		return;
	if (assessment->reasons && of_traffic && clean) {
		TEXT_APPEND(words.text, "congestion: %s, on a link that reads clean",
			    gauge_describe(&port->readings, kind).text);
	} else if (assessment->reasons) {
		struct ber_limits limits = gray_ber_limits(engine, port);
		double limit = level == HEALTH_CRITICAL ? limits.critical : limits.warning;

		words = gauge_describe(&port->readings, kind);
		if (kind <= GAUGE_NIC_BER && isfinite(limit))
			TEXT_APPEND(words.text, "; the %s level is %.0e", health_name(level),
				    limit);
	}
	assessment_add(
		assessment,
		(struct finding){ level, 400 + 2 * kind + (of_traffic && clean), !of_traffic },
		words.text);
}

void gray_assess(const struct engine *engine, const struct port_state *port,
		 struct assessment *assessment)
{
	const struct readings *readings = &port->readings;
	char text[96];

	assess_gauge(engine, port, GAUGE_MEDIA_BER, assessment);
	assess_gauge(engine, port, GAUGE_HOST_BER, assessment);
	/* The NIC counts the errors of both as well. */
	if (readings->gauges[GAUGE_NIC_BER].level >
	    MAX(readings->gauges[GAUGE_MEDIA_BER].level, readings->gauges[GAUGE_HOST_BER].level))
		assess_gauge(engine, port, GAUGE_NIC_BER, assessment);
	assess_gauge(engine, port, GAUGE_PCIE, assessment);

	if (engine->now < readings->lost_at + LOST_BLOCKS_MEMORY) {
		snprintf(text, sizeof(text), "%.0f uncorrectable FEC block%s with the link up",
			 readings->lost_blocks, text_plural(readings->lost_blocks));
		assessment_add(assessment, (struct finding){ HEALTH_WARNING, 420, true }, text);
	}
	if (readings->tail.heavy)
		assessment_add(assessment, (struct finding){ HEALTH_WARNING, 421, true },
			       assessment->reasons ? fec_tail_describe(&readings->tail).text : "");

	/* Last, since what they mean depends on all the others. */
	assess_gauge(engine, port, GAUGE_PAUSES, assessment);
	assess_gauge(engine, port, GAUGE_RETRIES, assessment);
}
