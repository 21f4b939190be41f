# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded histories of one host, and configurations, as input for engine_driver.c."""
import random
from datetime import datetime, timedelta

START = datetime(2026, 3, 1, 10)
DAY = 86400
# By signal: its healthy level, the noise of its monitor, and where faults take it.
SIGNALS = {
    "temperature_c": (50, 0.002, [62, 68, 72, 80, -3]),
    "voltage_v": (3.3, 0.001, [3.15, 2.9, 3.55]),
    "rx_power_mw": (1.1, 0.01, [0.7, 0.4, 0.2, 0.05, 3.6]),
    "tx_power_mw": (1.4, 0.004, [1.0, 0.45, 0.01]), "tx_bias_ma": (65, 0.002, [75, 95, 125, 3]),
    "media_snr_db": (22.5, 0.004, [20, 17]), "host_snr_db": (23, 0.004, [20, 16.5]),
    "media_ber": (1e-9, 0.1, [3e-6, 5e-5]), "host_ber": (1e-11, 0.1, [3e-6, 5e-5]),
    "far_tx_power_mw": (1.4, 0.004, [0.9, 0.3, 0.0001]),
    "far_rx_power_mw": (1.1, 0.01, [0.6, 0.2, 0.0001]), "far_tx_bias_ma": (65, 0.002, [100, 2]),
    "far_temperature_c": (50, 0.002, [78]), "far_media_snr_db": (22.5, 0.004, [17]),
}
# Signals that one fault moves together.
FAULTS = [[name] for name in SIGNALS] + 2 * [
    ["rx_power_mw"], ["rx_power_mw", "media_snr_db", "media_ber"], ["media_snr_db", "media_ber"],
    ["rx_power_mw", "far_rx_power_mw"], ["rx_power_mw", "far_tx_power_mw", "far_tx_bias_ma"],
    ["tx_power_mw", "tx_bias_ma", "far_rx_power_mw"], ["host_snr_db", "host_ber"],
    ["temperature_c", "media_snr_db", "media_ber"]]
# By counter: its growth in a second, when healthy and in trouble.
COUNTERS = {
    "fec_corrected_bits": (800, [3e6, 3e7]), "fec_uncorrectable_blocks": (0, [0.02, 1, 40]),
    "rx_crc_errors": (0, [5]), "pfc_rx_pauses": (0, [2000]), "rdma_retries": (0, [20]),
    "pcie_correctable_errors": (0, [3]), "pcie_uncorrectable_errors": (0, [0.05]),
    "module_unplugs": (0, [0.05]), "link_down_events": (0, [0.05]),
}
THRESHOLDS = {name: dict(zip(["high_alarm", "low_alarm", "high_warning", "low_warning"], limits))
              for name, limits in {"temperature_c": [75, -5, 70, 0],
                                   "voltage_v": [3.63, 2.97, 3.465, 3.135],
                                   "tx_power_mw": [5, 0.25, 3.2, 0.5],
                                   "rx_power_mw": [5, 0.1, 3.2, 0.25],
                                   "tx_bias_ma": [130, 20, 120, 30],
                                   "media_ber": [1e-4, 0, 1e-5, 0]}.items()}
LANE_FLAGS = ["rx_los", "rx_lol", "tx_los", "tx_lol", "tx_fault"]
RARE_FLAGS = ["tx_disabled", "tx_eq_fault", "mpi", "rx_power_low_alarm", "tx_bias_high_alarm",
              "tx_power_low_alarm"]
OPTIC_FLAGS = ["firmware_fault", "temperature_high_alarm", "voltage_low_alarm", "vdm_alarm"]
REASONS = [None, None, "no cable", "logical mismatch (RS FEC not locked)", "overheated",
           "power budget exceeded", "autoneg (no partner detected)", "bad signal integrity",
           "link training failure (remote fault)", "module (CMIS not ready)", "EEPROM issue"]
CONDITIONS = [
    "flaps >= 2\nwithin = 5min", "flaps > 3\nwithin = 1h", "episodes >= 1\nwithin = 3min",
    "episodes >= 3\nwithin = 2d", "lane_flaps >= 2\nwithin = 20min",
    "lossy_minutes >= 2\nwithin = 30min", "penalty >= 2500\nhalf_life = 4min",
    "penalty >= 3000\nhalf_life = 10min\nrelease = 700", "down >= 5s\nwithin = 2min",
    "down >= 2min\nwithin = 10min", "health >= warning\nfor = 3min", "health >= critical",
    "verdict = optic", "verdict = fiber, far-end\nfor = 30s", "verdict = host, fiber-cut",
    "rx_power_dbm < -3\nfor = 1min", "temperature_c >= 66", "media_ber > 1e-6\nfor = 2min",
    "fec_uncorrectable_blocks > 0.5", "host_snr_db <= 20.5", "laser_age_pct > 50"]
