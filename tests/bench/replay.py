# SPDX-License-Identifier: GPL-2.0-or-later
"""zfctl replay and zffleet beside jq, on a port-day of samples from more and more ports; and
zfctl replay of more and more hosts that fail at once."""
import json
import os
import statistics
import subprocess
import tempfile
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


def outage_of(hosts):
    steps = [("00:00", {"type": "port", "change": "found", "admin": "up", "link": "up"}),
             ("15:00", {"type": "link-down"}), ("18:00", {"type": "link-up"}),
             ("40:00", {"type": "sample"})]
    return "".join(json.dumps({"time": f"2026-03-01T10:{at}.{host:06}Z", "host": f"gpu{host}",
                               "port": "eth0", **keys}) + "\n"
                   for at, keys in steps for host in range(hosts))


def cpu_seconds(command, expected=0):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected
    return usage.ru_utime + usage.ru_stime


def main():
    rows = []
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        script, trace = Path(scratch, "scenario"), Path(scratch, "trace.jsonl")
        commands = [["jq", "-c", ".type", trace], [BUILD / "zfctl", "replay", trace],
                    [BUILD / "zffleet", "worst", trace]]
        for ports in [1, 8, 64, 512]:
            script.write_text(scenario(ports))
            with trace.open("w") as out:
                subprocess.run([BUILD / "zfsim", "trace", script], stdout=out, check=True)
            runs = [[cpu_seconds(command) for command in commands] for _ in range(RUNS)]
            rows.append([str(ports), *map(statistics.median, zip(*runs))])
        outages = []
        for hosts in [800, 8000, 80000]:
            trace.write_text(outage_of(hosts))
            outages.append([str(hosts), statistics.median(
                cpu_seconds(commands[1], int(hosts > 8192)) for _ in range(RUNS))])
    table("CPU seconds for an outage of so many hosts", ["zfctl replay"], outages)
    target("8,000 hosts over 800", outages[1][1] / outages[0][1], 13)
    target("Seconds to refuse 80,000", outages[2][1], 1)
    table("CPU seconds for 86,400 samples, on ports", ["jq", "zfctl replay", "zffleet worst"], rows)
    target("zfctl replay over jq, at worst", max(row[2] / row[1] for row in rows), 1)
    target("zffleet over jq, at worst", max(row[3] / row[1] for row in rows), 1)
    target("zfctl replay, 512 ports over 8", rows[-1][2] / rows[1][2], 1)
