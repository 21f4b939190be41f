# SPDX-License-Identifier: GPL-2.0-or-later
import json

import pytest
from cli.conftest import run_program, start_daemon  # noqa: F401
from postgres import Postgres


@pytest.fixture(scope="module")
def server():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def zffleet():
    """Gives standard output, or standard error if the expected status is not 0."""
    return lambda *arguments, **keywords: run_program("zffleet", *arguments, **keywords)


@pytest.fixture
def ask(zffleet):
    return lambda *arguments, **keywords: json.loads(zffleet(*arguments, "--json", **keywords))
