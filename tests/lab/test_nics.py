# SPDX-License-Identifier: GPL-2.0-or-later
"""What real NICs do that has nothing to do with their cables, and what it costs to ask them."""
import pytest

from guest import wait_for
from rig import GENEROUS, NO_GRACE, total

BOTH = [True, pytest.param(False, marks=pytest.mark.slow)]
CREDO_TELEMETRY = 7
SNAPSHOT = "3"


def wait_reads(rig, port, count):
    goal = rig.stats(port)["reads"].get("11", 0) + count
    wait_for(lambda: rig.stats(port)["reads"].get("11", 0) >= goal, "reads of the optic")


def wait_counted(rig, port):
    """Until the PHY's count is one that later downs are held against."""
    rig.wait_show(port, lambda shown: "link_down_events" in shown["metrics"])
    wait_reads(rig, port, 3)


def wait_cause(rig, port, cause):
    return wait_for(lambda: [incident for incident in rig.events("incident", port)[-1:]
                             if cause in incident.get("causes", [incident.get("cause")])],
                    f"the cause {cause}")[0]


@pytest.mark.parametrize("module", BOTH)
def test_a_down_that_the_wire_did_not_have_is_the_hosts(rig, module):
    rig.start("", "", module=module)
    wait_counted(rig, "sim0")
    rig.tell_nic("sim0", "rebuild")
    assert wait_cause(rig, "sim0", "host-software")["side"] == "host"
    shown = rig.json("show sim0")
    assert (shown["state"], shown["flaps_24h"]) == ("ok", 0)
    assert rig.json("why sim0 --since -1h")["answer"] == "yes"

    rig.flap("sim1")
    rig.wait_show("sim1", lambda port: port["flaps_24h"] == 1)
    rig.tell_nic("sim1", "detach")
    assert wait_cause(rig, "sim1", "nic-reset")["side"] == "host"
    rig.tell_nic("sim1", "attach")
    shown = rig.wait_show("sim1", lambda port: port["link"] == "up")
    assert (total(rig.events("link-down", "sim1")), shown["flaps_24h"]) == (2, 1)
    assert shown["module"]["vendor"] == "ZFSIM"
    assert sorted(optic["flaps"] for optic in rig.json("optic")["optics"]) == [0, 1]


@pytest.mark.slow
def test_the_count_is_held_both_ways_also_where_it_lags(rig):
    rig.start("driver=bnxt", "")
    wait_counted(rig, "sim0")
    rig.flap("sim0")
    rig.tell_nic("sim1", "blink", "blink")
    assert [(down["timing"], down["count"]) for down in rig.wait_events("link-down", 2, "sim1")] \
        == [("counter", 2)]
    rig.wait_show("sim0", lambda port: port["metrics"]["link_down_events"] == 1)
    assert rig.events("host-cause") == []

    rig.tell_nic("sim0", "rebuild")
    assert total(rig.wait_events("host-cause", 1, "sim0")) == 1
    assert [port["flaps_24h"] for port in rig.json("status")["ports"]] == [1, 2]


@pytest.mark.slow
def test_dcb_is_asked_seldom_and_never_of_mlx5_or_of_a_device_out_of_service(rig):
    rig.start("", "driver=bnxt")
    rig.run("zfsim set 'sim*' pauses=77")
    for port in ["sim0", "sim1"]:
        rig.wait_show(port, lambda shown: shown["metrics"].get("pfc_rx_pauses") == 77)
    samples = len(rig.records("history sim1"))
    assert rig.nic("sim0")["dcb_requests"] == 0
    assert rig.nic("sim1")["dcb_requests"] <= 2 + samples / 5

    # zfsim.ko warns where mlx5 could crash.
    rig.tell_nic("sim1", "detach")
    wait_reads(rig, "sim0", 11)
    rig.tell_nic("sim1", "attach")


@pytest.mark.slow
def test_counters_come_back_after_the_firmware_has_failed(rig):
    rig.start_emulator("", "", "")
    rig.flap("sim0", 3)
    rig.tell_nic("sim1", "fail")
    rig.tell_nic("sim2", "unknown-fec")
    rig.start_daemon()
    wait_counted(rig, "sim0")
    rig.tell_nic("sim0", "fail")
    rig.wait_show("sim0", lambda port: "module_note" in port)
    for port in ["sim0", "sim1"]:
        rig.tell_nic(port, "answer")
    rig.flap("sim1")
    rig.run("zfsim set 'sim*' lost=3")
    for port in ["sim0", "sim1", "sim2"]:
        shown = rig.wait_show(port, lambda shown: "uncorrectable" in str(shown.get("reasons"))
                              or port == "sim1" and "fec_corrected_blocks" in shown["metrics"])
        assert ("fec_corrected_blocks" in shown["metrics"]) == (port != "sim2")
    shown = rig.json("show sim0")
    assert (shown["metrics"]["link_down_events"], shown["flaps_24h"]) == (3, 0)


