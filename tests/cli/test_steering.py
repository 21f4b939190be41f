# SPDX-License-Identifier: GPL-2.0-or-later
"""`zfctl env`, and a host that stays in service without some of its rails."""
import contextlib
import json
import os
import signal
import subprocess

import pytest
from cli.conftest import ENVIRONMENT, PROGRAMS, wait_for
from cli.status_server import StatusServer, rail, rails
from cli.sysfs import Sysfs, write
from cli.test_infiniband import POLLING, Host, address

NCCL, UCX = "NCCL_IB_HCA", "UCX_NET_DEVICES"
FRONT = {"speed_mbps": 100000, "full_mbps": 100000}
# mlx5_1 is critical, and is a prefix of two front-end ports.
HOST = rails(4, 1) + [rail(10, **FRONT), rail(11, **FRONT)]
DRAIN = "[rule:down]\nwhen = down >= 100ms\nwithin = 1s\naction = drain\n"


class Job:
    """It has no capability, and sees only the test's sysfs, /etc and home."""

    def __init__(self, folder, socket):
        self.folder, self.socket = folder, socket
        self.sys = folder / "sys"
        for name in ["sys", "home", "work"]:
            (folder / name).mkdir(exist_ok=True)
        write(folder / "etc", passwd=f"root:x:0:0::{folder}/home:/bin/sh")

    def run(self, *options, **environment):
        script = (f"mount --bind {self.sys} /sys; mount --bind {self.folder}/etc /etc\n"
                  'exec setpriv --bounding-set=-all "$@"')
        return subprocess.run(
            ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh", PROGRAMS / "zfctl",
             "env", "--socket", self.socket, *options], cwd=self.folder / "work", text=True,
            env=ENVIRONMENT | {"HOME": str(self.folder / "home")} | environment,
            capture_output=True, check=True, timeout=60)

    def changes(self, **environment):
        """As Slurm reads the lines. A variable that is unset is None."""
        lines = [line.split(" ") for line in self.run(**environment).stdout.splitlines()]
        return dict(rest.split("=", 1) if verb == "export" else {"unset": (rest, None)}[verb]
                    for verb, rest in lines)


@pytest.fixture
def server(tmp_path_factory):
    with contextlib.closing(StatusServer(tmp_path_factory.mktemp("s") / "s")) as started:
        started.set(HOST)
        yield started


@pytest.fixture
def job(server, tmp_path):
    return Job(tmp_path, server.path)


def test_it_prints_two_lines_or_nothing(server, job):
    assert job.run().stdout == (
        "export NCCL_IB_HCA=^=mlx5_1\n"
        "export UCX_NET_DEVICES=mlx5_0:1,mlx5_2:1,mlx5_3:1,mlx5_10:1,mlx5_11:1\n")
    server.set(rails(2) + [rail(2, "warning"), rail(3, "unknown"),
                           rail(4, "critical", unused=True)])
    done = job.run(NCCL_IB_HCA="mlx5")
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("name, before, after", [
    (NCCL, "", "^=mlx5_1"),
    (NCCL, "=", "^=mlx5_1"),
    (NCCL, "mlx5", "=mlx5_0,mlx5_2,mlx5_3,mlx5_10,mlx5_11"),
    (NCCL, "mlx5:1", "=mlx5_0:1,mlx5_2:1,mlx5_3:1,mlx5_10:1,mlx5_11:1"),
    (NCCL, "mlx5_3,mlx5_1,", "=mlx5_3,mlx5_10,mlx5_11"),
    (NCCL, "=mlx5_0,mlx5_1,mlx5_7", "=mlx5_0,mlx5_7"),
    (NCCL, "=mlx5_0:1:0:0,mlx5_1:1:1:0", "=mlx5_0:1:0:0"),
    (NCCL, "mlx5_0::0:1,mlx5_1::1:1", "=mlx5_0:1:0:1,mlx5_10:1:1:1,mlx5_11:1:1:1"),
    (NCCL, "^=mlx5_10,mlx5_11", "^=mlx5_10,mlx5_11,mlx5_1"),
    (NCCL, "^mlx5_10,irdma", "^=mlx5_10,irdma,mlx5_1"),
    (NCCL, "^=mlx5_1:2", "^=mlx5_1:2,mlx5_1"),
    (NCCL, "=mlx5_0,mlx5_1, mlx5_2,$(id)\nexport A=b", "=mlx5_0"),
    (NCCL, "^mlx5_1", None),
    (NCCL, "^", None),
    (NCCL, "=mlx5", None),
    (NCCL, "=mlx5_0,mlx5_10", None),
    (NCCL, "mlx5_0,mlx5_1:2", None),
    (UCX, "all", "mlx5_0:1,mlx5_2:1,mlx5_3:1,mlx5_10:1,mlx5_11:1"),
    (UCX, "mlx5_1:1,mlx5_0:1,bond0", "mlx5_0:1,bond0"),
    (UCX, "mlx5_0,mlx5_1", "mlx5_0"),
    (UCX, "mlx5_[0-2]:1", "mlx5_0:1,mlx5_2:1"),
    (UCX, "eth0,eth1", "eth0"),
    (UCX, "^mlx5_10:1", "^mlx5_10:1,eth1,mlx5_1:1"),
    (UCX, "mlx5_0:1,mlx5_10:1", None),
    (UCX, "", None),
])
def test_it_edits_what_the_user_has_set(job, name, before, after):
    assert job.changes(**{name: before}).get(name) == after


