/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Strain on its way to and from the table zeroflap.strain, as hexadecimal levels. */
#pragma once

#include "base/json.h"
#include "timeline/strain.h"

/* The runs that zeroflap.add_strain() takes, for the minutes of one port. It empties the list. */
json_t *strain_take_runs(strain_list *minutes);
/* Adds those minutes of a row that have any strain. */
void strain_hour_parse(strain_list *minutes, int64_t hour, int member, const char *hex);
