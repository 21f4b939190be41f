# SPDX-License-Identifier: GPL-2.0-or-later
"""zfctl inspect on what zeroflap-collect prints for more and more hosts, through clush."""
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from guest import BUILD
from replay import cpu_seconds
from table import table, target

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
import printed  # noqa: E402

RUNS = 3
BAD_EVERY = 50


def write(path, hosts):
    """Ten hosts answer at a time, so their lines are mixed."""
    forms = [printed.collected("HOST", **odd).splitlines(keepends=True)
             for odd in [{}, {"eth2": {"rx": printed.WEAK}}]]
    with path.open("w") as out:
        for first in range(0, hosts, 10):
            ten = [[f"gpu{n}: {line.replace('HOST', f'gpu{n}')}"
                    for line in forms[not n % BAD_EVERY]]
                   for n in range(first, first + 10)]
            out.writelines(line for lines in zip(*ten) for line in lines)


def main():
    sizes = [1000, 10000]
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        paths = [Path(scratch, f"{hosts}.txt") for hosts in sizes]
        commands = [[BUILD / "zfctl", "inspect", path] for path in paths]
        for hosts, path, command in zip(sizes, paths, commands):
            write(path, hosts)
            said = json.loads(subprocess.run([*command, "--json"], capture_output=True).stdout)
            states = [port["state"] for port in said["ports"]]
            assert states == ["warning"] * (hosts // BAD_EVERY) + ["ok"] * (
                8 * hosts - hosts // BAD_EVERY) and not said["warnings"]
        # In turns, since the speed of a virtual machine drifts.
        runs = [list(map(cpu_seconds, commands)) for _ in range(RUNS)]
        rows = [[str(hosts), path.stat().st_size / 2 ** 20, statistics.median(seconds)]
                for hosts, path, seconds in zip(sizes, paths, zip(*runs))]
    table("zfctl inspect of so many hosts with 8 ports", ["MiB of text", "CPU seconds"], rows)
    target("Seconds for 1,000 hosts", rows[0][2], 5)
    target("10,000 hosts over 1,000", rows[1][2] / rows[0][2], 12)
