# SPDX-License-Identifier: GPL-2.0-or-later
"""Links that were never good, trouble that is easily missed, and good links that look bad.
Each comes from zfsim's physics, and goes through the engine with its built-in rules."""
import pytest
from cli.scenario import rails, replay

ONE = "cable eth0 sw0 optic=dr4\n"
# As through mlx5 without VDM: no SNR, and only the NIC's BER.
PLAIN = "cable eth0 sw0 optic=plain driver=mlx5\n"
FRONT_END = "cable eth8 sw8 optic=cwdm4\ncable eth9 sw9 optic=dac4\n"
WEAK_LANE = "".join(f"set eth0 lane={lane} rx={dbm}\n"
                    for lane, dbm in enumerate([-0.05, 0.45, -3.09, -0.27], 1))


def health(records, port="eth0", at=float("inf")):
    """The state and its reasons, as one text."""
    last = [record for record in records.of("health", port) if record["t"] <= at][-1]
    return f"{last['state']}: {'; '.join(last['reasons'])}"


def troubled(records):
    return {record["port"] for record in records.of("health", None)
            if record["state"] in ["warning", "critical"]}


def test_a_lane_that_was_weak_from_the_start_warns_and_fails_verification():
    records = replay(ONE + WEAK_LANE + "at 15min verify eth0")
    assert health(records).startswith("warning") and "lane 3" in health(records)
    [verification] = records.of("verification")
    assert verification["result"] == "fail"
    assert [lane["result"] for lane in verification["lane_results"]] == [
        "pass", "pass", "fail", "pass"]


def test_a_port_that_was_dim_on_all_lanes_from_the_start_stands_out_from_the_others():
    records = replay(rails() + "set eth* rx=0.5\nset eth5 rx=-5 usual-ber=4e-9")
    assert troubled(records) == {"eth5"}


@pytest.mark.parametrize("far, db, state", [("yes", 5, "warning"), ("yes", 1, "ok"),
                                            ("no", 4, "ok")])
def test_loss_is_held_against_the_budget_where_the_far_end_is_known(far, db, state):
    records = replay(f"far {far}\n" + ONE + f"set sw0 tx=3\nset eth0 rx={3 - db}")
    assert health(records).startswith(state)


@pytest.mark.parametrize("lanes", ["lane=3", ""])
def test_a_swap_does_not_hide_a_loss_in_the_path(lanes):
    records = replay(ONE + f"set eth0 rx=1\nat 30min loss eth0 {lanes} db=5\n"
                     "at 59min maintenance eth0 for=10min\nat 1h swap eth0", duration="2h")
    assert health(records).startswith("warning") and "swap did not help" in health(records)


def test_a_swap_cures_a_loss_in_the_optic():
    records = replay(ONE + "set eth0 rx=1\nat 30min loss eth0 lane=3 db=5 inside\n"
                     "at 59min maintenance eth0 for=10min\nat 1h swap eth0\nat 65min verify eth0",
                     duration="2h")
    assert health(records, at=3500).startswith("warning")
    assert health(records) == "ok: " and records.of("verification")[0]["result"] == "pass"


@pytest.mark.parametrize("when", ["", "at 20min"])
@pytest.mark.parametrize("fault", ["cut eth0 lane=2", "set eth0 lane=2 snr=5"])
def test_a_lane_that_fails_on_a_link_that_stays_up_is_a_finding(fault, when):
    records = replay(f"cable eth0 sw0 optic=dr4 resilient\n{when} {fault}")
    assert not records.of("link-down")
    assert troubled(records) and "lane 2" in health(records)


@pytest.mark.parametrize("scenario", ["cable eth0 sw0 speed=400 lanes=4",
                                      "cable eth0 sw0\nat 20min mode eth0 speed=400 lanes=4"])
def test_lanes_that_the_mode_leaves_dark_are_no_finding(scenario):
    assert "lane" not in health(replay(scenario))


@pytest.mark.parametrize("slow", ["mode eth3 speed=400 lanes=2", "mode eth3 speed=400",
                                  "at 15min mode eth3 speed=400 lanes=2"])
def test_a_rail_at_half_the_speed_of_the_others_is_critical(slow):
    records = replay(rails() + FRONT_END + slow, duration="20min", interval="20s")
    assert health(records, "eth3").startswith("critical") and troubled(records) == {"eth3"}
    last = records.of("health", "eth3")[-1]
    assert (last["capacity_mbps"], last["full_mbps"]) == (400000, 800000)


def test_a_nic_that_is_missing_after_a_reboot_is_critical_after_the_grace_until_it_returns():
    records = replay(rails(count=2) + "at 15min reboot\nat 16min vanish eth0 for=30min",
                     duration="1h")
    assert not health(records, at=25 * 60).startswith("critical")
    assert health(records, at=31 * 60).startswith("critical")
    assert health(records) == "ok: " and troubled(records) == {"eth0"}


