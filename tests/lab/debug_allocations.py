# SPDX-License-Identifier: GPL-2.0-or-later
"""Allocations fail, but only those that are made on behalf of a module."""
import itertools
import json

import pytest

from stress_module import AMPLE_KIB, MALFORMED, load_both, port_ids, storm

FAILSLAB = "/sys/kernel/debug/failslab"
ALL_MODULES = (0xffffffffa0000000, 0xffffffffff000000)
PLENTY = 1000000


def configure(rig, **settings):
    rig.run("\n".join(f"echo {value} > {FAILSLAB}/{name.replace('_', '-')}"
                      for name, value in settings.items()))


def failures(rig):
    return PLENTY - int(rig.run(f"cat {FAILSLAB}/times"), 0)


@pytest.fixture(autouse=True)
def failslab(rig):
    rig.run("mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug")
    configure(rig, verbose=0, ignore_gfp_wait="N", times=PLENTY, stacktrace_depth=32,
              require_start=ALL_MODULES[0], require_end=ALL_MODULES[1])
    yield
    configure(rig, probability=0, interval=1)


def fail_each_allocation(rig, command):
    """Run it with its first allocation failing, then its second, until it makes no more."""
    for nth in itertools.count(1):
        before = failures(rig)
        outcome = rig.guest.attempt(f"echo {nth} > /proc/self/fail-nth; exec {command}")
        if failures(rig) == before:
            return
        yield outcome


def test_loading_fails_cleanly_or_says_what_it_does_not_watch(rig):
    rig.start_emulator("")
    refused = unwatched = 0
    for status, _, error in fail_each_allocation(rig, "insmod /run/zeroflap.ko"):
        if status:
            assert "Cannot allocate memory" in error
            refused += 1
        else:
            unwatched += len({"sim0", "peer0"} - set(port_ids(rig)))
            rig.run("rmmod zeroflap")
    assert refused >= 3
    assert rig.run("dmesg").count("zeroflap: out of memory, not watching") == unwatched >= 2


def test_requests_fail_cleanly(rig):
    rig.start_emulator("driver=full")
    rig.load_module()
    answers = set()
    for _, output, _ in fail_each_allocation(rig, f"{MALFORMED} {port_ids(rig)['sim0']} 1"):
        answers |= set(json.loads(output))
    assert answers == {"ok", "ENOMEM"}


def test_an_event_that_cannot_be_sent_is_an_overrun_and_is_replayed(rig):
    load_both(rig)
    storm(rig, f"4 40 0 {AMPLE_KIB}")
    configure(rig, interval=7, probability=100)
    result = storm(rig, f"4 2000 1000 {AMPLE_KIB}")
    assert failures(rig) > 0 and result["overruns"] > 0
    assert result["lost"] == 0
