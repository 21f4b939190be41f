/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the policy is doing with a port, as a pure function of what happens to it.
 * Documentation/architecture.rst has the diagram. */
#pragma once

#include <stdbool.h>

enum port_mode {
	MODE_NORMAL,
	MODE_DEGRADED, /* it runs without its bad lanes */
	MODE_HELD,     /* a rule has closed it */
	MODE_ON_TRIAL, /* it is open again, and drained until it passes */
	/* In these, the daemon has been asked to change the port, and has not answered yet. */
	MODE_CLOSING,
	MODE_OPENING,
	MODE_DEGRADING,
	MODE_RESTORING,
};

enum mode_event {
	EVENT_ASK_CLOSE,
	EVENT_ASK_OPEN,
	EVENT_ASK_DEGRADE,
	EVENT_ASK_RESTORE,
	EVENT_ANSWER, /* whatever the result; if it is "done", one of the next events follows */
	EVENT_CLOSED,
	EVENT_DEGRADED,
	EVENT_RELEASED, /* by a restore, a passed verify, or a person who opened it */
	EVENT_WHOLE,
	EVENT_TRIAL_BEGUN,
	EVENT_TRIAL_DROPPED,
};

struct mode_state {
	enum port_mode mode;
	/* Where an answer leads back to. A person can change this while a request is under way. */
	enum port_mode settled;
	bool degraded; /* also while it is held or on trial on top of that */
};

struct mode_state mode_next(struct mode_state state, enum mode_event event);
