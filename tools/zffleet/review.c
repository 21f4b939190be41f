// SPDX-License-Identifier: GPL-2.0-or-later
#include "review.h"

#include "base/text.h"
#include "hostlist.h"

#define PUSH_DELAY (3 * MINUTE)
#define MAX_GAPS 20

struct finding {
	int64_t time;
	size_t order;
	json_t *object;
};

struct review {
	const struct fleet *fleet;
	struct span span;
	bool up_to_now;
	int64_t heard_until; /* of the host that is furthest behind, among those excused for it */
	int64_t planned;
	ARRAY_OF(struct finding) findings;
	json_t **events; /* the finding of each switch event, borrowed */
	json_t *gaps;	 /* of the host at hand */
};

/* What one link's downs came to, alone or in one switch event. */
struct fault {
	const struct down *first, *last;
	int64_t flaps, down_us, down_until;
};

static void add_gap(struct review *review, struct span span, const char *why)
{
	size_t count = json_array_size(review->gaps);

	if (!span_overlap(span, review->span) || count == MAX_GAPS)
		return;
	span = (struct span){ MAX(span.since, review->span.since),
			      MIN(span.until, review->span.until) };

	/* The ports of a host mostly have the same gaps, give or take a moment. */
	for (size_t i = 0; i < count; i++) {
		json_t *gap = json_array_get(review->gaps, i);
		struct span known = { json_get_time(gap, "since", 0),
				      json_get_time(gap, "until", 0) };

		if (span_overlap(known, span) && text_equal(json_get_text(gap, "why"), why)) {
			json_put_time(gap, "since", MIN(known.since, span.since));
			json_put_time(gap, "until", MAX(known.until, span.until));
			return;
		}
	}

	json_t *gap = must(json_object());

	json_put_time(gap, "since", span.since);
	json_put_time(gap, "until", span.until);
	json_put_text(gap, "why", why);
	json_array_append_new(review->gaps, gap);
}

static json_t *add_finding(struct review *review, int64_t time, json_t *stolen)
{
	ARRAY_ADD(review->findings, (struct finding){ time, review->findings.count, stolen });
	return stolen;
}

static json_t *event_finding(struct review *review, size_t index)
{
	const struct switch_event *event = &review->fleet->events.items[index];

	if (!review->events[index]) {
		review->events[index] = add_finding(review, event->time, event_to_json(event));
		json_put(review->events[index], "ports", json_array());
	}
	return review->events[index];
}

static void end_fault(struct review *review, const struct link *link, struct fault *fault)
{
	if (!fault->first)
		return;

	const struct down *first = fault->first;
	json_t *object = link_to_json(link);

	json_put_text(object, "port", first->name);
	json_put_time(object, "first_down", first->span.since);
	json_put_time(object, "last_down", fault->last->span.since);
	json_put_integer(object, "flaps", fault->flaps);
	json_put_number(object, "down_s", (double)fault->down_us / SECOND);
	json_put_flag(object, "still_down", fault->last->open);
	json_put(object, "module", stay_module(&link->stays.items[first->stay]));
	if (first->company == WITH_SWITCH) {
		json_array_append_new(json_object_get(event_finding(review, first->event), "ports"),
				      object);
	} else {
		json_put_text(object, "kind", "link");
		json_put(object, "incident", json_incref(first->incident ?: fault->last->incident));
		(void)add_finding(review, first->span.since, object);
	}
	*fault = (struct fault){};
}

static void add_to_fault(struct fault *fault, const struct down *down, struct span span)
{
	struct span fresh = { MAX(down->span.since, fault->down_until), down->span.until };

	fault->first = fault->first ?: down;
	fault->last = down;
	fault->flaps += !down->echo && span_has(span, down->span.since) ? down->count : 0;
	fault->down_us += span_overlap(fresh, span);
	fault->down_until = MAX(fault->down_until, down->span.until);
}

static void review_downs(struct review *review, const struct link *link)
{
	struct fault own = {}, shared = {};
	struct span span = review->span;

	ARRAY_EACH(down, link->downs) {
		bool within = down->earliest >= span.since && down->span.since <= span.until;

		if (down->planned) {
			review->planned += within ? down->count : 0;
		} else if (!within && !span_overlap(down->span, span)) {
			add_gap(review, (struct span){ down->earliest, down->span.since },
				"a link went down at a time that is not known");
		} else if (down->company != WITH_SWITCH) {
			add_to_fault(&own, down, span);
		} else {
			if (shared.first && shared.first->event != down->event)
				end_fault(review, link, &shared);
			add_to_fault(&shared, down, span);
		}
	}
	end_fault(review, link, &own);
	end_fault(review, link, &shared);
}

