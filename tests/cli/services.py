# SPDX-License-Identifier: GPL-2.0-or-later
"""zeroflap-query on a mock of sysfs, and a simulated InfiniBand fabric for it to ask."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from cli.conftest import ENVIRONMENT, PROGRAMS, wait_for


@contextlib.contextmanager
def running(command, **keywords):
    process = subprocess.Popen(command, **keywords)
    try:
        yield process
        assert process.poll() is None, f"{command} has exited"
    finally:
        process.kill()
        process.wait()


def ask(path, request):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        client.connect(str(path))
        client.sendall(request)
        reply = b""
        while not reply.endswith(b"\0"):
            reply += (more := client.recv(1 << 20))
            assert more
    return json.loads(reply[:-1])


@contextlib.contextmanager
def service(kind, sysfs, folder, *options, prepare="", **environment):
    """Gives the path of its socket."""
    path = folder / f"{kind}.sock"
    path.unlink(missing_ok=True)
    with running(["unshare", "--map-root-user", "--mount", "sh", "-ec",
                  f'{sysfs.mount}{prepare}\nexec "$@"', "sh", "env",
                  *(f"{key}={value}" for key, value in environment.items()),
                  PROGRAMS / "zeroflap-query", kind, "--socket", path, *options],
                 env=ENVIRONMENT | {"RUNTIME_DIRECTORY": str(folder)}, cwd=folder):
        def is_listening():
            with contextlib.suppress(OSError):
                return ask(path, b"\n")
        wait_for(is_listening)
        yield path


class Fabric:
    """ibsim: our host on port 4 of leaf1, and the subnet manager on port 1. A process that is
    given `environment` sees our HCA as ibsim0."""

    def __init__(self, folder, leaf="leaf1"):
        self.folder = folder
        (folder / "topology").write_text(
            f'Switch 8 "{leaf}"\n[1] "manager"[1]\n[4] "gpu1"[1]\n\n'
            f'Hca 1 "manager"\n[1] "{leaf}"[1]\n\nHca 1 "gpu1"\n[1] "{leaf}"[4]\n')
        library, = Path("/usr/lib").glob("*/umad2sim/libumad2sim.so")
        # The library of ibsim 0.10 reads 32 bytes past the end of its own buffer.
        (folder / "suppressions").write_text("interceptor_via_lib:libumad2sim.so\n")
        self.environment = {"IBSIM_SOCKNAME": f"zf{os.getpid()}-{id(self)}", "SIM_HOST": "gpu1",
                            "LD_PRELOAD": str(library),
                            "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0:"
                                            f"suppressions={folder}/suppressions"}

    @contextlib.contextmanager
    def running(self):
        with open(self.folder / "ibsim.log", "w") as log, \
                running(["ibsim", "-s", self.folder / "topology"], stdin=subprocess.PIPE,
                        stdout=log, stderr=log, text=True, env=ENVIRONMENT | {
                            "IBSIM_SOCKNAME": self.environment["IBSIM_SOCKNAME"]}) as self.ibsim:
            wait_for(self.prompts)
            yield self

    def prompts(self):
        return (self.folder / "ibsim.log").read_text().count("sim> ")

    def do(self, command):
        before = self.prompts()
        print(command, file=self.ibsim.stdin, flush=True)
        wait_for(lambda: self.prompts() > before)

    def sweep(self):
        subprocess.run([shutil.which("opensm", path="/usr/sbin:/usr/bin"), "-o", "-f",
                        self.folder / "opensm.log"], check=True, timeout=60, cwd=self.folder,
                       stdout=subprocess.DEVNULL, env=self.environment | {
                           "SIM_HOST": "manager", "OSM_CACHE_DIR": str(self.folder),
                           "OSM_TMP_DIR": str(self.folder)})