ACTIONS = ["warn", "drain", "degrade", "admin-down", "admin-down", "degrade, admin-down",
           "degrade, drain", "admin-down, drain", "run", "run, degrade, warn"]


def configuration(rng, mode):
    lines = ["[daemon]", f"mode = {mode}"]
    for key, values in {"startup_grace": ["0s", "0s", "0s", "1min", "10min"],
                        "quiet_time": ["5min", "20min", "1d"],
                        "job_timeout": ["5s", "30s", "10min"],
                        "max_isolated": [0, 1, 2, 2, 8, 8], "trial_after": ["off", "1min", "4min"],
                        "trial_length": ["2min", "5min", "15min"]}.items():
        lines.append(f"{key} = {rng.choice(values)}")
    if rng.random() < 0.3:
        lines.append("[part:*DR8*]\nber_warning = 1e-5\nber_critical = 1e-4")
    for name in ["flapped", "repeated", "down", "losing", "bad-lane", "flapping"]:
        if rng.random() < 0.15:
            lines.append(f"[rule:{name}]\naction = none")
    # Names recur, so that another configuration may keep a rule or change it.
    for number in sorted(rng.sample(range(len(CONDITIONS)), rng.randint(0, 6))):
        action = rng.choice(ACTIONS)
        lines.append(f"[rule:r{number}]\nwhen = {CONDITIONS[number]}\naction = {action}")
        if "run" in action:
            lines.append("command = /bin/true")
        lines += [line for line in ["ports = eth[01]", "part = *DR4*", "quiet_time = 3min",
                                    "ignore_rdma = yes"] if rng.random() < 0.15]
    return "\n".join(lines) + "\n"


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Port:
    def __init__(self, host, index):
        rng = self.rng = host.rng
        self.host, self.name = host, f"eth{index}"
        self.id = f"pci/0000:{0x18 + index:02x}:00.0/p0"
        self.neighbour = {"system": f"leaf{index}", "port": f"swp{host.number}"}
        self.lanes = rng.choice([4, 4, 4, 8, 8, 16])
        self.state = {"admin": "up", "link": "up" if rng.random() < 0.95 else "down",
                      "speed_mbps": rng.choice([400000, 800000]), "lane_count": self.lanes,
                      "fec": "rs544" if rng.random() < 0.9 else "rs528", "driver": "mlx5_core"}
        self.far = rng.choice([None, None, "in-band", "command"])
        self.signals = [name for name in SIGNALS if rng.random() < 0.92
                        and (self.far or not name.startswith("far_"))]
        self.counts = {name: 0.0 for name in COUNTERS if rng.random() < 0.7}
        self.bins = [0.0] * 16 if rng.random() < 0.3 else None
        self.rationed = rng.random() < 0.1
        self.sampled, self.down_at = 0, 0
        self.plug()
        if rng.random() < 0.05:
            self.module = {}
        elif rng.random() < 0.08:
            self.faults["rx_power_mw"] = (self.some_lanes(), 0.3, host.now - 1, 1)

    def plug(self):
        """Serials recur on other hosts, as those of optics that are moved."""
        rng = self.rng
        self.module = {
            "standard": "cmis", "vendor": rng.choice(["ACME", "ACME", "Lumen"]),
            "part": f"800G-DR{self.lanes}", "serial": f"SN{rng.randrange(60):04}",
            "firmware": rng.choice(["2.7", "3.1"]), "state": "ready",
            "media_lane_count": self.lanes, "host_lane_count": rng.choice([self.lanes, 8])}
        if rng.random() < 0.05:
            self.module["kind"] = "coherent"
        if rng.random() < 0.9:
            self.module["thresholds"] = THRESHOLDS
        self.mend()

    def mend(self):
        self.faults, self.rates, self.raised, self.tail = {}, {}, {}, 1e-3

    def tell(self, kind, late=0, **body):
        self.host.tell(kind, late, port=self.name, port_id=self.id, **body,
                       **({} if kind == "sample" else {"neighbour": self.neighbour}))

    def announce(self, change, **state):
        self.state = {key: value for key, value in (self.state | state).items() if value}
        self.tell("port", change=change, module=self.module, **self.state)

    def some_lanes(self):
        count = self.rng.choice([1, 1, 1, 1, 2, self.lanes])
        return sorted(self.rng.sample(range(1, self.lanes + 1), count))

    def level(self, name, lane):
        level, noise, _ = SIGNALS[name]
        if name in self.faults:
            lanes, target, since, over = self.faults[name]
            if lane is None or lane in lanes:
                level += (target - level) * min((self.host.now - since + 1e-3) / over, 1)
        return float(f"{level * self.rng.gauss(1, noise):.4g}")

    def levels(self, far):
        found = {}
        for name in self.signals:
            if name.startswith("far_") == far:
                lanes = self.module["host_lane_count"] if "host" in name else self.lanes
                found[name.removeprefix("far_")] = (
                    self.level(name, None) if name.endswith(("_c", "_v")) else
                    [self.level(name, None)] if name.endswith("ber") else
                    [self.level(name, lane + 1) for lane in range(lanes)])
        return found

    def optic(self, flags):
        flags = {name: [] for name in LANE_FLAGS} | self.raised | flags
        metrics = self.levels(False)
        for lane in flags["rx_los"] if "rx_power_mw" in metrics else []:
            metrics["rx_power_mw"][lane - 1] = 0.0001
        return {"metrics": metrics, "flags": flags}

    def sample(self):
        elapsed, self.sampled = self.host.now - self.sampled, self.host.now
        if self.state["link"] == "absent":
            return
        read = self.module and not (self.rationed and self.rng.random() < 0.5)
        body = self.optic({}) if read and "mute" not in self.raised else {"metrics": {}}
        for name in self.counts:
            self.counts[name] += self.rates.get(name, COUNTERS[name][0]) * elapsed
            body["metrics"][name] = int(self.counts[name])
        if "fec_corrected_bits" not in self.counts:
            body["metrics"]["fec_ber"] = self.rates.get("fec_corrected_bits", 800) / 8e11
        if self.bins:
            self.bins = [count + elapsed * (1e8 if errors == 0 else 1e4 * self.tail ** (errors - 1))
                         for errors, count in enumerate(self.bins)]
            body["metrics"]["fec_bins"] = [int(count) for count in self.bins]
        if self.module and self.far and (self.state["link"] == "up" or self.far == "command"):
            body["far"] = {"source": self.far, "age_s": self.rng.choice([0, 0.25, 3]),
                           "metrics": self.levels(True), "flags": {}}
        self.tell("sample", **body)

    def edge(self, link, late=0, **body):
        if self.state["link"] in (link, "absent") or self.state["admin"] == "down":
            return
        self.state["link"] = link
        if link == "up":
            body["down_ms"] = round((self.host.now - late - self.down_at) * 1000, 3)
        self.down_at = self.host.now - late
        self.tell(f"link-{link}", late, **{"timing": "edge"} | body)

    def snapshot(self, flags, reason):
        if self.state["link"] != "absent":
            answers = self.module and flags is not None
            body = self.optic(flags) if answers else {"error": "no answer"}
            self.tell("snapshot", **body, **({"reason": reason} if reason else {}))

    def some_flags(self):
        rng, lanes = self.rng, self.some_lanes()
        return rng.choice([
            {"rx_los": lanes, "rx_lol": lanes}, {"rx_los": lanes, "rx_lol": lanes},
            {"rx_lol": lanes}, {"rx_lol": lanes}, {}, {"rx_los": list(range(1, self.lanes + 1))},
            {rng.choice(LANE_FLAGS + RARE_FLAGS): lanes}, {rng.choice(OPTIC_FLAGS): True}])

    def command(self, command, **body):
        if self.rng.random() < 0.9:
            body["id"] = f"{self.rng.getrandbits(64):016x}"
        self.tell("command", command=command, uid=0, **body)


