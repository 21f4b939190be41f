# SPDX-License-Identifier: GPL-2.0-or-later
"""Degrading and isolating ports with the real kernel interfaces, and the guards against it."""
import json

import pytest

from fabric import MTU, PORT_SECTION, Fabric
from guest import TOP, in_guest, wait_for
from rig import GENEROUS

pytestmark = pytest.mark.slow

ENFORCE = GENEROUS + "mode = enforce\n"
FAR_END = in_guest(TOP / "contrib/hooks/far-end-devlink.sh")
ADDRESSES = in_guest(TOP / "contrib/hooks/addresses.sh")
SPLITS, SPLITS_DR4 = "driver=full", "driver=full optic=dr4"
STEPS = ["far-end", "switch", "configure", "addresses", "await-links"]


def rule(actions, flaps=2):
    return f"[rule:flapping]\nwhen = flaps >= {flaps}\nwithin = 10min\naction = {actions}\n"


def flap_alone(rig, port, first=""):
    """Downs within 2 s of another port's would have a common cause."""
    rig.run(f"sleep 2.5\n{first}\nzfsim flap {port} count=2 every=200ms")


def decisions(rig, port):
    return [action for action in rig.events("action", port) if action["result"] != "requested"]


def wait_decision(rig, port, action, result):
    def found():
        return [decision for decision in decisions(rig, port)
                if (decision["action"], decision["result"]) == (action, result)]
    return wait_for(found, f"{action} of {port} to be {result}", timeout=120)[-1]


def ask(rig, command):
    """The final action record, whether or not the command worked."""
    _, out, err = rig.guest.attempt(f"zfctl {command} --json")
    assert out, err
    return json.loads(out)


def wait_guard(rig, port, condition=lambda guard: True):
    def latest():
        guards = rig.events("guard", port)
        return guards and condition(guards[-1]) and guards[-1]
    return wait_for(latest, f"the guard facts of {port}")


def carriers(rig):
    return {link["ifname"] for link in json.loads(rig.run("ip -json link show"))
            if "LOWER_UP" in link["flags"]}


def script(rig, path, text):
    rig.guest.write(path, "#!/bin/sh\n" + text)
    rig.run(f"chmod +x {path}")


def test_a_tcp_stream_outlives_a_failing_lane_and_the_restore(rig):
    rig.start_emulator(SPLITS_DR4, "optic=dr4")
    fabric = Fabric(rig)
    rig.load_module()
    rig.start_daemon(ENFORCE + PORT_SECTION + "degrade_deadline = 5s\n", "--port sim0 --port sim1")
    fabric.start_stream()
    wait_guard(rig, "sim0")
    mac = fabric.links()["bond0"]["address"]

    rig.run("zfsim flap sim0 lane=3 count=1000 every=2s for=300ms")
    done = wait_decision(rig, "sim0", "degrade", "done")
    assert (done["rule"], done["way"], done["mode"]) == ("bad-lane", "split", "4x200")
    assert (done["capacity_mbps"], done["full_mbps"]) == (600000, 800000)
    assert done["fault_domains"] == [[1], [2], [3], [4]]
    assert [child["admin"] for child in done["children"]] == ["up", "up", "down", "up"]
    assert fabric.members() == ["sim0s0", "sim0s1", "sim0s3"]
    assert fabric.members(far=True) == ["peer0s0", "peer0s1", "peer0s3"]

    # The lane goes on failing, and no link notices.
    before, edges = fabric.links(), len(rig.edges())
    wait_for(lambda: len(rig.edges()) >= edges + 4, "the lane to fail twice more")
    fabric.wait_stream()
    after = fabric.links()
    assert "UP" not in after["sim0s2"]["flags"] and after["bond0"]["address"] == mac
    for name in fabric.members():
        assert after[name]["mtu"] == MTU
        assert after[name]["stats64"]["tx"]["packets"] > before[name]["stats64"]["tx"]["packets"]
        assert rig.events("link-down", name) == []
    child = rig.wait_show("sim0s3")
    assert (child["parent"], child["split"], child["media_lanes"]) == (done["port_id"], 4, [4])

    # The hold outlasts the daemon. While the lane is dark, a restore is undone.
    rig.stop("zeroflapd")
    rig.start_daemon(ENFORCE + PORT_SECTION + "degrade_deadline = 5s\n", "--port sim0 --port sim1")
    parent = rig.wait_show("sim0", lambda port: port.get("capacity_mbps") == 600000)
    assert (parent["state"], parent["held_as"]) == ("warning", "degrade")
    rig.stop("zfsim")
    rig.start_emulator(SPLITS_DR4, "optic=dr4", up=False)
    rig.run("zfsim cut sim0 lane=3")
    assert ask(rig, "restore sim0")["result"] == "rolled-back"
    assert fabric.members() == ["sim0s0", "sim0s1", "sim0s3"]

    rig.run("zfsim mend sim0 lane=3")
    assert ask(rig, "restore sim0")["result"] == "done"
    assert (fabric.members(), fabric.members(far=True)) == (["sim0"], ["peer0"])
    fabric.wait_stream()
    rig.wait_show("sim0", lambda port: (port["state"], port["capacity_mbps"]) == ("ok", 800000))


