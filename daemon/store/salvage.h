/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies all that is sound in a ledger into a new one. A ledger of format 1 is migrated so, too. */
#pragma once

#include "store/ledger.h"

/* What could not be copied. */
struct ledger_loss {
	char port_id[PORT_ID_SIZE]; /* empty if it may be of any port */
	enum lost lost;		    /* events or samples */
	int64_t seq;		    /* of the last of it */
	int64_t since, until;	    /* `until` is NEVER if nothing follows */
	bool of_policy;		    /* it may have been a port's health, or an action */
	bool of_gap;		    /* it had a gap, which began earlier */
	enum link_state link;	    /* that its last link event told of, if that is known */
};

struct salvage_report {
	ARRAY_OF(struct ledger_loss) losses;
	bool damaged; /* which need not have cost anything */
};

/* `into` is empty and within a transaction. Fails only if that cannot be written. */
int ledger_salvage(int fd, sqlite3 *into, struct salvage_report *report);
