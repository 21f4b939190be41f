# SPDX-License-Identifier: GPL-2.0-or-later
"""Which flaps are seen, how exactly and how soon: by us, ip monitor, collectd and a poll.

Each observer has the guest to itself and gets the same flaps. The peers run without our module.
"""
import bisect
import json
import re
import time
from collections import namedtuple
from datetime import datetime

import machine
import peers
from guest import in_guest, wait_for
from rig import GENEROUS
from table import percentile, table, target

# The kernel holds back link notices for a second after the last ones, and then the up is due.
CALM_MS = 2200
LENGTHS_MS = [1, 10, 100, 1000]
# Length, count and period of each train of flaps.
PHASES = {
    "alone": [(length, 6, length + CALM_MS) for length in LENGTHS_MS],
    "bursts": [(1, 50, 40), (10, 50, 60), (100, 15, 230), (1000, 3, 1150)],
    "rtnl held": [(10, 8, CALM_MS + 130)],
}
# A module that takes a second to answer, as on a stuck bus, and somebody who keeps asking it.
# With two of them, one is always waiting to take the lock over.
HOLD_RTNL = "sh -c 'while :; do ethtool -m sim1 offset 0 length 1; sleep 0.02; done'"
COLLECTD = """
BaseDir "/tmp"
PIDFile "/tmp/collectd.lock"
FQDNLookup false
PluginDir "{root}/usr/lib/collectd"
TypesDB "{root}/usr/share/collectd/types.db"
LoadPlugin logfile
<Plugin logfile>
File STDOUT
</Plugin>
LoadPlugin connectivity
<Plugin connectivity>
Interface sim0
</Plugin>
"""
SHUT = GENEROUS + """mode = enforce
[rule:flapping]
when = flaps >= 3
within = 10min
action = admin-down
[rule:bad-lane]
action = none
"""

# When an observer said that the link was up or down, and the time that it gave the edge.
Report = namedtuple("Report", "heard_us up edge_us")
Score = namedtuple("Score", "seen errors_ms delays_ms")


def stamped(rig, name):
    """The wall time at boot, and each message with its time."""
    rig.stop(name, "TERM")
    lines = [line.split(" ", 1) for line in rig.run(f"cat /tmp/{name}.log").splitlines()]
    return int(lines[0][1]) - int(lines[0][0]), [(int(at), text) for at, text in lines[1:]]


def flap(rig):
    """For each phase, its true outages: when each began and ended."""
    outages = {}
    for phase, trains in PHASES.items():
        known = len(rig.edges())
        if phase == "rtnl held":
            rig.run("zfsim fault sim1 delay=1s")
            machine.start(rig, "holder", HOLD_RTNL)
            machine.start(rig, "next-holder", HOLD_RTNL)
        for length, count, period in trains:
            time.sleep(CALM_MS / 1000)
            rig.flap("sim0", count, f"for={length}ms every={period}ms")
        time.sleep(CALM_MS / 1000)
        rig.stop("holder")
        rig.stop("next-holder")
        times = [at for _, _, at in rig.edges()[known:]]
        outages[phase] = list(zip(times[::2], times[1::2]))
    return outages


def by_netlink(rig):
    rig.load_module()
    machine.start(rig, "stamp", "stamp netlink")
    outages = flap(rig)
    events = [(at, *text.split()) for at, text in stamped(rig, "stamp")[1]]
    return outages, {"zeroflap, netlink": [Report(at, state == "up", int(edge))
                                           for at, port, state, edge in events if port == "sim0"]}


def by_varlink(rig):
    rig.load_module()
    rig.start_daemon(arguments="--port sim0")
    machine.start(rig, "stamp", "stamp varlink")
    outages = flap(rig)
    records = [(at, json.loads(text)["parameters"].get("record", {}))
               for at, text in stamped(rig, "stamp")[1]]
    return outages, {"zeroflap, Varlink": [
        Report(at, record["type"] == "link-up", record["boot_us"])
        for at, record in records if record.get("type") in ["link-up", "link-down"]]}


def by_ip_monitor(rig):
    machine.start(rig, "ip", "ip -ts -o monitor link dev sim0")
    machine.start(rig, "stamp", "stamp lines < /dev/null")
    outages = flap(rig)
    booted_us = stamped(rig, "stamp")[0]
    reports = []
    for line in rig.run("cat /tmp/ip.log").splitlines():
        # Before its own time, a line has those of the messages that ip filtered out.
        wall = datetime.fromisoformat(re.findall(r"\[(.{26})\]", line)[-1] + "+00:00")
        at = round(wall.timestamp() * 1e6) - booted_us
        reports.append(Report(at, "LOWER_UP" in line, at))
    return outages, {"ip monitor": reports}


