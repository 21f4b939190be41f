// SPDX-License-Identifier: GPL-2.0-or-later
/* The FEC histogram against what independent errors would give. A line fitted to the whole
 * histogram overstates the loss by orders of magnitude, so only an excess over the binomial counts,
 * and only that is projected past the 15 symbols that RS(544,514) corrects. */
#include "base/text.h"
#include "engine/signals/error_rates.h"

#define CODEWORD_SYMBOLS 544
#define MEMORY_SECONDS 600.0
/* Equalisers and bit multiplexing make short bursts on any healthy link. */
#define FIRST_TELLING_BIN 5
#define SINGLE_BINS 3
#define ENOUGH_CODEWORDS 10
#define HEAVY 100
#define WORRYING_LOSS_PER_SECOND (1.0 / (30 * 86400))

static void expect(struct fec_tail *tail, double codewords, double symbols)
{
	double error = fmin(symbols / codewords / CODEWORD_SYMBOLS, 0.5);
	double count = codewords * exp(CODEWORD_SYMBOLS * log1p(-error));

	for (unsigned bin = 1; bin < FEC_BINS; bin++) {
		count *= (CODEWORD_SYMBOLS - bin + 1.0) / bin * error / (1 - error);
		tail->expected[bin] += count;
	}
}

static void judge(struct fec_tail *tail)
{
	double seen[FEC_BINS + 1] = {}, expected = 0;
	/* Once it is heavy, it takes ten times less to stay so. */
	double ease = tail->heavy ? 10 : 1;
	unsigned top = 0;

	for (unsigned bin = FEC_BINS - 1; bin; bin--) {
		seen[bin] = seen[bin + 1] + tail->seen[bin];
		expected += top ? 0 : tail->expected[bin];
		if (!top && seen[bin] >= ENOUGH_CODEWORDS / sqrt(ease))
			top = bin;
	}
	tail->heavy = false;
	if (top < FIRST_TELLING_BIN)
		return;

	unsigned below = top - 2;

	while (tail->merged >> below & 1)
		below--;

	double ratio = fmin(pow(seen[top] / seen[below], 1.0 / (top - below)), 0.9);

	tail->bin = top;
	tail->excess = seen[top] / fmax(expected, seen[top] * 1e-12);
	tail->lost_per_second = seen[top] * pow(ratio, FEC_BINS - top) / tail->seconds;
	tail->heavy = tail->excess * ease >= HEAVY &&
		      tail->lost_per_second * ease >= WORRYING_LOSS_PER_SECOND;
}

void fec_tail_add(struct fec_tail *tail, const struct reading *reading, int64_t now,
		  bool undisturbed)
{
	double seconds = (double)(now - tail->counted_at) / SECOND;
	double growth[FEC_BINS], codewords = 0, symbols = 0;
	bool usable = tail->known && undisturbed && seconds > 0;

	/* The first bins give the error rate, so each of them must be of one count. */
	for (unsigned bin = 0; bin < SINGLE_BINS; bin++)
		if (isnan(reading_get(reading, METRIC_FEC_BINS, bin)))
			return;
	if (reading->length[METRIC_FEC_BINS] < FEC_BINS)
		return;
	tail->merged = 0;
	for (unsigned bin = 0; bin < FEC_BINS; bin++) {
		double count = reading_get(reading, METRIC_FEC_BINS, bin);

		/* A bin that spans several counts is given at the lowest, which understates it. */
		tail->merged |= isnan(count) ? 1U << bin : 0;
		growth[bin] = isnan(count) ? 0 : count - tail->counters[bin];
		tail->counters[bin] = count;
		usable &= growth[bin] >= 0;
		codewords += growth[bin];
		symbols += bin * growth[bin];
	}
	tail->known = true;
	tail->counted_at = now;
	/* Without the count of clean codewords there is no error rate to compare with. */
	if (!usable || !growth[0] || !isfinite(codewords))
		return;

	double kept = exp(-seconds / MEMORY_SECONDS);

	tail->seconds = tail->seconds * kept + seconds;
	for (unsigned bin = 1; bin < FEC_BINS; bin++) {
		tail->seen[bin] = tail->seen[bin] * kept + growth[bin];
		tail->expected[bin] *= kept;
	}
	/* Sample by sample, since a rate that changes is not a burst. */
	expect(tail, codewords, symbols);
	judge(tail);
}

struct finding_text fec_tail_describe(const struct fec_tail *tail)
{
	struct finding_text out = { "" };
	double apart = round_significant(1 / tail->lost_per_second, 1);

	TEXT_APPEND(out.text, "errors come in bursts: codewords with %u or more bad symbols are ",
		    tail->bin);
	if (tail->excess >= 1e6)
		TEXT_APPEND(out.text, "over a million");
	else
		TEXT_APPEND(out.text, "%.0f", round_significant(tail->excess, 2));
	TEXT_APPEND(out.text, " times as common as random errors explain; projected loss: ");
	if (apart >= 1)
		TEXT_APPEND(out.text, "one codeword in %s",
			    duration_format(llround(apart) * SECOND).text);
	else
		TEXT_APPEND(out.text, "%.0f codewords a second", 1 / apart);
	return out;
}
