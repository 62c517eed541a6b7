# SPDX-License-Identifier: GPL-3.0-or-later
"""RDMA devices joined to their PCI functions, and classified. Key tables and counters are left for later."""

from typing import Dict, List, NamedTuple, Set

from .._system.host import Host
from . import devices, functions, pci
from .attributes import integer, pci_address
from .gpus import place
from .types import Adapter, Device, Gpu

# The mark, in a card's vital product data, of a function that only manages NVLink switches.
SWITCH_MANAGEMENT = b"SW_MNG"
CONNECTX_7 = 0x1021
# The makers of the bridges that QEMU and VMware make up.
HYPERVISORS = ("0x1b36", "0x15ad")


class Hardware(NamedTuple):
    devices: List[Device]
    adapters: List[Adapter]
    gpus: List[Gpu]


def read(host: Host) -> Hardware:
    names = devices.names(host)
    directories = _pci_directories(host, names)
    adapters, gpus = pci.collect(host, directories)
    found = devices.collect(host, names)
    join(host, found, adapters, _bridges(host, adapters, directories, bool(gpus)))
    place(gpus, adapters, found)
    return Hardware(found, adapters, gpus)


def around(host: Host, name: str) -> List[Device]:
    """One device and the others of its PCI function: enough to tell planes and virtual functions, at little cost."""
    names = sorted({name, *host.listdir(devices.CLASS + name + "/device/infiniband")})
    found = devices.collect(host, names)
    directories = _pci_directories(host, [name]).items()
    join(host, found, [pci.adapter(host, address, directory, "") for address, directory in directories], set())
    return found


def join(host: Host, found: List[Device], adapters: List[Adapter], bridges: Set[str]) -> None:
    by_address = {adapter["address"]: adapter for adapter in adapters}
    for device in found:
        adapter = by_address.get(device["pci"] or "")
        if adapter:
            adapter["devices"].append(device["name"])
            device["numa_node"] = adapter["numa_node"]
            # A subfunction hangs below the PCI function of its card.
            below = host.realpath(devices.CLASS + device["name"]).rpartition(adapter["address"])[2]
            device["virtual_function"] = pci.is_virtual(adapter) or ".sf." in below
        elif device["model"] in pci.VIRTUAL_MODELS:
            device["virtual_function"] = True
    parents = {each["address"]: each["physical_function"] for each in adapters if each["physical_function"]}
    slotted = {each["address"] for each in adapters if not pci.is_virtual(each) and _is_in_a_slot(host, each)}
    functions.classify(found, parents, bridges, slotted)


def _is_in_a_slot(host: Host, adapter: Adapter) -> bool:
    """A guest may see the two ports of one card in two slots."""
    hops = adapter["hops"]
    return len(hops) > 1 and host.value(pci.BUS + hops[0]["address"] + "/vendor") not in HYPERVISORS


def _bridges(host: Host, adapters: List[Adapter], directories: Dict[str, str], beside_gpus: bool) -> Set[str]:
    """Every function of a marked card. Vital product data is slow to read, so older cards with no GPU are spared."""
    marked = {
        each["address"].rpartition(".")[0]
        for each in adapters
        if each["address"] in directories and each["class"] != pci.ETHERNET_CLASS and not pci.is_virtual(each)
        if beside_gpus or not host.live or (integer(each["device_id"]) or 0) >= CONNECTX_7
        if SWITCH_MANAGEMENT in (host.read_bytes(directories[each["address"]] + "/vpd", 1024) or b"")
    }
    return {address for address in directories if address.rpartition(".")[0] in marked}


def _pci_directories(host: Host, names: List[str]) -> Dict[str, str]:
    directories = {}
    for name in names:
        address = pci_address(host, devices.CLASS + name)
        if address:
            paths = [host.realpath(devices.CLASS + name + tail) for tail in ("/device", "")]
            directories[address] = next(path for path in paths if address in path).partition(address)[0] + address
    return directories
