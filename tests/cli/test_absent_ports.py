# SPDX-License-Identifier: GPL-2.0-or-later
"""Ports that go: which of them are missing, and when the others are forgotten."""
import contextlib
import os
import sqlite3
import subprocess
import uuid

import pytest
from cli.conftest import veth, wait_for
from cli.scenario import seconds
from cli.sysfs import Sysfs

NO_GRACE = "startup_grace = 0s\n"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
ADDRESSES = [f"0000:{bus:02x}:00.0" for bus in range(0x18, 0x1d)]


def states(daemon):
    return {name: port["state"] for name, port in daemon.ports_by_name().items()}


def last_description(daemon, port):
    found = [event for event in daemon.records("events", port) if event["type"] == "port"][-1]
    return found["change"], found["link"], found.get("missing", False)


def saved_keys(daemon):
    with contextlib.closing(sqlite3.connect(daemon.state / "ledger.db")) as ledger:
        return [key for key, in ledger.execute("SELECT key FROM state WHERE key LIKE 'port %'")]


@pytest.fixture
def daemon(start_daemon):
    started = start_daemon(ports="v*", settings=NO_GRACE, prepare=veth("v0", "v1"))
    wait_for(lambda: states(started) == {"v0": "ok", "v1": "ok"})
    return started


@pytest.fixture
def nics(start_daemon, tmp_path):
    sysfs = Sysfs(tmp_path)
    for n, address in enumerate(ADDRESSES[:4]):
        sysfs.add(f"mlx5_{n}", address)
    started = start_daemon(ports="mlx5*", settings=NO_GRACE, prepare=sysfs.mount)
    wait_for(lambda: list(states(started).values()) == ["ok"] * 4)
    return started, sysfs


@pytest.mark.parametrize("reboots", [False, True], ids=["restart", "reboot"])
def test_a_port_is_missing_over_restarts_until_it_returns(daemon, tmp_path, reboots):
    boot_id = tmp_path / "boot_id"
    for _ in range(2):
        boot_id.write_text(f"{uuid.uuid4()}\n")
        daemon.restart(veth("v0") + reboots * f"mount --bind {boot_id} {BOOT_ID}")
        assert last_description(daemon, "v1") == ("found", "absent", True)
        wait_for(lambda: states(daemon) == {"v0": "ok", "v1": "critical"})
        assert "v1" in daemon.zfctl("check", status=1, stdout=True)
    daemon.restart(veth("v0"))
    subprocess.run(daemon.within("sh", "-ec", veth("v1")), check=True)
    wait_for(lambda: states(daemon) == {"v0": "ok", "v1": "ok"})


def test_a_port_that_was_dismissed_does_not_come_back_to_the_list(daemon):
    daemon.restart(veth("v0"))
    wait_for(lambda: states(daemon)["v1"] == "critical")
    daemon.zfctl("restore", "v1")
    wait_for(lambda: states(daemon) == {"v0": "ok"})
    daemon.restart(veth("v0"))
    wait_for(lambda: states(daemon) == {"v0": "ok"})


def test_a_port_that_is_no_longer_selected_is_not_missed(daemon):
    daemon.ports = "v0"
    daemon.restart(veth("v0"))
    assert list(states(daemon)) == ["v0"]


def test_a_virtual_link_that_was_deleted_or_renamed_under_our_eyes_is_not_missed(daemon):
    daemon.ip("delete", "v1")
    daemon.ip("set", "v0", "down")
    daemon.ip("set", "v0", "name", "v2")
    wait_for(lambda: "v2" in states(daemon))
    assert last_description(daemon, "v1") == ("removed", "absent", False)
    daemon.restart(veth("v2"))
    wait_for(lambda: states(daemon) == {"v2": "ok"})
    assert not [event for event in daemon.records("events") if event.get("missing")]


def test_a_virtual_link_that_was_renamed_between_two_runs_is_not_missed(daemon):
    daemon.restart(veth("v0", "v7"))
    wait_for(lambda: states(daemon) == {"v0": "ok", "v7": "ok"})


def test_a_virtual_function_that_is_deleted_is_not_missed(start_daemon, tmp_path):
    sysfs = Sysfs(tmp_path)
    sysfs.add("mlx5_0", ADDRESSES[0], physfn="")
    daemon = start_daemon(ports="mlx5_0", settings=NO_GRACE, prepare=sysfs.mount)
    wait_for(lambda: states(daemon) == {"mlx5_0/1": "ok"})
    sysfs.remove("mlx5_0", ADDRESSES[0])
    wait_for(lambda: last_description(daemon, "mlx5_0/1") == ("removed", "absent", False))


