# SPDX-License-Identifier: GPL-2.0-or-later
"""What zfkube must do with any API server. They run against the mock and against the real one."""
from cli.conftest import wait_for
from cli.kubernetes import LEASES, NODES, RULES, TAINT
from cli.status_server import rail, rails

OTHERS = [{"key": "example.com/repair", "value": "gpu", "effect": "NoSchedule"},
          TAINT | {"effect": "PreferNoSchedule"}]


def test_recovery_removes_only_our_taint_and_not_knowing_changes_none(cluster):
    cluster.add_node("gpu1", taints=OTHERS[:1])
    agent = cluster.start("gpu1", "--taint=node")
    agent.wait("fit: 4 ports ok")
    assert cluster.condition("gpu1") == ["False", "NoLinkIsCritical"]

    old = agent.token
    agent.rotate_token()
    cluster.api.revoke(old)
    agent.daemon.set(rails(4, 3))
    agent.wait("tainted: eth3 critical: it flaps")
    assert cluster.condition("gpu1") == ["True", "LinkIsCritical"]
    assert cluster.node("gpu1")["spec"]["taints"] == [OTHERS[0], TAINT]
    cluster.call("PATCH", f"{NODES}/gpu1", {"spec": {"taints": [OTHERS[0], TAINT, OTHERS[1]]}})

    agent.stop()
    assert cluster.condition("gpu1") == ["Unknown", "UnknownAfterCritical"]
    agent.daemon.status = None
    agent = cluster.start("gpu1", "--taint=node", daemon=agent.daemon)
    agent.wait("tainted: ")
    assert cluster.tainted() == cluster.holders() == {"gpu1"}

    agent.daemon.set(rails(4))
    agent.wait("fit")
    assert cluster.node("gpu1")["spec"]["taints"] == OTHERS and not cluster.holders()
    assert cluster.events("gpu1") == ["NodeTainted", "LinkIsCritical", "UnknownAfterCritical",
                                      "NodeUntainted", "NoLinkIsCritical"]
    agent.stop()
    assert cluster.condition("gpu1") == ["Unknown", "HealthUnknown"]


def test_of_those_that_turn_critical_together_only_the_cap_act(cluster, crowd):
    daemon = cluster.new_daemon()
    for n in range(crowd):
        cluster.add_node(f"gpu{n}")
    agents = [cluster.start(f"gpu{n}", "--taint=node", f"--max-tainted={300 // crowd}%",
                            daemon=daemon) for n in range(crowd)]
    for _ in range(2):
        for agent in agents:
            agent.wait("fit")
        assert not cluster.tainted() and not cluster.holders()
        cluster.set_at_once(daemon, rails(4, 0))
        wait_for(lambda: sorted(agent.said().split()[1] for agent in agents)
                 == ["at-limit:"] * (crowd - 3) + ["tainted:"] * 3)
        assert len(cluster.tainted()) == 3 and cluster.holders() == cluster.tainted()
        assert all(cluster.condition(agent.node)[0] == "True" for agent in agents)
        daemon.set(rails(4))
    assert cluster.api.most_tainted() == 3


def test_a_dead_agent_keeps_its_slot_for_as_long_as_its_taint(cluster):
    def start(node, taint):
        cluster.add_node(node)
        return cluster.start(node, f"--taint={taint}", "--max-tainted=1", daemon=daemon)

    def expire():
        lease, = cluster.items(LEASES)
        cluster.call("PATCH", f"{LEASES}/{lease['metadata']['name']}",
                     {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})

    daemon = cluster.new_daemon(rails(4, 0))
    holder = start("gpu0", "node")
    holder.wait("tainted")
    for n, taint, frees in [(1, "device", ("PATCH", f"{NODES}/gpu0", {"spec": {"taints": []}})),
                            (2, "node", ("DELETE", f"{NODES}/gpu1"))]:
        holder.kill()
        expire()
        waiter = start(f"gpu{n}", taint)
        waiter.wait("at-limit")
        assert cluster.holders() == {holder.node}
        assert cluster.events(waiter.node) == ["TaintLimitReached", "LinkIsCritical"]
        cluster.call(*frees)
        waiter.wait("tainted" if taint == "node" else "device-tainted")
        assert cluster.holders() == {waiter.node}
        holder = waiter


def test_a_lower_cap_and_turning_it_off_lift_taints(cluster):
    daemon = cluster.new_daemon(rails(4, 0))
    for node in ["gpu0", "gpu1"]:
        cluster.add_node(node)
    for options, states in [(["--taint=both", "--max-tainted=2"], ["tainted:"] * 2),
                            (["--taint=both", "--max-tainted=1"], ["at-limit:", "tainted:"]),
                            ([], ["unfit:"] * 2)]:
        agents = [cluster.start(node, *options, daemon=daemon) for node in ["gpu0", "gpu1"]]
        wait_for(lambda: sorted("".join(agent.said().split()[1:2]) for agent in agents) == states)
        assert (len(cluster.tainted()) == len(cluster.holders()) == len(cluster.devices())
                == states.count("tainted:"))
        for agent in agents:
            agent.stop()


def test_a_node_stays_in_service_with_one_nic_tainted(cluster):
    name = "gpu1." + "long." * 20 + "example"
    cluster.add_node(name)
    cluster.call("POST", RULES, {"metadata": {"name": "theirs", "labels": {"by": "kim"}}, "spec": {
        "deviceSelector": {"driver": "dra.net", "pool": name, "device": "other"}, "taint": TAINT}})
    agent = cluster.start(name, "--taint=both")
    first = rail(1, "critical", vfs=["0000:19:00.2"])
    ruled = ["other", "pci-0000-19-00-0", "pci-0000-19-00-2"]

    agent.daemon.set([rail(0), first, rail(2)], max_rails_left_out=1)
    agent.wait("device-tainted: 1 rail left out")
    assert cluster.devices() == ruled and not cluster.tainted() and cluster.holders() == {name}
    assert cluster.condition(name) == ["False", "RailsLeftOut"]

    agent.daemon.set([rail(0), first, rail(2, "critical")], max_rails_left_out=1)
    agent.wait("tainted")
    assert cluster.devices() == ruled + ["pci-0000-1a-00-0"] and cluster.tainted() == {name}

    agent.daemon.set([rail(0), first | {"state": "unknown"}, rail(2)])
    wait_for(lambda: cluster.devices() == ruled)
    agent.daemon.set(rails(3))
    agent.wait("fit")
    assert cluster.devices() == ["other"] and not cluster.tainted() and not cluster.holders()
