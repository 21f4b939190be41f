# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs last on the debug kernel. Every test has checked the kernel's messages already."""
import re


def leaks(rig):
    # kmemleak reports an object only when it is 5 s old and unchanged since the scan before.
    return rig.run("mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug\n"
                   "cd /sys/kernel/debug\n"
                   "echo scan > kmemleak; sleep 6; echo scan > kmemleak; cat kmemleak", timeout=600)


def test_nothing_has_leaked_and_lockdep_is_still_on(rig):
    assert leaks(rig) == ""
    assert re.search(r"debug_locks: +1\n", rig.run("cat /proc/lockdep_stats"))


def test_a_leak_from_the_slab_would_have_shown(rig, guest):
    guest.modprobe("kmemleak-test")
    rig.run("rmmod kmemleak-test")
    assert {"32", "1024", "2048"} <= set(re.findall(r"\(size (\d+)\)", leaks(rig)))
