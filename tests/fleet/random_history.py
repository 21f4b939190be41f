# SPDX-License-Identifier: GPL-2.0-or-later
"""A random history of one link, for holding the engine and the readers of records to one answer.

Time runs in slots. Each has one happening, well inside it, so that no incident spans two slots.
Outages and maintenances do."""
import random

from simulation import Link, stamp

SLOT = 600
SLOTS = 12
END = (SLOTS + 1) * SLOT
COUNTERS = ["fec_uncorrectable_blocks", "rx_crc_errors", "rdma_retries_exceeded"]


class History(Link):
    def __init__(self, seed):
        super().__init__(f"host{seed}", seed)
        self.chance = random.Random(seed)
        self.counter = self.chance.choice(COUNTERS)
        # Half of the histories are read with the records that the engine derives from them.
        self.with_derived = seed % 2 == 1
        self.members = [None]
        self.down, self.closed = set(), set()
        self.gaps, self.resets, self.changes = [], [], []
        self.serials = [self.module["serial"]]
        self.lives = {None: [[0, END]]}

        self.describe(0, None, "found")
        for slot in range(1, SLOTS):
            self.child = self.chance.choice(self.members)
            time = slot * SLOT + self.chance.randrange(70, 130) + 0.5
            self.choose()(time)
        for member in self.members:
            self.child = member
            if member in self.down:
                self.mend(SLOTS * SLOT + 100.5)
        self.add_samples()
        self.records.sort(key=lambda record: record["seq"])

    def choose(self):
        always = [self.announce, self.end_maintenance, self.restart, self.lose, self.rest]
        if self.child in self.down:
            return self.chance.choice(always + [self.mend] * 4 + [self.close])
        return self.chance.choice(always + [
            self.flaps, self.fail, self.bounce, self.bounce, self.planned_down, self.provisional,
            self.close, self.work, self.work, self.retrospect, self.reset, self.new_optic,
            self.reshape, self.counted])

    def describe(self, time, child, change, link=None):
        family = {} if child is None else {"parent": self.records[0]["port_id"], "lane_count": 2}
        self.add(time, "port", child, change=change, module=self.module, **family,
                 speed_mbps=400000 if child is None else 200000,
                 admin="down" if child in self.closed else "up",
                 link=link or ("down" if child in self.down else "up"))

    def go_down(self, time, **body):
        self.add(time, "link-down", self.child, **body)
        self.down.add(self.child)
        if self.chance.random() < 0.5:
            self.changes.append((time + 0.2, self.child, 7, False))

    def mend(self, time):
        if self.child in self.closed:
            self.closed.discard(self.child)
            self.describe(time - 0.1, self.child, "admin")
            if self.chance.random() < 0.3 and time < SLOTS * SLOT:
                return
        self.add(time, "link-up", self.child)
        self.down.discard(self.child)

    def maintain(self, time, since, length):
        self.add(time, "command", self.chance.choice([None, self.child]), command="maintenance",
                 id=f"m{time}", since=stamp(since), until=stamp(since + length), reason="work")

    def rest(self, time):
        pass

    def flaps(self, time):
        for flap in range(self.chance.randint(1, 3)):
            self.go_down(time + 20 * flap)
            self.mend(time + 20 * flap + 3)

    def counted(self, time):
        self.go_down(time, timing="counter", count=3, since=stamp(time - 20))
        self.mend(time + 1)

    def fail(self, time):
        self.go_down(time)

    def planned_down(self, time):
        self.go_down(time, planned=True)

    def bounce(self, time):
        self.planned_down(time)
        self.mend(time + 1)
        if self.chance.random() < 0.6:
            self.lose(time + self.chance.choice([2, 6, 20, 200]))

    def provisional(self, time):
        self.go_down(time, provisional=True)
        if self.chance.random() < 0.3:
            self.add(time + 0.1, "snapshot", self.child)
        if self.chance.random() < 0.8:
            self.add(time + self.chance.choice([0.3, 0.3, 15]), "reconfigure", self.child, count=1)
        if self.chance.random() < 0.7:
            self.mend(time + 16)

    def close(self, time):
        if self.child not in self.down:
            self.planned_down(time)
        self.closed.add(self.child)
        self.describe(time + 0.1, self.child, "admin")

    def announce(self, time):
        self.maintain(time, time + self.chance.choice([0, 0, 300, 700]),
                      self.chance.choice([60, 500, 1500]))

    def end_maintenance(self, time):
        self.add(time, "command", self.chance.choice([None, self.child]), command="maintenance",
                 id=f"m{time}", end=True)

    def work(self, time):
        self.maintain(time, time, self.chance.choice([100, 700, 2000]))
        self.go_down(time + 30)
        if self.chance.random() < 0.4:
            self.mend(time + self.chance.choice([40, 200]))

    def retrospect(self, time):
        self.go_down(time)
        if self.chance.random() < 0.6:
            self.mend(time + self.chance.choice([10, 100]))
        self.maintain(time + 250, time - 5, self.chance.choice([50, 200, 900]))

    def lose(self, time):
        self.changes += [(time - 1, self.child, 0, False), (time, self.child, 500, False)]

    def reset(self, time):
        value = self.chance.choice([0, 0, 0, 1])
        self.changes.append((time, self.child, value, True))
        if value:
            self.resets.append(time)
        elif self.chance.random() < 0.7:
            self.changes.append((time + self.chance.choice([2, 100]), self.child, 1000, False))
            if self.chance.random() < 0.3:
                self.changes.append((time + 103, self.child, 0, True))

    def restart(self, time):
        end = time + self.chance.choice([20, 200])
        self.gaps.append((time, end))
        for member in self.members:
            self.add(end - 0.001, "gap", member, since=stamp(time), why="daemon stopped")
            if member not in self.closed and self.chance.random() < 0.3:
                self.down ^= {member}
            self.describe(end, member, "found")
        self.changes.append((end + 0.1, self.child, self.chance.choice([0, 0, 30]), False))

    def new_optic(self, time):
        if self.child is not None:
            return
        self.go_down(time)
        self.module = self.module | {"serial": f"S-{self.host}-at-{time}"}
        self.serials.append(self.module["serial"])
        self.describe(time + 20, None, "optic")
        self.mend(time + 30)

    def reshape(self, time):
        """Split the port, or join it again."""
        if self.down:
            return
        asked = self.with_derived and self.child is None
        if asked:
            self.add(time - 1, "command", command="degrade", id=f"d{time}", lanes=[4], force=True)
        for member in self.members:
            self.add(time, "link-down", member, planned=not asked)
            self.describe(time + 0.1, member, "removed", "absent")
            self.lives[member][-1][1] = time
        self.members = [0, 1] if self.child is None else [None]
        for member in self.members:
            self.describe(time + 1, member, "found")
            self.lives.setdefault(member, []).append([time + 1, END])
        if asked:
            self.add(time + 2, "outcome", id=f"d{time}", result="done")
            self.flap(time + self.chance.choice([4, 20]), child=0)

    def add_samples(self):
        """One a minute, and one at each change of the counter."""
        for member, lives in self.lives.items():
            value = 200
            ticks = [(time, member, 0, False) for time in range(0, END + 1, 60)]
            for time, whose, amount, is_reset in sorted(ticks + self.changes, key=lambda c: c[0]):
                if (whose == member and any(since < time <= until for since, until in lives)
                        and not any(since < time <= until for since, until in self.gaps)):
                    value = amount if is_reset else value + amount
                    self.add(time + 0.01 * (time % 60 > 0), "sample", member,
                             metrics={self.counter: value})
