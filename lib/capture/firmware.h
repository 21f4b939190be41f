/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the codes of an NVIDIA NIC's firmware mean for a link. */
#pragma once

#include "capture/capture.h"

enum firmware_status {
	FIRMWARE_SILENT, /* it has no opinion yet */
	FIRMWARE_CONTENT,
	FIRMWARE_CLOSED, /* the port or its optic was switched off at this end */
	FIRMWARE_UNPLUGGED,
	FIRMWARE_COMPLAINS,
};

struct firmware_words {
	char reason[200], last_down[200];
};

enum firmware_status firmware_status_of(const struct firmware_view *view);
/* False if it has nothing to say. `ret` borrows from `storage`. */
bool firmware_to_snapshot(const struct firmware_view *view, struct snapshot_record *ret,
			  struct firmware_words *storage);
