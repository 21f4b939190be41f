# SPDX-License-Identifier: GPL-2.0-or-later
"""What watching 8 ports at 1 Hz costs, beside ethtool -m and node_exporter."""
import re
import time

import machine
import peers
from guest import in_guest, wait_for
from rig import GENEROUS
from table import table, target

PORTS = 8
# Long enough for each port to seal a block, and for the files to be synced.
SECONDS = 65
RUNS = 40
SCRAPE = "busybox wget -q -O /dev/null http://127.0.0.1:9100/metrics"


def watch(rig, optic):
    """The daemon's CPU and the module's bytes for one sample, and the daemon's peak memory."""
    rig.start(*[f"optic={optic}"] * PORTS, config=GENEROUS)
    wait_for(lambda: machine.samples_taken(rig, f"sim{PORTS - 1}") > 5, "samples")

    def counters():
        stats = rig.stats("sim0")
        return machine.cpu_ms(rig, "zeroflapd"), stats["bytes_read"], stats["reads"]["11"]

    before = counters()
    time.sleep(SECONDS)
    cpu, size, samples = [after - first for after, first in zip(counters(), before)]
    memory = machine.memory_mib(rig, "zeroflapd")
    rig.stop("zeroflapd")
    return cpu / samples / PORTS, size / samples, memory


def ethtool(rig):
    """One run, from the times that the shell gives for its children."""
    rig.run("ethtool -m sim0")
    before = rig.stats("sim0")["bytes_read"]
    times = rig.run(f"n=0; while [ $((n += 1)) -le {RUNS} ]; do ethtool -m sim0 > /dev/null; done\n"
                    "times").splitlines()[1]
    seconds = sum(60 * int(minutes) + float(rest)
                  for minutes, rest in re.findall(r"(\d+)m([\d.]+)s", times))
    return 1000 * seconds / RUNS, (rig.stats("sim0")["bytes_read"] - before) / RUNS


def node_exporter(rig):
    """With its default collectors: its CPU for one scrape, and its peak memory."""
    root = in_guest(peers.unpack("prometheus-node-exporter"))
    machine.start(rig, "exporter",
                  f"{root}/usr/bin/prometheus-node-exporter --web.listen-address=127.0.0.1:9100")
    wait_for(lambda: rig.guest.attempt(SCRAPE)[0] == 0, "node_exporter")
    rig.run(f"{SCRAPE}; {SCRAPE}")
    before = machine.cpu_ms(rig, "exporter")
    rig.run(f"for n in $(seq {RUNS}); do sleep 1 & {SCRAPE}; wait; done", timeout=600)
    return (machine.cpu_ms(rig, "exporter") - before) / RUNS, machine.memory_mib(rig, "exporter")


def main():
    with machine.booted() as rig:
        vdm_cpu, vdm_size, memory = watch(rig, "dr8")
        exporter_cpu, exporter_memory = node_exporter(rig)
        rig.reset()
        cpu, size, _ = watch(rig, "plain")
        ethtool_cpu, ethtool_size = ethtool(rig)
        rig.reset()

        table("One sample", ["CPU ms", "bytes read"],
              [["ethtool -m", ethtool_cpu, ethtool_size], ["zeroflapd", cpu, size],
               ["zeroflapd, with VDM too", vdm_cpu, vdm_size]])
        target("CPU over ethtool's", cpu / ethtool_cpu, 0.1)
        target("bytes over ethtool's", size / ethtool_size, 0.5)
        table(f"{PORTS} ports at 1 Hz", ["CPU ms a second", "peak resident MiB"],
              [["node_exporter", exporter_cpu, exporter_memory],
               ["zeroflapd", vdm_cpu * PORTS, memory]])
        target("CPU over node_exporter's", vdm_cpu * PORTS / exporter_cpu, 0.5)
        target("memory over node_exporter's", memory / exporter_memory, 0.5)
        target("memory, MiB", memory, 10)
