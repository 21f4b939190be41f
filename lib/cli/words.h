/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Incidents, optics and neighbours, in the words that all commands share. */
#pragma once

#include "cli/terminal.h"

/* Enough of an id to tell incidents apart, and to type. */
#define SHORT_ID "%.8s"

/* "fiber: dirty connector, lane 4", of an incident or of a port's "verdict". */
struct safe_text verdict_words(const json_t *verdict);
/* "far-end 50%, fiber 35%", and "clean 40%, then replace-far-optic 35%"; empty for release 0.1.0.
 */
struct safe_text odds_words(const json_t *verdict);
struct safe_text steps_words(const json_t *verdict);
/* What is wrong with a port of Status: its verdict if there is one, or else its first reason. */
struct safe_text trouble_words(const json_t *port);
/* Of one that is closed: "closed", "cured" or "continued". */
const char *incident_ending(const json_t *incident);
/* "5 flaps over 40 s, closed" */
struct safe_text incident_extent(const json_t *incident);
/* "leaf01 port Ethernet8"; empty if the object names no neighbour. */
struct safe_text neighbour_words(const json_t *object);
/* "Acme, 800G-DR4, serial 123, firmware 2.7" */
struct safe_text identity_words(const json_t *module);
