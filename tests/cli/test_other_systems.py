# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the lab cannot run, make says what it needs before it installs or builds anything."""
import os
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("system, version, target, needed", [
    ("ubuntu", "22.04", "demo", "Debian 12 or 13"),
    ("rhel", "9.4", "test", "Debian 12 or 13"),
    ("debian", "11", "lab", "Debian 12 or 13"),
    ("debian", "13", "test-slow", "Debian 12"),
])
def test_make_names_the_system_that_it_needs(tmp_path, system, version, target, needed):
    release = tmp_path / "os-release"
    release.write_text(f'ID={system}\nVERSION_ID="{version}"\nPRETTY_NAME="{system} {version}"\n')
    done = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec",
         'mount --bind "$0" /etc/os-release; exec make "$1"', release, target],
        cwd=TOP, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"This needs {needed} on x86-64")
    assert f"Here is {system} {version} on " in done.stderr
