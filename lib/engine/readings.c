// SPDX-License-Identifier: GPL-2.0-or-later
/* Which optic is in the port, and the way of each reading to the parts that judge it. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

#define FLAG_MEMORY (10 * MINUTE)
#define MOST_LOSS_DB 20.0

/* Flags that are bad news even while the link stays up. */
static const struct {
	enum flag flag;
	const char *text;
} worrying_flags[WORRYING_FLAGS] = {
	{ FLAG_TX_FAULT, "the module reports a transmitter fault" },
	{ FLAG_FIRMWARE_FAULT, "the module reports a firmware fault" },
	{ FLAG_MPI, "the module reports reflections (MPI)" },
};

void readings_forget_findings(struct readings *readings)
{
	memset(readings->drifts, 0, sizeof(readings->drifts));
	memset(readings->forecasts, 0, sizeof(readings->forecasts));
	memset(readings->gauges, 0, sizeof(readings->gauges));
	readings->tail = (struct fec_tail){};
	readings->lost_at = readings->pcie_failed_at = LONG_AGO;
	for (size_t i = 0; i < WORRYING_FLAGS; i++)
		readings->flagged_until[i] = LONG_AGO;
}

void readings_clear(struct readings *readings)
{
	limits_clear(readings);
	free(readings->latest);
	free(readings->far);
	memset(readings, 0, sizeof(*readings));
	readings->removed_at = readings->reset_at = LONG_AGO;
	readings->latest_at = readings->sampled_at = NEVER;
	readings_forget_findings(readings);
}

json_t *readings_identity(const struct readings *readings)
{
	json_t *module = must(json_object());

	json_put_text(module, "vendor", readings->vendor);
	json_put_text(module, "part", readings->part);
	json_put_text(module, "serial", readings->serial);
	json_put_text(module, "firmware", readings->firmware);
	return module;
}

/* A field that could not be read this time is no news. */
static bool differs(const char *known, const json_t *module, const char *key)
{
	char text[sizeof(((struct readings *)0)->serial)];

	TEXT_COPY(text, json_get_text(module, key));
	return known[0] && text[0] && !text_equal(known, text);
}

static bool is_another(const struct readings *readings, const json_t *module)
{
	return differs(readings->serial, module, "serial") ||
	       differs(readings->part, module, "part") ||
	       differs(readings->vendor, module, "vendor");
}

/* Returns whether it has replaced another optic. */
static bool take_identity(struct readings *readings, const json_t *module)
{
	bool replaced = is_another(readings, module);

	if (replaced)
		readings_clear(readings);
	if (json_get_text(module, "serial") || !readings->serial[0]) {
		TEXT_COPY(readings->vendor, json_get_text(module, "vendor"));
		TEXT_COPY(readings->part, json_get_text(module, "part"));
		TEXT_COPY(readings->serial, json_get_text(module, "serial"));
	}
	TEXT_COPY(readings->firmware, json_get_text(module, "firmware"));
	return replaced;
}

static void on_port(const struct engine *engine, struct port_state *port, const json_t *body)
{
	const json_t *module = json_object_get(body, "module");
	struct readings *readings = &port->readings;

	if (!json_object_size(module)) {
		/* A port is found before its optic is read, and one that is gone shows none. */
		if (text_equal(json_get_text(body, "change"), "found") || port->link.absent ||
		    !module)
			return;
		if (readings->present)
			readings->removed_at = engine->now;
		readings->present = false;
		readings->module_fault[0] = '\0';
		limits_clear(readings);
		readings_forget_findings(readings);
		return;
	}

	if (take_identity(readings, module))
		recovery_on_new_optic(engine, port);
	readings->present = true;
	readings->coherent = text_equal(json_get_text(module, "kind"), "coherent");
	TEXT_COPY(readings->module_fault,
		  text_equal(json_get_text(module, "state"), "fault")
			  ? json_get_text(module, "fault_cause") ?: "cause not given"
			  : "");
	limits_take(readings, json_object_get(module, "thresholds"));
	for (int host = 0; host < 2; host++)
		port->optic_lanes[host] = CLAMP(
			json_get_integer(module, host ? "host_lane_count" : "media_lane_count", 0),
			0, ASSUMED_LANES);
}

