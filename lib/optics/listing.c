// SPDX-License-Identifier: GPL-2.0-or-later
/* Tools differ in punctuation and headings, but all print rows of an offset and bytes. So this
 * finds the rows, and takes from the other lines only the page, bank and address they name. */
#include "optics/listing.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "optics/standard.h"

#define LINE_SIZE 512
#define ROW_BYTES 32
#define HEX_DIGITS "0123456789abcdef"
#define UNKNOWN_BYTE (-1)

struct row {
	size_t offset, count;
	int bytes[ROW_BYTES];
};

struct listing {
	struct image *image;
	struct flat_memory *flat;
	struct listing_notes *notes;
	struct error *error;
	unsigned line;
	int page;	   /* negative while offsets are flat */
	int selected_page; /* by an i2cset command */
	uint8_t address, bank;
	bool upper;
	struct row last;
	bool repeating; /* after hexdump's "*" */
};

/* Lower case, with plain spaces, and without what terminals and mail programs add. */
static void normalise(const char *in, size_t size, char out[LINE_SIZE])
{
	size_t used = 0;

	for (size_t at = 0; at < size && used < LINE_SIZE - 1; at++) {
		unsigned char c = in[at];

		if (c == '\033' && at + 1 < size && in[at + 1] == '[') {
			for (at += 2; at < size && !isalpha((unsigned char)in[at]);)
				at++;
		} else if (c != 0xc2 && (used || !(c <= ' ' || c == '>' || c == 0xa0))) {
			out[used++] = (char)(c < ' ' || c >= 0x7f ? ' ' : tolower(c));
		}
	}
	out[used] = '\0';
}

static int hex_byte(const char *digits)
{
	return (int)strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
}

/* xxd and plain hexdump group bytes in pairs; only hexdump swaps them. */
static void parse_bytes(const char *at, bool swapped, bool unbroken, struct row *row)
{
	size_t width = 0;

	for (;;) {
		size_t spaces = strspn(at, " ");

		/* A wide gap in xxd, or a sixteenth byte elsewhere, is followed by the text column.
		 */
		if ((width == 4 && spaces > 1) ||
		    row->count + 2 > (width == 2 ? 17 : ROW_BYTES + 1))
			return;
		at += spaces;
		if (row->count && row->count % 4 == 0 && (*at == '.' || *at == '-') && at[1] == ' ')
			at += 2;
		if (!strncmp(at, "0x", 2))
			at += 2;

		size_t digits = strncmp(at, "xx", 2) ? strspn(at, HEX_DIGITS) : 2;

		/* Junos can print a whole row as one word. */
		if (!row->count && unbroken && digits >= 16 && digits <= 2 * ROW_BYTES &&
		    digits % 2 == 0) {
			for (size_t i = 0; i < digits; i += 2)
				row->bytes[row->count++] = hex_byte(at + i);
			return;
		}
		if ((digits != 2 && digits != 4) || digits > (width ?: 4) ||
		    row->count + digits / 2 > ROW_BYTES ||
		    (at[digits] && !strchr(" ,|", at[digits])) || (swapped && digits != 4))
			return;
		width = width ?: digits;
		for (size_t i = 0; i < digits; i += 2)
			row->bytes[row->count++] =
				*at == 'x' ? UNKNOWN_BYTE : hex_byte(at + (swapped ? 2 - i : i));
		at += digits + (at[digits] == ',');
	}
}

static bool parse_row_at(const char *at, struct row *row)
{
	bool prefixed = !strncmp(at, "0x", 2);
	const char *number = at + (prefixed ? 2 : 0);
	size_t digits = strspn(number, HEX_DIGITS);
	const char *rest = number + digits + strspn(number + digits, " ");
	bool colon = *rest == ':';

	/* Only punctuation or length tells an offset from a byte. */
	if (!digits || digits > 8 || !(colon || prefixed || digits >= 6) ||
	    (colon ? rest[1] != ' ' && !prefixed : *rest && rest == number + digits))
		return false;

	/* mlxlink alone counts in decimal, and pads before the colon. */
	bool decimal = colon && !prefixed && digits == 3 && strspn(number, "0123456789") == 3 &&
		       (rest > number + digits || strchr(rest, ','));

	*row = (struct row){ .offset = strtoul(number, NULL, decimal ? 10 : 16) };
	parse_bytes(rest + colon,
		    digits == 7 && !colon && !prefixed && strspn(rest, HEX_DIGITS) == 4,
		    colon && prefixed, row);
	return row->count || (!*rest && digits >= 7);
}

