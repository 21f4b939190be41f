// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/paste.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "capture/heading.h"
#include "optics/dump.h"

#define NAMED_LINES 3
#define NAMED_FILES 20

/* Only a few hosts speak at a time, so a line need not cost a search among all of them. */
static struct map_entry **recent_slot(struct host_names *names, const char *name)
{
	struct map_entry **slot =
		&names->recent[hash_bytes(0, name, strlen(name)) % ARRAY_SIZE(names->recent)];

	if (*slot && !text_equal((*slot)->key, name))
		*slot = NULL;
	return slot;
}

static bool has_name(struct host_names *names, const char *name)
{
	struct map_entry **slot = recent_slot(names, name);

	if (!*slot && map_get(&names->all, name))
		*slot = map_obtain(&names->all, name);
	return *slot;
}

#define LINES_EACH(line, text, size)                                                               \
	for (const char *(line) = (text); (line) < (text) + (size); (line) += strlen(line) + 1)

/* Whose lines are being read. */
struct speaker {
	char name[72];
	bool is_sure; /* its own script has said so */
};

static int too_large(struct error *error)
{
	return error_set(error, -EFBIG,
			 "the files are over 2 GiB together; inspect fewer hosts at a time");
}

static int read_whole(struct pastes *pastes, FILE *file, char **ret, size_t *ret_size,
		      struct error *error)
{
	size_t room = PASTE_MAX_BYTES - pastes->bytes, size = 0, got;
	CLEANUP(free) char *bytes = NULL;
	struct stat status;

	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	    (size_t)status.st_size > room)
		return too_large(error);

	CLEANUP(fclose) FILE *text = text_open(file);

	do {
		size_t step = CLAMP(size, 64 * (size_t)KIB, 64 * (size_t)MIB);

		bytes = must_resize(bytes, size + step + 1, 1);
		size += got = fread(bytes + size, 1, step, text);
	} while (got && size <= room);
	if (ferror(text))
		return error_set(error, negative_errno(), "%m");
	if (size > room)
		return too_large(error);
	pastes->bytes += size;
	*ret = TAKE(bytes);
	*ret_size = size;
	return 0;
}

/* How long the first word is, if a colon ends it. */
static size_t prefix_length(const char *line)
{
	size_t length = strcspn(line, ":" BLANKS);

	return line[length] == ':' && (!line[length + 1] || strchr(BLANKS, line[length + 1]))
		       ? length
		       : 0;
}

static bool may_be_host(struct pastes *pastes, const char *word, size_t length)
{
	static const char *const others[] = { "kernel", "grep",	   "bash", "sh",  "sudo",
					      "ssh",	"Page",	   "Note", "mA",  "Ch",
					      "Date",	"Subject", "Sent", "cat", "netlink",
					      "clush",	"ibwarn" };
	bool is_offset =
		*word == '0' || (length == 2 && isxdigit((unsigned char)*word) && word[1] == '0');

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strlen(others[i]) == length && !strncmp(word, others[i], length))
			return false;
	if (is_offset || !word_is_host(word, length))
		return false;

	/* A host may be called "node-7", which begins as keys of no use do. */
	const struct key *key = key_find(&pastes->keys, word, length)->entry.key;

	return !key || (!key->take && memchr(word, '-', length)) ||
	       (!key->take && isdigit((unsigned char)word[length - 1]));
}

/* pdsh and clush put a host's name before each line, where a tool could have a key. But a key is
 * not followed by another. */
static void find_prefixes(struct pastes *pastes, const char *text, size_t size,
			  struct host_names *prefixes)
{
	char word[72] = "";

	LINES_EACH(line, text, size)
	{
		size_t length = prefix_length(line);

		if (!length || length >= sizeof(word) ||
		    (!strncmp(line, word, length) && !word[length]))
			continue;

		const char *rest = line + length + 1 + strspn(line + length + 1, BLANKS);

		if (!strchr(rest, ':') && *rest != '{' && *rest != '#')
			continue;
		memcpy(word, line, length);
		word[length] = '\0';
		if (!has_name(prefixes, word) && prefixes->all.count <= PASTE_MAX_HOSTS &&
		    may_be_host(pastes, word, length) && !word_is_device(word, length))
			map_obtain(&prefixes->all, word)->value = prefixes;
	}
}

