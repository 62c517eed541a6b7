# SPDX-License-Identifier: GPL-3.0-or-later
"""PCIe links between the processor and an adapter that hold it back."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from ..._facts.pci import is_virtual
from ..._facts.types import (
    Device,
    Hop,
)
from ..finding import Found, Kind
from ..node import Node, Port

# Gb/s of one lane after line coding, by GT/s.
LANE_GBPS = {2.5: 2.0, 5: 4.0, 8: 7.88, 16: 15.75, 32: 31.5, 64: 60.0}
# The share of an InfiniBand link's nominal rate that is data.
DATA_SHARE = {"SDR": 0.8, "DDR": 0.8, "QDR": 0.8, "FDR": 0.97}
# The figures above are rounded, so a path within a few per cent of its port is enough.
ENOUGH = 0.95
# What a hypervisor's made-up bridges claim, whatever the hardware below them does.
EMULATED = (2.5, 1)

DEGRADED = Kind(
    "pcie-degraded",
    "adapter",
    "warning",
    when="A PCIe link above a port in use runs below what both its ends can do, or is too slow for the port.",
    cause="The PCIe link trained below what both its ends can do: a badly seated card or riser, or a BIOS setting.",
    fix="Reseat the card and its riser, and check the slot's speed and bifurcation in the BIOS.",
)
UNKNOWN = Kind(
    "pcie-not-checked",
    "adapter",
    "info",
    when="On a running host, sysfs gives no PCIe speed or width for an adapter in use.",
    cause="Old kernels and some hypervisors do not show them.",
    fix="Compare LnkCap and LnkSta in `lspci -vv`, as root.",
)
SLOT = "The slot, or the card's own PCIe interface, cannot carry the InfiniBand link's full rate."
MOVE = "Move the card to a faster or wider slot, or connect its auxiliary PCIe card."


class Link(NamedTuple):
    name: str
    speed: float
    width: int
    best: Optional[Tuple[float, int]]

    @property
    def gbps(self) -> float:
        return LANE_GBPS.get(self.speed, self.speed * 0.94) * self.width

    def __str__(self) -> str:
        return f"{self.name} runs at {self.speed:g} GT/s x{self.width}"


def check(node: Node) -> Iterator[Found]:
    paths = {each["address"]: _links(each["hops"]) for each in node.adapters if not is_virtual(each)}
    for device in node.devices:
        ports = [port for port in node.ports if port.device is device and (port.expected or port.linked)]
        links = paths.get(device.get("pci") or "")
        if ports and links == [] and node.first_hand:
            yield UNKNOWN.found(device["name"], f"no link speed could be read for {device['pci']}")
        if not ports or not links:
            continue
        low = [link for link in links if link.best and (link.speed < link.best[0] or link.width < link.best[1])]
        slowest = min(links, key=lambda link: link.gbps)
        needed = max(map(_data_gbps, ports))
        if low and low[0].best:
            speed, width = low[0].best
            yield DEGRADED.found(device["name"], f"{low[0]}; both ends can do {speed:g} GT/s x{width}")
        elif max(_card_gbps(node, device, paths), _gpu_gbps(node, device)) < needed * ENOUGH:
            evidence = f"{slowest}, which is {slowest.gbps:.0f} Gb/s; the port carries {needed:.0f} Gb/s"
            yield DEGRADED.found(device["name"], evidence, cause=SLOT, fix=MOVE)


def _links(hops: List[Hop]) -> List[Link]:
    """Functions pair up from the adapter upwards. The two sides of one switch have no link between them."""
    links = []
    for lower in range(len(hops) - 1, -1, -2):
        pair = hops[max(lower - 1, 0) : lower + 1]
        ends = [end for end in pair if end["speed_gts"] and end["width"]]
        ends = [end for end in ends if end is hops[-1] or (end["max_speed_gts"], end["max_width"]) != EMULATED]
        if ends:
            best = None
            if len(ends) == 2 and all(end["max_speed_gts"] and end["max_width"] for end in ends):
                best = (min(end["max_speed_gts"] or 0 for end in ends), min(end["max_width"] or 0 for end in ends))
            name = "the link " + " to ".join(end["address"] for end in pair)
            links.append(
                Link(name, min(end["speed_gts"] or 0 for end in ends), min(end["width"] or 0 for end in ends), best)
            )
    return links


def _data_gbps(port: Port) -> float:
    return (port.facts["rate_gbps"] or 0) * DATA_SHARE.get(port.facts["speed"] or "", 1) if port.linked else 0


def _card_gbps(node: Node, device: Device, paths: Dict[str, List[Link]]) -> float:
    """A Socket Direct card sits in two slots and shows a device in each, with one system image GUID."""
    image = device.get("system_image_guid")
    slots = {
        other["pci"].rpartition(":")[0]: min(link.gbps for link in paths[other["pci"]])
        for other in node.devices
        if (other is device or (image and other.get("system_image_guid") == image))
        and other["pci"]
        and paths.get(other["pci"])
    }
    return sum(slots.values())


def _gpu_gbps(node: Node, device: Device) -> float:
    """The best path to a GPU on the adapter's own PCIe switch. That traffic never takes the link above the switch."""
    own = next(each["hops"] for each in node.adapters if each["address"] == device["pci"])
    best = 0.0
    for gpu in node.facts.get("gpus") or []:
        shared = sum(one["address"] == other["address"] for one, other in zip(own, gpu["hops"]))
        if shared > 1:
            # An idle GPU slows its link down to save power.
            far = [
                Link(link.name, *(link.best or (link.speed, link.width)), None) for link in _links(gpu["hops"][shared:])
            ]
            best = max(best, min((link.gbps for link in _links(own[shared:]) + far), default=0))
    return best