@pytest.mark.parametrize("name, value", [
    (NCCL, "=mlx5_1"), (NCCL, "mlx5_1"), (NCCL, "=mlx5_1,mlx5_7"), (NCCL, "^=mlx5_0,mlx5_2,mlx5_3"),
    (UCX, "mlx5_1:1"), (UCX, "mlx5_1:1,mlx5_10:1"), (UCX, "mlx5_1:1,eth0"), (UCX, "eth1")])
def test_a_job_keeps_its_only_rail(job, name, value):
    done = job.run(**{name: value})
    assert name not in done.stdout and f"a critical port stays in {name}:" in done.stderr


@pytest.mark.parametrize("other, steers", [
    ({}, True), ({"state": "warning"}, True), (FRONT | {"rail": True}, True),
    ({"state": "critical"}, False), ({"state": "unknown"}, False), ({"unused": True}, False),
    ({"state": "warning", "link": "down"}, False), (FRONT, False), ({"rail": False}, False),
    ({"default_route": True}, False), ({"rdma": None}, False)])
def test_only_a_good_rail_stands_in_for_a_rail(server, job, other, steers):
    server.set([rail(0, "critical", speed_mbps=100000), rail(1) | other])
    assert job.changes() == ({NCCL: "^=mlx5_0", UCX: "mlx5_1:1"} if steers else {})


@pytest.mark.parametrize("ports, before, after", [
    # One port of a device that has two.
    ([rail(0), rail(1, "critical", rdma="mlx5_0/2")], "", "^=mlx5_0:2"),
    ([rail(0), rail(1, "critical", rdma="mlx5_0/2")], "=mlx5_0", "=mlx5_0:1"),
    # A NIC did not come back from a boot, and the next one has its name.
    ([rail(0), rail(1, "critical", link="absent"), rail(2, rdma="mlx5_1/1")], "", None),
    ([rail(0), rail(1, "critical", **FRONT)], "", "^=mlx5_1"),
    ([rail(0), rail(1, "critical", port="mlx5_1/1", rdma=None, layer="infiniband")], "", None),
    (rails(12, 0), "^mlx5_1", "^=mlx5_1,mlx5_10,mlx5_11,mlx5_0"),
    (rails(19, *range(17)), "", "=mlx5_17,mlx5_18"),
    ([rail(0), rail(1, "critical", rdma="a;b/1")], "", None),
])
def test_other_hosts(server, job, ports, before, after):
    server.set(ports)
    assert job.changes(NCCL_IB_HCA=before).get(NCCL) == after


def test_it_goes_by_the_devices_that_the_job_can_see(server, job):
    sysfs = Sysfs(job.sys)
    for n in [0, 1, 7, 8]:
        sysfs.add(f"mlx5_{n}", address(n))
    server.set([rail(0), rail(1, "critical", vfs=[address(7)]), rail(2)])
    assert job.changes(NCCL_IB_HCA="mlx5") == {NCCL: "=mlx5_0,mlx5_2,mlx5_8", UCX: "mlx5_0:1"}
    sysfs.hide("mlx5_0")
    assert job.changes() == {}


def test_it_reads_the_libraries_files_in_their_order(job):
    def nccl(n):
        return f"#{NCCL}=mlx5\nNCCL_DEBUG=WARN\n{NCCL}==mlx5_{n},mlx5_1:1\r\n{NCCL}=mlx5"

    def ucx(n):
        return f"{UCX}=all\n {UCX} = mlx5_1:1,mlx5_{n}:1 ; two rails\r\n#{UCX}=all"

    def expect(n, **environment):
        assert job.changes(**environment) == {NCCL: f"=mlx5_{n}", UCX: f"mlx5_{n}:1"}

    write(job.folder / "etc", **{"nccl.conf": nccl(0)})
    write(job.folder / "etc/ucx", **{"ucx.conf": ucx(0)})
    expect(0)
    write(job.folder / "home", **{".nccl.conf": nccl(2), "ucx.conf": ucx(2)})
    expect(2)
    write(job.folder / "work", **{"mine": nccl(3), "ucx.conf": ucx(3)})
    expect(3, NCCL_CONF_FILE="mine")
    expect(0, NCCL_CONF_FILE="none", UCX_NET_DEVICES="mlx5_0:1,mlx5_1:1")


