// SPDX-License-Identifier: GPL-2.0-or-later
/* Warns a job through a file of its name, which lasts until the job has left the port. The daemon
 * signals nobody: a job that wants a signal watches the file with "zfctl notify-me". The folder is
 * in memory, so these calls do not wait. */
#include <sys/stat.h>

#include "actions/executor.h"
#include "base/text.h"
#include "cli/output.h"
#include "kernel/sysfs.h"
#include "model/job.h"
#include "model/summary.h"
#include "varlink/varlink.h"

static char *folder_of(const struct action_context *context)
{
	return must_format("%s" WARNINGS_SUFFIX, context->socket_path);
}

/* At the start too, so that a container can mount it. */
static void make_folder(void *self)
{
	CLEANUP(free) char *folder = folder_of(self);

	if (mkdir(folder, 0755) == 0)
		(void)chmod(folder, 0755);
}

/* Any user can read it, so it names no other job. */
static char *warning_text(const struct record *request)
{
	CLEANUP(json_decref) json_t *warning = must(json_object());

	json_put_time(warning, "time", request->at.wall);
	json_put_integer(warning, "boot_us", request->at.boot);
	json_put_text(warning, "port", request->origin.port);
	json_put_text(warning, "port_id", request->origin.port_id);
	json_put_text(warning, "rdma", request->action.rdma);
	json_put_text(warning, "message", summary_for_job(request).text);

	CLEANUP(free) char *line = must(json_dumps(warning, JSON_LINE));

	return must_format("%s\n", line);
}

static void begin(void *self, const struct record *request)
{
	CLEANUP(free) char *folder = folder_of(self);
	CLEANUP(free) char *text = warning_text(request);
	struct action_record outcome = request->action;
	struct error error;

	outcome.result = RESULT_DONE;
	make_folder(self);
	JSON_EACH(job, request->action.jobs) {
		CLEANUP(free) char *path = must_format("%s/%s", folder, json_get_text(job, "id"));

		if (output_replace(path, text, &error) < 0) {
			outcome.result = RESULT_FAILED;
			outcome.why = error.message;
		}
	}
	action_answer_with(self, &request->origin, &outcome);
}

static void on_stored(void *self, const struct record *record)
{
	if (record->type != RECORD_JOBS)
		return;

	CLEANUP(free) char *folder = folder_of(self);
	CLEANUP(globfree) glob_t files = sysfs_glob("%s/*", folder);

	for (size_t i = 0; i < files.gl_pathc; i++) {
		CLEANUP(json_decref) json_t *warning = json_load_file(files.gl_pathv[i], 0, NULL);

		if (text_equal(json_get_text(warning, "port_id"), record->origin.port_id) &&
		    !jobs_have(record->jobs.jobs, basename(files.gl_pathv[i])))
			(void)unlink(files.gl_pathv[i]);
	}
}

const struct executor notify_job_executor = { .begin = begin,
					      .on_stored = on_stored,
					      .resume = make_folder };
