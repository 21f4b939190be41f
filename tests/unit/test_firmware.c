// SPDX-License-Identifier: GPL-2.0-or-later
/* When the firmware of eight Ethernet ports is asked, on a simulated clock, and what is taken of
 * its answers. The source is compiled in, with stand-ins for all that it asks. */
#include "capture/firmware.h"
#include "daemon_rig.h"
#include "kernel/device.h"
#include "sources/optic.h"
#include "sources/query.h"

#define PORT_COUNT 8
#define CPU_S 0.69
#define WALL (770 * MILLISECOND)

static struct simulation {
	int64_t now_us;
	struct port *ports[PORT_COUNT];
	bool suspect[PORT_COUNT], hangs[PORT_COUNT];
	unsigned readings[PORT_COUNT], last_downs[PORT_COUNT];
	double ber[PORT_COUNT];
	struct optic_reads optic_reads;
} simulation;

#define INDEX(of) ((of)->link.ifindex - 2)
#define clock_boot() simulation.now_us
#define device_is_mlx5_port(link) true
#define optic_reads_of(of) (&simulation.optic_reads)
#define engine_suspects(engine, origin) simulation.suspect[INDEX(port)]
#define query_start(query, path, of, suffix)                                                       \
	((query)->port = (of), (query)->asked_us = simulation.now_us)
#include "sources/firmware.c" /* NOLINT(bugprone-suspicious-include) */
#undef clock_boot

static const char output[] = "Operational Info\n----------------\nState : Active\nSpeed : 400G\n"
			     "Width : 4x\n\nModule Info\n-----------\nIdentifier : OSFP\n"
			     "Vendor Serial Number : ZF0001\nRx LOS [per lane] : 0,0,0,0\n"
			     "Rx Power Current [dBm] : 1.100,1.200,1.300,1.400 [-8..6]\n"
			     "SNR Media Lanes [dB] : 21,22,23,22\n\n"
			     "Physical Counters and BER Info\n------------------------------\n"
			     "Effective Physical Errors : 5\nLink Down Counter : 3\n"
			     "Raw Physical Errors Per Lane : 10,20,30,";

static struct firmware *source;

static struct visit pay_visit(struct port *port, struct partial *partial)
{
	struct visit visit = { .turn.port = port,
			       .refresh = true,
			       .started_us = simulation.now_us };

	*partial = (struct partial){};
	firmware_source.read(&visit, own_of(port), partial);
	firmware_source.finish(&visit, own_of(port), partial);
	return visit;
}

static int setup(void **state)
{
	struct partial partial;

	rig_install();
	rig_start(rig_commit);
	simulation = (struct simulation){ .now_us = HOUR };
	source = firmware_new(&rig.loop, &rig.ports);
	for (unsigned i = 0; i < PORT_COUNT; i++) {
		struct link_info link = rig_link(2 + i);

		simulation.ports[i] = port_obtain(&rig.ports, &link, false);
		pay_visit(simulation.ports[i], &partial);
	}
	return 0;
}

static int teardown(void **state)
{
	rig_stop_workers();
	source->query.port = NULL;
	firmware_free(source);
	rig_stop();
	return 0;
}

/* Counts anew, and returns the share of a core that the tool took. */
static double simulate(int64_t length_us)
{
	int64_t start_us = simulation.now_us;
	double cpu_s = 0;

	memset(simulation.readings, 0, sizeof(simulation.readings));
	while (simulation.now_us < start_us + length_us) {
		ask_next(source);

		struct port *port = TAKE(source->query.port);

		simulation.now_us += !port			     ? TICK
				     : simulation.hangs[INDEX(port)] ? 20 * SECOND
								     : WALL;
		if (!port)
			continue;

		CLEANUP(free)
		char *text = must_format("%s%.0f\n", output,
					 simulation.ber[INDEX(port)] * 425e3 *
						 (double)simulation.now_us);
		CLEANUP(json_decref)
		json_t *reply = json_pack("{sf ss}", "cpu_s", CPU_S,
					  simulation.hangs[INDEX(port)] ? "error" : "output", text);

		(source->asks_last_down ? simulation.last_downs
					: simulation.readings)[INDEX(port)]++;
		cpu_s += CPU_S;
		on_answer(source, port, reply);
	}
	return cpu_s * SECOND / (double)(simulation.now_us - start_us);
}

