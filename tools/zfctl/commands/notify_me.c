// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's own request for a signal. The watcher is one of the job's processes, with its user's
 * rights, so nobody can ask on behalf of another, and nothing privileged sends a signal. */
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "capture/process.h"
#include "command.h"

#define LOOK_EVERY_MS 250
#define MOST_INHERITED_FILES 1024

static const struct checkpoint_signal {
	const char *name;
	int number;
} signals[] = { { "USR1", SIGUSR1 }, { "USR2", SIGUSR2 }, { "TERM", SIGTERM } };

struct watcher {
	const struct checkpoint_signal *signal;
	pid_t pid;
	int pidfd; /* unlike its number, this never comes to mean another process */
	char job[JOB_ID_SIZE], path[PATH_MAX];
	int64_t heeded_us; /* on the boot clock; what is older was for an earlier run, or is done */
};

/* Prints a new warning, and returns whether there was one. */
static bool take_warning(struct watcher *watcher)
{
	CLEANUP(json_decref) json_t *warning = json_load_file(watcher->path, 0, NULL);
	int64_t at = json_get_integer(warning, "boot_us", 0);

	if (at <= watcher->heeded_us)
		return false;
	watcher->heeded_us = at;
	fprintf(stderr, "%s\n", text_at(warning, "message", "?").text);
	return true;
}

static bool has_handler(const struct watcher *watcher)
{
	uint64_t caught;

	return process_status(watcher->pid, "SigCgt:", 16, &caught) &&
	       caught >> (watcher->signal->number - 1) & 1;
}

/* Until the process ends. */
static void watch(struct watcher *watcher)
{
	const char *name = watcher->signal->name;
	bool is_due = false;

	while (poll(&(struct pollfd){ .fd = watcher->pidfd, .events = POLLIN }, 1, LOOK_EVERY_MS) <=
	       0) {
		bool is_new = take_warning(watcher);

		is_due |= is_new;
		if (is_due && has_handler(watcher)) {
			is_due = false;
			fprintf(stderr, "zeroflap: sending SIG%s to process %d\n", name,
				(int)watcher->pid);
			if (syscall(SYS_pidfd_send_signal, watcher->pidfd, watcher->signal->number,
				    NULL, 0) < 0)
				perror("zeroflap: cannot send it");
		} else if (is_new) {
			fprintf(stderr,
				"zeroflap: process %d gets no SIG%s until it has a handler\n",
				(int)watcher->pid, name);
		}
	}
}

/* It must outlast the signals that go to the whole job, and keep none of the job's pipes open. */
static void stand_apart(const struct watcher *watcher)
{
	static const int ignored[] = { SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP, SIGPIPE };

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		(void)signal(ignored[i], SIG_IGN);
	for (int fd = 0; fd < MOST_INHERITED_FILES; fd++)
		if (fd != STDERR_FILENO && fd != watcher->pidfd)
			(void)close(fd);
}

/* As a grandchild, since a program that waits for all its children would never end. */
static int start_watcher(struct watcher *watcher, struct error *error)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		stand_apart(watcher);
		child = fork();
		if (child == 0)
			watch(watcher);
		_exit(child < 0);
	}
	if (child > 0)
		(void)waitpid(child, &status, 0);
	return child < 0 || status ? error_set(error, -EAGAIN, "cannot start a process") : 0;
}

static int read_options(struct invocation *invocation, struct watcher *watcher)
{
	const char *name = invocation->options[OPTION_SIGNAL] ?: "USR1",
		   *job = invocation->options[OPTION_JOB];

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!strcasecmp(signals[i].name, name + (strncasecmp(name, "SIG", 3) ? 0 : 3)))
			watcher->signal = &signals[i];
	if (!watcher->signal)
		return error_set(&invocation->error, -EUSAGE,
				 "--signal: \"%s\" is not USR1, USR2 or TERM", name);
	if (job && !job_id_is_valid(job))
		return error_set(&invocation->error, -EUSAGE,
				 "--job: \"%s\" is not a job's id or a pod's UID", job);
	TEXT_COPY(watcher->job, job);
	return 0;
}

static int find_warnings(struct invocation *invocation, struct watcher *watcher)
{
	CLEANUP(json_decref) json_t *own = job_of_process(getpid());

	if (!watcher->job[0])
		TEXT_COPY(watcher->job, json_get_text(own, "id"));
	if (!watcher->job[0])
		return error_set(&invocation->error, -ESRCH,
				 "this process's control group names no job; in a container, give "
				 "--job");
	TEXT_APPEND(watcher->path, "%s" WARNINGS_SUFFIX, client_socket(invocation));
	/* The daemon may yet be started. */
	if (access(watcher->path, X_OK) < 0)
		fprintf(stderr, "zfctl: no warning can come yet: %s: %m\n",
			safe_format("%s", watcher->path).text);
	TEXT_APPEND(watcher->path, "/%s", watcher->job);
	return 0;
}

static int arrange(struct invocation *invocation, struct watcher *watcher)
{
	bool is_caller = !invocation->operands[0];
	int r = find_warnings(invocation, watcher);

	if (r < 0)
		return r;
	watcher->pid = is_caller ? getppid() : getpid();
	watcher->heeded_us = process_started_us(watcher->pid);

	CLEANUP(close) int pidfd = watcher->pidfd = (int)syscall(SYS_pidfd_open, watcher->pid, 0);

	if (pidfd < 0)
		return error_set(&invocation->error, negative_errno(),
				 "cannot watch process %d: %m", (int)watcher->pid);
	if (is_caller && getppid() != watcher->pid)
		return error_set(&invocation->error, -ESRCH, "the caller has ended");
	return start_watcher(watcher, &invocation->error);
}

static int run(struct invocation *invocation)
{
	char **command = invocation->operands;
	struct watcher watcher = {};
	int r = read_options(invocation, &watcher);

	if (r < 0)
		return r;
	r = arrange(invocation, &watcher);
	if (r == 0 && invocation->json) {
		CLEANUP(json_decref) json_t *answer = parameters_with("job", watcher.job);

		json_put_text(answer, "signal", watcher.signal->name);
		json_put_integer(answer, "pid", watcher.pid);
		json_print_line(answer, stdout);
		(void)fflush(stdout);
	}
	if (!*command)
		return r;
	/* A job without warnings is better than none. */
	if (r < 0)
		fprintf(stderr, "zfctl: no warning will come: %s\n", invocation->error.message);
	(void)execvp(*command, command);
	return error_set(&invocation->error, negative_errno(), "cannot run %s: %m", *command);
}

const struct command notify_me_command = {
	.name = "notify-me",
	.synopsis = "[--signal NAME] [--job ID] [-- COMMAND...]",
	.summary = "In a job: ask for a signal when a link that the job uses is failing",
	.help = "It becomes COMMAND, which gets the signal. Without one it returns at once, and "
		"the\n"
		"signal goes to its caller. A process gets the signal only once it has a handler "
		"for "
		"it.\n"
		"Any user may run it. Warnings come only if zeroflapd is in enforce mode.\n\n"
		"  --signal NAME   USR1, USR2 or TERM; the default is USR1\n"
		"  --job ID        the job's id or the pod's UID, where a container hides it\n\n"
		"Example: srun zfctl notify-me -- python train.py\n",
	.options = TAKES(SIGNAL) | TAKES(JOB),
	.most_operands = INT_MAX,
	.takes_command = true,
	.run = run,
};
