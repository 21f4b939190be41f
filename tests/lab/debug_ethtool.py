# SPDX-License-Identifier: GPL-2.0-or-later
"""The series for ethtool and the patch to dcbnl, on the debug kernel, without zeroflap.ko."""
import re

import pytest

from guest import in_guest, kernel_folder, wait_for
from nsim import CONTROLS, OPTED_IN, hundred_flaps, netdevsim
from rig import GENEROUS, total

FLAP = f"cd {CONTROLS}/link; echo 0 > carrier; echo 1 > carrier"


@pytest.fixture
def nsim(rig):
    with netdevsim(rig.guest):
        yield rig


def test_the_selftest(nsim):
    folder = kernel_folder("debug") / "source/tools/testing/selftests/drivers/net"
    # The selftests wait for udev, and the guest has none.
    output = nsim.run("ln -s /bin/true /tmp/udevadm\n"
                      f"PATH=$PATH:/tmp /usr/bin/python3 -B {in_guest(folder)}/link_state.py",
                      timeout=900)
    assert "pass:7 fail:0 xfail:0 xpass:0 skip:0" in output


def test_the_patched_ethtool_shows_a_down_and_its_reason(nsim):
    ethtool = in_guest(kernel_folder("debug") / "ethtool")
    nsim.run(f"stdbuf -oL {ethtool} --monitor --link > /tmp/monitor 2>&1 &\n"
             "echo $! > /tmp/monitor.pid")
    wait_for(lambda: "listening" in nsim.run("cat /tmp/monitor"), "the monitor")
    nsim.run(f"echo 0 > {CONTROLS}/link/carrier")
    wait_for(lambda: "Last down" in nsim.run("cat /tmp/monitor"), "the down")
    assert re.search(r"Settings for nsim0:\n\tLink detected: no\n"
                     r"\tCarrier down: 1 times, last at \d+\.\d{6} s after boot\n"
                     r"\tCarrier up: 0 times\n"
                     r"\tLast down: Bad signal integrity, Unsupported rate\n",
                     nsim.run("cat /tmp/monitor"))

    shown = nsim.run(f"echo 1 > {CONTROLS}/link/carrier; {ethtool} nsim0")
    assert "Link detected: yes\n" in shown and "Last down: Bad signal integrity" in shown
    assert "Link detected: yes\n" in nsim.run("ethtool nsim0")


def test_stock_ethtool_and_the_daemon_read_its_pages(nsim, modules):
    nsim.run(f"cat {in_guest(modules / 'cmis-qsfpdd-400g-xdr4-arista.bin')} "
             f"> {CONTROLS}/module_eeprom")
    shown = nsim.run("ethtool -m nsim0")
    assert re.search(r"Vendor SN +: XKT231212112\n", shown)
    assert re.search(r"Rcvr signal avg optical power \(Channel 1\) +: 1.6759 mW", shown)
    nsim.start_daemon(GENEROUS, "--port nsim0")
    assert nsim.wait_show("nsim0")["metrics"]["rx_power_mw"][0] == 1.6759


def test_the_daemon_counts_and_times_100_short_flaps(nsim):
    nsim.start_daemon(OPTED_IN, "--port nsim0")
    assert re.search("Netdev edges +from ethtool", nsim.run("zfctl doctor || true"))
    injected = hundred_flaps(nsim)
    assert total(nsim.wait_events("link-up", 100)) == 100
    assert "zeroflap" not in nsim.run("cat /proc/modules")

    position = exact = 0
    for event in nsim.records("events"):
        if event["type"] == "link-down":
            assert not event.get("planned")
        if event["type"].startswith("link-"):
            if event["timing"] == "edge":
                assert injected[position][0] <= event["boot_us"] <= injected[position][1]
                exact += 1
            position += event.get("count", 1)
    # A down is merged with the next only if the kernel is held up for the whole time between.
    assert position == 200 and exact > 150
    assert {snapshot.get("reason") for snapshot in nsim.events("snapshot")} == {
        "bad signal integrity (unsupported rate)"}


@pytest.mark.parametrize("config", [GENEROUS, GENEROUS + "ethtool_series = 7.2.*\n"])
def test_the_daemon_ignores_the_series_unless_this_kernel_is_named(nsim, config):
    nsim.start_daemon(config, "--port nsim0")
    nsim.run(FLAP)
    assert "edge" not in {event["timing"] for event in nsim.wait_events("link-up", 1)}
    assert nsim.json("status")["daemon"]["ethtool_series"] is False
    assert ("names another kernel" in nsim.log()) == (config != GENEROUS)


def test_closing_a_port_stays_planned(nsim):
    nsim.start_daemon(OPTED_IN, "--port nsim0")
    nsim.signal("zeroflapd", "STOP")
    nsim.run(f"{FLAP}; ip link set nsim0 down; ip link set nsim0 up; echo 1 > carrier")
    nsim.signal("zeroflapd", "CONT")
    nsim.wait_events("link-up", 2)
    assert [down.get("planned", False) for down in nsim.events("link-down")] == [False, True]


def test_dcb_does_not_reach_a_driver_that_has_detached(rig):
    rig.start_emulator("optic=dr4")
    assert "pfc-cap" in rig.run("dcb pfc show dev sim0")
    rig.tell_nic("sim0", "detach")
    status, _, complaint = rig.guest.attempt("dcb pfc show dev sim0")
    rig.tell_nic("sim0", "attach")
    assert status and "No such device" in complaint
