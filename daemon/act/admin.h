/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes ports down and brings them back. */
#pragma once

#include "manager.h"

/* Carry out a request that is safely stored. Its result comes back as an outcome record. */
void admin_on_stored(struct manager *manager, const struct record *record);
