# SPDX-License-Identifier: GPL-3.0-or-later
"""Join a host's PCI functions into cards and their ports."""

from collections import OrderedDict
from typing import Dict, List, Optional, Sequence

from .._facts import functions, hardware, management, pci
from .._facts.attributes import integer
from .._facts.types import Adapter, Device, Management
from .._system.host import Host
from .types import ETHERNET, INFINIBAND, Card, Port

NET = "/sys/class/net/"
# InfiniBand adapters that mstflint does not know.
FOREIGN = ("ib_qib", "ib_ipath", "ib_mthca")
GUEST_DRIVERS = ("vfio-pci", "mlx5_vfio_pci", "pci-stub", "pciback")


class Survey:
    def __init__(self, host: Host, devices: Sequence[Device], adapters: Sequence[Adapter], path: Management) -> None:
        self.host, self.adapters, self.path = host, adapters, path
        self.addresses = management.addresses_by_interface(host)
        self.devices: Dict[Optional[str], List[Device]] = {}
        for device in devices:
            if device["kind"] in ("infiniband", "roce") or functions.having([device], functions.NVSWITCH):
                self.devices.setdefault(device["pci"], []).append(device)

    def own(self, function: Adapter) -> List[Device]:
        """Without its subfunctions."""
        return [each for each in self.devices.get(function["address"], ()) if not each["virtual_function"]]

    def cards(self) -> List[Card]:
        """The functions of a card share its system image GUID. One that has no RDMA device goes with its slot."""
        physical = [each for each in self.adapters if not pci.is_virtual(each) and self._is_ours(each)]
        images = {
            each["address"]: f"{device['system_image_guid']} {device['board_id']}"
            for each in physical
            for device in self.own(each)
            if device["system_image_guid"]
        }
        slots = {address[:-2]: image for address, image in images.items()}
        groups: Dict[str, List[Adapter]] = OrderedDict()
        for each in physical:
            slot = each["address"][:-2]
            groups.setdefault(images.get(each["address"]) or slots.get(slot, slot), []).append(each)
        return [self._card(group) for group in groups.values()]

    def _is_ours(self, function: Adapter) -> bool:
        infiniband = functions.having(self.own(function), *functions.DATA)
        return function["driver"] not in FOREIGN and (function["vendor"] == pci.MELLANOX or bool(infiniband))

    def _card(self, group: List[Adapter]) -> Card:
        devices = [device for each in group for device in self.own(each)]
        ports: Dict[int, Port] = {}
        numbered = True
        for function in sorted(group, key=lambda each: bool(functions.having(self.own(each), functions.SOCKET_DIRECT))):
            for port in self._ports(function):
                first = ports.setdefault(port["number"], port)
                if first is not port and hardware.is_in_a_slot(self.host, function):
                    _merge(first, port)
                elif first is not port:
                    numbered, ports[-len(ports)] = False, port
        return {
            "address": group[0]["address"],
            "name": devices[0]["name"] if devices else group[0]["address"],
            "psid": next((each["board_id"] for each in devices if each["board_id"]), None),
            "running": next((each["firmware"] for each in devices if each["firmware"]), None),
            "bridge": bool(functions.having(devices, functions.NVSWITCH)),
            "legacy": any(each["driver"] == "mlx4_core" for each in group),
            "numbered": numbered,
            "ports": list(ports.values()),
        }

    def _ports(self, function: Adapter) -> List[Port]:
        address, devices = function["address"], self.own(function)
        # In switchdev mode, an Ethernet device shows a further port for each virtual function.
        pairs = [pair for pair in functions.pairs(devices) if pair[1]["number"] <= 2]
        if pairs and pairs[0][1]["kind"] == "roce" and function["driver"] != "mlx4_core":
            del pairs[1:]
        by_class = INFINIBAND if function["class"] in pci.INFINIBAND_CLASSES else None
        by_class = ETHERNET if function["class"] == pci.ETHERNET_CLASS else by_class
        kinds: Dict[int, Optional[str]] = {
            port["number"]: ETHERNET if port["kind"] == "roce" else INFINIBAND for _device, port in pairs
        }
        found: List[Port] = []
        for within, kind in (kinds or {1: by_class}).items():
            interfaces = self.interfaces(address, within if len(kinds) > 1 else None)
            facts = [port for _device, port in pairs if port["number"] == within]
            found.append(
                {
                    "number": within if len(kinds) > 1 else int(address[-1]) + 1,
                    "within": within,
                    "functions": [address],
                    "devices": [device["name"] for device in devices],
                    "interfaces": interfaces,
                    "type": kind,
                    "management": self._manages(function, interfaces),
                    "manager": any(port["is_sm"] for port in facts),
                    "used_by": self._ethernet_use(function, interfaces, [port["state"] for port in facts]),
                }
            )
        return found

    def interfaces(self, address: str, port: Optional[int] = None) -> List[str]:
        names = self.host.listdir(pci.BUS + address + "/net")
        return [
            name for name in names if port is None or integer(self.host.value(NET + name + "/dev_port")) == port - 1
        ]

    def _manages(self, function: Adapter, interfaces: List[str]) -> bool:
        """A path through a virtual function or a subfunction counts for every port of the physical function."""
        others = set(self.interfaces(function["address"])) - set(interfaces)
        below = {function["address"], *function["virtual_functions"]}
        return any(each["pci"] in below and each["name"] not in others for each in self.path["devices"])

    def _ethernet_use(self, function: Adapter, interfaces: List[str], states: List[Optional[str]]) -> Optional[str]:
        if function["driver"] in GUEST_DRIVERS:
            return f"it is bound to {function['driver']}"
        if function["virtual_functions"]:
            return "it has virtual functions"
        linked = "ACTIVE" in states or any(self.host.value(NET + name + "/carrier") == "1" for name in interfaces)
        return self.use_of(interfaces) or ("its link is up" if linked else None)

    def use_of(self, interfaces: Sequence[str]) -> Optional[str]:
        for name in interfaces:
            given = [each for each in self.addresses.get(name, ()) if not each.startswith(("fe80:", "169.254."))]
            above = [
                entry for entry in self.host.listdir(NET + name) if entry.startswith("upper_") or entry == "master"
            ]
            if given or above:
                return f"{name} has the address {given[0]}" if given else f"another interface is built on {name}"
        return None


def _merge(port: Port, half: Port) -> None:
    port["functions"] += half["functions"]
    port["devices"] += half["devices"]
    port["interfaces"] += half["interfaces"]
    port["management"] = port["management"] or half["management"]
    port["manager"] = port["manager"] or half["manager"]
    port["used_by"] = port["used_by"] or half["used_by"]
