// SPDX-License-Identifier: GPL-2.0-or-later
/* What is wrong with a link whatever its past: a lane against its siblings, a port against its
 * peers, and the loss against the budget. No baseline can make these normal. */
#include "base/text.h"
#include "engine/signals/signals.h"

/* A score this high is beyond any noise. Under it, the mean of the samples must agree. */
#define PLAIN 1.33
#define MEAN_SAMPLES 16
#define CLEARS_BELOW 0.8
#define MEAN_CLEARS_BELOW 0.93
#define SAMPLES_TO_CLEAR 10
/* Two lanes have no median, and either may be the odd one. */
#define PAIR_FACTOR 1.4
/* Lasers from before CMIS differ more: one good 40G part has 1.9 times the bias on one lane. */
#define OLD_BIAS_GAP_DB 3.5
/* A loss is the difference of two monitors. */
#define MONITOR_ERROR_DB 1.0

/* In dB; 0 for no check. On healthy links, the weakest lane's Rx power is at most 1.3 dB under the
 * median of the others, its Tx power 0.9 dB, and the highest bias 0.8 dB over it. Ports also differ
 * in their fibers, and in how their monitors were calibrated. */
static const struct {
	double lanes, peers;
} gaps[LANE_SIGNALS] = {
	[SIGNAL_RX] = { 1.8, 3.5 }, [SIGNAL_TX] = { 1.5, 3 },	  [SIGNAL_BIAS] = { 1.6, 0 },
	[SIGNAL_SNR] = { 3, 3.5 },  [SIGNAL_HOST_SNR] = { 4, 0 },
};

/* Signed so that less is worse, and sorted. */
struct ranking {
	double levels[MAX_LANES];
	unsigned lanes[MAX_LANES], count;
};

static void rank(struct ranking *ranking, enum signal signal, const struct reading *reading,
		 lane_set lanes)
{
	ranking->count = 0;
	LANES_EACH(lane, lanes & lanes_first(reading->length[signal_table[signal].metric])) {
		double level = -signal_table[signal].worse * signal_read(signal, reading, lane);
		unsigned at = ranking->count;

		if (isnan(level))
			continue;
		for (ranking->count++; at && ranking->levels[at - 1] > level; at--) {
			ranking->levels[at] = ranking->levels[at - 1];
			ranking->lanes[at] = ranking->lanes[at - 1];
		}
		ranking->levels[at] = level;
		ranking->lanes[at] = lane;
	}
}

/* Of all but so many of the worst. */
static double median_of(const struct ranking *ranking, unsigned skipped)
{
	unsigned sum = ranking->count + skipped;

	return ranking->count > skipped
		       ? (ranking->levels[sum / 2] + ranking->levels[(sum - 1) / 2]) / 2
		       : NAN;
}

/* Keeps the worse of what was found before, and of the lanes that are `limit` under `usual`. */
static void compare(struct outlier *found, const struct ranking *ranking, double usual,
		    double limit)
{
	if (!ranking->count || isnan(usual) || !limit)
		return;

	double gap = usual - ranking->levels[0];
	lane_set lanes = found->score >= 1 ? found->lanes : 0;

	if (!(found->score >= gap / limit))
		*found = (struct outlier){ gap / limit, ranking->levels[0], gap, ranking->lanes[0],
					   lanes | lane_bit(ranking->lanes[0]) };
	for (unsigned i = 0; i < ranking->count && usual - ranking->levels[i] >= limit; i++)
		found->lanes |= lane_bit(ranking->lanes[i]);
}

enum yardstick {
	BY_MEDIAN,
	BY_MEDIAN_WITH_DOUBT, /* of a pair, either may be the odd one */
	BY_BEST,
};

