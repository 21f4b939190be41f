// SPDX-License-Identifier: GPL-2.0-or-later
/* Fill the state directory that is named with the records on standard input, as a daemon would
 * have stored them, and report what its ring holds. */
#include <math.h>

#include "base/text.h"
#include "config/config.h"
#include "store/internal.h"

static int64_t count_values(struct cursor *cursor)
{
	int64_t values = 0;

	for (struct record *record; (record = cursor_take(cursor)); record_free(record))
		for (int part = 0; part < PART_COUNT; part++)
			for (int metric = 0; record->parts[part] && metric < METRIC_COUNT; metric++)
				values += record->parts[part]->length[metric];
	cursor_free(cursor);
	return values;
}

/* Headers, stamps and flags count as bytes, but not as values. */
static void report(const char *name, const struct ring *ring, const struct tier *tier,
		   int64_t values)
{
	double bytes = 0, days = (double)(tier->last.last_seq - tier_oldest_seq(tier)) / DAY;

	for (struct tier_walk walk = tier_walk_from(tier, ring->fd, 0); tier_walk_next(&walk);)
		bytes += (double)(walk.next - walk.at);
	printf("%s: %.1f days in %.1f of %.1f MiB, %.3f bytes a value\n", name, days, bytes / MIB,
	       (double)tier->segment_count * SEGMENT_SIZE / MIB, bytes / (double)values);
}

static int fill(struct store *store, struct error *error)
{
	CLEANUP(json_decref) json_t *state = json_object();
	CLEANUP(free) char *line = NULL;
	int64_t last_seq = 0;
	size_t room = 0;

	for (ssize_t length; (length = getline(&line, &room, stdin)) > 0;) {
		CLEANUP(record_free) struct record *record = NULL;

		if (record_parse(line, length, &record, error) < 0)
			return -EINVAL;
		last_seq = record->seq = MAX(last_seq + 1, record->at.wall);
		record->at.boot = record->at.wall % (365 * DAY);
		TEXT_COPY(record->origin.port_id, "pci/0000:18:00.0/p0");
		TEXT_COPY(record->origin.host, "gpu001");
		TEXT_COPY(record->origin.boot_id, "4f2a9c1e7b3d48e6a5c0d9f8e7b6a5c4");

		/* Past the journal, which holds only the last minutes but takes half of the time.
		 */
		struct ring *ring = record->type == RECORD_SAMPLE
					    ? store_ring(store, record->origin.port_id)
					    : NULL;

		if (ring && !builder_accepts(&ring->open, record) && ring_seal(ring) < 0)
			return error_set(error, -EIO, "%s cannot be written", ring->path);
		if (ring)
			builder_add(&ring->open, record);
		else
			store_commit(store, &(struct record_list){ &record, 1 }, state);
	}
	if (store->slots.count != 1 || store_trouble(store))
		return error_set(error, -EIO, "%s", store_trouble(store) ?: "no samples");

	/* The last block is in no journal, so it would be lost. */
	struct ring *ring = store_ring(store, store->slots.first->key);

	return ring_seal(ring) < 0 ? error_set(error, -EIO, "%s cannot be written", ring->path) : 0;
}

int main(int argc, char **argv)
{
	CLEANUP(store_free) struct store *store = NULL;
	struct config config = config_default();
	struct error error = { "usage: fill DIRECTORY" };

	if (argc != 2 ||
	    store_open(argv[1],
		       (struct store_limits){ config.ring_bytes, config.ledger_bytes,
					      config.retention_us, config.state_bytes },
		       &store, &error) < 0 ||
	    fill(store, &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}

	const struct ring *ring = store_ring(store, store->slots.first->key);

	report("samples", ring, &ring->samples,
	       count_values(ring_samples(
		       ring, (struct span){ 0, ring->samples.last.last_seq + 1, 0, NEVER })));
	report("minutes", ring, &ring->minutes,
	       count_values(
		       ring_minutes(ring, (struct span){ 0, ring->folded_seq + 1, 0, NEVER })));
	return EXIT_SUCCESS;
}
