// SPDX-License-Identifier: GPL-2.0-or-later
/* From the facts of one link, in any order, to its timeline, its names and its incidents. */
#include "timeline/walk.h"
#include "zffleet/analysis/fleet.h"

#define ID_KEY "\"id\":\""

static int compare_facts(const void *a, const void *b)
{
	const struct fact *left = a, *right = b;

	return COMPARE(left->seq, right->seq) ?: COMPARE(left->arrival, right->arrival);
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

/* A later record replaces an earlier one with the same id, which is then never parsed. The keys are
 * sorted, so the incident's own id comes before those of its jobs. */
static void note_incident(struct map *latest, const char *text)
{
	const char *id = strstr(text, ID_KEY);
	CLEANUP(free)
	char *key = must(id ? strndup(id, strlen(ID_KEY) + strcspn(id + strlen(ID_KEY), "\""))
			    : strdup(""));

	map_obtain(latest, key)->value = (void *)text;
}

static void attach_incident(struct fleet_link *link, const char *text)
{
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (record_parse(text, strlen(text), &record, &ignored) < 0 ||
	    record->type != RECORD_INCIDENT)
		return;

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

/* Those maintenances of a switch that begin while the link is known to lead there. */
static void book_switch(const struct fleet *fleet, struct fleet_link *link, const char *name,
			struct period wired)
{
	const fact_list *work = map_get(&fleet->switch_work, name);
	CLEANUP(timeline) struct timeline of_switch = {};

	if (!work)
		return;
	ARRAY_EACH(fact, *work)
		timeline_book(&of_switch, fact);

	const struct member_history *all = timeline_member(&of_switch, 0);
	struct member_history *own = timeline_member(&link->timeline, 0);

	ARRAY_EACH(booked, all->maintenances)
		if (booked->since >= wired.since && booked->since < wired.until)
			ARRAY_ADD(own->maintenances, *booked);
}

/* After the port's own, so that what ends those does not end these. */
static void book_switches(const struct fleet *fleet, struct fleet_link *link)
{
	const char *name = NULL;
	int64_t since = 0;

	ARRAY_EACH(fact, link->facts) {
		const char *next = fact->kind == FACT_JOBS ? NULL : fact->texts[FACT_SWITCH];

		if (next && name && next != name) {
			book_switch(fleet, link, name, (struct period){ since, fact->time });
			since = fact->time;
		}
		name = next ?: name;
	}
	book_switch(fleet, link, name, (struct period){ since, NEVER });
}

bool link_levels(const struct fleet_link *link, struct levels *ret)
{
	const struct installation *optic = ARRAY_LAST(link->timeline.installations);

	if (!link->baseline || !optic || !optic->part || optic->removed_at ||
	    optic->serial != link->baseline_serial)
		return false;
	*ret = levels_parse(link->baseline);
	return true;
}

struct weakness link_weakness(const struct fleet *fleet, const struct fleet_link *link)
{
	const struct installation *optic = ARRAY_LAST(link->timeline.installations);
	struct levels levels;

	return optic && link_levels(link, &levels)
		       ? norms_judge(&fleet->norms, optic->vendor, optic->part, &levels)
		       : (struct weakness){};
}

void link_settle(const struct fleet *fleet, struct fleet_link *link)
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

	ARRAY_SORT(link->facts, compare_facts);
	ARRAY_EACH(fact, link->facts)
		if (!is_repeat(link, fact))
			timeline_book(timeline, fact);
	book_switches(fleet, link);
	walk_begin(&walk, timeline);
	ARRAY_EACH(fact, link->facts) {
		if (is_repeat(link, fact))
			continue;
		/* A database keeps these apart, so nothing else may rest on them. */
		if (fact->kind == FACT_JOBS) {
			ARRAY_ADD(link->job_changes,
				  { fact->time, fact->member, fact->texts[FACT_DETAIL] ?: "[]" });
			continue;
		}
		walk_step(&walk, fact);
		note_names(link, fact);
		strain_history_note(&link->strain, fact);
		if (fact->kind == FACT_INCIDENT)
			note_incident(&incidents, fact->texts[FACT_DETAIL] ?: "");
		if (fact->kind == FACT_BASELINE && !fact->member) {
			link->baseline = fact->texts[FACT_DETAIL];
			link->baseline_serial = fact->texts[FACT_SERIAL];
		}
		if (fact->kind == FACT_VERIFIED)
			link->verified_at = fact->time;
	}
	walk_end(&walk);
	strain_history_settle(&link->strain, timeline);

	link->causes = must_calloc(timeline->downs.count, sizeof(*link->causes));
	MAP_EACH(incident, incidents)
		attach_incident(link, incident->value);
	map_clear(&incidents, NULL);
}
