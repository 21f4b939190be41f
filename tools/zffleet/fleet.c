// SPDX-License-Identifier: GPL-2.0-or-later
#include "fleet.h"

#include "base/text.h"

void fleet_cleanup(struct fleet *fleet)
{
	ARRAY_EACH(link, fleet->links) {
		free(link->facts.items);
		free(link->heard.items);
		free(link->gaps.items);
		free(link->in_use.items);
		free(link->stays.items);
		free(link->downs.items);
		free(link->losses.items);
		json_decref(link->incidents);
	}
	free(fleet->links.items);
	free(fleet->events.items);
	json_decref(fleet->texts);
}

static const char *intern(struct fleet *fleet, const char *text)
{
	if (!text)
		return NULL;
	fleet->texts = fleet->texts ?: must(json_object());

	void *entry = json_object_iter_at(fleet->texts, text);

	if (!entry) {
		json_object_set_new_nocheck(fleet->texts, text, json_null());
		entry = json_object_iter_at(fleet->texts, text);
	}
	return json_object_iter_key(entry);
}

size_t fleet_add_link(struct fleet *fleet, const char *host, const char *id)
{
	ARRAY_ADD(fleet->links,
		  (struct link){ .host = intern(fleet, host), .id = intern(fleet, id) });
	return fleet->links.count - 1;
}

void fleet_add_fact(struct fleet *fleet, size_t link, struct fact fact)
{
	const struct fact *last = ARRAY_LAST(fleet->links.items[link].facts);

	/* Most are as in the link's last fact, which is quicker to tell. */
	for (int i = 0; i < FACT_TEXT_COUNT; i++)
		fact.texts[i] = last && text_equal(last->texts[i], fact.texts[i])
					? last->texts[i]
					: intern(fleet, fact.texts[i]);
	ARRAY_ADD(fleet->links.items[link].facts, fact);
}

static int compare_links(const void *a, const void *b)
{
	const struct link *left = a, *right = b;

	return left->host == right->host ? strverscmp(left->id, right->id)
					 : strverscmp(left->host, right->host);
}

void fleet_settle(struct fleet *fleet)
{
	ARRAY_SORT(fleet->links, compare_links);
	fleet->watched = (struct span){ NEVER, 0 };
	ARRAY_EACH(link, fleet->links) {
		link_settle(link);
		fleet->watched.since = MIN(fleet->watched.since, link->watched.since);
		fleet->watched.until = MAX(fleet->watched.until, link->watched.until);
	}
	fleet_find_company(fleet);
}

/* Somebody pulled a working optic, without declaring maintenance. */
static bool down_is_pull(const struct down *down)
{
	if (down->span.until - down->span.since >= PERMANENT)
		return false;
	return down->incident ? text_equal(json_get_text(down->incident, "cause"), "removal")
			      : down->swapped;
}

static bool down_is_permanent(const struct down *down)
{
	return down->span.until - down->span.since >= PERMANENT ||
	       (down->swapped && !down_is_pull(down));
}

bool down_is_own_episode(const struct down *down)
{
	return down->begins_episode && down->company == ALONE && !down_is_pull(down);
}

bool same_optic(const struct stay *a, const struct stay *b)
{
	return a->serial == b->serial && a->part == b->part && a->vendor == b->vendor;
}

void tally_stay(struct tally *tally, const struct link *link, const struct stay *stay,
		struct span span)
{
	struct span both = { MAX(span.since, stay->span.since), MIN(span.until, stay->span.until) };
	struct tally own = {};

	ARRAY_EACH(use, link->in_use)
		own.hours += (double)span_overlap(*use, both) / HOUR;
	ARRAY_EACH(down, link->downs) {
		if (down->echo || link->stays.items + down->stay != stay ||
		    !span_has(span, down->span.since))
			continue;
		if (down->planned) {
			own.planned += down->count;
			continue;
		}

		/* Of several inferred downs, only the last can have lasted. */
		int64_t flaps = down->count - down_is_permanent(down);

		own.flaps += flaps;
		own.switch_flaps += down->company == WITH_SWITCH ? flaps : 0;
		own.failures += down_is_permanent(down);
		own.episodes += down->begins_episode;
		own.own_episodes += down_is_own_episode(down);
	}
	own.lane_hours = own.hours * stay->lanes;
	own.lane_flaps = stay->lanes ? own.flaps : 0;
	own.lane_episodes = stay->lanes ? own.episodes : 0;
	tally_add(tally, &own);
}

void tally_add(struct tally *sum, const struct tally *tally)
{
	sum->hours += tally->hours;
	sum->lane_hours += tally->lane_hours;
	sum->flaps += tally->flaps;
	sum->lane_flaps += tally->lane_flaps;
	sum->lane_episodes += tally->lane_episodes;
	sum->episodes += tally->episodes;
	sum->own_episodes += tally->own_episodes;
	sum->failures += tally->failures;
	sum->planned += tally->planned;
	sum->switch_flaps += tally->switch_flaps;
}

json_t *link_to_json(const struct link *link)
{
	json_t *object = must(json_object());

	json_put_text(object, "host", link->host);
	json_put_text(object, "port", link->name ?: link->id);
	json_put_text(object, "port_id", link->id);
	if (link->switch_name) {
		json_t *neighbour = must(json_object());

		json_put_text(neighbour, "system", link->switch_name);
		json_put_text(neighbour, "port", link->switch_port);
		json_put(object, "neighbour", neighbour);
	}
	return object;
}

json_t *stay_module(const struct stay *stay)
{
	json_t *module = must(json_object());

	json_put_text(module, "vendor", stay->vendor);
	json_put_text(module, "part", stay->part);
	json_put_text(module, "serial", stay->serial);
	json_put_text(module, "firmware", stay->firmware);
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
