// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded faults and healthy days from zfsim's physics, through the engine. Fails if a target is
 * missed. "--quick" is a tenth of it; a seed, followed by "far" if wanted, tells one fault's story.
 * With MISSES in the environment, the seeds that were not answered in full are listed.
 * "--fleet" runs only the healthy hosts, and "--host NUMBER DURATION" prints one's scenario. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "engine/diagnosis/cause.h"
#include "fleet.h"
#include "healthy_host.h"
#include "host.h"
#include "zfsim/chance.h"

#define START (INT64_C(1772359200) * SECOND)
#define STORIES_PER_HOST 50
#define HEALTHY_DAYS 2

static const struct fault {
	const char *name, *cause; /* zfsim's, and the right answer if that is another */
	bool gradual, of_lanes;
	double lasts_s; /* the median, if it ends by itself */
} faults[] = {
	{ "dirty-connector", .gradual = true, .of_lanes = true },
	{ "fiber-damage", .gradual = true },
	{ "fiber-cut", .lasts_s = 0 },
	{ "reflections", .gradual = true, .of_lanes = true },
	{ "laser-wear", .gradual = true, .of_lanes = true },
	{ "laser-damage", .of_lanes = true },
	{ "overheating", .gradual = true },
	{ "firmware-fault", .lasts_s = 25 },
	{ "removal", .lasts_s = 200 },
	{ "host-lanes", .gradual = true, .of_lanes = true },
	{ "supply", .gradual = true },
	{ "nic-reset", .lasts_s = 8 },
	{ "far-laser", .gradual = true, .of_lanes = true },
	{ "far-shutdown", .lasts_s = 600 },
	{ "far-restart", "far-shutdown", .lasts_s = 150 },
};

#define FAULTS ARRAY_SIZE(faults)

struct score {
	unsigned incidents, by_side[SIDE_UNKNOWN + 1];
	unsigned right, among_two, otherwise, wrong, right_cause, right_lanes, with_lanes;
	unsigned gradual, warned;
};

static int64_t interval_of(uint64_t *seed, bool mostly_long)
{
	static const int seconds[] = { 1, 2, 5, 10, 15, 30, 60 };
	double share = chance_uniform(seed);
	size_t count = ARRAY_SIZE(seconds);

	return seconds[(int)((mostly_long ? sqrt(share) : share) * (double)count)] * SECOND;
}

static bool lists(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (text_equal(json_string_value(json_array_get(array, i)), text))
			return true;
	return false;
}

static void judge(const struct host *host, const struct fault *fault, uint32_t lanes, bool gradual,
		  struct score *score)
{
	const char *cause = fault->cause ?: fault->name,
		   *said = json_get_text(host->incident, "side");
	const char *side = code_name(&side_codes, cause_side(__builtin_ctz(causes_by_name(cause))));
	const json_t *candidates = json_object_get(host->incident, "candidates");
	bool single = json_array_size(candidates) == 1, listed = lists(candidates, side);
	bool two = json_array_size(candidates) == 2;

	score->incidents++;
	score->by_side[code_by_name(&side_codes, said)]++;
	score->right += single && listed;
	score->wrong += single && !listed;
	score->among_two += two && listed;
	score->otherwise += !single && !(two && listed);
	score->right_cause += text_equal(json_get_text(host->incident, "cause"), cause);
	score->with_lanes += fault->of_lanes;
	score->right_lanes +=
		fault->of_lanes && json_to_lanes(json_object_get(host->incident, "lanes")) == lanes;
	score->gradual += gradual;
	score->warned += gradual && host->first_warning < host->first_down;
	if (getenv("MISSES") && (!listed || !(single || (two && !host->script.with_far)) ||
				 (gradual && host->first_warning >= host->first_down)))
		printf("seed %" PRIu64 ", %s%s: %s%s\n", host->seed, fault->name,
		       host->script.with_far ? " far" : "",
		       json_get_text(host->incident, "summary"),
		       gradual && host->first_warning >= host->first_down ? " (no warning)" : "");
}

/* A technician comes, and the samples until then are thinned out. */
static void wait_for_repair(struct host *host, uint64_t *seed, bool mends_itself)
{
	if (!mends_itself)
		story_add(host, "at %.0fs repair %s", chance_lognormal(seed, 3600, 1) + 1,
			  host->port);
	while (!host->world.cables[0]->up) {
		host->script.interval =
			MAX(host->script.interval, (host->world.now - host->first_down) / 4);
		story_run(host, host->observer.sample_at);
	}
}

/* Returns whether the fault was bad enough to drop the link. */
static bool run_fault(struct host *host, uint64_t number, bool with_far,
		      struct score scores[FAULTS])
{
	const struct fault *fault = &faults[number % FAULTS];
	uint64_t seed = number * 7919;

	story_begin(host, number, with_far, interval_of(&seed, false));

	unsigned lane_count = host->world.cables[0]->ends[0].lane_count;
	unsigned count = chance_uniform(&seed) < 0.75
				 ? 1
				 : (unsigned)between(&seed, 2, lane_count / 2.0 + 1);
	unsigned first = (unsigned)between(&seed, 0, lane_count - count + 1);
	/* One in five of the faults that can creep comes at once. Most leave a link that flaps. */
	bool gradual = fault->gradual && chance_uniform(&seed) < 0.8;
	double over = gradual ? exp(between(&seed, log(240), log(7200))) : 0;
	double severity = chance_uniform(&seed) < 0.75 ? between(&seed, 0.98, 1.03)
						       : between(&seed, 1.03, 1.5);
	double onset = between(&seed, 300, 2400);
	char rest[64] = "";

