// SPDX-License-Identifier: GPL-2.0-or-later
/* JSON Lines, through the engine: the first lines as after a restart, and the rest as live. */
#include <string.h>

#include "config/config.h"
#include "engine/engine.h"
#include "fuzz.h"
#include "model/summary.h"

static struct config config;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static char settings[] = "[daemon]\nmode = enforce\nstartup_grace = 0s\n"
				 "[rule:flapping]\nwhen = flaps >= 2\nwithin = 10min\n"
				 "action = degrade, admin-down\n"
				 "[rule:dim]\nwhen = rx_power_dbm < -6\naction = drain\n";
	CLEANUP(fclose) FILE *file = must(fmemopen(settings, strlen(settings), "r"));
	struct error error;

	config = config_default();
	REQUIRE(config_read(&config, file, "settings", &error) == 0);
	return 0;
}

/* Whatever is taken or derived gets stored, and must then be readable. */
static void check_storable(const struct record *record)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	CLEANUP(free) char *text = json_dumps(object, JSON_LINE);
	CLEANUP(record_free) struct record *again = NULL;
	struct error error;

	REQUIRE(text);
	if (record_parse(text, strlen(text), &again, &error) < 0) {
		fprintf(stderr, "%s: %s\n", error.message, text);
		abort();
	}
	REQUIRE(!strchr(summary_of(record).text, '\033'));
}

static void on_derived(void *context, struct record *derived)
{
	check_storable(derived);
	record_free(derived);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(engine_free) struct engine *engine = engine_new(&config.policy, on_derived, NULL);
	CLEANUP(json_decref) json_t *status = must(json_object());
	const char *line = (const char *)data, *end = line + size;
	/* An empty line ends the part that is recalled. */
	const char *restart = memmem(line, size, "\n\n", 2) ?: line;

	for (const char *next; line < end; line = next + 1) {
		CLEANUP(record_free) struct record *record = NULL;
		struct error error;

		next = memchr(line, '\n', end - line) ?: end;
		if (record_parse(line, next - line, &record, &error) < 0)
			continue;
		check_storable(record);
		if (line < restart)
			engine_recall(engine, record);
		else
			(void)engine_feed(engine, record);
		engine_describe(engine, &record->origin, status);
	}
	engine_conclude(engine);
	json_decref(engine_describe_policy(engine));
	return 0;
}
