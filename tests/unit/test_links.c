// SPDX-License-Identifier: GPL-2.0-or-later
/* Each flap is recorded once, whatever the kernel module and rtnetlink say of it, in whatever
 * order, and whatever is missed. */
#include <linux/ethtool.h>

#include "daemon_rig.h"
#include "ports/description.h"
#include "ports/ib_link.h"
#include "ports/link.h"
#include "ports/resync.h"
#include "ports/snapshot.h"
#include "ports/timed_edges.h"

#define FAMILY 40
#define KMOD_ID 7

/* The kernel's side: one link, and the kernel module's log of its events. */
static struct fake_kernel {
	struct link_info link;
	int64_t now_us, down_us, up_us;
	bool loaded;
	uint64_t epoch, seq;
	struct kmod_events log;
	unsigned snapshots_wanted, offers;
} kernel;

static struct resync resync;

static const struct reconfiguration rings = { 2, "rings", .always_bounces = true };
static const struct reconfiguration fec_mode = { 2, "FEC mode", .bounces_later = true };
static const struct reconfiguration features = { 2, .what = "features" };

static void want_snapshot(void *context, struct port *port)
{
	kernel.snapshots_wanted++;
}

static void offer(void *context, uint32_t ifindex)
{
	kernel.offers++;
}

static struct port *the_port(void)
{
	return port_by_name(&rig.ports, "eth2");
}

static struct link_info as_kmod_sees_it(void)
{
	struct link_info link = kernel.link;

	link.kmod_id = KMOD_ID;
	link.mtu = 0;
	return link;
}

/* The event goes into the log. It reaches the daemon only through deliver() or catch_up(). */
static struct kmod_event *log_event(enum zeroflap_event_type type)
{
	return ARRAY_ADD(kernel.log, { .type = type,
				       .epoch = kernel.epoch,
				       .seq = ++kernel.seq,
				       .boot_us = kernel.now_us,
				       .link = as_kmod_sees_it(),
				       .timing = ZEROFLAP_TIMING_EDGE,
				       .count = 1,
				       .down_us = -1,
				       .evidence = { -1, -1, .link_down_events = NAN } });
}

static struct kmod_event *fall(void)
{
	kernel.down_us = kernel.now_us += 100 * MILLISECOND;
	kernel.link.up = false;
	kernel.link.downs++;
	return log_event(ZEROFLAP_EVENT_TYPE_LINK_DOWN);
}

static struct kmod_event *rise(void)
{
	kernel.up_us = kernel.now_us += 20 * MILLISECOND;
	kernel.link.up = true;

	struct kmod_event *event = log_event(ZEROFLAP_EVENT_TYPE_LINK_UP);

	event->down_us = kernel.now_us - kernel.down_us;
	return event;
}

static void flap(unsigned times)
{
	while (times--) {
		fall();
		rise();
	}
}

static void deliver(const struct kmod_event *event)
{
	assert_true(resync_on_event(&resync, event));
}

static void deliver_provisional_down(void)
{
	struct kmod_event *down = fall();

	down->provisional = true;
	deliver(down);
}

static void notify(void)
{
	resync_on_link(&resync, &kernel.link, kernel.now_us, true);
}

static void reconfigure(const struct reconfiguration *notice)
{
	link_on_reconfiguration(&rig.ports, notice, kernel.now_us);
}

/* The log has only its last `kept` events. */
static void catch_up_with(uint64_t kept)
{
	struct link_info own = as_kmod_sees_it();
	struct catch_up found = { .family = kernel.loaded ? FAMILY : 0,
				  .epoch = kernel.epoch,
				  .seq = resync.epoch == kernel.epoch ? resync.seq : 0,
				  .kmod_ports = { &own, kernel.loaded },
				  .links = { &kernel.link, 1 },
				  .kmod_ports_us = kernel.now_us,
				  .links_us = kernel.now_us };
	uint64_t unread = kernel.seq - found.seq;

	if (kernel.loaded && unread) {
		found.events.count = MIN(unread, kept);
		found.events.items = kernel.log.items + kernel.log.count - found.events.count;
		found.events.items[0].lost = unread - found.events.count;
	}
	resync_catch_up(&resync, &found);
}

static void catch_up(void)
{
	catch_up_with(UINT64_MAX);
}

static void load_kmod(void)
{
	kernel.loaded = true;
	kernel.epoch++;
	kernel.seq = 0;
}

