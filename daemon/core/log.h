/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages for people, on standard error. */
#pragma once

#include <stdbool.h>
#include <syslog.h>

#include "base/memory.h"

void log_init(void);
bool log_goes_to_journal(void);

/* Any thread. The text may quote outside text. */
void log_message(int priority, const char *format, ...) PRINTF_LIKE(2, 3);
#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
