# SPDX-License-Identifier: GPL-2.0-or-later
"""Every edge is recorded once, whatever happens to the daemon or the module."""
import json

import pytest

from guest import wait_for
from rig import total

EIGHT_PORTS = ["optic=dr4", "optic=dr8"] * 4
SNAPSHOT = 3


def hundred_flaps(rig):
    rig.run("zfsim flap 'sim[0-3]' for=20ms every=300ms count=13\n"
            "zfsim flap 'sim[4-7]' for=20ms every=310ms count=12")


def assert_exactly_as_injected(rig):
    rig.run("zfsim wait")
    rig.wait_events("link-up", 100)
    events = [event for event in rig.records("events") if event["type"].startswith("link-")]
    assert {event["timing"] for event in events} == {"edge"} and len(events) == 200
    errors = []
    for port in [f"sim{n}" for n in range(8)]:
        injected = [edge[1:] for edge in rig.edges() if edge[0] == port][1:]
        recorded = [event for event in events if event["port"] == port]
        assert [event["type"] for event in recorded] == [f"link-{way}" for way, _ in injected]
        # zfsim stamps an edge just before it makes it, so ours lies between it and the next.
        for event, (_, time), (_, later) in zip(recorded, injected, injected[1:] + [(0, 2**62)]):
            assert time - 1 <= event["boot_us"] <= later
        for n in range(0, len(recorded), 2):
            down, up = recorded[n:n + 2]
            assert up["down_ms"] == pytest.approx((up["boot_us"] - down["boot_us"]) / 1000, abs=.01)
            errors.append(abs(up["down_ms"] - (injected[n + 1][1] - injected[n][1]) / 1000))
    assert sorted(errors)[50] < 1


@pytest.mark.any_kernel
def test_100_flaps_over_8_ports(rig):
    rig.start(*EIGHT_PORTS)
    hundred_flaps(rig)
    assert_exactly_as_injected(rig)


def test_100_flaps_with_the_daemon_killed_half_way(rig):
    rig.start(*EIGHT_PORTS)
    rig.run("zfctl monitor --json > /tmp/seen 2> /tmp/monitor.log &")
    wait_for(lambda: "Waiting" in rig.run("cat /tmp/monitor.log"), "the monitor")
    hundred_flaps(rig)
    rig.run("until [ $(grep -c link-down /tmp/seen) -ge 40 ]; do sleep 0.05; done")
    rig.stop("zeroflapd")
    rig.run("until [ $(grep -c down /tmp/zfsim.log) -ge 70 ]; do sleep 0.05; done")
    rig.start_daemon()
    assert_exactly_as_injected(rig)

    stored = rig.records("events")
    assert all(json.loads(line) in stored for line in rig.run("cat /tmp/seen").splitlines())
    assert [event["lost"] for event in stored if event.get("why") == "daemon stopped"] == \
        ["samples"] * 8
    wait_for(lambda: sum(port["flaps_24h"] for port in rig.json("status")["ports"]) == 100,
             "the rules to have counted them all")


def test_100_flaps_without_the_module_are_inferred(rig):
    rig.start(*EIGHT_PORTS, module=False)
    hundred_flaps(rig)
    rig.run("zfsim wait")
    ups = rig.wait_events("link-up", 100)
    downs = rig.events("link-down")
    assert total(downs) == total(ups) == 100
    assert {"counter"} <= {event["timing"] for event in downs} <= {"counter", "notice"}
    assert all("since" in event for event in downs if event["timing"] == "counter")
    assert "inferred" in rig.run("zfctl events")
    assert "rx_power_mw" in rig.wait_show("sim0")["metrics"]


def test_the_module_is_picked_up_and_let_go_without_a_gap_or_a_duplicate(rig):
    rig.start("", module=False)
    for done, (command, timing) in enumerate(
            [("true", "notice"), ("insmod /run/zeroflap.ko", "edge"), ("rmmod zeroflap", "notice"),
             ("insmod /run/zeroflap.ko", "edge")]):
        rig.run(f"zfsim flap sim0 count=5 every=60ms; {command}; zfsim wait")
        rig.wait_show("sim0", lambda port: port["timing"] == timing)
        rig.flap("sim0")
        rig.wait_events("link-up", 6 * (done + 1))
        downs = rig.events("link-down")
        assert total(downs) == 6 * (done + 1)
        assert (downs[-1]["timing"] == "edge") == (timing == "edge")


