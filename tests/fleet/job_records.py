# SPDX-License-Identifier: GPL-2.0-or-later
"""The records of a job's hosts, as "zfctl export" gives them. Times are seconds."""
import functools
import json

import simulation
from job_logs import host_name

stamp = functools.lru_cache(None)(simulation.stamp)
PCIE = {"width": 16, "max_width": 16, "slot_width": 16, "speed_gts": 32, "max_speed_gts": 32,
        "slot_speed_gts": 32}
COUNTERS = ["fec_uncorrectable_blocks", "rx_crc_errors", "rdma_retries", "pfc_rx_pauses",
            "pfc_tx_pauses", "rdma_cnp_handled"]


class Rail(simulation.Link):
    def __init__(self, host, number, **keywords):
        super().__init__(host_name(host), number, **keywords)
        self.strains = []
        self.traits = {"speed_mbps": 400000, "lane_count": 4, "rdma": f"mlx5_{number}",
                       "pcie": PCIE}

    def describe(self, time, change="mode", **traits):
        self.traits = self.traits | traits
        self.add(time, "port", change=change, link="up", admin="up", module=self.module,
                 **self.traits)

    def strain(self, metric, rate, since=0, until=1e9):
        """A counter's growth in a second, or the BER."""
        self.strains.append((metric, rate, since, until))

    def metrics(self, time, counters):
        values = dict.fromkeys(counters, 0)
        for metric, rate, since, until in self.strains:
            if metric == "fec_ber":
                values[metric] = rate if since < time <= until else values.get(metric, 1e-9)
            else:
                values[metric] = values.get(metric, 0) + round(
                    rate * max(min(time, until) - since, 0))
        return values

    def use(self, since, until, job):
        self.add(since, "jobs", jobs=[job if isinstance(job, dict)
                                      else {"scheduler": "slurm", "id": str(job)}])
        self.add(until, "jobs", jobs=[])


class Cluster:
    def __init__(self, hosts=4, rails=8, until=7200, step=60, since=0):
        self.times = [since + 59 + n * step for n in range(int(until - since) // step + 1)]
        self.links = {(host, rail): Rail(host, rail, switch=f"leaf{host // 32}-{rail}")
                      for host in range(hosts) for rail in range(rails)}
        for link in self.links.values():
            link.describe(since, "found")

    def __getitem__(self, key):
        return self.links[key]

    def text(self, counters=COUNTERS):
        lines = []
        for link in self.links.values():
            first = link.records[0]
            origin = json.dumps({key: first[key] for key in ["port", "host", "port_id", "boot_id"]})
            own = [(record["seq"], json.dumps(record)) for record in link.records]
            for time in self.times:
                seq = round((simulation.START + time) * 1e6) + 1 + link.number
                own.append((seq, f'{{"type":"sample","time":"{stamp(time)}","seq":{seq},"metrics":'
                            f'{json.dumps(link.metrics(time, counters))},{origin[1:]}'))
            lines += [line + "\n" for _, line in sorted(own)]
        return "".join(lines)


def step_rows(chance, until, slow=None, seconds=2.0, noise=0.02, checkpoint=0):
    """Rows of (time, seconds). `slow` is (since, until, factor), or a function of the time."""
    rows, time = [], 120
    while time < until:
        factor = (slow(time) if callable(slow)
                  else slow[2] if slow and slow[0] <= time < slow[1] else 1)
        length = seconds * factor * chance.lognormvariate(0, noise) * (8 if len(rows) < 2 else 1)
        length += 12 * seconds * bool(checkpoint and len(rows) % checkpoint == checkpoint - 1)
        time += length
        rows.append((time, length))
    return rows


def steps_csv(rows):
    return "time,seconds\n" + "".join(f"{simulation.START + time:.3f},{length:.4f}\n"
                                      for time, length in rows)
