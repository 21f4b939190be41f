# SPDX-License-Identifier: GPL-2.0-or-later
"""A stock Debian kernel in QEMU, with this tree's programs and modules, and a way to run commands.

It needs neither KVM nor privilege, and the guest has no network but its own.
"""
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"
PROGRAMS = ["zeroflapd", "zfctl", "zfsim", "zeroflap-query", "tests/lab/agent", "tests/lab/genl",
            "tests/lab/rdma_job"]
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "virtio_console"]
SYSTEM_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"

START = """
export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LANG=C.UTF-8 TZ=UTC
hostname gpu001
cd /tmp
"""
AGENT = START + """
until [ -e /dev/vport*p1 ]; do sleep 0.05; done
agent /dev/vport*p1
"""


def kernel_folder(series):
    found = subprocess.run([TOP / "scripts/kernel.sh", "fetch", series], check=True,
                           stdout=subprocess.PIPE, text=True)
    return Path(found.stdout.strip())


def suite_for(series):
    """The release of Debian whose root and programs a guest has; "host" is this machine's."""
    return os.environ.get("ZEROFLAP_SUITE", "bullseye" if series == "5.10" else "host")


def in_guest(path):
    """Where the guest finds a file of the host."""
    return f"/run/host{Path(path).resolve()}"


def make_initramfs(series, start, folder):
    kernel = kernel_folder(series)
    root = folder / "initramfs"
    for name in ["bin", "modules", "host", "payload/bin"]:
        (root / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(TOP / "tests/lab/init", root)

    listed = subprocess.run(
        ["modprobe", "-d", kernel, "-S", (kernel / "release").read_text().strip(),
         "-C", "/dev/null", "--show-depends", "-a", *BOOT_MODULES],
        check=True, stdout=subprocess.PIPE, text=True, env={"PATH": SYSTEM_PATH})
    paths = [Path(line.split(" ", 1)[1].strip())
             for line in listed.stdout.splitlines() if line.startswith("insmod")]
    with open(root / "modules/order", "w") as order:
        for path in dict.fromkeys(paths):
            name = path.name.removesuffix(".xz")
            with open(root / "modules" / name, "wb") as plain:
                subprocess.run(["xz", "-dcf", path], check=True, stdout=plain)
            print(name, file=order)

    payload = root / "payload"
    suite, programs = suite_for(series), BUILD
    if suite != "host":
        programs = BUILD / suite
        (root / "root-folder").write_bytes(
            subprocess.check_output([TOP / "scripts/root.sh", "fetch", suite]))
    for program in PROGRAMS:
        subprocess.run(["strip", "-g", "-o", payload / "bin" / Path(program).name,
                        programs / program], check=True)
    for module in ["zeroflap.ko", "zfsim.ko"]:
        subprocess.run(["strip", "-g", "-o", payload / module,
                        BUILD / f"linux-{series}" / module], check=True)
    (payload / "bin/sh").symlink_to("/bin/dash")
    (payload / "kernel").symlink_to(in_guest(kernel))
    (payload / "start").write_text(start)

    archive = folder / "initramfs.cpio"
    subprocess.run(f"find . | cpio --quiet -o -H newc -R 0:0 > {shlex.quote(str(archive))}",
                   shell=True, check=True, cwd=root)
    return archive


def qemu_command(series, start, folder, cpus=2):
    # Any slab_debug turns off the per-CPU sheaves, whose stale pointers hide leaks from kmemleak.
    checking = " slab_debug=Z" * (series == "debug")
    return [
        "qemu-system-x86_64", "-accel", "tcg", "-smp", str(cpus), "-m", "1024", "-nic", "none",
        "-nodefaults", "-display", "none", "-no-reboot",
        # The PC's table of PCI interrupts is a loop in AML, which times out under KASAN.
        *["-machine", "q35"] * (series == "debug"),
        "-kernel", kernel_folder(series) / "vmlinuz",
        "-initrd", make_initramfs(series, start, folder),
        "-append", "console=ttyS0 loglevel=3 panic=-1 oops=panic mitigations=off "
                   "cryptomgr.notests tsc=reliable no_timer_check" + checking,
        "-fsdev", "local,id=host,path=/,security_model=none,readonly=on,multidevs=remap",
        "-device", "virtio-9p-pci,fsdev=host,mount_tag=host",
    ]


class CommandFailed(Exception):
    pass


class Guest:
    """Boots when it is made. `extra` is more arguments for QEMU."""

    def __init__(self, series, extra=()):
        self.series = series
        try:
            self._boot(extra)
        except RuntimeError as error:
            # On a busy host, one of QEMU's processors can run a breakpoint that the other has just
            # patched away. No module of ours is loaded yet, so this hides nothing of theirs.
            if "int3" not in str(error):
                raise
            self._boot(extra)

    def _boot(self, extra):
        self.folder = Path(tempfile.mkdtemp(prefix="zeroflap-lab-"))
        self.agent, their_agent = socket.socketpair()
        self.monitor, their_monitor = socket.socketpair()
        with their_agent, their_monitor:
            self.qemu = subprocess.Popen(
                qemu_command(self.series, AGENT, self.folder) + [
                    "-serial", f"file:{self.folder}/console",
                    "-chardev", f"socket,id=agent,fd={their_agent.fileno()}",
                    "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent",
                    "-chardev", f"socket,id=monitor,fd={their_monitor.fileno()}",
                    "-mon", "monitor,mode=control", *extra],
                stdin=subprocess.DEVNULL, pass_fds=[their_agent.fileno(), their_monitor.fileno()])
        self.answers = self.agent.makefile("rb")
        self.monitor_answers = self.monitor.makefile("r")
        try:
            self._answer("booting", 400)
            self.qmp("qmp_capabilities")
        except BaseException:
            self.stop()
            raise

    def _answer(self, what, timeout):
        self.agent.settimeout(timeout)
        try:
            status, out, err = map(int, self.answers.readline().split())
        except (OSError, ValueError) as error:
            self.qemu.kill()
            console = (self.folder / "console").read_text(errors="replace")
            raise RuntimeError(f"the guest is dead or stuck at: {what}\n{console}") from error
        return (status, self.answers.read(out).decode(errors="replace"),
                self.answers.read(err).decode(errors="replace"))

    def attempt(self, script, timeout=120):
        """The exit status, standard output and standard error of a shell script."""
        self.agent.sendall(script.encode(errors="surrogateescape") + b"\0")
        return self._answer(script, timeout)

    def run(self, script, timeout=120):
        status, out, err = self.attempt("set -e\n" + script, timeout)
        if status:
            raise CommandFailed(f"exit status {status} from: {script}\n{out}{err}")
        return out

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} > {path}")

    def modprobe(self, *modules):
        self.run(f"modprobe -C /dev/null -d /run/kernel -a {' '.join(modules)}")

    def qmp(self, command, **arguments):
        self.monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        while True:
            answer = json.loads(self.monitor_answers.readline())
            if "error" in answer:
                raise CommandFailed(answer)
            if "return" in answer:
                return answer["return"]

    def stop(self):
        """As a power cut would."""
        self.qemu.kill()
        self.qemu.wait()
        for stream in [self.answers, self.monitor_answers, self.agent, self.monitor]:
            stream.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def wait_for(condition, what, timeout=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.2)
    return result