static void review_losses(struct review *review, const struct link *link)
{
	int64_t first = NEVER, minutes = 0;

	ARRAY_EACH(minute, link->losses)
		if (span_overlap((struct span){ *minute, *minute + MINUTE }, review->span)) {
			first = MIN(first, *minute);
			minutes++;
		}
	if (!minutes)
		return;

	/* It cannot be said to have come before a down in the same minute. */
	json_t *object = add_finding(review, first + MINUTE, link_to_json(link)), *incident;
	const char *id;

	json_put_text(object, "kind", "loss");
	json_put_time(object, "first_minute", first);
	json_put_integer(object, "minutes", minutes);
	json_object_foreach(link->incidents, id, incident)
		if (json_get_time(incident, "since", NEVER) <= first + 2 * MINUTE &&
		    json_get_time(incident, "until", 0) >= first - HOUR)
			json_put(object, "incident", json_incref(incident));
}

/* False if the link was not there during any of the span. */
static bool review_link(struct review *review, const struct link *link)
{
	int64_t heard = link->watched.until;
	bool just_behind = review->up_to_now && heard >= review->span.until - PUSH_DELAY;

	if (link->watched.since > review->span.until || heard < review->span.since)
		return false;
	add_gap(review, (struct span){ 0, link->watched.since }, "the records begin later");
	ARRAY_EACH(gap, link->gaps)
		add_gap(review, gap->span, gap->why);
	if (just_behind && !link->absent)
		review->heard_until = MIN(review->heard_until, heard);
	else if (!link->absent)
		add_gap(review, (struct span){ heard, NEVER }, "the records end earlier");
	review_downs(review, link);
	review_losses(review, link);
	return true;
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;

	return COMPARE(left->time, right->time) ?: COMPARE(left->order, right->order);
}

static json_t *hosts_without(json_t *hosts, const json_t *seen)
{
	json_t *missing = must(json_array()), *unused;
	const char *host;

	json_object_foreach(hosts, host, unused)
		if (!json_object_get(seen, host))
			json_add_text(missing, "%s", host);
	return missing;
}

json_t *review_fleet(const struct fleet *fleet, json_t *hosts, struct span span, bool up_to_now)
{
	CLEANUP(free) json_t **events = must_calloc(fleet->events.count, sizeof(json_t *));
	CLEANUP(json_decref) json_t *seen = must(json_object());
	CLEANUP(json_decref) json_t *known = hostlist_names(hosts);
	struct review review = { fleet, span, up_to_now, NEVER, .events = events };
	json_t *gaps = must(json_array()), *findings = must(json_array());
	int64_t links = 0;

	for (size_t i = 0; i < fleet->links.count;) {
		const char *host = fleet->links.items[i].host;
		const char *name = hosts ? hostlist_find(hosts, host) ?: host : host;
		CLEANUP(json_decref) json_t *own_gaps = review.gaps = must(json_array());
		int64_t before = links;

		for (; i < fleet->links.count && fleet->links.items[i].host == host; i++)
			links += review_link(&review, &fleet->links.items[i]);
		json_put_flag(known, name, true);
		json_put_flag(seen, name, links > before);
		if (json_array_size(own_gaps))
			json_array_append_new(gaps, json_pack("{so sO}", "host",
							      json_from_format("%s", host), "gaps",
							      own_gaps));
	}
	ARRAY_SORT(review.findings, compare_findings);
	ARRAY_EACH(finding, review.findings)
		json_array_append_new(findings, finding->object);
	free(review.findings.items);

	json_t *missing = hosts_without(known, seen), *answer = must(json_object());

	json_put_text(answer, "answer",
		      json_array_size(findings)				  ? "yes"
		      : json_array_size(gaps) || json_array_size(missing) ? "unknown"
									  : "no");
	json_put_time(answer, "since", span.since);
	json_put_time(answer, "until", span.until);
	if (review.heard_until < span.until)
		json_put_time(answer, "heard_until", review.heard_until);
	json_put_integer(answer, "hosts", (int64_t)json_object_size(known));
	json_put_integer(answer, "links", links);
	json_put_integer(answer, "planned_downs", review.planned);
	json_put(answer, "findings", findings);
	json_put(answer, "hosts_with_gaps", gaps);
	json_put(answer, "hosts_without_data", missing);
	return answer;
}
