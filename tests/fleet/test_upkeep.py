# SPDX-License-Identifier: GPL-2.0-or-later
"""Partitions, retention, encodings, late records, and a server that stalls."""
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from postgres import wait_until
from simulation import DAY, HOUR, START, VERDICTS, Link, lines, span, stamp, watched
from stand_in import daemon_with

pytestmark = pytest.mark.database
NOW = int(time.time()) // 60 * 60 - START


@pytest.fixture
def db(server, ask):
    server.sql("postgres", "DROP DATABASE IF EXISTS fleet; CREATE DATABASE fleet")
    ask("init", "--db", server.address("fleet"))
    return "--db", server.address("fleet")


@pytest.fixture
def push(db, ask):
    def run(records):
        with daemon_with(records) as arguments:
            return ask(*arguments, *db)["added"]
    return run


def test_the_retention_drops_months_and_keeps_each_optics_life(server, db, push, ask):
    old, link = NOW - 200 * DAY, Link("a", 0, "leaf")
    link.found(old)
    link.add(old + HOUR, "jobs", jobs=[{"scheduler": "slurm", "id": "1"}])
    link.add(old + 2 * HOUR, "jobs", jobs=[])
    link.episode(old + DAY, 3, verdict=VERDICTS[1])
    link.records += [link.records[-2] | {"seq": link.records[-2]["seq"] + n} for n in (1, 2, 3)]
    link.swap(old + 2 * DAY, "second")
    for when in old + 3 * DAY, NOW - DAY:
        for second in 0, 10:
            link.sample(when + second, when + second - old)
    link.episode(NOW - 2 * DAY)
    link.sample(NOW - 60, NOW - DAY + 10 - old)
    push(link.records)
    ask("tidy", *db)

    def counts():
        return [int(server.sql("fleet", f"SELECT count(*) FROM zeroflap.{table}"))
                for table in ("records", "windows", "jobs", "job_steps", "facts")]

    def answers():
        return [ask(*question, *db) for question in [
            ("optic", "S-a-0"), ("optic", "second"), ("worst",),
            ("why", *span(NOW - 3 * DAY, NOW - HOUR))]]

    quiet = ("why", *span(old + 3 * HOUR, old + 4 * HOUR), *db)
    before, rows = answers(), counts()
    assert ask(*quiet)["answer"] == "no"
    assert server.sql("fleet", "SELECT count(*) FROM zeroflap.records_rest") == "0"
    assert ask("init", "--keep", "90d", *db)["keep_s"] == 90 * DAY

    assert server.sql("fleet", f"""SELECT count(*) FROM pg_tables WHERE tablename LIKE
                                   '%{stamp(old)[:7].replace("-", "_")}'""") == "0"
    kept = counts()
    # Of the facts, a lossy minute goes, and three of an incident's five records.
    assert kept == [5, 1, 1, 0, rows[4] - 4]
    assert answers() == before
    assert "no longer keeps" in ask(*quiet)["hosts_with_gaps"][0]["gaps"][0]["why"]

    # A host that sends its past again adds no flap to it.
    push(link.records)
    ask("tidy", *db)
    assert answers() == before and counts()[:4] == kept[:4]


def test_jobs_that_come_late_take_their_place(server, db, push, ask):
    link = watched("a")
    for hour, ids in enumerate(["1", "12", "2", ""], 1):
        link.add(hour * HOUR, "jobs", jobs=[{"scheduler": "slurm", "id": each} for each in ids])
    for index in -1, -4, -2, -3:
        push([link.records[index]])
    ask("tidy", *db)

    def hours(column):
        return f"({column} / 1000000 - {START}) / {HOUR}"
    assert server.sql("fleet", f"""SELECT {hours("since")}, {hours("until")}, names
        FROM zeroflap.job_ports WHERE names <> '{{}}' ORDER BY 1""").split() == [
        "1|2|{1}", "2|3|{1,2}", "3|4|{2}"]
    assert server.sql("fleet", f"""SELECT right(job, 1), {hours("minute")}, ports
        FROM zeroflap.job_steps WHERE ports <> 0 ORDER BY 1, 2""").split() == [
        "1|1|1", "1|3|-1", "2|2|1", "2|4|-1"]


