/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ports that share a twin-port optic, such as two of 400G on a 2x400G. Their NIC shows each of them
 * the whole optic, so they are known by its serial number. */
#pragma once

#include "ports/port.h"

/* After a port's optic or speed has changed: give each its data path, in the order of their ids,
 * and one reader to all of them. `boot_us` is the time of the records. */
void twins_review(struct ports *ports, int64_t boot_us);
