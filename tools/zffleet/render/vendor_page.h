/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The optics to return, each with what its vendor will ask for. */
#pragma once

#include "zffleet/render/page.h"

/* So many fit on a printed page. */
#define VENDOR_PAGE_ROWS 20

/* As the last page of a report. */
void vendor_section_print(const struct page *page);
/* These are by themselves, and need only the report's period, "vendor" and "optics_to_return". */
void vendor_page_print(const json_t *report, bool html, size_t top);
void vendor_csv_print(const json_t *report);
