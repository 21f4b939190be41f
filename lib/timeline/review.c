// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/review.h"

#include "base/text.h"

#define MAX_GAPS 20
/* A loss is of the time of the reading that shows it, unless the one before was longer ago. */
#define READING_REACH (5 * MINUTE)

static const char *const trouble_names[] = { NULL,	  "stray-loss", "congestion",
					     "slow-link", "loss",	"down" };
const struct code_set trouble_codes = { trouble_names, ARRAY_SIZE(trouble_names), 0 };

const char *answer_name(enum answer answer)
{
	return (const char *const[]){ "no", "unknown", "yes" }[answer];
}

void gaps_add(gap_list *gaps, struct gap gap)
{
	ARRAY_EACH(known, *gaps)
		if (period_overlap(known->period, gap.period) && text_equal(known->why, gap.why)) {
			known->period.since = MIN(known->period.since, gap.period.since);
			known->period.until = MAX(known->period.until, gap.period.until);
			return;
		}
	if (gaps->count < MAX_GAPS)
		ARRAY_ADD(*gaps, gap);
}

json_t *gaps_to_json(const gap_list *gaps)
{
	json_t *array = must(json_array());

	ARRAY_EACH(gap, *gaps) {
		json_t *object = must(json_object());

		json_put_time(object, "since", gap->period.since);
		json_put_time(object, "until", gap->period.until);
		json_put_text(object, "why", gap->why);
		json_array_append_new(array, object);
	}
	return array;
}

static void add_gap(const struct review *review, gap_list *list, struct period period,
		    const char *why)
{
	if (period.since < review->period.until && period.until > review->period.since)
		gaps_add(list, (struct gap){ period_clip(period, review->period), .why = why });
}

static bool is_reviewed(const struct review *review, int member)
{
	return review->member == ALL_MEMBERS || review->member == member;
}

/* Downs that were only counted may have been at any time since the count before. */
static bool has_edges_of(const struct review *review, const struct down *down)
{
	return down->count && down->earliest >= review->period.since &&
	       down->period.since <= review->period.until;
}

bool review_is_fault(const struct review *review, const struct down *down)
{
	return !down->planned &&
	       (has_edges_of(review, down) || period_overlap(down->period, review->period));
}

void downtime_add(struct downtime *downtime, const struct review *review, const struct down *down)
{
	struct period fresh = { MAX(down->period.since, downtime->down_until), down->period.until };

	downtime->first = downtime->first ?: down;
	downtime->last = down;
	/* Children that drop together have a flap each, but their link has only one. */
	if (period_has(review->period, down->period.since) &&
	    !(down->echo && review->member == ALL_MEMBERS))
		downtime->flaps += down->count;
	downtime->down_us += period_overlap(fresh, review->period);
	if (has_edges_of(review, down) && !(down->echo && review->member == ALL_MEMBERS))
		downtime->down_us += down->earlier_us;
	downtime->down_until = MAX(downtime->down_until, down->period.until);
}

static void add_down(struct review *review, const struct down *down)
{
	if (review_is_fault(review, down)) {
		downtime_add(&review->downtime, review, down);
	} else if (!down->planned) {
		add_gap(review, &review->gaps,
			(struct period){ down->earliest, down->period.since },
			"a link went down at a time that is not known");
	} else if (has_edges_of(review, down)) {
		const struct maintenance *booked =
			timeline_maintenance(review->timeline, down->member, down->period.since);

		review->planned_downs += down->count;
		review->maintenance_reason = booked ? booked->reason : review->maintenance_reason;
	}
}

void review_begin(struct review *review, struct period covered)
{
	add_gap(review, &review->gaps, (struct period){ 0, covered.since },
		"the records begin later");
	ARRAY_EACH(gap, review->timeline->gaps)
		if (is_reviewed(review, gap->member))
			add_gap(review, &review->gaps, gap->period, gap->why);
	add_gap(review, &review->gaps, (struct period){ covered.until, NEVER },
		"the records end earlier");
	ARRAY_EACH(down, review->timeline->downs)
		if (is_reviewed(review, down->member))
			add_down(review, down);
}

static void count_minute(struct review *review, int64_t minute)
{
	if (review->lossy_minutes && minute <= review->last_lossy_minute)
		return;
	if (!review->lossy_minutes++)
		review->first_lossy_minute = minute;
	review->last_lossy_minute = minute;
}

void review_add_loss(struct review *review, const struct loss *loss)
{
	enum loss_verdict verdict = loss_judge(review->timeline, loss);
	struct period period = loss->period;
	int64_t read_at = period.until - (loss->by_minute ? MINUTE : 0);

	/* One that follows on the minute before is timed to its own. */
	if (loss->by_minute && period.since > read_at - MINUTE)
		period.since = MAX(period.since, read_at);
	if (!period_overlap(period, review->period))
		return;

	bool is_within = read_at <= review->period.until &&
			 period.since >= review->period.since - READING_REACH;

	for (size_t i = 0; is_within && i < LOSS_COUNTERS; i++) {
		review->growth[i] += loss->growth[i];
		review->counted[i] += verdict == LOSS_COUNTS ? loss->growth[i] : 0;
	}
	review->has_excused_loss |= verdict == LOSS_EXCUSED && !loss->after_reset;
	if (verdict == LOSS_COUNTS && is_within)
		count_minute(review, loss_minute(loss));
	else if (verdict != LOSS_EXCUSED)
		add_gap(review, &review->doubts, period,
			loss->after_reset ? "an error counter was reset, and then was not at 0"
			: verdict == LOSS_COUNTS ? "frames were lost at a time that is not known"
						 : "frames were lost, and the readings cannot tell "
						   "whether a down or "
						   "a maintenance explains that");
}

enum answer review_end(struct review *review)
{
	if (review->downtime.first || review->lossy_minutes)
		return ANSWER_YES;
	ARRAY_EACH(doubt, review->doubts)
		gaps_add(&review->gaps, *doubt);
	return review->gaps.count ? ANSWER_UNKNOWN : ANSWER_NO;
}

enum trouble review_trouble(const struct review *review, const struct strain_history *history)
{
	if (review->downtime.first)
		return TROUBLE_DOWN;
	if (!review->lossy_minutes)
		return TROUBLE_NONE;
	return strain_losses_are_stray(history, review->period, review->lossy_minutes)
		       ? TROUBLE_STRAY_LOSS
		       : TROUBLE_LOSS;
}

void review_cleanup(struct review *review)
{
	free(review->gaps.items);
	free(review->doubts.items);
}
