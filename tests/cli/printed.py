# SPDX-License-Identifier: GPL-2.0-or-later
"""What other tools print, in their forms and with made-up values. Run with a folder, it writes one
file of each form there, for the fuzzer to start from."""
import json
import sys
from pathlib import Path

GOOD = (1.21, 1.05, 1.33, 0.98)
WEAK = (1.21, 1.05, -3.4, 0.98)
BINS = (10 ** 13, 4 * 10 ** 7, 5000, 90, 20, 1) + (0,) * 10
LIMITS = {"high alarm": 0, "low alarm": 1, "high warning": 2, "low warning": 3}


def joined(values):
    return ",".join(map(str, values))


def mw(dbm):
    return round(10 ** (dbm / 10), 4)


def mlxlink_keys(rx=GOOD, serial="SN0001", minutes=3000.0, lost=0, downs=0, ber="4E-10",
                 raw=(7000, 8000, 9000, 6000), bins=BINS, state="Active", speed="400G", status=0,
                 advice="No issue was observed", symbol_errors=None, fault=(0, 0, 0, 0)):
    up = state == "Active"
    counters = {"Time Since Last Clear [Min]": minutes, "Effective Physical Errors": lost,
                "Effective Physical BER": "3E-13" if lost else "15E-255",
                "Raw Physical Errors Per Lane": list(raw), "Raw Physical BER": ber,
                "Link Down Counter": downs, "Link Error Recovery Counter": 0}
    if symbol_errors is not None:
        counters |= {"Symbol Errors": symbol_errors, "Symbol BER": "15E-255"}
    return {
        "Operational Info": {
            "State": state, "Physical state": "ETH_AN_FSM_ENABLE", "Speed": speed if up else "N/A",
            "Width": "4x" if up else "N/A", "FEC": "Standard_RS-FEC - (544,514)" if up else "N/A",
            "Loopback Mode": "No Loopback", "Auto Negotiation": "ON"},
        "Troubleshooting Info": {"Status Opcode": status, "Group Opcode": "N/A",
                                 "Recommendation": advice},
        "Module Info": {
            "Identifier": "OSFP", "Compliance": "400GBASE-DR4",
            "Cable Type": "Optical Module (separated)", "Vendor Name": "ACME",
            "Vendor Part Number": "AC-400-DR4", "Vendor Serial Number": serial,
            "Temperature [C]": "51 [-5..80]", "Voltage [mV]": "3281.5 [2970..3630]",
            "Bias Current [mA]": "71.200,70.900,71.500,70.400 [20..130]",
            "Rx Power Current [dBm]": f"{joined(rx)} [-9.900..7.000]",
            "Tx Power Current [dBm]": "1.900,1.800,2.000,1.950 [-6.900..7.000]",
            "Module State": "Ready state", "Tx Fault [per lane]": list(fault),
            "Rx LOS [per lane]": [0, 0, 0, 0]},
        "Physical Counters and BER Info": counters if up else dict.fromkeys(counters, "N/A"),
        "Histogram of FEC Errors": {f"Bin {n}": [f"[{n}]", count] for n, count in enumerate(bins)
                                    if up}}


def mlxlink(**how):
    text = ""
    for title, keys in mlxlink_keys(**how).items():
        text += f"\n{title}\n{'-' * len(title)}\n"
        for key, value in keys.items():
            if key.startswith("Bin"):
                text += f" {key:<10}{value[0]:<10}{value[1]}\n"
            else:
                text += f"{key:<35}: {joined(value) if isinstance(value, list) else value}\n"
    return text


def mlxlink_json(**how):
    output = {title: {key: {"values": list(map(str, value))} if isinstance(value, list)
                      else str(value) for key, value in keys.items()}
              for title, keys in mlxlink_keys(**how).items()}
    return json.dumps({"result": {"output": output}, "status": {"code": 0, "message": "success"}},
                      indent=3, sort_keys=True) + "\n"