# Each story yields the seconds until its next step.

def flaps(port, rng):
    flags = port.some_flags() if rng.random() < 0.9 else None
    reason, provisional = rng.choice(REASONS), rng.random() < 0.2
    timing, pause = rng.choice(["edge", "edge", "notice"]), rng.choice([0.3, 2, 10, 45, 90])
    for _ in range(rng.choice([1, 1, 2, 3, 4, 6, 9])):
        port.edge("down", timing=timing, **({"provisional": True} if provisional else {}))
        yield 0.004
        if timing == "edge":
            port.snapshot(flags, reason)
        yield rng.choice([0.02, 0.2, 1.5, 7])
        port.edge("up", timing=timing)
        yield pause


def outage(port, rng):
    flags = port.some_flags() if rng.random() < 0.75 else None
    port.edge("down")
    port.raised = {"mute": True} if flags is None else flags
    for wait in [0.003, 0.25]:
        yield wait
        port.snapshot(flags, rng.choice(REASONS))
    yield rng.choice([12, 40, 200, 700, 9 * DAY])
    port.raised = {}
    port.edge("up")


def common_cause(port, rng):
    ports, length = rng.sample(port.host.ports, min(len(port.host.ports), 3)), rng.choice([1, 40])
    for _ in range(rng.choice([1, 1, 6])):
        for each in ports:
            each.edge("down")
            each.snapshot({"rx_los": list(range(1, each.lanes + 1))}, None)
            yield rng.choice([0.001, 0.3])
        yield length
        for each in ports:
            each.edge("up")
        yield 5


