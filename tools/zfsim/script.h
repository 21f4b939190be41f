/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Scenario files and commands, and the timeline on which they wait. Documentation/lab.rst gives
 * the language. */
#pragma once

#include "step.h"

struct script {
	struct world *world;
	int64_t start, duration, interval; /* of a trace */
	bool with_far;
	bool is_live;	     /* behind the driver, and not in a trace */
	struct step **steps; /* the latest first */
	size_t step_count;
};

void script_clear(struct script *script);

/* Times in the file count from the world's present. */
int script_load(struct script *script, const char *path, struct error *error);
int script_add_line(struct script *script, const char *line, struct error *error);

/* NEVER if nothing waits. */
int64_t script_next(const struct script *script);
const struct step *script_peek(const struct script *script);
/* Carry out the next step, at the world's present. */
void script_run_next(struct script *script);
