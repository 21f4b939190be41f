// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/causes.h"

#include <math.h>

#include "base/text.h"

#define WHOLE 1000

struct cause_row {
	enum side side;
	unsigned candidates; /* a bit for each, if the side is unknown */
	const char *cause, *likeliest;
	int64_t episodes, downs;
};

static unsigned candidates_of(const struct incident_record *verdict)
{
	unsigned sides = 0;

	JSON_EACH(name, verdict->candidates)
		sides |= 1U << code_by_name(&side_codes, json_string_value(name));
	return sides & ~(1U << SIDE_UNKNOWN | 1);
}

/* Release 0.1.0 gave no odds, so its candidates share alike. */
static void add_odds(struct cause_tally *tally, const struct incident_record *verdict,
		     const struct down *down)
{
	unsigned alike = verdict->side && verdict->side != SIDE_UNKNOWN
				 ? 1U << verdict->side
				 : candidates_of(verdict) ?: 1U << SIDE_UNKNOWN;
	double odds[ARRAY_SIZE(tally->sides)] = {}, sum = 0;

	for (size_t side = 1; side < ARRAY_SIZE(odds); side++) {
		double stated = json_get_number(verdict->odds, code_name(&side_codes, side));

		odds[side] = stated > 0 && stated <= 1 ? stated : 0;
		sum += odds[side];
	}
	for (size_t side = 1; side < ARRAY_SIZE(odds); side++) {
		int64_t share = llround(
			WHOLE * (sum ? odds[side] / sum
				     : (double)(alike >> side & 1) / __builtin_popcount(alike)));

		tally->sides[side].episodes += share * down->begins_episode;
		tally->sides[side].downs += share * MAX(down->count, 1);
	}
}

void cause_tally_add(struct cause_tally *tally, const struct down *down,
		     const struct down_cause *known)
{
	struct incident_record verdict =
		known->incident ? known->incident->incident : (struct incident_record){};

	if (known->correlation == WITH_SWITCH)
		verdict = (struct incident_record){ .side = SIDE_FAR_END, .cause = "switch-event" };
	add_odds(tally, &verdict, down);

	struct cause_row blank = { verdict.side ?: SIDE_UNKNOWN,
				   .cause = verdict.cause ?: "unknown" };

	if (blank.side == SIDE_UNKNOWN)
		blank.candidates = candidates_of(&verdict);
	if (text_equal(blank.cause, "unknown"))
		blank.likeliest = json_string_value(json_array_get(verdict.causes, 0));

	CLEANUP(free)
	char *key = must_format("%s %s %u %s", code_name(&side_codes, blank.side), blank.cause,
				blank.candidates, blank.likeliest ?: "");
	struct cause_row *row = map_obtain_zeroed(&tally->rows, key, sizeof(*row));

	if (!row->side)
		*row = blank;
	row->episodes += down->begins_episode;
	row->downs += MAX(down->count, 1);
}

/* It goes behind those with as many episodes, or more. */
static void insert_by_episodes(json_t *list, json_t *stolen)
{
	size_t at = json_array_size(list);

	while (at && json_get_number(json_array_get(list, at - 1), "episodes") <
			     json_get_number(stolen, "episodes"))
		at--;
	json_array_insert_new(list, at, stolen);
}

static json_t *row_to_json(const struct cause_row *row)
{
	json_t *object = must(json_pack("{ss}", "side", code_name(&side_codes, row->side)));
	json_t *candidates = row->candidates ? must(json_array()) : NULL;

	for (int side = 1; side < SIDE_UNKNOWN; side++)
		if (row->candidates >> side & 1)
			json_add_text(candidates, "%s", code_name(&side_codes, side));
	json_put(object, "candidates", candidates);
	json_put_text(object, "cause", row->cause);
	json_put_text(object, "likeliest_cause", row->likeliest);
	json_put_integer(object, "episodes", row->episodes);
	json_put_integer(object, "downs", row->downs);
	return object;
}

void cause_tally_put(struct cause_tally *tally, json_t *report)
{
	json_t *sides = must(json_array()), *causes = must(json_array());

	for (size_t side = 1; side < ARRAY_SIZE(tally->sides); side++) {
		const struct side_sum *sum = &tally->sides[side];

		if (!sum->downs)
			continue;

		json_t *object = must(json_pack("{ss}", "side", code_name(&side_codes, side)));

		json_put_number(object, "episodes", (double)sum->episodes / WHOLE);
		json_put_number(object, "downs", (double)sum->downs / WHOLE);
		insert_by_episodes(sides, object);
	}
	MAP_EACH(row, tally->rows)
		insert_by_episodes(causes, row_to_json(row->value));
	map_clear(&tally->rows, free);
	json_put(report, "sides", sides);
	json_put(report, "causes", causes);
}
