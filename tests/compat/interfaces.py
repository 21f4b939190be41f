# SPDX-License-Identifier: GPL-2.0-or-later
"""The names that programs are written against, as lines that a later release must still give."""
import json
import re
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
QUESTIONS = ["incidents", "optic", "why {id}", "ticket {id}", "show {port} --at {since}",
             "why --since {since} --until {until}"]


def shape(value, path):
    """Each key with its type. Values are left out, since a wrong one may be corrected."""
    if isinstance(value, dict):
        return {line for key, item in value.items() for line in shape(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {line for item in value for line in shape(item, f"{path}[]")}
    kinds = {str: "string", bool: "boolean", int: "number", float: "number"}
    return set() if value is None else {f"{path} {kinds[type(value)]}"}


def answers(zfctl):
    """`zfctl` runs that command with a daemon that watches no port."""
    def ask(question):
        return [json.loads(line) for line in zfctl(*question.split(), "--json").splitlines()]

    incident = next(found for found in ask("incidents") if found["flaps"])
    # What the policy says of ports depends on the present, and its rules do not.
    return shape(ask("policy")[0]["rules"], "zfctl policy: .rules") | {
        line for question in QUESTIONS for answer in ask(question.format(**incident))
        for line in shape(answer, f"zfctl {question}: ")}


def flags(run):
    """`run` gives the output of one of our programs."""
    commands = [["zeroflapd"]] + [
        [name, command] for name in ["zfctl", "zffleet", "zfkube"]
        for command in re.findall(r"(?m)^  ([a-z][a-z-]+) ", run(name, "--help"))]
    return {f"{' '.join(command)} {flag}" for command in commands
            for flag in re.findall(r"--[a-z-]+", run(*command, "--help").split("Example:")[0])}


def netlink():
    """An enumerator is placed by the one before it."""
    header = (TOP / "include/uapi/linux/zeroflap.h").read_text()
    lines = set()
    for body in re.findall(r"enum[ \w]*{(.*?)}", header, re.S):
        names = re.findall(r"(?m)^\t(ZEROFLAP_\w+(?: = \d+)?),", body)
        lines |= {f"netlink {name} after {before}"
                  for before, name in zip(["nothing", *names], names)}
    return lines


def varlink():
    text = re.sub(r"#.*", "", (TOP / "lib/varlink/io.zeroflap.Host.varlink").read_text())
    # A struct, or a map by name, is an object of which more is said.
    objects = "|".join([r"\[string\][\[\]\w]+", *re.findall(r"(?m)^type (\w+)", text)])
    text += re.sub(rf"(: [?\[\]]*?)(?:{objects})\b", r"\1object", text)
    members = re.findall(r"(method|error|type) (\w+) ?\((.*?)\)(?:\s+-> \((.*?)\))?", text, re.S)
    return {f"varlink {kind} {name} {way} {field.strip()}".strip()
            for kind, name, takes, gives in members
            for way, fields in [("takes", takes), ("gives", gives)]
            for field in ["", *fields.split(",")]}


def metrics():
    table = (TOP / "lib/model/metric.h").read_text()
    return {f"metric {number} {name}"
            for number, name in re.findall(r'\((?:X, )?[A-Z_]+, (\d+), "(\w+)"', table)}


def interfaces(run, zfctl):
    return answers(zfctl) | flags(run) | netlink() | varlink() | metrics()
