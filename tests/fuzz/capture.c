// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever people paste into "zfctl inspect", as far as the engine's verdict on it. */
#include "capture/records.h"
#include "capture/single.h"
#include "engine/engine.h"
#include "fuzz.h"

static void drop(void *context, struct record *record)
{
	record_free(record);
}

/* What inspect prints with --records, replay must take. */
static void judge(const struct captured_host *host, int64_t now)
{
	CLEANUP(record_list) struct record_list records = {};
	struct policy policy = policy_default();
	CLEANUP(engine_free) struct engine *engine = engine_new(&policy, drop, NULL);

	host_to_records(host, NULL, now, &records);
	ARRAY_EACH(record, records) {
		CLEANUP(json_decref) json_t *object = record_to_json(*record);
		CLEANUP(record_free) struct record *again = NULL;
		struct error error;

		REQUIRE(record_from_json(object, &again, &error) == 0);
		REQUIRE(engine_feed(engine, again) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(pastes) struct pastes pastes = { .now = 20000 * DAY };
	CLEANUP(json_decref) json_t *warnings = must(json_array());
	CLEANUP(json_decref) json_t *decoded = NULL;
	struct error error = {};

	if (capture_decode_optic(data, size, (struct optic_choice){}, &decoded, &error) < 0)
		REQUIRE(error.message[0]);
	if (!size)
		return 0;

	CLEANUP(fclose) FILE *file = must(fmemopen((void *)data, size, "r"));

	if (pastes_read(&pastes, file, "input", &error) < 0)
		return 0;
	pastes_conclude(&pastes);
	MAP_EACH(entry, pastes.hosts.all) {
		CLEANUP(captured_host) struct captured_host host = {};

		if (host_read(&pastes, entry->value, &host, &error) == 0)
			judge(&host, pastes.now);
	}
	pastes_warn(&pastes, warnings);
	return 0;
}
