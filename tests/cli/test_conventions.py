# SPDX-License-Identifier: GPL-2.0-or-later
"""What holds for every command: its options agree with its help, manual and completion."""
import re
import subprocess
from pathlib import Path

import pytest
from cli.conftest import ENVIRONMENT, PROGRAMS

TOP = Path(__file__).resolve().parents[2]
COMMON = {"zfctl": {"--json", "--help", "--socket"}, "zffleet": {"--json", "--help", "--db"}}
COMMANDS = [(name, command.replace("_", "-")) for name in COMMON for command in re.findall(
    r"&(\w+)_command", (TOP / "tools" / name / "main.c").read_text())]


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def options_taken(name, command):
    definition = f"const struct command {command.replace('-', '_')}_command = "
    source, = (text for path in (TOP / "tools" / name).rglob("*.c")
               if definition in (text := path.read_text()))
    return {"--" + option.lower().replace("_", "-")
            for option in re.findall(r"TAKES\((\w+)\)", source)}


def manual_entry(name, command):
    page = (TOP / f"Documentation/man/{name}.1").read_text().replace("\\-", "-")
    entries = re.sub(r"\\f[BIR]", "", page).split(".SH COMMANDS")[1].split(".SH")[0].split(".TP")
    return "".join(entry for entry in entries if entry.split()[:1] == [command])


def completions(name, *words):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _zeroflap "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return set(subprocess.run(
        ["bash", "-c", script, TOP / "contrib/bash-completion/zeroflap.sh", PROGRAMS / name,
         *words], env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("name, command", COMMANDS)
def test_help_manual_and_completion_have_the_options_that_it_takes(program, name, command):
    own, entry = options_taken(name, command), manual_entry(name, command)
    text = program(name, command, "--json", "--help")
    assert text.startswith(f"Usage: {name} {command}")
    assert re.search(f"^Example: .*{name} {command}", text, re.M)
    assert entry and options_in(entry) - COMMON[name] == own
    assert completions(name, command, "--") == own | COMMON[name]


@pytest.mark.parametrize("name, command", COMMANDS)
def test_an_option_that_it_does_not_take_is_a_mistake(program, name, command):
    other = "--after" if "--after" not in options_taken(name, command) else "--format"
    assert program(name, command, "--json", other, "1", status=2) == (
        f"{name}: {command} does not take {other}\n")


@pytest.mark.parametrize("name", [*COMMON, "zeroflapd"])
def test_the_programs_agree(program, name):
    assert re.fullmatch(rf"{name} \d\S*\n", program(name, "--version"))
    assert program(name, "-h") == program(name, "--help")
    assert "--nothing" in program(name, "--nothing", status=2)
    assert completions(name, "") == {command for owner, command in COMMANDS if owner == name}


def test_values_are_completed():
    assert completions("zfctl", "history", "--format", "") == {"plot", "csv", "json"}
    assert completions("zfctl", "ticket", "--format", "") == {"markdown", "json", "html"}
    assert completions("zffleet", "--db", "x", "report", "--format", "t") == {"table"}
    assert completions("zffleet", "plan", "") == {"mtbf", "spares", "timeout"}
