// SPDX-License-Identifier: GPL-2.0-or-later
/* Fill the state directory that is named with a storm of one flap a second that ends now, as a
 * daemon would have stored it. With "unkept", as if the store had never been trimmed. */
#include <time.h>

#include "base/text.h"
#include "config/config.h"
#include "engine/engine.h"
#include "store/store.h"

struct host {
	struct engine *engine;
	struct record_list batch;
	int64_t seq;
};

static void add_to_batch(void *context, struct record *record)
{
	struct host *host = context;

	record->seq = host->seq = MAX(host->seq + 1, record->at.wall);
	record_list_add(&host->batch, record);
}

static void submit(struct host *host, const struct record *model, int64_t at)
{
	struct record *record = record_copy(model);

	record->origin = (struct origin){ "eth0", "pci/0000:18:00.0/p0", "gpu001",
					  "4f2a9c1e7b3d48e6a5c0d9f8e7b6a5c4" };
	record->at = (struct moment_us){ at, at - 50 * 365 * DAY };
	engine_reach(host->engine, record);
	add_to_batch(host, record);
	(void)engine_feed(host->engine, record);
}

static void storm(struct store *store, int64_t seconds, bool kept)
{
	CLEANUP(json_decref) json_t *state = must(json_object());
	/* As long as that of a CMIS optic with VDM. */
	CLEANUP(free) char *bytes = must_format("%02200d", 0);
	CLEANUP(json_decref) json_t *pages = json_pack("[{si ss}]", "page", 17, "data", bytes);
	const struct record found = { RECORD_PORT,
				      .port = { .change = CHANGE_FOUND,
						.admin = ADMIN_UP,
						.link = LINK_UP,
						.module = &(struct transceiver){
							.part = "DR8", .serial = "S1" } } };
	const struct record down = { RECORD_LINK_DOWN, .link.timing = TIMING_EDGE };
	const struct record up = { RECORD_LINK_UP,
				   .link = { .timing = TIMING_EDGE, .down_ms = KNOWN(300) } };
	const struct record snapshot = { RECORD_SNAPSHOT, .snapshot.pages = pages };
	struct policy policy = policy_default();
	struct host host = { .engine = engine_new(&policy, add_to_batch, &host) };
	int64_t start = (time(NULL) - seconds) * SECOND;

	submit(&host, &found, start - HOUR);
	for (int64_t second = 0; second < seconds; second++) {
		int64_t at = start + second * SECOND;

		submit(&host, &down, at);
		submit(&host, &snapshot, at + MILLISECOND);
		submit(&host, &snapshot, at + 250 * MILLISECOND);
		submit(&host, &up, at + 300 * MILLISECOND);
		if (second % 600 != 599)
			continue;
		store_commit(store, &host.batch, state);
		record_list_clear(&host.batch);
		if (kept)
			store_maintain(store, host.seq);
	}
	engine_free(host.engine);
}

int main(int argc, char **argv)
{
	CLEANUP(store_free) struct store *store = NULL;
	struct config config = config_default();
	struct error error = { "usage: storm DIRECTORY HOURS [unkept]" };

	if (argc < 3 || store_open(argv[1],
				   (struct store_limits){ config.ring_bytes, config.ledger_bytes,
							  config.retention_us, config.state_bytes },
				   &store, &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}
	storm(store, strtol(argv[2], NULL, 10) * 3600, argc == 3);
	if (store_trouble(store))
		fprintf(stderr, "%s\n", store_trouble(store));
	return store_trouble(store) ? EXIT_FAILURE : EXIT_SUCCESS;
}
