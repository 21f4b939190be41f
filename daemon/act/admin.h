/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes ports down and brings them back. */
#pragma once

#include "manager.h"

void admin_set(struct manager *manager, const struct record *request, bool up);

/* Closing a port does not always drop the wire. Then the far end goes on sending into it, so a
 * port that we closed is watched through its next samples. */
void admin_on_sample(struct manager *manager, const struct record *sample);
