# SPDX-License-Identifier: GPL-2.0-or-later
"""Native InfiniBand ports on a mock of sysfs, from their files to every command."""
import ctypes
import json
import os
import shutil
from datetime import datetime, timezone

import pytest
from cli.conftest import run_program, veth, wait_for
from cli.sysfs import ACTIVE, Sysfs, write

QUICK = "startup_grace = 0s\nsample_interval = 100ms\n"
POLLING = {"phys_state": "2: Polling", "state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"}


def address(n):
    return f"0000:{0x18 + n:02x}:00.0"


def now():
    return datetime.now(timezone.utc).isoformat()


class Host:
    def __init__(self, start_daemon, folder):
        self.start_daemon, self.folder = start_daemon, folder
        self.sysfs = Sysfs(folder / "sys")
        for n in range(4):
            self.sysfs.add(f"mlx5_{n}", address(n))

    def start(self, settings="", ports="mlx5*", count=4):
        self.daemon = self.start_daemon(ports=ports, settings=QUICK + settings,
                                        prepare=self.sysfs.mount)
        self.zfctl = self.daemon.zfctl
        wait_for(lambda: len([port for port in self.daemon.ports_by_name().values()
                              if "nic_firmware" in port]) == count)
        self.since = now()
        return self

    def set(self, name="mlx5_3", **files):
        write(self.sysfs.port(name), **files)

    def count(self, name="mlx5_3", **counters):
        write(self.sysfs.port(name) / "counters", **counters)

    def show(self, name="mlx5_3"):
        return self.daemon.records("show", name)[0]

    def wait(self, name="mlx5_3", **expected):
        return wait_for(lambda: expected.items() <= (shown := self.show(name)).items() and shown)

    def wait_samples(self, name="mlx5_3"):
        for _ in range(2):
            before = self.show(name)["sampled"]
            wait_for(lambda: self.show(name)["sampled"] != before)

    def events(self, kind, name="mlx5_3"):
        return [event for event in self.daemon.records("events", name) if event["type"] == kind]

    def downs(self, name="mlx5_3"):
        return sum(event.get("count", 1) for event in self.events("link-down", name))

    def assert_answer(self, expected, since=None):
        """Both tools give it, for the time since the start."""
        span = ["--since", since or self.since, "--until", now(), "--json"]
        self.wait_samples("mlx5_0")
        export = self.folder / "export.jsonl"
        export.write_text(self.zfctl("export"))
        assert json.loads(self.zfctl("why", *span))["answer"] == expected
        assert json.loads(run_program("zffleet", "why", *span, export))["answer"] == expected

    def unfit(self, status=1):
        return self.zfctl("check", status=status, stdout=True)


@pytest.fixture
def host(start_daemon, tmp_path):
    return Host(start_daemon, tmp_path)


def test_a_healthy_host_is_fit_and_every_command_takes_a_devices_name(host):
    shown = host.start().show()
    assert {"port": "mlx5_3/1", "layer": "infiniband", "state": "ok", "speed_mbps": 400000,
            "lane_count": 4, "driver": "mlx5_core",
            "nic_firmware": "28.40.2000 (MT_0000000999)"}.items() <= shown.items()
    assert "4 ports ok" in host.zfctl("check")
    host.set(phys_state="6: LinkErrorRecovery")
    assert "pass" in host.zfctl("verify", "mlx5_3", "--for", "1s")
    host.assert_answer("no")
    for command in [["policy"], ["events"], ["export"], ["history", "--since", "-1min"],
                    ["maintenance", "--for", "1min", "--reason", "test"], ["restore"]]:
        said = host.zfctl(command[0], "mlx5_3", *command[1:], "--json")
        assert "mlx5_3/1" in said and "mlx5_2" not in said, command
    assert ('zeroflap_link_up{port="mlx5_3/1",port_id="pci/0000:1b:00.0/p0",rdma_device="mlx5_3"} 1'
            in host.zfctl("metrics"))


