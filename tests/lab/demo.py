# SPDX-License-Identifier: GPL-2.0-or-later
"""make demo: a connector gets dirty, the link flaps, and policy takes it out of the job's way."""
import sys

from rig import Rig
from guest import Guest, wait_for

CONFIG = """
[daemon]
mode = enforce
startup_grace = 0s

[rule:flapping]
when = flaps >= 3
within = 10min
action = admin-down
"""


def say(text):
    bold, plain = ("\033[1m", "\033[0m") if sys.stdout.isatty() else ("", "")
    print(f"\n{bold}# {text}{plain}", flush=True)


def show(rig, command):
    print(f"\n$ {command}\n{rig.run(command)}", end="", flush=True)


def tell_story(rig):
    rig.start_emulator("optic=dr4", "optic=dr8 driver=mlx5")
    rig.run("ip netns add switch; ip link set peer0 netns switch\n"
            "ip -n switch address add 192.0.2.2/24 dev peer0; ip -n switch link set peer0 up\n"
            "ip address add 192.0.2.1/24 dev sim0")
    rig.load_module()
    rig.start_daemon(CONFIG)
    rig.wait_samples("sim0", 3)
    say("Two emulated 800G ports, watched by the real module and daemon.")
    show(rig, "zfctl status")

    say("A connector gets dirty on lane 3 of sim0. The link is still up...")
    show(rig, "zfsim loss sim0 lane=3 db=7 over=15s")
    rig.wait_show("sim0", lambda port: port["state"] == "warning")
    show(rig, "zfctl status")

    say("...until it flaps three times, for 20 ms each. The rule takes the port down.")
    show(rig, "zfsim flap sim0 lane=3 for=20ms count=3 every=2s")
    wait_for(lambda: rig.json("show sim0").get("held"), "the policy")
    show(rig, "zfctl events sim0 --since -7s | grep -v -e health -e incident | cut -c 12-110")
    show(rig, "zfctl status")

    say("The readings around it show which lane went bad, and when.")
    show(rig, "zfctl history sim0 rx_power media_snr media_ber")

    say("The connector is cleaned, and the port is put back.")
    show(rig, "zfsim loss sim0 db=0")
    show(rig, "zfctl restore sim0")
    rig.wait_show("sim0", lambda port: port["state"] == "ok")
    show(rig, "ping -q -c 2 -i 0.2 192.0.2.2 | grep packets")
    show(rig, "zfctl status")
    say('"make lab" gives you a shell in this guest.')


def main(series):
    say(f"Booting Debian's Linux {series} in QEMU.")
    guest = Guest(series)
    try:
        tell_story(Rig(guest))
    finally:
        guest.stop()


if __name__ == "__main__":
    main(sys.argv[1])