@pytest.mark.parametrize("transports, steers", [
    ("tcp,sm", False), ("^ib", False), ("rc_x,cuda_copy", True), ("^ud,tcp", True)])
def test_a_job_that_uses_ucx_without_rdma_keeps_its_network(job, transports, steers):
    assert (UCX in job.changes(UCX_TLS=transports)) == steers


@pytest.mark.parametrize("own", [{}, {NCCL: "mlx5", UCX: "all"}])
def test_the_other_nodes_of_a_job_undo_the_edit_of_the_batch_script(server, job, own):
    def task(environment):
        changed = environment | job.changes(SLURM_JOB_NUM_NODES="2", **environment)
        return {name: value for name, value in changed.items() if value is not None}

    server.set(rails(2, 1))
    batch = task(own)
    assert batch[UCX] == "mlx5_0:1" and task(batch) == batch
    server.set(rails(2, 0))
    assert task(batch)[UCX] == "mlx5_1:1" and task(batch) == task(own)
    server.set(rails(2))
    assert task(batch) == own
    assert task(batch | {NCCL: "=mlx5_1"})[NCCL] == "=mlx5_1"


def test_nothing_makes_it_fail_or_wait(server, job):
    os.mkfifo(job.folder / "home/.nccl.conf")
    assert job.run().stdout == ""
    server.status = {"ports": [7, {"port": 7, "rdma": "/", "state": "critical", "vfs": 7}]}
    assert job.run(NCCL_IB_HCA="").stdout == ""
    job.socket = job.folder / "none"
    assert json.loads(job.run("--json").stdout)["unknown"] == "zeroflapd is not running"


def test_a_user_without_the_socket_is_steered_and_the_host_stays_in_service(start_daemon, tmp_path):
    host = Host(start_daemon, tmp_path).start(
        "max_rails_left_out = 1\n[port:mlx5_0]\nrail = no\n" + DRAIN)
    job, daemon = Job(tmp_path, host.daemon.socket), host.daemon
    bulletin = daemon.socket.with_name(daemon.socket.name + ".health")
    daemon.socket.chmod(0)
    steered = {NCCL: "^=mlx5_3", UCX: "mlx5_0:1,mlx5_1:1,mlx5_2:1"}
    host.set(**POLLING)
    wait_for(lambda: job.changes() == steered)
    assert bulletin.stat().st_mode & 0o777 == 0o644
    assert job.changes(NCCL_IB_HCA="=mlx5_0,mlx5_3").get(NCCL) is None

    daemon.socket.chmod(0o660)
    assert host.unfit(0).startswith("fit: 1 rail left out; mlx5_3/1 critical: ")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: job.changes() == steered)
        os.utime(bulletin, (0, 0))
        assert job.changes() == {}
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    host.set("mlx5_2", **POLLING)
    host.wait("mlx5_2", state="critical")
    assert host.unfit().startswith("unfit: mlx5_2/1, mlx5_3/1 critical: ")
    daemon.stop()
    assert not bulletin.exists()


def lacking(found):
    return [{"ports": 4, "speed_mbps": 400000, "found": found, "state": "critical",
             "reason": "too few"}]


@pytest.mark.parametrize("most, ports, expectations, line", [
    (0, rails(4, 1), [], "unfit: eth1 critical: it flaps"),
    (2, rails(4, 1, 2), [], "fit: 2 rails left out; eth1, eth2 critical: it flaps"),
    (1, rails(4, 1, 2), [], "unfit: eth1, eth2 critical: it flaps"),
    (2, rails(2, 0, 1) + [rail(2, **FRONT)], [], "unfit: eth0, eth1 critical: it flaps"),
    (2, rails(2) + [rail(2, "critical", **FRONT)], [], "unfit: eth2 critical: it flaps"),
    (2, rails(2) + [rail(2, "critical", rdma=None)], [], "unfit: eth2 critical: it flaps"),
    (2, rails(2, 1) + [rail(2, "unknown")], [], "unknown: eth2 unknown: it flaps"),
    (2, rails(3, 1), lacking(3), "unfit: too few"),
    (2, rails(2) + [rail(2, "critical", speed_mbps=200000)], lacking(2), "unfit: too few"),
    (2, rails(3) + [rail(3, "critical", speed_mbps=200000)], lacking(3),
     "fit: 1 rail left out; eth3 critical: it flaps"),
])
def test_a_site_can_do_without_some_rails(program, server, most, ports, expectations, line):
    server.set(ports, expectations, max_rails_left_out=most)
    status = ["fit", "unfit", "unknown"].index(line.split(":")[0])
    assert program("zfctl", "check", "--socket", server.path, status=status,
                   stdout=True) == line + "\n"
