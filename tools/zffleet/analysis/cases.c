// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/cases.h"

#include <math.h>

#include "base/units.h"

void cases_of_link(struct case_list *cases, const struct fleet_link *link, struct period period)
{
	struct map latest = {};

	ARRAY_EACH(record, link->incidents) {
		const struct incident_record *incident = &(*record)->incident;

		if (!json_array_size(incident->repairs))
			continue;

		struct map_entry *entry = map_obtain(&latest, incident->case_id ?: incident->id ?: "");

		if (!entry->value || record_since(entry->value) <= record_since(*record))
			entry->value = *record;
	}
	MAP_EACH(entry, latest) {
		const struct record *record = entry->value;

		if (period_has(period, record->at.wall))
			ARRAY_ADD(cases->all, &record->incident);
	}
	map_clear(&latest, NULL);
}

void cases_of_fleet(struct case_list *cases, const struct fleet *fleet, struct period period)
{
	ARRAY_EACH(link, fleet->links)
		cases_of_link(cases, link, period);
}

static bool is_swap(const json_t *repair)
{
	enum repair_step step = repair_step_of(repair);

	return step == DO_REPLACE_OPTIC || step == DO_REPLACE_CABLE;
}

static json_t *calibration_to_json(const struct calibration *calibration)
{
	json_t *bands = must(json_array());

	for (int i = 0; i < CALIBRATION_BANDS; i++) {
		const struct calibration_band *band = &calibration->bands[i];

		if (!band->count)
			continue;

		json_t *entry = must(json_object());

		json_put_number(entry, "from", (double)i / CALIBRATION_BANDS);
		json_put_number(entry, "to", (i + 1.0) / CALIBRATION_BANDS);
		json_put_integer(entry, "steps", band->count);
		json_put_number(entry, "stated", round(1000 * band->stated / band->count) / 1000);
		json_put_number(entry, "cured",
				round(1000.0 * band->came_true / band->count) / 1000);
		json_array_append_new(bands, entry);
	}
	return bands;
}

void cases_put_results(json_t *repairs, const struct fleet *fleet, struct period period)
{
	CLEANUP(case_list) struct case_list cases = {};
	int64_t decided = 0, at_once = 0, swaps = 0, needless = 0;
	struct calibration calibration = {};

	cases_of_fleet(&cases, fleet, period);
	ARRAY_EACH(record, cases.all) {
		enum repair_result first = repair_result_of(json_array_get((*record)->repairs, 0));

		decided += repair_is_decided(json_array_get((*record)->repairs, 0));
		at_once += first == REPAIR_CURED;
		calibration_add_repairs(&calibration, *record);
		JSON_EACH(repair, (*record)->repairs) {
			swaps += is_swap(repair) && repair_is_decided(repair);
			needless += is_swap(repair) && repair_result_of(repair) == REPAIR_FAILED;
		}
	}
	if (!cases.all.count)
		return;
	json_put_integer(repairs, "first_steps", decided);
	json_put_integer(repairs, "first_steps_cured", at_once);
	json_put_integer(repairs, "swaps_judged", swaps);
	json_put_integer(repairs, "swaps_not_at_fault", needless);
	json_put(repairs, "calibration", calibration_to_json(&calibration));
}

/* A step may be recorded before it is done or after, so it is matched with the nearest swap. */
static const struct installation *taken_out_at(const struct timeline *timeline, int64_t time)
{
	const struct installation *nearest = NULL;
	int64_t least = DAY;

	ARRAY_EACH(next, timeline->installations)
		if (next->swapped_in && next > timeline->installations.items &&
		    llabs(next->period.since - time) < least) {
			least = llabs(next->period.since - time);
			nearest = next - 1;
		}
	return nearest;
}

bool swap_did_not_help(const struct fleet_link *link, const struct installation *installation)
{
	CLEANUP(case_list) struct case_list cases = {};

	cases_of_link(&cases, link, (struct period){ 0, NEVER });
	ARRAY_EACH(record, cases.all)
		JSON_EACH(repair, (*record)->repairs) {
			const struct installation *out =
				taken_out_at(&link->timeline, json_get_time(repair, "time", 0));

			if (is_swap(repair) && repair_result_of(repair) == REPAIR_FAILED && out &&
			    same_optic(out, installation))
				return true;
		}
	return false;
}
