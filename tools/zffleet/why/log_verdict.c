// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/why/log_verdict.h"

#include "base/timestamp.h"

/* A hang shows only in the collective that is waited for, which may be a step or two away. */
#define HANG_SLACK MINUTE
/* A job that writes for so long after an error has survived it. */
#define SURVIVED (30 * MINUTE)
/* A port's own word outweighs any number of paths that point elsewhere. */
#define SCORE_OF_PORT 100
#define MOST_PORTS 200

struct judgement {
	const struct job_log *log;
	struct log_verdict *verdict;
	struct episode episode;
	struct pair_findings pairs;
	int64_t wait_us;		 /* NCCL's patience, within reason */
	const struct timed_event *first; /* dead path, hang or failed NIC; may be NULL */
	bool has_fatal_port;
};

struct short_text patience_words(const struct job_log *log)
{
	int64_t patience = job_log_patience(log);
	struct short_text out = { "" };

	TEXT_APPEND(
		out.text, "%s's %s", log->is_rccl ? "RCCL" : "NCCL",
		patience == NEVER
			? "endless retries"
			: duration_format((int64_t)round_significant((double)patience, 2)).text);
	return out;
}

#define KIND(name) (1U << JOB_##name)

static const struct timed_event *first_of(const timed_events *events, unsigned kinds)
{
	const struct timed_event *first = NULL;

	ARRAY_EACH(each, *events)
		if (kinds >> each->event->kind & 1 && (!first || !may_come_before(first, each)))
			first = each;
	return first;
}

static int64_t start_of(const struct judgement *judgement, const struct timed_event *timed)
{
	enum job_event_kind kind = timed->event->kind;

	return timed->time - (kind == JOB_PATH_DEAD    ? judgement->wait_us
			      : timed->dating == DATED ? timed->event->waited_us
						       : 0);
}

/* By the earliest of the events whose time is known best. */
static void date_by(struct judgement *judgement, const timed_events *events)
{
	struct log_verdict *verdict = judgement->verdict;
	const struct timed_event *best = NULL;
	int64_t last = 0;

	ARRAY_EACH(each, *events) {
		last = MAX(last, each->time);
		if (each->dating && (!best || each->dating > best->dating ||
				     (each->dating == best->dating &&
				      start_of(judgement, each) < start_of(judgement, best))))
			best = each;
	}
	if (!best)
		return;

	int64_t began = start_of(judgement, best);

	verdict->dating = best->dating;
	verdict->zone_is_assumed =
		best->event->stamp.form != STAMP_WHOLE && !judgement->episode.has_zone;
	verdict->began_at = began;
	/* A NIC may wait up to twice as long as it is told to. */
	verdict->onset =
		best->event->kind == JOB_HUNG
			? (struct period){ began - HANG_SLACK -
						   (best->dating == DATED ? 0
									  : best->event->waited_us),
					   began + HANG_SLACK }
			: (struct period){ MIN(began, best->time - judgement->wait_us) -
						   judgement->wait_us - 15 * SECOND,
					   best->time + SECOND };
	if (best->dating == DATED_ROUGHLY)
		verdict->onset.until += 2 * judgement->wait_us + 2 * MINUTE;
	verdict->onset.since = MAX(verdict->onset.since, 0);
	verdict->span = (struct period){ verdict->onset.since,
					 best->dating == DATED ? last + 1
							       : MAX(last, verdict->onset.until) };
}

static bool is_suspected(const struct log_verdict *verdict, const struct job_event *event)
{
	ARRAY_EACH(suspect, verdict->suspects)
		if (text_equal(suspect->host, event->host) &&
		    (!event->device[0] || !suspect->device[0] ||
		     text_equal(suspect->device, event->device)))
			return true;
	return false;
}