/* Within each group of so many lanes. */
static void compare_lanes(struct outlier *found, const struct ranking *all, unsigned size,
			  double limit, enum yardstick by)
{
	struct ranking group;

	for (unsigned first = 0, seen = 0; seen < all->count; first += size, seen += group.count) {
		group.count = 0;
		for (unsigned i = 0; i < all->count; i++)
			if (all->lanes[i] - first < size) {
				group.levels[group.count] = all->levels[i];
				group.lanes[group.count++] = all->lanes[i];
			}
		if (group.count >= 2)
			compare(found, &group,
				by == BY_BEST ? group.levels[group.count - 1]
					      : median_of(&group, 1),
				group.count == 2 && by == BY_MEDIAN_WITH_DOUBT ? limit * PAIR_FACTOR
									       : limit);
	}
}

/* The halves of a twin optic have fibers, and perhaps far ends, of their own. */
static unsigned sibling_count(const struct signals *signals, unsigned needed)
{
	unsigned path = signals->application.media_lanes;

	/* Few tools say whether an optic is a twin. */
	return path || signals->captured ? MIN(MAX(path, 4), needed) : needed;
}

static unsigned host_lanes_needed(const struct signals *signals)
{
	const struct application *mode = &signals->application;
	int64_t speed = signals->link->speed_mbps;
	int64_t by_speed = mode->mbps ? speed * mode->host_lanes / mode->mbps : 0;

	return CLAMP(signals->link->setup.lane_count ?: by_speed ?: MAX_LANES, 1, MAX_LANES);
}

struct outlier audit_spread(const struct signals *signals, const struct reading *reading,
			    double limit)
{
	lane_set lost = lanes_lost(signals, reading);
	struct outlier found = { .score = NAN };
	struct ranking ranking;

	rank(&ranking, SIGNAL_RX, reading, lanes_at_work(signals, reading, METRIC_RX_POWER) | lost);
	compare_lanes(&found, &ranking, sibling_count(signals, lanes_needed(signals) ?: MAX_LANES),
		      limit, BY_MEDIAN);
	return found;
}

static void audit_signal(const struct signals *signals, enum signal signal,
			 const struct reading *reading, unsigned needed,
			 struct outlier found[CHECK_COUNT])
{
	lane_set lanes = lanes_at_work(signals, reading, signal_table[signal].metric);
	double limit =
		signal == SIGNAL_BIAS && !signals->is_cmis ? OLD_BIAS_GAP_DB : gaps[signal].lanes;
	double rounding = signal == SIGNAL_RX || signal == SIGNAL_TX ? signals->power_step_db : 0;
	struct ranking ranking;

	rank(&ranking, signal, reading, lanes);
	compare_lanes(&found[CHECK_LANES + signal], &ranking,
		      signal == SIGNAL_HOST_SNR ? host_lanes_needed(signals)
						: sibling_count(signals, needed),
		      limit + rounding, BY_MEDIAN_WITH_DOUBT);
	/* If most lanes are bad, so is the median. */
	if (signal == SIGNAL_RX || signal == SIGNAL_TX)
		compare_lanes(&found[CHECK_LANES + signal], &ranking, needed, SIBLING_GAP_DB,
			      BY_BEST);
	/* Cables of one part differ in how they lie, and in the host's channel. */
	if (!gaps[signal].peers || (signal == SIGNAL_SNR && medium_is_cable(signals->medium)))
		return;

	double level = median_of(&ranking, 0);
	double gap = signals->peers.levels[signal] - level;

	limit = fmax(gaps[signal].peers, signal == SIGNAL_RX ? signals->application.budget_db : 0);
	found[CHECK_PEERS + signal] =
		(struct outlier){ gap / limit, level, gap, lanes_next(lanes, 0), lanes };
}

static struct outlier outlier_of(lane_set lanes)
{
	return (struct outlier){ lanes ? 2 * PLAIN : 0, .lane = lanes_next(lanes, 0),
				 .lanes = lanes };
}

/* Those of `without` that have a lane of `with` in their group. A whole group may be idle, unless
 * the mode needs more lanes than there are in `with`. */