@pytest.mark.parametrize("arguments", [pytest.param("", marks=pytest.mark.slow), "--port 'sim0*'"])
def test_representors_are_no_ports_and_functions_get_no_snapshots(rig, arguments):
    rig.start_emulator("")
    rig.tell_nic("sim0", "add-vf", "add-vf")
    rig.run("ip link set sim0v0 name vf0 up; ip link set sim0v1 name vf1 up\n"
            "ip link set sim0r0 up; ip link set sim0r1 up\n"
            "ip netns add far; ip link set peer0 netns far; ip -n far link set peer0 up")
    rig.load_module()
    rig.start_daemon(GENEROUS + "mode = enforce\n[rule:flapping]\nwhen = flaps >= 1\n"
                     "within = 1min\naction = admin-down\n", arguments)
    rig.wait_show("sim0")
    watched = [port["port"] for port in rig.json("status")["ports"]]
    assert sorted(watched) == (["sim0"] if arguments else ["peer0", "sim0"])

    rig.run("ip link set sim0 mtu 9000; ip link set sim0r0 down; ip link set sim0r0 up")
    rig.flap("sim0")
    rig.wait_events("snapshot", 2, "sim0")
    events = [line.split() for line in rig.run("genl replay 1").splitlines()[:-1]]
    snapshots = [event[3] for event in events if event[2] == SNAPSHOT]
    assert set(snapshots) <= {"sim0", "peer0"} and snapshots.count("sim0") == 2
    assert "vf1" in [event[3] for event in events[-12:]]
    assert rig.nic("sim0")["vf_commands"] == 0
    if arguments:
        assert "last" in rig.wait_events("action", 1)[-1]["why"] and rig.is_admin_up("sim0")


@pytest.mark.slow
def test_a_healthy_port_takes_under_10_commands_a_second_and_a_suspect_is_read_in_each(rig):
    rig.start_emulator("", "")
    rig.tell_nic("sim0", *["add-vf"] * 16)
    rig.load_module()
    rig.start_daemon(NO_GRACE, "--port sim0 --port sim1")
    rig.wait_show("sim0")
    rig.flap("sim1")
    rig.wait_events("guard", 2)
    wait_reads(rig, "sim0", 1)

    def counts():
        return (float(rig.run("cut -d' ' -f1 /proc/uptime")), rig.nic("sim0")["commands"],
                rig.stats("sim0")["reads"]["11"], rig.stats("sim1")["reads"]["11"])
    before = counts()
    wait_reads(rig, "sim0", 4)
    seconds, commands, healthy, suspect = [now - then for now, then in zip(counts(), before)]
    assert commands / max(seconds, 3 * healthy) <= 10 and suspect >= 2 * healthy


@pytest.mark.slow
def test_bnxt_reads_a_new_optic_as_soon_as_its_link_is_up(rig):
    rig.start("driver=bnxt optic=none", "driver=bnxt")
    rig.wait_show("sim1")
    rig.run("zfsim plug sim1 optic=none")
    for port in ["sim0", "sim1"]:
        rig.wait_show(port, lambda shown: "may be empty" in shown.get("module_note", ""))
    rig.run("zfsim plug 'sim*' serial=SPARE")
    for port in ["sim0", "sim1"]:
        rig.wait_show(port, lambda shown: shown["module"].get("serial") == "SPARE")


@pytest.mark.slow
@pytest.mark.parametrize("module", [True, False])
def test_two_ports_on_one_optic_have_their_own_lanes_and_keep_their_flags(rig, module):
    rig.start_emulator("twin", up=False)
    rig.run("for port in sim0p0 sim0p1 peer0p0 peer0p1; do ip link set $port up; done")
    if module:
        rig.load_module()
    rig.start_daemon()
    for port, lanes in [("sim0p0", [1, 2, 3, 4]), ("sim0p1", [5, 6, 7, 8])]:
        rig.wait_show(port, lambda shown: shown.get("media_lanes") == lanes)
    wait_reads(rig, "sim0", 2)

    # The light is back before anybody looks, so only the first reader finds the flag.
    rig.flap("sim0", 1, "lane=6 for=2ms")
    wait_for(lambda: [incident["lanes"] for incident in rig.events("incident", "sim0p1")][-1:]
             == [[6]], "the lane")
    assert 6 in rig.wait_events("snapshot", 1, "sim0p1")[0]["flags"]["rx_los"]
    rig.run("zfsim cut sim0 lane=7")
    rig.wait_show("sim0p1", lambda port: port["metrics"]["rx_power_mw"][6] == 0)
    wait_reads(rig, "sim0", 4)
    assert rig.json("show sim0p0")["state"] == "ok" and rig.events("incident", "sim0p0") == []

    rig.run("zfsim mend sim0; zfsim wait")
    rig.wait_show("sim0p1", lambda port: port["link"] == "up")
    rig.flap("sim0", 1, "for=2ms")
    assert 1 in rig.wait_events("snapshot", 1, "sim0p0")[0]["flags"]["rx_los"]
    wait_for(lambda: 8 in rig.events("snapshot", "sim0p1")[-1]["flags"]["rx_los"], "its flags")


@pytest.mark.slow
def test_an_optic_in_low_power_is_not_blamed_on_the_fiber(rig):
    rig.start("")
    rig.wait_show("sim0")
    rig.run("zfsim set sim0 low-power=1")
    assert wait_cause(rig, "sim0", "low-power")["candidates"] == ["host", "optic"]
    assert rig.json("show sim0")["module"]["state"] == "low-power"
    assert "fiber" not in [incident["side"] for incident in rig.events("incident")]


@pytest.mark.slow
def test_command_8000h_goes_to_no_optic_of_ocp_version_2(rig):
    rig.start_emulator(*["optic=credo driver=full"] * 2)
    rig.run("zfsim set sim0 ocp=1; zfsim set sim1 ocp=2")
    rig.load_module()
    rig.start_daemon(GENEROUS + "module_commands = yes\nfar_end_interval = 2s\n")
    rig.wait_show("sim0", lambda port: "far" in port)
    wait_reads(rig, "sim1", 4)
    port = dict(line.split()[:2] for line in rig.run("genl ports").splitlines()[:-1])["sim1"]
    assert rig.run(f"genl act {port} {CREDO_TELEMETRY}").split() == ["EOPNOTSUPP"]
    assert "OCP" in str(rig.json("show sim1"))
    assert rig.stats("sim0")["vendor_commands"] > 0 == rig.stats("sim1")["vendor_commands"]