static void flap(unsigned index, int flaps)
{
	struct record record = { .type = RECORD_LINK_DOWN,
				 .origin = simulation.ports[index]->origin };

	firmware_on_stored(source, &record);
	record.type = RECORD_INCIDENT;
	record.incident = (struct incident_record){ .id = "one", .flaps = KNOWN(flaps) };
	firmware_on_stored(source, &record);
}

static void healthy_ports_take_under_2_percent_of_a_core(void **state)
{
	assert_true(simulate(10 * MINUTE) < 0.06);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		assert_true(simulation.readings[i] >= FIRST_READINGS);

	double share = simulate(DAY);

	print_message("%.2f%% of a core, %u readings of a port\n", 100 * share,
		      simulation.readings[0]);
	assert_true(share > 0.01 && share < 0.02);
}

static void a_suspect_port_is_asked_often(void **state)
{
	simulate(HOUR);
	simulation.suspect[3] = true;
	assert_true(simulate(HOUR) < rig.config.read_budget + 0.003);
	assert_true(simulation.readings[3] >= HOUR / (25 * SECOND));
	assert_true(simulation.readings[0] >= 5);
}

static void a_port_with_a_high_ber_is_asked_often(void **state)
{
	struct partial partial;

	simulation.ports[3]->facts.speed_mbps = simulation.ports[4]->facts.speed_mbps = 400000;
	simulation.ber[3] = 2e-5;
	simulation.ber[4] = 1e-9;
	simulate(HOUR);
	assert_true(simulation.readings[3] > 100 && simulation.readings[4] < 15);
	pay_visit(simulation.ports[3], &partial);
	assert_true(fabs(reading_get(&partial.reading, METRIC_FEC_BER, 0) - 2e-5) < 1e-7);
}

static void an_incident_comes_first_even_while_suspects_take_the_budget(void **state)
{
	memset(simulation.suspect, true, PORT_COUNT - 1);
	assert_true(simulate(HOUR) < rig.config.read_budget + 0.003);
	assert_true(simulation.readings[7] > 0);
	flap(7, 1);
	simulate(5 * SECOND);
	assert_int_equal(simulation.readings[7], 1);
	assert_int_equal(simulation.last_downs[7], 1);
}

static void a_storm_on_every_port_stays_within_the_budget(void **state)
{
	double share = 0;

	for (int round = 1; round <= 1000; round++) {
		for (unsigned i = 0; i < PORT_COUNT; i++)
			flap(i, round);
		share += simulate(5 * SECOND) / 1000;
	}
	assert_true(share < rig.config.read_budget + 0.003);
	for (unsigned i = 0; i < PORT_COUNT; i++)
		assert_true(simulation.last_downs[i] > 0);
}

static void a_nic_that_hangs_the_tool_is_left_alone(void **state)
{
	simulation.suspect[0] = simulation.hangs[0] = true;
	simulate(HOUR);
	assert_true(simulation.readings[0] <= 13);
	assert_true(simulation.readings[1] >= 10);
}

