# SPDX-License-Identifier: GPL-2.0-or-later
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
sys.path.append(str(TOP / "tests/lab"))
pytest.register_assert_rewrite("sandbox")


@pytest.fixture(scope="session")
def packages():
    """What "make deb" built, by name."""
    return {path.name.split("_")[0]: path for path in (TOP / "build/deb").glob("*.deb")}