def amber(*rows, separator=","):
    def cells(rx=GOOD, minutes=3000.0, lost=0, downs=0, time="03/01/26-10:00:00.120",
              blame="Unknown", reason="No_link_down_indication", device="mlx5_3"):
        eight = [*rx, *[-40] * 4]
        return {"amBer_Version": 5.75, "TimeStamp": time, "MAC_Address": f"0xa088c2{device[-1]}",
                "Port_Number": "1(1)", "Phy_Manager_State": "Active", "Protocol": "Ethernet",
                "Speed_[Gb/s]": "400.00", "Link_Down": downs,
                "Active_FEC": "Standard_RS-FEC - (544_514)", "Time_since_last_clear_[Min]": minutes,
                "Raw_BER": "4E-10", "Effective_Errors": lost, "Symbol_Errors": 0,
                **{f"Raw_Errors_lane{n}": 7000 if n < 4 else "N/A" for n in range(8)},
                "Cable_PN": "AC-400-DR4", "Cable_SN": "SN0001", "vendor_name": "ACME",
                "cable_type": "Optical Module (separated)",
                **{f"rx_power_lane_{n}": power for n, power in enumerate(eight)},
                **{f"tx_power_lane_{n}": 1.9 if n < 4 else -40 for n in range(8)},
                **{f"tx_bias_lane_{n}": 71.2 if n < 4 else 0 for n in range(8)},
                "voltage_high_th": 3630.0, "voltage_low_th": 2970.0, "rx_power_high_th": 7.0,
                "rx_power_low_th": -9.9, "Module_Temperature": "51C", "Module_Voltage": 3281.5,
                "rx_los": "0_0_0_0_0_0_0_0", "rx_power_lo_al": "0_0_0_0_0_0_0_0",
                "Device_Description": device, "Advanced_Status_Opcode": 0,
                "Status_Message": "No issue was observed", "down_blame": blame,
                "local_reason_opcode": reason, "remote_reason_opcode": "Unknown_reason"}
    return "".join(separator.join(map(str, line)) + "\n"
                   for line in [cells(), *[cells(**row).values() for row in rows]])


def thresholds():
    powers = [f"{mw(dbm):.4f} mW / {dbm:.2f} dBm" for dbm in (7, -9.9, 4, -5.9)]
    return {"Laser bias current": [f"{ma:.3f} mA" for ma in (130, 20, 120, 30)],
            "Laser output power": powers, "Laser rx power": powers,
            "Module temperature": [f"{c} degrees C / {c * 1.8 + 32} degrees F"
                                   for c in (80, -5, 75, 0)],
            "Module voltage": [f"{v} V" for v in (3.63, 2.97, 3.46, 3.13)]}


def threshold_keys():
    return [(f"{name} {limit} threshold", values[n]) for name, values in thresholds().items()
            for limit, n in LIMITS.items()]


def power(dbm):
    return f"{mw(dbm):.4f} mW / {dbm:.2f} dBm" if dbm > -40 else "0.0000 mW / -inf dBm"


def ethtool_m(rx=GOOD, serial="SN0001", channels=8, identifier="0x19 (OSFP 8X Pluggable)"):
    keys = [("Identifier", identifier), ("Power class", 4), ("Connector", "0x0c (MPO 1x12)"),
            ("Transmitter technology", "0x06 (1310 nm EML)"), ("Vendor name", "ACME"),
            ("Vendor PN", "AC-400-DR4"), ("Vendor SN", serial), ("Rx loss of signal", "None"),
            ("Module State", "0x03 (ModuleReady)"), ("Module voltage", "3.2815 V"),
            ("Module temperature", "51.00 degrees C / 123.80 degrees F")]
    for n in range(channels):
        lit = n < len(rx)
        keys += [(f"Laser tx bias current (Channel {n + 1})", f"{71.2 * lit:.3f} mA"),
                 (f"Transmit avg optical power (Channel {n + 1})", power(1.9 if lit else -40)),
                 (f"Rcvr signal avg optical power (Channel {n + 1})", power(rx[n] if lit else -40))]
        keys += [(f"Laser {name} {limit} (Chan {n + 1})", "Off") for limit in LIMITS
                 for name in ["bias current", "tx power", "rx power"]]
    return "".join(f"\t{key:<41} : {value}\n" for key, value in keys + threshold_keys())


def ethtool_m_json(rx=GOOD):
    """Release 6.14 has the reading and the thresholds under one key."""
    text = json.dumps([{
        "identifier": 25, "identifier_description": "OSFP 8X Pluggable Transceiver",
        "vendor_name": "ACME", "vendor_oui": [0, 1, 2], "vendor_pn": "AC-400-DR4",
        "vendor_sn": "SN0001", "rx_loss_of_signal": [False] * 4, "module_temperature": 51.0,
        "module_voltage": 3.2815, "laser_tx_bias_current": [71.2] * 4,
        "transmit_avg_optical_power": [mw(1.9)] * 4,
        "rx_power": {"values": [mw(dbm) for dbm in rx], "type": "Rcvr signal avg optical power"},
        "laser_rx_power_low_alarm": [False] * 4,
        "again": {"high_alarm_threshold": 80, "low_alarm_threshold": -5},
        "laser_rx_power": {"high_alarm_threshold": mw(7), "low_alarm_threshold": mw(-9.9)}}],
        indent=4)
    return text.replace('"again"', '"module_temperature"') + "\n"


