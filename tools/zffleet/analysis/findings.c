// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/findings.h"

#include "timeline/review.h"

#define PUSH_DELAY (3 * MINUTE)
/* A minute of the shortest sample_interval. */
#define MOST_STEPS 600

struct fleet_finding {
	int64_t time;
	size_t order;
	json_t *object;
};

struct fleet_review {
	const struct fleet *fleet;
	struct period period;
	bool up_to_now;
	enum answer answer;
	enum trouble trouble;
	int64_t heard_until; /* of the host that is furthest behind, among those excused for it */
	int64_t links, planned, with_excused_losses, without_readings, without_state;
	ARRAY_OF(struct fleet_finding) findings;
	json_t **events; /* the finding of each switch event, borrowed */
	gap_list gaps;	 /* of the host at hand */
};

static json_t *add_finding(struct fleet_review *all, int64_t time, json_t *stolen)
{
	ARRAY_ADD(all->findings, (struct fleet_finding){ time, all->findings.count, stolen });
	return stolen;
}

static json_t *event_finding(struct fleet_review *all, size_t index)
{
	const struct switch_event *event = &all->fleet->events.items[index];

	if (!all->events[index]) {
		all->events[index] = add_finding(all, event->time, event_to_json(event));
		json_put(all->events[index], "ports", json_array());
	}
	return all->events[index];
}

/* What one link's downs came to, alone or in one switch event. */
static void end_downtime(struct fleet_review *all, const struct fleet_link *link,
			 struct downtime *downtime)
{
	const struct down *first = downtime->first;

	if (!first)
		return;

	const struct down_cause *cause = cause_of(link, first);
	const struct record *incident = cause->incident ?: cause_of(link, downtime->last)->incident;
	json_t *object = link_to_json(link);

	json_put_text(object, "port", first->name);
	json_put_time(object, "first_down", first->period.since);
	json_put_time(object, "last_down", downtime->last->period.since);
	json_put_integer(object, "flaps", downtime->flaps);
	json_put_number(object, "down_s", (double)downtime->down_us / SECOND);
	json_put_flag(object, "still_down", downtime->last->open);
	json_put_flag(object, "overdue", !first->count);
	json_put(object, "module", installation_module(installation_of(link, first)));
	if (cause->correlation == WITH_SWITCH) {
		json_array_append_new(json_object_get(event_finding(all, cause->event), "ports"),
				      object);
	} else {
		json_put_text(object, "kind", "link");
		json_put(object, "incident", incident ? record_to_json(incident) : NULL);
		(void)add_finding(all, first->period.since, object);
	}
	*downtime = (struct downtime){};
}

static void find_downs(struct fleet_review *all, const struct fleet_link *link,
		       const struct review *review)
{
	struct downtime own = {}, shared = {};

	ARRAY_EACH(down, link->timeline.downs) {
		const struct down_cause *cause = cause_of(link, down);
		bool by_switch = cause->correlation == WITH_SWITCH;

		if (!review_is_fault(review, down))
			continue;
		if (by_switch && shared.first &&
		    cause_of(link, shared.first)->event != cause->event)
			end_downtime(all, link, &shared);
		downtime_add(by_switch ? &shared : &own, review, down);
	}
	end_downtime(all, link, &own);
	end_downtime(all, link, &shared);
}

static void find_losses(struct fleet_review *all, const struct fleet_link *link,
			struct review *review)
{
	ARRAY_EACH(run, link->losses) {
		int64_t since = run->loss.period.since, length = run->loss.period.until - since;
		int64_t steps = CLAMP((length + run->step / 2) / run->step, 1, MOST_STEPS);
		struct loss loss = run->loss;

		for (int64_t i = 0; i < steps && period_overlap(run->loss.period, all->period);
		     i++) {
			loss.period = (struct period){ since + length * i / steps,
						       since + length * (i + 1) / steps };
			review_add_loss(review, &loss);
		}
	}
	if (!review->lossy_minutes)
		return;

	/* It cannot be said to have come before a down in the same minute. */
	int64_t first = review->first_lossy_minute;
	json_t *object = add_finding(all, first + MINUTE, link_to_json(link));

	json_put_text(object, "kind", "loss");
	json_put_time(object, "first_minute", first);
	json_put_integer(object, "minutes", review->lossy_minutes);
	ARRAY_EACH(incident, link->incidents)
		if (incident_period(*incident).since <= first + 2 * MINUTE &&
		    incident_period(*incident).until >= first - HOUR)
			json_put(object, "incident", record_to_json(*incident));
}

