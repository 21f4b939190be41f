# SPDX-License-Identifier: GPL-2.0-or-later
"""Far readings in the store, and the example commands with a stand-in for ssh."""
import json
import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "contrib/far-end"
SSH = """#!/bin/sh
echo "$*" >> "$(dirname "$0")/calls"
case $* in
*alias) printf 'Name Alias\\n---- -----\\nEthernet0 Eth1/1\\nEthernet8 Eth1/2\\n' ;;
*) echo dump ;;
esac
"""


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "calls").touch()

    def run(example, neighbour):
        result = subprocess.run([EXAMPLES / example, "monitor", "leaf*", "-i", "key"], text=True,
                                input=json.dumps({"neighbour": neighbour}), capture_output=True,
                                env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
        return result, (tmp_path / "calls").read_text().splitlines()
    return run


@pytest.mark.parametrize("port", ["Ethernet8", "Eth1/2"])
def test_sonic_is_asked_for_the_port_by_its_name(ask, port):
    result, calls = ask("sonic.sh", {"system": "leaf7", "port": port})
    assert (result.returncode, result.stdout) == (0, "dump\n")
    assert calls[-1].endswith(
        "-i key -l monitor -- leaf7 sudo -n sfputil show eeprom-hexdump -p Ethernet8")


@pytest.mark.parametrize("example", ["sonic.sh", "linux-switch.sh"])
@pytest.mark.parametrize("neighbour, words", [
    (None, "no usable name"),
    ({"system": "spine1", "port": "Ethernet8"}, "does not match"),
    ({"system": "-leaf7", "port": "Ethernet8"}, "no usable name"),
    ({"system": "leaf7", "port": "Ethernet8; echo"}, "no usable name"),
    ({"system": "leaf7", "port": "Ethernet8\necho"}, "no usable name")])
def test_a_neighbour_with_a_strange_name_is_not_called(ask, example, neighbour, words):
    result, calls = ask(example, neighbour)
    assert (result.returncode, calls) == (1, []) and words in result.stderr


def test_the_source_and_age_survive_import_and_a_restart(daemon):
    samples = [{"type": "sample", "time": f"2026-03-01T10:00:{second:02}Z", "port": "eth0",
                "metrics": {"rx_power_mw": [1.2]}, "flags": {},
                "far": {"source": source, "age_s": age, "metrics": {"tx_power_mw": [1.5, None]},
                        "flags": {"mpi": [2]}}}
               for second, (source, age) in enumerate(
                   [("in-band", 0), ("command", 299.125), ("pasted", 1.001)])]
    daemon.zfctl("import", "-", stdin="".join(f"{json.dumps(sample)}\n" for sample in samples))
    daemon.stop()
    daemon.start()
    for command in ["export", "history"]:
        stored = daemon.records(command, "eth0", "--since", "2026-03-01T10:00:00Z",
                                "--until", "2026-03-01T10:01:00Z")
        assert [record["far"] for record in stored if record["type"] == "sample"] == [
            sample["far"] for sample in samples]
