// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/signals/error_rates.h"

#include "base/text.h"

#define BUCKET (30 * SECOND)
#define WINDOW_SECONDS (GAUGE_BUCKETS * (double)BUCKET / SECOND)
#define LOST_BLOCKS_MEMORY HOUR
/* One pause lasts at most 65,535 quanta of 512 bits. */
#define PAUSE_BITS (65535.0 * 512)
#define PAUSED_SHARE 0.01
#define RETRIES_PER_SECOND 1.0
/* Training traffic comes in bursts. So many within this count as lasting. */
#define BURST_WINDOW (15 * MINUTE)
#define RISEN_SECONDS 120
/* A BER that is past its warning level is getting worse if it was so many times lower. */
#define WORSENING 5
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
	errors->lost_at = errors->passed_on_at = errors->pcie_failed_at = LONG_AGO;
	errors->is_losing = false;
}

static void follow_counters(struct error_rates *errors, const struct reading *reading, int64_t now)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct counter *counter = &errors->counters[metric];
		double growth =
			reading->length[metric] && metric_is_counter(metric)
				? counter_follow(counter, reading_get(reading, metric, 0), now)
				: NAN;

		if (growth < 0 && !metric_is_of_far_port(metric))
			errors->reset_at = now;
		errors->growth[metric] = growth < 0 ? NAN : growth;
		errors->rate[metric] =
			errors->growth[metric] * SECOND / (double)MAX(now - counter->since, 1);
	}
}

static double seconds_since(int64_t since, int64_t now)
{
	return since < now ? (double)MIN(now - since, MINUTE) / SECOND : 0;
}

static void gauge_feed(struct gauge *gauge, double seconds, int64_t now, double value, double high)
{
	int64_t number = (now - LONG_AGO) / BUCKET;
	struct gauge_bucket *bucket = &gauge->buckets[number % GAUGE_BUCKETS];

	if (!(value >= 0 && value < 1e15))
		return;
	if (bucket->number != number)
		*bucket = (struct gauge_bucket){ .number = number };
	bucket->sum += value * seconds;
	bucket->seconds += seconds;
	bucket->seconds_high += value >= high ? seconds : 0;
	bucket->samples_high += value >= high;
	if (value >= high && !gauge->was_high) {
		memmove(gauge->burst_at + 1, gauge->burst_at, (RECURRING_BURSTS - 1) * sizeof(now));
		gauge->burst_at[0] = now;
		gauge->bursts = MIN(gauge->bursts + 1, RECURRING_BURSTS);
	}
	gauge->was_high = value >= high;
	gauge->latest = value;
	gauge->fed_at = now;
	gauge->fed = true;
}

/* Updates the mean, and whether it has risen to that level. Returns whether it has been high for
 * long enough to count. */
static bool gauge_sum(struct gauge *gauge, enum gauge_kind kind, int64_t now, double risen_from)
{
	struct gauge_bucket all = {};
	double seconds_risen = 0;

	for (size_t i = 0; i < GAUGE_BUCKETS; i++) {
		const struct gauge_bucket *bucket = &gauge->buckets[i];

		if (bucket->number <= (now - LONG_AGO) / BUCKET - GAUGE_BUCKETS)
			continue;
		all.sum += bucket->sum;
		all.seconds += bucket->seconds;
		all.seconds_high += bucket->seconds_high;
		all.samples_high += bucket->samples_high;
		seconds_risen += bucket->sum >= risen_from * bucket->seconds ? bucket->seconds : 0;
	}
	/* Time that was not seen counts as clean. The latest bucket is never full. */
	gauge->mean = all.sum / fmax(all.seconds, WINDOW_SECONDS * (1 - 1.0 / GAUGE_BUCKETS));
	if (gauge->risen ? all.sum < all.seconds * risen_from / 3 : seconds_risen >= RISEN_SECONDS)
		gauge->risen = !gauge->risen;

	if (kind >= GAUGE_PAUSES && kind <= GAUGE_RETRIES && gauge->bursts == RECURRING_BURSTS &&
	    now - gauge->burst_at[RECURRING_BURSTS - 1] <= BURST_WINDOW)
		return true;
	return all.samples_high >= 2 && all.seconds_high >= gauge_table[kind].sustained_s;
}