static lane_set lanes_left_out(lane_set with, lane_set without, unsigned needed)
{
	lane_set found = 0;

	if (with && lanes_count(with) < needed)
		return without;
	for (unsigned first = 0; without && first < MAX_LANES; first += needed)
		found |= with & lanes_first(needed) << first
				 ? without & lanes_first(needed) << first
				 : 0;
	return found;
}

/* An SNR of 0 is decoded as none. But some optics have just one for each data path. */
static lane_set lanes_without_snr(const struct signals *signals, const struct reading *reading,
				  enum signal signal, unsigned needed)
{
	enum metric metric = signal_table[signal].metric;
	lane_set lanes =
		lanes_at_work(signals, reading, metric) & lanes_first(reading->length[metric]);
	lane_set with = 0, without = 0;

	LANES_EACH(i, lanes)
		with |= reading_get(reading, metric, i) > 0 ? lane_bit(i) : 0;

	/* Electrical lanes are idle on many links, and nothing else shows which. */
	bool most_have = signal == SIGNAL_SNR && 2 * lanes_count(with) > lanes_count(lanes);

	LANES_EACH(i, lanes & ~with)
		if (most_have || !isnan(baseline_level(&signals->baselines[signal], i)) ||
		    (signal == SIGNAL_SNR && !isnan(reading_get(reading, metric, i))))
			without |= lane_bit(i);
	return lanes_left_out(with, without, needed);
}

static lane_set lanes_without_lock(const struct signals *signals, const struct reading *reading,
				   unsigned needed)
{
	lane_set flagged = signals->flags_are_fresh ? reading->flags[FLAG_RX_LOL] : 0;
	lane_set lanes = flagged ? lanes_at_work(signals, reading, METRIC_RX_POWER) : 0;

	return lanes_left_out(lanes & ~flagged, lanes & flagged, needed);
}

/* Fibers may cross lanes, so each is taken to come from the weakest laser. Of a far optic with
 * other links, only the best receiver is surely no worse than ours. */
static void audit_loss(const struct engine_context *context, const struct signals *signals,
		       const struct reading *reading, struct outlier found[CHECK_COUNT])
{
	const struct far_reading *far = signals->far;
	const struct track *track = &signals->link->track;
	double limit = signals->application.budget_db + MONITOR_ERROR_DB;
	struct ranking sent, received;

	found[CHECK_LOSS_IN] = found[CHECK_LOSS_OUT] = outlier_of(0);
	if (!far || !signals->application.budget_db || context->now - far->at > DAY ||
	    (track->bounced && far->at < track->up_at))
		return;

	const struct reading *other = &far->reading;
	lane_set lanes = lanes_at_work(signals, reading, METRIC_RX_POWER);

	rank(&sent, SIGNAL_TX, other, ~dark_lanes(other, METRIC_TX_POWER));
	rank(&received, SIGNAL_RX, reading, lanes);
	compare(&found[CHECK_LOSS_IN], &received, sent.count ? sent.levels[0] : NAN, limit);

	rank(&sent, SIGNAL_TX, reading, lanes);
	rank(&received, SIGNAL_RX, other, ~dark_lanes(other, METRIC_RX_POWER));
	/* Then the dark ones are not idle. */
	if (received.count && received.count < MIN(lanes_count(lanes), lanes_needed(signals)))
		rank(&received, SIGNAL_RX, other, lanes);
	if (lanes_count(lanes) < received.count) {
		received.levels[0] = received.levels[received.count - 1];
		received.lanes[0] = received.lanes[received.count - 1];
		received.count = 1;
	}
	compare(&found[CHECK_LOSS_OUT], &received,
		sent.count && !far->lanes_unknown ? sent.levels[0] : NAN, limit);
}