static void the_kernels_readings_are_not_mixed_with_the_tools(void **state)
{
	struct port_record facts = {};
	struct partial partial;

	simulate(10 * SECOND);

	struct visit visit = pay_visit(simulation.ports[0], &partial);

	firmware_source.describe(&visit, own_of(simulation.ports[0]), &facts);
	assert_true(facts.module && text_equal(facts.module->serial, "ZF0001"));
	assert_int_equal(partial.reading.length[METRIC_RX_POWER], 4);
	assert_true(partial.reading.flag_read[FLAG_RX_LOS]);
	assert_false(partial.reading.length[METRIC_FEC_LOST] ||
		     partial.reading.length[METRIC_DOWN_EVENTS]);

	/* Where the kernel reads the optic, the rest waits for a visit in which it does. */
	simulation.optic_reads.last_us = simulation.now_us - SECOND;
	pay_visit(simulation.ports[1], &partial);
	assert_true(reading_is_empty(&partial.reading));
	simulation.optic_reads.last_us = simulation.now_us;
	pay_visit(simulation.ports[1], &partial);
	assert_true(partial.reading.length[METRIC_MEDIA_SNR] &&
		    partial.reading.length[METRIC_FEC_LANE_BITS]);
	assert_false(partial.reading.length[METRIC_RX_POWER] ||
		     partial.reading.flag_read[FLAG_RX_LOS]);

	/* It was read before the link came up again. */
	simulation.ports[2]->link_changes++;
	pay_visit(simulation.ports[2], &partial);
	assert_true(reading_is_empty(&partial.reading));
}

static void the_reasons_of_both_ends_decide_with_the_blame(void **state)
{
	static const struct {
		const char *blame, *ours, *theirs;
		enum last_down expected;
	} cases[] = {
		{ "Local_phy", "Hi_SER_or_Hi_BER", "Received_TS1", DOWN_INBOUND },
		{ "Remote_phy", "Alignment_loss", "Fast_recovery_symbol_ber", DOWN_OUTBOUND },
		{ "Local_phy", "", "", DOWN_INBOUND },
		{ "Unknown", "Received_Remote_Fault", "Unknown_reason", DOWN_OUTBOUND },
		{ "Unknown", "Alignment_loss", "FEC_sync_loss", DOWN_UNSTATED },
		{ "Local_phy", "Alignment_loss", "Down_by_management_command", DOWN_FAR_CLOSED },
		{ "Remote_phy", "Peer_side_down_to_disable_state", "", DOWN_FAR_CLOSED },
		{ "Remote_phy", "", "Down_by_inband_command_for_link_with_hi_ber", DOWN_OUTBOUND },
		{ "Local_phy", "Down_by_outband_command_with_healthy_link", "", DOWN_CLOSED },
		{ "Local_phy", "Cable_was_unplugged", "Alignment_loss", DOWN_UNPLUGGED },
		{ "Local_phy", "Thermal_shutdown", "", DOWN_OVERHEATED },
		{ "Unknown", "A_reason_of_next_year", "", DOWN_UNSTATED },
	};
	struct snapshot_record snapshot;
	struct firmware_words words;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct firmware_view view = {};

		TEXT_COPY(view.blame, cases[i].blame);
		TEXT_COPY(view.local_reason, cases[i].ours);
		TEXT_COPY(view.remote_reason, cases[i].theirs);
		assert_true(firmware_to_snapshot(&view, &snapshot, &words));
		assert_int_equal(snapshot.last_down_code, cases[i].expected);
	}
	assert_false(firmware_to_snapshot(
		&(struct firmware_view){ .status = KNOWN(0),
					 .blame = "Unknown",
					 .local_reason = "No_link_down_indication" },
		&snapshot, &words));
	assert_true(firmware_to_snapshot(&(struct firmware_view){ .status = KNOWN(14) }, &snapshot,
					 &words));
	assert_true(snapshot.remote_fault);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(healthy_ports_take_under_2_percent_of_a_core),
		TEST(a_suspect_port_is_asked_often),
		TEST(a_port_with_a_high_ber_is_asked_often),
		TEST(an_incident_comes_first_even_while_suspects_take_the_budget),
		TEST(a_storm_on_every_port_stays_within_the_budget),
		TEST(a_nic_that_hangs_the_tool_is_left_alone),
		TEST(the_kernels_readings_are_not_mixed_with_the_tools),
		cmocka_unit_test(the_reasons_of_both_ends_decide_with_the_blame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
