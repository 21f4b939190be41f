# SPDX-License-Identifier: GPL-2.0-or-later
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
sys.path += [str(TOP / "tests/lab"), str(TOP / "tests")]
pytest.register_assert_rewrite("queries", "sandbox")


@pytest.fixture(scope="session")
def packages():
    """What "make deb" built, by name."""
    return {path.name.split("_")[0]: path for path in (TOP / "build/deb").glob("*.deb")}
