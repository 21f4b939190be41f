// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/slurm.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "base/units.h"

#define SILENCE_MS 60000
#define MAX_OUTPUT (64 * MIB)

static int copy_output(int fd, FILE *out)
{
	char chunk[4096];

	while (ftell(out) < MAX_OUTPUT) {
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, SILENCE_MS) <= 0)
			return -ETIMEDOUT;

		ssize_t size = read(fd, chunk, sizeof(chunk));

		if (size <= 0)
			return size < 0 ? negative_errno() : 0;
		(void)fwrite(chunk, 1, size, out);
	}
	return -EFBIG;
}

static int spawn(const char *const *arguments, int output, pid_t *ret)
{
	posix_spawn_file_actions_t actions;

	/* Times as numbers, and nothing that narrows sinfo's view. */
	(void)setenv("SLURM_TIME_FORMAT", "%s", true);
	(void)unsetenv("SINFO_PARTITION");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

	int r = -posix_spawnp(ret, arguments[0], &actions, NULL, (char *const *)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	return r;
}

int slurm_run(const char *const *arguments, char **output, struct error *error)
{
	int ends[2], status = 0;
	size_t size;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_set(error, negative_errno(), "cannot make a pipe: %m");

	CLEANUP(close) int fd = ends[0];
	int r = spawn(arguments, ends[1], &pid);

	(void)close(ends[1]);
	if (r < 0)
		return error_set(error, r, "cannot run %s: %s", arguments[0], strerror(-r));

	FILE *out = must(open_memstream(output, &size));

	r = copy_output(fd, out);
	(void)fclose(out);
	if (r < 0)
		(void)kill(pid, SIGKILL);
	(void)waitpid(pid, &status, 0);
	if (r < 0)
		return error_set(error, r, "%s: %s", arguments[0], strerror(-r));
	if (status)
		return error_set(error, -EREMOTEIO, "%s failed: %.*s", arguments[0],
				 (int)strcspn(*output, "\n"), *output);
	return 0;
}

void slurm_make_plain(char *text)
{
	for (; *text; text++)
		if (!isascii(*text) || strchr("\"'|\\", *text))
			*text = '?';
}
