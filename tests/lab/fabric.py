# SPDX-License-Identifier: GPL-2.0-or-later
"""A job's view of the lab: sim0 in a bond, the far end in a namespace, and one TCP stream."""
import json

from guest import TOP, in_guest, wait_for

MTU = 9000
FAR_END_HOOK = in_guest(TOP / "tests/lab/far-end.sh")
# For the daemon's configuration. Under software emulation each program takes a second to start.
PORT_SECTION = f"[port:sim0]\nfar_end_hook = {FAR_END_HOOK}\nhook_timeout = 2min\n"


class Fabric:
    """Make it once the emulator runs. Both ends then have a bond0; rig.reset() undoes it all."""

    def __init__(self, rig):
        self.rig = rig
        rig.run("modprobe -C /dev/null -d /run/kernel bonding max_bonds=0\n"
                "ip netns add far; ip link set peer0 netns far")
        for place, port, host, mac in [("", "sim0", 1, ""),
                                       ("-n far", "peer0", 2, "address 02:00:00:00:00:02")]:
            rig.guest.write("/tmp/links", f"""
                link add bond0 {mac} mtu {MTU} type bond mode balance-rr miimon 100
                link set {port} down
                link set {port} master bond0
                address add 192.0.2.{host}/24 dev bond0
                link set bond0 up
                """)
            rig.run(f"ip {place} -batch /tmp/links")

    def start_stream(self):
        """Numbered lines, ten a second. The far end accepts one connection and no other."""
        self.rig.run("mkfifo /tmp/silence; : > /tmp/received\n"
                     "ip netns exec far busybox nc -l -p 5001 <> /tmp/silence >> /tmp/received &\n"
                     "echo $! > /tmp/receiver.pid")
        wait_for(lambda: ":5001" in self.rig.run("ss -N far -ltn"), "the receiver")
        self.rig.run("bash -c 'exec > /dev/tcp/192.0.2.2/5001\n"
                     "  while echo $((++n)); do read -t 0.1; done' <> /tmp/silence &\n"
                     "echo $! > /tmp/sender.pid")
        self.wait_stream()

    def received(self):
        """How many lines have arrived. None may be missing."""
        lines = self.rig.run("cat /tmp/received").split("\n")[:-1]
        assert lines == [str(number + 1) for number in range(len(lines))]
        return len(lines)

    def wait_stream(self, lines=10):
        """Until so many more have arrived."""
        goal = self.received() + lines
        wait_for(lambda: self.received() >= goal, "the stream to flow", timeout=120)

    def links(self, far=False):
        """This end's or the far end's links, by name, as "ip" describes them."""
        listed = self.rig.run(f"ip {'-n far' if far else ''} -json -stats link show")
        return {link["ifname"]: link for link in json.loads(listed)}

    def members(self, far=False):
        """The names of the bond's links that have a carrier."""
        return sorted(name for name, link in self.links(far).items()
                      if link.get("master") == "bond0" and "LOWER_UP" in link["flags"])
