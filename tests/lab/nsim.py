# SPDX-License-Identifier: GPL-2.0-or-later
"""netdevsim with the series of upstream/ethtool, on the debug kernel."""
import json
from contextlib import contextmanager

from guest import wait_for
from rig import GENEROUS

CONTROLS = "/sys/kernel/debug/netdevsim/netdevsim1/ports/0/ethtool"
OPTED_IN = GENEROUS + "ethtool_series = 7.3*\n"
FLAPPER = """
import json, sys, time
def change(carrier):
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    with open(sys.argv[1], "w") as file:
        file.write(carrier)
    return [before // 1000, time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1000]
edges = []
for _ in range(100):
    for carrier, seconds in [("0", 0.02), ("1", 0.28)]:
        edges.append(change(carrier))
        time.sleep(seconds)
print(json.dumps(edges))
"""


@contextmanager
def netdevsim(guest):
    """One port, nsim0, whose downs are for an unsupported rate."""
    guest.modprobe("netdevsim")
    try:
        guest.run("mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug\n"
                  "echo 1 1 > /sys/bus/netdevsim/new_device")
        name = wait_for(lambda: guest.attempt("ls /sys/bus/netdevsim/devices/netdevsim1/net")[1],
                        "netdevsim's port")
        guest.run(f"ip link set {name.strip()} name nsim0 up\n"
                  f"cd {CONTROLS}/link; echo 3 > ext_state; echo 2 > ext_substate")
        yield
    finally:
        guest.run("rmmod netdevsim")


def hundred_flaps(rig, carrier=f"{CONTROLS}/link/carrier"):
    """Of 20 ms. Gives the boot times before and after each edge, in microseconds."""
    rig.guest.write("/tmp/flapper.py", FLAPPER)
    return json.loads(rig.run(f"/usr/bin/python3 -BS /tmp/flapper.py {carrier}", timeout=600))
