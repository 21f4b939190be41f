# SPDX-License-Identifier: GPL-2.0-or-later
"""Files, one server, and a hub over three servers on loopback."""
import json
import os
import random
import signal
import zlib
from concurrent.futures import ThreadPoolExecutor

import mixed_fleet
import pytest
from cli.conftest import run_program
from job_records import PCIE, Cluster, step_rows, steps_csv
from postgres import Postgres
from simulation import DAY, HOUR, span, stamp, watched
from stand_in import daemon_with

pytestmark = pytest.mark.database
SHARDS = ["east", "north", "west"]
LOGINS = """CREATE ROLE reader LOGIN IN ROLE zeroflap_read;
            CREATE ROLE engineer LOGIN PASSWORD 'se cret' IN ROLE zeroflap_maintain"""


def zffleet(*arguments, **keywords):
    return run_program("zffleet", *arguments, **keywords)


def shard_of(host):
    return SHARDS[zlib.crc32(host.encode()) % len(SHARDS)]


class Site:
    """The hub's server also has the database "whole", to which every host pushes as well."""

    def __init__(self, folder):
        self.file = folder / "export"
        self.records = []
        with ThreadPoolExecutor() as pool:
            self.hub, *shards = pool.map(Postgres, [False, True, True, True])
        self.shards = dict(zip(SHARDS, shards))

    def set_up(self):
        self.hub.sql("postgres", "CREATE DATABASE whole")
        for server in self.hub, *self.shards.values():
            zffleet("init", "--db", server.address("postgres"))
            server.sql("postgres", LOGINS)
        zffleet("init", "--db", self.hub.address("whole"))
        zffleet("init", "--db", self.hub.address("postgres"), *map(self.operand, SHARDS))

    def operand(self, name):
        return f"{name}=postgresql://engineer:se%20cret@127.0.0.1:{self.shards[name].port}/postgres"

    def push(self, records):
        self.records += records
        self.file.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        for address, own in [(self.hub.address("whole"), records), *(
                (server.address("postgres"), [record for record in records
                                              if shard_of(record["host"]) == name])
                for name, server in self.shards.items())]:
            if own:
                with daemon_with(own) as push:
                    zffleet(*push, "--db", address)

    def tidy(self):
        for server in *self.shards.values(), self.hub:
            zffleet("tidy", "--db", server.address("postgres"))
        return json.loads(zffleet("tidy", "--json", "--db", self.hub.address("whole")))

    def ask_hub(self, *question):
        return json.loads(zffleet(*question, "--json", "--db",
                                  self.hub.address("postgres", "reader")))

    def agreed(self, *question):
        files, whole = (json.loads(zffleet(*question, "--json", *source)) for source in [
            [self.file], ["--db", self.hub.address("whole", "reader")]])
        assert whole == files, question
        assert self.ask_hub(*question) == files, question
        return files

    def all_agree(self, questions):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda question: self.agreed(*question), questions))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    try:
        site.set_up()
        yield site
    finally:
        for server in site.hub, *site.shards.values():
            server.remove()


@pytest.fixture(scope="module")
def filled(site):
    """The summaries are made early, and must hold, or be set aside, as the rest comes."""
    records = mixed_fleet.records()
    site.push([record for record in records if record["time"] < stamp(18 * DAY + 2)])
    site.tidy()
    site.push([record for record in records if record["time"] >= stamp(18 * DAY + 2)])
    return site


def test_all_three_agree_before_and_after_the_summaries_catch_up(filled):
    before = filled.all_agree(mixed_fleet.USUAL)
    links = int(filled.hub.sql("whole", "SELECT count(*) FROM zeroflap.links"))
    assert 0 < filled.tidy()["summarised"] < links / 2
    assert filled.tidy()["summarised"] == 0
    assert filled.all_agree(mixed_fleet.USUAL) == before

    report, worst, _, outage, *_ = before
    assert {finding["kind"] for finding in report["findings"]} >= {"cohort", "switch"}
    assert "S-gpu0003-2" in [link["module"].get("serial") for link in worst["links"]]
    # The other eight links of the switch were back long before.
    assert [(fault["hosts"], len(fault["ports"])) for fault in outage["findings"]
            if fault["kind"] == "switch"] == [(9, 1)]


