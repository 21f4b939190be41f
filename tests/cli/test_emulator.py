# SPDX-License-Identifier: GPL-2.0-or-later
"""zfsim's traces against the physics that they are meant to follow."""
import math

import pytest
from cli.scenario import trace

STEADY = "noise 0\ncable eth0 sw0 optic=dr4"


def series(records, metric):
    return [sample["metrics"].get(metric) for sample in records.of("sample")]


def rx_dbm(records, lane):
    return [round(10 * math.log10(powers[lane - 1]), 2)
            for powers in series(records, "rx_power_mw") if powers]


def rate(records, metric, first=0, last=-1):
    before, after = records.of("sample")[first], records.of("sample")[last]
    return (after["metrics"][metric] - before["metrics"][metric]) / (after["t"] - before["t"])


def test_a_lane_has_the_levels_that_it_is_given():
    records = trace(STEADY + "\nset eth0 lane=3 rx=-3.09 tx=0 bias=50", "20s")
    assert rx_dbm(records, 3) == [-3.09] * 2
    assert series(records, "tx_power_mw")[0][2] == 1
    assert series(records, "tx_bias_ma")[0][2] == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize("where, after", [("", -5), ("inside", 0)])
def test_a_swap_takes_away_only_the_loss_that_is_in_the_optic(where, after):
    records = trace(STEADY + f"\nset eth0 rx=0\nat 15s loss eth0 lane=2 db=5 {where}\n"
                    "at 25s swap eth0 for=20s", "60s")
    assert rx_dbm(records, 2) == [0, 0, -5, after]
    assert [port["module"].get("serial") for port in records.of("port")] == [
        "ZF0000001", None, "ZF0000003"]
    assert [(edge["t"], edge["down_ms"]) for edge in records.of("link-up")] == [(45, 20000)]


def test_dips_repeat_and_leave_the_link_up():
    records = trace(STEADY + "\nset eth0 rx=0\nat 10s dip eth0 db=4 count=2 every=30s", "70s")
    assert rx_dbm(records, 1) == [0, -4, 0, 0, -4, 0, 0]
    assert not records.of("link-down")


@pytest.mark.parametrize("fault", ["cut eth0 lane={}", "set eth0 lane={} snr=5"])
def test_a_resilient_link_stays_up_on_half_of_its_lanes(fault):
    records = trace(STEADY + " resilient\n" + "".join(
        f"at {lane}min {fault.format(lane)}\n" for lane in [1, 2, 3]), "4min")
    assert [down["t"] for down in records.of("link-down")] == [180]
    assert records.of("sample")[17]["flags"]["rx_lol"] == [1, 2]
    assert series(records, "fec_uncorrectable_blocks")[17] == 0


def test_a_narrower_mode_leaves_lanes_dark_after_a_planned_down():
    records = trace(STEADY + "\nat 15s mode eth0 speed=400 lanes=2", "40s")
    assert [(port["speed_mbps"], port["lane_count"]) for port in records.of("port")] == [
        (800000, 4), (400000, 2)]
    assert [edge["planned"] for edge in records.of("link-down") + records.of("link-up")] == [
        True, True]
    assert [power > 0 for power in series(records, "rx_power_mw")[-1]] == [True, True, False, False]


@pytest.mark.parametrize("optic, kind, monitors", [("dac", "passive-copper", False),
                                                   ("aec", "aec", True)])
def test_copper_has_errors_and_no_light(optic, kind, monitors):
    records = trace(f"cable eth0 sw0 optic={optic} usual-ber=2e-5", "5min")
    assert records.of("port")[0]["module"]["kind"] == kind
    assert rate(records, "fec_corrected_bits") / 850e9 == pytest.approx(2e-5, rel=0.1)
    assert rate(records, "fec_uncorrectable_blocks") == 0
    assert not any(series(records, "rx_power_mw"))
    assert any(series(records, "temperature_c")) == monitors


@pytest.mark.parametrize("load", [0, 0.5, 1])
def test_without_fec_each_wrong_bit_is_an_error(load):
    records = trace(f"cable eth0 sw0 optic=lr fec=none\nset eth0 ber=5.43e-10 load={load}")
    assert rate(records, "rx_symbol_errors") == pytest.approx(14, rel=0.03)
    assert rate(records, "rx_crc_errors") == pytest.approx(14 * load, rel=0.03)
    assert not any(series(records, "fec_bins"))


