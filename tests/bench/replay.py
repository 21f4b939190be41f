# SPDX-License-Identifier: GPL-2.0-or-later
"""zfctl replay on a port-day of samples, which are shared out among more and more ports."""
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from guest import BUILD
from table import table, target

RUNS = 3


def scenario(ports):
    seconds = 86400 // ports
    return "".join([f"duration {seconds}s\n",
                    *[f"cable eth{n} sw{n} optic=dr8\n" for n in range(ports)],
                    f"at {seconds * 5 // 6}s loss eth0 lane=3 db=4 over={seconds // 12}s\n",
                    f"at {seconds * 23 // 24}s flap eth0 lane=3 count=3\n"])


def replay(path):
    start = time.perf_counter()
    child = subprocess.Popen([BUILD / "zfctl", "replay", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main():
    rows = []
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        script, trace = Path(scratch, "scenario"), Path(scratch, "trace.jsonl")
        for ports in [1, 8, 64, 512]:
            script.write_text(scenario(ports))
            with trace.open("w") as out:
                subprocess.run([BUILD / "zfsim", "trace", script], stdout=out, check=True)
            runs = [replay(trace) for _ in range(RUNS)]
            rows.append([str(ports), *map(statistics.median, zip(*runs))])
    table("86,400 samples, on ports", ["seconds", "CPU seconds"], rows)
    target("a port-day, s", rows[0][1], 5)
    target("CPU, 512 ports over 8", rows[-1][2] / rows[1][2], 1)
