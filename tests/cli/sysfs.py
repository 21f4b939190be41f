# SPDX-License-Identifier: GPL-2.0-or-later
"""A mock of sysfs with InfiniBand NICs, which are the only ports that sysfs alone describes."""
import shutil

GEN5 = "32.0 GT/s PCIe"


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
        port = device / f"infiniband/{name}/ports/1"
        write(port, link_layer="InfiniBand", phys_state="5: LinkUp", rate="400 Gb/sec (4X NDR)")
        write(port / "counters", link_downed=0, symbol_error=0)
        link(device / "subsystem", self.root / "bus/pci")
        link(device / "driver", self.root / "bus/pci/drivers/mlx5_core")
        link(device / f"infiniband/{name}/device", device)
        link(self.root / f"bus/pci/devices/{address}", device)
        link(self.root / f"class/infiniband/{name}", device / f"infiniband/{name}")

    def hide(self, name):
        """As a move to another namespace does."""
        (self.root / f"class/infiniband/{name}").unlink()

    def unbind(self, name, address):
        (self.device(address) / "driver").unlink()
        self.hide(name)

    def remove(self, name, address):
        (self.root / f"bus/pci/devices/{address}").unlink()
        self.hide(name)
        shutil.rmtree(self.device(address).parent)
