# SPDX-License-Identifier: GPL-2.0-or-later
import json

import pytest

from guest import wait_for

CONFIG = """
[daemon]
mode = {mode}
startup_grace = 0s

[rule:flapping]
when = flaps >= 3
within = 10min
action = degrade, admin-down    ; the first that is possible
"""
AS_USER = "setpriv --reuid 1000 --clear-groups --regid"


def results(rig):
    return [(action["action"], action["result"]) for action in rig.events("action")]


def plan_downs(rig):
    """Five downs, none of which is a fault."""
    for count, command in enumerate([
            "ip link set sim0 down; ip link set sim0 up", "ip link set sim0 mtu 9000",
            "ip link set sim0 mtu 4000", "ethtool -G sim0 rx 512", "ethtool -G sim0 rx 256"], 1):
        rig.run(command)
        rig.wait_events("link-up", count)


@pytest.mark.parametrize("module", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.any_kernel
def test_the_third_flap_takes_the_port_down_and_planned_downs_count_for_nothing(rig, module):
    rig.start("", "", config=CONFIG.format(mode="enforce"), module=module)
    plan_downs(rig)
    assert all(down["planned"] for down in rig.events("link-down")[:3])
    rig.flap("sim0", 2)
    rig.wait_events("link-up", 7)
    rig.wait_show("sim0", lambda port: port["flaps_24h"] >= 2)
    assert (rig.json("show sim0")["flaps_24h"], results(rig)) == (2, [])

    rig.flap("sim0")
    wait_for(lambda: ("admin-down", "done") in results(rig), "the action")
    assert results(rig) == [("degrade", "refused"), ("admin-down", "requested"),
                            ("admin-down", "done")]
    assert not rig.is_admin_up("sim0")

    # The hold outlasts the daemon, and only a restore ends it.
    rig.stop("zeroflapd")
    rig.start_daemon(CONFIG.format(mode="observe"))
    assert "critical  admin-down" in rig.run("zfctl status")
    assert rig.json("restore sim0")["result"] == "done"
    assert rig.is_admin_up("sim0")
    assert rig.wait_show("sim0", lambda port: port["state"] == "ok")["flaps_24h"] == 3


def test_observe_mode_leaves_the_port_alone_and_replay_agrees(rig):
    rig.start("", "", config=CONFIG.format(mode="observe"))
    rig.flap("sim0", 4)
    rig.wait_events("link-up", 4)
    rig.wait_show("sim0", lambda port: port["flaps_24h"] == 4)
    assert results(rig) == [("degrade", "refused"), ("admin-down", "dry-run")]
    assert rig.is_admin_up("sim0")

    def derived(text):
        return [{key: value for key, value in json.loads(line).items() if key != "seq"}
                for line in text.splitlines() if json.loads(line)["type"] in ["health", "action"]]
    exported = rig.run("zfctl export | tee /tmp/export")
    assert derived(rig.run("zfctl replay /tmp/export --json --config /tmp/zeroflapd.conf")) == \
        derived(exported)


@pytest.mark.slow
def test_the_group_may_read_and_only_root_may_change(rig):
    rig.start("")
    rig.run("chgrp 2000 /run/zeroflap/zeroflap.sock")
    assert "sim0" in rig.run(f"{AS_USER} 2000 zfctl status")
    for group, command, said in [(2000, "restore sim0", "only root"),
                                 (2000, "import /dev/null", "only root"),
                                 (3000, "status", "you may not use")]:
        status, _, err = rig.guest.attempt(f"{AS_USER} {group} zfctl {command}")
        assert status == 1 and said in err


@pytest.mark.slow
def test_events_reach_the_journal_with_their_fields(rig):
    rig.guest.write("/tmp/journal.py", """
import socket
journal = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
journal.bind("/run/systemd/journal/socket")
while b"TYPE=link-up" not in (entry := journal.recv(65536)):
    pass
print(entry.decode())
""")
    rig.run("mkdir -p /run/systemd/journal; /usr/bin/python3 -S /tmp/journal.py > /tmp/entry &\n"
            "until [ -e /run/systemd/journal/socket ]; do sleep 0.1; done")
    rig.start("")
    rig.flap("sim0")
    entry = wait_for(lambda: rig.run("cat /tmp/entry"), "the entry")
    rig.run("rm -r /run/systemd")
    for field in ["MESSAGE=sim0: link-up after", "ZEROFLAP_PORT=sim0", "ZEROFLAP_DOWN_MS=",
                  "ZEROFLAP_PORT_ID=platform/zfsim.0/p0", "ZEROFLAP_TIMING=edge"]:
        assert field in entry