/* After other words, such as a host's name or a time, it takes more bytes to make a row. */
static bool parse_row(const char *line, struct row *row)
{
	size_t fewest = 0;

	if (!strncmp(line, "address ", 8))
		line += 8;
	for (const char *at = line; *at; at += strcspn(at, " "), at += strspn(at, " "), fewest = 4)
		if (parse_row_at(at, row) && row->count >= fewest)
			return true;
	return false;
}

/* The number after `word`, which is in `base` unless it has a 0x or an h; -1 if there is none. */
static int number_after(const char *line, const char *word, int base)
{
	for (const char *at = line; (at = strstr(at, word));) {
		at += strlen(word);
		at += strspn(at, " :=#");

		const char *digits = at + (strncmp(at, "0x", 2) ? 0 : 2);
		size_t length = strspn(digits, HEX_DIGITS);
		bool suffix = digits[length] == 'h';
		char *end;
		unsigned long value = strtoul(digits, &end, digits != at || suffix ? 16 : base);

		if (length && end == digits + length && !isalnum((unsigned char)end[suffix]) &&
		    value <= 0xff)
			return (int)value;
	}
	return -1;
}

static bool has_word(const char *line, const char *word)
{
	for (const char *at = line; (at = strstr(at, word)); at++)
		if ((at == line || !isalnum((unsigned char)at[-1])) &&
		    !isalnum((unsigned char)at[strlen(word)]))
			return true;
	return false;
}

/* A mail may speak of pages too. A heading says which half it is, or starts with the word. */
static bool is_prose(const char *line)
{
	const char *page = strstr(line, "page");
	unsigned words_before = 0;

	for (const char *at = line; page && at < page; at++)
		words_before += at[0] != ' ' && at[1] == ' ';
	return words_before > 2 && !has_word(line, "upper") && !has_word(line, "lower") &&
	       !has_word(line, "low") && !has_word(line, "dump");
}

/* Older Junos counts the upper half of page 00h from 0, and calls the lower page "diagnostics". */
static bool parse_junos_heading(struct listing *listing, const char *line)
{
	if (!strstr(line, "qsfp ideeprom") || strstr(line, "page"))
		return false;
	listing->page = 0;
	listing->upper = !strstr(line, "diagnostics");
	return true;
}

/* mlxlink takes the second address of an SFP for a page. */
static void select_page(struct listing *listing, int page)
{
	bool is_address = page == 0xa2 && standard_of(listing->image) != STANDARD_CMIS;

	listing->page = is_address ? -1 : page;
	if (is_address)
		listing->address = I2C_MONITORS;
}

/* One byte a line, from "mlxlink --cable --read". */
static bool parse_single_byte(struct listing *listing, const char *line, struct row *row)
{
	const char *page = strstr(line, "page["), *offset = strstr(line, "].byte["),
		   *value = strstr(line, ": 0x");

	if (!page || !offset || !value || strspn(value + 4, HEX_DIGITS) != 2)
		return false;
	listing->address = I2C_MAIN;
	listing->upper = false;
	select_page(listing, (uint8_t)strtoul(page + strlen("page["), NULL, 10));
	*row = (struct row){ (uint8_t)strtoul(offset + strlen("].byte["), NULL, 10),
			     1,
			     { hex_byte(value + 4) } };
	return true;
}

static void parse_heading(struct listing *listing, const char *line)
{
	bool command = has_word(line, "ethtool") || has_word(line, "mlxlink");
	bool names_address = !command || has_word(line, "i2c");
	int page = number_after(line, "page", command ? 10 : 16),
	    bank = number_after(line, "bank", 10);

	listing->notes->stale |= has_word(line, "stale");
	if (!strncmp(line, "subport", strlen("subport")))
		listing->notes->subport = MAX(number_after(line, "subport", 10), 0);
	if (parse_junos_heading(listing, line) || has_word(line, "stale") ||
	    (!command && is_prose(line)))
		return;
	if (has_word(line, "i2cset")) {
		page = number_after(line, " 0x7f ", 10);
		listing->selected_page = page >= 0 ? page : number_after(line, " 127 ", 10);
		return;
	}
	if (command) {
		listing->page = -1;
		listing->address = I2C_MAIN;
		listing->bank = 0;
		listing->upper = false;
	}
	if (names_address && (has_word(line, "0x51") || has_word(line, "a2h") ||
			      has_word(line, "0x50") || has_word(line, "a0h"))) {
		listing->address =
			has_word(line, "0x51") || has_word(line, "a2h") ? I2C_MONITORS : I2C_MAIN;
		listing->page = has_word(line, "i2cdump") ? listing->selected_page : -1;
		listing->upper = false;
	}
	if (page < 0 && strstr(line, "lower page"))
		page = 0;
	if (page >= 0) {
		select_page(listing, page);
		listing->bank = bank < 0 ? 0 : bank;
		listing->upper = has_word(line, "upper");
	}
}

