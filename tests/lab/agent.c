// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs in the guest, and carries out the host's commands. A command is a shell script that ends
 * with a NUL byte. The answer is "STATUS OUTPUT-SIZE ERROR-SIZE\n", and then the two texts. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"

static void copy(int from, FILE *to, off_t size)
{
	char buffer[65536];

	for (off_t at = 0; at < size;) {
		ssize_t length = pread(from, buffer, MIN(size - at, (off_t)sizeof(buffer)), at);

		if (length <= 0)
			exit(EXIT_FAILURE);
		fwrite(buffer, 1, length, to);
		at += length;
	}
}

/* Files, not pipes, so that a command may leave processes behind. */
static void run(const char *script, FILE *answer)
{
	CLEANUP(close) int out = memfd_create("out", MFD_CLOEXEC);
	CLEANUP(close) int err = memfd_create("err", MFD_CLOEXEC);
	pid_t child = fork();
	int status = -1;

	if (child == 0) {
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		execl("/run/bin/sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	waitpid(child, &status, 0);

	struct stat out_file = {}, err_file = {};

	fstat(out, &out_file);
	fstat(err, &err_file);
	fprintf(answer, "%d %ld %ld\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128,
		(long)out_file.st_size, (long)err_file.st_size);
	copy(out, answer, out_file.st_size);
	copy(err, answer, err_file.st_size);
	fflush(answer);
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDWR | O_CLOEXEC) : -1;
	CLEANUP(free) char *script = NULL;
	size_t size = 0;

	if (fd < 0) {
		perror("agent");
		return EXIT_FAILURE;
	}

	FILE *commands = must(fdopen(fd, "r")), *answers = must(fdopen(fd, "w"));

	run("true", answers);
	while (getdelim(&script, &size, '\0', commands) > 0)
		run(script, answers);
	return EXIT_SUCCESS;
}
