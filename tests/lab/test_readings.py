# SPDX-License-Identifier: GPL-2.0-or-later
"""What the daemon reads from optics and NICs, through each kind of driver."""
import json
import re
from pathlib import Path

import pytest

from guest import in_guest, wait_for
from rig import GENEROUS, NO_GRACE

COMMANDS = GENEROUS + "module_commands = yes\n"
SCRIPT = Path(__file__).resolve().parents[2] / "contrib/collect/zeroflap-collect.sh"
LIGHT = ["temperature_c", "voltage_v", "tx_power_mw", "rx_power_mw"]
DUMPS = ["cmis-qsfpdd-400g-xdr4-arista.bin", "cmis-osfp-800g-2xxdr4-arista.bin"]


def assert_agrees_with_ethtool(rig, port):
    shown = rig.wait_show(port)
    text = rig.run(f"ethtool -m {port}")

    def values(label):
        return [line.split(":", 1)[1].split() for line in text.splitlines()
                if re.match(rf"\s*{label} *(\(Channel \d+\))? *:", line)]

    def numbers(label):
        return [float(words[0]) for words in values(label)]

    module, metrics = shown["module"], shown["metrics"]
    for key, label in [("vendor", "Vendor name"), ("part", "Vendor PN"), ("serial", "Vendor SN")]:
        assert module[key] == " ".join(values(label)[0])
    assert metrics["temperature_c"] == pytest.approx(numbers("Module temperature")[0], abs=.006)
    assert metrics["voltage_v"] == numbers("Module voltage")[0]
    # ethtool lists eight lanes whatever the module has.
    for metric, label in [("tx_power_mw", "Transmit avg optical power"),
                          ("rx_power_mw", "(Rcvr|Receiver) signal (avg optical power|OMA)")]:
        assert metrics[metric] == numbers(label)[:module["media_lane_count"]]
    limits = module["thresholds"]
    assert limits["rx_power_mw"]["low_alarm"] == numbers("Laser rx power low alarm threshold")[0]
    assert limits["temperature_c"]["high_warning"] == numbers(
        "Module temperature high warning threshold")[0]
    # ethtool divides by the bias multiplier where it should multiply.
    advertised = rig.run(f"ethtool -m {port} hex on page 1 offset 160 length 1").split()[-1]
    scale = 4 ** (int(advertised, 16) >> 3 & 3)
    assert metrics["tx_bias_ma"] == pytest.approx(
        [scale * bias for bias in numbers("Laser tx bias current")][:module["media_lane_count"]],
        abs=0.002 * scale)


def assert_the_script_collects_the_same(rig, ports):
    said = json.loads(rig.run(f"sh {in_guest(SCRIPT)} {' '.join(ports)} | zfctl inspect --json"))
    assert sorted(port["port"] for port in said["ports"]) == ports and said["warnings"] == []
    for port in said["ports"]:
        shown = rig.wait_show(port["port"])
        assert port["state"] == "ok" and port["warnings"] == []
        for key in ["link", "speed_mbps"]:
            assert port[key] == shown[key]
        for key in ["vendor", "part", "serial", "media_lane_count"]:
            assert port["module"][key] == shown["module"][key]
        assert port["module"]["thresholds"] == shown["module"]["thresholds"]
        for metric in [*LIGHT, "tx_bias_ma", "fec_uncorrectable_blocks", "link_down_events"]:
            assert port["metrics"][metric] == shown["metrics"][metric]
        decoded = json.loads(rig.run(f"ethtool -m {port['port']} | zfctl inspect --json"))
        assert decoded["warnings"] == []
        for metric in LIGHT:
            assert decoded["ports"][0]["metrics"][metric] == pytest.approx(
                shown["metrics"][metric], rel=2e-4)


def test_real_dumps_agree_with_ethtool(rig, modules):
    rig.start(*[f"optic={in_guest(modules / name)}" for name in DUMPS])
    for port in ["sim0", "sim1"]:
        assert_agrees_with_ethtool(rig, port)
    assert_the_script_collects_the_same(rig, ["sim0", "sim1"])


