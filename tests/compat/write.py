# SPDX-License-Identifier: GPL-2.0-or-later
"""Has this release write a store, an export and its interfaces, into the folder of its version."""
import base64
import lzma
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fabric import PORT_SECTION, Fabric
from guest import BUILD, Guest, in_guest, wait_for
from interfaces import interfaces
from rig import Rig

HERE = Path(__file__).resolve().parent
CONFIG = (HERE / "every-key.conf").read_text()
# Long enough for the ring to have minutes.
EARLIER = "duration 2h\ninterval 30s\nfar yes\ncable eth0 sw0 optic=dr4\n"


def run(name, *arguments, **keywords):
    return subprocess.run([BUILD / name, *arguments], check=True, stdout=subprocess.PIPE, text=True,
                          **keywords).stdout


def make_history(rig, scratch):
    """A warning, flaps, a degrade, a repair, and a daemon that is killed with samples unsealed."""
    (scratch / "scenario").write_text(EARLIER)
    run("tests/bench/fill", scratch / "zeroflap", input=run("zfsim", "trace", scratch / "scenario"))
    rig.run(f"cp -r {in_guest(scratch / 'zeroflap')} /var/lib")
    rig.start_emulator("optic=credo-dr4 driver=full", "optic=dr8")
    Fabric(rig)
    rig.load_module()
    rig.start_daemon(CONFIG + PORT_SECTION)
    rig.wait_samples("sim0", 5)
    rig.run("zfsim loss sim0 lane=3 db=5 over=15s")
    rig.wait_show("sim0", lambda port: port["metrics"]["rx_power_mw"][2] < 0.4)
    rig.flap("sim0", 3, "lane=3 for=200ms every=2s")
    wait_for(lambda: rig.json("show sim0").get("held"), "the degrade", timeout=240)
    rig.run("zfsim loss sim0 db=0; zfctl restore sim0", timeout=300)
    rig.wait_samples("sim0", 3)
    rig.run("zfctl repair sim0 --did clean")
    rig.guest.attempt("zfctl verify sim0 --for 10s")
    rig.run("zfctl maintenance sim1 --for 1min --reason 'cleaning the connector'")
    rig.flap("sim1")
    rig.stop("zeroflapd")
    rig.start_daemon(CONFIG)
    rig.wait_samples("sim1", 3)
    rig.stop("zeroflapd")


def write(rig, folder):
    store = base64.b64decode(rig.run("tar -C /var/lib/zeroflap -cSz . | base64"))
    rig.start_daemon(CONFIG, "--port none")
    export = rig.run("zfctl export", timeout=600)
    lines = interfaces(run, lambda *arguments: rig.run(shlex.join(["zfctl", *arguments])))
    folder.mkdir()
    shutil.copy(HERE / "every-key.conf", folder / "zeroflapd.conf")
    (folder / "state.tar.gz").write_bytes(store)
    (folder / "export.jsonl.xz").write_bytes(lzma.compress(export.encode()))
    (folder / "interfaces.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))


def main():
    folder = HERE / run("zeroflapd", "--version").split()[1]
    if folder.exists():
        sys.exit(f"{folder} exists; raise the version in lib/base/version.h first")
    guest = Guest("6.12")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            make_history(Rig(guest), Path(scratch))
        write(Rig(guest), folder)
    finally:
        guest.stop()


if __name__ == "__main__":
    main()