def test_a_nic_that_falls_off_the_bus_is_critical_until_it_is_dismissed():
    records = replay(rails(count=2) + "at 15min vanish eth0\nat 40min restore eth0", duration="1h")
    assert health(records, at=30 * 60).startswith("critical")
    assert health(records).startswith("unknown")


@pytest.mark.parametrize("link, state", [("width=8", "warning"), ("speed=32", "warning"),
                                         ("width=16", "ok")])
def test_a_narrow_or_slow_pcie_link_warns(link, state):
    records = replay(ONE + f"pcie eth0 {link}")
    assert health(records).startswith(state) and ("PCIe" in health(records)) == (state != "ok")
    assert [incident["side"] for incident in records.of("incident")[-1:]] == (
        [] if state == "ok" else ["host"])


def test_a_storm_of_downs_drains_in_observe_mode():
    records = replay(ONE + "at 15min flap eth0 count=360 every=10s", duration="75min")
    assert health(records, at=45 * 60).startswith("critical")
    assert health(records).startswith("critical")


@pytest.mark.parametrize("interval", ["1s", "10s"])
@pytest.mark.parametrize("every", [30, 120])
def test_pauses_in_bursts_are_congestion(every, interval):
    # 238 frames a second pause a link of 800G for 1% of the time.
    records = replay(PLAIN + f"pause eth0 rate={50 * 238 * every / 5} for=5s every={every}s "
                     "count=100", duration="15min", interval=interval)
    assert health(records).startswith("warning: congestion")


@pytest.mark.parametrize("driver, load", [("full", 1), ("full", 0), ("ice", 1)],
                         ids=["both", "symbol", "crc"])
def test_errors_on_a_link_without_fec_are_lost_frames(driver, load):
    records = replay(f"cable eth0 sw0 optic=lr fec=none driver={driver}\n"
                     f"set eth0 ber=5.4e-10 load={load}")
    assert health(records).startswith("critical") and "errors" in health(records)


def test_fec_that_is_off_on_a_cable_that_needs_it_is_named():
    assert "FEC" in health(replay("cable eth0 sw0 optic=dac4 fec=none usual-ber=7e-11"))


@pytest.mark.parametrize("lanes", ["lane=2", ""])
def test_short_dips_are_a_finding_once_they_repeat(lanes):
    records = replay(PLAIN + f"at 20min dip eth0 {lanes} db=4 for=1s count=9 every=30min",
                     duration="4h")
    assert health(records, at=45 * 60) == "ok: "
    assert health(records).startswith("warning") and "dip" in health(records)


@pytest.mark.parametrize("cable", [ONE, PLAIN, "cable eth0 sw0 optic=dac\n"])
@pytest.mark.parametrize("worse", [100, 2])
def test_a_ber_that_is_much_worse_after_a_flap_is_a_finding(cable, worse):
    records = replay(cable + f"set eth0 usual-ber=2e-9\nat 1h flap eth0 worse={worse}",
                     duration="90min")
    assert ("BER" in health(records)) == (worse == 100)


@pytest.mark.parametrize("far", ["yes", "no"])
@pytest.mark.parametrize("ports", ["eth1", "eth*"])
def test_two_reboots_of_a_leaf_leave_no_drain(ports, far):
    records = replay(f"far {far}\n" + rails(count=3) + "".join(
        f"at {hour}h fail {ports} cause=far-restart for=3min\n" for hour in [1, 49]),
        duration="50h", interval="5min")
    assert len(records.of("link-down", "eth1")) == 2
    assert [health(records, f"eth{n}") for n in range(3)] == ["ok: "] * 3


def test_two_flaps_of_the_links_own_still_drain():
    records = replay(rails(count=3) + "at 1h flap eth1 lane=2 for=2s count=2 every=2d",
                     duration="50h", interval="5min")
    assert health(records, "eth1").startswith("critical")


@pytest.mark.parametrize("optic", ["dac", "dac4", "aec"])
def test_a_steady_ber_on_copper_without_loss_is_fine(optic):
    assert not troubled(replay(f"cable eth0 sw0 optic={optic} usual-ber=2e-5", duration="1h"))


def test_a_ber_on_copper_that_loses_blocks_is_critical():
    records = replay("cable eth0 sw0 optic=dac\nset eth0 ber=4e-4")
    assert health(records).startswith("critical")


def test_a_passed_verification_ends_the_maintenance():
    records = replay(ONE + "at 15min maintenance eth0 for=4h\nat 16min swap eth0\n"
                     "at 20min verify eth0\nat 40min flap eth0 lane=1", duration="45min")
    assert records.of("verification")[0]["result"] == "pass"
    assert health(records).startswith("warning") and "flap" in health(records)
