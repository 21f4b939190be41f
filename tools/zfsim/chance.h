/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Seeded random numbers. The state is any number to begin with. */
#pragma once

#include <stdint.h>

/* Between 0 and 1, and never either. */
double chance_uniform(uint64_t *state);
double chance_normal(uint64_t *state);
/* `spread` is the standard deviation of the logarithm. */
double chance_lognormal(uint64_t *state, double median, double spread);
uint64_t chance_poisson(uint64_t *state, double mean);
