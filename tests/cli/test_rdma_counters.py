# SPDX-License-Identifier: GPL-2.0-or-later
"""The RDMA counters of drivers that the lab has no device for, from a mock of sysfs."""
from cli.conftest import wait_for
from cli.sysfs import Sysfs, write

DRIVERS = {
    "efa_0": ({"retrans_pkts": 1, "retrans_timeout_events": 2, "unresponsive_remote_events": 3},
              {"rdma_retries": 1, "rdma_ack_timeouts": 2, "rdma_retries_exceeded": 3}),
    "bnxt_re0": ({"packet_seq_err": 4, "np_cnp_pkts": 5}, {"rdma_retries": 4, "rdma_cnp_sent": 5}),
    "irdma0": ({"RetransSegs": 6, "cnpSent": 7, "cnpHandled": 8},
               {"rdma_retries": 6, "rdma_cnp_sent": 7, "rdma_cnp_handled": 8}),
}


def test_they_are_read_by_each_drivers_names_and_efa_is_watched(start_daemon, tmp_path):
    sysfs = Sysfs(tmp_path)
    for n, (name, (files, _)) in enumerate(DRIVERS.items()):
        sysfs.add(name, f"0000:1{n}:00.0")
        write(tmp_path / f"class/infiniband/{name}/ports/1/hw_counters", **files)
    write(tmp_path / "class/infiniband/efa_0/ports/1", link_layer="Unknown")
    daemon = start_daemon(ports="*/1", settings="startup_grace = 0s\n", prepare=sysfs.mount)
    wait_for(lambda: len(daemon.ports_by_name()) == len(DRIVERS))
    for name, (_, metrics) in DRIVERS.items():
        wait_for(lambda: metrics.items()
                 <= daemon.records("show", f"{name}/1")[0]["metrics"].items())
    assert "layer" not in daemon.ports_by_name()["efa_0/1"]
