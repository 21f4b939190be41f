// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples are not recalled after a restart, so health records carry the last hour's minutes with
 * lost frames. */
#include "base/timestamp.h"
#include "engine/signals/signals.h"

#define NOTED_LOSSES 8

json_t *losses_describe(const struct engine_context *context, const struct signals *signals)
{
	const struct tally_entry *minute;
	json_t *times = NULL;

	for (size_t age = 0;
	     age < NOTED_LOSSES && (minute = tally_back(&signals->lossy_minutes, age)) &&
	     context->now - minute->at < HOUR && signals->errors.lost_at != LONG_AGO;
	     age++) {
		times = times ?: must(json_array());
		json_array_insert_new(
			times, 0,
			json_string(timestamp_format(wall_time_of(context, minute->at)).text));
	}
	if (!times)
		return NULL;

	json_t *losses = json_pack("{so so}", "blocks",
				   json_from_number(signals->errors.lost_blocks), "minutes", times);

	if (signals->errors.loss_metric != METRIC_FEC_LOST)
		json_put_text(losses, "counter", metric_table[signals->errors.loss_metric].name);
	return losses;
}

void losses_recall(const struct engine_context *context, struct signals *signals,
		   const json_t *losses)
{
	const json_t *times = json_object_get(losses, "minutes");
	int metric = metric_by_name(json_get_text(losses, "counter") ?: "");
	int64_t wall;

	for (size_t i = 0; i < MIN(json_array_size(times), NOTED_LOSSES); i++) {
		if (timestamp_parse(json_string_value(json_array_get(times, i)) ?: "", &wall) < 0)
			continue;

		int64_t at = MIN(engine_time_of(context, wall), context->now);

		tally_add_minute(&signals->lossy_minutes, at,
				 link_in_grace(context, signals->link, at));
		signals->errors.lost_at = MAX(signals->errors.lost_at, at);
		signals->errors.loss_metric = metric < 0 ? METRIC_FEC_LOST : metric;
		signals->errors.lost_blocks = fmax(json_get_number(losses, "blocks"), 1);
	}
}
