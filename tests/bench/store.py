# SPDX-License-Identifier: GPL-2.0-or-later
"""A day and a month of one port: the room that they take, and how soon a query comes back.

Prometheus gets the same day. Run this in a network namespace, with Prometheus's unpacked package.
"""
import contextlib
import json
import math
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from datetime import datetime, timezone
from pathlib import Path

from table import table, target

BUILD = Path(__file__).resolve().parents[2] / "build"
DAY = 86400
STEPS = 144
RUNS = 21
ADDRESS = "127.0.0.1:9090"


def median_ms(work, runs=RUNS):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def rfc3339(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def trace_command(folder, days, end):
    """Eight lanes at 1 Hz, with a connector that slowly gets dirty."""
    (folder / "scenario").write_text(
        f"start {rfc3339(end - days * DAY)}\nduration {days}d\ncable eth0 sw0 optic=dr8\n"
        f"at {16 * days}h loss eth0 lane=3 db=4 over={7 * days}h\n"
        f"at {24 * days - 1}h flap eth0 lane=3 count=3\n")
    return [BUILD / "zfsim", "trace", folder / "scenario"]


def call(path, method, **parameters):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(json.dumps({"method": f"io.zeroflap.Host.{method}",
                                       "parameters": parameters}).encode() + b"\0")
        answer = b""
        while not answer.endswith(b"\0"):
            answer += connection.recv(1 << 20)
    return json.loads(answer[:-1])["parameters"]


@contextlib.contextmanager
def running(command, ready):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr if ready in line)
            yield
        finally:
            server.terminate()


def ours(folder, days, end):
    state, path = folder / f"state-{days}", folder / "socket"
    with subprocess.Popen(trace_command(folder, days, end), stdout=subprocess.PIPE) as trace:
        tiers = subprocess.run([BUILD / "tests/bench/fill", state], stdin=trace.stdout, check=True,
                               stdout=subprocess.PIPE, text=True).stdout
    print(f"\nAfter {days} day{'s' * (days > 1)}:\n{tiers}", end="")

    def query():
        series = call(path, "Series", port="eth0", metrics=["rx_power_mw"], steps=STEPS,
                      since=rfc3339(end - DAY), until=rfc3339(end))["series"]["rx_power_mw"]
        assert len(series) == 8 and all(series[0]["mean"])

    def plot(seconds):
        subprocess.run([BUILD / "zfctl", "--socket", path, "history", "eth0", "rx_power", "--since",
                        rfc3339(end - seconds), "--until", rfc3339(end)],
                       check=True, stdout=subprocess.DEVNULL)

    start = time.perf_counter()
    with running([BUILD / "zeroflapd", "--config", "/dev/null", "--state-dir", state,
                  "--socket", path, "--port", "none"], "watching"):
        return {"start": 1000 * (time.perf_counter() - start), "query": median_ms(query),
                "bytes": float(re.search(r"samples: .* ([\d.]+) bytes a value", tiers)[1]),
                "plots": [median_ms(lambda: plot(seconds)) if seconds <= days * DAY else math.nan
                          for seconds in [3600, DAY, 30 * DAY]]}


def write_openmetrics(command, path):
    """Returns the number of values. Flags are left out, though our bytes include them."""
    series = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE) as trace:
        for record in map(json.loads, trace.stdout):
            at = int(datetime.fromisoformat(record["time"]).timestamp())
            for name, values in record["metrics"].items() if record["type"] == "sample" else []:
                for lane, value in enumerate(values if isinstance(values, list) else [values]):
                    if value is not None:
                        series.setdefault((name, lane), []).append(f"{value} {at}\n")
    with path.open("w") as out:
        for (name, lane), points in sorted(series.items()):
            label = f'{name}{{port="eth0",lane="{lane + 1}"}} '
            out.write(label + label.join(points))
        out.write("# EOF\n")
    return sum(map(len, series.values()))


def prometheus(root, folder, end):
    """Its day is one compacted block, which is its best case."""
    data, text = folder / "prometheus", folder / "openmetrics"
    values = write_openmetrics(trace_command(folder, 1, end), text)
    subprocess.run([root / "usr/bin/promtool", "tsdb", "create-blocks-from", "openmetrics", "-q",
                    "--max-block-duration=500h", text, data], check=True)
    size = sum(file.stat().st_size for file in data.rglob("*") if file.is_file())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    step = DAY // STEPS

    def query(*expressions):
        for expression in expressions:
            question = urllib.parse.urlencode(
                {"query": expression, "start": end - DAY + step, "end": end, "step": step})
            with direct.open(f"http://{ADDRESS}/api/v1/query_range?{question}") as answer:
                series = json.load(answer)["data"]["result"]
            assert len(series) == 8 and len(series[0]["values"]) == STEPS

    same = [f"{kind}_over_time(rx_power_mw[{step}s])" for kind in ["min", "avg", "max"]]
    with running([root / "usr/bin/prometheus", "--config.file=/dev/null", "--log.level=info",
                  f"--storage.tsdb.path={data}", f"--web.listen-address={ADDRESS}"],
                 "Server is ready"):
        return size / values, [median_ms(lambda: query(*expressions))
                               for expressions in [same, same[1:2], ["rx_power_mw"]]]


def main(root, folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    end = int(time.time()) // 3600 * 3600
    day, month = ours(folder, 1, end), ours(folder, 31, end)
    size, (same, mean, picked) = prometheus(root, folder, end)

    table(f"Rx power over 24 hours: 8 lanes, {STEPS} steps", ["ms", "bytes a value"],
          [["zeroflapd: minimum, mean and maximum", day["query"], day["bytes"]],
           ["Prometheus: the same", same, size], ["Prometheus: the mean alone", mean, ""],
           ["Prometheus: one sample a step", picked, ""]])
    target("bytes over Prometheus's", day["bytes"] / size, 1)
    target("time over Prometheus's, for the same answer", day["query"] / same, 1)
    table("ms, with a history of", ["start", "24 h query", "zfctl history: 1 h", "24 h", "30 d"],
          [[label, of["start"], of["query"], *of["plots"]]
           for label, of in [("a day", day), ("a month", month)]])
    target("a month's plot over a day's", month["plots"][2] / month["plots"][1], 30)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        main(Path(sys.argv[1]), Path(scratch))
