# SPDX-License-Identifier: GPL-2.0-or-later
"""A host that lacks a rail, or has a slow one."""
import pytest

from guest import wait_for

pytestmark = pytest.mark.slow

RAILS = ["optic=dr8"] * 3


def wait_states(rig, *expected):
    wait_for(lambda: [port["state"] for port in rig.json("status")["ports"]] == list(expected),
             f"the states {expected}")


def reload_driver(rig, cables):
    rig.stop("zfsim")
    rig.run("rmmod zfsim")
    rig.start_emulator(*cables)


def test_a_slow_rail_is_critical(rig):
    rig.start(*RAILS)
    wait_states(rig, "ok", "ok", "ok")
    rig.run("ethtool -s sim2 speed 400000; ethtool -s peer2 speed 400000")
    wait_states(rig, "ok", "ok", "critical")
    status, said = rig.guest.attempt("zfctl check")[:2]
    assert status == 1 and "sim2" in said and "400G" in said

    rig.run("ethtool -s sim2 speed 800000; ethtool -s peer2 speed 800000")
    wait_states(rig, "ok", "ok", "ok")


@pytest.mark.parametrize("running", [True, False], ids=["while-running", "while-stopped"])
def test_a_nic_that_does_not_come_back_is_critical_until_it_is_dismissed(rig, running):
    rig.start(*RAILS)
    wait_states(rig, "ok", "ok", "ok")
    if not running:
        rig.stop("zeroflapd", "TERM")
    reload_driver(rig, RAILS[:2])
    if not running:
        rig.start_daemon()
    wait_states(rig, "ok", "ok", "critical")
    status, said = rig.guest.attempt("zfctl check")[:2]
    assert status == 1 and "sim2" in said

    rig.run("zfctl restore sim2")
    wait_states(rig, "ok", "ok")
    rig.run("zfctl check")
