/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Incidents, verdicts and their consequences, in the words that all commands share. */
#pragma once

#include "cli/words.h"

/* "likely 4 s in all, ..."; empty without an outage. */
struct safe_text outage_words(const json_t *outage);
/* "600 of 800G"; empty unless the object has less capacity than in full. */
struct safe_text capacity_words(const json_t *object);

/* A line for each of the site's expectations that the host does not meet. */
void print_shortfalls(const json_t *expectations);
/* A list with a line for each. */
json_t *repairs_words(const json_t *incident);
json_t *worst_words(const json_t *incident);
void report_repairs(const json_t *incident);
/* The part of an incident that says what is at fault, and why. */
void report_verdict(const json_t *incident);
void report_incident(const json_t *incident);
/* Of a port in Status or Show: health and its reasons, capacity, outage, hold and maintenance. */
/* Of a port or an incident. */
void report_jobs(const json_t *object);
void report_health(const json_t *port);