/* NCCL reports the events of every port, and rides out the short ones. */
static bool bears_on_failure(const struct judgement *judgement, const struct timed_event *port)
{
	const struct log_verdict *verdict = judgement->verdict;
	const struct timed_event *failure = judgement->first ?: judgement->episode.failures.items;

	if (!failure)
		return true;
	if (port->event->kind == JOB_SLOWED)
		return false;
	if (port->dating == DATED && verdict->dating == DATED)
		return port->time <= verdict->onset.until + MINUTE &&
		       port->time >= verdict->onset.since - 5 * MINUTE &&
		       (!port->up_at || port->up_at >= verdict->onset.since);
	if (!is_shortly_before(port, failure, verdict->patience))
		return false;
	return !port->up_at || !judgement->pairs.failures || is_suspected(verdict, port->event);
}

static void accuse_port(struct judgement *judgement, const struct timed_event *port)
{
	const struct job_event *event = port->event;
	struct log_verdict *verdict = judgement->verdict;
	bool is_timed = port->dating == DATED && port->up_at && port->up_at != NEVER;
	bool is_short = is_timed && port->up_at - port->time < verdict->patience;
	bool is_grave =
		event->kind == JOB_NIC_FAILED || (event->kind == JOB_PORT_DOWN && !is_short);
	bool is_shared = is_suspected(verdict, event);
	struct suspect *suspect = suspect_named(&verdict->suspects, event->host, event->device);
	struct safe_text words = safe_format("it %s", event->what);

	if (port->dating == DATED)
		TEXT_APPEND(words.text, " at %s", timestamp_local(port->time, "%F %T").text);
	if (is_timed)
		TEXT_APPEND(words.text, " for %s, %s than %s",
			    duration_format(MAX(port->up_at - port->time, SECOND)).text,
			    is_short ? "less" : "longer", patience_words(judgement->log).text);
	else if (event->kind == JOB_PORT_DOWN)
		TEXT_APPEND(words.text,
			    port->up_at ? ", and came back" : ", and was not seen to come back");
	/* Each of a host's processes may have a file of its own. */
	JSON_EACH(known, suspect->evidence)
		if (text_equal(json_string_value(known), words.text))
			return;
	json_array_insert_new(suspect->evidence, 0, json_from_format("%s", words.text));
	if (is_grave || is_shared)
		suspect->score =
			fmax(suspect->score, SCORE_OF_PORT * (1 + is_shared + !port->up_at));
	else
		suspect->score += 0.1;
	suspect->is_whole_host = false;
	suspect->may_be_old = json_array_size(suspect->evidence) == 1 && port->up_at == NEVER;
	judgement->has_fatal_port |= is_shared || (is_grave && port->up_at != NEVER);
}

static void accuse_ports(struct judgement *judgement)
{
	struct log_verdict *verdict = judgement->verdict;
	size_t survived = 0;

	ARRAY_EACH(each, judgement->episode.failures)
		if (each->event->kind == JOB_NIC_FAILED && verdict->suspects.count < MOST_PORTS)
			accuse_port(judgement, each);
	ARRAY_EACH(port, judgement->episode.ports)
		if (!bears_on_failure(judgement, port))
			survived += port->event->kind == JOB_PORT_DOWN;
		else if (verdict->suspects.count < MOST_PORTS)
			accuse_port(judgement, port);
	if (survived)
		json_add_text(verdict->notes,
			      "The log has %zu other link-down%s, at other times or on "
			      "other paths.",
			      survived, text_plural((double)survived));
}

/* A process that has died is a dead path to its peers, and a hang to all the others. */
static bool explains_all(const struct judgement *judgement, const struct timed_event *fault)
{
	const struct timed_event *first = judgement->first;
	const char *host = fault->event->host;

	if (!first)
		return !fault->dating || judgement->episode.span.until - fault->time < SURVIVED;
	if (first->event->kind == JOB_NIC_FAILED || !may_come_before(fault, first) ||
	    !is_shortly_before(fault, first, judgement->verdict->patience))
		return false;
	if (!judgement->pairs.failures || (*host && text_equal(host, judgement->pairs.first_peer)))
		return true;
	if (judgement->pairs.is_two_way)
		return false;
	ARRAY_EACH(suspect, judgement->verdict->suspects)
		if (text_equal(suspect->host, host) || suspect->host_is_address)
			return true;
	return !*host || !judgement->verdict->suspects.count || judgement->pairs.has_unnamed;
}

