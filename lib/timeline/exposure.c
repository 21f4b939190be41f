// SPDX-License-Identifier: GPL-2.0-or-later
/* How much of one strain a link had in a period. */
#include "timeline/port_traits.h"
#include "timeline/slowness.h"

/* The children of a split appear one by one, and a link may train twice. */
#define SHORTEST_SPEED (10 * SECOND)

/* `high` is where the daemon begins to warn. 100 pauses a second can stop a 400G port for 1% of its
 * time. DCQCN cuts a flow's rate at each notice, but a few hundred a second are its normal work.
 * A lost frame makes RoCE send all later ones again, or wait for a timeout. RS(544,514) corrects a
 * BER of 2.4e-4 only if the errors are independent, which they are not. A PCIe error costs
 * microseconds. Retries that run out are as often the other end's fault. */
const struct strain_info strain_table[STRAIN_KINDS] = {
	[STRAIN_SPEED] = { "speed", 0.1, 0.1, 2, false },
	[STRAIN_PCIE] = { "pcie", 0.1, 0.1, 1.8, false },
	[STRAIN_LOSS] = { "lost-frames", 0.1, 0.1, 1.2, false },
	[STRAIN_BREAKS] = { "breaks", 1.0 / 70, 0.1, 0.6, false },
	[STRAIN_BER] = { "ber", 0.95e-5, 4.7e-5, 0.9, false },
	[STRAIN_PCIE_ERRORS] = { "pcie-errors", 0.2, 100, 0.6, false },
	[STRAIN_PAUSES_SENT] = { "pauses-sent", 100, 100, 0.7, true },
	[STRAIN_RETRIES] = { "retries", 0.95, 0.95, 0.5, true },
	[STRAIN_PAUSES_TAKEN] = { "pauses-received", 100, 100, 0.2, true },
	[STRAIN_NOTICES] = { "congestion-notices", 950, 950, 0.15, true },
};

static void add_high(struct exposure *exposure, struct period period)
{
	exposure->when.since = exposure->high_us ? exposure->when.since : period.since;
	exposure->when.until = period.until;
	exposure->high_us += period.until - period.since;
}

struct exposure exposure_metered(const struct strain_history *history, enum strain kind,
				 struct period period)
{
	const strain_list *minutes = &history->minutes;
	struct exposure exposure = {};

	for (size_t i = ARRAY_COUNT_WHILE(each, *minutes, each->number < period.since / MINUTE);
	     i < minutes->count && minutes->items[i].number * MINUTE < period.until; i++) {
		int64_t since = minutes->items[i].number * MINUTE;
		struct period part = period_clip(period, (struct period){ since, since + MINUTE });
		double value = strain_value(kind, minutes->items[i].levels[kind]);
		double amount = value * (double)(part.until - part.since);

		exposure.mean += amount / (double)(period.until - period.since);
		if (value >= strain_table[kind].high) {
			exposure.value += amount;
			add_high(&exposure, part);
		}
	}
	exposure.value /= (double)MAX(exposure.high_us, 1);
	return exposure;
}

/* Goes through the times in which a link's description stays the same. */
struct stretch {
	const struct strain_history *history;
	size_t next;
	int64_t member_mbps[MAX_MEMBERS];

	struct period period;
	int64_t mbps; /* 0 if it is off, or has never said */
	const char *traits;
};

static bool next_stretch(struct stretch *stretch)
{
	const struct traits_change *changes = stretch->history->changes.items;
	size_t count = stretch->history->changes.count;

	if (stretch->next == count)
		return false;

	const struct traits_change *change = &changes[stretch->next++];
	int64_t *own = &stretch->member_mbps[change->member], of_children = 0;

	/* A port that has no link says no speed, and mostly comes back as it was. */
	*own = change->is_off ? 0 : port_traits_parse(change->traits).speed_mbps ?: *own;
	for (int i = 1; i < MAX_MEMBERS; i++)
		of_children += stretch->member_mbps[i];
	stretch->mbps = of_children ?: stretch->member_mbps[0];
	stretch->traits = change->is_off ? stretch->traits : change->traits;
	stretch->period =
		(struct period){ change->time,
				 stretch->next < count ? changes[stretch->next].time : NEVER };
	return true;
}

int64_t link_best_mbps(const struct strain_history *history, struct period period)
{
	int64_t best = 0;

	for (struct stretch stretch = { .history = history }; next_stretch(&stretch);)
		if (period_overlap(stretch.period, period))
			best = MAX(best, stretch.mbps);
	return best;
}

const char *link_traits_at(const struct strain_history *history, int64_t time)
{
	const char *traits = NULL;

	ARRAY_EACH(change, history->changes)
		if (!change->member && (!traits || (change->time <= time && !change->is_off)))
			traits = change->traits;
	return traits;
}

static void add_lack(struct exposure *exposure, struct period period, const struct stretch *stretch,
		     double value, double goal)
{
	int64_t length = period_overlap(stretch->period, period);

	if (!length || !(value > 0) || value > goal * (1 - strain_table[STRAIN_SPEED].high) ||
	    stretch->period.until - stretch->period.since < SHORTEST_SPEED)
		return;
	exposure->mean +=
		(1 - value / goal) * (double)length / (double)(period.until - period.since);
	if (!exposure->high_us || value / goal < exposure->value / exposure->goal) {
		exposure->value = value;
		exposure->goal = goal;
		exposure->traits = stretch->traits;
	}
	add_high(exposure, period_clip(stretch->period, period));
}

static int64_t expected_at(const struct strain_history *history, int64_t time)
{
	int64_t mbps = 0;

	ARRAY_EACH(expected, history->expected)
		if (expected->time <= time)
			mbps = expected->mbps ?: mbps;
	return mbps;
}

struct exposure exposure_of_speed(const struct strain_history *history, struct period period,
				  int64_t usual_mbps)
{
	struct period recent = { period.since - LOOK_BACK, period.until };
	struct exposure exposure = {};
	int64_t best = usual_mbps;

	for (struct stretch stretch = { .history = history }; next_stretch(&stretch);) {
		int64_t expected =
			expected_at(history, MIN(stretch.period.until - 1, period.until));

		if (period_overlap(stretch.period, recent))
			best = MAX(best, stretch.mbps);
		add_lack(&exposure, period, &stretch, (double)stretch.mbps,
			 (double)MAX(best, expected));
	}
	return exposure;
}

struct exposure exposure_of_pcie(const struct strain_history *history, struct period period)
{
	struct exposure exposure = {};

	for (struct stretch stretch = { .history = history }; next_stretch(&stretch);) {
		struct port_traits traits = port_traits_parse(stretch.traits);

		/* Where one of the two is not known, the other still shows a lack. */
		if (stretch.mbps || !traits.speed_mbps)
			add_lack(&exposure, period, &stretch,
				 (double)(traits.pcie_width ?: traits.pcie_best_width ?: 1) *
					 (traits.pcie_gts ?: traits.pcie_best_gts ?: 1),
				 (double)(traits.pcie_best_width ?: traits.pcie_width ?: 1) *
					 (traits.pcie_best_gts ?: traits.pcie_gts ?: 1));
	}
	return exposure;
}
