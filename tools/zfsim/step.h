/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One command of a scenario, and what it does to the world. */
#pragma once

#include <math.h>

#include "world.h"

/* clang-format off */
enum verb { FLAP, CUT, MEND, LOSS, DIP, PAUSE, SET, RESET, PLUG, SWAP, FAULT, FAIL, REPAIR,
	    /* The rest are only for a trace. */
	    MODE, PCIE, VANISH, REBOOT, MAINTENANCE, VERIFY, RESTORE, VERB_COUNT };

enum key { LANE, LANES, FOR, COUNT, EVERY, OVER, DB, INSIDE, WORSE, RATE,
	   TEMPERATURE, RX, TX, BIAS, SNR, BER, USUAL_BER, LOAD, CRC, PAUSES, LOST, FIRMWARE,
	   LOW_POWER, OCP,
	   OPTIC, SERIAL, DRIVER, RESILIENT, TWIN, SPEED, FEC, WIDTH, GTS, SLOT_WIDTH, SLOT_GTS,
	   HANG, BUSY, NO_FREEZE, DELAY, KHZ, SHORT, PAGE, REFUSE, ALIAS,
	   CAUSE, SEVERITY, FORM, DID, MUTES, KEY_COUNT };
/* clang-format on */

struct step {
	int64_t at;
	enum verb verb;
	struct end *end;
	double values[KEY_COUNT];  /* NAN if absent */
	char optic[256], word[17]; /* the serial or the cause */
	bool begun;		   /* it has a length, and waits for its end */
};

static inline double step_value(const struct step *step, enum key key, double fallback)
{
	return isnan(step->values[key]) ? fallback : step->values[key];
}

/* Carry it out at the world's present. True if it has to run again, at its new time. */
bool step_run(struct step *step, struct world *world);
/* Give a new cable the optics and the other settings of its line. */
int step_lay(const struct step *step, struct world *world, struct cable *cable,
	     struct error *error);