static void gauge_judge(struct gauge *gauge, bool sustained, struct ber_limits limits)
{
	enum health level = HEALTH_OK;

	if (gauge->level >= HEALTH_WARNING ? gauge->mean >= limits.warning / 2
					   : sustained && gauge->mean >= limits.warning)
		level = HEALTH_WARNING;
	if (level == HEALTH_WARNING &&
	    gauge->mean >= limits.critical / (gauge->level == HEALTH_CRITICAL ? 2 : 1))
		level = HEALTH_CRITICAL;
	gauge->level = level;
	gauge->limits = limits;
}

/* Where the limit is uncertain, a lower one holds for a link that shows harm. */
static struct ber_limits limits_now(const struct error_rates *errors, enum gauge_kind kind,
				    struct ber_limits limits)
{
	const struct gauge *gauge = &errors->gauges[kind];

	if (!limits.harmful)
		return limits;

	const struct ber_past *past = &errors->pasts[kind];
	bool worsens = gauge->risen || (past->settled && gauge->mean >= limits.warning &&
					gauge->mean >= WORSENING * past->mean);

	if (errors->is_losing || errors->tail.heavy || worsens) {
		limits.warning = fmin(limits.harmful, limits.warning);
		limits.critical = limits.harmful;
	}
	return limits;
}

static double worst_of(const struct reading *reading, enum metric metric, lane_set paths)
{
	double worst = NAN;

	LANES_EACH(i, paths & lanes_first(reading->length[metric]))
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
	lane_set paths =
		track_is_calm_since(&link->track, MIN(basis.optic_read_at, now)) ? basis.paths : 0;
	struct {
		double value;
		int64_t since; /* the value stands for the time since its source was read before */
		struct ber_limits limits;
	} inputs[GAUGE_COUNT] = {
		[GAUGE_MEDIA_BER] = { worst_of(reading, METRIC_MEDIA_BER, paths),
				      basis.optic_read_at, basis.limits[GAUGE_MEDIA_BER] },
		[GAUGE_HOST_BER] = { worst_of(reading, METRIC_HOST_BER, paths), basis.optic_read_at,
				     basis.limits[GAUGE_HOST_BER] },
		[GAUGE_NIC_BER] = { calm_rate(errors, link, METRIC_FEC_BITS) /
					    (bits_per_second * LINE_OVERHEAD),
				    counters[METRIC_FEC_BITS].since, basis.limits[GAUGE_NIC_BER] },
		[GAUGE_PAUSES] = { fmax(errors->rate[METRIC_PFC_RX], errors->rate[METRIC_PFC_TX]),
				   MAX(counters[METRIC_PFC_RX].since,
				       counters[METRIC_PFC_TX].since),
				   { PAUSED_SHARE * fmax(bits_per_second, 1e11) / PAUSE_BITS,
				     INFINITY, 0 } },
		[GAUGE_RETRIES] = { fmax(calm_rate(errors, link, METRIC_RDMA_RETRIES),
					 calm_rate(errors, link, METRIC_RDMA_TIMEOUTS)),
				    MAX(counters[METRIC_RDMA_RETRIES].since,
					counters[METRIC_RDMA_TIMEOUTS].since),
				    { RETRIES_PER_SECOND, INFINITY, 0 } },
		[GAUGE_PCIE] = { errors->rate[METRIC_PCIE_CORRECTED],
				 counters[METRIC_PCIE_CORRECTED].since,
				 { PCIE_ERRORS_PER_SECOND, INFINITY, 0 } },
	};

	if (!counters[METRIC_FEC_BITS].known &&
	    track_is_calm_since(&link->track, basis.sampled_at)) {
		inputs[GAUGE_NIC_BER].value = reading_get(reading, METRIC_FEC_BER, 0);
		inputs[GAUGE_NIC_BER].since = basis.sampled_at;
	}
	for (int kind = 0; kind < GAUGE_COUNT; kind++) {
		struct gauge *gauge = &errors->gauges[kind];
		struct ber_limits limits = inputs[kind].limits;
		double seconds = seconds_since(inputs[kind].since, now), risen_from = INFINITY;

		gauge_feed(gauge, seconds, now, inputs[kind].value,
			   fmin(limits.warning, limits.harmful ?: INFINITY));
		/* A link that is down has not got better. */
		if (!gauge->fed || (!link->track.up && kind != GAUGE_PCIE))
			continue;
		if (kind < BER_GAUGES) {
			errors->past_changed |=
				ber_past_learn(&errors->pasts[kind], link, inputs[kind].value,
					       seconds, basis.celsius, now);
			if (inputs[kind].value >= 0)
				ber_past_warm(&errors->pasts[kind],
					      fmax(inputs[kind].value, gauge->mean), basis.celsius);
			risen_from = ber_past_limit(&errors->pasts[kind], basis.celsius);
		}

		bool sustained = gauge_sum(gauge, kind, now, risen_from);

		gauge_judge(gauge, sustained, limits_now(errors, kind, limits));
	}
}

