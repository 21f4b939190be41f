// SPDX-License-Identifier: GPL-2.0-or-later
/* A verdict as its record has it. */
#include "engine/diagnosis/verdict.h"

#include "base/text.h"
#include "engine/diagnosis/priors.h"

#define WORTH_A_RECORD 0.05
/* Default odds are multiplied by a site's weights, so even small ones matter. */
#define LEAST_DEFAULT 1e-4

/* In hundredths, which add up to 100. The likeliest is first. */
struct sides {
	struct side_odds {
		enum side side;
		int percent;
	} items[SIDE_UNKNOWN];
	size_t count, candidates;
};

static struct sides sides_of(const float odds[CAUSE_COUNT], enum link_kind kind)
{
	double sums[SIDE_UNKNOWN] = {};
	struct sides sides = {};
	int left = 100;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		sums[cause_side(cause, kind)] += odds[cause];
	for (enum side side = SIDE_HOST; side < SIDE_UNKNOWN; side++) {
		int percent = (int)lround(100 * sums[side]);
		size_t at = sides.count;

		if (!percent)
			continue;
		for (sides.count++; at && sides.items[at - 1].percent < percent; at--)
			sides.items[at] = sides.items[at - 1];
		sides.items[at] = (struct side_odds){ side, percent };
		left -= percent;
	}
	/* What rounding has left over must not change their order. */
	for (size_t i = 0; sides.count && left; i++, left += left < 0 ? 1 : -1) {
		size_t at = left > 0 ? 0 : sides.count - 1;

		sides.items[at].percent += left > 0 ? 1 : -1;
		sides.count -= !sides.items[at].percent;
	}
	for (int sum = 0; sides.candidates < sides.count && sum < lround(100 * NEARLY_SURE);)
		sum += sides.items[sides.candidates++].percent;
	return sides;
}

static enum confidence confidence_of(const struct sides *sides)
{
	return sides->items[0].percent >= lround(100 * NEARLY_SURE) ? CONFIDENCE_HIGH
	       : sides->items[0].percent >= lround(100 * LIKELY)    ? CONFIDENCE_MEDIUM
								    : CONFIDENCE_LOW;
}

static enum side likely_side(const struct sides *sides)
{
	return confidence_of(sides) > CONFIDENCE_LOW ? sides->items[0].side : SIDE_UNKNOWN;
}

bool verdict_equal(const struct verdict *a, const struct verdict *b)
{
	struct sides ours = sides_of(a->odds, a->kind), theirs = sides_of(b->odds, b->kind);

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (fabsf(a->odds[cause] - b->odds[cause]) > WORTH_A_RECORD)
			return false;
	return a->causes == b->causes && a->lanes == b->lanes &&
	       likely_side(&ours) == likely_side(&theirs) &&
	       confidence_of(&ours) == confidence_of(&theirs);
}

/* Takes it out of the set, which must not be empty. */
static enum cause take_likeliest(const float odds[CAUSE_COUNT], uint32_t *causes)
{
	enum cause likeliest = __builtin_ctz(*causes);

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (*causes >> cause & 1 && odds[cause] > odds[likeliest])
			likeliest = cause;
	*causes &= ~(1U << likeliest);
	return likeliest;
}

/* "fiber: dirty connector, lane 4". With a likely side, the causes on others are left out. */
static struct error describe_fault(const struct fault *fault, enum link_kind kind)
{
	struct sides sides = sides_of(fault->odds, kind);
	enum side side = likely_side(&sides);
	struct error out = { "" };
	const char *joint = ": ";

