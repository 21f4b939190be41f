# SPDX-License-Identifier: GPL-2.0-or-later
"""A mock of sysfs with InfiniBand NICs, which are the only ports that sysfs alone describes."""
import shutil

GEN5 = "32.0 GT/s PCIe"
ACTIVE = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)"}
# A healthy port has some receive errors, waits often, and shows its overruns at their top.
COUNTERS = dict(link_downed=0, symbol_error=0, link_error_recovery=0, port_rcv_errors=9,
                local_link_integrity_errors=0, excessive_buffer_overrun_errors=15,
                port_rcv_remote_physical_errors=0, port_xmit_discards=0, port_xmit_wait=123456789,
                port_rcv_data=10**14, port_xmit_data=10**14, VL15_dropped=0)


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.new").write_text(f"{text}\n")
        (folder / f"{name}.new").replace(folder / name)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


class Sysfs:
    """`mount` is the script that puts it in place, in a daemon's own mount namespace."""

    def __init__(self, root):
        self.root = root
        self.mount = f"mount --bind {root} /sys\n"
        (root / "bus/pci/drivers/mlx5_core").mkdir(parents=True)

    def device(self, address):
        return self.root / f"devices/bridge-{address}/{address}"

    def add(self, name, address, slot_width=16, slot_speed=GEN5, **files):
        device = self.device(address)
        write(device.parent, max_link_width=slot_width, max_link_speed=slot_speed)
        write(device, **dict(current_link_width=16, max_link_width=16, current_link_speed=GEN5,
                             max_link_speed=GEN5) | files)
        link(device / "subsystem", self.root / "bus/pci")
        link(device / "driver", self.root / "bus/pci/drivers/mlx5_core")
        link(self.root / f"bus/pci/devices/{address}", device)
        self.register(name, address)

    def register(self, name, address, ports=1):
        """An RDMA device on a PCI device that is there."""
        folder = self.device(address) / f"infiniband/{name}"
        write(folder, fw_ver="28.40.2000", board_id="MT_0000000999", hca_type="MT4129")
        for number in range(1, ports + 1):
            write(folder / f"ports/{number}", link_layer="InfiniBand", **ACTIVE)
            write(folder / f"ports/{number}/counters", **COUNTERS)
        link(folder / "device", self.device(address))
        link(self.root / f"class/infiniband/{name}", folder)

    def unregister(self, name, address):
        """As a driver does that has given up on its NIC, and stays bound."""
        (self.device(address) / "infiniband").rename(self.device(address) / "unregistered")
        self.hide(name)

    def port(self, name):
        return self.root / f"class/infiniband/{name}/ports/1"

    def hide(self, name):
        """As a move to another namespace does."""
        (self.root / f"class/infiniband/{name}").unlink()

    def bring_back(self, name, address):
        link(self.root / f"class/infiniband/{name}", self.device(address) / "infiniband" / name)

    def unbind(self, name, address):
        (self.device(address) / "driver").unlink()
        self.hide(name)

    def remove(self, name, address):
        (self.root / f"bus/pci/devices/{address}").unlink()
        self.hide(name)
        shutil.rmtree(self.device(address).parent)
