# SPDX-License-Identifier: GPL-2.0-or-later
"""A technician's commands, from the fault to the verified repair."""
import json

import pytest

from guest import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.storage]


def test_from_a_dirty_connector_to_a_verified_repair(rig):
    rig.start("optic=dr4", "optic=dr4", "optic=dr4")
    serial = rig.wait_show("sim0")["module"]["serial"]

    rig.run("zfsim set sim2 firmware=3")
    rig.wait_show("sim2", lambda port: port["module"].get("firmware") == "3.7")
    doctor = rig.json("doctor")
    assert [(d["port"], d["setting"]) for d in doctor["differences"]] == [("sim2", "firmware")]
    assert {"far", "degrade"} <= set(doctor["ports"][0]["unavailable"])
    assert not {"optic", "flap_timing"} & set(doctor["ports"][0]["unavailable"])
    assert "optic firmware is 3.7, but 2.7 on 2 others" in rig.run("zfctl doctor")

    assert "platform/zfsim" in rig.run("zfctl locate sim0 --for 1s")
    assert "identify: on" in rig.run("dmesg")

    rig.run("zfsim loss sim0 lane=3 db=7.5")
    rig.wait_show("sim0", lambda port: port["state"] != "ok")
    rig.flap("sim0", settings="lane=3 for=1s")
    incident = wait_for(lambda: [i for i in rig.records("incidents sim0")
                                 if i["flaps"] and i["lanes"] == [3]], "a verdict")[-1]
    assert {"far-end", "fiber"} <= set(incident["candidates"])

    rig.wait_show("sim0", lambda port: port["link"] == "up")
    rig.run("ethtool -m peer0 hex on i2c 0x50 page 0 offset 0 length 128 > /tmp/far.txt\n"
            "for page in 0x00 0x01 0x02 0x11; do\n"
            "  read=\"ethtool -m peer0 hex on i2c 0x50 page $page offset 128 length 128\"\n"
            "  echo \"# $read\"; $read\n"
            "done >> /tmp/far.txt")
    attached = rig.json("far-end sim0 /tmp/far.txt")
    far_serial = attached["record"]["module"]["serial"]
    assert "reads its usual power" in " ".join(attached["incident"]["evidence"])
    assert attached["incident"]["steps"][0]["do"] == "clean"
    shown = rig.run("zfctl show sim0")
    rows = shown.split("FAR SNR\n")[1].splitlines()[:4]
    losses_in = [float(row.split()[3]) for row in rows]
    assert losses_in[2] > 7.5 > 3 > losses_in[0] and "assumed to match" in shown

    ticket = rig.run("zfctl ticket sim0 | tee /tmp/ticket.md")
    assert serial in ticket and far_serial in ticket and "when the link dropped" in ticket
    listing = ticket.split("```")[-2]
    rig.guest.write("/tmp/listing", listing)
    assert rig.json("decode /tmp/listing")["module"]["serial"] == serial

    status, out, _ = rig.guest.attempt("zfctl verify sim0 sim1 --for 12s --json")
    assert (status, [json.loads(line)["result"] for line in out.splitlines()]) == (
        1, ["fail", "pass"])
    rig.run("zfctl maintenance sim0 --for 5m --reason cleaning; zfsim loss sim0 lane=3 db=0")
    rig.wait_show("sim0", lambda port: port["metrics"]["rx_power_mw"][2] > 0.8)
    rig.run("zfctl maintenance sim0 --end")
    assert "clean: not known yet" in rig.run("zfctl repair sim0 --did clean")
    assert "pass" in rig.run("zfctl verify sim0 --for 12s").splitlines()[0]
    assert rig.json("why sim0")["incident"]["cured_by"] == "clean"
    life = rig.json(f"optic {serial}")["optics"][0]
    assert [check["result"] for check in life["verifications"]] == ["fail", "pass"]
    assert rig.run("zfctl check").startswith("fit: ")
