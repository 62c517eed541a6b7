# SPDX-License-Identifier: GPL-3.0-or-later
"""What each RDMA port is. Every role and rule goes by this one classification."""

from collections import defaultdict
from typing import Collection, Dict, Iterable, List, Optional, Sequence, Tuple

from .types import Device, Port

FABRIC, VIRTUAL, SOCKET_DIRECT, PLANE = "fabric", "virtual", "socket_direct", "plane"
NVSWITCH, ETHERNET, OTHER = "nvswitch", "ethernet", "other"
# Those that carry InfiniBand traffic.
DATA = (FABRIC, VIRTUAL, SOCKET_DIRECT)

Pair = Tuple[Device, Port]


def pairs(devices: Iterable[Device]) -> List[Pair]:
    return [(device, port) for device in devices for port in device.get("ports") or ()]


def place(device: Device, port: Port) -> str:
    return f"{device['name']}/{port['number']}"


def function_of(device: Device, port: Port) -> str:
    """Facts that an earlier release gathered have no `function`, and are judged by what they have."""
    if port.get("function"):
        return port["function"]
    if port.get("kind", "infiniband") == "infiniband":
        return VIRTUAL if device.get("virtual_function") else FABRIC
    return {"management": PLANE, "roce": ETHERNET, "iwarp": ETHERNET}.get(port["kind"], OTHER)


def having(devices: Iterable[Device], *functions: str) -> List[Pair]:
    return [pair for pair in pairs(devices) if function_of(*pair) in functions]


def cables(devices: Sequence[Device]) -> List[Pair]:
    """One port for each cable. A guest has only its virtual functions to stand for them."""
    return having(devices, FABRIC) or having(devices, VIRTUAL)


def sharing(devices: Iterable[Device], device: Device, port: Port, function: str) -> List[Pair]:
    """The planes, other halves or virtual functions of a fabric port."""
    return [pair for pair in having(devices, function) if pair[1].get("fabric_port") == place(device, port)]


def is_bridge(devices: Iterable[Device], name: Optional[str]) -> bool:
    """Whether a device, such as that of an interface, only manages NVLink switches."""
    return any(device["name"] == name for device, _port in having(devices, NVSWITCH))


def smi(devices: Iterable[Device], device: Device, port: Port) -> Optional[Pair]:
    """The port that sends this one's subnet management packets. Without one it can neither manage nor survey."""
    if function_of(device, port) == VIRTUAL:
        return None
    planes = sorted(sharing(devices, device, port, PLANE), key=lambda pair: pair[1]["physical_state"] != "LinkUp")
    return next(iter(planes), None if port.get("sm_disabled") else (device, port))


def classify(
    devices: List[Device], parents: Dict[str, str], bridges: Collection[str], slotted: Collection[str]
) -> None:
    """Give each port its `function` and `fabric_port`. All else that is known of a device must be in its record.

    By PCI address: `parents` has the physical function of each virtual one, `bridges` are those that manage NVLink
    switches, and `slotted` those whose address is the hardware's and not a hypervisor's invention.
    """
    for device, port in pairs(devices):
        port["function"] = NVSWITCH if device["pci"] in bridges else function_of(device, port)
    _find_planes(devices)
    multi_plane = {port["fabric_port"] for _device, port in having(devices, PLANE)}
    _find_halves([pair for pair in having(devices, FABRIC) if pair[0]["pci"] in slotted], multi_plane)
    physical = {(device["pci"], port["number"]): (device, port) for device, port in having(devices, *DATA)}
    for device, port in pairs(devices):
        # The data port of a multi-plane card forbids a manager too, so the bit decides only where no model is known.
        unknown = not (device["pci"] or device["model"]) and place(device, port) not in multi_plane
        if port["function"] == FABRIC and port["sm_disabled"] and unknown:
            port["function"], device["virtual_function"] = VIRTUAL, True
        parent = physical.get((parents.get(device["pci"] or "", ""), port["number"]))
        if port["function"] == VIRTUAL and parent:
            port["fabric_port"] = parent[1]["fabric_port"] or place(*parent)
        if port["function"] in (PLANE, NVSWITCH):
            port["kind"] = device["kind"] = "management"


def _find_planes(devices: List[Device]) -> None:
    """A site chooses the name of the planes' device. They share the PCI function and the GUID of their data port."""
    alike: Dict[Tuple[Optional[str], Optional[str]], List[Pair]] = defaultdict(list)
    for device, port in having(devices, FABRIC, PLANE):
        if port["guid"]:
            alike[device["pci"], port["guid"]].append((device, port))
    for group in alike.values():
        data = min(group, key=_plane_likeness)
        for device, port in group:
            if data[1]["function"] == FABRIC and _plane_likeness((device, port)) > _plane_likeness(data):
                for plane in device["ports"] if device is not data[0] else ():
                    plane["function"], plane["fabric_port"] = PLANE, place(*data)
                    # The kernel shows a manager on the plane that it runs on, and never on the data port.
                    data[1]["is_sm"] = plane["is_sm"] or data[1]["is_sm"]


def _plane_likeness(pair: Pair) -> Tuple[bool, bool, int]:
    device, port = pair
    return port["function"] == PLANE, not port["sm_disabled"], len(device["ports"])


def _find_halves(ports: List[Pair], multi_plane: Collection[Optional[str]]) -> None:
    """A Socket Direct card shows each port in two slots, with one system image GUID and one function number."""
    alike: Dict[Tuple[str, str, int], List[Pair]] = defaultdict(list)
    for device, port in ports:
        if device["system_image_guid"] and device["pci"]:
            alike[device["system_image_guid"], device["pci"].rpartition(".")[2], port["number"]].append((device, port))
    for group in alike.values():
        able = [pair for pair in group if not pair[1]["sm_disabled"] or place(*pair) in multi_plane]
        first = min(able or group, key=lambda pair: pair[0]["pci"] or "")
        for device, port in group:
            if device["pci"] != first[0]["pci"]:
                port["function"], port["fabric_port"] = SOCKET_DIRECT, place(*first)
