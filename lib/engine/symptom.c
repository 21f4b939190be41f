// SPDX-License-Identifier: GPL-2.0-or-later
/* What one reading of our own optic and NIC shows. */
#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "engine/state.h"

#define PCIE_ERRORS_NOTICED 3
#define WARM_RISE_C 8.0
#define RECENT (5 * MINUTE)

void symptom_note(struct symptoms *symptoms, enum symptom symptom, double strength, uint32_t lanes,
		  const char *format, ...)
{
	struct sighting *sighting = &symptoms->of[symptom];
	bool known = symptoms->present >> symptom & 1;
	va_list arguments;

	if (strength < NOTICED || (known && strength <= sighting->severity))
		return;
	symptoms->present |= UINT64_C(1) << symptom;
	symptoms->worsened = true;
	sighting->severity = strength;
	sighting->strength = fmin(strength, CERTAIN);
	sighting->lanes = lanes;
	va_start(arguments, format);
	vsnprintf(sighting->text, sizeof(sighting->text), format, arguments);
	va_end(arguments);
}

/* Flags add up: each sighting that brings a lane outranks the one before. */
static void note_lanes(struct symptoms *symptoms, enum symptom symptom, uint32_t lanes,
		       const char *what)
{
	if (!lanes)
		return;
	if (symptoms->present >> symptom & 1)
		lanes |= symptoms->of[symptom].lanes;
	symptom_note(symptoms, symptom, CERTAIN + __builtin_popcount(lanes), lanes, "%s on %s",
		     what, text_lanes(lanes).text);
}

void symptom_note_deviation(struct symptoms *symptoms, enum symptom symptom, enum signal signal,
			    const struct deviation *found)
{
	if (found->score >= NOTICED)
		symptom_note(symptoms, symptom, found->score,
			     metric_is_array(signal_table[signal].metric) ? found->lanes : 0, "%s",
			     deviation_describe(signal, found).text);
}

uint32_t dark_lanes(const struct reading *reading, enum metric metric)
{
	double dark_mw = dbm_to_mw(DARK_DBM);
	uint32_t dark = 0;

	for (unsigned i = 0; i < MIN(reading->length[metric], ASSUMED_LANES); i++)
		dark |= (uint32_t)(reading_get(reading, metric, i) < dark_mw) << i;
	return dark;
}

/* A lane that had no light when the link was well is not one of the link's. */
uint32_t lanes_in_use(const struct port_state *port)
{
	uint32_t lanes = lanes_of(port, METRIC_RX_POWER), lit = 0;

	for (unsigned i = 0; i < ASSUMED_LANES; i++)
		lit |= (uint32_t)(port->readings.baselines[SIGNAL_RX].count[i] > 0) << i;
	return lanes & lit ?: lanes;
}

double typical_level(enum signal signal, const struct reading *reading, uint32_t lanes)
{
	double levels[ASSUMED_LANES];
	size_t count = 0;

	for (unsigned i = 0; i < ASSUMED_LANES; i++) {
		levels[count] = lanes >> i & 1 ? signal_read(signal, reading, i) : NAN;
		count += !isnan(levels[count]);
	}
	return count ? rank_of(levels, count, count / 2) : NAN;
}

/* A loss that was there before the baseline was learnt. */
static struct light_loss standing_loss(const struct port_state *port, const struct reading *reading,
				       uint32_t lanes)
{
	const struct excess *excess = port->readings.excesses[METRIC_RX_POWER];
	double typical = typical_level(SIGNAL_RX, reading, lanes);
	double weak = excess ? signal_level(SIGNAL_RX, excess->limits[LIMIT_LOW_WARNING]) : NAN;
	struct light_loss loss = { .standing = true };

	for (unsigned i = 0; i < ASSUMED_LANES; i++) {
		double level = lanes >> i & 1 ? signal_read(SIGNAL_RX, reading, i) : NAN;

		if (!(level <= typical - SIBLING_GAP_DB) && !(level < weak))
			continue;
		loss.lanes |= 1U << i;
		if (fmax(typical - level, SIBLING_GAP_DB) > loss.db) {
			loss.db = fmax(typical - level, SIBLING_GAP_DB);
			loss.deviation.level = level;
		}
	}
	return loss;
}

struct light_loss light_loss_of(const struct port_state *port, const struct reading *reading)
{
	uint32_t lanes = lanes_in_use(port), dark = dark_lanes(reading, METRIC_RX_POWER) & lanes;
	struct light_loss loss = {
		.deviation = baseline_compare(port, SIGNAL_RX, reading, lanes & ~dark,
					      reading_get(reading, METRIC_TEMPERATURE, 0)),
	};

