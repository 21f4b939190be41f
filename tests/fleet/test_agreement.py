# SPDX-License-Identifier: GPL-2.0-or-later
"""The engine, zfctl and zffleet are given the same random histories, and must agree.

ZEROFLAP_ROUNDS=50 runs more of them."""
import json
import os
import random
from collections import Counter, defaultdict

import pytest
from cli.conftest import run_program
from pytest import approx
from random_history import END, SLOT, SLOTS, History
from simulation import seconds, span, stamp

LINKS = 24
SPANS = 6
# Their reasons would take the place of the link's own in its health.
BUILT_IN_RULES = ["flapped", "repeated", "down", "losing", "bad-lane", "flapping"]
FEC = "fec_uncorrectable_blocks"


def text_of(records):
    """Without a seq, records are in the order of their times, and then of the file."""
    return "".join(json.dumps({key: value for key, value in record.items() if key != "seq"}) + "\n"
                   for record in sorted(records, key=lambda record: record["time"]))


def announced(record):
    """The engine cannot take back the health that it has reported. So it is told of each
    maintenance as that begins, and the readers must come to the same in retrospect."""
    if record.get("command") == "maintenance" and "since" in record:
        return record | {"time": min(record["time"], record["since"])}
    return record


class Engine:
    """What "zfctl replay" makes of the histories."""

    def __init__(self, replay, histories):
        self.replay = replay
        self.records = [announced(record) for history in histories for record in history.records]
        self.health, incidents = defaultdict(list), {}
        # Without readings, its health changes with the link alone.
        for record in replay(record | {"metrics": {}} for record in self.records):
            if record["type"] == "health":
                self.health[record["host"], record["port"]].append(record)
            elif record["type"] == "incident":
                incidents[record["id"]] = record
        self.incidents = list(incidents.values())

    def flaps(self, host, since, until):
        return sum(incident["flaps"] for incident in self.incidents
                   if incident["host"] == host and since <= seconds(incident["since"]) <= until)

    def outages(self, host, since, until):
        for records in (records for key, records in self.health.items() if key[0] == host):
            ends = [seconds(record["time"]) for record in records[1:]] + [END]
            for record, end in zip(records, ends):
                start = seconds(record["time"])
                if "the link is down" in record["reasons"] and start < until and end > since:
                    yield max(start, since), min(end, until)

    def in_maintenance(self, sample):
        earlier = [record for record in self.health[sample["host"], sample["port"]]
                   if record["time"] <= sample["time"]]
        return earlier[-1].get("in_maintenance")

    def lossy_hosts(self, since, until):
        """Its health tells of the first loss in an hour, and of one counter. So it is shown only
        what grew in the span and outside a maintenance, as that counter."""
        records, last, shown = [], {}, Counter()
        for record in self.records:
            if record["type"] == "sample":
                key, (value,) = record["port_id"], record["metrics"].values()
                before, last[key] = last.get(key, record), record
                growth = value - sum(before["metrics"].values())
                if not stamp(since - SLOT) <= record["time"] <= stamp(until):
                    continue
                # If a maintenance ends within a gap, nobody can tell on which side a loss was.
                in_gap = seconds(record["time"]) - seconds(before["time"]) > 90
                if growth > 0 and record["time"] > stamp(since) and not (
                        self.in_maintenance(record) or in_gap and self.in_maintenance(before)):
                    shown[key] += growth
                record = record | {"metrics": {FEC: shown[key]}}
            records.append(record)
        return {record["host"] for record in self.replay(records) if record["type"] == "health"
                and any("uncorrectable" in reason for reason in record["reasons"])}


def possible_answers(engine, history, lossy_or_slow, since, until):
    outages = list(engine.outages(history.host, since, until))
    unseen = [outage for outage in outages
              if any(start <= outage[0] and outage[1] <= end for start, end in history.gaps)]
    if lossy_or_slow or engine.flaps(history.host, since, until) or len(outages) > len(unseen):
        return {"yes"}
    if any(since < start < until for start, _ in history.gaps):
        return {"unknown", "yes"} if unseen else {"unknown"}
    # The engine passes over a counter that falls to 1. The readers doubt it, unless it is excused.
    return {"no", "unknown"} if any(since < time < until for time in history.resets) else {"no"}


def seconds_at_half_speed(history, since, until):
    """While one child of a split is closed, and the other is not."""
    changes = [record for record in history.records if record["type"] == "port"]
    closed, total = set(), 0
    for record, end in zip(changes, [seconds(record["time"]) for record in changes[1:]] + [END]):
        closed.discard(record["port"])
        if "parent" in record and record["admin"] == "down":
            closed.add(record["port"])
        total += (len(closed) == 1) * max(min(end, until) - max(seconds(record["time"]), since), 0)
    return total


