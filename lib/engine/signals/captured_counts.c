// SPDX-License-Identifier: GPL-2.0-or-later
/* The counters of captures: their totals, and how they grew from the first capture to the latest.
 */
#include "base/text.h"
#include "engine/signals/captured.h"

#define DAY_S (24 * 3600.0)
/* Totals that do not say how old they are, are taken to be of so long. Downs are rarer, and
 * are held to what one day allows. */
#define ASSUMED_S (30 * DAY_S)
/* A link goes down when its host boots and when it is set up, and its switch restarts at times. */
#define DOWNS_OF_SETUP 8
#define DOWNS_PER_DAY (2.0 / 7)
/* A daemon would have warned of a link that loses more, for an hour of each day. */
#define LOSSES_PER_DAY 1.0
/* A quiet time clears old trouble if that would have shown so many times in it. */
#define TELLING_COUNT 5
/* These are as the built-in rules have them. */
#define CRITICAL_DOWNS 5
#define CRITICAL_LOSSES_PER_MINUTE 1.0
#define CRITICAL_LOSSES 100

struct counts {
	const struct reading *now;
	const struct reading
		*first;		   /* NULL unless an earlier capture has counted the same things */
	double total_s, between_s; /* NAN if they are not known */
	double bits_per_second;
};

static double total_of(const struct counts *counts, enum metric metric)
{
	return reading_get(counts->now, metric, 0);
}

static double growth_of(const struct counts *counts, enum metric metric)
{
	return total_of(counts, metric) - reading_get(counts->first, metric, 0);
}

static struct short_text seconds_text(double seconds)
{
	return duration_format(llround(fmin(seconds, 1e9) * SECOND));
}

static struct finding_text since_clear(const struct counts *counts)
{
	return counts->total_s > 0 ? finding_text("in the %s since the counters were cleared",
						  seconds_text(counts->total_s).text)
				   : finding_text("at some time since the counters were cleared");
}

static struct finding_text in_between(const struct counts *counts)
{
	return counts->between_s > 0 ? finding_text("in the %s between the captures",
						    seconds_text(counts->between_s).text)
				     : finding_text("between the captures");
}

static void append_rate(struct finding_text *words, double count, double seconds)
{
	if (!(seconds > 0))
		return;
	if (count >= seconds)
		TEXT_APPEND(words->text, ", on average %.0f a second",
			    round_significant(count / seconds, 2));
	else if (count > 1)
		TEXT_APPEND(words->text, ", on average one in %s",
			    seconds_text(round_significant(seconds / count, 2)).text);
}

static struct finding_text count_text(enum metric metric, double count)
{
	if (metric == METRIC_DOWN_EVENTS)
		return finding_text("%.0f link-down%s", count, text_plural(count));
	return loss_describe(metric, count);
}

/* What a good link may have had in so many seconds. */
static double allowance(const struct signals *signals, const struct counts *counts,
			enum metric metric, double seconds)
{
	enum fec fec = signals->link->setup.fec;
	double strays =
		fec == FEC_NONE || fec == FEC_BASER ? STRAY_BER * counts->bits_per_second : 0;

	if (metric == METRIC_DOWN_EVENTS)
		return DOWNS_OF_SETUP * fmin(seconds / DAY_S + 0.25, 1) +
		       DOWNS_PER_DAY * seconds / DAY_S;
	return STRAY_ERRORS + fmax(LOSSES_PER_DAY / DAY_S, strays) * seconds;
}

static struct remark judge_growth(const struct signals *signals, const struct counts *counts,
				  enum metric metric)
{
	double growth = growth_of(counts, metric);
	bool is_down = metric == METRIC_DOWN_EVENTS;
	bool may_stray = (metric == METRIC_SYMBOL_ERRORS || metric == METRIC_CRC_ERRORS) &&
			 signals->link->setup.layer != LAYER_INFINIBAND;
	struct remark remark = { HEALTH_WARNING, 0,
				 finding_text("%s %s", count_text(metric, growth).text,
					      in_between(counts).text) };

	append_rate(&remark.words, growth, counts->between_s);
	/* A link that goes down loses frames as it does. */
	if (is_down ? growth >= CRITICAL_DOWNS && !(growth < counts->between_s / 3600)
		    : growth >= CRITICAL_LOSSES && !(growth_of(counts, METRIC_DOWN_EVENTS) > 0) &&
			      growth >= CRITICAL_LOSSES_PER_MINUTE * counts->between_s / 60)
		remark.level = HEALTH_CRITICAL;
	else if (may_stray &&
		 growth <= allowance(signals, counts, metric, fmax(counts->between_s, 0)))
		remark.level = HEALTH_OK;
	return remark;
}

