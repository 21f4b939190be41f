// SPDX-License-Identifier: GPL-2.0-or-later
/* Holds what a log says against what the hosts recorded. */
#include <time.h>

#include "base/timestamp.h"
#include "cli/command.h"
#include "zffleet/analysis/findings.h"
#include "zffleet/why/answer.h"

/* A down that began longer than this before the onset was one that the job ran without. */
#define REACH (5 * MINUTE)
/* Thousands of links have a short flap every hour or two. One is blamed only this near the onset.
 */
#define TIGHT (15 * SECOND)
/* Each long down within a day has a chance of 1% to fit some zone as tightly. */
#define MOST_DOWNS_FOR_A_GUESS 2
#define SCORE_OF_BOTH 1000
#define SCORE_OF_LONG_DOWN 150

struct join {
	const struct job_log *log;
	struct log_verdict *verdict;
	const struct fleet *fleet;
	const struct hostlist *hosts;
	bool hosts_are_guessed;
	int64_t wait_us; /* a down this long kills */
	bool is_placed;	 /* the onset is known to within minutes */
	bool zone_is_in_doubt;
	size_t confirmed, added;
	size_t brief; /* suspects whose down was too short to kill */
};

static const char *const ending_names[] = { "none", "network", "own-fault", "hang", "unclear" };

static void add_log(json_t *answer, const struct job_log *log, struct log_verdict *verdict)
{
	json_t *object = must(json_object());

	json_put_text(object, "answer", answer_name(verdict->answer));
	json_put_text(object, "ending", ending_names[verdict->ending]);
	json_put_text(object, "summary", verdict->summary.text);
	json_put_integer(object, "hosts", (int64_t)log->hosts.count);
	json_put_text(object, "nccl_debug",
		      log->has_info	  ? "INFO"
		      : log->has_warnings ? "WARN"
					  : NULL);
	json_put_number(object, "timeout_s",
			verdict->patience == NEVER ? NAN : (double)verdict->patience / SECOND);
	if (verdict->dating && verdict->ending)
		json_put_time(object, "began", MAX(verdict->began_at, 0));
	json_put(answer, "log", object);
	json_put(answer, "suspects", suspects_rank(&verdict->suspects));
	json_array_extend(answer_list(answer, "notes"), verdict->notes);
}

json_t *answer_log(const struct job_log *log, struct log_verdict *verdict)
{
	json_t *answer = must(json_object());

	json_put_text(answer, "answer", answer_name(verdict->answer));
	json_put_text(answer, "summary", verdict->summary.text);
	if (verdict->dating) {
		json_put_time(answer, "since", verdict->span.since);
		json_put_time(answer, "until", verdict->span.until);
	}
	add_log(answer, log, verdict);
	return answer;
}

/* Either name may have a domain. */
static bool is_host(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return text_equal(a, b) ||
	       (!strncmp(a, b, length) && strchr(".", b[length]) && !(a[length] && b[length]));
}

static bool has_device_anywhere(const struct join *join, const struct suspect *suspect)
{
	ARRAY_EACH(link, join->fleet->links)
		if (is_host(link->host, suspect->host) &&
		    link_has_device(link, suspect->device, join->verdict->began_at))
			return true;
	return false;
}

/* The suspect of the log's that this link may be, or NULL. */
static struct suspect *named_in_log(const struct join *join, const struct fleet_link *link)
{
	struct suspect *found = NULL;

	ARRAY_EACH(suspect, join->verdict->suspects) {
		if (suspect->link || !is_host(link->host, suspect->host))
			continue;
		if (link_has_device(link, suspect->device, join->verdict->began_at))
			return suspect;
		if (!suspect->device[0] || suspect->device_is_assumed ||
		    !has_device_anywhere(join, suspect))
			found = found ?: suspect;
	}
	return found;
}

/* A suspect that the log knows only by its address, on this link's rail; or NULL. */
static struct suspect *on_its_rail(const struct join *join, const struct fleet_link *link)
{
	ARRAY_EACH(suspect, join->verdict->suspects)
		if (suspect->host_is_address &&
		    (!suspect->device[0] ||
		     link_has_device(link, suspect->device, join->verdict->began_at)))
			return suspect;
	return NULL;
}

