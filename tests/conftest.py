# SPDX-License-Identifier: GPL-2.0-or-later
import os
from pathlib import Path

import pytest

MODULES = Path(__file__).resolve().parents[2] / "shared/modules"


@pytest.fixture(scope="session")
def modules():
    """Dumps of real transceivers. They are other projects' data, so they are not in this tree."""
    if not MODULES.is_dir():
        pytest.skip("the real dumps in ../shared/modules are not here")
    return MODULES


@pytest.fixture(scope="session")
def captures(modules):
    """Real output of other tools, likewise."""
    return modules.parent / "captures"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