def planned_down(port, rng):
    if rng.random() < 0.5:
        port.edge("down", planned=True)
    else:
        port.edge("down", provisional=True)
        yield 0.01
        port.tell("reconfigure", what="mtu", count=1)
    yield rng.choice([0.5, 1, 30, 400, 9 * DAY])
    port.edge("up", planned=True)


def inferred_downs(port, rng):
    body = {"timing": "counter", "count": rng.choice([1, 2, 7]),
            "since": stamp(port.host.wall - 30)}
    port.edge("down", **body)
    port.edge("up", **body)
    yield 0


def closing(port, rng):
    if port.state["link"] == "absent":
        return
    if rng.random() < 0.6:
        port.edge("down", planned=True)
        port.announce("admin", admin="down")
        yield rng.choice([2, 100, 500])
    port.announce("admin", admin="up")
    yield rng.choice([1, 1, 400])
    port.edge("up", planned=True)


def vanishing(port, rng):
    if rng.random() < 0.4:
        port.announce("moved", netns=4026532000)
        yield 300
        port.announce("moved", netns=None)
        return
    port.announce("removed", link="absent")
    yield rng.choice([5, 300, 9 * DAY])
    port.announce("found", link="up", admin="up")
    port.announce("optic")


def drift(port, rng):
    lanes, over = port.some_lanes(), rng.choice([1, 1, 10, 25, 60]) * port.host.interval
    for name in rng.choice(FAULTS):
        port.faults[name] = (lanes, rng.choice(SIGNALS[name][2]), port.host.now, over)
    yield over + rng.choice([0, 60, 300])
    if rng.random() < 0.5:
        yield from flaps(port, rng)
    yield rng.choice([60, 400, 9 * DAY])
    port.mend()


def warmth(port, rng):
    for name, target in [("temperature_c", 66), ("media_snr_db", 18)]:
        port.faults[name] = (range(1, port.lanes + 1), target, port.host.now, 60)
    yield 200
    yield from flaps(port, rng)
    port.mend()


def errors(port, rng):
    name = rng.choice([*COUNTERS, *3 * ["fec_uncorrectable_blocks"], "tail", "flag"])
    if name == "tail":
        port.tail = rng.choice([0.2, 0.3, 0.6, 0.9])
    elif name == "flag":
        port.raised = rng.choice([{"mpi": [2]}, {"tx_fault": [1]}, {"firmware_fault": True},
                                  {"tx_disabled": [3]}])
    else:
        port.rates[name] = rng.choice(COUNTERS[name][1])
    yield rng.choice([20, 200, 500])
    if rng.random() < 0.3:
        yield from flaps(port, rng)
    port.mend()


def transmitter_fault(port, rng):
    port.raised = {"tx_fault": port.some_lanes()}
    yield 200
    port.raised = {}


def counter_reset(port, rng):
    port.counts = dict.fromkeys(port.counts, 0.0)
    port.bins = port.bins and [0.0] * 16
    if rng.random() < 0.5:
        yield from flaps(port, rng)


def swap(port, rng):
    pulled, port.module = port.module, {}
    port.edge("down")
    port.snapshot(None, rng.choice([None, "no cable"]))
    port.announce("optic")
    yield rng.choice([10, 90])
    port.module = pulled
    if not pulled or rng.random() < 0.75:
        port.plug()
    port.announce("optic")
    yield 3
    port.edge("up")


