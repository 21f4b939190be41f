# SPDX-License-Identifier: GPL-2.0-or-later
"""One flap a second: the room that it takes, its ticket, and how long a new event waits behind
queries and trims. Run this in a network namespace. An argument gives the hours; a week by default.
"""
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from store import BUILD, call, median_ms, rfc3339
from table import percentile, table, target

MIB = 1 << 20
# Unthinned, this much all but fills a ledger of the default size.
FULL_HOURS = 16


@contextlib.contextmanager
def daemon(state, settings=""):
    """Gives the socket, and the seconds that the start took."""
    path, config, start = state.with_suffix(".sock"), state.with_suffix(".conf"), time.monotonic()
    config.write_text(f"[daemon]\n{settings}\n")
    with subprocess.Popen([BUILD / "zeroflapd", "--config", config, "--state-dir", state,
                           "--socket", path, "--port", "v0"],
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "watching" in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield path, time.monotonic() - start
        finally:
            process.terminate()


def zfctl(path, *arguments):
    return subprocess.run([BUILD / "zfctl", "--socket", path, *arguments], check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def waits_during(path, work):
    """A maintenance is answered once its records are stored, as a down is published."""
    waits = []
    with ThreadPoolExecutor() as pool:
        job = pool.submit(work)
        while not job.done():
            start = time.perf_counter()
            reply = call(path, "Maintenance", port="v0", until=rfc3339(time.time() + 2),
                         reason="a benchmark")
            waits.append(1000 * (time.perf_counter() - start))
            assert "action" in reply, reply
            time.sleep(0.05)
        job.result()
    return [len(waits), percentile(waits, 0.5), percentile(waits, 0.99), max(waits)]


def review(path):
    return call(path, "Review", port="eth0", since=rfc3339(time.time() - 8 * 86400))["ports"][0]


def long_queries(path):
    for _ in range(3):
        review(path)
        call(path, "Optics")
        zfctl(path, "ticket", "eth0")


def until_gap(path, cause):
    """The upkeep is one job, so the answer that shows its gap comes when it is over."""
    while cause not in [gap.get("why_code")
                        for gap in call(path, "Records", port="eth0", type="gap")["records"]]:
        time.sleep(0.5)


def mib_in_use(state):
    with contextlib.closing(sqlite3.connect(state / "ledger.db")) as ledger:
        pages, free = (ledger.execute(f"PRAGMA {name}_count").fetchone()[0]
                       for name in ["page", "freelist"])
    return (pages - free) * 4096 / MIB


def main(folder, hours):
    subprocess.run("ip link add v0 type veth peer name far0; ip link set far0 up;"
                   "ip link set v0 up", shell=True, check=True)
    kept, full, waits = folder / "kept", folder / "full", []
    subprocess.run([BUILD / "tests/bench/storm", kept, str(hours)], check=True)
    size = mib_in_use(kept)
    with daemon(kept) as (path, start):
        flaps = review(path)["flaps"]
        assert json.loads(zfctl(path, "ticket", "eth0", "--json"))["optic"]["flaps"] == flaps
        ticket = median_ms(lambda: zfctl(path, "ticket", "eth0"), runs=5) / 1000
        waits.append(["long queries", *waits_during(path, lambda: long_queries(path))])
    table(f"A storm of {hours} hours", ["flaps counted", "MiB", "start, s", "ticket, s"],
          [["thinned as it went", flaps, size, start, ticket]])
    target("flaps that are not counted", abs(hours * 3600 - flaps), 0)
    target("MiB of the ledger", size, 512)
    target("seconds for a ticket", ticket, 2)

    subprocess.run([BUILD / "tests/bench/storm", full, str(FULL_HOURS), "unkept"], check=True)
    size = mib_in_use(full)
    with daemon(full) as (path, start):
        waits.append([f"thinning {size:.0f} MiB",
                      *waits_during(path, lambda: until_gap(path, "thinned"))])
    with daemon(kept, "ledger_size = 4MiB") as (path, start):
        waits.append(["a trim to 4 MiB", *waits_during(path, lambda: until_gap(path, "trimmed"))])
    table("ms for which an event waits behind", ["events", "median", "99%", "longest"], waits)
    target("ms of the longest wait", max(row[-1] for row in waits), 100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 7 * 24)