def test_a_summary_holds_while_a_deadline_passes(db, push, ask, tmp_path):
    """No fact tells that a link has not come back, or that a maintenance has begun."""
    late, booked = Link("a", 0), Link("b", 0)
    for link in late, booked:
        link.found(0)
    late.add(HOUR, "link-down", planned=True)
    booked.add(HOUR, "command", command="maintenance", since=stamp(2 * HOUR), until=stamp(3 * HOUR))
    push(late.records + booked.records)
    assert ask("tidy", *db)["summarised"] == 2
    for now, answer in (HOUR + 200, "no"), (2.5 * HOUR, "yes"), (9 * HOUR, "yes"):
        for link in late, booked:
            link.sample(now)
            push(link.records[-1:])
        assert ask("tidy", *db)["summarised"] == 0
        (tmp_path / "export").write_text(lines([late, booked]))
        for question in ("report",), ("why", *span(HOUR + 10, now)):
            assert (found := ask(*question, *db)) == ask(*question, tmp_path / "export")
        assert found["answer"] == answer


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_init_refuses_an_encoding_that_would_block_pushes(server, zffleet, encoding):
    server.sql("postgres", f"CREATE DATABASE {encoding} ENCODING {encoding} LOCALE 'C' "
                           "TEMPLATE template0")
    assert "createdb -E UTF8 -T template0" in zffleet(
        "init", "--db", server.address(encoding.lower()), status=1)


def test_a_stalled_server_does_not_hold_a_push(server, db, zffleet, push):
    """Two pushes wait for a lock. The server's process for one is frozen, and cannot give up."""
    def find(condition):
        return server.sql("fleet", f"SELECT pid FROM pg_stat_activity WHERE {condition}").split()

    def stalled_push(host):
        with daemon_with(watched(host).records) as arguments:
            return zffleet(*arguments, *db, status=1, PGCONNECT_TIMEOUT="1")

    with subprocess.Popen([server.bin / "psql", "-Xq", db[1]], stdin=subprocess.PIPE, text=True,
                          env={}) as holder, ThreadPoolExecutor() as pool:
        print("BEGIN; LOCK zeroflap.observed;", file=holder.stdin, flush=True)
        wait_until(lambda: find("state = 'idle in transaction' AND query LIKE '%LOCK%'"),
                   "it locks")
        frozen = pool.submit(stalled_push, "a")
        wait_until(lambda: frozen.done() or find("wait_event_type = 'Lock'"), "the push waits")
        pid, = map(int, find("wait_event_type = 'Lock'"))
        os.kill(pid, signal.SIGSTOP)
        try:
            assert "PostgreSQL: " in stalled_push("b")
            assert "not answered for 4 s" in frozen.result()
        finally:
            os.kill(pid, signal.SIGCONT)
        wait_until(lambda: not find("application_name = 'zffleet'"), "the server has let both go")
    assert push(watched("a").records) == 3


def test_a_troubled_link_is_read_from_its_pack_if_that_is_small(db, push, ask, server, tmp_path):
    odd, stormy = watched("a", switch="tab\t, line\n, \\N and \\t"), watched("b")
    odd.episode(HOUR, 3, summary="\N{EN DASH}\\")
    stormy.episode(HOUR, 1500)
    links = [odd, stormy, watched("c")]
    (tmp_path / "export").write_text(lines(links))
    push([record for link in links for record in link.records])
    ask("tidy", *db)
    assert server.sql("fleet", """DELETE FROM zeroflap.facts USING zeroflap.packs p,
        zeroflap.links l WHERE facts.link = p.link AND p.link = l.id
        RETURNING host""").split() == ["a"] * 11
    for question in ("report",), ("worst",), ("why", *span(60, 2 * HOUR)):
        assert ask(*question, *db) == ask(*question, tmp_path / "export")
