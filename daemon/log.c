// SPDX-License-Identifier: GPL-2.0-or-later
#include "log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/uio.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/text.h"
#include "clock.h"
#include "model/summary.h"

#define BURST 1000
#define BURST_INTERVAL (30 * SECOND)
#define MAX_FIELDS 32

static bool stderr_is_journal;

void log_init(void)
{
	stderr_is_journal = getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO);
}

void log_message(int priority, const char *format, ...)
{
	char raw[1024], text[sizeof(raw)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	TEXT_COPY(text, raw);
	if (stderr_is_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "zeroflapd: %s\n", text);
}

static int priority_of(const struct record *record)
{
	const char *state = json_get_text(record->body, "state");

	if (text_equal(state, "critical") ||
	    text_equal(json_get_text(record->body, "result"), "failed"))
		return LOG_ERR;
	if (text_equal(state, "warning") ||
	    (record->type == RECORD_LINK_DOWN && !json_get_flag(record->body, "planned")))
		return LOG_WARNING;
	return record->type == RECORD_ACTION || record->type == RECORD_GAP ? LOG_NOTICE : LOG_INFO;
}

/* Each key of the record that has a plain value becomes ZEROFLAP_KEY. */
static void send_to_journal(const struct record *record, const char *message)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	struct iovec fields[MAX_FIELDS];
	const char *key;
	json_t *value;
	int count = 0;

	fields[count++].iov_base = must_format("MESSAGE=%s", message);
	fields[count++].iov_base = must_format("PRIORITY=%d", priority_of(record));
	fields[count++].iov_base = must_format("SYSLOG_IDENTIFIER=zeroflapd");
	json_object_foreach(object, key, value) {
		if (json_is_object(value) || json_is_array(value) || count == MAX_FIELDS)
			continue;

		CLEANUP(free) char *encoded = must(json_dumps(value, JSON_LINE | JSON_ENCODE_ANY));
		char *field =
			must_format("ZEROFLAP_%s=%s", key, json_string_value(value) ?: encoded);

		for (char *at = field; *at != '='; at++)
			*at = (char)toupper(*at);
		fields[count++].iov_base = field;
	}

	for (int i = 0; i < count; i++)
		fields[i].iov_len = strlen(fields[i].iov_base);
	(void)sd_journal_sendv(fields, count);
	for (int i = 0; i < count; i++)
		free(fields[i].iov_base);
}

void log_record(const struct record *record)
{
	static int64_t burst_ends, burst_count;
	int64_t now = clock_boot();

	if (record_is_telemetry(record) || record->type == RECORD_OUTCOME)
		return;
	if (now >= burst_ends) {
		burst_ends = now + BURST_INTERVAL;
		burst_count = 0;
	}
	if (++burst_count == BURST)
		log_warning("too many events to log; \"zfctl events\" has them all");
	if (burst_count >= BURST && record->type != RECORD_ACTION)
		return;

	struct summary summary = summary_of(record);
	CLEANUP(free)
	char *message = must_format("%s: %s%s%s", record->origin.port, record_type_name(record),
				    summary.text[0] ? " " : "", summary.text);

	send_to_journal(record, message);
	if (!stderr_is_journal)
		log_info("%s", message);
}
