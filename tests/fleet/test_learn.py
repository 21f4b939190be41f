# SPDX-License-Identifier: GPL-2.0-or-later
"""What zffleet makes of recorded repairs."""
import json

import pytest
from cli.conftest import run_program
from cli.scenario import trace
from pytest import approx
from simulation import DAY, HOUR, lines, stamp, watched

EVEN = {"dirty-connector": 0.5, "far-transmitter": 0.5}
CLEANED = [("clean", "cured", 0.4)]
SWAPPED = [("clean", "failed", 0.4), ("replace-far-optic", "cured", 0.9)]


def history(cases, host="a", odds=EVEN, part="DR4", **keys):
    link = watched(host, hours=24 * len(cases) + 24, part=part)
    for day, steps in enumerate(cases):
        link.case(day * DAY + HOUR, odds, steps, **keys)
    return link


@pytest.fixture
def learn(ask):
    return lambda *links, options=(): ask("learn", *options, "-", stdin=lines(links))["priors"]


def dirt_share(entry):
    weights = entry["weights"]
    return weights["dirty-connector"] / (weights["dirty-connector"] + weights["far-transmitter"])


def test_a_few_repairs_move_the_priors_little_and_many_move_them_far(learn):
    shares = [dirt_share(learn(history([CLEANED] * count))[0]) for count in [1, 10, 200]]
    assert 0.5 < shares[0] < 0.7 < shares[1] < 0.95 < shares[2]


def test_a_cause_that_was_never_a_suspect_keeps_its_weight(learn):
    site, = learn(history([CLEANED] * 200))
    assert site["weights"]["supply"] == approx(1, abs=0.05)


def test_a_cause_teaches_of_its_family_and_of_no_other(learn):
    weights = learn(history([SWAPPED] * 30))[0]["weights"]
    assert weights["far-transmitter"] >= weights["receiver"] > 1.3
    assert weights["dirty-connector"] <= weights["reflections"] < 0.5
    assert weights["fiber-cut"] == weights["far-shutdown"] == approx(1, abs=0.05)


def test_a_failed_step_speaks_against_a_cause_that_goes_by_itself(learn):
    site, = learn(history([SWAPPED[:1]] * 30, odds={"far-shutdown": 0.5, "fiber-cut": 0.5}))
    assert site["weights"]["far-shutdown"] < 1 < site["weights"]["fiber-cut"]


def test_cleaning_first_does_not_make_dirt_look_common(learn):
    """Cleaning cures 4 faults in 10. Where few go on after it fails, it is 8 in 10 of the cures."""
    thorough, = learn(history([CLEANED] * 200 + [SWAPPED] * 300))
    hasty, = learn(history([CLEANED] * 200 + [SWAPPED] * 50 + [SWAPPED[:1]] * 250))
    assert 0.25 < dirt_share(thorough) < 0.4 and 0.25 < dirt_share(hasty) < 0.4


def test_what_the_evidence_already_told_teaches_nothing(learn):
    site, = learn(history([CLEANED] * 100, odds={"dirty-connector": 1}))
    assert dirt_share(site) == approx(0.5, abs=0.01)


def test_steps_that_cured_together_do_not_tell_which_one_did(learn):
    together = [("clean", "unclear", 0.4), ("replace-far-optic", "cured", 0.5)]
    other_way = [("replace-far-optic", "unclear", 0.5), ("clean", "cured", 0.4)]
    assert learn(history([together] * 20)) == learn(history([other_way] * 20))


def test_a_part_has_its_own_priors_once_it_has_cases_enough(learn):
    priors = learn(history([CLEANED] * 60), history([SWAPPED] * 30, "b", part="BAD"),
                   history([SWAPPED] * 4, "c", part="RARE"),
                   history([SWAPPED] * 6, "d", medium="wdm"))
    by_key = {(entry.get("medium"), entry.get("symptom"), entry.get("part")): entry
              for entry in priors}
    assert {key: entry["cases"] for key, entry in by_key.items()} == {
        (None, None, None): 100, ("parallel", None, None): 94, ("wdm", None, None): 6,
        ("parallel", "rx-low", "DR4"): 60, ("parallel", "rx-low", "BAD"): 30}
    assert dirt_share(by_key["parallel", "rx-low", "BAD"]) < 0.5 < dirt_share(priors[0]) < (
        dirt_share(by_key["parallel", "rx-low", "DR4"]))


def test_a_case_counts_once_however_many_incidents_it_had(learn):
    site, = learn(history([SWAPPED[:1], SWAPPED], case="first"))
    assert (site["cases"], site["repairs"]) == (1, 2)


def test_only_the_cases_of_the_period_count(learn):
    site, = learn(history([CLEANED] * 10), options=["--since", stamp(7 * DAY)])
    assert site["cases"] == 3


