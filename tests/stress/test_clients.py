# SPDX-License-Identifier: GPL-2.0-or-later
"""Many clients, and bad ones. The daemon has sanitizers, so a leak shows in its exit status."""
import contextlib
import json
import os
import random
import re
import resource

import pytest

from cli.conftest import daemon, start_daemon  # noqa: F401
from cli.test_api import HOST, connect, exchange, request
from guest import TOP, wait_for

MAX_REQUEST = 2 << 20
MAX_CLIENTS = 2048
TIME = "2026-03-01T10:00:00Z"
PLAUSIBLE = {"string": ["eth0", TIME, "2026-03-02T10:00:00Z", "1970-01-01T00:00:00Z"],
             "int": [0, 1, 100], "bool": [True, False], "object": [{"metrics": {}}],
             "[]string": [["events"], ["rx_power_mw"]], "[]int": [[1]],
             "[]object": [[{"type": "link-down", "time": TIME, "port": "eth0"}]]}
ODD = [None, "", "\x1b[2J%n'", "x" * 5000, "9999-12-31T23:59:60Z", -1, 2 ** 63 - 1, -2 ** 63, 1e308,
       [], [None], [[]] * 100, {}, {"": {}}]


@pytest.fixture
def server(daemon):  # noqa: F811
    """Afterwards it must still answer, and have no more descriptors than before."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    import_event(daemon, 0)
    before = descriptors(daemon)
    yield daemon
    assert daemon.records("status")[0]["ports"] == []
    wait_for(lambda: descriptors(daemon) <= before, "the connections to be closed")


def descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def import_event(server, second):
    server.zfctl("import", "-", stdin=json.dumps(
        {"type": "link-down", "time": f"2026-03-01T10:00:{second:02}Z", "port": "eth0"}) + "\n")


def read_reply(client):
    data = b""
    while not data.endswith(b"\0"):
        received = client.recv(65536)
        assert received
        data += received
    return json.loads(data[:-1])


def methods():
    text = (TOP / "lib/varlink/io.zeroflap.Host.varlink").read_text()
    return {name: re.findall(r"(\w+): (\??)([\[\]\w]+)", parameters)
            for name, parameters in re.findall(r"^method (\w+)\((.*?)\)", text, re.M | re.S)}


def test_every_malformed_request_gets_an_answer(server):
    chance, interface = random.Random(1), sorted(methods().items())
    outcomes = set()
    for _ in range(3000):
        name, parameters = chance.choice(interface)
        data = bytearray(request(f"{HOST}.{name}", **{
            key: chance.choice(ODD if chance.random() < 0.3 else PLAUSIBLE[kind])
            for key, optional, kind in parameters if not optional or chance.random() < 0.5}))
        if chance.random() < 0.2:
            data[chance.randrange(len(data) - 1)] = chance.randrange(1, 256)
        reply, = exchange(server, data)
        outcomes.add(reply.get("error", "answered").rpartition(".")[2])
    assert outcomes >= {"answered", "Failed", "InvalidParameter", "MethodNotFound", "NotFound"}


def test_a_thousand_idle_and_slow_clients_hold_nobody_up(server):
    status = request(f"{HOST}.Status")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(1000)]
        slow, deaf = clients[:400], clients[400:450]
        for client in deaf:
            client.sendall(request("org.varlink.service.GetInterfaceDescription",
                                   interface=HOST) * 200)
        for at in range(len(status)):
            for client in slow:
                client.sendall(status[at:at + 1])
            if at == len(status) // 2:
                import_event(server, 1)
                assert len(server.records("events")) == 2
        assert all(read_reply(client)["parameters"]["ports"] == [] for client in slow)
        assert descriptors(server) > 1000


def test_clients_past_the_limit_are_turned_away_and_the_others_served(server):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(MAX_CLIENTS + 10)]
        assert clients[-1].recv(1) == b""
        clients[0].sendall(request(f"{HOST}.Status"))
        assert "error" not in read_reply(clients[0])
    wait_for(lambda: descriptors(server) < 100, "room for clients")


def test_clients_that_leave_before_their_answer_leave_nothing_behind(server):
    monitor = json.dumps({"method": f"{HOST}.Monitor", "more": True, "parameters": {"after": 0}})
    for data in [request(f"{HOST}.Records"), monitor.encode() + b"\0"] * 500:
        with connect(server) as client:
            client.sendall(data)


def test_a_request_may_be_as_large_as_the_limit_and_no_larger(server):
    status = request(f"{HOST}.Status")
    assert "error" not in exchange(server, status.rjust(MAX_REQUEST + 1))[0]
    for size in [MAX_REQUEST + 2, 32 * MAX_REQUEST] * 10:
        with connect(server) as client:
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                client.sendall(status.rjust(size))
            assert read_reply(client)["parameters"]["message"] == "the request is too large"