def ethtool_s(downs=1, crc=0, bits=1000):
    counters = {"rx_packets": 10 ** 9, "rx0_packets": 10 ** 8, "rx_crc_errors_phy": crc,
                "rx_symbol_err_phy": 0, "link_down_events_phy": downs,
                "rx_corrected_bits_phy": bits, "rx_prio3_pause": 5, "rx_prio4_pause": 7}
    return "NIC statistics:\n" + "".join(f"     {key}: {n}\n" for key, n in counters.items())


def ethtool_fec(port="eth2", lost=0):
    return (f"FEC parameters for {port}:\nSupported/Configured FEC encodings: Auto\n"
            "Active FEC encoding: RS\nStatistics:\n  corrected_blocks: 30\n    Lane 0: 10\n"
            f"    Lane 1: 20\n  uncorrectable_blocks: {lost}\n  corrected_bits: 70\n"
            "    Lane 0: 30\n    Lane 1: 40\n")


def ibstat(device="mlx5_0", state="Active", physical="LinkUp", rate=400, guid=1):
    return (f"CA '{device}'\n\tCA type: MT4129\n\tNumber of ports: 1\n"
            f"\tFirmware version: 28.40.1000\n\tPort 1:\n\t\tState: {state}\n"
            f"\t\tPhysical state: {physical}\n\t\tRate: {rate}\n\t\tBase lid: 12\n\t\tLMC: 0\n"
            f"\t\tPort GUID: 0xa088c2030000{guid:03x}{device[-1]}\n\t\tLink layer: InfiniBand\n")


def perfquery(symbol_errors=0, downs=0):
    return "# Port counters: Lid 12 port 1 (CapMask: 0x5A00)\n" + "".join(
        f"{key + ':':.<33}{n}\n" for key, n in [
            ("PortSelect", 1), ("SymbolErrorCounter", symbol_errors),
            ("LinkErrorRecoveryCounter", 0), ("LinkDownedCounter", downs), ("PortXmitWait", 99)])


def sysfs(device="mlx5_0", top="/sys/class/infiniband/", downs=0, state="4: ACTIVE"):
    files = {"board_id": "MT_0000000001", "power/runtime_status": "unsupported",
             "ports/1/counters/link_downed": downs, "ports/1/counters/symbol_error": 0,
             "ports/1/gids/0": "fe80:0000:0000:0000:a088:c203:0000:0001", "ports/1/state": state,
             "ports/1/phys_state": "5: LinkUp", "ports/1/rate": "400 Gb/sec (4X NDR)",
             "ports/1/link_layer": "InfiniBand", "ports/1/hw_counters/out_of_sequence": 3}
    return "".join(f"{top}{device}/{name}:{value}\n" for name, value in files.items())


def sonic(port="Ethernet8", rx=GOOD, tx=(1.9,) * 4):
    lanes = "".join(f"\t\tRX{n + 1}Power: {rx[n]}dBm\n\t\tTX{n + 1}Bias: 71.2000mA\n"
                    f"\t\tTX{n + 1}Power: {tx[n]}dBm\n" for n in range(len(rx)))
    return (f"{port}: SFP EEPROM detected\n\tIdentifier: OSFP 8X Pluggable Transceiver\n"
            f"\tVendor Name: ACME\n\tVendor SN: FAR-{port}\n\tChannelMonitorValues:\n{lanes}"
            "\tChannelThresholdValues:\n\t\tRxPowerHighAlarm  : 7.0dBm\n"
            "\t\tRxPowerLowAlarm   : -9.9dBm\n\tModuleMonitorValues:\n\t\tTemperature: 51.0C\n"
            "\t\tVcc: 3.2815Volts\n")


def arista(rx=GOOD, warmer=0):
    return ("                               Bias      Optical   Optical\n"
            "          Temp       Voltage   Current   Tx Power  Rx Power\n"
            "Port      (Celsius)  (Volts)   (mA)      (dBm)     (dBm)     Last Update\n"
            "-----     ---------  --------  --------  --------  --------  -----------\n" +
            "".join(f"Et3/{n + 1}      {51 + n * warmer:.2f}      3.28     71.20     1.90     "
                    f"{dbm}     0:00:02 ago\n" for n, dbm in enumerate(rx)))


