// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>

#include "store_rig.h"

#define LIMITS ((struct store_limits){ 3 * MIB, 4 * MIB, 396 * DAY, 0 })

static struct store *open_in(const char *folder)
{
	struct store *store = NULL;
	struct error error;

	if (store_open(folder, LIMITS, &store, &error) < 0)
		fail_msg("%s", error.message);
	return must(store);
}

static void commit(struct store *store, int64_t at, const char *type, const char *port,
		   const char *keys)
{
	CLEANUP(record_list) struct record_list records = {};
	CLEANUP(json_decref) json_t *state = json_object();

	record_list_add(&records, record_of("{'type':'%s','time':'%s','port':'%s','seq':%ld,%s}",
					    type, timestamp_format(START + at).text, port,
					    (long)(START + at), keys));
	/* A real port has some hundreds of values; these take as much room. */
	for (unsigned i = 0; records.items[0]->type == RECORD_SAMPLE && i < 48; i++)
		reading_set(records.items[0]->parts[PART_LOCAL], METRIC_TX_POWER + i / 16, i % 16,
			    sin((double)at + i));
	store_commit(store, &records, state);
}

static void sample(struct store *store, int from, int to)
{
	for (int second = from; second < to; second++) {
		commit(store, second * SECOND, "sample", "eth0", "'metrics':{}");
		if (second % 20 == 0)
			store_maintain(store, START + second * SECOND);
	}
}

static int count(struct store *store, const char *port, enum record_type type, int64_t since,
		 int64_t until)
{
	struct query query = { .port_id = port,
			       .events = true,
			       .samples = true,
			       .span = { 0, NEVER, START + since, START + until - 1 } };
	CLEANUP(record_list) struct record_list records = stored(store, query);
	int found = 0;

	ARRAY_EACH(record, records)
		found += (*record)->type == type;
	return found;
}

static void an_incident_keeps_its_window_beyond_the_ring_and_through_a_restart(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);

	sample(store, 0, 900);
	commit(store, 900 * SECOND - 1, "incident", "eth0", "'id':'abc'");
	sample(store, 900, 930);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 0, DAY), 930);
	store_free(store);
	store = open_in(*state);
	sample(store, 930, 5000);

	assert_true(ring_oldest_sample(store_ring(store, "eth0")) > START + 1200 * SECOND);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 300 * SECOND, 1020 * SECOND), 720);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 0, 240 * SECOND), 0);

	/* Thirteen months later it is still there, and soon after that it is not. */
	store_maintain(store, START + 395 * DAY);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 300 * SECOND, 1020 * SECOND), 720);
	store_maintain(store, START + 397 * DAY);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 0, 1020 * SECOND) +
				 count(store, "eth0", RECORD_INCIDENT, 0, DAY),
			 0);
}

static void a_storm_pays_for_the_size_cap_itself(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);
	CLEANUP(free) char *bulk = must_format("'why':'%01500d'", 0);

	commit(store, 1, "link-down", "quiet", bulk);
	for (int i = 2; i < 4000; i++)
		commit(store, i, "link-down", "storm", bulk);
	store_maintain(store, START + MINUTE);
	assert_int_equal(count(store, "quiet", RECORD_LINK_DOWN, 0, DAY), 1);
	assert_in_range(count(store, "storm", RECORD_LINK_DOWN, 0, DAY), 1000, 2600);
	assert_int_equal(count(store, "storm", RECORD_LINK_DOWN, 3900, DAY), 100);
}

#define assert_answer(store, ...) assert_true(answers(store, "storm", __VA_ARGS__))

