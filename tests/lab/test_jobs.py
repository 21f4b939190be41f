# SPDX-License-Identifier: GPL-2.0-or-later
"""Real RDMA processes in the control groups of jobs and pods, on emulated rails."""
import pytest

from guest import wait_for
from rdma_rails import RdmaRails
from rig import GENEROUS

pytestmark = [pytest.mark.slow, pytest.mark.storage]

POD = "0f4c2a1e-7b3d-4c58-9a66-d2e1b0c9f877"
SLURM_V2 = "unified/system.slice/slurmstepd.scope/{}/step_0/user/task_0"


@pytest.fixture
def rails(rig):
    rig.start_emulator("optic=dr4", "optic=dr4")
    made = RdmaRails(rig, 2)
    yield made
    made.close()


def ids(owner):
    return sorted(job["id"] for job in owner.get("jobs", []))


def test_incidents_name_the_jobs_of_their_port_under_both_versions_of_cgroups(rig, rails):
    rig.run(f"mount -t tmpfs none /var/log; mkdir -p /var/log/pods/ml_train-0_{POD}\n"
            "zeroflap-query jobs --socket /tmp/jobs.sock & echo $! > /tmp/query.pid")
    config = GENEROUS + "jobs_socket = /tmp/jobs.sock\n"
    rig.load_module()
    rig.start_daemon(config)
    rails.start_job("old", "freezer/slurm/uid_1000/job_41/step_0", "NCCL_IB_HCA=rxe0")
    rails.start_job("new", SLURM_V2.format("job_42"), "NCCL_IB_HCA=^rxe1 IN_A_THREAD=1")
    rails.start_job("pod", f"unified/kubepods.slice/kubepods-pod{POD.replace('-', '_')}.slice/c",
                    "NCCL_IB_HCA==rxe1")
    rails.start_job("none", "unified/user.slice/slurmstepd.scope/job_43")
    for name in ["old", "new", "pod", "none"]:
        rails.wait_steps(name)
    rig.wait_show("sim0", lambda port: ids(port) == ["41", "42"])
    assert rig.wait_show("sim1", ids)["jobs"] == [
        {"scheduler": "kubernetes", "id": POD, "name": "ml/train-0"}]
    assert "pod ml/train-0" in rig.run("zfctl show sim1; umount /var/log")

    # The failure kills them, and the incident still knows them.
    rig.run("zfsim cut sim0")
    for name in ["old", "new"]:
        rails.wait_output(name, "with status 12")
    rig.wait_show("sim0", lambda port: "jobs" not in port)
    incident, = rig.records("incidents")
    assert incident["port"] == "sim0"
    assert sorted(incident["jobs"], key=lambda job: job["id"]) == [
        {"scheduler": "slurm", "id": "41", "uid": 1000},
        {"scheduler": "slurm", "id": "42", "uid": 65534}]
    for command in ["why sim0", "ticket sim0", f"show sim0 --at {incident['since']}"]:
        assert "Slurm job 41 (uid 1000)" in rig.run(f"zfctl {command}")

    # A restart states the end of a job that it missed. Without the service, it reads /proc itself.
    rig.stop("zeroflapd", "TERM")
    rig.stop("query")
    rails.finish("pod")
    rig.start_daemon(config)
    wait_for(lambda: [ids(record) for record in rig.events("jobs", "sim1")] == [[POD], []],
             "the end of the pod")
    rails.start_job("sluid", SLURM_V2.format("sEKNKTV3WPV500"), "NCCL_IB_HCA=rxe1")
    rig.wait_show("sim1", lambda port: ids(port) == ["sEKNKTV3WPV500"])
    assert ids(rig.records("incidents")[0]) == ["41", "42"]