def optic_fault(port, rng):
    if port.module:
        healthy = port.module
        cause = rng.choice([{}, {"fault_cause": "TEC runaway"}])
        port.module = healthy | {"state": "fault"} | cause
        port.announce("optic")
        yield from flaps(port, rng)
        yield rng.choice([0, 400])
        port.module = healthy | {"firmware": "3.2"}
        port.announce("optic")


def far_end(port, rng):
    if rng.random() < 0.3:
        port.neighbour = {"system": "leaf9", "port": f"swp{rng.randrange(64)}"}
        port.tell("far-end", recabled="the neighbour is now leaf9")
        return
    yield from flaps(port, rng)
    metrics = {name: [rng.choice([1.3, 1.3, 1.3, 0.2, 0.0001])] * port.lanes
               for name in ["tx_power_mw", "rx_power_mw"]}
    flags = port.some_flags()
    port.tell("far-end", module={"vendor": "ACME", "serial": "FAR1"},
              far={"source": rng.choice(["pasted", "command"]), "metrics": metrics, "flags": flags})


def guard(port, rng):
    port.tell("guard", **{"default_route": False, "rdma_queue_pairs": 0} | rng.choice([
        {"rdma_queue_pairs": 1}, {"rdma_queue_pairs": 12}, {"default_route": True},
        {"cannot_degrade": "the driver cannot split this port"}]))
    yield from flaps(port, rng)
    yield rng.choice([30, 400])
    port.tell("guard", default_route=False, rdma_queue_pairs=0)


def maintenance(port, rng):
    if rng.random() < 0.4:
        yield from rng.choice([flaps, outage])(port, rng)
    for _ in range(rng.choice([1, 1, 1, 2, 10])):
        since = port.host.wall + rng.choice([0, 0, 0, 120, -60, -900])
        until = since + rng.choice([30, 300, 300, 1000, 1000, -5, 8 * DAY])
        port.command("maintenance", since=stamp(since), until=stamp(until),
                     **rng.choice([{}, {"reason": "cleaning"}]))
        yield 1
    yield from rng.choice([flaps, outage, swap])(port, rng)
    if rng.random() < 0.4:
        port.command("maintenance", end=True)


def verify(port, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 10])):
        port.command("verify", for_s=rng.choice([2, 6, 12]) * port.host.interval,
                     **rng.choice([{}, {"new_baseline": True}]))
        yield 1
    if rng.random() < 0.5:
        yield from rng.choice([flaps, errors, drift, maintenance, swap, optic_fault,
                               transmitter_fault])(port, rng)


def degrade(port, rng):
    lanes = rng.choice([{}, {"lanes": [16]}, *3 * [{"lanes": port.some_lanes()}]])
    port.command("degrade", **lanes, **rng.choice([{}, {"force": True}]))
    yield rng.choice([1, 60])
    if rng.random() < 0.6:
        yield from rng.choice([flaps, swap, restart, maintenance])(port, rng)
    yield rng.choice([1, 200, 600])
    port.command("restore")


def degrade_in_vain(port, rng):
    """So that a port is both degraded and held down."""
    port.command("degrade", lanes=[1], force=True)
    yield 40
    for _ in range(3):
        yield from flaps(port, rng)
    yield 30
    port.command("restore")


def restore(port, rng):
    yield from flaps(port, rng)
    yield rng.choice([0, 100])
    port.command("restore")


def repair(port, rng):
    yield from drift(port, rng) if rng.random() < 0.3 else flaps(port, rng)
    for _ in range(rng.choice([1, 2])):
        port.command("repair", did=rng.choice(["clean", "reseat", "replace-far-optic"]))
        yield rng.choice([10, 100])
        yield from rng.choice([flaps, verify])(port, rng)


def job(port, rng):
    port.tell("jobs", jobs=[{"scheduler": "slurm", "id": "48213", "uid": 1000},
                            {"scheduler": "kubernetes", "id": "5c1e-0a7b", "name": "ml/train-0"}])
    yield from flaps(port, rng)
    port.tell("jobs", jobs=[])


def host_cause(port, rng):
    since = stamp(port.host.wall)
    port.edge("down")
    yield 0.01
    port.edge("up")
    port.tell("host-cause", count=1, since=since, by=rng.choice(["driver", "reset", "bmc"]))


