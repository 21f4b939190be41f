// SPDX-License-Identifier: GPL-2.0-or-later
/* The read schedule, the merging of sources, and optics that several ports share. */
#include "core/hook.h"
#include "daemon_rig.h"
#include "ports/description.h"
#include "ports/twins.h"
#include "sources/far_end.h"
#include "sources/sampler.h"

#define PORT_COUNT 8

static struct port *ports[PORT_COUNT];
static struct schedule schedule;
static struct sampler *sampler;

/* A simulated clock, and what each port's optic costs to read and how often it was. */
static struct simulation {
	int64_t now_us, due_us, cost_us[PORT_COUNT];
	int64_t counting_us[PORT_COUNT];
	bool spares; /* as the sampler does, once it knows that a port has firmware */
	bool suspect[PORT_COUNT], hangs[PORT_COUNT];
	unsigned visits[PORT_COUNT], reads[PORT_COUNT], counts[PORT_COUNT];
} simulation;

static int host_setup(void **state)
{
	rig_install();
	rig_start(rig_commit);
	simulation = (struct simulation){ .due_us = HOUR };
	for (unsigned i = 0; i < PORT_COUNT; i++) {
		struct link_info link = rig_link(2 + i);

		ports[i] = port_obtain(&rig.ports, &link, false);
		simulation.cost_us[i] = 25 * MILLISECOND;
	}
	schedule = schedule_make(&rig.ports, HOUR);
	return 0;
}

static int host_teardown(void **state)
{
	rig_stop_workers();
	hooks_cancel(&rig.loop);
	sampler_free(TAKE(sampler));
	rig_stop();
	return 0;
}

static void begin_round(void)
{
	simulation.now_us = MAX(simulation.now_us, simulation.due_us);
	simulation.due_us = schedule_begin_round(&schedule, simulation.now_us);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		if (simulation.suspect[i] || !simulation.spares ||
		    !schedule_spares(&schedule, ports[i]))
			schedule_want_sample(ports[i], simulation.suspect[i]);
}

static void simulate(unsigned rounds)
{
	while (rounds--) {
		begin_round();
		for (struct turn turn; (turn = schedule_next(&schedule, simulation.now_us)).port;) {
			unsigned i = turn.port->link.ifindex - 2;
			int64_t held_us = turn.within_budget ? simulation.cost_us[i] : 0;
			int64_t counting_us = turn.may_count ? simulation.counting_us[i] : 0;

			simulation.visits[i]++;
			simulation.counts[i] += turn.may_count;
			schedule_charge_requests(&schedule, turn.port, counting_us,
						 simulation.now_us);
			simulation.now_us += counting_us;
			simulation.reads[i] += turn.within_budget;
			schedule_charge(&schedule, held_us, simulation.now_us);
			simulation.now_us += held_us;
			if (held_us && simulation.hangs[i])
				schedule_rest(&schedule, turn.port->optic, held_us,
					      simulation.now_us);
		}
	}
}

static void cheap_optics_are_read_in_every_round(void **state)
{
	for (unsigned i = 0; i < PORT_COUNT; i++)
		simulation.cost_us[i] = 5 * MILLISECOND;
	simulate(100);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		assert_int_equal(simulation.reads[i], 100);
}

static void the_budget_is_kept_and_shared_fairly(void **state)
{
	simulate(1000);
	assert_float_equal(schedule_share_used(&schedule, simulation.now_us), 0.05, 0.001);
	for (unsigned i = 0; i < PORT_COUNT; i++) {
		assert_in_range(simulation.reads[i], 250, 255);
		assert_int_equal(simulation.visits[i], 1000);
	}
}

static void a_suspect_comes_first_and_starves_nobody(void **state)
{
	for (unsigned i = 0; i < PORT_COUNT; i++)
		simulation.cost_us[i] = 200 * MILLISECOND;
	simulation.suspect[5] = true;
	simulate(4000);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		if (i != 5)
			assert_in_range(simulation.reads[5], 4 * simulation.reads[i],
					9 * simulation.reads[i]);
}

