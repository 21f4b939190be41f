# SPDX-License-Identifier: GPL-2.0-or-later
"""The life of the RPM packages on Debian 11, whose rpm and systemd are no newer than RHEL 9's.

Each test goes on from where the last one left it. Debian's packages are not in rpm's database, so
the dependencies are not checked.
"""
import shlex
import shutil

import pytest

import queries
import sandbox
from guest import BUILD, TOP, wait_for
from machine import Host, make_disk, run

RPMS = BUILD / "bullseye/rpm/RPMS"
ADMIN_DOWN = """[daemon]
mode = enforce
startup_grace = 0s
[rule:flapping]
when = flaps >= 2
within = 10min
action = admin-down
"""


@pytest.fixture(scope="module")
def rpms():
    return {path.name.rsplit("-", 2)[0]: path for path in RPMS.glob("*/*.rpm")}


@pytest.fixture(scope="module")
def module(rpms, tmp_path_factory):
    """Built from the package's sources, as DKMS would."""
    folder = tmp_path_factory.mktemp("dkms")
    unpack = [TOP / "scripts/root.sh", "run", "bullseye", "rpm2cpio", rpms["zeroflap-dkms"]]
    run("sh", "-c", f"{shlex.join(map(str, unpack))} | cpio --quiet -id", cwd=folder)
    configuration, = folder.glob("usr/src/*/dkms.conf")
    run(TOP / "scripts/kernel.sh", "make", "5.10", configuration.parent, "modules")
    return configuration.parent / "zeroflap.ko"


@pytest.fixture(scope="module")
def host(rpms, module, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rpm")
    make_disk(folder, "5.10", [module, *(shutil.copy(rpms[name], folder / f"{name}.rpm")
                                         for name in ["zeroflap", "zeroflap-fleet"])])
    booted = Host(folder, "5.10")
    booted.run("modprobe virtio_net; ip link set eth0 up; ip link set eth1 up")
    yield booted
    booted.discard()


@pytest.fixture(autouse=True)
def log_on_failure(host):
    yield
    print(host.log())


def test_the_version_is_that_of_the_programs(rpms):
    version = run(BUILD / "zfctl", "--version").split()[1]
    assert {name: path.name.rsplit("-", 2)[1] for name, path in rpms.items()} == \
        dict.fromkeys(["zeroflap", "zeroflap-dkms", "zeroflap-fleet"], version)


def test_the_daemon_starts_as_its_own_user_with_one_capability(host):
    host.run("rpm -i --nodeps /srv/*.rpm; systemctl enable --now zeroflapd", 300)
    sandbox.check_user_and_capabilities(host)


def test_the_services_that_run_as_root_work_within_their_sandboxes(host):
    queries.check_services(host)


def test_this_systemd_knows_every_line_of_the_units(host):
    assert host.run("systemctl --version").split()[1] == "247"
    said = host.run("systemd-analyze verify --man=no /usr/lib/systemd/system/z* 2>&1", 300)
    assert not [line for line in said.splitlines() if "zeroflap" in line or "zffleet" in line]


def test_the_packaged_module_times_a_flap(host):
    host.run("insmod /srv/zeroflap.ko")
    host.wait_show("eth0", lambda port: port["timing"] == "edge" and port["link"] == "up")
    sandbox.flap(host)
    assert host.wait_events("link-down", 1, "eth0")[0]["timing"] == "edge"


def test_the_exporter_reaches_the_daemon(host):
    sandbox.check_exporter(host)


def test_a_vendors_tool_works_with_the_drop_in_and_not_without(host):
    sandbox.check_vendor_tool(host)


def test_an_upgrade_keeps_a_hold_and_a_removal_undoes_it(host):
    host.guest.write("/etc/zeroflap/conf.d/lab.conf", ADMIN_DOWN)
    sandbox.restart(host)
    sandbox.flap(host)
    host.guest.qmp("set_link", name="nic", up=False)
    wait_for(host.held, "the admin-down")
    host.guest.qmp("set_link", name="nic", up=True)

    host.run("rpm -U --nodeps --replacepkgs /srv/zeroflap.rpm; systemctl reload zeroflapd", 300)
    assert host.held() == {"eth0": "admin-down"} and not host.is_admin_up("eth0")

    assert "undid the admin-down of eth0" in host.run("rpm -e zeroflap zeroflap-fleet", 300)
    assert host.is_admin_up("eth0")
    assert host.guest.attempt("pgrep 'zeroflapd|zfctl'")[0] == 1
    assert host.run("ls /var/lib/zeroflap")
    assert not host.run("find /etc/systemd /usr/lib/systemd -name 'z*' ! -type d")