static void describe_record(const struct record *record, struct error *text)
{
	const struct link_event *link = &record->link;

	TEXT_APPEND(text->message, "%s%s", text->message[0] ? "; " : "", record_type_name(record));
	if (record->type == RECORD_PORT)
		TEXT_APPEND(text->message, " %s",
			    code_name(&port_change_codes, record->port.change));
	if (record->type == RECORD_GAP)
		TEXT_APPEND(text->message, " %s (%s)",
			    code_name(&gap_cause_codes, record->gap.why_code),
			    code_name(&lost_codes, record->gap.lost) ?: "anything");
	if (record->type == RECORD_RECONFIGURE)
		TEXT_APPEND(text->message, " %s x%d", record->reconfigure.what,
			    (int)record_count(record));
	if (record->type == RECORD_HOST_CAUSE)
		TEXT_APPEND(text->message, " %s x%d",
			    code_name(&host_cause_codes, record->host_cause.by),
			    (int)record_count(record));
	if (record->type != RECORD_LINK_DOWN && record->type != RECORD_LINK_UP)
		return;
	TEXT_APPEND(text->message, " %s", code_name(&timing_codes, link->timing));
	if (link->count)
		TEXT_APPEND(text->message, " x%d", (int)link->count);
	if (link->down_ms.known)
		TEXT_APPEND(text->message, " %g ms", link->down_ms.value);
	TEXT_APPEND(text->message, "%s%s", link->planned ? " planned" : "",
		    link->provisional ? " provisional" : "");
}

/* What has been recorded since the last time. */
static struct error news(void)
{
	struct error text = { "" };

	rig_settle();
	ARRAY_EACH(record, rig.records)
		describe_record(*record, &text);
	record_list_clear(&rig.records);
	return text;
}

#define assert_news(expected) assert_string_equal(news().message, expected)
#define EXACT_FLAP "link-down edge; link-up edge 20 ms"

static void start(void)
{
	rig_start(rig_commit);
	rig.ports.want_snapshot = want_snapshot;
	resync = (struct resync){ &rig.ports, .offer = offer };
	resync_load(&resync);
}

static void stop(void)
{
	rig_stop_workers();
	rig_stop();
}

static void restart(void)
{
	recorder_save(rig.ports.recorder, "alive", json_integer(clock_now().wall));
	stop();
	start();
}

static int host_setup(void **state)
{
	kernel = (struct fake_kernel){ .link = rig_link(2), .now_us = clock_boot() };
	rig_install();
	start();
	catch_up();
	assert_news("port found");
	return 0;
}

static int host_teardown(void **state)
{
	stop();
	ARRAY_CLEAR(kernel.log);
	return 0;
}

static void use_kmod(void)
{
	load_kmod();
	catch_up();
	assert_news("");
}

static void a_flap_that_both_report_is_recorded_once(void **state)
{
	use_kmod();
	deliver(fall());
	notify();
	deliver(rise());
	notify();
	assert_news(EXACT_FLAP);

	/* rtnetlink is first this time. */
	struct kmod_event *down = fall();

	notify();
	deliver(down);
	deliver(rise());
	assert_news(EXACT_FLAP);
	assert_int_equal(kernel.snapshots_wanted, 0);
}

static void a_down_that_rtnetlink_told_as_the_kernel_module_came_is_not_repeated(void **state)
{
	load_kmod();
	fall();
	notify();
	assert_news("link-down notice");
	rise();
	catch_up();
	assert_news("link-up edge 20 ms");
}

static void an_event_that_was_replayed_is_passed_over_in_the_socket(void **state)
{
	use_kmod();
	flap(1);
	catch_up();
	ARRAY_EACH(event, kernel.log)
		deliver(event);
	assert_news(EXACT_FLAP);
}

static void a_hole_in_the_events_is_filled_from_the_log(void **state)
{
	use_kmod();
	fall();
	assert_false(resync_on_event(&resync, rise()));
	assert_news("");
	catch_up();
	assert_news(EXACT_FLAP);
}

static void an_overflow_is_a_gap_and_its_downs_are_counted(void **state)
{
	use_kmod();
	flap(6);
	catch_up_with(2);
	assert_news("gap log-overflow (exact link times); link-down counter x5; link-up counter "
		    "x5; " EXACT_FLAP);
}

static void flaps_that_rtnetlink_merged_are_counted(void **state)
{
	flap(3);
	notify();
	assert_news("link-down counter x3; link-up counter x3");
	flap(2);
	fall();
	notify();
	rise();
	notify();
	assert_news(
		"link-down counter x2; link-up counter x2; link-down notice; link-up notice 20 ms");
	assert_int_equal(kernel.snapshots_wanted, 2);
}

