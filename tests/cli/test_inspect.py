# SPDX-License-Identifier: GPL-2.0-or-later
"""zfctl inspect: what it makes of captures. test_inspect_forms.py has the reading of them."""
import json

import pytest

import printed
from printed import WEAK, log, mlxlink


@pytest.fixture
def inspect(program, tmp_path):
    """Each text is a file. `far` is the text of the other end."""
    def run(*texts, far=None, options=(), as_json=True, **keywords):
        paths = [tmp_path / f"{n}.txt" for n in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text)
        if far:
            (tmp_path / "far").write_text(far)
            options = [*options, "--far", tmp_path / "far"]
        said = program("zfctl", "inspect", *paths, *options, *["--json"] * as_json, **keywords)
        return json.loads(said) if as_json and not keywords.get("status") else said
    return run


def only(said):
    assert len(said["ports"]) == 1, [port["port"] for port in said["ports"]]
    return said["ports"][0]


def reasons(port):
    return "; ".join(port["reasons"])


def states(said):
    return {port["port"]: port["state"] for port in said["ports"]}


@pytest.mark.parametrize("name, expected, words", [
    ("mlxlink-400g-dr4.json", ["ok"], []),
    ("mlxlink-25g-sr-errors.txt", ["warning"], ["331 link-downs", "44005345", "7.2 dB under"]),
    ("mlxlink-25g-aoc-no-fec.txt", ["warning"], ["FEC is off", "on average 14 a second"]),
    ("mlxlink-25g-no-light.txt", ["critical"], ["down, and no light arrives", "Negotiation"]),
    ("mlxlink-infiniband-loop.txt", ["ok"] * 3, ['"ib_effective_errors": 412']),
    ("ethtool-m-sfp.txt", ["ok"], ['"rx_power_mw": [0.5964]']),
    ("ethtool-S-bnxt.txt", ["ok"], ["2 link-downs at some time"]),
    ("infiniband-sysfs.txt", ["warning", "ok", "ok"], ["link_downed is stuck at 255"]),
    ("perfquery.txt", ["ok"], ["1 link-down at some time", '"rx_symbol_errors": 0']),
    ("arista-detail.txt", ["unknown", "ok", "ok"], ['"tx_bias_ma": [21.9, 21.9, 21.9, 21.9]']),
    ("arista.json", ["ok"], ['"tx_bias_ma": [6.306, 6.496, 6.562]']),
    ("junos-diagnostics.txt", ["ok"], ['"rx_power_mw": [0.5866]']),
    ("nxos-details.txt", ["unknown"], ["does not show", "T-DP4CNH-NCI"]),
    ("sonic-eeprom-dom.txt", ["critical"], ['"media_lane_count": 8']),
    ("kernel-log.txt", ["warning"] * 3, ['"cause": "far-shutdown"', "2 other hosts"]),
    ("junos-qfx5240-dump.txt", ["ok"], ["XKT242913953"]),
    ("mlxlink-sfp-dump.txt", ["ok"], ["AUJ0RCJ"]),
    ("sfp-a0-twice.bin", ["unknown"], ["only A0h again"]),
    ("cmis-vdm-average-ber.bin", ["critical"], ["pre-FEC BER is 2.0e-04"]),
])
def test_real_captures(program, captures, name, expected, words):
    said = json.loads(program("zfctl", "inspect", captures / name, "--json"))
    assert [port["state"] for port in said["ports"]] == expected and said["warnings"] == []
    assert [word for word in words if word not in json.dumps(said)] == []


def test_all_real_captures_in_one_file_read_as_they_do_apart(program, captures, modules):
    def ports(*files, stdin=b""):
        said = json.loads(program("zfctl", "inspect", *files, "--json", stdin=stdin))
        return sorted(json.dumps(port["metrics"], sort_keys=True) for port in said["ports"])

    paths = [path for path in sorted(captures.iterdir()) + sorted((modules / "text").iterdir())
             if path.suffix in {".txt", ".json"} and "job" not in path.name]
    together = b"".join(b"\nuser@host%d:~$ cat it\n" % n + path.read_bytes()
                        for n, path in enumerate(paths))
    assert ports(stdin=together) == sorted(sum((ports(path) for path in paths), []))


