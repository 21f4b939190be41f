// SPDX-License-Identifier: GPL-2.0-or-later
/* Error counters and the FEC histogram. */
#include "capture/block.h"
#include "model/infiniband.h"

bool take_counter(struct block *block, const struct entry *entry)
{
	struct reading *reading = &block->capture->reading;
	enum metric metric = entry->key->subject;
	unsigned element = entry->number >= 0 ? (unsigned)entry->number : entry->key->first;
	double count;

	if (value_is_absent(entry->value))
		return true;
	if (!count_parse(entry->value, &count))
		return false;
	/* A driver may have two names for it, of which one is left at 0. */
	reading_set(reading, metric, element, fmax(count, reading_get(reading, metric, element)));
	return true;
}

bool take_counter_part(struct block *block, const struct entry *entry)
{
	struct reading *reading = &block->capture->reading;
	double count;

	if (!count_parse(entry->value, &count))
		return false;
	reading_set(reading, entry->key->subject, 0,
		    count + fmax(reading_get(reading, entry->key->subject, 0), 0));
	return true;
}

bool take_total(struct block *block, const struct entry *entry)
{
	maybe_number *totals[] = { &block->capture->counted_s, &block->effective_errors,
				   &block->effective_ber, &block->symbol_ber };
	enum total_key key = entry->key->subject;
	double value;

	if (value_is_absent(entry->value))
		return true;
	if (!count_parse(entry->value, &value) || (key >= TOTAL_EFFECTIVE_BER && value > 1) ||
	    (key == TOTAL_MINUTES && value > 1e8))
		return false;
	*totals[key] = (maybe_number)KNOWN(key == TOTAL_MINUTES ? value * 60
					   : value < 1e-100	? 0
								: value);
	return true;
}

/* "ethtool -I --show-fec" lists the lanes under each of its counters. */
bool take_fec_lane(struct block *block, const struct entry *entry)
{
	static const struct key lane_bits = { .subject = METRIC_FEC_LANE_BITS };

	if (!block->previous || block->previous->take != take_counter ||
	    block->previous->subject != METRIC_FEC_BITS)
		return true;
	return take_counter(block, &(struct entry){ &lane_bits, entry->number, -1, entry->value });
}

/* mlxlink gives the range of a bin before its count: "[3] 177", or "[4:5] 64". */
bool take_bin(struct block *block, const struct entry *entry)
{
	const char *value = entry->value;
	long bin = entry->number;
	double count;

	if (*value == '[' && strchr(value, ']')) {
		bin = strtol(value + 1, NULL, 10);
		value = strchr(value, ']') + 1;
		value += strspn(value, BLANKS ",");
	}
	if (value_is_absent(value))
		return true;
	if (bin < 0 || !count_parse(value, &count))
		return false;
	reading_set(&block->capture->reading, METRIC_FEC_BINS, MIN(bin, MAX_FEC_BINS), count);
	return true;
}

bool take_bin_start(struct block *block, const struct entry *entry)
{
	double start;

	if (entry->number >= 0 && entry->number < MAX_FEC_BINS &&
	    count_parse(entry->value, &start) && start < MAX_FEC_BINS)
		block->bin_starts[entry->number] = (maybe_integer)KNOWN((int64_t)start);
	return true;
}

/* A bin that spans several counts is kept at the lowest of them. */
static void place_bins(struct block *block)
{
	struct reading *reading = &block->capture->reading;
	unsigned length = reading->length[METRIC_FEC_BINS];
	double counts[MAX_FEC_BINS];

	if (!length || !block->bin_starts[1].value)
		return;
	for (unsigned bin = 0; bin < length; bin++)
		counts[bin] = reading_get(reading, METRIC_FEC_BINS, bin);
	reading->length[METRIC_FEC_BINS] = 0;
	for (unsigned bin = 0; bin < length; bin++)
		if (!isnan(counts[bin]) && (!bin || block->bin_starts[bin].value))
			reading_set(reading, METRIC_FEC_BINS, block->bin_starts[bin].value,
				    counts[bin]);
}

static void add_up_lanes(struct reading *reading)
{
	double sum = 0;

	while (reading->length[METRIC_FEC_LANE_BITS] &&
	       isnan(reading_get(reading, METRIC_FEC_LANE_BITS,
				 reading->length[METRIC_FEC_LANE_BITS] - 1)))
		reading->length[METRIC_FEC_LANE_BITS]--;
	for (unsigned lane = 0; lane < reading->length[METRIC_FEC_LANE_BITS]; lane++)
		sum += reading_get(reading, METRIC_FEC_LANE_BITS, lane);
	if (reading->length[METRIC_FEC_LANE_BITS] && !reading->length[METRIC_FEC_BITS])
		reading_set(reading, METRIC_FEC_BITS, 0, sum);
}

/* Errors after FEC are lost frames on Ethernet. InfiniBand sends most of them again. */
static void place_effective_errors(struct block *block)
{
	struct capture *capture = block->capture;
	bool is_infiniband = capture->layer.value == LAYER_INFINIBAND;

	capture->lost_ber = is_infiniband ? block->symbol_ber : block->effective_ber;
	if (!block->effective_errors.known)
		return;
	if (!is_infiniband)
		capture->reading.length[METRIC_SYMBOL_ERRORS] = 0;
	reading_set(&capture->reading,
		    is_infiniband	       ? METRIC_IB_EFFECTIVE
		    : capture->fec == FEC_NONE ? METRIC_SYMBOL_ERRORS
					       : METRIC_FEC_LOST,
		    0, block->effective_errors.value);
}

void block_finish_counters(struct block *block)
{
	struct capture *capture = block->capture;
	struct reading *reading = &capture->reading;
	bool is_narrow =
		capture_tool(capture) == TOOL_PERFQUERY || capture_tool(capture) == TOOL_SYSFS;

	place_bins(block);
	add_up_lanes(reading);
	place_effective_errors(block);
	if (capture->fec == FEC_NONE)
		reading->length[METRIC_FEC_BITS] = reading->length[METRIC_FEC_LANE_BITS] = 0;
	/* A RoCE port has InfiniBand's counters too, and puts other errors in these. */
	if (is_narrow && capture->layer.known && capture->layer.value == LAYER_ETHERNET)
		reading->length[METRIC_CRC_ERRORS] = reading->length[METRIC_IB_INTEGRITY] = 0;
	for (int counter = 0; is_narrow && counter < IB_COUNTERS; counter++)
		if (reading_get(reading, ib_counters[counter].metric, 0) ==
		    (double)ib_counter_top(counter))
			capture->stuck_counters |= 1U << counter;
	reading_prune(reading);
}
