# SPDX-License-Identifier: GPL-2.0-or-later
import csv
import json
import math
import random

import pytest

XDR4 = "cmis-qsfpdd-400g-xdr4-arista.bin"
STATE_CODES = ["", "deactivated", "initializing", "deinitializing", "activated", "tx-turning-on",
               "tx-turning-off", "initialized"]
KINDS = {"200G FR4": "200G-FR4", "400G LR4-10": "400G-LR4-10", "400G DR4": "400G-DR4",
         "2x400G FR4": "400G-FR4", "2x400G FR4 lite": "400G-FR4", "2x400G DR4": "400G-DR4",
         "2x800G DR4": "800G-DR4", "2x400G FR4 LPO": "lpo", "800G ZR": "coherent",
         "800G active copper": "aec"}
FLAGS = {"tx_adaptive_eq_fault": "tx_eq_fault", "tx_disable": "tx_disabled"}


@pytest.fixture
def decode(program):
    return lambda data: json.loads(program("zfctl", "decode", "--json", stdin=data))


def table(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def numbers(text):
    return [float(word) for word in text.split(",")]


def truncated(value):
    return math.floor(value * 100) / 100


def check_vdm(field, expected, decoded):
    if field == "vdm_groups":
        assert decoded["module"]["vdm_groups"] == int(expected)
    elif "snr" in field:
        assert truncated(min(decoded["metrics"]["media_snr_db"][:4])) == float(expected)
    else:
        kind = int(field.split("type ")[1].split(",")[0].rstrip(")"))
        slot = next(slot for slot in decoded["module"]["vdm"] if slot["type"] == kind)
        if "fec_tail" in field:
            # A vendor's type, which is listed raw.
            assert (slot["raw"], "name" in slot) == (int(expected), False)
        elif "truncated" in field:
            assert truncated(slot["value"]) == float(expected)
        else:
            last_digit = 10 ** (math.floor(math.log10(float(expected))) - 2)
            assert slot["value"] == pytest.approx(float(expected), abs=1.01 * last_digit)


def check_field(field, expected, decoded):
    module, metrics, name = decoded["module"], decoded["metrics"], field.split()[0]
    limits = ["high_alarm", "low_alarm", "high_warning", "low_warning"]
    if name.startswith("vdm_"):
        check_vdm(field, expected, decoded)
    elif name in ["firmware", "vendor_name"]:
        assert module[name.removesuffix("_name")] == expected
    elif name.endswith("_whole_module"):
        assert module[name.replace("lanes_whole_module", "lane_count")] == int(expected)
    elif name == "module_kind":
        assert KINDS[expected] in [module["kind"], module["applications"][0].get("media")]
    elif name == "datapath_state_code":
        states = [state for path in module["data_paths"] for state in path["lane_states"]]
        assert [STATE_CODES.index(state) for state in states] == numbers(expected)
    elif "thresholds" in name:
        found = module["thresholds"]["temperature_c" if "temp" in name else "voltage_v"]
        assert [found[limit] for limit in limits] == pytest.approx(numbers(expected), abs=0.01)
    elif FLAGS.get(name, name) in decoded["flags"]:
        lanes = [lane for lane, bit in enumerate(numbers(expected), 1) if bit]
        assert decoded["flags"][FLAGS.get(name, name)] == lanes
    else:
        value = metrics[{"vcc_v": "voltage_v"}.get(name, name.removeprefix("page14_"))]
        assert (value if isinstance(value, list) else [value]) == numbers(expected)


def test_every_dump_gives_the_expected_numbers(modules, decode):
    decoded = {path.name: decode(path.read_bytes()) for path in modules.glob("*.bin")}
    for row in table(modules / "index.tsv"):
        assert decoded[row["file"]]["module"]["standard"] == row["standard"].lower()
        complaints = [text for text in decoded[row["file"]]["warnings"] if "checksum" in text]
        assert len(complaints) == row["real_or_edited"].count("BAD"), row["file"]
    for row in table(modules / "expected.tsv"):
        print(row["file"], row["field"])
        check_field(row["field"], row["value"], decoded[row["file"]])


PASTES = {
    "as printed": lambda text: text.encode(),
    "CRLF and a byte order mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "quoted twice in a mail": lambda text: (
        "On Monday, see page 3, somebody wrote:\n"
        + "".join(f"> >   {line}\n" for line in text.splitlines()) + "\n-- \nNOC\n").encode(),
    "between a banner and prompts": lambda text: (
        "Last login: Mon Mar  2 02:10:11 2026 from 192.0.2.7\n"
        f"\033[1;32madmin@leaf1\033[0m:~$ dump\n{text}admin@leaf1:~$ ").encode(),
    "through pdsh": lambda text: "".join(
        f"gpu001: {line}\n" for line in text.splitlines()).encode(),
    "from a web page": lambda text: text.replace("\t", " ").replace(" ", "\u00a0").encode(),
}


