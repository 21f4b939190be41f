# SPDX-License-Identifier: GPL-2.0-or-later
"""Optics and listings that depart from the usual, made from dumps of real ones."""
import json

import pytest

ARISTA = "cmis-osfp-800g-2xxdr4-arista.bin"
FR4_VDM = "cmis-osfp-800g-2xfr4-vdm.bin"
SR4 = "sff8636-qsfp-40g-sr4-finisar.bin"
SFP = "sff8472-sfp-10g-sr-finisar.bin"


@pytest.fixture
def decode(program):
    return lambda data: json.loads(program("zfctl", "decode", "--json", stdin=data))


@pytest.fixture
def captures(modules):
    return modules.parent / "captures"


def edited(dump, changes):
    """The keys are a page and an offset. A checksum is not kept up."""
    dump = bytearray(dump)
    for (page, offset), data in changes.items():
        at = 128 * page + offset
        dump.extend(bytes(max(0, 128 * (page + 2) - len(dump))))
        dump[at:at + len(data)] = data
    return bytes(dump)


def words(*values):
    return b"".join(value.to_bytes(2, "big") for value in values)


def rows(data, form, joint=" "):
    return "".join(form.format(at) + joint.join(f"{byte:02x}" for byte in data[at:at + 16]) + "\n"
                   for at in range(0, len(data), 16))


def test_a_module_in_low_power_has_no_light_levels_or_temperature(modules, decode):
    decoded = decode((modules / "cmis-osfp-800g-2xfr4-lite.bin").read_bytes())
    assert decoded["module"]["state"] == "low-power"
    assert list(decoded["metrics"]) == ["voltage_v"]
    assert decoded["flags"] == {"tx_disabled": list(range(1, 9))}
    assert "the module is not ready, so its monitors mean nothing" in decoded["warnings"]


def test_the_monitors_of_a_deactivated_data_path_are_unknown(modules, decode):
    decoded = decode(edited((modules / ARISTA).read_bytes(), {(0x11, 130): b"\x11\x11"}))
    powers = decoded["metrics"]["rx_power_mw"]
    assert all(powers[:4]) and powers[4:] == [None] * 4
    assert decoded["flags"]["tx_disabled"] == [5, 6, 7, 8]


def test_the_identity_in_place_of_the_monitors_is_no_reading(captures, decode):
    decoded = decode((captures / "sfp-a0-twice.bin").read_bytes())
    assert (decoded["metrics"], decoded["flags"]) == ({}, {})
    assert not decoded["module"].get("thresholds")
    assert "A2h (monitors and thresholds) is only A0h again" in decoded["warnings"]


def test_a_supply_that_no_module_could_run_on_discredits_the_reading(modules, decode):
    decoded = decode(edited((modules / SR4).read_bytes(), {(0, 26): words(2300)}))
    assert (decoded["metrics"], decoded["flags"]) == ({}, {})


def test_the_mean_ber_stands_in_where_there_is_no_current_one(captures, decode):
    metrics = decode((captures / "cmis-vdm-average-ber.bin").read_bytes())["metrics"]
    assert max(filter(None, metrics["media_ber"])) == pytest.approx(2e-4, rel=0.01)


def test_a_laser_temperature_is_not_taken_for_an_offset(modules, decode):
    metrics = decode((modules / "cmis-osfp-800g-zr-vdm.bin").read_bytes())["metrics"]
    assert "laser_temperature_offset_c" not in metrics
    assert metrics["laser_temperature_c"] > 30


def test_vdm_that_saves_power_gives_no_samples(modules, decode):
    dump = (modules / FR4_VDM).read_bytes()
    advertised = {(0x2f, 128): bytes([dump[128 * 0x2f + 128] | 4])}
    assert "media_snr_db" in decode(edited(dump, advertised))["metrics"]
    dozing = edited(dump, advertised | {(0x2f, 144): b"\x40", (0x14, 128): b"\0"})
    assert "media_snr_db" not in decode(dozing)["metrics"]


def test_no_sample_is_not_darkness_where_the_module_says_so(modules, decode):
    dump = edited((modules / ARISTA).read_bytes(),
                  {(0x11, 154): words(0), (0x11, 186): words(1, 2)})
    assert decode(dump)["metrics"]["rx_power_mw"][:2] == [0.0001, 0.0002]
    metrics = decode(edited(dump, {(1, 173): b"\x80", (0x0c, 192): b"\x80"}))["metrics"]
    assert (metrics["tx_power_mw"][0], metrics["rx_power_mw"][:2]) == (None, [None, 0.0002])


def test_lanes_that_a_qsfp_lacks_are_not_dark(modules, decode):
    decoded = decode(edited((modules / SR4).read_bytes(), {(0, 113): b"\x0c", (0, 3): b"\x0c"}))
    assert decoded["module"]["media_lane_count"] == len(decoded["metrics"]["rx_power_mw"]) == 2
    assert decoded["flags"]["rx_los"] == []


def test_a_qsfps_connector_tells_its_medium(modules, decode):
    dump = (modules / SR4).read_bytes()
    assert decode(edited(dump, {(0, 130): b"\x23"}))["module"]["kind"] == "aoc"
    assert decode(edited(dump, {(0, 130): b"\x07"}))["module"]["connector"] == "LC"


