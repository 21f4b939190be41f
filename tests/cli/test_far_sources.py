# SPDX-License-Identifier: GPL-2.0-or-later
"""Far readings in the store, and the example commands with a stand-in for ssh."""
import json
import os
import subprocess
from pathlib import Path

import pytest
from cli.conftest import veth, wait_for

EXAMPLES = Path(__file__).resolve().parents[2] / "contrib/far-end"
# Like sfputil, which for one port prints page 00h and only the page that it is asked for.
SSH = r"""#!/usr/bin/python3
import sys
from pathlib import Path

here = Path(sys.argv[0]).parent
with open(here / "calls", "a") as calls:
    print(*sys.argv[1:], file=calls)
if sys.argv[-1].endswith("alias"):
    print("Name Alias\n---- -----\nEthernet0 Eth1/1\nEthernet8 Eth1/2\nEthernet16 Eth3(Port3)")
elif sys.argv[-1] == "subport":
    print((here / "subport").read_text())
else:
    dump = (here / "dump").read_bytes()
    page = int(sys.argv[-1], 0) if sys.argv[-2] == "-n" else 0
    if len(dump) < 128 * (page + 2):
        sys.exit("Error: Failed to read EEPROM")
    print("EEPROM hexdump for port Ethernet8")
    for title, offset, at in [("Lower page 0h", 0, 0), ("Upper page 0h", 128, 128),
                              (f"Upper page {page:x}h", 128, 128 * (page + 1))][:3 if page else 2]:
        print(" " * 7, title)
        for row in range(0, 128, 16):
            print(" " * 7, f"{offset + row:08x}", dump[at + row:at + row + 8].hex(" "), "",
                  dump[at + row + 8:at + row + 16].hex(" "), "|................|")
        print()
"""
ARISTA = "cmis-osfp-800g-2xxdr4-arista.bin"


@pytest.fixture
def ask(tmp_path, modules):
    (tmp_path / "dump").write_bytes((modules / ARISTA).read_bytes())
    (tmp_path / "subport").touch()
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "calls").touch()

    def run(example, neighbour):
        result = subprocess.run([EXAMPLES / example, "monitor", "leaf*", "-i", "key"], text=True,
                                input=json.dumps({"neighbour": neighbour}), capture_output=True,
                                env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
        return result, (tmp_path / "calls").read_text().splitlines()
    return run


@pytest.mark.parametrize("port, name", [("Ethernet8", "Ethernet8"), ("Eth1/2", "Ethernet8"),
                                        ("Eth3(Port3)", "Ethernet16")])
def test_sonic_is_asked_for_the_port_by_its_name(ask, port, name):
    result, calls = ask("sonic.sh", {"system": "leaf7", "port": port})
    assert result.returncode == 0 and not any("(" in call for call in calls)
    assert calls[-1].endswith(
        f"-i key -l monitor -- leaf7 sudo -n sfputil show eeprom-hexdump -p {name} -n 0x11")


@pytest.mark.parametrize("name", [ARISTA, "sff8636-qsfp-100g-cwdm4-flags.bin",
                                  "cmis-qsfpdd-400g-dac-mellanox.bin"])
def test_sonic_is_asked_for_each_page_that_matters(ask, tmp_path, modules, program, name):
    (tmp_path / "dump").write_bytes((modules / name).read_bytes())
    (tmp_path / "subport").write_text("2")
    result, _ = ask("sonic.sh", {"system": "leaf7", "port": "Ethernet8"})
    asked = json.loads(program("zfctl", "decode", "--json", stdin=result.stdout))
    whole = json.loads(program("zfctl", "decode", "--json", modules / name))
    assert (result.returncode, asked["subport"]) == (0, 2)
    assert asked["metrics"].get("tx_power_mw") == whole["metrics"].get("tx_power_mw")
    assert asked["module"].get("thresholds") == whole["module"].get("thresholds")


@pytest.fixture
def paste(start_daemon):
    def run(text, *options, settings="", **keywords):
        daemon = start_daemon(ports="v0", prepare=veth("v0"), settings=settings)
        wait_for(lambda: "v0" in daemon.ports_by_name())
        said = daemon.zfctl("far-end", "v0", "-", *options, stdin=text, **keywords)
        return daemon.records("show", "v0")[0].get("far") or said
    return run


EIGHT_LANES = json.dumps({"metrics": {"tx_power_mw": [1, 2, 3, 4, 5, 6, 7, 8]},
                          "flags": {"tx_fault": [1, 6]}})


@pytest.mark.parametrize("options, settings", [
    (["--lanes", "5-8"], ""), ([], "[port:v0]\nfar_lanes = 5-8\n"),
    (["--lanes", "5,6,7,8"], "far_lanes = 1-4\n")])
def test_the_operator_can_say_which_far_lanes_are_ours(paste, options, settings):
    far = paste(EIGHT_LANES, *options, settings=settings)
    assert (far["lanes"], far["metrics"]["tx_power_mw"], far["flags"]["tx_fault"]) == (
        [5, 6, 7, 8], [5, 6, 7, 8], [2])


@pytest.mark.parametrize("lanes, status, words", [("9-12", 1, "has no lanes 9-12"),
                                                  ("five", 2, "is not a list like 5-8")])
def test_far_lanes_that_cannot_be_are_refused(paste, lanes, status, words):
    assert words in paste(EIGHT_LANES, "--lanes", lanes, status=status)


def test_a_far_dump_without_tx_power_is_refused(paste, modules):
    assert "needs its page 11h" in paste((modules / ARISTA).read_bytes()[:256], status=1)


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
