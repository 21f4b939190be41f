/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sites whose faults are not those that the defaults expect, before and after they have learnt. */
#pragma once

#include "score.h"

/* Learns from 200 repairs, and compares on so many further faults. True if the targets are met. */
bool site_run(struct host *host, enum site site, unsigned faults, enum demand demand);
/* One fault, with the repairs that the built-in priors lead to. */
void site_tell(struct host *host, enum site site, uint64_t number);
