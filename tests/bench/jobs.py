# SPDX-License-Identifier: GPL-2.0-or-later
"""zffleet why on simulated jobs of 512 hosts, and on logs of a gigabyte."""
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from guest import BUILD
from replay import cpu_seconds
from table import table, target

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fleet"))
from job_logs import LAUNCHERS, VERSIONS, Log, host_name  # noqa: E402
from job_records import PCIE, Cluster, step_rows, steps_csv  # noqa: E402
from simulation import HOUR, span  # noqa: E402

HOSTS = 512
JOBS = int(os.environ.get("ZEROFLAP_JOBS", 150))
SEED = int(os.environ.get("ZEROFLAP_SEED", 2))
# Each link has an episode in so many hours: ten times as often as in the fleet's benchmark.
QUIET_HOURS = 1000


def flap_at_random(chance, cluster, until, longest):
    """These flaps are short enough for the job to ride them out."""
    time = chance.expovariate(len(cluster.links) / QUIET_HOURS / HOUR)
    while time < until - 60:
        link = cluster[chance.randrange(HOSTS), chance.randrange(8)]
        link.episode(time, length=min(chance.lognormvariate(-1, 1.5), longest))
        yield time, link
        time += chance.expovariate(len(cluster.links) / QUIET_HOURS / HOUR)


def begin(chance, ends_at):
    log = Log(chance.choice(VERSIONS), chance.choice(["INFO", "WARN", ""]),
              chance.choice(LAUNCHERS), chance.random() < 0.5, chance.choice([0, 0, 8, -7]), HOSTS)
    cluster = Cluster(HOSTS, until=2 * HOUR, step=2 * HOUR)
    host, rail = chance.randrange(HOSTS), chance.randrange(8)
    log.start(60, gpus=sorted({0, rail}))
    for time, link in list(flap_at_random(chance, cluster, 2 * HOUR, log.patience / 2)):
        if time < ends_at:
            for what, after in ("port error", 0), ("port active", min(1, log.patience / 2)):
                log.event(time + after, int(link.host[3:]), link.number, what)
    for time in range(100, int(ends_at), 20) if chance.random() < 0.7 else []:
        log.step(time)
    return log, cluster, host, rail


def time_out(chance, log, time, host, rail, itself):
    """Some of those that talk to the port complain. Their own peers may follow."""
    pairs = [(-1, 0), (1, 0)] + [(0, 1), (0, -1)] * itself
    wait = log.patience * chance.uniform(1, 2)
    for own, peer in chance.sample(pairs, chance.randint(1, len(pairs))):
        log.completion(time + wait + chance.random() * log.patience / 10, (host + own) % HOSTS,
                       rail, (host + peer) % HOSTS, torch=True)
        log.completion(time + wait + log.patience / 10, (host + own) % HOSTS, rail,
                       (host + peer) % HOSTS, status=5)
        if own and chance.random() < 0.3:
            log.completion(time + 2 * wait + 1, (host + 2 * own) % HOSTS, rail,
                           (host + own) % HOSTS)
    return wait


def dead_job(chance):
    time = chance.uniform(1000, 5000)
    log, cluster, host, rail = begin(chance, time)
    log.event(time, host, rail, "port error")
    hangs = chance.random() < 0.15
    wait = log.patience if hangs else time_out(chance, log, time, host, rail, True)
    length = wait + chance.lognormvariate(2.5, 1.5) % 1500
    cluster[host, rail].episode(time, length=length)
    if hangs or chance.random() < 0.5:
        log.watchdog(time + chance.uniform(-2, 5))
        if length < 600:
            log.event(time + length, host, rail, "port active")
    return log, cluster, (host_name(host), f"mlx5_{rail}")


