# SPDX-License-Identifier: GPL-2.0-or-later
"""The far end of an InfiniBand port, by libibmad, on ibsim with OpenSM."""
import json
import subprocess
import types

import pytest
from cli.conftest import wait_for
from cli.services import Fabric, ask, service
from cli.sysfs import Sysfs, write

ADDRESS = "0000:1a:00.0"
REQUEST = f"{ADDRESS}\n".encode()
PORT = "ibsim0/1"
FAR = "far_rx_symbol_errors"
# It notes each datagram that is sent. With WIDE it also plays a switch with 64-bit counters, which
# ibsim lacks: the offsets are those of the standard's ClassPortInfo and PortCountersExtended.
TAP = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))
int umad_send(int fd, int agent, void *umad, int length, int timeout, int retries)
{
    unsigned char *mad = umad_get_mad(umad);
    FILE *log = fopen("sent", "a");
    fprintf(log, "[%d, %d, %d, %d]\n", mad[1], mad[3], mad[7], mad[17]);
    fclose(log);
    return REAL(umad_send)(fd, agent, umad, length, timeout, retries);
}
int umad_recv(int fd, void *umad, int *length, int timeout)
{
    int r = REAL(umad_recv)(fd, umad, length, timeout);
    unsigned char *mad = umad_get_mad(umad), *data = mad + 64;
    if (getenv("WIDE") && mad[1] == 4 && mad[17] == 0x01)
        data[7] |= 2 << 5;
    for (int i = 72; getenv("WIDE") && mad[1] == 4 && mad[17] == 0x1d && i < 104; i++)
        data[i] = i == 75 ? 1 : i == 87 ? 255 : i == 103 ? 9 : 0;
    return r;
}
"""


@pytest.fixture
def sysfs(tmp_path):
    mock = Sysfs(tmp_path / "sys")
    mock.add("ibsim0", ADDRESS)
    return mock


@pytest.fixture
def fabric(tmp_path):
    with Fabric(tmp_path).running() as started:
        yield started


@pytest.fixture
def host(start_daemon, sysfs, fabric, tmp_path):
    fabric.sweep()
    with service("neighbour", sysfs, tmp_path, **fabric.environment) as path:
        daemon = start_daemon(ports="ibsim*", prepare=sysfs.mount, settings=(
            f"neighbour_socket = {path}\nfar_end_interval = 1s\nsample_interval = 200ms\n"
            "startup_grace = 0s\n"))

        def port():
            return daemon.ports_by_name().get(PORT, {})

        def count(name, value):
            fabric.do(f'PerformanceSet "leaf1"[4] PortCounters.{name}={value}')

        def link(up):
            write(sysfs.device(ADDRESS) / "infiniband/ibsim0/ports/1",
                  state="4: ACTIVE" if up else "1: DOWN",
                  phys_state="5: LinkUp" if up else "2: Polling")
            wait_for(lambda: (port()["link"] == "up") == up)

        def wait_errors(total):
            wait_for(lambda: port().get("metrics", {}).get(FAR) == total)

        wait_errors(0)
        yield types.SimpleNamespace(daemon=daemon, port=port, count=count, link=link,
                                    wait_errors=wait_errors)


def unavailable(daemon):
    return daemon.records("doctor")[0]["ports"][0]["unavailable"]


def test_the_name_needs_no_subnet_manager_and_the_counters_do(sysfs, fabric, tmp_path):
    with service("neighbour", sysfs, tmp_path, **fabric.environment) as path:
        early = ask(path, REQUEST)
        assert (early["system"], early["port"]) == ("leaf1", "4")
        assert "subnet manager" in early["error"] and "metrics" not in early
        fabric.sweep()
        fabric.do('PerformanceSet "leaf1"[4] PortCounters.SymbolErrorCounter=77')
        fabric.do('PerformanceSet "leaf1"[4] PortCounters.LinkErrorRecoveryCounter=255')
        fabric.do('PerformanceSet "leaf1"[1] PortCounters.PortRcvErrors=5')
        # Asking clears nothing, and uses nothing up.
        for _ in range(50):
            reply = ask(path, REQUEST)
            assert (reply["metrics"], reply["stuck"]) == (
                {FAR: 77, "far_link_recoveries": 255, "far_rx_errors": 0}, ["far_link_recoveries"])
        fabric.do('Unlink "leaf1"[4]')
        assert "does not answer" in ask(path, REQUEST)["error"]
        assert "no InfiniBand device" in ask(path, b"0000:1b:00.0\n")["error"]


def test_it_sends_five_gets_to_the_neighbour_and_prefers_wide_counters(sysfs, fabric, tmp_path):
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-o", tmp_path / "tap.so", "-", "-ldl"],
                   input=TAP, text=True, check=True)
    fabric.sweep()
    tapped = fabric.environment | {
        "WIDE": 1, "LD_PRELOAD": f"{tmp_path}/tap.so:{fabric.environment['LD_PRELOAD']}"}
    with service("neighbour", sysfs, tmp_path, **tapped) as path:
        reply = ask(path, REQUEST)
    assert (reply["metrics"], reply["stuck"]) == (
        {FAR: 1 << 32, "far_link_recoveries": 255, "far_rx_errors": 9}, [])
    # Class, method, hops and attribute.
    assert [json.loads(line) for line in (tmp_path / "sent").read_text().splitlines()] == [
        [0x81, 1, 1, 0x11], [0x81, 1, 1, 0x10], [0x81, 1, 1, 0x15],
        [4, 1, 0, 0x01], [4, 1, 0, 0x1d]]


def test_the_neighbour_outlasts_a_drop_and_a_restart_and_recabling_shows(host, fabric):
    def place(record):
        return record["neighbour"]["system"], record["neighbour"]["port"]

    fabric.do('Unlink "leaf1"[4]')
    host.link(False)
    host.daemon.stop()
    host.daemon.start()
    assert place(wait_for(host.port)) == ("leaf1", "4")
    assert [place(event) for event in host.daemon.records("events", PORT)
            if event["type"] == "link-down"] == [("leaf1", "4")]

    fabric.do('Link "leaf1"[6] "gpu1"[1]')
    host.link(True)
    moved, = wait_for(lambda: [event for event in host.daemon.records("events", PORT)
                               if "recabled" in event])
    assert moved["recabled"] == "the neighbour was leaf1 port 4, and is now leaf1 port 6"


def test_a_far_counter_rises_through_a_clear_and_is_unknown_while_stuck(host):
    for raw, total in [(70, 70), (3, 73)]:
        host.count("SymbolErrorCounter", raw)
        host.wait_errors(total)
    host.count("SymbolErrorCounter", 65535)
    host.wait_errors(None)
    assert f"{FAR} is stuck at 65535" in host.port()["neighbour_note"]
    host.count("SymbolErrorCounter", 1)
    host.wait_errors(65535 + 70 + 1)
    assert "neighbour_note" not in host.port()


def test_errors_at_the_switch_reach_the_verdict_the_ticket_and_why(host):
    assert host.port()["state"] == "ok"
    assert not {"neighbour", "far_errors"} & unavailable(host.daemon).keys()
    host.count("SymbolErrorCounter", 40)
    verdict = wait_for(lambda: host.port().get("verdict"))
    assert (verdict["symptom"], host.port()["state"]) == ("far-errors", "warning")
    ticket = " ".join(host.daemon.zfctl("ticket", "ibsim0").split())
    assert "40 symbol errors at the far end" in ticket and "leaf1" in ticket
    why, = host.daemon.records("why", "--since", "1min")
    assert (why["answer"], why["ports"][0]["counted_losses"]) == ("yes", {FAR: 40})


def test_doctor_says_that_the_service_is_not_there(start_daemon, sysfs, tmp_path):
    daemon = start_daemon(ports="ibsim*", prepare=sysfs.mount,
                          settings=f"neighbour_socket = {tmp_path}/none\n")
    wait_for(lambda: "cannot reach"
             in daemon.ports_by_name().get(PORT, {}).get("neighbour_note", ""))
    assert "is zeroflap-neighbour.socket started?" in unavailable(daemon)["neighbour"]
    assert daemon.ports_by_name()[PORT]["state"] == "ok"
