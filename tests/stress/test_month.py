# SPDX-License-Identifier: GPL-2.0-or-later
import json
import random
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
CAUSES = ["dirty-connector", "fiber-cut", "laser-damage", "overheating", "firmware-fault"]
# A leak of 4 bytes a sample, or of 5 KiB an incident, would be more than this in two weeks.
SLACK = 256 << 10


def scenario():
    """Every day has flaps, a fault and its repair, and an optic that was never seen before."""
    chance = random.Random(1)
    yield from ["start 2026-03-01T00:00:00Z", "duration 31d1h", "interval 30s",
                "cable eth0 sw0 optic=dr4", "cable eth1 sw1 optic=dr4"]
    for day in range(31):
        yield f"at {day}d2h flap eth0 lane={chance.randint(1, 4)} count=20 every=40s"
        yield f"at {day}d8h fail eth1 cause={chance.choice(CAUSES)}"
        yield f"at {day}d10h repair eth1"
        yield f"at {day}d14h plug eth1 optic=dr4 serial=SPARE{day}"


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("month")
    (tmp_path / "scenario").write_text("\n".join(scenario()) + "\n")
    with subprocess.Popen([BUILD / "zfsim", "trace", tmp_path / "scenario"],
                          stdout=subprocess.PIPE) as trace:
        done = subprocess.run([BUILD / "tests/stress/month", tmp_path / "state"], check=True,
                              stdin=trace.stdout, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    return [json.loads(line) for line in done.stdout.splitlines()]


def growth(days, key):
    return max(day[key] for day in days[-7:]) - max(day[key] for day in days[10:17])


def test_a_month_leaves_the_memory_and_the_descriptors_flat(days):
    assert len(days) == 31 and days[-1]["incidents"] >= 62
    assert not [day for day in days if "trouble" in day]
    assert len({day["descriptors"] for day in days}) == 1
    assert growth(days, "used") <= SLACK
    assert growth(days, "resident") <= SLACK and days[-1]["resident"] >= days[-1]["used"] / 2


def test_fragmentation_stays_within_the_memory_in_use(days):
    """What malloc holds free moves in steps of up to 430 KiB, up and down, on days that differ
    from run to run. So it is bounded, by a figure that is flat, and not compared week by week."""
    in_use = max(day["used"] for day in days)
    assert max(day["taken"] - day["used"] for day in days) <= in_use
