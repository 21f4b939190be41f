/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reply of Status as a table, for "status" and "top". */
#pragma once

#include "command.h"

void status_print(const json_t *status);
