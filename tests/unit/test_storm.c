// SPDX-License-Identifier: GPL-2.0-or-later
/* A storm is thinned, pays for the size cap itself, and delays no commit. */
#include "store_rig.h"

#define BOUNCE (200 * MILLISECOND)
#define STORM_AT (6 * HOUR)
#define SMALL ((struct store_limits){ 3 * MIB, 4 * MIB, 396 * DAY, 0 })

static void begin(struct host *host)
{
	host_start(host);
	host_find(host, 0, "storm");
	host_find(host, 0, "other");
	for (int episode = 1; episode <= 4; episode++)
		host_flap(host, episode * HOUR, "other", BOUNCE, 1500);
	host_flap(host, 5 * HOUR, "storm", BOUNCE, 1500);
}

static void storm(struct host *host, int from, int to, int64_t every)
{
	for (int i = from; i < to; i++) {
		host_flap(host, STORM_AT + i * every, "storm", BOUNCE, 1500);
		if (i % 100 == 0)
			store_maintain(host->store, host->seq);
	}
}

static int64_t reviewed(struct host *host, int64_t since, int64_t until, const char *key, int unit)
{
	CLEANUP(json_decref) json_t *review = review_of(host->store, "storm", since, until);

	return llround(json_get_number(json_array_get(json_object_get(review, "ports"), 0), key) *
		       unit);
}

static int count_in(struct host *host, const char *type, int64_t since, int64_t until)
{
	CLEANUP(record_list)
	struct record_list records = stored(
		host->store, (struct query){ "storm", type,
					     .span = { 0, NEVER, START + since, START + until } });

	return (int)records.count;
}

static char *describe_rules(const struct host *host)
{
	CLEANUP(json_decref) json_t *policy = engine_describe_policy(host->engine);
	CLEANUP(json_decref) json_t *rules = json_object();

	JSON_EACH(port, json_object_get(policy, "ports"))
		json_object_set(rules, json_get_text(port, "port"), json_object_get(port, "rules"));
	return json_dumps(rules, JSON_LINE | JSON_SORT_KEYS);
}

static void assert_restart_changes_no_rule(struct host *host)
{
	CLEANUP(free) char *before = describe_rules(host);

	host_start(host);

	CLEANUP(free) char *after = describe_rules(host);

	assert_contains(after, "4 episodes of flapping");
	assert_string_equal(before, after);
}

static void repeats_are_thinned_and_counts_openings_and_the_past_stay(void **state)
{
	CLEANUP(host) struct host host = { *state, .limits = SMALL };
	const int flaps = 5000;

	begin(&host);
	storm(&host, 0, flaps, SECOND);
	assert_true(sql_integer(host.store->db, 0, "PRAGMA page_count", "") * 4096 < 5 * MIB);

	assert_int_equal(host_count(&host, "storm", "link-down"), 1 + flaps);
	assert_int_equal(host_count(&host, "storm", "link-up"), 1 + flaps);
	assert_int_equal(reviewed(&host, STORM_AT, DAY, "flaps", 1), flaps);
	assert_int_equal(reviewed(&host, STORM_AT, DAY, "down_s", SECOND), flaps * BOUNCE);
	assert_int_equal(
		reviewed(&host, STORM_AT + 10 * MINUTE, STORM_AT + 20 * MINUTE - 1, "flaps", 1),
		600);
	assert_false(answers(host.store, "storm", STORM_AT + 610 * SECOND, STORM_AT + 612 * SECOND,
			     "no"));
	assert_true(answers(host.store, "storm", 5 * HOUR + MINUTE, STORM_AT - 1, "no"));

	assert_int_equal(count_in(&host, "snapshot", 0, STORM_AT + WINDOW_AFTER), 1 + 120);
	assert_int_equal(count_in(&host, "snapshot", STORM_AT + 3 * MINUTE, STORM_AT + 30 * MINUTE),
			 0);
	assert_int_equal(count_in(&host, "gap", 0, DAY), 1);
	assert_int_equal(host_count(&host, "other", "snapshot"), 4);
	assert_restart_changes_no_rule(&host);
}

static void a_slow_storm_keeps_its_episodes_and_its_planned_downs(void **state)
{
	CLEANUP(host) struct host host = { *state, .limits = SMALL };
	int64_t at = STORM_AT, flaps = 0, planned = 0;
	uint64_t seed = 5;

	begin(&host);
	for (int i = 0; i < 2400; i++) {
		at += i % 800 ? (1 + (int64_t)random_below(&seed, i % 7 ? 3 : 59)) * SECOND : HOUR;
		if (i % 50 == 49) {
			host_submit(&host, at, "link-down", "storm", "'provisional':true");
			host_submit(&host, at + 1, "reconfigure", "storm", "'count':1");
			host_submit(&host, at + BOUNCE, "link-up", "storm", "'planned':true");
			host_flap(&host, at + 2 * BOUNCE, "storm", BOUNCE, 1500);
			planned++;
		} else {
			host_flap(&host, at, "storm", BOUNCE, 1500);
		}
		flaps++;
	}
	store_maintain(host.store, host.seq);
	assert_true(count_in(&host, "link-down", STORM_AT, DAY) < flaps / 2);
	assert_int_equal(reviewed(&host, STORM_AT, DAY, "flaps", 1), flaps);
	assert_int_equal(reviewed(&host, STORM_AT, DAY, "planned_downs", 1), planned);
	assert_restart_changes_no_rule(&host);
}

