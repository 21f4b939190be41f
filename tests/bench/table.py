# SPDX-License-Identifier: GPL-2.0-or-later
"""How the benchmarks print their figures."""
import math


def percentile(values, share):
    """By nearest rank; not a number if there are no values."""
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else math.nan


def number(value):
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(title, columns, rows):
    cells = [[title, *columns]] + [
        [cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    print()
    for label, *values in cells:
        print(label.ljust(widths[0]), *map(str.rjust, values, widths[1:]), sep="  ")


def target(what, value, at_most=math.inf, at_least=-math.inf):
    limit = f"at most {at_most:g}" if at_most < math.inf else f"at least {at_least:g}"
    verdict = "met   " if at_least <= value <= at_most else "MISSED"
    print(f"  {verdict} {what}: {number(value)} ({limit})")
