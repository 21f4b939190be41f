# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for mlxlink. It prints made-up values in the form of MFT 4.34 on a ConnectX-7."""
import json

from cli.sysfs import write

# It logs its arguments, does what the file "first" says, and prints what the test has prepared.
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
. ./first
[ "$3" != --amber_collect ] || exec cp amber "$4"
exec cat output
"""
HEALTHY = (1.9, 2.2, 2.05, 1.7)


def per_lane(*values):
    return {"values": [str(value) for value in values]}


def output(rx=HEALTHY, up=True, status=(0, "No issue was observed")):
    def powers(levels, limits):
        return ",".join(f"{level:.3f}" for level in levels) + f" [{limits}]"

    sections = {
        "Operational Info": {
            "State": "Active" if up else "Polling", "Physical state": "LinkUp" if up else "N/A",
            "Speed": "IB-NDR" if up else "N/A", "Width": "4x" if up else "N/A",
            "FEC": "Standard_RS-FEC - (544,514)" if up else "N/A", "Loopback Mode": "No Loopback"},
        "Troubleshooting Info": {"Status Opcode": str(status[0]), "Group Opcode": "N/A",
                                 "Recommendation": status[1]},
        "Tool Information": {"Firmware Version": "28.40.2000", "MFT Version": "4.34.0"},
        "Module Info": {
            "Identifier": "OSFP", "Vendor Name": "ACME", "Vendor Part Number": "AC-400-DR4",
            "Vendor Serial Number": "ZF0001", "Cable Type": "Optical Module (separated)",
            "Active Set Media Compliance Code": "400GBASE-DR4", "Module State": "Ready state",
            "Temperature [C]": "55 [-5..75]", "Voltage [mV]": "3290.0 [2970..3630]",
            "Bias Current [mA]": "210.000,212.000,208.500,211.000 [40..480]",
            "Rx Power Current [dBm]": powers(rx, "-8.000..6.000"),
            "Tx Power Current [dBm]": powers((2.3, 2.1, 2.4, 2.2), "-6..6"),
            "Rx LOS [per lane]": per_lane(*(int(level < -30) for level in rx)),
            "SNR Media Lanes [dB]": per_lane(22.5, 22.75, 23, 22.25),
            "SNR Host Lanes [dB]": per_lane("N/A")}}
    if up:
        sections |= {
            "Physical Counters and BER Info": {
                "Time Since Last Clear [Min]": "600.0", "Effective Physical Errors": "7",
                "Effective Physical BER": "15E-255", "Raw Physical BER": "3E-10",
                "Link Down Counter": "9",
                "Raw Physical Errors Per Lane": per_lane(1000, 2000, 3000, 4000)},
            "EYE Opening Info": {"Lane": per_lane(0, 1, 2, 3),
                                 "Last FOM": per_lane(90, 95, 99, 104)},
            "Histogram of FEC Errors": {"Header": per_lane("Range", "Occurrences")} | {
                f"Bin {n}": per_lane(f"[{n}]", 10**12 >> 16 * n) for n in range(16)}}
    return json.dumps({"result": {"output": sections}, "status": {
        "code": int(not up), "message": "success" if up else "the histogram needs a link"}},
        indent=4, sort_keys=True)


def amber(blame="Unknown", local="No_link_down_indication", remote="No_link_down_indication"):
    return ("amBer_Version,Phy_Manager_State,Active_FEC,Cable_PN,Cable_SN,down_blame,"
            "local_reason_opcode,remote_reason_opcode,e2e_reason_opcode\n"
            f"5.75,Active,RS-FEC,AC-400-DR4,ZF0001,{blame},{local},{remote},0")


class Mlxlink:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "mlxlink"
        self.set(mlxlink=SCRIPT, first="", output=output(), amber=amber())
        self.path.chmod(0o755)
        (folder / "calls").touch()

    def set(self, **files):
        write(self.folder, **files)

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()