static void a_notice_that_was_overtaken_is_ignored(void **state)
{
	fall();

	struct link_info late = kernel.link;

	rise();
	catch_up();
	assert_news("link-down counter x1; link-up counter x1");
	resync_on_link(&resync, &late, kernel.now_us, true);
	late.downs--;
	resync_on_link(&resync, &late, kernel.now_us, true);
	assert_news("");
}

static void the_carrier_counter_may_wrap(void **state)
{
	kernel.link = rig_link(3);
	kernel.link.downs = UINT32_MAX;
	notify();
	flap(2);
	notify();
	assert_news("port found; link-down counter x2; link-up counter x2");
}

static void closing_is_planned_and_what_a_driver_does_as_it_opens_is_no_flap(void **state)
{
	fall();
	kernel.link.admin_up = false;
	notify();
	assert_news("link-down notice planned; port admin");
	kernel.link.admin_up = true;
	flap(2);
	notify();
	assert_news("port admin; link-up notice 240 ms planned");
	assert_int_equal(kernel.snapshots_wanted, 0);
}

static void a_notice_before_the_down_excuses_one_down_for_a_while(void **state)
{
	use_kmod();
	reconfigure(&fec_mode);
	deliver(fall());
	deliver(rise());
	assert_news("link-down edge planned; link-up edge 20 ms planned");
	deliver(fall());
	deliver(rise());
	assert_news(EXACT_FLAP);

	reconfigure(&fec_mode);
	kernel.now_us += 5 * SECOND;
	deliver(fall());
	assert_news("link-down edge");
}

static void a_notice_after_the_down_explains_it_until_the_snapshot(void **state)
{
	use_kmod();
	deliver_provisional_down();
	reconfigure(&rings);
	deliver(rise());
	assert_news("link-down edge provisional; reconfigure rings x1; link-up edge 20 ms planned");

	deliver_provisional_down();
	deliver(log_event(ZEROFLAP_EVENT_TYPE_SNAPSHOT));
	reconfigure(&rings);
	deliver(rise());
	assert_news("link-down edge provisional; snapshot; link-up edge 20 ms");

	/* That change of the rings is over, so a down that is timed after it is a fault. */
	deliver(fall());
	assert_news("link-down edge");
}

static void a_notice_may_overtake_the_down_that_it_caused(void **state)
{
	use_kmod();

	struct kmod_event *down = fall();

	down->provisional = true;
	kernel.now_us += MILLISECOND;
	reconfigure(&features);
	deliver(down);
	assert_news("link-down edge planned");
}

static void without_the_kernel_module_a_reconfiguration_excuses_the_last_down(void **state)
{
	reconfigure(&rings);
	flap(3);
	notify();
	assert_news("link-down counter x2; link-up counter x2; link-down counter x1 planned; "
		    "link-up counter x1 planned");

	flap(1);
	kernel.link.mtu = 9000;
	notify();
	assert_news("link-down counter x1 planned; link-up counter x1 planned");

	reconfigure(&features);
	fall();
	notify();
	assert_news("link-down notice");
}

static void downs_are_planned_while_we_change_the_port(void **state)
{
	use_kmod();
	port_set_changing(&rig.ports, the_port()->origin.port_id, true);
	deliver_provisional_down();
	deliver(rise());
	assert_news("link-down edge planned; link-up edge 20 ms planned");

	port_set_changing(&rig.ports, the_port()->origin.port_id, false);
	kernel.now_us = clock_boot();
	deliver(fall());
	assert_news("link-down edge");
}

static void flaps_while_the_daemon_was_stopped_are_replayed_or_counted(void **state)
{
	restart();
	flap(2);
	catch_up();
	assert_news("gap daemon-stopped (anything); port found; link-down counter x2; link-up "
		    "counter x2");

	use_kmod();
	restart();
	flap(1);
	catch_up();
	assert_news("gap daemon-stopped (samples); port found; " EXACT_FLAP);
}

static void the_counter_of_another_boot_is_not_compared(void **state)
{
	TEXT_COPY(rig.host.boot_id, "another");
	restart();
	flap(4);
	catch_up();
	assert_news("gap daemon-stopped (anything); port found");
}

static void a_port_goes_on_with_rtnetlink_after_an_unload(void **state)
{
	use_kmod();
	kernel.loaded = false;
	flap(1);
	catch_up();
	fall();
	notify();
	assert_news("link-down counter x1; link-up counter x1; link-down notice");
}

static void a_device_that_is_replaced_unseen_is_the_same_port(void **state)
{
	struct port *before = the_port();

	kernel.link.ifindex = 9;
	kernel.link.downs = 3;
	catch_up();
	assert_news("port removed; port found");
	assert_ptr_equal(the_port(), before);
}