static void an_optic_that_hangs_leaves_half_of_the_budget_to_the_others(void **state)
{
	int64_t others_us = 0;

	simulation.cost_us[0] = 2 * SECOND;
	simulation.hangs[0] = simulation.suspect[0] = true;
	simulate(4000);
	for (unsigned i = 1; i < PORT_COUNT; i++)
		others_us += simulation.reads[i] * simulation.cost_us[i];
	assert_true(simulation.reads[0] > 10 &&
		    (double)others_us >= 0.49 * (double)schedule.spent_us);
}

static void healthy_ports_are_read_every_3_s_unless_the_budget_is_larger(void **state)
{
	static const struct {
		double budget;
		int64_t interval_us;
		unsigned reads;
	} cases[] = { { 0.05, SECOND, 40 },
		      { 0.01, SECOND, 40 },
		      { 0.15, SECOND, 120 },
		      { 0.05, 10 * SECOND, 120 },
		      { 0.05, SECOND / 10, 40 } };

	simulation.spares = true;
	memset(simulation.cost_us, 0, sizeof(simulation.cost_us));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig.config.read_budget = cases[i].budget;
		rig.config.sample_interval_us = cases[i].interval_us;
		simulation.reads[0] = 0;
		simulate(120);
		assert_int_equal(simulation.reads[0], cases[i].reads);
	}
}

static void counters_are_within_the_budget_and_a_suspect_keeps_every_second(void **state)
{
	simulation.spares = simulation.suspect[5] = true;
	for (unsigned i = 0; i < PORT_COUNT; i++)
		simulation.counting_us[i] = 10 * MILLISECOND;
	simulate(10);
	simulation.reads[5] = 0;
	simulate(1000);
	assert_int_equal(simulation.reads[5], 1000);
	assert_float_equal(schedule_share_used(&schedule, simulation.now_us), 0.05, 0.001);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		assert_true(simulation.reads[i] >= 1000 / 31 && simulation.counts[i] >= 1000 / 11);
}

static void counters_go_on_through_the_debt_of_an_optic_that_hangs(void **state)
{
	simulation.cost_us[0] = 10 * SECOND;
	simulation.hangs[0] = true;
	simulate(100);
	assert_true(simulation.reads[1] == 0 && simulation.counts[1] >= 9);
}

static void one_wait_for_the_lock_costs_little_and_a_sick_nic_is_left_alone(void **state)
{
	memset(simulation.cost_us, 0, sizeof(simulation.cost_us));
	simulation.counting_us[0] = MINUTE;
	simulate(1);
	simulation.counting_us[0] = MILLISECOND;
	simulate(100);
	assert_true(simulation.counts[0] >= 99 && simulation.reads[1] >= 99);

	simulation.counting_us[0] = MINUTE;
	simulation.counts[0] = 0;
	simulate(500);
	assert_int_equal(simulation.counts[0], 2);
}

static void credit_is_capped_and_only_this_runs_reads_are_charged(void **state)
{
	simulation.due_us += DAY;
	for (unsigned i = 0; i < PORT_COUNT; i++)
		simulation.cost_us[i] = 500 * MILLISECOND;
	schedule_charge(&schedule, MINUTE, HOUR - SECOND);
	simulate(1);
	assert_int_equal(schedule.spent_us, 500 * MILLISECOND);
}

static void late_rounds_are_skipped_and_the_beat_is_kept(void **state)
{
	assert_int_equal(schedule_begin_round(&schedule, HOUR), HOUR + SECOND);
	assert_int_equal(schedule_begin_round(&schedule, HOUR + 3500 * MILLISECOND),
			 HOUR + 4 * SECOND);
}

static void a_snapshot_goes_first_and_does_not_replace_the_sample(void **state)
{
	unsigned samples = 0;

	port_remove(ports[0], clock_boot());
	begin_round();
	schedule_want_snapshot(ports[6]);

	struct turn turn = schedule_next(&schedule, HOUR);

	assert_true(turn.port == ports[6] && turn.for_snapshot && turn.reuse_since_us == NEVER);
	while ((turn = schedule_next(&schedule, HOUR)).port) {
		assert_true(turn.port->present && !turn.for_snapshot);
		samples++;
	}
	assert_int_equal(samples, PORT_COUNT - 1);
}

