/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What watch.c, which listens, shares with resync.c, which catches up. */
#pragma once

#include "collect/port.h"

struct listener {
	struct netlink *netlink;
	sd_event_source *source;
};

struct watch {
	struct listener events; /* from the module */
	struct listener links;
	struct listener notices; /* families that come and go, and ethtool's changes */
	sd_event_source *retry_timer;

	uint16_t family, ethtool_family;
	uint64_t epoch,
		seq; /* of the last event that was recorded; the epoch is 0 if none ever was */
	bool syncing, sync_again;
};

void watch_on_link_state(struct manager *manager, const struct link_info *link, int64_t boot_us,
			 bool noticed);
void watch_save_cursor(struct manager *manager);

void resync_start(struct manager *manager);
/* The handler of `retry_timer`. */
int resync_submit(sd_event_source *source, uint64_t due, void *context);
