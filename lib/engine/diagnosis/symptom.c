// SPDX-License-Identifier: GPL-2.0-or-later
/* What one reading of our own optic shows. */
#include <stdarg.h>

#include "base/text.h"
#include "engine/diagnosis/symptom.h"

#define WARM_RISE_C 8.0

void symptom_note(struct symptoms *symptoms, enum symptom symptom, double strength, lane_set lanes,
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
static void note_lanes(struct symptoms *symptoms, enum symptom symptom, lane_set lanes,
		       const char *what)
{
	if (!lanes)
		return;
	if (symptoms->present >> symptom & 1)
		lanes |= symptoms->of[symptom].lanes;
	symptom_note(symptoms, symptom, CERTAIN + lanes_count(lanes), lanes, "%s on %s", what,
		     text_lanes(lanes).text);
}

void symptom_note_deviation(struct symptoms *symptoms, enum symptom symptom, enum signal signal,
			    const struct deviation *found)
{
	if (found->score >= NOTICED)
		symptom_note(symptoms, symptom, found->score,
			     metric_is_array(signal_table[signal].metric) ? found->lanes : 0, "%s",
			     deviation_describe(signal, found).text);
}

/* Some lanes cannot lose their signal or their lock just because the link retrains, but all can. */
static void note_flag(struct symptoms *symptoms, enum symptom symptom, lane_set flagged,
		      lane_set all, const char *what)
{
	if (flagged && flagged == all)
		symptom_note(symptoms, SYMPTOM_RETRAINED, 1, 0,
			     "%s on all lanes, as any retrain can cause", what);
	else
		note_lanes(symptoms, symptom, flagged, what);
}

static void examine_light(const struct signals *signals, const struct reading *reading,
			  bool with_alarms, struct symptoms *symptoms)
{
	struct light_loss loss = light_loss_of(signals, reading);
	lane_set lanes = lanes_in_use(signals);
	lane_set flagged = with_alarms ? reading->flags[FLAG_RX_LOS] & lanes : 0;
	bool is_measured = reading->length[METRIC_RX_POWER] && !signals->has_no_rx_monitor;
	bool is_copper = link_kind_of(signals) >= KIND_ACTIVE_COPPER;

	symptoms->looked |= is_measured ? SYMPTOMS(RX_LOW_ALL, RX_LOW) : 0;
	if (with_alarms &&
	    (reading->flag_read[FLAG_RX_LOS] || (is_measured && !signals->link->track.up)))
		symptoms->looked |= SYMPTOM(RX_DARK_ALL);
	/* The light is there now, so it was gone for a moment at most. */
	if (flagged == lanes && is_measured && loss.dark != lanes) {
		note_flag(symptoms, SYMPTOM_RX_DARK, flagged, lanes, "the signal was lost: rx_los");
		flagged = 0;
	}

	/* A module flags a lost signal while it still measures a little light. */
	lane_set dark = loss.dark | (flagged & ~loss.lanes);
	bool all_low = lanes_are_whole(signals, loss.lanes | dark) && lanes_count(lanes) > 1;

	note_lanes(symptoms, lanes_are_whole(signals, dark) ? SYMPTOM_RX_DARK_ALL : SYMPTOM_RX_DARK,
		   dark,
		   is_copper ? "the signal was lost: rx_los"
		   : flagged ? "light was lost: rx_los"
			     : "no light arrives");
	loss.deviation.lanes |= all_low ? dark : 0;
	if (loss.standing && loss.lanes)
		symptom_note(symptoms, all_low ? SYMPTOM_RX_LOW_ALL : SYMPTOM_RX_LOW, 1, loss.lanes,
			     "Rx power is only %.2f dBm on %s%s", loss.deviation.level,
			     text_lanes(loss.lanes).text,
			     signals->captured ? "" : ", as it has been from the start");
	else if (loss.lanes)
		symptom_note_deviation(symptoms, all_low ? SYMPTOM_RX_LOW_ALL : SYMPTOM_RX_LOW,
				       SIGNAL_RX, &loss.deviation);
}

static void examine_lasers(const struct signals *signals, const struct reading *reading,
			   struct symptoms *symptoms)
{
	const struct drift *drift = &signals->drifts[SIGNAL_TX];
	lane_set lanes = lanes_in_use(signals) & ~reading->flags[FLAG_TX_DISABLED];
	double celsius = reading_get(reading, METRIC_TEMPERATURE, 0);
	struct deviation power = deviation_of(signals, SIGNAL_TX, reading, lanes, celsius);
	struct deviation bias = deviation_of(signals, SIGNAL_BIAS, reading, lanes, celsius);
	bool sudden = drift->previous_score < NOTICED ? power.score >= STEP : drift->stepped;

	symptoms->looked |= power.known ? SYMPTOMS(TX_STEP, TX_OFF) : 0;
	if (lanes && (dark_lanes(reading, METRIC_TX_POWER) & lanes) == lanes &&
	    !signals->has_no_rx_monitor)
		symptom_note(symptoms, SYMPTOM_TX_OFF, CERTAIN, lanes,
			     "all of our lasers are dark");
	else
		symptom_note_deviation(symptoms,
				       sudden || symptoms->present & SYMPTOM(TX_STEP)
					       ? SYMPTOM_TX_STEP
					       : SYMPTOM_TX_FADE,
				       SIGNAL_TX, &power);
	symptom_note_deviation(symptoms, SYMPTOM_BIAS, SIGNAL_BIAS, &bias);
	note_lanes(symptoms, SYMPTOM_TX_FAULT,
		   reading->flags[FLAG_TX_FAULT] & lanes_in_use(signals),
		   "the module reports tx_fault");
}

static void examine_limits(const struct signals *signals, const struct reading *reading,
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
		const struct excess *known = signals->thresholds.of[metric];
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

static void examine_module(const struct signals *signals, const struct reading *reading,
			   struct symptoms *symptoms)
{
	struct deviation heat = deviation_of(signals, SIGNAL_TEMPERATURE, reading, 1, NAN);
	struct deviation supply = deviation_of(signals, SIGNAL_VOLTAGE, reading, 1, NAN);

	symptoms->looked |= heat.known ? SYMPTOM(HOT) | SYMPTOM(WARM) : 0;
	symptoms->looked |= supply.known ? SYMPTOM(VOLTAGE) : 0;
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

static void examine_signal_quality(const struct signals *signals, const struct reading *reading,
				   bool with_alarms, struct symptoms *symptoms)
{
	double celsius = reading_get(reading, METRIC_TEMPERATURE, 0);
	lane_set lanes = lanes_in_use(signals), host_lanes = lanes_of(signals, METRIC_HOST_SNR);
	lane_set silent = reading->flags[FLAG_TX_LOS] & host_lanes;
	struct deviation media =
		deviation_of(signals, SIGNAL_SNR, reading,
			     lanes & ~dark_lanes(reading, METRIC_RX_POWER), celsius);
	struct deviation host =
		deviation_of(signals, SIGNAL_HOST_SNR, reading, host_lanes & ~silent, celsius);

	symptom_note_deviation(symptoms, SYMPTOM_SNR, SIGNAL_SNR, &media);
	symptom_note_deviation(symptoms, SYMPTOM_HOST_SNR, SIGNAL_HOST_SNR, &host);
	symptoms->looked |= media.known || reading->length[METRIC_MEDIA_BER] ? SYMPTOM(SNR) : 0;
	symptoms->looked |= host.known || reading->length[METRIC_HOST_BER] ? SYMPTOM(HOST_SNR) : 0;
	symptoms->looked |= reading->flag_read[FLAG_MPI] ? SYMPTOM(MPI) : 0;
	note_lanes(symptoms, SYMPTOM_MPI, reading->flags[FLAG_MPI] & lanes,
		   "the module reports multipath interference");
	if (!with_alarms) {
		double rise = deviation_of(signals, SIGNAL_TEMPERATURE, reading, 1, NAN).change;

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

	note_flag(symptoms, SYMPTOM_RX_LOL, reading->flags[FLAG_RX_LOL] & lanes, lanes,
		  "the receiver lost its lock: rx_lol");
	symptoms->looked |= reading->flag_read[FLAG_TX_LOS] ? SYMPTOM(HOST_SILENT) : 0;

	lane_set unusable =
		silent |
		(host_lanes & (reading->flags[FLAG_TX_LOL] | reading->flags[FLAG_TX_EQ_FAULT]));
	/* A mode may leave some of the optic's electrical lanes idle. */
	int64_t used = MIN(signals->link->setup.lane_count ?: MAX_LANES, lanes_count(host_lanes));

	if (silent && lanes_count(silent) >= used)
		note_lanes(symptoms, SYMPTOM_HOST_SILENT, silent,
			   "the NIC stopped sending: tx_los");
	else
		note_flag(symptoms, SYMPTOM_HOST_LOL, unusable,
			  lanes_count(unusable) >= used ? unusable : host_lanes,
			  silent ? "the NIC's signal was lost: tx_los"
				 : "the NIC's signal was unusable: tx_lol");
}

void symptoms_of_optic(const struct signals *signals, const struct reading *reading,
		       bool with_alarms, struct symptoms *symptoms)
{
	uint64_t before = symptoms->present;

	examine_module(signals, reading, symptoms);
	examine_lasers(signals, reading, symptoms);
	examine_light(signals, reading, with_alarms, symptoms);
	examine_signal_quality(signals, reading, with_alarms, symptoms);
	examine_limits(signals, reading, symptoms);

	/* The far laser was cleared of something else. */
	if (symptoms->present & ~before & LOSS_SYMPTOMS) {
		symptoms->present &= ~SYMPTOM(FAR_TX_FINE);
		symptoms->looked &= ~FAR_LASER_SYMPTOMS;
	}
}