void audit_reading(const struct engine_context *context, const struct signals *signals,
		   const struct reading *reading, struct outlier found[CHECK_COUNT])
{
	unsigned needed = lanes_needed(signals) ?: MAX_LANES;

	for (int check = 0; check < CHECK_COUNT; check++)
		found[check] = (struct outlier){ .score = NAN };
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		if (reading->length[signal_table[signal].metric])
			audit_signal(signals, signal, reading, needed, found);
	if (reading->length[METRIC_MEDIA_SNR])
		found[CHECK_NO_SNR] =
			outlier_of(lanes_without_snr(signals, reading, SIGNAL_SNR, needed));
	if (reading->length[METRIC_HOST_SNR])
		found[CHECK_NO_HOST_SNR] = outlier_of(lanes_without_snr(
			signals, reading, SIGNAL_HOST_SNR, host_lanes_needed(signals)));
	if (reading->flag_read[FLAG_RX_LOL])
		found[CHECK_NO_LOCK] = outlier_of(lanes_without_lock(signals, reading, needed));
	if (!reading->length[METRIC_RX_POWER])
		return;
	found[CHECK_DARK] = outlier_of(lanes_lost(signals, reading));
	audit_loss(context, signals, reading, found);
}

static void judge(struct audit *audit, const struct outlier *found, bool at_once, int64_t now)
{
	double score = found->score;

	audit->samples = MIN(audit->samples + 1, MEAN_SAMPLES);
	audit->mean_score += (CLAMP(score, 0, PLAIN) - audit->mean_score) / audit->samples;

	bool is_off = score >= PLAIN || (score >= 1 && audit->mean_score >= 1);
	bool is_fine = score < CLEARS_BELOW || (score < 1 && audit->mean_score < MEAN_CLEARS_BELOW);

	if (score >= 1) {
		audit->latest = *found;
		audit->latest_at = now;
	}
	if (audit->holds ? !is_fine : !is_off)
		audit->streak = 0;
	else if (!audit->streak++)
		audit->streak_began = now;
	if (audit->streak &&
	    (at_once ||
	     (audit->holds ? audit->streak >= SAMPLES_TO_CLEAR
			   : streak_is_proof(audit->streak, now - audit->streak_began)))) {
		audit->holds = !audit->holds;
		audit->streak = 0;
	}
}

/* No second reading will come to confirm it. */
static void judge_alone(struct audit *audit, const struct outlier *found, int64_t now)
{
	*audit = (struct audit){};
	if (!isnan(found->score))
		judge(audit, found, true, now);
}

static bool is_of_light(enum check check)
{
	return check == CHECK_LANES + SIGNAL_RX || check == CHECK_PEERS + SIGNAL_RX ||
	       check == CHECK_DARK || check == CHECK_LOSS_IN;
}

void audit_on_sample(const struct engine_context *context, struct signals *signals,
		     const struct reading *reading)
{
	struct outlier found[CHECK_COUNT];

	audit_reading(context, signals, reading, found);
	for (int check = 0; check < CHECK_COUNT; check++) {
		struct audit *audit = &signals->audits[check];
		/* The old optic has shown the same, so one reading of the new one is enough. */
		bool confirms = signals->swap.unread && is_of_light(check) &&
				found[check].lanes & signals->swap.short_lanes;

		if (signals->captured)
			judge_alone(audit, &found[check], context->now);
		/* What it was compared with is gone, but the port has not got better. */
		else if (!isnan(found[check].score))
			judge(audit, &found[check], confirms, context->now);
	}
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		if (reading->length[signal_table[signal].metric])
			signals->levels[signal] =
				gaps[signal].peers ? found[CHECK_PEERS + signal].level : NAN;
}

bool audit_review_peers(const struct engine_context *context, struct signals *signals)
{
	struct outlier found[CHECK_COUNT];
	bool changed = false;

	if (!signals->captured || !signals->latest || !signals->link->track.up)
		return false;
	peers_survey_levels(context, signals);
	audit_reading(context, signals, signals->latest, found);
	for (int check = CHECK_PEERS; check < CHECK_DARK; check++) {
		bool held = signals->audits[check].holds;

		judge_alone(&signals->audits[check], &found[check], context->now);
		changed |= held != signals->audits[check].holds;
	}
	return changed;
}

