// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdarg.h>

/* Length of the character at `bytes` if a terminal only prints it, and otherwise 0. */
static size_t printable_length(const uint8_t *bytes, size_t left)
{
	static const uint32_t smallest[] = { 0, 0x20, 0xa0, 0x800, 0x10000 };
	size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7f >> length);

	if (length > left || (bytes[0] & 0xc0) == 0x80 || bytes[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}

	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	if (code < smallest[length] || code == 0x7f || code > 0x10ffff || surrogate || reorders)
		return 0;
	return length;
}

bool text_escape(char *out, size_t size, const void *bytes, size_t length)
{
	const uint8_t *in = bytes;
	bool clean = true;
	size_t used = 0;

	for (size_t at = 0; at < length;) {
		size_t step = printable_length(in + at, length - at);

		if (used + (step ?: 4) >= size)
			break;
		if (step) {
			memcpy(out + used, in + at, step);
			used += step;
			at += step;
		} else {
			used += snprintf(out + used, 5, "\\x%02x", in[at++]);
			clean = false;
		}
	}
	out[used] = '\0';
	return clean;
}

void text_copy(char *out, size_t size, const char *text)
{
	(void)text_escape(out, size, text, text ? strlen(text) : 0);
}

void text_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(out + used, size - used, format, arguments);
	va_end(arguments);
}

struct decoder {
	FILE *file;
	iconv_t from_utf16;
	bool utf16, seekable;
	char input[4096];
	size_t pending;
};

static ssize_t decoder_read(void *cookie, char *out, size_t size)
{
	struct decoder *decoder = cookie;
	char *in = decoder->input;
	size_t room = size;

	if (!decoder->utf16 && decoder->pending) {
		room -= decoder->pending;
		memcpy(out, in, decoder->pending);
		decoder->pending = 0;
	} else if (!decoder->utf16 && decoder->seekable) {
		room -= fread(out, 1, size, decoder->file);
	} else if (!decoder->utf16) {
		/* Line by line, so that a pipe from a live source is not held up. */
		for (int c = 0; room && c != '\n' && (c = getc_unlocked(decoder->file)) != EOF;
		     room--)
			*out++ = (char)c;
	} else {
		decoder->pending += fread(in + decoder->pending, 1,
					  sizeof(decoder->input) - decoder->pending, decoder->file);
		if (iconv(decoder->from_utf16, &in, &decoder->pending, &out, &room) == (size_t)-1 &&
		    errno == EILSEQ && room == size)
			return -1;
		memmove(decoder->input, in, decoder->pending);
	}
	return room == size && ferror(decoder->file) ? -1 : (ssize_t)(size - room);
}

static int decoder_close(void *cookie)
{
	struct decoder *decoder = cookie;

	if (decoder->utf16)
		iconv_close(decoder->from_utf16);
	free(decoder);
	return 0;
}

FILE *text_open(FILE *file)
{
	struct decoder *decoder = must_calloc(1, sizeof(*decoder));
	const char *start = decoder->input;

	decoder->file = file;
	decoder->seekable = ftello(file) >= 0;
	decoder->pending = fread(decoder->input, 1, 3, file);
	if (!memcmp(start, "\xef\xbb\xbf", 3)) {
		decoder->pending = 0;
	} else if (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2)) {
		decoder->from_utf16 = iconv_open("UTF-8", "UTF-16");
		decoder->utf16 = (intptr_t)decoder->from_utf16 != -1;
	}
	return must(fopencookie(
		decoder, "r",
		(cookie_io_functions_t){ .read = decoder_read, .close = decoder_close }));
}
