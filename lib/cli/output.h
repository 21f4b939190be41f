/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that the user names, to be written. */
#pragma once

#include "base/error.h"

/* In one step, and readable by all. Anything but a regular file is left alone. */
int output_replace(const char *path, const char *text, struct error *error);
