# SPDX-License-Identifier: GPL-2.0-or-later
"""Histories of one link each, with the right answer for the hour from 01:00 to 02:00."""
from simulation import HOUR, Link, stamp

MINUTE = 60
QUESTION = (HOUR, 2 * HOUR)
FEC = "fec_uncorrectable_blocks"


class Case(Link):
    """Each method adds to the history and returns it. Times are minutes."""

    def __init__(self, host, number):
        super().__init__(host, number)
        self.found(0)
        self.counter, self.values, self.silence, self.as_minutes = FEC, {0: 200}, (0, 0), False

    def then(self, minute, kind, child=None, **body):
        times = {key: stamp(body[key] * MINUTE) for key in ("since", "until") if key in body}
        self.add(minute * MINUTE, kind, child, **body | times)
        return self

    def down(self, minute, child=None, **body):
        return self.then(minute, "link-down", child, **body)

    def up(self, minute):
        return self.then(minute, "link-up")

    def port(self, minute, change, link, admin="up"):
        return self.then(minute, "port", change=change, link=link, admin=admin, module=self.module)

    def work(self, minute, **body):
        return self.then(minute, "command", command="maintenance", reason="new tray", **body)

    def bounce(self, minute):
        return self.down(minute, planned=True).up(minute + 1 / 60)

    def split(self, minute):
        self.down(minute, planned=True).port(minute + 0.01, "removed", "absent")
        for child in range(2):
            self.then(minute + 0.02, "port", child, change="found", link="up", admin="up",
                      parent=self.records[0]["port_id"], module=self.module)
            self.then(180, "sample", child, metrics={FEC: 0})
        return self

    def counts(self, values, counter=FEC, as_minutes=False):
        """The counter has these values from these minutes on."""
        self.values |= values
        self.counter, self.as_minutes = counter, as_minutes
        return self

    def unsampled(self, since, until, **body):
        self.silence = (since, until)
        return self.then(until, "gap", since=since, **body)

    def finish(self):
        times = [step / 6 for step in range(55 * 6, 125 * 6)] if len(self.values) > 1 else []
        for time in [0.1, *(range(55, 125) if self.as_minutes else times or [59, 121]), 180]:
            last = time + 0.99 * self.as_minutes
            value = self.values[max(start for start in self.values if start <= last)]
            if not self.silence[0] < time <= self.silence[1]:
                kind = "minute" if self.as_minutes and 55 <= time < 125 else "sample"
                self.then(time, kind, metrics={self.counter: value})
        return self


STOPPED = {"why": "daemon stopped"}
CASES = {
    "quiet": ("no", lambda c: c),
    "flap": ("yes", lambda c: c.down(70).up(70.1)),
    "down-long-before": ("yes", lambda c: c.down(5).port(20, "optic", "down").then(
        30, "reconfigure", count=1).then(40, "health", state="critical", reasons=["down"])),

    "left-down-by-maintenance": ("yes", lambda c: c.work(10, until=30).down(15)),
    "maintenance-ended-early": ("yes", lambda c: c.work(10, until=170).down(15).work(90, end=True)),
    "left-down-in-retrospect": ("yes", lambda c: c.down(15).work(150, since=10, until=30)),
    "back-after-maintenance": ("yes", lambda c: c.work(10, until=30).down(15).up(61)),
    "maintenance-goes-on": ("no", lambda c: c.work(10, until=30).down(15).work(29, until=170)),
    "excused-in-retrospect": ("no", lambda c: c.down(65).up(80).work(150, since=60, until=90)),
    "failed-before-maintenance": ("yes", lambda c: c.down(5).work(10, until=170)),

    "planned-never-ends": ("yes", lambda c: c.down(15, planned=True)),
    "reconfigured-never-ends": ("yes", lambda c: c.down(15, provisional=True).then(
        15.01, "reconfigure", count=1)),
    "opened-never-up": ("yes", lambda c: c.down(15, planned=True).port(
        15.01, "admin", "down", "down").port(70, "admin", "down")),
    "closed": ("no", lambda c: c.down(15, planned=True).port(15.01, "admin", "down", "down")),
    "closed-in-maintenance": ("no", lambda c: c.work(10, until=30).down(15, planned=True).port(
        15.01, "admin", "down", "down")),
    "child-left-down": ("yes", lambda c: c.split(5).work(10, until=30).down(15, child=1)),
    "child-in-maintenance": ("no", lambda c: c.split(5).work(10, until=170).down(15, child=1)),

    "reconfigured-after-the-span": ("no", lambda c: c.down(119.99, provisional=True).then(
        120.01, "reconfigure", count=1).up(120.02)),
    "reconfigure-of-another-down": ("yes", lambda c: c.down(70).up(70.1).down(
        119.99, planned=True).then(119.995, "reconfigure", count=1).up(120.02)),

    "loss-long-after-bounce": ("yes", lambda c: c.bounce(65).counts({105: 700})),
    "loss-in-minute-of-bounce": ("yes", lambda c: c.bounce(65.1).counts({65.6: 700})),
    "loss-with-bounce": ("no", lambda c: c.bounce(65.1).counts({65.11: 700})),
    "loss-in-maintenance": ("no", lambda c: c.work(60, until=110).counts({105: 700})),
    "loss-outside-the-span": ("no", lambda c: c.counts({59.7: 700, 120.2: 900})),
    "crc": ("yes", lambda c: c.bounce(65).counts({105: 201}, "rx_crc_errors")),
    "rdma": ("yes", lambda c: c.counts({70: 0, 80: 1}, "rdma_retries_exceeded")),

    "reset-then-loss": ("yes", lambda c: c.counts({70: 0, 80: 50})),
    "reset-within-a-minute": ("yes", lambda c: c.counts({70.2: 0, 70.6: 200})),
    "loss-then-reset": ("yes", lambda c: c.counts({57: 0, 70.2: 50, 70.6: 0})),
    "reset": ("no", lambda c: c.counts({70: 0})),
    "reset-and-regrown": ("unknown", lambda c: c.counts({70: 50})),
    "loss-across-a-restart": ("yes", lambda c: c.unsampled(70, 90, **STOPPED).port(
        90.001, "found", "up").counts({80: 700})),
    "loss-in-lost-samples": ("yes", lambda c: c.unsampled(70, 90, lost="samples").counts(
        {80: 700})),
    "loss-around-the-span": ("unknown", lambda c: c.unsampled(1, 124, lost="samples").counts(
        {80: 700})),

    "minutes-loss": ("yes", lambda c: c.bounce(65.1).counts({105: 700}, as_minutes=True)),
    "minutes-reset": ("yes", lambda c: c.counts({70: 0, 80: 50}, as_minutes=True)),
    "minutes-bounce": ("unknown", lambda c: c.bounce(65.1).counts({65.6: 700}, as_minutes=True)),

    "gap-of-a-later-release": ("unknown", lambda c: c.then(90, "gap", since=70, lost="minutes")),
    "excuse-runs-out-unseen": ("unknown", lambda c: c.down(69, planned=True).unsampled(
        70, 90, **STOPPED).port(90.001, "found", "up")),
}
EXPECTED = {name: answer for name, (answer, _) in CASES.items()}


def links():
    """Each is on a host that has the name of its case."""
    return [make(Case(name, number)).finish()
            for number, (name, (_, make)) in enumerate(CASES.items())]


def fleet_answers(review):
    failed = {port["host"] for finding in review["findings"]
              for port in finding.get("ports", [finding])}
    unsure = {host["host"] for host in review["hosts_with_gaps"]}
    return {name: "yes" if name in failed else "unknown" if name in unsure else "no"
            for name in CASES}
