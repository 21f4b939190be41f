// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded faults and healthy days from zfsim's physics, through the engine. Fails if a target is
 * missed. "--quick" is a small part of it; a seed, followed by "far", "dirt" or "optics" if wanted,
 * tells one fault's story. With STORIES in the environment, each fault is listed with what was said
 * of it.
 * "--faults", "--sites" and "--fleet" run one part, and "--host NUMBER DURATION" prints the
 * scenario of a healthy host. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "fleet.h"
#include "healthy_host.h"
#include "score.h"
#include "site.h"
#include "zfsim/chance.h"

#define STORIES_PER_HOST 50
#define HEALTHY_DAYS 2

struct score {
	struct calibration calibration;
	unsigned incidents, named, named_right, sure, sure_right, among_candidates;
	unsigned with_lanes, right_lanes, foreseeable, warned;
};

static void judge(const struct host *host, const struct fault *fault, struct score *score)
{
	const char *side = code_name(&side_codes, fault->side);
	const char *said = json_get_text(host->incident, "side");
	bool sure = text_equal(json_get_text(host->incident, "confidence"), "high");
	bool warned = host->first_warning < host->first_down;

	calibration_add_sides(&score->calibration, host->incident, fault);
	score->incidents++;
	score->named += !text_equal(said, "unknown");
	score->named_right += text_equal(said, side);
	score->sure += sure;
	score->sure_right += sure && text_equal(said, side);
	JSON_EACH(candidate, json_object_get(host->incident, "candidates"))
		score->among_candidates += text_equal(json_string_value(candidate), side);
	score->with_lanes += fault->lanes != 0;
	score->right_lanes +=
		fault->lanes &&
		json_to_lanes(json_object_get(host->incident, "lanes")) == fault->lanes;
	score->foreseeable += fault->foreseeable;
	score->warned += fault->foreseeable && warned;
	if (!getenv("STORIES"))
		return;
	printf("%" PRIu64 "%s %s%s%s, of the %s: ", host->seed, host->script.with_far ? " far" : "",
	       fault->name, fault->hidden ? " hidden" : "",
	       fault->foreseeable && !warned ? " unforeseen" : "", side);
	json_print_line(host->incident, stdout);
}

/* A technician comes, and the samples until then are thinned out. */
static void wait_for_repair(struct host *host, const struct fault *fault)
{
	uint64_t seed = host->seed;

	if (!fault->mends_itself)
		story_add(host, "at %.0fs repair %s", chance_lognormal(&seed, 3600, 1) + 1,
			  host->port);
	while (!host->world.cables[0]->up) {
		host->script.interval =
			MAX(host->script.interval, (host->world.now - host->first_down) / 4);
		story_run(host, host->observer.sample_at);
	}
}

static void run_fault(struct host *host, uint64_t number, bool with_far, struct score *score)
{
	struct fault fault;

	if (fault_run(host, SITE_USUAL, number, with_far, &fault)) {
		wait_for_repair(host, &fault);
		/* What a repair brings to light must not spoil the verdict either. */
		judge(host, &fault, score);
	}
	story_end(host);
}

static bool run_faults(struct host *host, bool quick, bool with_far)
{
	/* So many that the smallest band has a standard error of under 0.02. */
	unsigned incidents = quick ? 250 : 6000;
	struct score score = {};

	host_start(host, START);
	for (uint64_t number = 1; score.incidents < incidents; number++) {
		if (host->stories == STORIES_PER_HOST) {
			host_stop(host);
			host_start(host, START);
		}
		run_fault(host, number, with_far, &score);
	}
	host_stop(host);
	printf("\n%u faults, %s the far end's readings\n", incidents,
	       with_far ? "with" : "without");

	bool met = check_calibration("Odds of the sides", &score.calibration,
				     quick ? ROUGHLY : STRICTLY);

	(void)check("A side is named, %", percent(score.named, incidents), 0, 100);
	met &= check("Of those, right, %", percent(score.named_right, score.named), 60, 100);
	(void)check("With high confidence, %", percent(score.sure, incidents), 0, 100);
	met &= check("Of those, right, %", percent(score.sure_right, score.sure), 90, 100);
	met &= check("The right side is a candidate, %", percent(score.among_candidates, incidents),
		     90, 100);
	(void)check("Exactly the right lanes, %", percent(score.right_lanes, score.with_lanes), 0,
		    100);
	return check("Gradual faults warned of before the first flap, %",
		     percent(score.warned, score.foreseeable), 95, 100) &&
	       met;
}

/* Load steps, a counter reset and planned downs, and on every fourth port a weak link. */
static bool is_false_alarm(struct host *host, uint64_t number)
{
	static const char *const cables[3] = { "optic=dr8", "optic=dr4 driver=mlx5",
					       "optic=plain driver=mlx5" };
	uint64_t seed = number * 104729;

	host_start(host, START);
	story_begin(host, ~number, cables[number % 3], number % 2, draw_interval(&seed, true));

	double celsius = host->world.cables[0]->ends[0].temperature_c.to;
	double seconds = HEALTHY_DAYS * 86400.0;

	if (number % 4 == 0)
		story_add(host, "loss %s db=%.1f", host->port, between(&seed, 1, 2.5));
	for (int i = 0; i < 6 * HEALTHY_DAYS; i++)
		story_add(host, "at %.0fs set %s temperature=%.1f over=%.0fs",
			  between(&seed, 1, seconds), host->port, celsius + between(&seed, -8, 8),
			  between(&seed, 20, 300));
	story_add(host, "at %.0fs reset %s", between(&seed, 1, seconds), host->port);
	for (int i = 0; i < HEALTHY_DAYS; i++)
		story_add(host, "at %.0fs flap %s for=%.0fms", between(&seed, 1, seconds),
			  host->port, exp(between(&seed, log(20), log(600000))));
	story_run(host, HEALTHY_DAYS * DAY);

	bool alarm = host->warning || host->incidents;

	if (alarm)
		printf("False alarm on healthy port %" PRIu64 ": %s\n", number,
		       json_string_value(
			       json_array_get(json_object_get(host->warning, "reasons"), 0)));
	story_end(host);
	host_stop(host);
	return alarm;
}

