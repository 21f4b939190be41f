# SPDX-License-Identifier: GPL-2.0-or-later
"""why, incidents and ticket, on records whose truth is written down here."""
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

HOSTILE = '<script>x</script>|[a](http://b) `c` \x1b[2J\n# d'
MODULE = {"standard": "cmis", "vendor": "Acme", "part": "DR4", "serial": "S1", "firmware": "2.7",
          "thresholds": {"rx_power_mw": {"low_warning": 0.25}}}


def at(time):
    return f"2026-03-01T{time}{':00' * (len(time) == 5)}Z"


def record(kind, time, port="eth0", **body):
    return {"type": kind, "time": at(time), "port": port, "host": "gpu7", **body}


def incident(time, name, since, port="eth0", **body):
    return record("incident", time, port, **{
        "id": name, "since": at(since), "until": at(since), "closed": True, "flaps": 1,
        "side": "fiber", "candidates": ["fiber"], "cause": "dirty-connector", "lanes": [2],
        "summary": "fiber: dirty connector, lane 2", "evidence": ["lane 2 lost 7 dB"],
        "advice": "clean it", "module": MODULE} | body)


def store(daemon, *events, module=MODULE):
    """Two ports from 10:00 to 12:00. eth0's lane 2 dims at 10:30; eth1 loses frames at 11:40."""
    records = [record("port", "10:00", "eth0", link="up", module=module),
               record("port", "10:00", "eth1", link="up", module=MODULE | {"serial": "S2"})]
    for minute in range(120):
        time = f"{10 + minute // 60}:{minute % 60:02}:01"
        records += [record("sample", time, metrics={"rx_power_mw": [1, 1 if minute < 30 else 0.2]}),
                    record("sample", time, "eth1",
                           metrics={"fec_uncorrectable_blocks": 5 if minute < 100 else 12})]
    daemon.zfctl("import", "-", stdin="".join(json.dumps(r) + "\n" for r in [*records, *events]))


STORY = [
    record("link-down", "10:30"), record("link-up", "10:33"),
    incident("10:30:01", "aa11", "10:30", closed=False, summary="first guess"),
    incident("10:34", "aa11", "10:30", neighbour={"system": "leaf3", "port": "Ethernet8"},
             far_module={"vendor": "Other", "serial": "FAR9"}),
    record("gap", "10:50", since=at("10:45"), why="daemon stopped"),
    record("gap", "10:58", since=at("10:55"), why="sampling was held up", lost="samples"),
    record("link-down", "11:02", planned=True), record("link-up", "11:03", planned=True),
    record("link-down", "11:06", provisional=True), record("reconfigure", "11:06:01", what="MTU"),
    record("link-up", "11:06:02"),
    record("link-down", "11:15", timing="counter", count=3, since=at("11:10")),
    record("link-up", "11:15:01"),
    record("link-down", "11:21"), record("link-up", "11:21:05"), incident("11:23", "bb22", "11:21"),
    record("command", "11:30", command="maintenance", since=at("11:20"), until=at("11:50"),
           reason="new tray"),
    record("command", "11:31", command="maintenance", end=True),
    record("link-down", "11:33"), record("link-up", "11:33:02"), incident("11:35", "bb33", "11:33"),
]


def test_was_it_the_network(daemon):
    store(daemon, *STORY)

    def ask(since, until, *port):
        return daemon.records("why", *port, "--since", at(since), "--until", at(until))[0]

    expected = {
        ("10:05", "10:29"): "no",
        ("10:29", "10:31"): "yes",
        ("10:31", "10:32"): "yes",  # down throughout, with no event
        ("10:34", "10:44"): "no",
        ("10:46", "10:47"): "unknown",  # within a gap
        ("10:29", "10:47"): "yes",  # a gap does not hide a down
        ("10:54", "10:59"): "no",  # only readings were lost
        ("11:01", "11:08"): "no",  # planned, and a change of MTU
        ("11:11", "11:12"): "unknown",  # the counted downs may have been then
        ("11:09", "11:16"): "yes",
        ("11:19", "11:25"): "no",  # excused in retrospect
        ("11:32", "11:34"): "yes",  # the maintenance was ended
        ("11:38", "11:42"): "yes",  # frames were lost with the link up
        ("09:00", "10:10"): "unknown",
        ("11:50", "13:00"): "unknown",
        ("08:00", "09:00"): "unknown",
    }
    assert {span: ask(*span)["answer"] for span in expected} == expected
    assert ask("10:29", "10:31", "eth1")["answer"] == "no"
    down = ask("10:31", "10:32")["ports"][0]
    assert (down["flaps"], down["down_s"], down["incidents"][0]["id"]) == (0, 60, "aa11")
    assert ask("11:38", "11:42")["ports"][1]["losses"] == {"fec_uncorrectable_blocks": 7}

    said = daemon.zfctl("why", "--since", at("11:19"), "--until", at("11:25"))
    assert "No: there was no fault, but" in said and "1 planned down (new tray)" in said
    assert "Can't tell" in daemon.zfctl("why", "--since", at("10:46"), "--until", at("10:47"))


