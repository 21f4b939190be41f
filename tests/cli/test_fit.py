# SPDX-License-Identifier: GPL-2.0-or-later
"""What the commands say of a host that is not as it should be, and what a policy would cost."""
import json
import socket
import subprocess
import threading
from datetime import datetime, timedelta

import pytest
from cli.conftest import ENVIRONMENT, PROGRAMS, veth, wait_for

WORKING = {"cmis-osfp-800g-2xfr4-lpo": 800, "cmis-osfp-800g-2xxdr4-arista": 800,
           "cmis-osfp-800g-aec-credo": 800, "cmis-osfp-800g-zr-vdm": 800,
           "cmis-qsfpdd-400g-dac-mellanox": 400, "cmis-qsfpdd-400g-dr4": 400,
           "cmis-qsfpdd-400g-lr4-vdm": 400, "cmis-qsfpdd-400g-xdr4-arista": 400,
           "sff8472-sfp-10g-sr-finisar": 10, "sff8636-qsfp-40g-sr4-finisar": 40,
           "sff8636-qsfp56-200g-dac-mellanox": 200}
MODES = [{"host": "800GAUI-8-S", "host_lane_count": 8, "media_lane_count": 8, "host_starts": [1]},
         {"host": "400GAUI-4-S", "host_lane_count": 4, "media_lane_count": 4, "host_starts": [1]}]
OPTIC = {"speed_mbps": 800000, "driver": "mlx5_core",
         "module": {"media_lane_count": 8, "host_lane_count": 8, "applications": MODES}}
NO_WAY = ("the mlx5_core driver cannot split this port while it runs, and neither degrade_command "
          "nor slower_link is set")
SLOWER_LINK = "slower_link = yes\nfar_end_hook = /bin/true\n"


def record(second, kind, port="eth0", **keys):
    time = datetime(2026, 3, 1) + timedelta(seconds=second)
    return json.dumps({"type": kind, "time": f"{time.isoformat()}Z", "port": port, **keys}) + "\n"


def found(port="eth0", **keys):
    return record(0, "port", port, change="found", admin="up", link="up", **keys)


def flap(second, port="eth0", lanes=(7,), **keys):
    return (record(second, "link-down", port, **keys)
            + record(second, "snapshot", port, flags={"rx_los": lanes}, **keys)
            + record(second + 1, "link-up", port, **keys))


@pytest.fixture
def replay(program, tmp_path):
    def run(records, settings, *options):
        (tmp_path / "conf").write_text("[daemon]\nstartup_grace = 0s\n" + settings)
        return program("zfctl", "replay", "-", "--config", tmp_path / "conf", *options,
                       stdin=records)
    return run


def of_type(output, kind):
    return [each for each in map(json.loads, output.splitlines()) if each["type"] == kind]


@pytest.mark.parametrize("with_speed", [True, False])
def test_no_real_dump_of_a_working_link_raises_anything(program, modules, replay, with_speed):
    records = []
    for name, gbps in WORKING.items():
        dump = json.loads(program("zfctl", "decode", "--json", modules / f"{name}.bin"))
        speed = {"speed_mbps": gbps * 1000} if with_speed else {}
        records += [(0, found(name, module=dump["module"], **speed)),
                    (900, record(900, "command", name, command="verify", for_s=300))]
        records += [(second, record(second, "sample", name, metrics=dump.get("metrics", {}),
                                    flags=dump.get("flags", {})))
                    for second in range(1, 1300, 30)]
    output = replay("".join(line for _, line in sorted(records)), "", "--json")
    assert [(each["port"], each["reasons"]) for each in of_type(output, "health")] == [
        (name, []) for name in sorted(WORKING)]
    assert {each["port"] for each in of_type(output, "verification")
            if each["result"] != "pass"} == {name for name in WORKING if "dac" in name}


@pytest.mark.parametrize("guard, settings, lanes, result, words", [
    ({"cannot_degrade": NO_WAY}, "", [7], "refused", "neither degrade_command nor"),
    ({"cannot_degrade": NO_WAY}, SLOWER_LINK, [7], "dry-run", "1x400"),
    ({"cannot_degrade": NO_WAY}, "[port:eth1]\n" + SLOWER_LINK, [7], "refused", "neither"),
    ({"cannot_degrade": NO_WAY}, SLOWER_LINK, [2], "refused", "does without lane 2"),
    ({"cannot_degrade": NO_WAY}, "slower_link = yes\n", [7], "refused", "no far_end_hook"),
    ({"splittable_lanes": 0}, "far_end_hook = /bin/true\n", [7], "refused", "cannot split"),
])
def test_a_replay_goes_by_the_degrade_settings_of_its_file(replay, guard, settings, lanes, result,
                                                           words):
    records = found(**OPTIC) + found("eth1") + record(1, "guard", **guard) + "".join(
        flap(10 * n, lanes=lanes) for n in [1, 2, 3])
    last = of_type(replay(records, "mode = enforce\n" + settings, "--json"), "action")[-1]
    assert (last["action"], last["result"]) == ("degrade", result) and words in json.dumps(last)