def by_collectd_and_poll(rig):
    root = in_guest(peers.unpack("collectd-core"))
    rig.guest.write("/tmp/collectd.conf", COLLECTD.format(root=root))
    rig.run("mkfifo /tmp/notices")
    machine.start(rig, "stamp", "stamp lines < /tmp/notices")
    rig.run(f"{root}/usr/sbin/collectd -f -C /tmp/collectd.conf > /tmp/notices &\n"
            "echo $! > /tmp/collectd.pid")
    machine.start(rig, "poll", "stamp poll /sys/class/net/sim0/operstate")
    wait_for(lambda: int(rig.run("ls /proc/$(cat /tmp/collectd.pid)/task | wc -l")) > 2, "collectd")
    outages = flap(rig)
    notices = [(at, re.search("severity = (OKAY|FAILURE)", text))
               for at, text in stamped(rig, "stamp")[1]]
    return outages, {
        "collectd": [Report(at, found[1] == "OKAY", at) for at, found in notices if found],
        "1 s poll": [Report(at, state == "up", at) for at, state in stamped(rig, "poll")[1]]}


def score(outages, reports):
    """A reported outage is credited to the last true one that had begun by the time it gives.

    A down's delay runs to the first report that can know of it, whatever that report says.
    """
    starts = [down for down, _ in outages]
    errors, down = {}, None
    for report in reports:
        if not report.up:
            down = down or report
        elif down:
            if starts[0] <= down.edge_us < outages[-1][1] + CALM_MS * 1000:
                began, ended = outages[bisect.bisect(starts, down.edge_us) - 1]
                errors.setdefault(began, abs(report.edge_us - down.edge_us - ended + began) / 1000)
            down = None
    words = [(start, next((report for report in reports if report.edge_us >= start), None))
             for start in starts]
    delays = [(report.heard_us - start) / 1000 for start, report in words
              if report and report.heard_us < outages[-1][1] + CALM_MS * 1000]
    return Score(100 * len(errors) / len(outages), list(errors.values()), delays)


def shutting_delays_ms(rig):
    """From a port's third down until the kernel has closed it, on a host with 8 ports."""
    rig.start(*[""] * 8, config=SHUT)
    rig.wait_show("sim7")
    machine.start(rig, "stamp", "stamp netlink")
    deciding = []
    for number in range(8):
        port = f"sim{number}"
        time.sleep(CALM_MS / 1000)
        rig.flap(port, 3, "for=50ms every=430ms")
        wait_for(lambda: not rig.is_admin_up(port), "the admin-down")
        deciding.append([at for name, way, at in rig.edges() if (name, way) == (port, "down")][2])
        rig.run(f"zfctl restore {port}")
    closed = [int(text.split()[2]) for _, text in stamped(rig, "stamp")[1] if " closed " in text]
    return [(min(at for at in closed if at > down) - down) / 1000 for down in deciding]


def report(scores, shutting):
    for phase in PHASES:
        table(f"{sum(train[1] for train in PHASES[phase])} flaps, {phase}",
              ["seen %", "length off by ms", "delay ms", "p99"],
              [[name, of[phase].seen, percentile(of[phase].errors_ms, 0.5),
                percentile(of[phase].delays_ms, 0.5), percentile(of[phase].delays_ms, 0.99)]
               for name, of in scores.items()])

    def delay(name, phase):
        return percentile(scores[name][phase].delays_ms, 0.5)

    ours = scores["zeroflap, netlink"].values()
    print(f"\nDeciding flap to admin-down: median {percentile(shutting, 0.5):.1f} ms, "
          f"worst {max(shutting):.1f} ms, of {len(shutting)}")
    target("share seen, %", min(of.seen for of in ours), at_least=100)
    target("median error in length, ms", max(percentile(of.errors_ms, 0.5) for of in ours), 1)
    for phase, factor in [("alone", 1), ("bursts", 100), ("rtnl held", 1)]:
        best = min(delay(peer, phase) for peer in ["ip monitor", "collectd", "1 s poll"])
        target(f"times sooner than the best peer, {phase}",
               best / delay("zeroflap, netlink", phase), at_least=factor)
    for phase in PHASES:
        target(f"Varlink's delay over netlink's, {phase}",
               delay("zeroflap, Varlink", phase) / delay("zeroflap, netlink", phase), 5)
    target("admin-down's delay over netlink's",
           percentile(shutting, 0.5) / delay("zeroflap, netlink", "alone"), 20)


def main():
    scores = {}
    with machine.booted() as rig:
        for observer in [by_netlink, by_varlink, by_ip_monitor, by_collectd_and_poll]:
            rig.start_emulator("", "")
            outages, observed = observer(rig)
            for name, reports in observed.items():
                scores[name] = {phase: score(outages[phase], reports) for phase in PHASES}
            rig.reset()
        report(scores, shutting_delays_ms(rig))
