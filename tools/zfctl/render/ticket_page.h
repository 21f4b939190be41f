/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ticket, as "zfctl ticket --json" prints it, for people. */
#pragma once

#include "cli/document.h"

void ticket_print(const struct document *document, const json_t *ticket);
