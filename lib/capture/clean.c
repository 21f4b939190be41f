// SPDX-License-Identifier: GPL-2.0-or-later
/* What terminals, mail programs and word processors add to a tool's output. */
#include <ctype.h>

#include "capture/paste.h"

/* Past a colour code or a window's title. Somebody's pager may have spelt out or lost the escape.
 */
static const char *skip_escape(const char *at, const char *end)
{
	const char *code = at + (*at == '^' && at[1] == '[' ? 2 : *at == '\033');

	if (*at == '\033' && *code == ']') {
		code += strcspn(code, "\a\033\n");
		return MIN(end, code + (*code == '\033' ? 2 : *code == '\a'));
	}
	if (*at == '\033' && *code == '(')
		return MIN(end, code + 2);
	if (*code != '[')
		return *at == '\033' ? code : at;

	const char *last = code + 1 + strspn(code + 1, "0123456789;?");

	if (code > at)
		return last + !!isalpha((unsigned char)*last);
	return *last == 'm' && last > code + 1 && last[1] != ']' ? last + 1 : at;
}

/* Writes the plain character in place of a typographer's, and any other as it is. */
static const char *copy_character(const char *at, char **out)
{
	static const struct {
		const char *fancy;
		char plain;
	} characters[] = {
		{ "\u00a0", ' ' },  { "\u202f", ' ' }, { "\u2212", '-' }, { "\u2013", '-' },
		{ "\u2011", '-' },  { "\u201c", '"' }, { "\u201d", '"' }, { "\u2018", '\'' },
		{ "\u2019", '\'' }, { "\u00b0", 0 },   { "\u200b", 0 },	  { "\ufeff", 0 },
		{ "\xa0", ' ' },
	};
	size_t length = 1;

	for (size_t i = 0; i < ARRAY_SIZE(characters); i++)
		if (!strncmp(at, characters[i].fancy, strlen(characters[i].fancy))) {
			**out = characters[i].plain;
			*out += characters[i].plain != 0;
			return at + strlen(characters[i].fancy);
		}
	while (length < 4 && (at[length] & 0xc0) == 0x80)
		length++;
	*out = (char *)memmove(*out, at, length) + length;
	return at + length;
}

static char *end_line(const char *line, char *out)
{
	while (out > line && (out[-1] == ' ' || out[-1] == '\t'))
		out--;
	*out = '\0';
	return out + 1;
}

size_t paste_clean(char *text, size_t size)
{
	const char *end = text + size, *next;
	char *out = text, *line = text;

	text[size] = '\0';
	for (const char *at = text; at < end; at = next) {
		char character = *at;

		next = at + 1;
		if (character > '>' && character != '[' && character != '^' && character < 0x7f) {
			*out++ = character;
			continue;
		}
		if (character == '\n' || character == '\r') {
			next += character == '\r' ? strspn(next, "\r") : 0;
			next += character == '\r' && *next == '\n';
			line = out = end_line(line, out);
			continue;
		}
		if (character == '\033' || character == '[' || character == '^')
			next = MAX(skip_escape(at, end), next);
		if (next > at + 1)
			continue;
		if (character & 0x80) {
			char *start = out;

			next = copy_character(at, &out);
			if (out != start + 1 || *start != ' ')
				continue;
			character = *--out;
		}
		if (character == '\b')
			out -= out > line;
		/* Two spaces are still a wide gap, and those before a line mean nothing. */
		else if (character == ' ' && out - line >= 2 && out[-1] == ' ' && out[-2] == ' ')
			next += strspn(next, " ");
		else if ((character >= ' ' && character < 0x7f) || character == '\t')
			if (out > line || !strchr(BLANKS ">", character))
				*out++ = character;
	}
	return (out > line ? end_line(line, out) : out) - text;
}
