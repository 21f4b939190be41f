# SPDX-License-Identifier: GPL-2.0-or-later
"""The guest in which the benchmarks run, and what its processes cost."""
import contextlib
import os

from guest import BUILD, Guest, in_guest
from rig import Rig


@contextlib.contextmanager
def booted():
    series = os.environ.get("ZEROFLAP_KERNEL", "6.12")
    print(f"Linux {series} in QEMU under software emulation, where only ratios mean anything.")
    guest = Guest(series)
    try:
        # QEMU translates code anew at each new address, which would count against any program
        # that is started for each reading.
        guest.run("echo 0 > /proc/sys/kernel/randomize_va_space; ip link set lo up\n"
                  f"cp {in_guest(BUILD / 'tests/bench/stamp')} /run/bin")
        yield Rig(guest)
    finally:
        guest.stop()


def start(rig, name, command):
    """Its output is in /tmp/NAME.log, and rig.stop(NAME) ends it."""
    rig.run(f"{command} > /tmp/{name}.log 2>&1 & echo $! > /tmp/{name}.pid")


def cpu_ms(rig, name):
    """In user and kernel mode, of all its threads."""
    threads = rig.run(f"cat /proc/$(cat /tmp/{name}.pid)/task/*/schedstat").splitlines()
    return sum(int(thread.split()[0]) for thread in threads) / 1e6


def memory_mib(rig, name, key="VmHWM"):
    return int(rig.run(f"grep {key}: /proc/$(cat /tmp/{name}.pid)/status").split()[1]) / 1024


def samples_taken(rig, port="sim0"):
    """Every sample of a CMIS module reads page 11h once."""
    return rig.stats(port)["reads"].get("11", 0)