static void a_port_without_an_optic_to_read_waits_for_no_other(void **state)
{
	struct link_info link = { PORT_INFINIBAND, "mlx5_0/1", "pci", "0000:18:00.0",
				  .admin_up = true };
	const struct port *polled = port_obtain(&rig.ports, &link, false);

	for (int round = 0; round < 3; round++) {
		begin_round();
		schedule_want_sample(polled, false);
		assert_ptr_equal(schedule_next(&schedule, simulation.now_us).port, polled);
	}
}

static void join_in_one_optic(struct port *first, struct port *second)
{
	port_use_optic(first, "twin", (struct lane_share){ 0, 2 });
	port_use_optic(second, "twin", (struct lane_share){ 1, 2 });
}

static void ports_on_one_optic_are_visited_in_a_row_and_may_reuse_its_reading(void **state)
{
	join_in_one_optic(ports[0], ports[7]);
	begin_round();
	assert_ptr_equal(schedule_next(&schedule, HOUR).port, ports[0]);

	struct turn twin = schedule_next(&schedule, HOUR + MILLISECOND);
	struct turn alone = schedule_next(&schedule, HOUR + MILLISECOND);

	assert_true(twin.port == ports[7] && twin.reuse_since_us == HOUR);
	assert_true(alone.port == ports[1] && alone.reuse_since_us == NEVER);
}

static void ports_that_are_not_split_share_an_optic_with_lanes_of_their_own(void **state)
{
	struct transceiver module = { .media_lane_count = 64, .host_lane_count = 8 };

	join_in_one_optic(ports[0], ports[1]);
	assert_ptr_equal(ports[0]->optic, ports[1]->optic);
	assert_int_equal(rig.ports.optics.count, PORT_COUNT - 1);
	port_learn(ports[1], &(struct port_record){ .module = &module }, NULL, clock_boot());
	rig_settle();

	const struct port_record *record = &rig_last(RECORD_PORT)->port;

	assert_true(record->change == CHANGE_OPTIC && !record->parent && !record->split);
	assert_int_equal(record->media_lanes, ~lanes_first(32));
	assert_int_equal(record->host_lanes, 0xf0);

	assert_true(port_shares_optic(ports[0]));
	port_remove(ports[1], clock_boot());
	assert_false(port_shares_optic(ports[0]));
	assert_int_equal(share_lanes((struct lane_share){ 1, 4 }, 6), 0);
}

static void insert_optic(struct port *port, const char *serial, enum medium kind, int64_t gbps)
{
	CLEANUP(json_decref)
	json_t *modes = json_pack("{s[{ss si si}]}", "applications", "host", "400GAUI-4",
				  "host_lane_count", 4, "media_lane_count", 4);
	struct transceiver module = { .serial = serial,
				      .kind = kind,
				      .media_lane_count = 8,
				      .host_lane_count = 8,
				      .extra = modes };

	port->present = true;
	(void)port_learn(port,
			 &(struct port_record){ .module = &module, .speed_mbps = 1000 * gbps },
			 NULL, clock_boot());
	twins_review(&rig.ports, clock_boot());
}

static void ports_that_read_one_serial_are_twins_until_the_optic_goes(void **state)
{
	insert_optic(ports[3], "TWIN", MEDIUM_OPTIC, 400);
	assert_int_equal(port_description(ports[3]).media_lanes, 0);
	insert_optic(ports[2], "TWIN", MEDIUM_OPTIC, 400);
	assert_ptr_equal(ports[2]->optic, ports[3]->optic);
	assert_int_equal(port_description(ports[2]).media_lanes, 0x0f);
	assert_int_equal(port_description(ports[3]).media_lanes, 0xf0);

	/* A cable from one port to another, and ports that each need all of the lanes. */
	insert_optic(ports[4], "CABLE", MEDIUM_AOC, 400);
	insert_optic(ports[5], "CABLE", MEDIUM_AOC, 400);
	insert_optic(ports[6], "CLONE", MEDIUM_OPTIC, 800);
	insert_optic(ports[7], "CLONE", MEDIUM_OPTIC, 800);
	assert_false(port_shares_optic(ports[4]) || port_shares_optic(ports[6]));

	insert_optic(ports[2], "OTHER", MEDIUM_OPTIC, 400);
	assert_ptr_not_equal(ports[2]->optic, ports[3]->optic);
	assert_int_equal(port_description(ports[3]).media_lanes, 0);
}

