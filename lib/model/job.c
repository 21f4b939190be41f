// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/job.h"

#include "base/text.h"

#define ID_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-"

enum scheduler job_scheduler(const json_t *job)
{
	return code_by_name(&scheduler_codes, json_get_text(job, "scheduler"));
}

bool job_id_is_valid(const char *id)
{
	return id && *id && *id != '-' && strlen(id) < JOB_ID_SIZE &&
	       !id[strspn(id, ID_CHARACTERS)];
}

bool jobs_have(const json_t *jobs, const char *id)
{
	JSON_EACH(job, jobs)
		if (text_equal(json_get_text(job, "id"), id))
			return true;
	return false;
}

bool jobs_merge(json_t **jobs, const json_t *more)
{
	size_t before = json_array_size(*jobs);

	JSON_EACH(job, more) {
		const char *id = json_get_text(job, "id");

		if (json_array_size(*jobs) >= MAX_JOBS || !job_id_is_valid(id) ||
		    jobs_have(*jobs, id))
			continue;
		*jobs = *jobs ?: must(json_array());
		json_array_append_new(*jobs, json_deep_copy(job));
	}
	return json_array_size(*jobs) > before;
}

bool jobs_equal(const json_t *a, const json_t *b)
{
	JSON_EACH(job, a)
		if (!jobs_have(b, json_get_text(job, "id")))
			return false;
	return json_array_size(a) == json_array_size(b);
}