@pytest.mark.slow
def test_the_emulated_optics_agree_with_ethtool_and_dump_round_trips(rig):
    rig.start("optic=dr4", "optic=dr8", noise=0)
    [port] = json.loads(rig.run(f"sh {in_guest(SCRIPT)} sim1 | zfctl inspect --json"))["ports"]
    assert port["metrics"]["media_snr_db"] == rig.wait_show("sim1")["metrics"]["media_snr_db"]
    for port in ["sim0", "sim1"]:
        assert_agrees_with_ethtool(rig, port)
        shown = rig.json(f"show {port}")
        for form in ["", "--json"]:
            decoded = json.loads(rig.run(f"zfctl dump {port} {form} | zfctl decode --json"))
            assert decoded["warnings"] == []
            assert decoded["module"]["thresholds"] == shown["module"]["thresholds"]
            assert decoded["metrics"].items() <= shown["metrics"].items()
            assert "media_snr_db" in decoded["metrics"]


def test_each_driver_gives_what_it_can_and_says_why_not(rig, series):
    drivers = ["full", "locked", "mlx5", "bnxt", "ice"]
    rig.start_emulator(*[f"driver={driver}" for driver in drivers])
    rig.run("zfsim set 'sim*' lane=2 snr=20.5; zfsim set 'sim*' ber=2e-6 pauses=77 crc=5 lost=3")
    rig.load_module()
    rig.start_daemon(COMMANDS)

    for n, driver in enumerate(drivers[:-1]):
        has_histogram = (driver in ["full", "locked"] and series != "6.1") or (
            driver == "mlx5" and series == "7.3")
        port = rig.wait_show(f"sim{n}", lambda port: (
            port["metrics"].get("fec_ber") == pytest.approx(2e-6, rel=0.1)
            and (not has_histogram or port["metrics"].get("fec_bins", [0])[0] > 1e8)))
        metrics = port["metrics"]
        assert (metrics["media_snr_db"][1], metrics["media_ber"]) == (20.5, [2e-6])
        assert (metrics["pfc_rx_pauses"], metrics["rx_pauses"], metrics["rx_crc_errors"],
                metrics["fec_uncorrectable_blocks"]) == (77, 77, 5, 3)
        assert (port["fec"], port["speed_mbps"]) == ("rs544", 800000)
        assert metrics.get("link_down_events") == (
            None if series == "6.1" and driver in ["full", "locked"] else 0)
        assert ("fec_lane_corrected_bits" in metrics) == (driver in ["full", "locked"])
        assert {"type": 104, "lane": 1, "raw": 0x1234, "flags": []} in port["module"]["vdm"]
        if has_histogram:
            # One codeword in 92 has one bad symbol, at 5440 bits each.
            assert metrics["fec_bins"][1] / metrics["fec_bins"][0] == pytest.approx(
                5440 * 2e-6, rel=0.2)
            assert port["unavailable"] == {}
        else:
            assert "cannot write" in port["unavailable"]["histogram"]
            assert "No FEC histogram" in rig.run(f"zfctl show sim{n}")

    ice = rig.wait_show("sim4", lambda port: "module_note" in port)
    assert ice["state"] == "ok" and ice["metrics"]["fec_uncorrectable_blocks"] == 3
    assert all("driver cannot read" in ice["unavailable"][what]
               for what in ["snr", "ber", "histogram"])


@pytest.mark.slow
def test_writes_happen_only_when_allowed_and_a_freeze_is_always_released(rig):
    rig.start_emulator(*["optic=dr8 driver=full", "optic=plain driver=full"] * 2)
    rig.run("zfsim fault sim2 no-freeze")
    rig.load_module()
    rig.start_daemon(COMMANDS + "[port:sim3]\nmodule_commands = no\n")
    first = rig.wait_show("sim0", lambda port: "media_ber_max" in port["metrics"])
    assert first["module"]["firmware_running"] == "2.7.41"

    # Field case 8: page 14h lags its selector. Case 7: a module without statistics is not
    # frozen, and one that never acknowledges is released.
    rig.wait_show("sim1", lambda port: "media_snr_db" in port["metrics"])
    assert all(min(sample["metrics"].get("media_snr_db", [20])) >= 20
               for sample in rig.records("history sim1"))
    assert rig.stats("sim1")["freezes"] == 0
    stuck = rig.wait_show("sim2", lambda port: "warnings" in port)
    assert "VDM freeze failed" in stuck["warnings"][0] and "media_snr_db" in stuck["metrics"]
    assert (rig.stats("sim2")["freezes"], rig.stats("sim2")["frozen"]) == (1, 0)
    assert "module_commands is off" in rig.wait_show("sim3")["unavailable"]["snr"]
    assert rig.stats("sim3")["writes"] == 0


