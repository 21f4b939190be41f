# SPDX-License-Identifier: GPL-2.0-or-later
from fractions import Fraction
from math import comb, exp, prod

import pytest
from pytest import approx
from simulation import HOUR, lines, stamp, watched

POOL = ("plan", "spares", "--channels", 32, "--failure-probability", 0.05, "--correlation", 0.15)


def test_published_times_between_flaps(ask):
    job = ("plan", "mtbf", "--lanes-per-gpu", 128)
    assert round(ask(*job, "--fit", 100, "--gpus", 128)["mtbf_hours"]) == 610
    assert round(ask(*job, "--fit", "10,000", "--gpus", "1,024")["mtbf_hours"], 2) == 0.76


def test_published_spares(ask, zffleet):
    four = ask(*POOL, "--spares", 4)
    assert (round(four["availability"], 3), round(four["ceiling"], 3)) == (0.863, 0.851)
    assert ask(*POOL, "--target", "99%")["spares"] == 23
    assert round(ask(*POOL, "--spares", 32)["ceiling"], 5) == 0.99670
    assert ask(*POOL, "--target", 0.999)["reachable"] is False
    assert "99.9% is out of reach" in zffleet(*POOL, "--target", 0.999)


@pytest.mark.parametrize("p, r", [("0.05", "0"), ("0.3", "0.001"), ("0.01", "0.9"), ("0.9", "0.5")])
def test_availability_against_exact_fractions(ask, p, r):
    chance, step = Fraction(p), Fraction(r) / (1 - Fraction(r))
    exact = sum(comb(25, k) * prod(chance + i * step for i in range(k))
                * prod(1 - chance + i * step for i in range(25 - k)) for k in range(6))
    plan = ask("plan", "spares", "--channels", 20, "--spares", 5, "--failure-probability", p,
               "--correlation", r)
    assert plan["availability"] == approx(float(exact / prod(1 + i * step for i in range(25))))


def test_lost_hours_and_fault_domains(ask):
    plan = ask("plan", "mtbf", "--fit", 1e6, "--gpus", 250, "--lanes-per-gpu", 4,
               "--checkpoint", "1h", "--whole-module", "25%")
    assert plan["mtbf_hours"] == 1
    assert plan["gpu_hours_lost_per_day"] == approx(250 * 24 * (1 - 1 / (exp(1) - 1)))
    assert plan["aborts_per_day"] == approx(
        {"1x800": 24, "4x200_one_domain": 24, "4x200_four_domains": 6})


def test_rates_from_the_fleet(ask):
    links = [watched(f"gpu{host}", number) for host in range(4) for number in range(2)]
    links[0].flap(HOUR, 2 * HOUR)
    links[1].flap(10 * HOUR, 2 * HOUR)
    plan = ask("plan", "mtbf", "--gpus", 8, "--lanes-per-gpu", 4, "-", stdin=lines(links))
    assert plan["mtbf_hours"] == approx(796 / 8 / 2, rel=1e-5)
    plan = ask("plan", "spares", "--channels", 8, "--spares", 1, "-", stdin=lines(links))
    assert (plan["failure_probability"], plan["correlation"]) == (0.25, 1)


def test_the_timeout_that_would_have_ridden_out_the_outages(ask, zffleet):
    """NCCL waits 30.06 s at 20, and twice as long at each step."""
    def advice(*options):
        plan = ask("plan", "timeout", "-", *options, stdin=lines([link]))
        return [plan[key] for key in ["nccl_ib_timeout", "share", "episode_share", "reachable"]]

    link = watched("gpu1")
    link.flap(HOUR, 300, planned=True)
    assert "no outage" in zffleet("plan", "timeout", "-", stdin=lines([link]), status=1)
    for n, length in enumerate([0.2] * 5 + [30, 31, 100, 100]):
        link.flap((n + 2) * HOUR, length)
    assert advice() == [22, 1, 1, True]
    link.add(99 * HOUR, "link-down", timing="edge")
    assert advice() == [22, 0.9, 0.9, False]
    assert advice("--target", "70%") == [21, 0.7, 0.7, True]
    assert advice("--target", "10%") == [20, 0.6, 0.6, True]

    # A storm of short flaps is most of the outages, and only one episode.
    link.episode(50 * HOUR, flaps=190)
    assert advice("--target", "80%") == [22, 0.995, approx(10 / 11), True]
    link.flap(60 * HOUR, since=stamp(59 * HOUR), count=3)
    said = zffleet("plan", "timeout", "-", stdin=lines([link]))
    assert "NCCL_IB_TIMEOUT=22" in said and "99.5% of 200 outages, and 90.9% of 11" in said
    assert "3 more, whose length is not known" in said


@pytest.mark.parametrize("arguments, words", [
    ("plan timeout --gpus 8 -", "does not take --gpus"),
    ("plan mtbf --gpus 8 --lanes-per-gpu 4", "needs --fit"),
    ("plan mtbf --fit nan --gpus 8 --lanes-per-gpu 4", '--fit: "nan" is not a number'),
    ("plan mtbf --fit 1,5 --gpus 8 --lanes-per-gpu 4", '--fit: "1,5" is not a number'),
    ("plan mtbf --channels 3", "does not take --channels"),
    ("plan spares --channels 8 --target 99", "like 0.05 or 5%"),
    ("plan spares --channels 8", "either --spares or --target"),
    ("report", "zfctl export"),
    ("report --format pdf -", "table, csv, json or html"),
    ("why -", "give --since"),
    ("why --since -1h --hosts gpu[3-1] -", "not a list of hosts"),
    ("why --since -1h --hosts gpu[1-2 -", "not a list of hosts"),
    ("why --since -1h --hosts a[1-999]b[1-999] -", "more than 200000 hosts"),
    ("why --since -1h --hosts gpu1;gpu2 -", '";gpu2" is no part of'),
    ("why --since -1h --hosts gpu1 --hosts gpu2 -", "--hosts is given twice"),
    ("plan mtbf --fit 1 --gpus 8 --lanes-per-gpu 4 --restart 5m", "needs --checkpoint"),
    ("why --job 1;ls -", "not the id of a Slurm job"),
])
def test_mistakes_are_named(zffleet, arguments, words):
    assert words in zffleet(*arguments.split(), status=2)
