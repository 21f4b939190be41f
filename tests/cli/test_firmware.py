# SPDX-License-Identifier: GPL-2.0-or-later
"""The firmware's view, from a stand-in for mlxlink through the real service and daemon."""
import json
import types

import pytest
from cli.conftest import wait_for
from cli.mlxlink import HEALTHY, Mlxlink, amber, output
from cli.services import ask, service
from cli.sysfs import Sysfs, link, write

ADDRESS = "0000:1a:00.0"
REQUEST = f"{ADDRESS}\n".encode()
READ = f"-d {ADDRESS} -m -c -e --rx_fec_histogram --show_histogram --json"
FAST = "firmware_interval = 1s\nread_budget = 50%\n"


@pytest.fixture
def sysfs(tmp_path):
    mock = Sysfs(tmp_path / "sys")
    mock.add("mlx5_0", ADDRESS)
    return mock


@pytest.fixture
def tool(tmp_path):
    return Mlxlink(tmp_path / "tool")


@pytest.fixture
def start(start_daemon, sysfs, tool, tmp_path):
    def run(settings=""):
        daemon = start_daemon(ports="mlx5_0", prepare=sysfs.mount, settings=(
            f"firmware_socket = {path}\nsample_interval = 200ms\nstartup_grace = 0s\n{settings}"))

        def port():
            return next(iter(daemon.ports_by_name().values()), {})

        def set_link(up):
            write(sysfs.port("mlx5_0"), state="4: ACTIVE" if up else "1: DOWN",
                  phys_state="5: LinkUp" if up else "2: Polling")
            wait_for(lambda: (port()["link"] == "up") == up)

        def wait_incident(words):
            return wait_for(lambda: [incident for incident in daemon.records("incidents")
                                     if words in " ".join(incident["evidence"])])[0]

        return types.SimpleNamespace(
            daemon=daemon, port=port, set_link=set_link, wait_incident=wait_incident,
            wait_read=lambda: wait_for(lambda: "eye_grade" in port().get("metrics", {})),
            unavailable=lambda: daemon.records("doctor")[0]["ports"][0]["unavailable"])

    with service("firmware", sysfs, tmp_path, "--tool", tool.path, "--timeout", "10s") as path:
        yield run


def test_the_service_runs_only_its_two_commands_on_an_mlx5_function(sysfs, tool, tmp_path):
    sysfs.add("mlx5_1", "0000:1a:00.2")
    link(sysfs.device("0000:1a:00.2") / "physfn", sysfs.device(ADDRESS))
    with service("firmware", sysfs, tmp_path, "--tool", tool.path) as path:
        for request in ["mlx5_0\n", ADDRESS, f"{ADDRESS} --pc\n", f"{ADDRESS}\n{ADDRESS}\n",
                        f"{ADDRESS}\0\n", f"../{ADDRESS}\n", f"{ADDRESS} last-down -a DN\n",
                        "0000:1a:00.8\n", " last-down\n"]:
            assert "a line with a PCI address" in ask(path, request.encode())["error"]
        for address in ["0000:1a:00.2", "10000:ff:00.0"]:
            assert "not a physical function" in ask(path, f"{address}\n".encode())["error"]
        assert tool.calls() == []

        assert ask(path, REQUEST)["output"].strip() == output()
        assert ask(path, f"{ADDRESS} last-down\n".encode())["output"].strip() == amber()
    read, collected = tool.calls()
    assert read == READ and collected.startswith(f"-d {ADDRESS} --amber_collect {tmp_path}/amber-")
    assert not list(tmp_path.glob("amber-*"))


def test_the_service_outlives_whatever_the_tool_does(sysfs, tool, tmp_path):
    with service("firmware", sysfs, tmp_path, "--tool", tool.path, "--timeout", "1s") as path:
        for first, words in [("sleep 600", "did not finish in 1"), ("kill -SEGV $$", "signal 11"),
                             ("exec yes", "printed over"),
                             (r"printf '\033[31m \n'; echo '-E- No access' >&2; exit 1",
                              "status 1: -E- No access")]:
            tool.set(first=first)
            reply = ask(path, REQUEST)
            assert words in reply["error"] and "output" not in reply
            assert "Secure Boot" not in reply["error"]
        write(sysfs.root / "kernel/security", lockdown="none [integrity] confidentiality")
        assert "as under Secure Boot" in ask(path, REQUEST)["error"]
        tool.set(first=r"printf 'a\377\000b'; exit")
        assert ask(path, REQUEST)["output"] == "a??b"


def test_the_service_says_what_to_install(sysfs, tmp_path):
    hide = "".join(f"[ ! -e {path} ] || mount --bind /dev/null {path}\n"
                   for folder in ["/usr/bin", "/usr/local/bin"]
                   for path in [f"{folder}/mlxlink", f"{folder}/mstlink"])
    with service("firmware", sysfs, tmp_path, prepare=hide) as path:
        assert "install the package mstflint" in ask(path, REQUEST)["error"]


