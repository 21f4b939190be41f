// SPDX-License-Identifier: GPL-2.0-or-later
/* Readings that drop for a moment. One can be a bad read. Several on one lane are a loose
 * connector, a fiber that is moved, or a laser that hops. */
#include "base/text.h"
#include "engine/signals/signals.h"

/* In warnings, so about 2 dB of Rx power on one lane. */
#define DEEP 1.3
#define REPEATED 3
#define WINDOW (6 * HOUR)

unsigned dips_since(const struct dips *dips, lane_set lanes, int64_t since)
{
	unsigned count = 0;

	for (size_t i = 0; i < dips->count; i++)
		count += dips->items[i].at > since && dips->items[i].lanes & lanes;
	return count;
}

void dips_follow(struct dips *dips, const struct deviation *found, lane_set dark, int64_t now)
{
	struct dip dip = { now, dark ?: found->lanes, dark ? INFINITY : fabs(found->change) };

	if (!dark && found->score < NOTICED)
		dips->under_way = false;
	if (dips->under_way || (!dark && found->score < DEEP))
		return;
	dips->under_way = true;
	if (dips->count == DIPS_KEPT)
		ARRAY_REMOVE(*dips, dips->items);
	dips->items[dips->count++] = dip;
	LANES_EACH(i, dip.lanes)
		if (dips_since(dips, lane_bit(i), now - WINDOW) < REPEATED)
			dip.lanes &= ~lane_bit(i);
	if (dip.lanes)
		dips->repeated = dip;
}

lane_set dips_repeated(const struct dips *dips, int64_t now)
{
	return now < dips->repeated.at + WINDOW ? dips->repeated.lanes : 0;
}

struct finding_text dips_describe(const struct dips *dips, enum signal signal)
{
	const struct dip *latest = &dips->repeated;
	unsigned count = dips_since(dips, latest->lanes, latest->at - WINDOW);
	struct finding_text out = finding_text(
		"%s keeps dipping on %s: %s%u times in %s, lately ", signal_table[signal].label,
		text_lanes(latest->lanes).text, count == DIPS_KEPT ? "at least " : "", count,
		duration_format(WINDOW).text);

	if (isinf(latest->db))
		TEXT_APPEND(out.text, "to nothing");
	else
		TEXT_APPEND(out.text, "by %.1f dB", latest->db);
	return out;
}
