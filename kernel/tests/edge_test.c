// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../edge.h"

static struct zeroflap_sighting probed(u64 boot_ns, u32 downs, u32 ups)
{
	return (struct zeroflap_sighting) {
		.boot_ns = boot_ns,
		.downs = downs,
		.ups = ups,
		.running = true,
		.probed = true,
	};
}

/* The sighting of edge @n of a link that starts up, with both counters at 0. */
static struct zeroflap_sighting nth_edge(u32 n)
{
	return probed(n, (n + 1) / 2, n / 2);
}

static struct zeroflap_ring *new_ring(struct kunit *test)
{
	struct zeroflap_ring *ring = kunit_kzalloc(test, sizeof(*ring), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ring);
	return ring;
}

static bool push(struct zeroflap_ring *ring, struct zeroflap_sighting seen)
{
	return zeroflap_ring_push(ring, &seen);
}

static void expect_pop(struct kunit *test, struct zeroflap_ring *ring, u64 boot_ns)
{
	struct zeroflap_sighting seen;

	KUNIT_ASSERT_TRUE(test, zeroflap_ring_pop(ring, &seen));
	KUNIT_EXPECT_EQ(test, seen.boot_ns, boot_ns);
}

static void expect_empty(struct kunit *test, struct zeroflap_ring *ring)
{
	struct zeroflap_sighting seen;

	KUNIT_EXPECT_FALSE(test, zeroflap_ring_pop(ring, &seen));
}

static void ring_keeps_order_when_its_indexes_wrap(struct kunit *test)
{
	struct zeroflap_ring *ring = new_ring(test);
	u32 n;

	ring->head = UINT_MAX - 3;
	ring->tail = ring->head;
	for (n = 1; n <= 10; n++)
		KUNIT_EXPECT_TRUE(test, push(ring, nth_edge(n)));
	for (n = 1; n <= 10; n++)
		expect_pop(test, ring, n);
	expect_empty(test, ring);
}

static void full_ring_keeps_the_oldest_and_the_newest(struct kunit *test)
{
	struct zeroflap_ring *ring = new_ring(test);
	u32 n;

	for (n = 1; n <= 3 * ZEROFLAP_SIGHTINGS; n++)
		push(ring, nth_edge(n));
	for (n = 1; n < ZEROFLAP_SIGHTINGS; n++)
		expect_pop(test, ring, n);
	expect_pop(test, ring, 3 * ZEROFLAP_SIGHTINGS);
	expect_empty(test, ring);
}

static void repeated_sighting_is_no_news(struct kunit *test)
{
	struct zeroflap_ring *ring = new_ring(test);

	push(ring, probed(1, 1, 0));
	KUNIT_EXPECT_FALSE(test, push(ring, probed(2, 1, 0)));
	expect_pop(test, ring, 1);
	KUNIT_EXPECT_FALSE(test, push(ring, probed(3, 1, 0)));
	expect_empty(test, ring);
}

/* Here the notifier came between the two increments of netif_carrier_event(). */
static void probe_replaces_a_notice_that_overtook_it(struct kunit *test)
{
	struct zeroflap_sighting notice = probed(1, 0, 1);
	struct zeroflap_ring *ring = new_ring(test);

	notice.probed = false;
	push(ring, notice);
	KUNIT_EXPECT_TRUE(test, push(ring, probed(2, 1, 1)));
	expect_pop(test, ring, 2);
	expect_empty(test, ring);
}

static struct kunit_case ring_cases[] = {
	KUNIT_CASE(ring_keeps_order_when_its_indexes_wrap),
	KUNIT_CASE(full_ring_keeps_the_oldest_and_the_newest),
	KUNIT_CASE(repeated_sighting_is_no_news),
	KUNIT_CASE(probe_replaces_a_notice_that_overtook_it),
	{}
};

static struct kunit_suite ring_suite = {
	.name = "zeroflap-ring",
	.test_cases = ring_cases,
};

struct follower {
	struct zeroflap_link link;
	struct zeroflap_edge edges[ZEROFLAP_MAX_EDGES];
};

#define LINK_IS_UP { .link = { .carrier = true, .running = true, .up = true } }

static unsigned int see(struct follower *f, struct zeroflap_sighting seen)
{
	return zeroflap_edge_reconcile(&f->link, &seen, f->edges);
}

static void flap_is_timed(struct kunit *test)
{
	struct follower f = LINK_IS_UP;

	KUNIT_ASSERT_EQ(test, see(&f, probed(100, 1, 0)), 1);
	KUNIT_EXPECT_FALSE(test, f.edges[0].up);
	KUNIT_EXPECT_FALSE(test, f.edges[0].planned);
	KUNIT_EXPECT_EQ(test, f.edges[0].timing, ZEROFLAP_TIMING_EDGE);

	KUNIT_ASSERT_EQ(test, see(&f, probed(130, 1, 1)), 1);
	KUNIT_EXPECT_TRUE(test, f.edges[0].up);
	KUNIT_EXPECT_EQ(test, f.edges[0].outage_ns, 30);
}

