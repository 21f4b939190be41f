// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/kernel_log.h"

#include <ctype.h>
#include <fnmatch.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "capture/heading.h"
#include "capture/values.h"

#define DIGITS "0123456789"

/* By how they begin, after the names of the driver and the device. The first that fits counts. */
static const struct message {
	const char *pattern;
	enum log_kind kind;
	enum down_reason reason;
} messages[] = {
	{ "Link down", LOG_DOWN, 0 },
	{ "Link up", LOG_UP, 0 },
	{ "NIC Link is Down*", LOG_DOWN, 0 },
	{ "NIC Link is Up*", LOG_UP, 0 },
	{ "Port: * Link DOWN", LOG_DOWN, 0 },
	{ "Port: * Link ACTIVE", LOG_UP, 0 },
	/* mlx5 */
	{ "*module event*Cable plugged", LOG_PLUGGED, 0 },
	{ "*module event*Cable unplugged", LOG_REASON, REASON_NO_CABLE },
	{ "*module event*Power budget*", LOG_REASON, REASON_POWER_BUDGET },
	{ "*module event*insufficient*", LOG_REASON, REASON_POWER_BUDGET },
	{ "*module event*High Temperature", LOG_REASON, REASON_OVERHEATED },
	{ "*module event*Bus stuck*", LOG_REASON, REASON_MODULE_MEMORY },
	{ "*module event*EEPROM*", LOG_REASON, REASON_MODULE_MEMORY },
	{ "*module event*Cable error*", LOG_REASON, REASON_CABLE_ISSUE },
	{ "*health compromised*", LOG_RESET, 0 },
	{ "*starting health recovery*", LOG_RESET, 0 },
	/* bnxt */
	{ "Unqualified SFP*", LOG_REASON, REASON_CABLE_ISSUE },
	{ "Firmware fatal reset event*", LOG_RESET, 0 },
	{ "Firmware non-fatal reset event*", LOG_RESET, 0 },
	/* ice and i40e */
	{ "Rx/Tx is disabled*thermal*", LOG_REASON, REASON_OVERHEATED },
	{ "Rx/Tx is disabled*unsupported*", LOG_REASON, REASON_CABLE_ISSUE },
};

static const char *skip_word(const char *text)
{
	text += strcspn(text, BLANKS);
	return text + strspn(text, BLANKS);
}

static bool has_form(const char *text, const char *form)
{
	for (; *form; text++, form++)
		if (*form == '9' ? !isdigit((unsigned char)*text) : *text != *form)
			return false;
	return true;
}

/* "[ 1234.567890]". Returns what follows, or NULL. */
static const char *take_uptime(const char *text, maybe_time *ret)
{
	const char *number = text + 1 + strspn(text + (*text != '\0'), " ");
	char *end;

	if (*text != '[' || !isdigit((unsigned char)*number))
		return NULL;

	double seconds = strtod(number, &end);

	if (*end != ']' || !memchr(number, '.', end - number) || !(seconds < 3e8))
		return NULL;
	*ret = (maybe_time)KNOWN(llround(seconds * SECOND));
	return end + 1;
}

/* A time without a year is the latest that is not in the future, whatever its zone was. */
static const char *take_calendar(const char *text, const char *format, int64_t now,
				 struct log_event *event)
{
	time_t today = now / SECOND;
	struct tm tm = { .tm_year = -1, .tm_isdst = -1 }, local;
	const char *rest = strptime(text, format, &tm);
	char *end;

	if (!rest)
		return NULL;
	event->clock = tm.tm_year < 0 ? CLOCK_NO_YEAR : CLOCK_NO_ZONE;
	if (tm.tm_year < 0) {
		localtime_r(&today, &local);
		tm.tm_year = local.tm_year;
		local = tm;
		tm.tm_year -= mktime(&local) * SECOND > now + DAY;
	}
	event->time = mktime(&tm) * SECOND;
	if (*rest != '.')
		return rest;
	event->time += llround(fmin(strtod(rest, &end), 1) * SECOND);
	return end;
}

