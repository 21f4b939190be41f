# SPDX-License-Identifier: GPL-2.0-or-later
"""Every view of a co-packaged optic, whose last lane but one loses light and flaps."""
import csv
import json
import re
import socketserver
import threading
from datetime import datetime, timedelta, timezone

import pytest
from cli.conftest import wait_for

START = datetime(2026, 3, 1, 10, tzinfo=timezone.utc)
SPAN = ["--since", "2026-03-01T10:00Z", "--until", "2026-03-01T10:30Z"]
LIMITS = {"rx_power_mw": {"low_warning": 0.2, "low_alarm": 0.1}}


def metrics(lanes, weak=1.0):
    """Each lane's readings are its own, so that a view cannot pass with another lane's."""
    rx = [round((1 + lane / 100) * (weak if lane == lanes - 2 else 1), 4) for lane in range(lanes)]
    return {"temperature_c": 50, "rx_power_mw": rx, "tx_power_mw": [1.5] * lanes,
            "media_ber": [float(f"{100 + lane}e-12") for lane in range(lanes)],
            "fec_lane_corrected_bits": [10 ** 9 + lane for lane in range(lanes)]}


def history(lanes):
    def record(kind, seconds, **rest):
        return {"type": kind, "time": (START + timedelta(seconds=seconds)).isoformat(),
                "port": "cpo0", "port_id": "pci/0000:18:00.0/p0", "host": "gpu001"} | rest

    module = {"standard": "cmis", "kind": "optic", "vendor": "Acme", "part": "CPO", "serial": "C1",
              "media_lane_count": lanes, "host_lane_count": lanes, "thresholds": LIMITS}
    records = [record("port", 0, change="found", admin="up", link="up", module=module),
               record("command", 1000, command="verify", id="check", for_s=400)]
    records += [record("sample", at, metrics=metrics(lanes, 0.1 if at > 900 else 1),
                       flags={"rx_los": []}) for at in range(1, 1500, 15)]
    for at in [1100, 1120]:
        records += [record("link-down", at), record("link-up", at + 1, down_ms=1000),
                    record("snapshot", at + 0.1, flags={"rx_los": [lanes - 1]})]
    return "".join(json.dumps(r) + "\n" for r in sorted(records, key=lambda r: r["time"]))


@pytest.fixture(params=[32, 64])
def lanes(request):
    return request.param


@pytest.fixture
def filled(daemon, program, lanes):
    derived = [line for line in program("zfctl", "replay", "-", "--json", stdin=history(lanes))
               .splitlines(True) if json.loads(line)["type"] in ["incident", "verification"]]
    daemon.zfctl("import", "-", stdin=history(lanes) + "".join(derived))
    return daemon


def test_the_past_is_shown_with_every_lane(filled, lanes):
    shown = filled.zfctl("show", "cpo0", "--at", "2026-03-01T10:20Z")
    assert re.search(rf"(?m)^Lane +{lanes - 7} .* {lanes}$", shown)
    assert len(re.findall(r"\d!", shown)) == 1 and re.search(r"\d! +[\d.]+ $", shown, re.M)
    assert re.search(rf"(?m)^  lanes {lanes - 7}-{lanes} .* {10 ** 9 + lanes - 1}$", shown)
    assert len(re.findall(r"\de-10", shown)) == lanes

    rows = list(csv.DictReader(
        filled.zfctl("history", "cpo0", "rx_power", "--csv", *SPAN).splitlines()))
    assert [(int(row["lane"]), float(row["value"])) for row in rows[-lanes:]] == list(
        enumerate(metrics(lanes, 0.1)["rx_power_mw"], 1))

    plotted = re.findall(r"(?m)^lane (\d+) +\|(.*)\|",
                         filled.zfctl("history", "cpo0", "rx_power", *SPAN))
    assert [int(lane) for lane, _ in plotted] == list(range(1, lanes + 1))
    assert [int(lane) for lane, row in plotted if "!" in row] == [lanes - 1]

    assert f"lane {lanes - 1}" in filled.zfctl("why", "cpo0")
    verification, = [r for r in filled.records("events") if r["type"] == "verification"]
    assert len(verification["lane_results"]) == lanes


