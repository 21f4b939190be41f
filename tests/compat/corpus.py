# SPDX-License-Identifier: GPL-2.0-or-later
"""The input that two builds are compared on, and the commands that are run on it."""
import itertools
import json
import random
import subprocess
from typing import NamedTuple

from histories import Host, configuration, stamp

CAUSES = ["dirty-connector", "fiber-damage", "fiber-cut", "reflections", "laser-wear",
          "laser-damage", "overheating", "firmware-fault", "removal", "host-lanes", "supply",
          "nic-reset", "far-laser", "far-shutdown", "far-restart"]
OF_LANES = {"dirty-connector", "reflections", "laser-wear", "laser-damage", "host-lanes",
            "far-laser"}
HOSTS_IN_A_FLEET = 6


class Case(NamedTuple):
    """`command` runs in the corpus's folder, and begins with the name of one of our programs."""
    name: str
    command: list
    stdin: str = ""


def scenario(number, cause, gradual, far, optic):
    rng = random.Random(number)
    interval = rng.choice([1, 5, 15, 30, 60] if not gradual else [10, 30, 60, 600])
    lanes = f"lane={rng.randint(1, 3)} lanes={rng.choice([1, 1, 2])}" if cause in OF_LANES else ""
    course = f"over={50 * interval}s" if gradual else f"for={rng.choice([2, 10, 40]) * interval}s"
    return f"""cable eth0 sw0 optic={optic}
cable eth1 sw1 optic=plain
seed {number}
wander {rng.choice([0, 0.2])}
far {"yes" if far else "no"}
start {stamp(0)}
duration {110 * interval}s
interval {interval}s
at {40 * interval}s fail eth0 cause={cause} {lanes} severity={rng.choice([0.8, 1, 1.1])} {course}
"""


def write_traces(folder, programs, every):
    kinds = itertools.product(CAUSES, [False, True], [False, True], ["dr4", "dr8", "dr16"])
    for number, (cause, gradual, far, optic) in list(enumerate(kinds))[::every]:
        name = f"{cause}-{'gradual' if gradual else 'sudden'}-{'far' if far else 'near'}-{optic}"
        (folder / f"{name}.scenario").write_text(scenario(number, cause, gradual, far, optic))
        with open(folder / f"{name}.jsonl", "wb") as trace:
            subprocess.run([programs["zfsim"], "trace", f"{name}.scenario"], cwd=folder,
                           stdout=trace, check=True)
        config = ["--config", "enforce.conf"] if number % 5 == 0 else []
        yield Case(f"replay/{name}", ["zfctl", "replay", "--json", f"{name}.jsonl", *config])


def write_host(folder, programs, number):
    """The old engine plays the history once, so that its ledger has outcomes with the right ids."""
    host = Host(number)
    name, rng = host.name, random.Random(f"configuration {number}")
    configs = [f"{name}.conf", f"{name}-other.conf"]
    for config, enforcing in zip(configs, [0.75, 0.5]):
        mode = "enforce" if rng.random() < enforcing else "observe"
        (folder / config).write_text(configuration(rng, mode))
    history = "".join(json.dumps(record) + "\n" for record in host.play())
    (folder / f"{name}.history").write_text(history)
    played = subprocess.run([programs["engine_driver"], "samples", name, *configs], cwd=folder,
                            input=history, stdout=subprocess.PIPE, text=True, check=True).stdout
    (folder / f"{name}.jsonl").write_text("".join(
        line for line in played.splitlines(True) if '"type":"x-' not in line))

    replay = ["zfctl", "replay", "--json", f"{name}.jsonl"]
    yield Case(f"restart/{name}", ["engine_driver", "events", name, *configs], f"{name}.history")
    yield Case(f"replay/{name}", [*replay, "--config", configs[0]])
    if number % 3 == 0:
        yield Case(f"replay/{name}-other", [*replay, "--config", configs[1]])
    if number % 6 == 1:
        yield Case(f"replay/{name}-built-in", replay)


def write_fleet(folder, programs, numbers):
    """Half of the fleets are asked about their ledgers, and half about replays of them."""
    hosts, rng = [f"gpu{number:03}" for number in numbers], random.Random(numbers[0])
    files = [f"{host}.jsonl" for host in hosts]
    if numbers[0] // HOSTS_IN_A_FLEET % 2:
        files = [f"{host}.replayed" for host in hosts]
        for host in hosts:
            with open(folder / f"{host}.replayed", "wb") as replayed:
                subprocess.run([programs["zfctl"], "replay", "--json", f"{host}.jsonl", "--config",
                                f"{host}.conf"], cwd=folder, stdout=replayed, check=True)

    def ask(name, *arguments):
        return Case(f"fleet/{hosts[0]}-{name}", ["zffleet", *arguments, "--json"])

    def span(lengths):
        since = rng.randrange(300, 2400)
        return ["--since", stamp(since), "--until", stamp(since + rng.choice(lengths))]

    yield ask("worst", "worst", "--top", "0", "--spares", "2", *files)
    yield ask("report", "report", *files)
    yield ask("why", "why", *span([600, 86400]), *files)
    yield ask("optic", "optic", Host(numbers[0]).ports[0].module.get("serial", "SN0000"), *files)
    for host, file in zip(hosts, files):
        yield ask(f"why-{host}", "why", "--hosts", host, *span([20, 120, 600]), file)


def write(folder, programs, hosts):
    """Fills the folder with the old build's `programs`. Returns the cases."""
    (folder / "enforce.conf").write_text("[daemon]\nmode = enforce\nstartup_grace = 0s\n")
    cases = list(write_traces(folder, programs, max(180 // hosts, 1)))
    for number in range(hosts):
        cases += write_host(folder, programs, number)
    for first in range(0, min(hosts, 120) - HOSTS_IN_A_FLEET + 1, HOSTS_IN_A_FLEET):
        cases += write_fleet(folder, programs, range(first, first + HOSTS_IN_A_FLEET))
    return cases
