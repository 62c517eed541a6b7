# SPDX-License-Identifier: GPL-3.0-or-later
"""Build made-up hosts, laid out as the kernel lays out sysfs. Everything is healthy unless a test says otherwise.

tree = Tree(tmp_path)
tree.adapter("mlx5_0").port(state="2: INIT", lid="0x0").interface("ib0", carrier=0)
facts = tree.facts()

Keyword arguments are sysfs files and their text; None leaves a file out.
"""

import os
from pathlib import Path

from ansible_collections.ibstack.infiniband.plugins.module_utils._facts import sosreport
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host

NO_MANAGER = {"state": "2: INIT", "lid": "0x0", "sm_lid": "0x0"}
NO_CABLE = NO_MANAGER | {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
# A port that may run no manager has the bit 0x400. A virtual port has no LID of its own.
NO_SMI = {"cap_mask": "0x2651ec48"}
VIRTUAL_PORT = NO_SMI | {"lid": "0xffff"}
SLOTS = (("3b", "1b"), ("af", "0f"))
COUNTERS = ("symbol_error", "link_downed", "link_error_recovery", "port_rcv_errors", "port_xmit_data", "port_rcv_data")


def pcie(speed=16.0, width=16, max_speed=16.0, max_width=16):
    """The link files of one PCI function."""
    return {
        "current_link_speed": f"{speed} GT/s PCIe",
        "current_link_width": width,
        "max_link_speed": f"{max_speed} GT/s PCIe",
        "max_link_width": max_width,
    }


def read_facts(root):
    """What ib_facts returns for a directory."""
    return sosreport.read(Host(str(root)))


def _colons(number, digits, group):
    text = f"{number:0{digits}x}"
    return ":".join(text[start : start + group] for start in range(0, digits, group))


class Tree:
    """One host. Trees with different `seed`s have different GUIDs and LIDs."""

    def __init__(self, root, seed=1):
        self.root = Path(root)
        self.seed = seed
        self.adapters = []
        self.last_index = 1
        (self.root / "sys/class/net").mkdir(parents=True, exist_ok=True)

    def path(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, text, mode=None):
        """A file; text gets the newline that sysfs adds."""
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())
        if mode is not None:
            file.chmod(mode)

    def files(self, directory, contents):
        self.path(directory).mkdir(parents=True, exist_ok=True)
        for name, text in contents.items():
            if text is not None:
                self.write(f"{directory}/{name}", text)

    def link(self, path, target):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.symlink_to(os.path.relpath(self.path(target), file.parent))

    def pci(self, address, pci_class="0x020700", driver="mlx5_core", bridges=None, **files):
        """A PCI function behind `bridges` ({address: files}, root port first). Returns its directory."""
        if bridges is None:
            bridges = {f"0000:00:{int(address[5:7], 16) % 32:02x}.0": pcie()}
        directory = "/sys/devices/pci0000:00"
        own = {"class": pci_class, "vendor": "0x15b3", "device": "0x101b", "numa_node": 0} | pcie() | files
        for name, contents in [*bridges.items(), (address, own)]:
            directory += f"/{name}"
            self.files(directory, {"class": "0x060400"} | contents)
            self.link(f"/sys/bus/pci/devices/{name}", directory)
        if driver:
            self.link(f"{directory}/driver", f"/sys/bus/pci/drivers/{driver}")
        return directory

    def adapter(self, name="mlx5_0", pci=None, guid=None, **files):
        """An RDMA device with no port yet. `pci` is a directory from pci(), or False for a software device."""
        number = len(self.adapters)
        if pci is None:
            pci = self.pci(f"0000:{0x3B + number:02x}:00.0")
        guid = 0x0002C90300000000 + (self.seed << 12) + (number << 4) if guid is None else guid
        self.adapters.append(Adapter(self, name, pci or "/sys/devices/virtual", guid, files))
        return self.adapters[-1]

    def virtual_function(self, name, of=None, guid=None, **files):
        """The port of a virtual function of the adapter `of`. In a guest there is none, and so no `physfn`."""
        number = len(self.adapters)
        address = f"0000:{0x60 + number // 256:02x}:{number // 8 % 32:02x}.{number % 8}"
        directory = self.pci(address, bridges={}, device="0x101c", **dict.fromkeys(pcie(), "Unknown"))
        if of:
            self.link(f"{directory}/physfn", of.parent)
        return self.adapter(name, directory, guid, hca_type="MT4124").port(guid=guid, **VIRTUAL_PORT | files)

    def socket_direct(self, names=("mlx5_0", "mlx5_1"), function=0):
        """The two halves of one port of a card in two PCIe 3 slots."""
        gen3 = pcie(8.0, 16, 8.0, 16)
        slots = [self.pci(f"0000:{bus}:00.{function}", bridges={f"0000:00:{at}.0": gen3}, **gen3) for bus, at in SLOTS]
        image = {"sys_image_guid": _colons(0x0002C90300000000 + (self.seed << 12), 16, 4)}
        return [self.adapter(name, slot, **image).port() for name, slot in zip(names, slots, strict=True)]

    def multi_plane(self, name="mlx5_0", planes="smi0", **files):
        """A ConnectX-8: its data port, and the four planes that have its GUID and the only `issm` nodes."""
        gen6 = pcie(64.0, 16, 64.0, 16)
        slot = self.pci("0000:0b:00.0", bridges={"0000:00:0b.0": gen6}, device="0x1023", **gen6)
        data = self.adapter(name, slot).port(**NO_SMI | {"rate": "800 Gb/sec (4X XDR)"} | files)
        device = self.adapter(planes, slot, data.adapter.guid) if planes else None
        return data, [device.port(guid=data.guid, rate="200 Gb/sec (1X XDR)", **files) for _ in range(4 * bool(planes))]

    def nvswitch_bridge(self, **files):
        """The ports of the ConnectX-7 that manages an HGX board's NVLink switches. Two of its functions say so."""
        vital = [b"\x82..SN\x0cMT2412X00042..SMDL=SW_MNG..", b"\x82..SN\x0cMT2412X00042.."]
        slots = [self.pci(f"0000:05:00.{number}", device="0x1021", vpd=vital[number // 2]) for number in range(4)]
        usual = {"rate": "100 Gb/sec (2X HDR)"}
        return [self.adapter(f"ibp5s0f{number}", slot).port(**usual | files) for number, slot in enumerate(slots)]

    def netdev(self, name, parent="/sys/devices/virtual", **files):
        """Any network interface, Ethernet by default. Returns its directory."""
        self.last_index += 1
        directory = f"{parent}/net/{name}"
        usual = {"type": 1, "ifindex": self.last_index, "iflink": self.last_index, "mtu": 1500}
        self.files(directory, usual | {"flags": "0x1003", "carrier": 1, "operstate": "up"} | files)
        self.link(f"/sys/class/net/{name}", directory)
        if parent != "/sys/devices/virtual":
            self.link(f"{directory}/device", parent)
        return directory

    def bond(self, name, members, **files):
        directory = self.netdev(name, **{"type": 32, "mtu": 2044, "bonding/slaves": " ".join(members)} | files)
        for member in members:
            self.link(f"{Host(str(self.root)).realpath(f'/sys/class/net/{member}')}/master", directory)

    def addresses(self, name, *addresses):
        """Give an interface addresses, where a sosreport keeps them."""
        file = self.path("/sos_commands/networking/ip_-o_addr")
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as stream:
            stream.writelines(f"9: {name}    inet{'6' * (':' in each)} {each} scope global\n" for each in addresses)

    def coprocessor(self, name="mic0", state="online"):
        self.files(f"/sys/class/mic/{name}", {"state": state, "family": "Knights Corner"})

    def host(self):
        return Host(str(self.root))

    def facts(self):
        return read_facts(self.root)


class Adapter:
    def __init__(self, tree, name, parent, guid, files):
        self.tree, self.name, self.parent, self.guid, self.ports = tree, name, parent, guid, []
        self.directory = f"{parent}/infiniband/{name}"
        usual = {"node_type": "1: CA", "node_guid": _colons(guid, 16, 4), "node_desc": f"cn{tree.seed:03} {name}"}
        tree.files(self.directory, usual | {"fw_ver": "20.39.1002", "board_id": "MT_0000000223"} | files)
        tree.link(f"/sys/class/infiniband/{name}", self.directory)
        if parent != "/sys/devices/virtual":
            tree.link(f"{self.directory}/device", parent)
        self.node("infiniband_verbs", f"uverbs{len(tree.adapters)}", 0o666)
        tree.write("/dev/infiniband/rdma_cm", "", 0o666)

    def node(self, subsystem, name, mode, **files):
        self.tree.files(f"/sys/class/{subsystem}/{name}", {"ibdev": self.name} | files)
        self.tree.write(f"/dev/infiniband/{name}", "", mode)

    def port(self, pkeys=("0xffff",), counters=None, guid=None, **files):
        """The next port: ACTIVE at 4X HDR."""
        number = len(self.ports) + 1
        serial = sum(len(adapter.ports) for adapter in self.tree.adapters)
        port = Port(self, number, self.guid + number if guid is None else guid)
        usual = {
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "link_layer": "InfiniBand",
            "rate": "200 Gb/sec (4X HDR)",
            "lid": hex(self.tree.seed * 16 + serial),
            "sm_lid": "0x1",
            "cap_mask": "0x2651e848",
            "gids/0": "fe80:0000:0000:0000:" + _colons(port.guid, 16, 4),
        }
        self.tree.files(port.directory, usual | files)
        self.tree.files(f"{port.directory}/pkeys", dict(enumerate([*pkeys, "0x0000"])))
        self.tree.files(f"{port.directory}/counters", dict.fromkeys(COUNTERS, 0) | (counters or {}))
        for family in ("umad",) if int(files.get("cap_mask") or "0", 16) & 0x400 else ("umad", "issm"):
            self.node("infiniband_mad", f"{family}{serial}", 0o600, port=number)
        self.ports.append(port)
        return port


class Port:
    def __init__(self, adapter, number, guid):
        self.adapter, self.number, self.guid = adapter, number, guid
        self.directory = f"{adapter.directory}/ports/{number}"

    def interface(self, name="ib0", addresses=(), pkey="0xffff", parent=None, connected_capable=True, **files):
        """An IPoIB interface on this port; with `parent` (a name), a child. Returns the port."""
        tree = self.adapter.tree
        usual = {
            "type": 32,
            "mode": "datagram",
            "mtu": 2044,
            "pkey": pkey,
            "dev_port": self.number - 1,
            "address": f"{0x80 * connected_capable:02x}:00:00:48:fe:80:00:00:00:00:00:00:{_colons(self.guid, 16, 2)}",
            "broadcast": f"00:ff:ff:ff:ff:12:40:1b:{_colons(int(pkey, 16), 4, 2)}:00:00:00:00:00:00:ff:ff:ff:ff",
        }
        if parent:
            usual["iflink"] = int(tree.path(f"/sys/class/net/{parent}/ifindex").read_text())
        tree.netdev(name, self.adapter.parent, **usual | files)
        tree.addresses(name, *addresses)
        return self
