// SPDX-License-Identifier: GPL-2.0-or-later
/* A link's BER against its own past. Healthy links differ by decades, so one can get a hundred
 * times worse and still be under every limit. */
#include "base/text.h"
#include "engine/signals/error_rates.h"

#define LEARNING_SECONDS 600
/* A link that trains anew may not be the same, so this much is made do with. */
#define FEWEST_SECONDS 60
/* Each training, and each day, moves a healthy BER by up to a decade. */
#define RISE 50
/* SNR falls by up to 0.07 dB a degree, and each dB costs about two decades. */
#define DECADES_PER_DEGREE 0.13
/* RISE has room for so much already. */
#define DAILY_SWING_C 5
/* A tenth of what the median healthy link has. */
#define NEGLIGIBLE_BER 5e-10

static const enum metric stored_as[BER_GAUGES] = { METRIC_MEDIA_BER, METRIC_HOST_BER,
						   METRIC_FEC_BER };

bool ber_past_learn(struct ber_past *past, const struct link *link, double ber, double seconds,
		    double celsius, int64_t now)
{
	if (past->settled || !(ber >= 0 && ber <= 1) || seconds <= 0)
		return false;
	if (past->seconds >= FEWEST_SECONDS && link->last_flap_at >= past->learnt_at)
		return past->settled = true;
	/* An optic warms up in its first minutes, and the mean is mostly that of the warmest. */
	past->celsius = past->seconds ? fmax(past->celsius, celsius) : celsius;
	past->seconds += seconds;
	past->mean += (ber - past->mean) * seconds / past->seconds;
	past->learnt_at = now;
	return past->settled = past->seconds >= LEARNING_SECONDS;
}

void ber_past_warm(struct ber_past *past, double ber, double celsius)
{
	if (past->settled && ber <= 2 * past->mean)
		past->celsius = fmax(past->celsius, celsius);
}

double ber_past_limit(const struct ber_past *past, double celsius)
{
	/* fmax() makes that 0 if either temperature is unknown. */
	double warmer = fmax(celsius - past->celsius - DAILY_SWING_C, 0);

	return past->settled ? fmax(RISE * past->mean, NEGLIGIBLE_BER) *
				       pow(10, DECADES_PER_DEGREE * warmer)
			     : INFINITY;
}

void ber_past_pin(struct ber_past *past, double ber, double celsius)
{
	if (ber >= 0 && ber <= 1)
		*past = (struct ber_past){ .mean = ber, .celsius = celsius, .settled = true };
}

struct finding_text ber_rise_describe(const struct ber_past *past, enum gauge_kind kind, double ber)
{
	struct finding_text out =
		finding_text("%s has risen to %.1e, from %.1e", gauge_label(kind), ber, past->mean);

	if (past->mean > ber / 1e6)
		TEXT_APPEND(out.text, ": %.0f times worse", round_significant(ber / past->mean, 2));
	return out;
}

void ber_pasts_to_record(const struct ber_past pasts[BER_GAUGES], struct baseline_record *record)
{
	for (int kind = 0; kind < BER_GAUGES; kind++) {
		const char *name = metric_table[stored_as[kind]].name;

		if (!pasts[kind].settled)
			continue;
		json_put(
			record->metrics, name,
			json_pack("[o]", json_from_number(round_significant(pasts[kind].mean, 3))));
		json_put_number(record->learnt_at_c, name, pasts[kind].celsius);
	}
}

void ber_pasts_from_record(struct ber_past pasts[BER_GAUGES], const struct baseline_record *record)
{
	for (int kind = 0; kind < BER_GAUGES; kind++) {
		const char *name = metric_table[stored_as[kind]].name;
		const json_t *mean = json_array_get(json_object_get(record->metrics, name), 0);

		if (json_is_number(mean))
			ber_past_pin(&pasts[kind], json_number_value(mean),
				     json_get_number(record->learnt_at_c, name));
	}
}
