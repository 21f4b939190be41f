# SPDX-License-Identifier: GPL-2.0-or-later
"""The series' own tests, on the debug kernel."""
import re

from guest import TOP, in_guest, kernel_folder


def test_kunit(rig, guest):
    rig.load_module()
    rig.run("mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug")
    rig.run("modprobe -C /dev/null -d /run/kernel zeroflap_test", timeout=600)
    results = rig.run("cat /sys/kernel/debug/kunit/zeroflap-*/results; rmmod zeroflap_test")
    cases = [name for source in (TOP / "kernel/tests").glob("*.c")
             for name in re.findall(r"KUNIT_CASE\w*\((\w+)\)", source.read_text())]
    assert sorted(re.findall(r"^ +ok \d+ (\w+)$", results, re.M)) == sorted(cases), results


def test_selftest(rig, guest):
    selftest = kernel_folder("debug") / "source/tools/testing/selftests/net/zeroflap.py"
    rig.load_module()
    guest.modprobe("dummy")
    output = rig.run(f"/usr/bin/python3 -B {in_guest(selftest)}; rmmod dummy", timeout=600)
    assert "pass:5 fail:0 xfail:0 xpass:0 skip:0" in output


def test_the_tracepoint_is_useful_without_the_module(rig, guest):
    guest.modprobe("dummy")
    trace = rig.run("ip link add traced up type dummy\n"
                    "mount -t tracefs trace /sys/kernel/tracing; cd /sys/kernel/tracing\n"
                    "echo 1 > events/net/net_dev_carrier/enable\n"
                    "for carrier in 0 1; do echo $carrier > /sys/class/net/traced/carrier; done\n"
                    "echo 0 > events/net/net_dev_carrier/enable\n"
                    "cat trace; rmmod dummy")
    assert re.findall(r"dev=traced ifindex=\d+ (.*) net_cookie", trace) == [
        "carrier=0 running=1 up_count=0 down_count=1",
        "carrier=1 running=1 up_count=1 down_count=1"]
