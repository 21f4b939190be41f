# SPDX-License-Identifier: GPL-2.0-or-later
"""A month of a small fleet, with one of everything that zffleet reasons about."""
from simulation import DAY, HOUR, VERDICTS, Link, lines, span, stamp

HOSTS = ["gpu002", "gpu003", "gpu004", "gpu005", "gpu006", "gpu007"]


def split(link, time):
    """Into two children, of which one flaps, and back a day later."""
    parent = link.records[0]["port_id"]
    link.add(time, "link-down", timing="edge", planned=True)
    link.add(time + 1, "port", change="removed", link="absent", module={})
    for child in range(2):
        about = {"child": child, "parent": parent, "split": 2}
        link.add(time + 2 + child, "port", change="found", link="up", admin="up", **about,
                 media_lanes=[2 * child + 1, 2 * child + 2], module=link.module)
        link.add(time + DAY + child, "port", change="removed", link="absent", module={}, **about)
    link.flap(time + HOUR, child=1)
    link.found(time + DAY + 5)


def maintain(link, time, since, until):
    link.add(time, "command", command="maintenance", id=f"{time:.0f}", uid=0, since=stamp(since),
             until=stamp(until), reason="cleaning")


def records(start):
    """The month begins `start` seconds into the simulation's time."""
    def day(number):
        return start + number * DAY

    hosts = [[Link(host, number, f"leaf{number}", firmware="2.9" if number > 8 else "2.7")
              for number in range(12)] for host in HOSTS]
    for index, links in enumerate(hosts):
        for link in links:
            link.found(start)
            link.baseline(start + 600, tx_dbm=-2.5 if (index, link.number) == (2, 5) else 1.5)
        links[0].flap(day(1) + index / 10, 100)
        for link in links[9:]:
            link.episode(day(link.number + 3 * index) + HOUR, 1 + index, verdict=VERDICTS[1])
    first, second, third, fourth, fifth, sixth = hosts

    # An optic takes its fault along to another host.
    for number in range(10, 15):
        first[1].episode(day(number), 4, verdict=VERDICTS[1])
    first[1].swap(day(15), "spare \\ \"1\" \N{MICRO SIGN}")
    second[1].swap(day(16), "S-gpu002-1")
    second[1].episode(day(17), 2, verdict=VERDICTS[1])
    second[1].module = second[1].module | {"firmware": "3.0"}
    second[1].add(day(18), "port", change="optic", link="up", admin="up", module=second[1].module)

    # A job dies of a flap, a good optic is swapped in vain, and a link is congested.
    jobs = [{"scheduler": "slurm", "id": "48213", "uid": 1000}]
    for link in first[3:5] + second[3:5]:
        link.add(day(4), "jobs", jobs=jobs)
        link.add(day(5) + 300, "jobs", jobs=[])
    first[3].episode(day(5), length=41, jobs=jobs)
    third[3].case(day(6), {"receiver": 0.6, "dirty-connector": 0.4},
                  [("replace-optic", "failed", 0.6), ("clean", "cured", 0.8)])
    third[3].swap(day(6) + HOUR - 300, "in-vain")
    for second_of_it in range(0, HOUR, 60):
        fourth[3].add(day(7) + second_of_it, "sample",
                      metrics={"pfc_tx_pauses": 70000 * second_of_it})

    maintain(first[2], day(2), day(2), day(2) + HOUR)
    first[2].flap(day(2) + 600, 30)
    second[2].flap(day(2) + 700)
    maintain(second[2], day(2) + HOUR, day(2), day(2) + 1800)
    third[2].flap(day(2) + 800, 1, planned=True)
    fourth[2].add(day(2) + 900, "link-down", timing="edge", provisional=True)
    fourth[2].add(day(2) + 900.1, "reconfigure", what="mtu", count=1)
    fourth[2].add(day(2) + 901, "link-up", timing="edge", planned=True)

    for offset in range(-300, 300, 20):
        first[1].sample(day(14) + offset)
        third[1].sample(day(20) + offset, lost=min(max(offset, 0), 100))
    third[1].episode(day(20) + 200, verdict=VERDICTS[2])
    for offset in range(-200, 300, 20):
        sixth[1].sample(day(20) + offset, lost=min(max(offset, 0), 40))
    fourth[1].add(day(22) + HOUR, "gap", since=stamp(day(22)), why="the disk could not keep up")
    for link in fifth:
        link.reboot(day(22) + 600)
    split(sixth[2], day(24))
    for link in sixth[:2]:
        link.episode(day(26) + link.number / 10)
    fourth[2].add(day(27), "link-down", timing="counter", count=3, since=stamp(day(27) - 5))
    fourth[2].add(day(27) + 0.1, "link-up", timing="counter", count=3, since=stamp(day(27) - 5))
    fifth[2].add(day(29.5), "link-down", timing="edge")
    fifth[2].add(day(29.5) + 30, "health", state="critical", reasons=["down for 30 s or more"])
    for links in hosts:
        for link in links:
            link.sample(day(30))
    return {host: lines(links) for host, links in zip(HOSTS, hosts)}


def questions(start):
    """None reaches into the future, where an answer would depend on when it is asked."""
    def why(first, last, *hosts):
        return ["why", *span(start + first * DAY, start + last * DAY),
                "--hosts", ",".join(hosts) or "gpu[002-007]"]

    return [
        why(0.5, 1.5), why(1.9, 2.1), why(13.9, 14.1), why(19.9, 20.1), why(24, 25.5, "gpu007"),
        why(22, 22.1, "gpu005", "gpu006", "gpu099"), why(25.9, 27.05), why(29.4, 29.9),
        why(29.9, 30.005, "gpu001", "gpu002"), why(29.9, 30.005, "gpu002"), why(4.9, 5.1),
        why(7, 7.04), ["report", "--vendor", "acme"], ["learn"], ["plan", "timeout"],
        ["report"], ["report", *span(start + 10 * DAY, start + 20 * DAY)],
        ["worst", "--spares", "2"], ["optic", "S-gpu002-1"], ["optic", "ZF0000001"],
        ["plan", "mtbf", "--gpus", "64", "--lanes-per-gpu", "4", "--checkpoint", "30m"],
        ["plan", "spares", "--channels", "32", "--target", "99%"]]