/* Page 00h never changes, so a second one is another module, or a page without its heading. */
static int conflict(struct listing *listing)
{
	return error_set(listing->error, -EINVAL,
			 "line %u gives page 00h again, with other bytes: keep one module in a "
			 "file, and keep the commands or headings that name the pages",
			 listing->line);
}

static int store_byte(struct listing *listing, size_t offset, uint8_t byte)
{
	struct flat_memory *flat = listing->flat;

	if (listing->page < 0 && listing->address == I2C_MAIN) {
		if (offset >= FLAT_SIZE)
			return error_set(
				listing->error, -ERANGE,
				"line %u: offset %#zx is past the end of any module's memory",
				listing->line, offset);
		if (offset / HALF_PAGE == 1 && flat->known[offset] && flat->data[offset] != byte)
			return conflict(listing);
		flat->data[offset] = byte;
		flat->known[offset] = true;
		return 0;
	}

	/* Some tools count an upper page from 0, and some from where it lies in a flat file. */
	if (offset >= (size_t)2 * HALF_PAGE || listing->upper)
		offset = HALF_PAGE + offset % HALF_PAGE;

	struct range range = { listing->address, listing->bank,
			       offset < HALF_PAGE || listing->page < 0 ? 0 : listing->page, offset,
			       1 };
	const uint8_t *before = image_get(listing->image, range);

	if (before && *before != byte && range_same_half(range, RANGE(0, 128, 1)))
		return conflict(listing);
	image_put(listing->image, range, &byte);
	return 0;
}

static int store_row(struct listing *listing, const struct row *row)
{
	const struct row *last = &listing->last;
	int r = 0;

	if (listing->repeating && last->count && row->offset <= FLAT_SIZE)
		for (size_t at = last->offset + last->count; r == 0 && at < row->offset; at++)
			if (last->bytes[(at - last->offset) % last->count] != UNKNOWN_BYTE)
				r = store_byte(listing, at,
					       last->bytes[(at - last->offset) % last->count]);
	for (size_t i = 0; r == 0 && i < row->count; i++)
		if (row->bytes[i] != UNKNOWN_BYTE)
			r = store_byte(listing, row->offset + i, row->bytes[i]);

	listing->last = *row;
	listing->repeating = false;
	return r;
}

int64_t listing_row_offset(const char *text)
{
	char line[LINE_SIZE] = "";
	struct row row;

	normalise(text, strlen(text), line);
	if (strstr(line, "page[") && strstr(line, "].byte["))
		return strtol(strstr(line, "].byte[") + strlen("].byte["), NULL, 10) & 0xff;
	return parse_row(line, &row) ? (int64_t)row.offset : -1;
}

int listing_parse(const char *text, size_t size, struct image *image, struct flat_memory *flat,
		  struct listing_notes *notes, struct error *error)
{
	struct listing listing = { .image = image,
				   .flat = flat,
				   .notes = notes,
				   .error = error,
				   .page = -1,
				   .selected_page = -1,
				   .address = I2C_MAIN };
	size_t covered = 0;
	int rows = 0;

	for (size_t start = 0, end; start < size; start = end + 1) {
		char line[LINE_SIZE] = "";
		struct row row;

		for (end = start; end < size && text[end] != '\n' && text[end] != '\r';)
			end++;
		normalise(text + start, end - start, line);
		listing.line++;
		end += end + 1 < size && text[end] == '\r' && text[end + 1] == '\n';

		const char *last_word = strrchr(line, '*');

		if (parse_single_byte(&listing, line, &row) || parse_row(line, &row)) {
			/* A star can stand for a whole memory, so bound the work and not the text.
			 */
			covered +=
				row.count + (listing.repeating && row.offset > listing.last.offset
						     ? row.offset - listing.last.offset
						     : 0);
			if (covered > 16 * FLAT_SIZE)
				return error_set(
					error, -E2BIG,
					"line %u: the listing holds more bytes than any module",
					listing.line);

			int r = store_row(&listing, &row);

			if (r < 0)
				return r;
			rows += row.count > 0;
		} else if (last_word && !last_word[1 + strspn(last_word + 1, " ")] &&
			   (last_word == line || last_word[-1] == ' ')) {
			listing.repeating = true;
		} else {
			parse_heading(&listing, line);
		}
	}
	return rows;
}
