// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/strain_rows.h"

#include <endian.h>
#include <inttypes.h>

#define MINUTES 60
#define DIGITS 16

_Static_assert(STRAIN_METERED == sizeof(uint64_t), "the SQL has 8 bytes for a minute");

json_t *strain_take_runs(strain_list *minutes)
{
	json_t *runs = must(json_array());

	strain_list_join(minutes);
	for (size_t i = 0; i < minutes->count;) {
		const struct strain_minute *first = &minutes->items[i];
		char hex[MINUTES * DIGITS + 1], *end = hex;
		int32_t next = first->number;

		do {
			uint64_t levels;

			memcpy(&levels, minutes->items[i++].levels, sizeof(levels));
			end += sprintf(end, "%016" PRIx64, be64toh(levels));
		} while (++next % MINUTES && i < minutes->count &&
			 minutes->items[i].number == next);
		json_array_append_new(runs, json_pack("{si si ss}", "member", first->member,
						      "minute", first->number, "levels", hex));
	}
	ARRAY_CLEAR(*minutes);
	return runs;
}

void strain_hour_parse(strain_list *minutes, int64_t hour, int member, const char *hex)
{
	if (strlen(hex) != (size_t)MINUTES * DIGITS)
		return;
	for (int32_t i = 0; i < MINUTES; i++, hex += DIGITS) {
		struct strain_minute minute = { (int32_t)(hour / MINUTE + i),
						.member = (uint8_t)member };
		char digits[DIGITS + 1] = "";

		memcpy(digits, hex, DIGITS);

		uint64_t levels = htobe64(strtoull(digits, NULL, 16));

		memcpy(minute.levels, &levels, sizeof(levels));
		if (levels)
			ARRAY_ADD(*minutes, minute);
	}
}
