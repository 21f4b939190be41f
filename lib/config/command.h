/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands of hooks, which no shell runs. */
#pragma once

#define COMMAND_MAX_WORDS 64

/* Split `text` in place. Quotes group, and nothing else is special. `words` must be all NULL.
 * Returns what is wrong with the command, in words that follow its name, or NULL. */
const char *command_split(char *text, char *words[COMMAND_MAX_WORDS + 1]);
