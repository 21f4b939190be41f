// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/snapshot.h"

#include "kernel/ethtool.h"
#include "ports/phy.h"

/* An optic flags a lost signal up to this long before the NIC gives up on the link. */
#define FLAG_LEAD (200 * MILLISECOND)
/* The second snapshot is taken 250 ms after the first. */
#define SNAPSHOT_SPAN SECOND

struct latched_flags {
	lane_set for_snapshot[FLAG_COUNT], for_sample[FLAG_COUNT];
	int64_t taken_us[FLAG_COUNT]; /* when each was last found raised */
	int64_t last_down_us;
};

static const struct state_type latched_type = { .size = sizeof(struct latched_flags) };

static void raise_all(struct reading *reading, const lane_set flags[FLAG_COUNT])
{
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (flags[flag])
			reading_raise(reading, flag, flags[flag]);
}

/* A reading without the flag takes nothing back, since the notice of a down may still be on its
 * way. One with other lanes adds to those kept if a snapshot is to come, or if both were read in a
 * row. */
static void keep(struct latched_flags *kept, const struct reading *reading, int64_t boot_us)
{
	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		if (!reading->flags[flag])
			continue;
		if (boot_us >= kept->last_down_us + SNAPSHOT_SPAN &&
		    boot_us >= kept->taken_us[flag] + FLAG_LEAD)
			kept->for_snapshot[flag] = 0;
		kept->for_snapshot[flag] |= reading->flags[flag];
		kept->taken_us[flag] = MAX(kept->taken_us[flag], boot_us);
	}
}

/* Pass on what `reader` found to the other ports on its optic. */
static void share(const struct port *reader, const struct reading *reading, int64_t boot_us)
{
	ARRAY_EACH(other, reader->optic->ports) {
		if (*other == reader || !(*other)->present)
			continue;

		struct latched_flags *kept = port_state(*other, &latched_type);

		/* Ports that fall together are read in a row, and only the first finds flags. */
		keep(kept, reading, boot_us);
		for (int flag = 0; flag < FLAG_COUNT; flag++)
			kept->for_sample[flag] |= reading->flags[flag];
	}
}

void snapshot_on_down(const struct port *port, int64_t boot_us)
{
	struct latched_flags *kept = port_state(port, &latched_type);

	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (kept->taken_us[flag] < boot_us - FLAG_LEAD)
			kept->for_snapshot[flag] = 0;
	kept->last_down_us = boot_us;
}

void snapshot_on_sample(const struct port *port, const struct reading *reading, int64_t finished_us)
{
	keep(port_state(port, &latched_type), reading, finished_us);
	share(port, reading, finished_us);
}

void snapshot_add_missed(const struct port *port, struct reading *reading)
{
	struct latched_flags *kept = port_state(port, &latched_type);

	raise_all(reading, kept->for_sample);
	memset(kept->for_sample, 0, sizeof(kept->for_sample));
}

/* The snapshot has only what changes. The rest is as it was last read, but nothing else is. */
static void decode(const struct image *known, const struct image *captured, struct reading *reading)
{
	CLEANUP(image) struct image image = {};
	struct plan changing = {};

	if (!image_get(captured, RANGE(0, 0, 1)))
		return;
	if (image_byte(known, 0, 0, -1) == image_byte(captured, 0, 0, -1)) {
		image_merge(&image, known);
		optic_plan(&image, PLAN_SAMPLE, &changing);
	}
	for (size_t i = 0; i < changing.count; i++)
		image_forget(&image, changing.ranges[i]);
	image_merge(&image, captured);
	optic_measure(&image, reading);
}

void snapshot_record(const struct port *port, const struct down_evidence *evidence, int64_t read_us,
		     int64_t boot_us)
{
	const struct latched_flags *kept = port_state(port, &latched_type);
	CLEANUP(json_decref)
	json_t *pages = evidence->image.count ? image_to_json(&evidence->image) : NULL;
	struct error reason = ethtool_reason_words(evidence);
	struct snapshot_record snapshot = { .reason_code = ethtool_reason(evidence),
					    .reason = reason.message,
					    .remote_fault = ethtool_is_remote_fault(evidence),
					    .pages = pages };
	struct reading reading = {};

	decode(&port->optic->image, &evidence->image, &reading);
	if (evidence->error && evidence->error != -EOPNOTSUPP && !reading_has_optic(&reading))
		snapshot.error = strerror(-evidence->error);
	if (evidence->detached)
		snapshot.error = "the NIC is out of service";
	share(port, &reading, boot_us);
	raise_all(&reading, kept->for_snapshot);
	/* First, since the snapshot makes a flap of any down that is still provisional. */
	phy_on_snapshot(port, evidence, reading.flags[FLAG_RX_LOS] || reading.flags[FLAG_RX_LOL],
			read_us, boot_us);
	reading_set(&reading, METRIC_DOWN_EVENTS, 0, evidence->link_down_events);
	PORT_SUBMIT(port, RECORD_SNAPSHOT, boot_us, .snapshot = snapshot,
		    .parts[PART_LOCAL] = &reading);
}
