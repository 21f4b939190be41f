// SPDX-License-Identifier: GPL-2.0-or-later
/* What the far end's reading adds. Fibers may cross lanes, so its lanes are taken as a whole. */
#include "base/text.h"
#include "engine/diagnosis/symptom.h"

/* Light that was sent and did not arrive was lost between the two monitors. These are shares of our
 * loss that the far laser's own fall must exceed to be blamed, and stay under to be cleared. */
#define BLAMED_SHARE 0.6
#define CLEARED_SHARE 0.35
#define TELLING_LOSS_DB 6.0
/* Less than this can be the far end's temperature. */
#define LEAST_FALL_DB 0.8
/* Healthy lasers of one part differ by about this. */
#define LAUNCH_SPREAD_DB 1.0
/* Under its siblings, as in the audit of our own lanes. */
#define FAR_LANE_GAP_DB 1.8
#define FAR_SNR_GAP_DB 3.0
#define FAR_HOST_SNR_GAP_DB 4.0

struct fall {
	double db, level;
	unsigned lane;
	bool measured; /* against a baseline, and not estimated from other lasers */
};

/* What a healthy laser of this link sends: the far siblings say, unless all are in doubt. */
static double usual_launch(const struct signals *signals, const struct reading *far, bool all_lanes)
{
	double siblings = signal_median(SIGNAL_FAR_TX, far, ALL_LANES);
	double ours = signals->latest ? signal_median(SIGNAL_TX, signals->latest, ALL_LANES) : NAN;

	return all_lanes ? fmax(siblings, ours) : siblings;
}

static struct fall fall_of_far_lasers(const struct signals *signals, const struct reading *far,
				      bool all_lanes)
{
	const struct baseline *baseline = &signals->baselines[SIGNAL_FAR_TX];
	double usual =
		usual_launch(signals, far, all_lanes && !baseline->rounds && !baseline->settled);
	struct fall fall = { .db = NAN, .measured = true };

	LANES_EACH(i, lanes_in_use(signals)) {
		double level = signal_read(SIGNAL_FAR_TX, far, i);
		double db = usual - level - LAUNCH_SPREAD_DB;

		if (isnan(level))
			continue;
		/* A baseline can have been learnt from a laser that was weak already. */
		if (isnan(baseline_level(baseline, i)))
			fall.measured = false;
		else
			db = fmax(baseline_level(baseline, i) - level, db > 2 ? db : -INFINITY);
		if (isnan(fall.db) || db > fall.db)
			fall = (struct fall){ db, level, i, fall.measured };
	}
	return fall;
}

static lane_set known_lanes(const struct reading *reading, enum metric metric)
{
	lane_set known = 0;

	for (unsigned i = 0; i < MAX_LANES; i++)
		known |= (lane_set)!isnan(reading_get(reading, metric, i)) << i;
	return known;
}

static lane_set lanes_short_of_light(const struct symptoms *symptoms, double least_strength)
{
	lane_set lanes = 0;

	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if ((symptoms->present & LOSS_SYMPTOMS) >> symptom & 1 &&
		    symptoms->of[symptom].strength >= least_strength)
			lanes |= symptoms->of[symptom].lanes;
	return lanes;
}

static void clear_far_lasers(struct symptoms *symptoms, const struct fall *fall, const char *so)
{
	if (symptoms->present & (SYMPTOM(FAR_TX_LOW) | SYMPTOM(FAR_TX_OFF)))
		return;
	symptoms->looked |= FAR_LASER_SYMPTOMS;
	symptom_note(symptoms, SYMPTOM_FAR_TX_FINE, 1, 0,
		     "the far Tx monitor reads its usual power%s, %s",
		     fall->measured ? "" : " as far as its other lasers tell", so);
}

