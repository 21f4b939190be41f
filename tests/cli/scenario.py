# SPDX-License-Identifier: GPL-2.0-or-later
"""Scenarios of zfsim: the records that a daemon would write, and what the engine makes of them."""
import json
from datetime import datetime

from cli.conftest import run_program

START = "2026-03-01T10:00:00Z"


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def rails(settings="optic=dr4", count=8):
    return "".join(f"cable eth{n} sw{n} {settings}\n" for n in range(count))


class Records:
    """Each has one more key, `t`: its time in seconds from the start."""

    def __init__(self, text):
        self.text = text
        self.all = [json.loads(line) for line in text.splitlines()]
        for record in self.all:
            if "time" in record:
                record["t"] = seconds(record["time"]) - seconds(START)

    def of(self, kind, port="eth0"):
        return [record for record in self.all
                if record.get("type") == kind and port in [None, record["port"]]]


def trace(scenario, duration="30min", interval="10s"):
    head = f"seed 1\nstart {START}\nduration {duration}\ninterval {interval}\n"
    return Records(run_program("zfsim", "trace", "-", stdin=head + scenario))


def replay(scenario, *arguments, **timing):
    return Records(run_program("zfctl", "replay", "-", "--json", *arguments,
                               stdin=trace(scenario, **timing).text))
