// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/fleet.h"

#include "base/hash.h"
#include "base/text.h"
#include "timeline/port_traits.h"

static void fact_list_free(void *value)
{
	free(((fact_list *)value)->items);
	free(value);
}

static void job_step_list_free(void *value)
{
	free(((job_step_list *)value)->items);
	free(value);
}

void fleet_cleanup(struct fleet *fleet)
{
	ARRAY_EACH(link, fleet->links) {
		link_drop_facts(link);
		free(link->host_heard.items);
		free(link->losses.items);
		free(link->causes);
		strain_history_clear(&link->strain);
		free(link->job_changes.items);
		timeline_clear(&link->timeline);
		record_list_clear(&link->incidents);
	}
	free(fleet->links.items);
	free(fleet->events.items);
	free(fleet->other_onsets.items);
	free(fleet->quiet.items);
	free(fleet->hosts_away.items);
	json_decref(fleet->shards_away);
	norms_cleanup(&fleet->norms);
	map_clear(&fleet->switch_work, fact_list_free);
	map_clear(&fleet->job_steps, job_step_list_free);
	map_clear(&fleet->quiet_hosts, free);
	map_clear(&fleet->texts, NULL);
}

struct fact fleet_fact_of(const struct record *record, char **ret_owned)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	CLEANUP(free) char *text = must(json_dumps(object, JSON_LINE | JSON_SORT_KEYS));
	struct fact fact = fact_of(record);

	fact.digest = (int64_t)hash_bytes(0, text, strlen(text));
	if (fact.kind == FACT_INCIDENT)
		fact.texts[FACT_DETAIL] = *ret_owned = TAKE(text);
	if (fact.kind == FACT_JOBS)
		fact.texts[FACT_DETAIL] = *ret_owned = json_dumps(record->jobs.jobs, JSON_LINE);
	if (fact.kind == FACT_PORT)
		fact.texts[FACT_DETAIL] = *ret_owned = port_traits_format(&record->port);
	if (record->type == RECORD_BASELINE) {
		fact.kind = FACT_BASELINE;
		fact.texts[FACT_SERIAL] =
			record->baseline.module ? record->baseline.module->serial : NULL;
		fact.texts[FACT_DETAIL] = *ret_owned = levels_format(&record->baseline);
	}
	/* The database's table of records has this type of its own. */
	if (text_equal(record_type_name(record), "loss"))
		fact.kind = FACT_LOSSY_MINUTE;
	return fact;
}

const char *fleet_text(struct fleet *fleet, const char *text)
{
	return text ? map_obtain(&fleet->texts, text)->key : NULL;
}

size_t fleet_add_link(struct fleet *fleet, const char *host, const char *id)
{
	ARRAY_ADD(fleet->links, { .host = fleet_text(fleet, host), .id = fleet_text(fleet, id) });
	return fleet->links.count - 1;
}

void fleet_add_fact(struct fleet *fleet, size_t index, struct fact fact)
{
	struct fleet_link *link = &fleet->links.items[index];
	/* It is long, and of no use once it is parsed, so it goes with the fact. */
	const char *incident = fact.kind == FACT_INCIDENT ? TAKE(fact.texts[FACT_DETAIL]) : NULL;

	fact_intern(&fact, ARRAY_LAST(link->facts), &fleet->texts);
	if (incident)
		fact.texts[FACT_DETAIL] = must(strdup(incident));
	if (fact.kind != FACT_LOSSY_MINUTE)
		ARRAY_ADD(link->facts, fact);
	else if (!(fact.flags & IS_SUPERSEDED))
		ARRAY_ADD(link->losses, { loss_in_minute(fact.member, fact.time), MINUTE });
}

void link_drop_facts(struct fleet_link *link)
{
	ARRAY_EACH(fact, link->facts)
		if (fact->kind == FACT_INCIDENT)
			free((char *)fact->texts[FACT_DETAIL]);
	ARRAY_CLEAR(link->facts);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct fact *)a)->time, ((const struct fact *)b)->time);
}

