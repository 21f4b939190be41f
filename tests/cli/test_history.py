# SPDX-License-Identifier: GPL-2.0-or-later
"""The time machine, filled by importing a trace."""
import csv
import json
from datetime import datetime, timedelta, timezone

import pytest

SCENARIO = """
start 2026-03-01T10:00:00Z
duration 40min
interval 5s
cable eth0 sw0 optic=dr4
cable eth1 sw1
at 12min loss eth0 lane=3 db=7 over=5min
at 20min flap eth0 lane=3 for=200ms count=5 every=10s
at 30min set eth1 firmware=3
at 35min plug eth0 optic=dr4 serial=SPARE1
"""


@pytest.fixture
def trace(program):
    return program("zfsim", "trace", "-", stdin=SCENARIO)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def filled(daemon, trace, program):
    derived = [record for record in lines(program("zfctl", "replay", "-", "--json", stdin=trace))
               if record["type"] in ["health", "incident", "action"]]
    daemon.zfctl("import", "-", stdin=trace + "".join(json.dumps(r) + "\n" for r in derived))
    return daemon


def test_replay_warns_opens_incidents_and_proposes_the_action(program, trace):
    records = lines(program("zfctl", "replay", "-", "--json", stdin=trace))
    of = {kind: [r for r in records if r["type"] == kind and r["port"] == "eth0"]
          for kind in ["health", "link-down", "incident", "action"]}
    warning = next(r for r in of["health"] if r["state"] == "warning")
    assert warning["time"] < of["link-down"][0]["time"] and "lane 3" in warning["reasons"][0]
    # The low light, the flaps, and the spare optic that finds the fiber just as dirty.
    assert [(r["flaps"], r["lanes"], r.get("continued"))
            for r in {r["id"]: r for r in of["incident"]}.values()] == [
        (0, [3], True), (5, [3], True), (0, [3], None)]
    assert [(r["rule"], r["action"], r["result"]) for r in of["action"]] == [
        ("bad-lane", "degrade", "dry-run"), ("flapping", "admin-down", "dry-run")]


def test_replay_in_enforce_mode_ends_an_action_as_recorded_or_dry(program, trace, tmp_path):
    config = tmp_path / "conf"
    config.write_text("[daemon]\nmode = enforce\n")

    def admin_downs(text):
        return [r for r in lines(program("zfctl", "replay", "-", "--json", "--config", config,
                                         stdin=text)) if r.get("action") == "admin-down"]
    request, *_, end = admin_downs(trace)
    assert (request["result"], end["result"]) == ("requested", "dry-run")

    outcome = {key: request[key] for key in ["time", "port", "id"]}
    records = lines(trace) + [outcome | {"type": "outcome", "result": "done"}]
    recorded = "".join(json.dumps(r) + "\n" for r in sorted(records, key=lambda r: r["time"]))
    assert [r["result"] for r in admin_downs(recorded)] == ["requested", "done"]


def test_replay_reads_a_file_as_people_save_it(program, trace):
    saved = "".join(f"gpu001: {line}\r\n\r\n" for line in trace.splitlines()).encode("utf-16")
    assert program("zfctl", "replay", "-", stdin=saved) == program("zfctl", "replay", "-",
                                                                   stdin=trace)


@pytest.mark.parametrize("bad, said", [
    ('{"type":"sample","time":"2026-03-01T11:00:00Z"', "not JSON"),
    ('{"type":"sample","time":"yesterday","port":"eth0"}', "is not a time"),
    ('{"type":"sample","time":"2026-03-01T11:00:00Z"}', '"port"'),
    ('{"type":"sample","time":"2026-03-01T11:00:00Z","port":"e","metrics":{"voltage_v":"3"}}',
     "voltage_v"),
    (" " * 300000, "longer than 256 KiB"),
], ids=lambda value: value[:12])
def test_a_bad_line_is_named_and_import_changes_nothing(daemon, program, trace, bad, said):
    text = trace + bad + "\n" + trace
    where = f"line {len(trace.splitlines()) + 1}: "
    for message in [program("zfctl", "replay", "-", stdin=text, status=1),
                    daemon.zfctl("import", "-", stdin=text, status=1)]:
        assert where in message and said in message
    assert daemon.zfctl("export") == ""


def test_a_record_from_the_future_is_refused(daemon, trace):
    future = '{"type":"link-up","time":"2150-01-01T00:00:00Z","port":"eth0"}\n'
    assert "line 1: " in daemon.zfctl("import", "-", stdin=future + trace, status=1)
    assert daemon.zfctl("export") == ""


def test_export_gives_back_exactly_what_went_in_and_survives_a_reimage(filled, trace, start_daemon):
    exported = filled.zfctl("export")

    def samples(text):
        return sorted(((r["time"], r["port"], r["metrics"], r["flags"])
                       for r in lines(text) if r["type"] == "sample"), key=lambda r: r[:2])
    assert samples(exported) == samples(trace)

    fresh = start_daemon("reimaged")
    count = len(exported.splitlines())
    assert json.loads(fresh.zfctl("import", "-", "--json", stdin=exported))["added"] == count
    assert json.loads(fresh.zfctl("import", "-", "--json", stdin=exported)) == {
        "added": 0, "skipped": count}
    fresh.stop()
    fresh.start()
    assert sorted(fresh.zfctl("export").splitlines()) == sorted(exported.splitlines())


