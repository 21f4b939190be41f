// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "cli/field.h"
#include "cli/table.h"
#include "cli/words.h"
#include "life.h"
#include "source.h"

#define INCIDENTS_SHOWN 10

static const char *blame_words(struct blame blame)
{
	const char *side = blame_side(blame);

	if (text_equal(side, "none"))
		return "It has had no fault of its own.";
	if (text_equal(side, "optic"))
		return blame.troubled_links > 1
			       ? "The fault followed the optic: it flapped in more than one port, "
				 "and no other optic did there. Return it."
			       : "The fault left with the optic: its port has been fine with "
				 "another. "
				 "Test it elsewhere before you return it, since a swap also "
				 "reseats "
				 "the fiber.";
	if (text_equal(side, "port"))
		return "The fault stayed with the port: another optic flapped there too. Look at "
		       "the "
		       "fiber, the NIC and the far end.";
	if (text_equal(side, "both"))
		return "It flapped in more than one port, and in one of them so did another optic. "
		       "Suspect both.";
	if (blame.troubled_links > 1)
		return "Can't tell: it flapped in several ports, but so did other optics there.";
	return blame.fine_elsewhere
		       ? "Can't tell: it flapped in one port and was fine in another, and no other "
			 "optic has flapped in the first. The fiber may have been dirty."
		       : "Can't tell yet: it flapped in one port only. Swap it with a good one, "
			 "and "
			 "see where the next flap is.";
}

static void put_tally(json_t *object, const struct tally *tally)
{
	json_put_number(object, "hours_up", round_significant(tally->hours, 6));
	json_put_integer(object, "flaps", tally->flaps);
	json_put_integer(object, "failures", tally->failures);
	json_put_integer(object, "episodes", tally->own_episodes);
}

static json_t *stay_to_json(const struct link *link, const struct stay *stay, struct tally *sum)
{
	json_t *object = link_to_json(link);
	struct tally tally = {};

	tally_stay(&tally, link, stay, (struct span){ 0, NEVER });
	tally_add(sum, &tally);
	json_put_time(object, "since", stay->span.since);
	json_put_time(object, "until", stay->span.until);
	json_put_text(object, "serial", stay->serial);
	json_put_text(object, "firmware", stay->firmware);
	put_tally(object, &tally);
	return object;
}

static void add_incidents(json_t *list, const struct placing *placing)
{
	json_t *incident;
	const char *id;

	json_object_foreach(placing->link->incidents, id, incident)
		if (span_has(placing->stay->span, json_get_time(incident, "since", 0)))
			json_array_append(list, incident);
}

/* As "zfctl optic" has them. */
static json_t *firmware_of(struct life life)
{
	json_t *versions = must(json_array());
	const char *last = NULL;

	for (size_t i = 0; i < life.count; i++) {
		const struct stay *stay = life.items[i].stay;

		if (!stay->firmware || stay->firmware == last)
			continue;

		json_t *entry = must(json_object());

		json_put_text(entry, "version", stay->firmware);
		json_put_time(entry, "since", stay->span.since);
		json_array_append_new(versions, entry);
		last = stay->firmware;
	}
	return versions;
}

static json_t *life_to_json(struct life life)
{
	json_t *optic = stay_module(life.items[life.count - 1].stay);
	json_t *stays = must(json_array()), *others = must(json_array()),
	       *incidents = must(json_array());
	struct tally sum = {}, unused = {};
	struct blame blame = life_blame(life);

	json_put_time(optic, "first_seen", life.items[0].stay->span.since);
	json_put_time(optic, "last_seen", life.items[life.count - 1].stay->span.until);
	for (size_t i = 0; i < life.count; i++) {
		const struct placing *placing = &life.items[i];
		size_t first = 0;

		json_array_append_new(stays, stay_to_json(placing->link, placing->stay, &sum));
		add_incidents(incidents, placing);
		while (life.items[first].link != placing->link)
			first++;
		ARRAY_EACH(stay, placing->link->stays)
			if (first == i && !same_optic(stay, placing->stay))
				json_array_append_new(others,
						      stay_to_json(placing->link, stay, &unused));
	}
	json_put(optic, "firmware_history", firmware_of(life));
	put_tally(optic, &sum);
	json_put_integer(optic, "incidents", (int64_t)json_array_size(incidents));
	json_put_text(optic, "fault", blame_side(blame));
	json_put_text(optic, "summary", blame_words(blame));
	json_put(optic, "stays", stays);
	json_put(optic, "other_optics", others);
	json_put(optic, "incident_records", incidents);
	return optic;
}

