# SPDX-License-Identifier: GPL-2.0-or-later
"""scripts/check-cycles.sh, on small trees. A tree maps each file to the files that it calls."""
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-cycles.sh"


def build(root, tree):
    """Each file defines a function of its own name."""
    for name, callees in tree.items():
        source, target = root / f"{name}.c", root / "obj" / f"{name}.o"
        for path in source, target:
            path.parent.mkdir(parents=True, exist_ok=True)
        source.write_text("".join(f"void {callee}(void);\n" for callee in callees)
                          + f"void {source.stem}(void) {{"
                          + "".join(f"{callee}();" for callee in callees) + "}\n")
        subprocess.run(["cc", "-c", "-o", target, source], check=True)


def check(root, tree):
    build(root, tree)
    done = subprocess.run([SCRIPT, root / "obj", root], capture_output=True, text=True)
    return done.returncode, done.stderr


def ring(folder, count):
    return {f"{folder}/f{n}": [f"f{(n + 1) % count}"] for n in range(count)}


def test_calls_that_run_one_way_and_a_cycle_of_four_files_pass(tmp_path):
    tree = ring("lib/engine", 4) | {"daemon/top": ["f0", "store", "elsewhere"],
                                    "daemon/store/store": ["f2"], "lib/engine/caller": ["f0"]}
    assert check(tmp_path, tree) == (0, "")


def test_a_cycle_of_five_files_is_named_once_for_all_programs(tmp_path):
    status, complaint = check(tmp_path, ring("lib/engine", 5) | {
        "lib/engine/caller": ["f0"], "daemon/top": ["f0"], "tools/zfctl/top": ["f0"]})
    assert status == 1 and complaint.startswith("zeroflapd, zfctl: 5 files call each other")
    assert "  lib/engine/f4.c -> lib/engine/f0.c: f0\n" in complaint
    assert complaint.count("\n") == 6 and "caller" not in complaint


def test_small_cycles_that_share_a_file_are_one(tmp_path):
    status, complaint = check(tmp_path, {"daemon/hub": ["a", "b", "c", "d"]} | {
        f"daemon/{name}": ["hub"] for name in "abcd"})
    assert status == 1 and "5 files" in complaint


@pytest.mark.parametrize("tree, folders, call", [
    ({"daemon/a": ["b"], "daemon/api/b": ["a"]}, "daemon daemon/api",
     "daemon/api/b.c uses a of daemon/a.c"),
    # No file is in a cycle here, and yet the folders are.
    ({"daemon/x/a": ["b"], "daemon/y/b": [], "daemon/y/c": ["d"], "daemon/x/d": []},
     "daemon/x daemon/y", "daemon/y/c.c uses d of daemon/x/d.c"),
    ({"tools/zffleet/a": ["b"], "lib/cli/b": ["c"], "lib/base/c": ["a"]},
     "tools/zffleet lib/base lib/cli", "lib/base/c.c uses a of tools/zffleet/a.c")])
def test_a_cycle_between_folders_is_named(tmp_path, tree, folders, call):
    status, complaint = check(tmp_path, tree)
    assert status == 1 and f"in a cycle: {folders}\n" in complaint and call in complaint


def test_programs_are_judged_apart(tmp_path):
    assert check(tmp_path, {"daemon/a": ["b"], "tools/zfctl/b": ["a"]}) == (0, "")


def test_an_object_whose_source_is_gone_is_ignored(tmp_path):
    assert check(tmp_path, {"daemon/a": ["b"], "daemon/api/b": ["a"]})[0] == 1
    (tmp_path / "daemon/api/b.c").unlink()
    assert check(tmp_path, {}) == (0, "")


def test_a_folder_without_objects_does_not_pass(tmp_path):
    (tmp_path / "obj").mkdir()
    status, complaint = check(tmp_path, {})
    assert status == 2 and "build them first" in complaint
