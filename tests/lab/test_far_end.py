# SPDX-License-Identifier: GPL-2.0-or-later
"""The far end: in-band, through a command, and by a real lldpd on both ends."""
import shlex

import pytest

from guest import TOP, in_guest, wait_for
from rig import GENEROUS

pytestmark = pytest.mark.slow

# On a busy machine, a few calls of ethtool in the guest can outlast the usual timeout.
PATIENT = GENEROUS + "hook_timeout = 5min\n"
OFTEN = PATIENT + "far_end_interval = 2s\n"
HOSTILE = "$(touch /tmp/harmed);`touch /tmp/harmed`|\\ \"leaf\" \x1b[2J"

# Stands in for the way to the switch, whose ports are in this same guest.
SSH = """#!/bin/sh
echo "$*" >> /tmp/ssh.log
while [ "$1" != -- ]; do shift; done
shift 2
PATH=/tmp/bin:$PATH exec sh -c "$*"
"""
SUDO = '#!/bin/sh\nshift\nexec "$@"\n'
EXAMPLE = f"""#!/bin/sh
PATH=/tmp/bin:$PATH exec sh {in_guest(TOP / "contrib/far-end/linux-switch.sh")} monitor 'leaf*'
"""
BY_NAME = """#!/bin/sh
read -r input
port=${input#*'"port":"sim'}
port=peer${port%%'"'*}
for page in 0x00 0x01 0x11; do
  [ $page != 0x00 ] || ethtool -m $port hex on i2c 0x50 page 0 offset 0 length 128
  echo "# ethtool -m $port hex on i2c 0x50 page $page offset 128 length 128"
  ethtool -m $port hex on i2c 0x50 page $page offset 128 length 128
done
"""


def script(rig, path, text):
    rig.guest.write(f"{path}.new", text)
    rig.run(f"chmod +x {path}.new; mv {path}.new {path}")


def wait_far(rig, port, condition=lambda far: True):
    return rig.wait_show(port, lambda shown: "far" in shown and condition(shown["far"]))


def wait_verdict(rig, port, condition):
    def latest():
        incidents = rig.events("incident", port)
        return incidents and condition(incidents[-1]) and incidents[-1]
    try:
        return wait_for(latest, f"the verdict on {port}")
    except TimeoutError as error:
        raise AssertionError(f"{error}: {rig.events('incident', port)[-1:]}") from error


def lose_light(rig, by_fiber, by_far_laser):
    """The same loss on lane 3, which is all that this end can see of either."""
    for number in by_fiber:
        rig.run(f"zfsim fail sim{number} cause=dirty-connector lane=3 severity=0.9")
    for number in by_far_laser:
        rig.run(f"zfsim fail sim{number} cause=far-laser lane=3 severity=0.9")


def has_far_lasers_cleared(incident):
    return ("fiber" in incident["candidates"] and "far-laser" not in incident["causes"]
            and any("reads its usual power" in line for line in incident["evidence"]))


def assert_told_apart(rig, source):
    for port, shows in [("sim0", has_far_lasers_cleared),
                        ("sim1", lambda incident: incident["candidates"] == ["far-end"])]:
        assert wait_verdict(rig, port, shows)["lanes"] == [3]
        event = rig.wait_events("far-end", 1, port)[0]
        assert (event["far"]["source"], event["lanes_assumed"]) == (source, True)
        assert event["module"]["serial"] == rig.json(f"show {port}")["far"]["module"]["serial"]


