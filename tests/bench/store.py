# SPDX-License-Identifier: GPL-2.0-or-later
"""A month of one port: how much room it takes, and how soon a plot of it comes back."""
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


def timed(command, runs):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    return f"median {1000 * statistics.median(seconds):.0f} ms, worst {1000 * max(seconds):.0f} ms"


def main(scenario, folder):
    start = time.perf_counter()
    with subprocess.Popen([BUILD / "zfsim", "trace", scenario], stdout=subprocess.PIPE) as trace:
        subprocess.run([BUILD / "tests/bench/fill", folder / "state"], stdin=trace.stdout,
                       check=True)
    print(f"filled in {time.perf_counter() - start:.0f} s")

    zfctl = [BUILD / "zfctl", "--socket", folder / "socket"]
    with subprocess.Popen(
            ["unshare", "--map-root-user", "--net", BUILD / "zeroflapd", "--config", "/dev/null",
             "--state-dir", folder / "state", "--socket", folder / "socket", "--port", "none"],
            stderr=subprocess.PIPE, text=True) as daemon:
        try:
            next(line for line in daemon.stderr if "watching" in line)
            for span in ["1h", "24h", "30d"]:
                print(f"plot of Rx power over {span}:",
                      timed(zfctl + ["history", "eth0", "rx_power", "--since", f"-{span}"], 21))
        finally:
            daemon.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        main(sys.argv[1], Path(scratch))