/* Whether the errors are so few that a good link has them too. */
static bool are_stray(struct error_rates *errors, const struct link *link, enum metric metric,
		      double ber, int64_t now)
{
	double per_second = ber * 1e6 * (double)MAX(link->speed_mbps, 10000);
	double seconds = (double)(now - errors->stray_at) / SECOND;

	if (metric == METRIC_FEC_LOST || link->setup.layer == LAYER_INFINIBAND)
		return false;
	errors->strays = fmax(fmin(errors->strays, 2 * STRAY_ERRORS) - per_second * seconds, 0) +
			 errors->growth[metric];
	errors->stray_at = now;
	return errors->strays <= STRAY_ERRORS;
}

/* Under Reed-Solomon, a link cannot damage a frame without its FEC counting that. A bad CRC then
 * comes from further up, through switches that forward a frame before they have seen its end. */
static void follow_losses(struct error_rates *errors, const struct link *link, int64_t now)
{
	static const enum metric counters[] = { METRIC_FEC_LOST,     METRIC_SYMBOL_ERRORS,
						METRIC_CRC_ERRORS,   METRIC_IB_RECOVERIES,
						METRIC_IB_INTEGRITY, METRIC_FAR_SYMBOL_ERRORS,
						METRIC_FAR_RX_ERRORS };
	/* InfiniBand sends again what its FEC could not correct. */
	bool resends = link->setup.layer == LAYER_INFINIBAND;
	bool fec_would_tell =
		link->setup.fec >= FEC_RS && errors->counters[METRIC_FEC_LOST].known && !resends;
	const enum metric *metric = counters + resends;

	errors->lost_now = 0;
	errors->is_losing = now < errors->lost_at + LOST_BLOCKS_MEMORY;
	while (!(calm_rate(errors, link, *metric) > 0))
		if (++metric == counters + ARRAY_SIZE(counters))
			return;

	bool passed_on = *metric == METRIC_CRC_ERRORS && fec_would_tell;

	if (are_stray(errors, link, *metric,
		      link->setup.fec >= FEC_RS && !passed_on ? STRAY_BER_WITH_FEC : STRAY_BER,
		      now))
		return;
	if (passed_on) {
		if (now >= errors->passed_on_at + LOST_BLOCKS_MEMORY)
			errors->passed_on = 0;
		errors->passed_on += errors->growth[*metric];
		errors->passed_on_at = now;
		return;
	}
	if (!errors->is_losing || errors->loss_metric != *metric)
		errors->lost_blocks = 0;
	errors->loss_metric = *metric;
	errors->lost_now = errors->growth[*metric];
	errors->lost_blocks += errors->lost_now;
	errors->lost_at = now;
	errors->is_losing = true;
}

bool error_rates_on_sample(struct error_rates *errors, const struct link *link,
			   const struct reading *reading, struct error_basis basis, int64_t now)
{
	follow_counters(errors, reading, now);
	follow_losses(errors, link, now);
	if ((!link->setup.fec || link->setup.fec == FEC_RS544) &&
	    link->setup.layer != LAYER_INFINIBAND)
		fec_tail_add(&errors->tail, reading, now,
			     track_is_calm_since(&link->track, errors->tail.counted_at));
	follow_gauges(errors, link, reading, basis, now);
	if (errors->growth[METRIC_PCIE_FAILED] > 0)
		errors->pcie_failed_at = now;
	return errors->lost_now > 0;
}

bool gauge_is_borne_out(const struct error_rates *errors, enum gauge_kind kind, double celsius,
			bool with_rise, int64_t now)
{
	const struct gauge *gauge = &errors->gauges[kind];

	return gauge->fed_at == now &&
	       ((gauge->level >= HEALTH_WARNING && gauge->latest >= gauge->limits.warning) ||
		(kind < BER_GAUGES && gauge->risen && with_rise &&
		 gauge->latest >= ber_past_limit(&errors->pasts[kind], celsius)));
}

