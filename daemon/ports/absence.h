/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ports that are not there. One is missing if nothing explains that. The others are forgotten after
 * a while, unless the engine still has something to say of them. Times are boot times. */
#pragma once

#include "ports/port.h"

/* The port's device has gone. */
void port_remove(struct port *port, int64_t boot_us);

/* Once all ports of that kind have been found: list those of the last run that were not. */
void absence_recall(struct ports *ports, enum port_kind kind);
/* Call about once a second. It may free any port that is neither present nor held. */
void absence_review(struct ports *ports, int64_t now_us);
/* After the engine has recalled a record: what an earlier run forgot is forgotten again. */
void absence_on_recalled(const struct recorder *recorder, const struct record *record);
/* A subscriber, whose context is the ports: a restore accepts that a port is gone. */
void absence_on_stored(void *context, const struct record *record);
