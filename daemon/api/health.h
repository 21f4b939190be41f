/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each port's health, capacity and outage estimate, published through the kernel module. */
#pragma once

#include "ports/port.h"

struct publisher;

/* On failure, `ret` is still to be freed. */
int publisher_start(struct loop *loop, struct ports *ports, struct publisher **ret);
void publisher_free(struct publisher *publisher);
void publisher_on_stored(void *context, const struct record *record);
