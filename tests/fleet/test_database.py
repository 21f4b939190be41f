# SPDX-License-Identifier: GPL-2.0-or-later
"""Real daemons, each with a host name and a network namespace of its own, and a real server."""
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulation
import verdict_cases
from postgres import wait_until
from simulation import DAY, HOUR, lines, span, stamp, watched

pytestmark = pytest.mark.database
# Makes each push look like one of release 0.1.0. That had fewer kinds and flags and no traits, and
# knew of a loss only by its minute.
AS_THE_FIRST_RELEASE = """
    ALTER FUNCTION zeroflap.append RENAME TO append_now;
    CREATE FUNCTION zeroflap.append(text, bigint, bigint, bigint, jsonb, jsonb) RETURNS bigint
    LANGUAGE sql SECURITY DEFINER AS $$ SELECT zeroflap.append_now($1, $2, $3, $4,
        (SELECT coalesce(jsonb_agg(CASE WHEN kind IN (1, 16) THEN e #- '{texts,7}' ELSE e END ||
            jsonb_build_object('kind', CASE WHEN kind > 11 THEN 0 ELSE kind END, 'flags', CASE
                WHEN e#>>'{record,lost}' = 'minutes' THEN 512 ELSE flags & 2047 END)), '[]')
         FROM jsonb_array_elements($5) e, jsonb_to_record(e) AS f(kind int, flags int)),
        (SELECT coalesce(jsonb_agg(s), '[]') FROM jsonb_array_elements($6) s
         WHERE s->>'boot_id' NOT LIKE 'loss %')) $$"""


@pytest.fixture
def start_host(start_daemon):
    def start(name, links=(), wired=False):
        """With `wired`, the daemon watches one end of a veth pair."""
        host = start_daemon(name, "near" if wired else "none", prepare=f"""
            hostname {name}; ip link add near up type veth peer name far; ip link set far up""")
        if links:
            host.zfctl("import", "-", stdin=lines(links))
        return host

    return start


def events(host):
    return [record for record in host.records("export")
            if record["type"] not in ("sample", "minute")]


def cut(host):
    wait_until(lambda: '"link":"up"' in host.zfctl("status", "--json"), "the link is up")
    host.ip("set", "far", "down")
    wait_until(lambda: '"link-down"' in host.zfctl("events", "--json"), "the down is stored")


@pytest.fixture
def sql(server, ask):
    server.sql("postgres", "DROP DATABASE IF EXISTS fleet; CREATE DATABASE fleet")
    assert ask("init", "--db", server.address("fleet"))["created"]
    server.sql("fleet", """DROP ROLE IF EXISTS host, reader;
                           CREATE ROLE host LOGIN IN ROLE zeroflap_push;
                           CREATE ROLE reader LOGIN IN ROLE zeroflap_read""")
    return lambda text, **keywords: server.sql("fleet", text, **keywords)


@pytest.fixture
def push(server, sql, zffleet):
    def run(host, *arguments, status=0):
        text = zffleet("push", "--json", "--socket", host.socket, "--db",
                       server.address("fleet", "host"), *arguments, status=status)
        return text if status else json.loads(text)
    return run


def canonical(records):
    return sorted(json.dumps(record, sort_keys=True) for record in records)


def stored(sql):
    return canonical(map(json.loads, sql("SELECT record FROM zeroflap.records").splitlines()))


def stormy(host, flaps):
    link = watched(host)
    link.episode(HOUR, flaps)
    return link