def test_optics_that_talk_tell_the_fiber_from_the_far_laser(rig):
    rig.start(*["optic=credo-dr4 driver=full"] * 2, "optic=dr4 driver=full", "optic=credo-dr4",
              config=OFTEN + "module_commands = yes\n")
    wait_far(rig, "sim1")
    wait_far(rig, "sim0")
    shown = rig.wait_show("sim0", lambda port: "telemetry" in port)
    far = shown["far"]
    assert far["module"]["serial"] in rig.run("ethtool -m peer0 | grep 'Vendor SN'")
    assert [lane["lane"] for lane in shown["telemetry"]] == [1, 2, 3, 4]
    assert len(far["raw"][3]["fec_bins"]) == 16 and far["flags"] == {"mpi": []}
    for sent, received in zip(far["metrics"]["tx_power_mw"], shown["metrics"]["rx_power_mw"]):
        assert 0.6 < received / sent < 0.9

    lose_light(rig, by_fiber=[0, 2], by_far_laser=[1, 3])
    assert_told_apart(rig, "in-band")
    for port in ["sim2", "sim3"]:
        verdict = wait_verdict(rig, port, lambda incident: incident["lanes"] == [3])
        assert verdict["confidence"] != "high"
        assert {"fiber", "far-end"} <= set(verdict["candidates"])
        assert "far" not in rig.json(f"show {port}")
    script(rig, "/tmp/far", BY_NAME)
    rig.run("""echo '{"port":"sim2"}' | /tmp/far | zfctl far-end sim2 -""")
    wait_verdict(rig, "sim2", has_far_lasers_cleared)
    assert rig.json("show sim2")["far"]["source"] == "pasted"

    # In the dark the last reading only ages, and another optic there is a recabling.
    rig.run("zfsim cut sim0")
    dark = rig.wait_show("sim0", lambda port: "dark" in port.get("far_note", ""))["far"]
    later = wait_far(rig, "sim0", lambda far: far["age_s"] > dark["age_s"] + 2)["far"]
    assert later["metrics"] == dark["metrics"]
    rig.run("zfsim plug peer0 optic=credo-dr4 serial=OTHER; zfsim mend sim0")
    assert "far_note" not in wait_far(rig, "sim0", lambda far: far["module"]["serial"] == "OTHER")
    assert [event["recabled"] for event in rig.events("far-end", "sim0") if "recabled" in event] \
        == [f"the far optic was serial {far['module']['serial']}, and is now OTHER"]

    # The ring keeps the source and the age.
    rig.stop("zeroflapd", "TERM")
    rig.start_daemon()
    stamps = [record["far"] for record in rig.records("export sim0")
              if record["type"] == "sample" and "far" in record]
    assert {stamp["source"] for stamp in stamps} == {"in-band"}
    assert max(stamp["age_s"] for stamp in stamps) > 2 > min(stamp["age_s"] for stamp in stamps)


def test_a_command_tells_them_apart_under_mlx5_and_a_bad_one_harms_nothing(rig):
    script(rig, "/tmp/far", BY_NAME)
    script(rig, "/tmp/bad", "#!/bin/sh\necho 'no route to switch' >&2; exit 3\n")
    # At the usual interval, only an incident gets sim0 and sim1 their second reading.
    rig.start(*["optic=dr4"] * 4, config=PATIENT + (
        "far_end_command = /tmp/far\n"
        "[port:sim2]\nfar_end_command = /tmp/bad\nfar_end_interval = 2s\n"
        "[port:sim3]\nfar_end_command = /bin/sleep 1000\nhook_timeout = 1s\n"))
    for port in ["sim0", "sim1"]:
        assert wait_far(rig, port)["far"]["module"]["part"] == "SIM-800G-DR4"
    lose_light(rig, by_fiber=[0], by_far_laser=[1])

    def goes_wrong(command, note):
        if command:
            script(rig, "/tmp/bad", f"#!/bin/sh\n{command}\n")
        port = rig.wait_show("sim2", lambda port: note in port.get("far_note", ""))
        assert port["state"] == "ok" and "\x1b" not in port["far_note"]
        return port

    assert "far" not in goes_wrong(None, "status 3: no route to switch")
    script(rig, "/tmp/bad", "#!/bin/sh\necho '{\"metrics\": {\"tx_power_mw\": [1.5, null]}}'\n")
    assert "far_note" not in wait_far(rig, "sim2")
    for command, note in [("yes", "printed over"),
                          (r"printf '\033[2Jgarbage'", "no rows"),
                          ("echo '{\"metrics\": {\"tx_power_mw\": \"x\"}}'", "must be an array"),
                          ("true", "printed nothing")]:
        assert goes_wrong(command, note)["far"]["metrics"] == {"tx_power_mw": [1.5, None]}
    assert "did not finish in 1 s" in rig.json("show sim3")["far_note"]
    assert_told_apart(rig, "command")


