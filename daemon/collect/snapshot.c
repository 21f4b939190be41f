// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/snapshot.h"

#include <string.h>

#include "collect/siblings.h"
#include "recorder.h"

/* A module flags a lost signal up to this long before the NIC gives up on the link. */
#define FLAG_LEAD (200 * MILLISECOND)
/* The second snapshot is taken 250 ms after the first. */
#define SNAPSHOT_SPAN SECOND

void snapshot_on_down(struct port *port, int64_t boot_us)
{
	if (port->flags_taken_us < boot_us - FLAG_LEAD)
		memset(port->taken_flags, 0, sizeof(port->taken_flags));
	port->last_down_us = boot_us;
}

void snapshot_on_sample(struct port *port, const struct reading *reading, int64_t finished_us)
{
	bool after_down = finished_us < port->last_down_us + SNAPSHOT_SPAN;

	for (int flag = 0; flag < FLAG_COUNT; flag++)
		port->taken_flags[flag] =
			reading->flags[flag] | (after_down ? port->taken_flags[flag] : 0);
	port->flags_taken_us = finished_us;
}

void snapshot_share(struct manager *manager, const struct port *reader,
		    const struct reading *reading, int64_t boot_us)
{
	for (size_t i = 0; reader->parent_id[0] && i < manager->port_count; i++) {
		struct port *port = manager->ports[i];

		if (port == reader || !port->present || !siblings_share_optic(reader, port))
			continue;

		/* Siblings that fall together are read in a row, and only the first finds the
		 * flags. */
		bool keep = boot_us < port->last_down_us + SNAPSHOT_SPAN ||
			    boot_us < port->flags_taken_us + FLAG_LEAD;

		for (int flag = 0; flag < FLAG_COUNT; flag++) {
			port->sampler.missed_flags[flag] |= reading->flags[flag];
			port->taken_flags[flag] =
				reading->flags[flag] | (keep ? port->taken_flags[flag] : 0);
		}
		port->flags_taken_us = MAX(port->flags_taken_us, boot_us);
	}
}

void snapshot_add_missed(struct port *port, struct reading *reading)
{
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (port->sampler.missed_flags[flag])
			reading_raise(reading, flag, port->sampler.missed_flags[flag]);
	memset(port->sampler.missed_flags, 0, sizeof(port->sampler.missed_flags));
}

/* The snapshot has only what changes. The rest is as it was last read, but nothing else is. */
static void decode(const struct port *port, const struct image *captured, struct reading *reading)
{
	CLEANUP(image) struct image image = {};
	struct plan changing = {};

	if (!image_get(captured, RANGE(0, 0, 1)))
		return;
	if (image_byte(&port->image, 0, 0, -1) == image_byte(captured, 0, 0, -1)) {
		image_merge(&image, &port->image);
		optic_plan(&image, PLAN_SAMPLE, &changing);
	}
	for (size_t i = 0; i < changing.count; i++)
		image_forget(&image, changing.ranges[i]);
	image_merge(&image, captured);
	optic_measure(&image, reading);
}

void snapshot_record(struct manager *manager, struct port *port, const struct evidence *evidence,
		     int64_t boot_us)
{
	struct record *record = port_record(port, RECORD_SNAPSHOT, boot_us);
	struct reading *reading = record_part(record, PART_LOCAL);

	decode(port, &evidence->image, reading);
	snapshot_share(manager, port, reading, boot_us);
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (port->taken_flags[flag])
			reading_raise(reading, flag, port->taken_flags[flag]);
	reading_set(reading, METRIC_DOWN_EVENTS, 0, evidence->link_down_events);

	json_put_text(record->body, "reason", ethtool_reason(evidence).message);
	if (evidence->error && evidence->error != -EOPNOTSUPP && !reading_has_optic(reading))
		json_put_text(record->body, "error", strerror(-evidence->error));
	if (evidence->image.count)
		json_put(record->body, "pages", image_to_json(&evidence->image));
	port->unsettled = 0;
	recorder_submit(manager, record);
}
