/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes both ends of a link to fewer lanes and back. Each step is stored before it is taken and
 * can be taken twice, so the next run finishes whatever this one could not. */
#pragma once

#include "manager.h"

/* Loads what the last run left. degrade_resume() goes on with it, once the ports are known. */
void degrade_load(struct manager *manager);
void degrade_resume(struct manager *manager);
void degrade_free_all(struct manager *manager);

void degrade_begin(struct manager *manager, const struct record *request);
void degrade_restore(struct manager *manager, const struct record *request);

bool degrade_is_under_way(const struct manager *manager);
