/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job's log says by itself: whether it was the network, where, and when. */
#pragma once

#include "timeline/review.h"
#include "zffleet/why/suspects.h"

enum ending {
	ENDING_NONE, /* it shows no failure */
	ENDING_NETWORK,
	ENDING_OWN_FAULT,
	ENDING_HANG,
	ENDING_UNCLEAR,
};

enum dating {
	UNDATED,
	DATED_ROUGHLY, /* by an earlier line, so the trouble came then or later */
	DATED,
};

struct log_verdict {
	enum answer answer;
	enum ending ending;
	struct safe_text summary;
	json_t *notes;
	suspect_list suspects;

	enum dating dating;
	bool zone_is_assumed;
	struct period onset; /* a link that is to blame was down for some of this */
	int64_t began_at;    /* when it should have gone down */
	struct period span; /* from the onset to the job's end; without a failure, all of the log */
	int64_t patience;
	bool knows_hosts; /* all of the job's */
};

/* Of the last failure that began by `until`. A time without a year is at most a day after `latest`.
 */
void log_judge(const struct job_log *log, int64_t until, int64_t latest, struct log_verdict *ret);
void log_verdict_cleanup(struct log_verdict *verdict);
/* "NCCL's 30 s" */
struct short_text patience_words(const struct job_log *log);

/* log_episode.c */
struct timed_event {
	const struct job_event *event;
	enum dating dating;
	int64_t time;
	int64_t up_at; /* of a port that went down: 0 if it stayed so, or NEVER if undated */
};

typedef ARRAY_OF(struct timed_event) timed_events;

struct episode {
	timed_events failures; /* those of the last one, in the order of the files */
	timed_events ports;    /* what befell ports and NICs, at any time */
	size_t earlier_failures;
	struct period span; /* of the whole log; zeroed if it has no time */
	bool has_zone;
};

struct episode episode_find(const struct job_log *log, int64_t until, int64_t latest);
void episode_cleanup(struct episode *episode);
/* False only where the log shows the opposite. */
bool may_come_before(const struct timed_event *a, const struct timed_event *b);
/* Whether the job did not run on for long between the two. */
bool is_shortly_before(const struct timed_event *a, const struct timed_event *b, int64_t patience);

/* log_pairs.c */
struct pair_findings {
	size_t failures;
	bool is_scattered;	  /* they share no few ports */
	bool is_two_way;	  /* the first suspect complained too, so its process was alive */
	bool is_host_wide;	  /* they share a host, on ports that are known to differ */
	bool has_unnamed;	  /* some peer is known only by its address */
	char host[JOB_NAME_SIZE]; /* that they share most */
	char first_peer[JOB_NAME_SIZE]; /* at the silent end of the first */
};

/* Adds the ports that the dead paths have in common. */
struct pair_findings pairs_blame(const struct job_log *log, const timed_events *failures,
				 suspect_list *suspects);
