/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration file: at the start, and again on SIGHUP. */
#pragma once

#include "manager.h"

/* `path` is NULL for the default file, which need not exist. */
int reload_read(const char *path, struct config *ret, json_t **ret_priors, struct error *error);

/* Off the loop. A file with a mistake changes nothing. */
void reload_begin(struct manager *manager);