def test_hooks_that_fail_change_nothing_and_the_other_ways_work(rig):
    rig.start_emulator(SPLITS, SPLITS, "", "driver=bnxt", SPLITS, SPLITS_DR4)
    script(rig, "/tmp/hangs", "[ -e /tmp/orphan ] && exit\nsleep 600 & echo $! > /tmp/orphan\nwait")
    script(rig, "/tmp/vendor", 'ethtool -s "$1" speed "$(jq .speed_mbps)"')
    rig.run("ip address add 192.0.2.1/24 dev sim4; ip address add 198.51.100.1/24 dev sim5\n"
            "ip route add default via 198.51.100.2 table 7")
    config = GENEROUS + f"""
[port:*]
hook_timeout = 2min
[port:sim0]
far_end_hook = /bin/true
degrade_deadline = 3s
[port:sim1]
far_end_hook = /tmp/hangs
hook_timeout = 3s
degrade_deadline = 3s
[port:sim2]
far_end_hook = {FAR_END} peer2
slower_link = yes
[port:sim3]
far_end_hook = /tmp/vendor peer3
degrade_command = /tmp/vendor sim3
[port:sim4]
far_end_hook = {FAR_END} peer4
[port:sim5]
far_end_hook = {FAR_END} peer5
address_hook = {ADDRESSES}
"""
    rig.start_daemon(config)
    wait_guard(rig, "sim5")
    whole = carriers(rig)

    # The far end does not follow, and a daemon that is told to stop first rolls back.
    rig.run("zfctl degrade sim0 --lanes 1 > /dev/null 2>&1 &")
    wait_for(lambda: "step await-links" in rig.log(), "the split")
    rig.stop("zeroflapd", "TERM")
    assert carriers(rig) == whole
    rig.start_daemon(config)
    deaf = wait_decision(rig, "sim0", "degrade", "rolled-back")
    assert "sim0s1, sim0s2, sim0s3 did not come up" in deaf["why"]
    rig.wait_show("sim5")
    hung = ask(rig, "degrade sim1")
    assert hung["result"] == "rolled-back" and "did not finish in 3 s" in hung["why"]
    rig.run("orphan=$(cat /tmp/orphan); ! grep -s sleep /proc/$orphan/cmdline")
    assert "address_hook" in ask(rig, "degrade sim4")["why"]
    assert "lane 1" in ask(rig, "degrade sim2 --lanes 1")["why"]
    assert carriers(rig) == whole
    assert [port["flaps_24h"] for port in rig.json("status")["ports"] if port["flaps_24h"]] == []

    # The far end changes and then cannot be reached, so the rollback is repeated until it can.
    script(rig, "/tmp/hangs", "[ -e /tmp/reachable ] && exec ip link set peer1 up\n"
                              "ip link set peer1 down; exit 1")
    assert ask(rig, "degrade sim1")["result"] == "failed"
    rig.run("touch /tmp/reachable")
    wait_for(lambda: carriers(rig) == whole, "the next try", timeout=120)

    for port, lanes, way, mode, domains in [
            ("sim2", "5", "slower-link", "1x400", [[1, 2, 3, 4]]),
            ("sim3", "8", "command", "1x200", [[1, 2]])]:
        done = ask(rig, f"degrade {port} --lanes {lanes}")
        assert (done["way"], done["mode"], done["fault_domains"]) == (way, mode, domains)
        assert rig.run(f"cat /sys/class/net/{port}/speed") == mode[2:] + "000\n"
        assert ask(rig, f"restore {port}")["result"] == "done"
        assert rig.run(f"cat /sys/class/net/{port}/speed") == "800000\n"

    # The driver refuses 4 only when asked, after the far end has changed.
    rig.run("echo 10 > /sys/module/zfsim/parameters/halves_only")
    assert ask(rig, "degrade sim5 --lanes 1")["fault_domains"] == [[1, 2], [3, 4]]
    assert "via 198.51.100.2 dev sim5s1" in rig.run("ip route show table 7")
    rig.run("ip netns add pod; ip link set sim5s0 netns pod")
    assert "another namespace" in ask(rig, "restore sim5")["why"]
    rig.run("ip -n pod link set sim5s0 netns 1")
    # A person's changes stand, and the far end is not left behind.
    rig.run("ip link set sim5s0 up; devlink port unsplit sim5s0; ip link set sim5 up")
    wait_for(lambda: carriers(rig) == whole, "the far end to follow")
    rig.wait_show("sim5", lambda port: not port.get("held"))


