# SPDX-License-Identifier: GPL-2.0-or-later
"""The forms that zfctl inspect reads, as people paste them, and the script that collects them."""
import json
import os
import subprocess
from pathlib import Path

import pytest

import printed
from printed import WEAK, mlxlink

SCRIPT = Path(__file__).resolve().parents[2] / "contrib/collect/zeroflap-collect.sh"


@pytest.fixture
def read(program):
    return lambda text, **how: json.loads(program("zfctl", "inspect", "--json", stdin=text, **how))


@pytest.mark.parametrize("tool", printed.OPTICS)
def test_every_tool_gives_the_same_readings_to_inspect_and_to_decode(read, program, tool):
    said = read(tool(rx=WEAK))
    [port] = said["ports"]
    assert said["warnings"] == port["warnings"] == []
    assert port["state"] == "warning" and "on lane 3" in port["reasons"][0]
    metrics = port["metrics"]
    assert metrics["rx_power_mw"] == pytest.approx([printed.mw(dbm) for dbm in WEAK], abs=1e-4)
    assert metrics["tx_power_mw"][0] == pytest.approx(printed.mw(1.9), abs=1e-4)
    assert metrics["tx_bias_ma"][0] == 71.2 and metrics["temperature_c"] == 51
    assert metrics["voltage_v"] == pytest.approx(3.2815, abs=0.002)
    if tool not in {printed.arista, printed.arista_dom}:
        assert port["module"]["thresholds"]["rx_power_mw"]["low_alarm"] == pytest.approx(0.1023,
                                                                                         1e-3)
    decoded = json.loads(program("zfctl", "decode", "--json", stdin=tool(rx=WEAK)))
    assert decoded["metrics"].items() <= metrics.items() and "rx_power_mw" in decoded["metrics"]


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("change", [
    each_line("{}\r"), each_line("> > {}"), each_line("\033[32m{} \033[0m"), each_line("gpu-7: {}"),
    each_line("^[[1;31m{}^[[0m"), each_line("{}\n"), each_line("> 10.0.0.7: {}\r"),
    lambda text: text.replace("\n", "\r"), lambda text: text.encode("utf-16"),
    lambda text: "\ufeff" + text.replace(" ", "\u00a0").replace("-3.4", "\u22123.4"),
    lambda text: "```text\n\033]0;root@gpu7\a[root@gpu7 ~]# cat x\b\bit\n" + text + "```\n$ ",
    lambda text: "---------------\ngpu[1-2] (2)\n---------------\n" + text,
    lambda text: "Hello,\n\nthis is what it prints:\n\n" + text + "\nThanks: Kim\n",
])
def test_a_paste_reads_like_the_clean_text(read, change):
    def gist(text):
        return sorted(json.dumps([port[key] for key in ["state", "metrics", "module", "flags"]])
                      for port in read(text)["ports"])

    clean = "".join(f"$ cat {n}\n" + tool(rx=WEAK) for n, tool in enumerate(printed.OPTICS[2:]))
    clean += mlxlink(serial="A") + printed.mlxlink_json(serial="B") + printed.sysfs("mlx5_9")
    assert gist(change(clean)) == gist(clean) and len(gist(clean)) == 11


@pytest.mark.parametrize("heading, host, port", [
    ("root@gpu7:~# mlxlink -d mlx5_3 -m -c", "gpu7", "mlx5_3"),
    ("[me@gpu7 tmp]$ sudo /usr/bin/mstlink --device=1a:00.0 -m | cat", "gpu7", "0000:1a:00.0"),
    ("$ ssh root@gpu7 mlxlink -d /dev/mst/mt4129_pciconf0 -p 2", "gpu7", "mt4129_pciconf0/2"),
    ("(venv) me@gpu7:~$ for d in a b; do mlxlink -d $d; done", "gpu7", "unnamed"),
    ("# ethtool -I --show-fec rail3", None, "rail3"),
    ("leaf1#show interfaces", "leaf1", "unnamed"),
    ("===== gpu7 mlx5_3 =====", "gpu7", "mlx5_3"),
    ("Device: mlx5_3", None, "mlx5_3"),
    ("mlx5_3 port 1 ==> ens1np0 (Up)", None, "ens1np0"),
])
def test_prompts_and_titles_name_the_port(read, heading, host, port):
    said = read(heading + "\n" + mlxlink())
    assert [(one.get("host"), one["port"]) for one in said["ports"]] == [(host, port)]
    assert said["warnings"] == []


def test_several_tools_on_one_port_make_one_capture(read):
    [port] = read("$ ethtool -m eth2\n" + printed.ethtool_m() + "$ ethtool -S eth2\n" +
                  printed.ethtool_s() + printed.ethtool_fec(lost=2))["ports"]
    assert port["captures"] == 1 and port["fec"] == "rs"
    assert len(port["metrics"]["rx_power_mw"]) == 4
    assert {"fec_lane_corrected_bits": [30, 40], "fec_uncorrectable_blocks": 2, "pfc_rx_pauses": 12,
            "link_down_events": 1}.items() <= port["metrics"].items()


