// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/heading.h"

#include <ctype.h>
#include <fnmatch.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "capture/values.h"

#define MARKER "# zeroflap-collect "
#define ORNAMENTS "=-*#+~_<>[]():,'\"|" BLANKS
#define MOST_WORDS 32
#define HEX "[0-9a-fA-F]"

struct words {
	char items[MOST_WORDS][PORT_NAME_SIZE];
	size_t count;
};

static bool word_matches(const char *word, size_t length, const char *const *patterns)
{
	char text[PORT_NAME_SIZE];

	if (length >= sizeof(text))
		return false;
	memcpy(text, word, length);
	text[length] = '\0';
	return matches_any(text, patterns, 0);
}

#define MATCHES(word, length, ...)                                                                 \
	word_matches(word, length, (const char *const[]){ __VA_ARGS__, NULL })

bool word_is_address(const char *word, size_t length)
{
	return length >= 7 && word[length - 2] == '.' &&
	       MATCHES(word, length, HEX HEX ":" HEX HEX ".[0-7]",
		       HEX HEX HEX HEX "*:" HEX HEX ":" HEX HEX ".[0-7]");
}

static bool word_is_rdma(const char *word, size_t length)
{
	return MATCHES(word, length, "mlx[45]_*[0-9]", "bnxt_re*[0-9]", "irdma[0-9]*",
		       "roce[Pops][0-9]*", "rdma[Pps][0-9]*", "efa_[0-9]*", "ionic_[0-9]*");
}

bool word_is_device(const char *word, size_t length)
{
	return word_is_rdma(word, length) || word_is_address(word, length) ||
	       MATCHES(word, length, "eth[0-9]*", "en[Pops][0-9]*", "ib[0-9]", "ib[0-9][0-9]",
		       "ib[Pops][0-9]*", "swp[0-9]*", "/dev/mst/*", "mt[0-9]*_pci*",
		       "Ethernet[0-9]*", "Eth[0-9]*", "Et[0-9]*", "[egx][et]-[0-9]*/*");
}

bool word_is_host(const char *word, size_t length)
{
	for (size_t at = 0; at < length; at++)
		if (!isalnum((unsigned char)word[at]) && (!at || !strchr("-._", word[at])))
			return false;
	return length && length < sizeof(((struct heading *)NULL)->host);
}

void names_take_rdma(struct port_names *names, const char *word, size_t length, long port)
{
	(void)text_escape(names->rdma, sizeof(names->rdma) - 8, word, length);
	if (port > 1 && port < 1000)
		TEXT_APPEND(names->rdma, "/%ld", port);
}

void names_take(struct port_names *names, const char *word, size_t length)
{
	if (word_is_address(word, length))
		snprintf(names->address, sizeof(names->address), "%s%.*s",
			 length == 7 ? "0000:" : "", (int)length, word);
	else if (word_is_rdma(word, length))
		names_take_rdma(names, word, length, 1);
	else if (length > strlen("/dev/mst/") && starts_with(word, "/dev/mst/"))
		(void)text_escape(names->netdev, sizeof(names->netdev), word + strlen("/dev/mst/"),
				  length - strlen("/dev/mst/"));
	else
		(void)text_escape(names->netdev, sizeof(names->netdev), word, length);
}

/* Without the characters of `around` at either end of each. False if there are too many. */
static bool split(const char *text, const char *around, struct words *words)
{
	words->count = 0;
	while (*(text += strspn(text, around))) {
		size_t whole = strcspn(text, BLANKS), length = whole;

		if (words->count == MOST_WORDS)
			return false;
		while (length && strchr(around, text[length - 1]))
			length--;
		(void)text_escape(words->items[words->count++], PORT_NAME_SIZE, text, length);
		text += whole;
	}
	return true;
}

static void take_name(struct port_names *names, const char *word)
{
	if (!strpbrk(word, "$`{*"))
		names_take(names, word, strlen(word));
}

static const char *program_of(const char *word)
{
	return strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
}