static void a_virtual_port_is_offered_to_the_kernel_module(void **state)
{
	struct link_info physical = rig_link(3), virtual = { .name = "veth0", .ifindex = 4 };

	use_kmod();
	resync_on_link(&resync, &physical, kernel.now_us, true);
	assert_news("");
	resync_on_link(&resync, &virtual, kernel.now_us, true);
	assert_news("port found");
	assert_int_equal(kernel.offers, 1);
}

static void a_polled_port_outlasts_a_catch_up(void **state)
{
	struct link_info link = { PORT_INFINIBAND, "mlx5_0/1",	     "pci",	"0000:18:00.0",
				  .downs = 40,	   .admin_up = true, .up = true };
	struct port *port = port_obtain(&rig.ports, &link, false);

	catch_up();
	ib_link_on_poll(port, (struct ib_poll){ IB_ACTIVE, .new_downs = 1 }, kernel.now_us);
	assert_news("port found; link-down counter x1; link-up counter x1");
	assert_int_equal(kernel.snapshots_wanted, 0);
}

static const struct record *snapshot_with(int ext_state, int substate)
{
	struct kmod_event *event = log_event(ZEROFLAP_EVENT_TYPE_SNAPSHOT);

	event->evidence.state = ext_state;
	event->evidence.substate = substate;
	deliver(event);
	rig_settle();
	return rig_last(RECORD_SNAPSHOT);
}

static void a_snapshot_has_the_drivers_reason_as_words_and_as_a_code(void **state)
{
	static const struct {
		int state, substate;
		const char *words;
		enum down_reason code;
	} cases[] = {
		{ -1, -1, "", REASON_NONE },
		{ 0, 6, "autonegotiation failed (no common mode)", REASON_AUTONEGOTIATION },
		{ 3, 4, "bad signal integrity (SerDes loss of signal)", REASON_SIGNAL_INTEGRITY },
		{ 4, 1, "no cable (substate 1)", REASON_NO_CABLE },
		{ 9, -1, "overheated", REASON_OVERHEATED },
		{ 10, 1, "module issue (CMIS module not ready)", REASON_MODULE_ISSUE },
		{ 11, -1, "the NIC is not licensed for this speed", REASON_SPEED_LOCKED },
		{ 13, 200, "state 13 (substate 200)", REASON_NONE },
	};

	use_kmod();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct record *record = snapshot_with(cases[i].state, cases[i].substate);

		assert_string_equal(record->snapshot.reason ?: "", cases[i].words);
		assert_int_equal(record->snapshot.reason_code, cases[i].code);
	}
}

static void sample_finds_loss(const struct port *port, lane_set lanes)
{
	struct reading reading = {};

	reading_raise(&reading, FLAG_RX_LOS, lanes);
	snapshot_on_sample(port, &reading, kernel.now_us);
}

static lane_set loss_in_snapshot(void)
{
	return snapshot_with(-1, -1)->parts[PART_LOCAL]->flags[FLAG_RX_LOS];
}

static void a_snapshot_has_the_flags_that_samples_took_around_its_down(void **state)
{
	use_kmod();
	sample_finds_loss(the_port(), lane_bit(2));
	deliver(fall());
	sample_finds_loss(the_port(), lane_bit(40));
	assert_int_equal(loss_in_snapshot(), lane_bit(2) | lane_bit(40));

	/* Those are no evidence of a later down. */
	deliver(rise());
	kernel.now_us += SECOND;
	deliver(fall());
	assert_int_equal(loss_in_snapshot(), 0);
}

static void flags_wait_through_clean_samples_for_a_late_notice(void **state)
{
	struct link_info link = rig_link(3);
	struct port *twin = port_obtain(&rig.ports, &link, false);

	port_use_optic(twin, the_port()->optic->id, (struct lane_share){ 1, 2 });
	fall();
	sample_finds_loss(twin, lane_bit(1));
	kernel.now_us += SECOND / 2;
	sample_finds_loss(twin, 0);
	kernel.now_us += SECOND / 2;
	sample_finds_loss(the_port(), 0);
	kernel.now_us += SECOND / 3;
	notify();
	link_on_snapshot(the_port(), &(struct down_evidence){ .state = -1 }, kernel.now_us);
	rig_settle();
	assert_int_equal(rig_last(RECORD_SNAPSHOT)->parts[PART_LOCAL]->flags[FLAG_RX_LOS],
			 lane_bit(1));
}

