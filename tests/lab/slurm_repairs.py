# SPDX-License-Identifier: GPL-2.0-or-later
"""What becomes of a drained Slurm node during its repair. "make test-slurm-repairs" runs these."""
import pytest

from guest import TOP, in_guest, wait_for
from test_schedulers import (QUICK_DRAIN, SLURM_CONF, cut, drains, mend, services,  # noqa: F401
                             start_slurm)

GUARD = in_guest(TOP / "contrib/slurm/epilog-guard.sh")


class Node:
    """gpu001, whose link is cut and mended."""

    def __init__(self, started):
        self.services, self.rig, self.run = started, started.rig, started.run
        self.rig.start("optic=dr4", "optic=dr4", config=QUICK_DRAIN)

    def serve(self, options=""):
        self.rig.stop("gpu001")
        self.services.start("gpu001", f"zfctl slurm --interval 1s {options}")

    def says(self, words):
        self.services.wait_said("gpu001", words)

    def state(self):
        return self.run("sinfo -h -n gpu001 -p all -o '%T|%E'").strip()

    def script(self, name, text):
        self.run(f"printf '#!/bin/sh\\n{text}\\n' > /tmp/{name}; chmod +x /tmp/{name}")

    def fail_epilog_while_draining(self):
        self.run("sbatch -w gpu001 -o /dev/null --wrap 'cat /tmp/slurm/finish'")
        wait_for(lambda: self.state().startswith("alloc"), "the job")
        cut(self.rig)
        self.says("gpu001 drained")
        self.run("echo > /tmp/slurm/finish")
        wait_for(lambda: self.state().startswith("drained"), "the job to end")


@pytest.fixture
def node(services):  # noqa: F811
    return Node(services)


def test_a_node_that_was_powered_off_leaves_room_for_other_drains(node):
    start_slurm(node.services, SLURM_CONF.replace("SlurmdTimeout=0", "SlurmdTimeout=12").replace(
        "NodeAddr=192.0.2.[2-4]", "NodeAddr=192.0.2.[2-4] State=CLOUD") + "PrivateData=cloud\n")
    node.serve()
    node.says("gpu001 fit")
    cut(node.rig)
    node.says("gpu001 drained")
    node.rig.stop("slurmd")
    wait_for(lambda: "DOWN" in node.run("scontrol show node gpu001"), "the node to go down", 120)
    node.services.start("slurmd", "slurmd -D -N gpu001")
    mend(node.rig)
    node.says("still-down: the drain is lifted")
    wait_for(lambda: node.state().startswith("down|zeroflap: "), "slurmd to answer")

    # The limit is one node.
    node.rig.stop("gpu001")
    cut(node.rig)
    node.services.start("gpu002", "zfctl slurm --node gpu002 --interval 1s")
    node.services.wait_said("gpu002", "gpu002 drained")
    mend(node.rig)
    node.serve("--resume-down")
    node.says("gpu001 resumed")
    wait_for(lambda: node.state() == "idle|none", "the node to be in service")


def test_a_node_whose_epilog_failed_is_not_released(node):
    node.script("epilog", "exit 1")
    node.script("check", "echo GPU 3 is gone; test -e /tmp/slurm/repaired")
    start_slurm(node.services, SLURM_CONF + "Epilog=/tmp/epilog\n")
    node.serve("--resume-check /tmp/check")
    node.fail_epilog_while_draining()
    assert "epilog error" in node.run("cat /tmp/slurmctld.log")
    assert node.state().startswith("drained|zeroflap: sim0 critical"), "Slurm keeps no trace of it"
    mend(node.rig)
    node.says("held: /tmp/check failed: GPU 3 is gone")
    assert drains(node.services) == {"gpu001": "zeroflap: held: /tmp/check failed: GPU 3 is gone"}

    # It leaves room for another, and stays held through a new fault and its end.
    cut(node.rig)
    node.services.start("gpu002", "zfctl slurm --node gpu002 --interval 1s --no-resume")
    node.services.wait_said("gpu002", "gpu002 drained")
    mend(node.rig)
    node.services.wait_said("gpu002", "held: waiting to be resumed by hand")
    node.says("held: /tmp/check failed")
    node.run("touch /tmp/slurm/repaired")
    node.says("gpu001 resumed")
    assert list(drains(node.services)) == ["gpu002"]

    # The guard needs no option.
    node.script("epilog", f"export SLURM_CONF=/tmp/slurm/slurm.conf; exec {GUARD} /bin/false")
    node.serve()
    node.fail_epilog_while_draining()
    mend(node.rig)
    node.says("left-alone: somebody else took it out of service: Epilog error")
    assert node.state() == "drained|Epilog error"
