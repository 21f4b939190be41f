# SPDX-License-Identifier: GPL-2.0-or-later
"""What each release wrote and offered, in tests/compat, must open whole and still be offered."""
import json
import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parents[1] / "compat"
sys.path.insert(0, str(COMPAT))
from interfaces import interfaces  # noqa: E402


@pytest.fixture(params=sorted(COMPAT.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def exported(release):
    return lzma.decompress((release / "export.jsonl.xz").read_bytes())


@pytest.fixture
def upgraded(release, daemon):
    """Today's daemon, on the release's store and with its configuration."""
    daemon.stop()
    shutil.rmtree(daemon.state)
    daemon.state.mkdir()
    subprocess.run(["tar", "-C", daemon.state, "--no-same-owner", "-xf", release / "state.tar.gz"],
                   check=True)
    shutil.copy(release / "zeroflapd.conf", daemon.config)
    daemon.start()
    return daemon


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


def test_its_export_replays_under_its_rules(program, release, exported):
    replayed = program("zfctl", "replay", "-", "--json", "--config", release / "zeroflapd.conf",
                       stdin=exported)
    records = [json.loads(line) for line in replayed.splitlines()]
    assert ("fiber", [3]) in [(record["side"], record.get("lanes")) for record in records
                              if record["type"] == "incident"]
    assert "degrade" in [record["action"] for record in records if record["type"] == "action"]


def test_its_interfaces_are_all_there(program, release, upgraded):
    released = set((release / "interfaces.txt").read_text().splitlines())
    assert released and released - interfaces(program, upgraded.zfctl) == set()
