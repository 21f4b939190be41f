# SPDX-License-Identifier: GPL-2.0-or-later
"""zfkube with the shipped permissions, and what the real scheduler makes of its taints."""
import re
import subprocess

from cli.conftest import PROGRAMS, wait_for
from cli.kubernetes import ADMIN, LEASES, NODES, RULES, TAINT
from cli.kubernetes_stories import *  # noqa: F401,F403
from cli.status_server import rails
from schedulers.conftest import PODS, SHIPPED, shipped

DRA = "/apis/resource.k8s.io/v1"


def submit(cluster, name, **spec):
    cluster.call("POST", PODS, {"metadata": {"name": name}, "spec": {
        "containers": [{"name": "job", "image": "job"}], **spec}})


def placement(cluster, name):
    """The pod's node, or why the scheduler has found none."""
    def decided():
        pod = cluster.call("GET", f"{PODS}/{name}")
        return pod["spec"].get("nodeName") or "".join(
            condition.get("message", "") for condition in pod["status"].get("conditions", []))
    return wait_for(decided)


def test_pods_avoid_the_tainted_node_until_it_recovers(cluster):
    cluster.add_node("gpu1")
    agent = cluster.start("gpu1", "--taint=node", daemon=cluster.new_daemon(rails(4, 2)))
    agent.wait("tainted")
    submit(cluster, "first")
    wait_for(lambda: "untolerated taint" in placement(cluster, "first"))
    cluster.add_node("gpu2")
    wait_for(lambda: placement(cluster, "first") == "gpu2")
    for n in range(6):
        submit(cluster, f"job{n}")
    assert {placement(cluster, f"job{n}") for n in range(6)} == {"gpu2"}

    cluster.call("PATCH", f"{NODES}/gpu2", {"spec": {"unschedulable": True}})
    agent.daemon.set(rails(4))
    agent.wait("fit")
    submit(cluster, "last")
    wait_for(lambda: placement(cluster, "last") == "gpu1")


def test_a_claim_is_not_given_the_tainted_nic(cluster):
    def claim(name):
        cluster.call("POST", f"{DRA}/namespaces/default/resourceclaims", {
            "metadata": {"name": name}, "spec": {"devices": {"requests": [
                {"name": "nic", "exactly": {"deviceClassName": "nic"}}]}}})
        submit(cluster, name, resourceClaims=[{"name": "nic", "resourceClaimName": name}])

    def given(name):
        wait_for(lambda: placement(cluster, name) == "gpu1")
        status = cluster.call("GET", f"{DRA}/namespaces/default/resourceclaims/{name}")["status"]
        return status["allocation"]["devices"]["results"][0]["device"]

    nics = ["pci-0000-18-00-0", "pci-0000-19-00-0"]
    cluster.add_node("gpu1")
    agent = cluster.start("gpu1", "--taint=device", daemon=cluster.new_daemon(rails(2, 0)))
    agent.wait("device-tainted")
    cluster.call("POST", f"{DRA}/deviceclasses", {"metadata": {"name": "nic"}, "spec": {}})
    cluster.call("POST", f"{DRA}/resourceslices", {"metadata": {"name": "gpu1"}, "spec": {
        "driver": "dra.net", "nodeName": "gpu1", "devices": [{"name": nic} for nic in nics],
        "pool": {"name": "gpu1", "generation": 1, "resourceSliceCount": 1}}})
    claim("first")
    assert given("first") == nics[1]
    claim("second")
    wait_for(lambda: "cannot allocate" in placement(cluster, "second"))
    agent.daemon.set(rails(2))
    assert given("second") == nics[0]


def test_its_token_can_change_nothing_else(cluster, api):
    def status(method, path, body=None):
        return api.status_for(token, method, path + "?dryRun=All", body)

    def rule(pool, **taint):
        return {"metadata": {"name": "rule"}, "spec": {
            "deviceSelector": {"pool": pool}, "taint": TAINT | taint}}

    for node in ["gpu1", "gpu2"]:
        cluster.add_node(node, taints=[{"key": "theirs", "effect": "NoSchedule"}])
    token = api.new_token("gpu1")
    taints = cluster.node("gpu1")["spec"]["taints"]
    ours = {"spec": {"taints": taints + [TAINT]}}
    wait_for(lambda: status("PATCH", f"{NODES}/gpu2", ours) == 422)
    assert status("PATCH", f"{NODES}/gpu1", ours) == 200
    for path, change in [
            ("", {"spec": {"taints": [TAINT]}}), ("", {"spec": {"unschedulable": True}}),
            ("", {"spec": {"taints": taints + [TAINT | {"effect": "NoExecute"}]}}),
            ("", {"metadata": {"labels": {"a": "b"}}}),
            ("/status", {"status": {"conditions": [{"type": "Ready", "status": "False"}]}})]:
        assert status("PATCH", f"{NODES}/gpu1{path}", change) == 422
    assert [status("POST", RULES, each) for each in [
        rule("gpu1"), rule("gpu2"), rule("gpu1", effect="NoExecute")]] == [201, 422, 422]
    assert {status("DELETE", f"{NODES}/gpu1"), status("GET", PODS),
            status("GET", LEASES.replace("zeroflap", "kube-node-lease"))} == {403}


def test_the_first_file_is_enough_to_report(cluster, api):
    cluster.add_node("gpu1")
    token = api.new_token("gpu1")
    api.delete(*shipped("taints.yaml"))
    try:
        wait_for(lambda: {api.status_for(token, "GET", path) for path in [LEASES, NODES]} == {403})
        cluster.start("gpu1", daemon=cluster.new_daemon(rails(2, 0))).wait("unfit")
        assert cluster.events("gpu1") == ["LinkIsCritical"]
    finally:
        api.create(*shipped("taints.yaml"))


def test_the_rule_for_nvsentinel_holds_from_critical_until_recovery(cluster, api):
    """NVSentinel is not here, so the API server's CEL evaluates it, in a policy of the test's."""
    def holds():
        return api.status_for(ADMIN, "PATCH", f"{NODES}/gpu1?dryRun=All",
                              {"metadata": {"labels": {"probe": "yes"}}}) == 422

    rule, = shipped("nvsentinel-values.yaml")[0]["kubernetes-object-monitor"]["policies"]
    policy, binding = shipped("admission.yaml")
    policy["metadata"] = binding["metadata"] = {"name": "probe"}
    binding["spec"]["policyName"] = "probe"
    policy["spec"] = {"matchConstraints": policy["spec"]["matchConstraints"], "matchConditions": [
        {"name": "probe", "expression": "request.dryRun"}], "validations": [
        {"expression": "!" + rule["predicate"]["expression"].replace("resource.", "object.")}]}
    api.create(policy, binding)
    cluster.add_node("gpu1")
    agent = cluster.start("gpu1", daemon=cluster.new_daemon(rails(2, 0)))
    wait_for(holds)
    agent.daemon.status = None
    agent.wait("unknown")
    assert holds()
    agent.daemon.set(rails(2))
    agent.wait("fit")
    assert not holds()
    api.delete(policy, binding)


def test_the_image_names_the_libraries_that_its_programs_need():
    needed = re.findall(r"NEEDED +(lib\w+)", subprocess.check_output(
        ["objdump", "-p", PROGRAMS / "zfkube", PROGRAMS / "zfctl"], text=True))
    named = re.findall(r"\b(lib[a-z]+)\d+\b", (SHIPPED / "Containerfile").read_text())
    assert set(needed) - {"libc", "libm", "libasan", "libubsan"} == set(named)
