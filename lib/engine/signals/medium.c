// SPDX-License-Identifier: GPL-2.0-or-later
/* What may be asked of a link, by its medium, its rating and its code. */
#include <fnmatch.h>

#include "engine/signals/signals.h"

#define NO_LIMITS ((struct ber_limits){ .warning = INFINITY, .critical = INFINITY })
/* The BER up to which each code keeps its promise, if the errors are independent. */
#define RS544_LIMIT 2.4e-4
#define RS272_LIMIT 1e-4
#define RS528_LIMIT 5e-5
#define PAM4_LANE_MBPS 50000

/* Nothing says what is normal here. So a warning waits until a fifth of the code's margin is used,
 * and below the code's limit only harm makes it critical. */
static struct ber_limits by_code(double limit)
{
	return (struct ber_limits){ round_significant(limit / 5, 1), limit, limit / 24 };
}

static struct ber_limits by_medium(const struct policy *policy, const struct signals *signals)
{
	double rating = signals->application.rated_ber;
	struct ber_limits limits = by_code(RS544_LIMIT);

	/* A site that has set levels of its own knows its links. */
	if (policy->ber.warning != USUAL_BER_WARNING || policy->ber.critical != USUAL_BER_CRITICAL)
		return policy->ber;
	/* It may be either. */
	if (!signals->present && !signals->latest) {
		limits.warning = USUAL_BER_WARNING;
		return limits;
	}
	if (rating > USUAL_BER_WARNING) {
		limits.warning = rating;
		limits.critical = fmax(limits.critical, 2 * rating);
		return limits;
	}
	/* These have no retimer, or have not said what theirs achieves. */
	return signals->medium == MEDIUM_LPO || (signals->medium > MEDIUM_AOC && !rating)
		       ? limits
		       : policy->ber;
}

static struct ber_limits built_in_limits(const struct policy *policy, const struct signals *signals,
					 enum gauge_kind kind)
{
	enum fec fec = signals->link->setup.fec ?: FEC_RS544;

	/* The optic may count these before a code of its own, and has its own thresholds. */
	if (kind == GAUGE_MEDIA_BER && (signals->medium == MEDIUM_COHERENT ||
					signals->application.inner_fec || fec != FEC_RS544))
		return NO_LIMITS;
	switch (fec) {
	case FEC_RS544:
		return by_medium(policy, signals);
	case FEC_RS:
		return by_code(RS544_LIMIT);
	case FEC_RS272:
		return by_code(RS272_LIMIT);
	case FEC_RS528:
		return by_code(RS528_LIMIT);
	default:
		return NO_LIMITS;
	}
}

struct ber_limits ber_limits_of(const struct engine_context *context, const struct signals *signals,
				enum gauge_kind kind)
{
	const struct policy *policy = &context->policy;
	struct ber_limits limits = built_in_limits(policy, signals, kind);
	bool of_part = kind != GAUGE_HOST_BER || signals->medium != MEDIUM_COHERENT;

	for (size_t i = 0; of_part && i < policy->part_count; i++)
		if (!fnmatch(policy->parts[i].pattern, signals->optic.part, 0)) {
			limits.warning = policy->parts[i].ber.warning ?: limits.warning;
			limits.critical = policy->parts[i].ber.critical ?: limits.critical;
			limits.harmful = policy->parts[i].ber.critical ? 0 : limits.harmful;
		}
	limits.warning = fmin(limits.warning, limits.critical);
	return limits;
}

enum link_kind link_kind_of(const struct signals *signals)
{
	bool has_light = signals->latest && signals->latest->length[METRIC_RX_POWER];

	switch (signals->medium) {
	case MEDIUM_LPO:
		return KIND_LINEAR;
	case MEDIUM_AOC:
		return KIND_AOC;
	case MEDIUM_ACTIVE_CABLE:
		return has_light ? KIND_AOC : KIND_ACTIVE_COPPER;
	case MEDIUM_AEC:
	case MEDIUM_LINEAR_COPPER:
		return KIND_ACTIVE_COPPER;
	case MEDIUM_PASSIVE_COPPER:
	case MEDIUM_BASE_T:
		return KIND_PASSIVE_COPPER;
	default:
		if (!signals->present && !signals->optic.serial[0] && !has_light)
			return KIND_UNKNOWN;
		return signals->one_fiber ? KIND_WDM : KIND_PARALLEL;
	}
}

/* PAM4 cannot work without. Lanes of 25G can on a short cable or a long-reach optic, so there it
 * takes lost frames to show that this link needs it. */
bool lacks_fec(const struct signals *signals)
{
	const struct link *link = signals->link;
	int64_t lane = setup_lane_mbps(link);

	if (link->setup.fec != FEC_NONE || link->setup.layer != LAYER_ETHERNET ||
	    signals->medium == MEDIUM_BASE_T)
		return false;
	if (lane >= PAM4_LANE_MBPS || link->speed_mbps >= 4 * PAM4_LANE_MBPS)
		return true;
	return signals->errors.is_losing && link->speed_mbps >= 25000 && link->speed_mbps != 40000;
}

void setup_assess(const struct signals *signals, struct findings *findings)
{
	if (lacks_fec(signals))
		FINDINGS_ADD(findings,
			     finding_text("FEC is off, and this %s needs it",
					  medium_is_cable(signals->medium) ? "cable" : "link")
				     .text,
			     FINDING_SETUP, HEALTH_WARNING, 0);
	if (ib_lacks_lanes(signals->link))
		FINDINGS_ADD(findings, "the link has trained on only one lane (1X)", FINDING_SETUP,
			     HEALTH_CRITICAL, 2);
	if (pcie_falls_short(signals->link))
		FINDINGS_ADD(findings, pcie_describe(signals->link).text, FINDING_SETUP,
			     HEALTH_WARNING, 1);
}
