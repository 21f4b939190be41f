# SPDX-License-Identifier: GPL-2.0-or-later
"""What the shipped units must do under any systemd. Each check is given a running Host."""
from guest import wait_for

CAP_NET_ADMIN = 1 << 12
DROP_INS = "/etc/systemd/system/zeroflapd.service.d"
# It does what a vendor's tool does, and notes each thing that worked.
VENDOR_TOOL = """#!/bin/sh
exec > /var/lib/zeroflap/tool.new
head -c 1 /dev/disk0 > /dev/null && echo device
head -c 1 /dev/uverbs0 2>&1 | grep -q 'No such device' && echo verbs
modprobe dummy numdummies=0 && echo module
echo 0 > /sys/bus/pci/devices/0000:00:00.0/broken_parity_status && echo registers
[ -e /tmp/locks/theirs ] && touch /tmp/locks/ours && echo locks
mv /var/lib/zeroflap/tool.new /var/lib/zeroflap/tool
"""
RUN_THE_TOOL = """[daemon]
mode = enforce
startup_grace = 0s
[rule:{name}]
when = flaps >= 1
within = 10min
action = run
command = /usr/local/bin/tool
"""


def check_user_and_capabilities(host):
    pid = host.service("MainPID")
    status = dict(line.split(":", 1) for line in host.run(f"cat /proc/{pid}/status").splitlines())
    assert set(status["Uid"].split()) == {host.run("id -u zeroflap").strip()} != {"0"}
    assert {int(status[key], 16) for key in ["CapEff", "CapPrm", "CapBnd"]} == {CAP_NET_ADMIN}
    assert host.guest.attempt("systemctl is-active zeroflap-exporter zeroflap-slurm")[1].split() \
        == ["inactive"] * 2


def check_exporter(host):
    host.run("echo LISTEN=127.0.0.1:9000 > /etc/default/zeroflap-exporter\n"
             "systemctl start zeroflap-exporter")
    fetch = ("bash -c 'exec 3<> /dev/tcp/127.0.0.1/9000\n"
             "printf \"GET /metrics HTTP/1.0\\r\\n\\r\\n\" >&3; cat <&3'")
    wait_for(lambda: 'port="eth0"' in host.guest.attempt(fetch)[1], "metrics")


def restart(host):
    """With rules that count afresh."""
    host.run("systemctl daemon-reload; systemctl restart zeroflapd")
    host.wait_show("eth0", lambda port: port["link"] == "up")
    host.run("zfctl restore eth0")


def flap(host):
    for up in [False, True]:
        host.guest.qmp("set_link", name="nic", up=up)
        host.wait_show("eth0", lambda port: (port["link"] == "up") == up)


def check_vendor_tool(host):
    def what_works(name):
        host.guest.write("/etc/zeroflap/conf.d/tool.conf", RUN_THE_TOOL.format(name=name))
        restart(host)
        flap(host)
        wait_for(lambda: host.guest.attempt("[ -e /var/lib/zeroflap/tool ]")[0] == 0, "the hook")
        return host.run("cat /var/lib/zeroflap/tool; rm /var/lib/zeroflap/tool").split()

    host.guest.write("/usr/local/bin/tool", VENDOR_TOOL)
    host.run(f"chmod +x /usr/local/bin/tool; mkdir -p /tmp/locks {DROP_INS}\n"
             "touch /tmp/locks/theirs; mknod -m 666 /dev/uverbs0 c 231 192\n"
             "cp -a /dev/vda /dev/disk0; chmod 444 /dev/disk0")
    assert what_works("confined") == ["verbs"]
    host.run(f"cp /usr/share/zeroflap/hooks/vendor-tool.conf {DROP_INS}")
    assert what_works("free") == ["device", "verbs", "module", "registers", "locks"]

    # The daemon's own user can take up the history that root wrote.
    host.run(f"rm {DROP_INS}/vendor-tool.conf /etc/zeroflap/conf.d/tool.conf")
    restart(host)
    assert "free" in {action.get("rule") for action in host.events("action")}
