/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plans of "zffleet plan", and what they share. */
#pragma once

#include "zffleet/commands/command.h"

/* A number with its range, which may be written like 1e4, 10,000 or, up to 1, like 5%. */
struct plan_input {
	int option;
	double lowest, highest;
	bool whole;
	double *value; /* NAN unless it has a default */
};

/* The list ends with an entry of zeros. */
int plan_read(struct invocation *invocation, const struct plan_input *inputs);
/* An error if the value is NAN. `otherwise` is added to the message. */
int plan_need(struct invocation *invocation, int option, double value, const char *otherwise);
/* The fleet's report, if files or --db are given, or if flags leave something `missing`. */
int plan_measure(struct invocation *invocation, bool missing, json_t **ret);
void plan_put(json_t *object, const char *key, double value);

/* Each fills in the answer of --json, from which its other form is printed. */
int plan_mtbf(struct invocation *invocation, json_t *plan);
int plan_spares(struct invocation *invocation, json_t *plan);
int plan_timeout(struct invocation *invocation, json_t *plan);
void plan_print_mtbf(const json_t *plan);
void plan_print_spares(const json_t *plan);
void plan_print_timeout(const json_t *plan);
