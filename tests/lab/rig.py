# SPDX-License-Identifier: GPL-2.0-or-later
"""The emulator, the module and the daemon inside a guest, as the tests and the demo use them."""
import json

from guest import wait_for

NO_GRACE = "[daemon]\nstartup_grace = 0s\n"
# Under software emulation a read takes as long as on real I2C, whatever the test is about.
GENEROUS = NO_GRACE + "read_budget = 100%\n"


class Rig:
    """Host ports are sim0, sim1, ..., and the far ends of their cables are peer0, peer1, ..."""

    def __init__(self, guest):
        self.guest = guest
        self.run = guest.run

    def start_emulator(self, *cables, noise=1, up=True):
        """Each cable is given by its settings, such as "optic=dr4". Its driver is mlx5, unless
        they name another: "driver=full" can split a port and write to an optic."""
        lines = [f"cable sim{n} peer{n} driver=mlx5 {settings}"
                 for n, settings in enumerate(cables)]
        self.guest.write("/tmp/lab.scenario", "\n".join([f"noise {noise}", *lines, ""]))
        self.run("[ -e /dev/zfsim ] || insmod /run/zfsim.ko\n"
                 ": > /tmp/zfsim.log\n"
                 "zfsim run /tmp/lab.scenario > /tmp/zfsim.log 2>&1 &\n"
                 "echo $! > /tmp/zfsim.pid")
        assert "ready" in self._log_with("/tmp/zfsim.log", "ready", "zfsim:")
        if up:
            self.guest.write("/tmp/links", "".join(
                f"link set {side}{n} up\n" for n in range(len(cables)) for side in ["sim", "peer"]))
            self.run("ip -batch /tmp/links")

    def _log_with(self, path, *words):
        def read():
            text = self.run(f"cat {path}")
            return any(word in text for word in words) and text
        return wait_for(read, f"{words[0]} in {path}")

    def load_module(self):
        self.run("insmod /run/zeroflap.ko")

    def start_daemon(self, config=GENEROUS, arguments="--port 'sim*'"):
        self.guest.write("/tmp/zeroflapd.conf", config)
        self.run(": > /tmp/zeroflapd.log\n"
                 f"zeroflapd --config /tmp/zeroflapd.conf {arguments} 2> /tmp/zeroflapd.log &\n"
                 "echo $! > /tmp/zeroflapd.pid")
        self._log_with("/tmp/zeroflapd.log", "watching")

    def start(self, *cables, config=GENEROUS, module=True, noise=1):
        self.start_emulator(*cables, noise=noise)
        if module:
            self.load_module()
        self.start_daemon(config)

    def signal(self, program, signal):
        self.run(f"kill -{signal} $(cat /tmp/{program}.pid)")

    def stop(self, program, signal="KILL"):
        self.run(f"[ -e /tmp/{program}.pid ] || exit 0\n"
                 f"pid=$(cat /tmp/{program}.pid); rm /tmp/{program}.pid\n"
                 f"kill -{signal} $pid || exit 0\n"
                 "while [ -e /proc/$pid ]; do sleep 0.02; done")

    def reset(self):
        """Stops every program that has a pid file, and the daemon last."""
        running = [name.removesuffix(".pid") for name in self.run("ls /tmp").split("\n")
                   if name.endswith(".pid")]
        for program in sorted(running, key=lambda name: name == "zeroflapd"):
            self.stop(program)
        self.run("ip -all netns delete\n"
                 "for module in zeroflap zfsim bonding; do\n"
                 "  [ ! -e /sys/module/$module ] || rmmod $module\n"
                 "done\n"
                 "rm -rf /var/lib/zeroflap /tmp/*")

    def log(self):
        return self.run("cat /tmp/zeroflapd.log")

    def json(self, arguments):
        return json.loads(self.run(f"zfctl {arguments} --json"))

    def records(self, arguments):
        return [json.loads(line) for line in self.run(f"zfctl {arguments} --json").splitlines()]

    def events(self, kind, port=""):
        return [event for event in self.records(f"events {port}") if event["type"] == kind]

    def wait_events(self, kind, count, port=""):
        """Until they stand for at least so many; an inferred event stands for several."""
        def enough():
            events = self.events(kind, port)
            return total(events) >= count and events
        return wait_for(enough, f"{count} of {kind}")

    def wait_show(self, port, condition=lambda shown: "temperature_c" in shown["metrics"]):
        seen = {}

        def check():
            seen.update(port=self.json(f"show {port}"))
            return condition(seen["port"])
        try:
            wait_for(check, f"the expected state of {port}")
        except TimeoutError as error:
            raise AssertionError(f"{error}: {seen['port']}\n{self.log()}") from error
        return seen["port"]

    def wait_samples(self, port, count):
        """Let the daemon take so many more samples."""
        latest = f"zfctl export {port} | grep '\"sample\"' | tail -n 1"
        for _ in range(count):
            before = self.run(latest)
            wait_for(lambda: self.run(latest) != before, "a sample")

    def flap(self, port, count=1, settings="every=200ms"):
        self.run(f"zfsim flap '{port}' count={count} {settings}; zfsim wait")

    def edges(self):
        """The emulator's own record: port, "up" or "down", and the boot time in microseconds."""
        lines = [line.split() for line in self.run("cat /tmp/zfsim.log").splitlines()]
        return [(words[0], words[1], int(words[2])) for words in lines if len(words) == 3]

    def stats(self, port):
        return json.loads(self.run(f"zfsim stats {port}"))

    def tell_nic(self, port, *words):
        self.run("".join(f"echo {word} > /sys/class/net/{port}/device/nic\n" for word in words))

    def nic(self, port):
        """What its firmware has been asked."""
        return json.loads(self.run(f"cat /sys/class/net/{port}/device/nic"))

    def is_admin_up(self, port):
        return int(self.run(f"cat /sys/class/net/{port}/flags"), 16) & 1 == 1


def total(events):
    return sum(event.get("count", 1) for event in events)