def test_mixed_applications_get_the_lowest_free_media_lanes(modules, decode):
    # Two host lanes on two media lanes, and then four host lanes on two, which may begin anywhere.
    applications = bytes([0x4d, 0x17, 0x22, 0x55, 0x4f, 0x17, 0x42, 0x11, 0xff])
    dump = edited((modules / ARISTA).read_bytes(), {
        (0, 86): applications, (1, 176): b"\x55\x55",
        (0x11, 206): bytes([0x10, 0x10, 0x14, 0x14, 0x28, 0x28, 0x28, 0x28])})
    assert [path["media_lanes"] for path in decode(dump)["module"]["data_paths"]] == [
        [1, 2], [3, 4], [5, 6]]


def test_a_module_that_shut_itself_down_says_so(modules, decode):
    dump = (modules / ARISTA).read_bytes()
    module = decode(edited(dump, {(0, 3): b"\x0a", (0, 41): b"\x26"}))["module"]
    assert (module["state"], module["fault_code"]) == ("fault", "self-shutdown")
    module = decode(edited(dump, {(0, 3): b"\x0a", (0, 41): b"\x27"}))["module"]
    assert (module["fault_code"], module["fault_cause"]) == ("other", "code 39")


def test_the_version_of_ocps_telemetry_is_named(modules, decode):
    dump = edited((modules / ARISTA).read_bytes(), {(1, 163): b"\x40"})
    assert "ocp-telemetry-1.0" not in decode(dump)["module"]["features"]
    assert "ocp-telemetry-1.0" in decode(edited(dump, {(1, 191): b"\2"}))["module"]["features"]


def test_co_packaged_optics_are_cmis(modules, decode):
    decoded = decode(edited((modules / ARISTA).read_bytes(), {(0, 0): b"\x80", (0, 128): b"\x80"}))
    assert (decoded["module"]["form"], len(decoded["metrics"]["tx_power_mw"])) == ("CPO", 8)


def test_an_external_laser_is_read_from_its_own_pages(modules, decode, program):
    dump = edited((modules / ARISTA).read_bytes(), {
        (0, 0): b"\x22", (0, 128): b"\x22",
        (0x1a, 128): bytes(128), (0x1b, 128): bytes(128),
        (0x1a, 140): bytes([4 << 1 | 1]) + words(9000, 1000, 8000, 2000, 30000, 5000, 28000, 8000),
        (0x1a, 166): b"\x04", (0x1a, 191): b"\x04", (0x1a, 214): b"\x21",
        (0x1a, 221): bytes([0b00_10_10_10]),
        (0x1b, 144): words(*[20000] * 4), (0x1b, 184): words(5000, 5100, 8500, 0),
        (0x1b, 200): words(20000, 19950, 4000, 0), (0x1b, 232): b"\x64"})
    decoded = decode(dump)
    module, metrics, flags = decoded["module"], decoded["metrics"], decoded["flags"]
    assert (module["form"], module["media_lane_count"]) == ("ELSFP", 4)
    assert metrics["tx_bias_ma"] == [500, 510, 850, 0]
    assert metrics["tx_power_mw"] == [200, 199.5, 40, 0] and "rx_power_mw" not in metrics
    assert module["thresholds"]["tx_power_mw"] == {
        "high_alarm": 300, "low_alarm": 50, "high_warning": 280, "low_warning": 80}
    assert (flags["tx_fault"], flags["tx_power_low_alarm"], flags["tx_disabled"]) == ([3], [3], [4])
    assert module["lasers"][0]["voltage_v"] == 1.5 and module["lasers"][0]["power_set_mw"] == 200
    assert [(laser["state"], laser.get("fault"), laser.get("warning"))
            for laser in module["lasers"][2:]] == [
        ("on", "power loop", "current loop"), ("off", None, None)]
    assert "850" in program("zfctl", "decode", stdin=dump)
    assert "page 1Bh (the lasers' monitors) is missing" in decode(dump[:128 * 0x1c])["warnings"]


def test_junos_without_a_space_after_the_colon(captures, decode):
    text = (captures / "junos-qfx5240-dump.txt").read_text()
    spaced = decode(text.replace("0:", "0: "))
    assert decode(text) == spaced and len(spaced["metrics"]["rx_power_mw"]) == 8
    stale = decode(text + "   Page 10h,11h maybe stale\n")
    assert stale["metrics"] == spaced["metrics"]
    assert any("may be stale" in warning for warning in stale["warnings"])


def test_junos_with_unbroken_rows(modules, decode):
    dump = (modules / SR4).read_bytes()[:256]
    assert decode(rows(dump, "0x{:02x}: ", "")) == decode(dump)


def test_older_junos_counts_the_upper_page_from_zero(modules, decode):
    dump = (modules / "sff8636-qsfp56-200g-dac-mellanox.bin").read_bytes()[:256]
    text = ("QSFP IDEEPROM:\n" + rows(dump[128:], "0x{:02x}: ")
            + "QSFP IDEEPROM (diagnostics):\n" + rows(dump[:128], "0x{:02x}: "))
    assert decode(text) == decode(dump) and decode(text)["module"]["kind"] == "passive-copper"


def test_mlxlink_takes_the_second_address_of_an_sfp_for_a_page(modules, captures, decode):
    assert decode((captures / "mlxlink-sfp-dump.txt").read_text()) == decode(
        (modules / SFP).read_bytes())


def test_mlxlink_reads_a_byte_a_line(modules, decode):
    dump = (modules / SR4).read_bytes()[:256]
    text = "".join(f"page[0].Byte[{at}]   : 0x{byte:02x}\n" for at, byte in enumerate(dump))
    assert decode("Cable Read Output\n-----------------\n" + text) == decode(dump)