@pytest.mark.parametrize("paste", PASTES)
def test_each_text_form_reads_like_its_binary(modules, decode, paste):
    for row in table(modules / "text/index.tsv"):
        binary = decode((modules / row["same_module_as"]).read_bytes())
        text = decode(PASTES[paste]((modules / "text" / row["file"]).read_text()))
        if row["same_module_as"] == XDR4 and not row["file"].startswith(("xxd", "hexdump")):
            # These listings end before pages 13h and 14h, which hold the SNR.
            del binary["metrics"]["media_snr_db"]
            binary["metrics"].pop("host_snr_db", None)
            binary["module"]["features"].remove("snr-page")
        assert text == binary, row["file"]


def test_a_cut_off_dump_gives_what_is_there_and_names_the_rest(modules, decode):
    whole = (modules / "text/sfputil-cmis.txt").read_text()
    decoded = decode(whole[:whole.index("Upper page 2h") + 160])
    assert decoded["module"]["part"] == "QDD-400G-XDR4"
    assert decoded["metrics"]["temperature_c"] == 0x2ad1 / 256
    assert "rx_power_mw" not in decoded["metrics"] and "rx_los" not in decoded["flags"]
    assert "page 02h (thresholds) is incomplete" in decoded["warnings"]
    assert "page 11h (lane monitors and flags) is missing" in decoded["warnings"]


def test_two_modules_in_one_file_are_refused(modules, program):
    text = "".join((modules / "text" / name).read_text()
                   for name in ["junos-cmis.txt", "junos-sff8636.txt"])
    assert "one module" in program("zfctl", "decode", stdin=text, status=1)


def test_field_case_2_pages_that_are_page_00h_again(modules, decode):
    dump = bytearray((modules / "cmis-osfp-800g-2xfr4-lpo.bin").read_bytes())
    dump[128 * 2 + 142 - 128] |= 0x60  # even if it advertised VDM and diagnostics
    decoded = decode(bytes(dump))
    assert not {"media_snr_db", "media_ber"} & decoded["metrics"].keys()
    assert "page 20h (VDM descriptors) is only page 00h again" in decoded["warnings"]


@pytest.mark.parametrize("name", ["cmis-qsfpdd-400g-dac-mellanox.bin",
                                  "sff8636-qsfp56-200g-dac-mellanox.bin"])
def test_field_case_4_a_passive_cable_has_no_readings(modules, decode, name):
    decoded = decode((modules / name).read_bytes())
    assert (decoded["metrics"], decoded["flags"], decoded["warnings"]) == ({}, {}, [])
    assert (decoded["module"]["state"], decoded["module"]["kind"]) == ("ready", "passive-copper")


def test_an_electrical_cable_has_no_light_levels(modules, decode):
    decoded = decode((modules / "cmis-osfp-800g-aec-credo.bin").read_bytes())
    assert "temperature_c" in decoded["metrics"]
    assert not [key for key in [*decoded["metrics"], *decoded["flags"]] if "power" in key]


def test_field_case_9_the_bias_multiplier(modules, decode):
    dump = (modules / "cmis-osfp-800g-2xfr4-lpo.bin").read_bytes()
    decoded = decode(dump)
    assert decoded["metrics"]["tx_bias_ma"][0] == pytest.approx(144.5, abs=0.05)
    raw_alarm = int.from_bytes(dump[256 + 184:256 + 186], "big")
    assert decoded["module"]["thresholds"]["tx_bias_ma"]["high_alarm"] == 4 * raw_alarm / 500


def test_field_case_10_only_the_lanes_that_exist(modules, decode):
    dump = bytearray((modules / XDR4).read_bytes())
    dump[128 * 0x11 + 147] = dump[128 * 0x11 + 150] = 0xf0  # dark, on lanes 5 to 8
    decoded = decode(bytes(dump))
    assert len(decoded["metrics"]["rx_power_mw"]) == 4
    assert decoded["flags"]["rx_los"] == decoded["flags"]["rx_power_low_alarm"] == []


def test_field_case_11_bad_bytes_in_a_name(modules, decode, program):
    dump = bytearray((modules / XDR4).read_bytes())
    dump[129:135] = b'\xff\x1b[2J"'
    decoded = decode(bytes(dump))
    assert decoded["module"]["vendor"] == '\\xff\\x1b[2J" Networks'
    assert decoded["module"]["suspect"] is True
    assert "\x1b" not in program("zfctl", "decode", stdin=bytes(dump))


@pytest.mark.parametrize("data, reason", [
    (b"", "empty"),
    (b"Identifier : 0x18 (QSFP-DD)\nVendor name : Example\n", "no rows"),
    (b"\x7fELF" + bytes(600), "identifier 7Fh"),
    (b"\x1f\x8b\x08" + random.Random(1).randbytes(600), "not a module's memory"),
    (b"\xff" * 255 + b"\0", "empty cage"),
    (b'{"type":"sample"}', "pages"),
    (b"0x0000: 18 50\n" * 300000, "over 4 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_anything_else_is_refused_with_the_reason(program, data, reason):
    assert reason in program("zfctl", "decode", "-", stdin=data, status=1)


def test_broken_json_is_named_as_such(program):
    error = program("zfctl", "decode", "-", stdin='{"pages":\n[1,]}', status=1)
    assert "not JSON at line 2" in error