def test_the_shorter_code_loses_blocks_where_the_longer_does_not():
    lost = [rate(trace(f"cable eth0 sw0 optic=cwdm4 fec={fec}\nset eth0 ber=5e-5", "10min"),
                 "fec_uncorrectable_blocks") for fec in ["rs528", "rs544"]]
    # 1.95e7 codewords a second, of which 4.4e-10 have more than 7 bad symbols.
    assert lost == [pytest.approx(0.0086, abs=0.008), 0]


def test_a_bad_training_lasts_until_the_next():
    records = trace(STEADY + "\nat 15s flap eth0 worse=100\nat 45s flap eth0", "80s")
    before, during, after = [rate(records, "fec_corrected_bits", n, n + 1) for n in [0, 2, 6]]
    assert during / before == pytest.approx(100, rel=0.1)
    assert after / before == pytest.approx(1, rel=0.1)


def test_pauses_come_in_their_bursts():
    records = trace(STEADY + "\npause eth0 rate=1e5 for=5s every=20s count=2", "60s")
    assert [round(count / 1e5) for count in series(records, "pfc_rx_pauses")] == [
        0, 5, 5, 10, 10, 10]


def test_a_pcie_link_follows_its_slot_unless_it_is_told_otherwise():
    records = trace(STEADY + "\nat 1s pcie eth0 width=8\nat 2s pcie eth0 slot-speed=32", "20s")
    assert [(port["pcie"]["width"], port["pcie"]["speed_gts"]) for port in records.of("port")] == [
        (16, 64), (8, 64), (16, 32)]


def test_a_nic_that_vanishes_in_a_reboot_is_missing_until_it_returns():
    records = trace(STEADY + "\nat 15s reboot for=20s\nat 20s vanish eth0 for=35s", "70s")
    assert [(record["t"], record["type"], record.get("link"), record.get("missing"))
            for record in records.all] == [
        (0, "port", "up", None), (0, "sample", None, None), (10, "sample", None, None),
        (35, "gap", None, None), (35, "port", "absent", True),
        (55, "port", "up", None), (60, "sample", None, None)]


def changes_db(records, read):
    """Of each lane, from the first sample to the last."""
    first, last = read(records.of("sample")[0]), read(records.of("sample")[-1])
    return [round(10 * math.log10(after / before)) for before, after in zip(first, last)]


def dimmed(records):
    monitors = {"rx": lambda sample: sample["metrics"]["rx_power_mw"],
                "tx": lambda sample: sample["metrics"]["tx_power_mw"],
                "far rx": lambda sample: sample["far"]["metrics"]["rx_power_mw"],
                "far tx": lambda sample: sample["far"]["metrics"]["tx_power_mw"]}
    return {name: lanes for name, read in monitors.items() if (lanes := [
        lane + 1 for lane, change in enumerate(changes_db(records, read)) if change])}


@pytest.mark.parametrize("optic, failure, monitors, remote", [
    ("dr4", "transmitter", {"far rx": [2]}, True),
    ("dr4", "far-receiver", {"far rx": [2]}, True),
    ("dr4", "receiver", {"rx": [2]}, False),
    ("dr4", "far-transmitter", {"rx": [2]}, False),
    ("dr4", "transmitter form=noise", {}, True),
    ("dr4", "receiver form=noise", {}, False),
    ("dr4", "far-lanes", {}, False),
    ("dr4 driver=bnxt", "transmitter", {"far rx": [2]}, False),
    ("fr4", "dirty-connector", {"rx": [1, 2, 3, 4]}, False),
    ("fr4", "far-transmitter", {"rx": [2]}, False),
    ("aoc", "cable-fault", {"rx": [2]}, False),
])
def test_a_failure_shows_only_in_the_monitors_behind_it(optic, failure, monitors, remote):
    records = trace(f"noise 0\nfar yes\ncable eth0 sw0 optic={optic}\n"
                    f"at 15s fail eth0 cause={failure} lane=2 severity=1.3", "30s")
    assert dimmed(records) == monitors
    snapshot, = records.of("snapshot")
    assert ("remote fault" in snapshot.get("reason", "")) == remote


