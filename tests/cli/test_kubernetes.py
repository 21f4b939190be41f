# SPDX-License-Identifier: GPL-2.0-or-later
"""zfkube against a mock of the API server. "make test-kubernetes" has the real one."""
import contextlib
from types import SimpleNamespace

import pytest
from cli.conftest import veth
from cli.kubernetes import NODES, RULES, TAINT, Cluster, MockApi, make_certificate
from cli.kubernetes_stories import *  # noqa: F401,F403
from cli.status_server import rails


@pytest.fixture
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("k")
    with contextlib.closing(MockApi(folder)) as api:
        with contextlib.closing(Cluster(api, folder)) as started:
            yield started


@pytest.fixture
def crowd():
    return 10


def test_a_taint_that_is_set_between_its_read_and_its_write_stays(cluster):
    theirs = [{"key": f"theirs{n}", "effect": "NoSchedule"} for n in range(3)]
    done = []

    def interfere(method, path):
        if (method, path) == ("PATCH", f"{NODES}/gpu1") and done != theirs:
            done.append(theirs[len(done)])
            cluster.api.serve(method, path, {"spec": {"taints": done}})

    cluster.api.intercept = interfere
    cluster.add_node("gpu1")
    cluster.start("gpu1", "--taint=node", interval="1h",
                  daemon=cluster.new_daemon(rails(2, 1))).wait("tainted")
    assert cluster.node("gpu1")["spec"]["taints"] == theirs + [TAINT]


def test_it_says_what_is_wrong_with_the_server_and_carries_on(cluster):
    cluster.api.intercept = lambda method, path: (200, ["\x1b"])
    agent = cluster.start("gpu1", "--taint=both", daemon=cluster.new_daemon(rails(2, 1)))
    agent.wait(f"retrying: GET {NODES}/gpu1: the answer is not an object of Kubernetes")
    cluster.api.intercept = lambda method, path: (429, {"message": "\x1b[2J"})
    agent.wait(f"retrying: GET {NODES}/gpu1: status 429: \\x1b[2J")
    cluster.api.intercept = lambda method, path: None
    agent.wait("retrying: the cluster has no node of this name")

    del cluster.api.objects[RULES]
    cluster.add_node("gpu1")
    agent.wait("retrying: the cluster has no DeviceTaintRule")
    assert cluster.tainted() == {"gpu1"} and cluster.condition("gpu1")[0] == "True"

    agent.stop()
    make_certificate(cluster.folder)
    cluster.start("gpu1").wait(f"retrying: https://127.0.0.1:{cluster.api.port}: SSL certificate")


def test_it_follows_a_real_daemon_without_its_socket(cluster, start_daemon):
    daemon = start_daemon(ports="v0", prepare=veth("v0"), settings=(
        "startup_grace = 0s\n[rule:down]\nwhen = down >= 100ms\nwithin = 1s\naction = drain\n"))
    # Root could use the socket whatever its mode, so this one leads nowhere.
    (cluster.folder / "s").symlink_to("s")
    (cluster.folder / "s.health").symlink_to(f"{daemon.socket}.health")
    cluster.add_node("gpu1")
    agent = cluster.start("gpu1", daemon=SimpleNamespace(path=cluster.folder / "s"))
    agent.wait("fit: 1 port ok")
    daemon.ip("set", "far-v0", "down")
    agent.wait("unfit: v0 critical: ")
    assert not cluster.tainted() and cluster.condition("gpu1")[0] == "True"
    daemon.stop()
    agent.wait("unknown: ")


@pytest.mark.parametrize("arguments, said", [
    ("", "--node or $NODE_NAME"), ("--node GPU/1", "is not the name of a node"),
    ("--node a --taint all", "is not none, node"), ("--node a --max-tainted 0", "neither a share"),
    ("--node a", "this is not a pod"), ("--node a --server http://localhost", "is not like https")])
def test_mistakes_exit_with_2(program, arguments, said):
    assert said in program("zfkube", "run", *arguments.split(), status=2)