def slow_seconds(review, host):
    return sum(slow["for_s"] for slow in review.get("slow", [])
               if (slow["kind"], slow["port"]) == ("speed", "eth" + host[4:])
               and slow.get("decisive"))


def by_zfctl(review, host):
    ports = [port for port in review["ports"] if port["port"].split("s")[0] == "eth" + host[4:]]
    return {"answer": max((port["answer"] for port in ports), key=["no", "unknown", "yes"].index),
            "flaps": sum(port["flaps"] for port in ports),
            "down": any(port["down_s"] for port in ports), "slow": slow_seconds(review, host),
            "lossy": any(port.get("counted_losses") for port in ports)}


def by_zffleet(review, host):
    found = [port for finding in review["findings"] for port in finding.get("ports", [finding])
             if port["host"] == host]
    slow = slow_seconds(review, host)
    gaps = host in [entry["host"] for entry in review["hosts_with_gaps"]]
    return {"answer": "yes" if found or slow else "unknown" if gaps else "no", "slow": slow,
            "flaps": sum(port.get("flaps", 0) for port in found),
            "down": any(port.get("down_s") for port in found),
            "lossy": any(port.get("kind") == "loss" for port in found)}


@pytest.fixture
def replay(tmp_path):
    # The start-up grace only delays actions, and readers do not know of it.
    config = tmp_path / "zeroflapd.conf"
    config.write_text("[daemon]\nstartup_grace = 0\n" + "".join(
        f"[rule:{name}]\naction = none\n" for name in BUILT_IN_RULES))
    return lambda records: [json.loads(line) for line in run_program(
        "zfctl", "replay", "-", "--json", "--config", config, stdin=text_of(records)).splitlines()]


def as_recorded(replay, histories):
    events = replay([record for history in histories if history.with_derived
                     for record in history.records])
    return events + [record for history in histories for record in history.records
                     if record["type"] == "sample" or not history.with_derived]


@pytest.mark.parametrize("first", range(0, LINKS * int(os.getenv("ZEROFLAP_ROUNDS", 1)), LINKS))
def test_all_three_agree(first, replay, start_daemon, ask, tmp_path):
    histories = [History(seed) for seed in range(first, first + LINKS)]
    engine, daemon, export = Engine(replay, histories), start_daemon(), tmp_path / "export"
    records = as_recorded(replay, histories)
    export.write_text(text_of(records))
    daemon.zfctl("import", export)

    chance, seen = random.Random(first), Counter()
    for start in chance.sample(range(1, SLOTS), SPANS):
        since, until = start * SLOT, min(start + chance.choice([1, 1, 2, 4]), SLOTS) * SLOT
        host_review, = daemon.records("why", *span(since, until))
        fleet_review = ask("why", *span(since, until), export)
        lossy = engine.lossy_hosts(since, until)
        for history in histories:
            where = (history.host, since, until)
            answer = by_zfctl(host_review, history.host)
            assert answer["slow"] in (0, approx(seconds_at_half_speed(history, since, until),
                                                abs=1)), where
            assert answer["answer"] in possible_answers(
                engine, history, history.host in lossy or answer["slow"], since, until), where
            assert answer["flaps"] == engine.flaps(*where), where
            assert answer["lossy"] == (history.host in lossy), where
            assert answer == by_zffleet(fleet_review, history.host), where
            seen[answer["answer"]] += 1
        assert fleet_review["planned_downs"] == sum(
            port["planned_downs"] for port in host_review["ports"])
    assert len(seen) == 3

    optics = {optic["serial"]: optic for optic in daemon.records("optic")[0]["optics"]}
    for history in histories:
        events = text_of(record for record in records if record["host"] == history.host
                         and (record["type"] != "sample" or record["time"] == stamp(END)))
        assert sum(optics[serial]["flaps"] for serial in history.serials) == engine.flaps(
            history.host, 0, END), history.host
        for serial in history.serials:
            own, (fleets,) = optics[serial], ask("optic", serial, "-", stdin=events)["optics"]
            # zffleet counts a down that lasts, or that ends with a new optic, as a failure.
            assert fleets["flaps"] <= own["flaps"] <= fleets["flaps"] + fleets["failures"], serial
            assert (own["incidents"], own["hours_up"]) == approx(
                (fleets["incidents"], fleets["hours_up"]), abs=1e-4), serial
