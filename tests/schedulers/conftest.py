# SPDX-License-Identifier: GPL-2.0-or-later
"""A real etcd, kube-apiserver and kube-scheduler, with the files of contrib/kubernetes applied."""
import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from cli.conftest import wait_for
from cli.kubernetes import ADMIN, EVENTS, LEASES, NODES, RULES, Api, Cluster, is_tainted

SHIPPED = Path(__file__).resolve().parents[2] / "contrib/kubernetes"
PODS = "/api/v1/namespaces/default/pods"
OWN = "/api/v1/namespaces/zeroflap"
GATES = "--feature-gates=DRADeviceTaints=true"


def path_of(thing):
    version, namespace = thing["apiVersion"], thing["metadata"].get("namespace")
    kind = thing["kind"].lower().replace("class", "classe")
    plural = kind[:-1] + "ies" if kind.endswith("y") else kind + "s"
    return (f"/{'api' if version == 'v1' else 'apis'}/{version}"
            + (f"/namespaces/{namespace}" if namespace else "") + f"/{plural}")


def shipped(name):
    return list(yaml.safe_load_all((SHIPPED / name).read_text()))


class RealApi(Api):
    port = 6443

    def __init__(self, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], 'use "make test-kubernetes"'
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        self.make_keys(folder)
        self.processes, self.pods = [], {}

    def spawn(self, name, *arguments):
        with open(self.folder / f"{name}.log", "w") as log:
            self.processes.append(subprocess.Popen(
                [Path(os.environ["ZEROFLAP_KUBERNETES"]) / name, *arguments], cwd=self.folder,
                stdout=log, stderr=log))

    def is_ready(self):
        assert all(process.poll() is None for process in self.processes), self.folder
        with contextlib.suppress(OSError), self.request("GET", "/readyz") as response:
            return response.status == 200

    def start(self):
        (self.folder / "tokens").write_text(f"{ADMIN},admin,admin,system:masters\n")
        (self.folder / "kubeconfig").write_text(json.dumps({
            "current-context": "c", "users": [{"name": "c", "user": {"token": ADMIN}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{self.port}",
                                                   "certificate-authority": "ca.crt"}}]}))
        self.spawn("etcd", "--data-dir=etcd")
        # With no kubelet and no controllers, nobody would lift the taint of a new node.
        self.spawn("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", GATES,
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                   "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
                   "--tls-cert-file=ca.crt", "--tls-private-key-file=key.pem",
                   "--token-auth-file=tokens", "--authorization-mode=RBAC",
                   "--service-account-issuer=https://cluster", "--service-account-key-file=ca.crt",
                   "--service-account-signing-key-file=key.pem",
                   "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
                   "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                   "--runtime-config=resource.k8s.io/v1alpha3=true")
        wait_for(self.is_ready)
        self.spawn("kube-scheduler", "--kubeconfig=kubeconfig", "--leader-elect=false",
                   "--secure-port=0", GATES)
        for name in ["agent.yaml", "admission.yaml", "taints.yaml"]:
            self.create(*shipped(name))

    def create(self, *things):
        for thing in things:
            self.call("POST", path_of(thing) + "?fieldValidation=Strict", thing)

    def delete(self, *things):
        for thing in things:
            self.call("DELETE", f"{path_of(thing)}/{thing['metadata']['name']}")

    def new_token(self, node):
        """That of the DaemonSet's pod on the node, as the kubelet would ask for it."""
        spec = shipped("agent.yaml")[-1]["spec"]["template"]["spec"] | {"nodeName": node}
        pod = self.call("POST", f"{OWN}/pods", {"metadata": {"generateName": "z-"}, "spec": spec})
        token = self.call("POST", f"{OWN}/serviceaccounts/zfkube/token", {"spec": {
            "boundObjectRef": {"kind": "Pod", "name": pod["metadata"]["name"]}}})["status"]["token"]
        self.pods[token] = pod["metadata"]["name"]
        return token

    def status_for(self, token, method, path, body=None):
        with self.request(method, path, body, token) as response:
            return response.status

    def revoke(self, token):
        self.call("DELETE", f"{OWN}/pods/{self.pods[token]}?gracePeriodSeconds=0")
        wait_for(lambda: self.status_for(token, "GET", NODES) == 401)

    def begin(self):
        for path in [NODES, LEASES, RULES, EVENTS, PODS]:
            self.call("DELETE", path + "?gracePeriodSeconds=0")
        self.since = self.call("GET", NODES)["metadata"]["resourceVersion"]

    def most_tainted(self):
        """At any one moment, by every change to a node since the test began."""
        tainted, most = {}, 0
        with self.request("GET", f"{NODES}?watch=1&timeoutSeconds=2"
                          f"&resourceVersion={self.since}") as changes:
            for node in (json.loads(line)["object"] for line in changes):
                tainted[node["metadata"]["name"]] = is_tainted(node)
                most = max(most, sum(tainted.values()))
        return most

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    with contextlib.closing(RealApi(tmp_path_factory.mktemp("api"))) as real:
        real.start()
        yield real


@pytest.fixture
def cluster(api, tmp_path_factory):
    api.begin()
    with contextlib.closing(Cluster(api, tmp_path_factory.mktemp("k"))) as started:
        yield started


@pytest.fixture
def crowd():
    return 50
