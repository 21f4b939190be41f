# SPDX-License-Identifier: GPL-2.0-or-later
"""make lab: a shell in the guest, with the emulator, the module and the daemon running."""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from guest import START, TOP, in_guest, qemu_command

# The guest's first process: when it ends, so does the guest.
SHELL = START + """
insmod /run/zfsim.ko
insmod /run/zeroflap.ko
zfsim run '{top}/tests/lab/lab.scenario' > /tmp/zfsim.log 2>&1 &
until grep -qs ready /tmp/zfsim.log; do sleep 0.1; done
for port in /sys/class/net/sim* /sys/class/net/peer*; do ip link set "${{port##*/}}" up; done
cat > /tmp/zeroflapd.conf << 'END'
[daemon]
mode = enforce
startup_grace = 0s

[port:sim0]
far_end_hook = "{top}/contrib/hooks/far-end-devlink.sh" peer0
hook_timeout = 2min
END
zeroflapd --config /tmp/zeroflapd.conf --port 'sim*' 2> /tmp/zeroflapd.log &
until grep -qs watching /tmp/zeroflapd.log; do sleep 0.1; done

stty rows {size.lines} cols {size.columns}
echo "
Linux $(uname -r). Your files are under /run/host, read-only. Try:

  zfctl status
  zfsim flap sim1 lane=3 count=5; zfsim wait; zfctl why sim1
  zfctl degrade sim0 --lanes 3; zfctl status; zfctl restore sim0
  zfsim --help

The daemon's settings and log are /tmp/zeroflapd.*. 'exit' ends the guest.
"
PS1='lab# ' TERM=xterm setsid -cw bash --norc <> /dev/ttyS0 >&0 2>&0
exec busybox poweroff -f
"""


def main(series):
    start = SHELL.format(top=in_guest(TOP), size=shutil.get_terminal_size())
    with tempfile.TemporaryDirectory(prefix="zeroflap-lab-") as folder:
        print(f"Booting Debian's Linux {series} in QEMU.", flush=True)
        return subprocess.call(qemu_command(series, start, Path(folder)) + [
            "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
