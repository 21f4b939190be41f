// SPDX-License-Identifier: GPL-2.0-or-later
/* The NCCL_IB_TIMEOUT with which jobs would have outlived the outages on record. */
#include <inttypes.h>
#include <math.h>

#include "cli/field.h"
#include "cli/table.h"
#include "joblog/job_log.h"
#include "zffleet/commands/load.h"
#include "zffleet/commands/plan.h"

/* NCCL's default was 14, then 18, and is 20 from release 2.23. Less would also cost a job its
 * patience with congestion, and more than 24 outlasts PyTorch's watchdog of 10 minutes. */
#define LOWEST 14
#define NCCL_DEFAULT 20
#define HIGHEST 24
#define NCCL_RETRIES 7
#define USUAL_TARGET 0.95
/* An outage that a counter showed is taken at its longest, if its start is known this well. */
#define MOST_DOUBT (5 * SECOND)

/* How many need each timeout and no less. The last are too long for any. */
struct needs {
	int64_t at[HIGHEST + 2], total;
};

static double patience_s(int timeout)
{
	return (double)nccl_patience_us(timeout, NCCL_RETRIES) / SECOND;
}

static void needs_add(struct needs *needs, int timeout, int64_t count)
{
	needs->at[timeout] += count;
	needs->total += count;
}

static double share_within(const struct needs *needs, int timeout)
{
	int64_t count = 0;

	for (int i = 0; i <= timeout; i++)
		count += needs->at[i];
	return (double)count / (double)needs->total;
}

/* 0 if its length is not known. */
static int timeout_for(const struct down *down)
{
	int timeout = LOWEST;

	if (down->open)
		return HIGHEST + 1;
	if (down->unended || down->period.since - down->earliest > MOST_DOUBT)
		return 0;
	while (timeout <= HIGHEST &&
	       patience_s(timeout) * SECOND <= (double)(down->period.until - down->earliest))
		timeout++;
	return timeout;
}

struct outages {
	struct needs each, episodes; /* a job outlives an episode if it does its longest outage */
	int64_t untimed;
};

static void add_link(struct outages *outages, const struct fleet_link *link, struct period period)
{
	int longest = 0;

	ARRAY_EACH(down, link->timeline.downs) {
		if (!down_counts(down) || !period_has(period, down->period.since))
			continue;
		if (down->begins_episode) {
			needs_add(&outages->episodes, longest, longest > 0);
			longest = 0;
		}

		int timeout = timeout_for(down);

		needs_add(&outages->each, timeout, timeout > 0);
		outages->untimed += MAX(down->count, 1) - (timeout > 0);
		longest = MAX(longest, timeout);
	}
	needs_add(&outages->episodes, longest, longest > 0);
}

/* Episodes count too, so that one link's storm of short flaps cannot hide the long outages. */
static bool is_enough(const struct outages *outages, int timeout, double target)
{
	return share_within(&outages->each, timeout) >=
		       fmin(target, share_within(&outages->each, HIGHEST)) &&
	       share_within(&outages->episodes, timeout) >=
		       fmin(target, share_within(&outages->episodes, HIGHEST));
}

static json_t *describe(const struct outages *outages, int timeout)
{
	json_t *object = must(json_object());

	json_put_integer(object, "nccl_ib_timeout", timeout);
	plan_put(object, "survives_s", patience_s(timeout));
	plan_put(object, "share", share_within(&outages->each, timeout));
	plan_put(object, "episode_share", share_within(&outages->episodes, timeout));
	return object;
}

int plan_timeout(struct invocation *invocation, json_t *plan)
{
	struct outages outages = {};
	double target = USUAL_TARGET;
	struct period period;
	FLEET(fleet);
	int advised = NCCL_DEFAULT;
	int r = plan_read(
			invocation,
			(const struct plan_input[]){ { OPTION_TARGET, 0, 1, false, &target }, {} })
			?: load_fleet_period(invocation, invocation->operands + 1, &fleet, &period);

	if (r < 0)
		return r;
	ARRAY_EACH(link, fleet.links)
		add_link(&outages, link, period);
	if (!outages.each.total)
		return error_set(&invocation->error, -ENODATA,
				 "no outage of known length is on record, so there is no advice");
	while (!is_enough(&outages, advised, target))
		advised++;

	json_t *choices = must(json_array());

	for (int timeout = LOWEST; timeout <= HIGHEST; timeout++)
		json_array_append_new(choices, describe(&outages, timeout));
	json_object_update_new(plan, describe(&outages, advised));
	json_put_number(plan, "target", target);
	json_put(plan, "reachable",
		 json_boolean(fmin(share_within(&outages.each, advised),
				   share_within(&outages.episodes, advised)) >= target));
	json_put_integer(plan, "outages", outages.each.total);
	json_put_integer(plan, "episodes", outages.episodes.total);
	json_put_integer(plan, "untimed", outages.untimed);
	json_put(plan, "choices", choices);
	return 0;
}

/* Never rounded up to 100%. */
static double percent_of(const json_t *object, const char *key)
{
	return floor(1000 * json_get_number(object, key) + 1e-6) / 10;
}

void plan_print_timeout(const json_t *plan)
{
	struct libscols_table *table =
		TABLE_NEW(">NCCL_IB_TIMEOUT", ">WAITS", ">OUTAGES", ">EPISODES");

	report_field("Advice", "NCCL_IB_TIMEOUT=%" PRId64 ", which waits %s for a link",
		     json_get_integer(plan, "nccl_ib_timeout", 0),
		     seconds_at(plan, "survives_s").text);
	report_field("Would have ridden out",
		     "%g%% of %" PRId64 " outages, and %g%% of %" PRId64 " episodes",
		     percent_of(plan, "share"), json_get_integer(plan, "outages", 0),
		     percent_of(plan, "episode_share"), json_get_integer(plan, "episodes", 0));
	if (!json_get_flag(plan, "reachable"))
		report_wrapped("Target", "%g%% is out of reach: the other outages lasted over %s",
			       100 * json_get_number(plan, "target"),
			       duration_format(llround(patience_s(HIGHEST) * SECOND)).text);
	if (json_get_integer(plan, "untimed", 0))
		report_field("Not counted", "%" PRId64 " more, whose length is not known",
			     json_get_integer(plan, "untimed", 0));
	putchar('\n');
	JSON_EACH(choice, json_object_get(plan, "choices")) {
		struct libscols_line *row = table_row(table);

		table_cell(row, COLOUR_NONE, "%" PRId64,
			   json_get_integer(choice, "nccl_ib_timeout", 0));
		table_text(row, seconds_at(choice, "survives_s").text);
		table_cell(row, COLOUR_NONE, "%.1f%%", percent_of(choice, "share"));
		table_cell(row, COLOUR_NONE, "%.1f%%", percent_of(choice, "episode_share"));
	}
	table_print(table);
}
