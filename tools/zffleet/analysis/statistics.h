/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Distributions, exact up to rounding. */
#pragma once

struct interval {
	double low, high;
};

/* Garwood's 95% interval for the mean of a Poisson count. */
struct interval poisson_interval(double count);
/* The chance of `count` or more in so many trials. */
double binomial_tail(double count, double trials, double probability);

/* Units that each fail with one probability, and whose failures are correlated in pairs. */
struct failures {
	double probability, correlation;
};

/* The chance that at most `spares` of channels + spares units fail. */
double pool_availability(struct failures failures, int channels, int spares);
/* Its limit for an endless pool in which that share of the units is spare. */
double pool_ceiling(struct failures failures, double spare_share);