static int paste_far(struct far_ends *far_ends, const char *serial, struct error *error)
{
	CLEANUP(json_decref)
	json_t *dump = json_pack("{s{ss} s{s[ffffffff]} si}", "module", "serial", serial, "metrics",
				 "tx_power_mw", 1., 1., 1., 1., 2., 2., 2., 2., "subport", 2);

	return far_take(far_ends, ports[0], FAR_PASTED, dump, clock_boot(), error);
}

static void a_ports_own_dump_is_not_its_far_end(void **state)
{
	struct far_ends *far_ends = far_ends_new(&rig.loop, &rig.ports);
	struct error error;

	insert_optic(ports[0], "OURS", MEDIUM_OPTIC, 400);
	insert_optic(ports[1], "OURS", MEDIUM_OPTIC, 400);
	assert_int_equal(paste_far(far_ends, "OURS", &error), -EINVAL);
	assert_contains(error.message, "the optic in eth2 itself");
	assert_int_equal(paste_far(far_ends, "THEIRS", &error), 0);
	rig_settle();
	assert_int_equal(rig_last(RECORD_FAR_END)->far_end.lanes, 0xf0);
	/* Both ends of a cable have one serial. */
	insert_optic(ports[0], "CABLE", MEDIUM_AOC, 400);
	assert_int_equal(paste_far(far_ends, "CABLE", &error), 0);
	far_ends_free(far_ends);
}

static void the_children_of_a_split_use_their_parents_optic(void **state)
{
	struct link_info link = ports[0]->link;

	port_remove(ports[0], clock_boot());
	for (unsigned child = 0; child < 2; child++) {
		link.ifindex = 20 + child;
		snprintf(link.phys_name, sizeof(link.phys_name), "p0s%u", child);
		assert_ptr_equal(port_obtain(&rig.ports, &link, false)->optic, ports[0]->optic);
	}
	assert_int_equal(ports[0]->optic->ports.count, 3);
}

static const struct sample_source wide = { .name = "wide",
					   .counter_bits = 64,
					   .bits_of[METRIC_DOWN_EVENTS] = 32 };
static const struct sample_source narrow = { .name = "narrow", .counter_bits = 32 };

/* What a sample has of that metric once the source has given it. */
static double give(struct merged_reading *merged, const struct sample_source *source,
		   enum metric metric, double value, struct reading *sample)
{
	struct partial partial = {};

	reading_set(&partial.reading, metric, 0, value);
	merged_add(merged, source, source == &narrow, &partial, sample);
	return reading_get(sample, metric, 0);
}

static double give_alone(struct merged_reading *merged, const struct sample_source *source,
			 enum metric metric, double value)
{
	return give(merged, source, metric, value, &(struct reading){});
}

static void a_counter_wraps_at_the_width_of_its_source(void **state)
{
	static const struct {
		const struct sample_source *source;
		enum metric metric;
		double growth;
	} cases[] = {
		{ &narrow, METRIC_CRC_ERRORS, 7 },
		{ &wide, METRIC_DOWN_EVENTS, 7 },
		{ &wide, METRIC_RDMA_RETRIES, 5 }, /* a reset */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct merged_reading merged = {};
		double before = give_alone(&merged, cases[i].source, cases[i].metric, 0x1p32 - 2);

		assert_true(give_alone(&merged, cases[i].source, cases[i].metric, 5) ==
			    before + cases[i].growth);
		merged_clear(&merged);
	}
}

