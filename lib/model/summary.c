// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/summary.h"

#include <inttypes.h>
#include <math.h>

#include "model/text.h"

/* Add a clause, after `separator` unless it is the first. */
#define CLAUSE(out, separator, ...)                                                                \
	do {                                                                                       \
		TEXT_APPEND((out)->text, "%s", (out)->text[0] ? (separator) : "");                 \
		TEXT_APPEND((out)->text, __VA_ARGS__);                                             \
	} while (0)

static const char *text_of(const json_t *object, const char *key)
{
	return json_get_text(object, key) ?: "";
}

static void add_text(struct summary *out, const char *separator, const char *text)
{
	if (text && *text)
		CLAUSE(out, separator, "%s", text);
}

static struct summary made_safe(const struct summary *raw)
{
	struct summary safe;

	TEXT_COPY(safe.text, raw->text);
	return safe;
}

struct summary summary_of_flags(const struct reading *reading)
{
	struct summary out = { "" };

	for (int flag = 0; reading && flag < FLAG_COUNT; flag++) {
		if (!reading->flags[flag])
			continue;
		CLAUSE(&out, "; ", "%s", flag_table[flag].name);
		if (flag_table[flag].scope != SCOPE_MODULE)
			CLAUSE(&out, " ", "%s", text_lanes(reading->flags[flag]).text);
	}
	return out;
}

struct summary summary_of_texts(const json_t *array)
{
	struct summary out = { "" };

	for (size_t i = 0; i < json_array_size(array); i++)
		add_text(&out, "; ", json_string_value(json_array_get(array, i)));
	return made_safe(&out);
}

static void describe_port(struct summary *out, const json_t *body)
{
	const json_t *module = json_object_get(body, "module");
	double speed = json_get_number(body, "speed_mbps");

	add_text(out, "", json_get_text(body, "change"));
	if (text_equal(json_get_text(body, "admin"), "down"))
		CLAUSE(out, ": ", "administratively down");
	else
		CLAUSE(out, ": ", "link %s", json_get_text(body, "link") ?: "unknown");
	if (speed > 0)
		CLAUSE(out, ", ", "%gG", speed / 1000);
	if (json_get_text(module, "standard"))
		CLAUSE(out, ", ", "%s %s, serial %s", text_of(module, "vendor"),
		       text_of(module, "part"), json_get_text(module, "serial") ?: "unknown");
	add_text(out, ", ", json_get_text(body, "module_note"));
}

static void describe_link(struct summary *out, const struct record *record)
{
	const char *timing = json_get_text(record->body, "timing");
	double down_ms = json_get_number(record->body, "down_ms");

	if (json_get_flag(record->body, "planned"))
		CLAUSE(out, ", ", "planned");
	if (down_ms >= 0 && down_ms < 1e12)
		CLAUSE(out, ", ", "after %s down", duration_format(llround(down_ms * 1000)).text);
	if (text_equal(timing, "counter"))
		CLAUSE(out, ", ", "%" PRId64 " inferred from the carrier counters",
		       record_count(record));
	else if (text_equal(timing, "notice"))
		CLAUSE(out, ", ", "timed by the kernel's notice");
}

static void describe_snapshot(struct summary *out, const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];

	add_text(out, "; ", summary_of_flags(reading).text);
	if (!out->text[0] && reading && reading->flag_read[FLAG_RX_LOS])
		CLAUSE(out, "", "no flags");
	if (json_get_text(record->body, "error"))
		CLAUSE(out, "; ", "optic not read: %s", text_of(record->body, "error"));
	if (json_get_text(record->body, "reason"))
		CLAUSE(out, "; ", "driver: %s", text_of(record->body, "reason"));
	if (!out->text[0])
		CLAUSE(out, "", "the driver gave no evidence");
}

static void describe_incident(struct summary *out, const json_t *body)
{
	CLAUSE(out, "", "%s", text_of(body, "id"));
	add_text(out, " ", json_get_flag(body, "closed") ? "closed" : NULL);
	add_text(out, " ", json_get_flag(body, "planned") ? "(planned)" : NULL);
	add_text(out, ": ", json_get_text(body, "summary"));
	add_text(out, ". ", summary_of_texts(json_object_get(body, "evidence")).text);
}

static struct short_text seconds_at(const json_t *body, const char *key)
{
	double seconds = json_get_number(body, key);

	return seconds >= 0 && seconds < 1e9 ? duration_format(llround(seconds * SECOND))
					     : (struct short_text){ "?" };
}

static void describe_outage(struct summary *out, const json_t *body)
{
	CLAUSE(out, "", "likely %s in all, 95%% under %s; %.0f%% back within %s",
	       seconds_at(body, "median_s").text, seconds_at(body, "p95_s").text,
	       100 * json_get_number(body, "chance_within_timeout"),
	       seconds_at(body, "timeout_s").text);
	if (json_get_integer(body, "observed", 0))
		CLAUSE(out, " ", "(from %" PRId64 " earlier)",
		       json_get_integer(body, "observed", 0));
	else
		CLAUSE(out, " ", "(from defaults alone)");
}

