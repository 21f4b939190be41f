// SPDX-License-Identifier: GPL-2.0-or-later
/* The time between flaps in a job, and what they cost it. */
#include <math.h>

#include "cli/field.h"
#include "zffleet/commands/plan.h"
#include "zffleet/render/figure.h"

#define MOST_GPUS 1e9
/* An 800G link is taken to be four lanes of 200G. */
#define LANES_PER_LINK 4
#define USUAL_OUTAGE (10 * SECOND)

void plan_print_mtbf(const json_t *plan)
{
	const json_t *aborts = json_object_get(plan, "aborts_per_day");

	report_field("Rate", "%s FIT a lane%s", figure_at(plan, "fit").text,
		     json_get_flag(plan, "measured") ? ", by the fleet's episodes" : "");
	report_field("Time between flaps", "%s h, somewhere among %s lanes",
		     figure_at(plan, "mtbf_hours").text, figure_at(plan, "lane_count").text);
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

	plan_put(plan, "fit", job->fit);
	plan_put(plan, "gpus", job->gpus);
	plan_put(plan, "lane_count", job->gpus * job->lanes_per_gpu);
	plan_put(plan, "mtbf_hours", 1 / rate);
	if (job->checkpoint) {
		/* An interval is begun anew until it passes without a fault. */
		double faults = rate * (double)job->checkpoint / HOUR;
		double lost =
			1 - faults / (expm1(faults) * exp(rate * (double)job->restart / HOUR));

		plan_put(plan, "lost_share", lost);
		plan_put(plan, "gpu_hours_lost_per_day", 24 * job->gpus * lost);
	}
	plan_put(plan, "outage_s", (double)job->outage / SECOND);
	plan_put(plan, "whole_module_share", job->whole_module);
	plan_put(aborts, "1x800", 24 * rate);
	plan_put(aborts, "4x200_one_domain", 24 * rate);
	plan_put(aborts, "4x200_four_domains",
		 24 * rate * (job->whole_module + (1 - job->whole_module) * overlap));
	json_put(plan, "aborts_per_day", aborts);
}

int plan_mtbf(struct invocation *invocation, json_t *plan)
{
	struct job_model job = {
		.fit = NAN, .gpus = NAN, .lanes_per_gpu = NAN, .whole_module = NAN
	};
	CLEANUP(json_decref) json_t *report = NULL;
	int r = plan_read(invocation,
			  (const struct plan_input[]){
				  { OPTION_FIT, 1e-6, 1e12, false, &job.fit },
				  { OPTION_GPUS, 1, MOST_GPUS, true, &job.gpus },
				  { OPTION_LANES_PER_GPU, 0.01, 1e6, false, &job.lanes_per_gpu },
				  { OPTION_WHOLE_MODULE, 0, 1, false, &job.whole_module },
				  {} });

	r = r ?: plan_need(invocation, OPTION_GPUS, job.gpus, "");
	r = r ?: plan_need(invocation, OPTION_LANES_PER_GPU, job.lanes_per_gpu, "");
	r = r ?: option_duration(invocation, OPTION_CHECKPOINT, 30 * DAY, &job.checkpoint);
	r = r ?: option_duration(invocation, OPTION_RESTART, DAY, &job.restart);
	r = r ?: option_duration(invocation, OPTION_OUTAGE, 30 * DAY, &job.outage);
	if (r == 0 && job.restart && !job.checkpoint)
		r = error_set(&invocation->error, -EUSAGE, "--restart needs --checkpoint");
	r = r ?: plan_measure(invocation, isnan(job.fit), &report);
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
	r = plan_need(invocation, OPTION_FIT, job.fit, ", or files or --db to measure it");
	if (r == 0)
		put_mtbf(plan, &job);
	return r;
}