/* Old hosts see their switches reboot. Young ones are many, since each has only one first day. */
static bool run_fleet(bool quick)
{
	unsigned old = quick ? 2 : 12, young = quick ? 10 : 200;
	struct fleet_score score = {};

	/* The quick run takes those of the longest interval. */
	for (unsigned i = 0; i < old; i++)
		fleet_run_host(quick ? 2 + i : i, 9 * DAY, &score);
	for (unsigned i = 0; i < young; i++)
		fleet_run_host(100 + i, quick ? HOUR / 2 : HOUR, &score);
	printf("\n%.0f port-days of %u ports on healthy hosts, with %u outages by a switch's "
	       "reboot\n",
	       score.port_days, score.ports, score.outages);
	(void)check("Minutes for which each leaves its port critical",
		    score.critical_minutes / score.outages, 0, INFINITY);

	bool met = check("Ports with a needless drain", score.drained, 0, 0);

	return check("Ports with a false finding", score.accused, 0, 0) && met;
}

static int print_host(char **words)
{
	int64_t duration;

	if (!words[0] || !words[1] || duration_parse(words[1], &duration) < 0) {
		fputs("Usage: verdicts --host NUMBER DURATION\n", stderr);
		return 2;
	}
	healthy_host_write(stdout, strtoul(words[0], NULL, 10), duration);
	return EXIT_SUCCESS;
}

static bool report_coverage(const char *basis, const struct coverage *coverage, double least)
{
	printf("\n%u outages estimated from %s\n", coverage->outages, basis);
	(void)check("Over by the median, %", percent(coverage->under_median, coverage->outages), 0,
		    100);
	(void)check("Back within the timeout, % foreseen",
		    percent(coverage->chances, coverage->outages), 0, 100);
	(void)check("Back within the timeout, % in fact",
		    percent(coverage->back_in_time, coverage->outages), 0, 100);
	return check("Over by the 95th percentile, %",
		     percent(coverage->under_p95, coverage->outages), least, least ? 99 : 100);
}

static bool run_verdicts(struct host *host, bool quick)
{
	struct coverage by_defaults = {}, by_history = {};
	bool met = true;

	host->by_defaults = &by_defaults;
	host->by_history = &by_history;
	for (int with_far = 1; with_far >= 0; with_far--)
		met &= run_faults(host, quick, with_far);
	host->by_defaults = host->by_history = NULL;
	(void)report_coverage("the defaults alone", &by_defaults, 0);
	return report_coverage("the host's earlier ones", &by_history, 90) && met;
}

static bool run_sites(struct host *host, bool quick)
{
	enum demand demand = quick ? ROUGHLY : STRICTLY;
	unsigned faults = quick ? 80 : 500;
	bool met = site_run(host, SITE_DIRT, faults, demand);

	return site_run(host, SITE_MODULES, faults, demand) && met;
}

static bool run_healthy_ports(struct host *host, bool quick)
{
	unsigned ports = (quick ? 20 : 1000) / HEALTHY_DAYS, alarms = 0;

	host->downs_are_planned = true;
	for (unsigned number = 0; number < ports; number++)
		alarms += is_false_alarm(host, number);
	printf("\n%u healthy port-days\n", ports * HEALTHY_DAYS);
	return check("False alarms", alarms, 0, 0);
}

static int tell_story(struct host *host, uint64_t number, const char *which)
{
	host->verbose = true;
	if (text_equal(which, "dirt") || text_equal(which, "optics")) {
		site_tell(host, text_equal(which, "dirt") ? SITE_DIRT : SITE_MODULES, number);
	} else {
		host_start(host, START);
		run_fault(host, number, text_equal(which, "far"), &(struct score){});
		host_stop(host);
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static struct host host;
	bool quick = text_equal(argv[argc - 1], "--quick"), met = true;
	const char *part = argc > 1 + quick ? argv[1] : NULL;

	setlinebuf(stdout);
	if (text_equal(part, "--host"))
		return print_host(argv + 2);
	if (part && isdigit(part[0]))
		return tell_story(&host, strtoull(part, NULL, 10), argv[2]);
	if (part && !text_equal(part, "--faults") && !text_equal(part, "--sites") &&
	    !text_equal(part, "--fleet")) {
		fputs("Usage: verdicts [--faults | --sites | --fleet] [--quick], or verdicts SEED "
		      "[far | dirt | optics]\n",
		      stderr);
		return 2;
	}

	if (!part || text_equal(part, "--faults"))
		met &= run_verdicts(&host, quick);
	if (!part || text_equal(part, "--sites"))
		met &= run_sites(&host, quick);
	if (!part)
		met &= run_healthy_ports(&host, quick);
	if (!part || text_equal(part, "--fleet"))
		met &= run_fleet(quick);
	return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