static struct period shifted(struct period period, int64_t shift)
{
	return (struct period){ MAX(period.since + shift, 0), MAX(period.until + shift, 1) };
}

static int64_t length_of(const struct down *down)
{
	return down->period.until - down->period.since + down->earlier_us;
}

/* A link that never came back is seen down only to the end of the records. */
static bool is_long(const struct join *join, const struct down *down)
{
	return down->open || length_of(down) >= join->wait_us;
}

static bool meets(const struct down *down, struct period period)
{
	return down->earliest <= period.until && (down->open || down->period.until >= period.since);
}

enum fit {
	FIT_NONE,
	FIT_LOOSE, /* long, and near the onset */
	FIT_TIGHT, /* it began just when the trouble did */
	FIT_NAMED,
};

static enum fit fit_of(const struct join *join, const struct down *down, bool is_named,
		       int64_t shift)
{
	struct period onset = shifted(join->verdict->onset, shift);
	int64_t began = join->verdict->began_at + shift;

	if (is_named && meets(down, (struct period){ onset.since - (join->is_placed ? MINUTE : 0),
						     onset.until + MINUTE }))
		return FIT_NAMED;
	if (!meets(down, onset) || down->period.since < onset.since - REACH)
		return FIT_NONE;
	if (join->verdict->dating == DATED && down->earliest <= began + TIGHT &&
	    down->period.since >= began - TIGHT)
		return FIT_TIGHT;
	return is_long(join, down) ? FIT_LOOSE : FIT_NONE;
}

struct candidate {
	const struct down *down;
	bool is_named;
};

typedef ARRAY_OF(struct candidate) candidate_list;

static candidate_list downs_within(const struct join *join, struct period period)
{
	candidate_list candidates = {};

	ARRAY_EACH(link, join->fleet->links)
		ARRAY_EACH(down, link->timeline.downs)
			if (meets(down, period) && hostlist_find(join->hosts, link->host))
				ARRAY_ADD(candidates, { down, named_in_log(join, link) != NULL });
	return candidates;
}

/* Only long downs that began near the onset tell of another zone than the one that is assumed. */
static enum fit best_fit(const struct join *join, const candidate_list *candidates, int64_t shift)
{
	enum fit best = FIT_NONE;

	ARRAY_EACH(each, *candidates)
		if (!shift ||
		    ((each->is_named || is_long(join, each->down)) &&
		     each->down->period.since >= join->verdict->onset.since + shift - REACH))
			best = MAX(best, fit_of(join, each->down, each->is_named, shift));
	return best;
}

static void shift_verdict(struct log_verdict *verdict, int64_t shift, int64_t zone, const char *why)
{
	verdict->onset = shifted(verdict->onset, shift);
	verdict->span = shifted(verdict->span, shift);
	verdict->began_at += shift;
	verdict->zone_is_assumed = false;
	json_add_text(verdict->notes,
		      "The log's times have no zone. They are taken to be UTC%c%02d:%02d, "
		      "since %s.",
		      zone < 0 ? '-' : '+', (int)(llabs(zone) / HOUR),
		      (int)(llabs(zone) % HOUR / MINUTE), why);
}

