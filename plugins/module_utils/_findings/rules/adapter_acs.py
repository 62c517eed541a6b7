# SPDX-License-Identifier: GPL-3.0-or-later
"""Access Control Services on the PCIe switch between a GPU and an adapter."""

from typing import Iterator

from ..._facts import gpus
from ..._facts.pci import is_virtual
from ..finding import Found, Kind
from ..node import Node

ACS = Kind(
    "acs-on-gpu-path",
    "adapter",
    "warning",
    when="A GPU and an adapter share a PCIe switch, and a port of that switch redirects their traffic.",
    cause="ACS sends GPUDirect traffic up through the processor, which slows it down or makes it hang.",
    fix="Set `gpudirect_disable_acs`, or turn ACS off in the BIOS, or until the next boot with "
    "`setpci -s BRIDGE ECAP_ACS+0x6.w=0000`. A host that passes devices to guests needs it on.",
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
    """Each GPU with its nearest adapters. Without a switch that they share, the processor is on the path anyway."""
    linked = {port.device["name"] for port in node.ports if port.linked}
    used = [each for each in node.adapters if linked.intersection(each["devices"]) and not is_virtual(each)]
    near = [(gpu, gpus.nearest(gpu, used)[0]) for gpu in gpus.computing(node.facts.get("gpus") or [])]
    for adapter in used:
        bridges = {
            hop["address"]: hop["acs_redirect"]
            for gpu, nearest in near
            if adapter in nearest and gpus.shared(gpu, adapter)
            for hop in gpus.between(gpu, adapter)[1:]
        }
        redirecting = sorted(address for address, redirects in bridges.items() if redirects)
        if redirecting:
            yield ACS.found(adapter["devices"][0], f"ACS redirect is on at {', '.join(redirecting)}")
        elif None in bridges.values():
            yield UNKNOWN.found(adapter["devices"][0], f"no ACS setting was read from {', '.join(sorted(bridges))}")
