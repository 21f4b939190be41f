// SPDX-License-Identifier: GPL-2.0-or-later
/* What to try, and in which order. */
#include "base/text.h"
#include "engine/diagnosis/verdict.h"

/* A step is worth naming with this chance of a cure, once those before it have failed. */
#define WORTH_TRYING 0.08
/* Or with this, if no other is left. It is more than any step has by chance. */
#define LAST_RESORT 0.012
#define LEAST_CHANCE 0.01

/* Costs are in visits to the rack. A part adds its price and its return, and one at the far end
 * takes down whatever else it serves. To wait risks another job. */
static const struct {
	double cost;
	const char *advice, *done;
} steps[DO_COUNT] = {
	[DO_CLEAN] = { 1, "inspect and clean the connectors at both ends and at each patch panel",
		       "cleaning" },
	[DO_RESEAT] = { 1, "reseat the plugs at both ends", "reseating" },
	[DO_REPLACE_OPTIC] = { 3,
			       "replace the optic, and send it back with its ticket if that "
			       "helps",
			       "replacing the optic" },
	[DO_REPLACE_FIBER] = { 4, "replace the fiber", "replacing the fiber" },
	[DO_REPLACE_CABLE] = { 3.5, "replace the cable", "replacing the cable" },
	[DO_REPLACE_FAR_OPTIC] = { 3.3, "replace the optic at the far end",
				   "replacing the far optic" },
	[DO_CHECK_SWITCH] = { 1, "read the log and the counters of the switch's port",
			      "work on the switch" },
	[DO_CHECK_HOST] = { 1, "read the kernel log, and check the NIC", "work on the host" },
	[DO_WAIT] = { 1.2, "wait, since it may not come again", "waiting" },
};

static double chance_among(const float odds[CAUSE_COUNT], enum repair_step step,
			   enum link_kind kind)
{
	double chance = 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		chance += odds[cause] * cure_chance(cause, step, kind);
	return chance;
}

double step_chance(const struct verdict *verdict, enum repair_step step)
{
	return chance_among(verdict->odds, step, verdict->kind);
}

/* `uncured` has the odds of each cause times the chance that it has outlasted the earlier steps. */
static enum repair_step best_step(const float uncured[CAUSE_COUNT], enum link_kind kind,
				  unsigned ruled_out, double worth)
{
	enum repair_step best = DO_NONE;
	double left = 0, most = 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		left += uncured[cause];
	for (enum repair_step step = DO_CLEAN; step < DO_COUNT; step++) {
		double chance = chance_among(uncured, step, kind);

		if (ruled_out >> step & 1 || step_on(step, kind) != step ||
		    chance < fmax(worth * left, LEAST_CHANCE) || chance / steps[step].cost <= most)
			continue;
		most = chance / steps[step].cost;
		best = step;
	}
	return best;
}

/* That of a cause which makes up most of the step's chance, or else the step's own. */
static const char *advice_for(const struct verdict *verdict, enum repair_step step)
{
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (signatures[cause].advised == step &&
		    !(kind_is_cable(verdict->kind) && signatures[cause].side == SIDE_FIBER) &&
		    verdict->odds[cause] * cure_chance(cause, step, verdict->kind) >
			    step_chance(verdict, step) / 2)
			return signatures[cause].advice;
	return steps[step].advice;
}

static char *advise(const struct verdict *verdict, enum repair_step step, struct outlook outlook)
{
	struct error far = { "" };

	if (!step)
		return must_format("every likely step has been tried; move the link to another "
				   "port at each end, one at a time");
	if (outlook.is_captured)
		return must_format(
			"%s; then inspect two new captures, some minutes apart%s",
			advice_for(verdict, step),
			outlook.far == FAR_WOULD_HELP
				? ". The far optic's readings can tell more: add \"--far FILE\""
			: outlook.far == FAR_LANES_WOULD_HELP
				? ". It would help to know which far lanes lead here: add "
				  "\"--lanes 5-8\""
				: "");
	if (outlook.far == FAR_WOULD_HELP)
		TEXT_APPEND(far.message,
			    ". While this lasts, a dump of the far optic can tell more: \"zfctl "
			    "far-end %s FILE\"",
			    outlook.port);
	else if (outlook.far == FAR_LANES_WOULD_HELP)
		TEXT_APPEND(far.message,
			    ". It would help to know which far lanes lead here, as in \"zfctl "
			    "far-end %s FILE --lanes 5-8\"",
			    outlook.port);
	return must_format("%s; then run \"zfctl repair %s --did %s\" and \"zfctl verify %s\"%s",
			   advice_for(verdict, step), outlook.port,
			   code_name(&repair_step_codes, step), outlook.port, far.message);
}

void steps_to_record(const struct verdict *verdict, const struct repairs *repairs,
		     struct outlook outlook, struct incident_record *record)
{
	const struct repair *latest = repairs->count ? &repairs->items[repairs->count - 1] : NULL;
	unsigned ruled_out = outlook.lasts || latest ? 1U << DO_WAIT : 0;
	enum repair_step first = DO_NONE;
	float uncured[CAUSE_COUNT];

	record->steps = must(json_array());
	if (latest && latest->result == REPAIR_CURED) {
		record->advice = must_format("nothing more: %s cured it", steps[latest->step].done);
		return;
	}
	if (outlook.verified) {
		record->advice =
			must(strdup("nothing more: the port has passed a verification since"));
		return;
	}
	ARRAY_EACH(repair, *repairs)
		ruled_out |= 1U << step_on(repair->step, verdict->kind);
	memcpy(uncured, verdict->odds, sizeof(uncured));
	for (enum repair_step step;
	     (step = best_step(uncured, verdict->kind, ruled_out, WORTH_TRYING)
			     ?: first ? DO_NONE
				      : best_step(uncured, verdict->kind, ruled_out, LAST_RESORT));
	     ruled_out |= 1U << step) {
		/* Rounded down, so that they never add up to more than 1. */
		json_array_append_new(
			record->steps,
			json_pack("{ss so}", "do", code_name(&repair_step_codes, step), "chance",
				  json_from_number(
					  floor(100 * chance_among(uncured, step, verdict->kind)) /
					  100)));
		for (int cause = 0; cause < CAUSE_COUNT; cause++)
			uncured[cause] *= (float)(1 - cure_chance(cause, step, verdict->kind));
		first = first ?: step;
	}
	record->advice =
		latest && latest->result == REPAIR_PENDING
			? must_format("see whether %s has cured it: run \"zfctl verify %s\"",
				      steps[latest->step].done, outlook.port)
			: advise(verdict, first, outlook);
}
