# SPDX-License-Identifier: GPL-2.0-or-later
"""Commands on real links: veth pairs in the daemon's own namespace."""
import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from cli.conftest import wait_for

CONTRIB = Path(__file__).resolve().parents[2] / "contrib"
RULES = "startup_grace = 0s\n[rule:down]\nwhen = down >= 1s\nwithin = 1s\naction = drain\n"
LONG_NAME = 'v"\\789012345678'


class Host:
    """Ports v0 and v1 are up, and v2 never was. The far end of vN is farN."""

    def __init__(self, daemon):
        self.daemon, self.zfctl, self.records = daemon, daemon.zfctl, daemon.records
        self.within, self.ip = daemon.within, daemon.ip
        for n in range(3):
            self.add(f"v{n}", f"far{n}", up=n < 2)
        wait_for(lambda: self.states() == {"v0": "ok", "v1": "ok", "v2": "unknown"})

    def add(self, name, far, up=True):
        self.ip("add", name, "type", "veth", "peer", "name", far)
        for end in [far, name] * up:
            self.ip("set", end, "up")

    def states(self):
        return {port["port"]: port["state"] for port in self.records("status")[0]["ports"]}

    def attempt(self, *arguments):
        done = subprocess.run(self.daemon.command(*arguments), capture_output=True, text=True,
                              timeout=120)
        return done.returncode, done.stdout

    def cut(self, port, far):
        self.ip("set", far, "down")
        wait_for(lambda: self.states()[port] == "critical")

    def nhc(self):
        script = f'log() {{ echo "$1"; }}; . {CONTRIB}/nhc/zeroflap.nhc; check_zeroflap'
        *_, program, _, socket = self.daemon.command()
        return subprocess.run(["bash", "-c", script], check=True, capture_output=True, text=True,
                              env={"ZFCTL": program, "ZEROFLAP_SOCKET": socket}).stdout


@pytest.fixture
def host(start_daemon):
    return Host(start_daemon(ports="v*", settings=RULES))


def test_check_keeps_the_contract_of_health_checkers(host):
    rule, = json.loads((CONTRIB / "kubernetes/zeroflap-monitor.json").read_text())["rules"]
    assert host.attempt(*rule["args"]) == (0, "fit: 2 ports ok\n")
    assert host.nhc() == ""

    host.add(LONG_NAME, "far3")
    wait_for(lambda: host.states().get(LONG_NAME) == "ok")
    host.cut(LONG_NAME, "far3")
    host.cut("v0", "far0")
    status, line = host.attempt(*rule["args"])
    assert status == 1 and line.startswith("unfit: ") and "v0" in line
    assert len(line.encode()) <= 80 and line.count("\n") == 1
    assert host.nhc().startswith("zeroflap: unfit: ")

    host.daemon.process.send_signal(signal.SIGSTOP)
    try:
        assert host.attempt("check") == (2, "unknown: zeroflapd has not answered for 0.7 s\n")
    finally:
        host.daemon.process.send_signal(signal.SIGCONT)
    host.daemon.stop()
    assert host.attempt("check") == (2, "unknown: zeroflapd is not running\n")
    assert host.nhc().startswith("zeroflap: unknown: ")


def test_a_host_with_no_port_in_use_is_not_called_fit(daemon):
    assert daemon.zfctl("check", status=2) == ""


def test_metrics_follow_the_link_and_the_file_never_stays_healthy(host, tmp_path):
    host.add(LONG_NAME, "far3")
    host.cut("v0", "far0")
    path = tmp_path / "zeroflap.prom"
    host.zfctl("metrics", "--output", path)
    lines = path.read_text().splitlines()
    v0 = 'port="v0",port_id="net/v0/p0"'
    assert {f'zeroflap_port_health{{{v0},state="critical"}} 1', f"zeroflap_flaps_total{{{v0}}} 1",
            f"zeroflap_link_up{{{v0}}} 0", "# TYPE zeroflap_flaps_total counter"} <= set(lines)
    assert any(r'{port="v\"\\789012345678",' in line for line in lines)
    assert not [line for line in lines if "health" in line and '"v2"' in line]
    assert not [line for line in lines if "watts" in line]
    assert path.stat().st_mode & 0o777 == 0o644

    host.daemon.stop()
    assert "not running" in host.zfctl("metrics", "--output", path, status=1)
    assert path.read_text().splitlines()[2:] == ["zeroflap_up 0"]
    assert list(tmp_path.iterdir()) == [path]


