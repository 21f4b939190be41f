/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each port's health, capacity and outage estimate, published through the kernel module. */
#pragma once

#include "manager.h"

int announce_start(struct manager *manager);
void announce_free(struct announcer *announcer);
void announce_on_stored(struct manager *manager, const struct record *record);
