// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/counter.h"

#include <math.h>

double counter_follow(struct counter *counter, double value, int64_t now)
{
	if (isnan(value) || (counter->known && now <= counter->at))
		return NAN;

	double growth = counter->known ? value - counter->value : NAN;

	*counter = (struct counter){ value, now, counter->at, true };
	return growth;
}
