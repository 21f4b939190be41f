/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one table of actions. The engine decides by it, and the daemon has an executor for each that
 * it carries out. */
#pragma once

#include <stdbool.h>

#include "model/codes.h"

struct action_info {
	bool of_rules;	  /* a rule may ask for it; the others are an operator's */
	bool carried_out; /* by the daemon, and so it can fail; the others only show in the health
			   */
	bool disrupts;	  /* it costs the link or a part of it until a restore, so guards apply */
	bool reshapes;	  /* it takes the port apart, and its undoing joins the port again */
};

extern const struct action_info action_table[ACTION_COUNT];