static struct safe_text place_of(const struct job_event *event)
{
	if (event->host[0])
		return safe_format(" on %s", event->host);
	return event->rank >= 0 ? safe_format(" on rank %d", event->rank)
				: (struct safe_text){ "" };
}

static void conclude(struct log_verdict *verdict, enum answer answer, enum ending ending,
		     struct safe_text summary)
{
	verdict->answer = answer;
	verdict->ending = ending;
	verdict->summary = summary;
}

static bool conclude_own_fault(struct judgement *judgement)
{
	struct log_verdict *verdict = judgement->verdict;
	const struct timed_event *fault = NULL;

	ARRAY_EACH(each, judgement->episode.failures)
		if (each->event->kind == JOB_OWN_FAULT && explains_all(judgement, each) &&
		    (!fault || !may_come_before(fault, each)))
			fault = each;
	if (!fault || (judgement->has_fatal_port && judgement->pairs.failures))
		return false;
	if (judgement->has_fatal_port) {
		conclude(verdict, ANSWER_UNKNOWN, ENDING_UNCLEAR,
			 safe_format("the job reports %s%s, but a link was down too.",
				     fault->event->what, place_of(fault->event).text));
		return true;
	}
	conclude(verdict, ANSWER_NO, ENDING_OWN_FAULT,
		 safe_format("the job failed of %s%s, which is not the network.%s",
			     fault->event->what, place_of(fault->event).text,
			     judgement->first ? " The timeouts that follow are its effect." : ""));
	suspect_list_cleanup(&verdict->suspects);
	return true;
}

static void conclude_failure(struct judgement *judgement)
{
	const timed_events *failures = &judgement->episode.failures;
	const struct timed_event *hang = first_of(failures, KIND(HUNG));
	const struct timed_event *any = first_of(failures, ~0U);
	const struct pair_findings *pairs = &judgement->pairs;
	struct log_verdict *verdict = judgement->verdict;
	const struct suspect *top = verdict->suspects.items;

	if (judgement->has_fatal_port) {
		conclude(verdict, ANSWER_YES, ENDING_NETWORK,
			 safe_format("a link or a NIC failed under the job."));
	} else if (first_of(failures, KIND(HOST_LOST)) || pairs->is_host_wide ||
		   (top && top->is_whole_host)) {
		conclude(
			verdict, ANSWER_UNKNOWN, ENDING_UNCLEAR,
			safe_format("%s stopped answering altogether. That is more like a crash of "
				    "the host or of its processes than like a link.",
				    pairs->host[0] ? pairs->host : "a host"));
		if (first_of(failures, KIND(HOST_LOST)))
			suspect_list_cleanup(&verdict->suspects);
	} else if (pairs->is_scattered) {
		conclude(
			verdict, ANSWER_YES, ENDING_NETWORK,
			safe_format("many paths died together, and they share no port. Look at the "
				    "switches between the hosts, and at the routes."));
	} else if (pairs->failures) {
		conclude(verdict, ANSWER_YES, ENDING_NETWORK,
			 safe_format("an RDMA path stayed dead until its retries ran out."));
	} else if (hang) {
		conclude(verdict, ANSWER_UNKNOWN, ENDING_HANG,
			 safe_format(
				 "the job hung for %s, until PyTorch's watchdog ended it. A dead "
				 "link does that, and so does a rank that is stuck.",
				 duration_format(hang->event->waited_us).text));
	} else {
		conclude(verdict, ANSWER_UNKNOWN, ENDING_UNCLEAR,
			 safe_format(
				 "the log has %s%s, but does not show what led to the job's end.",
				 any->event->what, place_of(any->event).text));
	}
}

