/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Listens to the kernel: to zeroflap.ko for the ports that it watches, and to rtnetlink for the
 * others. Whenever something may have been missed, it catches up before it listens on. */
#pragma once

#include "manager.h"

int watch_start(struct manager *manager);
void watch_free(struct watch *watch);

/* 0 while the module is not in use. */
uint16_t watch_module_family(const struct watch *watch);
