# SPDX-License-Identifier: GPL-2.0-or-later
"""A fresh Debian on a disk of its own, with systemd as its first process.

It is Debian 11 for Linux 5.10, and otherwise Debian 12.
"""
import os
import shutil
import subprocess
from pathlib import Path

from guest import BUILD, SYSTEM_PATH, TOP, Guest, kernel_folder
from rig import Rig

BOOT_MODULES = ["virtio_pci", "virtio_blk", "virtio_console", "crc32c_generic", "ext4"]
# A NIC with a real driver, on a hub that leads nowhere. QEMU can pull its cable.
NIC = ["-netdev", "hubport,id=wire,hubid=0", "-netdev", "hubport,id=far,hubid=0",
       "-device", "virtio-net-pci,netdev=wire,id=nic,romfile=",
       "-device", "virtio-net-pci,netdev=far,romfile="]
# Nobody logs in, and under emulation each of these costs seconds.
MASKED = ["getty.target", "serial-getty@ttyS0.service", "systemd-logind.service", "timers.target",
          "ldconfig.service", "systemd-journal-catalog-update.service", "e2scrub_reap.service"]
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /root
exec switch_root /root /sbin/init
"""
AGENT = """[Unit]
DefaultDependencies=no
[Service]
Environment=LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive
ExecStart=sh -c 'mkdir /run/bin; ln -s /bin/dash /run/bin/sh; \
    until [ -e /dev/vport*p1 ]; do sleep 0.1; done; exec agent /dev/vport*p1'
"""


def run(*command, **keywords):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                          env=os.environ | {"PATH": SYSTEM_PATH}, **keywords).stdout


def module_files(kernel, release, modules):
    listed = run("modprobe", "-d", kernel, "-S", release, "-C", "/dev/null", "--show-depends",
                 "-a", *modules)
    return list(dict.fromkeys(Path(line.split()[1]) for line in listed.splitlines()
                              if line.startswith("insmod")))


def make_initramfs(folder, kernel, release):
    root = folder / "initramfs"
    for name in ["bin", "dev", "modules", "root"]:
        (root / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    for number, path in enumerate(module_files(kernel, release, BOOT_MODULES)):
        run("sh", "-c", 'xz -dcf "$0" > "$1"', path, root / f"modules/{number:02}.ko")
    run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs.cpio", cwd=root)


def add_kernel(root, kernel, release):
    """The lab's kernel with its headers, and few modules, since DKMS has depmod read them all."""
    modules = root / "usr/lib/modules" / release
    modules.mkdir(parents=True)
    stock = kernel / "lib/modules" / release
    for path in [*module_files(kernel, release, ["virtio_net", "dummy"]),
                 *stock.glob("modules.builtin*"), stock / "modules.order"]:
        run("cp", "--parents", "-t", modules, path.relative_to(stock), cwd=stock)
    run("cp", "-a", "-t", modules, stock / "build", stock / "source")
    run("cp", "-a", "-t", root / "usr", kernel / "usr/src", kernel / "usr/lib")
    headers = root / "usr/src" / f"linux-headers-{release}"
    (headers / "Makefile").write_text((headers / "Makefile").read_text().replace(str(kernel), ""))
    # Without this, the build makes no BTF, which takes minutes under emulation.
    (headers / "vmlinux").unlink(missing_ok=True)
    run("depmod", "-b", root / "usr", release)


def make_disk(folder, series, files):
    """The files will be in /srv."""
    kernel = kernel_folder(series)
    release = (kernel / "release").read_text().strip()
    root = folder / "root"
    units = root / "etc/systemd/system"
    for path in [units / "sysinit.target.wants", root / "srv", root / "usr/local/bin"]:
        path.mkdir(parents=True)
    (units / "agent.service").write_text(AGENT)
    (units / "sysinit.target.wants/agent.service").symlink_to("../agent.service")
    for unit in MASKED:
        (units / unit).symlink_to("/dev/null")
    for program in ["zfsim", "tests/lab/agent"]:
        shutil.copy((BUILD / "bullseye" if series == "5.10" else BUILD) / program,
                    root / "usr/local/bin")
    for path in [*files, BUILD / f"linux-{series}/zfsim.ko"]:
        shutil.copy(path, root / "srv")
    add_kernel(root, kernel, release)
    make_initramfs(folder, kernel, release)
    if series == "5.10":
        # Here /lib is not yet a link to /usr/lib.
        (root / "lib").mkdir()
        (root / "lib/modules").symlink_to("../usr/lib/modules")
        fill = 'cp -dR --preserve=mode "$0"/. root'
        source = run(TOP / "scripts/root.sh", "fetch", "bullseye")
    else:
        fill = 'tar -xf "$0" -C root --exclude=./dev/\\*'
        source = run(TOP / "tests/package/guest-root.sh")
    run(*["fakeroot"] * (os.getuid() != 0), "sh", "-ec",
        f"{fill}; mkfs.ext4 -q -d root disk 2G; rm -rf root", source.strip(), cwd=folder)


def boot(folder, series):
    """Of two options of a kind, QEMU takes the later, so these replace the lab's own."""
    guest = Guest(series, [
        # Without RDRAND, the boot spins until it has gathered entropy.
        "-cpu", "qemu64,+rdrand",
        *NIC, "-drive", f"file={folder}/disk,format=raw,if=virtio,cache=unsafe",
        "-initrd", folder / "initramfs.cpio",
        "-append", "console=ttyS0 loglevel=3 panic=-1 oops=panic mitigations=off "
                   "cryptomgr.notests tsc=reliable no_timer_check net.ifnames=0 quiet"])
    guest.attempt("until [ -e /run/systemd/private ]; do sleep 1; done\n"
                  "systemctl is-system-running --wait", 600)
    return guest


class Host(Rig):
    def __init__(self, folder, series):
        self.folder = folder
        super().__init__(boot(folder, series))

    def reboot(self):
        self.run("(sleep 1; systemctl start --no-block poweroff.target) &")
        self.guest.qemu.wait(300)
        self.guest.stop()
        super().__init__(boot(self.folder, self.guest.series))

    def discard(self):
        self.guest.stop()
        (self.folder / "disk").unlink()

    def log(self):
        return self.run("journalctl -u zeroflapd -o cat")

    def service(self, name):
        return self.run(f"systemctl show zeroflapd --value -p {name}").strip()

    def held(self):
        return {port["port"]: port["held_as"] for port in self.json("status")["ports"]
                if port.get("held")}