@pytest.mark.parametrize("leave", [Sysfs.remove, Sysfs.unregister])
def test_an_hca_that_vanishes_while_up_is_an_outage_until_it_returns(host, leave):
    host.start()
    leave(host.sysfs, "mlx5_3", address(3))
    assert host.wait(state="critical")["verdict"]["cause"] == "nic-reset"
    assert "mlx5_3/1" in host.unfit()
    host.assert_answer("yes")
    host.daemon.restart(host.sysfs.mount)
    host.wait(state="critical")
    host.assert_answer("yes", since=now())

    (host.sysfs.add if leave == Sysfs.remove else host.sysfs.register)("mlx5_3", address(3))
    assert host.wait(link="up", speed_mbps=400000)["flaps_24h"] == 0
    host.assert_answer("no", since=now())


def test_nothing_is_known_of_an_hca_while_it_is_in_another_namespace(host):
    host.start().sysfs.hide("mlx5_3")
    host.wait(link="absent", elsewhere=True)
    host.assert_answer("unknown")
    host.assert_answer("unknown", since=now())
    host.daemon.restart(host.sysfs.mount)
    host.wait(link="absent", elsewhere=True)
    host.assert_answer("unknown", since=now())

    host.sysfs.bring_back("mlx5_3", address(3))
    assert "elsewhere" not in host.wait(link="up", speed_mbps=400000)
    host.assert_answer("no", since=now())


@pytest.mark.parametrize("initstate, health", [("live", "warning"), ("going", "ok")])
def test_a_reset_counts_against_an_hca_and_a_reload_of_its_driver_does_not(host, initstate, health):
    write(host.sysfs.root / "module/mlx5_ib", initstate=initstate)
    host.start().sysfs.unregister("mlx5_3", address(3))
    host.wait(link="absent")
    host.sysfs.register("mlx5_3", address(3))
    host.wait(link="up", state=health)
    host.assert_answer("yes")


def test_an_hca_that_vanished_while_the_daemon_was_stopped_is_an_outage(host):
    host.start().daemon.stop()
    host.sysfs.remove("mlx5_3", address(3))
    host.daemon.start()
    host.wait(state="critical")
    host.assert_answer("yes", since=now())


def test_a_dirty_connector_goes_from_a_warning_to_a_drain_a_ticket_and_a_repair(host):
    host.start().count(symbol_error=12)
    assert host.wait(state="warning")["reasons"] == ["12 symbol errors with the link up"]
    host.assert_answer("yes")
    host.count(symbol_error=42000, link_error_recovery=210)
    wait_for(lambda: "42000 symbol errors and 210 link recoveries" in host.show()["reasons"][0])
    assert "mlx5_3/1" in host.unfit()
    ticket = host.zfctl("ticket", "mlx5_3")
    for part in ["42000 symbol errors", "dirty connector", "zfctl repair mlx5_3/1 --did clean"]:
        assert part in ticket

    # A counter that has filled up proves no repair, and a restart does not forget the drain.
    host.count(symbol_error=65535)
    host.wait(stuck_counters=["rx_symbol_errors"])
    host.daemon.restart(host.sysfs.mount)
    host.wait(state="critical", stuck_counters=["rx_symbol_errors"])
    host.zfctl("repair", "mlx5_3", "--did", "clean")
    assert "stuck" in host.zfctl("verify", "mlx5_3", "--for", "1s", status=2, stdout=True)
    host.count(symbol_error=0, link_error_recovery=0)
    wait_for(lambda: "stuck_counters" not in host.show())
    assert "pass" in host.zfctl("verify", "mlx5_3", "--for", "1s")
    host.wait(state="ok")


def test_a_port_that_waits_for_the_subnet_manager_is_the_fabrics_fault(host):
    host.set("mlx5_1", state="3: ARMED")
    host.set("mlx5_2", **POLLING)
    assert "fabric's" in host.start().wait("mlx5_1", state="critical", link="down")["reasons"][0]
    assert host.show("mlx5_2")["unused"] and "speed_mbps" not in host.show("mlx5_2")
    host.assert_answer("unknown")
    host.set("mlx5_1", **ACTIVE)
    host.wait("mlx5_1", state="ok")

    host.set(state="2: INIT")
    shown = host.wait(ib_state="no-manager", link="down", state="unknown")
    assert (shown["verdict"]["cause"], shown["flaps_24h"]) == ("subnet-manager", 0)
    assert "subnet manager" in host.unfit(status=2)
    assert 'rdma_device="mlx5_3"} 1' in "".join(
        line for line in host.zfctl("metrics").splitlines() if "awaits_subnet_manager" in line)
    host.assert_answer("yes")
    host.set(**ACTIVE)
    host.wait(state="ok", flaps_24h=0)