static void missed_flaps_are_counted_and_not_timed(struct kunit *test)
{
	struct zeroflap_sighting notice = probed(900, 4, 3);
	struct follower f = LINK_IS_UP;

	f.link.seen_ns = 100;
	notice.probed = false;
	KUNIT_ASSERT_EQ(test, see(&f, notice), 3);
	KUNIT_EXPECT_FALSE(test, f.edges[0].up);
	KUNIT_EXPECT_EQ(test, f.edges[0].count, 3);
	KUNIT_EXPECT_EQ(test, f.edges[0].since_ns, 100);
	KUNIT_EXPECT_EQ(test, f.edges[0].timing, ZEROFLAP_TIMING_COUNTER);
	KUNIT_EXPECT_TRUE(test, f.edges[1].up);
	KUNIT_EXPECT_EQ(test, f.edges[1].count, 3);
	KUNIT_EXPECT_EQ(test, f.edges[1].outage_ns, 0);
	KUNIT_EXPECT_FALSE(test, f.edges[2].up);
	KUNIT_EXPECT_EQ(test, f.edges[2].timing, ZEROFLAP_TIMING_NOTICE);
}

static void carrier_event_is_a_flap_only_of_a_link_that_is_up(struct kunit *test)
{
	struct follower f = LINK_IS_UP;

	KUNIT_ASSERT_EQ(test, see(&f, probed(100, 1, 1)), 2);
	KUNIT_ASSERT_EQ(test, see(&f, probed(200, 2, 1)), 1);
	KUNIT_ASSERT_EQ(test, see(&f, probed(300, 3, 2)), 0);
	KUNIT_ASSERT_EQ(test, see(&f, probed(400, 3, 3)), 1);
	KUNIT_EXPECT_EQ(test, f.edges[0].outage_ns, 200);
}

static void closing_is_planned_and_hides_the_drivers_toggling(struct kunit *test)
{
	struct zeroflap_sighting closed = probed(100, 3, 2);
	struct follower f = LINK_IS_UP;

	closed.running = false;
	KUNIT_ASSERT_EQ(test, see(&f, closed), 1);
	KUNIT_EXPECT_TRUE(test, f.edges[0].planned);

	KUNIT_ASSERT_EQ(test, see(&f, probed(200, 5, 5)), 1);
	KUNIT_EXPECT_TRUE(test, f.edges[0].up);
	KUNIT_EXPECT_TRUE(test, f.edges[0].planned);
}

static void down_under_a_configuration_lock_is_provisional(struct kunit *test)
{
	struct zeroflap_sighting seen = probed(100, 1, 0);
	struct follower f = LINK_IS_UP;

	seen.config_locked = true;
	KUNIT_ASSERT_EQ(test, see(&f, seen), 1);
	KUNIT_EXPECT_TRUE(test, f.edges[0].provisional);
	KUNIT_EXPECT_FALSE(test, f.edges[0].planned);
}

/* A reader that keeps falling behind, while the 32-bit counters wrap. */
static void every_edge_is_accounted_for(struct kunit *test)
{
	const u32 first = U32_MAX - 1000, injected = 20001;
	struct zeroflap_ring *ring = new_ring(test);
	u32 n = 0, total = 0, inferred = 0, i, count;
	struct follower f = LINK_IS_UP;
	struct zeroflap_sighting seen;
	struct rnd_state random;
	bool up = true;

	prandom_seed_state(&random, 1);
	f.link.downs = first;
	f.link.ups = first;

	while (n < injected) {
		count = prandom_u32_state(&random) % (2 * ZEROFLAP_SIGHTINGS);
		while (count-- && n < injected) {
			seen = nth_edge(++n);
			seen.downs += first;
			seen.ups += first;
			push(ring, seen);
		}
		while (zeroflap_ring_pop(ring, &seen)) {
			count = see(&f, seen);
			for (i = 0; i < count; i++) {
				up = !up;
				KUNIT_ASSERT_EQ(test, f.edges[i].up, up);
				total += f.edges[i].count;
				inferred += f.edges[i].timing == ZEROFLAP_TIMING_COUNTER;
			}
		}
	}
	KUNIT_EXPECT_EQ(test, total, injected);
	KUNIT_EXPECT_GT(test, inferred, 0);
	KUNIT_EXPECT_FALSE(test, f.link.up);
}

static struct kunit_case edge_cases[] = {
	KUNIT_CASE(flap_is_timed),
	KUNIT_CASE(missed_flaps_are_counted_and_not_timed),
	KUNIT_CASE(carrier_event_is_a_flap_only_of_a_link_that_is_up),
	KUNIT_CASE(closing_is_planned_and_hides_the_drivers_toggling),
	KUNIT_CASE(down_under_a_configuration_lock_is_provisional),
	KUNIT_CASE(every_edge_is_accounted_for),
	{}
};

static struct kunit_suite edge_suite = {
	.name = "zeroflap-edge",
	.test_cases = edge_cases,
};

kunit_test_suites(&ring_suite, &edge_suite);
