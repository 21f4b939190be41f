/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scenario of a GPU host on which nothing is wrong: eight rails and two front-end ports. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define HOST_PORTS 10

/* Write it in zfsim's language. The number decides all else. Its ports are eth0 to eth9. */
void healthy_host_write(FILE *out, unsigned number, int64_t duration);
