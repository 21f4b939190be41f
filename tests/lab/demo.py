# SPDX-License-Identifier: GPL-2.0-or-later
"""make demo: a connector gets dirty, a job is saved from it, and then a port is split."""
import sys

from fabric import PORT_SECTION, Fabric
from guest import BUILD, Guest, wait_for
from rdma_rails import RdmaRails
from rig import GENEROUS, Rig

JOB_GROUP = "unified/system.slice/slurmstepd.scope/job_48213/step_0"
TICKET = BUILD / "demo-ticket.html"


def say(text):
    bold, plain = ("\033[1m", "\033[0m") if sys.stdout.isatty() else ("", "")
    print(f"\n{bold}# {text}{plain}", flush=True)


def show(rig, command):
    print(f"\n$ {command}\n{rig.run(command)}", end="", flush=True)


def show_job(rails, lines):
    print(f"\n$ tail -n {lines} job.out", *rails.output("job").splitlines()[-lines:], sep="\n",
          flush=True)


def save_a_job(rig):
    rig.start_emulator("optic=dr4", "optic=dr4")
    rails = RdmaRails(rig, 2)
    rig.load_module()
    rig.start_daemon(GENEROUS + "mode = enforce\nmax_rails_left_out = 1\n")
    rails.start_job("job", JOB_GROUP, "zfctl notify-me --")
    rails.wait_steps("job")
    rig.wait_show("sim0", lambda port: "jobs" in port and port["state"] == "ok")
    rig.wait_samples("sim0", 3)
    say("Act 1. An RDMA job runs on two emulated mlx5 rails, under the real module and daemon.\n"
        '# It was started by "zfctl notify-me", so it gets SIGUSR1 if one of its links is failing.')
    show(rig, "zfctl status")

    say("A connector gets dirty on lane 3 of sim0. While the link is still up, the job is warned.")
    show(rig, "zfsim loss sim0 lane=3 db=9 over=50s")
    rails.wait_output("job", "saved step")
    show_job(rails, 5)
    show(rig, "zfctl status")
    saved = rails.steps("job")

    say("The job starts again, as Slurm would start it, and is steered off that rail.")
    show(rig, "zfctl env")
    rails.start_job("job", JOB_GROUP, "$(zfctl env | sed 's/^export //') zfctl notify-me --")
    rails.wait_output("job", "using rxe1\nstep")
    rig.wait_events("link-down", 1, "sim0")
    rails.wait_steps("job")
    rails.finish("job")
    steps = saved + rails.steps("job")
    assert steps == list(range(1, len(steps) + 1)), steps
    show_job(rails, 3)
    say(f"The link has gone down since. The job went on from step {saved[-1]} to step {steps[-1]}, "
        "and lost none.")
    show(rig, "zfctl why sim0")

    TICKET.write_text(rig.run("zfctl ticket sim0 --format html"))
    say("The connector is cleaned, and the link has to prove itself.")
    show(rig, "zfsim loss sim0 db=0")
    rig.wait_show("sim0", lambda port: port["link"] == "up")
    rig.wait_samples("sim0", 3)
    show(rig, "zfctl repair sim0 --did clean")
    show(rig, "zfctl verify sim0 --for 10s")
    show(rig, "zfctl status")
    say(f"The service ticket is in {TICKET}.")
    rails.close()


def split_a_port(rig):
    rig.start_emulator("optic=credo-dr4 driver=full", "optic=dr8")
    fabric = Fabric(rig)
    rig.load_module()
    rig.start_daemon(GENEROUS + "mode = enforce\nmodule_commands = yes\n" + PORT_SECTION)
    fabric.start_stream()
    rig.wait_samples("sim0", 5)
    say("Act 2 needs a driver that can split a port while it runs, which no real one can today.\n"
        "# A TCP stream runs on an 800G port. Lane 3 gets dirty, and the link flaps three times.")
    show(rig, "zfsim loss sim0 lane=3 db=5")
    rig.wait_show("sim0", lambda port: port["state"] == "warning")
    show(rig, "zfsim flap sim0 lane=3 for=200ms count=3 every=2s")
    wait_for(lambda: rig.json("show sim0").get("held"), "the degrade", timeout=120)
    # The latest sample may be from while the children were still dark.
    rig.wait_samples("sim0s3", 2)
    say("The rule bad-lane has split the port into 4x200 at both ends, and closed the bad lane.")
    show(rig, "zfctl status")
    before = fabric.received()
    fabric.wait_stream()
    say(f"The same TCP connection goes on: {before} lines had arrived, now {fabric.received()}, "
        'and none is missing.\n# "make lab" gives you a shell in this guest.')


def main(series):
    say(f"Booting Debian's Linux {series} in QEMU.")
    guest = Guest(series)
    try:
        rig = Rig(guest)
        save_a_job(rig)
        rig.reset()
        split_a_port(rig)
    finally:
        guest.stop()


if __name__ == "__main__":
    main(sys.argv[1])
