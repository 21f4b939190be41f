/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Carries out the engine's requests, once they are safely stored. Each is answered by an outcome
 * record. */
#pragma once

#include "manager.h"

void act_on_stored(struct manager *manager, const struct record *record);

/* For the actions themselves. act_finish() takes over the outcome. */
struct record *act_outcome(const struct manager *manager, const struct origin *origin,
			   const char *id, const char *result, const char *why);
void act_finish(struct manager *manager, struct record *outcome);
void act_answer(struct manager *manager, const struct record *request, const char *result,
		const char *why);

/* Tell the engine that a port is being restored without anybody's asking, under a new id. */
void act_command_restore(struct manager *manager, const struct origin *origin, char *ret_id,
			 size_t id_size);
