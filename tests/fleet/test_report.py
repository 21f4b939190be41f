# SPDX-License-Identifier: GPL-2.0-or-later
"""What the report tells a manager and a vendor, and that its parts do not contradict each other."""
import csv
import re

import pytest
from pytest import approx
from simulation import DAY, HOUR, Link, lines, span, stamp, watched

UNSURE = {"side": "unknown", "cause": None, "candidates": ["far-end", "fiber"],
          "causes": ["far-transmitter", "dirty-connector"], "summary": "far-end or fiber, lane 3",
          "odds": {"far-end": 0.55, "fiber": 0.4, "optic": 0.05},
          "steps": [{"do": "clean", "chance": 0.4}, {"do": "replace-far-optic", "chance": 0.5}]}
WORN = {"id": "a1b2c3d4e5f60718", "side": "optic", "candidates": ["optic"], "cause": "laser-wear",
        "summary": "optic: worn laser, lane 2", "odds": {"optic": 0.95, "host": 0.05}, "flaps": 0,
        "steps": [{"do": "replace-optic", "chance": 0.95}], "worst": [
            {"metric": "rx_power_mw", "lane": 1, "value": 0.5, "limit": 0.1,
             "limit_name": "low_warning", "time": stamp(21 * DAY)},
            {"metric": "tx_bias_ma", "lane": 2, "value": 97.5, "baseline": 68, "limit": 95,
             "limit_name": "high_warning", "time": stamp(21 * DAY)}]}


def run_job(links, number, since, until):
    jobs = [{"scheduler": "slurm", "id": str(number)}]
    for link in links:
        link.add(since, "jobs", jobs=jobs)
        link.add(until, "jobs", jobs=[])
    return jobs


def troubled_fleet():
    """A month of 32 hosts. The last four have the bad firmware, and the storm is on the other."""
    links = [Link(f"gpu{host:02}", number, f"leaf{number}", firmware="2.9" if host >= 28 else "2.7")
             for host in range(32) for number in range(8)]
    links[50].module["vendor"] = "Other"
    for index, link in enumerate(links):
        link.found(0)
        link.baseline(600, tx_dbm=-1.5 if index == 20 else 1.5 + index % 5 / 10,
                      rx_dbm=-5 if index == 21 else 0)
        link.sample(30 * DAY)
    for index, link in enumerate(links[224::2]):
        link.episode(16 * DAY + index * 20 * HOUR, 2, **UNSURE)
    links[0].episode(3 * DAY, 1500, **UNSURE)
    for link in links[10], links[50]:
        link.add(20 * DAY, "incident", **WORN, since=stamp(20 * DAY), module=link.module)
        link.add(20 * DAY, "health", state="warning", reasons=["laser bias is high on lane 2"])
    links[30].episode(5 * DAY, **UNSURE)
    links[30].swap(6 * DAY, "spare")
    links[30].episode(7 * DAY, **UNSURE)
    # One job dies 10 minutes after a down, and one rides it out.
    links[64].episode(10 * DAY, length=45, **UNSURE,
                      jobs=run_job(links[64:128], 7, 9 * DAY, 10 * DAY + 600))
    links[130].episode(12 * DAY, **UNSURE, jobs=run_job(links[128:144], 8, 11 * DAY, 13 * DAY))
    return links


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "export"
    path.write_text(lines(troubled_fleet()))
    return path


def serials(entries):
    return [entry["module"]["serial"] for entry in entries]


def test_the_worse_firmware_is_worse_in_the_figure_that_is_shown(ask, zffleet, export):
    report = ask("report", export)
    bad, good, _ = report["cohorts"]["firmware"]
    assert bad["worse"] and bad["flap_fit"]["value"] < good["flap_fit"]["value"] / 5
    assert bad["capped_fit"]["value"] == approx(16e9 / (32 * 720), rel=1e-3)
    assert bad["capped_fit"]["value"] / report["capped_fit"]["value"] == approx(
        report["findings"][0]["ratio"], rel=1e-4)
    chart = zffleet("report", "--format", "html", export).split("By firmware")[1].split("</svg>")[0]
    rest, = re.findall(r'<path d="M([\d.]+)[^>]*dasharray', chart)
    red, *others = re.findall(r'<circle cx="([\d.]+)"', chart)
    assert float(red) > float(rest) + 50 and all(float(dot) < float(red) for dot in others)


def test_the_odds_are_added_up(ask, zffleet, export):
    sides = {side["side"]: side["episodes"] for side in ask("report", export)["sides"]}
    # The swap is the one episode without a verdict.
    assert sides == approx({"far-end": 11.55, "fiber": 8.4, "optic": 1.05, "unknown": 1})
    text = zffleet("report", export)
    assert "unknown" not in text
    assert re.search("fiber or far-end +perhaps far-transmitter +21", text)


