# SPDX-License-Identifier: GPL-2.0-or-later
"""A month of a fleet with all that a summary could get wrong, and questions about it."""
import json
import random

import simulation
import verdict_cases
from random_history import END, History
from simulation import DAY, HOUR, VERDICTS, Link, span, stamp

SWITCH_DOWN = 8 * DAY + 100


def troubles(links):
    """`links` has 8 for each host."""
    def of(host, number):
        return links[8 * (host - 1) + number]

    # A switch whose hosts are on all shards. One link stays down for days after the others.
    for host in range(1, 10):
        of(host, 7).flap(SWITCH_DOWN + host / 2, 3 * DAY if host == 4 else 120)
    for number in 0, 1:
        of(5, number).episode(9 * DAY + number / 2)
    # An optic takes its fault to another shard, and one moves to a link that is new.
    for day in range(4, 9):
        of(1, 1).episode(day * DAY + HOUR, 3, verdict=VERDICTS[1])
    of(1, 1).swap(11 * DAY, "it's \\ \"odd\"\t\N{EN DASH}")
    of(2, 1).swap(12 * DAY, "S-gpu0001-1")
    of(3, 2).episode(5 * DAY, 2, verdict=VERDICTS[1])
    of(3, 2).swap(6 * DAY, "spare")
    late = Link("gpu0013", 0)
    late.module["serial"] = "S-gpu0003-2"
    late.found(20 * DAY)
    late.sample(30 * DAY)
    of(3, 3).case(13 * DAY, {"receiver": 1}, [("replace-optic", "failed", 0.8),
                                              ("clean", "cured", 0.4)])
    of(3, 3).swap(13 * DAY + HOUR, "in-vain")
    # New firmware, and on one link the old one again.
    for link, versions in [(of(6, 0), ["3.0"]), (of(6, 1), ["3.0", "3.1"]),
                           (of(6, 2), ["3.0", of(6, 2).module["firmware"]])]:
        for day, version in enumerate(versions, 14):
            link.add(day * DAY, "port", change="optic", link="up", admin="up",
                     module=link.module | {"firmware": version})
    of(7, 0).add(16 * DAY, "health", state="warning", reasons=["Rx power is low"])
    of(7, 1).add(17 * DAY, "command", command="maintenance", until=stamp(19 * DAY))
    of(7, 2).add(18 * DAY, "link-down", planned=True)
    of(7, 3).add(18 * DAY, "link-down", planned=True)
    of(7, 3).add(18 * DAY + 1, "port", change="admin", link="down", admin="down")
    of(7, 4).flap(2 * DAY)
    of(7, 4).add(25 * DAY, "command", command="maintenance", since=stamp(2 * DAY - 60),
                 until=stamp(2 * DAY + 60))
    for second, lost in (0, 0), (10, 5), (20, 9):
        of(8, 0).sample(19 * DAY + second, lost)
    # A NIC goes missing, one goes to another namespace, and a host is retired.
    for link, why in (of(9, 0), "missing"), (of(9, 1), "elsewhere"):
        link.records = [record for record in link.records if record["time"] < stamp(21 * DAY)]
        link.add(21 * DAY, "port", change="removed", link="absent", **{why: True})
    of(9, 0).add(21 * DAY + 60, "health", state="critical", missing=True, reasons=["missing"])
    for number in range(8):
        link = of(10, number)
        link.records = [record for record in link.records if record["time"] < stamp(22 * DAY)]
        link.add(22 * DAY, "link-down", planned=True)
    return [late]


def with_jobs(links):
    """Job 1 dies of a flap on day 23, and job 2 rides one out."""
    for number, start, end in (1, 22.5 * DAY, 23 * DAY + 600), (2, 24 * DAY, 26 * DAY):
        jobs = [{"scheduler": "slurm", "id": str(number)}]
        for link in links[:32]:
            link.add(start, "jobs", jobs=jobs)
            link.add(end, "jobs", jobs=[])
        links[4].episode(start + 0.5 * DAY, jobs=jobs)


def records():
    links = simulation.fleet(12, seed=3, reboots=2)
    for index, link in enumerate(links):
        link.sample(300)
        link.baseline(600, tx_dbm=-2.5 if index == 90 else 1.5 + index % 5 / 10)
        if link.host in ("gpu0011", "gpu0012") and link.number < 6:
            link.module = link.module | {"part": "BAD"}
            link.add(900, "port", change="optic", link="up", admin="up", module=link.module)
            for day in range(link.number and 3):
                link.episode((1 + 9 * day) * DAY + index * 1000)
    with_jobs(links)
    links += troubles(links) + [History(seed) for seed in range(12)] + verdict_cases.links()
    return list(map(json.loads, simulation.lines(links).splitlines()))


def questions(seed, count):
    """Spans of any length, that begin and end at times when something happens, or just beside."""
    chance = random.Random(seed)
    moments = [day * DAY + second for day in (2, 3, 8, 9, 10, 14, 15, 18, 19, 21, 22, 23, 29)
               for second in (-HOUR, -2, 303, 4 * HOUR)]
    for _ in range(count):
        early = chance.random() < 0.3
        since = chance.randrange(END) if early else chance.choice(moments)
        period = span(since, since + chance.choice([30, 600] if early else [60, HOUR, 5 * DAY]))
        yield "why", *period, *chance.choice([(), ("--hosts", "gpu[0001-0009],host[0-5],x")])
        yield "report", *period


USUAL = [("report",), ("worst", "--top", 0, "--spares", 3), ("learn",),
         ("why", *span(10 * DAY, 10.5 * DAY)), ("why", "--since", stamp(29 * DAY), "--until",
                                                stamp(31 * DAY)),
         ("optic", "s-gpu0001-1"), ("optic", "S-gpu0003-2"), ("optic", "S-gpu0012-2"),
         ("plan", "mtbf", "--gpus", 8, "--lanes-per-gpu", 4), ("plan", "timeout")]