@pytest.mark.slow
def test_banks_older_standards_and_swaps(rig, modules):
    sfp, qsfp = (in_guest(modules / name) for name in [
        "sff8472-sfp-10g-sr-finisar.bin", "sff8636-qsfp-40g-sr4-finisar.bin"])
    rig.start("optic=dr16 driver=full", "optic=dr16", f"optic={sfp} driver=ice",
              f"optic={qsfp} driver=ice", "optic=dr4")
    assert len(rig.wait_show("sim0")["metrics"]["media_snr_db"]) == 16
    one_bank = rig.wait_show("sim1", lambda port: "warnings" in port)
    assert len(one_bank["metrics"]["rx_power_mw"]) == 8 and "bank 0" in one_bank["warnings"][0]
    for port, path in [("sim2", sfp), ("sim3", qsfp)]:
        decoded, shown = rig.json(f"decode {path}"), rig.wait_show(port)
        assert decoded["metrics"].items() <= shown["metrics"].items()
        assert decoded["module"] == shown["module"]

    old = rig.wait_show("sim4")["module"]["serial"]
    rig.run("zfsim plug sim4 optic=none")
    rig.wait_show("sim4", lambda port: port["module"] == {})
    rig.run("zfsim plug sim4 optic=dr4 serial=SPARE1")
    rig.wait_show("sim4", lambda port: port["module"].get("serial") == "SPARE1")
    optics = {optic["serial"]: optic for optic in rig.json("optic")["optics"]}
    assert (optics[old]["flaps"], optics["SPARE1"]["flaps"]) == (1, 0)
    assert len(optics["SPARE1"]["first_metrics"]["tx_bias_ma"]) == 4


@pytest.mark.slow
@pytest.mark.parametrize("module", [True, False])
def test_field_cases_1_3_and_6_through_the_kernel(rig, module):
    rig.start_emulator(*[""] * 4)
    rig.run("zfsim fault sim2 refuse=0x20; zfsim fault sim3 short=48 page=0x11")
    if module:
        rig.load_module()
    rig.start_daemon()
    rig.wait_show("sim1")
    rig.wait_show("sim0")
    rig.run("zfsim fault sim0 short=0; zfsim fault sim1 busy")
    for port in ["sim0", "sim1"]:
        shown = rig.wait_show(port, lambda port: "module_note" in port)
        assert (shown["state"], shown["module"]["vendor"]) == ("ok", "ZFSIM")
    refused, short = rig.wait_show("sim2"), rig.wait_show("sim3")
    assert "rx_power_mw" in refused["metrics"] and "refused page 20h" in str(refused["warnings"])
    assert "rx_power_mw" not in short["metrics"] and "refused page 11h" in str(short["warnings"])

    rig.wait_samples("sim1", 4)
    rig.run("zfsim fault sim1")
    rig.wait_show("sim1")
    assert rig.log().count("sim1: port optic") == 3 and rig.events("link-down") == []


@pytest.mark.slow
def test_the_budget_is_kept_and_goes_to_suspects_first(rig):
    rig.start_emulator(*["optic=plain"] * 4)
    rig.load_module()
    rig.start_daemon(NO_GRACE + "read_budget = 10%\nsample_interval = 200ms\n")
    for n in range(4):
        rig.wait_show(f"sim{n}")
    rig.flap("sim2")
    rig.run("zfsim fault 'sim*' delay=20ms")
    before = [rig.stats(f"sim{n}")["reads"]["11"] for n in range(4)]
    wait_for(lambda: rig.stats("sim0")["reads"]["11"] >= before[0] + 5
             and rig.json("show sim0")["read_interval_s"] > 1.5, "the budget to bite", 120)

    status = rig.json("status")
    intervals = [port["read_interval_s"] for port in status["ports"]]
    assert intervals[2] < min(intervals[:2] + intervals[3:])
    # Over the share, there is only the credit that it starts with, and the read under way.
    started = rig.records("events")[0]["boot_us"] / 1e6
    uptime = float(rig.run("cut -d' ' -f1 /proc/uptime")) - started
    assert status["daemon"]["read_share"] < 0.1 + 1.5 / uptime
    assert "the module is read every" in rig.run("zfctl show sim0")
    assert rig.stats("sim0")["reads"]["02"] == 1


@pytest.mark.slow
def test_reading_can_spare_the_flags_or_be_turned_off(rig):
    rig.start("", "", config=GENEROUS + "[port:sim0]\nmodule_reads = no-flags\n"
                                        "[port:sim1]\nmodule_reads = off\n")
    assert "rx_los" not in rig.wait_show("sim0")["flags"]
    rig.wait_show("sim1", lambda port: "turned off" in port.get("module_note", ""))
    read_flags = "ethtool -m sim0 hex on page 0x11 offset 147 length 1"
    rig.run(read_flags)  # those from before the link came up
    rig.flap("sim*", 1, "lane=2")
    rig.wait_events("snapshot", 4)
    rig.wait_samples("sim0", 2)
    assert rig.run(read_flags).split()[-1] == "02"
    assert rig.stats("sim1")["reads"] == {"00": 0}


