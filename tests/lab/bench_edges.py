# SPDX-License-Identifier: GPL-2.0-or-later
"""make bench-edges: 10,000 edges a second over 64 ports for 30 s, with the daemon's buffer size."""
import os

from stress_module import load_both, storm


def test_no_edge_is_lost(rig, series):
    load_both(rig)
    result = storm(rig, "64 300000 10000 4096")
    print(f"\nLinux {series}, host load {os.getloadavg()[0]:.1f}: {result['injected']} edges in "
          f"{result['seconds']} s ({result['injected'] / result['seconds']:.0f} a second): "
          f"{result['timed']} timed, {result['inferred']} inferred, {result['lost']} lost, "
          f"{result['overruns']} overruns")
    assert result["lost"] == 0