def test_every_record_once_although_the_server_is_killed(server, sql, push, start_host, ask):
    hosts = [start_host(name, [stormy(name, 700)], wired=True) for name in ("gpu1", "gpu2")]
    cut(hosts[0])
    # Hold each host in the middle of its second batch.
    sql(f"""CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
            CREATE TRIGGER hold BEFORE INSERT ON zeroflap.records FOR EACH ROW
            WHEN (NEW.time > '{stamp(HOUR + 2000)}') EXECUTE FUNCTION public.hold()""")
    with ThreadPoolExecutor() as pool:
        pushes = [pool.submit(push, host, status=1) for host in hosts]
        try:
            wait_until(lambda: any(pushed.done() for pushed in pushes) or sql(
                "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "2",
                "both pushes are held")
        finally:
            server.kill()
    try:
        assert all("PostgreSQL: " in pushed.result() for pushed in pushes)
        assert "PostgreSQL: connection" in push(hosts[0], status=1)
    finally:
        server.start()
    assert len(stored(sql)) == 1000
    sql("DROP TRIGGER hold ON zeroflap.records")

    def caught_up():
        with ThreadPoolExecutor() as pool:
            list(pool.map(push, hosts * 2))
        return stored(sql) == canonical(events(hosts[0]) + events(hosts[1]))
    wait_until(caught_up, "the database has what the daemons have")
    assert sql("SELECT count(*) = count(DISTINCT (link, seq, kind)) FROM zeroflap.facts") == "t"
    reader = ("--db", server.address("fleet", "reader"))
    assert ask("report", *span(0, DAY), *reader)["flaps"] == 1400
    fault, = ask("why", "--since", "-1h", *reader)["findings"]
    assert (fault["host"], fault["port"], fault["still_down"]) == ("gpu1", "near", True)


def test_a_reimaged_host_loses_nothing_even_with_its_clock_behind(sql, push, start_host):
    old, new = watched("gpu1"), watched("gpu1", 1)
    old.flap(50 * HOUR)
    host = start_host("gpu1", [old])
    before = events(host)
    assert [push(host)["added"], push(host)["added"], push(host, "--after", 0)["added"]] == [
        len(before), 0, 0]
    host.stop()
    shutil.rmtree(host.state)
    host.start()
    host.zfctl("import", "-", stdin=lines([new]))
    push(host)
    assert stored(sql) == canonical(before + events(host))


def test_files_and_the_database_agree(server, sql, push, start_host, zffleet, tmp_path):
    links = simulation.fleet(4, seed=2, reboots=2)
    for link in links[::8]:
        link.flap(DAY + 1, 100)
    links[1].module = links[1].module | {"part": "it's \\ \"odd\"\t\N{MICRO SIGN}"}
    for day in range(10, 21):
        links[1].episode(day * DAY, 4, verdict=simulation.VERDICTS[1])
    links[1].swap(21 * DAY, "moved")
    links[2].add(22 * DAY, "command", command="maintenance", since=stamp(DAY), until=stamp(2 * DAY))
    links[2].flap(1.5 * DAY)
    links[3].episode(25 * DAY, verdict=simulation.VERDICTS[1])
    links[4].case(26 * DAY, {"dirty-connector": 0.5, "receiver": 0.5}, [("clean", "cured", 0.4)])
    for second in range(-700, 300, 10):
        links[1].sample(20 * DAY + second)
        links[9].sample(20 * DAY + second, lost=int(second > 100))
    for link in links[1], links[9]:
        link.records = [record for record in link.records if record["time"] != stamp(30 * DAY)]
        link.sample(30 * DAY - 17, 1)
    for first in range(0, 32, 8):
        host = start_host(links[first].host, links[first:first + 8])
        push(host)
        (tmp_path / host.state.name).write_text(host.zfctl("export"))
    zffleet("tidy", "--db", server.address("fleet"))

    for expected, *query in [
            ('"kind":"switch"', "why", *span(0, 30 * DAY)),
            ('"kind":"loss"', "why", "--hosts", "gpu000[2-5],o'x", *span(19 * DAY, 21 * DAY)),
            ('"links":8,', "why", "--hosts", "gpu0001.example.org", *span(60, DAY)),
            ('"swaps":1', "report"), ('"spares":[{', "worst", "--spares", 2),
            ('"first_steps_cured":1', "report"), ('"repairs":1', "learn"),
            ('"fault":"optic"', "optic", "S-gpu0001-1"),
            ('"measured":true', "plan", "mtbf", "--gpus", 8, "--lanes-per-gpu", 4)]:
        answer = zffleet(*query, "--json", *tmp_path.iterdir())
        assert expected in answer
        assert zffleet(*query, "--json", "--db", server.address("fleet", "reader")) == answer

    window = sql(f"SELECT samples FROM zeroflap.windows WHERE incident = '1{20 * DAY}gpu0001'")
    assert [json.loads(line)["time"] for line in window.splitlines()] == [
        stamp(20 * DAY + second) for second in range(-600, 131, 10)]


def test_no_wrong_no_even_from_the_facts_of_the_first_release(server, sql, push, start_host, ask):
    host = start_host("gpu1", verdict_cases.links())
    push(host)

    def answers():
        ask("tidy", "--db", server.address("fleet"))
        return verdict_cases.fleet_answers(ask("why", *span(*verdict_cases.QUESTION), "--db",
                                               server.address("fleet", "reader")))
    assert answers() == verdict_cases.EXPECTED

    sql(f"""TRUNCATE zeroflap.records, zeroflap.facts, zeroflap.losses;
            {AS_THE_FIRST_RELEASE}""")
    push(host, "--after", 0)
    assert answers() == verdict_cases.EXPECTED | {
        "loss-in-minute-of-bounce": "unknown", "loss-with-bounce": "unknown",
        "reset-and-regrown": "no", "loss-around-the-span": "no"}


def test_what_the_first_release_leaves_out_is_taken_from_its_records(server, sql, push, start_host,
                                                                     ask):
    link = watched("gpu1")
    link.add(60, "port", change="mode", link="up", speed_mbps=400000, lane_count=4, rdma="mlx5_3")
    link.baseline(600, tx_dbm=1.2)
    sql(AS_THE_FIRST_RELEASE)
    push(start_host("gpu1", [link]))
    ask("tidy", "--db", server.address("fleet"))
    assert sql("SELECT traits FROM zeroflap.descriptions") == "400000 4 0 0 0 0 mlx5_3"
    assert sql("SELECT levels FROM zeroflap.installations") == "{0,12,NULL,-183}"
    # It refuses any other version.
    assert sql("SELECT max(version) FROM zeroflap.version", user="host") == "1"


def test_a_host_can_only_append(server, sql, zffleet):
    for table in "records", "facts", "windows", "observed", "links", "cursors", "jobs", "losses":
        for statement in "SELECT FROM", "DELETE FROM", "TRUNCATE":
            assert "permission denied" in sql(f"{statement} zeroflap.{table}", user="host",
                                              check=False)
    assert "permission denied" in sql("SELECT zeroflap.append_window('', '', '')", user="reader",
                                      check=False)
    assert "zeroflap_read" in zffleet("report", "--db", server.address("fleet", "host"), status=1)


def test_the_schema_has_a_version(server, sql, zffleet):
    assert "zffleet init" in zffleet("report", "--db", server.address("postgres"), status=1)
    assert "already" in zffleet("init", ZEROFLAP_DB=server.address("fleet"))
    sql("UPDATE zeroflap.version SET schema = 3")
    assert "upgrade zffleet" in zffleet("report", "--db", server.address("fleet"), status=1)