@pytest.mark.slow
def test_counters_rise_through_a_reset(rig):
    rig.start("driver=bnxt")
    for lost, expected in [(40, 40), (0, 40), (1, 41)]:
        rig.run(f"zfsim set sim0 lost={lost}" if lost else "zfsim reset sim0")
        rig.wait_samples("sim0", 2)
        assert rig.json("show sim0")["metrics"]["fec_uncorrectable_blocks"] == expected


@pytest.mark.slow
def test_roce_counters_of_a_real_rxe_device(rig, guest):
    guest.modprobe("rdma_rxe", "ib_uverbs", *([] if guest.series == "7.3" else ["crc32_generic"]))
    rig.start_emulator("")
    rig.run("ip address add 192.0.2.1/24 dev sim0; ip link set lo up\n"
            "rdma link add rxe0 type rxe netdev sim0")
    try:
        rig.load_module()
        rig.start_daemon()
        port = rig.wait_show("sim0", lambda port: "rdma_retries" in port["metrics"])
        assert (port["rdma"], port["metrics"]["rdma_retries_exceeded"]) == ("rxe0/1", 0)

        # This server names a queue pair that does not exist, so the send is retried in vain.
        rig.run("(printf '0000:00beef:000001:00000000000000000000ffffc0000201\\0'\n"
                " until [ -e /tmp/sent ]; do sleep 0.2; done) | busybox nc -l -p 18515 >&2 &")
        wait_for(lambda: ":18515" in rig.run("ss -ltn"), "the server")
        rig.run("ibv_rc_pingpong -d rxe0 -g 1 -s 64 -n 1 127.0.0.1 & echo $! > /tmp/client.pid")
        rig.wait_show("sim0", lambda port: port["metrics"]["rdma_retries"] > 0)
        rig.stop("client")
        retries = "cat /sys/class/infiniband/rxe0/ports/1/hw_counters/completer_retry_err"
        rig.wait_show("sim0", lambda port: port["metrics"]["rdma_retries"] == int(rig.run(retries)))
    finally:
        rig.stop("client")
        rig.run("touch /tmp/sent")
        rig.run("rdma link delete rxe0")


@pytest.mark.slow
def test_virtual_functions_are_listed_and_not_watched(rig):
    """On a mock of sysfs, in which peer0 is a function of sim0."""
    devices = "/sys/bus/platform/devices"
    rig.start_emulator("")
    rig.run(f"mount -t tmpfs fake {devices}; cd {devices}; mkdir zfsim.0 zfsim.1\n"
            "ln -s ../zfsim.1 zfsim.0/virtfn0; ln -s ../zfsim.0 zfsim.1/physfn")
    try:
        rig.start_daemon(arguments="")
        assert rig.wait_show("sim0")["vfs"] == ["zfsim.1"]
        assert [port["port"] for port in rig.json("status")["ports"]] == ["sim0"]
    finally:
        rig.run(f"umount -l {devices}")


@pytest.mark.slow
@pytest.mark.parametrize("module", [True, False])
def test_the_children_of_a_split_share_one_reading_and_its_flags(rig, module):
    children = [f"sim0s{n}" for n in range(4)]
    rig.start_emulator("optic=dr4 driver=full")
    rig.run("for end in 0 1; do devlink port split platform/zfsim.$end/0 count 4; done\n"
            "for n in 0 1 2 3; do ip link set sim0s$n up; ip link set peer0s$n up; done")
    if module:
        rig.load_module()
    rig.start_daemon()
    for n, child in enumerate(children):
        assert rig.wait_show(child)["port_id"] == f"platform/zfsim.0/p0s{n}"

    rig.wait_samples("sim0s3", 4)
    reads = rig.stats("sim0")["reads"]["11"]
    for child in children:
        samples = [record for record in rig.records(f"export {child}")
                   if record["type"] == "sample" and "rx_power_mw" in record["metrics"]]
        assert 4 <= reads <= len(samples) + 2

    # The light is back before anybody looks, so only the first reader finds the flags.
    rig.flap("sim0", 1, "for=2ms")
    for n, child in enumerate(children):
        assert n + 1 in rig.wait_events("snapshot", 1, child)[0]["flags"]["rx_los"]