/* No second reading will come to confirm it. */
void audit_on_pasted_far(const struct engine_context *context, struct signals *signals)
{
	struct outlier found[CHECK_COUNT];

	if (!signals->latest || !signals->link->track.up)
		return;
	audit_loss(context, signals, signals->latest, found);
	for (int check = CHECK_LOSS_IN; check <= CHECK_LOSS_OUT; check++) {
		signals->audits[check].samples = 0;
		judge(&signals->audits[check], &found[check], true, context->now);
	}
}

lane_set audit_short_lanes(const struct signals *signals)
{
	lane_set lanes = 0;

	for (int check = 0; check < CHECK_COUNT; check++)
		if (is_of_light(check) && signals->audits[check].holds)
			lanes |= signals->audits[check].latest.lanes;
	return lanes;
}

static struct finding_text describe_gap(enum check check, const struct outlier *found)
{
	enum signal signal = check % LANE_SIGNALS;
	const struct signal_info *info = &signal_table[signal];
	lane_set others = found->lanes & ~lane_bit(found->lane);
	struct finding_text out = finding_text(
		"%s is %s", info->label,
		metric_format_with_unit(info->metric,
					signal_value(signal, -info->worse * found->level))
			.text);

	if (check < CHECK_PEERS)
		TEXT_APPEND(out.text, " on %s", text_lanes(lane_bit(found->lane)).text);
	if (signal == SIGNAL_BIAS)
		TEXT_APPEND(out.text, ", %.0f%% above", 100 * (dbm_to_mw(found->gap) - 1));
	else
		TEXT_APPEND(out.text, ", %.1f dB below", found->gap);
	TEXT_APPEND(out.text, check < CHECK_PEERS ? " the other lanes"
						  : " the host's other ports with this optic");
	if (check < CHECK_PEERS && others)
		TEXT_APPEND(out.text, "; %s too", text_lanes(others).text);
	return out;
}

struct finding_text outlier_describe(const struct signals *signals, enum check check,
				     const struct outlier *found)
{
	if (check < CHECK_DARK)
		return describe_gap(check, found);
	if (check == CHECK_DARK)
		return finding_text("the signal is lost on %s, although the link is up",
				    text_lanes(found->lanes).text);
	if (check == CHECK_NO_SNR)
		return finding_text("light arrives on %s, but it has no SNR",
				    text_lanes(found->lanes).text);
	if (check == CHECK_NO_HOST_SNR)
		return finding_text("the NIC's signal has no SNR on host %s",
				    text_lanes(found->lanes).text);
	if (check == CHECK_NO_LOCK)
		return finding_text("light arrives on %s, but the receiver keeps losing its lock",
				    text_lanes(found->lanes).text);
	return finding_text("%.1f dB of light is lost on the way %s %s; %s allows %.1f dB",
			    found->gap, check == CHECK_LOSS_IN ? "in, on" : "out, on the far end's",
			    text_lanes(found->lanes).text, signals->application.media,
			    signals->application.budget_db);
}

/* Whether a drift has said it already, and with more to go by. */
static bool is_told(const struct signals *signals, enum check check)
{
	const struct drift *drift = &signals->drifts[check < CHECK_DARK	      ? check % LANE_SIGNALS
						     : check == CHECK_LOSS_IN ? SIGNAL_RX
									      : SIGNAL_FAR_RX];

	return (check < CHECK_DARK || check >= CHECK_LOSS_IN) && drift->holds &&
	       !(signals->audits[check].latest.lanes & ~drift->latest.lanes);
}

void audit_assess(const struct signals *signals, struct findings *findings)
{
	for (int check = 0; check < CHECK_COUNT; check++)
		if (signals->audits[check].holds && !is_told(signals, check))
			FINDINGS_ADD(
				findings,
				outlier_describe(signals, check, &signals->audits[check].latest)
					.text,
				FINDING_AUDIT, HEALTH_WARNING, check);
}