def test_export_resumes_from_its_cursor(filled, tmp_path):
    cursor = tmp_path / "cursor"
    first = filled.zfctl("export", "--cursor-file", cursor, "--until", "2026-03-01T10:20Z")
    rest = filled.zfctl("export", "--cursor-file", cursor)
    assert first and rest and first + rest == filled.zfctl("export")
    assert filled.zfctl("export", "--cursor-file", cursor) == ""


def test_a_cursor_file_that_is_no_regular_file_is_left_alone(daemon, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    assert "not a regular file" in daemon.zfctl("export", "--cursor-file", tmp_path / "link",
                                                status=1)
    assert (tmp_path / "link").is_symlink()


def test_the_last_events_are_the_last_that_are_shown(daemon):
    kinds = ["link-down", "link-up", "link-down", *["guard"] * 5]
    daemon.zfctl("import", "-", stdin="".join(json.dumps(
        {"type": kind, "time": f"2026-03-01T10:00:0{second}Z", "port": "eth0"}) + "\n"
        for second, kind in enumerate(kinds)))

    def shown(last):
        return [line.split()[3] for line in daemon.zfctl("events", "--last", last).splitlines()]

    assert (shown(2), shown(5), shown(0)) == (kinds[1:3], kinds[:3], kinds[:3])
    assert [r["type"] for r in daemon.records("events", "--last", 2)] == kinds[-2:]


def test_the_plot_marks_the_lane_the_threshold_and_the_flaps(filled):
    incident = [r for r in filled.records("events", "eth0") if r.get("flaps") == 5][-1]
    plot = filled.zfctl("history", "eth0", "rx_power", "tx_power", "--around", incident["id"][:6])
    assert "10:10:00 to 2026-03-01 10:22:40" in plot and "v: 5 flaps" in plot
    assert [line[:6] for line in plot.splitlines() if "|" in line and "!" in line] == ["lane 3"]
    assert max(map(len, plot.splitlines())) <= 80
    assert filled.zfctl("history", "eth0", "--since", "2026-03-01", LANG="C").isascii()


def test_a_plot_around_an_incident_is_titled_with_the_name_of_its_port(daemon, trace):
    records = [record | {"port_id": "pci/0000:18:00.0/p0"}
               for record in lines(trace) if record["port"] == "eth0"]
    incident = {"type": "incident", "time": "2026-03-01T10:21:00Z", "port": "eth0",
                "port_id": "pci/0000:18:00.0/p0", "id": "37c7", "since": "2026-03-01T10:20:00Z"}
    daemon.zfctl("import", "-", stdin="\n".join(map(json.dumps, records + [incident])))
    assert daemon.zfctl("history", "--around", "37c7").startswith("eth0, 2026-03-01 10:10:00 to")


def test_a_span_may_end_at_a_time_of_day_that_is_still_to_come(daemon):
    now = datetime.now(timezone.utc)
    later, earlier = now + timedelta(hours=2), now - timedelta(hours=2)
    answer, = daemon.records("why", "--since", "-1h", "--until", f"{later:%H:%M}")
    assert answer["until"] >= f"{now:%FT%T}"
    assert "is not before" in daemon.zfctl("why", "--since", "-1h", "--until", f"{earlier:%H:%M}",
                                           status=2)


def test_csv_and_typed_times(filled, trace):
    rows = list(csv.DictReader(filled.zfctl(
        "history", "eth0", "rx_power_dbm", "--csv", "--since", "2026-03-01 11:05", "--until",
        "2026-03-01T05:05:04-05:00", TZ="CET-1").splitlines()))
    sample = next(r for r in lines(trace) if r["time"].startswith("2026-03-01T10:05:00"))
    assert [float(row["value"]) for row in rows] == sample["metrics"]["rx_power_mw"]
    assert [row["lane"] for row in rows] == ["1", "2", "3", "4"]


def test_outside_text_stays_text(daemon):
    name = '=1,"\x1b[2J'
    daemon.zfctl("import", "-", stdin=json.dumps({
        "type": "sample", "time": "2026-03-01T10:00:00Z", "port": name, "port_id": "x';--",
        "metrics": {"voltage_v": 3.3}}))
    text = daemon.zfctl("history", "x';--", "--csv", "--since", "2026-03-01")
    assert next(csv.DictReader(text.splitlines()))["port"] == "'=1,\"\\x1b[2J"


def test_show_at_gives_the_port_as_it_was(filled):
    before, during, after = (filled.records("show", "eth0", "--at", f"2026-03-01T{time}Z")[0]
                             for time in ["10:05", "10:20:10.1", "10:39"])
    assert (before["state"], before["link"]) == ("ok", "up")
    assert (during["state"], during["link"]) == ("critical", "down")
    assert during["metrics"]["rx_power_mw"][2] < before["metrics"]["rx_power_mw"][2] / 4
    assert before["module"]["serial"] != after["module"]["serial"] == "SPARE1"
    assert "that early" in filled.zfctl("show", "eth0", "--at", "2026-02-01", status=1)


def test_the_life_of_each_optic(filled):
    optics = {optic["serial"]: optic for optic in filled.records("optic")[0]["optics"]}
    old, spare, other = optics["ZF0000001"], optics["SPARE1"], optics["ZF0000003"]
    assert (old["flaps"], old["incidents"], spare["flaps"]) == (5, 2, 0)
    assert old["hours_up"] == pytest.approx((35 * 60 - 1) / 3600, abs=1e-4)
    assert [stay["port"] for stay in spare["stays"]] == ["eth0"]
    assert [entry["version"] for entry in other["firmware_history"]] == ["2.7", "3.7"]
    assert "3.7 since 2026-03-01 10:30:00" in filled.zfctl("optic", "zf0000003")