/* NCCL passes over a port that is not active when it starts, and says nothing. */
static void note_lacking_devices(const struct job_log *log, json_t *notes)
{
	size_t having[64] = {}, listing = 0, told = 0;
	int usual = 0;

	MAP_EACH(entry, log->hosts) {
		const struct job_host *host = entry->value;

		listing += host->devices != 0;
		for (size_t bit = 0; bit < log->devices.count; bit++)
			having[bit] += host->devices >> bit & 1;
	}
	for (size_t bit = 0; bit < log->devices.count; bit++)
		usual += 2 * having[bit] > listing;
	MAP_EACH(entry, log->hosts) {
		const struct job_host *host = entry->value;
		bool has_fewer = host->devices && __builtin_popcountll(host->devices) < usual;
		size_t bit = 0;

		if (host->lacks_rdma && told++ < 5)
			json_add_text(notes,
				      "NCCL found no RDMA device on %s, and may have used TCP.",
				      host->name);
		MAP_EACH(device, log->devices) {
			if (has_fewer && 2 * having[bit] > listing && !(host->devices >> bit & 1) &&
			    told++ < 5)
				json_add_text(notes,
					      "%s started without %s, which the other hosts use. "
					      "Its port was down, or was left out.",
					      host->name, device->key);
			bit++;
		}
	}
}

static void note_limits(const struct judgement *judgement)
{
	const struct job_log *log = judgement->log;
	struct log_verdict *verdict = judgement->verdict;

	if (judgement->episode.earlier_failures)
		json_add_text(verdict->notes,
			      "This is the log's last failure. For the %zu before it, "
			      "give an earlier --until.",
			      judgement->episode.earlier_failures);
	if (log->has_forgotten)
		json_add_text(verdict->notes,
			      "The log has over %d different errors, and only the "
			      "latest were used.",
			      JOB_MAX_EVENTS);
	note_lacking_devices(log, verdict->notes);
	if (verdict->ending == ENDING_OWN_FAULT || log->has_info ||
	    (log->has_ucx && !log->has_warnings))
		return;
	if (!log->has_warnings)
		json_add_text(verdict->notes, "NCCL_DEBUG may have been too low to tell: the log "
					      "has no line of NCCL's own. "
					      "With NCCL_DEBUG=WARN it names a port that goes "
					      "down, and with INFO each peer.");
	else if (judgement->pairs.has_unnamed && !judgement->has_fatal_port)
		json_add_text(verdict->notes,
			      "NCCL_DEBUG was too low to tell whose each address is. "
			      "With NCCL_DEBUG=INFO the log names them.");
}

static bool knows_hosts(const struct judgement *judgement)
{
	const struct job_log *log = judgement->log;

	if (log->hosts.count < 2 || judgement->pairs.has_unnamed)
		return false;
	/* One process may drive all eight GPUs of its host. */
	return (log->has_info || log->hangs_name_hosts) &&
	       MAX(log->processes.count, 8 * log->hosts.count) >= (size_t)log->ranks;
}

void log_judge(const struct job_log *log, int64_t until, int64_t latest, struct log_verdict *ret)
{
	struct judgement judgement = { log, ret, .episode = episode_find(log, until, latest) };
	struct episode *episode = &judgement.episode;

	*ret = (struct log_verdict){ .notes = must(json_array()),
				     .patience = job_log_patience(log) };
	judgement.wait_us = MIN(ret->patience, 10 * MINUTE);
	judgement.first =
		first_of(&episode->failures, KIND(PATH_DEAD) | KIND(HUNG) | KIND(NIC_FAILED));
	judgement.pairs = pairs_blame(log, &episode->failures, &ret->suspects);
	date_by(&judgement, &episode->failures);
	accuse_ports(&judgement);

	if (!episode->failures.count) {
		conclude(ret, ret->suspects.count ? ANSWER_YES : ANSWER_UNKNOWN, ENDING_NONE,
			 safe_format(ret->suspects.count
					     ? "a link had trouble, but the log shows no failure "
					       "of the job."
					     : "the log shows no failure that this knows."));
		ret->dating = log->first_stamp.form ? DATED : UNDATED;
		ret->zone_is_assumed = log->first_stamp.form != STAMP_WHOLE && !episode->has_zone;
		ret->span = (struct period){ episode->span.since, episode->span.until + SECOND };
	} else if (!conclude_own_fault(&judgement)) {
		conclude_failure(&judgement);
	}
	ret->knows_hosts = knows_hosts(&judgement);
	note_limits(&judgement);
	episode_cleanup(episode);
}

void log_verdict_cleanup(struct log_verdict *verdict)
{
	json_decref(TAKE(verdict->notes));
	suspect_list_cleanup(&verdict->suspects);
}
