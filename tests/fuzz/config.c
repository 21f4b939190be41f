// SPDX-License-Identifier: GPL-2.0-or-later
/* zeroflapd.conf, and an engine that is given its rules. */
#include "config/config.h"

#include "engine/engine.h"
#include "fuzz.h"

static void discard(void *context, struct record *derived)
{
	record_free(derived);
}

static void flap(const struct policy *policy)
{
	CLEANUP(engine_free) struct engine *engine = engine_new(policy, discard, NULL);
	const struct origin origin = { .port = "eth0" };

	for (int edge = 0; edge < 8; edge++) {
		CLEANUP(record_free)
		struct record *record =
			record_new(edge % 2 ? RECORD_LINK_DOWN : RECORD_LINK_UP, &origin,
				   (struct moment_us){ DAY + edge * MINUTE, 0 });

		REQUIRE(engine_feed(engine, record) == 0);
	}
	json_decref(engine_describe_policy(engine));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fclose) FILE *file = must(fmemopen((void *)data, size, "r"));
	struct config config = config_default();
	struct error error = {};

	if (config_read(&config, file, "input", &error) < 0) {
		REQUIRE(error.message[0]);
		return 0;
	}
	(void)config_for_port(&config, (const char *const[]){ "eth0", NULL });
	flap(&config.policy);
	return 0;
}
