// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/hostlist.h"

#include <ctype.h>

#include "base/text.h"

#define MAX_HOSTS 200000
#define MAX_NAME 256
#define MAX_BRACKETS 8
#define MAX_DIGITS 9
#define DIGITS "0123456789"
#define SEPARATORS ", \t\r\n"
/* No host has these, but comments, patterns, addresses and the columns of a hostfile do. */
#define FOREIGN "#;=:*?{}\"^/@\\"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct host_range {
	long first, last;
	int width;
};

static bool take_number(const char **text, long *ret)
{
	size_t length = strspn(*text, DIGITS);

	*ret = strtol(*text, NULL, 10);
	*text += length;
	return length && length <= MAX_DIGITS;
}

static bool take_range(const char **text, struct host_range *range)
{
	*text += strspn(*text, " ");
	range->width = (int)strspn(*text, DIGITS);
	if (!take_number(text, &range->first))
		return false;
	range->last = range->first;
	if (**text == '-' && (++*text, !take_number(text, &range->last)))
		return false;
	return range->first <= range->last && (**text == ',' || **text == ']');
}

/* Each of the names so far, followed by each number in the brackets. */
static int multiply(json_t **names, const char **text)
{
	CLEANUP(json_decref) json_t *stems = *names;
	const char *start = *text;

	*names = must(json_array());
	for (size_t i = 0; i < json_array_size(stems); i++)
		for (*text = start; **text != ']';) {
			struct host_range range;

			++*text;
			if (!take_range(text, &range))
				return -EINVAL;
			if (json_array_size(*names) + range.last - range.first >= MAX_HOSTS)
				return -E2BIG;
			for (long number = range.first; number <= range.last; number++)
				json_add_text(*names, "%s%0*ld",
					      json_string_value(json_array_get(stems, i)),
					      range.width, number);
		}
	++*text;
	return 0;
}

void hostlist_add(struct hostlist *hosts, const char *name)
{
	CLEANUP(free) char *bare = must(strndup(name, strcspn(name, ".")));
	struct map_entry *entry = map_obtain(&hosts->names, name);
	struct map_entry *first = map_obtain(&hosts->bare, bare);

	entry->value = entry;
	first->value = first->value ?: entry;
}

static int expand_one(const char **text, struct hostlist *hosts, size_t *count)
{
	CLEANUP(json_decref) json_t *names = json_pack("[s]", "");
	const char *start = *text;

	for (int brackets = 0; !strchr(SEPARATORS, **text); brackets++) {
		size_t length = strcspn(*text, SEPARATORS "[]");

		for (size_t i = 0; i < json_array_size(names); i++)
			json_array_set_new(
				names, i,
				json_from_format("%s%.*s",
						 json_string_value(json_array_get(names, i)),
						 (int)length, *text));
		*text += length;
		if (**text == ']' || brackets > MAX_BRACKETS || length >= MAX_NAME)
			return -EINVAL;

		int r = **text == '[' ? multiply(&names, text) : 0;

		if (r < 0)
			return r;
	}
	for (size_t i = 0; *text > start && i < json_array_size(names); i++)
		hostlist_add(hosts, json_string_value(json_array_get(names, i)));
	*count += json_array_size(names);
	return *count > MAX_HOSTS ? -E2BIG : 0;
}

int hostlist_expand(const char *list, struct hostlist *hosts, struct error *error)
{
	const char *rest = list + (strncmp(list, BYTE_ORDER_MARK, 3) ? 0 : 3);
	size_t count = 0;
	int r = 0;

	for (const char *at = rest; *at; at++)
		if (!isascii(*at) || strchr(FOREIGN, *at))
			return error_set(error, -EINVAL,
					 "\"%.*s\" is no part of a host's name; write it like "
					 "gpu[001-512],login1",
					 (int)MIN(strcspn(at, SEPARATORS), 80), at);
	while (r == 0 && *(rest += strspn(rest, SEPARATORS)))
		r = expand_one(&rest, hosts, &count);
	if (r == -E2BIG)
		return error_set(error, r, "\"%.80s\" names more than %d hosts", list, MAX_HOSTS);
	if (r < 0 || !hosts->names.count)
		return error_set(
			error, -EINVAL,
			"\"%.80s\" is not a list of hosts; write it like gpu[001-512],login1",
			list);
	return 0;
}

void hostlist_cleanup(struct hostlist *hosts)
{
	map_clear(&hosts->names, NULL);
	map_clear(&hosts->bare, NULL);
}

const char *hostlist_find(const struct hostlist *hosts, const char *host)
{
	size_t length = strcspn(host, ".");
	char bare[MAX_NAME] = "";

	if (!hosts->names.count)
		return host;
	memcpy(bare, host, MIN(length, sizeof(bare) - 1));

	const struct map_entry *entry =
		map_get(&hosts->names, host)
			?: map_get(host[length] ? &hosts->names : &hosts->bare, bare);

	return entry ? entry->key : NULL;
}

json_t *hostlist_bare_names(const struct hostlist *hosts)
{
	json_t *list = must(json_array());

	MAP_EACH(name, hosts->bare)
		json_add_text(list, "%s", name->key);
	return list;
}

/* The length of a name without the number at its end. */
static int stem_of(const char *name)
{
	int length = (int)strlen(name), stem = length;

	while (stem && length - stem < MAX_DIGITS && isdigit((unsigned char)name[stem - 1]))
		stem--;
	return stem;
}

static bool same_stem(const char *a, const char *b)
{
	int stem = stem_of(a);

	return b && a[stem] && stem == stem_of(b) && b[stem] && !strncmp(a, b, stem);
}

static bool follows(const char *a, const char *b)
{
	int stem = stem_of(a);
	char next[24];

	snprintf(next, sizeof(next), "%0*ld", (int)strlen(a + stem),
		 strtol(a + stem, NULL, 10) + 1);
	return same_stem(a, b) && text_equal(next, b + stem);
}

char *hostlist_fold(const json_t *names)
{
	const char *before = NULL;
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const char *after = json_string_value(json_array_get(names, i + 1));
		bool inside = before && same_stem(before, name), goes_on = same_stem(name, after);
		const char *number = name + stem_of(name);

		if (!inside)
			fprintf(out, "%s%.*s%s%s", i ? "," : "", stem_of(name), name,
				goes_on ? "[" : "", number);
		else if (!follows(before, name))
			fprintf(out, ",%s", number);
		else if (!follows(name, after))
			fprintf(out, "-%s", number);
		if (inside && !goes_on)
			fputc(']', out);
		before = name;
	}
	(void)fclose(out);
	return text;
}
