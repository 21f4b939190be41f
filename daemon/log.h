/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages for people, and events with structured fields for the journal. */
#pragma once

#include <syslog.h>

#include "model/record.h"

void log_init(void);

/* Any thread. The text may quote outside text. */
void log_message(int priority, const char *format, ...) PRINTF_LIKE(2, 3);
#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/* One thread only, and not the loop's, since the journal can block. Limited in rate. */
void log_record(const struct record *record);
