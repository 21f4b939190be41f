# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon on files that are damaged, disks that are full and clocks that are wrong."""
import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import tarfile
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest
from cli import scenario
from cli.conftest import wait_for

HERE = Path(__file__).resolve().parent
RELEASED_STATE = HERE.parent / "compat/0.1.0/state.tar.gz"
RULES = ("startup_grace = 0s\nring_size = 4MiB\n"
         "[rule:twice]\nwhen = flaps >= 2\nwithin = 1d\naction = drain\n")
PORTS = """
for n in 0 1; do
    ip link add v$n type veth peer name far$n; ip link set far$n up; ip link set v$n up
done
"""
PAGE = 4096
YEAR = 365 * 86400


def rfc3339(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def trouble(daemon):
    return daemon.records("status")[0]["daemon"].get("store_error", "")


def states(daemon):
    return {port["port"]: port["state"] for port in daemon.records("status")[0]["ports"]}


def events(daemon, kind, *arguments):
    return [record for record in daemon.records("events", *arguments) if record["type"] == kind]


def flap(daemon, n=0):
    """Returns the times between which it happened."""
    before, ups = time.time(), len(events(daemon, "link-up", f"v{n}"))
    daemon.ip("set", f"far{n}", "down")
    daemon.ip("set", f"far{n}", "up")
    wait_for(lambda: len(events(daemon, "link-up", f"v{n}")) > ups)
    return before, time.time()


def answer(daemon, since, until, *port):
    return daemon.records("why", *port, "--since", rfc3339(since), "--until",
                          rfc3339(until))[0]["answer"]


def quiet_time(daemon):
    since = time.time()
    daemon.zfctl("status")
    return since, time.time()


def start(start_daemon, prepare=""):
    daemon = start_daemon(ports="v*", settings=RULES, prepare=PORTS + prepare)
    wait_for(lambda: states(daemon) == {"v0": "ok", "v1": "ok"})
    return daemon


def drain(daemon):
    times = flap(daemon)
    flap(daemon)
    daemon.zfctl("check", status=1)
    return times


def assert_drained(daemon):
    wait_for(lambda: states(daemon) == {"v0": "critical", "v1": "ok"})
    daemon.zfctl("check", status=1)


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def test_a_zeroed_page_is_a_gap_that_all_report_and_the_drain_stays(start_daemon):
    daemon = start(start_daemon)
    outage = drain(daemon)
    later = flap(daemon, 1)
    daemon.stop()
    ledger = daemon.state / "ledger.db"
    overwrite(ledger, ledger.read_bytes().index(b'{"type":"link-down"') // PAGE * PAGE, bytes(PAGE))
    daemon.start()

    assert "Recording is incomplete: the ledger was damaged" in daemon.zfctl("status")
    assert "the ledger was damaged" in daemon.zfctl("doctor")
    assert "\nzeroflap_recording_complete 0\n" in daemon.zfctl("metrics")
    assert "damaged" in [gap["why_code"] for gap in events(daemon, "gap", "v0")]
    assert answer(daemon, *outage, "v0") != "no" and answer(daemon, *later, "v1") == "yes"
    assert states(daemon)["v0"] == "critical" != states(daemon)["v1"]


def test_a_blank_memory_is_never_fit(start_daemon):
    daemon = start(start_daemon)
    outage = drain(daemon)
    daemon.stop()
    os.truncate(daemon.state / "ledger.db", 0)
    daemon.start()
    assert_drained(daemon)

    daemon.stop()
    for file in daemon.state.iterdir():
        os.truncate(file, 0)
    for _ in range(2):
        daemon.start()
        assert states(daemon) == {"v0": "unknown", "v1": "unknown"}
        daemon.zfctl("check", status=2)
        assert answer(daemon, *outage) == "unknown"
        daemon.stop()
    daemon.start()
    for port in ["v0", "v1"]:
        daemon.zfctl("restore", port)
    daemon.zfctl("check")


@pytest.mark.parametrize("lose", [Path.unlink, lambda ring: os.truncate(ring, 0)],
                         ids=["deleted", "emptied"])
def test_the_gap_of_a_lost_ring_names_its_host(start_daemon, lose):
    daemon = start(start_daemon)
    wait_for(lambda: {"v0", "v1"} == {record["port"] for record in daemon.records("export")
                                      if record["type"] == "sample"})
    daemon.stop()
    for ring in daemon.state.glob("*.ring"):
        lose(ring)
    daemon.start()
    assert {"deleted", "damaged"} & {gap["why_code"] for gap in events(daemon, "gap", "v0")}
    assert {record.get("host") for record in daemon.records("export")} == {os.uname().nodename}


def test_a_deleted_directory_is_reported_and_made_again(start_daemon):
    daemon = start(start_daemon)
    first = flap(daemon)
    shutil.rmtree(daemon.state)
    wait_for(lambda: "was deleted" in trouble(daemon))
    second = flap(daemon)
    daemon.stop()
    daemon.start()
    assert answer(daemon, *first) == answer(daemon, *second) == "yes"
    assert_drained(daemon)


def in_own_mounts(script):
    """For `prepare`. The state directory is $5."""
    return f"""exec unshare --mount sh -ec '{script}; exec "$@"' sh "$@" """


def assert_all_queries_see(daemon, outage):
    assert trouble(daemon) and answer(daemon, *outage) == "yes"
    incident = daemon.records("incidents", "v0")[-1]
    assert daemon.records("why", incident["id"])[0]["incident"]["id"] == incident["id"]
    assert "link-down" in [event["type"] for event in daemon.records("ticket", "v0")[0]["timeline"]]
    last, = daemon.records("events", "v0", "--last", "1")
    assert last["seq"] >= events(daemon, "link-up", "v0")[-1]["seq"]
    shown, = daemon.records("show", "v0", "--at", rfc3339(time.time()))
    assert shown["state"] == "critical"


def test_on_a_full_disk_every_query_sees_what_waits_and_a_restart_keeps_the_drain(start_daemon,
                                                                                  tmp_path):
    mount = "mkdir -p $5; mount -t tmpfs -o size=4M state $5"
    fill = "cat /dev/zero > $5/filler 2> /dev/null || true"
    daemon = start(start_daemon, in_own_mounts(mount))
    inside = Path(f"/proc/{daemon.process.pid}/root{daemon.state}")
    with contextlib.suppress(OSError):
        (inside / "filler").write_bytes(bytes(4 << 20))
    # The log may have some room left.
    while not trouble(daemon):
        daemon.zfctl("maintenance", "v1", "--for", "1s", "--reason", "filling the log")
    outage = drain(daemon)
    assert_all_queries_see(daemon, outage)

    # As a kill would leave it.
    shutil.copytree(inside, tmp_path / "left", ignore=shutil.ignore_patterns("filler"))
    (inside / "filler").unlink()
    wait_for(lambda: not trouble(daemon))
    assert answer(daemon, *outage) == "yes"
    daemon.stop()

    daemon.prepare = PORTS + in_own_mounts(
        f"{mount}; cp --sparse=always {tmp_path}/left/* $5; {fill}")
    daemon.start()
    assert states(daemon)["v0"] == "critical" and answer(daemon, *outage, "v0") == "unknown"


@pytest.mark.parametrize("disk", ["read-only", "read-only, after a kill", "full from the start"])
def test_every_query_works_without_a_writable_ledger(start_daemon, disk):
    daemon = start(start_daemon)
    earlier = flap(daemon, 1)
    if "kill" in disk:
        daemon.process.kill()
        daemon.process.wait()
    else:
        daemon.stop()
    daemon.prepare = PORTS + in_own_mounts(
        "mount --bind -o ro $5 $5" if "read-only" in disk else
        "mount -t tmpfs -o size=4k state $5; echo > $5/filler")
    daemon.start()
    wait_for(lambda: states(daemon)["v0"] == "ok")
    assert_all_queries_see(daemon, drain(daemon))
    assert answer(daemon, *earlier, "v1") == ("yes" if "read-only" in disk else "unknown")


@pytest.fixture(scope="module")
def shifted_clock(tmp_path_factory):
    library = tmp_path_factory.mktemp("clock") / "shifted_clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "shifted_clock.c"], check=True)
    return library


@pytest.mark.parametrize("years", [10, -50])
@pytest.mark.parametrize("corrected", ["by a step", "at the next start"])
def test_a_wrong_clock_loses_and_denies_nothing(start_daemon, shifted_clock, tmp_path, years,
                                                corrected):
    def shift_by(seconds):
        (tmp_path / "next").write_text(str(seconds))
        (tmp_path / "next").rename(tmp_path / "shift")

    shift_by(0)
    daemon = start(start_daemon, f"export LD_PRELOAD={shifted_clock} CLOCK_SHIFT={tmp_path}/shift "
                                 "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0")
    quiet = quiet_time(daemon)
    outage = drain(daemon)
    wait_for(lambda: time.time() > quiet[1] + 3)
    daemon.stop()
    daemon.config.write_text("[daemon]\nretention = 1d\n" + RULES)
    shift_by(years * YEAR)
    daemon.start()
    assert_drained(daemon)
    misdated = flap(daemon, 1)
    if corrected == "at the next start":
        daemon.stop()
    shift_by(0)
    if corrected == "at the next start":
        daemon.start()
    wait_for(lambda: abs(scenario.seconds(events(daemon, "gap")[-1]["time"]) - time.time()) < 600)
    before = daemon.records("events")

    daemon.stop()
    daemon.start()
    # Each upkeep would drop what it takes for expired.
    (daemon.state / "standing.log").unlink()
    wait_for(lambda: (daemon.state / "standing.log").exists())
    after = daemon.records("events")
    assert after[:len(before)] == before
    assert [record["seq"] for record in after] == sorted({record["seq"] for record in after})
    assert states(daemon)["v0"] == "critical"
    assert answer(daemon, *outage) == "yes" and answer(daemon, *misdated, "v1") == "unknown"
    assert answer(daemon, *quiet) == answer(daemon, *quiet_time(daemon)) == "no"

    other = start_daemon("other", ports="v*", prepare=PORTS)
    other.zfctl("import", "-", stdin=daemon.zfctl("export"))
    assert answer(other, *outage) == "yes"
    flap(other)
    assert events(other, "link-up")[-1]["seq"] > after[-1]["seq"]


def test_the_ticket_of_a_storm_has_both_its_ends_and_counts_the_rest(daemon):
    def record(kind, second, **keys):
        return {"type": kind, "time": rfc3339(began + second), "port": "eth0", **keys}

    began, flaps = int(time.time()) - 7200, 2000
    pages = [{"address": 80, "bank": 0, "page": 0, "offset": 0, "data": "19"}]
    records = [record("snapshot", 0.1, pages=pages),
               record("far-end", 1000.1, module={"serial": "FAR"}, far={"metrics": {}}),
               record("incident", flaps, id="abc", since=rfc3339(began),
                      until=rfc3339(began + flaps - 1))]
    for second in range(flaps):
        records += [record("link-down", second), record("link-up", second + 0.5)]
    daemon.zfctl("import", "-", stdin="".join(json.dumps(each) + "\n" for each in records))

    ticket, = daemon.records("ticket", "abc")
    assert len(ticket["timeline"]) + ticket["events_left_out"] == 2 * flaps + 2
    assert [ticket["timeline"][at]["time"] for at in [0, -1]] == [
        rfc3339(began), rfc3339(began + flaps - 0.5)]
    assert ticket["raw"]["pages"] == pages and ticket["far_module"]["serial"] == "FAR"


def ledger_version(state):
    with contextlib.closing(sqlite3.connect(state / "ledger.db")) as ledger:
        return ledger.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def released(daemon, tmp_path):
    """The daemon, stopped, with the store of release 0.1.0; and all events that it has."""
    daemon.stop()
    daemon.config.write_text("[daemon]\nretention = 3660d\nring_size = 4MiB\n")
    shutil.rmtree(daemon.state)
    with tarfile.open(RELEASED_STATE) as archive:
        archive.extractall(daemon.state)
        archive.extractall(tmp_path / "released")
    with contextlib.closing(sqlite3.connect(tmp_path / "released/ledger.db")) as ledger:
        rows = ledger.execute("SELECT record FROM events ORDER BY seq, rowid").fetchall()
    return daemon, [json.loads(text) for text, in rows]


def test_a_ledger_of_format_1_is_migrated_or_without_room_used_as_it_is(released, tmp_path):
    daemon, stored = released
    daemon.prepare = in_own_mounts(
        f"mount -t tmpfs -o size=8M state $5; cp {tmp_path}/released/* $5;"
        "cat /dev/zero > $5/filler 2> /dev/null || true; truncate -s -100K $5/filler")
    daemon.start()
    assert daemon.records("events")[:len(stored)] == stored and "damaged" not in trouble(daemon)
    assert Path(f"/proc/{daemon.process.pid}/root{daemon.state}/ledger.db").read_bytes()[63] == 1
    daemon.stop()

    daemon.prepare = ""
    daemon.start()
    assert daemon.records("events")[:len(stored)] == stored and not trouble(daemon)
    daemon.stop()
    assert ledger_version(daemon.state) == 2
    assert not list(daemon.state.glob("ledger.db?*"))
    daemon.start()


def damage(path, chance):
    data = path.read_bytes()
    at = next(at for at in (chance.randrange(len(data)) for _ in range(10**6)) if data[at])
    if chance.random() < 0.5:
        overwrite(path, at, bytes([data[at] ^ 1 << chance.randrange(8)]))
    else:
        overwrite(path, at // PAGE * PAGE, chance.choice([bytes, chance.randbytes])(PAGE))


@pytest.mark.parametrize("version", [1, 2])
def test_after_random_damage_each_record_is_intact_or_in_a_reported_gap(released, tmp_path,
                                                                        version):
    def time_of(record, key="time"):
        return scenario.seconds(record[key])

    daemon, stored = released
    daemon.start()
    before = daemon.records("export")
    daemon.stop()
    shutil.copytree(daemon.state, tmp_path / "populated")
    if version == 1:
        shutil.copy(tmp_path / "released/ledger.db", tmp_path / "populated")
        (tmp_path / "populated/standing.log").unlink()
        before = [old for old in before if old in stored or old["type"] in ["sample", "minute"]]

    losses = 0
    for seed in range(int(os.environ.get("SEEDS", 4))):
        chance = random.Random(f"{version} {seed}")
        shutil.rmtree(daemon.state)
        shutil.copytree(tmp_path / "populated", daemon.state)
        for _ in range(3):
            damage(daemon.state / "ledger.db", chance)
        if version == 2:
            damage(chance.choice(sorted(daemon.state.glob("*.ring"))), chance)
        daemon.start()
        after = daemon.records("export")
        gaps = [record for record in after if record.get("why_code") == "damaged"]
        found = {json.dumps(record, sort_keys=True) for record in after if record not in gaps}
        wanted = {json.dumps(record, sort_keys=True): record for record in before}
        # Minutes are made anew from the samples that are left, and the engine goes on.
        for new in map(json.loads, found - wanted.keys()):
            assert new["type"] == "minute" or new["seq"] > stored[-1]["seq"], (seed, new)
        for lost in (wanted[text] for text in wanted.keys() - found):
            assert any(gap["port_id"] == lost["port_id"] and
                       time_of(gap, "since") <= time_of(lost) <= time_of(gap) and
                       (gap["lost"] == "events" or lost["type"] in ["sample", "minute"])
                       for gap in gaps), (seed, lost)
            losses += 1
        assert not gaps or "damaged" in trouble(daemon), seed
        daemon.stop()
    assert losses
    daemon.start()
