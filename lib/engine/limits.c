// SPDX-License-Identifier: GPL-2.0-or-later
/* Readings against the module's own thresholds. */
#include <math.h>

#include "engine/state.h"
#include "model/text.h"

/* One reading can be torn between two of the module's updates, so a level must last. */
#define SAMPLES_TO_RAISE 3
#define SAMPLES_TO_CLEAR 10

void limits_clear(struct port_state *port)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		free(TAKE(port->excesses[metric]));
}

static void take_thresholds(struct port_state *port, const json_t *module)
{
	const char *serial = json_get_text(module, "serial") ?: "";

	if (!text_equal(serial, port->serial))
		limits_clear(port);
	TEXT_COPY(port->serial, serial);
	TEXT_COPY(port->module_fault,
		  text_equal(json_get_text(module, "state"), "fault")
			  ? json_get_text(module, "fault_cause") ?: "cause not given"
			  : "");

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const json_t *limits = json_object_get(json_object_get(module, "thresholds"),
						       metric_table[metric].name);

		if (!json_object_size(limits)) {
			free(TAKE(port->excesses[metric]));
			continue;
		}
		if (!port->excesses[metric]) {
			port->excesses[metric] = must_calloc(1, sizeof(struct excess));
			port->excesses[metric]->level = HEALTH_OK;
		}
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			port->excesses[metric]->limits[limit] =
				json_get_number(limits, limit_names[limit]);
	}
}

/* The link is up, so a lane that is switched off or has no light is not one of its lanes. */
static bool lane_is_idle(const struct reading *reading, enum metric metric, unsigned lane)
{
	uint32_t off = reading->flags[FLAG_TX_DISABLED];

	if (metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return false;
	if (metric != METRIC_TX_POWER && metric != METRIC_TX_BIAS)
		off |= reading->flags[FLAG_RX_LOS];
	return off >> lane & 1 || reading_get(reading, METRIC_RX_POWER, lane) <= 0.001;
}

static struct excess worst_excess(const struct excess *known, const struct reading *reading,
				  enum metric metric)
{
	struct excess found = *known;

	found.level = HEALTH_OK;
	found.lanes = 0;
	for (int limit = 0; limit < LIMIT_COUNT && !found.lanes; limit++) {
		double sign = limit == LIMIT_HIGH_ALARM || limit == LIMIT_HIGH_WARNING ? 1 : -1;

		for (unsigned i = 0; i < reading->length[metric]; i++) {
			double value = reading->values[metric][i];

			if (!(sign * value > sign * known->limits[limit]) ||
			    lane_is_idle(reading, metric, i))
				continue;
			if (!found.lanes || sign * value > sign * found.value)
				found.value = value;
			found.lanes |= 1U << i;
			found.limit = limit;
			found.level = limit < LIMIT_HIGH_WARNING ? HEALTH_CRITICAL : HEALTH_WARNING;
		}
	}
	return found;
}

static void judge(struct excess *excess, const struct reading *reading, enum metric metric)
{
	struct excess found = worst_excess(excess, reading, metric);
	int direction = (found.level > excess->level) - (found.level < excess->level);

	excess->streak = direction * excess->streak > 0 ? excess->streak + direction : direction;
	if (excess->streak >= SAMPLES_TO_RAISE || excess->streak <= -SAMPLES_TO_CLEAR) {
		*excess = found;
		excess->streak = 0;
	}
}

void limits_on_record(struct port_state *port, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	const json_t *module = json_object_get(record->body, "module");
	bool found = text_equal(json_get_text(record->body, "change"), "found");

	/* A port is found before its optic is read, which is not to say that it has none. */
	if (record->type == RECORD_PORT && (json_object_size(module) || !found))
		take_thresholds(port, module);
	if (record->type != RECORD_SAMPLE || !reading)
		return;

	/* Without a link the lanes are dark, which is no news. */
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (port->excesses[metric] && reading->length[metric] &&
		    (port->link.up || !metric_is_array(metric)))
			judge(port->excesses[metric], reading, metric);
}
