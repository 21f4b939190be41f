# SPDX-License-Identifier: GPL-2.0-or-later
"""Records of a made-up fleet, in the form that "zfctl export" gives. Times are seconds."""
import json
import random
from datetime import datetime, timezone

HOUR = 3600
DAY = 24 * HOUR
START = int(datetime(2026, 3, 1, tzinfo=timezone.utc).timestamp())
VERDICTS = [("fiber", "dirty-connector"), ("optic", "laser-wear"), ("host", "host-lanes")]


def stamp(time):
    return datetime.fromtimestamp(START + time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() - START


class Link:
    def __init__(self, host, number, switch=None, part="DR4", firmware="2.7"):
        self.host, self.number, self.switch = host, number, switch
        self.module = {"vendor": "Acme", "part": part, "serial": f"S-{host}-{number}",
                       "firmware": firmware, "media_lane_count": 4}
        self.boot = 0
        self.records = []

    def add(self, time, kind, child=None, **body):
        suffix = "" if child is None else f"s{child}"
        if self.switch and kind != "sample":
            body["neighbour"] = {"system": self.switch, "port": f"to-{self.host}"}
        self.records.append({
            "type": kind, "time": stamp(time), "port": f"eth{self.number}{suffix}",
            "host": self.host, "port_id": f"pci/0000:{self.number + 16:02x}:00.0/p0{suffix}",
            "seq": round((START + time) * 1e6), "boot_id": f"{self.host}-{self.boot}", **body})

    def found(self, time):
        self.add(time, "port", change="found", link="up", admin="up")
        self.add(time + 1, "port", change="optic", link="up", admin="up", module=self.module)
        self.add(time + 2, "health", state="ok", reasons=[])

    def sample(self, time, lost=0):
        self.add(time, "sample", metrics={"fec_uncorrectable_blocks": lost})

    def baseline(self, time, tx_dbm=1.5, rx_dbm=0):
        self.add(time, "baseline", module=self.module, metrics={
            "tx_power_mw": [round(10 ** (tx_dbm / 10), 4)] * 4, "tx_bias_ma": [68] * 4,
            "rx_power_mw": [round(10 ** (rx_dbm / 10), 4)] * 4})

    def flap(self, time, length=0.2, **body):
        self.add(time, "link-down", timing="edge", **body)
        self.add(time + length, "link-up", timing="edge", child=body.get("child"))

    def episode(self, time, flaps=1, length=0.2, verdict=VERDICTS[0], **keys):
        until = time + (flaps - 1) * (length + 5)
        incident = {"id": f"{self.number}{time:.0f}{self.host}", "since": stamp(time),
                    "side": verdict[0], "candidates": [verdict[0]], "cause": verdict[1],
                    "lanes": [3], "summary": f"{verdict[0]}: {verdict[1]}, lane 3",
                    "confidence": "high", "advice": "Repair it.", "module": self.module} | keys
        for flap in range(flaps):
            self.flap(time + flap * (length + 5), length)
        self.add(time + 0.001, "incident", **incident, flaps=1, until=stamp(time))
        self.add(until + length + 61, "incident", **incident, flaps=flaps, until=stamp(until),
                 closed=True)

    def case(self, time, odds, steps, **keys):
        """An incident with its repairs, an hour apart. Each step is (did, result, chance)."""
        name = f"{self.number}{time:.0f}{self.host}"
        repairs = [{"did": did, "time": stamp(time + (n + 1) * HOUR), "result": result,
                    "chance": chance} for n, (did, result, chance) in enumerate(steps)]
        self.flap(time)
        self.add(time + len(steps) * HOUR + 600, "incident", **{
            "id": name, "case": name, "since": stamp(time), "until": stamp(time), "flaps": 1,
            "closed": True, "symptom": "rx-low", "medium": "parallel", "default_odds": odds,
            "module": self.module, "repairs": repairs} | keys)

    def swap(self, time, serial):
        """In five minutes, and without declaring maintenance."""
        self.module = self.module | {"serial": serial}
        self.add(time, "link-down", timing="edge")
        self.add(time + 1, "port", change="optic", link="down")
        self.add(time + 290, "port", change="optic", link="down", module=self.module)
        self.add(time + 300, "link-up", timing="edge")

    def reboot(self, time):
        self.add(time - 1, "link-down", timing="edge", planned=True)
        self.boot += 1
        self.add(time + 300 - 1e-6, "gap", since=stamp(time), why="daemon stopped")
        self.found(time + 300)


def watched(host, number=0, hours=100, **keywords):
    link = Link(host, number, **keywords)
    link.found(0)
    link.sample(hours * HOUR)
    return link


def lines(links):
    records = sorted((record for link in links for record in link.records),
                     key=lambda record: (record["host"], record["seq"]))
    return "".join(json.dumps(record) + "\n" for record in records)


BAD_FIRMWARE = "Acme DR4 firmware 2.9"
REBOOTED, REBOOT_TIME = "leaf01-3", 12.5 * DAY
CULPRIT, CULPRIT_TIME = ("gpu0041", 5), 20.5 * DAY


def fleet(hosts, seed, planted=False, reboots=0):
    """30 days of 8 links a host, with a switch for each rail of 32 hosts. A link has an episode
    in 10,000 hours, of a very variable number of flaps. What is planted comes on top."""
    chance = random.Random(seed)
    links = []
    for host in range(hosts):
        for number in range(8):
            part, firmware = chance.choices([("DR4", "2.7"), ("DR4", "2.9"), ("FR4", "1.1")],
                                            [5, 1, 4])[0]
            link = Link(f"gpu{host + 1:04}", number, f"leaf{host // 32:02}-{number}", part,
                        firmware)
            link.found(0)
            rate = 1e-4 / HOUR * (10 if planted and firmware == "2.9" else 1)
            time = 60 + chance.expovariate(rate)
            while time < 29.9 * DAY:
                flaps = min(int(chance.paretovariate(1)), 200)
                link.episode(time, flaps, min(chance.lognormvariate(-1, 1.5), 20),
                             chance.choice(VERDICTS))
                time += 2 * HOUR + chance.expovariate(rate)
            if planted and link.switch == REBOOTED:
                link.flap(REBOOT_TIME + chance.random(), 180)
            if planted and (link.host, number) == CULPRIT:
                for day in range(8):
                    link.episode(CULPRIT_TIME + day * DAY, 3, verdict=VERDICTS[1])
            for week in range(reboots):
                link.reboot((week * 7 + 3) * DAY + host)
            link.sample(30 * DAY)
            links.append(link)
    return links


def span(since, until):
    return "--since", stamp(since), "--until", stamp(until)
