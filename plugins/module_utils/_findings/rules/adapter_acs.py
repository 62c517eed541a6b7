# SPDX-License-Identifier: GPL-3.0-or-later
"""Access Control Services on the PCIe switch between a GPU and an adapter."""

from typing import Iterator, List

from ..._facts.pci import is_virtual
from ..._facts.types import (
    Hop,
)
from ..finding import Found, Kind
from ..node import Node

ACS = Kind(
    "acs-on-gpu-path",
    "adapter",
    "warning",
    when="A GPU and an adapter share a PCIe switch, and a port of that switch redirects their traffic.",
    cause="ACS sends GPUDirect traffic up through the processor, which slows it down or makes it hang.",
    fix="Turn ACS off in the BIOS, or until the next boot with `setpci -s BRIDGE ECAP_ACS+0x6.w=0000`. "
    "A host that passes devices to guests needs it on.",
)
UNKNOWN = Kind(
    "acs-not-checked",
    "adapter",
    "info",
    when="A GPU and an adapter share a PCIe switch whose ACS setting cannot be read.",
    cause="Only root can read that part of a bridge's configuration.",
    fix="Run the doctor on the host with `become`.",
)


def check(node: Node) -> Iterator[Found]:
    for adapter in node.adapters:
        used = any(port.device["name"] in adapter["devices"] and port.linked for port in node.ports)
        if not used or is_virtual(adapter):
            continue
        bridges = {
            hop["address"]: hop["acs_redirect"]
            for gpu in node.facts.get("gpus") or []
            for hop in _between(adapter["hops"], gpu["hops"])
        }
        redirecting = sorted(address for address, redirects in bridges.items() if redirects)
        if redirecting:
            yield ACS.found(adapter["devices"][0], f"ACS redirect is on at {', '.join(redirecting)}")
        elif None in bridges.values():
            yield UNKNOWN.found(adapter["devices"][0], f"no ACS setting was read from {', '.join(sorted(bridges))}")


def _between(one: List[Hop], other: List[Hop]) -> List[Hop]:
    """The bridges below the switch that two functions share. With none, the processor is on the path anyway."""
    shared = 0
    while shared < min(len(one), len(other)) and one[shared]["address"] == other[shared]["address"]:
        shared += 1
    return one[shared:-1] + other[shared:-1] if shared else []
