# SPDX-License-Identifier: GPL-2.0-or-later
"""The Varlink definition agrees with the schemas of lib/model, and with what the daemon sends."""
import json
import lzma
from pathlib import Path

import pytest
from cli.conftest import wait_for
from cli.idl import Interface
from cli.test_api import HOST, connect, exchange, request
from cli.test_live import RULES

TOP = Path(__file__).resolve().parents[2]
DEFINITION = Interface((TOP / "lib/varlink/io.zeroflap.Host.varlink").read_text())
TYPES = {"port": "PortChange", "sample": "Readings", "minute": "Readings", "link-down": "LinkEvent",
         "link-up": "LinkEvent", "snapshot": "Snapshot", "reconfigure": "Reconfigure", "gap": "Gap",
         "host-cause": "HostCause", "jobs": "Jobs",
         "command": "Command", "outcome": "ActionRecord", "guard": "Guard",
         "far-end": "FarEndRecord", "health": "Health", "incident": "IncidentRecord",
         "action": "ActionRecord", "outage": "Outage", "baseline": "Baseline",
         "verification": "VerificationRecord", "neighbour": "Neighbour", "far": "FarReading"}
EARLY = "2026-01-01T00:00:00Z"


def spelling(kind):
    return kind[0] + spelling(kind[1]) if isinstance(kind, tuple) else kind


def assert_declared(schema, name):
    for key, member in schema.items():
        field = DEFINITION.types[name].get(key)
        assert field, f"{name} lacks {key}"
        assert set(member["values"]) <= set(field.values), f"{name}.{key}"
        if "kind" in member:
            assert spelling(field.type) == "?" + member["kind"], f"{name}.{key}"
        if "fields" in member:
            assert_declared(member["fields"], field.type[1])


def test_every_member_and_code_of_the_model_is_declared(program):
    schemas = json.loads(program("tests/cli/schemas"))
    assert schemas.keys() == TYPES.keys()
    for kind, schema in schemas.items():
        assert_declared(schema, TYPES[kind])


def test_types_that_repeat_others_have_all_their_fields():
    def fields(name):
        return {(key, str(field.type[1] if field.type[0] == "?" else field.type))
                for key, field in DEFINITION.types[name].items()}

    assert fields("PortChange") | fields("Health") <= fields("Port")
    assert fields("Verdict") <= fields("IncidentRecord")
    for name in ["FarEndRecord", "IncidentRecord", "ActionRecord", "VerificationRecord"]:
        assert {key for key, _ in fields("Record") - fields(name)} <= {"far"}


@pytest.mark.parametrize("value, mistake", [
    ({"count": "1"}, ".count is not int"), ({"count": True}, ".count is not int"),
    ({"later": 1}, ".later is not declared"), ({"timing": "soon"}, ".timing has the value soon")])
def test_the_check_finds_mistakes(value, mistake):
    assert list(DEFINITION.mistakes(value, "LinkEvent")) == [mistake]


class Checker:
    def __init__(self, daemon):
        self.daemon, self.mistakes, self.called = daemon, set(), set()

    def check(self, method, reply):
        assert "error" not in reply, reply
        answer = reply["parameters"]
        self.called.add(method)
        self.mistakes.update(DEFINITION.mistakes(answer, DEFINITION.methods[method], method))
        for record in answer.get("records", [answer["record"]] if "record" in answer else []):
            fields = DEFINITION.types[TYPES[record["type"]]] | DEFINITION.types["Record"]
            self.mistakes.update(DEFINITION.mistakes(record, fields, record["type"]))
        return answer

    def call(self, method, **parameters):
        return self.check(method, *exchange(self.daemon, request(f"{HOST}.{method}", **parameters)))

    def read_the_past(self):
        page, events = {"more": True, "cursor": 0}, []
        while page["more"]:
            page = self.call("Records", after=page["cursor"])
            events += [record for record in page["records"]
                       if record["type"] in ["link-up", "health", "action", "far-end"]]
        for event in events:
            self.call("Show", port=event["port_id"], at=event["time"])
        self.call("Records", kinds=["minutes"])
        self.call("Series", port=events[-1]["port_id"], metrics=["rx_power_mw"], since=EARLY,
                  until=events[-1]["time"], steps=9)
        for incident in self.call("Incidents")["incidents"]:
            self.call("Incident", id=incident["id"])
        self.call("Review", since=EARLY)
        self.call("Optics")


def test_the_replies_about_a_real_history_are_as_declared(daemon):
    daemon.zfctl("import", "-", stdin=lzma.decompress(
        (TOP / "tests/compat/0.1.0/export.jsonl.xz").read_bytes()))
    checker = Checker(daemon)
    checker.read_the_past()
    assert not checker.mistakes


def test_every_real_optic_is_as_declared(program, modules):
    for dump in sorted(modules.glob("*.bin")):
        module = json.loads(program("zfctl", "decode", "--json", dump))["module"]
        assert not list(DEFINITION.mistakes(module, "Transceiver", dump.name))


def test_the_replies_about_a_live_port_are_as_declared(start_daemon):
    daemon = start_daemon(
        ports="v0", prepare="ip link add v0 up type veth peer name far0; ip link set far0 up",
        settings=RULES)
    checker = Checker(daemon)

    def reach(state):
        wait_for(lambda: [port["state"] for port in checker.call("Status")["ports"]] == [state])
        checker.call("Show", port="v0")
        checker.call("Policy")

    reach("ok")
    checker.call("FarEnd", port="v0", reading={"module": {"serial": "FAR1"},
                                               "metrics": {"rx_power_mw": [1, None]}})
    daemon.ip("set", "far0", "down")
    reach("critical")
    checker.call("Degrade", port="v0", lanes=[1])
    checker.call("Verify", port="v0", for_s=1)
    daemon.zfctl("maintenance", "v0", "--for", "1h", "--reason", "cleaning")
    checker.call("Show", port="v0")
    checker.call("Repair", port="v0", did="clean")
    checker.call("Maintenance", port="v0", end=True)
    checker.call("Restore", port="v0")
    checker.call("Import", records=[])
    with connect(daemon) as client:
        client.sendall(json.dumps({"method": f"{HOST}.Monitor", "more": True,
                                   "parameters": {"after": 0}}).encode() + b"\0")
        stream = b""
        while stream.count(b"\0") < 3:
            stream += client.recv(65536)
    for message in stream.split(b"\0")[:-1]:
        checker.check("Monitor", json.loads(message))
    checker.read_the_past()
    assert not checker.mistakes
    # A veth has no optic to dump. A snapshot's pages have the same type.
    assert DEFINITION.methods.keys() - checker.called == {"Dump"}
