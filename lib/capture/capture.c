// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/capture.h"

#include <stdarg.h>

#include "base/text.h"
#include "model/infiniband.h"

#define MOST_WARNINGS 16

/* Of a member that is zero, or an empty text, while it is not known. */
#define FILL(member) (capture->member = capture->member ?: other->member)
#define FILL_MAYBE(member)                                                                         \
	(capture->member = capture->member.known ? capture->member : other->member)
#define FILL_TEXT(to, from) ((to)[0] ? (void)0 : (void)memcpy(to, from, sizeof(to)))

const char *tool_name(enum tool tool)
{
	static const char *const names[TOOL_COUNT] = {
		"mlxlink", "mlxlink", "dump",	   "ethtool", "ethtool",
		"ethtool", "ethtool", "perfquery", "sysfs",   "ibstat",
		"sonic",   "arista",  "junos",	   "nxos",    "kernel-log",
	};

	return names[tool];
}

void names_fill(struct port_names *names, const struct port_names *other)
{
	FILL_TEXT(names->netdev, other->netdev);
	FILL_TEXT(names->rdma, other->rdma);
	FILL_TEXT(names->address, other->address);
}

struct capture *capture_new(unsigned tools)
{
	struct capture *capture = must_calloc(1, sizeof(*capture));

	capture->tools = tools;
	return capture;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	json_decref(capture->module);
	json_decref(capture->warnings);
	free(capture);
}

void capture_warn(struct capture *capture, const char *format, ...)
{
	char text[400];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	capture->warnings = capture->warnings ?: must(json_array());
	JSON_EACH(known, capture->warnings)
		if (text_equal(json_string_value(known), text))
			return;
	if (json_array_size(capture->warnings) < MOST_WARNINGS)
		json_add_text(capture->warnings, "%s", text);
}

bool capture_has_counters(const struct capture *capture)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (capture->reading.length[metric] && metric_is_counter(metric))
			return true;
	return capture->counted_s.known;
}

bool capture_overlaps(const struct capture *a, const struct capture *b)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (a->reading.length[metric] && b->reading.length[metric])
			return true;
	return a->link && b->link && a->link != b->link;
}

/* Where one tool rounds the powers of some lanes, and another does not. */
static bool is_sharper(const struct capture *other, const struct capture *capture)
{
	return json_object_get(capture->module, "power_step_db") &&
	       !json_object_get(other->module, "power_step_db") &&
	       other->reading.length[METRIC_RX_POWER] == capture->reading.length[METRIC_RX_POWER];
}

static void fill_reading(struct capture *capture, const struct capture *other)
{
	struct reading *reading = &capture->reading;

	if (is_sharper(other, capture)) {
		json_object_del(capture->module, "power_step_db");
		reading->length[METRIC_RX_POWER] = reading->length[METRIC_TX_POWER] = 0;
	}
	for (int counter = 0; counter < IB_COUNTERS; counter++)
		if (!reading->length[ib_counters[counter].metric])
			capture->stuck_counters |= other->stuck_counters & 1U << counter;
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0, had = reading->length[metric];
		     !had && i < other->reading.length[metric]; i++)
			reading_set(reading, metric, i, reading_get(&other->reading, metric, i));
	/* Reading a flag clears it, so only the first tool has seen it. */
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (other->reading.flag_read[flag])
			reading_raise(reading, flag, other->reading.flags[flag]);
}

static void fill_module(struct capture *capture, const struct capture *other)
{
	json_t *thresholds = json_object_get(capture->module, "thresholds"), *limits;
	const char *name;

	if (!other->module)
		return;

	CLEANUP(json_decref) json_t *theirs = must(json_deep_copy(other->module));

	if (capture->reading.length[METRIC_RX_POWER])
		json_object_del(theirs, "power_step_db");
	json_object_foreach(json_object_get(theirs, "thresholds"), name, limits)
		json_object_update_missing(json_object_get(thresholds, name), limits);
	json_object_update_missing(thresholds, json_object_get(theirs, "thresholds"));
	capture->module = capture->module ?: must(json_object());
	json_object_update_missing(capture->module, theirs);
}

static void fill_firmware(struct firmware_view *view, const struct firmware_view *other)
{
	view->status = view->status.known ? view->status : other->status;
	view->combined_reason =
		view->combined_reason.known ? view->combined_reason : other->combined_reason;
	FILL_TEXT(view->status_text, other->status_text);
	FILL_TEXT(view->blame, other->blame);
	FILL_TEXT(view->local_reason, other->local_reason);
	FILL_TEXT(view->remote_reason, other->remote_reason);
}

static void fill_pcie(struct capture *capture, const struct capture *other)
{
	FILL(pcie.width);
	FILL(pcie.max_width);
	FILL(pcie.slot_width);
	FILL_MAYBE(pcie.speed_gts);
	FILL_MAYBE(pcie.max_speed_gts);
	FILL_MAYBE(pcie.slot_speed_gts);
}

void capture_fill(struct capture *capture, const struct capture *other)
{
	capture->tools |= other->tools;
	names_fill(&capture->names, &other->names);
	FILL_TEXT(capture->identity, other->identity);
	FILL_MAYBE(taken_at);
	FILL_MAYBE(counted_s);
	FILL_MAYBE(lost_ber);

	capture->link = other->link == LINK_DOWN ? LINK_DOWN : capture->link ?: other->link;
	FILL(admin);
	FILL_MAYBE(layer);
	FILL(ib_logical);
	FILL(ib_physical);
	FILL(fec);
	FILL(speed_mbps);
	FILL(lane_count);
	FILL_TEXT(capture->driver, other->driver);
	FILL_TEXT(capture->nic_firmware, other->nic_firmware);
	FILL_TEXT(capture->board, other->board);
	fill_pcie(capture, other);
	fill_firmware(&capture->firmware, &other->firmware);

	fill_module(capture, other);
	capture->cage_is_empty |= other->cage_is_empty;
	capture->optic_wants_fec |= other->optic_wants_fec;
	FILL(subport);
	fill_reading(capture, other);
	JSON_EACH(warning, other->warnings)
		capture_warn(capture, "%s", json_string_value(warning) ?: "");
	capture->is_damaged |= other->is_damaged;
}

json_t *capture_to_json(const struct capture *capture)
{
	json_t *object = must(json_object());

	json_put(object, "module", json_incref(capture->module) ?: json_object());
	reading_to_json(&capture->reading, object);
	json_put(object, "warnings", json_copy(capture->warnings) ?: json_array());
	json_put_number(object, "subport", (double)capture->subport ?: NAN);
	return object;
}
