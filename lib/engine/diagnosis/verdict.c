// SPDX-License-Identifier: GPL-2.0-or-later
/* From symptoms to the causes that leave the least of them unexplained, and from there to words. */
#include "base/text.h"
#include "engine/diagnosis/symptom.h"

/* Causes whose costs are this close cannot be told apart. */
#define TOLERANCE 0.3
#define HOST_LANE_SYMPTOMS (SYMPTOM(HOST_SNR) | SYMPTOM(HOST_LOL) | SYMPTOM(HOST_SILENT))
#define FAR_SYMPTOMS                                                                               \
	(SYMPTOM(FAR_TX_LOW) | SYMPTOM(FAR_TX_OFF) | SYMPTOM(FAR_TX_FINE) | SYMPTOM(FAR_RX_LOW))

static double weight_of(const struct symptoms *symptoms, int symptom)
{
	return symptoms->of[symptom].strength * symptom_weight(symptom);
}

static uint64_t unexplained(const struct symptoms *symptoms, enum cause cause)
{
	const struct signature *signature = &signatures[cause];

	return symptoms->present &
	       ~(signature->shown_by | signature->hinted_by | signature->explains);
}

static double cost_of(const struct symptoms *symptoms, enum cause cause)
{
	uint64_t left = unexplained(symptoms, cause);
	double cost = 0;

	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if (left >> symptom & 1)
			cost += weight_of(symptoms, symptom);
	return cost;
}

static uint32_t suspects_of(const struct symptoms *symptoms)
{
	uint32_t shown = 0, hinted = 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		const struct signature *signature = &signatures[cause];

		if (symptoms->present & signature->excluded_by)
			continue;
		shown |= (uint32_t) !!(symptoms->present & signature->shown_by) << cause;
		hinted |= (uint32_t) !!(symptoms->present & signature->hinted_by) << cause;
	}
	return shown ?: hinted;
}

static unsigned sides_of(uint32_t causes)
{
	unsigned sides = causes ? 0 : UINT_MAX;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (causes >> cause & 1)
			sides |= 1U << cause_side(cause);
	return sides;
}

/* The lanes are those of the weightiest sign that has any. The far end may number them otherwise,
 * so its signs come last. */
static void blame_lanes(const struct symptoms *symptoms, struct verdict *verdict)
{
	const struct signature *signature = &signatures[verdict->leading];
	uint64_t signs = signature->shown_by & symptoms->present;
	double most = 0;

	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
		double weight = weight_of(symptoms, symptom);

		if (!(signs >> symptom & 1) || !symptoms->of[symptom].lanes ||
		    (symptom >= SYMPTOM_FAR_TX_LOW && most) || weight <= most)
			continue;
		most = weight;
		verdict->lanes = symptoms->of[symptom].lanes;
		verdict->host_lanes = HOST_LANE_SYMPTOMS >> symptom & 1;
	}
}

struct verdict verdict_of(const struct symptoms *symptoms)
{
	uint32_t suspects = suspects_of(symptoms);
	double costs[CAUSE_COUNT], least = INFINITY;
	struct verdict verdict = { .confidence = CONFIDENCE_LOW };

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		costs[cause] = suspects >> cause & 1 ? cost_of(symptoms, cause) : INFINITY;
		if (costs[cause] < least) {
			least = costs[cause];
			verdict.leading = cause;
		}
	}
	if (!suspects)
		return verdict;
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		verdict.causes |= (uint32_t)(costs[cause] <= least + TOLERANCE) << cause;

	blame_lanes(symptoms, &verdict);
	verdict.far_lanes_unknown = symptoms->present & SYMPTOM(FAR_LANES_UNKNOWN);
	if (__builtin_popcount(sides_of(verdict.causes)) == 1)
		verdict.confidence =
			least < 1 && symptoms->present & signatures[verdict.leading].proved_by
				? CONFIDENCE_HIGH
				: CONFIDENCE_MEDIUM;
	return verdict;
}

bool verdict_equal(const struct verdict *a, const struct verdict *b)
{
	return a->causes == b->causes && a->lanes == b->lanes && a->confidence == b->confidence &&
	       a->far_lanes_unknown == b->far_lanes_unknown;
}

/* The leading cause, and then the others in the order of the table. */
static size_t causes_in_order(const struct verdict *verdict, enum cause order[CAUSE_COUNT])
{
	size_t count = 0;

	if (verdict->causes)
		order[count++] = verdict->leading;
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (verdict->causes >> cause & 1 && cause != (int)verdict->leading)
			order[count++] = cause;
	return count;
}

