/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a job slowed, from how long its steps took. */
#pragma once

#include "joblog/step_times.h"
#include "timeline/slowness.h"

struct slowdown {
	struct slow_question question;
	double before_s, after_s; /* the median step */
	bool has_ended, is_stall; /* a stall is a single step */
	size_t others;		  /* slowdowns that cost less time */
};

/* The one that cost most time. Returns false if there is none. The steps are sorted. */
bool slowdown_find(const struct timed_step *steps, size_t count, struct slowdown *ret);
double steps_median(const struct timed_step *steps, size_t count);