static struct remark judge_counter(const struct signals *signals, const struct counts *counts,
				   enum metric metric)
{
	double total = total_of(counts, metric), growth = growth_of(counts, metric);
	double seconds = counts->total_s >= 0		? counts->total_s
			 : metric == METRIC_DOWN_EVENTS ? DAY_S
							: ASSUMED_S;

	if (growth > 0)
		return judge_growth(signals, counts, metric);
	if (!(total > 0))
		return (struct remark){};

	struct remark remark = { HEALTH_OK, 0,
				 finding_text("%s %s", count_text(metric, total).text,
					      since_clear(counts).text) };
	bool is_cleared =
		growth == 0 && (counts->total_s >= 0 && counts->between_s > 0
					? total * counts->between_s / seconds >= TELLING_COUNT
					: metric != METRIC_DOWN_EVENTS);

	if (total > allowance(signals, counts, metric, seconds) && !is_cleared) {
		remark.level = HEALTH_WARNING;
		append_rate(&remark.words, total, counts->total_s);
	}
	if (growth == 0)
		TEXT_APPEND(remark.words.text, "; none %s%s", in_between(counts).text,
			    remark.level == HEALTH_WARNING ? ", which is too short to tell" : "");
	return remark;
}

/* Each of them may count the same damage, so only the worst is told. */
static void judge_counters(struct signals *signals, const struct counts *counts,
			   enum remark_subject subject, const enum metric *metrics, size_t count)
{
	struct remark worst = {};
	bool is_read = false;

	for (size_t i = 0; i < count; i++) {
		struct remark remark = judge_counter(signals, counts, metrics[i]);

		is_read |= counts->now->length[metrics[i]] > 0;
		worst = remark.level > worst.level ? remark : worst;
	}
	if (is_read)
		signals->captured->remarks[subject] = worst;
	signals->captured->has_error_counts |= is_read && subject == REMARK_LOSSES;
}

/* For an excerpt that has the rate of losses, and not their count. */
static void judge_lost_ber(struct signals *signals, const struct counts *counts, double ber)
{
	enum fec fec = signals->link->setup.fec;
	double most = fec == FEC_NONE || fec == FEC_BASER ? STRAY_BER : STRAY_BER_WITH_FEC;

	signals->captured->has_error_counts = true;
	remark_set(signals, REMARK_LOSSES, ber > most ? HEALTH_WARNING : HEALTH_OK, 0,
		   ber > 0 ? finding_text("the BER after FEC averages %.0e%s%s", ber,
					  counts->total_s > 0 ? " "
							      : " since the counters were cleared",
					  counts->total_s > 0 ? since_clear(counts).text : "")
			   : (struct finding_text){ "" });
}

static void judge_ber(const struct engine_context *context, struct signals *signals,
		      enum gauge_kind kind, double ber, const char *verb, const char *span)
{
	struct ber_limits limits = ber_limits_of(context, signals, kind);
	struct remark *remark = &signals->captured->remarks[REMARK_MEDIA_BER + kind];

	if (!(ber >= 0))
		return;
	if (limits.harmful && (signals->errors.is_losing ||
			       signals->captured->remarks[REMARK_BURSTS].level == HEALTH_WARNING))
		limits.critical = fmin(limits.critical, limits.harmful);
	signals->captured->has_error_counts = true;
	*remark = (struct remark){};
	if (ber < fmin(limits.warning, limits.critical))
		return;
	remark->level = ber >= limits.critical ? HEALTH_CRITICAL : HEALTH_WARNING;
	remark->words =
		finding_text("%s %s %.1e%s%s; the %s level is %.0e", gauge_label(kind), verb, ber,
			     *span ? " " : "", span, code_name(&health_codes, remark->level),
			     ber >= limits.critical ? limits.critical : limits.warning);
}

static void judge_bers(const struct engine_context *context, struct signals *signals,
		       const struct counts *counts)
{
	double on_wire = counts->bits_per_second * LINE_OVERHEAD;
	double recent = growth_of(counts, METRIC_FEC_BITS) / (on_wire * counts->between_s);
	double mean = total_of(counts, METRIC_FEC_BER);
	bool may_be_up = signals->link->track.up || !signals->link->is_stated;

	for (int kind = GAUGE_MEDIA_BER; kind <= GAUGE_HOST_BER && may_be_up; kind++) {
		enum metric metric = kind == GAUGE_MEDIA_BER ? METRIC_MEDIA_BER : METRIC_HOST_BER;
		double worst = NAN;

		LANES_EACH(path, paths_of(signals) & lanes_first(counts->now->length[metric]))
			worst = fmax(worst, reading_get(counts->now, metric, path));
		judge_ber(context, signals, kind, signals_trust(signals, counts->now) ? worst : NAN,
			  "is", "");
	}
	if (isnan(mean))
		mean = total_of(counts, METRIC_FEC_BITS) / (on_wire * counts->total_s);
	if (isfinite(recent) && !(growth_of(counts, METRIC_DOWN_EVENTS) > 0))
		judge_ber(context, signals, GAUGE_NIC_BER, recent, "was", in_between(counts).text);
	else if (isfinite(mean))
		judge_ber(context, signals, GAUGE_NIC_BER, mean, "averages",
			  counts->total_s > 0 ? since_clear(counts).text
					      : "since the counters were cleared");
}

