// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/command.h"

#include <string.h>

const char *command_split(char *text, char *words[COMMAND_MAX_WORDS + 1])
{
	for (size_t count = 0; *(text += strspn(text, " \t")); count++) {
		char *out = text, quote = 0;

		if (count == COMMAND_MAX_WORDS)
			return "has too many arguments";
		words[count] = out;
		for (; *text && (quote || !strchr(" \t", *text)); text++)
			if (*text == quote)
				quote = 0;
			else if (!quote && strchr("'\"", *text))
				quote = *text;
			else
				*out++ = *text;
		text += *text != '\0';
		*out = '\0';
		if (quote)
			return "has a quote that is not closed";
	}
	return words[0] && words[0][0] == '/' ? NULL : "does not start with an absolute path";
}
