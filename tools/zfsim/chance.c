// SPDX-License-Identifier: GPL-2.0-or-later
#include "chance.h"

#include <math.h>

/* SplitMix64. */
double chance_uniform(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return ((double)((bits ^ bits >> 31) >> 11) + 0.5) * 0x1p-53;
}

double chance_normal(uint64_t *state)
{
	double radius = sqrt(-2 * log(chance_uniform(state)));

	return radius * cos(2 * M_PI * chance_uniform(state));
}

double chance_lognormal(uint64_t *state, double median, double spread)
{
	return median * exp(spread * chance_normal(state));
}

uint64_t chance_poisson(uint64_t *state, double mean)
{
	uint64_t count = 0;

	if (mean > 30)
		return (uint64_t)fmax(round(mean + sqrt(mean) * chance_normal(state)), 0);
	while ((mean += log(chance_uniform(state))) > 0)
		count++;
	return count;
}