static void print_stays(const char *caption, const json_t *stays, const char *heading,
			const char *key)
{
	if (!json_array_size(stays))
		return;

	struct libscols_table *table = table_new(
		(const char *const[]){ "HOST", "PORT", "FROM", "UNTIL", heading, ">HOURS UP",
				       ">EPISODES", ">FLAPS", ">FAILURES", NULL });

	printf("\n%s\n", caption);
	for (size_t i = 0; i < json_array_size(stays); i++) {
		const json_t *stay = json_array_get(stays, i);
		struct libscols_line *row = table_row(table);
		int64_t episodes = json_get_integer(stay, "episodes", 0);

		table_cell(row, COLOUR_NONE, "%s", json_get_text(stay, "host") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", json_get_text(stay, "port") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", time_at(stay, "since", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s", time_at(stay, "until", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s", json_get_text(stay, key) ?: "-");
		table_cell(row, COLOUR_NONE, "%.1f", json_get_number(stay, "hours_up"));
		table_cell(row, episodes ? COLOUR_RED : COLOUR_NONE, "%" PRId64, episodes);
		table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(stay, "flaps", 0));
		table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(stay, "failures", 0));
	}
	table_print(table);
}

static void print_optic(const json_t *optic)
{
	const json_t *incidents = json_object_get(optic, "incident_records");
	size_t count = json_array_size(incidents);

	report_text("Optic", identity_words(optic).text);
	report_text("Optic or port?", json_get_text(optic, "summary"));
	print_stays("Where it has been:", json_object_get(optic, "stays"), "FIRMWARE", "firmware");
	print_stays("Other optics in those ports:", json_object_get(optic, "other_optics"),
		    "SERIAL", "serial");
	if (count)
		printf("\n%s:\n",
		       count > INCIDENTS_SHOWN ? "Its latest incidents" : "Its incidents");
	for (size_t i = count - MIN(count, INCIDENTS_SHOWN); i < count; i++) {
		const json_t *incident = json_array_get(incidents, i);

		report_wrapped(time_at(incident, "since", "%F %T").text, "%s %s: %s (%s)",
			       text_at(incident, "host", "?").text,
			       text_at(incident, "port", "?").text, verdict_words(incident).text,
			       incident_extent(incident).text);
	}
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *optics = must(json_array());
	CLEANUP(lives) struct lives lives = {};
	const char *serial = invocation->operands[0];
	FLEET(fleet);
	int r = source_load(invocation, invocation->operands + 1, NULL, &fleet);

	if (r < 0)
		return r;
	lives_gather(&lives, &fleet);

	/* Two vendors may use the same serial number. */
	ARRAY_EACH(placing, lives.placings)
		if (strcasecmp(placing->stay->serial, serial) == 0 &&
		    life_of(&lives, placing->stay).items == placing)
			json_array_append_new(optics, life_to_json(life_of(&lives, placing->stay)));
	if (!json_array_size(optics))
		return error_set(&invocation->error, -ENOENT,
				 "no optic with serial \"%s\" has been seen", serial);

	CLEANUP(json_decref) json_t *answer = json_pack("{sO}", "optics", optics);

	if (invocation->json)
		json_print_line(answer, stdout);
	for (size_t i = 0; !invocation->json && i < json_array_size(optics); i++) {
		fputs(i ? "\n" : "", stdout);
		print_optic(json_array_get(optics, i));
	}
	return 0;
}

const struct command optic_command = {
	.name = "optic",
	.synopsis = "SERIAL " SOURCE_SYNOPSIS,
	.summary = "Tell an optic's life across hosts, and whether the fault followed it",
	.help = SOURCE_HELP "\nExample: zffleet optic ZF0000042 --db zeroflap\n",
	.fewest_operands = 1,
	.most_operands = INT_MAX,
	.run = run,
};
