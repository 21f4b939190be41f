# SPDX-License-Identifier: GPL-2.0-or-later
"""Real RDMA across the emulated cables: rxeN on simN, and farN at the other end of its cable."""
import re

from guest import wait_for

# Version 1 is in "freezer" there, and version 2 in "unified".
CGROUPS = "/sys/fs/cgroup"
AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups"


class RdmaRails:
    """Make it once the emulator runs, and close it before the rig is reset."""

    def __init__(self, rig, count):
        self.rig = rig
        guest = rig.guest
        guest.modprobe("rdma_rxe", "ib_uverbs", "ifb", "sch_ingress", "cls_matchall", "act_mirred",
                       *([] if guest.series == "7.3" else ["crc32_generic"]))
        # Both ends are in one namespace, so a rule must send their packets over the cable.
        self.rules = []
        routes, devices, settings = [], [], []
        for n in range(count):
            for port, device, own, other in [(f"sim{n}", f"rxe{n}", 1, 2),
                                             (f"peer{n}", f"far{n}", 2, 1)]:
                table = 100 + 2 * n + own
                self.rules.append(f"iif lo to 10.9.{n}.{other} pref 50 table {table}")
                routes += [f"address add 10.9.{n}.{own}/24 dev {port}",
                           f"route add default dev {port} table {table}"]
                devices.append(f"link add {device} type rxe netdev {port}")
                settings += [f"echo 1 > {port}/accept_local", f"echo 1 > {port}/arp_ignore"]
        self.batch("ip", "link set lo up", *routes, *(f"rule add {rule}" for rule in self.rules),
                   "rule add pref 100 table local", "rule delete pref 0")
        rig.run("cd /proc/sys/net/ipv4/conf\n" + "\n".join(settings))
        self.batch("rdma", *devices)
        # A NIC sends into a dead link and retries. rdma_rxe gives up at once if the stack refuses
        # a packet, as it does for a moment when the carrier drops. A detour hides that from it.
        self.batch("ip", "link add detour up type ifb")
        self.batch("tc", *(line for n in range(count) for line in [
            f"qdisc add dev sim{n} clsact",
            f"filter add dev sim{n} egress matchall action mirred egress redirect dev detour"]))
        rig.run("chmod a+rw /dev/infiniband/uverbs*; mkdir -m 777 /tmp/work\n"
                f"mount -t tmpfs none {CGROUPS}; cd {CGROUPS}; mkdir freezer unified\n"
                "mount -t cgroup -o freezer none freezer; mount -t cgroup2 none unified")

    def batch(self, program, *lines):
        self.rig.guest.write("/tmp/batch", "\n".join([*lines, ""]))
        self.rig.run(f"{program} -b /tmp/batch")

    def close(self):
        self.rig.run(f"cd {CGROUPS}; until find . -mindepth 2 -type d -delete; do\n"
                     "  kill -KILL $(find . -mindepth 3 -name cgroup.procs -exec cat {} +) || :\n"
                     f"done; umount -l {CGROUPS}")
        self.batch("ip", "rule add pref 0 table local", "rule delete pref 100",
                   "link delete detour", *(f"rule delete {rule}" for rule in self.rules))

    def start_job(self, name, cgroup, prefix=""):
        """`cgroup` is like unified/system.slice/..., and `prefix` goes before the job's command."""
        self.rig.run(f"mkdir -p {CGROUPS}/{cgroup}; cd {CGROUPS}/{cgroup}\n"
                     f"sh -c 'echo $$ > cgroup.procs; exec \"$@\"' sh {AS_USER} env "
                     f"{prefix} rdma_job /tmp/work/{name}.saved /tmp/work/{name}.finish "
                     f"> /tmp/work/{name}.out 2>&1 &")

    def output(self, name):
        return self.rig.guest.attempt(f"cat /tmp/work/{name}.out")[1]

    def steps(self, name):
        return [int(step) for step in re.findall(r"^step (\d+)$", self.output(name), re.M)]

    def wait_steps(self, name, count=3):
        """Until it has made so many more."""
        goal = len(self.steps(name)) + count
        self.wait(name, lambda: len(self.steps(name)) >= goal, "more steps")

    def wait_output(self, name, words):
        self.wait(name, lambda: words in self.output(name), words)

    def wait(self, name, condition, what):
        try:
            wait_for(condition, f"{what} from {name}", 90)
        except TimeoutError as error:
            raise AssertionError(f"{error}:\n{self.output(name)[-2000:]}") from error

    def finish(self, name):
        self.rig.run(f"touch /tmp/work/{name}.finish")
        self.wait_output(name, "finished")
