# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's own Slurm and Prometheus, in the guest, acting on an emulated link."""
import contextlib
import json
import shlex
import subprocess

import pytest

from cli.status_server import StatusServer, rail
from guest import BUILD, TOP, in_guest, wait_for
from rig import GENEROUS

pytestmark = [pytest.mark.slow, pytest.mark.storage]

PROMETHEUS = TOP / "contrib/prometheus"
# Critical after a second down, and fit again after a second up, however often that happens.
QUICK_DRAIN = GENEROUS + """
[rule:down]
when = down >= 1s
within = 1s
action = drain

[rule:repeated]
when = episodes >= 100
within = 1h
action = drain
"""
# Only gpu001 has a slurmd. The other nodes are there to be drained.
SLURM_CONF = """
ClusterName=lab
SlurmctldHost=gpu001(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/tmp/slurm/munge
StateSaveLocation=/tmp/slurm/state
SlurmdSpoolDir=/tmp/slurm/spool
SlurmctldPidFile=/tmp/slurm/slurmctld.pid
SlurmdPidFile=/tmp/slurm/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SlurmdTimeout=0
MessageTimeout=5
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=gpu001 NodeAddr=127.0.0.1
NodeName=gpu[002-004] NodeAddr=192.0.2.[2-4]
PartitionName=all Nodes=ALL Default=YES
PartitionName=again Nodes=gpu[001-002]
"""
SLURM_ENVIRONMENT = "export SLURM_CONF=/tmp/slurm/slurm.conf\n"


class Services:
    """Programs in the guest's background, each with a log."""

    def __init__(self, rig):
        self.rig = rig
        self.names = []

    def run(self, script):
        return self.rig.run(SLURM_ENVIRONMENT + script)

    def start(self, name, command):
        self.names.append(name)
        self.run(f"{command} > /tmp/{name}.log 2>&1 &\necho $! > /tmp/{name}.pid")

    def last_said(self, name):
        return self.run(f"tail -n 1 /tmp/{name}.log")

    def wait_said(self, name, words):
        wait_for(lambda: words in self.last_said(name), f"{name} to say {words}")

    def succeeds(self, command):
        return self.rig.guest.attempt(SLURM_ENVIRONMENT + command)[0] == 0


@pytest.fixture
def services(rig):
    started = Services(rig)
    # Slurm resolves no address on a host that has only 127.0.0.1.
    rig.run("ip link set lo up; ip address add 192.0.2.1/32 dev lo\n"
            "echo 127.0.0.1 localhost gpu001 > /tmp/hosts; mount --bind /tmp/hosts /etc/hosts")
    yield started
    for name in reversed(started.names):
        print(f"{name}:\n{rig.run(f'tail -n 15 /tmp/{name}.log')}")
        rig.stop(name)
    rig.run("umount /etc/hosts; ip address delete 192.0.2.1/32 dev lo")


def cut(rig):
    rig.run("zfsim cut sim0")
    rig.wait_show("sim0", lambda port: port["state"] == "critical")


def mend(rig):
    rig.run("zfsim mend sim0")
    rig.wait_show("sim0", lambda port: port["state"] in ["ok", "warning"])


def start_controller(services):
    services.start("slurmctld", "slurmctld -D")
    wait_for(lambda: services.succeeds("scontrol ping | grep -q UP"), "slurmctld")


