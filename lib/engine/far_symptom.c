// SPDX-License-Identifier: GPL-2.0-or-later
/* What the far end's reading adds. Fibers may cross lanes, so its lanes are taken as a whole. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

/* Light that was sent and did not arrive was lost in the fiber. These are shares of our loss that
 * the far laser's own fall must exceed to be blamed, and stay under to be cleared. */
#define BLAMED_SHARE 0.6
#define CLEARED_SHARE 0.35
#define TELLING_LOSS_DB 6.0
/* Less than this can be the far end's temperature. */
#define LEAST_FALL_DB 0.8
/* Healthy lasers of one part differ by about this. */
#define LAUNCH_SPREAD_DB 1.0

struct fall {
	double db, level;
	unsigned lane;
	bool measured; /* against a baseline, and not estimated from other lasers */
};

/* What a healthy laser of this link sends: the far siblings say, unless all are in doubt. */
static double usual_launch(const struct port_state *port, const struct reading *far, bool all_lanes)
{
	double siblings = typical_level(SIGNAL_FAR_TX, far, ALL_LANES);
	double ours = port->readings.latest
			      ? typical_level(SIGNAL_TX, port->readings.latest, ALL_LANES)
			      : NAN;

	return all_lanes ? fmax(siblings, ours) : siblings;
}

static struct fall fall_of_far_lasers(const struct port_state *port, const struct reading *far,
				      bool all_lanes)
{
	const struct baseline *baseline = &port->readings.baselines[SIGNAL_FAR_TX];
	double usual =
		usual_launch(port, far, all_lanes && !baseline->rounds && !baseline->settled);
	struct fall fall = { .db = NAN, .measured = true };
	uint32_t lanes = lanes_in_use(port);

	for (unsigned i = 0; i < ASSUMED_LANES; i++) {
		double level = lanes >> i & 1 ? signal_read(SIGNAL_FAR_TX, far, i) : NAN;
		double db = usual - level - LAUNCH_SPREAD_DB;

		if (isnan(level))
			continue;
		/* A baseline can have been learnt from a laser that was weak already. */
		if (baseline->count[i])
			db = fmax(baseline->level[i] - level, db > 2 ? db : -INFINITY);
		fall.measured &= baseline->count[i] > 0;
		if (isnan(fall.db) || db > fall.db)
			fall = (struct fall){ db, level, i, fall.measured };
	}
	return fall;
}

static uint32_t known_lanes(const struct reading *reading, enum metric metric)
{
	uint32_t known = 0;

	for (unsigned i = 0; i < ASSUMED_LANES; i++)
		known |= (uint32_t)!isnan(reading_get(reading, metric, i)) << i;
	return known;
}

static uint32_t lanes_short_of_light(const struct symptoms *symptoms, double least_strength)
{
	uint32_t lanes = 0;

	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if ((symptoms->present & LOSS_SYMPTOMS) >> symptom & 1 &&
		    symptoms->of[symptom].strength >= least_strength)
			lanes |= symptoms->of[symptom].lanes;
	return lanes;
}

/* A lock lost on every lane, with nothing measured, is also what a far end that retrains leaves. */
static bool is_noisy(const struct port_state *port, const struct symptoms *symptoms)
{
	return symptoms->present & NOISE_SYMPTOMS & ~SYMPTOM(RX_LOL) ||
	       (symptoms->present & SYMPTOM(RX_LOL) &&
		symptoms->of[SYMPTOM_RX_LOL].lanes != lanes_in_use(port));
}

static void clear_far_lasers(struct symptoms *symptoms, const struct fall *fall, const char *so)
{
	if (!(symptoms->present & (SYMPTOM(FAR_TX_LOW) | SYMPTOM(FAR_TX_OFF))))
		symptom_note(symptoms, SYMPTOM_FAR_TX_FINE, 1, 0,
			     "the far end sends its usual power%s, %s",
			     fall->measured ? "" : " as far as its other lasers tell", so);
}

static void examine_far_lasers(const struct port_state *port, const struct far_reading *far,
			       struct symptoms *symptoms)
{
	const struct reading *reading = &far->reading;
	uint32_t lanes = lanes_in_use(port), short_of_light = lanes_short_of_light(symptoms, 0);
	uint32_t off =
		(dark_lanes(reading, METRIC_TX_POWER) | reading->flags[FLAG_TX_DISABLED]) & lanes;
	struct fall fall = fall_of_far_lasers(port, reading, short_of_light == lanes);
	/* The reading must be from a time when most of what is missing now was missing. */
	bool timely = far->loss_db > 0 && far->loss_db >= port->readings.loss_db / 2;
	double loss = fmin(far->loss_db, TELLING_LOSS_DB);

