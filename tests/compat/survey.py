# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs every command with --json, and gives each key of the answers as a line with its type."""
import json
import lzma
import random
import shutil
import socket
import subprocess
import threading

from cli import conftest as harness
from cli import printed
from dumps import DUMPS
from interfaces import shape
from job_logs import Log
from job_records import PCIE, Cluster, step_rows, steps_csv

RULES = """mode = enforce
startup_grace = 0s
sample_interval = 100ms
[rule:down]
when = down >= 100ms
within = 1s
action = drain
[rule:flapped]
when = flaps >= 1
within = 1h
action = drain
[rule:strict]
when = flaps >= 1
within = 1h
ports = v4
action = admin-down
"""
LINKS = """hostname gpu001
for n in 0 1 2 3 4; do ip link add v$n type veth peer name far$n; done
ip link set v3 mtu 9000
for end in v0 far0 v1 far1 v3 far3 v4 far4; do ip link set $end up; done"""
FAR_READING = {"module": {"vendor": "Acme", "part": "DR4", "serial": "S9", "firmware": "2.7"},
               "metrics": {"tx_power_mw": [1.4], "rx_power_mw": [0.0001]}, "flags": {"rx_los": [1]}}
CAPTURE = (printed.collected("gpu017", ports=2, eth1={"rx": (1.2, 1.1, -4, 1), "downs": 31}) +
           printed.log(("09:00:00", "Link down"), ("09:00:41", "Link up")) +
           printed.prefixed("gpu018", printed.ibstat() + printed.perfquery(symbol_errors=9000)))
# These answer only with a database, so fleet-answers.json pins them.
WITH_A_DATABASE = {"zffleet init", "zffleet push", "zffleet tidy"}


def unpack(release, name):
    return lzma.decompress((release / name).read_bytes()).decode()


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def fleet_answers(release):
    """Each has the `arguments` of zffleet, and its `answer`."""
    return parse(unpack(release, "fleet-answers.jsonl.xz"))


def open_store(release, daemon):
    """Starts the daemon again, on the release's store and with its configuration."""
    daemon.stop()
    shutil.rmtree(daemon.state)
    daemon.state.mkdir()
    subprocess.run(["tar", "-C", daemon.state, "--no-same-owner", "-xf", release / "state.tar.gz"],
                   check=True)
    shutil.copy(release / "zeroflapd.conf", daemon.config)
    daemon.start()
    return daemon