static void examine_far_lasers(const struct signals *signals, const struct far_reading *far,
			       struct symptoms *symptoms)
{
	const struct reading *reading = &far->reading;
	lane_set lanes = lanes_in_use(signals), short_of_light = lanes_short_of_light(symptoms, 0);
	lane_set off =
		(dark_lanes(reading, METRIC_TX_POWER) | reading->flags[FLAG_TX_DISABLED]) & lanes;
	struct fall fall = fall_of_far_lasers(signals, reading, short_of_light == lanes);
	/* The reading must be from a time when most of what is missing now was missing. */
	bool timely = far->loss_db > 0 && far->loss_db >= signals->loss_db / 2;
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
		   signals->drifts[SIGNAL_FAR_TX].holds) {
		symptom_note(
			symptoms, SYMPTOM_FAR_TX_LOW, fmax(fall.db, NOTICED), lane_bit(fall.lane),
			"the far end sends only %.2f dBm on its lane %u, %s%.1f dB less than usual",
			fall.level, fall.lane + 1, fall.measured ? "" : "at least ", fall.db);
	} else if (timely && fall.db <= CLEARED_SHARE * loss - (fall.measured ? 0 : 1) &&
		   !(short_of_light & ~known_lanes(reading, METRIC_TX_POWER))) {
		/* What looked like much of a small loss is little of the large one. */
		if (symptoms->of[SYMPTOM_FAR_TX_LOW].severity <= CLEARED_SHARE * loss - 0.2)
			symptoms->present &= ~SYMPTOM(FAR_TX_LOW);
		clear_far_lasers(symptoms, &fall,
				 "so the light is lost between it and our Rx monitor");
	} else if (audit_short_lanes(signals) && !signals->loss_db &&
		   fall.db < LEAST_FALL_DB - LAUNCH_SPREAD_DB / 2) {
		clear_far_lasers(symptoms, &fall,
				 "so the light is lost between it and our Rx monitor");
	} else if (!lanes_short_of_light(symptoms, 1) && fall.db < LEAST_FALL_DB &&
		   symptoms->present & NOISE_SYMPTOMS && !(symptoms->present & SYMPTOM(FAR_BIAS))) {
		clear_far_lasers(symptoms, &fall, "and that power arrives");
	}
	if (symptoms->present & (SYMPTOM(FAR_TX_LOW) | SYMPTOM(FAR_TX_OFF)))
		symptoms->present &= ~SYMPTOM(FAR_TX_FINE);
}

/* Without a baseline, a lane stands out by what its fiber loses more than the others. */
static void examine_far_receiver(const struct signals *signals, const struct reading *far,
				 double celsius, struct symptoms *symptoms)
{
	lane_set lanes = lanes_in_use(signals);
	struct deviation found = deviation_of(signals, SIGNAL_FAR_RX, far, lanes, celsius);
	double typical = signal_median(SIGNAL_FAR_RX, far, lanes), least = INFINITY;
	lane_set weak = 0;

	symptoms->looked |= isnan(typical) ? 0 : OUTBOUND_SYMPTOMS | SYMPTOM(BOTH_WAYS);
	LANES_EACH(i, found.known ? 0 : lanes) {
		double level = signal_read(SIGNAL_FAR_RX, far, i);

		if (level < typical - FAR_LANE_GAP_DB || level < DARK_DBM) {
			weak |= lane_bit(i);
			least = fmin(least, level);
		}
	}

	enum symptom symptom =
		lanes_count(lanes) > 1 && lanes_are_whole(signals, weak ?: found.lanes)
			? SYMPTOM_FAR_RX_LOW_ALL
			: SYMPTOM_FAR_RX_LOW;

	symptom_note_deviation(symptoms, symptom, SIGNAL_FAR_RX, &found);
	if (weak)
		symptom_note(symptoms, symptom, 1, weak,
			     "the far end receives only %.2f dBm on its %s", least,
			     text_lanes(weak).text);

	double inbound = fmin(signals->loss_db, TELLING_LOSS_DB);
	double outbound = found.known	     ? -found.change
			  : least < DARK_DBM ? TELLING_LOSS_DB
					     : typical - least;

	if (symptoms->present & OUTBOUND_SYMPTOMS && symptoms->present & LOSS_SYMPTOMS &&
	    !(symptoms->present & (SYMPTOM(TX_STEP) | SYMPTOM(TX_FADE) | SYMPTOM(TX_OFF))) &&
	    inbound >= 1 && outbound >= fmax(inbound / 2, 1) && inbound >= fmin(outbound, 6) / 2)
		symptom_note(symptoms, SYMPTOM_BOTH_WAYS, 1, lanes_short_of_light(symptoms, 0),
			     "light is lost in both directions");
}