@pytest.mark.storage
def test_a_kill_at_each_step_strands_no_port(rig):
    """The daemon's log goes to a shell that kills it as soon as it names a step that is new."""
    rig.start_emulator(SPLITS_DR4, "")
    script(rig, "/tmp/far-end", f"[ -e /tmp/deaf ] || exec {FAR_END} peer0")
    rig.guest.write("/tmp/zeroflapd.conf", GENEROUS + (
        "[port:sim0]\nfar_end_hook = /tmp/far-end\naddress_hook = /bin/true\n"
        "degrade_deadline = 4s\nhook_timeout = 2min\n"))
    script(rig, "/tmp/killer", """
        while [ -e /tmp/killer ]; do
            sh -c 'echo $$ > /tmp/zeroflapd.pid
                   exec zeroflapd --config /tmp/zeroflapd.conf --port "sim*"' 2>&1 |
            while read -r line; do
                case $line in *", step "*) [ -e "/tmp/kills/$line" ] || {
                    read -r pid < /tmp/zeroflapd.pid; kill -KILL $pid; : > "/tmp/kills/$line"; }
                esac
                echo "$line" >> /tmp/zeroflapd.log
            done
        done""")
    rig.load_module()
    rig.run("mkdir /tmp/kills; /tmp/killer & echo $! > /tmp/killer.pid")

    def attempt(command, result):
        """The steps at which it was killed."""
        def settled():
            status, out, _ = rig.guest.attempt("zfctl events sim0 --json")
            return status == 0 and [
                event for event in map(json.loads, out.splitlines())
                if (event.get("action"), event.get("result")) == (command.split()[0], result)]
        rig.guest.attempt(f"zfctl {command}")
        wait_for(settled, f"{command} to be {result}", timeout=180)
        return {line.split()[-1] for line in rig.run("ls /tmp/kills; rm /tmp/kills/*").splitlines()}

    wait_for(lambda: '"guard"' in rig.guest.attempt("zfctl events sim0 --json")[1], "the daemon")
    whole = carriers(rig)
    assert attempt("degrade sim0 --lanes 2", "done") == set(STEPS)
    assert carriers(rig) ^ whole == {end + child for end in ["sim0", "peer0"]
                                     for child in ["", "s0", "s2", "s3"]}
    assert attempt("restore sim0", "done") == set(STEPS)
    assert carriers(rig) == whole
    rig.run("touch /tmp/deaf")
    assert attempt("degrade sim0", "rolled-back") == set(STEPS)
    assert carriers(rig) == whole
    assert rig.json("show sim0")["flaps_24h"] == 0


