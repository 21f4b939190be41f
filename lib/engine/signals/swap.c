// SPDX-License-Identifier: GPL-2.0-or-later
/* The light that arrives depends on the fiber and the far end, and not on our optic. So a new optic
 * is held to what the old one read, and learns a baseline of its own only once it has read that. */
#include "base/text.h"
#include "engine/signals/signals.h"

#define GOOD_SAMPLES 3

static struct baseline take(struct signals *signals, enum signal signal)
{
	struct baseline taken = signals->baselines[signal];

	if (!baseline_is_usable(&taken))
		return (struct baseline){};
	signals->baselines[signal] = (struct baseline){};
	taken.settled = true;
	return taken;
}

struct path swap_take_path(struct signals *signals)
{
	return (struct path){ take(signals, SIGNAL_RX), take(signals, SIGNAL_FAR_TX),
			      take(signals, SIGNAL_FAR_BIAS), signals->baseline_mbps,
			      signals->latest ? signals->short_lanes : signals->swap.short_lanes };
}

void swap_give_path(struct signals *signals, const struct path *path)
{
	signals->baselines[SIGNAL_RX] = path->rx;
	signals->baselines[SIGNAL_FAR_TX] = path->far_tx;
	signals->baselines[SIGNAL_FAR_BIAS] = path->far_bias;
	if (!path->rx.settled)
		return;
	signals->baseline_mbps = path->mbps;
	signals->swap = (struct swap){ .inherited = true,
				       .unread = true,
				       .short_lanes = path->short_lanes };
	signals->baseline_changed = true;
}

bool swap_keeps_path(const struct signals *signals, const struct transceiver *module)
{
	struct application mode = application_in_use(module);

	return !medium_is_cable(module->kind) && !medium_is_cable(signals->medium) &&
	       module->media_lane_count == signals->media_lane_count &&
	       (!mode.media[0] || !signals->application.media[0] ||
		text_equal(mode.media, signals->application.media) ||
		(signals->optic.part[0] && text_equal(module->part, signals->optic.part)));
}

void swap_forget_path(struct signals *signals)
{
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (signal == SIGNAL_RX || signal == SIGNAL_SNR || signal >= LOCAL_SIGNALS) {
			baseline_clear(&signals->baselines[signal]);
			signals->drifts[signal] = (struct drift){};
		}
	memset(signals->errors.pasts, 0, sizeof(signals->errors.pasts));
	signals->swap = (struct swap){};
	signals->far_lanes = 0;
	free(TAKE(signals->far));
}

void swap_far_optic(struct signals *signals)
{
	struct baseline rx = take(signals, SIGNAL_RX);
	struct drift drift = signals->drifts[SIGNAL_RX];

	swap_forget_path(signals);
	if (!rx.settled)
		return;
	signals->baselines[SIGNAL_RX] = rx;
	/* The link is not taken to be well until the new optic has been seen. */
	signals->drifts[SIGNAL_RX] = drift;
	signals->swap.inherited = signals->baseline_changed = true;
}

void swap_judge(struct signals *signals, const struct deviation *rx)
{
	struct drift *drift = &signals->drifts[SIGNAL_RX];
	struct swap *swap = &signals->swap;

	/* The old optic has shown the same, so one reading of the new one is enough. */
	if (swap->unread && rx->score >= 1 && lanes_have(swap->short_lanes, rx->lane)) {
		drift->holds = true;
		drift->streak = 0;
	}
	if (drift->holds || rx->score >= 1 || audit_short_lanes(signals) & swap->short_lanes) {
		swap->good_samples = 0;
	} else if (++swap->good_samples >= GOOD_SAMPLES) {
		baseline_clear(&signals->baselines[SIGNAL_RX]);
		*drift = (struct drift){};
		*swap = (struct swap){};
	}
}

void swap_assess(const struct signals *signals, struct findings *findings)
{
	const struct drift *drift = &signals->drifts[SIGNAL_RX];
	const struct swap *swap = &signals->swap;

	if (!swap->short_lanes)
		return;

	lane_set still = swap->short_lanes &
			 (audit_short_lanes(signals) | (drift->holds ? drift->latest.lanes : 0));

	if (swap->unread)
		FINDINGS_ADD(
			findings,
			finding_text(
				"light was short on %s, and the new optic has not been read yet",
				text_lanes(swap->short_lanes).text)
				.text,
			FINDING_UNPROVEN, HEALTH_WARNING);
	else if (still)
		FINDINGS_ADD(
			findings,
			finding_text(
				"the swap did not help: the old optic was short of light on %s "
				"too, so look at the fiber and the far end",
				text_lanes(still).text)
				.text,
			FINDING_SWAP, HEALTH_WARNING);
}
