# SPDX-License-Identifier: GPL-2.0-or-later
"""Queries on files. test_database.py holds the database to the same answers."""
import csv
import json

import pytest
import simulation
from pytest import approx
from simulation import DAY, HOUR, START, Link, lines, span, stamp, watched


@pytest.fixture(scope="module")
def planted():
    return lines(simulation.fleet(96, seed=1, planted=True))


def test_report_finds_what_was_planted_and_nothing_else(ask, planted):
    cohort, switch, link = ask("report", "-", stdin=planted)["findings"]
    assert (cohort["by"], cohort["name"]) == ("firmware", simulation.BAD_FIRMWARE)
    assert (switch["switch"], switch["hosts"]) == (simulation.REBOOTED, 32)
    assert (link["host"], link["port"]) == ("gpu0041", "eth5")


@pytest.mark.parametrize("seed", range(4))
def test_a_uniform_fleet_has_no_finding(ask, seed):
    report = ask("report", "-", stdin=lines(simulation.fleet(96, seed)))
    assert report["flaps"] > 50 and report["findings"] == []


def test_links_that_were_never_up_get_no_clean_report(zffleet):
    idle = Link("a", 0)
    idle.add(0, "port", change="found", link="down")
    idle.sample(HOUR)
    assert "no link was in use" in zffleet("report", "-", stdin=lines([idle]), status=1)


def test_a_switch_is_not_blamed_for_being_known(ask):
    links = [watched(f"gpu{host}") for host in range(200)]
    for host, link in enumerate(links[:30]):
        link.switch = f"leaf{host % 2}"
        link.episode((host + 1) * HOUR)
    links[-1].switch = "leaf0"
    links[-1].add(HOUR, "baseline")
    report = ask("report", "-", stdin=lines(links))
    assert report["findings"] == []
    assert {cohort["name"]: cohort["links"] for cohort in report["cohorts"]["switch"]} == {
        "leaf0": 16, "leaf1": 15, "unknown": 169}


def test_a_link_that_a_new_optic_did_not_bring_up_is_worst(ask):
    dead, flapping = watched("a"), watched("b")
    flapping.episode(99 * HOUR)
    dead.add(HOUR, "link-down")
    dead.add(9 * HOUR, "port", link="down", module=dead.module | {"serial": "new"})
    first, second = ask("worst", "-", stdin=lines([dead, flapping]))["links"]
    assert (first["module"]["serial"], first["still_down"], second["host"]) == (
        "new", True, "b")


def test_why_names_the_culprit_and_the_switch(ask, zffleet, planted):
    time = simulation.CULPRIT_TIME
    culprit, = ask("why", *span(time - 60, time + 60), "-", stdin=planted)["findings"]
    assert (culprit["host"], culprit["port"], culprit["flaps"]) == ("gpu0041", "eth5", 3)
    assert culprit["incident"]["cause"] == "laser-wear"

    time = simulation.REBOOT_TIME
    text = zffleet("why", "--hosts", "gpu[0001-0050,0095-0099]", *span(time + 60, time + 90), "-",
                   stdin=planted)
    assert "Yes: 1 fault." in text and "18 hosts lost leaf01-3 together" in text
    assert " gpu[0033-0050]\n" in text and " gpu[0097-0099]\n" in text


def test_worst_puts_the_culprit_first(ask, planted):
    worst = ask("worst", "--spares", 3, "-", stdin=planted)
    assert worst["links"][0]["module"] == worst["spares"][0]["module"]
    assert worst["spares"][0]["module"]["serial"] == "S-gpu0041-5" and len(worst["spares"]) == 3


def test_no_spare_goes_to_a_dirty_fiber(zffleet):
    link = watched("a")
    link.episode(HOUR, 5)
    assert "Keep 2 spares: no optic" in zffleet("worst", "--spares", 2, "-", stdin=lines([link]))


def test_why_says_no_only_with_complete_records(ask):
    quiet, stopped, short = watched("a.example.org"), watched("b"), watched("c", hours=10)
    stopped.add(11 * HOUR, "gap", since=stamp(10 * HOUR), why="daemon stopped")
    quiet.add(11 * HOUR, "gap", since=stamp(10 * HOUR), why="held up", lost="samples")
    reimaged = watched("d", hours=10)
    reimaged.boot += 1
    reimaged.found(11 * HOUR)
    reimaged.sample(100 * HOUR)

    def why(hosts):
        return ask("why", "--hosts", hosts, *span(9 * HOUR, 12 * HOUR), "-",
                   stdin=lines([quiet, stopped, short, reimaged]))
    assert (why("a")["answer"], why("a,e")["answer"]) == ("no", "unknown")
    review = why("a,b,c,d,e")
    assert review["hosts_without_data"] == ["e"]
    assert [(host["host"], gap["since"], gap["why"])
            for host in review["hosts_with_gaps"] for gap in host["gaps"]] == [
        ("b", stamp(10 * HOUR), "daemon stopped"),
        ("c", stamp(10 * HOUR), "the records end earlier"),
        ("d", stamp(10 * HOUR), "the port was not watched")]


