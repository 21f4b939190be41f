/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the daemon keep about a port or an optic. Each part declares a type for its own
 * struct, and nobody else can reach that. */
#pragma once

#include "base/array.h"

struct state_type {
	size_t size;
	void (*clear)(void *state); /* frees what it points to; may be NULL */
};

struct states {
	struct typed_state {
		const struct state_type *type;
		void *state;
	} * items;
	size_t count;
};

/* On the loop. It starts zeroed, and keeps its address for as long as its port or optic lasts. */
void *states_get(struct states *states, const struct state_type *type);
void states_clear(struct states *states);
