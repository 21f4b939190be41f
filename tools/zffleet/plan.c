// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "cli/field.h"
#include "figure.h"
#include "model/text.h"
#include "reliability.h"
#include "source.h"
#include "statistics.h"

#define MOST_CHANNELS 10000
#define MOST_GPUS 1e9
/* An 800G link is taken to be four lanes of 200G. */
#define LANES_PER_LINK 4
#define USUAL_OUTAGE (10 * SECOND)

#define MTBF_OPTIONS                                                                               \
	(TAKES(FIT) | TAKES(GPUS) | TAKES(LANES_PER_GPU) | TAKES(CHECKPOINT) | TAKES(RESTART) |    \
	 TAKES(OUTAGE) | TAKES(WHOLE_MODULE))
#define SPARES_OPTIONS                                                                             \
	(TAKES(CHANNELS) | TAKES(FAILURE_PROBABILITY) | TAKES(CORRELATION) | TAKES(SPARES) |       \
	 TAKES(TARGET))

/* A number with its range, which may be written like 1e4, 10,000 or, up to 1, like 5%. */
struct input {
	int option;
	double lowest, highest;
	bool whole;
	double *value; /* NAN unless it has a default */
};

static bool parse_real(const char *text, bool is_share, double *ret)
{
	char plain[64] = "", *end;

	/* Only where it cannot be a decimal comma. */
	for (const char *at = text; *at; at++)
		if (*at != ',' || is_share || at == text || *text == '0' ||
		    strspn(at + 1, "0123456789") != 3)
			TEXT_APPEND(plain, "%c", *at);
	*ret = strtod(plain, &end);
	if (is_share && end > plain && *end == '%') {
		*ret /= 100;
		end++;
	}
	return end > plain && !*end && strlen(text) < sizeof(plain);
}

static int read_inputs(struct invocation *invocation, const struct input *inputs)
{
	for (const struct input *input = inputs; input->value; input++) {
		const char *text = invocation->options[input->option];
		bool is_share = input->highest == 1;
		double *value = input->value;

		if (text &&
		    !(parse_real(text, is_share, value) && *value >= input->lowest &&
		      *value <= input->highest && (!input->whole || *value == floor(*value))))
			return error_set(&invocation->error, -EUSAGE,
					 "--%s: \"%s\" is not a %snumber from %g to %g%s",
					 option_name(invocation, input->option), text,
					 input->whole ? "whole " : "", input->lowest,
					 input->highest,
					 is_share ? "; write it like 0.05 or 5%" : "");
	}
	return 0;
}

static int need(struct invocation *invocation, int option, double value, const char *otherwise)
{
	if (!isnan(value))
		return 0;
	return error_set(&invocation->error, -EUSAGE, "plan %s needs --%s%s",
			 invocation->operands[0], option_name(invocation, option), otherwise);
}

/* The fleet's report, if files or --db are given, or if flags leave something `missing`. */
static int measure(struct invocation *invocation, bool missing, json_t **ret)
{
	char *const *files = invocation->operands + 1;
	struct span span;
	FLEET(fleet);

	if (!source_is_given(invocation, files) ||
	    !(missing || *files || invocation->options[OPTION_DB]))
		return 0;

	int r = source_load_span(invocation, files, &fleet, &span);

	if (r == 0)
		*ret = reliability_of(&fleet, span);
	return r;
}

static void put_figure(json_t *object, const char *key, double value)
{
	json_put_number(object, key, isfinite(value) ? round_significant(value, 9) : NAN);
}

static void print_mtbf(const json_t *plan)
{
	const json_t *aborts = json_object_get(plan, "aborts_per_day");

	report_field("Rate", "%s FIT a lane%s", figure_at(plan, "fit").text,
		     json_get_flag(plan, "measured") ? ", by the fleet's episodes" : "");
	report_field("Time between flaps", "%s h, somewhere among %s lanes",
		     figure_at(plan, "mtbf_hours").text, figure_at(plan, "lanes").text);
	if (json_object_get(plan, "lost_share"))
		report_field("GPU-hours lost", "%s a day, which is %s%% of all",
			     figure_at(plan, "gpu_hours_lost_per_day").text,
			     figure_words(100 * json_get_number(plan, "lost_share")).text);
	puts("\nJob aborts a day, if the job survives on any part of a link:");
	report_field("1x800", "%s", figure_at(aborts, "1x800").text);
	report_field("4x200, one fault domain", "%s", figure_at(aborts, "4x200_one_domain").text);
	report_wrapped("4x200, four domains",
		       "%s, if outages last %s and %s%% of faults take the whole module "
		       "(--outage, --whole-module)",
		       figure_at(aborts, "4x200_four_domains").text,
		       seconds_at(plan, "outage_s").text,
		       figure_words(100 * json_get_number(plan, "whole_module_share")).text);
}