/* Tries the zones that there are, UTC first. */
static void find_zone(struct join *join, const struct run *asked)
{
	static const int16_t zones[] = { 0,   480,  -480, -420, -300, -240, 60,	  120,	330,
					 540, -360, 180,  240,	600,  660,  420,  -180, 300,
					 360, 720,  780,  -600, -540, -660, -120, -60,	210,
					 270, 345,  390,  570,	630,  -210, -150, 840 };
	struct log_verdict *verdict = join->verdict;
	time_t then = verdict->span.until / SECOND;
	struct tm tm;
	int64_t local = localtime_r(&then, &tm)->tm_gmtoff * SECOND, chosen = local;
	candidate_list candidates = downs_within(
		join, (struct period){ verdict->onset.since - DAY, verdict->onset.until + DAY });
	enum fit own = best_fit(join, &candidates, 0), best = own;
	size_t long_downs = 0;

	ARRAY_EACH(each, candidates)
		long_downs += is_long(join, each->down) &&
			      each->down->period.since >= verdict->onset.since - DAY;
	for (size_t i = 0; i < ARRAY_SIZE(zones) && best < FIT_NAMED; i++) {
		int64_t zone = zones[i] * MINUTE, end = verdict->span.until + local - zone;
		enum fit fit = best_fit(join, &candidates, local - zone);

		/* A job's log ends when the job does. */
		if (asked->job[0] && zone != local && llabs(end - asked->period.until) <= REACH &&
		    !period_has(asked->period, verdict->span.until - REACH)) {
			shift_verdict(verdict, local - zone, zone, "the job ended then");
			chosen = local;
			break;
		}
		join->zone_is_in_doubt |= fit > FIT_NONE;
		if (fit == FIT_NAMED || (!best && fit >= (zone ? FIT_TIGHT : FIT_LOOSE) &&
					 (!zone || long_downs <= MOST_DOWNS_FOR_A_GUESS))) {
			best = fit;
			chosen = zone;
		}
	}
	if (chosen != local)
		shift_verdict(verdict, local - chosen, chosen, "a link-down fits them then");
	join->zone_is_in_doubt &= verdict->zone_is_assumed;
	free(candidates.items);
}

/* A log without times is placed by a down of the port that it names: the last long one, or with a
 * rough time the first since then. */
static void place_by_named_port(struct join *join, struct period period)
{
	struct log_verdict *verdict = join->verdict;
	const struct down *best = NULL;

	if (verdict->dating)
		period.since = MAX(period.since, verdict->onset.since);

	candidate_list candidates = downs_within(join, period);

	ARRAY_EACH(each, candidates)
		if (each->is_named &&
		    (!best || (COMPARE(is_long(join, each->down), is_long(join, best))
				       ?: COMPARE(each->down->period.since, best->period.since) *
						  (verdict->dating ? -1 : 1)) > 0))
			best = each->down;
	free(candidates.items);
	if (best) {
		verdict->began_at = best->period.since;
		verdict->onset = (struct period){ best->period.since, best->period.since + 1 };
		verdict->span =
			(struct period){ MAX(best->period.since - MINUTE, 0),
					 MIN(best->period.until, best->period.since + HOUR) + 1 };
		join->is_placed = true;
	} else if (!verdict->dating) {
		verdict->onset = verdict->span = period;
	}
	if (!verdict->dating)
		json_add_text(verdict->notes, "The log has no times, so %s.",
			      best ? "the suspect's last long down is taken to be the one"
				   : "all of this time was searched. --since or --job narrows it");
}

static struct safe_text down_words(const struct join *join, const struct fleet_link *link,
				   const struct down *down, size_t count)
{
	struct safe_text words = safe_format(
		"was down%s for %s%s", down->planned ? " on purpose" : "",
		duration_format(length_of(down)).text, down->open ? " and has not come back" : "");

	if (join->verdict->patience != NEVER && (!down->open || length_of(down) >= join->wait_us))
		TEXT_APPEND(words.text, ", %s than %s",
			    length_of(down) >= join->verdict->patience ? "longer" : "less",
			    patience_words(join->log).text);
	TEXT_APPEND(words.text, ", from %s", timestamp_local(down->period.since, "%F %T").text);
	if (count > 1)
		TEXT_APPEND(words.text, ", and %zu more time%s", count - 1,
			    text_plural((double)count - 1));
	if (cause_of(link, down)->correlation == WITH_SWITCH)
		TEXT_APPEND(words.text, "; %zu hosts lost a link together, so look at the switch",
			    join->fleet->events.items[cause_of(link, down)->event].hosts);
	else
		TEXT_APPEND(words.text, "%s", likeliest_words(cause_of(link, down)->incident).text);
	return words;
}

static void accuse(struct join *join, const struct fleet_link *link, struct suspect *named,
		   double score, const char *words)
{
	struct suspect *suspect =
		named ?: suspect_of_link(&join->verdict->suspects, link, join->verdict->began_at);

	suspect_bind(suspect, link, join->verdict->began_at);
	suspect->is_whole_host = false;
	suspect->score += score + (named ? SCORE_OF_BOTH : 0);
	json_array_insert_new(suspect->evidence, 0,
			      json_from_format("%s %s", suspect_words(suspect).text, words));
	join->confirmed += named != NULL;
	join->added += !named;
}

