# SPDX-License-Identifier: GPL-2.0-or-later
"""Both commands, on histories that invite a wrong "No". test_database.py asks the database."""
import pytest
import verdict_cases
from simulation import HOUR, Link, lines, span, watched
from verdict_cases import CASES, EXPECTED, QUESTION, fleet_answers


@pytest.fixture(scope="module")
def export():
    return lines(verdict_cases.links())


def test_zffleet_on_files(ask, zffleet, export):
    assert fleet_answers(ask("why", *span(*QUESTION), "-", stdin=export)) == EXPECTED
    assert "did not come back in time" in zffleet(
        "why", "--hosts", "planned-never-ends", *span(*QUESTION), "-", stdin=export)
    assert "Errors on 1 link came with a planned down" in zffleet(
        "why", "--hosts", "loss-with-bounce", *span(*QUESTION), "-", stdin=export)


def test_zfctl(start_daemon, export):
    daemon = start_daemon()
    daemon.zfctl("import", "-", stdin=export)
    answers = {name: "no" for name in CASES}
    for port in daemon.records("why", *span(*QUESTION))[0]["ports"]:
        if port["answer"] != "no":
            answers[list(CASES)[int(port["port"][3:].split("s")[0])]] = port["answer"]
    assert answers == EXPECTED

    def said(name):
        text = daemon.zfctl("why", f"eth{list(CASES).index(name)}", *span(*QUESTION))
        return " ".join(text.split())
    assert "00:30:00, when it should have been back" in said("left-down-by-maintenance")
    assert "+500, around a down or a maintenance" in said("loss-with-bounce")


def test_a_no_from_part_of_an_export_says_what_would_not_show(zffleet):
    link = Link("a", 0)
    link.add(0, "baseline")
    link.add(3 * HOUR, "baseline")
    text = zffleet("why", *span(*QUESTION), "-", stdin=lines([link]))
    assert "Lost frames would not show on 1 link" in text and "down all along" in text


def test_part_of_an_export_shows_a_planned_down_that_never_ends(ask):
    link = Link("a", 0)
    link.sample(0)
    link.add(600, "link-down", planned=True)
    link.sample(3 * HOUR)
    assert ask("why", *span(*QUESTION), "-", stdin=lines([link]))["answer"] == "yes"


def test_a_port_of_which_only_readings_were_imported_is_not_passed_over(start_daemon):
    quiet, lossy, daemon = watched("a"), Link("a", 1), start_daemon()
    for minute in range(55, 125):
        lossy.sample(60 * minute, lost=int(minute > 90))
    daemon.zfctl("import", "-", stdin=lines([quiet, lossy]))
    assert daemon.records("why", *span(*QUESTION))[0]["answer"] == "yes"
