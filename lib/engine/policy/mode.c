// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/policy/mode.h"

static enum port_mode settled_after(struct mode_state state, enum mode_event event)
{
	enum port_mode in_service = state.degraded ? MODE_DEGRADED : MODE_NORMAL;

	switch (event) {
	case EVENT_CLOSED:
		return MODE_HELD;
	case EVENT_TRIAL_BEGUN:
		return MODE_ON_TRIAL;
	case EVENT_RELEASED:
		return in_service;
	case EVENT_TRIAL_DROPPED:
		return state.settled == MODE_HELD ? MODE_HELD : in_service;
	default:
		return state.settled == MODE_HELD || state.settled == MODE_ON_TRIAL ? state.settled
										    : in_service;
	}
}

struct mode_state mode_next(struct mode_state state, enum mode_event event)
{
	static const enum port_mode asked[] = { [EVENT_ASK_CLOSE] = MODE_CLOSING,
						[EVENT_ASK_OPEN] = MODE_OPENING,
						[EVENT_ASK_DEGRADE] = MODE_DEGRADING,
						[EVENT_ASK_RESTORE] = MODE_RESTORING };
	bool waits = state.mode != state.settled && event != EVENT_ANSWER;

	state.degraded = event == EVENT_DEGRADED || (state.degraded && event != EVENT_WHOLE);
	state.settled = settled_after(state, event);
	if (event < EVENT_ANSWER)
		state.mode = asked[event];
	else if (!waits)
		state.mode = state.settled;
	return state;
}
