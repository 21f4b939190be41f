// SPDX-License-Identifier: GPL-2.0-or-later
/* Take the records on standard input through the engine and the store, as the daemon does but on
 * their own clock, and print what the process holds at the end of each day. */
#include <dirent.h>
#include <malloc.h>

#include "base/text.h"
#include "config/config.h"
#include "engine/engine.h"
#include "store/store.h"

struct host {
	struct store *store;
	struct engine *engine;
	struct record_list batch;
	int64_t seq, incidents;
};

static void add_to_batch(void *context, struct record *record)
{
	struct host *host = context;

	record->seq = host->seq = MAX(host->seq + 1, record->at.wall);
	host->incidents += record->type == RECORD_INCIDENT && record->incident.closed;
	record_list_add(&host->batch, record);
}

static void submit(struct host *host, struct record *record)
{
	CLEANUP(json_decref) json_t *state = must(json_object());

	TEXT_COPY(record->origin.port_id, record->origin.port);
	engine_reach(host->engine, record);
	add_to_batch(host, record);
	(void)engine_feed(host->engine, record);
	store_commit(host->store, &host->batch, state);
	record_list_clear(&host->batch);
}

static int count_descriptors(void)
{
	DIR *folder = must(opendir("/proc/self/fd"));
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* In bytes: the heap, the stack and whatever else no file backs. */
static int64_t resident_memory(void)
{
	CLEANUP(fclose) FILE *summary = must(fopen("/proc/self/smaps_rollup", "re"));
	char line[128];

	while (fgets(line, sizeof(line), summary))
		if (!strncmp(line, "Anonymous:", 10))
			return strtoll(line + 10, NULL, 10) * 1024;
	return -1;
}

static void report(const struct host *host)
{
	CLEANUP(json_decref) json_t *line = must(json_object());
	struct mallinfo2 heap = mallinfo2();

	json_put_integer(line, "used", heap.uordblks + heap.hblkhd);
	json_put_integer(line, "taken", heap.arena + heap.hblkhd);
	json_put_integer(line, "resident", resident_memory());
	json_put_integer(line, "descriptors", count_descriptors());
	json_put_integer(line, "incidents", host->incidents);
	json_put_text(line, "trouble", store_trouble(host->store));
	json_print_line(line, stdout);
}

static int live(struct host *host, struct error *error)
{
	CLEANUP(free) char *line = NULL;
	int64_t day = 0, period = 0;
	size_t room = 0;

	for (ssize_t length; (length = getline(&line, &room, stdin)) > 0;) {
		struct record *record;
		int r = record_parse(line, length, &record, error);

		if (r < 0)
			return r;
		submit(host, record);
		if (period != host->seq / (10 * MINUTE))
			store_maintain(host->store, host->seq);
		if (day && day != host->seq / DAY)
			report(host);
		period = host->seq / (10 * MINUTE);
		day = host->seq / DAY;
	}
	return 0;
}

int main(int argc, char **argv)
{
	/* Small, so that the rings wrap and the ledger is trimmed within the month. */
	const struct store_limits limits = { 3 * MIB, 16 * MIB, 7 * DAY, 0 };
	struct error error = { "usage: month DIRECTORY" };
	struct config config = config_default();
	struct host host = {};
	int r = argc == 2 ? store_open(argv[1], limits, &host.store, &error) : -EINVAL;

	if (r == 0) {
		host.engine = engine_new(&config.policy, add_to_batch, &host);
		r = live(&host, &error);
	}
	if (r < 0)
		fprintf(stderr, "%s\n", error.message);
	engine_free(host.engine);
	store_free(host.store);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
