// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/statistics.h"

#include <math.h>

#define MOST_TERMS 1000000
#define PRECISION 1e-14
#define TINY 1e-300
/* Below this the beta's parameters are too large to be of use, and the binomial is as good. */
#define NO_CORRELATION 1e-9

/* P(a, x) by its power series, which is only asked for within some deviations of x = a. */
static double gamma_cdf(double a, double x)
{
	double term = 1 / a, sum = term;

	for (int n = 1; n < MOST_TERMS && term > sum * PRECISION; n++) {
		term *= x / (a + n);
		sum += term;
	}
	return sum * exp(a * log(x) - x - lgamma(a));
}

static double gamma_quantile(double a, double share)
{
	double low = fmax(0, a - 4 * sqrt(a)), high = a + 4 * sqrt(a) + 4;

	for (int step = 0; step < 44; step++)
		*(gamma_cdf(a, (low + high) / 2) < share ? &low : &high) = (low + high) / 2;
	return (low + high) / 2;
}

struct interval poisson_interval(double count)
{
	return (struct interval){ count > 0 ? gamma_quantile(count, 0.025) : 0,
				  gamma_quantile(count + 1, 0.975) };
}

static double not_zero(double value)
{
	return fabs(value) < TINY ? TINY : value;
}

/* I_x(a, b) by the continued fraction of DLMF 8.17.22, evaluated by Lentz's method. */
static double beta_cdf(double a, double b, double x)
{
	if (x <= 0 || x >= 1)
		return x >= 1;

	/* The fraction converges only on the left of the distribution's bulk. */
	int mirrored = x > (a + 1) / (a + b + 2);
	double p = mirrored ? b : a, q = mirrored ? a : b, y = mirrored ? 1 - x : x;
	double fraction = 1, c = 1, d = 0;

	for (int n = 1; n < MOST_TERMS; n++) {
		int m = n / 2;
		double term = (n % 2 ? -(p + m) * (p + q + m) : m * (q - m)) * y /
			      ((p + n - 1) * (p + n));

		d = 1 / not_zero(1 + term * d);
		c = not_zero(1 + term / c);
		fraction *= c * d;
		if (fabs(c * d - 1) < PRECISION)
			break;
	}

	double tail = exp(lgamma(p + q) - lgamma(p) - lgamma(q) + p * log(y) + q * log1p(-y)) /
		      (p * fraction);

	return mirrored ? 1 - tail : tail;
}

double binomial_tail(double count, double trials, double probability)
{
	return count <= 0	? 1
	       : count > trials ? 0
				: beta_cdf(count, trials - count + 1, probability);
}

double pool_availability(struct failures failures, int channels, int spares)
{
	double p = failures.probability, r = failures.correlation;
	int units = channels + spares;

	if (p <= 0 || p >= 1 || r >= 1)
		return 1 - p;
	if (r < NO_CORRELATION)
		return 1 - binomial_tail(spares + 1, units, p);

	double a = p * (1 - r) / r, b = (1 - p) * (1 - r) / r, log_chance = 0, sum = 0;

	/* The chance of no failure, and from it that of each further one. */
	for (int i = 0; i < units; i++)
		log_chance += log1p(-a / (a + b + i));
	for (int failed = 0; failed <= spares; failed++) {
		sum += exp(log_chance);
		log_chance += log((units - failed) * (a + failed) /
				  ((failed + 1) * (b + (units - failed - 1))));
	}
	return fmin(sum, 1);
}

double pool_ceiling(struct failures failures, double spare_share)
{
	double p = failures.probability, r = failures.correlation;

	if (p <= 0 || p >= 1 || r >= 1)
		return 1 - p;
	if (r < NO_CORRELATION)
		return spare_share == p ? 0.5 : spare_share > p;
	return beta_cdf(p * (1 - r) / r, (1 - p) * (1 - r) / r, spare_share);
}