@pytest.mark.parametrize("keys", [
    {"repairs": [{"did": "clean", "result": "pending"}]}, {"repairs": [7, None, {"did": 1}]},
    {"repairs": [{"did": "pray", "result": "cured"}]}, {"default_odds": {"gremlins": 1}},
    {"default_odds": {"dirty-connector": -1, "far-transmitter": 1e300}}])
def test_a_case_without_a_usable_result_is_left_out(learn, keys):
    assert learn(history([CLEANED], **keys)) == []


def test_the_engine_loads_what_was_learnt(zffleet, tmp_path):
    dim = trace("cable eth0 sw0 optic=dr4\nat 20min loss eth0 lane=2 db=5").text

    def verdict(cases, **keys):
        (tmp_path / "priors").write_text(zffleet("learn", "-", stdin=lines([
            history(cases, **keys), history(cases, "b", symptom="of-a-later-release")])))
        replayed = run_program("zfctl", "replay", "-", "--json", "--priors", tmp_path / "priors",
                               stdin=dim)
        return [record for record in map(json.loads, replayed.splitlines())
                if record.get("type") == "incident"][-1]["odds"]
    usual, dirty, faulty = verdict([]), verdict([CLEANED] * 50), verdict([SWAPPED] * 50)
    assert dirty["fiber"] > usual["fiber"] + 0.1
    assert faulty["far-end"] > usual["far-end"] + 0.1


def test_the_work_of_a_repair_is_not_what_is_learnt_from(ask):
    """Pulling the optic of a link that has only just failed does not make the fault a removal."""
    observed = trace("cable eth0 sw0 optic=dr4\n"
                     "at 20min fail eth0 cause=far-transmitter severity=1.3\n"
                     "at 21min maintenance eth0 for=5min\n"
                     "at 22min repair eth0 did=replace-optic\n"
                     "at 40min repair eth0 did=replace-far-optic", "26h", "60s").text
    replayed = run_program("zfctl", "replay", "-", "--json", stdin=observed)
    last = [record for record in map(json.loads, replayed.splitlines()) if "repairs" in record][-1]
    assert [(repair["did"], repair["result"], repair["chance"] > 0.5)
            for repair in last["repairs"]] == [("replace-optic", "failed", False),
                                               ("replace-far-optic", "cured", True)]
    site, = ask("learn", "-", stdin=replayed)["priors"]
    weights = site["weights"]
    assert weights["far-transmitter"] > weights["receiver"] > 1 > weights["dirty-connector"]
    assert weights["removal"] == approx(1, abs=0.05)


def test_the_report_says_how_good_the_advice_was(ask, zffleet):
    needless = [("replace-optic", "failed", 0.3), ("clean", "cured", 0.85)]
    records = lines([history([CLEANED] * 3 + [SWAPPED, needless, [("replace-optic", "cured", 1)],
                                              [("clean", "pending", 0.5)]])])
    repairs = ask("report", "-", stdin=records)["repairs"]
    assert (repairs["first_steps_cured"], repairs["first_steps"]) == (4, 6)
    assert (repairs["swaps_not_at_fault"], repairs["swaps_judged"]) == (1, 2)
    assert repairs["calibration"] == [
        {"from": 0.2, "to": 0.4, "steps": 1, "stated": 0.3, "cured": 0},
        {"from": 0.4, "to": 0.6, "steps": 4, "stated": 0.4, "cured": 0.75},
        {"from": 0.8, "to": 1, "steps": 3, "stated": 0.917, "cured": 1}]
    for form in ["table", "html"]:
        page = zffleet("report", "--format", form, "-", stdin=records)
        assert "4 of 6 (67%)" in page and "1 of 2 (50%)" in page and "40% to 60%" in page
        assert "\\x0a" not in page


@pytest.mark.parametrize("result, fault", [("failed", "port"), ("pending", "unknown")])
def test_a_swap_that_did_not_help_speaks_for_the_optic(ask, result, fault):
    link = watched("a", hours=10)
    link.case(HOUR, EVEN, [("replace-optic", result, 0.5)])
    link.swap(2 * HOUR - 300, "new")
    optic, = ask("optic", "S-a-0", "-", stdin=lines([link]))["optics"]
    assert optic["fault"] == fault
    assert ("did not help" in optic["summary"]) == (result == "failed")


@pytest.mark.parametrize("odds, candidates, share", [
    ({"fiber": 0.75, "optic": 0.2, "host": 0.05}, ["fiber", "optic"], 0.2),
    ({"cable": 0.95, "host": 0.05}, ["cable"], 0.95),
    ({"fiber": 0.95, "optic": 0.05}, ["fiber"], 0), (None, ["fiber", "optic"], 0.5)])
def test_a_spare_is_worth_the_odds_of_the_optic(ask, odds, candidates, share):
    link = watched("a")
    link.episode(HOUR)
    link.records[-1] |= {"candidates": candidates} | ({"odds": odds} if odds else {})
    assert ask("worst", "-", stdin=lines([link]))["links"][0]["optic_share"] == share
