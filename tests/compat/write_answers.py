# SPDX-License-Identifier: GPL-2.0-or-later
"""Adds a fleet's database and the keys of every command to the folder that write.py has made.

Usage: write_answers.py BUILD_DIR. It needs no guest, and never replaces a file.
"""
import json
import lzma
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import compare_builds
import corpus
import fleet_story
import simulation
from cli import conftest as harness
from interfaces import shape
from postgres import Postgres
from survey import keys, parse, unpack

HERE = Path(__file__).resolve().parent
# A key that is missing from one of so many surveys depends on timing, and is not pinned.
SURVEYS = 5
RANDOM_HOSTS = 150
# A push takes an incident's window only once it is over, which is at most so many seconds later.
WINDOW_LONGEST = 600


def save(path, text):
    with open(path, "xb") as file:
        file.write(lzma.compress(text.encode()) if path.suffix == ".xz" else text.encode())


def as_lines(objects):
    return "".join(json.dumps(item, separators=(",", ":")) + "\n" for item in objects)


def rare_records(scratch):
    """From random histories, the first event with each key and with each coded value."""
    programs = compare_builds.programs_of(harness.PROGRAMS, scratch)
    seen = set()
    for number in range(RANDOM_HOSTS):
        list(corpus.write_host(scratch, programs, number))
        for record in parse((scratch / f"gpu{number:03}.jsonl").read_text()):
            made_up = record["type"] == "weather" or "later_key" in record or (
                record.get("command") == "dance")
            traits = shape(record, record["type"]) | {
                (record["type"], key, record.get(key))
                for key in ["change", "timing", "lost", "command", "action", "result", "side",
                            "by"]}
            if record["type"] != "sample" and not made_up and traits - seen:
                seen |= traits
                yield record


def write_fleet(folder, start_daemon, server):
    # The hours of steady samples of eth0 would only make the files large.
    exported = [record for record in parse(unpack(folder, "export.jsonl.xz"))
                if (record["port"], record["type"]) != ("eth0", "sample")]
    end = datetime.fromisoformat(exported[-1]["time"].replace("Z", "+00:00")).timestamp()
    start = int(end) - simulation.START - 30 * simulation.DAY - 600
    answers, exports = [], []
    time.sleep(max(0, end + WINDOW_LONGEST - time.time()))

    def ask(*arguments, more=()):
        answer = harness.run_program("zffleet", *arguments, *more, "--json", "--db",
                                     server.address("fleet"))
        answers.append({"arguments": arguments, "answer": json.loads(answer)})

    server.sql("postgres", "CREATE DATABASE fleet")
    ask("init")
    for host, records in {"gpu001": as_lines(exported), **fleet_story.records(start)}.items():
        daemon = start_daemon(host, prepare=f"hostname {host}")
        daemon.zfctl("import", "-", stdin=records)
        ask("push", more=["--socket", daemon.socket])
        exports.append(daemon.zfctl("export"))
    ask("tidy")
    for question in fleet_story.questions(start):
        ask(*question)

    dump = subprocess.run([server.bin / "pg_dump", "--no-owner", server.address("fleet")], env={},
                          check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    # Older versions of psql do not know these two commands.
    save(folder / "fleet.sql.xz", re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump))
    save(folder / "fleet.jsonl.xz", "".join(exports))
    save(folder / "fleet-answers.jsonl.xz", as_lines(answers))


def main():
    harness.PROGRAMS = Path(sys.argv[1]).resolve()
    folder = HERE / harness.run_program("zeroflapd", "--version").split()[1]
    with ExitStack() as stack:
        def scratch():
            return Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start_daemon(state, ports="none", settings="", prepare=""):
            daemon = harness.Daemon(scratch(), state, ports, settings, prepare)
            stack.callback(daemon.stop)
            return daemon

        save(folder / "rare-records.jsonl.xz", as_lines(rare_records(scratch())))
        server = Postgres()
        stack.callback(server.remove)
        write_fleet(folder, start_daemon, server)
        lines = set.intersection(*(keys(folder, start_daemon, scratch()) for _ in range(SURVEYS)))
        save(folder / "keys.txt", "".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
