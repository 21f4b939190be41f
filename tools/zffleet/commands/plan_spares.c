// SPDX-License-Identifier: GPL-2.0-or-later
/* The availability of a pool, or the spares that it needs. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/field.h"
#include "zffleet/analysis/statistics.h"
#include "zffleet/commands/plan.h"

#define MOST_CHANNELS 10000

/* Never rounded up to 100%. */
static struct short_text percent_at(const json_t *plan, const char *key)
{
	double share = json_get_number(plan, key);
	struct short_text words = { "" };

	if (share > 0.99999999 && share < 1)
		TEXT_APPEND(words.text, "over 99.999999%%");
	else
		TEXT_APPEND(words.text, "%.*f%%",
			    share > 0.99999 ? 6
			    : share > 0.98  ? 3
					    : 1,
			    100 * share);
	return words;
}

void plan_print_spares(const json_t *plan)
{
	report_field("Failures", "probability %g, correlation %g%s",
		     json_get_number(plan, "failure_probability"),
		     json_get_number(plan, "correlation"),
		     json_get_flag(plan, "measured") ? ", as in the fleet over its period" : "");
	if (json_is_false(json_object_get(plan, "reachable")))
		report_wrapped("Target",
			       "%.10g%% is out of reach, even with a spare for every channel",
			       100 * json_get_number(plan, "target"));
	report_field("Spares", "%" PRId64 " for %" PRId64 " channels",
		     json_get_integer(plan, "spares", 0), json_get_integer(plan, "channels", 0));
	report_field("Availability", "%s", percent_at(plan, "availability").text);
	report_field("Ceiling", "%s, for an endless pool with that share of spares",
		     percent_at(plan, "ceiling").text);
}

static void put_spares(json_t *plan, struct failures failures, int channels, int spares,
		       double target)
{
	double availability = pool_availability(failures, channels, spares);

	while (availability < target && spares < channels)
		availability = pool_availability(failures, channels, ++spares);
	json_put_integer(plan, "channels", channels);
	plan_put(plan, "failure_probability", failures.probability);
	plan_put(plan, "correlation", failures.correlation);
	json_put_number(plan, "target", target);
	if (!isnan(target))
		json_put(plan, "reachable",
			 json_boolean(availability >= target &&
				      (target < 1 || !failures.probability)));
	json_put_integer(plan, "spares", spares);
	json_put_number(plan, "availability", availability);
	json_put_number(plan, "ceiling",
			pool_ceiling(failures, (double)spares / (channels + spares)));
}

int plan_spares(struct invocation *invocation, json_t *plan)
{
	static const char otherwise[] = ", or files or --db with permanent failures to measure it";
	double channels = NAN, spares = NAN, target = NAN, p = NAN, correlation = NAN;
	CLEANUP(json_decref) json_t *report = NULL;
	int r = plan_read(
		invocation,
		(const struct plan_input[]){ { OPTION_CHANNELS, 1, MOST_CHANNELS, true, &channels },
					     { OPTION_SPARES, 0, MOST_CHANNELS, true, &spares },
					     { OPTION_TARGET, 0, 1, false, &target },
					     { OPTION_FAILURE_PROBABILITY, 0, 1, false, &p },
					     { OPTION_CORRELATION, 0, 1, false, &correlation },
					     {} });

	r = r ?: plan_need(invocation, OPTION_CHANNELS, channels, "");
	if (r == 0 && isnan(spares) == isnan(target))
		r = error_set(&invocation->error, -EUSAGE, "give either --spares or --target");
	r = r ?: plan_measure(invocation, isnan(p + correlation), &report);
	if (r < 0)
		return r;

	const json_t *seen = json_object_get(json_object_get(report, "within_host"), "failures");

	if (json_object_get(seen, "correlation") && isnan(p + correlation)) {
		json_put_flag(plan, "measured", true);
		p = isnan(p) ? json_get_number(seen, "probability") : p;
		if (isnan(correlation))
			correlation = CLAMP(json_get_number(seen, "correlation"), 0, 1);
	}
	r = plan_need(invocation, OPTION_FAILURE_PROBABILITY, p, otherwise)
		    ?: plan_need(invocation, OPTION_CORRELATION, correlation, otherwise);
	if (r == 0)
		put_spares(plan, (struct failures){ p, correlation }, (int)channels,
			   (int)fmax(spares, 0), target);
	return r;
}
