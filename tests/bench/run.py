# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the benchmarks that are named. Documentation/performance.rst has their methods."""
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "lab"))
import flaps  # noqa: E402
import inspect_hosts  # noqa: E402
import jobs  # noqa: E402
import peers  # noqa: E402
import ports  # noqa: E402
import replay  # noqa: E402
import rtnl  # noqa: E402
import sampling  # noqa: E402
from guest import BUILD  # noqa: E402


def program(*command):
    return lambda: subprocess.run(command, check=True)


def store():
    """Prometheus listens on TCP, so it gets a network of its own."""
    subprocess.run(["unshare", "--map-root-user", "--net", sys.executable, "-uB", HERE / "store.py",
                    peers.unpack("prometheus")], check=True)


BENCHMARKS = {
    "flaps": flaps.main, "sampling": sampling.main, "ports": ports.main, "store": store,
    "rtnl": rtnl.main, "inspect": inspect_hosts.main, "jobs": jobs.main, "logs": jobs.speed,
    "storm": program("unshare", "--map-root-user", "--net", sys.executable, "-uB",
                     HERE / "storm.py"),
    "replay": replay.main, "verdicts": program(BUILD / "tests/bench/verdicts"),
    "fleet": program(sys.executable, "-uB", HERE / "fleet.py"),
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark is called {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
failed = []
for name in sys.argv[1:]:
    print(f"\n=== {name} (load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)")
    try:
        BENCHMARKS[name]()
    except subprocess.CalledProcessError as error:
        print(error, file=sys.stderr)
        failed.append(name)
if failed:
    sys.exit(f"\nFailed: {', '.join(failed)}")
