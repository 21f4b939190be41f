# SPDX-License-Identifier: GPL-2.0-or-later
"""What is built and installed, as far as it shows without a guest."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from guest import BUILD, TOP
from machine import run

ARM64 = BUILD / "arm64"
TRACE = ("start 2026-03-01T10:00:00Z\nduration 10min\ninterval 5s\ncable eth0 sw0 optic=dr4\n"
         "at 5min fail eth0 cause=dirty-connector lane=3\nat 7min flap eth0 lane=3 count=5\n")


def test_lintian_has_nothing_to_say(packages):
    assert {"zeroflap", "zeroflap-dkms", "zeroflap-fleet"} <= packages.keys()
    done = subprocess.run(["lintian", "--fail-on", "error,warning", *packages.values()],
                          stdout=subprocess.PIPE, text=True)
    assert (done.stdout, done.returncode) == ("", 0)


def test_the_programs_the_packages_and_dkms_agree_on_the_version(packages):
    version = run(BUILD / "zfctl", "--version").split()[1]
    assert run("dpkg-deb", "--field", packages["zeroflap"], "Version").strip() == version
    assert f'PACKAGE_VERSION="{version}"' in (TOP / "dkms.conf").read_text()


@pytest.mark.parametrize("unit", ["zeroflapd", "zeroflap-firmware", "zeroflap-neighbour",
                                  "zeroflap-jobs"])
def test_the_unit_is_exposed_no_more_than_2_5(unit):
    said = run("systemd-analyze", "security", "--offline=true",
               TOP / f"contrib/systemd/{unit}.service")
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", said)[1]) <= 2.5


def test_a_plain_clone_installs_below_destdir_and_prefix(tmp_path):
    clone, stage = tmp_path / "clone", tmp_path / "stage"
    run("git", "clone", "--quiet", TOP, clone)
    run("make", "-s", "-C", clone, "install", f"DESTDIR={stage}", "PREFIX=/opt/zf", "CFLAGS=-O0",
        "KDIR=/nonexistent")
    assert {path.name for path in stage.iterdir()} == {"etc", "opt"}
    prefix = stage / "opt/zf"
    for name in ["share/man/man8/zeroflapd.8", "share/bash-completion/completions/zfctl"]:
        assert (prefix / name).is_file()
    for path in [*(prefix / "lib/systemd/system").glob("*.service"),
                 prefix / "libexec/zeroflap/stand-down"]:
        programs = re.findall(r"=(/\S+bin/z[\w-]+)", path.read_text())
        assert programs, path
        for program in programs:
            assert program.startswith("/opt/zf/")
            assert Path(program).name in run(f"{stage}{program}", "--version")
    assert not run("git", "-C", clone, "status", "--porcelain")


def test_arm64_programs_reach_the_same_verdicts():
    trace = run(BUILD / "zfsim", "trace", "-", input=TRACE)

    def verdicts(*zfctl):
        records = map(json.loads, run(*zfctl, "replay", "-", "--json", input=trace).splitlines())
        return [record["summary"] for record in records if record["type"] == "incident"]
    assert verdicts("qemu-aarch64", "-L", ARM64 / "root", ARM64 / "zfctl") \
        == verdicts(BUILD / "zfctl") != []
    for name in ["zeroflapd", "module/zeroflap.ko"]:
        assert "AArch64" in run("readelf", "--file-header", ARM64 / name)


def complete(program, *words):
    script = f""". {TOP}/contrib/bash-completion/zeroflap.sh
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _zeroflap "$1" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        printf '%s\\n' "${{COMPREPLY[@]}}" """
    return run("bash", "-c", script, "-", program, *words).split()


@pytest.mark.parametrize("words, offered", [
    (["zfctl", "re"], ["repair", "restore", "replay"]),
    (["zfctl", "--socket", "/x", "maint"], ["maintenance"]),
    (["zfctl", "degrade", "eth0", "--f"], ["--force"]),
    (["zfctl", "degrade", "--lanes", ""], []),
    (["zeroflapd", "--c"], ["--check-config", "--config"]),
])
def test_completion_offers_commands_and_options(words, offered):
    assert complete(BUILD / words[0], *words[1:]) == offered


def test_completion_offers_the_name_of_a_port_as_text(tmp_path):
    zfctl = tmp_path / "zfctl"
    zfctl.write_text(f"""#!/bin/sh
        [ "$1" = status ] || exec {BUILD}/zfctl "$@"
        echo '{{"ports": [{{"port": "eth0"}}, {{"port": "e$(id)"}}, {{"port": "ib0"}}]}}'""")
    zfctl.chmod(0o755)
    assert complete(zfctl, "show", "e") == ["eth0", r"e\$\(id\)"]