uint32_t lanes_of(const struct port_state *port, enum metric metric)
{
	bool host = metric_table[metric].scope == SCOPE_HOST_LANE;
	unsigned count = port->optic_lanes[host];

	if (!host && metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return ALL_LANES;
	if (!count && port->readings.latest)
		count = MIN(port->readings.latest->length[host ? METRIC_HOST_SNR : METRIC_RX_POWER],
			    ASSUMED_LANES);

	uint32_t lanes = port->own_lanes[host] ?: count ? (1U << count) - 1 : ALL_LANES;

	return host ? lanes : lanes & ~port->degraded.lanes;
}

/* The link is up, so a lane that is switched off or has no light is not one of its lanes. */
uint32_t lanes_at_work(const struct port_state *port, const struct reading *reading,
		       enum metric metric)
{
	uint32_t lanes = lanes_of(port, metric);

	if (metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return lanes;
	for (unsigned i = 0; i < MIN(reading->length[METRIC_RX_POWER], ASSUMED_LANES); i++)
		if (reading_get(reading, METRIC_RX_POWER, i) <= 0.001)
			lanes &= ~(1U << i);
	if (metric != METRIC_TX_POWER && metric != METRIC_TX_BIAS)
		lanes &= ~reading->flags[FLAG_RX_LOS];
	return lanes & ~reading->flags[FLAG_TX_DISABLED];
}

static void follow_loss(const struct engine *engine, struct port_state *port,
			const struct reading *reading)
{
	struct readings *readings = &port->readings;

	if (!reading->length[METRIC_RX_POWER])
		return;
	readings->loss_db = fmin(light_loss_of(port, reading).db, MOST_LOSS_DB);
	if (readings->loss_db > 1.5 * readings->loss_mark_db + 0.3)
		readings->loss_since = engine->now;
	if (readings->loss_since == engine->now || readings->loss_db < readings->loss_mark_db / 2)
		readings->loss_mark_db = readings->loss_db;
}

static void follow_signals(const struct engine *engine, struct port_state *port,
			   const struct reading *reading, enum signal first, enum signal end)
{
	const struct reading *local = port->readings.latest ?: reading;
	double celsius = reading_get(local, METRIC_TEMPERATURE, 0);

	for (enum signal signal = first; signal < end; signal++) {
		enum metric metric = signal_table[signal].metric;
		uint32_t lanes = lanes_at_work(port, local, metric);

		if (!reading->length[metric] || (!port->link.up && metric_is_array(metric)))
			continue;
		/* The far end may be heard from only because something is wrong. */
		if (signal < LOCAL_SIGNALS || !port->readings.loss_db)
			baseline_learn(engine, port, signal, reading, lanes, celsius);
		if (!baseline_is_usable(&port->readings.baselines[signal]))
			continue;

		struct deviation found = drift_measure(port, signal, reading, lanes, celsius);

		drift_judge(engine, port, signal, &found);
	}
}

static void follow_flags(const struct engine *engine, struct port_state *port,
			 const struct reading *reading)
{
	struct readings *readings = &port->readings;

	/* What was latched before the first look, or during an outage, is not the present. */
	if (!port->link.up || !readings->latest ||
	    (port->link.bounced && readings->latest_at <= port->link.changed_at))
		return;
	for (size_t i = 0; i < WORRYING_FLAGS; i++) {
		enum flag flag = worrying_flags[i].flag;
		uint32_t lanes = reading->flags[flag];

		if (flag_table[flag].scope != SCOPE_MODULE)
			lanes &= lanes_of(port, METRIC_RX_POWER);
		if (!lanes)
			continue;
		readings->flagged_lanes[i] = lanes;
		readings->flagged_until[i] = engine->now + FLAG_MEMORY;
	}
}

static void on_sample(const struct engine *engine, struct port_state *port,
		      const struct reading *reading)
{
	struct readings *readings = &port->readings;

	gray_on_sample(engine, port, reading);
	limits_on_sample(engine, port, reading);
	follow_flags(engine, port, reading);
	readings->sampled_at = engine->now;
	if (!reading_has_optic(reading)) {
		readings->rationed |= port->link.up && !port->incident.open;
		return;
	}
	readings->latest = readings->latest ?: must_calloc(1, sizeof(*reading));
	*readings->latest = *reading;
	readings->latest_at = engine->now;
	follow_loss(engine, port, reading);
	follow_signals(engine, port, reading, 0, LOCAL_SIGNALS);
}

/* Returns whether the reading is new. */
static bool on_far(const struct engine *engine, struct port_state *port,
		   const struct record *record)
{
	double age = record->far.age_s.value;
	int64_t at = engine->now - (age > 0 ? llround(fmin(age, 1e9) * SECOND) : 0);
	struct readings *readings = &port->readings;
	/* An age is rounded, so the same reading comes with slightly different times. */
	int64_t slack = age > 0 && record->type == RECORD_SAMPLE ? 200 * MILLISECOND : 0;

	if (reading_is_empty(record->parts[PART_FAR]) ||
	    (readings->far && at < readings->far->at + slack))
		return false;

	int64_t pace = readings->far ? at - readings->far->at : NEVER;

	readings->far = readings->far ?: must_calloc(1, sizeof(*readings->far));
	readings->far->pace = pace;
	readings->far->reading = *record->parts[PART_FAR];
	readings->far->at = at;
	readings->far->in_band = record->far.source == FAR_IN_BAND;
	/* A reading from before the light was lost says nothing about why it was. */
	readings->far->loss_db = at >= readings->loss_since ? readings->loss_db : 0;
	/* What is pasted may be of any port, or of any day. */
	if (record->far.source != FAR_PASTED)
		follow_signals(engine, port, record->parts[PART_FAR], LOCAL_SIGNALS, SIGNAL_COUNT);
	return true;
}

/* Another fiber or another far end brings other light. */
static void forget_path(struct readings *readings)
{
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (signal == SIGNAL_RX || signal == SIGNAL_SNR || signal >= LOCAL_SIGNALS) {
			readings->baselines[signal] = (struct baseline){};
			readings->drifts[signal] = (struct drift){};
		}
	free(TAKE(readings->far));
}

/* Also in a replay whose samples begin later than the baseline was learnt. */
static void on_baseline(const struct engine *engine, struct port_state *port, const json_t *body)
{
	const json_t *module = json_object_get(body, "module");

	if (!engine->recalling && (port->readings.baselines[SIGNAL_TEMPERATURE].settled ||
				   is_another(&port->readings, module)))
		return;
	(void)take_identity(&port->readings, module);
	baseline_recall(port, body);
}

void readings_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];

	if (record->type == RECORD_PORT)
		on_port(engine, port, record->body);
	else if (record->type == RECORD_SAMPLE && reading)
		on_sample(engine, port, reading);
	else if (record->type == RECORD_SNAPSHOT && reading)
		follow_loss(engine, port, reading);
	else if (record->type == RECORD_LINK_UP && port->readings.loss_db == MOST_LOSS_DB)
		port->readings.loss_db = port->readings.loss_mark_db = 0;
	else if (record->type == RECORD_FAR_END && json_object_get(record->body, "recabled"))
		forget_path(&port->readings);
	else if (record->type == RECORD_BASELINE)
		on_baseline(engine, port, record->body);

	port->readings.far_is_new = record->parts[PART_FAR] && on_far(engine, port, record);
	baseline_publish(engine, port);
}

void readings_assess(const struct engine *engine, const struct port_state *port,
		     struct assessment *assessment)
{
	const struct readings *readings = &port->readings;
	char text[160];

	if (readings->module_fault[0]) {
		snprintf(text, sizeof(text), "the module reports a fault: %s",
			 readings->module_fault);
		assessment_add(assessment, (struct finding){ HEALTH_CRITICAL, 1, true }, text);
	}
	for (size_t i = 0; i < WORRYING_FLAGS; i++) {
		if (engine->now >= readings->flagged_until[i])
			continue;
		TEXT_COPY(text, worrying_flags[i].text);
		if (flag_table[worrying_flags[i].flag].scope != SCOPE_MODULE)
			TEXT_APPEND(text, " on %s", text_lanes(readings->flagged_lanes[i]).text);
		assessment_add(assessment, (struct finding){ HEALTH_WARNING, 20 + i, true }, text);
	}
	limits_assess(readings, assessment);
	drift_assess(port, assessment);
	gray_assess(engine, port, assessment);
}