static void what_the_size_cap_drops_is_a_gap_and_a_lasting_down_stays(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);
	CLEANUP(free) char *bulk = must_format("'reason':'%01500d'", 0);

	commit(store, 0, "port", "storm", "'link':'up'");
	commit(store, 10 * SECOND, "link-down", "storm", bulk);
	commit(store, 11 * SECOND, "link-up", "storm", bulk);
	commit(store, 20 * SECOND, "link-down", "storm", bulk);
	for (int i = 21; i < 4000; i++)
		commit(store, i * SECOND, "snapshot", "storm", bulk);
	commit(store, 4000 * SECOND, "link-up", "storm", bulk);
	assert_answer(store, 5 * SECOND, 15 * SECOND, "yes");

	store_maintain(store, START + DAY);
	assert_int_equal(count(store, "storm", RECORD_GAP, 0, DAY), 1);
	assert_answer(store, 5 * SECOND, 15 * SECOND, "unknown");
	assert_answer(store, 3900 * SECOND, 3901 * SECOND, "yes");
	assert_answer(store, 4001 * SECOND, 5000 * SECOND, "no");
}

static void failed_writes_are_reported_kept_or_marked_and_then_resumed(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);

	sample(store, 0, 100);
	limit_file_size(0);
	commit(store, 100 * SECOND - 1, "link-down", "eth0", "'timing':'edge'");
	sample(store, 100, 300);

	bool reported = store_trouble(store);
	int visible = count(store, "eth0", RECORD_LINK_DOWN, 0, DAY);

	limit_file_size(RLIM_INFINITY);
	assert_true(reported && visible == 1);
	sample(store, 300, 400);
	assert_null(store_trouble(store));

	store_free(store);
	store = open_in(*state);
	assert_int_equal(count(store, "eth0", RECORD_LINK_DOWN, 0, DAY), 1);
	assert_int_equal(count(store, "eth0", RECORD_GAP, 150 * SECOND, 151 * SECOND), 1);
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 300 * SECOND, DAY), 100);
}

static void count_actions(void *context, const struct record *record)
{
	*(int *)context += record->type == RECORD_ACTION;
}

static void what_expires_is_a_gap_and_a_hold_outlives_it(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);
	int holds = 0;

	commit(store, 0, "port", "eth0", "'admin':'up'");
	commit(store, 1, "action", "eth0", "'action':'admin-down','result':'done'");
	for (int day = 1; day <= 5; day++)
		commit(store, day * DAY, "link-up", "eth0", "'timing':'edge'");
	for (int hour = 0; hour < 8; hour++)
		store_maintain(store, START + 400 * DAY + hour * HOUR + 1);

	assert_int_equal(count(store, "eth0", RECORD_LINK_UP, 0, 9 * DAY), 1);
	assert_int_equal(count(store, "eth0", RECORD_GAP, DAY, 2 * DAY), 1);
	store_recall(store, HOUR, count_actions, &holds);
	assert_int_equal(holds, 1);
}

static void a_plot_shows_excused_downs_as_planned(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);
	CLEANUP(free)
	char *maintenance = must_format("'command':'maintenance','since':'%s','until':'%s'",
					timestamp_format(START + MINUTE).text,
					timestamp_format(START + 2 * MINUTE).text);

	commit(store, 1, "link-down", "eth0", "'provisional':true");
	commit(store, 2, "reconfigure", "eth0", "'count':1");
	commit(store, 90 * SECOND, "link-down", "eth0", "'timing':'edge'");
	commit(store, 150 * SECOND, "link-down", "eth0", "'timing':'edge'");
	commit(store, HOUR, "command", "eth0", maintenance);

	CLEANUP(json_decref)
	json_t *plot = query_series(store, "eth0", (bool[METRIC_COUNT]){},
				    (struct span){ 0, NEVER, START, START + 3 * MINUTE }, 3);
	CLEANUP(free) char *text = json_dumps(plot, JSON_LINE);

	assert_contains(text, "\"downs\":[0,0,1],\"planned\":[1,1,0]");
}

static void count_errors(struct store *store, int64_t second, double value)
{
	CLEANUP(json_decref) json_t *nothing = json_object();
	CLEANUP(record_free)
	struct record *record = record_new(RECORD_SAMPLE, &(struct origin){ .port = "storm" },
					   (struct moment_us){ .wall = START + second * SECOND });

	record->seq = record->at.wall;
	reading_set(record_part(record, PART_LOCAL), METRIC_FEC_LOST, 0, value);
	store_commit(store, &(struct record_list){ &record, 1 }, nothing);
}

