# SPDX-License-Identifier: GPL-2.0-or-later
"""The life of the packages on one host. Each test goes on from where the last one left it."""
import json

import pytest

import queries
import sandbox
from guest import wait_for
from machine import Host, make_disk, run
from rig import GENEROUS

# Under software emulation, DKMS compiles for minutes.
LONG = 1800
SETTINGS = GENEROUS + """mode = enforce
[rule:flapping]
when = flaps >= 2
within = 10min
action = admin-down
[port:sim1]
far_end_hook = /usr/share/zeroflap/hooks/far-end-devlink.sh peer1
hook_timeout = 2min
"""
# The far ends are in this guest too, and their downs would give ours a common cause.
NEAR_ENDS = "[Service]\nExecStart=\nExecStart=/usr/sbin/zeroflapd --port sim* --port eth0\n"


class DebianHost(Host):
    def apt(self, arguments):
        return self.run(f"apt-get -y {arguments} 2>&1", LONG)

    def links(self):
        return {link["ifname"]: "LOWER_UP" in link["flags"]
                for link in json.loads(self.run("ip -json link")) if "sim" in link["ifname"]}


def next_version(package, folder):
    tree = folder / "next"
    run("dpkg-deb", "--raw-extract", package, tree)
    run("sed", "-i", "s/^Version: .*/&+next/", tree / "DEBIAN/control")
    run("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, folder / "next.deb")
    return folder / "next.deb"


@pytest.fixture(scope="module")
def host(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("debian")
    make_disk(folder, "6.12", [packages["zeroflap"], packages["zeroflap-dkms"],
                               next_version(packages["zeroflap"], folder)])
    booted = DebianHost(folder, "6.12")
    yield booted
    booted.discard()


def test_the_daemon_starts_as_its_own_user_with_one_capability(host):
    host.apt("install /srv/zeroflap_*.deb")
    assert host.json("status")["daemon"]["kernel_module"] is False
    sandbox.check_user_and_capabilities(host)


def test_the_services_that_run_as_root_work_within_their_sandboxes(host):
    queries.check_services(host)


def test_dkms_builds_the_module_and_the_daemon_takes_it_up(host):
    host.apt("install /srv/zeroflap-dkms_*.deb")
    assert "installed" in host.run("dkms status zeroflap")
    wait_for(lambda: host.json("status")["daemon"]["kernel_module"], "the module")


def test_it_starts_at_boot_and_records_a_flap(host):
    host.reboot()
    assert host.service("ActiveState") == "active"
    wait_for(lambda: host.json("status")["ports"], "udev to load the driver", 300)
    host.run("ip link set eth0 up")
    host.wait_show("eth0", lambda port: port["link"] == "up")
    host.guest.qmp("set_link", name="nic", up=False)
    down, = host.wait_events("link-down", 1, "eth0")
    host.guest.qmp("set_link", name="nic", up=True)
    assert down["timing"] == "edge" and not down.get("planned")
    host.wait_show("eth0", lambda port: port["link"] == "up")


def test_the_exporter_reaches_the_daemon(host):
    sandbox.check_exporter(host)


def test_it_follows_a_rename_of_the_host_from_within_its_sandbox(host):
    before, pid = host.run("uname -n").strip(), host.service("MainPID")
    for name in ["gpu017", before]:
        host.run(f"echo '{name}' > /proc/sys/kernel/hostname")
        wait_for(lambda: host.json("status")["daemon"]["host"] == name, "the new name")
    assert host.service("MainPID") == pid


def test_the_watchdog_restarts_a_frozen_daemon(host):
    frozen = host.service("MainPID")
    host.run(f"kill -STOP {frozen}")
    wait_for(lambda: host.service("MainPID") not in [frozen, "0"]
             and host.service("ActiveState") == "active", "the restart", 180)
    assert "Watchdog timeout" in host.log()
    assert len(host.events("link-down", "eth0")) == 1


def test_a_vendors_tool_works_with_the_drop_in_and_not_without(host):
    sandbox.check_vendor_tool(host)


def test_it_holds_and_degrades_ports_from_within_its_sandbox(host):
    host.run("insmod /srv/zfsim.ko; mkdir -p /etc/systemd/system/zeroflapd.service.d")
    host.guest.write("/etc/systemd/system/zeroflapd.service.d/ports.conf", NEAR_ENDS)
    host.guest.write("/etc/zeroflap/conf.d/lab.conf", SETTINGS)
    host.run("systemctl daemon-reload; systemctl restart zeroflapd")
    host.start_emulator("optic=dr4", "optic=dr4 driver=full", "optic=dr4")
    for port in ["sim0", "sim1", "sim2"]:
        host.wait_show(port, lambda shown: shown["link"] == "up")
    host.flap("sim0", 2, "every=1s")
    wait_for(host.held, "the admin-down")
    host.run("zfctl degrade sim1 --lanes 3 --force; ip link set sim2 down", 300)
    host.run("systemctl reload zeroflapd")
    assert host.held() == {"sim0": "admin-down", "sim1": "degrade"}


def test_an_upgrade_keeps_the_history_and_the_actions(host):
    links, pid = host.links(), host.service("MainPID")
    history = host.records("export")
    assert {"sample", "link-down", "action"} <= {record["type"] for record in history}
    host.apt("install /srv/next.deb")
    assert host.service("MainPID") not in [pid, "0"]
    kept = {record["seq"]: record for record in host.records("export")}
    assert [kept.get(record["seq"]) for record in history] == history
    assert host.held() == {"sim0": "admin-down", "sim1": "degrade"}
    assert host.links() == links and not links["sim0"] and links["sim1s0"]


def test_removal_undoes_our_actions_and_lists_them_even_if_the_daemon_was_stopped(host):
    host.run("systemctl stop zeroflapd")
    said = host.apt("remove zeroflap")
    print(said)
    assert [line.split(" (")[0] for line in said.splitlines() if "undid" in line
            ] == ["zeroflap: undid the admin-down of sim0", "zeroflap: undid the degrade of sim1"]
    # A person took sim2 down.
    wait_for(lambda: host.links() == {"sim0": True, "sim1": True, "sim2": False}, "whole links")
    assert host.guest.attempt("pgrep 'zeroflapd|zfctl'")[0] == 1
    assert host.run("ls /etc/zeroflap/conf.d") == "lab.conf\n"
    assert host.run("ls /var/lib/zeroflap")


def test_a_purge_leaves_no_history_and_no_module(host):
    host.apt("purge zeroflap zeroflap-dkms")
    assert not host.run("find /var/lib /lib/modules/ /sys/module /usr/src -maxdepth 4 "
                        "-name 'zeroflap*'")