def test_the_candidates_of_the_first_release_share_alike(ask):
    link = watched("a")
    link.episode(HOUR, 4, side="unknown", candidates=["fiber", "far-end"])
    sides = ask("report", "-", stdin=lines([link]))["sides"]
    assert [(side["side"], side["downs"]) for side in sides] == [("fiber", 2), ("far-end", 2)]


def test_it_opens_with_what_a_manager_asks(ask, zffleet, export):
    report = ask("report", export, "--checkpoint", "1h", "--restart", "20m")
    # 64 GPUs lose half an interval, the 10 minutes of the hang, and the restart.
    assert [report["jobs"][key] for key in ("interrupted", "ran_on", "gpu_hours_lost")] == [
        1, 1, 64]
    assert [report["trend"][key] for key in (
        "direction", "links_in_first_half", "links_in_second_half")] == ["rising", 4, 16]
    assert serials(report["good_optics_swapped"]) == ["S-gpu03-6"]
    assert len(report["next_repairs"]) == 10
    due = [entry for entry in ask("worst", "--top", 0, export)["links"] if "next_step" in entry]
    assert report["next_repairs"] == due[:10]
    text = zffleet("report", export)
    places = [text.index(words) for words in ("Jobs interrupted", "GPU-hours lost", "Trend",
                                              "Repairs to do next", "Good optics that", "Flap-FIT")]
    assert places == sorted(places)
    assert "\\x" not in text + zffleet("report", "--format", "html", export)


def test_no_record_of_jobs_is_not_no_job_lost(zffleet):
    link = watched("a")
    link.episode(HOUR)
    assert re.search("Jobs interrupted +not known", zffleet("report", "-", stdin=lines([link])))


def test_a_link_that_was_down_all_through_the_period_is_the_first_repair(ask):
    dead, flapping = watched("a"), watched("b")
    dead.add(HOUR, "link-down")
    flapping.episode(60 * HOUR)
    report = ask("report", *span(50 * HOUR, 90 * HOUR), "-", stdin=lines([dead, flapping]))
    assert [entry["host"] for entry in report["next_repairs"]] == ["a", "b"]


def test_weak_optics_that_never_flapped_are_ranked(ask, export):
    links = {entry["module"]["serial"]: entry
             for entry in ask("worst", "--top", 0, export)["links"]}
    laser, receiver = links["S-gpu02-4"], links["S-gpu02-5"]
    assert laser["reasons"] == ["Tx power is -1.5 dBm, against 1.7 for the 254 optics of its part"]
    assert (laser["next_step"], receiver["next_step"]) == ("replace-optic", "clean")
    assert "S-gpu02-6" not in links


def test_optic_clears_none_that_worst_suspects_on_its_own_account(ask, export):
    faults = {serial: ask("optic", serial, export)["optics"][0]["fault"]
              for serial in ("S-gpu01-2", "S-gpu02-4", "S-gpu02-5", "S-gpu02-6")}
    assert list(faults.values()) == ["optic", "optic", "unknown", "none"]
    assert set(faults) & set(serials(ask("worst", "--top", 0, export)["optics"])) == set(
        list(faults)[:3])


def test_an_optic_whose_fault_a_cleaning_cured_is_not_returned(ask):
    link = watched("a")
    link.add(HOUR, "incident", **WORN, since=stamp(HOUR), closed=True, cured_by="clean")
    assert ask("report", "-", stdin=lines([link]))["optics_to_return"] == []
    assert ask("optic", "S-a-0", "-", stdin=lines([link]))["optics"][0]["fault"] == "none"


def test_a_vendor_gets_its_own_optics_and_nothing_else(ask, zffleet, export):
    assert serials(ask("report", export)["optics_to_return"]) == ["S-gpu01-2", "S-gpu02-4",
                                                                  "S-gpu06-2"]
    worn, weak = csv.DictReader(zffleet("report", "--vendor", "acme", "--csv", export).splitlines())
    assert worn == {"serial": "S-gpu01-2", "part": "DR4", "link": "gpu01 eth2",
                    "failing_value": "Tx bias 97.50 mA, lane 2; was 68.00 mA",
                    "limit": "95.00 mA (high warning)", "ticket": "a1b2c3d4"}
    assert "-1.50 dBm" in weak["failing_value"] and "-0.30 dBm (fleet)" in weak["limit"]
    for form in "table", "html", "json":
        page = zffleet("report", "--vendor", "acme", "--format", form, export)
        assert "S-gpu01-2" in page and not re.search("Other|S-gpu06-2|S-gpu03-6|slurm|GPU", page)
    assert "no optic's vendor" in zffleet("report", "--vendor", "Akme", export, status=1)
