// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_jobs.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/process.h"
#include "cli/slurm.h"

#define DIGITS "0123456789"
#define OUTPUT_KEY "\n   StdOut="
/* The file may be on a server that does not answer. */
#define WRITE_SECONDS 10

#define RUN(output, error, ...) slurm_run((const char *const[]){ __VA_ARGS__, NULL }, output, error)

bool slurm_is_job_number(const char *text)
{
	return job_id_is_valid(text) && !text[strspn(text, DIGITS)];
}

static char *find_process(const char *id)
{
	glob_t folders = {};
	char *found = NULL;

	(void)glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders);
	for (size_t i = 0; !found && i < folders.gl_pathc; i++) {
		const char *pid = basename(folders.gl_pathv[i]);
		CLEANUP(json_decref) json_t *job = job_of_process((pid_t)strtol(pid, NULL, 10));

		if (text_equal(json_get_text(job, "id"), id))
			found = must(strdup(pid));
	}
	globfree(&folders);
	return found;
}

int slurm_job_number(const char *id, char number[JOB_ID_SIZE], struct error *error)
{
	if (slurm_is_job_number(id)) {
		text_copy(number, JOB_ID_SIZE, id);
		return 0;
	}

	CLEANUP(free) char *pid = find_process(id);
	CLEANUP(free) char *output = NULL;
	int r = pid ? RUN(&output, error, "scontrol", "pidinfo", pid)
		    : error_set(error, -ESRCH, "it has no process here");

	if (r < 0 || !output)
		return r;

	const char *digits = output + strcspn(output, DIGITS);

	snprintf(number, JOB_ID_SIZE, "%.*s", (int)strspn(digits, DIGITS), digits);
	return *number ? 0 : error_set(error, -EBADMSG, "scontrol pidinfo named no job");
}

static const char *next_field(char **line)
{
	return strsep(line, "|") ?: "";
}

static bool is_zero_status(const char *text)
{
	return !text[strspn(text, "0:")];
}

static void parse_job(char *line, struct slurm_job *job)
{
	bool succeeded = is_zero_status(next_field(&line));

	succeeded &= is_zero_status(next_field(&line));

	int64_t started_s = strtoll(next_field(&line), NULL, 10);
	size_t length = line ? strlen(line) : 0;

	/* The start of a job that is pending again is unknown, or a forecast. */
	job->started_us = started_s > 0 && started_s <= time(NULL) ? started_s * SECOND : 0;
	job->succeeded = succeeded && job->started_us;
	job->has_odd_comment = !length || line[length - 1] != '|' || length > sizeof(job->comment);
	if (job->has_odd_comment || text_equal(line, "(null)|"))
		return;
	length = (strstr(line, JOB_MESSAGE_MARK) ?: line + length - 1) - line;
	while (length && line[length - 1] == ' ')
		length--;
	snprintf(job->comment, sizeof(job->comment), "%.*s", (int)length, line);
}

int slurm_job_read(const char *number, struct slurm_job *ret, struct error *error)
{
	CLEANUP(free) char *output = NULL;
	int r = RUN(&output, error, "squeue", "--noheader", "--states=all", "--jobs", number,
		    "--Format=JobID:|,exit_code:|,DerivedEC:|,StartTime:|,admin_comment:|");

	*ret = (struct slurm_job){};
	/* The first job of an array stands for all of them. */
	for (char *rest = output, *line; r == 0 && (line = strsep(&rest, "\n"));)
		if (text_equal(next_field(&line), number)) {
			parse_job(line, ret);
			return 0;
		}
	return r ?: error_set(error, -ESRCH, "Slurm does not list it");
}

int slurm_job_notify(const char *number, const char *line, struct error *error)
{
	CLEANUP(free) char *output = NULL;

	return RUN(&output, error, "scontrol", "notify", number, line);
}

/* In a process of its own. Returns an errno. */
static int append_as(uid_t uid, const char *path, const char *line)
{
	struct stat status;

	alarm(WRITE_SECONDS);

	const struct passwd *user = getpwuid(uid);

	if (uid != geteuid() && (!user || initgroups(user->pw_name, user->pw_gid) < 0 ||
				 setgid(user->pw_gid) < 0 || setuid(uid) < 0))
		return EPERM;

	int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno;
	return S_ISREG(status.st_mode) && (dprintf(fd, "%s\n", line) < 0 || close(fd) < 0) ? errno
											   : 0;
}

int slurm_job_append(const char *number, uid_t uid, const char *line, struct error *error)
{
	CLEANUP(free) char *heading = must_format("JobId=%s ", number);
	CLEANUP(free) char *output = NULL;
	int r = RUN(&output, error, "scontrol", "show", "job", number), status = 0;

	if (r < 0)
		return r;

	char *own = strstr(output, heading);

	/* An array's jobs have the heading in "ArrayJobId=" as well. */
	while (own && own > output && own[-1] != '\n')
		own = strstr(own + 1, heading);

	char *path = own ? strstr(own, OUTPUT_KEY) : NULL;

	if (!path)
		return error_set(error, -ENOENT, "it has no output file");
	path += strlen(OUTPUT_KEY);
	path[strcspn(path, "\n")] = '\0';

	pid_t child = fork();

	if (child == 0)
		_exit(append_as(uid, path, line));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return error_set(error, negative_errno(), "cannot start a process: %m");
	r = WIFEXITED(status) ? -WEXITSTATUS(status) : -ETIMEDOUT;
	return r ? error_set(error, r, "%s: %s", path, strerror(-r)) : 0;
}

int slurm_job_comment(const char *number, const struct slurm_job *job, const char *line,
		      struct error *error)
{
	CLEANUP(free) char *id = must_format("JobId=%s", number);
	CLEANUP(free)
	char *setting =
		must_format("AdminComment=%s%s%s", job->comment, job->comment[0] ? " " : "", line);
	CLEANUP(free) char *output = NULL;
	struct error refusal, failure;

	if (job->has_odd_comment)
		return error_set(error, -EEXIST,
				 "its AdminComment is too long, or has several lines");
	slurm_make_plain(setting + strlen(setting) - strlen(line));
	if (RUN(&output, &refusal, "scontrol", "update", id, setting) == 0)
		return 0;

	/* Only the accounting database takes it once the job has ended. */
	free(TAKE(output));
	if (RUN(&output, &failure, "sacctmgr", "--immediate", "modify", "job", "where", id, "set",
		setting) == 0)
		return 0;
	return error_set(error, -EREMOTEIO, "%s; %s", refusal.message, failure.message);
}
