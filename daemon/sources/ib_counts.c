// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/ib_counts.h"

#include "kernel/ib_port.h"
#include "kernel/named_counters.h"

#define LONGEST_REST (10 * MINUTE)

uint64_t ib_count_total(const struct ib_count *count)
{
	return MAX(count->narrow.total, count->wide.total);
}

static void follow(struct ib_register *reg, uint64_t value, uint64_t first_total)
{
	reg->total = reg->known ? reg->total + counter_growth(reg->raw, value, 64) : first_total;
	reg->raw = value;
	reg->known = true;
}

/* The two are never read at the same instant, so each keeps a total of its own. One takes over the
 * other's only when it has missed something. */
void ib_count_narrow(struct ib_count *count, enum ib_counter counter, uint64_t value)
{
	if (count->narrow.raw == (uint64_t)ib_counter_top(counter) || !count->wide.known)
		count->narrow.total = ib_count_total(count);
	follow(&count->narrow, value, MAX(value, ib_count_total(count)));
}

void ib_count_wide(struct ib_count *count, double value)
{
	if (!(value >= 0 && value < 0x1p63)) {
		count->wide.known = count->wide_works = false;
		return;
	}
	/* mlx5 says 0 when its firmware fails. */
	if (!value && count->wide.known)
		return;
	count->wide_works |= count->wide.known ? (uint64_t)value > count->wide.raw
					       : (uint64_t)value >= count->narrow.raw && value;
	follow(&count->wide, (uint64_t)value, ib_count_total(count));
}

static bool is_at_top(const struct ib_count *count, enum ib_counter counter)
{
	return count->narrow.raw == (uint64_t)ib_counter_top(counter);
}

bool ib_count_is_stuck(const struct ib_count *count, enum ib_counter counter)
{
	return is_at_top(count, counter) && !count->wide_works;
}

/* "ethtool -S" takes many commands under rtnl, so it is charged to the budget. */
static void read_wide(struct ib_count counts[IB_COUNTERS], const char *folder, struct visit *visit,
		      struct reading *reading)
{
	static const enum metric others[] = { METRIC_FEC_BITS,	METRIC_FEC_LANE_BITS,
					      METRIC_UNPLUGS,	METRIC_BUS_STUCK,
					      METRIC_OVERHEATS, METRIC_PCIE_SIGNAL };
	int64_t start = clock_boot();
	char netdev[IF_NAMESIZE];
	struct reading wide = {};

	if (ib_port_find_netdev(folder, &visit->link, netdev)) {
		(void)named_counters_read_nic(visit->kernel, netdev, &wide);
		visit->counting_us += clock_boot() - start;
	}
	ib_count_wide(&counts[IB_DOWNS], reading_get(&wide, METRIC_DOWN_EVENTS, 0));
	ib_count_wide(&counts[IB_SYMBOL_ERRORS], reading_get(&wide, METRIC_PCS_ERRORS, 0));
	/* No link with FEC is without corrections, so these have not been filled in. */
	if (!(reading_get(&wide, METRIC_FEC_BITS, 0) > 0))
		wide.length[METRIC_FEC_BITS] = wide.length[METRIC_FEC_LANE_BITS] = 0;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		for (unsigned element = 0; element < wide.length[others[i]]; element++)
			reading_set(reading, others[i], element,
				    reading_get(&wide, others[i], element));
}

void ib_counts_read(struct ib_count counts[IB_COUNTERS], const char *folder, struct visit *visit,
		    struct reading *reading)
{
	bool answered[IB_COUNTERS], wants_wide = visit->thorough;

	for (int counter = 0; counter < IB_COUNTERS; counter++) {
		struct ib_count *count = &counts[counter];
		bool may_ask = visit->started_us >= count->backoff.until_us;
		int64_t value = may_ask ? ib_port_read_counter(folder, counter) : -EIO;

		if (may_ask)
			backoff_note(&count->backoff, value != -EIO, visit->started_us,
				     LONGEST_REST);
		answered[counter] = value >= 0;
		/* While the narrow one counts and does not move, the wide one has no news. */
		wants_wide |=
			count->wide.known && (value != (int64_t)count->narrow.raw ||
					      (is_at_top(count, counter) && count->wide_works));
		if (answered[counter])
			ib_count_narrow(count, counter, value);
	}

	bool has_wide = wants_wide && visit->turn.may_count;

	if (has_wide)
		read_wide(counts, folder, visit, reading);
	for (int counter = 0; counter < IB_COUNTERS; counter++) {
		const struct ib_count *count = &counts[counter];
		bool needs_wide =
			!answered[counter] || (is_at_top(count, counter) && count->wide_works);

		if (!needs_wide || (has_wide && count->wide.known))
			reading_set(reading, ib_counters[counter].metric, 0,
				    (double)ib_count_total(count));
	}
}