def otherwise_dead_job(chance):
    time = chance.uniform(1000, 5000)
    log, cluster, host, rail = begin(chance, time)
    kind = chance.choice(["memory", "protection", "cuda", "exception", "stuck", "limit", "node"])
    if kind == "protection":
        log.completion(time, host, rail, (host + 1) % HOSTS, status=4, torch=True)
    elif kind in ("memory", "cuda", "exception"):
        log.exception(time, host, rail, {
            "memory": "torch.OutOfMemoryError: CUDA out of memory.",
            "cuda": "RuntimeError: CUDA error: unspecified launch failure",
            "exception": "ValueError: the loss is NaN"}[kind])
    elif kind != "stuck":
        log.say(time + 300 * (kind == "node"), 0, 0,
                f"slurmstepd: error: *** JOB 7 ON gpu000 CANCELLED AT "
                f"{log.clock(time + 300 * (kind == 'node'), '%Y-%m-%dT%H:%M:%S')} DUE TO "
                f"{'TIME LIMIT' if kind == 'limit' else 'NODE FAILURE'} ***")
    for each in range(8) if kind == "node" else [rail] * (kind not in ("stuck", "limit")):
        if kind == "node" or chance.random() < 0.5:
            time_out(chance, log, time, host, each, False)
    if kind == "stuck" or (kind not in ("limit", "node") and chance.random() < 0.3):
        log.watchdog(time)
    return log, cluster, None


def busy_cluster(chance):
    """Healthy links have congestion of their own, and one in 500 has a poor BER."""
    cluster = Cluster(HOSTS, until=HOUR, step=300)
    load = chance.lognormvariate(0, 1)
    for link in cluster.links.values():
        link.strain("rdma_cnp_handled", load * chance.lognormvariate(4, 0.7))
        link.strain("pfc_rx_pauses", load * chance.lognormvariate(1.5, 0.7))
        link.strain("rdma_retries", chance.lognormvariate(-5, 1))
        if chance.random() < 0.002:
            link.strain("fec_ber", 10 ** chance.uniform(-6, -4.5))
    list(flap_at_random(chance, cluster, HOUR, 10))
    return cluster


def slow_job(chance):
    cluster, time = busy_cluster(chance), chance.uniform(900, 2400)
    host, rail = chance.randrange(HOSTS), chance.randrange(8)
    link, kind = cluster[host, rail], chance.choice(["speed", "pcie", "ber", "retries", "pauses"])
    if kind == "speed":
        link.flap(time - 3, 3)
        link.describe(time, speed_mbps=chance.choice([100000, 200000]), lane_count=2)
    elif kind == "pcie":
        link.describe(time, pcie=PCIE | chance.choice([{"width": 8}, {"speed_gts": 8}]))
    elif kind == "ber":
        link.strain("fec_ber", 10 ** chance.uniform(-4.3, -3.5), time)
        link.strain("fec_uncorrectable_blocks", 10 ** chance.uniform(-2, 2), time)
    pauses, retries = 10 ** chance.uniform(2.5, 5), 10 ** chance.uniform(0.5, 3)
    link.strain("pfc_tx_pauses", pauses * (kind in ("pcie", "pauses")), time)
    link.strain("rdma_retries", retries * (kind in ("ber", "retries")), time)
    # Its peers suffer as much, or more.
    for step in -1, 1:
        peer = cluster[(host + step) % HOSTS, rail]
        peer.strain("pfc_rx_pauses", pauses * chance.uniform(0.3, 2), time)
        peer.strain("rdma_cnp_handled", pauses * chance.uniform(0.3, 2), time)
        peer.strain("rdma_retries", retries * chance.uniform(0.2, 1) * (kind in ("ber", "retries")),
                    time)
    return time, cluster, (host_name(host), f"mlx5_{rail}")


def otherwise_slow_job(chance):
    """A slow GPU or slow storage, or another job's traffic on the fabric or on one rail."""
    cluster, time = busy_cluster(chance), chance.uniform(900, 2400)
    rails, level = chance.choice([[], [], range(8), [3]]), 10 ** chance.uniform(2.5, 4.5)
    for (_, rail), link in cluster.links.items():
        if rail in rails:
            link.strain("pfc_rx_pauses", level * chance.lognormvariate(0, 0.4), time)
            link.strain("rdma_cnp_handled", level * chance.lognormvariate(0, 0.4), time)
    return time, cluster, None


def suspects(*arguments):
    said = subprocess.run([BUILD / "zffleet", "why", "--json", *arguments], check=True,
                          capture_output=True, env=os.environ | {"TZ": "UTC"}).stdout
    return [(each.get("host"), each.get("device")) for each in json.loads(said)["suspects"]]


