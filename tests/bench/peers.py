# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's builds of the peers. They are unpacked, since installing them would start them."""
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build/peers"


def unpack(package):
    root = FOLDER / package
    if not list(FOLDER.glob(f"{package}_*.deb")):
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package],
                       cwd=FOLDER, check=True)
    archive = max(FOLDER.glob(f"{package}_*.deb"))
    if not root.exists():
        subprocess.run(["dpkg", "-x", archive, root], check=True)
    print("Peer:", *archive.name.split("_")[:2])
    return root
