# SPDX-License-Identifier: GPL-2.0-or-later
"""What NCCL, UCX, PyTorch and launchers print, for a made-up job. Times are seconds, as in
simulation.py. As a program, it writes the fuzzer's seeds into a folder."""
import sys
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from simulation import START

# One release for each form of a failed completion, an event or a prefix.
VERSIONS = ["2.7.8", "2.12.12", "2.14.3", "2.18.5", "2.21.5", "2.22.3", "2.23.4", "2.26.2",
            "2.28.3", "2.28.9", "2.29.2", "2.30.7", "RCCL 2.21.5"]
LAUNCHERS = ["none", "srun", "mpirun", "pdsh", "kubectl", "ray", "docker"]
STATUSES = {12: "RETRY_EXC", 5: "WR_FLUSH", 4: "LOC_PROT", 10: "REM_ACCESS", 13: "RNR_RETRY_EXC"}
EVENTS = {"port error": 10, "port active": 9, "local catastrophic error": 8}


def host_name(host):
    return f"gpu{host:03}"


def address(host):
    return f"10.0.{host // 250}.{host % 250 + 1}"


def gid(host, rail):
    return f"::ffff:10.{rail + 1}.{host // 250}.{host % 250 + 1}"


@dataclass
class Log:
    version: str = "2.26.2"
    debug: str = "WARN"
    launcher: str = "none"
    roce: bool = True
    zone_hours: float = 0
    hosts: int = 4

    def __post_init__(self):
        self.lines = []
        self.number = tuple(map(int, self.version.split()[-1].split(".")))
        self.patience = 4.096e-6 * 7 * 2 ** (
            20 if self.number >= (2, 23) else 18 if self.number >= (2, 14) else 14)

    def text(self):
        return "".join(line + "\n" for _, line in sorted(self.lines, key=lambda each: each[0]))

    def clock(self, time, form="%Y-%m-%d %H:%M:%S"):
        zone = timezone(timedelta(hours=self.zone_hours))
        return datetime.fromtimestamp(START + time, zone).strftime(form)

    def say(self, time, host, gpu, text):
        utc = datetime.fromtimestamp(START + time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        rank = 8 * host + gpu
        for line in text.split("\n"):
            if self.launcher == "docker":
                line = line.replace("<", "\\u003c").replace(">", "\\u003e")
            self.lines.append((time, {
                "none": line, "srun": f"{rank:4}: {line}", "mpirun": f"[1,{rank}]<stdout>:{line}",
                "pdsh": f"{host_name(host)}: {line}",
                "kubectl": f"[pod/{host_name(host)}/trainer] {utc} {line}",
                "ray": f"\033[36m(Worker pid={900 + gpu}, ip={address(host)})\033[0m {line}",
                "docker": f'{{"log":"{line}\\n","stream":"stdout","time":"{utc}"}}',
            }[self.launcher]))

    def info(self, time, host, gpu, text):
        if self.debug == "INFO":
            self.say(time, host, gpu, f"{host_name(host)}:{900 + gpu}:{1000 + gpu} [{gpu}] "
                     f"NCCL INFO {text}")

    def warn(self, time, host, gpu, text):
        when = f"[{self.clock(time)}] " if self.number >= (2, 26) else ""
        function = " (ncclIbTest)" if self.number >= (2, 30, 7) else ""
        if self.debug:
            self.say(time, host, gpu, f"\n{when}{host_name(host)}:{900 + gpu}:{1100 + gpu} [{gpu}] "
                     f"transport/net_ib.cc:1698{function} NCCL WARN {text}")

    def start(self, time, gpus=range(8), without=()):
        if self.debug:
            self.say(time, 0, 0, f"RCCL version : {self.version[5:]}-HEAD" if "RCCL" in self.version
                     else f"NCCL version {self.version}+cuda12.4")
        for host in range(self.hosts) if self.debug == "INFO" else []:
            rails = [rail for rail in range(8) if (host, rail) not in without]
            devices = " ".join(f"[{n}]mlx5_{rail}:1/{'RoCE' if self.roce else 'IB'}"
                               for n, rail in enumerate(rails))
            for gpu in gpus:
                rank = 8 * host + gpu
                self.info(time, host, gpu, f"Bootstrap : Using eth8:{address(host)}<0>")
                if self.number >= (2, 12):
                    self.info(time, host, gpu,
                              f"NET/IB : Using {devices} [RO]; OOB eth8:{address(host)}<0>")
                self.info(time, host, gpu, f"Channel 00/0 : {rank}[{gpu}] -> {rank + 8}[{gpu}] "
                          f"[send] via NET/IB/{gpu}/GDRDMA")
                self.info(time, host, gpu, f"comm 0x55d0 rank {rank} nranks {8 * self.hosts} "
                          f"cudaDev {gpu} busId 1b000 - Init COMPLETE")
        return self

    def step(self, time):
        self.say(time, 0, 0, f"{self.clock(time)} step {time:.0f} loss 2.31")

    def completion_text(self, host, rail, peer, status, peer_rail):
        number, vendor = self.number, 129 if status == 12 else 249
        whom = f"from peer {address(peer)}<{40000 + 8 * host + rail}>"
        gids = f" localGid {gid(host, rail)} remoteGids{gid(peer, peer_rail)}" * self.roce
        old = f"with error {status}, opcode 32224, len 0, vendor err {vendor}"
        named = f"with status=IBV_WC_{STATUSES[status]}_ERR({status}) opcode=IBV_WC_SEND(0)"
        plain = f"with status={status} opcode=0 len=0 vendor err {vendor} (Send){gids}"
        if number < (2, 10):
            return f"NET/IB : Got completion {old}"
        if number < (2, 18):
            return f"NET/IB : Got completion {whom} {old}"
        if number < (2, 20):
            return f"NET/IB : Got completion {whom} {old} (Send){gids.replace('Gids', 'Gid ')}"
        if number < (2, 22):
            return f"NET/IB : Got completion {whom} {plain}"
        return f"NET/IB: Got completion {whom} " + (
            plain if number < (2, 28, 7)
            else f"{named} reqSize=4096 vendor_err={vendor} req_type=Send{gids}" if number < (2, 29)
            else f"{named} vendor_err={vendor} {gids}") + f" hca mlx5_{rail}"

    def completion(self, time, host, rail, peer, status=12, peer_rail=None, torch=False):
        """With `torch`, PyTorch then gives up and repeats it."""
        text = self.completion_text(host, rail, peer, status,
                                    rail if peer_rail is None else peer_rail)
        self.warn(time, host, rail, text)
        if torch:
            self.torch(time + 0.1, host, rail, "Process group watchdog thread terminated with "
                       "exception: NCCL error: remote process exited or there was a network error, "
                       f"NCCL version {self.version.split()[-1]}\nncclRemoteError: A call failed\n"
                       f"Last error:\n{text}")

    def event(self, time, host, rail, what, gpus=range(8)):
        number, device = self.number, f"mlx5_{rail}:1"
        text = (f"Got async event : {what}" if number < (2, 20)
                else f"{device} Got async event : {what}" if number < (2, 23)
                else f"{device} async fatal event: {what}" if "catastrophic" in what
                else f"{device} Got async error event: {what}" if number < (2, 28, 7)
                else f"{device} Got non-fatal async event: {what}({EVENTS[what]})")
        for gpu in gpus:
            self.warn(time, host, gpu, f"NET/IB : {text}")

    def torch(self, time, host, gpu, text):
        rank = 8 * host + gpu
        self.say(time, host, gpu, f"[rank{rank}]:[E{self.clock(time, '%m%d %H:%M:%S.%f')}000 "
                 f"ProcessGroupNCCL.cpp:607] [Rank {rank}] {text}")

    def watchdog(self, hung_at, hosts=None, timeout=600):
        for host in range(self.hosts) if hosts is None else hosts:
            self.torch(hung_at + timeout + 0.049, host, 0,
                       "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=3, "
                       f"OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)={timeout}000) ran "
                       f"for {timeout}049 milliseconds before timing out.")

    def exception(self, time, host, gpu, text):
        rank = f"[rank{8 * host + gpu}]:"
        self.say(time, host, gpu, f"{rank} Traceback (most recent call last):\n{rank} {text}")

    def ucx(self, time, host, rail, lid, syndrome=0x15):
        prefix = f"[{host_name(host)}:{900 + rail}:0:{900 + rail}] ib_mlx5_log.c:177  "
        what = "Transport retry count exceeded" if syndrome == 0x15 else "Local protection"
        self.say(time, host, rail, f"{prefix}{what} on mlx5_{rail}:1/IB (synd {syndrome:#x} vend "
                 f"0x81 hw_synd 0/0)\n{prefix}DCI QP 0xd16 wqe[6]: SEND s-e [rqpn 0x17de rlid "
                 f"{lid}] [inl len 20]")

    def dead_port(self, time, host, rail, says_so=True, torch=True):
        """In a ring, both neighbours send to it, and it sends to the next."""
        if says_so:
            self.event(time, host, rail, "port error")
        for n, (own, peer) in enumerate([(-1, 0), (0, 1), (1, 0)]):
            self.completion(time + self.patience + n / 10, (host + own) % self.hosts, rail,
                            (host + peer) % self.hosts, torch=torch)
        return self


if __name__ == "__main__":
    for n, version in enumerate(VERSIONS):
        log = Log(version, ["INFO", "WARN", ""][n % 3], LAUNCHERS[n % 7], n % 2, hosts=3)
        log.start(0, gpus=[3]).dead_port(100, 1, 3)
        log.event(141, 1, 3, "port active", gpus=[0])
        log.ucx(150, 2, 1, 77)
        log.exception(50, 0, 0, "torch.OutOfMemoryError: CUDA out of memory.")
        log.watchdog(100)
        Path(sys.argv[1], f"log-{n}").write_text(log.text())