	if (loss.deviation.score >= NOTICED) {
		loss.db = -loss.deviation.change;
		loss.lanes = loss.deviation.lanes;
	} else if (!dark) {
		return standing_loss(port, reading, lanes);
	}
	loss.dark = dark;
	loss.db = dark ? INFINITY : loss.db;
	return loss;
}

static void examine_light(const struct port_state *port, const struct reading *reading,
			  bool with_alarms, struct symptoms *symptoms)
{
	struct light_loss loss = light_loss_of(port, reading);
	uint32_t lanes = lanes_in_use(port);
	uint32_t flagged = with_alarms ? reading->flags[FLAG_RX_LOS] & lanes : 0;
	/* A module flags a lost signal while it still measures a little light. */
	uint32_t dark = loss.dark | (flagged & ~loss.lanes);
	bool all_low = loss.lanes == lanes && lanes & (lanes - 1);

	note_lanes(symptoms, dark == lanes ? SYMPTOM_RX_DARK_ALL : SYMPTOM_RX_DARK, dark,
		   flagged ? "light was lost: rx_los" : "no light arrives");
	if (loss.standing && loss.lanes)
		symptom_note(symptoms, all_low ? SYMPTOM_RX_LOW_ALL : SYMPTOM_RX_LOW, NOTICED,
			     loss.lanes,
			     "Rx power is only %.2f dBm on %s, as it has been from the start",
			     loss.deviation.level, text_lanes(loss.lanes).text);
	else if (loss.lanes)
		symptom_note_deviation(symptoms, all_low ? SYMPTOM_RX_LOW_ALL : SYMPTOM_RX_LOW,
				       SIGNAL_RX, &loss.deviation);
}

static void examine_lasers(const struct port_state *port, const struct reading *reading,
			   struct symptoms *symptoms)
{
	const struct drift *drift = &port->readings.drifts[SIGNAL_TX];
	uint32_t lanes = lanes_in_use(port) & ~reading->flags[FLAG_TX_DISABLED];
	double celsius = reading_get(reading, METRIC_TEMPERATURE, 0);
	struct deviation power = baseline_compare(port, SIGNAL_TX, reading, lanes, celsius);
	struct deviation bias = baseline_compare(port, SIGNAL_BIAS, reading, lanes, celsius);
	bool sudden = drift->previous_score < NOTICED ? power.score >= STEP : drift->stepped;

	if (lanes && (dark_lanes(reading, METRIC_TX_POWER) & lanes) == lanes)
		symptom_note(symptoms, SYMPTOM_TX_OFF, CERTAIN, lanes,
			     "all of our lasers are dark");
	else
		symptom_note_deviation(symptoms,
				       sudden || symptoms->present & SYMPTOM(TX_STEP)
					       ? SYMPTOM_TX_STEP
					       : SYMPTOM_TX_FADE,
				       SIGNAL_TX, &power);
	symptom_note_deviation(symptoms, SYMPTOM_BIAS, SIGNAL_BIAS, &bias);
	note_lanes(symptoms, SYMPTOM_TX_FAULT, reading->flags[FLAG_TX_FAULT] & lanes_in_use(port),
		   "the module reports tx_fault");
}

static void examine_limits(const struct port_state *port, const struct reading *reading,
			   struct symptoms *symptoms)
{
	static const struct {
		enum metric metric;
		enum symptom symptom;
		unsigned limits; /* a bit for those above, and one for those below */
		double strength;
	} signs[] = {
		{ METRIC_TEMPERATURE, SYMPTOM_HOT, 1, CERTAIN },
		{ METRIC_VOLTAGE, SYMPTOM_VOLTAGE, 3, CERTAIN },
		{ METRIC_TX_BIAS, SYMPTOM_BIAS, 1, 1 },
		{ METRIC_MEDIA_SNR, SYMPTOM_SNR, 2, 1 },
		{ METRIC_HOST_SNR, SYMPTOM_HOST_SNR, 2, 1 },
		{ METRIC_MEDIA_BER, SYMPTOM_MEDIA_BER, 1, 1 },
		{ METRIC_TX_POWER, SYMPTOM_TX_FADE, 2, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		enum metric metric = signs[i].metric;
		const struct excess *known = port->readings.excesses[metric];
		bool of_lanes = metric_is_array(metric) && metric != METRIC_MEDIA_BER;

		/* Those of lanes only once they have lasted, since an outage upsets them. */
		if (!known || (metric_is_array(metric) && known->level == HEALTH_OK) ||
		    (metric == METRIC_TX_POWER && symptoms->present & SYMPTOM(TX_STEP)))
			continue;

		struct excess found = metric_is_array(metric)
					      ? *known
					      : limits_exceeded(known, reading, metric, ALL_LANES);

		if (found.level > HEALTH_OK && signs[i].limits >> found.limit % 2 & 1)
			symptom_note(symptoms, signs[i].symptom, signs[i].strength,
				     of_lanes ? found.lanes : 0, "%s",
				     excess_describe(&found, metric).text);
	}
}

static void examine_module(const struct port_state *port, const struct reading *reading,
			   struct symptoms *symptoms)
{
	struct deviation heat = drift_measure(port, SIGNAL_TEMPERATURE, reading, 1, NAN);
	struct deviation supply = drift_measure(port, SIGNAL_VOLTAGE, reading, 1, NAN);