class Survey:
    def __init__(self, release, start_daemon, scratch):
        self.release, self.start_daemon, self.scratch = release, start_daemon, scratch
        self.lines = set()
        self.daemon = None
        # The commands that ask Slurm find only these.
        for name, output in [("sinfo", "node|gpu001|idle|0|none"), ("scontrol", ""),
                             ("sacct", "1772323200|1772326800|gpu002")]:
            (scratch / name).write_text(f"#!/bin/sh\necho '{output}'\n")
            (scratch / name).chmod(0o755)
        self.environment = harness.ENVIRONMENT | {"PATH": str(scratch)}

    def note(self, command, answers):
        """The keys of a record are told apart by its type."""
        for answer in answers:
            kind = answer.get("type", "") if isinstance(answer, dict) else ""
            self.lines |= shape(answer, f"{command}: {kind}")
        return answers

    def run(self, name, *arguments, stdin=b"", status=0):
        done = subprocess.run([harness.PROGRAMS / name, *map(str, arguments), "--json"],
                              input=stdin, capture_output=True, env=self.environment, timeout=120)
        assert done.returncode == status, (arguments, done.stderr.decode())
        return parse(done.stdout.decode())

    def zfctl(self, command, *arguments, **keywords):
        return self.note(f"zfctl {command}", self.run("zfctl", command, *arguments, "--socket",
                                                      self.daemon.socket, **keywords))

    def first_lines(self, count, command, *arguments):
        """Of a command that does not end by itself."""
        with subprocess.Popen([harness.PROGRAMS / "zfctl", command, *arguments, "--json",
                               "--socket", self.daemon.socket], stdout=subprocess.PIPE,
                              env=self.environment) as process:
            watchdog = threading.Timer(60, process.kill)
            watchdog.start()
            try:
                self.note(f"zfctl {command}",
                          [json.loads(process.stdout.readline()) for _ in range(count)])
            finally:
                watchdog.cancel()
                process.kill()

    def the_store(self):
        self.daemon = open_store(self.release, self.start_daemon("stored"))
        exported = unpack(self.release, "export.jsonl.xz")
        records = parse(exported)
        incident = next(found for found in self.zfctl("incidents") if found["flaps"])
        port, since, until = incident["port"], incident["since"], incident["until"]
        serial, everything = incident["module"]["serial"], ["--since", records[0]["time"]]
        whole = [*everything, "--until", records[-1]["time"]]

        for question in [["events", *whole], ["export"], ["optic"], ["optic", serial],
                         ["why", incident["id"]], ["why", "--since", since, "--until", until],
                         ["why", *whole], ["ticket", "--serial", serial],
                         ["ticket", incident["id"]], ["show", port, "--at", until],
                         ["history", port, *whole], ["history", "eth0", "--minutes", *whole]]:
            self.zfctl(*question)
        self.zfctl("replay", "-", "--config", self.release / "zeroflapd.conf",
                   stdin=exported.encode())
        # What the policy says of these ports depends on the present.
        policy, = self.run("zfctl", "policy", *everything, "--socket", self.daemon.socket)
        self.note("zfctl policy", [{key: policy[key] for key in ["rules", "decisions"]}])

        snapshot = next(record for record in records if "pages" in record)
        for dump in [json.dumps(snapshot).encode(), *DUMPS]:
            self.zfctl("decode", stdin=dump)
        for capture in [DUMPS[0], CAPTURE.encode()]:
            self.zfctl("inspect", stdin=capture)
        return snapshot, self.zfctl("show", port, "--at", since)[0]

    def rare_records(self):
        self.daemon = self.start_daemon("rare")
        rare = unpack(self.release, "rare-records.jsonl.xz")
        self.zfctl("import", "-", stdin=rare.encode())
        whole = ["--since", min(record["time"] for record in parse(rare)),
                 "--until", max(record["time"] for record in parse(rare))]
        self.first_lines(len(self.zfctl("events")), "monitor", "--after", "1")
        self.zfctl("export")
        self.zfctl("why", *whole)
        self.zfctl("replay", "-", stdin=rare.encode())
        for incident in self.zfctl("incidents"):
            self.zfctl("why", incident["id"])

    def live_links(self):
        """Port v2 was never up. First v4 is cut, and a rule holds it down. Then v0 is cut."""
        daemon = self.daemon = self.start_daemon("live", "v*", RULES, LINKS)

        def wait_until(port, condition):
            harness.wait_for(lambda: condition(daemon.records("show", port)[0]))

        for port in ["v0", "v1", "v3", "v4"]:
            wait_until(port, lambda shown: shown["state"] == "ok" and "sampled" in shown)
        daemon.ip("set", "far4", "down")
        wait_until("v4", lambda shown: "held" in shown)
        harness.wait_for(lambda: "cannot_degrade" in daemon.records("policy")[0]["ports"][0])
        self.zfctl("check", status=1)
        self.first_lines(1, "slurm", "--node", "gpu001")
        self.first_lines(1, "slurm-notify")
        self.zfctl("epilog")
        self.note("zfctl notify-me", self.run("zfctl", "notify-me", "--job", "1", "/bin/true"))
        daemon.ip("set", "far0", "down")
        wait_until("v0", lambda shown: shown["state"] == "critical" and "outage" in shown)
        self.zfctl("far-end", "v0", "-", stdin=json.dumps(FAR_READING).encode())
        self.zfctl("repair", "v1", "--did", "clean")
        self.zfctl("maintenance", "v1", "--for", "1h", "--reason", "cleaning")
        self.zfctl("degrade", "v3", "--lanes", "1", "--force", status=1)
        self.zfctl("verify", "v0", "--for", "1s", status=1)
        for question in ["status", "top", "doctor", "policy", "metrics", "why", "why v0", "why v3",
                         "show v0", "show v1", "show v2", "show v4", "ticket v0"]:
            self.zfctl(*question.split())
        located = subprocess.run(daemon.within(*daemon.command("locate", "v0", "--json")),
                                 capture_output=True, text=True, timeout=120)
        self.note("zfctl locate", parse(located.stdout))
        status, = self.zfctl("status")
        self.zfctl("restore", "v4")
        return status

    def an_optic(self, snapshot, shown, status):
        """A veth has no optic, so a stand-in for the daemon answers with one from the store."""
        path = self.daemon.socket.with_name("stand-in")

        def serve(listener, reply):
            with listener.accept()[0] as client:
                while client.recv(1) not in (b"\0", b""):
                    pass
                client.sendall(json.dumps({"parameters": reply}).encode() + b"\0")

        port = status["ports"][1] | shown | {"flags": snapshot["flags"]}
        rails = [port | {"rdma": f"mlx5_{n}/1", "state": state, "link": "up"}
                 for n, state in enumerate(["ok", "critical"])]
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen()
            listener.settimeout(60)
            for question, reply in [(["dump", "v0"], {"pages": snapshot["pages"]}),
                                    (["env"], {"ports": rails}),
                                    (["metrics"], status | {"ports": [port]})]:
                server = threading.Thread(target=serve, args=(listener, reply))
                server.start()
                self.note(f"zfctl {question[0]}", self.run("zfctl", *question, "--socket", path))
                server.join()

    def the_fleet(self):
        path = self.scratch / "fleet.jsonl"
        path.write_text(unpack(self.release, "fleet.jsonl.xz"))
        questions = [pinned["arguments"] + [path] for pinned in fleet_answers(self.release)
                     if f"zffleet {pinned['arguments'][0]}" not in WITH_A_DATABASE]
        for question in questions + [["why", "--job", "1", path], ["learn", path],
                                     *map(str.split, [
                "plan mtbf --fit 100 --gpus 128 --lanes-per-gpu 8 --checkpoint 30m --restart 5m "
                "--outage 20s --whole-module 10%",
                "maintenance leaf0 --for 30m --reason upgrade",
                "plan spares --channels 32 --failure-probability 0.05 --correlation 0.15 "
                "--spares 2"])]:
            self.note(f"zffleet {question[0]}", self.run("zffleet", *question))

    def a_job(self):
        """One dies of a flap, and a later one is slow."""
        cluster = Cluster(4, 4, until=3600, step=120)
        cluster[2, 3].flap(900, 41)
        cluster[1, 3].describe(1800, pcie=PCIE | {"width": 8})
        log = Log(debug="INFO").start(0).dead_port(900, 2, 3).text()
        steps = steps_csv(step_rows(random.Random(1), 3400, (1800, 3600, 3)))
        (self.scratch / "cluster.jsonl").write_text(cluster.text())
        for option, text in [("--log", log), ("--steps", steps)]:
            self.note("zffleet why", self.run("zffleet", "why", option, "-",
                                              self.scratch / "cluster.jsonl", stdin=text.encode()))


def keys(release, start_daemon, scratch):
    survey = Survey(release, start_daemon, scratch)
    snapshot, shown = survey.the_store()
    survey.rare_records()
    survey.an_optic(snapshot, shown, survey.live_links())
    survey.the_fleet()
    survey.a_job()
    return survey.lines