@pytest.mark.parametrize("top", ["/sys/class/infiniband/", "./", "",
                                 "/sys/devices/pci0000:16/0000:16:01.0/0000:17:00.0/infiniband/"])
def test_sysfs_from_any_folder(read, top):
    said = read(printed.sysfs(top=top, downs=255) + printed.sysfs("mlx5_1", top))
    assert [(port["port"], port["state"], port["speed_mbps"]) for port in said["ports"]] == [
        ("mlx5_0", "warning", 400000), ("mlx5_1", "ok", 400000)] and said["warnings"] == []


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_the_rows_of_an_amber_file_are_captures_of_their_ports(read, separator):
    said = read(printed.amber({}, {"device": "mlx5_4"}, {"time": "03/01/26-10:05:00.000", "lost": 7,
                                                         "minutes": 3005.0}, separator=separator))
    assert [port["port"] for port in said["ports"]] == ["mlx5_3", "mlx5_4"]
    assert "7 uncorrectable FEC blocks in the 5 min between" in said["ports"][0]["reasons"][0]


def test_the_lanes_of_a_switch_may_come_in_any_order(read):
    lanes = {f"Ethernet3/{n + 1}": {"rxPower": WEAK[n], "vendorSn": "Å1"} for n in [2, 0, 3, 1]}
    [port] = read(json.dumps({"interfaces": lanes}, ensure_ascii=False))["ports"]
    assert port["port"] == "Ethernet3/1" and port["module"]["serial"] == "Å1"
    assert "on lane 3" in port["reasons"][0]


def test_the_ports_of_a_line_card_are_not_the_lanes_of_one_optic(read):
    assert [port["state"] for port in read(printed.arista(WEAK, warmer=2))["ports"]] == ["ok"] * 4


def test_dumps_that_follow_each_other_are_told_apart(read, modules):
    names = ["xxd-cmis", "i2cdump-sff8472", "ethtool-hex-sff8636", "mlxlink-cmis", "junos-sff8472"]
    texts = [(modules / f"text/{name}.txt").read_text() for name in names]
    assert [port["metrics"] for port in read("".join(texts))["ports"]] == [
        read(text)["ports"][0]["metrics"] for text in texts]


@pytest.mark.parametrize("stamp, doubt", [
    ("2026-03-01T{}+0000 {} kernel: ", None), ("2026-03-01T{},123456+00:00 {:.0}", None),
    ("Sun 2026-03-01 {} UTC {} kernel: ", None),
    ("/var/log/kern.log:2026-03-01T{}.5Z {} kernel: [9000.1] ", None),
    ("[Sun Mar  1 {} 2026] {:.0}", "no time zone"),
    ("kern  :info  : [Sun Mar  1 {} 2026] {:.0}", "zone"),
    ("Mar  1 {} {} kernel: ", "no year"), ("Mar 01 {}.123456 {} kernel: ", "no year"),
    ("[90{0[6]}{0[7]}.000001] ", "no date"), ("<6>[ 90{0[6]}{0[7]}.000001] ", "no date"),
])
@pytest.mark.parametrize("device, down, up", [
    ("mlx5_core 0000:1a:00.0 eth2", "Link down", "Link up"),
    ("bnxt_en 0000:1a:00.0 eth2", "NIC Link is Down",
     "NIC Link is Up, 400000 Mbps (PAM4) full duplex"),
    ("ice 0000:1a:00.0 eth2", "NIC Link is Down", "NIC Link is up 100 Gbps Full Duplex, FEC: RS"),
])
def test_logs_in_every_form_give_the_down_and_say_what_their_times_lack(read, stamp, doubt, device,
                                                                        down, up):
    said = read(printed.log(("10:00:00", down), ("10:00:41", up), stamp=stamp, device=device))
    [port] = said["ports"]
    assert port["port"] == "eth2" and port["flaps"] == 1 and "for 41 s" in port["reasons"][0]
    assert [doubt in warning for warning in said["warnings"]] == [True] * bool(doubt)


def test_a_log_without_times_is_counted(read):
    said = read(printed.log(*[("", "Link down"), ("", "Link up")] * 12, stamp=""))
    assert "12 link-downs" in said["ports"][0]["reasons"][0]
    assert "only counted" in said["warnings"][0]


