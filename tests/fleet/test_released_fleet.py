# SPDX-License-Identifier: GPL-2.0-or-later
"""The database and the exports of each release's fleet, in tests/compat, with today's zffleet."""
import json
import sys
from pathlib import Path

import pytest
from postgres import Postgres
from simulation import HOUR, lines, span, watched
from stand_in import daemon_with

COMPAT = Path(__file__).resolve().parents[1] / "compat"
sys.path.insert(0, str(COMPAT))
from compare_builds import differences  # noqa: E402
from survey import WITH_A_DATABASE, fleet_answers, open_store, parse, unpack  # noqa: E402

# These are for people, and may be reworded.
PROSE = ["*.summary", "*.reasons", "*.advice", "*.evidence", "*.why"]
TABLES = {"records": "host, seq, digest, time, type, port, record",
          "windows": "host, incident, samples"}


@pytest.fixture(params=sorted(COMPAT.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def server():
    server = Postgres()
    server.sql("postgres", """CREATE ROLE zeroflap_push; CREATE ROLE zeroflap_read;
                              CREATE ROLE zeroflap_maintain;
                              CREATE ROLE host LOGIN IN ROLE zeroflap_push;
                              CREATE ROLE reader LOGIN IN ROLE zeroflap_read""")
    yield server
    server.remove()


@pytest.fixture(params=["as-it-was", "migrated"])
def restored(request, server, release, ask):
    server.sql("postgres", "DROP DATABASE IF EXISTS fleet; CREATE DATABASE fleet")
    server.sql("fleet", unpack(release, "fleet.sql.xz"))
    if request.param == "migrated":
        before = contents(server)
        ask("init", "--db", server.address("fleet"))
        assert contents(server) == before
    return server


@pytest.fixture
def push(restored, ask):
    return lambda daemon, *arguments: ask("push", "--socket", daemon.socket, *arguments, "--db",
                                          restored.address("fleet", "host"))


def changes(old, new):
    return list(differences(old, new, "", set(), PROSE))


def changed_answers(release, ask, *source):
    questions = [pinned for pinned in fleet_answers(release)
                 if f"zffleet {pinned['arguments'][0]}" not in WITH_A_DATABASE]
    assert questions
    return [(pinned["arguments"], found) for pinned in questions
            if (found := changes(pinned["answer"], ask(*pinned["arguments"], *source)))]


def pinned_answers(release, command):
    return [pinned["answer"] for pinned in fleet_answers(release)
            if pinned["arguments"] == [command]]


def contents(server):
    return {table: set(server.sql("fleet", f"SELECT to_json(r) FROM (SELECT {columns} "
                                           f"FROM zeroflap.{table}) r").splitlines())
            for table, columns in TABLES.items()}


def hosts_with_their_records(release, start_daemon):
    records = parse(unpack(release, "fleet.jsonl.xz"))
    for host in sorted({record["host"] for record in records}):
        daemon = start_daemon(host, prepare=f"hostname {host}")
        daemon.zfctl("import", "-", stdin="".join(
            json.dumps(record) + "\n" for record in records if record["host"] == host))
        yield daemon


def test_its_exports_give_the_same_answers(release, ask, tmp_path):
    (tmp_path / "fleet").write_text(unpack(release, "fleet.jsonl.xz"))
    assert changed_answers(release, ask, tmp_path / "fleet") == []


@pytest.mark.database
def test_its_database_gives_the_same_answers(release, restored, ask):
    assert changed_answers(release, ask, "--db", restored.address("fleet", "reader")) == []
    assert ask("init", "--db", restored.address("fleet"))["created"] is False


@pytest.mark.database
def test_its_hosts_push_again_and_only_what_is_new_is_added(release, restored, push, ask,
                                                            start_daemon):
    before = contents(restored)
    for daemon in hosts_with_their_records(release, start_daemon):
        assert [push(daemon)["added"], push(daemon, "--after", 0)["added"]] == [0, 0]
    assert contents(restored) == before
    assert changed_answers(release, ask, "--db", restored.address("fleet", "reader")) == []

    link = watched(daemon.state.name, 40)
    link.episode(HOUR, 2)
    daemon.zfctl("import", "-", stdin=lines([link]))
    events = [record for record in link.records if record["type"] != "sample"]
    assert push(daemon, "--after", 0)["added"] == len(events)
    after = contents(restored)
    assert [len(after[table] - before[table]) for table in TABLES] == [len(events), 1]
    optic, = ask("optic", link.module["serial"], "--db",
                 restored.address("fleet", "reader"))["optics"]
    assert optic["flaps"] == 2


@pytest.mark.database
def test_a_host_with_its_store_pushes_no_record_twice(release, restored, push, start_daemon):
    daemon = open_store(release, start_daemon(prepare="hostname gpu001"))
    before = contents(restored)["records"]
    push(daemon, "--after", 0)
    last = max(record["seq"] for record in parse(unpack(release, "export.jsonl.xz")))
    after = contents(restored)["records"]
    assert before <= after
    assert [row for row in map(json.loads, after - before) if row["seq"] <= last] == []


@pytest.mark.database
def test_its_database_in_sql_ascii_takes_any_text(release, server, ask):
    """Its "init" accepted one. The name has an en dash."""
    server.sql("postgres", """DROP DATABASE IF EXISTS fleet;
        CREATE DATABASE fleet ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0""")
    server.sql("fleet", unpack(release, "fleet.sql.xz"))
    db = "--db", server.address("fleet")
    for host in "before", "after":
        link = watched(host, switch="leaf\N{EN DASH}1")
        link.episode(HOUR)
        link.add(60, "jobs", jobs=[{"scheduler": "slurm", "id": "1", "name": "\N{EN DASH}"}])
        with daemon_with(link.records) as push:
            assert ask(*push, *db)["added"] == 8
        ask("init", *db)
        fault, = ask("why", "--hosts", host, *span(60, 2 * HOUR), *db)["findings"]
        assert fault["neighbour"]["system"] == link.switch
    assert server.sql("fleet", """SELECT count(*) FROM zeroflap.job_ports
                                  WHERE host IN ('before', 'after')""") == "2"


@pytest.mark.database
@pytest.mark.parametrize("restored", ["as-it-was"], indirect=True)
def test_a_new_database_is_filled_as_the_release_filled_it(release, restored, push, ask,
                                                           start_daemon):
    """Hosts are upgraded one by one, so both releases must give a record the same digest."""
    released = contents(restored)
    restored.sql("postgres", "DROP DATABASE fleet; CREATE DATABASE fleet")
    created = ask("init", "--db", restored.address("fleet"))
    init, = pinned_answers(release, "init")
    assert created["created"] is True and created["schema_version"] >= init["schema_version"]
    pushed = [push(daemon) for daemon in hosts_with_their_records(release, start_daemon)]
    assert changes(pinned_answers(release, "push"), pushed) == []
    assert contents(restored)["records"] == released["records"]
