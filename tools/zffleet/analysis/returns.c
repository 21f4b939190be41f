// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/returns.h"

#include <math.h>

#include "base/text.h"
#include "zffleet/analysis/optic_history.h"

/* A vendor will take a reading that is past the optic's own limit, and best one of its laser. */
static int persuasiveness(const json_t *reading)
{
	const char *limit = json_get_text(reading, "limit_name") ?: "";
	double excess = json_get_number(reading, "value") - json_get_number(reading, "limit");
	bool is_past = (strncmp(limit, "high", 4) ? -excess : excess) >= 0;

	return 2 * is_past + !strncmp(json_get_text(reading, "metric") ?: "", "tx_", 3);
}

static json_t *reading_of_incident(const struct record *record)
{
	json_t *best = NULL;

	JSON_EACH(reading, record ? record->incident.worst : NULL)
		if (metric_by_name(json_get_text(reading, "metric") ?: "") >= 0 &&
		    (!best || persuasiveness(reading) > persuasiveness(best)))
			best = reading;
	if (!best)
		return NULL;
	best = must(json_copy(best));
	json_object_del(best, "past_limit");
	json_put_flag(best, "past_limit", persuasiveness(best) >= 2);
	return best;
}

static json_t *reading_of_weakness(const struct weakness *weakness)
{
	if (!weakness->metric)
		return NULL;

	json_t *reading = must(json_pack("{ss ss sb}", "metric", weakness->metric, "limit_name",
					 "fleet", "past_limit", true));
	bool is_power = text_equal(weakness->unit, "dBm");

	json_put_number(reading, "value",
			is_power ? round_significant(dbm_to_mw(weakness->value), 4)
				 : weakness->value);
	json_put_number(reading, "limit",
			is_power ? round_significant(dbm_to_mw(weakness->limit), 4)
				 : weakness->limit);
	return reading;
}

static json_t *placing_to_json(const struct placing *placing)
{
	json_t *object = link_to_json(placing->link);

	json_put(object, "module", installation_module(placing->installation));
	return object;
}

static int64_t episodes_in(struct optic_history history, struct period period)
{
	struct link_stats stats = {};

	for (size_t i = 0; i < history.count; i++)
		stats_add_installation(&stats, history.items[i].link, history.items[i].installation,
				       period);
	return stats.own_episodes;
}

static json_t *return_to_json(const struct suspicion *suspicion, struct blame blame)
{
	const struct record *record = suspicion->incident;
	json_t *object = placing_to_json(suspicion->placing);

	json_put(object, "reading",
		 reading_of_incident(record) ?: reading_of_weakness(&suspicion->weakness));
	json_put_integer(object, "episodes", blame.episodes);
	json_put_integer(object, "troubled_ports", blame.troubled_links);
	if (record) {
		json_put_text(object, "ticket", record->incident.id);
		json_put_time(object, "since", record_since(record));
		json_put_text(object, "summary", record->incident.summary);
	}
	return object;
}

/* Where it was last taken out in the period, or NULL. */
static const struct placing *swapped_out_in(struct optic_history history, struct period period)
{
	for (size_t i = history.count; i--;) {
		const struct placing *placing = &history.items[i];

		if (placing->installation != ARRAY_LAST(placing->link->timeline.installations) &&
		    placing->installation[1].swapped_in &&
		    period_has(period, placing->installation[1].period.since))
			return placing;
	}
	return NULL;
}

void returns_put(json_t *report, const struct fleet *fleet, struct period period)
{
	CLEANUP(optic_index) struct optic_index index = {};
	json_t *bad = must(json_array()), *good = must(json_array());

	optic_index_build(&index, fleet);
	for (size_t i = 0; i < index.placings.count;) {
		struct optic_history history =
			optic_history_of(&index, index.placings.items[i].installation);
		struct suspicion suspicion = optic_suspicion(fleet, history, period);
		const struct placing *swap = swapped_out_in(history, period);
		struct blame blame = optic_blame(history);
		enum optic_fault fault = optic_fault_of(blame, &suspicion);

		i += history.count;
		if (fault == BLAME_PORT && swap && !suspicion.weakness.of_laser) {
			json_t *object = placing_to_json(swap);

			json_put_time(object, "swapped", swap->installation[1].period.since);
			json_array_append_new(good, object);
		}
		/* A swap also reseats the fiber, so a port that has been quiet since is no proof.
		 */
		if (fault == BLAME_OPTIC && (suspicion.is_firm || (blame.troubled_links > 1 &&
								   episodes_in(history, period))))
			json_array_append_new(bad, return_to_json(&suspicion, blame));
	}
	json_put(report, "optics_to_return", bad);
	json_put(report, "good_optics_swapped", good);
}
