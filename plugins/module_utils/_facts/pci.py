# SPDX-License-Identifier: GPL-3.0-or-later
"""RDMA adapters as the PCI bus shows them, with or without a driver, and the path to each."""

import struct
from typing import Dict, List, Optional, Tuple

from .._system.host import Host
from .attributes import PCI_ADDRESS, integer, leading_number, link_name, natural
from .types import Adapter, Function, Gpu, Hop

BUS = "/sys/bus/pci/devices/"
MELLANOX = "0x15b3"
INFINIBAND_CLASSES = ("0x0207", "0x0c06")
ETHERNET_CLASS = "0x0200"
# ConnectX-3 can be either, and so calls itself "other network controller".
OTHER_NETWORK_CLASS = "0x0280"
# The device ids of virtual functions, from the kernel's mlx4 and mlx5 drivers. A guest has no `physfn` to tell by.
VIRTUAL_IDS = (0x1002, 0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101A, 0x101C, 0x101E, 0xA2D3)
# As ibstat names those that can be InfiniBand, which ConnectX-4 Lx cannot.
VIRTUAL_MODELS = tuple(f"MT{number}" for number in VIRTUAL_IDS if number != 0x1016)
GPU_CLASSES = ("0x0300", "0x0302", "0x0380", "0x1200")
GPU_VENDORS = ("0x10de", "0x1002")
FIRST_EXTENDED_CAPABILITY = 0x100
ACS_CAPABILITY = 0x000D
ACS_REDIRECTS = 0x000C


def collect(host: Host, rdma: Dict[str, str]) -> Tuple[List[Adapter], List[Gpu]]:
    """Adapters and GPUs. `rdma` gives the sysfs directory of each function that has an RDMA device."""
    directories = dict(rdma, **{address: BUS + address for address in host.listdir(BUS)})
    adapters: List[Adapter] = []
    gpus: List[Gpu] = []
    for address, directory in sorted(directories.items()):
        pci_class = (host.value(directory + "/class") or "")[:6]
        vendor = host.value(directory + "/vendor")
        if address in rdma or is_adapter(pci_class, vendor):
            adapters.append(adapter(host, address, directory, pci_class))
        elif pci_class in GPU_CLASSES and vendor in GPU_VENDORS:
            gpus.append(_gpu(host, address, directory, vendor))
    if gpus:
        _add_acs(host, [*adapters, *gpus], directories)
    return adapters, gpus


def is_adapter(pci_class: str, vendor: Optional[str]) -> bool:
    if pci_class in INFINIBAND_CLASSES:
        return True
    return pci_class in (ETHERNET_CLASS, OTHER_NETWORK_CLASS) and vendor == MELLANOX


def is_virtual(adapter: Adapter) -> bool:
    by_id = adapter["vendor"] in (MELLANOX, None) and integer(adapter["device_id"]) in VIRTUAL_IDS
    return by_id or adapter["physical_function"] is not None


def adapter(host: Host, address: str, directory: str, pci_class: str) -> Adapter:
    entries = sorted(host.listdir(directory), key=natural)
    return {
        "address": address,
        "vendor": host.value(directory + "/vendor"),
        "device_id": host.value(directory + "/device"),
        "class": pci_class or None,
        "driver": link_name(host, directory + "/driver"),
        "numa_node": _numa_node(host, directory),
        "physical_function": link_name(host, directory + "/physfn"),
        "virtual_functions": [link_name(host, directory + "/" + name) for name in entries if name.startswith("virtfn")],
        "total_virtual_functions": integer(host.value(directory + "/sriov_totalvfs")),
        "port_types": [host.value(directory + "/" + name) for name in ("mlx4_port1", "mlx4_port2") if name in entries],
        "hops": _hops(host, directory),
        "devices": [],
    }


def _gpu(host: Host, address: str, directory: str, vendor: Optional[str]) -> Gpu:
    """`nearest` and `distance` follow once the RDMA devices are classified."""
    return {
        "address": address,
        "vendor": vendor,
        "device_id": host.value(directory + "/device"),
        "driver": link_name(host, directory + "/driver"),
        "numa_node": _numa_node(host, directory),
        "hops": _hops(host, directory),
        "nearest": [],
        "distance": None,
    }


def _numa_node(host: Host, directory: str) -> Optional[int]:
    node = integer(host.value(directory + "/numa_node"))
    return None if node == -1 else node


def _hops(host: Host, directory: str) -> List[Hop]:
    """Every PCI function from the root port down to this one."""
    parts = host.realpath(directory).split("/")
    hops: List[Hop] = []
    for index, part in enumerate(parts):
        if PCI_ADDRESS.match(part):
            path = "/".join(parts[: index + 1])
            hops.append(
                {
                    "address": part,
                    "speed_gts": leading_number(host.value(path + "/current_link_speed")),
                    "width": _lanes(host.value(path + "/current_link_width")),
                    "max_speed_gts": leading_number(host.value(path + "/max_link_speed")),
                    "max_width": _lanes(host.value(path + "/max_link_width")),
                    "acs_redirect": None,
                }
            )
    return hops


def _lanes(text: Optional[str]) -> Optional[int]:
    """A function with no link of its own shows 0, 63 or 255."""
    lanes = integer(text)
    return lanes if lanes and 0 < lanes <= 32 else None


def _add_acs(host: Host, functions: List[Function], directories: Dict[str, str]) -> None:
    known: Dict[str, Optional[bool]] = {}
    for function in functions:
        path = host.realpath(directories[function["address"]])
        for hop in function["hops"][:-1]:
            address = hop["address"]
            if address not in known:
                bridge = path.partition("/" + address + "/")[0] + "/" + address
                known[address] = acs_redirect(host.read_bytes(bridge + "/config"))
            hop["acs_redirect"] = known[address]


def acs_redirect(config: Optional[bytes]) -> Optional[bool]:
    """Whether a bridge sends peer-to-peer traffic up to the processor. Only root sees that part of its config."""
    if config is None or len(config) <= FIRST_EXTENDED_CAPABILITY:
        return None
    offset, seen = FIRST_EXTENDED_CAPABILITY, set()
    while FIRST_EXTENDED_CAPABILITY <= offset <= len(config) - 8 and offset not in seen:
        seen.add(offset)
        header, _supported, control = struct.unpack_from("<IHH", config, offset)
        if header & 0xFFFF == ACS_CAPABILITY:
            return bool(control & ACS_REDIRECTS)
        offset = header >> 20 & 0xFFC
    return False