	if (off == lanes) {
		symptom_note(symptoms, SYMPTOM_FAR_TX_OFF, CERTAIN, 0,
			     "the far end's lasers are off");
	} else if (reading->flags[FLAG_TX_FAULT] & lanes || off) {
		off |= reading->flags[FLAG_TX_FAULT] & lanes;
		symptom_note(symptoms, SYMPTOM_FAR_TX_LOW, CERTAIN, off,
			     "the far end's laser has failed or is off on its %s",
			     text_lanes(off).text);
	} else if (fall.db >= (timely ? fmax(BLAMED_SHARE * loss, LEAST_FALL_DB)
				      : signal_table[SIGNAL_FAR_TX].alone) ||
		   port->readings.drifts[SIGNAL_FAR_TX].holds) {
		symptom_note(
			symptoms, SYMPTOM_FAR_TX_LOW, fmax(fall.db, NOTICED), 1U << fall.lane,
			"the far end sends only %.2f dBm on its lane %u, %s%.1f dB less than usual",
			fall.level, fall.lane + 1, fall.measured ? "" : "at least ", fall.db);
	} else if (timely && fall.db <= CLEARED_SHARE * loss - (fall.measured ? 0 : 1) &&
		   !(short_of_light & ~known_lanes(reading, METRIC_TX_POWER))) {
		/* What looked like much of a small loss is little of the large one. */
		if (symptoms->of[SYMPTOM_FAR_TX_LOW].severity <= CLEARED_SHARE * loss - 0.2)
			symptoms->present &= ~SYMPTOM(FAR_TX_LOW);
		clear_far_lasers(symptoms, &fall, "so the light is lost on the way");
	} else if (!lanes_short_of_light(symptoms, 1) && fall.db < LEAST_FALL_DB &&
		   is_noisy(port, symptoms) && !(symptoms->present & SYMPTOM(FAR_BIAS))) {
		clear_far_lasers(symptoms, &fall, "and that power arrives");
	}
	if (symptoms->present & (SYMPTOM(FAR_TX_LOW) | SYMPTOM(FAR_TX_OFF)))
		symptoms->present &= ~SYMPTOM(FAR_TX_FINE);
}

/* Without a baseline, a lane stands out by what its fiber loses more than the others. */
static void examine_far_receiver(const struct port_state *port, const struct reading *far,
				 double celsius, struct symptoms *symptoms)
{
	uint32_t lanes = lanes_in_use(port);
	struct deviation found = baseline_compare(port, SIGNAL_FAR_RX, far, lanes, celsius);
	double typical = typical_level(SIGNAL_FAR_RX, far, lanes);

	symptom_note_deviation(symptoms, SYMPTOM_FAR_RX_LOW, SIGNAL_FAR_RX, &found);
	for (unsigned i = 0; !found.known && i < ASSUMED_LANES; i++) {
		double level = lanes >> i & 1 ? signal_read(SIGNAL_FAR_RX, far, i) : NAN;

		if (level < typical - SIBLING_GAP_DB || level < DARK_DBM)
			symptom_note(symptoms, SYMPTOM_FAR_RX_LOW, 1, 1U << i,
				     "the far end receives only %.2f dBm on its lane %u", level,
				     i + 1);
	}

	double inbound = fmin(port->readings.loss_db, TELLING_LOSS_DB);
	double outbound = found.known ? -found.change : TELLING_LOSS_DB;

	if (symptoms->present & SYMPTOM(FAR_RX_LOW) && symptoms->present & LOSS_SYMPTOMS &&
	    !(symptoms->present & (SYMPTOM(TX_STEP) | SYMPTOM(TX_FADE) | SYMPTOM(TX_OFF))) &&
	    inbound >= 1 && outbound >= fmax(inbound / 2, 1) && inbound >= fmin(outbound, 6) / 2)
		symptom_note(symptoms, SYMPTOM_BOTH_WAYS, 1, lanes_short_of_light(symptoms, 0),
			     "light is lost in both directions");
}

void symptoms_of_far_end(const struct port_state *port, struct symptoms *symptoms)
{
	const struct far_reading *far = port->readings.far;
	double celsius = reading_get(port->readings.latest, METRIC_TEMPERATURE, 0);
	struct deviation bias =
		baseline_compare(port, SIGNAL_FAR_BIAS, &far->reading, lanes_in_use(port), NAN);

	if (bias.score >= 1)
		symptom_note_deviation(symptoms, SYMPTOM_FAR_BIAS, SIGNAL_FAR_BIAS, &bias);
	examine_far_lasers(port, far, symptoms);
	/* A port that we have closed or split may send nothing. */
	if (!port->incident.acted && !port->link.closed)
		examine_far_receiver(port, &far->reading, celsius, symptoms);
}