def test_all_three_agree_on_any_period(filled):
    """ZEROFLAP_ROUNDS=20 asks more."""
    filled.tidy()
    answers = filled.all_agree(mixed_fleet.questions(1, 8 * int(os.getenv("ZEROFLAP_ROUNDS", 1))))
    assert len({answer["answer"] for answer in answers[::2]}) > 1


def test_the_facts_of_quiet_links_are_not_read(filled):
    filled.tidy()
    questions = [("report", *span(27 * DAY, 28 * DAY)), ("why", *span(27 * DAY, 28 * DAY))]
    before = filled.all_agree(questions)
    quiet = "(SELECT id FROM zeroflap.links WHERE host = 'gpu0008' AND port_id LIKE '%:13:%')"
    filled.hub.sql("whole", f"UPDATE zeroflap.facts SET link = -link WHERE link = {quiet}")
    try:
        assert filled.all_agree(questions) == before
    finally:
        filled.hub.sql("whole", "UPDATE zeroflap.facts SET link = -link WHERE link < 0")


def test_a_job_is_found_by_its_id_on_the_hub(filled):
    assert [(run["answer"], run["hosts"]) for run in filled.agreed("why", "--job", 2)["runs"]] == [
        ("yes", 4)]
    assert filled.hub.sql("postgres", """
        SELECT count(DISTINCT host), count(*), count(DISTINCT shard) > 1
        FROM zeroflap_hub.job_ports WHERE names @> ARRAY['2']""", user="reader") == "4|32|t"


@pytest.mark.parametrize("how", ["stopped", "stalled"])
def test_a_shard_that_is_away_gives_cant_tell_and_is_named(filled, how):
    filled.tidy()
    name = shard_of("gpu0001")
    server, quiet = filled.shards[name], span(1.5 * DAY, 1.5 * DAY + 60)
    lost = sorted({record["host"] for record in filled.records if shard_of(record["host"]) == name})
    other = next(host for host in ("gpu0002", "gpu0003", "gpu0004") if host not in lost)
    whole = filled.ask_hub("report")
    assert filled.ask_hub("why", *quiet, "--hosts", f"gpu0001,{other}")["answer"] == "no"

    server.kill() if how == "stopped" else server.process.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(6) as pool:
            both, alone, everybody, report, job, page = pool.map(lambda call: call(), [
                lambda: filled.ask_hub("why", *quiet, "--hosts", f"gpu0001,{other}"),
                lambda: filled.ask_hub("why", *quiet, "--hosts", other),
                lambda: filled.ask_hub("why", *quiet), lambda: filled.ask_hub("report"),
                lambda: filled.ask_hub("why", "--job", 2),
                lambda: zffleet("report", "--db", filled.hub.address("postgres"))])
    finally:
        server.start() if how == "stopped" else server.process.send_signal(signal.SIGCONT)
    assert (both["answer"], both["hosts_without_data"]) == ("unknown", ["gpu0001"])
    assert alone["answer"] == "no"
    assert set(lost) <= set(job["hosts_without_data"])
    assert everybody["answer"] != "no" and set(lost) <= set(everybody["hosts_without_data"])
    assert [(shard["shard"], shard["hosts"]) for shard in report["shards_away"]] == [
        (name, len(lost))]
    assert report["hosts"] == whole["hosts"] - len(lost)
    assert f"shard {name}" in page
    assert filled.ask_hub("report") == whole