static void ports_on_one_optic_get_the_flags_that_the_other_took(void **state)
{
	struct link_info link = rig_link(3);
	struct reading first = {}, second = {};

	use_kmod();

	struct port *twin = port_obtain(&rig.ports, &link, false);

	port_use_optic(twin, the_port()->optic->id, (struct lane_share){ 1, 2 });
	deliver(fall());
	sample_finds_loss(twin, lane_bit(1));
	assert_int_equal(loss_in_snapshot(), lane_bit(1));
	snapshot_add_missed(the_port(), &first);
	snapshot_add_missed(the_port(), &second);
	assert_int_equal(first.flags[FLAG_RX_LOS], lane_bit(1));
	assert_true(reading_is_empty(&second));
}

/* With messages lost at random, restarts, overflows, and the kernel module coming and going. */
/* A sample, so many seconds later. */
static bool count_phy(double seconds, double count)
{
	kernel.now_us += (int64_t)(seconds * SECOND);
	return link_on_phy_count(the_port(), count, kernel.now_us);
}

static void use_driver(const char *driver, double count)
{
	(void)port_learn(the_port(), &(struct port_record){ .driver = driver }, NULL,
			 kernel.now_us);
	count_phy(1, count);
	count_phy(3, count);
	assert_news("port mode");
}

/* The kernel module's snapshot of its latest down. */
static struct kmod_event *log_snapshot(double count)
{
	uint64_t down_seq = 0;

	ARRAY_EACH(event, kernel.log)
		down_seq = event->type == ZEROFLAP_EVENT_TYPE_LINK_DOWN ? event->seq : down_seq;
	kernel.now_us += MILLISECOND;

	struct kmod_event *snapshot = log_event(ZEROFLAP_EVENT_TYPE_SNAPSHOT);

	snapshot->down_seq = down_seq;
	snapshot->evidence.link_down_events = count;
	return snapshot;
}

static void deliver_flap(void)
{
	deliver(fall());
	deliver(rise());
}

static void a_down_that_mlx5s_phy_did_not_count_is_the_hosts_before_it_is_settled(void **state)
{
	use_kmod();
	use_driver("mlx5_core", 7);
	deliver_provisional_down();
	deliver(rise());
	deliver(log_snapshot(7));
	deliver(log_snapshot(7));
	assert_news(
		"link-down edge provisional; link-up edge 20 ms; host-cause driver x1; snapshot; "
		"snapshot");

	deliver_flap();
	deliver(log_snapshot(8));
	count_phy(10, 8);
	assert_news(EXACT_FLAP "; snapshot");

	/* The second down came after the count was read, and before the snapshot was announced. */
	deliver_flap();

	uint64_t first = kernel.seq - 1;

	deliver_flap();

	struct kmod_event *early = log_snapshot(9);

	early->down_seq = first;
	deliver(early);
	count_phy(1, 10);
	assert_news(EXACT_FLAP "; " EXACT_FLAP "; snapshot");
}

static void a_count_that_lags_is_compared_only_once_the_link_is_back(void **state)
{
	use_kmod();
	use_driver("bnxt_en", 0);
	deliver(fall());
	count_phy(60, 0);
	deliver(rise());
	deliver(log_snapshot(0));
	count_phy(1, 0);
	count_phy(2, 1);
	count_phy(10, 1);
	assert_news("link-down edge; link-up edge 60020 ms; snapshot");

	deliver_flap();
	count_phy(1, 1);
	assert_news(EXACT_FLAP);
	count_phy(2, 1);
	assert_news("host-cause driver x1");
}

static void without_the_kernel_module_a_down_awaits_the_count(void **state)
{
	use_driver("mlx5_core", 0);
	flap(3);
	notify();
	link_on_snapshot(the_port(), &(struct down_evidence){ -1, -1, .link_down_events = 1 },
			 kernel.now_us + 1);
	assert_news("link-down counter x3 provisional; link-up counter x3; host-cause driver x2; "
		    "snapshot");
}

static void a_down_that_only_the_phy_counted_is_a_flap_once_no_notice_has_come(void **state)
{
	use_driver("mlx5_core", 4);
	count_phy(3, 6);
	count_phy(1, 6);
	assert_news("");
	flap(1);
	notify();
	count_phy(3, 6);
	count_phy(3, 6);
	assert_news("link-down counter x1 provisional; link-up counter x1; link-down counter x1; "
		    "link-up counter x1");
}