def test_what_is_not_understood_is_named_and_is_never_health(read, program):
    said = read(mlxlink() + "Rx Margin [dB] : -9\nlorem ipsum\n")
    assert said["ports"][0]["state"] == "ok"
    assert "2 lines were not understood" in said["warnings"][0]
    assert '"Rx Margin [dB] : -9"' in said["warnings"][0]
    for damaged in [mlxlink().replace("1.33,", "1.33,\n"), mlxlink(rx=["1,21", "1,05", "1,33"]),
                    mlxlink(downs="many"), printed.mlxlink_json()[:2600]]:
        said = read(damaged)
        assert said["ports"][0]["state"] == "unknown" and said["warnings"]
    for text, words in [("", "says nothing"),
                        ("Temperature is fine\n", "1 line was not understood"),
                        ("-E- Failed to open device: mlx5_9\n", "Failed to open device"),
                        (b"\0\1\2" * 99, "identifier"),
                        ('{"a":' * 5000, "JSON is cut off or damaged"),
                        ("".join(map(printed.sysfs, map("mlx5_{}".format, range(1025)))),
                         "1024 ports")]:
        assert words in program("zfctl", "inspect", stdin=text, status=2)


def test_too_large_a_file_is_refused_unread(program, tmp_path):
    with open(tmp_path / "large", "w") as file:
        file.truncate(2 ** 31 + 1)
    assert "over 2 GiB" in program("zfctl", "inspect", tmp_path / "large", status=2)


def test_outside_text_stays_text(program):
    text = printed.mlxlink_json(serial="\033[2J\u202e%n", rx=WEAK) + "\x9b\a junk\n"
    said = program("zfctl", "inspect", stdin=text)
    assert r"serial \x1b[2J\xe2\x80\xae%n" in said and not {"\033", "\x9b", "\a"} & set(said)


def test_decode_needs_to_know_which_port_and_an_optic(program):
    switch = printed.sonic("Ethernet0") + printed.sonic("Ethernet8")
    assert "--port says which" in program("zfctl", "decode", stdin=switch, status=1)
    assert "FAR-Ethernet8" in program("zfctl", "decode", "--port", "Ethernet8", stdin=switch)
    assert "none is called Ethernet4" in program("zfctl", "decode", "--port", "Ethernet4",
                                                 stdin=printed.sonic(), status=1)
    assert "no readings of an optic" in program("zfctl", "decode", stdin=printed.ibstat(), status=1)


def test_the_script_only_reads_and_gives_each_cabled_port_once(read, tmp_path):
    def put(path, text, mode=0o644):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
        (tmp_path / path).chmod(mode)

    for place, address in [("net/eth2", "1a:00.0"), ("net/eth2v0", "1a:00.1"),
                           ("net/rep0", "1a:00.0"),
                           ("net/ib0", "2b:00.0"), ("infiniband/mlx5_4", "2b:00.0")]:
        put(f"class/{place}/type", "32" if "ib" in place else "1")
        put(f"class/{place}/flags", "0x1003")
        for name, text in {"vendor": "0x15b3", "current_link_width": "8"
                           if "1a" in address else "16",
                           "max_link_width": "16", "../max_link_width": "16"}.items():
            put(f"pci/0000:{address}/{name}", text)
        (tmp_path / f"class/{place}/device").symlink_to(tmp_path / f"pci/0000:{address}")
    put("pci/0000:1a:00.1/physfn", "")
    put("class/net/rep0/phys_port_name", "pf0vf0")
    for line in printed.sysfs("mlx5_4", "class/infiniband/").splitlines():
        put(*line.split(":", 1))
    for name, text in {"eth": mlxlink(), "ib": mlxlink(speed="IB-NDR", symbol_errors=0, downs=40),
                       "amber": printed.amber({"blame": "Local_phy", "device": "2b:00.0"}).replace(
                           "Ethernet", "InfiniBand"),
                       "log": printed.log(("10:00:00", "Link down"),
                                          ("10:00:09", "Link up"))}.items():
        put(name, text)
    for tool, body in {
            "mlxlink": 'case $* in *amber*) cp amber "$4" ;; *1a:*) cat eth ;; *) cat ib; esac',
            "ethtool": "cat", "journalctl": "cat log", "dmesg": ""}.items():
        put(f"bin/{tool}", f'#!/bin/sh\necho "{tool} $*" >>calls\n{body}', 0o755)

    text = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "--net", "sh", "-c",
         "mount --bind class /sys/class && exec dash"], input=SCRIPT.read_bytes(), cwd=tmp_path,
        env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": str(tmp_path / "bin")},
        check=True, capture_output=True).stdout
    said = read(text)
    ports = {port["port"]: port for port in said["ports"]}
    assert set(ports) == {"eth2", "mlx5_4"} and said["warnings"] == []
    assert "x8 of x16" in str(ports["eth2"]["reasons"]) and ports["eth2"]["flaps"] == 1
    assert ports["mlx5_4"]["captures"] == 1
    assert ports["mlx5_4"]["firmware"]["down_blame"] == "Local_phy"
    options = {word for word in (tmp_path / "calls").read_text().split() if word.startswith("-")}
    assert options == {"-d", "-m", "-c", "--rx_fec_histogram", "--show_histogram",
                       "--amber_collect",
                       "-i", "-I", "--show-fec", "-S", "-q", "-o", "--since", "-2d"}
    assert len(list((tmp_path / "bin").iterdir())) == 4
