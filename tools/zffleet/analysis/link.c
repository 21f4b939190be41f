// SPDX-License-Identifier: GPL-2.0-or-later
/* From the facts of one link, in any order, to its timeline, its names and its incidents. */
#include "timeline/walk.h"
#include "zffleet/analysis/fleet.h"

static int compare_facts(const void *a, const void *b)
{
	const struct fact *left = a, *right = b;

	return COMPARE(left->seq, right->seq) ?: COMPARE(left->arrival, right->arrival);
}

static int compare_runs(const void *a, const void *b)
{
	const struct loss_run *left = a, *right = b;

	return COMPARE(loss_minute(&left->loss), loss_minute(&right->loss));
}

/* Exports that overlap have some records twice. */
static bool is_repeat(const struct fleet_link *link, const struct fact *fact)
{
	for (const struct fact *other = fact;
	     other-- > link->facts.items && other->seq == fact->seq;)
		if (other->digest == fact->digest)
			return true;
	return false;
}

static void note_names(struct fleet_link *link, const struct fact *fact)
{
	if (!fact->member || !link->name)
		link->name = fact->texts[FACT_NAME];
	if (fact->texts[FACT_SWITCH]) {
		link->switch_name = fact->texts[FACT_SWITCH];
		link->switch_port = fact->texts[FACT_SWITCH_PORT];
	}
}

/* A later record replaces an earlier one with the same id. */
static void note_incident(struct map *latest, const char *text)
{
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (record_parse(text, strlen(text), &record, &ignored) < 0 ||
	    record->type != RECORD_INCIDENT)
		return;

	struct map_entry *entry = map_obtain(latest, record->incident.id ?: "");

	record_free(entry->value);
	entry->value = TAKE(record);
}

static void attach_incident(struct fleet_link *link, struct record *stolen)
{
	CLEANUP(record_free) struct record *record = stolen;
	const struct timeline *timeline = &link->timeline;
	struct period period = incident_period(record);

	if (record->incident.planned || timeline_excuse_incident(timeline, record))
		return;
	/* An open one is told only once a minute. */
	period.until += record->incident.closed ? SECOND : EPISODE_GAP;
	for (size_t i = ARRAY_COUNT_WHILE(down, timeline->downs,
					  down->period.since < period.since - SECOND);
	     i < timeline->downs.count && timeline->downs.items[i].period.since <= period.until;
	     i++)
		link->causes[i].incident = record;
	record_list_add(&link->incidents, TAKE(record));
}

void link_settle(struct fleet_link *link)
{
	struct timeline *timeline = &link->timeline;
	struct period *watched = &timeline->watched;
	struct map incidents = {};
	struct timeline_walk walk;

	*watched = (struct period){ NEVER, 0 };
	ARRAY_EACH(heard, timeline->heard)
		*watched = (struct period){ MIN(watched->since, heard->since),
					    MAX(watched->until, heard->until) };
	watched->since = MIN(watched->since, watched->until);

	ARRAY_SORT(link->losses, compare_runs);
	ARRAY_SORT(link->facts, compare_facts);
	ARRAY_EACH(fact, link->facts)
		if (!is_repeat(link, fact))
			timeline_book(timeline, fact);
	walk_begin(&walk, timeline);
	ARRAY_EACH(fact, link->facts) {
		if (is_repeat(link, fact))
			continue;
		walk_step(&walk, fact);
		note_names(link, fact);
		if (fact->kind == FACT_INCIDENT)
			note_incident(&incidents, fact->texts[FACT_DETAIL] ?: "");
		if (fact->kind == FACT_JOBS)
			ARRAY_ADD(link->job_changes,
				  { fact->time, fact->member, fact->texts[FACT_DETAIL] ?: "[]" });
		if (fact->kind == FACT_VERIFIED)
			link->verified_at = fact->time;
	}
	walk_end(&walk);
	ARRAY_CLEAR(link->facts);

	link->causes = must_calloc(timeline->downs.count, sizeof(*link->causes));
	MAP_EACH(incident, incidents)
		attach_incident(link, incident->value);
	map_clear(&incidents, NULL);
}