def test_why_does_not_clear_a_link_whose_down_is_before_the_export(ask):
    link = simulation.Link("a", 0)
    link.sample(0)
    link.add(HOUR, "link-up", timing="edge")
    link.sample(3 * HOUR)
    during, after = (ask("why", *span(start, start + 60), "-", stdin=lines([link]))
                     for start in [60, 2 * HOUR])
    assert (during["answer"], after["answer"]) == ("unknown", "no")
    assert "already down" in during["hosts_with_gaps"][0]["gaps"][0]["why"]


@pytest.mark.parametrize("hosts, missing", [
    ("a1,a2", []), ("a[1, 2].example.org", []), ("\ufeffa1\r\na2\r\n", []),
    ("a[1-2].example.net", ["a2.example.net"])])
def test_hosts_as_people_list_them(ask, hosts, missing):
    review = ask("why", "--hosts", hosts, *span(60, HOUR), "-",
                 stdin=lines([watched("a1"), watched("a2.example.org")]))
    assert (review["hosts"], review["hosts_without_data"]) == (2, missing)


def test_a_long_list_of_hosts_is_not_cut(zffleet):
    hosts = ",".join(str(number) for number in range(1001, 3000, 2))
    assert f"gpu[{hosts}]\n" in zffleet("why", "--hosts", f"gpu[{hosts}]", *span(60, HOUR), "-",
                                        stdin=lines([watched("a")]))


def test_top_0_lists_all(ask):
    links = [watched(f"gpu{host}") for host in range(12)]
    for host, link in enumerate(links):
        link.episode((host + 1) * HOUR)
    assert [len(ask("worst", *top, "-", stdin=lines(links))["links"])
            for top in [(), ("--top", 0)]] == [10, 12]


def test_faults_come_earliest_first_with_lost_frames_among_them(ask):
    late, early, lossy = watched("a"), watched("b"), watched("c")
    late.flap(HOUR + 200)
    early.flap(HOUR - 100, 130)
    for second, lost in [(60, 5), (70, 5), (80, 9)]:
        lossy.sample(HOUR + second, lost)
    review = ask("why", *span(HOUR, 2 * HOUR), "-", stdin=lines([late, early, lossy]))
    assert [(fault["host"], fault["kind"], fault.get("down_s")) for fault in review["findings"]
            ] == [("b", "link", 30), ("c", "loss", None), ("a", "link", 0.2)]


def test_planned_downs_are_excluded(ask):
    link = watched("a")
    link.flap(1 * HOUR, planned=True)
    link.flap(2 * HOUR, provisional=True)
    link.add(2 * HOUR + 1, "reconfigure", count=1, what="mtu")
    link.episode(3 * HOUR, 2)
    link.add(50 * HOUR, "command", command="maintenance", since=stamp(2.5 * HOUR),
             until=stamp(3.5 * HOUR))
    link.add(60 * HOUR, "command", command="maintenance", until=stamp(70 * HOUR))
    link.add(61 * HOUR, "command", command="maintenance", end=True)
    link.flap(62 * HOUR)
    report = ask("report", "-", stdin=lines([link]))
    assert (report["flaps"], report["planned_downs"]) == (1, 4)
    assert report["link_hours"] == approx(98, abs=0.01)
    assert ask("why", *span(60, 61 * HOUR), "-", stdin=lines([link]))["answer"] == "no"


def test_a_link_that_maintenance_leaves_down_has_failed(ask):
    link = watched("a")
    link.add(HOUR, "command", command="maintenance", until=stamp(2 * HOUR))
    link.add(HOUR + 60, "link-down")
    fault, = ask("why", *span(60, 3 * HOUR), "-", stdin=lines([link]))["findings"]
    assert (fault["first_down"], fault["still_down"]) == (stamp(2 * HOUR), True)


def test_the_children_of_a_split_are_one_link(ask):
    link = watched("a")
    link.add(HOUR, "link-down", planned=True)
    link.add(HOUR + 1, "port", change="removed", link="absent")
    for child in range(4):
        link.add(HOUR + 2, "port", child, change="found", link="up", module=link.module,
                 lane_count=1)
        link.flap(2 * HOUR + child / 100, child=child)
    link.flap(3 * HOUR, child=2)
    report = ask("report", "-", stdin=lines([link]))
    assert (report["links"], report["flaps"], report["failures"]) == (1, 2, 0)
    assert (report["link_hours"], report["lane_hours"]) == approx((100, 400), abs=0.01)


def test_fit_has_exact_intervals_and_keeps_failures_apart(ask, zffleet):
    link, idle = watched("a", hours=1002), Link("a", 1)
    link.episode(HOUR, 10, length=0.001)
    link.flap(10 * HOUR, 2 * HOUR)
    idle.add(0, "port", change="found", link="down")
    idle.sample(1002 * HOUR)
    twice = lines([link, idle]) * 2
    report = ask("report", "-", stdin=twice)
    # From tables of chi-squared, for 10 events and for 1.
    assert report["flap_fit"] == approx({"value": 1e7, "low": 4.7954e6, "high": 18.3904e6}, 1e-4)
    assert report["failure_fit"] == approx({"value": 1e6, "low": 25318, "high": 5.5716e6}, 1e-4)
    assert report["lane_flap_fit"]["value"] == approx(2.5e6)
    rows = list(csv.DictReader(zffleet("report", "--csv", "-", stdin=twice).splitlines()))
    assert [(row["by"], row["links"], row["flaps"]) for row in rows] == [
        (by, "1", "10") for by in ("fleet", "part", "firmware", "switch")]