/* The port, unless the command line has none or several. */
static void parse_command(const char *command, struct heading *heading)
{
	const char *program = "", *rdma = NULL;
	unsigned devices = 0;
	struct words words;
	long number = 0;

	(void)split(command, "'\";" BLANKS, &words);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i], *before = i ? words.items[i - 1] : "";
		bool is_nvidia = MATCHES(program, strlen(program), "m[ls][xt]link");

		if (MATCHES(program_of(word), strlen(program_of(word)), "m[ls][xt]link", "ethtool",
			    "perfquery", "ssh")) {
			program = program_of(word);
		} else if (text_equal(program, "ssh") && *word != '-' && *before != '-') {
			TEXT_COPY(heading->host, strchr(word, '@') ? strchr(word, '@') + 1 : word);
			program = "";
		} else if ((text_equal(program, "ethtool") && *word != '-') ||
			   (is_nvidia && MATCHES(before, strlen(before), "-d", "--device"))) {
			take_name(&heading->names, word);
			devices++;
			program = is_nvidia ? program : "";
		} else if (is_nvidia && starts_with(word, "--device=")) {
			take_name(&heading->names, word + strlen("--device="));
			devices++;
		} else if ((is_nvidia && MATCHES(before, strlen(before), "-p", "--port")) ||
			   (text_equal(program, "perfquery") && text_equal(before, "-P"))) {
			number = strtol(word, NULL, 10);
		} else if (text_equal(program, "perfquery") && text_equal(before, "-C")) {
			rdma = word;
		} else if (text_equal(program, "perfquery") && isdigit((unsigned char)*word)) {
			/* It asks another node, by its LID. */
			devices = 2;
		} else if (text_equal(word, "|")) {
			break;
		}
	}
	if (rdma && !strchr(rdma, '$'))
		names_take_rdma(&heading->names, rdma, strlen(rdma), number);
	else if (number > 1 && heading->names.netdev[0])
		TEXT_APPEND(heading->names.netdev, "/%ld", number);
	if (devices > 1)
		heading->names = (struct port_names){};
	if (!word_is_host(heading->host, strlen(heading->host)))
		heading->host[0] = '\0';
}

static bool is_command(const char *text)
{
	size_t length = strcspn(text, BLANKS);

	return !strstr(text, " : ") &&
	       MATCHES(text, length, "sudo", "*m[ls][xt]link", "*ethtool", "ibstat", "ibstatus",
		       "perfquery", "show", "sfputil", "dmesg", "journalctl", "pdsh", "clush",
		       "ssh", "ibdev2netdev");
}

/* What follows a prompt such as "[root@gpu017 ~]# " or "leaf1#", or NULL if there is none. */
static const char *skip_prompt(const char *line, struct heading *heading)
{
	if (*line == '(' && strstr(line, ") "))
		line = strstr(line, ") ") + 2;

	size_t first = strcspn(line, BLANKS);
	const char *at = memchr(line, '@', first), *end = line + strcspn(line, "#$>%");
	const char *host = at ? at + 1 : line;
	bool ends_word = *end && (!end[1] || end[1] == ' ');

	if (end == line)
		return *end == '$' && ends_word ? end + 1 : NULL;
	if (*line == '<' || !*end || end - line > 200 || !(ends_word || starts_with(end + 1, "sh")))
		return NULL;
	if (!at &&
	    ((size_t)(end - line) > first + 1 || !isalpha((unsigned char)*line) || *end == '%'))
		return NULL;

	size_t length = strcspn(host, ":]([#$>%~" BLANKS);

	if (word_is_host(host, length) && !MATCHES(host, length, "bash-*", "sh-*", "localhost"))
		(void)text_escape(heading->host, sizeof(heading->host), host, length);
	return end + 1;
}

static bool parse_prompt(const char *line, struct heading *heading)
{
	const char *command = skip_prompt(line, heading);

	if (!command) {
		command = line + strspn(line, "#+% ");
		if (!is_command(command))
			return false;
	}
	heading->kind = HEADING_PROMPT;
	parse_command(command, heading);
	return true;
}

