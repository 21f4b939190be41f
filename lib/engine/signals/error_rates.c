// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/signals/error_rates.h"

#include "base/text.h"

#define BUCKET (30 * SECOND)
#define WINDOW_SECONDS (GAUGE_BUCKETS * (double)BUCKET / SECOND)
/* RS(544,514) and its transcoding add this much to the data rate. */
#define LINE_OVERHEAD 1.0625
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

void error_rates_forget(struct error_rates *errors)
{
	memset(errors->gauges, 0, sizeof(errors->gauges));
	errors->tail = (struct fec_tail){};
	errors->lost_at = errors->pcie_failed_at = LONG_AGO;
}

static void follow_counters(struct error_rates *errors, const struct reading *reading, int64_t now)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct counter *counter = &errors->counters[metric];
		double growth =
			reading->length[metric] && metric_is_counter(metric)
				? counter_follow(counter, reading_get(reading, metric, 0), now)
				: NAN;

		if (growth < 0)
			errors->reset_at = now;
		errors->growth[metric] = growth < 0 ? NAN : growth;
		errors->rate[metric] =
			errors->growth[metric] * SECOND / (double)MAX(now - counter->since, 1);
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

static double calm_rate(const struct error_rates *errors, const struct link *link,
			enum metric metric)
{
	return track_is_calm_since(&link->track, errors->counters[metric].since)
		       ? errors->rate[metric]
		       : NAN;
}

static void follow_gauges(struct error_rates *errors, const struct link *link,
			  const struct reading *reading, struct error_basis basis, int64_t now)
{
	const struct counter *counters = errors->counters;
	double bits_per_second = link->speed_mbps ? 1e6 * (double)link->speed_mbps : NAN;
	/* The optic's BER is of all lanes, so it says little about one child of a split. */
	bool optic_counts = !link->parent_id[0] && !link->ours.degraded &&
			    track_is_calm_since(&link->track, MIN(basis.optic_read_at, now));
	struct {
		double value;
		int64_t since; /* the value stands for the time since its source was read before */
		struct ber_limits limits;
	} inputs[GAUGE_COUNT] = {
		[GAUGE_MEDIA_BER] = { optic_counts ? worst_of(reading, METRIC_MEDIA_BER) : NAN,
				      basis.optic_read_at, basis.line_ber },
		[GAUGE_HOST_BER] = { optic_counts ? worst_of(reading, METRIC_HOST_BER) : NAN,
				     basis.optic_read_at, basis.host_ber },
		[GAUGE_NIC_BER] = { calm_rate(errors, link, METRIC_FEC_BITS) /
					    (bits_per_second * LINE_OVERHEAD),
				    counters[METRIC_FEC_BITS].since, basis.line_ber },
		[GAUGE_PAUSES] = { fmax(errors->rate[METRIC_PFC_RX], errors->rate[METRIC_PFC_TX]),
				   MAX(counters[METRIC_PFC_RX].since,
				       counters[METRIC_PFC_TX].since),
				   { PAUSED_SHARE * fmax(bits_per_second, 1e11) / PAUSE_BITS,
				     INFINITY } },
		[GAUGE_RETRIES] = { fmax(calm_rate(errors, link, METRIC_RDMA_RETRIES),
					 calm_rate(errors, link, METRIC_RDMA_TIMEOUTS)),
				    MAX(counters[METRIC_RDMA_RETRIES].since,
					counters[METRIC_RDMA_TIMEOUTS].since),
				    { RETRIES_PER_SECOND, INFINITY } },
		[GAUGE_PCIE] = { errors->rate[METRIC_PCIE_CORRECTED],
				 counters[METRIC_PCIE_CORRECTED].since,
				 { PCIE_ERRORS_PER_SECOND, INFINITY } },
	};

	if (!counters[METRIC_FEC_BITS].known &&
	    track_is_calm_since(&link->track, basis.sampled_at)) {
		inputs[GAUGE_NIC_BER].value = reading_get(reading, METRIC_FEC_BER, 0);
		inputs[GAUGE_NIC_BER].since = basis.sampled_at;
	}
	for (int kind = 0; kind < GAUGE_COUNT; kind++) {
		gauge_feed(&errors->gauges[kind], inputs[kind].since, now, inputs[kind].value,
			   inputs[kind].limits.warning);
		/* A link that is down has not got better. */
		if (link->track.up || kind == GAUGE_PCIE)
			gauge_judge(&errors->gauges[kind], kind, now, inputs[kind].limits);
	}
}

