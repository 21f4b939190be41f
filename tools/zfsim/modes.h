/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The things that zfsim can do with a scenario. */
#pragma once

#include "script.h"

/* Be the firmware of zfsim.ko until killed. Edges go to standard output. */
int serve(const char *scenario, struct error *error);
/* Send a command to the zfsim that serves, and print its answer. */
int send_command(char **words, struct error *error);

/* Print the records that a daemon would collect at the first port of each cable. */
int trace(const char *scenario, struct error *error);