/* The host before the line, which it takes off; NULL if there is none. */
static const char *take_prefix(const char **line, struct host_names *prefixes, char word[72])
{
	size_t length = prefixes->all.count ? prefix_length(*line) : 0;

	if (!length || length >= 72)
		return NULL;
	memcpy(word, *line, length);
	word[length] = '\0';
	if (!has_name(prefixes, word))
		return NULL;
	*line += length + 1 + strspn(*line + length + 1, BLANKS);
	return word;
}

static bool is_rule(const char *line)
{
	return !strncmp(line, "-----", 5) && !line[strspn(line, "-")];
}

/* "clush -b" and dshbak put the hosts between two rules, as in "gpu[001-004] (4)". */
static bool is_boxed_host(const char *before, const char *line, const char *end, char name[72])
{
	size_t length = strcspn(line, BLANKS);
	const char *after = line + strlen(line) + 1;

	if (!is_rule(before) || after >= end || !is_rule(after) || !isalnum((unsigned char)*line) ||
	    (line[length] && line[length + 1] != '(') || word_is_device(line, length))
		return false;
	(void)text_escape(name, 72, line, length);
	return true;
}

static void follow_heading(struct speaker *speaker, const char *line)
{
	struct heading heading;

	if (!heading_may_name_host(line) || !heading_parse(line, &heading))
		return;
	if (heading.host[0])
		TEXT_COPY(speaker->name, heading.host);
	if (heading.host[0] || heading.kind == HEADING_END)
		speaker->is_sure = heading.kind == HEADING_BEGIN;
}

/* A prompt has the short name of a host, and syslog may have the long one. */
static bool is_same_host(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return isalpha((unsigned char)*a) && length == strcspn(b, ".") && !strncmp(a, b, length);
}

static int find_host(struct pastes *pastes, const char *name, struct paste_host **host,
		     struct error *error)
{
	if (*host && text_equal((*host)->name, name))
		return 0;

	struct map_entry **slot = recent_slot(&pastes->hosts, name);
	struct map_entry *entry = *slot = *slot ?: map_obtain(&pastes->hosts.all, name);

	*host = entry->value = entry->value ?: must_calloc(1, sizeof(**host));
	(*host)->name = entry->key;
	if (pastes->hosts.all.count > PASTE_MAX_HOSTS)
		return error_set(error, -E2BIG, "there are more than %d hosts", PASTE_MAX_HOSTS);
	return 0;
}

static int sort_lines(struct pastes *pastes, const char *text, size_t size, struct error *error)
{
	struct paste_line line = { .file = pastes->files.count - 1 };
	struct paste_file *file = &pastes->files.items[line.file];
	struct speaker speaker = {};
	struct paste_host *host = NULL;
	struct host_names prefixes = {};
	const char *before = "";
	int r = 0;

	find_prefixes(pastes, text, size, &prefixes);
	LINES_EACH(whole, text, size)
	{
		char word[72], sender[72];
		struct log_event event;

		line.number++;
		line.text = whole;

		const char *prefix = take_prefix(&line.text, &prefixes, word);
		bool is_boxed = is_boxed_host(before, whole, text + size, speaker.name);

		before = whole;
		if (!*line.text || is_boxed)
			continue;
		if (!prefix)
			follow_heading(&speaker, line.text);

		bool is_log = log_parse(line.text, pastes->now, &event, sender);
		bool is_anothers = is_log && sender[0] && !speaker.is_sure &&
				   !is_same_host(sender, speaker.name);

		r = find_host(pastes, prefix ?: is_anothers ? sender : speaker.name, &host, error);
		host->is_prefixed |= prefix != NULL;
		if (r == 0 && is_log) {
			file->unrelated += event.kind == LOG_OTHER;
			file->was_of_use |= event.kind > LOG_BOOT;
			r = paste_add_event(pastes, host, &event, error);
		} else if (r == 0) {
			ARRAY_ADD(host->lines, line);
		}
		if (r < 0)
			break;
	}
	map_clear(&prefixes.all, NULL);
	return r;
}