bool error_rates_on_sample(struct error_rates *errors, const struct link *link,
			   const struct reading *reading, struct error_basis basis, int64_t now)
{
	follow_counters(errors, reading, now);
	follow_gauges(errors, link, reading, basis, now);
	if (errors->growth[METRIC_PCIE_FAILED] > 0)
		errors->pcie_failed_at = now;
	if (!link->other_fec)
		fec_tail_add(&errors->tail, reading, now,
			     track_is_calm_since(&link->track, errors->tail.counted_at));

	if (!(calm_rate(errors, link, METRIC_FEC_LOST) > 0)) {
		errors->growth[METRIC_FEC_LOST] = 0;
		return false;
	}
	if (now >= errors->lost_at + LOST_BLOCKS_MEMORY)
		errors->lost_blocks = 0;
	errors->lost_blocks += errors->growth[METRIC_FEC_LOST];
	errors->lost_at = now;
	return true;
}

double gauge_total(const struct gauge *gauge)
{
	return gauge->mean * WINDOW_SECONDS;
}

struct finding_text gauge_describe(const struct error_rates *errors, enum gauge_kind kind)
{
	const struct gauge *gauge = &errors->gauges[kind];

	if (kind <= GAUGE_NIC_BER)
		return finding_text("%s is %.1e over 5 min", gauge_table[kind].label, gauge->mean);
	return finding_text("%.0f %s in 5 min", round_significant(gauge_total(gauge), 2),
			    gauge_table[kind].label);
}

static void assess_rate(const struct error_rates *errors, enum gauge_kind kind,
			struct ber_limits limits, struct findings *findings)
{
	enum health level = errors->gauges[kind].level;
	double limit = level == HEALTH_CRITICAL ? limits.critical : limits.warning;

	if (level >= HEALTH_WARNING)
		FINDINGS_ADD(findings,
			     kind <= GAUGE_NIC_BER && isfinite(limit)
				     ? finding_text("%s; the %s level is %.0e",
						    gauge_describe(errors, kind).text,
						    code_name(&health_codes, level), limit)
					       .text
				     : gauge_describe(errors, kind).text,
			     FINDING_ERROR_RATE, level, kind);
}

void error_rates_assess(const struct error_rates *errors, const struct link *link,
			struct ber_limits limits, int64_t now, struct findings *findings)
{
	const struct gauge *gauges = errors->gauges;

	assess_rate(errors, GAUGE_MEDIA_BER, limits, findings);
	assess_rate(errors, GAUGE_HOST_BER, limits, findings);
	/* The NIC counts the errors of both as well. */
	if (gauges[GAUGE_NIC_BER].level >
	    MAX(gauges[GAUGE_MEDIA_BER].level, gauges[GAUGE_HOST_BER].level))
		assess_rate(errors, GAUGE_NIC_BER, limits, findings);
	assess_rate(errors, GAUGE_PCIE, limits, findings);

	if (now < errors->lost_at + LOST_BLOCKS_MEMORY)
		FINDINGS_ADD(findings,
			     finding_text("%.0f uncorrectable FEC block%s with the link up",
					  errors->lost_blocks, text_plural(errors->lost_blocks))
				     .text,
			     FINDING_LOST_BLOCKS, HEALTH_WARNING);
	if (errors->tail.heavy)
		FINDINGS_ADD(findings, fec_tail_describe(&errors->tail).text, FINDING_BURSTS,
			     HEALTH_WARNING);

	/* The traffic comes last, since what it means depends on all the others. */
	bool clean = findings->link_health < HEALTH_WARNING &&
		     now - link->last_flap_at > GAUGE_BUCKETS * BUCKET;

	for (int kind = GAUGE_PAUSES; kind <= GAUGE_RETRIES; kind++)
		if (gauges[kind].level >= HEALTH_WARNING)
			FINDINGS_ADD(
				findings,
				finding_text(clean ? "congestion: %s, on a link that reads clean"
						   : "%s",
					     gauge_describe(errors, kind).text)
					.text,
				FINDING_TRAFFIC, gauges[kind].level, kind, clean);
}