static void a_review_reads_minutes_and_the_samples_of_those_in_doubt(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);

	commit(store, 0, "port", "storm", "'link':'up','admin':'up'");
	for (int64_t second = 1; second < 4500; second++) {
		if (second == 610 || second == 1210) {
			commit(store, second * SECOND - 2, "link-down", "storm", "'planned':true");
			commit(store, second * SECOND - 1, "link-up", "storm", "'planned':true");
		}
		/* With a bounce, 30 s after one, and back to the same value after a reset. */
		count_errors(store, second,
			     second >= 1810 && second < 1820
				     ? 0
				     : 100 * (second > 610) + (second > 1240));
	}
	assert_true(store_ring(store, "storm")->folded_seq > START + 2000 * SECOND);
	assert_answer(store, SECOND, 1240 * SECOND, "no");
	assert_answer(store, SECOND, 1500 * SECOND, "yes");
	assert_answer(store, 1241 * SECOND, 1819 * SECOND, "no");
	assert_answer(store, 1500 * SECOND, 4000 * SECOND, "yes");
	assert_answer(store, 1820 * SECOND, 4000 * SECOND, "no");
}

static uint32_t patch_and_sum(const char *folder, const char *name, off_t offset, const char *bytes)
{
	CLEANUP(free) char *path = must_format("%s/%s", folder, name);
	CLEANUP(free) char *contents = must_calloc(4 * MIB, 1);
	CLEANUP(close) int fd = open(path, O_RDWR);

	assert_int_equal(write_exactly(fd, bytes, strlen(bytes), offset), 0);
	return checksum(contents, MAX(read(fd, contents, 4 * MIB), 0));
}

static void files_of_a_newer_release_are_refused_and_left_alone(void **state)
{
	struct store *store = open_in(*state);
	struct error error;

	sample(store, 0, 10);
	store_free(store);

	uint32_t sum = patch_and_sum(*state, "eth0.ring", 8, "\2");

	store = open_in(*state);
	sample(store, 10, 100);
	assert_contains(store_trouble(store), "eth0.ring is in format 2, from a newer release");
	store_free(store);
	assert_int_equal(patch_and_sum(*state, "eth0.ring", 0, ""), sum);

	sum = patch_and_sum(*state, "ledger.db", 63, "\4");
	assert_int_equal(store_open(*state, LIMITS, &store, &error), -EPROTONOSUPPORT);
	assert_contains(error.message, "ledger.db is in format 4, from a newer release");
	assert_int_equal(patch_and_sum(*state, "ledger.db", 0, ""), sum);
}

static void a_ruined_ledger_is_set_aside_and_the_rings_stay(void **state)
{
	CLEANUP(store_free) struct store *store = open_in(*state);

	sample(store, 0, 10);
	store_free(store);
	(void)patch_and_sum(*state, "ledger.db", 0, "not a database");
	store = open_in(*state);
	commit(store, MINUTE, "link-down", "eth0", "'timing':'edge'");
	assert_contains(store_trouble(store), "ledger.db.damaged-");
	assert_true(store_takes_events(store));
	assert_int_equal(count(store, "eth0", RECORD_SAMPLE, 0, DAY) +
				 count(store, "eth0", RECORD_LINK_DOWN, 0, DAY),
			 11);
}

static void a_leap_of_the_clock_between_runs_ages_nothing(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };

	host_start(&host);
	host_find(&host, 0, "eth0");
	host_flap(&host, MINUTE, "eth0", SECOND, 10);
	host_flap(&host, HOUR, "eth0", SECOND, 10);
	host_start(&host);
	store_note_leap(host.store, host.seq, START + 3650 * DAY);
	host.seq = START + 3650 * DAY;
	host_find(&host, 2 * HOUR, "eth0");

	for (int day = 0; day < 396; day += 5) {
		store_maintain(host.store, START + (3650 + day) * DAY);
		if (day < 10)
			host_start(&host);
	}
	assert_int_equal(host_count(&host, "eth0", "link-down"), 2);
	assert_true(host_drains(&host, "eth0"));
	store_maintain(host.store, START + (3650 + 397) * DAY);
	assert_int_equal(host_count(&host, "eth0", "link-down"), 0);
}

