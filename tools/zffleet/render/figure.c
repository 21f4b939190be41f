// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/figure.h"

#include <math.h>

#include "base/text.h"

struct short_text figure_words(double value)
{
	struct short_text digits = { "" }, words = { "" };

	if (!(value >= 100 && value < 1e18)) {
		TEXT_APPEND(words.text,
			    isnan(value)		  ? "-"
			    : value > 99.5 && value < 100 ? "%.0f"
							  : "%.3g",
			    value);
		return words;
	}
	TEXT_APPEND(digits.text, "%.0f", value);
	for (size_t i = 0, length = strlen(digits.text); i < length; i++)
		TEXT_APPEND(words.text, "%s%c", i && (length - i) % 3 == 0 ? "," : "",
			    digits.text[i]);
	return words;
}

struct short_text figure_at(const json_t *object, const char *key)
{
	return figure_words(json_get_number(object, key));
}
