// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"

#include <sys/stat.h>

#include "base/text.h"

int input_open(const char *path, struct input *input, struct error *error)
{
	bool standard = !path || text_equal(path, "-");
	struct stat status;

	*input = (struct input){ standard ? stdin : fopen(path, "re"),
				 standard ? "standard input" : path };
	if (!input->file)
		return error_set(error, negative_errno(), "%s: %m", path);
	if (fstat(fileno(input->file), &status) == 0 && S_ISDIR(status.st_mode))
		return error_set(error, -EISDIR, "%s is a directory", input->name);
	return 0;
}

void input_cleanup(struct input *input)
{
	if (input->file && input->file != stdin)
		(void)fclose(input->file);
}

int input_open_pasted(const char *path, struct input *input, struct error *error)
{
	int r = input_open(path, input, error);

	if (r == 0 && input->file == stdin && isatty(STDIN_FILENO))
		fputs("Paste the text, and then press Ctrl-D.\n", stderr);
	return r;
}