static void a_count_that_fails_or_restarts_makes_no_flap_and_excuses_none(void **state)
{
	use_kmod();
	use_driver("mlx5_core", 1);
	assert_false(count_phy(3, 0) || count_phy(3, 0));
	assert_true(count_phy(3, 1));
	count_phy(3, UINT32_MAX);
	count_phy(3, 1);
	count_phy(3, 1);
	assert_news("");

	/* It has restarted unseen, and is back where it was after one flap. */
	count_phy(3, 0);
	deliver_flap();
	deliver(log_snapshot(1));
	count_phy(3, 1);
	count_phy(3, 1);
	assert_news(EXACT_FLAP "; snapshot");
}

static void a_planned_down_may_raise_the_count_and_so_may_a_flap_just_after_it(void **state)
{
	use_kmod();
	use_driver("mlx5_core", 1);

	struct kmod_event *down = fall();

	down->planned = true;
	deliver(down);
	deliver(rise());
	count_phy(1, 3);
	deliver_flap();
	for (int i = 0; i < 4; i++)
		count_phy(2, 3);
	assert_news("link-down edge planned; link-up edge 20 ms planned; " EXACT_FLAP);
}

static void a_reset_is_one_down_of_the_hosts_with_or_without_the_kernel_module(void **state)
{
	use_driver("mlx5_core", 5);
	fall();
	link_on_detached(the_port(), &kernel.link, kernel.now_us);
	link_on_snapshot(the_port(), &(struct down_evidence){ -1, -1, NAN, .detached = true },
			 kernel.now_us);
	/* As mlx5 opens the port again, it moves both counters. */
	kernel.link.downs++;
	notify();
	rise();
	notify();
	assert_true(count_phy(1, 0) && count_phy(3, 0));
	assert_news(
		"link-down counter x1 provisional; host-cause reset x1; snapshot; link-up notice");

	use_kmod();
	deliver_provisional_down();
	for (int i = 0; i < 2; i++) {
		struct kmod_event *snapshot = log_snapshot(NAN);

		snapshot->evidence.detached = true;
		deliver(snapshot);
	}
	deliver(rise());
	assert_news("link-down edge provisional; host-cause reset x1; snapshot; snapshot; "
		    "link-up edge 22 ms");
}

static void a_reset_does_not_excuse_the_outage_that_it_was_meant_to_end(void **state)
{
	use_kmod();
	use_driver("mlx5_core", 5);
	deliver(fall());
	link_on_detached(the_port(), &kernel.link, kernel.now_us + MINUTE);
	assert_news("link-down edge");
}

static void a_down_that_the_bmc_asked_for_is_the_hosts(void **state)
{
	use_kmod();
	deliver(fall());

	struct kmod_event *snapshot = log_snapshot(NAN);

	snapshot->evidence.state = 12;
	deliver(snapshot);
	rig_settle();
	assert_string_equal(rig_last(RECORD_SNAPSHOT)->snapshot.reason, "the BMC asked for it");
	assert_news("link-down edge; host-cause bmc x1; snapshot");
}

static void a_representor_is_watched_only_by_its_name_and_is_never_its_uplink(void **state)
{
	struct link_info by_role = kernel.link, by_name = kernel.link;

	by_role.ifindex = 8;
	by_role.role = ROLE_REPRESENTOR;
	TEXT_COPY(by_role.name, "eth2r0");
	by_name.ifindex = 9;
	TEXT_COPY(by_name.name, "eth2r1");
	TEXT_COPY(by_name.phys_name, "pf0vf1");
	port_remove(the_port(), kernel.now_us);
	assert_null(port_obtain(&rig.ports, &by_role, false));
	assert_null(port_obtain(&rig.ports, &by_name, false));

	rig.ports.patterns = (const char *const[]){ "eth2r0", NULL };
	assert_string_equal(port_obtain(&rig.ports, &by_role, false)->origin.port_id,
			    "pci/0000:02:00.0/p0-eth2r0");
	assert_false(the_port()->present);
}

static void use_series(const char *named)
{
	TEXT_COPY(rig.ports.series_release, "7.3.8-ours");
	TEXT_COPY(rig.config.ethtool_series, named);
}

static void ethtool_notifies(int state)
{
	timed_edges_note(&rig.ports, &(struct link_notice){ 2, kernel.link.downs, kernel.up_us,
							    kernel.down_us, state, -1 });
}

static void ethtools_times_are_used_only_on_the_kernel_that_is_named(void **state)
{
	const char *const named[] = { "", "7.2*", "7.3.8-ours" };

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		use_series(named[i]);
		flap(1);
		ethtool_notifies(-1);
		notify();
		timed_edges_on_quiet(&rig.ports);
		assert_news(i == 2 ? EXACT_FLAP : "link-down counter x1; link-up counter x1");
	}
}

