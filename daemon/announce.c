// SPDX-License-Identifier: GPL-2.0-or-later
#include "announce.h"

int announce_start(struct manager *manager)
{
	return 0;
}

void announce_free(struct announcer *announcer)
{
}

void announce_on_stored(struct manager *manager, const struct record *record)
{
}