@pytest.mark.slow
def test_flaps_while_the_daemon_is_stopped_are_counted_without_the_module(rig):
    rig.start("", module=False)
    rig.wait_show("sim0")
    rig.stop("zeroflapd", "TERM")
    rig.flap("sim0", 4, "every=50ms")
    rig.start_daemon()
    assert [(e["timing"], e["count"]) for e in rig.wait_events("link-down", 4)] == [("counter", 4)]


@pytest.mark.slow
@pytest.mark.any_kernel
def test_a_paused_daemon_catches_up_after_an_overrun(rig):
    rig.start("optic=dr4", "optic=dr4")
    rig.signal("zeroflapd", "STOP")
    rig.flap("sim0", 3000, "for=2ms every=5ms")
    rig.flap("sim1")
    drops = [int(line.split()[8]) for line in rig.run("cat /proc/net/netlink").splitlines()[1:]]
    assert max(drops) > 0
    rig.signal("zeroflapd", "CONT")
    rig.wait_show("sim1", lambda port: port["flaps_24h"] == 1)
    assert rig.wait_show("sim0", lambda port: port["flaps_24h"] >= 3000)["flaps_24h"] == 3000
    assert [event["timing"] for event in rig.wait_events("link-down", 1, "sim1")] == ["edge"]
    wait_for(lambda: "sampling was held up" in str(rig.events("gap", "sim1")), "the gap")


@pytest.mark.any_kernel
def test_flaps_of_an_unmodified_virtio_net(rig, guest):
    guest.modprobe("virtio_net")
    try:
        rig.run("ip link set eth0 up")
        rig.load_module()
        rig.start_daemon(arguments="")
        assert rig.wait_show("eth0", lambda port: port["state"] == "ok")["port_id"].endswith("/p0")
        for flaps in range(1, 4):
            guest.qmp("set_link", name="nic", up=False)
            rig.wait_events("link-down", flaps, "eth0")
            guest.qmp("set_link", name="nic", up=True)
            ups = rig.wait_events("link-up", flaps, "eth0")
        assert all(up["timing"] == "edge" and up["down_ms"] > 0 for up in ups)

        rig.run("ip link set eth0 down")
        downs = rig.wait_events("link-down", 4, "eth0")
        assert [down.get("planned", False) for down in downs] == [False, False, False, True]
        assert rig.json("show eth0")["flaps_24h"] == 3
    finally:
        rig.run("rmmod virtio_net")
    rig.wait_show("eth0", lambda port: port["link"] == "absent")


@pytest.mark.slow
@pytest.mark.any_kernel
def test_a_virtual_port_is_watched_on_request(rig):
    rig.load_module()
    rig.start_daemon(arguments="--port left")
    rig.run("ip netns add far")
    rig.guest.modprobe("veth")
    rig.run("ip link add left up type veth peer right netns far; ip -n far link set right up")
    wait_for(lambda: rig.json("status")["ports"], "the port")
    rig.wait_show("left", lambda port: port["timing"] == "edge" and port["link"] == "up")
    rig.run("ip -n far link set right down")
    assert rig.wait_events("link-down", 1)[0]["timing"] == "edge"
    rig.run("ip link delete left")