static void reported_downs_are_timed_without_rtnetlink_and_merged_ones_counted(void **state)
{
	use_series("7.3*");
	fall();
	ethtool_notifies(-1);
	timed_edges_on_quiet(&rig.ports);
	assert_news("link-down edge");

	/* The end of one outage comes with the start of the next. */
	rise();
	fall();
	ethtool_notifies(-1);
	ethtool_notifies(-1);
	rise();
	flap(3);
	ethtool_notifies(-1);
	notify();
	timed_edges_on_quiet(&rig.ports);
	assert_news("link-up edge 20 ms; link-down edge; link-up counter x2; link-down counter x2; "
		    "link-up counter x1; " EXACT_FLAP);
}

static void ethtool_may_overtake_what_rtnetlink_says_of_a_planned_down(void **state)
{
	use_series("7.3*");
	flap(1);
	ethtool_notifies(-1);
	fall();

	struct link_info closed = kernel.link;

	closed.admin_up = false;
	rise();
	ethtool_notifies(-1);
	resync_on_link(&resync, &closed, kernel.down_us, true);
	notify();
	timed_edges_on_quiet(&rig.ports);
	assert_news(EXACT_FLAP "; link-down notice planned; port admin; port admin; "
			       "link-up notice 20 ms planned");
}

static void a_reported_reason_is_for_its_own_down_and_outlasts_it(void **state)
{
	const struct down_evidence nothing = { -1, -1, .link_down_events = NAN };
	const int reported[] = { ETHTOOL_LINK_EXT_STATE_OVERHEAT, -1 };

	use_series("7.3*");
	for (size_t i = 0; i < ARRAY_SIZE(reported); i++) {
		flap(1);
		ethtool_notifies(reported[i]);
		timed_edges_on_quiet(&rig.ports);
		assert_news(EXACT_FLAP);
		link_on_snapshot(the_port(), &nothing, kernel.now_us);
		rig_settle();
		assert_int_equal(rig.records.items[0]->snapshot.reason_code,
				 i ? REASON_NONE : REASON_OVERHEATED);
		assert_news("snapshot");
	}
}

static void a_later_kernels_message_of_the_same_number_is_not_ours(void **state)
{
	/* The type, size and value of each attribute after the header. */
	const uint64_t ours[][3] = { { 2, 1, 1 },     { 8, 4, 3 },     { 9, 4, 3 },
				     { 10, 8, 9000 }, { 11, 4, 7000 }, { 12, 1, 9 } };
	const uint64_t others[][3] = { { 2, 4, 1 },  { 8, 8, 3 },  { 9, 1, 3 },
				       { 10, 8, 0 }, { 12, 4, 9 }, { 11, 8, 1ULL << 40 },
				       { 14, 1, 0 } };

	for (size_t other = 0; other <= ARRAY_SIZE(others); other++) {
		char buffer[256] __attribute__((aligned(8))) = "";
		struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
		struct genlmsghdr *generic = mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);
		struct nlattr *header = mnl_attr_nest_start(message, 1);
		struct link_notice notice;

		generic->cmd = 55;
		mnl_attr_put_u32(message, 1, 2);
		mnl_attr_nest_end(message, header);
		for (size_t i = 0; i < ARRAY_SIZE(ours) + (other < ARRAY_SIZE(others)); i++) {
			const uint64_t *each = i < ARRAY_SIZE(ours) ? ours[i] : others[other];

			mnl_attr_put(message, each[0], each[1], &each[2]);
		}
		assert_int_equal(link_notice_parse(message, SECOND, &notice),
				 other == ARRAY_SIZE(others));
		if (other == ARRAY_SIZE(others))
			assert_true(notice.ifindex == 2 && notice.downs == 3 && notice.up_us == 9 &&
				    notice.down_us == 7 && notice.state == 9 &&
				    notice.substate == -1);
	}
}

static void count_a_random_history(bool with_series)
{
	int64_t recorded[2] = {};
	uint64_t seed = 1;

	for (int step = 0; step < 2000; step++) {
		uint64_t what = random_below(&seed, 40);
		const struct kmod_event *event = kernel.link.up ? fall() : rise();

		if (what < 16 && kernel.loaded && !resync_on_event(&resync, event))
			catch_up_with(1 + random_below(&seed, 20));
		use_series(with_series ? "7.3*" : "");
		if (what % 3)
			ethtool_notifies(-1);
		if (what % 5 == 0)
			timed_edges_on_quiet(&rig.ports);
		if (what % 2 && what < 30)
			notify();
		if (what == 30 && kernel.loaded)
			kernel.loaded = false;
		else if (what == 30)
			load_kmod();
		if (what == 30 || step == 1999)
			catch_up();

		rig_settle();
		ARRAY_EACH(record, rig.records)
			if ((*record)->type == RECORD_LINK_DOWN ||
			    (*record)->type == RECORD_LINK_UP)
				recorded[(*record)->type == RECORD_LINK_UP] +=
					record_count(*record);
		record_list_clear(&rig.records);
		if (what == 31) {
			restart();
			catch_up();
		}
	}
	assert_int_equal(recorded[0], kernel.link.downs);
	assert_int_equal(recorded[1], kernel.link.downs);
}