void fleet_add_switch_work(struct fleet *fleet, const char *name, int64_t time,
			   struct period period, const char *reason)
{
	fact_list *work = map_obtain_zeroed(&fleet->switch_work, name, sizeof(*work));

	ARRAY_ADD(*work, { .kind = FACT_MAINTENANCE,
			   .flags = period.until ? 0 : IS_END,
			   .time = time,
			   .other_time = period.since,
			   .count = period.until - period.since,
			   .texts[FACT_DETAIL] = fleet_text(fleet, reason) });
	ARRAY_SORT(*work, compare_times);
}

static int compare_links(const void *a, const void *b)
{
	const struct fleet_link *left = a, *right = b;

	return left->host == right->host ? strverscmp(left->id, right->id)
					 : strverscmp(left->host, right->host);
}

static int compare_runs(const void *a, const void *b)
{
	const struct loss_run *left = a, *right = b;

	return COMPARE(loss_minute(&left->loss), loss_minute(&right->loss))
		       ?: period_compare(&left->loss.period, &right->loss.period);
}

static struct down *open_failure(const struct fleet_link *link)
{
	struct down *down = ARRAY_LAST(link->timeline.downs);

	return down && down->open && !down->planned ? down : NULL;
}

bool link_is_lost(const struct fleet_link *link)
{
	return link->timeline.absent && (open_failure(link) || link->timeline.elsewhere);
}

static void hear_host(const struct fleet *fleet, struct fleet_link *link)
{
	const struct fleet_link *other = link;

	while (other > fleet->links.items && other[-1].host == link->host)
		other--;
	for (; other < fleet->links.items + fleet->links.count && other->host == link->host;
	     other++)
		ARRAY_EACH(heard, other->timeline.heard)
			ARRAY_ADD(link->host_heard, *heard);
}

/* A port that is absent makes no records. The outage of a missing one, or the gap of one in another
 * namespace, goes on through the rest of that boot, as far as the host's other links were heard. */
static void prolong_absence(const struct fleet *fleet, struct fleet_link *link)
{
	struct timeline *timeline = &link->timeline;
	struct down *down = open_failure(link);
	struct period rest = { timeline->watched.until, timeline->watched.until };

	if (!link->host_heard.count)
		hear_host(fleet, link);
	ARRAY_EACH(heard, link->host_heard)
		if (period_has(*heard, rest.since))
			rest.until = MAX(rest.until, heard->until);
	if (down)
		rest.until = down->period.until = MAX(down->period.until, rest.until);
	else
		ARRAY_ADD(timeline->gaps, (struct gap){ rest, GAP_ELSEWHERE, 0 });
	timeline->watched.until = rest.until;
}

void fleet_settle(struct fleet *fleet)
{
	ARRAY_SORT(fleet->links, compare_links);
	fleet->watched = (struct period){ NEVER, 0 };
	ARRAY_EACH(link, fleet->links) {
		if (!link->causes)
			link_settle(fleet, link);
		link_drop_facts(link);
		ARRAY_SORT(link->losses, compare_runs);
		fleet->watched.since = MIN(fleet->watched.since, link->timeline.watched.since);
		fleet->watched.until = MAX(fleet->watched.until, link->timeline.watched.until);
	}
	ARRAY_EACH(link, fleet->links)
		if (link_is_lost(link))
			prolong_absence(fleet, link);
	fleet_correlate(fleet);
}

void fleet_find_norms(struct fleet *fleet)
{
	ARRAY_EACH(link, fleet->links) {
		const struct installation *optic = ARRAY_LAST(link->timeline.installations);
		struct levels levels;

		if (link_levels(link, &levels))
			for (int i = 0; i < LEVEL_COUNT; i++)
				norms_count(&fleet->norms, optic->vendor, optic->part, i,
					    levels.of[i], 1);
	}
	norms_settle(&fleet->norms);
}

void fleet_settle_whole(struct fleet *fleet)
{
	fleet_settle(fleet);
	fleet_find_norms(fleet);
}

