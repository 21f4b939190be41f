# SPDX-License-Identifier: GPL-2.0-or-later
"""make bench-ethtool: what the daemon records of 100 flaps of 20 ms, from each source of edges."""
import pytest

from nsim import OPTED_IN, hundred_flaps, netdevsim
from rig import GENEROUS, total


@pytest.mark.parametrize("source", ["rtnetlink", "the series, unreported", "the series, reported",
                                    "zeroflap.ko"])
def test_what_is_recorded(rig, guest, source):
    if source == "zeroflap.ko":
        rig.load_module()
    guest.modprobe("dummy")
    with netdevsim(guest):
        # dummy stands for a driver that has not been taught to report its downs.
        rig.run("ip link add plain0 up type dummy")
        is_plain = "unreported" in source
        rig.start_daemon(OPTED_IN if "series" in source else GENEROUS,
                         "--port plain0" if is_plain else "--port nsim0")
        hundred_flaps(rig, *["/sys/class/net/plain0/carrier"] * is_plain)
        ups, downs = rig.wait_events("link-up", 100), rig.events("link-down")
        timed = [event for event in downs if event["timing"] == "edge"]
        lengths = [event for event in ups if event["timing"] == "edge" and "down_ms" in event]
        snapshots = rig.events("snapshot")
        print(f"\n{source}: {total(downs)} counted, {len(timed)} downs timed, {len(lengths)} "
              f"outages timed, {sum('reason' in each for each in snapshots)} of {len(snapshots)} "
              "snapshots with a reason")
        rig.run("rmmod dummy")
    assert total(downs) == 100
