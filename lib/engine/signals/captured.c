// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/signals/captured.h"

#include "base/text.h"
#include "model/summary.h"

/* Two readings of a good link are closer than this, however its temperature has changed. */
#define FADED_DB 2.0
/* Lasers of one type differ by so much, and the far one is most likely of our own type. */
#define LASER_SPREAD_DB 4.0

void remark_set(struct signals *signals, enum remark_subject subject, enum health level,
		lane_set lanes, struct finding_text words)
{
	signals->captured->remarks[subject] = (struct remark){ level, lanes, words };
}

static void clear(struct signals *signals, enum remark_subject first, enum remark_subject last)
{
	for (enum remark_subject subject = first; subject <= last; subject++)
		signals->captured->remarks[subject] = (struct remark){};
}

void captured_follow(struct signals *signals, const struct record *sample)
{
	if (!record_is_capture(sample))
		free(TAKE(signals->captured));
	else if (!signals->captured)
		signals->captured = must_calloc(1, sizeof(*signals->captured));
}

static void judge_link(struct signals *signals, const struct reading *reading)
{
	const struct link *link = signals->link;
	unsigned lanes = reading->length[METRIC_RX_POWER];
	bool is_dark = lanes && dark_lanes(reading, METRIC_RX_POWER) == lanes_first(lanes);
	struct finding_text words = { "the link is down" };

	clear(signals, REMARK_DOWN, REMARK_DOWN);
	if (!link->is_stated && signals->state == MODULE_LOW_POWER)
		remark_set(signals, REMARK_DOWN, HEALTH_UNKNOWN, 0,
			   finding_text("the optic is in low power, so it carries no link"));
	if (!track_is_failed(&link->track))
		return;
	if (!link->is_stated)
		words = finding_text("no light arrives, so the link cannot be up");
	else if (signals->state == MODULE_LOW_POWER)
		TEXT_APPEND(words.text, ", and its optic is in low power");
	else if (is_dark)
		TEXT_APPEND(words.text, ", and no light arrives");
	else if (!signals->present && !link->flaps.count)
		TEXT_APPEND(words.text, ", which is a fault unless the port has no cable");
	remark_set(signals, REMARK_DOWN, signals->present ? HEALTH_CRITICAL : HEALTH_WARNING, 0,
		   words);
}

/* A flag stays set until somebody reads it, so most say only that something has happened once. */
static void judge_flags(struct signals *signals, const struct reading *reading)
{
	static const enum metric limited[] = { METRIC_TEMPERATURE, METRIC_VOLTAGE, METRIC_TX_POWER,
					       METRIC_RX_POWER, METRIC_TX_BIAS };
	CLEANUP(free) struct reading *flags = must_calloc(2, sizeof(*flags));
	bool any[2] = {};

	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		int limit = flag - FLAG_TEMPERATURE_HIGH_ALARM;
		lane_set lanes = reading->flags[flag];
		bool worries =
			flag == FLAG_TX_FAULT || flag == FLAG_FIRMWARE_FAULT || flag == FLAG_MPI;

		/* Without its threshold, a flag is all that there is to go by. */
		if (limit >= 0 && limit < (int)ARRAY_SIZE(limited) * LIMIT_COUNT)
			worries = signals->link->track.up &&
				  (!signals->thresholds.of[limited[limit / LIMIT_COUNT]] ||
				   !reading->length[limited[limit / LIMIT_COUNT]]);
		if (flag_table[flag].scope == SCOPE_MEDIA_LANE)
			lanes &= lanes_of(signals, METRIC_RX_POWER);
		reading_raise(&flags[worries], flag, lanes);
		any[worries] |= lanes != 0;
	}
	for (int worries = 0; worries < 2; worries++)
		if (any[worries])
			remark_set(signals, worries ? REMARK_FAULT_FLAGS : REMARK_OLD_FLAGS,
				   worries ? HEALTH_WARNING : HEALTH_OK, 0,
				   finding_text(
					   "at some time since its flags were last read, the optic "
					   "has flagged %s",
					   summary_of_flags(&flags[worries]).text));
}

/* The audit takes whole groups of dark lanes for idle ones, as a slower mode would leave them. */
static void judge_dark_lanes(struct signals *signals, const struct reading *reading)
{
	lane_set dark = dark_lanes(reading, METRIC_RX_POWER) & lanes_of(signals, METRIC_RX_POWER) &
			~reading->flags[FLAG_TX_DISABLED];

	if (signals->has_no_rx_monitor)
		remark_set(
			signals, REMARK_DARK, HEALTH_OK, 0,
			finding_text("the optic reads no light although the link is up, so its Rx "
				     "monitor does not work"));
	else if (dark && !signals->audits[CHECK_DARK].holds && !lanes_needed(signals))
		remark_set(
			signals, REMARK_DARK, HEALTH_WARNING, dark,
			finding_text("no light arrives on %s, which is a fault unless no link is "
				     "meant to use them",
				     text_lanes(dark).text));
}