static char *advise(const struct verdict *verdict, const char *port)
{
	unsigned sides = sides_of(verdict->causes);
	const char *first = signatures[verdict->leading].advice;

	if (!verdict->causes)
		return must_format("nothing that was read points to a part: see what \"zfctl "
				   "doctor\" says about %s, and read the switch's log",
				   port);
	if (sides == (1U << SIDE_FIBER | 1U << SIDE_FAR_END) && verdict->far_lanes_unknown)
		return must_format(
			"to tell the fiber from the far end, say which lanes of the far optic "
			"lead here, as in \"zfctl far-end %s FILE --lanes 5-8\"",
			port);
	if (sides == (1U << SIDE_FIBER | 1U << SIDE_FAR_END))
		return must_format(
			"to tell the fiber from the far end, dump the far module on the switch and "
			"run \"zfctl far-end %s FILE\". If its Tx power is low or off, it is the "
			"far "
			"end. If not, %s",
			port, first);
	if (__builtin_popcount(sides) > 1)
		return must_format("the readings fit more than one side, so change one thing "
				   "at a time, with \"zfctl verify %s\" after each. First %s",
				   port, first);
	return must_format("%s; then run \"zfctl verify %s\"", first, port);
}

static void add_symptoms(const struct verdict *verdict, const struct symptoms *symptoms,
			 json_t *evidence, json_t *against)
{
	uint64_t odd = verdict->causes ? UINT64_MAX : 0;

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (verdict->causes >> cause & 1)
			odd &= unexplained(symptoms, cause);
	for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if (symptoms->present >> symptom & 1)
			json_add_text(odd >> symptom & 1 && symptom_weight(symptom) > 0.1
					      ? against
					      : evidence,
				      "%s", symptoms->of[symptom].text);
	if (sides_of(verdict->causes) >> SIDE_FAR_END & 1 && !(symptoms->present & FAR_SYMPTOMS))
		json_add_text(against, "no reading of the far end says whether it was sending");
}

void verdict_to_record(const struct verdict *verdict, const struct symptoms *symptoms,
		       const char *port, struct incident_record *record)
{
	char sides[64] = "", words[512] = "";
	enum cause order[CAUSE_COUNT];
	size_t count = causes_in_order(verdict, order);
	unsigned listed = 0;

	record->candidates = must(json_array());
	record->causes = must(json_array());
	record->against = must(json_array());
	for (size_t i = 0; i < (count ?: SIDE_UNKNOWN - SIDE_HOST); i++) {
		enum side side = count ? cause_side(order[i]) : SIDE_HOST + i;

		if (listed >> side & 1)
			continue;
		json_add_text(record->candidates, "%s", code_name(&side_codes, side));
		TEXT_APPEND(sides, "%s%s", listed ? " or " : "", code_name(&side_codes, side));
		record->side = listed ? SIDE_UNKNOWN : side;
		listed |= 1U << side;
	}
	for (size_t i = 0; i < count; i++) {
		json_add_text(record->causes, "%s", cause_name(order[i]));
		TEXT_APPEND(words, "%s%s", i ? ", or " : "", signatures[order[i]].words);
	}
	if (verdict->lanes)
		TEXT_APPEND(words, ", %s%s", verdict->host_lanes ? "host " : "",
			    text_lanes(verdict->lanes).text);
	add_symptoms(verdict, symptoms, record->evidence, record->against);

	record->cause = must(strdup(count == 1 ? cause_name(order[0]) : "unknown"));
	record->lanes = (maybe_lanes)KNOWN(verdict->lanes);
	record->lane_kind = verdict->host_lanes ? LANES_HOST : LANES_MEDIA;
	record->confidence = verdict->confidence;
	record->summary =
		count ? must_format("%s: %s", sides, words) : must(strdup("cause unknown"));
	record->advice = advise(verdict, port);
}

struct verdict verdict_from_record(const struct incident_record *record)
{
	struct verdict verdict = { .lanes = record->lanes.value,
				   .host_lanes = record->lane_kind == LANES_HOST,
				   .confidence = MAX(record->confidence, CONFIDENCE_LOW) };

	for (size_t i = json_array_size(record->causes); i > 0; i--) {
		uint32_t cause =
			causes_by_name(json_string_value(json_array_get(record->causes, i - 1)));

		verdict.causes |= cause;
		verdict.leading = cause ? (enum cause)__builtin_ctz(cause) : verdict.leading;
	}
	return verdict;
}
