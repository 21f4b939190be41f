// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever people paste into "zfctl decode" and "zfctl far-end". */
#include "optics/dump.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(json_decref) json_t *decoded = NULL;
	struct error error = {};

	if (dump_decode(data, size, &decoded, &error) < 0) {
		REQUIRE(error.message[0]);
		return 0;
	}

	CLEANUP(free) char *text = json_dumps(decoded, JSON_LINE);

	REQUIRE(text);
	return 0;
}
