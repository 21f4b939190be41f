# SPDX-License-Identifier: GPL-2.0-or-later
"""tests/compat/compare_builds.py, on the smallest corpus."""
import subprocess
import sys
from pathlib import Path

import pytest
from cli.conftest import PROGRAMS

SCRIPT = Path(__file__).resolve().parents[1] / "compat/compare_builds.py"


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpus")

    def run(build, *options):
        done = subprocess.run([sys.executable, "-B", SCRIPT, PROGRAMS, build, "--hosts", "1",
                               "--corpus", corpus, *options], stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout
    return run


def test_a_build_agrees_with_itself(compare):
    status, said = compare(PROGRAMS, "--strict")
    assert status == 0 and said.startswith("0 of 4 cases differ")


@pytest.mark.parametrize("edit, status, words", [
    ('s/"state":"ok"/"state":"fine"/', 1, "first differ in health.state"),
    ('s/"state":"ok",//', 1, 'new: "(absent)"'),
    ('/"type":"health"/d', 1, "health became"),
    ('s/"state":"ok"/&,"code":1/', 0, "only the new build has: health.code")])
def test_each_kind_of_difference_is_named(compare, tmp_path, edit, status, words):
    (tmp_path / "zfctl").write_text(f"#!/bin/sh\n'{PROGRAMS}/zfctl' \"$@\" | sed '{edit}'\n")
    (tmp_path / "zfctl").chmod(0o755)
    found, said = compare(tmp_path, "--case", "replay/gpu000")
    assert found == status and words in said
