# SPDX-License-Identifier: GPL-2.0-or-later
"""A host that gets its name after the daemon has started."""
import json
import subprocess
from pathlib import Path

from cli.conftest import PROGRAMS, veth, wait_for

UNITS = Path(__file__).resolve().parents[2] / "contrib/systemd"
RULES = "startup_grace = 0s\n[rule:twice]\nwhen = flaps >= 2\nwithin = 1h\naction = drain\n"


def flap(daemon, port):
    for state in ["down", "up"]:
        daemon.ip("set", f"far-{port}", state)
        wait_for(lambda: daemon.ports_by_name()[port]["link"] == state)


def test_records_take_the_new_name_and_drains_and_counts_go_on(start_daemon):
    daemon = start_daemon(ports="v*", settings=RULES,
                          prepare="hostname localhost\n" + veth("v0", "v1"))
    wait_for(lambda: [port["state"] for port in daemon.ports_by_name().values()] == ["ok"] * 2)
    for port in ["v0", "v0", "v1"]:
        flap(daemon, port)
    wait_for(lambda: daemon.ports_by_name()["v0"]["state"] == "critical")
    incidents = [incident["id"] for incident in daemon.records("incidents")]

    subprocess.run(daemon.within("hostname", "gpu017"), check=True)
    wait_for(lambda: daemon.records("status")[0]["daemon"]["host"] == "gpu017")
    assert daemon.ports_by_name()["v0"]["state"] == "critical"
    flap(daemon, "v1")
    wait_for(lambda: daemon.ports_by_name()["v1"]["state"] == "critical")
    assert [incident["id"] for incident in daemon.records("incidents")] == incidents

    events = daemon.records("events")
    first = [event["host"] for event in events].index("gpu017")
    assert {event["host"] for event in events[:first]} == {"localhost"}
    assert {event["host"] for event in events[first:]} == {"gpu017"}
    assert {event["port"] for event in events[first:] if event["type"] == "port"} == {"v0", "v1"}

    daemon.restart("hostname gpu017\n" + veth("v0", "v1"))
    wait_for(lambda: [port["state"] for port in daemon.ports_by_name().values()]
             == ["critical"] * 2)


def test_the_slurm_service_speaks_for_the_new_name(start_daemon, tmp_path):
    daemon = start_daemon(prepare="hostname localhost")
    command = daemon.within(PROGRAMS / "zfctl", "--socket", tmp_path / "none", "slurm", "--json")
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE) as service:
        try:
            assert json.loads(service.stdout.readline())["node"] == "localhost"
            subprocess.run(daemon.within("hostname", "gpu017.example"), check=True)
            assert json.loads(service.stdout.readline())["node"] == "gpu017"
        finally:
            service.terminate()


def test_no_unit_gives_its_service_a_host_name_of_its_own():
    assert not [line for unit in UNITS.glob("*.service") for line in unit.read_text().splitlines()
                if line.startswith("ProtectHostname")]