def test_an_infiniband_port_gets_its_optic_and_is_then_left_alone(start, tool):
    host = start()
    host.wait_read()
    port = host.port()
    metrics = port["metrics"]
    assert metrics["rx_power_mw"] == pytest.approx([10**(dbm / 10) for dbm in HEALTHY], rel=1e-3)
    assert (metrics["tx_bias_ma"][2], metrics["media_snr_db"][0]) == (208.5, 22.5)
    assert metrics["fec_lane_corrected_bits"] == [1000, 2000, 3000, 4000]
    assert (metrics["eye_grade"], metrics["fec_bins"][0]) == ([90, 95, 99, 104], 10**12)
    # Downs are the kernel's to count, and effective errors are no losses.
    assert metrics["link_down_events"] == 0 and "fec_uncorrectable_blocks" not in metrics
    assert (port["module"]["serial"], port["firmware"]["status"], port["state"]) == (
        "ZF0001", 0, "ok")
    assert not {"optic", "snr", "histogram", "firmware"} & host.unavailable().keys()
    assert "No issue was observed" in host.daemon.zfctl("show", "mlx5_0")
    assert tool.calls() == [READ]


def test_a_dirty_connector_goes_from_warning_to_ticket(start, tool):
    host = start(FAST)
    wait_for(lambda: len(tool.calls()) > 4)
    assert host.port()["state"] == "ok"
    tool.set(output=output(rx=(1.9, 2.2, -3.5, 1.7)))
    verdict = wait_for(lambda: host.port().get("verdict"))
    assert (host.port()["state"], verdict["lanes"]) == ("warning", [3])
    assert verdict["steps"][0]["do"] == "clean"
    ticket = " ".join(host.daemon.zfctl("ticket", "mlx5_0").split())
    assert "ZF0001" in ticket and "Rx power is -3.50 dBm on lane 3" in ticket


def test_a_down_is_asked_about_at_once_and_the_far_reason_after_it(start, tool):
    host = start()
    host.wait_read()
    tool.set(output=output(rx=[-40] * 4, up=False, status=(57, "Signal not detected")),
             amber=amber("Local_phy", "Alignment_loss",
                         "Down_by_outband_command_with_healthy_link"),
             first='[ "$3" = --amber_collect ] || { cat output; exit 1; }')
    host.set_link(False)
    host.wait_incident("rx_los")
    incident = host.wait_incident("our receiver gave up first; Alignment_loss here")
    assert "the NIC's firmware said: Signal not detected (status 57)" in incident["evidence"]
    assert "Down_by" not in json.dumps(incident)

    tool.set(output=output(), first="")
    host.set_link(True)
    incident = host.wait_incident("with_healthy_link at the far end")
    assert (incident["cause"], incident["confidence"]) == ("far-shutdown", "high")


@pytest.mark.parametrize("text, words", [
    ("Segmentation fault", "printed no reading"),
    ('{"result": {"output": "N/A"}, "status": {"code": 1, "message": "No ICMD"}}', "No ICMD"),
    (output()[:1500], "the tool printed"),
    (output().replace("1.900,", "nine,"), "nonsense")], ids=["words", "error", "cut", "garbled"])
def test_nonsense_harms_nothing_and_doctor_tells_of_it(start, tool, text, words):
    tool.set(output=text)
    host = start(FAST)
    wait_for(lambda: words in host.port().get("firmware_note", ""))
    assert words in host.unavailable()["firmware"]
    assert host.port()["state"] == "ok" and "rx_power_mw" not in host.port()["metrics"]


def test_flaps_are_recorded_while_the_tool_hangs(start, tool):
    tool.set(first="sleep 600")
    host = start()
    wait_for(tool.calls)
    host.set_link(False)
    host.set_link(True)
    assert host.port()["flaps_24h"] == 1


def test_doctor_tells_of_a_tool_that_is_too_old_to_blame(start, tool):
    tool.set(amber="amBer_Version,Phy_Manager_State,Cable_PN,Cable_SN\n"
                   "2.0,Active,AC-400-DR4,ZF0001")
    host = start()
    host.wait_read()
    assert "Blame" not in host.daemon.zfctl("doctor")
    host.set_link(False)
    assert "version 4.29" in wait_for(lambda: host.unavailable().get("last_down"))
    assert "firmware" not in host.unavailable()


def test_it_is_not_run_against_the_sites_wish(start, tool):
    host = start("module_reads = no-flags\n")
    wait_for(lambda: "module_reads forbids it" in host.port().get("firmware_note", ""))
    assert tool.calls() == []
