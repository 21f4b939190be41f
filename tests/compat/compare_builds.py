#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-or-later
"""Run two builds on a seeded corpus, and show where their answers differ.

Each build folder needs zfctl, zffleet and lib.a, and must be inside its source tree. The old one
needs zfsim too. $CC and $CFLAGS are used to link engine_driver.c with each lib.a.
"""
import argparse
import fcntl
import fnmatch
import hashlib
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus

HERE = Path(__file__).resolve().parent
ABSENT = "(absent)"


def programs_of(build, scratch, with_driver=True):
    programs = {name: build / name for name in ["zfctl", "zffleet", "zfsim"]}
    if with_driver:
        tree = next(folder for folder in build.parents if (folder / "lib/engine").is_dir())
        library = (build / "lib.a").read_bytes()
        needs = {b"yajl_": "-lyajl", b"__asan_": "-fsanitize=address,undefined",
                 b"__gcov_": "--coverage"}
        programs["engine_driver"] = Path(tempfile.mkdtemp(dir=scratch)) / "engine_driver"
        subprocess.run([os.environ.get("CC", "cc"), "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-g",
                        *shlex.split(os.environ.get("CFLAGS", "")), f"-I{tree}/lib",
                        HERE / "engine_driver.c", build / "lib.a", "-ljansson", "-linih", "-lm",
                        *(flag for symbol, flag in needs.items() if symbol in library),
                        "-o", programs["engine_driver"]], check=True)
    return programs


def run(case, programs, folder):
    """The output, with a last line for the exit status. Messages are for people, and may change."""
    with open(folder / (case.stdin or os.devnull), "rb") as stdin:
        try:
            done = subprocess.run([programs[case.command[0]], *case.command[1:]], cwd=folder,
                                  stdin=stdin, capture_output=True, timeout=60,
                                  env=os.environ | {"TZ": "UTC"})
        except subprocess.TimeoutExpired:
            return b'{"type":"x-exit","status":"timed out"}\n'
    return done.stdout + b'{"type":"x-exit","status":%d}\n' % done.returncode


def prepare(cache, old_build, hosts, scratch):
    """The folder of the corpus and its cases. It is made anew when anything it rests on changes."""
    digest = hashlib.sha256(str(hosts).encode())
    for path in [*(HERE / name for name in ["corpus.py", "histories.py", "engine_driver.c"]),
                 *(old_build / name for name in ["zfctl", "zffleet", "zfsim"])]:
        digest.update(path.read_bytes())
    folder = cache / digest.hexdigest()[:12]
    cache.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "cases.json").exists():
            print(f"Writing the corpus into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            programs = programs_of(old_build, scratch)
            cases = corpus.write(folder, programs, hosts)
            for case in cases:
                (folder / case.name).parent.mkdir(exist_ok=True)
                (folder / case.name).write_bytes(run(case, programs, folder))
            (folder / "cases.json").write_text(json.dumps(cases))
    return folder, [corpus.Case(*case) for case in json.loads((folder / "cases.json").read_text())]


def differences(old, new, path, added, ignored=()):
    """Yields (path, old value, new value). Keys that only `new` has go into the set `added`."""
    if any(fnmatch.fnmatchcase(path.replace("[]", ""), pattern) for pattern in ignored):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        added.update(f"{path}.{key}" for key in new.keys() - old.keys())
        for key, value in old.items():
            yield from differences(value, new.get(key, ABSENT), f"{path}.{key}", added, ignored)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for before, after in zip(old, new):
            yield from differences(before, after, f"{path}[]", added, ignored)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def parse(line):
    try:
        return json.loads(line) if line else {"type": "x-nothing"}
    except ValueError:
        return {"type": "x-not-json", "text": line.decode(errors="replace")}


def first_difference(case, old_output, new_output, added, ignored):
    """The number of the line, its old and new object, and their differences; or None."""
    lines = itertools.zip_longest(old_output.splitlines(), new_output.splitlines())
    for number, (old_line, new_line) in enumerate(lines, 1):
        if old_line == new_line:
            continue
        old, new = parse(old_line), parse(new_line)
        kind = old.get("type", case.command[1])
        if old.get("type") != new.get("type"):
            return number, old, new, [(f"{kind} became {new.get('type')}", old, new)]
        if found := list(differences(old, new, kind, added, ignored)):
            return number, old, new, found
    return None


def brief(value):
    if isinstance(value, dict):
        value = {key: item for key, item in value.items()
                 if key not in ("host", "port_id", "boot_id", "boot_us", "seq", "neighbour")}
    text = json.dumps(value)
    return text if len(text) < 360 else text[:360] + "..."


def show(case, number, old, found):
    print(f"{case.name}, line {number}: {old.get('time', '')} {old.get('port', '')}")
    print(f"  $ {shlex.join(case.command)}{' <' + case.stdin if case.stdin else ''}")
    for path, before, after in found[:4]:
        print(f"  {path}\n    old: {brief(before)}\n    new: {brief(after)}")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, metavar="OLD_BUILD_DIR")
    parser.add_argument("new", type=Path, metavar="NEW_BUILD_DIR")
    parser.add_argument("--corpus", type=Path, metavar="DIR",
                        help="keep the corpus and the old build's answers here, for the next run")
    parser.add_argument("--only", choices=["replay", "fleet", "restart"], action="append")
    parser.add_argument("--case", default="*", metavar="PATTERN", help="such as '*/gpu017*'")
    parser.add_argument("--ignore", action="append", default=[], metavar="PATTERN",
                        help="a key that is meant to differ, such as incident.summary")
    parser.add_argument("--strict", action="store_true", help="fail on added keys too")
    parser.add_argument("--show", type=int, default=8, metavar="N", help="cases to show in detail")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="write both outputs of each case that differs here")
    parser.add_argument("--hosts", type=int, default=240, metavar="N", help="random histories")
    parser.add_argument("--jobs", type=int, default=1, metavar="N")
    return parser.parse_args()


def compare(options, scratch):
    folder, cases = prepare((options.corpus or scratch).resolve(), options.old.resolve(),
                            options.hosts, scratch)
    cases = [case for case in cases if fnmatch.fnmatchcase(case.name, options.case)
             and (not options.only or case.name.split("/")[0] in options.only)]
    if not cases:
        sys.exit("No case matches.")
    programs = programs_of(options.new.resolve(), scratch, any(case.stdin for case in cases))
    added, kinds, examples = set(), Counter(), {}
    with ThreadPoolExecutor(options.jobs) as pool:
        for case, new in zip(cases, pool.map(lambda case: run(case, programs, folder), cases)):
            old = (folder / case.name).read_bytes()
            if not (first := first_difference(case, old, new, added, options.ignore)):
                continue
            number, record, _, found = first
            kind = ", ".join(sorted({path for path, _, _ in found})[:4])
            kinds[kind] += 1
            examples.setdefault(kind, []).append(case.name)
            if kinds[kind] == 1 and len(kinds) <= options.show:
                show(case, number, record, found)
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                for age, output in [("old", old), ("new", new)]:
                    (options.keep / f"{case.name.replace('/', '-')}.{age}").write_bytes(output)

    if added:
        print("Keys that only the new build has:", ", ".join(sorted(added)))
    for kind, count in kinds.most_common():
        print(f"{count:5} first differ in {kind}: {' '.join(examples[kind][:3])}")
    print(f"{sum(kinds.values())} of {len(cases)} cases differ. Their input is in {folder}.")
    return bool(kinds or (options.strict and added))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(int(compare(arguments(), Path(temporary))))
