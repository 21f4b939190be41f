// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/hook.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "config/command.h"

#define ERROR_TAIL 200
#define EXIT_CANNOT_RUN 127

struct hook {
	struct loop *loop;
	hook_done_fn done;
	void *context;

	char *words[COMMAND_MAX_WORDS + 1], *command;
	pid_t pid; /* and its process group; 0 once it is reaped */
	int64_t timeout_us;
	struct timer timer;
	sd_event_source *ended, *out, *err;

	struct hook_result result;
	char *output;
	size_t max_output;
	char said[ERROR_TAIL + 1];
};

static void fail(struct hook *hook, int code, const char *what)
{
	if (!hook->result.error)
		hook->result.error = error_set(&hook->result.why, code, "%s %s",
					       hook->words[0] ?: "the command", what);
	if (hook->pid)
		(void)kill(-hook->pid, SIGKILL);
}

/* After fork() in a process with threads, so only async-signal-safe calls. */
static _Noreturn void execute(char **words, const int fds[3], pid_t daemon)
{
	static char *const environment[] = {
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG=C.UTF-8",
		NULL,
	};
	int moved[3];
	sigset_t none;

	/* A hook that outlived the daemon would work against the next run's rollback. */
	if (setpgid(0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != daemon)
		_exit(EXIT_CANNOT_RUN);
	for (int fd = 0; fd < 3; fd++)
		moved[fd] = fcntl(fds[fd], F_DUPFD, 3);
	for (int fd = 0; fd < 3; fd++)
		if (dup2(moved[fd], fd) < 0)
			_exit(EXIT_CANNOT_RUN);
	/* glibc has closefrom() only from 2.34 on, and an old sandbox may not know the call. */
	if (syscall(__NR_close_range, 3, ~0U, 0) < 0)
		for (long fd = sysconf(_SC_OPEN_MAX) - 1; fd >= 3; fd--)
			(void)close((int)fd);
	for (int number = 1; number < NSIG; number++)
		(void)signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (chdir("/") == 0)
		execve(words[0], words, environment);

	/* The daemon sets no locale, so no thread can have held a lock that this waits for. */
	const char *why = strerror(errno);

	(void)!write(STDERR_FILENO, why, strlen(why));
	_exit(EXIT_CANNOT_RUN);
}

static void keep_output(struct hook *hook, const char *bytes, size_t size)
{
	size_t *kept = &hook->result.output_size;

	if (!hook->max_output)
		return;
	if (size > hook->max_output - *kept) {
		CLEANUP(free) char *what = must_format("printed over %zu bytes", hook->max_output);

		fail(hook, -EMSGSIZE, what);
		return;
	}
	hook->output = must_resize(hook->output, *kept + size + 1, 1);
	*(char *)mempcpy(hook->output + *kept, bytes, size) = '\0';
	*kept += size;
}

static void keep_tail(struct hook *hook, const char *bytes, size_t size)
{
	size_t length = strlen(hook->said), added = MIN(size, ERROR_TAIL);
	size_t kept = MIN(length, ERROR_TAIL - added);

	memmove(hook->said, hook->said + length - kept, kept);
	for (const char *byte = bytes + size - added; byte < bytes + size; byte++)
		hook->said[kept++] = strchr("\n\r\t", *byte) ? (char)' ' : *byte;
	hook->said[kept] = '\0';
}

/* A pipe holds no more than is read here. */
static int on_output(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct hook *hook = context;
	char bytes[64 * KIB];
	ssize_t size = read(fd, bytes, sizeof(bytes));

	if (size > 0)
		(source == hook->out ? keep_output : keep_tail)(hook, bytes, size);
	else if (!size || errno != EAGAIN)
		(void)sd_event_source_set_enabled(source, SD_EVENT_OFF);
	return 0;
}

static void finish(struct hook *hook)
{
	struct hook **listed = hook->loop->hooks.items;
	size_t length = strlen(hook->said);

	while (*listed != hook)
		listed++;
	ARRAY_REMOVE(hook->loop->hooks, listed);
	timer_clear(&hook->timer);
	sd_event_source_disable_unref(hook->ended);
	sd_event_source_disable_unref(hook->out);
	sd_event_source_disable_unref(hook->err);

	while (length && hook->said[length - 1] == ' ')
		hook->said[--length] = '\0';
	if (hook->result.error && length)
		error_describe(&hook->result.why, "%s: %s", hook->result.why.message, hook->said);
	hook->result.output = hook->output ?: "";
	hook->done(hook->context, &hook->result);
	free(hook->output);
	free(hook->command);
	free(hook);
}

static int on_ended(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct hook *hook = context;
	char what[64];
	int status = 0;

	on_output(hook->out, sd_event_source_get_io_fd(hook->out), 0, hook);
	on_output(hook->err, sd_event_source_get_io_fd(hook->err), 0, hook);
	/* Until it is reaped, its number cannot pass to another group. */
	(void)kill(-hook->pid, SIGKILL);
	(void)waitpid(hook->pid, &status, 0);
	hook->pid = 0;

	if (WIFSIGNALED(status))
		snprintf(what, sizeof(what), "was killed by signal %d", WTERMSIG(status));
	else
		snprintf(what, sizeof(what), "exited with status %d", WEXITSTATUS(status));
	if (status)
		fail(hook, -EIO, what);
	finish(hook);
	return 0;
}

static void on_timeout(void *context)
{
	struct hook *hook = context;
	CLEANUP(free)
	char *what = must_format("did not finish in %s", duration_format(hook->timeout_us).text);

	fail(hook, -ETIMEDOUT, what);
	if (!hook->pid)
		finish(hook);
}

/* Takes over the descriptor. */
static int listen_to(struct hook *hook, int fd, sd_event_io_handler_t handler,
		     sd_event_source **ret)
{
	int r = fd < 0 ? negative_errno()
		       : sd_event_add_io(hook->loop->event, ret, fd, EPOLLIN, handler, hook);

	if (r < 0) {
		close_cleanup(&fd);
		return r;
	}
	return sd_event_source_set_io_fd_own(*ret, true);
}

static int open_output(struct hook *hook, sd_event_source **ret, int *ret_their_end)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno();
	*ret_their_end = ends[1];
	(void)fcntl(ends[0], F_SETFL, O_NONBLOCK);
	return listen_to(hook, ends[0], on_output, ret);
}