def test_a_maintenance_of_a_switch_counts_against_no_link(filled):
    declare = ("maintenance", "leaf00-7", "--since", stamp(mixed_fleet.SWITCH_DOWN), "--for", "10m",
               "--reason", "upgrade")
    why = ("why", *span(mixed_fleet.SWITCH_DOWN - 60, mixed_fleet.SWITCH_DOWN + 500))
    filled.tidy()
    before = filled.agreed("report")
    assert "zeroflap_maintain" in zffleet(*declare, "--db", filled.hub.address("whole", "reader"),
                                          status=1)
    assert "no link has named" in zffleet("maintenance", "leaf", *declare[2:], "--db",
                                          filled.hub.address("postgres"), status=1)
    for database in "whole", "postgres":
        assert "the 12 links" in zffleet(*declare, "--db", filled.hub.address(database, "engineer"))
    filled.records.append(json.loads(zffleet(*declare)) | {"host": "none"})
    filled.push([])
    for _ in "stale", "summarised":
        report, review = filled.all_agree([("report",), why])
        assert (report["switch_flaps"], review["findings"]) == (before["switch_flaps"] - 8, [])
        filled.tidy()


def test_all_three_agree_on_a_slow_job_and_on_a_dead_one(filled, tmp_path):
    start = 40 * DAY
    cluster = Cluster(4, 4, since=start, until=start + 2 * HOUR, step=120)
    cluster[2, 3].strain("pfc_tx_pauses", 70000, start + 3000)
    cluster[1, 0].describe(start + 300, pcie=PCIE | {"width": 8})
    cluster[3, 1].flap(start + 6600, 41)
    for (host, _), link in cluster.links.items():
        link.strain("rdma_cnp_handled", 200, start)
        link.use(start + 600, start + 7000,
                 {"scheduler": "kubernetes", "id": f"u{host}", "name": f"ml/worker-{host}"})
    records = list(map(json.loads, cluster.text().splitlines()))
    # The second push completes a row of the first, and reads some minutes again as a real one does.
    filled.push([record for record in records if record["time"] < stamp(start + 4000)])
    filled.push([record for record in records if record["time"] >= stamp(start + 3700)])
    (tmp_path / "steps").write_text(steps_csv(
        (start + time, length)
        for time, length in step_rows(random.Random(1), 6000, (3000, DAY, 3))))
    (tmp_path / "log").write_text(
        f"[{stamp(start + 6630)}] gpu003:7:8 [1] transport/net_ib.cc:1 NCCL WARN NET/IB: Got "
        "completion from peer 10.0.0.1<1> with status=12 opcode=0 len=0 vendor err 129 (Recv) "
        "hca mlx5_1\n")
    for _ in "stale", "summarised":
        period, steps, job, log = filled.all_agree([
            ("why", *span(start + 4200, start + 6000), "--hosts", "gpu[000-003]"),
            ("why", "--steps", tmp_path / "steps", "--job", "worker-*"),
            ("why", "--job", "worker-2"), ("why", "--log", tmp_path / "log", "--job", "ml/w*")])
        assert {slow["kind"] for slow in period["slow"]} == {"pauses-sent", "pcie"}
        assert "links_without_strain" not in period
        assert [(answer["suspects"][0]["host"], answer["suspects"][0]["device"])
                for answer in (steps, job, log)] == [
            ("gpu002", "mlx5_3"), ("gpu002", "mlx5_3"), ("gpu003", "mlx5_1")]
        filled.tidy()


def test_what_cannot_be_a_hub_or_a_shard_is_refused(filled):
    hub, whole = (("--db", filled.hub.address(name)) for name in ("postgres", "whole"))
    assert "needs one of its own" in zffleet("init", *whole, filled.operand("east"), status=1)
    wrong = filled.operand("east").replace("east", "south").replace("cret", "ek")
    assert "shard south" in zffleet("init", *hub, wrong, status=1)
    assert "its name is" in zffleet("init", *hub, "a b=host=x", status=2)
    assert "keeps nothing" in zffleet("init", *hub, "--keep", "90d", status=2)
    assert "no shard" in zffleet("init", *hub, "--without", "south", status=1)
    with daemon_with(watched("a").records) as push:
        assert "is a hub" in zffleet(*push, *hub, status=1)

    assert filled.ask_hub("why", *span(HOUR, DAY)).get("shards_away") is None
    assert json.loads(zffleet("init", *hub, "--without", "west", "--json"))["shards"] == SHARDS[:2]
    assert json.loads(zffleet("init", *hub, filled.operand("west"), "--json"))["shards"] == SHARDS