def start_slurm(services, settings=SLURM_CONF):
    rig = services.rig
    rig.run("rm -rf /tmp/slurm; mkdir -p /tmp/slurm/state /tmp/slurm/spool\n"
            "mkfifo /tmp/slurm/finish; mungekey -k /tmp/slurm/key")
    rig.guest.write("/tmp/slurm/slurm.conf", settings)
    # The guest has no cgroups, and with this slurmd does not look for any.
    rig.guest.write("/tmp/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
    services.start("munged", "munged -F -f --key-file /tmp/slurm/key -S /tmp/slurm/munge "
                   "--pid-file /tmp/slurm/munged.pid --seed-file /tmp/slurm/seed --origin lo")
    wait_for(lambda: services.succeeds("munge -n -S /tmp/slurm/munge"), "munged")
    start_controller(services)
    services.start("slurmd", "slurmd -D -N gpu001")


def drains(services):
    lines = services.run("sinfo -h -N -t drain -o '%N|%E'").splitlines()
    return dict(line.split("|") for line in lines)


def test_slurm_drains_and_resumes_within_its_limit_and_leaves_people_alone(rig, services):
    def job_state(job):
        return services.run(f"squeue -h -t all -j {job} -o %T").strip()

    def submit(script):
        return int(services.run(f"sbatch --parsable -w gpu001 -o /dev/null --wrap '{script}'"))

    rig.start("optic=dr4", "optic=dr4", config=QUICK_DRAIN)
    start_slurm(services)
    # As its unit runs it: root, with no capability.
    services.start("gpu001", "setpriv --bounding-set=-all zfctl slurm --interval 1s")
    services.wait_said("gpu001", "gpu001 fit")

    running = submit("cat /tmp/slurm/finish")
    wait_for(lambda: job_state(running) == "RUNNING", "the first job")
    cut(rig)
    wait_for(lambda: "fiber" in drains(services).get("gpu001", ""), "a drain with the verdict")
    assert drains(services)["gpu001"].startswith("zeroflap: sim0 critical: ")
    waiting = submit("true")
    rig.run("echo > /tmp/slurm/finish")
    wait_for(lambda: job_state(running) == "COMPLETED", "the running job to finish")
    wait_for(lambda: services.run("sinfo -h -n gpu001 -p all -o %T") == "drained\n", "drained")
    assert job_state(waiting) == "PENDING"

    # Not knowing changes nothing.
    rig.stop("zeroflapd", "TERM")
    services.wait_said("gpu001", "unknown: zeroflapd is not running")
    assert list(drains(services)) == ["gpu001"]
    rig.start_daemon(QUICK_DRAIN)
    services.wait_said("gpu001", "gpu001 drained")

    # The link recovers while the controller is away.
    rig.stop("slurmctld", "TERM")
    mend(rig)
    services.wait_said("gpu001", "retrying")
    start_controller(services)
    wait_for(lambda: job_state(waiting) == "COMPLETED", "the waiting job")
    assert drains(services) == {}

    # Field case 18: a person takes over our drain, and it outlasts recovery and a new fault.
    cut(rig)
    services.wait_said("gpu001", "gpu001 drained")
    rig.stop("gpu001")
    services.run("scontrol update NodeName=gpu001 State=DRAIN Reason='new GPU, ask Kim'")
    mend(rig)
    for node in ["gpu001", "gpu002", "gpu003", "gpu004"]:
        services.start(node, f"zfctl slurm --node {node} --interval 1s --max-drained 50%")
        services.wait_said(node, "left-alone" if node == "gpu001" else "fit")

    # A switch reboots: three more nodes want to drain at the same moment, and two may.
    cut(rig)

    def settled():
        said = sorted(services.last_said(f"gpu00{n}").split()[1] for n in [2, 3, 4])
        return said == ["at-limit:", "drained:", "drained:"] and len(drains(services)) == 3
    wait_for(settled, "two drains, and one node at the limit")
    mend(rig)
    wait_for(lambda: drains(services) == {"gpu001": "new GPU, ask Kim"}, "the others to resume")


def dashboard_queries():
    dashboard = json.loads((PROMETHEUS / "dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] if panel["type"] != "row"
               for target in panel["targets"]]
    queries += [variable["query"].removeprefix("label_values(").rsplit(",", 1)[0]
                for variable in dashboard["templating"]["list"] if variable["type"] == "query"]
    return [query.replace("$instance", ".+").replace("$port", ".+").replace("$__range", "1h")
            .replace("$__rate_interval", "1m") for query in queries]


def without_data(rig, queries):
    """Asked over a range of time, as Grafana does, and in one go, since the guest is slow."""
    requests = " --next ".join(
        "-s -w '\\n' 127.0.0.1:9090/api/v1/query_range -d start=$((now - 600)) -d end=$now "
        f"-d step=5 --data-urlencode {shlex.quote(f'query={query}')}" for query in queries)
    answers = rig.run(f"now=$(date +%s); curl {requests}").splitlines()
    empty = [query for query, answer in zip(queries, answers, strict=True)
             if not json.loads(answer)["data"]["result"]]
    print("No data yet:", empty)
    return empty


def metrics_of_a_real_nic(folder):
    """The emulated one has neither PCIe nor counters of RDMA."""
    with contextlib.closing(StatusServer(folder / "s")) as server:
        server.set([rail(0, metrics={"rdma_retries": 1, "rdma_cnp_handled": 2}, pcie={
            "width": 8, "max_width": 16, "speed_gts": 16, "max_speed_gts": 32,
            "slot_speed_gts": 16})])
        lines = subprocess.check_output([BUILD / "zfctl", "metrics", "--socket", server.path],
                                        text=True).splitlines(keepends=True)
    return "".join(line for line in lines if line.startswith(("zeroflap_rdma", "zeroflap_pcie")))


def test_the_alert_rules_pass_their_unit_tests():
    subprocess.run(["promtool", "test", "rules", "alerts_test.yml"], cwd=PROMETHEUS, check=True)


def test_prometheus_scrapes_alerts_and_feeds_the_dashboard(rig, services, tmp_path):
    def query(expression):
        answer = rig.guest.attempt("curl -sf 127.0.0.1:9090/api/v1/query --data-urlencode "
                                   + shlex.quote(f"query={expression}"))[1]
        return answer and json.loads(answer)["data"]["result"]

    rig.start("optic=dr4", "optic=dr8", config=QUICK_DRAIN)
    rig.run("chgrp nogroup /run/zeroflap/zeroflap.sock")
    services.start("exporter", "setpriv --reuid nobody --regid nogroup --clear-groups "
                   "zfctl metrics --listen")
    services.wait_said("exporter", "http://127.0.0.1:9587/metrics")
    rig.guest.write("/tmp/metrics", metrics_of_a_real_nic(tmp_path))
    services.start("nic", "busybox httpd -f -p 127.0.0.1:9588 -h /tmp")
    rig.guest.write("/tmp/prometheus.yml", json.dumps({
        "global": {"scrape_interval": "5s", "evaluation_interval": "5s"},
        "rule_files": [in_guest(PROMETHEUS / "alerts.yml")],
        "scrape_configs": [{"job_name": "zeroflap",
                            "static_configs": [{"targets": ["127.0.0.1:9587"]}]},
                           {"job_name": "nic",
                            "static_configs": [{"targets": ["127.0.0.1:9588"]}]}]}))
    services.start("prometheus", "GOMAXPROCS=1 prometheus --config.file /tmp/prometheus.yml "
                   "--storage.tsdb.path /tmp/tsdb --web.listen-address 127.0.0.1:9090")
    rig.wait_show("sim1")
    rig.run("""echo '{"metrics": {"tx_power_mw": [1.5, 1.5]}}' | zfctl far-end sim1 -""")
    wait_for(lambda: query("zeroflap_up == 1"), "a scrape", 180)
    assert query('ALERTS{severity="critical"}') == []

    cut(rig)
    firing = wait_for(lambda: query('ALERTS{alertname="ZeroflapPortCritical",'
                                    'alertstate="firing"}'), "the alert")
    assert [alert["metric"]["port"] for alert in firing] == ["sim0"]
    assert len(dashboard_queries()) > 15
    wait_for(lambda: not without_data(rig, dashboard_queries()), "data for every query")
    assert query("zeroflap_pcie_capacity_ratio == 0.5")

    exposed = rig.run("curl -sf 127.0.0.1:9587/metrics")
    checked = subprocess.run(["promtool", "check", "metrics"], input=exposed, text=True,
                             capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    values = {(line.split("{")[0], '"sim1"' in line): float(line.split()[-1])
              for line in exposed.splitlines() if line.startswith("zeroflap_")}
    assert values["zeroflap_capacity_bytes_per_second", True] == 800e9 / 8
    assert values["zeroflap_rx_power_watts", True] == pytest.approx(
        rig.json("show sim1")["metrics"]["rx_power_mw"][-1] / 1000, rel=0.1)
    assert not services.succeeds("curl -sf 192.0.2.1:9587/metrics")

    rig.stop("zeroflapd", "TERM")
    wait_for(lambda: query("zeroflap_up == 0") and not query("zeroflap_port_health"), "silence")