/* The input is a file in memory, so a hook that does not read it holds nobody up. */
static int spawn(struct hook *hook, const json_t *input)
{
	CLEANUP(free)
	char *line = must(json_dumps(input ?: json_null(), JSON_LINE | JSON_ENCODE_ANY));
	CLEANUP(close) int in = memfd_create("input", MFD_CLOEXEC);
	CLEANUP(close) int out = -1;
	CLEANUP(close) int err = -1;
	pid_t daemon = getpid();
	int r;

	if (in < 0 || dprintf(in, "%s\n", line) < 0 || lseek(in, 0, SEEK_SET) < 0)
		return negative_errno();
	r = open_output(hook, &hook->out, &out);
	if (r >= 0)
		r = open_output(hook, &hook->err, &err);
	if (r < 0)
		return r;

	pid_t pid = fork();

	if (pid < 0)
		return negative_errno();
	if (pid == 0)
		execute(hook->words, (int[]){ in, out, err }, daemon);
	(void)setpgid(pid, pid);

	r = listen_to(hook, (int)syscall(SYS_pidfd_open, pid, 0), on_ended, &hook->ended);
	if (r < 0) {
		(void)kill(-pid, SIGKILL);
		(void)waitpid(pid, NULL, 0);
		return r;
	}
	hook->pid = pid;
	return 0;
}

void hook_run(struct loop *loop, const char *command, const json_t *input, int64_t timeout_us,
	      size_t max_output, hook_done_fn done, void *context)
{
	struct hook *hook = NEW(struct hook, .loop = loop, .done = done, .context = context,
				.command = must_format("%s", command), .timeout_us = timeout_us,
				.max_output = max_output);
	const char *mistake = command_split(hook->command, hook->words);

	ARRAY_ADD(loop->hooks, hook);
	if (loop->stopping)
		return;

	int r = mistake ? -EINVAL : spawn(hook, input);

	if (r < 0) {
		TEXT_COPY(hook->said, mistake ? "" : strerror(-r));
		fail(hook, r, mistake ?: "could not be started");
	}
	timer_init(&hook->timer, loop, on_timeout, hook);
	timer_set(&hook->timer, r < 0 ? 0 : clock_boot() + timeout_us);
}

void hooks_cancel(struct loop *loop)
{
	while (loop->hooks.count) {
		struct hook *hook = *ARRAY_LAST(loop->hooks);

		hook->result.error = 0;
		fail(hook, -ECANCELED, "was stopped with the daemon");
		finish(hook);
	}
	ARRAY_CLEAR(loop->hooks);
}
