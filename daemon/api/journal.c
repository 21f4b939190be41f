// SPDX-License-Identifier: GPL-2.0-or-later
#include "api/journal.h"

#include <ctype.h>
#include <sys/uio.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "core/log.h"
#include "model/summary.h"

#define BURST 1000
#define BURST_INTERVAL (30 * SECOND)
#define MAX_FIELDS 32

static int priority_of(const struct record *record)
{
	switch (record->type) {
	case RECORD_HEALTH:
		return record->health.state == HEALTH_CRITICAL	? LOG_ERR
		       : record->health.state == HEALTH_WARNING ? LOG_WARNING
								: LOG_INFO;
	case RECORD_ACTION:
		return record->action.result == RESULT_FAILED ? LOG_ERR : LOG_NOTICE;
	case RECORD_LINK_DOWN:
		return record->link.planned ? LOG_INFO : LOG_WARNING;
	default:
		return record->type == RECORD_GAP ? LOG_NOTICE : LOG_INFO;
	}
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

static void write_entry(const struct record *record)
{
	struct summary summary = summary_of(record);
	CLEANUP(free)
	char *message = must_format("%s: %s%s%s", record->origin.port, record_type_name(record),
				    summary.text[0] ? " " : "", summary.text);

	send_to_journal(record, message);
	if (!log_goes_to_journal())
		log_info("%s", message);
}

static void write_entries(void *job, void *unused)
{
	struct record_list *records = job;

	ARRAY_EACH(record, *records)
		write_entry(*record);
	record_list_clear(records);
}

static void flush(void *context)
{
	struct journal *journal = context;

	if (journal->waiting.count)
		worker_submit_urgent(
			journal->worker, write_entries, NULL,
			NEW(struct record_list, journal->waiting.items, journal->waiting.count));
	journal->waiting = (struct record_list){};
}

void journal_start(struct journal *journal, struct loop *loop, struct worker *worker)
{
	*journal = (struct journal){ loop, .worker = worker };
	timer_init(&journal->timer, loop, flush, journal);
}

void journal_stop(struct journal *journal)
{
	flush(journal);
	timer_clear(&journal->timer);
}

void journal_on_stored(void *context, const struct record *record)
{
	struct journal *journal = context;
	int64_t now = clock_boot();

	if (record_is_telemetry(record) || record->type == RECORD_OUTCOME)
		return;
	if (now >= journal->burst_ends_us) {
		journal->burst_ends_us = now + BURST_INTERVAL;
		journal->burst_count = 0;
	}
	if (++journal->burst_count == BURST)
		log_warning("too many events to log; \"zfctl events\" has them all");
	if (journal->burst_count >= BURST && record->type != RECORD_ACTION)
		return;
	record_list_add(&journal->waiting, record_copy(record));
	/* The next commit goes to the worker first, so that a slow journal delays no action in it.
	 */
	if (journal->loop->stopping)
		flush(journal);
	else
		timer_set(&journal->timer, 0);
}
