# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs last on the debug kernel. Every test has checked the kernel's messages already."""
import re


def test_nothing_has_leaked_and_lockdep_is_still_on(rig):
    # kmemleak reports an object only when it is 5 s old and unchanged since the scan before.
    leaks = rig.run("mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug\n"
                    "cd /sys/kernel/debug\n"
                    "echo scan > kmemleak; sleep 6; echo scan > kmemleak; cat kmemleak",
                    timeout=600)
    assert not leaks, leaks
    assert re.search(r"debug_locks: +1\n", rig.run("cat /proc/lockdep_stats"))