def test_a_port_that_loses_lanes_or_speed_is_unfit_also_after_a_restart(host):
    host.start()
    rates = {"mlx5_1": "200 Gb/sec (2X NDR)", "mlx5_2": "200 Gb/sec (4X HDR)",
             "mlx5_3": "100 Gb/sec (1X NDR)"}
    for name, rate in rates.items():
        host.set(name, rate=rate)
        host.count(name, link_downed=1)
    for _ in range(2):
        for name, words in zip(rates, ["200G (2X)", "200G (4X)", "100G (1X)"]):
            assert words in host.wait(name, state="critical", speed_mbps=int(words[:3]) * 1000)[
                "reasons"][0]
        host.daemon.restart(host.sysfs.mount)


def test_downs_are_counted_once_through_resets_restarts_and_a_stuck_counter(host):
    host.count(link_downed=40)
    host.start().count(link_downed=43)
    host.wait(flaps_24h=3)
    host.count(link_downed=1)
    host.wait(flaps_24h=4)
    host.daemon.stop()
    host.count(link_downed=3)
    host.daemon.start()
    host.wait(flaps_24h=6)

    host.set(phys_state="3: Disabled", state="1: DOWN")
    host.count(link_downed=4)
    shown = host.wait(flaps_24h=7, ib_state="disabled", admin="up")
    assert any("disabled" in reason for reason in shown["reasons"])
    host.set(**ACTIVE)
    host.wait(link="up")
    host.wait_samples()
    assert host.downs() == 7 and not any(down.get("planned") for down in host.events("link-down"))


def test_a_stuck_counter_is_told_and_takes_away_the_answer_no(host):
    host.count(link_downed=255)
    shown = host.start().wait(state="warning", stuck_counters=["link_down_events"])
    assert "link_downed is stuck at 255" in shown["reasons"][0]
    assert 'counter="link_down_events"} 1' in host.zfctl("metrics")
    host.assert_answer("unknown")
    host.set(**POLLING)
    host.wait(flaps_24h=1, speed_mbps=400000)


class Tripwire:
    """A file that reads as empty, like one whose device refuses, and notes that it was read."""

    def __init__(self, path):
        self.path = path
        path.with_name("new").touch()
        path.with_name("new").replace(path)
        self.watch = inotify_opens(path)

    def reads(self):
        try:
            return len(os.read(self.watch, 65536)) // 32
        except BlockingIOError:
            return 0


def inotify_opens(path):
    """Each read gives an event for its open and one for its close, of 16 bytes each."""
    libc = ctypes.CDLL(None)
    fd = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(fd, bytes(path), 0x30) >= 0
    return fd


def test_nothing_is_read_of_functions_planes_and_ports_that_are_not_selected(host):
    host.sysfs.add("mlx5_7", "0000:18:00.2", physfn="")
    host.sysfs.add("other0", address(9))
    host.sysfs.register("mlx5_9", address(0), ports=4)
    host.sysfs.register("mlx5_smi1", address(1), ports=1)
    wires = [Tripwire(host.sysfs.port(name) / file)
             for name in ["mlx5_7", "other0", "mlx5_9", "mlx5_smi1"]
             for file in ["state", "phys_state", "rate", "counters/link_downed"]]
    host.start().wait_samples()
    assert list(host.daemon.ports_by_name()) == [f"mlx5_{n}/1" for n in range(4)]
    assert [wire.path for wire in wires if wire.reads()] == []


def test_a_device_that_refuses_is_left_alone_and_is_neither_down_nor_fit(host):
    counter = Tripwire(host.sysfs.port("mlx5_2") / "counters/symbol_error")
    host.start()
    state = Tripwire(host.sysfs.port("mlx5_3") / "phys_state")
    host.wait(ib_state="unreadable", state="unknown", link="up")
    behind = Tripwire(host.sysfs.port("mlx5_3") / "counters/link_downed")
    assert "does not answer" in host.unfit(status=2)
    host.assert_answer("unknown")
    host.zfctl("verify", "mlx5_2", "mlx5_3", "--for", "1s", status=2)
    assert (3 <= state.reads() <= 5, 3 <= counter.reads() <= 5, behind.reads()) == (True, True, 0)
    assert host.downs() == 0


