# SPDX-License-Identifier: GPL-2.0-or-later
"""zeroflap.ko under storms and bad requests."""
import json

import pytest

from guest import BUILD, in_guest

STORM = in_guest(BUILD / "tests/lab/storm")
MALFORMED = in_guest(BUILD / "tests/lab/malformed")
AMPLE_KIB = 128 * 1024


def load_both(rig):
    rig.run("insmod /run/zfsim.ko")
    rig.load_module()


def storm(rig, arguments):
    """Checks each port's account, and adds the sums over the storming ports."""
    result = json.loads(rig.run(f"{STORM} {arguments}", timeout=600))
    for port in result["ports"]:
        assert port["timed"] + port["inferred"] + port["lost"] == port["injected"] > 0, result
        assert 0 <= port["lost"] and (result["events_lost"] or not port["lost"]), result
    result["quiet"] = result["ports"][-2:]
    for key in ["injected", "timed", "inferred", "lost"]:
        result[key] = sum(port[key] for port in result["ports"][:-2])
    return result


def port_ids(rig):
    return dict(line.split()[:2] for line in rig.run("genl ports").splitlines()[:-1])


@pytest.mark.parametrize("ports, edges, rate", [(8, 400, 200), (8, 6000, 3000), (2, 30000, 0)])
def test_edges_add_up_at_any_rate_and_a_quiet_port_keeps_its_one(rig, ports, edges, rate):
    load_both(rig)
    result = storm(rig, f"{ports} {edges} {rate} {AMPLE_KIB}")
    assert (result["injected"], result["lost"], result["overruns"]) == (edges, 0, 0)
    assert [port["timed"] for port in result["quiet"]] == [1, 1]


def test_what_a_paused_subscriber_loses_is_counted(rig):
    """The ports' rings alone hold more edges than the log, so some must be lost."""
    load_both(rig)
    result = storm(rig, "48 14000 0 64 paused")
    assert result["overruns"] > 0 and 0 < result["lost"] <= result["events_lost"]


def test_malformed_requests_are_refused_and_change_nothing_else(rig):
    rig.start_emulator("")
    rig.load_module()
    port = port_ids(rig)["sim0"]
    assert json.loads(rig.run(f"{MALFORMED} {port} 1")) == {"ok": 8}
    answers = json.loads(rig.run(f"{MALFORMED} {port} 400", timeout=600))
    assert sum(answers.values()) == 3200
    assert set(answers) == {"ok", "EINVAL", "ERANGE", "ENODEV", "E2BIG", "EOPNOTSUPP"}
    assert json.loads(rig.run(f"{MALFORMED} {port} 1")) == {"ok": 8}
    assert rig.run("cat /sys/class/net/sim0/carrier") == "1\n"