/* Somebody pulled a working optic, without declaring maintenance. */
static bool down_is_pull(const struct fleet_link *link, const struct down *down)
{
	const struct record *record = cause_of(link, down)->incident;

	if (down->period.until - down->period.since >= PERMANENT)
		return false;
	return record ? text_equal(record->incident.cause, "removal") : down->swapped;
}

static bool down_is_permanent(const struct fleet_link *link, const struct down *down)
{
	return down->period.until - down->period.since >= PERMANENT ||
	       (down->swapped && !down_is_pull(link, down));
}

bool down_is_own_episode(const struct fleet_link *link, const struct down *down)
{
	return down->begins_episode && (!down->of_host || down->of_host < down->count) &&
	       cause_of(link, down)->correlation == ALONE && !down_is_pull(link, down);
}

void stats_add_installation(struct link_stats *stats, const struct fleet_link *link,
			    const struct installation *installation, struct period period)
{
	double hours =
		timeline_hours_up(&link->timeline, period_clip(period, installation->period));
	struct link_stats own = { .up_us = round(hours * HOUR) };

	ARRAY_EACH(down, link->timeline.downs) {
		if (down->echo || installation_of(link, down) != installation ||
		    !period_has(period, down->period.since))
			continue;
		if (down->planned) {
			own.planned += down->count;
			continue;
		}

		if (down->of_host && down->of_host == down->count)
			continue;

		/* Of several inferred downs, only the last can have lasted. */
		int64_t flaps = MAX(down->count - down->of_host - down_is_permanent(link, down), 0);

		own.flaps += flaps;
		own.switch_flaps += cause_of(link, down)->correlation == WITH_SWITCH ? flaps : 0;
		own.failures += down_is_permanent(link, down);
		own.episodes += down->begins_episode;
		own.own_episodes += down_is_own_episode(link, down);
	}
	own.lane_us = own.up_us * installation->lanes;
	own.lane_flaps = installation->lanes ? own.flaps : 0;
	own.lane_episodes = installation->lanes ? own.episodes : 0;
	stats_add(stats, &own);
}

void stats_add(struct link_stats *sum, const struct link_stats *stats)
{
	sum->up_us += stats->up_us;
	sum->lane_us += stats->lane_us;
	sum->hours = (double)(sum->up_us / HOUR);
	sum->lane_hours = (double)(sum->lane_us / HOUR);
	sum->flaps += stats->flaps;
	sum->lane_flaps += stats->lane_flaps;
	sum->lane_episodes += stats->lane_episodes;
	sum->episodes += stats->episodes;
	sum->own_episodes += stats->own_episodes;
	sum->failures += stats->failures;
	sum->planned += stats->planned;
	sum->switch_flaps += stats->switch_flaps;
}

json_t *link_to_json(const struct fleet_link *link)
{
	json_t *object = must(json_object());

	json_put_text(object, "host", link->host);
	json_put_text(object, "port", link->name ?: link->id);
	json_put_text(object, "port_id", link->id);
	if (link->switch_name)
		json_put(object, "neighbour",
			 codec_to_json(&neighbour_schema,
				       &(struct neighbour){ .system = link->switch_name,
							    .port = link->switch_port }));
	return object;
}

json_t *installation_module(const struct installation *installation)
{
	json_t *module = must(json_object());

	json_put_text(module, "vendor", installation->vendor);
	json_put_text(module, "part", installation->part);
	json_put_text(module, "serial", installation->serial);
	json_put_text(module, "firmware", installation->firmware);
	return module;
}

json_t *event_to_json(const struct switch_event *event)
{
	json_t *object = must(json_object());

	json_put_text(object, "kind", "switch");
	json_put_text(object, "switch", event->name);
	json_put_time(object, "first_down", event->time);
	json_put_integer(object, "hosts", (int64_t)event->hosts);
	json_put_integer(object, "links", (int64_t)event->links);
	json_put(object, "summary",
		 event->name
			 ? json_from_format("%zu hosts lost %s together", event->hosts, event->name)
			 : json_from_format("%zu hosts lost a link together; without LLDP, the "
					    "switch is not known",
					    event->hosts));
	return object;
}