	if (fault->of_lanes)
		TEXT_APPEND(rest, "lane=%u lanes=%u", first + 1, count);
	if (fault->lasts_s)
		TEXT_APPEND(rest, " for=%.0fms",
			    chance_lognormal(&seed, 1000 * fault->lasts_s, 0.8) + 1);
	story_add(host, "at %.0fs set %s temperature=%.1f over=2min", between(&seed, 1, onset),
		  host->port,
		  host->world.cables[0]->ends[0].temperature_c.to + between(&seed, -6, 6));
	story_add(host, "at %.0fms fail %s cause=%s severity=%.3f over=%.0fs %s", 1000 * onset,
		  host->port, fault->name, severity, over, rest);

	while (host->first_down == NEVER && (double)host->world.now < (onset + over + 900) * SECOND)
		story_run(host, host->observer.sample_at);

	bool dropped = host->first_down != NEVER;

	if (dropped) {
		story_run(host, host->first_down + 5 * MINUTE);
		wait_for_repair(host, &seed, fault->lasts_s);
		/* What a repair brings to light must not spoil the verdict either. */
		judge(host, fault, ((1U << count) - 1) << first, gradual, &scores[number % FAULTS]);
	}
	story_end(host);
	return dropped;
}

static double percent(double part, unsigned whole)
{
	return whole ? 100 * part / whole : NAN;
}

static struct score print_table(const struct score scores[FAULTS], bool with_far)
{
	struct score all = {};

	printf("\n%s the far end's readings\n%-16s %5s | %5s %5s %5s %7s | %7s %5s | %5s\n",
	       with_far ? "With" : "Without", "Fault", "", "host", "optic", "fiber", "far-end",
	       "one of 2", "other", "cause");
	for (size_t i = 0; i < FAULTS; i++) {
		const struct score *own = &scores[i];

		printf("%-16s %5u | %5u %5u %5u %7u | %8u %5u | %5u\n", faults[i].name,
		       own->incidents, own->by_side[SIDE_HOST], own->by_side[SIDE_OPTIC],
		       own->by_side[SIDE_FIBER], own->by_side[SIDE_FAR_END], own->among_two,
		       own->otherwise, own->right_cause);
		all.incidents += own->incidents;
		all.right += own->right;
		all.among_two += own->among_two;
		all.wrong += own->wrong;
		all.right_cause += own->right_cause;
		all.right_lanes += own->right_lanes;
		all.with_lanes += own->with_lanes;
		all.gradual += own->gradual;
		all.warned += own->warned;
	}
	return all;
}

static bool check(const char *what, double value, double least, double most)
{
	bool met = value >= least && value <= most;

	printf("%-58s %6.1f%s\n", what, value, met ? "" : "  MISSED");
	return met;
}

static bool run_faults(struct host *host, unsigned incidents, bool with_far)
{
	struct score scores[FAULTS] = {};

	host_start(host, START);
	for (uint64_t number = 1, done = 0; done < incidents; number++) {
		if (host->stories == STORIES_PER_HOST) {
			host_stop(host);
			host_start(host, START);
		}
		done += run_fault(host, number, with_far, scores);
	}
	host_stop(host);

	struct score all = print_table(scores, with_far);
	unsigned count = all.incidents;
	bool met = with_far ? check("Right side, %", percent(all.right, count), 95, 100)
			    : check("Right side among at most two, %",
				    percent(all.right + all.among_two, count), 95, 100);

	met &= check("A single wrong side, %", percent(all.wrong, count), 0, 1.999);
	met &= check("Gradual faults warned of before the first flap, %",
		     percent(all.warned, all.gradual), 95, 100);
	(void)check("Right cause, and no other, %", percent(all.right_cause, count), 0, 100);
	(void)check("Exactly the right lanes, %", percent(all.right_lanes, all.with_lanes), 0, 100);
	return met;
}

/* Load steps, a counter reset and planned downs, and on every fourth port a weak link. */
static bool is_false_alarm(struct host *host, uint64_t number)
{
	uint64_t seed = number * 104729;

	host_start(host, START);
	story_begin(host, ~number, number % 2, interval_of(&seed, true));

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

int main(int argc, char **argv)
{
	static struct host host;
	struct coverage by_defaults = {}, by_history = {};
	bool quick = text_equal(argv[1], "--quick"), met = true;
	unsigned ports = (quick ? 20 : 1000) / HEALTHY_DAYS, alarms = 0;

	setlinebuf(stdout);
	if (text_equal(argv[1], "--host"))
		return print_host(argv + 2);
	if (text_equal(argv[1], "--fleet"))
		return run_fleet(text_equal(argv[2], "--quick")) ? EXIT_SUCCESS : EXIT_FAILURE;
	host.by_defaults = &by_defaults;
	host.by_history = &by_history;
	if (argc > 1 && !quick) {
		host.verbose = true;
		host_start(&host, START);
		(void)run_fault(&host, strtoull(argv[1], NULL, 10), argc > 2,
				(struct score[FAULTS]){});
		host_stop(&host);
		return EXIT_SUCCESS;
	}

	for (int with_far = 1; with_far >= 0; with_far--)
		met &= run_faults(&host, quick ? 150 : 1500, with_far);
	(void)report_coverage("the defaults alone", &by_defaults, 0);
	met &= report_coverage("the host's earlier ones", &by_history, 90);

	host.downs_are_planned = true;
	for (unsigned number = 0; number < ports; number++)
		alarms += is_false_alarm(&host, number);
	printf("\n%u healthy port-days\n", ports * HEALTHY_DAYS);
	met &= check("False alarms", alarms, 0, 0);
	met &= run_fleet(quick);
	return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
