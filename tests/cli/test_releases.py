# SPDX-License-Identifier: GPL-2.0-or-later
"""What each release wrote and offered, in tests/compat, must open whole and still be offered."""
import json
import lzma
import re
import sys
from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parents[1] / "compat"
sys.path[:0] = [str(COMPAT), str(COMPAT.parent / "fleet")]
from interfaces import interfaces  # noqa: E402
from survey import WITH_A_DATABASE, keys, open_store, parse, unpack  # noqa: E402


@pytest.fixture(params=sorted(COMPAT.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def exported(release):
    return lzma.decompress((release / "export.jsonl.xz").read_bytes())


@pytest.fixture
def upgraded(release, daemon):
    """Today's daemon, on the release's store and with its configuration."""
    return open_store(release, daemon)


def holds(new, old):
    """A later release may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def assert_whole(daemon, exported):
    found = {}
    for record in daemon.records("export"):
        found.setdefault(record["seq"], []).append(record)
    released = [json.loads(line) for line in exported.splitlines()]
    assert {"port", "sample", "link-down", "link-up", "snapshot", "gap", "command", "outcome",
            "health", "incident", "action", "verification"} <= {old["type"] for old in released}
    for old in released:
        assert any(holds(new, old) for new in found.get(old["seq"], [])), old


def test_its_store_opens_whole(upgraded, exported):
    assert_whole(upgraded, exported)
    assert "damaged" not in upgraded.zfctl("export")
    # These hours of the other port were folded into minutes when they were written.
    minutes = upgraded.zfctl("history", "eth0", "rx_power", "--minutes", "--csv", "--since",
                             "2026-01-01T00:00Z")
    assert len(minutes.splitlines()) > 120


def test_its_export_is_imported_whole(daemon, exported):
    daemon.zfctl("import", "-", stdin=exported)
    assert_whole(daemon, exported)


def test_an_import_skips_all_that_its_store_has(upgraded, exported):
    """The export also has the few records of the daemon that made it, which the store lacks."""
    def identities(records):
        return [(record["seq"], record["type"], record["port"]) for record in records]

    held, offered = set(identities(upgraded.records("export"))), identities(parse(exported))
    known = sum(identity in held for identity in offered)
    result = json.loads(upgraded.zfctl("import", "-", "--json", stdin=exported))
    assert known > 0.9 * len(offered)
    assert (result["skipped"], result["added"]) == (known, len(offered) - known)


def test_its_rare_records_come_back_as_they_went_in(daemon, release):
    rare = unpack(release, "rare-records.jsonl.xz")
    daemon.zfctl("import", "-", stdin=rare)
    assert daemon.records("export") == sorted(parse(rare), key=lambda record: record["seq"])


def test_its_export_replays_under_its_rules(program, release, exported):
    replayed = program("zfctl", "replay", "-", "--json", "--config", release / "zeroflapd.conf",
                       stdin=exported)
    records = [json.loads(line) for line in replayed.splitlines()]
    # It was sure of the fiber, which the light that is lost between two monitors cannot show.
    assert any("fiber" in record["candidates"] and record.get("lanes") == [3]
               for record in records if record["type"] == "incident")
    assert "degrade" in [record["action"] for record in records if record["type"] == "action"]


def test_its_interfaces_are_all_there(program, release, upgraded):
    released = set((release / "interfaces.txt").read_text().splitlines())
    assert released and released - interfaces(program, upgraded.zfctl) == set()


def test_its_json_keys_are_all_there_and_every_command_is_pinned(program, release, start_daemon,
                                                                 tmp_path):
    def commands_in(lines):
        return {line.split(":")[0] for line in lines} | WITH_A_DATABASE

    released = set((release / "keys.txt").read_text().splitlines())
    today = keys(release, start_daemon, tmp_path)
    assert sorted(released - today) == []

    offered = re.findall(r"(?m)^(\w+ [a-z-]+) --json$", (release / "interfaces.txt").read_text())
    assert offered and set(offered) - commands_in(released) == set()
    # Every command takes --json. A new one needs a question in tests/compat/survey.py.
    commands = {f"{name} {command}" for name in ["zfctl", "zffleet"]
                for command in re.findall(r"(?m)^  ([a-z][a-z-]+) ", program(name, "--help"))}
    assert commands - commands_in(today) == set()


def test_the_next_release_will_pin_every_key_of_the_configuration():
    known = re.findall(r'(?m)^\t{ "(\w+)",', (COMPAT.parents[1] / "lib/config/keys.c").read_text())
    used = re.findall(r"(?m)^(\w+) =", (COMPAT / "every-key.conf").read_text())
    assert known and set(known) - set(used) == set()