	/* Either would explain nearly anything, so it takes more than a hint. */
	if (heat.score >= 0.75)
		symptom_note_deviation(symptoms, SYMPTOM_HOT, SIGNAL_TEMPERATURE, &heat);
	if (supply.score >= 0.75)
		symptom_note_deviation(symptoms, SYMPTOM_VOLTAGE, SIGNAL_VOLTAGE, &supply);

	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		int hot = FLAG_TEMPERATURE_HIGH_ALARM + limit,
		    off = FLAG_VOLTAGE_HIGH_ALARM + limit;

		if (reading->flags[hot] && limit % 2 == 0)
			symptom_note(symptoms, SYMPTOM_HOT, CERTAIN - 0.1, 0, "the module flags %s",
				     flag_table[hot].name);
		if (reading->flags[off])
			symptom_note(symptoms, SYMPTOM_VOLTAGE, CERTAIN - 0.1, 0,
				     "the module flags %s", flag_table[off].name);
	}
	if (reading->flags[FLAG_FIRMWARE_FAULT])
		symptom_note(symptoms, SYMPTOM_CRASHED, CERTAIN, 0,
			     "the module reports firmware_fault");
}

static void examine_signal_quality(const struct port_state *port, const struct reading *reading,
				   bool with_alarms, struct symptoms *symptoms)
{
	double celsius = reading_get(reading, METRIC_TEMPERATURE, 0);
	uint32_t lanes = lanes_in_use(port), host_lanes = lanes_of(port, METRIC_HOST_SNR);
	uint32_t silent = reading->flags[FLAG_TX_LOS] & host_lanes;
	struct deviation media = baseline_compare(
		port, SIGNAL_SNR, reading, lanes & ~dark_lanes(reading, METRIC_RX_POWER), celsius);
	struct deviation host =
		baseline_compare(port, SIGNAL_HOST_SNR, reading, host_lanes & ~silent, celsius);

	symptom_note_deviation(symptoms, SYMPTOM_SNR, SIGNAL_SNR, &media);
	symptom_note_deviation(symptoms, SYMPTOM_HOST_SNR, SIGNAL_HOST_SNR, &host);
	note_lanes(symptoms, SYMPTOM_MPI, reading->flags[FLAG_MPI] & lanes,
		   "the module reports multipath interference");
	if (!with_alarms) {
		double rise = drift_measure(port, SIGNAL_TEMPERATURE, reading, 1, NAN).change;

		/* Short of the rating, heat is one suspect among others for what ails all lanes. */
		symptoms->present &= ~SYMPTOM(WARM);
		if (rise >= WARM_RISE_C && !(symptoms->present & SYMPTOM(HOT)) &&
		    ((media.known && media.lanes == media.known) ||
		     (host.known && host.lanes == host.known)))
			symptom_note(symptoms, SYMPTOM_WARM, 1, 0,
				     "the optic is %.0f C warmer than at its baseline", rise);
		return;
	}
	symptoms->present &= ~SYMPTOM(WARM);

	note_lanes(symptoms, SYMPTOM_RX_LOL, reading->flags[FLAG_RX_LOL] & lanes,
		   "the receiver lost its lock: rx_lol");
	if (silent == host_lanes)
		note_lanes(symptoms, SYMPTOM_HOST_SILENT, silent,
			   "the NIC stopped sending: tx_los");
	else
		note_lanes(symptoms, SYMPTOM_HOST_LOL,
			   silent | (host_lanes & (reading->flags[FLAG_TX_LOL] |
						   reading->flags[FLAG_TX_EQ_FAULT])),
			   silent ? "the NIC's signal was lost: tx_los"
				  : "the NIC's signal was unusable: tx_lol");
}

