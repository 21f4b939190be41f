# SPDX-License-Identifier: GPL-2.0-or-later
"""make test-slurm-job: under Debian's Slurm, an RDMA job meets a connector that gets dirty."""
from guest import TOP, in_guest, wait_for
from rdma_rails import AS_USER
from rig import GENEROUS
from test_jobs import rails  # noqa: F401
from test_schedulers import services, start_slurm  # noqa: F401

EXAMPLES = in_guest(TOP / "contrib/slurm")
CONFIG = GENEROUS + "mode = enforce\nmax_rails_left_out = 1\n"
SLURM_CONF = """
ClusterName=lab
SlurmctldHost=gpu001(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/tmp/slurm/munge,cred_expire=10
StateSaveLocation=/tmp/slurm/state
SlurmdSpoolDir=/tmp/slurm/spool
SlurmctldPidFile=/tmp/slurm/slurmctld.pid
SlurmdPidFile=/tmp/slurm/slurmd.pid
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
TaskProlog=/tmp/hooks/task-prolog.sh
Epilog=/tmp/hooks/epilog.sh
MailProg=/bin/true
SlurmdTimeout=0
MessageTimeout=30
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=gpu001 NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def install_hooks(rig):
    rig.run("mkdir /tmp/hooks; cd /tmp/hooks\n"
            "for hook in task-prolog.sh epilog.sh; do\n"
            "  sed 's|/usr/bin/zfctl|/run/bin/zfctl|g; s|logger.*|cat >> /tmp/epilog.log|' "
            f"{EXAMPLES}/$hook > $hook; chmod +x $hook\n"
            "done")


def test_a_job_is_saved_from_a_dirty_connector(rig, rails, services):  # noqa: F811
    def submit(name, opts_in):
        program = f"rdma_job {name}.saved {name}.finish"
        script = (f"/tmp/checkpoint-job.sh {program}" if opts_in else f"--wrap 'srun {program}'")
        job = int(services.run(f"cd /tmp/work; {AS_USER} sbatch --parsable -o {name}.out {script}"))
        rails.wait_steps(name)
        assert "using rxe0\nusing rxe1\n" in rails.output(name)
        return job

    def field(job, name):
        return services.run(f"squeue -h -t all -j {job} -O {name}:").strip()

    def wait_state(job, state):
        wait_for(lambda: field(job, "State") == state, f"job {job} to be {state}")

    def assert_lost_its_work(name):
        rails.wait_output(name, "failed on rxe0 with status 12")
        assert rails.steps(name) and "saved" not in rails.output(name)

    install_hooks(rig)
    start_slurm(services, SLURM_CONF)
    rig.run(f"cp {EXAMPLES}/checkpoint-job.sh /tmp")

    alone = submit("alone", opts_in=True)
    rig.run("zfsim loss sim0 lane=3 db=9 over=5s")
    assert_lost_its_work("alone")
    wait_state(alone, "FAILED")
    rig.run("zfsim loss sim0 db=0")

    rig.load_module()
    rig.start_daemon(CONFIG)
    services.start("drains", "setpriv --bounding-set=-all zfctl slurm --interval 1s")
    services.start("notify", "setpriv --bounding-set=-all zfctl slurm-notify")
    rig.wait_show("sim0", lambda port: port["state"] == "ok")
    saved, unaware = submit("saved", opts_in=True), submit("unaware", opts_in=False)
    services.run(f"scontrol update JobId={unaware} AdminComment='the site: 1'")
    rig.wait_show("sim0", lambda port: len(port.get("jobs", [])) == 2)
    rig.run("zfsim loss sim0 lane=3 db=9 over=50s")

    # This job has the same handler, so a signal would have made it save.
    rails.wait_output("unaware", "zeroflap: link gpu001 sim0 (rxe0/1) is failing")
    assert_lost_its_work("unaware")
    rails.wait_output("unaware", f"job {unaware} did not finish, and its link gpu001 sim0 (rxe0/1) "
                                 "was down")
    wait_state(unaware, "FAILED")
    comment = field(unaware, "admin_comment")
    assert comment.startswith("the site: 1 zeroflap: link gpu001 sim0 went down")
    assert "lane 3" in comment and comment.count("zeroflap") == 1

    rails.wait("saved", lambda: rails.output("saved").count("using rxe1") == 2, "a second run")
    rails.wait_steps("saved")
    rails.finish("saved")
    wait_state(saved, "COMPLETED")
    output, steps = rails.output("saved"), rails.steps("saved")
    assert steps == list(range(1, len(steps) + 1))
    assert (output.count("using rxe0"), output.count("sending SIGUSR1")) == (1, 1)
    assert "status 12" not in output and "did not finish" not in output
    assert field(saved, "RestartCnt") == "1"
    assert [action["result"] for action in rig.events("action")
            if action["action"] == "notify-job"] == ["requested", "done"]
    for name in ["saved", "unaware"]:
        print(*(line for line in rails.output(name).splitlines()
                if not line.removeprefix("step ").isdigit()), sep="\n")
    print(comment, rig.run("cat /tmp/epilog.log"), sep="\n")