def gap(port, rng):
    port.tell("gap", since=stamp(port.host.wall - rng.choice([2, 90])), why="the queue overflowed",
              **rng.choice([{}, *({"lost": lost} for lost in
                                  ["samples", "events", "exact link times", "later records"])]))
    yield 0


def oddity(port, rng):
    """What an earlier or a later release, or a clock that steps, may leave in a history."""
    port.tell("weather", sky="clear")
    port.tell("outcome", id="0123456789abcdef", result="done", later_key={"a": [1]})
    port.command("dance")
    port.tell("outcome", result="done")
    port.tell("baseline", module=rng.choice([port.module, {"serial": "OTHER"}]), pinned=True,
              metrics={"rx_power_mw": [1.6, None, 1.1, 1.1], "temperature_c": [45]},
              noise={"rx_power_mw": 0.02}, learnt_at_c={"rx_power_mw": 45})
    port.host.step += rng.choice([0, 0, -600, 3600])
    yield 0


def reload(port, rng):
    port.host.tell("x-reload", config=rng.randrange(2))
    yield 0


def restart(port, rng):
    host = port.host
    if rng.random() < 0.6:
        yield from flaps(port, rng)
    host.tell("x-stop")
    away = rng.choice([1, 1, 5, 5, 90, 900, 900, 2 * DAY])
    host.now += away
    if rng.random() < 0.2:
        host.boot()
    host.tell("x-start", config=int(rng.random() < 0.3))
    if rng.random() < 0.25 and host.now - host.booted > away:
        port.edge("down", late=away * 0.6)
        port.edge("up", late=away * 0.5)
    yield 6
    host.tell("x-describe")


def idle_days(port, rng):
    """So that the next restart finds most of the ledger outside its window."""
    port.host.now += 8 * DAY
    port.tell("guard", default_route=False, rdma_queue_pairs=0)
    yield from restart(port, rng)


STORIES = {flaps: 8, outage: 3, common_cause: 2, planned_down: 2, inferred_downs: 1, closing: 2,
           vanishing: 1, drift: 7, errors: 4, counter_reset: 1, swap: 2, optic_fault: 1, far_end: 2,
           guard: 3, maintenance: 3, verify: 3, degrade: 3, degrade_in_vain: 2, restore: 2, gap: 1,
           oddity: 0.7, warmth: 1, reload: 1, restart: 6, idle_days: 0.3, repair: 2, job: 1,
           host_cause: 1}


class Host:
    def __init__(self, number):
        rng = self.rng = random.Random(number)
        self.number, self.name, self.records = number, f"gpu{number:03}", []
        self.now, self.step = rng.randrange(600), 0
        self.interval = rng.choice([5, 15, 30, 30, 60])
        self.boot()
        self.ports = [Port(self, index) for index in range(rng.choice([1, 2, 2, 2, 3, 3, 4]))]

    @property
    def wall(self):
        return self.now + self.step

    def boot(self):
        self.boot_id, self.booted = f"{self.rng.getrandbits(128):032x}", self.now - 20

    def tell(self, kind, late=0, **body):
        self.records.append({"type": kind, "time": stamp(self.wall - late), "host": self.name,
                             "boot_id": self.boot_id,
                             "boot_us": round((self.now - late - self.booted) * 1e6)} | body)

    def sampling(self, rounds):
        for _ in range(rounds):
            for port in self.ports:
                port.sample()
            yield self.interval

    def play(self):
        """Stories overlap. The history ends with the samples, whatever is still going on."""
        rng, rounds = self.rng, self.rng.choice([50, 80, 120])
        self.tell("x-start", config=0)
        for port in self.ports:
            port.announce("found")
            port.announce("optic")
        sampler = self.sampling(rounds)
        # Time is counted here without the spells in which the daemon is away.
        clock, due = 0, {sampler: 0}
        for story in rng.choices(list(STORIES), list(STORIES.values()), k=rng.randint(4, 14)):
            port = rng.choice([self.ports[0], *self.ports])
            due[story(port, rng)] = round(rng.uniform(0.05, 0.9) * rounds * self.interval, 3)
        while sampler in due:
            story = min(due, key=due.get)
            self.now, clock = round(self.now + due[story] - clock, 6), due[story]
            try:
                due[story] += next(story)
            except StopIteration:
                del due[story]
        self.tell("x-describe")
        return self.records
