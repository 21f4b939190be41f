/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that the user names, or standard input for "-". */
#pragma once

#include "cli/command.h"
#include "cli/progress.h"

struct input {
	FILE *file;
	const char *name;
};

int input_open(const char *path, struct input *input, struct error *error);
void input_cleanup(struct input *input);

/* For a file that may be pasted: says so if it is the terminal. */
int input_open_pasted(const char *path, struct input *input, struct error *error);

/* Pass on each record of JSON Lines, which the visitor may not keep. An error, also the
 * visitor's, is given the file's name and the line's number. */
typedef int (*input_visitor)(const struct record *record, size_t line, void *context,
			     struct error *error);
int input_records(const char *path, const char *activity, input_visitor visit, void *context,
		  struct error *error);
