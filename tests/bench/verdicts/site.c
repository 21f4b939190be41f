// SPDX-License-Identifier: GPL-2.0-or-later
#include "site.h"

#include <inttypes.h>

#include "base/text.h"
#include "score.h"

#define REPAIRS_TO_LEARN_FROM 200
#define MOST_STEPS 9
/* A band of 150 steps would miss its tolerance by chance alone, so more faults are judged than are
 * needed for a mean. */
#define CALIBRATION_FACTOR 3
/* Stories from this number on are never learnt from. */
#define FIRST_TEST 1000000
/* A technician watches a link for so long before the next step. */
#define WATCH (30 * MINUTE)
#define LONGEST_WAIT (3 * DAY)

/* The rest are for what none of the first four cures. */
static const char *const fixed_order[MOST_STEPS] = {
	"clean", "replace-optic", "replace-far-optic", "replace-fiber", "check-host", "check-switch"
};

struct trial {
	enum site site;
	const json_t *priors; /* NULL for the defaults */
	bool by_fixed_order;

	unsigned stories, faults, steps, uncured;
	struct calibration of_sides, of_steps;
	struct record_list cases;
};

static const char *next_step(const struct host *host, const struct trial *trial, unsigned done)
{
	if (trial->by_fixed_order)
		return fixed_order[done];
	return host->latest ? json_get_text(json_array_get(host->latest->incident.steps, 0), "do")
			    : NULL;
}

static void do_step(struct host *host, const char *step)
{
	story_add(host, "maintenance %s for=5min", host->port);
	story_add(host, "at 1min repair %s did=%s", host->port, step);
	story_run(host, host->world.now + WATCH);
}

/* The technician does what is advised, until the fault is gone in truth. Only the engine's own
 * account of that is learnt from. */
static void repair(struct host *host, struct trial *trial)
{
	const struct cable *cable = host->world.cables[0];
	unsigned done = 0;

	host->script.interval = MINUTE;
	for (const char *step;
	     cable->ailing && done < MOST_STEPS && (step = next_step(host, trial, done)); done++)
		do_step(host, step);
	trial->steps += cable->ailing ? MOST_STEPS : done;
	trial->uncured += cable->ailing;
	if (trial->by_fixed_order || !host->latest)
		return;

	int64_t until = host->world.now + LONGEST_WAIT;

	while (!cable->ailing && !host->latest->incident.cured_by && host->world.now < until)
		story_run(host, host->observer.sample_at);
	calibration_add_repairs(&trial->of_steps, &host->latest->incident);
	record_list_add(&trial->cases, record_copy(host->latest));
}

static void run_story(struct host *host, struct trial *trial, uint64_t number)
{
	struct fault fault;

	host_start(host, START);
	if (trial->priors)
		host_set_priors(host, trial->priors);
	if (fault_run(host, trial->site, number, number % 2, &fault)) {
		unsigned before = trial->steps;

		trial->faults++;
		calibration_add_sides(&trial->of_sides, host->incident, &fault);
		repair(host, trial);
		if (getenv("STORIES") && !trial->by_fixed_order && host->latest) {
			printf("%" PRIu64 " %s%s, %u steps: ", number, fault.name,
			       fault.hidden ? " hidden" : "", trial->steps - before);
			json_print_line(host->latest->incident.repairs, stdout);
		}
	}
	story_end(host);
	host_stop(host);
}

void site_tell(struct host *host, enum site site, uint64_t number)
{
	struct trial trial = { .site = site };

	run_story(host, &trial, number);
	record_list_clear(&trial.cases);
}

static json_t *learn(struct host *host, enum site site)
{
	CLEANUP(case_list) struct case_list cases = {};
	struct trial trial = { .site = site };

	for (uint64_t number = 1; trial.steps < REPAIRS_TO_LEARN_FROM; number++)
		run_story(host, &trial, number);
	ARRAY_EACH(record, trial.cases)
		ARRAY_ADD(cases.all, &(*record)->incident);

	json_t *priors = priors_learn(&cases);

	printf("\nA site of mostly %s learns from %u repairs of %u faults\n",
	       site == SITE_DIRT ? "dirt" : "bad optics", trial.steps, trial.faults);
	if (getenv("STORIES"))
		json_print_line(priors, stdout);
	record_list_clear(&trial.cases);
	return priors;
}

static void test_until(struct host *host, struct trial *trial, unsigned faults)
{
	while (trial->faults < faults)
		run_story(host, trial, FIRST_TEST + trial->stories++);
	record_list_clear(&trial->cases);
}

static double mean_steps(struct host *host, struct trial *trial, unsigned faults, const char *what)
{
	test_until(host, trial, faults);

	double mean = (double)trial->steps / faults;

	printf("Mean steps to a cure, %-36s %6.2f (%u of %u not cured)\n", what, mean,
	       trial->uncured, faults);
	return mean;
}

bool site_run(struct host *host, enum site site, unsigned faults, enum demand demand)
{
	CLEANUP(json_decref) json_t *priors = learn(host, site);
	struct trial fixed = { site, .by_fixed_order = true }, before = { .site = site },
		     after = { site, .priors = priors };

	(void)mean_steps(host, &fixed, faults, "in a fixed order");

	double steps_before = mean_steps(host, &before, faults, "before learning");
	double steps_after = mean_steps(host, &after, faults, "after learning");
	bool met = check("Steps saved by learning, %", 100 * (1 - steps_after / steps_before), 0.1,
			 100);

	if (demand == STRICTLY)
		test_until(host, &after, CALIBRATION_FACTOR * faults);
	(void)check_calibration("Odds of the sides, before", &before.of_sides, ONLY_SHOWN);
	met &= check_calibration("Odds of the sides, after", &after.of_sides, demand);
	(void)check_calibration("Chances of the steps, before", &before.of_steps, ONLY_SHOWN);
	return check_calibration("Chances of the steps, after", &after.of_steps, demand) && met;
}