struct job_model {
	double fit, gpus, lanes_per_gpu, whole_module;
	int64_t checkpoint, restart, outage;
};

static void put_mtbf(json_t *plan, const struct job_model *job)
{
	double lane_rate = job->fit / 1e9, rate = lane_rate * job->gpus * job->lanes_per_gpu;
	/* The others of the four are down already, each for its share of the time. */
	double overlap = pow(fmin(lane_rate * (double)job->outage / HOUR, 1), LANES_PER_LINK - 1);
	json_t *aborts = must(json_object());

	put_figure(plan, "fit", job->fit);
	put_figure(plan, "gpus", job->gpus);
	put_figure(plan, "lanes", job->gpus * job->lanes_per_gpu);
	put_figure(plan, "mtbf_hours", 1 / rate);
	if (job->checkpoint) {
		/* An interval is begun anew until it passes without a fault. */
		double faults = rate * (double)job->checkpoint / HOUR;
		double lost =
			1 - faults / (expm1(faults) * exp(rate * (double)job->restart / HOUR));

		put_figure(plan, "lost_share", lost);
		put_figure(plan, "gpu_hours_lost_per_day", 24 * job->gpus * lost);
	}
	put_figure(plan, "outage_s", (double)job->outage / SECOND);
	put_figure(plan, "whole_module_share", job->whole_module);
	put_figure(aborts, "1x800", 24 * rate);
	put_figure(aborts, "4x200_one_domain", 24 * rate);
	put_figure(aborts, "4x200_four_domains",
		   24 * rate * (job->whole_module + (1 - job->whole_module) * overlap));
	json_put(plan, "aborts_per_day", aborts);
}

static int plan_mtbf(struct invocation *invocation, json_t *plan)
{
	struct job_model job = {
		.fit = NAN, .gpus = NAN, .lanes_per_gpu = NAN, .whole_module = NAN
	};
	CLEANUP(json_decref) json_t *report = NULL;
	int r = read_inputs(invocation,
			    (const struct input[]){
				    { OPTION_FIT, 1e-6, 1e12, false, &job.fit },
				    { OPTION_GPUS, 1, MOST_GPUS, true, &job.gpus },
				    { OPTION_LANES_PER_GPU, 0.01, 1e6, false, &job.lanes_per_gpu },
				    { OPTION_WHOLE_MODULE, 0, 1, false, &job.whole_module },
				    {} });

	r = r ?: need(invocation, OPTION_GPUS, job.gpus, "");
	r = r ?: need(invocation, OPTION_LANES_PER_GPU, job.lanes_per_gpu, "");
	r = r ?: option_duration(invocation, OPTION_CHECKPOINT, 30 * DAY, &job.checkpoint);
	r = r ?: option_duration(invocation, OPTION_RESTART, DAY, &job.restart);
	r = r ?: option_duration(invocation, OPTION_OUTAGE, 30 * DAY, &job.outage);
	r = r ?: measure(invocation, isnan(job.fit), &report);
	if (r < 0)
		return r;
	if (report && isnan(job.fit)) {
		/* A job dies once of a burst, so it is episodes that count. */
		job.fit = json_get_number(json_object_get(report, "lane_episode_fit"), "value");
		json_put_flag(plan, "measured", true);
		if (!(job.fit > 0))
			return error_set(
				&invocation->error, -ENODATA,
				"the fleet has had no flap on a link with known lanes, so there is "
				"no rate; give --fit");
	}
	if (isnan(job.whole_module))
		job.whole_module = fmax(json_get_number(report, "whole_module_share"), 0);

	double median = json_get_number(json_object_get(report, "outages"), "median_s");

	job.outage = job.outage ?: median > 0 ? llround(median * SECOND) : USUAL_OUTAGE;
	r = need(invocation, OPTION_FIT, job.fit, ", or files or --db to measure it");
	if (r == 0)
		put_mtbf(plan, &job);
	return r;
}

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

