# SPDX-License-Identifier: GPL-3.0-or-later
"""Assemble `ansible_facts.infiniband`. docs/facts.md describes the layout."""

import re
import stat
from typing import Dict, List, Optional, Set, cast

from .._pkg.database import Packages
from .._system.host import Host
from . import devices, functions, hardware, interfaces, pci, services
from .attributes import PCI_ADDRESS, link_name, natural, pci_address
from .types import Adapter, Coprocessor, DeviceNode, Facts, Interface, Management, Stack

FORMAT = 1
CORE_MODULES = ("ib_core", "ib_umad", "ib_uverbs", "ib_ipoib")


def collect(
    host: Host,
    packages: Optional[Packages],
    management_address: Optional[str] = None,
    in_use_only: bool = False,
    earlier: Optional[Facts] = None,
) -> Facts:
    """`in_use_only` leaves out the keys and counters of the virtual functions that wait for a guest or a container.

    `earlier` facts give `stack` and `management`, which are slow to read.
    """
    found, adapters, gpus = hardware.read(host)
    netdevs = interfaces.collect(host, found)
    idle = _idle(adapters, netdevs) if in_use_only else set()
    for device, port in functions.pairs(each for each in found if each["name"] not in idle):
        devices.add_tables(host, device["name"], port)
    return {
        "format": FORMAT,
        "live": host.live,
        "captured": False,
        "devices_known": bool(host.listdir("/sys/class") or host.listdir(pci.BUS)),
        "devices": found,
        "interfaces": netdevs,
        "adapters": adapters,
        "gpus": gpus,
        "device_nodes": _device_nodes(host),
        "modules": _modules(host),
        "coprocessors": _coprocessors(host),
        "services": services.collect(host, packages),
        "rule_sources": interfaces.rule_sources(host),
        "stack": earlier["stack"] if earlier else _stack(host, packages),
        "management": earlier["management"] if earlier else _management(host, management_address),
    }


def _stack(host: Host, packages: Optional[Packages]) -> Stack:
    """Imported here, since most runs of ibstack-check do without it."""
    from . import stack

    return stack.collect(host, packages)


def _management(host: Host, address: Optional[str]) -> Management:
    from . import management

    return management.collect(host, address)


def _idle(adapters: List[Adapter], netdevs: List[Interface]) -> Set[str]:
    used = {each["device"] for each in netdevs if each["master"] or interfaces.assigned(each)}
    return {name for each in adapters if each["physical_function"] for name in each["devices"] if name not in used}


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
