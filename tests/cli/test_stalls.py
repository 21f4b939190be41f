# SPDX-License-Identifier: GPL-2.0-or-later
"""A daemon that is frozen while its links change, without the kernel module."""
import contextlib
import signal
import subprocess
import time

import pytest
from cli.conftest import veth, wait_for
from cli.scenario import seconds


@pytest.fixture
def daemon(start_daemon):
    started = start_daemon(ports="v*", settings="startup_grace = 0s\n", prepare=veth("v0", "v1"))
    wait_for(lambda: [port["state"] for port in started.ports_by_name().values()] == ["ok"] * 2)
    return started


@contextlib.contextmanager
def frozen(daemon, length):
    """The length of the stall is what is tested, so this has to sleep."""
    daemon.process.send_signal(signal.SIGSTOP)
    began = time.time()
    try:
        yield began
        time.sleep(max(began + length - time.time(), 0))
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def edges(daemon, port):
    return [event for event in daemon.records("events", port)
            if event["type"] in ["link-down", "link-up"]]


def why(daemon, port, since, until):
    span = ["--since", f"@{since:.3f}", "--until", f"@{until:.3f}"]
    return daemon.records("why", port, *span)[0]["answer"]


@pytest.mark.parametrize("length", [1.6, 3.5])
def test_an_outage_in_a_stall_is_inferred_and_never_denied(daemon, length):
    with frozen(daemon, length) as began:
        daemon.ip("set", "far-v0", "down")
        fell = time.time()
        time.sleep(1.2)
        daemon.ip("set", "far-v0", "up")
    down, up = wait_for(lambda: (found := edges(daemon, "v0")[-2:])
                        and [edge["type"] for edge in found] == ["link-down", "link-up"] and found)
    for edge in down, up:
        assert edge["timing"] == "counter" and "down_ms" not in edge
        assert seconds(edge["since"]) <= fell and seconds(edge["time"]) >= began + length
    assert why(daemon, "v0", fell + 0.1, fell + 0.5) == "unknown"
    assert why(daemon, "v0", seconds(down["since"]) - 0.01, time.time()) == "yes"
    if length > 3:
        assert why(daemon, "v1", fell + 0.1, fell + 0.5) == "unknown"
        assert "daemon-stalled" in [event.get("why_code") for event in daemon.records("events")]

    daemon.ip("set", "far-v0", "down")
    wait_for(lambda: daemon.ports_by_name()["v0"]["link"] == "down")
    assert edges(daemon, "v0")[-1]["timing"] == "notice"


def test_a_down_whose_notice_was_lost_in_an_overrun_is_inferred(daemon):
    noise = "".join(f"link set far-v1 alias a{n}\n" for n in range(8000))
    with frozen(daemon, 1.5):
        subprocess.run(daemon.within("ip", "-batch", "-"), input=noise.encode(), check=True)
        before = time.time()
        daemon.ip("set", "far-v0", "down")
        after = time.time()
        time.sleep(1.1)
    down = wait_for(lambda: [edge for edge in edges(daemon, "v0") if edge["type"] == "link-down"])
    assert [edge["timing"] for edge in down] == ["counter"]
    assert why(daemon, "v0", before, after + 0.5) == "unknown"
