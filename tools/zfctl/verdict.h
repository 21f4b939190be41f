/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Incidents, verdicts and their consequences, in the words that all commands share. */
#pragma once

#include "client.h"
#include "terminal.h"

/* Enough of an id to tell incidents apart, and to type. */
#define SHORT_ID "%.8s"

/* "fiber: dirty connector, lane 4", of an incident or of a port's "verdict". */
struct safe_text verdict_words(const json_t *verdict);
/* What is wrong with a port of Status: its verdict if there is one, or else its first reason. */
struct safe_text trouble_words(const json_t *port);
/* "5 flaps over 40 s, closed" */
struct safe_text incident_extent(const json_t *incident);
/* "likely 4 s in all, ..."; empty without an outage. */
struct safe_text outage_words(const json_t *outage);
/* "600 of 800G"; empty unless the object has less capacity than in full. */
struct safe_text capacity_words(const json_t *object);
/* "leaf01 port Ethernet8"; empty if the object names no neighbour. */
struct safe_text neighbour_words(const json_t *object);
/* "Acme, 800G-DR4, serial 123, firmware 2.7" */
struct safe_text identity_words(const json_t *module);

void report_incident(const json_t *incident);
/* Of a port in Status or Show: health and its reasons, capacity, outage, hold and maintenance. */
void report_health(const json_t *port);

/* The incident whose id begins so, or else the latest of the port of that name. NULL, with 0
 * returned, for a port that has had none. */
int incident_find(struct client *client, const char *name, json_t **ret, bool *ret_is_port);