def test_a_replay_ends_with_what_the_policy_would_have_cost(replay):
    rule = "[rule:strict]\nwhen = flaps >= 1\nwithin = 1h\nquiet_time = 2h\naction = drain\n"
    records = (found(host="a") + found("eth1", host="a") + found(host="b") + flap(3600, host="a")
               + flap(7200, "eth1", host="a") + flap(34200, host="b")
               + record(36000, "sample", host="b"))
    assert replay(records, rule).splitlines()[-1] == (
        "This policy would have cost 3 drains and 4.50 port-hours (3.50 host-hours).")
    assert json.loads(replay(records, rule, "--cost", "--json")) == {
        "ports": 3, "hours": 10, "drains": 3, "port_hours": 4.5, "host_hours": 3.5,
        "still_drained": 1, "degrades": 0, "admin_downs": 0}
    assert all("port" in json.loads(line) for line in replay(records, rule, "--json").splitlines())


def test_a_file_of_too_many_ports_is_refused_at_the_first_that_is(program):
    records = "".join(found(host=f"h{n}") for n in range(8193)) + "not even read\n"
    assert "line 8193: there are more than 8192 ports" in program(
        "zfctl", "replay", "-", "--cost", stdin=records, status=1)


def check_of(tmp_path, ports):
    """What `zfctl check` makes of a daemon with these ports."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / "s"))
        server.listen()

        def answer():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(json.dumps({"parameters": {"ports": ports}}).encode() + b"\0")

        threading.Thread(target=answer, daemon=True).start()
        return subprocess.run([PROGRAMS / "zfctl", "check", "--socket", tmp_path / "s"], text=True,
                              capture_output=True, env=ENVIRONMENT, timeout=60).stdout


@pytest.mark.parametrize("port, reason, line", [
    ("ens1f0np0", "fiber or far-end: dirty connector, or fading laser at the far end, lane 3",
     "unfit: ens1f0np0 critical: fiber or far-end: dirty connector, or... lane 3"),
    ("eth0", "fiber or far-end: cut or unplugged fiber, or restart of the far end, lanes 1, 5-8",
     "unfit: eth0 critical: fiber or far-end: cut or unplugged fiber... lanes 1, 5-8"),
    ("eth0", "Rx power is -13.09 dBm on lane 3, below the module's alarm level of -10.00 dBm",
     "unfit: eth0 critical: Rx power is -13.09 dBm on lane 3, below the module's..."),
    ("eth0", "the link is down", "unfit: eth0 critical: the link is down"),
    ("é" * 35, "the link is down on lane 2", "unfit: " + "é" * 35 + " c"),
])
def test_check_cuts_its_line_at_a_word_and_keeps_the_lane(tmp_path, port, reason, line):
    assert check_of(tmp_path, [{"port": port, "state": "critical", "reasons": [reason]}]) == (
        line + "\n")


def test_a_host_without_the_ports_that_the_site_expects_is_unfit(start_daemon):
    daemon = start_daemon(ports="v*", settings="startup_grace = 0s\n[expect:v*]\nports = 3\n",
                          prepare=veth("v0", "v1"))
    lack = "2 of 3 expected ports v* in use"
    wait_for(lambda: lack in daemon.zfctl("check", status=1, stdout=True))
    assert lack in daemon.zfctl("status") and lack in daemon.zfctl("doctor")
    assert 'zeroflap_ports_lacking{pattern="v*",expectation="1"} 1' in daemon.zfctl("metrics")

    subprocess.run(daemon.within("sh", "-ec", "PATH=$PATH:/usr/sbin\n" + veth("v2")), check=True)
    wait_for(lambda: daemon.records("status")[0]["expectations"][0]["state"] == "ok")
    assert daemon.zfctl("check") == "fit: 3 ports ok\n"


def test_policy_and_doctor_say_why_a_port_is_critical_under_no_rule(start_daemon):
    daemon = start_daemon(ports="v*", settings="[expect:v0]\nspeed = 400G\n",
                          prepare=veth("v0", "v1"))
    wait_for(lambda: daemon.ports_by_name()["v0"]["state"] == "critical")
    why = "it runs at 10G, and the site expects 400G"
    assert why in daemon.zfctl("policy", "v0") and why in daemon.zfctl("doctor")
    assert "near no rule" not in daemon.zfctl("policy", "v0")
    assert "near no rule" in daemon.zfctl("policy", "v1")


def test_readers_agree_that_a_pass_ended_the_maintenance(daemon, program):
    records = (found() + record(10, "command", command="maintenance", until="2026-03-01T04:00:00Z")
               + record(20, "command", command="verify", for_s=60)
               + "".join(record(second, "sample", metrics={"fec_uncorrectable_blocks": 0})
                         for second in range(21, 100, 10)) + flap(600) + record(900, "sample"))
    replayed = program("zfctl", "replay", "-", "--json", stdin=records)
    daemon.zfctl("import", "-", stdin=replayed)
    span = ["--since", "2026-03-01T00:05:00Z", "--until", "2026-03-01T00:11:00Z"]
    assert daemon.records("why", *span)[0]["answer"] == "yes"
    assert json.loads(program("zffleet", "why", "-", *span, "--json",
                              stdin=replayed))["answer"] == "yes"
