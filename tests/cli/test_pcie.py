# SPDX-License-Identifier: GPL-2.0-or-later
"""The width and speed of a NIC's PCIe link, from a mock of sysfs."""
from cli.conftest import wait_for
from cli.sysfs import Sysfs, write

FULL = {"width": 16, "max_width": 16, "slot_width": 16,
        "speed_gts": 32, "max_speed_gts": 32, "slot_speed_gts": 32}
# The NIC's files, what its record has, and its health.
CASES = [
    ({}, FULL, "ok"),
    ({"current_link_width": 8}, FULL | {"width": 8}, "warning"),
    ({"current_link_speed": "2.5 GT/s"}, FULL | {"speed_gts": 2.5}, "warning"),
    ({"current_link_speed": "16.0 GT/s PCIe", "slot_speed": "16.0 GT/s PCIe"},
     FULL | {"speed_gts": 16, "slot_speed_gts": 16}, "warning"),
    ({"current_link_speed": "Unknown", "max_link_width": 255, "slot_width": 0},
     {"width": 16, "max_speed_gts": 32, "slot_speed_gts": 32}, "ok"),
    ({"current_link_speed": "Unknown speed", "current_link_width": 0}, None, "ok"),
]


def test_the_link_is_read_judged_and_read_again(start_daemon, tmp_path):
    sysfs = Sysfs(tmp_path)
    for n, (files, _, _) in enumerate(CASES):
        sysfs.add(f"mlx5_{n}", f"0000:1{n}:00.0", **files)
    daemon = start_daemon(ports="mlx5*", settings="startup_grace = 0s\n", prepare=sysfs.mount)
    wait_for(lambda: [(port.get("pcie"), port["state"]) for port in daemon.ports_by_name().values()]
             == [case[1:] for case in CASES])

    # A link that has been down is looked at thoroughly, without the usual wait.
    write(sysfs.device("0000:10:00.0"), current_link_width=4)
    write(sysfs.device("0000:10:00.0") / "infiniband/mlx5_0/ports/1/counters", link_downed=1)
    wait_for(lambda: [event for event in daemon.records("events", "mlx5_0/1")
                      if event.get("pcie") == FULL | {"width": 4}])


def test_the_errors_of_both_ends_of_the_link_are_added_up(start_daemon, tmp_path):
    sysfs = Sysfs(tmp_path)
    sysfs.add("mlx5_0", "0000:18:00.0", aer_dev_correctable="RxErr 2\nBadTLP 1\nTOTAL_ERR_COR 3")
    write(sysfs.device("0000:18:00.0").parent, aer_dev_correctable="RxErr 4\nTOTAL_ERR_COR 4")
    daemon = start_daemon(ports="mlx5*", prepare=sysfs.mount)
    wait_for(lambda: "sampled" in daemon.ports_by_name().get("mlx5_0/1", {}))
    [shown] = daemon.records("show", "mlx5_0/1")
    assert (shown["port_id"], shown["metrics"]["pcie_correctable_errors"]) == (
        "pci/0000:18:00.0/p0", 7)
    assert shown["sources"].items() >= {"pcie_correctable_errors": "pcie",
                                        "link_down_events": "infiniband"}.items()
