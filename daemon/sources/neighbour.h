/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The other end of an InfiniBand cable: its name, and the errors that its port has received. */
#pragma once

#include "sources/far_end.h"

struct switches *switches_new(struct far_ends *far_ends);
void switches_free(struct switches *switches);

/* Add "neighbour_note" to the description of an InfiniBand port, if anything is amiss. */
void switch_describe(const struct port *port, json_t *object);