/* The links that the log names go first, so that another of their host or rail cannot take their
 * place. */
static void examine(struct join *join, const struct fleet_link *link, bool of_named)
{
	struct log_verdict *verdict = join->verdict;
	struct suspect *named = of_named ? named_in_log(join, link) : NULL;
	bool is_deadly = verdict->ending == ENDING_NETWORK || verdict->ending == ENDING_HANG;
	const struct down *longest = NULL;
	size_t count = 0;

	if (of_named ? !named : !link_is_asked_for(join->fleet, link, join->hosts, verdict->onset))
		return;
	ARRAY_EACH(suspect, verdict->suspects)
		if (suspect->link == link)
			return;
	ARRAY_EACH(down, link->timeline.downs)
		if (fit_of(join, down, named, 0) && !down->echo &&
		    (named || is_long(join, down) ||
		     (is_deadly && !join->confirmed && !down->planned))) {
			longest = !longest || length_of(down) > length_of(longest) ? down : longest;
			count++;
		}

	struct exposure loss = exposure_metered(&link->strain, STRAIN_LOSS, verdict->onset);

	if (longest && (is_long(join, longest) || !join->confirmed) && join->is_placed)
		named = named ?: on_its_rail(join, link);
	join->brief += longest && !is_long(join, longest);
	if (longest)
		accuse(join, link, named, is_long(join, longest) ? SCORE_OF_LONG_DOWN : 0.5,
		       down_words(join, link, longest, count).text);
	else if (loss.high_us && join->is_placed && (named || (is_deadly && !join->confirmed)))
		accuse(join, link, named, 0.4,
		       safe_format("stayed up, but lost about %g frames a second",
				   round_significant(loss.value, 2))
			       .text);
}

static bool was_watched(const struct join *join, const struct suspect *suspect)
{
	bool any = false;

	ARRAY_EACH(link, join->fleet->links) {
		if (named_in_log(join, link) != suspect)
			continue;

		CLEANUP(review)
		struct review review = { &link->timeline, join->verdict->onset,
					 .member = ALL_MEMBERS };

		review_begin(&review, link->timeline.watched);
		if (review_end(&review) != ANSWER_NO)
			return false;
		any = true;
	}
	return any;
}

/* Returns how many of the log's suspects the records clear. Once they bear one out, those go. */
static size_t weigh_the_rest(struct join *join)
{
	suspect_list *suspects = &join->verdict->suspects;
	size_t cleared = 0;

	for (size_t i = suspects->count; i--;) {
		struct suspect *suspect = &suspects->items[i];
		bool is_clear = !suspect->link && was_watched(join, suspect);

		cleared += is_clear && !suspect->may_be_old;
		if (is_clear)
			json_add_text(suspect->evidence,
				      "but its host's records show no down then");
		if ((is_clear &&
		     (join->confirmed || suspect->is_whole_host || suspect->may_be_old)) ||
		    (join->confirmed && suspect->host_is_address))
			suspects_remove(suspects, suspect);
	}
	return cleared;
}

static void set_answer(json_t *answer, enum answer value, const char *summary)
{
	json_put_text(answer, "answer", answer_name(value));
	json_put_text(answer, "summary", summary);
}

