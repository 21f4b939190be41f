# SPDX-License-Identifier: GPL-2.0-or-later
"""How long zffleet's queries take on 30 days of 10,000 and of 100,000 links. 2,000 simulated links
are pushed, from a stand-in for their daemons, and then copied within the database."""
import json
import os
import resource
import socket
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fleet"))
import simulation  # noqa: E402
from postgres import Postgres  # noqa: E402

ZFFLEET = Path(__file__).resolve().parents[2] / "build/zffleet"
HOSTS = 250
RUNS = 3
COPY = """
    INSERT INTO zeroflap.links OVERRIDING SYSTEM VALUE
    SELECT id + 10000 * copy, 'c' || copy || host, port_id
    FROM generate_series({first}, {last}) copy, zeroflap.links WHERE id < 10000;
    INSERT INTO zeroflap.observed SELECT link + 10000 * copy, boot_id, since, until
    FROM generate_series({first}, {last}) copy, zeroflap.observed WHERE link < 10000;
    INSERT INTO zeroflap.facts (seq, time, earlier, count, link, kind, flags, member, name, vendor,
                                part, serial, firmware, switch, switch_port, detail)
    SELECT seq, time, earlier, count, link + 10000 * copy, kind, flags, member, name, vendor, part,
           copy || serial, firmware, copy || switch, copy || switch_port,
           replace(detail, 'gpu', 'c' || copy || 'gpu')
    FROM generate_series({first}, {last}) copy, zeroflap.facts WHERE link < 10000 ORDER BY seq;
    VACUUM ANALYZE"""


def serve(listener, records):
    """Answers one push. Its samples come with the events, which is all the same to it."""
    connection = listener.accept()[0]
    pending = b""
    while data := connection.recv(65536):
        *calls, pending = (pending + data).split(b"\0")
        for call in map(json.loads, calls):
            asked = call.get("parameters", {})
            after = asked.get("after", 0)
            page = records[after:after + 500] if asked.get("kinds") == ["events"] else []
            reply = {"records": page, "cursor": after + len(page), "more": bool(page),
                     "daemon": {"host": records[0]["host"], "time": simulation.stamp(0)}}
            connection.sendall(json.dumps({"parameters": reply}).encode() + b"\0")


def push_all(server, links):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(server.folder / "daemon"))
        listener.listen()
        for first in range(0, len(links), 80):
            records = list(map(json.loads, simulation.lines(links[first:first + 80]).splitlines()))
            threading.Thread(target=serve, args=(listener, records), daemon=True).start()
            run("push", "--socket", listener.getsockname(), "--db", server.address("postgres"))


def run(*arguments):
    return subprocess.run([ZFFLEET, *arguments], check=True, stdout=subprocess.PIPE).stdout


def cpu_seconds(server):
    """Of zffleet, and of the server's processes that have ended."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return sum(os.times()[2:4]), (int(fields[15]) + int(fields[16])) / os.sysconf("SC_CLK_TCK")


def measure(server, name, *arguments, expect):
    seconds = []
    before = cpu_seconds(server)
    for _ in range(RUNS):
        start = time.monotonic()
        output = run(*arguments)
        seconds.append(time.monotonic() - start)
        assert expect.encode() in output, output
    own, served = ((end - start) / RUNS for start, end in zip(before, cpu_seconds(server)))
    print(f"  {name:16} {statistics.median(seconds):6.2f} s; CPU {own:5.2f} s, and {served:5.2f} s "
          f"in the server; load {os.getloadavg()[0]:.1f}", flush=True)


def measure_all(server):
    source = ("--db", server.address("postgres"))
    why = ("why", *simulation.span(simulation.CULPRIT_TIME - 300, simulation.CULPRIT_TIME + 300),
           *source)
    links, facts, size = server.sql("postgres", """
        SELECT (SELECT count(*) FROM zeroflap.links), count(*),
               pg_total_relation_size('zeroflap.facts')
               + pg_total_relation_size('zeroflap.observed') FROM zeroflap.facts""").split("|")
    print(f"{int(links):,} links, {int(facts):,} facts in {int(size) / 1e6:.0f} MB")
    measure(server, "why, 512 hosts", *why, "--hosts", "c[1-2]gpu[0001-0250],gpu[0001-0012]",
            expect="c1gpu0041 eth5")
    measure(server, "why, all hosts", *why, expect="gpu0041 eth5")
    measure(server, "report", "report", *source, expect=f"{simulation.BAD_FIRMWARE} (worse)")
    measure(server, "worst", "worst", *source, expect="gpu0041")
    print(f"  memory: at most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MiB")


def main():
    links = simulation.fleet(HOSTS, seed=1, planted=True, reboots=2)
    server = Postgres()
    try:
        run("init", "--db", server.address("postgres"))
        start = time.monotonic()
        push_all(server, links)
        seconds = time.monotonic() - start
        count, size = server.sql("postgres", "SELECT count(*), pg_total_relation_size("
                                 "'zeroflap.records') FROM zeroflap.records").split("|")
        print(f"Pushed {int(count):,} records in {seconds:.1f} s; "
              f"they take {int(size) / 1e6:.0f} MB")
        export = server.folder / "export.jsonl"
        export.write_text(simulation.lines(links))
        print(f"{len(links):,} links in a file of {export.stat().st_size / 1e6:.0f} MB")
        measure(server, "report", "report", export,
                expect=f"{simulation.BAD_FIRMWARE} (worse)")
        for first, last in (1, 4), (5, 49):
            server.sql("postgres", COPY.format(first=first, last=last))
            measure_all(server)
    finally:
        server.remove()


if __name__ == "__main__":
    main()
