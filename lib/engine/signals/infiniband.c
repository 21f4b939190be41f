// SPDX-License-Identifier: GPL-2.0-or-later
/* What InfiniBand asks of a link: a bounded error rate, more than one lane, and counters that
 * count.
 */
#include "base/text.h"
#include "engine/signals/signals.h"

#define WINDOW (5 * MINUTE)
/* The standard's limit, after FEC and retransmission. Cables are tested to a thousandth of it. */
#define ALLOWED_BER 1e-12
/* One burst may be a hand on the fiber, unless it is so many times the allowance. */
#define LONE_BURST 100
/* Each recovery stops the link for a moment, and loses what was on it. */
#define MOST_RECOVERIES 10
/* From XDR on, a port can be split into single lanes. */
#define SLOWEST_LONE_LANE_MBPS 200000

bool ib_errors_are_severe(const struct ib_errors *errors, int64_t now)
{
	return errors->severe.samples && now < errors->severe.until + WINDOW;
}

static bool is_too_many(const struct ib_run *run, const struct link *link)
{
	double seconds = (double)MAX(run->until - run->since, WINDOW) / SECOND;
	double allowed = ALLOWED_BER * 1e6 * (double)(link->speed_mbps ?: 400000) * seconds;

	return fmax(run->counts[IB_SYMBOL_ERRORS], run->counts[IB_RECEIVE_ERRORS]) >=
		       allowed * (run->samples > 1 ? 1 : LONE_BURST) ||
	       run->counts[IB_RECOVERIES] + run->counts[IB_INTEGRITY_ERRORS] >=
		       MOST_RECOVERIES * seconds * SECOND / WINDOW;
}

/* METRIC_COUNT if there is none. Both ends count a recovery, so ours are enough. */
static enum metric metric_of(enum ib_counter counter, bool is_far)
{
	return !is_far			      ? ib_counters[counter].metric
	       : counter == IB_SYMBOL_ERRORS  ? METRIC_FAR_SYMBOL_ERRORS
	       : counter == IB_RECEIVE_ERRORS ? METRIC_FAR_RX_ERRORS
					      : METRIC_COUNT;
}

static void follow_run(struct signals *signals, struct ib_run *run, bool is_far, int64_t now)
{
	const struct error_rates *rates = &signals->errors;
	bool has_grown = false;

	for (int counter = IB_SYMBOL_ERRORS; counter < IB_COUNTERS; counter++) {
		enum metric metric = metric_of(counter, is_far);

		if (metric == METRIC_COUNT || !(rates->growth[metric] > 0) ||
		    !track_is_calm_since(&signals->link->track, rates->counters[metric].since))
			continue;
		if (!has_grown && (!run->samples || now - run->since > WINDOW))
			*run = (struct ib_run){ rates->counters[metric].since, .is_far = is_far };
		has_grown = true;
		run->counts[counter] += rates->growth[metric];
	}
	if (!has_grown)
		return;
	run->until = now;
	run->samples++;
	if (is_too_many(run, signals->link))
		signals->ib.severe = *run;
}

void ib_errors_follow(struct signals *signals, int64_t now)
{
	if (signals->link->setup.layer != LAYER_INFINIBAND || !signals->errors.lost_now)
		return;
	follow_run(signals, &signals->ib.far_run, true, now);
	follow_run(signals, &signals->ib.run, false, now);
}

struct finding_text ib_run_describe(const struct ib_run *run)
{
	struct finding_text out = { "" };

	for (int counter = IB_SYMBOL_ERRORS; counter < IB_COUNTERS; counter++)
		if (run->counts[counter])
			TEXT_APPEND(
				out.text, "%s%s", out.text[0] ? " and " : "",
				loss_describe(metric_of(counter, run->is_far), run->counts[counter])
					.text);
	TEXT_APPEND(out.text, " in %s",
		    duration_format(MAX((run->until - run->since) / SECOND, 1) * SECOND).text);
	return out;
}

static struct finding_text describe_stuck(enum ib_counter counter)
{
	return finding_text("the counter %s is stuck at %lld, and shows nothing more until "
			    "\"perfquery -R\" resets it",
			    ib_counters[counter].file, (long long)ib_counter_top(counter));
}

void ib_assess(const struct signals *signals, int64_t now, struct findings *findings)
{
	if (ib_errors_are_severe(&signals->ib, now))
		FINDINGS_ADD(findings, ib_run_describe(&signals->ib.severe).text,
			     FINDING_LOST_BLOCKS, HEALTH_CRITICAL, 1);
	LANES_EACH(counter, signals->link->setup.stuck_counters)
		FINDINGS_ADD(findings, describe_stuck(counter).text, FINDING_STUCK, HEALTH_WARNING,
			     counter);
}

bool ib_lacks_lanes(const struct link *link)
{
	return link->setup.layer == LAYER_INFINIBAND && link->setup.lane_count == 1 &&
	       link->speed_mbps < SLOWEST_LONE_LANE_MBPS;
}