static void conclude(struct join *join, json_t *answer, size_t named)
{
	struct log_verdict *verdict = join->verdict;
	size_t cleared = weigh_the_rest(join);
	CLEANUP(json_decref) json_t *ranked = suspects_rank(&verdict->suspects);
	CLEANUP(free)
	char *first = must_format(
		"%s.", json_string_value(json_array_get(
			       json_object_get(json_array_get(ranked, 0), "evidence"), 0))
			       ?: "");
	bool is_sure =
		verdict->dating == DATED && !join->zone_is_in_doubt && !review_has_holes(answer);
	bool disagree = !join->confirmed &&
			((named && cleared) || (join->added && verdict->answer == ANSWER_NO));

	set_answer(answer, verdict->answer, verdict->summary.text);
	if (verdict->ending == ENDING_HANG && !join->confirmed && join->added &&
	    join->added == join->brief) {
		set_answer(answer, ANSWER_UNKNOWN,
			   "a link flapped just as the job hung, but so briefly that NCCL should "
			   "have ridden it out.");
	} else if (join->confirmed || (join->added && join->is_placed && !disagree &&
				       verdict->ending != ENDING_UNCLEAR)) {
		set_answer(answer, ANSWER_YES, first);
	} else if (disagree && verdict->answer == ANSWER_NO) {
		set_answer(answer, ANSWER_UNKNOWN,
			   "the log and the records disagree. The log blames the "
			   "job itself, but a link was down just then.");
	} else if (disagree) {
		set_answer(answer, join->added ? verdict->answer : ANSWER_UNKNOWN,
			   join->added
				   ? "the log and the records disagree on the link. The one that "
				     "the log "
				     "points to stayed up, and another did not."
				   : "the log and the records disagree. A path died, but the link "
				     "that the "
				     "log points to stayed up. Look at the switches between the "
				     "hosts, "
				     "at whether the peer's process died, and at the log's clock.");
	} else if (verdict->ending == ENDING_HANG && !join->added && is_sure &&
		   code_at(answer, "trouble", trouble) <= TROUBLE_STRAY_LOSS) {
		set_answer(answer, ANSWER_NO,
			   "no link of these hosts failed when the job hung. Look for a "
			   "rank that is stuck. Links between switches are not seen.");
	}
	json_put_flag(answer, "disagree", disagree);
	if (verdict->zone_is_assumed && !join->confirmed && !join->added &&
	    verdict->ending != ENDING_OWN_FAULT)
		json_add_text(verdict->notes,
			      "The log's times have no zone, and are taken to be %s. If "
			      "its hosts have another, set TZ.",
			      timestamp_local(verdict->span.until, "%Z").text);
	if (join->hosts_are_guessed && !join->confirmed && verdict->ending != ENDING_OWN_FAULT)
		json_add_text(verdict->notes,
			      "The log does not name all of the job's hosts, so all that "
			      "have records were examined. --hosts or --job narrows that.");
}

/* Under Kubernetes, a log has the names of pods. */
static void name_hosts(struct join *join, struct hostlist *hosts)
{
	struct log_verdict *verdict = join->verdict;
	struct map pods = {};

	fleet_find_pods(
		join->fleet,
		verdict->dating
			? (struct period){ verdict->span.since - DAY * verdict->zone_is_assumed,
					   verdict->span.until + DAY * verdict->zone_is_assumed }
			: join->fleet->watched,
		&pods);
	ARRAY_EACH(suspect, verdict->suspects)
		if (map_get(&pods, suspect->host)) {
			json_add_text(suspect->evidence, "the log knows it by its pod, %s",
				      suspect->host);
			TEXT_COPY(suspect->host, map_get(&pods, suspect->host));
		}
	MAP_EACH(host, join->log->hosts)
		hostlist_add(hosts, map_get(&pods, host->key) ?: host->key);
	map_clear(&pods, NULL);
}

/* The run of a job that was on one of the hosts at that time, or NULL. */
static const struct run *find_job(const struct join *join, const struct hostlist *hosts,
				  run_list *runs)
{
	struct period onset = join->verdict->onset;

	for (size_t i = 0; hosts->names.count && join->verdict->dating && !runs->count &&
			   i < join->fleet->links.count;
	     i++) {
		const struct fleet_link *link = &join->fleet->links.items[i];

		if (hostlist_find(hosts, link->host) && link_had_job(link, onset))
			runs_from_records(join->fleet, link_job_at(link, onset).text, runs);
	}
	ARRAY_EACH(run, *runs)
		if (period_overlap(run->period, onset))
			return run;
	return NULL;
}

static bool has_any_host(const struct fleet *fleet, const struct hostlist *hosts)
{
	ARRAY_EACH(link, fleet->links)
		if (hostlist_find(hosts, link->host))
			return true;
	return false;
}