/* "2026-08-07T09:24:35Z", or with spaces before the time of day and before the zone. */
static const char *take_iso(const char *text, struct log_event *event)
{
	size_t length = 11 + strspn(text + 11, DIGITS ":.,+-Z");
	const char *zone = text + length + (text[length] == ' ');
	char stamp[64];

	if (starts_with(zone, "UTC ") || has_form(zone, "+99") || has_form(zone, "-99"))
		length = zone - text + strcspn(zone, "] ");
	snprintf(stamp, sizeof(stamp), "%.*s", (int)(length - (text[length - 1] == ':')), text);
	event->clock = timestamp_parse(stamp, &event->time) == 0 ? CLOCK_EXACT : CLOCK_NO_ZONE;
	if (event->clock == CLOCK_NO_ZONE && timestamp_parse_typed(stamp, 0, &event->time) < 0)
		return NULL;

	/* A zone's abbreviation can mean several zones. */
	size_t capitals = strspn(zone, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	if (event->clock == CLOCK_NO_ZONE && capitals >= 3 && zone[capitals - 1] == 'T' &&
	    zone[capitals] == ' ')
		return zone + capitals;
	return text + length;
}

static const char *take_stamp(const char *line, int64_t now, struct log_event *event)
{
	const char *text = line + (*line == '['), *rest = take_uptime(line, &event->uptime);
	char *end;

	if (rest) {
		event->clock = CLOCK_UPTIME;
		event->time = event->uptime.value;
		return rest;
	}
	if (has_form(text, "9999999999.9")) {
		event->time = llround(fmin(strtod(text, &end), 1e10) * SECOND);
		return end;
	}
	if (has_form(text, "9999-99-99T9") || has_form(text, "9999-99-99 9"))
		rest = take_iso(text, event);
	else if (!isalpha((unsigned char)*text) || strnlen(text, 16) < 16 || text[3] != ' ')
		return NULL;
	else if (has_form(text + 4, "9999-99-99 9"))
		rest = take_iso(text + 4, event);
	else
		rest = take_calendar(text, *line == '[' ? "%a %b %d %T %Y" : "%b %d %T", now,
				     event);
	return rest && *rest == ']' ? rest + 1 : rest;
}

/* A file's name from grep, and the level from "dmesg -r" or "dmesg -x". */
static const char *skip_prefixes(const char *line)
{
	size_t name = strcspn(line, ": ");

	if (line[name] == ':' &&
	    (memmem(line, name, "log", 3) || memmem(line, name, "messages", 8)))
		line += name + 1;
	if (has_form(line, "<9>"))
		return line + 3;
	if (!strncmp(line, "kern ", 5) && strstr(line, ": "))
		return strstr(line, ": ") + 2;
	return line;
}

static void find_message(const char *text, struct log_event *event)
{
	for (const struct message *known = messages; known < messages + ARRAY_SIZE(messages);
	     known++)
		if (matches_any(text, (const char *const[]){ known->pattern, NULL },
				FNM_CASEFOLD)) {
			const char *detail = strstr(text, "event") ? strrchr(text, ',') : NULL;

			event->kind = known->kind;
			event->reason = known->reason;
			TEXT_COPY(event->words, detail ? skip_word(detail) : text);
			return;
		}
}

/* "mlx5_core 0000:01:00.0 eth0: Link down", also with no netdev or with no address. */
static void parse_message(const char *text, struct log_event *event)
{
	const char *device = skip_word(text), *message = strstr(text, ": ");
	size_t length = strcspn(device, BLANKS);

	if (starts_with(text, "Linux version "))
		event->kind = LOG_BOOT;
	if (!message || message < device || starts_with(text, "pcie"))
		return;
	length -= device[length - 1] == ':';

	const char *netdev = device + length == message ? NULL : skip_word(device);

	if (word_is_address(device, length))
		names_take(&event->names, device, length);
	else if (!netdev && starts_with(text, "infiniband "))
		names_take_rdma(&event->names, device, length, 1);
	else
		return;
	if (netdev && netdev + strcspn(netdev, BLANKS) != message + 1)
		return;
	if (netdev)
		names_take(&event->names, netdev, message - netdev);
	message += 2;

	/* The RDMA core names its device after the address. */
	const char *port = strstr(message, ": Port: ");

	if (port && !memchr(message, ' ', port - message)) {
		names_take_rdma(&event->names, message, port - message,
				strtol(port + strlen(": Port: "), NULL, 10));
		message = port + 2;
	}
	find_message(message, event);
}

/* After a time, "gpu004 kernel: " or the same of another program. Returns the kernel's message. */
static const char *take_sender(const char *text, char host[72])
{
	const char *program = skip_word(text);
	size_t length = strcspn(text, BLANKS);

	if (starts_with(text, "kernel: "))
		return program;
	if (!word_is_host(text, length) || !starts_with(program, "kernel: "))
		return text;
	(void)text_escape(host, 72, text, length);
	return skip_word(program);
}

bool log_parse(const char *line, int64_t now, struct log_event *ret, char host[72])
{
	/* Most lines of other tools have no digit but in their values. */
	if (!strchr("[<" DIGITS, *line) && !strstr(line, " 00") && !strstr(line, "kernel: ") &&
	    !(strnlen(line, 4) == 4 && line[3] == ' ' && strchr(line, ':')) &&
	    !starts_with(line, "infiniband "))
		return false;
	*ret = (struct log_event){};
	host[0] = '\0';
	line = skip_prefixes(line);

	const char *text = take_stamp(line, now, ret);
	bool is_stamped = text && *text == ' ' && ret->time >= 0 && ret->time < TIMESTAMP_MAX;

	if (!is_stamped) {
		/* Its time may be in a form or a language that is not known. */
		text = strstr(line, "kernel: ")
			       ?: *line == '[' && strchr(line, ']') ? strchr(line, ']') + 1
								    : line;
		*ret = (struct log_event){ .clock = CLOCK_NONE };
	}
	text = take_sender(text + strspn(text, BLANKS), host);
	text = take_uptime(text, &ret->uptime) ?: text;
	parse_message(text + strspn(text, BLANKS), ret);
	if (!is_stamped && ret->uptime.known) {
		ret->clock = CLOCK_UPTIME;
		ret->time = ret->uptime.value;
	}
	return is_stamped || ret->kind != LOG_OTHER;
}