/* The far end may have been read during an outage, so only a lane that stands out counts. */
static void examine_far_snr(const struct reading *far, enum signal signal, lane_set lanes,
			    enum symptom symptom, double gap_db, struct symptoms *symptoms)
{
	double typical = signal_median(signal, far, lanes);

	symptoms->looked |= typical > 0 ? UINT64_C(1) << symptom : 0;
	LANES_EACH(i, lanes & lanes_first(far->length[signal_table[signal].metric])) {
		double gap = typical - signal_read(signal, far, i);

		if (gap >= gap_db)
			symptom_note(symptoms, symptom, gap / gap_db,
				     signal == SIGNAL_SNR ? lane_bit(i) : 0,
				     "the far optic's SNR on its %slane %u is %.1f dB under that "
				     "of the others",
				     signal == SIGNAL_SNR ? "" : "electrical ", i + 1, gap);
	}
}

static void examine_far_signal(const struct signals *signals, const struct reading *far,
			       struct symptoms *symptoms)
{
	lane_set lanes = lanes_in_use(signals) & ~dark_lanes(far, METRIC_RX_POWER);
	lane_set unlocked = far->flags[FLAG_RX_LOL] & lanes;

	examine_far_snr(far, SIGNAL_SNR, lanes, SYMPTOM_FAR_NOISE, FAR_SNR_GAP_DB, symptoms);
	if (unlocked && unlocked != lanes)
		symptom_note(symptoms, SYMPTOM_FAR_NOISE, 1, unlocked,
			     "the far receiver lost its lock on its %s", text_lanes(unlocked).text);
}

void symptoms_of_far_end(const struct signals *signals, bool while_sending,
			 struct symptoms *symptoms)
{
	const struct far_reading *far = signals->far;
	double celsius = reading_get(signals->latest, METRIC_TEMPERATURE, 0);
	struct deviation bias =
		deviation_of(signals, SIGNAL_FAR_BIAS, &far->reading, lanes_in_use(signals), NAN);

	symptoms->present &= ~(SYMPTOM(FAR_LANES_UNKNOWN) | SYMPTOM(FAR_TX_UNEVEN));
	if (far->lanes_unknown && far->has_tx_power && !far->reading.length[METRIC_TX_POWER])
		symptom_note(symptoms, SYMPTOM_FAR_TX_UNEVEN, 1, 0,
			     "some of the far optic's lasers are weaker than others");
	if (far->lanes_unknown)
		symptom_note(
			symptoms, SYMPTOM_FAR_LANES_UNKNOWN, 1, 0,
			"the far optic serves other links too, and it is not known which of its "
			"lanes are ours");
	if (bias.score >= 1)
		symptom_note_deviation(symptoms, SYMPTOM_FAR_BIAS, SIGNAL_FAR_BIAS, &bias);
	examine_far_lasers(signals, far, symptoms);
	examine_far_snr(&far->reading, SIGNAL_HOST_SNR, ALL_LANES, SYMPTOM_FAR_HOST_SNR,
			FAR_HOST_SNR_GAP_DB, symptoms);
	/* One from before the light was lost says nothing of that. */
	symptoms->has_far_reading |= far->loss_db > 0 || !signals->loss_db;
	if (!while_sending)
		return;
	examine_far_receiver(signals, &far->reading, celsius, symptoms);
	examine_far_signal(signals, &far->reading, symptoms);
}