static json_t *answer_failure(struct join *join, const struct run *asked)
{
	struct log_verdict *verdict = join->verdict;
	size_t named = verdict->suspects.count;
	struct period period = period_clip(asked->period, (struct period){ 0, wall_now() });
	struct period recorded = period_clip(period, join->fleet->watched);

	if (verdict->dating == DATED && verdict->zone_is_assumed &&
	    verdict->ending != ENDING_OWN_FAULT)
		find_zone(join, asked);
	if (verdict->dating != DATED)
		place_by_named_port(join, recorded.since < recorded.until ? recorded : period);
	for (int of_named = 1; of_named >= 0; of_named--)
		ARRAY_EACH(link, join->fleet->links)
			if (verdict->suspects.count < MOST_SUSPECTS_KEPT &&
			    (join->is_placed || verdict->ending != ENDING_OWN_FAULT))
				examine(join, link, of_named);

	/* What was asked for is reviewed too, but the onset is never left out. */
	period.since = period.since && !asked->job[0] ? MIN(period.since, verdict->span.since)
						      : verdict->span.since;
	period.until = asked->period.until != NEVER && !asked->job[0]
			       ? MAX(period.until, verdict->span.until)
			       : verdict->span.until;

	json_t *answer = review_fleet(join->fleet, join->hosts, period, false);

	conclude(join, answer, named);
	answer_add_earlier(answer, join->fleet, join->hosts, period);
	return answer;
}

/* A job that did not die may have been slow. */
static json_t *answer_whole_log(struct join *join, const struct run *asked)
{
	struct log_verdict *verdict = join->verdict;
	struct run run = { *join->hosts, .period = asked->period };
	struct period span = verdict->dating ? verdict->span : join->fleet->watched;
	CLEANUP(suspect_list) suspect_list recorded = {};

	run.period.since = run.period.since ?: MIN(span.since, run.period.until - 1);
	if (run.period.until == NEVER && !asked->period.since)
		run.period.until = span.until;

	json_t *answer = answer_period(join->fleet, &run, &recorded);

	ARRAY_EACH(each, recorded) {
		struct suspect *suspect =
			named_in_log(join, each->link)
				?: suspect_of_link(&verdict->suspects, each->link, span.until);

		suspect_bind(suspect, each->link, span.until);
		suspect->score += each->score;
		json_array_extend(suspect->evidence, each->evidence);
	}
	if (verdict->answer == ANSWER_YES && !json_get_text(answer, "trouble")) {
		json_put_flag(answer, "disagree", !review_has_holes(answer));
		set_answer(answer, ANSWER_YES,
			   review_has_holes(answer)
				   ? verdict->summary.text
				   : "the log shows a link in trouble, but the records disagree.");
	}
	return answer;
}

json_t *answer_log_and_records(const struct job_log *log, struct log_verdict *verdict,
			       const struct fleet *fleet, const struct run *asked)
{
	CLEANUP(hostlist) struct hostlist named = {};
	CLEANUP(run_list) run_list runs = {};
	const struct hostlist all = {};
	struct join join = { log,
			     verdict,
			     fleet,
			     &asked->hosts,
			     .wait_us = MIN(verdict->patience, 10 * MINUTE),
			     .is_placed = verdict->dating || asked->period.since };

	name_hosts(&join, &named);
	if (!asked->hosts.names.count) {
		const struct run *run =
			verdict->knows_hosts ? NULL : find_job(&join, &named, &runs);

		join.hosts = run ? &run->hosts : verdict->knows_hosts ? &named : &all;
		join.hosts_are_guessed = join.hosts == &all;
		if (named.names.count && !has_any_host(fleet, &named))
			json_add_text(verdict->notes,
				      "No host that the log names has any records.");
		ARRAY_EACH(suspect, verdict->suspects)
			if (run && hostlist_find(&named, suspect->host) && suspect->host[0])
				hostlist_add(&runs.items[run - runs.items].hosts, suspect->host);
	}

	json_t *answer =
		verdict->ending ? answer_failure(&join, asked) : answer_whole_log(&join, asked);

	/* Silence from hosts that may not be the job's is no answer. */
	if (join.hosts_are_guessed && named.names.count && !has_any_host(fleet, &named) &&
	    verdict->answer != ANSWER_NO &&
	    text_equal(json_get_text(answer, "answer"), answer_name(ANSWER_NO)))
		set_answer(answer, ANSWER_UNKNOWN, verdict->summary.text);
	add_log(answer, log, verdict);
	return answer;
}
