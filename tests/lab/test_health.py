# SPDX-License-Identifier: GPL-2.0-or-later
"""What a scheduler hears over netlink, through the example client and the kernel's own ynl."""
import ast
import json
import subprocess

import pytest

from guest import BUILD, TOP, in_guest, wait_for
from rig import GENEROUS
from test_module import UNPRIVILEGED

pytestmark = pytest.mark.slow

SPEC = in_guest(TOP / "Documentation/netlink/specs/zeroflap.yaml")


@pytest.fixture
def ynl():
    tools = subprocess.run([TOP / "scripts/kernel.sh", "tools"], check=True, text=True,
                           stdout=subprocess.PIPE).stdout.strip()
    return (f"/usr/bin/python3 -B -u {in_guest(tools)}/tools/net/ynl/pyynl/cli.py "
            f"--no-schema --spec {SPEC}")


@pytest.fixture
def listeners(rig):
    """Starts programs in the background, each with its output in /tmp/NAME.log."""
    names = []

    def start(name, command):
        names.append(name)
        rig.run(f"{command} > /tmp/{name}.log 2>&1 & echo $! > /tmp/{name}.pid")

    rig.run(f"cp {in_guest(BUILD / 'contrib/netlink/zeroflap-listen')} /tmp")
    yield start
    for name in names:
        rig.stop(name)


def heard(rig, *wanted):
    """Wait until the example client has printed lines with these words, in this order."""
    lines = []

    def check():
        lines[:] = rig.run("cat /tmp/client.log").splitlines()
        rest = iter(lines)
        return all(any(set(words.split()) <= set(line.split()) for line in rest)
                   for words in wanted)
    try:
        wait_for(check, wanted)
    except TimeoutError as error:
        raise AssertionError(f"{error}: {lines[-30:]}") from error
    return lines


def ynl_notifications(rig):
    """It prints Python's notation, and a message's further lines are indented."""
    text = rig.run("cat /tmp/ynl.log").replace("\n ", " ")
    try:
        return [ast.literal_eval(line) for line in text.splitlines()]
    except SyntaxError:
        assert "Traceback" not in text, text
        return []


def test_one_subscription_gives_downs_ups_and_health(rig, ynl, listeners):
    rig.start_emulator("optic=dr4")
    rig.load_module()
    listeners("client", "/tmp/zeroflap-listen")
    listeners("ynl", f"{ynl} --subscribe health")
    heard(rig, "port sim0 link=up health=unknown", "synchronised")
    port = dict(line.split()[:2] for line in rig.run("genl ports").splitlines()[:-1])["sim0"]
    wait_for(lambda: rig.run(f"genl publish {port} 2") and ynl_notifications(rig), "ynl", 120)
    heard(rig, "health sim0 health=warning", "health sim0 health=unknown")

    rig.start_daemon(GENEROUS + "[rule:down]\nwhen = down >= 1s\nwithin = 1min\naction = drain\n")
    well = "health sim0 health=ok capacity_mbps=800000"
    heard(rig, well)
    assert rig.run(f"genl publish {port} 1").split() == ["EBUSY"]
    rig.run("zfsim cut sim0")
    heard(rig, well, "down sim0 link=down", "health sim0 link=down health=critical capacity_mbps=0")

    dumped = {entry["port"]["ifname"]: entry["health"]
              for entry in json.loads(rig.run(f"{ynl} --dump port-get --output-json"))}
    assert dumped["peer0"] == {"state": "unknown"}
    assert (dumped["sim0"]["state"], dumped["sim0"]["full-mbps"]) == ("critical", 800000)
    assert "down" in dumped["sim0"]["reason"]
    assert 0 < dumped["sim0"]["outage-median-ms"] <= dumped["sim0"]["outage-p95-ms"]
    assert 0 <= dumped["sim0"]["outage-chance-permille"] <= 1000

    rig.run("zfsim mend sim0")
    back = ["down sim0", "up sim0 link=up", "health sim0 link=up capacity_mbps=800000"]
    heard(rig, *back)
    rig.stop("zeroflapd")
    lines = heard(rig, *back, "health sim0 health=unknown")
    assert "outage" not in [line for line in lines if "capacity_mbps=800000" in line][-1]

    def story():
        told = [(each["name"], each["msg"].get("health", {}).get("state"))
                for each in ynl_notifications(rig) if each["msg"]["port"]["ifname"] == "sim0"]
        return ("link-up", None) in told and told[-1] == ("health-ntf", "unknown") and told
    told = wait_for(story, "ynl to hear it all")
    order = [("health-ntf", "ok"), ("link-down", None), ("health-ntf", "critical"),
             ("link-up", None)]
    assert sorted(order, key=told.index) == order
    assert ("snapshot", None) not in told

    status, _, said = rig.guest.attempt(f"{UNPRIVILEGED} /tmp/zeroflap-listen")
    assert (status, said) == (1, "cannot subscribe: Operation not permitted\n")


def test_the_example_client_catches_up_after_an_overrun(rig, listeners):
    rig.start_emulator("optic=dr4")
    rig.load_module()
    listeners("client", "/tmp/zeroflap-listen")
    before = next(line for line in heard(rig, "synchronised") if " sim0 " in line)
    downs = int(before.split("downs=")[1].split()[0])

    rig.signal("client", "STOP")
    rig.flap("sim0", 400, "for=2ms every=4ms")
    rig.run("zfsim cut sim0; zfsim wait")
    rig.signal("client", "CONT")
    heard(rig, "overrun", f"sim0 link=down downs={downs + 401}")
    rig.run("zfsim mend sim0")
    heard(rig, "overrun", "synchronised", "up sim0 link=up")

    rig.run("rmmod zeroflap")
    heard(rig, "zeroflap.ko is not loaded")
