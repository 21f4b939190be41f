# SPDX-License-Identifier: GPL-2.0-or-later
"""What the daemon finds out by asking the running kernel, whichever headers it was built with."""
import pytest

from guest import in_guest, wait_for

pytestmark = pytest.mark.any_kernel

# Each way to join each group, without CAP_NET_ADMIN and with it. The ids come from iproute2.
JOIN = """
import errno, os, socket, sys
SOL_NETLINK, NETLINK_GENERIC, NETLINK_ADD_MEMBERSHIP = 270, 16, 1
def attempt(join):
    try:
        join(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC))
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]
for user in [0, 1000]:
    os.setuid(user)
    for group in [int(word, 16) for word in sys.argv[1:]]:
        print(user, attempt(lambda s: s.setsockopt(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, group)),
              attempt(lambda s: s.bind((0, 1 << group - 1))))
"""


def test_only_an_administrator_joins_the_multicast_groups(rig):
    rig.load_module()
    listed = rig.run("$(PATH=/usr/sbin:/sbin:/usr/bin command -v genl) ctrl get name zeroflap")
    groups = [line.split()[1].removeprefix("ID-") for line in listed.splitlines()
              if "name: link" in line or "name: health" in line]
    rig.guest.write("/tmp/join.py", JOIN)
    assert rig.run(f"python3 -SI /tmp/join.py {' '.join(groups)}").splitlines() == \
        ["0 ok ok"] * 2 + ["1000 EPERM EPERM"] * 2


@pytest.mark.parametrize("module", [pytest.param(True, marks=pytest.mark.slow), False])
def test_ports_optics_and_counters_are_read_in_the_best_way_there_is(rig, modules, series, module):
    dumps = [in_guest(modules / name) for name in [
        "sff8472-sfp-10g-sr-finisar.bin", "sff8636-qsfp-40g-sr4-finisar.bin"]]
    rig.start_emulator(*[f"optic={dump}" for dump in dumps], "optic=dr4", "driver=full")
    if module:
        rig.load_module()
    # Without a pattern, a port is watched only if its device is known.
    rig.start_daemon(arguments="")

    for number, dump in enumerate(dumps):
        decoded, shown = rig.json(f"decode {dump}"), rig.wait_show(f"sim{number}")
        assert shown["port_id"] == f"platform/zfsim.{2 * number}/p0"
        assert decoded["module"] == shown["module"]
        assert decoded["metrics"].items() <= shown["metrics"].items()

    port = rig.wait_show("sim2", lambda port: (
        "fec_corrected_bits" in port["metrics"] and port.get("fec") == "rs544"
        and ("module_note" in port or "temperature_c" in port["metrics"])))
    assert port["state"] == "ok"

    # This driver names no counters, so each of these takes a message of Linux 5.13.
    newer = {"rx_power_mw", "fec_corrected_blocks", "rx_symbol_errors"}
    if series == "5.10":
        port = rig.wait_show("sim3", lambda port: "module_note" in port)
        assert not newer & port["metrics"].keys()
    else:
        rig.wait_show("sim3", lambda port: newer <= port["metrics"].keys())


def test_a_speed_is_set_whether_or_not_the_kernel_knows_of_lanes(rig, series):
    rig.start_emulator("optic=dr8")
    rig.load_module()
    mode = "genl mode $(cat /sys/class/net/{}/ifindex) 400000 {}".format
    if series != "5.10":
        assert rig.run(mode("sim0", 2)) == "EINVAL\n"
    assert rig.run(f"{mode('sim0', 4)}; {mode('peer0', 4)}").split() == ["ok", "ok"]
    wait_for(lambda: rig.guest.attempt("cat /sys/class/net/sim0/speed")[1] == "400000\n", "400G")
