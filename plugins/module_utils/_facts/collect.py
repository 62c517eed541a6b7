# SPDX-License-Identifier: GPL-3.0-or-later
"""Assemble `ansible_facts.infiniband`. docs/facts.md describes the layout."""

import re
import stat
from typing import Dict, List, Optional, cast

from .._pkg.database import Packages
from .._system.host import Host
from . import devices, interfaces, management, pci, services, stack
from .attributes import PCI_ADDRESS, link_name, natural, pci_address
from .types import Adapter, Coprocessor, Device, DeviceNode, Facts

FORMAT = 1
CORE_MODULES = ("ib_core", "ib_umad", "ib_uverbs", "ib_ipoib")


def collect(host: Host, packages: Optional[Packages], management_address: Optional[str] = None) -> Facts:
    names = devices.names(host)
    adapters, gpus = pci.collect(host, _pci_directories(host, names))
    found = [devices.collect(host, name, bool(gpus)) for name in names]
    join_adapters(found, adapters)
    return {
        "format": FORMAT,
        "live": host.live,
        "devices_known": bool(host.listdir("/sys/class") or host.listdir(pci.BUS)),
        "devices": found,
        "interfaces": interfaces.collect(host, found),
        "adapters": adapters,
        "gpus": gpus,
        "device_nodes": _device_nodes(host),
        "modules": _modules(host),
        "coprocessors": _coprocessors(host),
        "services": services.collect(host),
        "rule_sources": interfaces.rule_sources(host),
        "stack": stack.collect(host, packages),
        "management": management.collect(host, management_address),
    }


def _pci_directories(host: Host, names: List[str]) -> Dict[str, str]:
    directories = {}
    for name in names:
        address = pci_address(host, devices.CLASS + name)
        if address:
            paths = [host.realpath(devices.CLASS + name + tail) for tail in ("/device", "")]
            directories[address] = next(path for path in paths if address in path).partition(address)[0] + address
    return directories


def join_adapters(found: List[Device], adapters: List[Adapter]) -> None:
    by_address = {adapter["address"]: adapter for adapter in adapters}
    for device in found:
        adapter = by_address.get(device["pci"] or "")
        device["numa_node"] = adapter["numa_node"] if adapter else None
        device["virtual_function"] = adapter["physical_function"] is not None if adapter else None
        if adapter:
            adapter["devices"].append(device["name"])


def _device_nodes(host: Host) -> Optional[List[DeviceNode]]:
    """None for a copy of a host that leaves the nodes out, as a sosreport does."""
    if not host.live and not host.isdir("/dev/infiniband") and not host.exists("/dev/null"):
        return None
    nodes: List[DeviceNode] = []
    for name in sorted(host.listdir("/dev/infiniband"), key=natural):
        status = host.stat("/dev/infiniband/" + name)
        if status and not stat.S_ISDIR(status.st_mode):
            mode = f"{stat.S_IMODE(status.st_mode):04o}"
            nodes.append({"name": name, "mode": mode, "uid": status.st_uid, "gid": status.st_gid})
    return nodes


def _modules(host: Host) -> Dict[str, Optional[bool]]:
    """Whether each module of the RDMA core is in the kernel, loaded or built in."""
    listing = host.read("/proc/modules")
    loaded = set(re.findall(r"^\S+", listing or "", re.M))
    loaded.update(name for name in CORE_MODULES if host.isdir("/sys/module/" + name))
    for name, subsystem in (("ib_umad", "infiniband_mad"), ("ib_uverbs", "infiniband_verbs")):
        if host.isdir("/sys/class/" + subsystem):
            loaded.add(name)
    known = host.live or listing is not None
    return {name: name in loaded or (False if known else None) for name in CORE_MODULES}


def _coprocessors(host: Host) -> List[Coprocessor]:
    cards: List[Coprocessor] = []
    for name in sorted(host.listdir("/sys/class/mic"), key=natural):
        if re.fullmatch(r"mic\d+", name):
            directory = "/sys/class/mic/" + name
            # The oldest driver names the link after the address, not "device".
            old = [link_name(host, link) or "" for link in host.glob(directory + "/pci_*")]
            keys = ("state", "mode", "family", "sku", "stepping", "serialnumber", "flashversion")
            card = {key: host.value(f"{directory}/{key}") for key in keys}
            address = pci_address(host, directory) or next(filter(PCI_ADDRESS.match, old), None)
            cards.append(cast(Coprocessor, dict(card, name=name, pci=address)))
    return cards
