# SPDX-License-Identifier: GPL-2.0-or-later
import json
import re
import socket
import subprocess
import sys

import pytest

HOST = "io.zeroflap.Host"


def connect(daemon):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(str(daemon.socket))
    return client


def exchange(daemon, data):
    with connect(daemon) as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        answer = b"".join(iter(lambda: client.recv(65536), b""))
    return [json.loads(message) for message in answer.split(b"\0")[:-1]]


def request(method, **parameters):
    return json.dumps({"method": method, "parameters": parameters}).encode() + b"\0"


def test_it_feeds_the_watchdog_and_lets_only_its_group_in(daemon):
    daemon.wait_notice(b"WATCHDOG=1")
    assert daemon.socket.stat().st_mode & 0o777 == 0o660


def test_calls_are_answered_in_order_and_the_interface_describes_itself(daemon):
    records, described = exchange(daemon, request(f"{HOST}.Records") + request(
        "org.varlink.service.GetInterfaceDescription", interface=HOST))
    assert records["parameters"] == {"records": [], "cursor": 0, "more": False}
    assert "method Restore(port: string)" in described["parameters"]["description"]


@pytest.mark.parametrize("data, error", [
    (request(f"{HOST}.Reboot"), "MethodNotFound"),
    (request("io.example.Other.Status"), "InterfaceNotFound"),
    (request(f"{HOST}.Show"), "InvalidParameter"),
    (request(f"{HOST}.Show", port=7), "InvalidParameter"),
    (request(f"{HOST}.Show", port="eth9"), "NotFound"),
    (request(f"{HOST}.Records", sinse="2026-01-01T00:00:00Z"), "InvalidParameter"),
    (request(f"{HOST}.Records", since="then"), "InvalidParameter"),
    (request(f"{HOST}.Monitor"), "ExpectedMore"),
    (request(f"{HOST}.Restore", port="eth9"), "NotFound"),
    (request(f"{HOST}.Degrade", port="eth9", lanes=[1]), "NotFound"),
    (request(f"{HOST}.Degrade", port="eth9", lanes=[0]), "InvalidParameter"),
    (request(f"{HOST}.Maintenance", port="eth9", end=True), "NotFound"),
    (request(f"{HOST}.Maintenance", port="eth9", until="2150-01-01T00:00:00Z", reason="x"),
     "InvalidParameter"),
    (request(f"{HOST}.Incidents", last=-1), "InvalidParameter"),
    (request(f"{HOST}.Verify", port="eth9", for_s=1), "NotFound"),
    (request(f"{HOST}.Verify", port="eth9", for_s=0), "InvalidParameter"),
    (request(f"{HOST}.FarEnd", port="eth9", reading={}), "NotFound"),
    (request(f"{HOST}.Review", since="2150-01-01T00:00:00Z"), "InvalidParameter"),
    (b"[" * 5000 + b"\0", "Failed"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_request_gets_its_error(daemon, data, error):
    assert exchange(daemon, data)[0]["error"].endswith(error)


def test_what_is_known_but_has_no_answer_has_an_error_of_its_own(daemon):
    daemon.zfctl("import", "-", stdin="".join(json.dumps(
        {"type": "incident", "time": "2026-03-01T10:00:00Z", "port": "eth0", "id": name}) + "\n"
        for name in ["a1", "a2"]))
    replies = exchange(daemon, request(f"{HOST}.Incident", id="a") + request(
        f"{HOST}.Show", port="eth0", at="2026-01-01T00:00:00Z"))
    assert [reply["error"] for reply in replies] == [f"{HOST}.Ambiguous", f"{HOST}.NoData"]


def test_the_daemon_takes_each_parameter_as_the_definition_has_it(daemon):
    values = {"string": "x", "int": 1, "bool": True, "object": {}}
    definition = exchange(daemon, request("org.varlink.service.GetInterfaceDescription",
                                          interface=HOST))[0]["parameters"]["description"]
    methods = re.findall(r"^method (\w+)\(([^)]*)\)", definition, re.M)
    assert len(methods) == definition.count("\nmethod ") > 0

    def refused(method, parameters):
        reply, = exchange(daemon, request(f"{HOST}.{method}", **parameters))
        assert "MethodNotFound" not in reply.get("error", "")
        return reply["parameters"].get("parameter")

    for method, text in methods:
        declared = re.findall(r"(\w+): (\??)(\S+?)(?:,|$)", text, re.M)
        good = {name: values.get(kind, []) for name, _, kind in declared}
        # An unknown name is looked for last, so this shows that all the others passed.
        assert refused(method, good | {"unknown": 1}) == "unknown", method
        for name, optional, _ in declared:
            assert refused(method, good | {name: 0.5}) == name, method
            assert refused(method, good | {name: None, "unknown": 1}) == (
                "unknown" if optional else name), method


def test_idle_and_oversized_clients_hold_nobody_up(daemon):
    idle = [connect(daemon) for _ in range(100)]
    idle[0].sendall(b'{"method":')
    with connect(daemon) as client, pytest.raises(OSError):
        client.sendall(b" " * (8 << 20))
    assert daemon.records("status")[0]["ports"] == []
    for client in idle:
        client.close()


def test_a_second_daemon_is_refused(daemon, program, tmp_path):
    common = ["zeroflapd", "--config", "/dev/null"]
    assert "in use by another zeroflapd" in program(
        *common, "--state-dir", daemon.state, "--socket", tmp_path / "s", status=1)
    assert "in use by another zeroflapd" in program(
        *common, "--state-dir", tmp_path / "other", "--socket", daemon.socket, status=1)
    assert daemon.records("status")[0]["daemon"]["mode"] == "observe"


def test_the_exporter_listens_on_every_address_of_both_families(daemon):
    daemon.ip("set", "lo", "up")
    subprocess.run(daemon.within("sh", "-c", "echo 1 > /proc/sys/net/ipv6/bindv6only"), check=True)
    fetch = ("import http.client\nfor host in ['127.0.0.1', '::1']:\n"
             "    (link := http.client.HTTPConnection(host, 9587)).request('GET', '/metrics')\n"
             "    assert b'zeroflap_up 1' in link.getresponse().read()")
    with subprocess.Popen(daemon.within(*daemon.command("metrics", "--listen", ":9587")),
                          stderr=subprocess.PIPE) as exporter:
        try:
            assert b"Serving" in exporter.stderr.readline()
            subprocess.run(daemon.within(sys.executable, "-c", fetch), check=True)
        finally:
            exporter.terminate()
