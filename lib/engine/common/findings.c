// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/common/findings.h"

#include <stdarg.h>
#include <string.h>

void findings_add(struct findings *findings, struct finding finding, const char *text)
{
	findings->health = MAX(findings->health, finding.level);
	if (finding.kind < FINDING_TRAFFIC)
		findings->link_health = MAX(findings->link_health, finding.level);
	if (findings->count < MAX_FINDINGS)
		findings->items[findings->count++] = finding;

	/* The worst comes first, for whoever shows only one. */
	if (findings->reasons && *text)
		json_array_insert_new(findings->reasons,
				      finding.level == HEALTH_CRITICAL
					      ? findings->critical_reasons++
					      : json_array_size(findings->reasons),
				      json_from_format("%s", text));
}

bool findings_equal(const struct findings *a, const struct findings *b)
{
	return a->count == b->count && !memcmp(a->items, b->items, a->count * sizeof(a->items[0]));
}

struct finding_text finding_text(const char *format, ...)
{
	struct finding_text out;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(out.text, sizeof(out.text), format, arguments);
	va_end(arguments);
	return out;
}