static int answer_with_import(struct store *store, void *records)
{
	CLEANUP(json_decref) json_t *reply = NULL;
	struct error error;

	return query_import(store, records, false, &(int64_t){ START + DAY }, &reply, &error);
}

static json_t *export_events(struct host *host)
{
	CLEANUP(record_list)
	struct record_list records =
		stored(host->store, (struct query){ "storm", .events = true, .span = SPAN_ALL });
	json_t *objects = json_array();

	ARRAY_EACH(record, records)
		json_array_append_new(objects, record_to_json(*record));
	return objects;
}

static void an_export_from_before_the_thinning_counts_nothing_twice(void **state)
{
	CLEANUP(host) struct host host = { *state, .limits = SMALL };
	bool overtaken;

	begin(&host);
	storm(&host, 0, 600, SECOND);

	CLEANUP(json_decref) json_t *whole = export_events(&host);

	assert_int_equal(thin_storms(host.store, true), 0);
	assert_true(count_in(&host, "link-down", 0, DAY) < 500);
	assert_int_equal(store_ask(host.store, answer_with_import, whole, &overtaken), 0);
	assert_int_equal(host_count(&host, "storm", "link-down"), 601);
	assert_int_equal(host_count(&host, "storm", "link-up"), 601);
	assert_true(count_in(&host, "snapshot", 0, DAY) < 500);
}

static void what_cannot_be_thinned_goes_before_incidents_and_optics(void **state)
{
	CLEANUP(host) struct host host = { *state, .limits = SMALL };
	CLEANUP(free) char *bulk = must_format("'error':'%03000d'", 0);

	begin(&host);
	host_flap(&host, STORM_AT, "storm", BOUNCE, 1500);
	for (int i = 0; i < 2000; i++)
		host_submit(&host, 7 * HOUR + i * SECOND, "snapshot", "storm", bulk);
	store_maintain(host.store, host.seq);

	assert_in_range(count_in(&host, "snapshot", 7 * HOUR, DAY), 300, 1100);
	assert_int_equal(count_in(&host, "snapshot", 0, 7 * HOUR - 1), 2);
	assert_int_equal(reviewed(&host, 0, DAY, "flaps", 1), 2);
	assert_int_equal(reviewed(&host, 0, DAY, "down_s", SECOND), 2 * BOUNCE);
	assert_true(answers(host.store, "storm", 7 * HOUR, 7 * HOUR + MINUTE, "unknown"));
}

struct overtaking {
	struct host *host;
	int flaps;
};

static void commit_a_flap(void *context)
{
	struct overtaking *overtaking = context;
	int64_t at = DAY + overtaking->flaps++ * SECOND;

	host_flap(overtaking->host, at, "other", BOUNCE, 10);
	host_submit(overtaking->host, at + BOUNCE, "sample", "other", "'metrics':{'voltage_v':3}");
}

/* It goes on until commits have come in, and must not see them. */
static int answer_until_overtaken(struct store *store, void *context)
{
	const struct overtaking *overtaking = context;
	struct asking asking = { .query = { "other", .events = true, .samples = true,
					    .span = SPAN_ALL } };

	for (size_t first = 0; overtaking->flaps < 3; first = asking.records.count) {
		(void)answer_with_records(store, &asking);
		assert_true(!first || asking.records.count == first);
	}
	record_list_clear(&asking.records);
	return 0;
}

static void commits_overtake_a_query_and_the_thinning(void **state)
{
	CLEANUP(host) struct host host = { *state, .limits = SMALL };
	struct overtaking overtaking = { &host, 0 };
	bool overtaken = false;

	begin(&host);
	for (int i = 0; i < 2500; i++)
		host_flap(&host, STORM_AT + i * SECOND, "storm", BOUNCE, 1500);
	store_on_yield(host.store, commit_a_flap, &overtaking);
	assert_int_equal(store_ask(host.store, answer_until_overtaken, &overtaking, &overtaken), 0);
	assert_true(overtaken);
	store_maintain(host.store, host.seq);
	store_on_yield(host.store, NULL, NULL);

	CLEANUP(record_list)
	struct record_list samples =
		stored(host.store, (struct query){ "other", .samples = true, .span = SPAN_ALL });

	assert_null(store_trouble(host.store));
	assert_int_equal(samples.count, overtaking.flaps);
	assert_int_equal(host_count(&host, "other", "link-down"), 4 + overtaking.flaps);
	assert_int_equal(host_count(&host, "storm", "link-down"), 2501);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(repeats_are_thinned_and_counts_openings_and_the_past_stay),
		TEST(a_slow_storm_keeps_its_episodes_and_its_planned_downs),
		TEST(an_export_from_before_the_thinning_counts_nothing_twice),
		TEST(what_cannot_be_thinned_goes_before_incidents_and_optics),
		TEST(commits_overtake_a_query_and_the_thinning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