def test_maintenance_excuses_a_flap_and_policy_tells_the_decisions(host):
    since = f"@{time.time():.3f}"
    host.cut("v0", "far0")
    assert host.records("why", "--since", since)[0]["answer"] == "yes"
    assert [answer["port"]["port"] for answer in host.records("why")] == ["v0"]
    policy = host.records("policy", "v0")[0]
    assert {rule["name"] for rule in policy["ports"][0]["rules"] if rule["holds"]} >= {"down"}
    assert "holds" in host.zfctl("policy")

    host.ip("set", "far0", "up")
    wait_for(lambda: host.records("show", "v0")[0]["link"] == "up")
    host.zfctl("maintenance", "v0", "--since", "-5m", "--for", "1h", "--reason", "new tray")
    assert "new tray" in host.zfctl("show", "v0")
    assert host.records("why", "--since", since)[0]["answer"] == "no"
    assert [incident["planned"] for incident in host.records("incidents")] == [True]
    host.zfctl("maintenance", "v0", "--end")
    assert "maintenance" not in host.records("show", "v0")[0]

    assert "v1 was not degraded (refused): " in host.zfctl("degrade", "v1", "--lanes", "1-2,4",
                                                           status=1)
    command = [event for event in host.records("events", "v1") if event["type"] == "command"][-1]
    assert command["lanes"] == [1, 2, 4]
    decision = host.records("policy", "--last", "1")[0]["decisions"][-1]
    assert (decision["id"], decision["result"]) == (command["id"], "refused")


def test_policy_gives_the_time_of_each_kind_of_rule(start_daemon):
    said = start_daemon(settings="[rule:hot]\nwhen = temperature_c > 70\nfor = 7min\n"
                        "action = warn\n").zfctl("policy")
    assert "temperature_c > 70, for 7 min" in said and "within 10 min" in said


def test_verify_fails_a_dead_link_and_never_passes_what_it_cannot_see(host):
    host.cut("v0", "far0")
    status, out = host.attempt("verify", "v1", "v0", "--for", "1s", "--json")
    results = {result["port"]: result["result"] for result in map(json.loads, out.splitlines())}
    assert (status, results) == (1, {"v0": "fail", "v1": "not-enough-data"})
    assert host.attempt("verify", "v1", "--for", "1s")[0] == 2
    assert 'no port "v9"' in host.zfctl("verify", "v1", "v9", status=2)
    assert "given twice" in host.zfctl("verify", "v1", "net/v1/p0", status=2)


@pytest.mark.parametrize("text, said", [
    ("", "standard input: "), ("Connection refused\n", "no rows of an offset"),
    ('{"metrics": {"rx_power_mw": "bright"}}', "rx_power_mw"),
    (json.dumps({"metrics": {"voltage_v": 3.3}, "note": "x" * 300000}), "longer than 256 KiB"),
], ids=["empty", "words", "shape", "size"])
def test_far_end_refuses_what_is_no_reading(daemon, text, said):
    assert said in daemon.zfctl("far-end", "v0", "-", stdin=text, status=1)


def test_doctor_finds_the_odd_port_and_locate_says_why_it_cannot_blink(host):
    host.add("v3", "far3")
    host.ip("set", "v3", "mtu", "9000")
    odd = wait_for(lambda: host.records("doctor")[0]["differences"])
    assert [(d["port"], d["setting"], d["value"], d["usual"]) for d in odd] == [
        ("v3", "mtu", 9000, 1500)]
    assert "zeroflap.ko does not watch it" in host.zfctl("doctor")

    done = subprocess.run(host.within(*host.daemon.command("locate", "v0")), capture_output=True,
                          text=True)
    assert done.returncode == 1 and "net/v0/p0" in done.stdout and "driver cannot" in done.stderr


def test_monitor_goes_from_its_cursor_into_the_present_with_none_lost_or_repeated(host):
    first = 1772359200000000
    host.zfctl("import", "-", stdin="".join(json.dumps(
        {"type": "link-up", "time": "2026-03-01T10:00:00Z", "port": "old", "seq": seq}) + "\n"
        for seq in range(first, first + 3000)))
    # It is not read for a while, so the links change while it is still catching up.
    with subprocess.Popen(host.daemon.command("monitor", "--json", "--after", str(first + 9)),
                          stdout=subprocess.PIPE) as monitor:
        try:
            seen = [json.loads(monitor.stdout.readline())]
            for port, far in [("v0", "far0"), ("v1", "far1")]:
                host.cut(port, far)
                while (seen[-1]["port"], seen[-1].get("state")) != (port, "critical"):
                    seen.append(json.loads(monitor.stdout.readline()))
        finally:
            monitor.kill()
    assert seen == host.records("events")[10:10 + len(seen)]
