// SPDX-License-Identifier: GPL-2.0-or-later
/* An optic is weak if it is far below its part's median, both in dB and against the part's spread.
 * The constants are judgement, and have not been fitted to a real fleet. */
#include "zffleet/analysis/norms.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

#define FEWEST_OPTICS 20
/* Median absolute deviations. Of a normal distribution, that is 4.7 standard deviations. */
#define DEVIATIONS 7
/* A lane with less is dark, which is the host's to judge: the port's mode may not need it. */
#define DARK_MW 0.001
#define BINS (2 * LEVEL_LIMIT + 1)

static const struct {
	const char *metric, *label, *unit;
	int sign, least_gap;
} signals[LEVEL_COUNT] = {
	[LEVEL_RX] = { "rx_power_mw", "Rx power", "dBm", 1, 30 },
	[LEVEL_TX] = { "tx_power_mw", "Tx power", "dBm", 1, 20 },
	[LEVEL_SNR] = { "media_snr_db", "SNR", "dB", 1, 25 },
	[LEVEL_BIAS] = { "tx_bias_ma", "laser bias", "mA", -1, 16 },
};

struct norm {
	int64_t optics;
	int usual, limit; /* the second is NO_LEVEL if there are too few */
	uint32_t counts[BINS];
};

struct part_norms {
	char *vendor, *part;
	struct norm of[LEVEL_COUNT];
};

static struct levels levels_of(const json_t *metrics)
{
	struct levels levels;

	for (int i = 0; i < LEVEL_COUNT; i++) {
		double worst = NAN;

		JSON_EACH(lane, json_object_get(metrics, signals[i].metric)) {
			double value = json_number_value(lane);

			if (value > DARK_MW)
				worst = fmin(worst,
					     signals[i].sign *
						     (i == LEVEL_SNR ? value : mw_to_dbm(value)));
		}
		levels.of[i] = fabs(10 * worst) <= LEVEL_LIMIT ? (int)lround(10 * worst) : NO_LEVEL;
	}
	return levels;
}

char *levels_format(const struct baseline_record *baseline)
{
	struct levels levels = levels_of(baseline->metrics);

	return must_format("%d %d %d %d", baseline->inherited ? NO_LEVEL : levels.of[LEVEL_RX],
			   levels.of[LEVEL_TX], levels.of[LEVEL_SNR], levels.of[LEVEL_BIAS]);
}

struct levels levels_parse(const char *text)
{
	struct levels levels;

	if (*text == '{') {
		CLEANUP(json_decref) json_t *metrics = json_loads(text, 0, NULL);

		return levels_of(metrics);
	}
	for (int i = 0; i < LEVEL_COUNT; i++) {
		char *end;
		long level = strtol(text, &end, 10);

		levels.of[i] = end > text && level >= -LEVEL_LIMIT && level <= LEVEL_LIMIT
				       ? (int)level
				       : NO_LEVEL;
		text = end;
	}
	return levels;
}

static void part_norms_free(void *value)
{
	struct part_norms *norms = value;

	free(norms->vendor);
	free(norms->part);
	free(norms);
}

void norms_cleanup(struct norms *norms)
{
	map_clear(&norms->parts, part_norms_free);
}

static char *key_of(const char *vendor, const char *part)
{
	return must_format("%s\n%s", vendor ?: "", part);
}

void norms_count(struct norms *norms, const char *vendor, const char *part,
		 enum level_signal signal, int level, int64_t optics)
{
	if (level == NO_LEVEL)
		return;

	CLEANUP(free) char *key = key_of(vendor, part);
	struct part_norms *own = map_obtain_zeroed(&norms->parts, key, sizeof(*own));

	if (!own->part) {
		own->vendor = must(strdup(vendor ?: ""));
		own->part = must(strdup(part));
	}
	own->of[signal].counts[level + LEVEL_LIMIT] += optics;
	own->of[signal].optics += optics;
}

static int64_t count_at(const struct norm *norm, int level)
{
	return abs(level) <= LEVEL_LIMIT ? norm->counts[level + LEVEL_LIMIT] : 0;
}

static void settle(struct norm *norm, int least_gap)
{
	int64_t seen = 0;
	int spread = 0;

	for (norm->usual = -LEVEL_LIMIT; norm->usual < LEVEL_LIMIT; norm->usual++) {
		seen += count_at(norm, norm->usual);
		if (2 * seen >= norm->optics)
			break;
	}
	for (seen = count_at(norm, norm->usual); 2 * seen < norm->optics && spread < BINS;) {
		spread++;
		seen += count_at(norm, norm->usual - spread) + count_at(norm, norm->usual + spread);
	}
	norm->limit = norm->optics < FEWEST_OPTICS
			      ? NO_LEVEL
			      : norm->usual - MAX(least_gap, DEVIATIONS * spread);
}

void norms_settle(struct norms *norms)
{
	MAP_EACH(entry, norms->parts)
		for (int i = 0; i < LEVEL_COUNT; i++)
			settle(&((struct part_norms *)entry->value)->of[i], signals[i].least_gap);
}

json_t *norms_limits(const struct norms *norms)
{
	json_t *limits = must(json_array());

	MAP_EACH(entry, norms->parts) {
		const struct part_norms *own = entry->value;

		for (int i = 0; i < LEVEL_COUNT; i++)
			if (own->of[i].limit != NO_LEVEL)
				json_array_append_new(limits, json_pack("{ss ss si si}", "vendor",
									own->vendor, "part",
									own->part, "signal", i,
									"level", own->of[i].limit));
	}
	return limits;
}

static double value_of(enum level_signal signal, int level)
{
	double db = signals[signal].sign * level / 10.0;

	return signal == LEVEL_BIAS ? round_significant(dbm_to_mw(db), 3) : db;
}

struct weakness norms_judge(const struct norms *norms, const char *vendor, const char *part,
			    const struct levels *levels)
{
	CLEANUP(free) char *key = key_of(vendor, part);
	const struct part_norms *own = map_get(&norms->parts, key);
	struct weakness weakness = {};
	double most = 0;

	for (int i = 0; own && i < LEVEL_COUNT; i++) {
		const struct norm *norm = &own->of[i];
		int level = levels->of[i];
		double excess = (double)(norm->usual - level) / (norm->usual - norm->limit);

		if (level == NO_LEVEL || level > norm->limit || excess <= most)
			continue;
		most = excess;
		weakness = (struct weakness){
			signals[i].metric,	  signals[i].label,
			signals[i].unit,	  i == LEVEL_TX || i == LEVEL_BIAS,
			value_of(i, level),	  value_of(i, norm->usual),
			value_of(i, norm->limit), norm->optics
		};
	}
	return weakness;
}

struct weakness_words weakness_words(const struct weakness *weakness)
{
	struct weakness_words words = { "" };

	TEXT_APPEND(
		words.text, "%s is %.1f %s, against %.1f for the %" PRId64 " optics of its part",
		weakness->label, weakness->value, weakness->unit, weakness->usual, weakness->peers);
	return words;
}
