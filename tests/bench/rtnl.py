# SPDX-License-Identifier: GPL-2.0-or-later
"""What 8 ports of mlx5 cost their firmware, and the host's rtnl lock, under the default budget."""
import re
import time

import machine
from rig import NO_GRACE
from table import percentile, table, target

PORTS = 8
# Three times the interval at which "ethtool -S" is asked of a healthy port.
SECONDS = 36
TRACING = "/sys/kernel/tracing"
# CMIS lets a module stretch the clock by 0.5 ms a read, and be busy for 10 ms after a page change.
# Each case has the microseconds of a firmware command, and the optics' bus.
CASES = {"no delay": (0, ""), "0.5 ms a read": (500, "khz=400 delay=0.5ms"),
         "10 ms a read": (500, "khz=400 delay=10ms")}
ETHTOOL = ("for n in 1 2 3 4 5; do sleep 1 &\n"
           + "".join(f"ethtool -m sim{n} > /dev/null\n" for n in range(PORTS)) + "wait; done")


def rtnl_holds_ms(rig, script):
    """Every hold of the lock while the script runs, by anybody, and for how many seconds."""
    rig.run(f"cd {TRACING}; echo > trace; echo 1 > tracing_on")
    start = time.monotonic()
    rig.run(script, timeout=600)
    seconds = time.monotonic() - start
    trace = rig.run(f"cd {TRACING}; echo 0 > tracing_on; cat trace")
    taken, holds = {}, []
    for task, at, what in re.findall(r"-(\d+) +\[\d+\] \S+ +([\d.]+): (taken|freed):", trace):
        if what == "taken":
            taken[task] = float(at)
        elif task in taken:
            holds.append(1000 * (float(at) - taken.pop(task)))
    return holds, seconds


def counts(rig, port):
    return (float(rig.run("cut -d' ' -f1 /proc/uptime")), rig.nic(port)["commands"],
            machine.samples_taken(rig, port))


def measure(rig, script):
    """The longest hold, the lock's share of the time, and then for sim0 and for sim1 the firmware
    commands a second and the seconds between reads of the optic."""
    before = {port: counts(rig, port) for port in ["sim0", "sim1"]}
    holds, seconds = rtnl_holds_ms(rig, script)
    row = [max(holds), percentile(holds, 0.99), sum(holds) / seconds / 10]
    for port, first in before.items():
        span, commands, reads = [now - then for now, then in zip(counts(rig, port), first)]
        row += [commands / span, span / max(reads, 1)]
    return row


def watch(rig, command_us, bus):
    rig.start_emulator(*["optic=dr8"] * PORTS)
    rig.load_module()
    rig.run(f"echo {command_us} > /sys/module/zfsim/parameters/command_us\n"
            f"zfsim fault 'sim*' {bus}")
    rows = {"ethtool -m": measure(rig, ETHTOOL)}
    rig.start_daemon(NO_GRACE)
    for number in range(PORTS):
        rig.wait_show(f"sim{number}")
    time.sleep(10)
    rows["all healthy"] = measure(rig, f"sleep {SECONDS}")
    rig.flap("sim1")
    time.sleep(5)
    rows["sim1 suspect"] = measure(rig, f"sleep {SECONDS}")
    rig.reset()
    return rows


def main():
    with machine.booted() as rig:
        # The probes stay armed: QEMU can crash a guest that patches code while it runs it.
        rig.run(f"mount -t tracefs none {TRACING}; cd {TRACING}; echo mono > trace_clock\n"
                "printf 'r:taken rtnl_lock\\np:freed __rtnl_unlock\\n' > kprobe_events\n"
                "echo 1 > events/kprobes/enable")
        rows = {f"{label}, {reader}": row for label, case in CASES.items()
                for reader, row in watch(rig, *case).items()}
    table(f"{PORTS} ports", ["longest hold ms", "p99", "% of the time", "sim0: commands/s",
                             "s between reads", "sim1: commands/s", "s between reads"],
          [[label, *row] for label, row in rows.items()])
    ours = [row for label, row in rows.items() if "ethtool" not in label]
    target("rtnl held, % of the time", max(row[2] for row in ours), 5)
    target("a healthy port's commands a second", max(row[3] for row in ours), 10)
    target("seconds between a suspect's reads", rows["0.5 ms a read, sim1 suspect"][6], 1.05)
