// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>

#include "base/timestamp.h"
#include "cli/field.h"
#include "cli/table.h"
#include "cli/words.h"
#include "zffleet/analysis/optic_history.h"
#include "zffleet/commands/load.h"

#define INCIDENTS_SHOWN 10

static const char *const fault_names[] = { "none", "optic", "port", "both", "unknown" };

static const char *blame_words(struct blame blame, const struct suspicion *suspicion)
{
	enum optic_fault fault = optic_fault_of(blame, suspicion);

	if (fault != blame_fault(blame))
		return fault == BLAME_OPTIC ? "The optic is at fault, by the evidence below. "
					      "Replace it and return it."
					    : "Can't tell yet: it has had no episode of its own, "
					      "but the evidence "
					      "below may be its fault.";
	if (fault == BLAME_NONE)
		return "It has had no fault of its own.";
	if (fault == BLAME_OPTIC)
		return blame.troubled_links > 1
			       ? "The fault followed the optic: it flapped in more than one port, "
				 "and no other optic did there. Return it."
			       : "The fault left with the optic: its port has been fine with "
				 "another. "
				 "Test it elsewhere before you return it, since a swap also "
				 "reseats "
				 "the fiber.";
	if (fault == BLAME_PORT && blame.swapped_in_vain)
		return "The fault stayed with the port: replacing this optic did not help. Keep it "
		       "as a spare.";
	if (fault == BLAME_PORT)
		return "The fault stayed with the port: another optic flapped there too. Look at "
		       "the "
		       "fiber, the NIC and the far end.";
	if (fault == BLAME_BOTH)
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

static void put_stats(json_t *object, const struct link_stats *stats)
{
	json_put_number(object, "hours_up", round_significant(stats->hours, 6));
	json_put_integer(object, "flaps", stats->flaps);
	json_put_integer(object, "failures", stats->failures);
	json_put_integer(object, "episodes", stats->own_episodes);
}

static json_t *installation_to_json(const struct fleet_link *link,
				    const struct installation *installation, struct link_stats *sum)
{
	json_t *object = link_to_json(link);
	struct link_stats stats = {};

	stats_add_installation(&stats, link, installation, (struct period){ 0, NEVER });
	stats_add(sum, &stats);
	json_put_time(object, "since", installation->period.since);
	json_put_time(object, "until", installation->period.until);
	json_put_text(object, "serial", installation->serial);
	json_put_text(object, "firmware", installation->firmware);
	put_stats(object, &stats);
	return object;
}

static void add_incidents(json_t *list, const struct placing *placing)
{
	ARRAY_EACH(incident, placing->link->incidents)
		if (installation_at(placing->link, record_since(*incident)) ==
		    placing->installation)
			json_array_append_new(list, record_to_json(*incident));
}

/* As "zfctl optic" has them. */
static json_t *firmware_of(struct optic_history history)
{
	json_t *versions = must(json_array());
	const char *last = NULL;

	for (size_t i = 0; i < history.count; i++) {
		const struct installation *installation = history.items[i].installation;

		if (!installation->firmware || installation->firmware == last)
			continue;

		json_t *entry = must(json_object());

		json_put_text(entry, "version", installation->firmware);
		json_put_time(entry, "since", installation->period.since);
		json_array_append_new(versions, entry);
		last = installation->firmware;
	}
	return versions;
}

static json_t *evidence_of(const struct suspicion *suspicion)
{
	const struct record *record = suspicion->incident;
	json_t *evidence = must(json_array());

	if (record)
		json_add_text(evidence, "the verdict of %s is %s",
			      timestamp_local(record_since(record), "%F").text,
			      record->incident.summary ?: "that it may be the optic");
	if (suspicion->weakness.metric)
		json_add_text(evidence, "%s", weakness_words(&suspicion->weakness).text);
	if (suspicion->warning)
		json_add_text(evidence, "its port has a warning: %s", suspicion->warning);
	return evidence;
}

static json_t *history_to_json(const struct fleet *fleet, struct optic_history history)
{
	struct suspicion suspicion = optic_suspicion(fleet, history, ALWAYS);
	json_t *optic = installation_module(history.items[history.count - 1].installation);
	json_t *stays = must(json_array()), *others = must(json_array()),
	       *incidents = must(json_array());
	struct link_stats sum = {}, unused = {};
	struct blame blame = optic_blame(history);

	json_put_time(optic, "first_seen", history.items[0].installation->period.since);
	json_put_time(optic, "last_seen",
		      history.items[history.count - 1].installation->period.until);
	for (size_t i = 0; i < history.count; i++) {
		const struct placing *placing = &history.items[i];
		size_t first = 0;

		json_array_append_new(
			stays, installation_to_json(placing->link, placing->installation, &sum));
		add_incidents(incidents, placing);
		while (history.items[first].link != placing->link)
			first++;
		ARRAY_EACH(installation, placing->link->timeline.installations)
			if (first == i && !same_optic(installation, placing->installation))
				json_array_append_new(
					others,
					installation_to_json(placing->link, installation, &unused));
	}
	json_put(optic, "firmware_history", firmware_of(history));
	put_stats(optic, &sum);
	json_put_integer(optic, "incidents", (int64_t)json_array_size(incidents));
	json_put_text(optic, "fault", fault_names[optic_fault_of(blame, &suspicion)]);
	json_put_text(optic, "summary", blame_words(blame, &suspicion));
	json_put(optic, "evidence", evidence_of(&suspicion));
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
		const json_t *installation = json_array_get(stays, i);
		struct libscols_line *row = table_row(table);
		int64_t episodes = json_get_integer(installation, "episodes", 0);

		table_cell(row, COLOUR_NONE, "%s", json_get_text(installation, "host") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", json_get_text(installation, "port") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", time_at(installation, "since", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s", time_at(installation, "until", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s", json_get_text(installation, key) ?: "-");
		table_cell(row, COLOUR_NONE, "%.1f", json_get_number(installation, "hours_up"));
		table_cell(row, episodes ? COLOUR_RED : COLOUR_NONE, "%" PRId64, episodes);
		table_cell(row, COLOUR_NONE, "%" PRId64,
			   json_get_integer(installation, "flaps", 0));
		table_cell(row, COLOUR_NONE, "%" PRId64,
			   json_get_integer(installation, "failures", 0));
	}
	table_print(table);
}

static void print_optic(const json_t *optic)
{
	const json_t *incidents = json_object_get(optic, "incident_records");
	size_t count = json_array_size(incidents);

	report_text("Optic", identity_words(optic).text);
	report_text("Optic or port?", json_get_text(optic, "summary"));
	report_list("Evidence", json_object_get(optic, "evidence"));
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
	CLEANUP(optic_index) struct optic_index index = {};
	const char *serial = invocation->operands[0];
	FLEET(fleet);
	int r = load_scope(invocation, invocation->operands + 1,
			   &(struct fleet_scope){ NEED_OPTIC, ALWAYS, .serial = serial }, &fleet);

	if (r < 0)
		return r;
	optic_index_build(&index, &fleet);

	/* Two vendors may use the same serial number. */
	ARRAY_EACH(placing, index.placings)
		if (strcasecmp(placing->installation->serial, serial) == 0 &&
		    optic_history_of(&index, placing->installation).items == placing)
			json_array_append_new(
				optics,
				history_to_json(&fleet,
						optic_history_of(&index, placing->installation)));
	if (!json_array_size(optics))
		return error_set(&invocation->error, -ENOENT,
				 "no optic with serial \"%s\" has been seen", serial);

	CLEANUP(json_decref) json_t *answer = json_pack("{sO}", "optics", optics);

	json_put(answer, "shards_away", json_incref(fleet.shards_away));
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