def test_the_far_electrical_side_brings_errors_in_a_clean_eye():
    records = trace(STEADY + "\nat 15s fail eth0 cause=far-lanes severity=0.7", "60s")
    assert rate(records, "fec_corrected_bits", 3) > 1000 * rate(records, "fec_corrected_bits", 0, 1)
    for metric in ["media_snr_db", "host_snr_db"]:
        assert series(records, metric)[-1] == series(records, metric)[0]


@pytest.mark.parametrize("setting, flags", [
    ("optic=dr4", {}), ("optic=lpo mutes", {}),
    ("optic=dr4 mutes", {"rx_lol": [1, 2, 3, 4], "tx_lol": [1, 2, 3, 4]})])
def test_a_hidden_failure_leaves_only_the_flags_of_retraining(setting, flags):
    records = trace(f"noise 0\nfar yes\ncable eth0 sw0 {setting}\n"
                    "fail eth0 cause=receiver form=hidden")
    assert 5 < len(records.of("link-down")) < 30 and not dimmed(records)
    for snapshot in records.of("snapshot"):
        assert {flag: lanes for flag, lanes in snapshot["flags"].items() if lanes} == flags


@pytest.mark.parametrize("optic, cause, cures", [
    ("dr4", "dirty-connector", {"clean", "replace-fiber"}),
    ("dr4", "transmitter", {"replace-optic"}),
    ("dr4", "far-receiver", {"replace-far-optic"}),
    ("dr4", "host-lanes", {"reseat", "replace-optic"}),
    ("dr4", "far-lanes", {"reseat", "replace-far-optic"}),
    ("dr4", "supply", {"check-host"}),
    ("dac", "cable-fault", {"replace-cable"}),
])
def test_a_step_cures_only_what_it_reaches(optic, cause, cures):
    steps = ["reseat", "check-switch", "check-host", "wait"] + (
        ["replace-cable"] if optic == "dac"
        else ["clean", "replace-optic", "replace-fiber", "replace-far-optic"])
    records = trace("noise 0\n" + "".join(
        f"cable eth{n} sw{n} optic={optic}\nat 5s fail eth{n} cause={cause} severity=1.3\n"
        f"at 15s repair eth{n} did={step} for=20s\n" for n, step in enumerate(steps)), "60s")
    assert {step for n, step in enumerate(steps) if records.of("link-up", f"eth{n}")} == cures
    for n, step in enumerate(steps):
        command, = records.of("command", f"eth{n}")
        assert (command["t"], command["command"], command["did"]) == (35, "repair", step)
        first, last = (records.of("port", f"eth{n}")[i]["module"]["serial"] for i in [0, -1])
        assert (first != last) == (step in ["replace-optic", "replace-cable"])


def test_a_new_far_optic_has_another_serial():
    records = trace(STEADY + "\nfar yes\nat 15s repair eth0 did=replace-far-optic", "3min")
    far, = records.of("far-end")
    assert (far["t"], far["module"]) == (135, {"serial": "ZF0000003"}) and far["recabled"]


@pytest.mark.parametrize("mode, line, words", [
    ("trace", "repair eth0 did=kick", 'did: "kick" is not clean, reseat, '),
    ("trace", "repair eth0 for=1h", "only with did=STEP"),
    ("trace", "cable eth1 sw1 fec=rs", 'fec: "rs" is not none, rs528 or rs544'),
    ("trace", "pause eth0", "pause needs a rate"),
    ("trace", "verify sw0", 'there is no port "sw0" on the host'),
    ("trace", "at 1s", '"" is no command'),
    ("trace", "swap", "swap needs a port"),
    ("run", "vanish eth0", '"vanish" works only in a trace'),
    ("run", "cable eth1 sw1 optic=dac", "optic=dac works only in a trace"),
    ("run", "cable eth1 sw1 speed=400", "work only in a trace"),
])
def test_a_bad_line_is_named(program, mode, line, words):
    error = program("zfsim", mode, "-", stdin=f"cable eth0 sw0\n{line}\n", status=1)
    assert error.startswith("zfsim: -:2: ") and words in error
