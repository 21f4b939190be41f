/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a manager asks first: the cost, the trend, and what to do next. */
#pragma once

#include "zffleet/render/page.h"

void opening_print(const struct page *page);