static void every_down_of_a_random_history_is_counted_once(void **state)
{
	count_a_random_history(false);
}

static void every_down_is_counted_once_when_ethtool_tells_of_it_too(void **state)
{
	count_a_random_history(true);
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, host_setup, host_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_HOST(a_flap_that_both_report_is_recorded_once),
		ON_A_HOST(a_down_that_rtnetlink_told_as_the_kernel_module_came_is_not_repeated),
		ON_A_HOST(an_event_that_was_replayed_is_passed_over_in_the_socket),
		ON_A_HOST(a_hole_in_the_events_is_filled_from_the_log),
		ON_A_HOST(an_overflow_is_a_gap_and_its_downs_are_counted),
		ON_A_HOST(flaps_that_rtnetlink_merged_are_counted),
		ON_A_HOST(a_notice_that_was_overtaken_is_ignored),
		ON_A_HOST(the_carrier_counter_may_wrap),
		ON_A_HOST(closing_is_planned_and_what_a_driver_does_as_it_opens_is_no_flap),
		ON_A_HOST(a_notice_before_the_down_excuses_one_down_for_a_while),
		ON_A_HOST(a_notice_after_the_down_explains_it_until_the_snapshot),
		ON_A_HOST(a_notice_may_overtake_the_down_that_it_caused),
		ON_A_HOST(without_the_kernel_module_a_reconfiguration_excuses_the_last_down),
		ON_A_HOST(downs_are_planned_while_we_change_the_port),
		ON_A_HOST(flaps_while_the_daemon_was_stopped_are_replayed_or_counted),
		ON_A_HOST(the_counter_of_another_boot_is_not_compared),
		ON_A_HOST(a_port_goes_on_with_rtnetlink_after_an_unload),
		ON_A_HOST(a_device_that_is_replaced_unseen_is_the_same_port),
		ON_A_HOST(a_virtual_port_is_offered_to_the_kernel_module),
		ON_A_HOST(a_polled_port_outlasts_a_catch_up),
		ON_A_HOST(a_snapshot_has_the_drivers_reason_as_words_and_as_a_code),
		ON_A_HOST(a_snapshot_has_the_flags_that_samples_took_around_its_down),
		ON_A_HOST(flags_wait_through_clean_samples_for_a_late_notice),
		ON_A_HOST(ports_on_one_optic_get_the_flags_that_the_other_took),
		ON_A_HOST(a_down_that_mlx5s_phy_did_not_count_is_the_hosts_before_it_is_settled),
		ON_A_HOST(a_count_that_lags_is_compared_only_once_the_link_is_back),
		ON_A_HOST(without_the_kernel_module_a_down_awaits_the_count),
		ON_A_HOST(a_down_that_only_the_phy_counted_is_a_flap_once_no_notice_has_come),
		ON_A_HOST(a_count_that_fails_or_restarts_makes_no_flap_and_excuses_none),
		ON_A_HOST(a_planned_down_may_raise_the_count_and_so_may_a_flap_just_after_it),
		ON_A_HOST(a_reset_is_one_down_of_the_hosts_with_or_without_the_kernel_module),
		ON_A_HOST(a_reset_does_not_excuse_the_outage_that_it_was_meant_to_end),
		ON_A_HOST(a_down_that_the_bmc_asked_for_is_the_hosts),
		ON_A_HOST(a_representor_is_watched_only_by_its_name_and_is_never_its_uplink),
		ON_A_HOST(ethtools_times_are_used_only_on_the_kernel_that_is_named),
		ON_A_HOST(reported_downs_are_timed_without_rtnetlink_and_merged_ones_counted),
		ON_A_HOST(ethtool_may_overtake_what_rtnetlink_says_of_a_planned_down),
		ON_A_HOST(a_reported_reason_is_for_its_own_down_and_outlasts_it),
		cmocka_unit_test(a_later_kernels_message_of_the_same_number_is_not_ours),
		ON_A_HOST(every_down_of_a_random_history_is_counted_once),
		ON_A_HOST(every_down_is_counted_once_when_ethtool_tells_of_it_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