def test_a_ticket_has_every_lane_and_stresses_the_bad_one(filled, lanes):
    ticket = filled.zfctl("ticket", "cpo0")
    assert f"| Rx power, dBm, lanes {lanes - 7}-{lanes} |" in ticket
    assert len(re.findall(r"\de-10", "".join(
        row for row in ticket.splitlines() if "| at the incident |" in row))) == lanes

    plot = re.search(r'(?s)aria-label="Rx power">(.*?)</svg>',
                     filled.zfctl("ticket", "cpo0", "--format", "html"))[1]
    assert (plot.count('stroke-width="1.1"'), plot.count('stroke-width="2.6"')) == (lanes - 1, 1)
    assert f">lane {lanes - 1}<" in plot and f">{lanes - 1} other lanes<" in plot


def test_a_live_port_takes_a_far_end_and_a_degrade_of_any_lane(start_daemon, lanes):
    daemon = start_daemon(
        ports="v0", prepare="ip link add v0 up type veth peer name far0; ip link set far0 up")
    wait_for(lambda: daemon.records("status")[0]["ports"])
    shown = daemon.zfctl("far-end", "v0", "-", stdin=json.dumps(
        {"metrics": metrics(lanes), "flags": {"rx_los": [lanes]}}))
    assert f"rx_los lane {lanes}" in shown and re.search(rf"(?m)^ +{lanes} +1.76 ", shown)
    assert re.findall(r'(?m)^zeroflap_far_rx_power_watts\{.*lane="(\d+)"',
                      daemon.zfctl("metrics")) == [str(lane + 1) for lane in range(lanes)]

    assert "not degraded" in daemon.zfctl("degrade", "v0", "--lanes", f"1,31-{lanes}", status=1)
    command, = [record for record in daemon.records("events") if record["type"] == "command"]
    assert command["lanes"] == [1, *range(31, lanes + 1)]
    assert "from 1 to 64" in daemon.zfctl("degrade", "v0", "--lanes", "65", status=2)


@pytest.fixture
def answer(program, tmp_path):
    """Runs zfctl against a stand-in for the daemon, since a veth cannot have an optic."""
    def run(replies, *arguments, **keywords):
        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                while data := self.request.recv(65536):
                    method = json.loads(data[:-1])["method"].rpartition(".")[2]
                    self.request.sendall(json.dumps({"parameters": replies[method]}).encode()
                                         + b"\0")

        path = tmp_path / f"{arguments[0]}.sock"
        with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                return program("zfctl", "--socket", path, *arguments, **keywords)
            finally:
                server.shutdown()
    return run


def test_the_present_is_shown_with_every_lane(answer, program, lanes):
    whole = {"port": "cpo0", "port_id": "a", "state": "ok", "metrics": metrics(lanes, 0.01)}
    child = whole | {"port": "cpo0s7", "port_id": "b", "media_lanes": [lanes]}
    verification, = [record for record in map(json.loads, program(
        "zfctl", "replay", "-", "--json", stdin=history(lanes)).splitlines())
        if record["type"] == "verification"]
    replies = {"Status": {"daemon": {}, "ports": [whole, child]}, "Show": {"port": whole},
               "Verify": {"verification": verification}}

    worst = [line.split()[6] for line in answer(replies, "status").splitlines()[1:3]]
    assert worst == {32: ["-18.86", "1.17"], 64: ["-17.90", "2.12"]}[lanes]
    exported = re.findall(r'(?m)^zeroflap_rx_power_watts\{port="(\w+)".*lane="(\d+)"',
                          answer(replies, "metrics"))
    assert exported == [("cpo0", str(n + 1)) for n in range(lanes)] + [("cpo0s7", str(lanes))]
    rows = re.findall(r"(?m)^ *(\d+)  (pass|fail|not-enough-data) ",
                      answer(replies, "verify", "cpo0", status=1, stdout=True))
    assert len(rows) == lanes and rows[-2] == (str(lanes - 1), "fail")