void symptoms_of_optic(const struct port_state *port, const struct reading *reading,
		       bool with_alarms, struct symptoms *symptoms)
{
	uint64_t before = symptoms->present;

	examine_module(port, reading, symptoms);
	examine_lasers(port, reading, symptoms);
	examine_light(port, reading, with_alarms, symptoms);
	examine_signal_quality(port, reading, with_alarms, symptoms);
	examine_limits(port, reading, symptoms);

	/* The far laser was cleared of something else. */
	if (symptoms->present & ~before & LOSS_SYMPTOMS)
		symptoms->present &= ~SYMPTOM(FAR_TX_FINE);
}

static void examine_errors(const struct engine *engine, const struct port_state *port,
			   struct symptoms *symptoms)
{
	static const enum symptom of_gauge[] = { SYMPTOM_MEDIA_BER, SYMPTOM_HOST_BER,
						 SYMPTOM_NIC_ERRORS };
	const struct readings *readings = &port->readings;
	const struct gauge *media = &readings->gauges[GAUGE_MEDIA_BER];
	const struct gauge *nic = &readings->gauges[GAUGE_NIC_BER];

	for (size_t kind = 0; kind < ARRAY_SIZE(of_gauge); kind++)
		if (readings->gauges[kind].level >= HEALTH_WARNING)
			symptom_note(symptoms, of_gauge[kind],
				     readings->gauges[kind].level == HEALTH_CRITICAL ? CERTAIN : 1,
				     0, "%s", gauge_describe(readings, kind).text);
	if (nic->level >= HEALTH_WARNING && media->fed && engine->now - media->fed_at < RECENT &&
	    fmax(media->mean, media->latest) < nic->mean / 100)
		symptom_note(symptoms, SYMPTOM_MEDIA_CLEAN, 1, 0,
			     "the optic counts next to none of these errors on the fiber (%.1e)",
			     media->mean);
	if (symptoms->present & SYMPTOM(MEDIA_BER))
		symptoms->present &= ~SYMPTOM(MEDIA_CLEAN);

	if (readings->tail.heavy)
		symptom_note(symptoms, SYMPTOM_NIC_ERRORS, 1, 0, "%s",
			     fec_tail_describe(&readings->tail).text);
	if (engine->now - readings->lost_at < RECENT)
		symptom_note(symptoms, SYMPTOM_NIC_ERRORS, 1, 0, "%.0f uncorrectable FEC block%s",
			     readings->lost_blocks, text_plural(readings->lost_blocks));
}

void symptoms_of_state(const struct engine *engine, const struct port_state *port, int64_t since,
		       struct symptoms *symptoms)
{
	const struct readings *readings = &port->readings;
	const struct gauge *pcie = &readings->gauges[GAUGE_PCIE];

	examine_errors(engine, port, symptoms);
	if (readings->module_fault[0]) {
		enum symptom symptom = strstr(readings->module_fault, "transmitter")
					       ? SYMPTOM_TX_FAULT
				       : strstr(readings->module_fault, "TEC") ||
						       strstr(readings->module_fault, "temperature")
					       ? SYMPTOM_HOT
					       : SYMPTOM_CRASHED;

		symptom_note(symptoms, symptom, CERTAIN, 0, "the module reports a fault: %s",
			     readings->module_fault);
	}
	if (readings->removed_at >= since - MINUTE || readings->growth[METRIC_UNPLUGS] > 0)
		symptom_note(symptoms, SYMPTOM_GONE, CERTAIN, 0, "the optic left its cage");
	if (port->link.absent)
		symptom_note(symptoms, SYMPTOM_NIC_GONE, CERTAIN, 0, "the port's device vanished");
	if (readings->reset_at >= since)
		symptom_note(symptoms, SYMPTOM_COUNTERS_RESET, CERTAIN, 0,
			     "the NIC's counters started again from zero");

	if (readings->pcie_failed_at >= since - MINUTE)
		symptom_note(symptoms, SYMPTOM_PCIE, CERTAIN, 0, "an uncorrectable PCIe error");
	else if (gauge_total(pcie) >= PCIE_ERRORS_NOTICED)
		symptom_note(symptoms, SYMPTOM_PCIE,
			     pcie->level >= HEALTH_WARNING
				     ? CERTAIN
				     : fmin(NOTICED + gauge_total(pcie) / 40, 1),
			     0, "%s", gauge_describe(readings, GAUGE_PCIE).text);
}
