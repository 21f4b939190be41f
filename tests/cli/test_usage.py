# SPDX-License-Identifier: GPL-2.0-or-later
import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


def test_without_a_daemon_it_says_how_to_start_one(program, tmp_path):
    said = program("zfctl", "status", status=1, ZEROFLAP_SOCKET=str(tmp_path / "none"))
    assert "systemctl start zeroflapd" in said


@pytest.mark.parametrize("arguments, said", [
    ([], "give a command"),
    (["stats"], 'unknown command "stats"'),
    (["show"], "usage: zfctl show PORT"),
    (["status", "--csv"], "does not take --csv"),
    (["events", "--since"], "needs a value"),
    (["events", "--since", "03/04/2026"], "is not a time"),
    (["events", "--since", "-1h", "--until", "-2h"], "is not before"),
    (["events", "--since", "2150-01-01"], "is in the future"),
    (["show", "eth0", "--at", "2150-01-01"], "is in the future"),
    (["events", "--sin", "-1h"], "unknown option --sin"),
    (["incidents", "--serial", ""], "--serial needs a value"),
    (["export", ""], "argument 1 of export is empty"),
    (["degrade", "eth0", "--lanes", "3", "--lanes=4"], "--lanes is given twice"),
    (["history", "eth0", "--csv", "--json"], "only one format"),
    (["history", "eth0", "--format", "html"], "is not plot, csv or json"),
    (["maintenance", "eth0", "--for", "8d", "--reason", "x"], "within 7"),
    (["why", "--until", "-1h"], "needs --since"),
    (["ticket"], "usage: zfctl ticket"),
    (["ticket", "eth0", "--format", "pdf"], "is not markdown, json or html"),
    (["verify", "eth0", "--for", "15"], "is not a duration"),
    (["degrade", "eth0", "--lanes", "0"], "is not a list"),
    (["degrade", "eth0", "--lanes", "4-2"], "is not a list"),
    (["maintenance", "eth0", "--for", "30m"], "say how long and why"),
    (["metrics", "--listen", "99999"], "is not like"),
    (["slurm", "--max-drained", "0"], "is neither a share"),
    (["slurm", "--node", "gpu[1-9]"], "is not the name of one node"),
    (["slurm", "--resume-check", "nhc"], "does not start with an absolute path"),
    (["slurm", "--no-resume", "--resume-down"], "goes with neither"),
    (["slurm", "--node", "all"], "is not the name of one node"),
    (["history", "eth0", "snr"], "media_snr_db"),
])
def test_mistakes_exit_with_2(program, arguments, said):
    assert said in program("zfctl", *arguments, status=2)


def test_a_mistake_in_the_configuration_names_file_line_and_key(program, tmp_path):
    path = tmp_path / "bad.conf"
    path.write_text("[daemon]\nmode = enforce\n\n[rule:x]\nwithin = soon\n")
    assert f"{path}:5: within: " in program("zeroflapd", "--config", path, status=1)


def test_the_example_configuration_is_valid_with_and_without_its_comment_marks(program, tmp_path):
    example = (TOP / "contrib/zeroflapd.conf").read_text()
    for text in [example, re.sub(r"^# (\w+ = |\[)", r"\1", example, flags=re.M)]:
        (tmp_path / "conf").write_text(text)
        assert program("zeroflapd", "--config", tmp_path / "conf", "--check-config") == ""