def advertised(rig, port):
    text = rig.run(f"ethtool {port}")
    return text.split("Advertised link modes:")[1].split("Advertised pause")[0].split()


def test_mlx5_gets_its_advertised_modes_back_and_a_slower_link_must_be_narrower(rig):
    rig.start_emulator("", "", "")
    rig.run("ethtool -s sim0 advertise 100000baseDR/Full off")
    rig.tell_nic("sim2", "wide")
    rig.start_daemon(GENEROUS + f"""
[port:*]
slower_link = yes
hook_timeout = 2min
degrade_deadline = 5s
[port:sim0]
far_end_hook = {FAR_END} peer0
[port:sim1]
far_end_hook = /bin/true
[port:sim2]
far_end_hook = {FAR_END} peer2
""")
    wait_guard(rig, "sim2", lambda guard: "cannot_degrade" not in guard)
    before = {port: advertised(rig, port) for port in ["sim0", "sim1", "sim2"]}
    whole = carriers(rig)
    assert len(before["sim0"]) == 3

    assert ask(rig, "degrade sim0 --lanes 5")["result"] == "done"
    assert advertised(rig, "sim0") == ["400000baseDR4/Full"]
    rig.stop("zeroflapd")
    rig.start_daemon(rig.run("cat /tmp/zeroflapd.conf"))
    assert ask(rig, "restore sim0")["result"] == "done"
    rig.wait_show("sim1")
    assert ask(rig, "degrade sim1 --lanes 5")["result"] == "rolled-back"
    assert "came up on 8 lanes and not on 4" in ask(rig, "degrade sim2 --lanes 5")["why"]
    assert {port: advertised(rig, port) for port in before} == before
    assert carriers(rig) == whole
    assert rig.run("cat /sys/class/net/sim[012]/speed").split() == ["800000"] * 3


def test_bnxt_stops_counting_when_closed_so_its_optic_shows_that_the_wire_is_up(rig):
    rig.start_emulator("driver=bnxt", "driver=bnxt", "")
    rig.run("ethtool --set-priv-flags sim1 link-down-on-close off")
    rig.load_module()
    rig.start_daemon(ENFORCE + rule("admin-down"))
    wait_guard(rig, "sim1")
    rig.flap("sim0", 2)
    wait_decision(rig, "sim0", "admin-down", "done")
    flap_alone(rig, "sim1")
    wait_for(lambda: "wire is still up" in str(decisions(rig, "sim1")), "the note")
    assert "wire is still up" not in str(decisions(rig, "sim0"))


def test_mlx5_is_refused_a_split_and_an_admin_down_that_leaves_the_wire_up_says_so(rig):
    rig.start_emulator("", "", "")
    rig.run("ethtool --set-priv-flags sim1 link-down-on-close off")
    rig.load_module()
    rig.start_daemon(ENFORCE + rule("degrade, admin-down") + "[port:*]\nfar_end_hook = /bin/true\n")
    wait_guard(rig, "sim1")

    rig.flap("sim0", 2)
    wait_decision(rig, "sim0", "admin-down", "done")
    refusal = wait_decision(rig, "sim0", "degrade", "refused")
    assert "the zfsim-mlx5 driver cannot split" in refusal["why"]
    flap_alone(rig, "sim1")
    note = wait_for(lambda: decisions(rig, "sim1") and decisions(rig, "sim1")[-1].get("note"),
                    "the note")
    assert "wire is still up" in note
    assert carriers(rig) == {"peer1", "sim2", "peer2"}
    assert not [decision for decision in decisions(rig, "sim0") if "note" in decision]

    rig.run("ip link set sim0 up")
    rig.wait_show("sim0", lambda port: not port.get("held") and port["link"] == "up")


@pytest.mark.storage
def test_ports_that_fail_together_are_not_isolated(rig):
    rig.start("", "", "", "", config=ENFORCE + rule("admin-down"))
    rig.flap("sim*", 3, "every=1s")
    for port in ["sim0", "sim1", "sim2", "sim3"]:
        assert "common cause" in wait_decision(rig, port, "admin-down", "refused")["why"]
        assert rig.is_admin_up(port)