def ask_of(make, seed, folder):
    """Gives the faulty port, and the suspects of each way to ask."""
    chance = random.Random(f"{SEED} {make.__name__} {seed}")
    story, cluster, culprit = make(chance)
    records, own = folder / "records", folder / "own"
    records.write_text(cluster.text([]))
    if isinstance(story, Log):
        own.write_text(story.text())
        return culprit, {"log and records": suspects("--log", own, records),
                         f"log alone, NCCL_DEBUG={story.debug}": suspects("--log", own)}
    own.write_text(steps_csv(step_rows(
        chance, HOUR, (story, HOUR, 1 + chance.lognormvariate(-0.5, 0.7) + 0.15),
        chance.uniform(1, 15), chance.uniform(0.01, 0.06), chance.choice([0, 60]))))
    return culprit, {"step times and records": suspects("--steps", own, records),
                     "records alone": suspects(*span(story, HOUR), records)}


def ask_apart(make, seed):
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        return ask_of(make, seed, Path(scratch))


def main():
    asked, counted = Counter(), Counter()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        for make in dead_job, slow_job, otherwise_dead_job, otherwise_slow_job:
            for culprit, answers in pool.map(ask_apart, [make] * JOBS, range(JOBS)):
                for way, found in answers.items():
                    asked[make, way] += 1
                    counted[make, way] += found[:1] == [culprit] if culprit else bool(found)

    def percent(*keys):
        return 100 * sum(counted[key] for key in keys) / sum(asked[key] for key in keys)

    for title, makers in [("The faulty port comes first", (dead_job, slow_job)),
                          ("There is a suspect", (otherwise_dead_job, otherwise_slow_job))]:
        table(title, ["Jobs", "%"], [[f"{make.__name__.replace('_', ' ')}: {way}", asked[make, way],
                                      percent((make, way))]
                                     for maker in makers for make, way in sorted(asked, key=str)
                                     if make is maker])
    target("% of dead jobs whose port is not first",
           100 - percent((dead_job, "log and records")), 5)
    target("% of slow jobs whose port is not first",
           100 - percent((slow_job, "step times and records")), 10)
    target("% of other jobs with a suspect", percent(
        (otherwise_dead_job, "log and records"), (otherwise_slow_job, "step times and records")), 2)


def peak_mib(command):
    """Of the command alone: a child of this process would start with its memory."""
    return int(subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True,
                              check=True).stderr) / 1024


def speed():
    info, training, flood = (Log(debug="INFO", launcher="srun", hosts=HOSTS) for _ in range(3))
    info.start(0)
    for time in range(20000):
        training.step(time)
        training.say(time, time % HOSTS, 0, f"[rank{time % 4096}]: iteration {time} | elapsed time "
                     "per iteration (ms): 1523.4 | learning rate: 3.0E-04 | grad norm: 0.812")
        flood.completion(0, time % HOSTS, 3, 7, status=5)
    end = Log(debug="INFO", launcher="srun", hosts=HOSTS).start(0).dead_port(20000, 17, 3).text()
    rows = []
    with tempfile.TemporaryDirectory(prefix="zeroflap-bench-") as scratch:
        path = Path(scratch, "log")
        command = [BUILD / "zffleet", "why", "--log", path]
        for name, log in ("NCCL's INFO", info), ("training", training), ("flushes", flood):
            peaks, text = [], log.text().encode()
            for size in 10 ** 8, 10 ** 9:
                with path.open("wb") as out:
                    while out.tell() < size:
                        out.write(text)
                    out.write(end.encode())
                assert suspects("--log", path)[0] == ("gpu017", "mlx5_3")
                peaks.append(peak_mib(command))
            # grep stops at the first match if its output is /dev/null.
            grep = ["sh", "-c", 'grep -c NCCL "$0" > "$0.count"', path]
            own, greps = map(statistics.median, zip(*[(cpu_seconds(command), cpu_seconds(grep))
                                                      for _ in range(3)]))
            rows.append([name, own, greps, own / greps, *peaks])
    table("A log of 1 GB that is mostly", ["CPU seconds", "of grep -c", "ratio", "MiB at 0.1 GB",
                                           "at 1 GB"], rows)
    target("CPU over that of grep", max(row[3] for row in rows), 5)
    target("Memory at 1 GB over that at 0.1 GB", max(row[5] / row[4] for row in rows), 1.2)
