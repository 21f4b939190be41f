# SPDX-License-Identifier: GPL-2.0-or-later
"""make demo: a connector gets dirty, the link flaps, and policy takes the bad lane out."""
import sys

from fabric import PORT_SECTION, Fabric
from guest import BUILD, Guest, wait_for
from rig import GENEROUS, Rig

CONFIG = GENEROUS + "mode = enforce\nmodule_commands = yes\n" + PORT_SECTION
TICKET = BUILD / "demo-ticket.html"


def say(text):
    bold, plain = ("\033[1m", "\033[0m") if sys.stdout.isatty() else ("", "")
    print(f"\n{bold}# {text}{plain}", flush=True)


def show(rig, command):
    print(f"\n$ {command}\n{rig.run(command)}", end="", flush=True)


def tell_story(rig):
    rig.start_emulator("optic=credo-dr4 driver=full", "optic=dr8")
    fabric = Fabric(rig)
    rig.load_module()
    rig.start_daemon(CONFIG)
    fabric.start_stream()
    rig.wait_samples("sim0", 5)
    say("Two emulated 800G ports, under the real module and daemon. A TCP stream runs on sim0.")
    show(rig, "zfctl status")

    say("A connector gets dirty on lane 3 of sim0. The link is still up, and nothing alarms...")
    show(rig, "zfsim loss sim0 lane=3 db=5 over=15s")
    rig.wait_show("sim0", lambda port: port["metrics"]["rx_power_mw"][2] < 0.4 and
                  port["state"] == "warning")
    show(rig, "zfctl status")
    show(rig, "zfctl history sim0 rx_power media_snr")

    say("...until it flaps three times. The rule bad-lane splits the port at both ends.")
    show(rig, "zfsim flap sim0 lane=3 for=200ms count=3 every=2s")
    wait_for(lambda: rig.json("show sim0").get("held"), "the degrade", timeout=120)
    show(rig, "zfctl events sim0 | grep -e link- -e outage -e action | cut -c 12-140")
    show(rig, "zfctl why sim0")
    # The latest sample may be from while the children were still dark.
    rig.wait_samples("sim0s3", 2)
    show(rig, "zfctl status")
    before = fabric.received()
    fabric.wait_stream()
    say(f"The same TCP connection goes on: {before} lines had arrived, now {fabric.received()}, "
        "and none is missing.")

    TICKET.write_text(rig.run("zfctl ticket sim0 --format html"))
    say("The connector is cleaned. The port is made whole, and has to prove itself.")
    show(rig, "zfsim loss sim0 db=0")
    show(rig, "zfctl restore sim0")
    rig.wait_samples("sim0", 3)
    show(rig, "zfctl repair sim0 --did clean")
    show(rig, "zfctl verify sim0 --for 10s")
    show(rig, "zfctl status")
    say(f'The service ticket is in {TICKET}. "make lab" gives you a shell in this guest.')


def main(series):
    say(f"Booting Debian's Linux {series} in QEMU.")
    guest = Guest(series)
    try:
        tell_story(Rig(guest))
    finally:
        guest.stop()


if __name__ == "__main__":
    main(sys.argv[1])