int pastes_read(struct pastes *pastes, FILE *stream, const char *name, struct error *error)
{
	struct paste_file *file = ARRAY_ADD(pastes->files, { .name = must(strdup(name)) });
	struct paste_host *host = NULL;
	struct error why;
	size_t size = 0;
	int r = read_whole(pastes, stream, &file->text, &size, error);

	if (r < 0)
		return r;
	/* A log may have zeros too, where its host crashed. */
	if (memchr(file->text, '\0', MIN(size, (size_t)KIB)) && size <= DUMP_MAX_BYTES) {
		if (dump_decode(file->text, size, &file->dump, &why) < 0) {
			TEXT_COPY(file->complaint, why.message);
		} else {
			r = find_host(pastes, "", &host, error);
			ARRAY_ADD(host->lines, { "", pastes->files.count - 1, 1 });
			return r;
		}
	}
	size = paste_clean(file->text, size);
	file->text = must_resize(file->text, size + 1, 1);
	return sort_lines(pastes, file->text, size, error);
}

void pastes_pass_over_key(struct pastes *pastes, const struct paste_line *line, const char *key)
{
	struct paste_file *file = &pastes->files.items[line->file];

	if (file->unread++ < NAMED_LINES)
		TEXT_APPEND(file->first_unread, "%sline %u \"%.48s%s\"",
			    file->unread > 1 ? ", " : "", line->number, key,
			    strnlen(key, 49) > 48 ? "..." : "");
}

void pastes_pass_over(struct pastes *pastes, const struct paste_line *line)
{
	pastes_pass_over_key(pastes, line, line->text);
}

static void warn_of_file(const struct paste_file *file, json_t *warnings)
{
	if (file->complaint[0])
		json_add_text(warnings, "%.200s: %s", file->name, file->complaint);
	if (file->unread)
		json_add_text(warnings, "%.200s: %zu line%s not understood: %s%s", file->name,
			      file->unread, file->unread == 1 ? " was" : "s were",
			      file->first_unread, file->unread > NAMED_LINES ? ", and more" : "");
	if (file->unrelated)
		json_add_text(warnings,
			      "%.200s: %zu line%s of a log %s not understood to be about a link",
			      file->name, file->unrelated, text_plural((double)file->unrelated),
			      file->unrelated == 1 ? "was" : "were");
	if (!file->was_of_use && !file->complaint[0] && !file->unread && !file->unrelated)
		json_add_text(warnings, "%.200s: it says nothing of any port", file->name);
}

void pastes_warn(const struct pastes *pastes, json_t *warnings)
{
	static const char *const clocks[] = {
		[CLOCK_NO_ZONE] = "have no time zone, so they are taken to be in this machine's",
		[CLOCK_NO_YEAR] =
			"have no year and no time zone, so they are taken to be of the last "
			"twelve months, in this machine's zone",
		[CLOCK_UPTIME] =
			"have no date, but only the seconds since the host booted; records "
			"put them in January 1970",
		[CLOCK_NONE] = "are missing or not understood, so their downs are only counted",
	};
	size_t named = 0, more = 0;
	unsigned seen = 0;

	ARRAY_EACH(file, pastes->files) {
		if (file->was_of_use && !file->complaint[0] && !file->unread && !file->unrelated)
			continue;
		if (named++ < NAMED_FILES)
			warn_of_file(file, warnings);
		else
			more++;
	}
	if (more)
		json_add_text(warnings, "%zu more files have text that was not understood", more);
	MAP_EACH(entry, pastes->hosts.all)
		seen |= 1U << ((const struct paste_host *)entry->value)->worst_clock;
	for (int clock = CLOCK_NO_ZONE; clock <= CLOCK_NONE; clock++)
		if (seen >> clock & 1)
			json_add_text(warnings, "the times of a kernel log %s", clocks[clock]);
}

static void host_free(void *pointer)
{
	struct paste_host *host = pointer;

	free(host->lines.items);
	free(host->events.items);
	free(host);
}

void pastes_cleanup(struct pastes *pastes)
{
	ARRAY_EACH(file, pastes->files) {
		free(file->name);
		free(file->text);
		json_decref(file->dump);
	}
	ARRAY_CLEAR(pastes->files);
	map_clear(&pastes->hosts.all, host_free);
	key_index_clear(&pastes->keys);
}