const char *gauge_label(enum gauge_kind kind)
{
	return gauge_table[kind].label;
}

struct finding_text loss_describe(enum metric metric, double count)
{
	if (metric_is_of_far_port(metric))
		return finding_text("%.0f %s%s at the far end", count,
				    metric == METRIC_FAR_RX_ERRORS ? "damaged packet"
								   : "symbol error",
				    text_plural(count));
	if (metric == METRIC_IB_RECOVERIES)
		return finding_text("%.0f link recover%s", count, count == 1 ? "y" : "ies");
	if (metric == METRIC_IB_INTEGRITY)
		return finding_text("%.0f link integrity error%s", count, text_plural(count));
	return finding_text(metric == METRIC_CRC_ERRORS	     ? "%.0f frame%s lost to CRC errors"
			    : metric == METRIC_SYMBOL_ERRORS ? "%.0f symbol error%s"
							     : "%.0f uncorrectable FEC block%s",
			    count, text_plural(count));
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

static struct finding_text describe_level(const struct error_rates *errors, enum gauge_kind kind)
{
	const struct gauge *gauge = &errors->gauges[kind];
	double limit =
		gauge->level == HEALTH_CRITICAL ? gauge->limits.critical : gauge->limits.warning;
	struct finding_text out = gauge_describe(errors, kind);

	if (kind < BER_GAUGES && isfinite(limit))
		TEXT_APPEND(out.text, "; the %s level is %.0e%s",
			    code_name(&health_codes, gauge->level), limit,
			    limit == gauge->limits.harmful
				    ? " on a link that loses frames or gets worse"
				    : "");
	return out;
}

static void assess_rate(const struct error_rates *errors, enum gauge_kind kind,
			struct findings *findings)
{
	const struct gauge *gauge = &errors->gauges[kind];

	if (gauge->level >= HEALTH_WARNING)
		FINDINGS_ADD(findings, describe_level(errors, kind).text, FINDING_ERROR_RATE,
			     gauge->level, kind);
	else if (gauge->risen)
		FINDINGS_ADD(findings,
			     ber_rise_describe(&errors->pasts[kind], kind,
					       fmax(gauge->mean, gauge->latest))
				     .text,
			     FINDING_BER_RISE, HEALTH_WARNING, kind);
}

static enum health level_of(const struct gauge *gauge)
{
	return MAX(gauge->level, gauge->risen ? HEALTH_WARNING : HEALTH_OK);
}

void error_rates_assess(const struct error_rates *errors, int64_t now, struct findings *findings)
{
	const struct gauge *gauges = errors->gauges;

	assess_rate(errors, GAUGE_MEDIA_BER, findings);
	assess_rate(errors, GAUGE_HOST_BER, findings);
	/* The NIC counts the errors of both as well. */
	if (level_of(&gauges[GAUGE_NIC_BER]) >
	    MAX(level_of(&gauges[GAUGE_MEDIA_BER]), level_of(&gauges[GAUGE_HOST_BER])))
		assess_rate(errors, GAUGE_NIC_BER, findings);
	assess_rate(errors, GAUGE_PCIE, findings);

	if (now < errors->lost_at + LOST_BLOCKS_MEMORY)
		FINDINGS_ADD(
			findings,
			finding_text("%s with the link up",
				     loss_describe(errors->loss_metric, errors->lost_blocks).text)
				.text,
			FINDING_LOST_BLOCKS, HEALTH_WARNING);
	if (errors->tail.heavy)
		FINDINGS_ADD(findings, fec_tail_describe(&errors->tail).text, FINDING_BURSTS,
			     HEALTH_WARNING);
}

void traffic_assess(const struct error_rates *errors, const struct link *link, int64_t now,
		    struct findings *findings)
{
	const struct gauge *gauges = errors->gauges;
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
	if (now < errors->passed_on_at + LOST_BLOCKS_MEMORY &&
	    now >= errors->lost_at + LOST_BLOCKS_MEMORY)
		FINDINGS_ADD(
			findings,
			finding_text("%s, but none to FEC: the damage is done before this link",
				     loss_describe(METRIC_CRC_ERRORS, errors->passed_on).text)
				.text,
			FINDING_TRAFFIC, HEALTH_WARNING, GAUGE_COUNT);
}
