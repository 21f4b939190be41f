# SPDX-License-Identifier: GPL-2.0-or-later
"""scripts/check-layers.sh, on a small tree with one violation at a time."""
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-layers.sh"
TREE = {
    "lib/base/units.h": "long now(void);\n",
    "lib/base/units.c": "#include <time.h>\nlong now(void) { return time(0); }\n",
    "lib/engine/engine.h": '#include "base/units.h"\n',
    "lib/engine/engine.c": '#include "engine/engine.h"\nint engine(void) { return 0; }\n',
    "lib/engine/link/link.h": '#include "base/units.h"\n',
    "lib/engine/policy/policy.h": '#include "engine/link/link.h"\n#include "base/units.h"\n',
    "daemon/manager.h": '#include "engine/engine.h"\n#include "ports/port.h"\n',
    "daemon/ports/port.h": '#include "kernel/rtnl.h"\n#include "engine/engine.h"\n',
    "daemon/kernel/rtnl.h": "#include <netlink/route/link.h>\n",
    "daemon/store/sql.h": "#include <sqlite3.h>\n",
    "tools/zfctl/metrics.c": "#include <microhttpd.h>\n",
    "tools/zffleet/database/database.c": "#include <libpq-fe.h>\n",
    "tools/zfsim/world.h": "/* The emulator. */\n",
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(["git", "init", "--quiet", root], check=True)
    done = subprocess.run([SCRIPT, root], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_a_tree_in_order_passes(tmp_path):
    assert check(tmp_path, TREE) == (0, "")


@pytest.mark.parametrize("name, text, words", [
    ("lib/optics/a.h", '#include "engine/engine.h"', "may not include lib/engine/engine.h"),
    ("lib/model/a.h", "#include <engine/engine.h>", "may not include lib/engine/engine.h"),
    ("tools/zfctl/a.c", '#include "../../daemon/manager.h"', "may not include daemon/manager.h"),
    ("daemon/store/a.c", '#include "manager.h"', "daemon/store may not include daemon/manager.h"),
    ("lib/engine/signals/a.h", '#include "engine/policy/policy.h"', "signals may not include"),
    ("daemon/kernel/a.c", '#include "ports/port.h"', "daemon/kernel may not include daemon/ports"),
    ("daemon/api/a.c", '#include "manager.h"', "daemon/api may not include daemon/manager.h"),
    ("lib/timeline/a.h", '#include "engine/engine.h"', "lib/timeline may not include"),
    ("lib/engine/link/a.c", "#include <time.h>\nlong a(void) { return time(0); }", "time()"),
    ("tools/zfctl/a.c", "#include <netlink/route/link.h>", "may not use the library nl"),
    ("daemon/a.c", "#include <microhttpd.h>", "may not use the library microhttpd"),
    ("tools/zfctl/a.c", "#include <postgresql/libpq-fe.h>", "may not use the library pq"),
    ("daemon/api/a.c", "#include <sqlite3.h>", "may not use the library sqlite"),
    ("lib/other/a.c", "int a;", "its folder is in no layer"),
    ("lib/engine/a.c", '#include <stdio.h>\nFILE *a(void) { return fopen("a", "r"); }', "fopen()"),
    ("lib/engine/a.c", "#include <sys/socket.h>\nint a(void) { return socket(1, 1, 0); }",
     "reaches socket()"),
    ("lib/engine/a.c", '#include "base/units.h"\nlong a(void) { return now(); }', "time()"),
    ("daemon/a.c", 'const char *driver = "zfsim";', "may not know of the emulator")])
def test_each_kind_of_violation_is_named(tmp_path, name, text, words):
    status, complaint = check(tmp_path, TREE | {name: text + "\n"})
    assert status == 1 and words in complaint and complaint.count("\n") == 1