static void print_spares(const json_t *plan)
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
	put_figure(plan, "failure_probability", failures.probability);
	put_figure(plan, "correlation", failures.correlation);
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

static int plan_spares(struct invocation *invocation, json_t *plan)
{
	static const char otherwise[] = ", or files or --db with permanent failures to measure it";
	double channels = NAN, spares = NAN, target = NAN, p = NAN, correlation = NAN;
	CLEANUP(json_decref) json_t *report = NULL;
	int r = read_inputs(
		invocation,
		(const struct input[]){ { OPTION_CHANNELS, 1, MOST_CHANNELS, true, &channels },
					{ OPTION_SPARES, 0, MOST_CHANNELS, true, &spares },
					{ OPTION_TARGET, 0, 1, false, &target },
					{ OPTION_FAILURE_PROBABILITY, 0, 1, false, &p },
					{ OPTION_CORRELATION, 0, 1, false, &correlation },
					{} });

	r = r ?: need(invocation, OPTION_CHANNELS, channels, "");
	if (r == 0 && isnan(spares) == isnan(target))
		r = error_set(&invocation->error, -EUSAGE, "give either --spares or --target");
	r = r ?: measure(invocation, isnan(p + correlation), &report);
	if (r < 0)
		return r;

	const json_t *seen = json_object_get(json_object_get(report, "within_host"), "failures");

	if (json_object_get(seen, "correlation") && isnan(p + correlation)) {
		json_put_flag(plan, "measured", true);
		p = isnan(p) ? json_get_number(seen, "probability") : p;
		if (isnan(correlation))
			correlation = CLAMP(json_get_number(seen, "correlation"), 0, 1);
	}
	r = need(invocation, OPTION_FAILURE_PROBABILITY, p, otherwise)
		    ?: need(invocation, OPTION_CORRELATION, correlation, otherwise);
	if (r == 0)
		put_spares(plan, (struct failures){ p, correlation }, (int)channels,
			   (int)fmax(spares, 0), target);
	return r;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *plan = must(json_object());
	const char *what = invocation->operands[0];
	bool mtbf = text_equal(what, "mtbf");

	if (!mtbf && !text_equal(what, "spares"))
		return error_set(&invocation->error, -EUSAGE,
				 "there is no plan \"%s\"; give mtbf or spares", what);
	for (int option = 0; option < OPTION_COUNT; option++)
		if (invocation->options[option] &&
		    (mtbf ? SPARES_OPTIONS : MTBF_OPTIONS) >> option & 1)
			return error_set(&invocation->error, -EUSAGE, "plan %s does not take --%s",
					 what, option_name(invocation, option));

	int r = (mtbf ? plan_mtbf : plan_spares)(invocation, plan);

	if (r == 0 && invocation->json)
		json_print_line(plan, stdout);
	else if (r == 0)
		(mtbf ? print_mtbf : print_spares)(plan);
	return r;
}

const struct command plan_command = {
	.name = "plan",
	.synopsis = "{mtbf | spares} OPTION... [FILE... | --db DATABASE]",
	.summary = "Work out the time between flaps for a job, or the spares for a pool",
	.help = "plan mtbf:\n"
		"  --gpus G --lanes-per-gpu L\n"
		"  --fit F                   flaps of one lane in 10^9 hours\n"
		"  --checkpoint DURATION     also give the GPU-hours lost\n"
		"  --restart DURATION        what a restart takes; nothing by default\n"
		"  --outage DURATION         how long a lane stays down; 10 s by default\n"
		"  --whole-module SHARE      of faults that take every lane; 0 by default\n"
		"plan spares:\n"
		"  --channels C              units that must work\n"
		"  --failure-probability P   of one unit\n"
		"  --correlation R           between the failures of any two\n"
		"  --spares S | --target A   the availability with S, or the spares for A\n\n"
		"With files or --db, the rates that are not given are the fleet's own, between "
		"--since\n"
		"and --until.\n\n"
		"Example: zffleet plan mtbf --fit 100 --gpus 128 --lanes-per-gpu 128 --checkpoint "
		"30m\n"
		"Example: zffleet plan spares --channels 32 --failure-probability 0.05 "
		"--correlation 0.15 --target 99%\n",
	.options = MTBF_OPTIONS | SPARES_OPTIONS | TAKES(SINCE) | TAKES(UNTIL),
	.fewest_operands = 1,
	.most_operands = INT_MAX,
	.run = run,
};