/* It is not counted if it was not there during any of the period. */
static void review_link(struct fleet_review *all, const struct fleet_link *link)
{
	const struct timeline *timeline = &link->timeline;
	CLEANUP(review) struct review review = { timeline, all->period, .member = ALL_MEMBERS };
	struct period covered = timeline->watched;
	bool just_behind = all->up_to_now && covered.until >= all->period.until - PUSH_DELAY;

	if (covered.since > all->period.until || covered.until < all->period.since)
		return;
	if (just_behind && !timeline->absent)
		all->heard_until = MIN(all->heard_until, covered.until);
	if (just_behind || timeline->absent)
		covered.until = NEVER;
	review_begin(&review, covered);
	find_downs(all, link, &review);
	find_losses(all, link, &review);

	enum answer answer = review_end(&review);

	all->answer = MAX(all->answer, answer);
	all->trouble = MAX(all->trouble, review_trouble(&review, &link->strain));
	all->links++;
	all->planned += review.planned_downs;
	all->with_excused_losses += review.has_excused_loss && answer != ANSWER_YES;
	all->without_readings += link->lacks_readings;
	all->without_state += !timeline->state_known;
	/* The ports of a host mostly have the same gaps, give or take a moment. */
	ARRAY_EACH(gap, review.gaps)
		gaps_add(&all->gaps, *gap);
}

static int compare_findings(const void *a, const void *b)
{
	const struct fleet_finding *left = a, *right = b;

	return COMPARE(left->time, right->time) ?: COMPARE(left->order, right->order);
}

/* Returns the hosts with gaps. In `known`, a host that was there has one of its links as value. */
static json_t *review_hosts(struct fleet_review *all, const struct hostlist *hosts,
			    struct map *known)
{
	const struct fleet *fleet = all->fleet;
	json_t *with_gaps = must(json_array());

	MAP_EACH(name, hosts->names)
		(void)map_obtain(known, name->key);
	for (size_t i = 0; i < fleet->links.count;) {
		const char *host = fleet->links.items[i].host;
		const char *asked_for = hostlist_find(hosts, host);

		if (!asked_for) {
			i++;
			continue;
		}

		struct map_entry *entry = map_obtain(known, asked_for);
		int64_t before = all->links;

		for (; i < fleet->links.count && fleet->links.items[i].host == host; i++)
			review_link(all, &fleet->links.items[i]);
		if (all->links > before)
			entry->value = &fleet->links.items[i - 1];
		if (all->gaps.count)
			json_array_append_new(with_gaps,
					      json_pack("{so so}", "host",
							json_from_format("%s", host), "gaps",
							gaps_to_json(&all->gaps)));
		ARRAY_CLEAR(all->gaps);
	}
	ARRAY_EACH(host, fleet->hosts_away)
		map_obtain(known, hostlist_find(hosts, *host) ?: *host)->value = NULL;
	/* The hub may not know all the hosts of a shard. */
	if (fleet->shards_away && !hosts->names.count)
		all->answer = MAX(all->answer, ANSWER_UNKNOWN);
	return with_gaps;
}

static void put_if_any(json_t *object, const char *key, int64_t count)
{
	json_put(object, key, count ? json_integer(count) : NULL);
}

json_t *review_fleet(const struct fleet *fleet, const struct hostlist *hosts, struct period period,
		     bool up_to_now)
{
	CLEANUP(free) json_t **events = must_calloc(fleet->events.count, sizeof(json_t *));
	struct fleet_review all = { fleet, period, up_to_now, .heard_until = NEVER,
				    .events = events };
	struct map known = {};
	json_t *with_gaps = review_hosts(&all, hosts, &known), *missing = must(json_array());
	json_t *findings = must(json_array()), *answer = must(json_object());

	ARRAY_SORT(all.findings, compare_findings);
	ARRAY_EACH(finding, all.findings)
		json_array_append_new(findings, finding->object);
	MAP_EACH(host, known)
		if (!host->value) {
			json_add_text(missing, "%s", host->key);
			all.answer = MAX(all.answer, ANSWER_UNKNOWN);
		}

	json_put_text(answer, "answer", answer_name(all.answer));
	json_put_text(answer, "trouble", code_name(&trouble_codes, all.trouble));
	json_put_time(answer, "since", period.since);
	json_put_time(answer, "until", period.until);
	if (all.heard_until < period.until)
		json_put_time(answer, "heard_until", all.heard_until);
	json_put_integer(answer, "hosts", (int64_t)known.count);
	json_put_integer(answer, "links", all.links);
	put_if_any(answer, "links_with_excused_losses", all.with_excused_losses);
	put_if_any(answer, "links_without_readings", all.without_readings);
	put_if_any(answer, "links_without_state", all.without_state);
	json_put_integer(answer, "planned_downs", all.planned);
	json_put(answer, "findings", findings);
	json_put(answer, "hosts_with_gaps", with_gaps);
	json_put(answer, "hosts_without_data", missing);
	json_put(answer, "shards_away", json_incref(fleet->shards_away));
	free(all.findings.items);
	map_clear(&known, NULL);
	return answer;
}

bool review_has_holes(const json_t *answer)
{
	return !json_get_integer(answer, "links", 0) ||
	       json_array_size(json_object_get(answer, "hosts_with_gaps")) ||
	       json_array_size(json_object_get(answer, "hosts_without_data"));
}