static void judge_fading(struct signals *signals, const struct reading *reading)
{
	const struct captured *captured = signals->captured;
	lane_set faded = 0;
	double most = 0;

	if (memcmp(&captured->light_of, &signals->optic, sizeof(signals->optic)) != 0)
		return;
	LANES_EACH(lane, lanes_at_work(signals, reading, METRIC_RX_POWER)) {
		double fall = signal_read(SIGNAL_RX, &captured->light, lane) -
			      signal_read(SIGNAL_RX, reading, lane);

		if (fall >= FADED_DB + signals->power_step_db) {
			faded |= lane_bit(lane);
			most = fmax(most, fall);
		}
	}
	if (faded)
		remark_set(signals, REMARK_FADED, HEALTH_WARNING, faded,
			   finding_text("Rx power fell by %.1f dB on %s since the capture before",
					most, text_lanes(faded).text));
}

/* A good far laser may be much weaker than ours, so this only adds to other trouble. */
static void judge_dimness(struct signals *signals, const struct reading *reading)
{
	lane_set lanes = lanes_at_work(signals, reading, METRIC_RX_POWER) &
			 lanes_first(reading->length[METRIC_RX_POWER]);
	double gap =
		signal_median(SIGNAL_TX, reading, lanes) - signal_median(SIGNAL_RX, reading, lanes);
	bool has_trouble = false;

	if (!signals->application.budget_db ||
	    !(gap >= signals->application.budget_db + LASER_SPREAD_DB))
		return;
	for (int subject = REMARK_DOWNS; subject <= REMARK_FIRMWARE; subject++)
		has_trouble |= signals->captured->remarks[subject].level >= HEALTH_WARNING;
	remark_set(
		signals, REMARK_DIM, has_trouble ? HEALTH_WARNING : HEALTH_OK, lanes,
		finding_text("Rx power is %.1f dB under the optic's own Tx power, and %s allows a "
			     "loss of %.1f dB",
			     gap, signals->application.media, signals->application.budget_db));
}

static void judge_optic(struct signals *signals, const struct reading *reading)
{
	struct captured *captured = signals->captured;

	if (!signals_trust(signals, reading) ||
	    (!reading_has_optic(reading) && !memchr(reading->flag_read, true, FLAG_COUNT)))
		return;
	clear(signals, REMARK_FAULT_FLAGS, REMARK_OLD_FLAGS);
	judge_flags(signals, reading);
	if (!signals->link->track.up || !reading->length[METRIC_RX_POWER])
		return;
	judge_dark_lanes(signals, reading);
	judge_fading(signals, reading);
	captured->has_light = !signals->has_no_rx_monitor;
	captured->light = *reading;
	captured->light_of = signals->optic;
}

/* "ok" takes something that could have shown a fault. */
static void judge_coverage(struct signals *signals, const struct capture_stamp *stamp)
{
	const struct captured *captured = signals->captured;
	bool is_stated = signals->link->is_stated;
	bool has_light = captured->has_light || link_kind_of(signals) >= KIND_ACTIVE_COPPER;
	const char *missing[] = { is_stated ? NULL : "whether the link is up",
				  has_light ? NULL : "the light that arrives",
				  captured->has_error_counts ? NULL : "the link's errors" };
	struct finding_text words = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(missing); i++)
		if (missing[i])
			TEXT_APPEND(words.text, "%s%s",
				    words.text[0] ? ", or " : "the capture does not show ",
				    missing[i]);
	if (stamp->damaged)
		remark_set(signals, REMARK_UNSEEN, HEALTH_UNKNOWN, 0,
			   finding_text("part of the capture could not be used"));
	else
		remark_set(signals, REMARK_UNSEEN,
			   is_stated || captured->has_light || captured->has_error_counts
				   ? HEALTH_OK
				   : HEALTH_UNKNOWN,
			   0, signals->link->track.up ? words : (struct finding_text){ "" });
}

void captured_on_record(const struct engine_context *context, struct signals *signals,
			const struct record *record)
{
	if (record_is_capture(record)) {
		clear(signals, REMARK_FIRMWARE, REMARK_FIRMWARE);
		judge_link(signals, record->parts[PART_LOCAL]);
		captured_judge_counts(context, signals, record);
		judge_optic(signals, record->parts[PART_LOCAL]);
		judge_coverage(signals, record->sample.capture);
	} else if (record->type == RECORD_SNAPSHOT && record->snapshot.from_firmware &&
		   record->snapshot.reason) {
		remark_set(signals, REMARK_FIRMWARE, HEALTH_WARNING, 0,
			   finding_text("the NIC's firmware says: %s", record->snapshot.reason));
	} else {
		return;
	}
	if (signals->latest && signals->link->track.up)
		judge_dimness(signals, signals->latest);
}

void captured_assess(const struct signals *signals, struct findings *findings)
{
	for (int subject = 0; signals->captured && subject < REMARK_COUNT; subject++) {
		const struct remark *remark = &signals->captured->remarks[subject];

		if (remark->words.text[0] && remark->level != HEALTH_OK)
			FINDINGS_ADD(findings, remark->words.text, FINDING_CAPTURED, remark->level,
				     subject);
	}
}

json_t *captured_notes(const struct signals *signals)
{
	json_t *notes = NULL;

	for (int subject = 0; signals->captured && subject < REMARK_COUNT; subject++) {
		const struct remark *remark = &signals->captured->remarks[subject];

		if (!remark->words.text[0] || remark->level != HEALTH_OK)
			continue;
		notes = notes ?: must(json_array());
		json_add_text(notes, "%s", remark->words.text);
	}
	return notes;
}