def arista_dom(rx=GOOD):
    def channels(name, values, unit):
        return f"   {name}\n" + "".join(f"      Channel  {n + 1}      {value} {unit}\n"
                                        for n, value in enumerate(values))
    return ("Port 3\nLast update: 0:00:05 ago\n     Value\n     -----\n"
            "   Case temperature   51.00 C\n   Voltage   3.28 V\n" +
            channels("TX bias current", [71.2] * 4, "mA") +
            channels("Optical TX power", [1.9] * 4, "dBm") + channels("Optical RX power", rx,
                                                                      "dBm"))


def junos(rx=GOOD):
    def lines(keys):
        return "".join(f"    {key:<42}:  {value}\n" for key, value in keys)
    return ("Physical interface: et-0/0/3:1\n" +
            lines([("Module temperature", "51 degrees C / 124 degrees F"),
                   ("Module voltage", "3.2815 V"), *threshold_keys()]) +
            "".join(f"  Lane {n}\n" + lines([
                ("Laser bias current", "71.200 mA"), ("Laser output power", power(1.9)),
                ("Laser receiver power", power(dbm)), ("Laser receiver power low alarm", "Off"),
                ("Rx loss of signal alarm", "Off")]) for n, dbm in enumerate(rx)))


def nxos(rx=GOOD):
    rule = "    " + "-" * 76 + "\n"
    return ("Ethernet1/3\n    transceiver is present\n    type is QSFP-DD-400G-DR4\n"
            "    name is ACME\n    serial number is SN0001\n" + "".join(
                f"\nLane Number:{n + 1} Network Lane\n{rule}"
                "                Current              Alarms                  Warnings\n"
                f"                Measurement     High        Low         High          Low\n{rule}"
                "    Temperature   51.00 C        80.00 C     -5.00 C     75.00 C        0.00 C\n"
                "    Voltage        3.28 V         3.63 V      2.97 V      3.46 V        3.13 V\n"
                "    Current       71.20 mA     130.00 mA    20.00 mA   120.00 mA      30.00 mA\n"
                "    Tx Power       1.90 dBm      7.00 dBm   -6.90 dBm    4.00 dBm     -2.90 dBm\n"
                f"    Rx Power      {dbm:.2f} dBm {'--' if dbm < -9.9 else '  '}   7.00 dBm   "
                "-9.90 dBm    4.00 dBm     -5.90 dBm\n    Transmit Fault Count = 0\n"
                for n, dbm in enumerate(rx)))


def log(*events, host="gpu017", stamp="2026-03-01T{}+00:00 {} kernel: ",
        device="mlx5_core 0000:1a:00.0 eth2"):
    return "".join(f"{stamp.format(time, host)}{device}: {words}\n" for time, words in events)


def collected(host, ports=8, time="2026-03-01T10:00:00Z", uptime=180000, **odd):
    """As zeroflap-collect.sh prints it. `odd` has the mlxlink keywords of a port, as eth2={...}."""
    text = f"# zeroflap-collect begin host={host} time={time} uptime={uptime}\n"
    for n in range(ports):
        name, serial = f"eth{n}", f"{host}-{n}"
        text += (f"# zeroflap-collect port netdev={name} rdma=mlx5_{n} "
                 f"address=0000:{n + 16:x}:00.0\n"
                 f"/sys/class/net/{name}/flags:0x1003\n/sys/class/net/{name}/operstate:up\n" +
                 mlxlink(serial=serial, **odd.get(name, {})) +
                 "driver: mlx5_core\nfirmware-version: 28.40.1000 (MT_0000000001)\n" +
                 ethtool_fec(name) + ethtool_s() + ethtool_m(serial=serial))
    return text + "# zeroflap-collect end\n"


def prefixed(host, text):
    return "".join(f"{host}: {line}\n" for line in text.splitlines())


OPTICS = [mlxlink, mlxlink_json, ethtool_m, ethtool_m_json, sonic, arista, arista_dom, junos, nxos,
          lambda **how: amber(how)]

if __name__ == "__main__":
    flap = log(("10:00:00", "Link down"), ("10:00:07", "Link up"))
    for number, form in enumerate([
            *[tool(rx=WEAK) for tool in OPTICS], ethtool_s() + ethtool_s(9, 500), ethtool_fec(),
            ibstat() + ibstat("mlx5_1", "Initializing"), perfquery(70000), sysfs(), flap,
            prefixed("gpu1", collected("gpu1", 1) + flap), "[ 12.5] " + flap[41:],
            "root@gpu1:~# mlxlink -d mlx5_0 -c\n" + mlxlink(state="Polling", status=2)]):
        Path(sys.argv[1], f"form-{number}").write_text(form)
