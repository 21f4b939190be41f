# SPDX-License-Identifier: GPL-2.0-or-later
"""Odds, steps and repairs as the commands show them, and a site's priors."""
import json

import pytest
from cli.conftest import veth, wait_for
from cli.scenario import trace

DIRT = "cable eth0 sw0 optic=dr4\nat 20min fail eth0 cause=dirty-connector lane=3\n"
WEAR = ("cable eth0 sw0 optic=dr4\nat 20min fail eth0 cause=laser-wear lane=2 over=2h\n"
        "at 3h plug eth0 optic=dr4 serial=SPARE\n")


def incidents(output):
    return [record for record in map(json.loads, output.splitlines())
            if record["type"] == "incident"]


def priors(*entries):
    return json.dumps({"version": 1, "priors": entries})


@pytest.fixture
def flapped(start_daemon):
    daemon = start_daemon(ports="v0", prepare=veth("v0"), settings="startup_grace = 0s\n")
    wait_for(lambda: daemon.ports_by_name().get("v0", {}).get("link") == "up")
    assert "no incident awaits" in daemon.zfctl("repair", "v0", "--did", "clean")
    for count in range(1, 4):
        daemon.ip("set", "far-v0", "down")
        daemon.ip("set", "far-v0", "up")
        wait_for(lambda: daemon.ports_by_name()["v0"]["flaps_24h"] == count)
    return daemon


def test_a_step_is_recorded_and_not_asked_for_again(flapped):
    told = " ".join(flapped.zfctl("why", "v0").split())
    assert "Verdict cause unknown" in told.replace(":", "") and "Odds" in told
    assert "3 flaps" in told and "3 unplanned downs" in told
    assert 'zeroflap_verdict_odds{port="v0"' in flapped.zfctl("metrics")
    assert ',candidates="' in flapped.zfctl("metrics")

    assert "reseat: not known yet" in flapped.zfctl("repair", "v0", "--did", "reseat")
    assert [(event["command"], event["did"]) for event in flapped.records("events")
            if event["type"] == "command"] == [("repair", "clean"), ("repair", "reseat")]
    flapped.restart(veth("v0"))
    incident = flapped.records("why", "v0")[0]["incident"]
    assert [repair["did"] for repair in incident["repairs"]] == ["reseat"]
    assert "reseat" not in [step["do"] for step in incident["steps"]]


@pytest.mark.parametrize("arguments", [[], ["--did", "polish"]])
def test_an_unknown_step_is_refused_with_the_known_ones(daemon, arguments):
    assert "one of clean, reseat," in daemon.zfctl("repair", "v0", *arguments, status=2)


def test_a_ticket_has_the_worst_reading_of_an_optic_that_was_swapped(daemon, program):
    records = trace(WEAR, "4h", "30s").text
    samples = [each for each in map(json.loads, records.splitlines()) if each["type"] == "sample"]
    least = min(each["metrics"]["tx_power_mw"][1] for each in samples
                if each["metrics"].get("tx_power_mw", [0, 0])[1] > 0.01)
    replayed = program("zfctl", "replay", "-", "--json", stdin=records)
    worn = [each for each in incidents(replayed) if each.get("repairs")][-1]
    assert worn["repairs"][0]["by_serial"] and worn["module"]["serial"] != "SPARE"
    worst, = [each for each in worn["worst"] if each["metric"] == "tx_power_mw"]
    assert (worst["lane"], worst["value"]) == (2, pytest.approx(least, rel=0.01))
    assert worst["limit_name"].startswith("low")

    daemon.zfctl("import", "-", stdin=replayed)
    ticket = daemon.zfctl("ticket", worn["id"])
    assert "on lane 2 at" in ticket.split("Worst readings")[1] and "replace-optic" in ticket


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_replay_goes_by_the_sites_priors(program, tmp_path, encoding):
    (tmp_path / "priors").write_bytes(priors({"weights": {"dirty-connector": 30}}).encode(encoding))
    (tmp_path / "conf").write_text(f"[daemon]\npriors = {tmp_path / 'priors'}\n")
    sides = [incidents(program("zfctl", "replay", "-", "--json", *options,
                               stdin=trace(DIRT).text))[-1]["side"]
             for options in [[], ["--priors", tmp_path / "priors"],
                             ["--config", tmp_path / "conf"]]]
    assert sides == ["unknown", "fiber", "fiber"]


def test_the_daemon_goes_by_the_sites_priors(start_daemon, tmp_path):
    (tmp_path / "priors").write_text(priors({"weights": {"host-lanes": 1000}}))
    daemon = start_daemon(ports="v0", prepare=veth("v0"),
                          settings=f"priors = {tmp_path / 'priors'}\n")
    wait_for(lambda: daemon.ports_by_name().get("v0", {}).get("link") == "up")
    daemon.ip("set", "far-v0", "down")
    assert wait_for(lambda: daemon.records("incidents"))[0]["side"] == "host"


@pytest.mark.parametrize("text, words", [
    ("{", "line 1 is not JSON"), ("{}", 'it has no "priors"'),
    ('{"version":2,"priors":[]}', '"version" is not 1'),
    (priors({"weights": {"supply": -1}}), 'entry 1: the weight of "supply"'),
    (priors({"part": 7, "weights": {}}), 'its "part" is not a text'),
    (priors(*[{"weights": {}}] * 4097), "more than 4096 entries"),
    (" " * (4 << 20) + priors(), "over 4 MiB")], ids=range(7))
def test_bad_priors_are_refused_with_the_reason(program, tmp_path, text, words):
    (tmp_path / "priors").write_text(text)
    assert words in program("zfctl", "replay", "-", "--priors", tmp_path / "priors", status=1)


def test_a_fault_that_outlasts_a_step_is_less_likely_to_be_a_restart(program):
    """Most shutdowns of the far end would have ended by then, whatever the step was."""
    dark = "cable eth0 sw0 optic=dr4\nat 20min fail eth0 cause=far-shutdown\n"
    before, after = [
        incidents(program("zfctl", "replay", "-", "--json", stdin=trace(story, "1h").text))[-1]
        for story in [dark, dark + "at 30min repair eth0 did=check-host"]]
    assert [repair["result"] for repair in after["repairs"]] == ["failed"]
    assert after["odds"]["far-end"] < before["odds"]["far-end"] - 0.2