def test_a_no_says_which_ports_have_no_readings_to_show_lost_frames(daemon):
    store(daemon, record("port", "10:00", "eth2", link="up"),
          record("health", "12:00", "eth2", state="ok"))
    question = ["why", "--since", at("10:10"), "--until", at("10:20")]
    review, = daemon.records(*question)
    assert [port["port"] for port in review["ports"] if port.get("losses_unknown")] == ["eth2"]
    assert "Lost frames would not show on 1 port" in daemon.zfctl(*question)


def test_the_time_between_an_old_history_and_a_new_one_is_not_known(daemon):
    store(daemon, record("port", "15:00", link="up", change="found", module=MODULE))
    review = daemon.records("why", "eth0", "--since", at("13:00"), "--until", at("14:00"))[0]
    assert review["answer"] == "unknown"


def test_incidents_are_listed_as_last_revised_and_maintenance_excuses_them(daemon):
    store(daemon, *STORY)

    def listed(*arguments):
        return [(i["id"], i.get("planned", False)) for i in daemon.records("incidents", *arguments)]
    assert listed() == listed("--serial", "s1") == [
        ("aa11", False), ("bb22", True), ("bb33", False)]
    assert listed("--last", "1") == listed("--since", at("11:30")) == [("bb33", False)]
    assert listed("--until", at("11:00")) == [("aa11", False)]
    assert listed("eth1") == listed("--serial", "S2") == []
    assert "first guess" not in daemon.zfctl("incidents")
    life = daemon.records("optic", "S1")[0]["optics"][0]
    assert (life["flaps"], life["incidents"]) == (5, 2)

    assert all(words in daemon.zfctl("why", "aa") for words in [
        "fiber: dirty connector, lane 2", "lane 2 lost 7 dB", "clean it", "leaf3 port Ethernet8"])
    assert daemon.records("why", "eth0")[0]["incident"]["id"] == "bb33"
    assert "no incident" in daemon.zfctl("why", "eth1")
    assert "more than one" in daemon.zfctl("why", "bb", status=1)
    assert "neither a port nor an incident" in daemon.zfctl("why", "eth9", status=1)


def test_a_ticket_names_both_ends_and_shows_before_and_after(daemon):
    store(daemon, *STORY, record("baseline", "10:10", module=MODULE, metrics={"rx_power_mw": [2]}))
    ticket = daemon.records("ticket", "aa11")[0]
    assert ticket["readings"]["baseline"]["metrics"]["rx_power_mw"] == [2]
    assert ticket["readings"]["before"]["metrics"]["rx_power_mw"] == [1, 1]
    assert [event["type"] for event in ticket["timeline"]] == ["link-down", "link-up"]

    for form in ["markdown", "html"]:
        text = daemon.zfctl("ticket", "aa11", "--format", form)
        assert all(words in text for words in [
            "gpu7 eth0: fiber: dirty connector, lane 2", "serial S1, firmware 2.7", "serial FAR9",
            "leaf3 port Ethernet8", "clean it", "link-down"])
    plot = ElementTree.fromstring(text[text.index("<svg"):text.index("</svg>") + 6])
    blamed, = [path for path in plot.iter("path") if path.get("stroke-width") == "2.6"]
    heights = [float(point.split()[1].removesuffix("h0")) for point in blamed.get("d").split("L")]
    assert heights[0] == min(heights) < max(heights) == heights[-1]

    assert daemon.records("ticket", "--serial", "s1")[0]["incident"]["id"] == "bb33"
    assert "Optic S2 in gpu7 eth1: no incident" in daemon.zfctl("ticket", "--serial", "S2")
    assert "no optic with serial" in daemon.zfctl("ticket", "--serial", "S3", status=1)
    assert "has had no incident" in daemon.zfctl("ticket", "eth1", status=1)


def test_a_storm_keeps_its_start_and_its_end_in_the_timeline(daemon):
    downs = [record("link-down", f"10:{30 + n // 60}:{n % 60:02}") for n in range(600)]
    store(daemon, *downs, incident("10:41", "cc", "10:30", until=at("10:39:59")))
    ticket = daemon.records("ticket", "cc")[0]
    times = [event["time"][11:19] for event in ticket["timeline"]]
    assert (times[0], times[-1]) == ("10:30:00", "10:39:59")
    assert len(times) + ticket["events_left_out"] == 600


@pytest.fixture
def hostile(daemon):
    module = MODULE | {"vendor": HOSTILE, "firmware": HOSTILE}
    store(daemon, record("snapshot", "10:30:01", reason=HOSTILE), incident(
        "10:34", "aa11", "10:30", summary=HOSTILE, evidence=[HOSTILE], advice=HOSTILE, host=HOSTILE,
        neighbour={"system": HOSTILE, "port": HOSTILE}, module=module), module=module)
    return daemon


def test_outside_text_stays_text_in_every_form(hostile):
    for command in [["why", "aa11"], ["incidents"], ["ticket", "aa11"]]:
        text = hostile.zfctl(*command)
        assert "script" in text and "\x1b" not in text and "\n# d" not in text
    unescaped = re.sub(r"\\.", "", text)
    assert not [markup for markup in ["<", "[", "://", "`", "script|"] if markup in unescaped]

    tags, attributes = set(), set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: (tags.add(tag), attributes.update(dict(pairs)))
    parser.feed(hostile.zfctl("ticket", "aa11", "--format", "html"))
    assert "svg" in tags and not tags & {"script", "a", "link", "img"}
    assert not attributes & {"src", "href"}