static int count_files(const char *folder)
{
	DIR *listing = must(opendir(folder));
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(listing));)
		count += entry->d_name[0] != '.';
	closedir(listing);
	return count;
}

static void add_samples(struct host *host, const char *port, int64_t at, int count)
{
	for (int i = 0; i < count; i++)
		host_submit(host, at + i * SECOND, "sample", port,
			    "'metrics':{'temperature_c':40}");
}

static void ports_that_are_gone_cost_no_descriptor_and_their_rings_expire(void **state)
{
	CLEANUP(host)
	struct host host = { *state, .limits = { 3 * MIB, 16 * MIB, 396 * DAY, 12 * MIB } };

	host_start(&host);
	host_find(&host, 0, "kept");
	add_samples(&host, "kept", SECOND, 10);
	host_find(&host, 20 * SECOND, "real");
	add_samples(&host, "real", 21 * SECOND, 30);
	host_submit(&host, MINUTE, "port", "real", "'change':'removed','link':'absent'");

	int descriptors = count_files("/proc/self/fd");

	for (int i = 0; i < 1200; i++) {
		CLEANUP(free) char *port = must_format("veth%d", i);

		host_find(&host, MINUTE + i * MILLISECOND, port);
		add_samples(&host, port, MINUTE + i * MILLISECOND, 1);
		host_submit(&host, MINUTE + i * MILLISECOND, "port", port,
			    "'change':'removed','link':'absent'");
	}
	assert_int_equal(count_files("/proc/self/fd"), descriptors);
	store_maintain(host.store, START + 2 * MINUTE);
	assert_int_equal(host.store->slots.count, 1 + 1024);
	assert_int_equal(count(host.store, "real", RECORD_SAMPLE, 0, DAY), 30);
	assert_int_equal(host.store->standing.ports.count, 1);

	host_start(&host);
	assert_true(count_files("/proc/self/fd") <= descriptors);
	store_maintain(host.store, START + 3 * MINUTE);
	assert_int_equal(host.store->slots.count, 1 + 1024);

	add_samples(&host, "kept", 14 * MINUTE, 10);
	store_maintain(host.store, START + 15 * MINUTE);
	assert_in_range(count_files(*state), 100, 12 * MIB / (16 * KIB));
	assert_int_equal(count(host.store, "kept", RECORD_SAMPLE, 0, DAY), 20);
	assert_int_equal(count(host.store, "real", RECORD_SAMPLE, 0, DAY), 0);
	assert_int_equal(count(host.store, "real", RECORD_GAP, 0, DAY), 1);
	assert_null(store_trouble(host.store));
}

static void a_port_that_returns_goes_on_with_its_ring(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };

	host_start(&host);
	for (int round = 0; round < 3; round++) {
		host_find(&host, round * HOUR, "eth0");
		add_samples(&host, "eth0", round * HOUR + SECOND, 70);
		host_submit(&host, round * HOUR + 2 * MINUTE, "port", "eth0", "'link':'absent'");
		assert_int_equal(count(host.store, "eth0", RECORD_SAMPLE, 0, DAY),
				 70 * (round + 1));
	}
	assert_int_equal(count(host.store, "eth0", RECORD_GAP, 0, DAY), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_incident_keeps_its_window_beyond_the_ring_and_through_a_restart),
		TEST(a_storm_pays_for_the_size_cap_itself),
		TEST(what_the_size_cap_drops_is_a_gap_and_a_lasting_down_stays),
		TEST(failed_writes_are_reported_kept_or_marked_and_then_resumed),
		TEST(what_expires_is_a_gap_and_a_hold_outlives_it),
		TEST(a_plot_shows_excused_downs_as_planned),
		TEST(a_review_reads_minutes_and_the_samples_of_those_in_doubt),
		TEST(files_of_a_newer_release_are_refused_and_left_alone),
		TEST(a_ruined_ledger_is_set_aside_and_the_rings_stay),
		TEST(a_leap_of_the_clock_between_runs_ages_nothing),
		TEST(ports_that_are_gone_cost_no_descriptor_and_their_rings_expire),
		TEST(a_port_that_returns_goes_on_with_its_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
