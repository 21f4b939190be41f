# SPDX-License-Identifier: GPL-2.0-or-later
"""The services of zeroflap-query within their sandboxes, as the packaged daemon uses them."""
import json

from cli.mlxlink import output
from guest import wait_for

CAP_SYS_ADMIN = 1 << 21
ADDRESS = "0000:1a:00.0"
# An HCA, in place of the host's own PCI devices. ibsim0 is what ibsim's library calls it.
MOCK = f"""
nic=/srv/sys/devices/{ADDRESS}
port=$nic/infiniband/ibsim0/ports/1
mkdir -p $port/counters /srv/sys/class/infiniband /srv/sys/pci/devices /srv/sys/pci/mlx5_core
echo InfiniBand > $port/link_layer; echo '4: ACTIVE' > $port/state
echo '5: LinkUp' > $port/phys_state; echo '400 Gb/sec (4X NDR)' > $port/rate
echo 0 | tee $port/counters/link_downed > $port/counters/symbol_error
ln -s /srv/sys/pci $nic/subsystem; ln -s /srv/sys/pci/mlx5_core $nic/driver
ln -s $nic $nic/infiniband/ibsim0/device; ln -s $nic /srv/sys/pci/devices/
ln -s $nic/infiniband/ibsim0 /srv/sys/class/infiniband/
mount --bind /srv/sys/class /sys/class; mount --bind /srv/sys/pci /sys/bus/pci
cp -a /dev/vda /dev/disk1; mknod /dev/fwctl0 c 1 5; mknod /dev/ports c 1 4
"""
# It notes each thing that worked: the first four are what mlxlink needs.
PROBE = """
config=/sys/devices/pci0000:00/0000:00:00.0/config
[ "$(cat $config | wc -c)" -gt 64 ] && echo config
(: >> $config) && echo registers
(: <> /dev/fwctl0) && [ -e /tmp/theirs ] && touch /tmp/ours && echo locks
touch /run/zeroflap-firmware/file && echo folder
head -c 1 /dev/disk1 > /dev/null && echo disk
head -c 1 /dev/ports > /dev/null && echo ports
touch /etc/ours && echo etc
(: >> /proc/sys/kernel/core_pattern) && echo sysctl
ls /var/lib/zeroflap > /dev/null && echo history
[ -e /run/systemd/private ] && echo systemd
mount -t tmpfs none /mnt && echo mount
"""
TOPOLOGY = 'Switch 8 "leaf1"\n[4] "gpu1"[1]\n\nHca 1 "gpu1"\n[1] "leaf1"[4]\n'
# The library keeps files in the working directory.
SIMULATED = """[Service]
ExecStartPre=sh -c '(. /srv/probe) 2> /dev/null | xargs echo probe:'
WorkingDirectory=/tmp
Environment=SIM_HOST=gpu1 LD_PRELOAD=/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so
"""
UNITS = "zeroflap-firmware zeroflap-neighbour"
DROP_IN = "/run/systemd/system/zeroflap-neighbour.service.d"


def capabilities(host, unit):
    pid = host.run(f"systemctl show {unit} --value -p MainPID").strip()
    return int(host.run(f"grep CapEff /proc/{pid}/status").split()[1], 16)


def check_jobs(host):
    """The service sees the process of another user from within its sandbox."""
    pid = host.run("mkdir -p /sys/fs/cgroup/slurm/job_7\n"
                   "setpriv --reuid 65534 sleep 600 > /dev/null 2>&1 &\n"
                   "echo $! | tee /sys/fs/cgroup/slurm/job_7/cgroup.procs").strip()
    ask = ("perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(\"/run/zeroflap-jobs.sock\"); "
           f"print $s \"{pid}\\n\"; $/ = \"\\0\"; chomp($_ = <$s>); print'")
    wait_for(lambda: json.loads(host.run(ask))["job"] == {"scheduler": "slurm", "id": "7",
                                                          "uid": 65534}, "the job")
    host.run(f"kill {pid}")


def check_services(host):
    assert host.guest.attempt(f"systemctl is-active {UNITS}")[1].split() == ["inactive"] * 2
    assert host.run("stat -c '%U %G %a' /run/zeroflap-*.sock") == "root zeroflap 660\n" * 3
    check_jobs(host)

    host.run(f"systemctl stop zeroflapd; mkdir -p {DROP_IN}; touch /tmp/theirs")
    for path, text in {"/srv/probe": PROBE, "/srv/output": output(), "/srv/topology": TOPOLOGY,
                       f"{DROP_IN}/ibsim.conf": SIMULATED,
                       "/usr/bin/mstlink": "#!/bin/sh\n(. /srv/probe) > /tmp/worked 2> /dev/null\n"
                                           "cat /srv/output\n"}.items():
        host.guest.write(path, text)
    host.run("chmod +x /usr/bin/mstlink; systemd-run -u ibsim ibsim -n -s /srv/topology\n"
             f"until grep -q @sim:ctl /proc/net/unix; do sleep 0.2; done\n{MOCK}\n"
             "systemctl daemon-reload; systemctl start zeroflapd")
    port = host.wait_show("ibsim0", lambda shown: "rx_power_mw" in shown.get("metrics", {})
                          and "neighbour" in shown)
    assert (port["module"]["serial"], port["neighbour"]["system"]) == ("ZF0001", "leaf1")
    assert host.run("cat /tmp/worked").split() == ["config", "registers", "locks", "folder"]
    assert "probe:" in host.run("journalctl -u zeroflap-neighbour -o cat").splitlines()
    assert [capabilities(host, unit) for unit in UNITS.split()] == [CAP_SYS_ADMIN, 0]

    # They follow the daemon through a restart, as on an upgrade, and through a stop.
    host.run("systemctl restart zeroflapd")
    wait_for(lambda: any("firmware" in port for port in host.json("status")["ports"]),
             "the firmware's answer")
    host.run("systemctl stop zeroflapd")
    wait_for(lambda: host.guest.attempt("pgrep zeroflap-query || ls /run/zeroflap-*.sock")[0],
             "the services to stop")
    host.run(f"umount /sys/class /sys/bus/pci; rm -r /usr/bin/mstlink {DROP_IN}\n"
             "systemctl stop ibsim; rm -r /var/lib/zeroflap/*\n"
             "systemctl daemon-reload; systemctl start zeroflapd")