@pytest.mark.parametrize("running", [True, False], ids=["while-running", "while-stopped"])
def test_a_nic_that_leaves_its_bus_or_driver_is_missing_and_one_that_moves_is_not(nics, running):
    daemon, sysfs = nics
    if not running:
        daemon.stop()
    sysfs.remove("mlx5_1", ADDRESSES[1])
    sysfs.unbind("mlx5_2", ADDRESSES[2])
    sysfs.hide("mlx5_3")
    if not running:
        daemon.start()
    expected = ["ok", "critical", "critical", "unknown"]
    wait_for(lambda: list(states(daemon).values()) == expected)
    change = "removed" if running else "found"
    wait_for(lambda: [last_description(daemon, f"mlx5_{n}/1") for n in [1, 2, 3]] == [
        (change, "absent", missing) for missing in [True, True, False]])

    daemon.restart(sysfs.mount)
    wait_for(lambda: list(states(daemon).values()) == expected)


def test_a_nic_whose_driver_removes_its_port_first_is_missing_as_soon_as_it_is_unbound(nics):
    daemon, sysfs = nics
    sysfs.hide("mlx5_1")
    wait_for(lambda: last_description(daemon, "mlx5_1/1") == ("removed", "absent", False))
    (sysfs.device(ADDRESSES[1]) / "driver").unlink()
    wait_for(lambda: states(daemon)["mlx5_1/1"] == "critical")
    gone, missing = [seconds(event["time"]) for event in daemon.records("events", "mlx5_1/1")
                     if event.get("change") == "removed"]
    assert missing - gone < 60


def test_a_nic_at_a_new_address_takes_over_by_its_name_but_a_neighbour_does_not(nics):
    daemon, sysfs = nics
    daemon.stop()
    for n in range(4):
        sysfs.remove(f"mlx5_{n}", ADDRESSES[n])
    # The first has moved, the third has dropped out, and the fourth has its name.
    for n, address in enumerate([ADDRESSES[4], ADDRESSES[1], ADDRESSES[3]]):
        sysfs.add(f"mlx5_{n}", address)
    daemon.start()
    expected = {f"pci/{ADDRESSES[n]}/p0": "critical" if n == 2 else "ok" for n in range(1, 5)}
    wait_for(lambda: {port["port_id"]: port["state"]
                      for port in daemon.records("status")[0]["ports"]} == expected)


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def live_briefly(daemon, names):
    """As the links of containers do: each loses its carrier, and is then deleted."""
    script = "".join(f"link add {name} group 7 up type veth peer name far-{name} group 8\n"
                     f"link set far-{name} up\n" for name in names)
    subprocess.run(daemon.within("ip", "-batch", "-"), input=script.encode(), check=True)
    wait_for(lambda: states(daemon).get(names[-1]) == "ok")
    daemon.ip("set", "group", "8", "down")
    wait_for(lambda: states(daemon)[names[-1]] == "warning")
    daemon.ip("delete", "group", "7")
    wait_for(lambda: len(states(daemon)) == 33)


def test_short_lived_ports_leave_no_descriptor_line_or_key_but_a_drained_one_stays(start_daemon):
    rule = "[rule:once]\nwhen = flaps >= 1\nwithin = 1h\nports = v0\naction = drain\n"
    daemon = start_daemon(ports="v*", prepare="ulimit -n 1024\n" + veth("v0"),
                          settings=NO_GRACE + rule)
    wait_for(lambda: states(daemon) == {"v0": "ok"})
    daemon.ip("set", "far-v0", "down")
    wait_for(lambda: states(daemon) == {"v0": "critical"})
    daemon.ip("delete", "v0")
    before = descriptors(daemon)

    for first in range(0, 1200, 300):
        live_briefly(daemon, [f"vs{n}" for n in range(first, first + 300)])
    wait_for(lambda: descriptors(daemon) <= before + 2)
    assert states(daemon)["v0"] == "critical"
    assert last_description(daemon, "vs0") == ("removed", "absent", False)
    daemon.stop()
    assert len([key for key in saved_keys(daemon) if "vs" in key]) == 32

    daemon.restart("ulimit -n 1024")
    assert states(daemon)["v0"] == "critical"
    assert len(daemon.records("policy")[0]["ports"]) <= 33
    daemon.zfctl("check", status=1)


def test_a_deleted_link_without_episodes_is_forgotten_at_the_next_start(daemon):
    daemon.ip("delete", "v1")
    wait_for(lambda: states(daemon)["v1"] == "unknown")
    daemon.restart(veth("v0"))
    assert "v1" not in daemon.zfctl("policy", "--json")
    daemon.stop()
    assert not [key for key in saved_keys(daemon) if "v1" in key]
    daemon.start()