static bool parse_marker(const char *line, struct heading *heading)
{
	struct words words;
	int64_t time;

	if (!starts_with(line, MARKER) || !split(line + strlen(MARKER), BLANKS, &words) ||
	    !words.count)
		return false;
	heading->kind = text_equal(words.items[0], "begin") ? HEADING_BEGIN
			: text_equal(words.items[0], "end") ? HEADING_END
							    : HEADING_TITLE;
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i], *value = strchrnul(word, '=');
		double seconds;

		if (!*value || !*++value)
			continue;
		if (starts_with(word, "host=") && word_is_host(value, strlen(value)))
			TEXT_COPY(heading->host, value);
		else if (starts_with(word, "time=") && timestamp_parse(value, &time) == 0)
			heading->time = (maybe_time)KNOWN(time);
		else if (starts_with(word, "uptime=") && count_parse(value, &seconds) &&
			 seconds < 6e9)
			heading->uptime_s = (maybe_number)KNOWN(seconds);
		else if (starts_with(word, "netdev="))
			TEXT_COPY(heading->names.netdev, value);
		else if (starts_with(word, "address="))
			TEXT_COPY(heading->names.address, value);
		else if (starts_with(word, "rdma="))
			names_take_rdma(
				&heading->names, value, strcspn(value, "/"),
				strchr(value, '/') ? strtol(strchr(value, '/') + 1, NULL, 10) : 1);
	}
	return true;
}

/* "===== mlx5_0 =====", "gpu017 eth2:" or "Device: mlx5_0". A lone word between ornaments that is
 * no device is taken for a host, so that two hosts' ports are never taken for one. */
static bool parse_title(const char *line, struct heading *heading)
{
	size_t length = strlen(line);
	bool is_framed = length > 4 && strchr("=-*#", line[0]) && line[1] == line[0];
	const char *other = NULL;
	unsigned others = 0;
	struct words words;

	if (length > 200 || !split(line, ORNAMENTS, &words) || words.count > 5)
		return false;
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (word_is_device(word, strlen(word))) {
			names_take(&heading->names, word, strlen(word));
		} else if (!MATCHES(word, strlen(word), "[Dd]ev", "[Dd]evice", "[Pp]ort", "HCA",
				    "NIC", "[Ii]nterface", "[Hh]ost", "[Nn]ode", "[Cc]hecking",
				    "[0-9]", "on", "for", "m[ls][xt]link", "Up", "Down")) {
			other = word;
			others++;
		}
	}
	if (others > 1 || (names_are_empty(&heading->names) && !(is_framed && others)))
		return false;
	if (others && is_framed && word_is_host(other, strlen(other)) &&
	    (names_are_empty(&heading->names) || strpbrk(other, "0123456789")))
		TEXT_COPY(heading->host, other);
	else if (others && !is_framed)
		return false;
	heading->kind = HEADING_TITLE;
	return true;
}

/* What date(1) prints. Only the time between two of them matters much, so any zone but UTC is
 * taken for the local one. */
static bool parse_date(const char *line, struct heading *heading)
{
	static const char *const formats[] = { "%a %b %d %I:%M:%S %p %Z %Y", "%a %b %d %T %Z %Y",
					       "%a %d %b %Y %I:%M:%S %p %Z", "%a %d %b %Y %T %Z" };
	int64_t time = -1;

	for (size_t i = 0; i < ARRAY_SIZE(formats) && time < 0; i++) {
		struct tm tm = { .tm_isdst = -1 };
		const char *rest = strptime(line, formats[i], &tm);

		if (rest && !*rest)
			time = (strstr(line, "UTC") ? timegm(&tm) : mktime(&tm)) * SECOND;
	}
	if (time < 0 && !fnmatch("[12][0-9][0-9][0-9]-*:*", line, 0))
		(void)timestamp_parse_typed(line, 0, &time);
	if (time < 0 || time >= TIMESTAMP_MAX)
		return false;
	heading->kind = HEADING_DATE;
	heading->time = (maybe_time)KNOWN(time);
	return true;
}

bool heading_may_name_host(const char *line)
{
	size_t plain = strcspn(line, "@#$>" BLANKS);

	if (line[plain] == ' ' && line[plain + 1] == '#')
		return true;
	return (line[plain] && !strchr(BLANKS, line[plain])) || (*line && strchr("=-*(+", *line));
}

bool heading_parse(const char *line, struct heading *ret)
{
	static bool (*const forms[])(const char *, struct heading *) = { parse_marker, parse_prompt,
									 parse_title, parse_date };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		*ret = (struct heading){};
		if (forms[i](line, ret))
			return true;
	}
	*ret = (struct heading){};
	return false;
}
