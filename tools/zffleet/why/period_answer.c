// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/timestamp.h"
#include "cli/command.h"
#include "zffleet/analysis/findings.h"
#include "zffleet/why/answer.h"

/* A link that was down for this share of a period has slowed it. */
#define SLOWING_SHARE 0.05
/* Collective libraries give up on a peer after about this. */
#define KILLING_TIME (30 * SECOND)
#define MOST_EARLIER 20
#define ONSET_SLACK MINUTE

json_t *answer_list(json_t *answer, const char *key)
{
	if (!json_object_get(answer, key))
		json_put(answer, key, json_array());
	return json_object_get(answer, key);
}

bool link_is_asked_for(const struct fleet *fleet, const struct fleet_link *link,
		       const struct hostlist *hosts, struct period period)
{
	const struct fleet_link *end = fleet->links.items + fleet->links.count, *other = link;

	if (!hostlist_find(hosts, link->host))
		return false;
	if (link_had_job(link, period))
		return true;
	while (other > fleet->links.items && other[-1].host == link->host)
		other--;
	for (; other < end && other->host == link->host; other++)
		if (link_had_job(other, period))
			return false;
	return true;
}

static void accuse_if_down(suspect_list *suspects, const struct fleet_link *link,
			   struct slow_question question)
{
	struct review review = { &link->timeline, question.period, .member = ALL_MEMBERS };
	struct downtime downtime = {};

	ARRAY_EACH(down, link->timeline.downs)
		if (review_is_fault(&review, down))
			downtime_add(&downtime, &review, down);

	double share =
		(double)downtime.down_us / (double)(question.period.until - question.period.since);
	int64_t since = downtime.first ? downtime.first->period.since : 0;

	if (question.onset.until
		    ? share < SLOWING_SHARE || since > question.onset.until + ONSET_SLACK ||
			      since < question.onset.since - ONSET_SLACK
		    : share < SLOWING_SHARE && downtime.down_us < KILLING_TIME)
		return;
	if (!downtime.first || suspects->count >= MOST_SUSPECTS_KEPT)
		return;

	struct suspect *suspect = suspect_of_link(suspects, link, since);

	suspect->score += 0.5 + 4 * sqrt(share);
	json_add_text(suspect->evidence, "%s was down for %s of this time, from %s%s",
		      suspect_words(suspect).text, duration_format(downtime.down_us).text,
		      timestamp_local(since, "%F %T").text,
		      likeliest_words(cause_of(link, downtime.first)->incident).text);
}

/* Returns what the strain of the links comes to. */
static enum trouble add_slowness(json_t *answer, const struct fleet *fleet,
				 const struct hostlist *hosts, struct slow_question question,
				 suspect_list *suspects)
{
	ARRAY_OF(struct slow_link) links = {};
	struct period period = question.period;

	ARRAY_EACH(link, fleet->links) {
		const struct timeline *timeline = &link->timeline;

		if (timeline->watched.since > period.until ||
		    timeline->watched.until < period.since ||
		    !link_is_asked_for(fleet, link, hosts, period))
			continue;
		ARRAY_ADD(links, { link->host, link->name ?: link->id, link->switch_name,
				   installation_at(link, period.until)->part, &link->strain,
				   !link->lacks_readings &&
					   link->strain_since <=
						   MAX(period.since, timeline->watched.since),
				   link });
		accuse_if_down(suspects, link, question);
	}

	slow_findings findings = slowness_find(links.items, links.count, question);
	enum trouble trouble = slow_findings_trouble(&findings);
	int64_t unmetered = 0;

	ARRAY_EACH(link, links)
		unmetered += !link->has_readings;
	ARRAY_EACH(finding, findings) {
		if (finding->scope != SCOPE_OF_LINK || !finding->is_decisive ||
		    suspects->count >= MOST_SUSPECTS_KEPT)
			continue;

		struct suspect *suspect =
			suspect_of_link(suspects, finding->link->owner, period.until);

		/* A link that a sick one holds up has several signs of that, which are all one. */
		suspect->score = strain_table[finding->kind].is_traffic
					 ? fmax(suspect->score, finding->score)
					 : suspect->score + finding->score;
		json_add_text(suspect->evidence, "%s %s", suspect_words(suspect).text,
			      slow_describe(finding).text);
	}
	json_put(answer, "slow", slow_findings_to_json(&findings));
	json_put(answer, "links_without_strain", unmetered ? json_integer(unmetered) : NULL);
	free(findings.items);
	free(links.items);
	return trouble;
}

void answer_add_earlier(json_t *answer, const struct fleet *fleet, const struct hostlist *hosts,
			struct period period)
{
	if (code_at(answer, "trouble", trouble) > TROUBLE_STRAY_LOSS)
		return;