static void the_first_source_wins_and_a_counter_stays_with_it(void **state)
{
	struct merged_reading merged = {};
	struct reading sample = {};

	give(&merged, &wide, METRIC_MEDIA_SNR, 20, &sample);
	assert_true(give(&merged, &narrow, METRIC_MEDIA_SNR, 18, &sample) == 20);
	assert_ptr_equal(merged.metric_source[METRIC_MEDIA_SNR], &wide);
	assert_true(give_alone(&merged, &narrow, METRIC_MEDIA_SNR, 18) == 18);
	assert_ptr_equal(merged.metric_source[METRIC_MEDIA_SNR], &narrow);

	assert_true(give_alone(&merged, &narrow, METRIC_FEC_BINS, 9000) == 9000);
	assert_true(give_alone(&merged, &wide, METRIC_FEC_BINS, 10) == 10);
	assert_true(isnan(give_alone(&merged, &narrow, METRIC_FEC_BINS, 9100)));
	assert_true(reading_get(&merged.latest, METRIC_FEC_BINS, 0) == 10);
	merged_clear(&merged);
}

static void a_source_that_fails_takes_only_its_own_metrics_and_flags_with_it(void **state)
{
	struct merged_reading merged = {};
	struct partial flagged = {};

	reading_raise(&flagged.reading, FLAG_RX_LOS, lane_bit(3));
	merged_add(&merged, &narrow, 1, &flagged, &(struct reading){});
	give_alone(&merged, &narrow, METRIC_RX_POWER, 1);
	give_alone(&merged, &wide, METRIC_MEDIA_SNR, 20);
	assert_true(merged_has(&merged, &narrow) && merged.latest.flags[FLAG_RX_LOS]);

	merged_add(&merged, &narrow, 1, &(struct partial){ .outdates = every_metric },
		   &(struct reading){});

	CLEANUP(json_decref) json_t *sources = merged_sources_to_json(&merged);

	assert_false(merged_has(&merged, &narrow) || merged.latest.flag_read[FLAG_RX_LOS]);
	assert_int_equal(json_object_size(sources), 1);
	assert_string_equal(json_get_text(sources, "media_snr_db"), "wide");
}

static void read_counter(struct visit *visit, void *state, struct partial *partial)
{
	reading_set(&partial->reading, METRIC_CRC_ERRORS, 0, ++*(unsigned *)state);
}

static void name_driver(const struct visit *visit, const void *state, struct port_record *facts)
{
	facts->driver = "quick";
}

/* A slow source, as one that runs a vendor's tool would be. */
struct command_state {
	struct port *port; /* while the command runs */
	double snr_db;
};

static void on_command_done(void *context, const struct hook_result *result)
{
	struct command_state *command = context;

	command->snr_db = strtod(result->output, NULL);
	TAKE(command->port)->holds--;
}

static void hand_over_and_ask_again(struct visit *visit, void *state, struct partial *partial)
{
	struct command_state *command = state;

	if (command->snr_db)
		reading_set(&partial->reading, METRIC_MEDIA_SNR, 0, command->snr_db);
	command->snr_db = 0;
	if (command->port)
		return;
	command->port = visit->turn.port;
	command->port->holds++;
	hook_run(visit->loop, "/bin/sh -c 'sleep 0.1; echo 21.5'", NULL, MINUTE, 100,
		 on_command_done, command);
}

static _Atomic bool has_polled_port;

static void discover(struct link_list *found)
{
	if (has_polled_port)
		ARRAY_ADD(*found, { PORT_INFINIBAND, "mlx5_0/1", "pci", "0000:18:00.0",
				    .admin_up = true, .up = true });
}

static void start_sampler(void)
{
	static const struct sample_source quick = { "quick", .state.size = sizeof(unsigned),
						    .read = read_counter, .describe = name_driver,
						    .discover = discover };
	static const struct sample_source slow = { "slow", PORT_HAS_IB_COUNTERS,
						   .state.size = sizeof(struct command_state),
						   .finish = hand_over_and_ask_again };
	static const struct sample_source *const table[] = { &quick, &slow, NULL };

	has_polled_port = true;
	rig.config.sample_interval_us = 10 * MILLISECOND;
	schedule = schedule_make(&rig.ports, clock_boot());
	sampler = sampler_new(&rig.loop, rig.kernel_worker, &schedule, NULL, table);
	sampler_begin(sampler);
}

