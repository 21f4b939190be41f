# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs as built with sanitizers. A daemon here gets an empty network namespace."""
import contextlib
import json
import os
import queue
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[2] / "build/sanitized"
ENVIRONMENT = {"TZ": "UTC", "LANG": "C.UTF-8", "PATH": os.environ["PATH"],
               "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def run_program(name, *arguments, stdin=b"", status=0, stdout=False, **environment):
    done = subprocess.run([PROGRAMS / name, *map(str, arguments)], capture_output=True,
                          input=stdin.encode() if isinstance(stdin, str) else stdin,
                          env=ENVIRONMENT | environment, timeout=120)
    assert done.returncode == status, done.stderr.decode()
    return (done.stderr if status and not stdout else done.stdout).decode()


@pytest.fixture
def program():
    """Gives standard output, or standard error if the expected status is not 0 and `stdout` is
    not asked for."""
    return run_program


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def veth(*names):
    """A script that makes these ports, and brings them up. The far end of v0 is far-v0."""
    return "".join(f"ip link add {name} up type veth peer name far-{name}\n"
                   f"ip link set far-{name} up\n" for name in names)


class Daemon:
    """`prepare` is a shell script that runs in its namespaces before each start."""

    def __init__(self, folder, state, ports, settings, prepare=""):
        self.prepare = prepare
        self.ports = ports
        self.state = folder / state
        self.socket = folder / f"{state}.sock"
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notices.bind(str(folder / f"{state}.notify"))
        # Like systemd, take every notice: the daemon would block on a full socket.
        self.noticed = queue.SimpleQueue()
        self.reader = threading.Thread(target=self.read_notices, daemon=True)
        self.reader.start()
        # The tests' records have fixed dates, which must not expire as the years go by.
        self.config = folder / f"{state}.conf"
        self.config.write_text("[daemon]\nretention = 3660d\n" + settings)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "--uts", "--mount", "sh", "-ec",
             f'PATH=$PATH:/usr/sbin\n{self.prepare}\nexec "$@"', "sh", PROGRAMS / "zeroflapd",
             "--config", self.config, "--state-dir", self.state, "--socket", self.socket,
             "--port", self.ports],
            env=ENVIRONMENT | {"NOTIFY_SOCKET": self.notices.getsockname(),
                               "WATCHDOG_USEC": "4000000"})
        self.wait_notice(b"READY=1")

    def read_notices(self):
        with self.notices:
            while notice := self.notices.recv(256):
                self.noticed.put(notice)

    def wait_notice(self, expected):
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(queue.Empty):
                if self.noticed.get(timeout=0.2) == expected:
                    return
            assert self.process.poll() is None, "the daemon has exited"
            assert time.monotonic() < deadline, f"the daemon never said {expected}"

    def zfctl(self, *arguments, **keywords):
        return run_program("zfctl", "--socket", self.socket, *arguments, **keywords)

    def command(self, *arguments):
        """For a test that runs zfctl in its own way."""
        return ["env", *(f"{key}={value}" for key, value in ENVIRONMENT.items()),
                PROGRAMS / "zfctl", "--socket", self.socket, *arguments]

    def within(self, *command):
        return ["nsenter", "--target", str(self.process.pid), "--user", "--net", "--uts",
                "--preserve-credentials", *command]

    def ip(self, *arguments):
        subprocess.run(self.within("ip", "link", *arguments), check=True)

    def records(self, *arguments):
        return [json.loads(line) for line in self.zfctl(*arguments, "--json").splitlines()]

    def ports_by_name(self):
        return {port["port"]: port for port in self.records("status")[0]["ports"]}

    def restart(self, prepare):
        """In new namespaces, which have only what `prepare` makes."""
        self.stop()
        self.prepare = prepare
        self.start()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0


@pytest.fixture
def start_daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("d")
    started = []

    def start(state="state", ports="none", settings="", prepare=""):
        started.append(Daemon(folder, state, ports, settings, prepare))
        return started[-1]
    yield start
    for daemon in started:
        daemon.stop()
        daemon.notices.shutdown(socket.SHUT_RD)
        daemon.reader.join()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