@pytest.mark.parametrize("how, state, words", [
    ({}, "ok", ""),
    ({"rx": WEAK}, "warning", "-3.40 dBm on lane 3, 4.5 dB below the other lanes"),
    ({"rx": (1.2, 1.1, -40, 1.0)}, "warning", "lost on lane 3"),
    ({"rx": (1.2, 1.1, -40, -40)}, "warning", "lost on lanes 3, 4"),
    ({"rx": (-10.5,) * 4}, "critical", "below the module's alarm level"),
    ({"ber": "3E-6"}, "warning", "averages 3.0e-06 in the 2.08 days since"),
    ({"ber": "4E-5"}, "critical", "the critical level is 1e-05"),
    ({"bins": (10 ** 13, 4 * 10 ** 7, *[40000 // 2 ** n for n in range(14)])}, "warning", "bursts"),
    ({"lost": 4}, "ok", ""),
    ({"lost": 9000}, "warning", "since the counters were cleared, on average one in 20 s"),
    ({"downs": 3}, "ok", ""),
    ({"downs": 40}, "warning", "40 link-downs"),
    ({"downs": 5, "minutes": 30}, "warning", "5 link-downs"),
    ({"status": 15, "advice": "Bad signal integrity"}, "warning",
     "Bad signal integrity (status 15)"),
    ({"fault": (0, 1, 0, 0)}, "warning", "tx_fault lane 2"),
    ({"state": "Polling", "status": 2, "advice": "Negotiation failure"}, "critical", "is down"),
    ({"state": "Disable", "status": 1}, "unknown", "administratively down"),
    ({"state": "Polling", "status": 1024, "advice": "Cable is unplugged"}, "unknown",
     "cage is empty"),
    ({"speed": "IB-NDR", "symbol_errors": 0, "lost": 10 ** 6}, "ok", ""),
    ({"speed": "IB-NDR", "symbol_errors": 5000}, "warning", "5000 symbol errors"),
])
def test_one_capture(inspect, how, state, words):
    port = only(inspect(mlxlink(**how)))
    assert port["state"] == state and words in reasons(port)
    assert ("verdict" in port) == (state in {"warning", "critical"})


@pytest.mark.parametrize("third, state", [(-1, "ok"), (-2, "warning")])
def test_powers_in_whole_dbm_may_differ_by_their_rounding(inspect, third, state):
    text = mlxlink(rx=(1, 1, third, 1)).replace("1.900,1.800,2.000,1.950", "2,2,2,2")
    assert only(inspect(text))["state"] == state


def test_a_weak_lane_gets_odds_and_advice_that_needs_no_daemon(inspect):
    verdict = only(inspect(mlxlink(rx=WEAK)))["verdict"]
    assert verdict["lanes"] == [3] and sum(verdict["odds"].values()) == pytest.approx(1)
    assert verdict["steps"][0]["do"] == "clean"
    assert "--far FILE" in verdict["advice"] and "zfctl" not in verdict["advice"]


def test_half_of_the_lanes_dark_is_not_ok_where_the_speed_is_unknown(inspect):
    text = printed.junos(rx=(1.2, 1.1, -40, -40))
    assert "no light arrives on lanes 3, 4" in reasons(only(inspect(text)))


@pytest.mark.parametrize("later, state, words", [
    ({"minutes": 3010}, "ok", "none in the 10 min between the captures"),
    ({"minutes": 3000.5}, "warning", "too short to tell"),
    ({"minutes": 3010, "lost": 9002}, "warning", "2 uncorrectable FEC blocks in the 10 min"),
    ({"minutes": 3010, "lost": 69000}, "critical", "on average 100 a second"),
    ({"minutes": 3010, "downs": 1}, "warning", "1 link-down in the 10 min"),
    ({"minutes": 3010, "raw": (10 ** 9,) * 4}, "critical", "was 1.6e-05 in the 10 min"),
    ({"minutes": 3010, "rx": (-1.5, -1.6, -1.4, -1.5)}, "warning", "fell by 2.7 dB on lanes 1-4"),
])
def test_two_captures_tell_old_errors_from_present_ones(inspect, later, state, words):
    texts = [mlxlink(lost=9000), mlxlink(**{"lost": 9000} | later)]
    for said in [inspect(*texts), inspect(*reversed(texts)), inspect("".join(texts))]:
        port = only(said)
        assert port["state"] == state and port["captures"] == 2
        assert words in json.dumps([port["reasons"], port.get("notes")])


def test_dates_give_the_time_between_two_captures_and_a_clear_starts_afresh(inspect):
    def capture(time, **how):
        return f"Sun Mar  1 {time} UTC 2026\n$ ethtool -S eth2\n" + printed.ethtool_s(**how)

    grown = only(inspect(capture("10:00:00", crc=50) + capture("10:01:40", crc=350)))
    assert "300 frames lost to CRC errors in the 100 s between" in reasons(grown)
    cleared = only(inspect(capture("10:00:00", crc=5000) + capture("10:01:40", crc=0)))
    assert cleared["state"] == "ok" and cleared["metrics"]["rx_crc_errors"] == 0


def test_two_ports_are_not_taken_for_two_looks_at_one(inspect):
    bad, good = mlxlink(rx=WEAK, serial="A"), mlxlink(serial="B", minutes=3010)
    assert list(states(inspect(bad + good)).values()) == ["warning", "ok"]
    assert list(states(inspect(printed.ethtool_m(WEAK), printed.ethtool_m())).values()) == [
        "warning", "ok"]
    down, up = printed.ibstat(state="Down", physical="Polling"), printed.ibstat(guid=2)
    for said in [inspect(down, up), inspect(down + up)]:
        assert states(said) == {"mlx5_0": "warning", "mlx5_0#2": "ok"}
    assert len(inspect(printed.sysfs(state="1: DOWN"), printed.sysfs())["ports"]) == 2


def test_a_port_that_was_unwell_in_an_earlier_capture_says_so(inspect):
    prompt = "root@gpu1:~# mlxlink -d mlx5_0 -m -c\n"
    port = only(inspect(prompt + mlxlink(rx=WEAK) + prompt + mlxlink(minutes=3010)))
    assert port["state"] == "ok" and "an earlier capture" in port["notes"][-1]
    assert "-3.40 dBm on lane 3" in port["notes"][-1]


def test_the_far_end_tells_a_weak_laser_from_the_path(inspect):
    weak_laser = only(inspect(mlxlink(rx=WEAK), far=printed.sonic(tx=(1.9, 1.9, -2.7, 1.9))))
    assert weak_laser["verdict"]["side"] == "far-end"
    good_laser = only(inspect(mlxlink(rx=WEAK), far=printed.sonic()))
    assert good_laser["verdict"]["odds"]["fiber"] > 2 * weak_laser["verdict"]["odds"].get("fiber",
                                                                                          0)
    assert good_laser["far"]["module"]["serial"] == "FAR-Ethernet8"
    outbound = only(inspect(mlxlink(), far=printed.sonic(rx=(1.2, -4.5, 1.2, 1.2))))
    assert "6.3 dB of light is lost on the way out" in reasons(outbound)


def test_the_far_end_must_be_one_port_for_one_port(inspect):
    switch = printed.sonic("Ethernet0") + printed.sonic("Ethernet8", rx=(-6.0,) * 4)
    assert "(Ethernet0, Ethernet8); --far-port says" in inspect(mlxlink(), far=switch, status=2)
    chosen = inspect(mlxlink(), far=switch, options=["--far-port", "Ethernet8"])
    assert only(chosen)["state"] == "warning"
    assert "--port says which" in inspect(printed.collected("a"), far=printed.sonic(), status=2)
    said = inspect(printed.collected("a"), far=printed.sonic(rx=(-6.0,) * 4),
                   options=["--port", "eth4"])
    assert states(said) == {"eth4": "warning"}


def test_a_cluster_is_judged_host_by_host_with_the_worst_first(inspect):
    hosts = {"gpu10": {"eth0": {"rx": (-3.0,) * 4}}, "gpu2": {},
             "gpu3": {"eth5": {"speed": "200G"}}}
    texts = [printed.prefixed(host, printed.collected(host, **odd)).splitlines(keepends=True)
             for host, odd in hosts.items()]
    mixed = "".join(line for lines in zip(*texts) for line in lines)
    said = inspect(mixed + printed.prefixed("gpu4", printed.collected("gpu4", ports=7)) +
                   printed.prefixed("gpu5", printed.collected("gpu5")[:9000]) +
                   "gpu6: ssh: connect to host gpu6 port 22: No route to host\n")
    first = [(port["host"], port["port"], port["state"]) for port in said["ports"][:2]]
    assert first == [("gpu3", "eth5", "critical"), ("gpu10", "eth0", "warning")]
    assert "below the host's other ports" in reasons(said["ports"][1])
    assert [port["state"] for port in said["ports"]].count("ok") >= 22 + 7
    for words in ["(gpu4): fewer ports than the 8", "(gpu5): the output", "(gpu6): nothing was"]:
        assert words in " ".join(said["warnings"])

    table = inspect(mixed, as_json=False)
    assert table.splitlines()[1].split()[:4] == ["gpu3", "eth5", "●", "critical"]
    assert table.count("\nPort  ") == 2 and "24 ports on 3 hosts: 1 critical, 1 warning" in table


@pytest.mark.parametrize("how, state, words", [
    ({}, "ok", ""), ({"state": "Initializing"}, "critical", "subnet manager"),
    ({"state": "Down", "physical": "Polling", "rate": 10}, "warning", "the link is down"),
    ({"rate": 200}, "critical", "it runs at 200G, and 3 ports like it at 400G")])
def test_infiniband_states(inspect, how, state, words):
    said = inspect(printed.ibstat(**how) + "".join(printed.ibstat(f"mlx5_{n}") for n in [1, 2, 3]))
    assert said["ports"][0]["port"] == "mlx5_0" and said["ports"][0]["state"] == state
    assert words in reasons(said["ports"][0]) and said["ports"][1]["state"] == "ok"


def test_the_firmwares_blame_reaches_the_verdict(inspect):
    def odds(blame, reason):
        port = only(inspect(printed.amber({"downs": 40, "blame": blame, "reason": reason})))
        assert port["firmware"]["down_blame"] == blame and reason in json.dumps(port["notes"])
        return port["verdict"]["odds"]

    assert odds("Remote_phy", "Received_Remote_Fault")["optic"] > odds("Local_phy",
                                                                       "Hi_SER")["optic"]


FLAPS = [(f"10:{minute:02}:{second}", words) for minute in range(0, 12, 2)
         for second, words in [("00", "Link down"), ("05", "Link up")]]


@pytest.mark.parametrize("text, state, words", [
    (log(*FLAPS[:2]), "warning", "1 link-down, at 2026-03-01 10:00:00 UTC, for 5 s"),
    (log(*FLAPS[:2], ("11:00:00", "Link down"), ("11:00:04", "Link up")), "critical",
     "2 link-downs"),
    (log(*FLAPS[:1]), "critical", "the log ends with the link down"),
    (log(*FLAPS[1:2]), "unknown", "a kernel log does not show"),
    ("[ 9.1] mlx5_core 0000:1a:00.0 eth2: Link down\n"
     "[ 17.3] mlx5_core 0000:1a:00.0 eth2: Link up\n",
     "unknown", "a kernel log does not show"),
    (log(*FLAPS[:2]) + "2026-03-09T10:00:00Z gpu017 kernel: nvme nvme0: 8 queues\n", "unknown", ""),
])
def test_a_log_can_show_a_fault_but_never_health(inspect, text, state, words):
    port = only(inspect(text))
    assert port["state"] == state and words in reasons(port)


def test_the_drivers_other_messages_explain_a_down(inspect):
    hot = log(("10:00:00",
               "mlx5_port_module_event:252:(pid 0): Port module event[error]: module 0, "
               "Cable error, High Temperature"), device="mlx5_core 0000:1a:00.0")
    port = only(inspect(hot + log(("10:00:01", "Link down"))))
    assert port["port"] == "eth2" and port["verdict"]["cause"] == "overheating"
    reset = log(("10:00:01", "poll_health:803:(pid 0): device's health compromised - reached miss "
                 "count"), device="mlx5_core 0000:1a:00.0")
    assert only(inspect(log(*FLAPS[:1]) + reset + log(*FLAPS[1:2])))["verdict"]["side"] == "host"


def test_records_replay_alike_and_let_zffleet_say_yes_but_never_no(inspect, program, tmp_path):
    text = printed.collected("gpu017", 3, time="2026-03-01T12:00:00Z", eth1={"rx": WEAK}).replace(
        "# zeroflap-collect end", log(*FLAPS[:2], device="mlx5_core 0000:12:00.0 eth2") +
        "# zeroflap-collect end")
    (tmp_path / "records").write_text(inspect(text, options=["--records"], as_json=False))
    replayed = map(json.loads,
                   program("zfctl", "replay", tmp_path / "records", "--json").splitlines())
    assert {record["port"]: record["state"] for record in replayed
            if record["type"] == "health"} == states(inspect(text)) == {
        "eth0": "ok", "eth1": "warning", "eth2": "warning"}

    def why(since, until):
        return json.loads(program("zffleet", "why", tmp_path / "records", "--json", "--since",
                                  f"2026-03-01T{since}Z", "--until",
                                  f"2026-03-01T{until}Z"))["answer"]

    assert why("09:59", "10:01") == "yes" and why("11:00", "11:30") == "unknown"


def test_check_passes_only_what_is_well_and_understood(inspect, tmp_path):
    for text, status in [(mlxlink(), 0), (mlxlink(rx=WEAK), 1), (mlxlink() + "some words\n", 2),
                         (printed.nxos(rx=()), 2)]:
        inspect(text, options=["--check"], as_json=False, status=status)
    (tmp_path / "conf").write_text("[expect]\nports = 8\n")
    said = inspect(printed.collected("gpu1", 7), options=["--check", "--config", tmp_path / "conf"],
                   status=1, stdout=True)
    assert "gpu1: " in json.loads(said)["warnings"][0]