	for (size_t i = 0; i < (side == SIDE_UNKNOWN ? sides.candidates : 1); i++)
		TEXT_APPEND(out.message, "%s%s", i ? " or " : "",
			    code_name(&side_codes, sides.items[i].side));
	for (uint32_t left = fault->causes; left;) {
		enum cause cause = take_likeliest(fault->odds, &left);

		if (side != SIDE_UNKNOWN && cause_side(cause, kind) != side)
			continue;
		TEXT_APPEND(out.message, "%s%s", joint,
			    cause == CAUSE_REMOVAL && kind_is_cable(kind)
				    ? "unplugged"
				    : signatures[cause].words);
		joint = ", or ";
	}
	if (fault->lanes)
		TEXT_APPEND(out.message, ", %s%s", fault->host_lanes ? "host " : "",
			    text_lanes(fault->lanes).text);
	return out;
}

static char *summarize(const struct verdict *verdict)
{
	if (!verdict->causes)
		return must(strdup("cause unknown"));
	if (verdict->fault_count == 1)
		return must(strdup(describe_fault(verdict->faults, verdict->kind).message));
	return must_format("%s; and %s", describe_fault(&verdict->faults[0], verdict->kind).message,
			   describe_fault(&verdict->faults[1], verdict->kind).message);
}

static json_t *describe_defaults(const struct verdict *verdict)
{
	json_t *odds = must(json_object());

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		double sum = 0;

		for (size_t i = 0; i < verdict->fault_count; i++)
			sum += verdict->faults[i].default_odds[cause] /
			       (double)verdict->fault_count;
		if (sum >= LEAST_DEFAULT)
			json_put_number(odds, cause_name(cause), round_significant(sum, 2));
	}
	return odds;
}

void verdict_to_record(const struct verdict *verdict, struct incident_record *record)
{
	struct sides sides = sides_of(verdict->odds, verdict->kind);
	enum symptom symptom = verdict->faults[0].symptom;
	const char *likely = "unknown";

	record->odds = must(json_object());
	record->candidates = must(json_array());
	for (size_t i = 0; i < sides.count; i++) {
		const char *side = code_name(&side_codes, sides.items[i].side);

		json_put_number(record->odds, side, sides.items[i].percent / 100.0);
		if (i < sides.candidates)
			json_add_text(record->candidates, "%s", side);
	}
	record->causes = must(json_array());
	for (uint32_t left = verdict->causes; left;) {
		enum cause cause = take_likeliest(verdict->odds, &left);

		json_add_text(record->causes, "%s", cause_name(cause));
		likely = verdict->odds[cause] >= LIKELY ? cause_name(cause) : likely;
	}
	record->side = likely_side(&sides);
	record->confidence = confidence_of(&sides);
	record->cause = must(strdup(likely));
	record->lanes = (maybe_lanes)KNOWN(verdict->lanes);
	record->lane_kind = verdict->host_lanes ? LANES_HOST : LANES_MEDIA;
	record->summary = summarize(verdict);
	record->symptom =
		must(strdup(symptom < SYMPTOM_COUNT ? symptom_table[symptom].name : NO_SYMPTOM));
	record->medium = verdict->kind;
	record->default_odds = describe_defaults(verdict);
}

/* Release 0.1.0 named causes, and gave no odds and no symptom. */
struct verdict verdict_from_record(const struct incident_record *record)
{
	struct verdict verdict = { .fault_count = 1, .kind = record->medium ?: KIND_UNKNOWN };
	struct fault *fault = verdict.faults;
	double sum = 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		double odds = json_get_number(record->default_odds, cause_name(cause));

		JSON_EACH(name, record->default_odds ? NULL : record->causes)
			odds = text_equal(json_string_value(name), cause_name(cause)) ? 1 : odds;
		fault->default_odds[cause] = odds > 0 ? (float)CLAMP(odds, LEAST_DEFAULT, 1) : 0;
		sum += fault->default_odds[cause];
	}
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		fault->default_odds[cause] = (float)(sum > 0 ? fault->default_odds[cause] / sum
							     : cause_prior(cause, verdict.kind));
	fault->symptom =
		record->symptom || !sum ? symptom_by_name(record->symptom) : SYMPTOM_NIC_ERRORS;
	fault->lanes = record->lanes.value;
	fault->host_lanes = record->lane_kind == LANES_HOST;
	return verdict;
}