	CLEANUP(json_decref)
	json_t *before = review_fleet(
		fleet, hosts, (struct period){ MAX(period.since - LOOK_BACK, 0), period.since },
		false);
	json_t *findings = json_object_get(before, "findings"),
	       *earlier = answer_list(answer, "earlier");

	for (size_t i = json_array_size(findings); i-- && json_array_size(earlier) < MOST_EARLIER;)
		json_array_append(earlier, json_array_get(findings, i));
}

static void set_trouble(json_t *answer, enum trouble trouble)
{
	json_object_del(answer, "trouble");
	json_put_text(answer, "trouble", code_name(&trouble_codes, trouble));
	if (trouble)
		json_put_text(answer, "answer", answer_name(ANSWER_YES));
}

json_t *answer_period(const struct fleet *fleet, const struct run *run, suspect_list *suspects)
{
	struct period period = { run->period.since, MIN(run->period.until, wall_now()) };
	json_t *answer = review_fleet(fleet, &run->hosts, period, run->period.until == NEVER);
	enum trouble slow = add_slowness(answer, fleet, &run->hosts,
					 (struct slow_question){ .period = period }, suspects);

	set_trouble(answer, MAX(code_at(answer, "trouble", trouble), slow));
	json_put(answer, "suspects", suspects_rank(suspects));
	answer_add_earlier(answer, fleet, &run->hosts, period);
	return answer;
}

static json_t *slowdown_to_json(const struct slowdown *slowdown)
{
	json_t *object = must(json_object());

	json_put_time(object, "since", slowdown->question.period.since);
	json_put_time(object, "until", slowdown->question.period.until);
	json_put_number(object, "before_s", round_significant(slowdown->before_s, 4));
	json_put_number(object, "after_s", round_significant(slowdown->after_s, 4));
	json_put_flag(object, "ended", slowdown->has_ended);
	json_put_flag(object, "stall", slowdown->is_stall);
	json_put_integer(object, "others", (int64_t)slowdown->others);
	return object;
}

/* A fault that does not explain the slowdown is listed, but is no yes. */
json_t *answer_slowdown(const struct fleet *fleet, const struct hostlist *hosts,
			const struct slowdown *slowdown, suspect_list *suspects)
{
	json_t *answer = review_fleet(fleet, hosts, slowdown->question.period, false);
	enum trouble trouble = add_slowness(answer, fleet, hosts, slowdown->question, suspects);

	json_put_text(answer, "answer",
		      answer_name(review_has_holes(answer) ||
						  json_object_get(answer, "links_without_strain")
					  ? ANSWER_UNKNOWN
					  : ANSWER_NO));
	set_trouble(answer,
		    suspects->count && trouble != TROUBLE_SLOW_LINK ? TROUBLE_DOWN : trouble);
	json_put(answer, "suspects", suspects_rank(suspects));
	json_put(answer, "slowdown", slowdown_to_json(slowdown));
	answer_add_earlier(answer, fleet, hosts, slowdown->question.period);
	return answer;
}

static void merge_answer(json_t *all, json_t *answer)
{
	const char *key;
	json_t *value;

	json_object_foreach(answer, key, value)
		if (json_is_array(value))
			json_array_extend(answer_list(all, key), value);
		else if (json_is_integer(value))
			json_put_integer(all, key,
					 json_get_integer(all, key, 0) + json_integer_value(value));
		else if (!json_object_get(all, key) ||
			 (text_equal(key, "until") &&
			  json_get_time(answer, key, 0) > json_get_time(all, key, 0)))
			json_object_set(all, key, value);
}

json_t *answer_runs(const run_list *runs, const json_t *answers)
{
	json_t *all = must(json_object());
	enum trouble trouble = TROUBLE_NONE;
	struct map hosts = {};
	bool is_unknown = false;

	JSON_EACH(answer, answers) {
		const struct run *run = &runs->items[answer_index];
		json_t *summary = must(json_object());

		merge_answer(all, answer);
		trouble = MAX(trouble, code_at(answer, "trouble", trouble));
		is_unknown |=
			text_equal(json_get_text(answer, "answer"), answer_name(ANSWER_UNKNOWN));
		MAP_EACH(host, run->hosts.names)
			(void)map_obtain(&hosts, host->key);
		json_put_text(summary, "job", run->job);
		json_put_text(summary, "state", run->state);
		for (const char *const *key = (const char *const[]){ "answer", "trouble", "since",
								     "until", "hosts", NULL };
		     *key; key++)
			json_put(summary, *key, json_incref(json_object_get(answer, *key)));
		json_array_append_new(answer_list(all, "runs"), summary);
	}
	json_put_text(all, "answer", answer_name(is_unknown ? ANSWER_UNKNOWN : ANSWER_NO));
	set_trouble(all, trouble);
	json_put_integer(all, "hosts", (int64_t)hosts.count);
	map_clear(&hosts, NULL);
	return all;
}