@pytest.mark.parametrize("flaps_next, fault", [("b", "optic"), ("a", "port"), (None, "unknown")])
def test_whether_the_fault_followed_the_optic(ask, flaps_next, fault):
    links = {host: watched(host) for host in "ab"}
    links["a"].episode(HOUR)
    links["a"].swap(50 * HOUR, "S-b-0")
    links["b"].swap(50 * HOUR + 30, "S-a-0")
    if flaps_next:
        links[flaps_next].episode(60 * HOUR)
    optic, = ask("optic", "s-a-0", "-", stdin=lines(links.values()))["optics"]
    assert [stay["host"] for stay in optic["stays"]] == ["a", "b"]
    assert optic["fault"] == fault
    assert optic["firmware_history"] == [{"version": "2.7", "since": stamp(0)}]


def test_whole_numbers_may_have_a_point(ask):
    link = watched("a")
    link.flap(HOUR, count=3)
    floats = "".join(json.dumps(json.loads(line, parse_int=float)) + "\n"
                     for line in lines([link]).splitlines())
    report = ask("report", "-", stdin=floats)
    assert (report["flaps"], report["lane_hours"]) == approx((3, 400), abs=0.01)


def test_repeat_repairs(ask):
    link = watched("a", hours=1000)
    link.swap(DAY, "second")
    link.episode(2 * DAY)
    link.swap(3 * DAY, "third")
    repairs = ask("report", "-", stdin=lines([link]))["repairs"]
    assert (repairs["swaps"], repairs["repeats"], repairs["flapped_again"]) == (2, 1, 1)


def test_outside_text_stays_text(zffleet):
    links = [watched(host, part=f"<script>\x1b[2J{host}", switch=f"={host}") for host in "ab"]
    links[0].episode(HOUR)
    page = zffleet("report", "--format", "html", "-", stdin=lines(links))
    assert "<svg" in page and "<script" not in page and "&#60;script" in page
    assert "\x1b" not in page + zffleet("report", "-", stdin=lines(links))
    table = zffleet("report", "--csv", "-", stdin=lines(links))
    assert "switch,'=a," in table and "\x1b" not in table


def test_files_from_pdsh_and_without_a_host(ask, zffleet, tmp_path):
    (tmp_path / "all").write_text("".join(
        f"a: {line}\r\n" for line in lines([watched("a")]).splitlines()))
    (tmp_path / "b.jsonl").write_text("".join(
        json.dumps({key: record[key] for key in ("type", "time", "port")}) + "\n"
        for record in watched("x").records))
    assert ask("why", "--hosts", "a,b", *span(60, HOUR), *tmp_path.iterdir())["answer"] == "no"
    assert "standard input, line 1: not JSON" in zffleet("report", "-", stdin="{", status=1)


@pytest.mark.parametrize("knows", ["sacct", "squeue"])
def test_a_job_is_looked_up_in_slurm(ask, tmp_path, knows):
    for name in "sacct", "squeue":
        (tmp_path / name).write_text("#!/bin/sh\n" + (
            f"echo '{START + 60}|{START + HOUR}|gpu[1-2]'\n" if name == knows else "exit 1\n"))
        (tmp_path / name).chmod(0o755)
    links = [watched(f"gpu{host}") for host in (1, 2, 3)]
    links[1].flap(HOUR + 0.5)
    links[2].flap(HOUR - 100)
    review = ask("why", "--job", 7, "-", stdin=lines(links), PATH=str(tmp_path))
    assert review["hosts"] == 2 and [fault["host"] for fault in review["findings"]] == ["gpu2"]


def test_a_storm_counts_once_if_it_came_both_whole_and_thinned(ask, tmp_path):
    def record(kind, ms, **keys):
        return {"type": kind, "time": f"2026-03-01T10:01:{ms / 1000:06.3f}Z", "seq": 10**15 + ms,
                "host": "gpu001", "port": "eth0", **keys}

    whole = [record("port", 0, link="up", admin="up")]
    for second in range(1, 11):
        whole += [record("link-down", 1000 * second), record("link-up", 1000 * second + 100)]
    run = {"thinned": True, "timing": "counter", "count": 8, "since": whole[3]["time"]}
    thinned = [*whole[:3], whole[-4] | run, whole[-3] | run | {"total_down_ms": 800}, *whole[-2:]]
    for name, records in [("whole", whole), ("thinned", thinned)]:
        (tmp_path / name).write_text("".join(json.dumps(each) + "\n" for each in records))

    def why(*names):
        return ask("why", *(tmp_path / name for name in names), "--since", "2026-03-01T10:01Z",
                   "--until", "2026-03-01T10:02Z")

    assert '"flaps": 10' in json.dumps(why("whole"))
    assert why("whole") == why("thinned") == why("whole", "thinned")