@pytest.fixture
def lldpd(rig):
    """One for the host's ports, and one for the switch's. Yields a way to configure the second."""
    rig.start_emulator("optic=dr4")
    rig.run("lldpd -d -I 'sim*' > /tmp/near.log 2>&1 & echo $! > /tmp/near.pid\n"
            "lldpd -d -I 'peer*' -u /run/switch.socket > /tmp/switch.log 2>&1 &\n"
            "echo $! > /tmp/switch.pid")

    def configure(setting, value):
        rig.run(f"lldpcli -u /run/switch.socket configure {setting} {shlex.quote(value)}")

    for socket in ["lldpd", "switch"]:
        wait_for(lambda: not rig.guest.attempt(f"lldpcli -u /run/{socket}.socket show config")[0],
                 "lldpd")
    yield configure
    rig.stop("near", "TERM")
    rig.stop("switch", "TERM")


def test_lldpd_names_the_neighbour_whatever_it_calls_itself(rig, lldpd):
    lldpd("system hostname", "leaf7")
    lldpd("lldp tx-interval", "1")
    rig.run("mkdir /tmp/bin")
    for path, text in [("/tmp/bin/ssh", SSH), ("/tmp/bin/sudo", SUDO), ("/tmp/far", EXAMPLE)]:
        script(rig, path, text)
    rig.load_module()
    config = OFTEN + "[port:sim0]\nfar_end_command = /tmp/far\nfar_end_interval = 10s\n"
    rig.start_daemon(config)
    shown = wait_far(rig, "sim0")
    names = {"system": "leaf7", "port": "peer0"}
    assert names.items() <= shown["neighbour"].items()
    assert len(shown["far"]["metrics"]["tx_bias_ma"]) == 4
    assert "-l monitor -- leaf7 sh -s peer0" in rig.run("cat /tmp/ssh.log")

    # It is remembered once lldpd has forgotten it, and by the next run.
    rig.run("zfsim cut sim0")
    wait_for(lambda: "leaf7" not in rig.run("lldpcli show neighbors"), "lldpd to forget")
    rig.stop("zeroflapd", "TERM")
    rig.start_daemon(config)
    rig.run("zfsim mend sim0")
    for kind in ["link-down", "incident", "link-up"]:
        assert rig.wait_events(kind, 1)[-1]["neighbour"] == names

    # A new name is no new place, and stays data.
    lldpd("system hostname", HOSTILE)
    shown = rig.wait_show("sim0", lambda port: "no usable name" in port.get("far_note", ""))
    assert shown["neighbour"]["system"] == HOSTILE.replace("\x1b", "\\x1b")
    assert "\x1b" not in rig.run("zfctl show sim0; zfctl events") + rig.log()
    assert "harmed" not in rig.run("ls /tmp; cat /tmp/ssh.log")
    assert not [event for event in rig.events("far-end") if "recabled" in event]

    lldpd("system hostname", "leaf7")
    rig.wait_show("sim0", lambda port: port["neighbour"]["system"] == "leaf7")
    lldpd("ports peer0 lldp portidsubtype local", "swp9")
    moved = wait_for(lambda: [event for event in rig.events("far-end") if "recabled" in event],
                     "the recabling")
    assert [(event["recabled"], event["neighbour"]["port"]) for event in moved] == [
        ("the neighbour was leaf7 port peer0, and is now leaf7 port swp9", "swp9")]
