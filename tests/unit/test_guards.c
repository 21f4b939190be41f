// SPDX-License-Identifier: GPL-2.0-or-later
/* Random records from a few ports, with every request held against a plain account of them. */
#include "bench.h"

#define PORTS 5
#define GRACE 100

struct account {
	struct {
		bool up, closed, elsewhere, default_route, busy, taken;
		double found, flapped, shared;
		char request[24], action[16];
	} ports[PORTS];
	size_t checked;
	unsigned requests, refusals;
};

static const char *const names[PORTS] = { "p0", "p1", "p2", "p3", "p4" };

static void check_request(const struct account *account, int port, double now)
{
	int others_up = 0, others_taken = 0;

	for (int i = 0; i < PORTS; i++) {
		others_up += i != port && account->ports[i].up && !account->ports[i].closed;
		others_taken += i != port && account->ports[i].taken;
	}
	assert_true(others_up > 0);
	assert_true(others_taken < 2);
	assert_false(account->ports[port].default_route);
	assert_false(account->ports[port].elsewhere);
	assert_false(account->ports[port].busy);
	assert_false(account->ports[port].closed);
	assert_true(now >= account->ports[port].found + GRACE);
	assert_false(account->ports[port].shared >= account->ports[port].flapped &&
		     now - account->ports[port].flapped < 600);
}

static void audit(const struct bench *bench, struct account *account)
{
	for (; account->checked < bench->all.count; account->checked++) {
		const struct record *record = bench->all.items[account->checked];
		const struct action_record *action = &record->action;
		int port = record->origin.port[1] - '0';

		if (record->type != RECORD_ACTION || is_spare(record))
			continue;
		account->refusals += action->result == RESULT_REFUSED;
		if (action->result == RESULT_DONE && action->action == ACTION_RESTORE)
			account->ports[port].taken = false;
		if (action->result != RESULT_REQUESTED)
			continue;
		if (action->action != ACTION_RESTORE && !action->resume) {
			check_request(account, port, (double)record->at.boot / SECOND - 1000);
			account->requests++;
			account->ports[port].taken = true;
		}
		TEXT_COPY(account->ports[port].request, action->id);
		TEXT_COPY(account->ports[port].action, code_name(&action_codes, action->action));
	}
}

static void describe(struct bench *bench, const struct account *account, int port, double now,
		     const char *change)
{
	feed_format(bench, names[port], now, "port",
		    "'change':'%s','admin':'%s','link':'%s',%s'module':{'media_lane_count':4}",
		    change, account->ports[port].closed ? "down" : "up",
		    account->ports[port].up ? "up" : "down",
		    account->ports[port].elsewhere ? "'netns':9," : "");
}

static void go_down(struct bench *bench, struct account *account, int port, double now,
		    uint64_t *seed)
{
	/* Downs while we change a port are planned, and so never part of a common cause. */
	int64_t before = 0, after = 0;

	for (int pass = 0; pass < 2; pass++) {
		CLEANUP(json_decref) json_t *status = must(json_object());
		struct origin origin = {};

		TEXT_COPY(origin.port_id, names[port]);
		if (pass)
			feed_on(bench, names[port], now, "link-down", "");
		engine_describe(bench->engine, &origin, status);
		*(pass ? &after : &before) = json_get_integer(status, "flaps_total", 0);
	}
	account->ports[port].up = false;
	for (int i = 0; after > before && i < PORTS; i++)
		if (i != port && now - account->ports[i].flapped <= 1.99)
			account->ports[i].shared = account->ports[port].shared = now;
	if (after > before)
		account->ports[port].flapped = now;
	audit(bench, account);
	feed_format(bench, names[port], now, "snapshot", "'flags':{'rx_los':[%d]}",
		    1 + !random_below(seed, 8));
}

static void carry_out(struct bench *bench, struct account *account, int port, double now,
		      bool works)
{
	bool restores = text_equal(account->ports[port].action, "restore");
	char id[24];

	TEXT_COPY(id, account->ports[port].request);
	account->ports[port].request[0] = '\0';
	if (works && !text_equal(account->ports[port].action, "degrade")) {
		account->ports[port].closed = !restores;
		account->ports[port].up = restores;
		account->ports[port].taken &= !restores;
		describe(bench, account, port, now, "admin");
		audit(bench, account);
	}
	account->ports[port].taken &= works || restores;
	feed_format(bench, names[port], now, "outcome", "'id':'%s','result':'%s','full_mbps':1", id,
		    works ? "done" : "failed");
}

static void step(struct bench *bench, struct account *account, double now, uint64_t *seed)
{
	int port = (int)random_below(seed, random_below(seed, PORTS) + 1),
	    kind = (int)random_below(seed, 100);
	typeof(account->ports[0]) *own = &account->ports[port];

	if (own->request[0] && kind < 60) {
		carry_out(bench, account, port, now, kind < 45);
	} else if (kind < 80 && !own->closed && own->up) {
		go_down(bench, account, port, now, seed);
	} else if (kind < 80 && !own->closed) {
		own->up = true;
		feed_on(bench, names[port], now, "link-up", "");
	} else if (kind < 90) {
		own->default_route = !random_below(seed, 4);
		own->busy = !random_below(seed, 3);
		feed_format(bench, names[port], now, "guard",
			    "'default_route':%s,'rdma_queue_pairs':%d",
			    own->default_route ? "true" : "false", own->busy);
	} else if (kind < 93) {
		own->elsewhere = !random_below(seed, 3);
		describe(bench, account, port, now, "moved");
	} else if (kind < 99) {
		feed_on(bench, names[port], now, "command", "'command':'restore'");
	} else {
		restart(bench);
	}
}

static void no_sequence_of_records_breaks_a_guard(void **state)
{
	unsigned requests = 0, refusals = 0;

	for (uint64_t run = 1; run <= 60; run++) {
		struct bench *bench = *state;
		struct account account = {};
		uint64_t seed = run;
		double now = 0;

		reconfigure(bench,
			    run % 2 ? "[daemon]\nstartup_grace = 100s"
				    : "[daemon]\nstartup_grace = 100s\n[rule:down]\nwhen = down >= "
				      "20s\nwithin = 1min\naction = degrade, admin-down\n"
				      "[rule:any]\nwhen = health >= warning\naction = admin-down");
		feed_on(bench, "spare", 0, "port", "'link':'absent'");
		for (int i = 0; i < PORTS; i++) {
			account.ports[i] = (typeof(account.ports[0])){ .up = true,
								       .flapped = -9,
								       .shared = -99 };
			describe(bench, &account, i, 0, "found");
		}
		for (int i = 0; i < 400; i++) {
			now += (double)(1 +
					random_below(&seed, random_below(&seed, 8) ? 20000 : 300)) /
			       1000;
			feed_on(bench, "spare", now, "sample", "");
			audit(bench, &account);
			step(bench, &account, now, &seed);
			audit(bench, &account);
		}
		requests += account.requests;
		refusals += account.refusals;
		assert_int_equal(teardown(state) | setup(state), 0);
	}
	/* Or the runs would prove nothing. */
	assert_true(requests > 100 && refusals > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_sequence_of_records_breaks_a_guard),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