static void describe_guard(struct summary *out, const json_t *body)
{
	int64_t pairs = json_get_integer(body, "rdma_queue_pairs", 0);

	add_text(out, "", json_get_flag(body, "default_route") ? "has the default route" : NULL);
	if (pairs)
		CLAUSE(out, "; ", "%" PRId64 " active RDMA queue pair%s", pairs,
		       text_plural((double)pairs));
	if (json_get_text(body, "cannot_degrade"))
		CLAUSE(out, "; ", "cannot be degraded: %s", text_of(body, "cannot_degrade"));
	add_text(out, "", out->text[0] ? NULL : "nothing stands in the way of an action");
}

static void describe_far_end(struct summary *out, const json_t *body)
{
	const json_t *far = json_object_get(body, "far");

	if (far)
		CLAUSE(out, "", "a reading (%s)", json_get_text(far, "source") ?: "source unknown");
	if (json_get_text(json_object_get(body, "module"), "serial"))
		CLAUSE(out, " ", "of serial %s",
		       text_of(json_object_get(body, "module"), "serial"));
	if (json_get_text(body, "recabled"))
		CLAUSE(out, "; ", "recabled: %s", text_of(body, "recabled"));
	if (!out->text[0] && json_object_get(body, "neighbour"))
		CLAUSE(out, "", "%s, port %s",
		       text_of(json_object_get(body, "neighbour"), "system"),
		       text_of(json_object_get(body, "neighbour"), "port"));
}

static void describe_action(struct summary *out, const json_t *body)
{
	CLAUSE(out, "", "%s %s", text_of(body, "action"), text_of(body, "result"));
	if (json_get_text(body, "rule"))
		CLAUSE(out, " ", "(rule %s)", text_of(body, "rule"));
	add_text(out, ": ", json_get_text(body, "why"));
	if (json_get_text(body, "mode") && text_equal(text_of(body, "result"), "done"))
		CLAUSE(out, "; ", "now %s, with %g of %gG", text_of(body, "mode"),
		       json_get_number(body, "capacity_mbps") / 1000,
		       json_get_number(body, "full_mbps") / 1000);
	add_text(out, "; ", json_get_text(body, "note"));
}

struct summary summary_of(const struct record *record)
{
	const json_t *body = record->body;
	int64_t since_us = json_get_time(body, "since", record->at.wall);
	struct summary out = { "" };

	switch (record->type) {
	case RECORD_PORT:
		describe_port(&out, body);
		break;
	case RECORD_LINK_DOWN:
	case RECORD_LINK_UP:
		describe_link(&out, record);
		break;
	case RECORD_SNAPSHOT:
		describe_snapshot(&out, record);
		break;
	case RECORD_RECONFIGURE:
		CLAUSE(&out, "", "the last down was planned: %s changed", text_of(body, "what"));
		break;
	case RECORD_GAP:
		CLAUSE(&out, "", "%s missing for %s: %s", json_get_text(body, "lost") ?: "records",
		       duration_format(record->at.wall - since_us).text, text_of(body, "why"));
		break;
	case RECORD_COMMAND:
		add_text(&out, "", json_get_text(body, "command"));
		if (json_get_integer(body, "uid", -1) >= 0)
			CLAUSE(&out, ", ", "by uid %" PRId64, json_get_integer(body, "uid", -1));
		break;
	case RECORD_OUTCOME:
		add_text(&out, "", json_get_text(body, "result"));
		add_text(&out, ": ", json_get_text(body, "why"));
		break;
	case RECORD_HEALTH:
		add_text(&out, "", json_get_text(body, "state"));
		add_text(&out, ": ", summary_of_texts(json_object_get(body, "reasons")).text);
		break;
	case RECORD_INCIDENT:
		describe_incident(&out, body);
		break;
	case RECORD_ACTION:
		describe_action(&out, body);
		break;
	case RECORD_OUTAGE:
		describe_outage(&out, body);
		break;
	case RECORD_GUARD:
		describe_guard(&out, body);
		break;
	case RECORD_FAR_END:
		describe_far_end(&out, body);
		break;
	case RECORD_BASELINE:
		CLAUSE(&out, "", "%s",
		       json_get_flag(body, "pinned") ? "pinned by a passed verify" : "learnt");
		break;
	case RECORD_VERIFICATION:
		add_text(&out, "", json_get_text(body, "result"));
		add_text(&out, ": ", summary_of_texts(json_object_get(body, "reasons")).text);
		break;
	default:
		break;
	}
	return made_safe(&out);
}
