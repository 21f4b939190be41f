/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Native InfiniBand ports. They have no carrier and send no notice, so they are polled; their
 * link_downed counter shows the downs in between. */
#pragma once

#include "manager.h"

void infiniband_poll(struct manager *manager);