@pytest.mark.parametrize("module", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_snapshot_shows_the_lane_although_the_link_was_back(rig, module):
    rig.start("optic=dr4", module=module)
    rig.wait_show("sim0")
    rig.wait_samples("sim0", 2)  # past the flags from before the link first came up
    rig.flap("sim0", 1, "lane=3 for=20ms")
    snapshot = wait_for(lambda: [event for event in rig.events("snapshot")
                                 if event["flags"]["rx_los"]], "a snapshot with a flag")[0]
    assert snapshot["flags"]["rx_los"] == snapshot["flags"]["rx_lol"] == [3]
    assert len(snapshot["metrics"]["rx_power_mw"]) == 4
    assert 0x11 in [page["page"] for page in snapshot["pages"]]
    wait_for(lambda: rig.events("incident")[-1]["lanes"] == [3], "the incident's lane")


@pytest.mark.slow
def test_the_snapshot_has_the_drivers_reason_and_needs_no_daemon(rig, series):
    rig.start("")
    rig.wait_show("sim0")
    rig.stop("zeroflapd")
    rig.run("rmmod zeroflap; insmod /run/zeroflap.ko; zfsim cut sim0 lane=8")
    wait_for(lambda: rig.run("genl replay 1").count(f" {SNAPSHOT} sim0 ") == 2, "both snapshots")
    rig.run("zfsim mend sim0")
    rig.start_daemon()
    snapshot = rig.wait_events("snapshot", 2)[0]
    assert "RS FEC not locked" in snapshot["reason"]
    assert (snapshot["flags"]["rx_los"], snapshot["metrics"]["rx_power_mw"][7]) == ([8], 0)
    assert snapshot["metrics"].get("link_down_events") == (None if series == "6.1" else 1)


@pytest.mark.slow
def test_without_the_module_nothing_is_known_of_a_port_in_a_pod(rig):
    rig.start("", module=False)
    rig.run("ip netns add pod; ip link set sim0 netns pod; ip -n pod link set sim0 up")
    gone = wait_for(lambda: [event for event in rig.events("port") if event.get("elsewhere")],
                    "the port to be given up")[0]
    rig.flap("sim0")
    assert rig.json(f"why --since {gone['time']}")["answer"] == "unknown"
    assert rig.json(f"why sim0 --since {gone['time']}")["answer"] == "unknown"


@pytest.mark.slow
def test_a_port_is_followed_through_a_rename_and_into_a_pod(rig):
    rig.start("", "")
    ids = [port["port_id"] for port in rig.json("status")["ports"]]
    for n in range(2):
        rig.run(f"ip netns add pod{n}; ip link set sim{n} down; ip link set sim{n} name moving\n"
                f"ip link set moving netns pod{n}; ip -n pod{n} link set moving name eth0 up")
    for port_id in ids:
        port = rig.wait_show(port_id, lambda port: port["link"] == "up" and "netns" in port)
        assert (port["port"], port["flaps_24h"]) == ("eth0", 0)

    rig.flap("sim1", 1, "lane=2")
    rig.wait_show(ids[1], lambda port: port["flaps_24h"] == 1 and "rx_power_mw" in port["metrics"])
    assert [port["flaps_24h"] for port in rig.json("status")["ports"]] == [0, 1]
    for question in "show eth0", "events eth0", "why eth0 --since -1m":
        assert "use an id" in rig.guest.attempt(f"zfctl {question}")[2]
    rig.run("ip -all netns delete")
    for port_id in ids:
        rig.wait_show(port_id, lambda port: "netns" not in port)


@pytest.mark.slow
def test_a_blinded_probe_downgrades_the_timing(rig):
    rig.start("")
    switch = "/sys/kernel/debug/kprobes/enabled"
    rig.run(f"[ -e {switch} ] || mount -t debugfs debug /sys/kernel/debug; echo 0 > {switch}")
    try:
        rig.flap("sim0", 5, "every=50ms")
        rig.wait_events("link-up", 5)
        rig.run("ip link set sim0 mtu 9000")
        rig.wait_events("link-up", 6)
    finally:
        rig.run(f"echo 1 > {switch}")
    downs = rig.events("link-down")
    assert total(downs) == 6 and "edge" not in [down["timing"] for down in downs]
    assert downs[-1]["planned"] and rig.json("show sim0")["flaps_24h"] == 5


@pytest.mark.slow
def test_a_flap_behind_a_held_rtnl_is_never_denied_without_the_module(rig):
    rig.start("", "", module=False)
    rig.wait_show("sim0")
    rig.run("echo 8000 > /sys/module/zfsim/parameters/timeout_ms; zfsim fault sim0 hang")
    wait_for(lambda: rig.events("gap", "sim1"), "the stall")
    since, until = rig.run("date +%s.%3N; zfsim flap sim1 for=500ms; zfsim wait; date +%s.%3N;"
                           "zfsim fault sim0").split()
    question = f"why sim1 --since @{since} --until @{until}"
    assert rig.json(question)["answer"] == "unknown"

    [down] = rig.wait_events("link-down", 1, "sim1")
    assert down["timing"] == "counter"
    assert rig.events("gap", "sim1")[0]["why_code"] == "daemon-stalled"
    assert rig.json(question)["answer"] == "unknown"
