// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/lanes.h"

#include <ctype.h>

#include "base/text.h"

struct lanes_text text_lanes(lane_set lanes)
{
	struct lanes_text out = { "" };
	const char *separator = lanes_count(lanes) > 1 ? "lanes " : "lane ";

	LANES_EACH(lane, lanes) {
		unsigned end = lanes_next(~lanes, lane);

		TEXT_APPEND(out.text, "%s%u", separator, lane + 1);
		if (end - lane > 2) {
			TEXT_APPEND(out.text, "-%u", end);
			lane = end - 1;
		}
		separator = ", ";
	}
	return out;
}

json_t *json_from_lanes(lane_set lanes)
{
	json_t *array = must(json_array());

	LANES_EACH(lane, lanes)
		json_array_append_new(array, json_integer(lane + 1));
	return array;
}

lane_set json_to_lanes(const json_t *array)
{
	lane_set lanes = 0;

	for (size_t i = 0; i < json_array_size(array); i++) {
		double number = json_number_value(json_array_get(array, i));

		if (number >= 1 && number <= MAX_LANES)
			lanes |= lane_bit((unsigned)number - 1);
	}
	return lanes;
}

lane_set share_lanes(struct lane_share share, int64_t lane_count)
{
	if (share.part >= share.parts || lane_count < share.parts || lane_count > MAX_LANES ||
	    lane_count % share.parts)
		return 0;
	return lanes_first(lane_count / share.parts) << share.part * (lane_count / share.parts);
}

lane_set lanes_parse(const char *text)
{
	lane_set lanes = 0;

	for (char *end; isdigit((unsigned char)*text); text = end + strspn(end, ", ")) {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (*end == '-' && isdigit((unsigned char)end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first < 1 || first > last || last > MAX_LANES)
			return 0;
		lanes |= lanes_first(last) & ~lanes_first(first - 1);
	}
	return *text ? 0 : lanes;
}
