# SPDX-License-Identifier: GPL-2.0-or-later
"""How the daemon's cost grows with the number of ports, at the same samples a second."""
import time

import machine
from guest import wait_for
from rig import GENEROUS
from table import table, target

SAMPLES_A_SECOND = 32
SECONDS = 32


def measure(rig, count):
    rig.start_emulator(*["optic=dr8"] * count)
    rig.load_module()
    rig.start_daemon(GENEROUS + f"sample_interval = {1000 * count // SAMPLES_A_SECOND}ms\n")
    last = f"sim{count - 1}"
    wait_for(lambda: machine.samples_taken(rig, last) > 2, "samples", 600)

    def after_a_round():
        known = machine.samples_taken(rig, last)
        while (samples := machine.samples_taken(rig, last)) == known:
            time.sleep(0.5)
        return machine.cpu_ms(rig, "zeroflapd"), samples

    before = after_a_round()
    time.sleep(SECONDS - 5)
    cpu, rounds = [after - first for after, first in zip(after_a_round(), before)]
    memory = machine.memory_mib(rig, "zeroflapd")

    before = machine.cpu_ms(rig, "zeroflapd")
    rig.run("for n in 1 2 3 4 5; do zfctl status; done > /dev/null", timeout=600)
    return [str(count), cpu / rounds / count, memory, memory / count,
            (machine.cpu_ms(rig, "zeroflapd") - before) / 5 / count]


def main():
    rows = []
    for count in [8, 64, 512]:
        with machine.booted() as rig:
            rows.append(measure(rig, count))
    table("Ports", ["CPU ms a sample", "peak MiB", "MiB a port", "status: CPU ms a port"], rows)
    for column, what in [(1, "CPU a sample"), (3, "memory a port"), (4, "status, CPU a port")]:
        target(f"{what}, 512 ports over 8", rows[-1][column] / rows[0][column], 1)
