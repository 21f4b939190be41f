# SPDX-License-Identifier: GPL-2.0-or-later
"""A PostgreSQL server of our own, which listens on a socket in a temporary directory."""
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


class Postgres:
    def __init__(self, on_loopback=False, settings=()):
        """On loopback, a login needs its password."""
        self.port = 5432
        if on_loopback:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.port = free.getsockname()[1]
        self.options = ["-h", "127.0.0.1" if on_loopback else "", "-p", str(self.port),
                        *(f"--{setting}" for setting in ["fsync=off", *settings])]
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"),
                       key=lambda path: float(path.parents[1].name)).parent
        self.folder = Path(tempfile.mkdtemp(prefix="zffleet"))
        self.data = self.folder / "data"
        self.account = {"cwd": self.folder, "env": {}}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.account |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        subprocess.run([self.bin / "initdb", "--no-sync", "--auth-local=trust", "--auth-host=md5",
                        "--encoding=UTF8", "--username=admin", self.data], check=True,
                       stdout=subprocess.DEVNULL, **self.account)
        self.start()

    def start(self):
        def ready():
            # Until the last process of a killed server is gone, a new one refuses to start.
            if self.process is None or self.process.poll() is not None:
                with open(self.folder / "log", "a") as log:
                    self.process = subprocess.Popen(
                        [self.bin / "postgres", "-D", self.data, "-k", self.folder, *self.options],
                        stderr=log, **self.account)
            return subprocess.run([self.bin / "pg_isready", "-q", "-d", self.address("postgres")],
                                  env={}).returncode == 0
        self.process = None
        wait_until(ready, "PostgreSQL has started")

    def address(self, database, user="admin"):
        return f"host={self.folder} port={self.port} dbname={database} user={user}"

    def sql(self, database, text, user="admin", check=True):
        done = subprocess.run([self.bin / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1",
                               self.address(database, user)], input=text, text=True,
                              capture_output=True, env={})
        assert (done.returncode == 0) == check, done.stderr
        return (done.stdout if check else done.stderr).strip()

    def kill(self):
        pid = self.process.pid
        os.kill(pid, signal.SIGSTOP)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(child), signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def remove(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)