RULE = ("mode = enforce\n[rule:close]\nwhen = flaps >= 1\nwithin = 1min\n"
        "action = admin-down, drain\nports = mlx5_3\nignore_rdma = yes\n")


def close_actions(host):
    return [(action["action"], action["result"], action.get("why"))
            for action in host.events("action") if action["result"] != "requested"]


def test_admin_down_is_refused_with_the_reason_and_the_port_is_drained(host):
    host.start(RULE).count(link_downed=1)
    host.wait(state="critical", admin="up")
    reason = "the port has no network device to close, and no admin_hook is set"
    assert close_actions(host) == [("admin-down", "refused", reason)]
    assert "cannot be split" in host.zfctl("degrade", "mlx5_3", "--lanes", "1", status=1)


def test_a_sites_hook_takes_the_port_down_and_brings_it_back(host):
    hook = host.folder / "hook"
    hook.write_text(f"""#!/bin/sh
        cd {host.sysfs.port("mlx5_3")}
        put() {{ echo "$2" > new; mv new "$1"; }}
        if grep -q '"action":"restore"'; then put phys_state '5: LinkUp'; put state '4: ACTIVE'
        else put phys_state '3: Disabled'; put state '1: DOWN'; put counters/link_downed 2; fi
        """)
    hook.chmod(0o755)
    host.start(RULE + f"[port:mlx5_3]\nadmin_hook = {hook}\n").count(link_downed=1)
    host.wait(held=True, admin="down", ib_state="disabled")
    host.daemon.restart(host.sysfs.mount)
    wait_for(lambda: "sampled" in host.daemon.ports_by_name().get("mlx5_3/1", {}))
    host.wait(held=True, admin="down", state="critical")
    host.zfctl("restore", "mlx5_3")
    host.wait(link="up", admin="up", flaps_24h=1)
    assert [action[:2] for action in close_actions(host)] == [("admin-down", "done"),
                                                              ("restore", "done")]


def test_a_roce_port_goes_by_its_rdma_devices_name_also_once_it_is_history(host, start_daemon):
    host.set(link_layer="Ethernet")
    write(host.sysfs.port("mlx5_3") / "gid_attrs/ndevs", **{"0": "v1"})
    daemon = start_daemon(ports="v*", prepare=veth("v0", "v1") + host.sysfs.mount,
                          settings=QUICK + "[rule:own]\nwhen = flaps >= 1\nwithin = 1min\n"
                          "action = drain\nports = mlx5_3\n")
    wait_for(lambda: daemon.ports_by_name()["v1"].get("rdma") == "mlx5_3/1")
    assert daemon.records("show", "mlx5_3")[0]["port"] == "v1"
    assert 'port="v1",port_id="net/v1/p0",rdma_device="mlx5_3"' in daemon.zfctl("metrics")
    for state in ["down", "up"]:
        for port in ["far-v0", "far-v1"]:
            daemon.ip("set", port, state)
    wait_for(lambda: [port["state"] for port in daemon.ports_by_name().values()]
             == ["warning", "critical"])

    other = start_daemon(state="other")
    other.zfctl("import", "-", stdin=daemon.zfctl("export"))
    assert {event["port"] for event in other.records("events", "mlx5_3")} == {"v1"}


def test_efa_is_judged_by_its_transport_counters(host):
    host.set(link_layer="Unknown", rate="100 Gb/sec (4X EDR)")
    shutil.rmtree(host.sysfs.port("mlx5_3") / "counters")
    counters = host.sysfs.port("mlx5_3") / "hw_counters"
    write(counters, retrans_pkts=5, unresponsive_remote_events=0, impaired_remote_conn_events=2)
    host.start(ports="mlx5_[3]", count=1)
    shown = host.wait(state="ok")
    assert shown["metrics"]["rdma_impaired_connections"] == 2 and "lane_count" not in shown
    write(counters, unresponsive_remote_events=3)
    host.wait_samples()
    assert json.loads(host.zfctl("why", "--since", host.since, "--json"))["answer"] == "yes"