static void judge_histogram(struct signals *signals, const struct counts *counts)
{
	const struct setup *setup = &signals->link->setup;
	bool is_recent = counts->between_s > 0 && counts->first->length[METRIC_FEC_BINS];
	double seconds = is_recent	       ? counts->between_s
			 : counts->total_s > 0 ? counts->total_s
					       : ASSUMED_S;
	struct fec_tail tail = { .known = true };

	if (!counts->now->length[METRIC_FEC_BINS] || setup->layer == LAYER_INFINIBAND ||
	    (setup->fec && setup->fec != FEC_RS544))
		return;
	for (unsigned bin = 0; is_recent && bin < FEC_BINS; bin++)
		tail.counters[bin] = reading_get(counts->first, METRIC_FEC_BINS, bin);
	fec_tail_add(&tail, counts->now, llround(fmin(seconds, 1e9) * SECOND), true);
	remark_set(signals, REMARK_BURSTS, HEALTH_WARNING, 0,
		   tail.heavy ? finding_text("%s, %s",
					     is_recent ? "between the captures"
						       : "since the counters were cleared",
					     fec_tail_describe(&tail).text)
			      : (struct finding_text){ "" });
	if (!tail.heavy)
		signals->captured->remarks[REMARK_BURSTS].level = HEALTH_OK;
}

/* Whether the first capture has counted any of the same things, and was not cleared since. */
static bool goes_on_from_first(const struct captured *captured, const struct record *sample)
{
	maybe_number counted_s = sample->sample.capture->counted_s;
	bool any = false;

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		double growth = reading_get(sample->parts[PART_LOCAL], metric, 0) -
				reading_get(&captured->first, metric, 0);

		if (metric_is_counter(metric) && growth < 0)
			return false;
		any |= metric_is_counter(metric) && growth >= 0;
	}
	return any && !(counted_s.known && counted_s.value < captured->first_counted_s.value);
}

static struct counts counts_of(struct signals *signals, const struct record *sample)
{
	const struct capture_stamp *stamp = sample->sample.capture;
	struct captured *captured = signals->captured;
	struct counts counts = { sample->parts[PART_LOCAL], NULL, VALUE_OR(stamp->counted_s, NAN),
				 NAN,
				 signals->link->speed_mbps ? 1e6 * (double)signals->link->speed_mbps
							   : NAN };
	bool has_counters = false;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		has_counters |= counts.now->length[metric] && metric_is_counter(metric);
	if (goes_on_from_first(captured, sample)) {
		counts.first = &captured->first;
		counts.between_s =
			captured->first_at.known && !stamp->undated
				? (double)(sample->at.wall - captured->first_at.value) / SECOND
				: counts.total_s - VALUE_OR(captured->first_counted_s, NAN);
		counts.between_s = counts.between_s > 0 ? counts.between_s : NAN;
	} else if (has_counters) {
		captured->first = *counts.now;
		captured->first_counted_s = stamp->counted_s;
		captured->first_at = (maybe_time){ sample->at.wall, !stamp->undated };
	}
	return counts;
}

void captured_judge_counts(const struct engine_context *context, struct signals *signals,
			   const struct record *sample)
{
	static const enum metric downs[] = { METRIC_DOWN_EVENTS };
	static const enum metric losses[] = { METRIC_FEC_LOST, METRIC_SYMBOL_ERRORS,
					      METRIC_CRC_ERRORS };
	static const enum metric recoveries[] = { METRIC_IB_RECOVERIES, METRIC_IB_INTEGRITY };
	struct counts counts = counts_of(signals, sample);
	maybe_number lost_ber = sample->sample.capture->lost_ber;

	judge_counters(signals, &counts, REMARK_DOWNS, downs, ARRAY_SIZE(downs));
	judge_counters(signals, &counts, REMARK_LOSSES, losses, ARRAY_SIZE(losses));
	judge_counters(signals, &counts, REMARK_RECOVERIES, recoveries, ARRAY_SIZE(recoveries));
	if (lost_ber.known && !counts.now->length[METRIC_FEC_LOST] &&
	    !counts.now->length[METRIC_SYMBOL_ERRORS])
		judge_lost_ber(signals, &counts, lost_ber.value);
	signals->errors.is_losing =
		signals->captured->remarks[REMARK_LOSSES].level >= HEALTH_WARNING;
	judge_histogram(signals, &counts);
	judge_bers(context, signals, &counts);
}
