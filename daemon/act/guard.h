/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts about the host on which the engine's guards rest. They are recorded when they change,
 * and checked once more right before an action. */
#pragma once

#include "act/survey.h"

int guards_start(struct manager *manager);
void guards_free(struct guards *guards);
/* Take a survey soon, and not only at the next interval. */
void guards_refresh(struct manager *manager);
/* Record what a survey shows to have changed. */
void guards_record(struct manager *manager, const struct survey *survey);
