// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "zffleet/analysis/reliability.h"
#include "zffleet/commands/load.h"
#include "zffleet/commands/plan.h"

#define MTBF_OPTIONS                                                                               \
	(TAKES(FIT) | TAKES(GPUS) | TAKES(LANES_PER_GPU) | TAKES(CHECKPOINT) | TAKES(RESTART) |    \
	 TAKES(OUTAGE) | TAKES(WHOLE_MODULE))
#define SPARES_OPTIONS                                                                             \
	(TAKES(CHANNELS) | TAKES(FAILURE_PROBABILITY) | TAKES(CORRELATION) | TAKES(SPARES) |       \
	 TAKES(TARGET))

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

int plan_read(struct invocation *invocation, const struct plan_input *inputs)
{
	for (const struct plan_input *input = inputs; input->value; input++) {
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

int plan_need(struct invocation *invocation, int option, double value, const char *otherwise)
{
	if (!isnan(value))
		return 0;
	return error_set(&invocation->error, -EUSAGE, "plan %s needs --%s%s",
			 invocation->operands[0], option_name(invocation, option), otherwise);
}

int plan_measure(struct invocation *invocation, bool missing, json_t **ret)
{
	char *const *files = invocation->operands + 1;
	struct period period;
	FLEET(fleet);

	if (!has_input(invocation, files) || !(missing || *files || invocation->options[OPTION_DB]))
		return 0;

	int r = load_fleet_period(invocation, files, &fleet, &period);

	if (r != 0)
		return r;

	CLEANUP(census) struct census census = {};

	census_take(&census, &fleet, period);
	*ret = reliability_of(&fleet, &census, period);
	return 0;
}

void plan_put(json_t *object, const char *key, double value)
{
	json_put_number(object, key, isfinite(value) ? round_significant(value, 9) : NAN);
}

static const struct plan_kind {
	const char *name;
	uint64_t options;
	int (*make)(struct invocation *invocation, json_t *plan);
	void (*print)(const json_t *plan);
} kinds[] = {
	{ "mtbf", MTBF_OPTIONS, plan_mtbf, plan_print_mtbf },
	{ "spares", SPARES_OPTIONS, plan_spares, plan_print_spares },
	{ "timeout", TAKES(TARGET), plan_timeout, plan_print_timeout },
	{},
};

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *plan = must(json_object());
	const char *what = invocation->operands[0];
	const struct plan_kind *kind = kinds;

	while (kind->name && !text_equal(kind->name, what))
		kind++;
	if (!kind->name)
		return error_set(&invocation->error, -EUSAGE,
				 "there is no plan \"%s\"; give mtbf, spares or timeout", what);
	for (int option = 0; option < OPTION_COUNT; option++)
		if (invocation->options[option] &&
		    ((MTBF_OPTIONS | SPARES_OPTIONS) & ~kind->options) >> option & 1)
			return error_set(&invocation->error, -EUSAGE, "plan %s does not take --%s",
					 what, option_name(invocation, option));

	int r = kind->make(invocation, plan);

	if (r == 0 && invocation->json)
		json_print_line(plan, stdout);
	else if (r == 0)
		kind->print(plan);
	return r;
}

const struct command plan_command = {
	.name = "plan",
	.synopsis = "{mtbf | spares | timeout} OPTION... [FILE... | --db DATABASE]",
	.summary = "Work out a job's time between flaps, a pool's spares, or NCCL's timeout",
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
		"  --spares S | --target A   the availability with S, or the spares for A\n"
		"plan timeout:\n"
		"  --target SHARE            of the outages on record to ride out; 95% by "
		"default\n\n"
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