/* The port's stored samples that have the metric. */
static unsigned samples_with(const char *port, enum metric metric)
{
	unsigned count = 0;

	ARRAY_EACH(record, rig.records)
		count += (*record)->type == RECORD_SAMPLE &&
			 text_equal((*record)->origin.port, port) &&
			 (*record)->parts[PART_LOCAL]->length[metric];
	return count;
}

static void a_slow_source_joins_a_later_sample_and_holds_up_none(void **state)
{
	start_sampler();
	RUN_UNTIL(samples_with("mlx5_0/1", METRIC_MEDIA_SNR));

	const struct merged_reading *merged = sampler_latest(port_by_name(&rig.ports, "mlx5_0/1"));

	assert_true(samples_with("mlx5_0/1", METRIC_CRC_ERRORS) >
		    samples_with("mlx5_0/1", METRIC_MEDIA_SNR));
	assert_true(reading_get(&merged->latest, METRIC_MEDIA_SNR, 0) == 21.5);
	assert_string_equal(merged->metric_source[METRIC_MEDIA_SNR]->name, "slow");
	assert_string_equal(merged->metric_source[METRIC_CRC_ERRORS]->name, "quick");

	/* It applies only to ports that have what it needs. */
	assert_true(samples_with("eth2", METRIC_CRC_ERRORS) &&
		    !samples_with("eth2", METRIC_MEDIA_SNR));
}

static void a_polled_port_is_found_described_and_removed_with_its_readings(void **state)
{
	start_sampler();
	RUN_UNTIL(samples_with("mlx5_0/1", METRIC_CRC_ERRORS));

	const struct port *port = port_by_name(&rig.ports, "mlx5_0/1");

	assert_int_equal(port->facts.layer, LAYER_INFINIBAND);
	assert_string_equal(port->facts.driver, "quick");
	assert_false(port_has_netdev_here(port));
	has_polled_port = false;
	RUN_UNTIL(!port->present);
	assert_true(reading_is_empty(&sampler_latest(port)->latest) && ports[0]->present);
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, host_setup, host_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_HOST(cheap_optics_are_read_in_every_round),
		ON_A_HOST(the_budget_is_kept_and_shared_fairly),
		ON_A_HOST(a_suspect_comes_first_and_starves_nobody),
		ON_A_HOST(an_optic_that_hangs_leaves_half_of_the_budget_to_the_others),
		ON_A_HOST(healthy_ports_are_read_every_3_s_unless_the_budget_is_larger),
		ON_A_HOST(counters_are_within_the_budget_and_a_suspect_keeps_every_second),
		ON_A_HOST(counters_go_on_through_the_debt_of_an_optic_that_hangs),
		ON_A_HOST(one_wait_for_the_lock_costs_little_and_a_sick_nic_is_left_alone),
		ON_A_HOST(credit_is_capped_and_only_this_runs_reads_are_charged),
		ON_A_HOST(late_rounds_are_skipped_and_the_beat_is_kept),
		ON_A_HOST(a_snapshot_goes_first_and_does_not_replace_the_sample),
		ON_A_HOST(a_port_without_an_optic_to_read_waits_for_no_other),
		ON_A_HOST(ports_on_one_optic_are_visited_in_a_row_and_may_reuse_its_reading),
		ON_A_HOST(ports_that_are_not_split_share_an_optic_with_lanes_of_their_own),
		ON_A_HOST(the_children_of_a_split_use_their_parents_optic),
		ON_A_HOST(ports_that_read_one_serial_are_twins_until_the_optic_goes),
		ON_A_HOST(a_ports_own_dump_is_not_its_far_end),
		ON_A_HOST(a_counter_wraps_at_the_width_of_its_source),
		ON_A_HOST(the_first_source_wins_and_a_counter_stays_with_it),
		ON_A_HOST(a_source_that_fails_takes_only_its_own_metrics_and_flags_with_it),
		ON_A_HOST(a_slow_source_joins_a_later_sample_and_holds_up_none),
		ON_A_HOST(a_polled_port_is_found_described_and_removed_with_its_readings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
