/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The host's name, which cloud-init or DHCP may set only after the daemon has started. */
#pragma once

#include "ports/port.h"

/* If the name has changed, all records from now on have the new one. */
void host_follow_name(struct ports *ports);