def test_the_default_route_and_queue_pairs_protect_a_port(rig, guest):
    guest.modprobe("rdma_rxe", "ib_uverbs", "8021q",
                   *([] if guest.series == "7.3" else ["crc32_generic"]))
    rig.start_emulator("", "", "", "")
    Fabric(rig)
    rig.run("ip link add vlan7 link bond0 up type vlan id 7; ip -6 route add default dev vlan7\n"
            "ip address add 198.51.100.1/24 dev sim1; ip link set lo up\n"
            "ip address add 203.0.113.1/24 dev sim2; rdma link add rxe0 type rxe netdev sim1")
    rig.load_module()
    rig.start_daemon(ENFORCE + rule("admin-down"))
    assert wait_guard(rig, "sim0")["default_route"]
    assert [(guard["default_route"], guard["rdma_queue_pairs"])
            for guard in [wait_guard(rig, "sim1"), wait_guard(rig, "sim2")]] == [(False, 0)] * 2

    rig.flap("sim0", 2)
    assert "default route" in wait_decision(rig, "sim0", "admin-down", "refused")["why"]
    # Newer than the last survey, unless one happens to fall in between.
    flap_alone(rig, "sim2", first="ip route add default via 203.0.113.2")
    assert "default route" in wait_decision(rig, "sim2", "admin-down", "refused")["why"]

    # The peer sends nothing, so the server waits with its queue pair ready.
    rig.run("ibv_rc_pingpong -d rxe0 -g 1 -e & echo $! > /tmp/job.pid")
    wait_for(lambda: ":18515" in rig.run("ss -ltn"), "the server")
    # As of a DEVX program, the kernel lists no active queue pair yet.
    wait_guard(rig, "sim1", lambda guard: guard["rdma_queue_pairs"] == 1)
    rig.run("(printf '0000:00beef:000001:00000000000000000000ffffc6336401\\0'\n"
            " until [ ! -e /tmp/job.pid ]; do sleep 0.5; done) | busybox nc 127.0.0.1 18515 >&2 &")
    wait_for(lambda: "RTS" in rig.run("rdma resource show qp | grep RC || true"), "the queue pair")
    flap_alone(rig, "sim1")
    assert "queue pair" in wait_decision(rig, "sim1", "admin-down", "refused")["why"]
    rig.wait_show("sim1", lambda port: port["state"] == "critical")
    assert all(rig.is_admin_up(port) for port in ["sim0", "sim1", "sim2"])

    rig.stop("job")
    wait_decision(rig, "sim1", "admin-down", "done")
    assert not rig.is_admin_up("sim1")


@pytest.mark.storage
def test_a_reload_takes_new_rules_but_no_mistakes_and_a_rule_runs_a_hook(rig):
    rig.start_emulator("optic=dr4", SPLITS)
    rig.run("devlink port split sim1 count 2")
    script(rig, "/tmp/page", 'cat > "$1"; grep ^Sig[BI] /proc/$$/status >&2; exit 3')
    rig.start_daemon()
    child = rig.wait_show("sim1s1", lambda port: "media_lanes" in port)
    assert (child["port_id"], child["media_lanes"]) == ("platform/zfsim.2/p0s1", [5, 6, 7, 8])

    def reload(config, expected):
        rig.guest.write("/tmp/zeroflapd.conf", config)
        rig.signal("zeroflapd", "HUP")
        wait_for(lambda: expected in rig.log(), expected)

    reload(ENFORCE + "retention = 9 days\n" + rule("run", 1) + "command = /tmp/page '/tmp/a; b'\n",
           "reloaded: ")
    assert "retention applies only after a restart" in rig.log()
    reload("[daemon]\nmode = loud\n", "old rules stay: /tmp/zeroflapd.conf:2")

    rig.flap("sim0")
    why = wait_decision(rig, "sim0", "run", "failed")["why"]
    assert why.endswith(f"exited with status 3: SigBlk: {0:016} SigIgn: {0:016}")
    given = json.loads(rig.run("cat '/tmp/a; b'"))
    assert (given["port"], given["rule"], given["incident"]["flaps"]) == ("sim0", "flapping", 1)
