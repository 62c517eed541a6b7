# SPDX-License-Identifier: GPL-3.0-or-later
"""Adapters and switches by the names that release notes use."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ...module_utils._facts import functions

if TYPE_CHECKING:
    from ...module_utils._facts.types import Device, Facts
    from .._fabric.model import Node

MELLANOX = "0x15b3"
# PCI ids. ConnectX-7 and later give all their virtual functions one id, which so names no model.
ADAPTERS = {
    "ConnectX-2": ("1002", "6340", "634a", "6354", "6732", "673c", "6746"),
    "ConnectX-3": ("1003", "1004", "1007"),
    "Connect-IB": ("1011", "1012"),
    "ConnectX-4": ("1013", "1014"),
    "ConnectX-5": ("1017", "1018", "1019", "101a"),
    "ConnectX-6": ("101b", "101c"),
    "ConnectX-7": ("1021",),
    "ConnectX-8": ("1023",),
    "ConnectX-9": ("1025",),
    "BlueField-2": ("a2d6",),
    "BlueField-3": ("a2dc",),
}
CHIPS = {
    "0xb924": "InfiniScale III",
    "0xbd36": "InfiniScale IV",
    "0xc738": "SwitchX",
    "0xcb20": "Switch-IB",
    "0xcf08": "Switch-IB 2",
    "0xd2f0": "Quantum",
    "0xd2f2": "Quantum-2",
    "0xd2f4": "Quantum-3",
}
_BY_ID = {f"0x{each}": name for name, ids in ADAPTERS.items() for each in ids}
_MANAGED_SWITCH = re.compile(r"MF\d+;[^:]+:([^/]+)")


class Card(NamedTuple):
    """`name` is the device's, or the PCI address where no driver has made one. `ports` are the GUIDs of its cables."""

    name: str
    model: str | None
    firmware: str | None
    ports: tuple[str, ...] = ()


def cards(facts: Facts) -> list[Card]:
    """Those that have an InfiniBand port, and those that could have one but lack a driver."""
    adapters = [each for each in facts.get("adapters") or () if each.get("vendor") == MELLANOX]
    models = {each["address"]: _BY_ID.get(each["device_id"] or "") for each in adapters}
    devices: list[Device] = facts.get("devices") or []
    found: dict[str, Card] = {}
    for device, port in functions.cables(devices):
        name = device["name"]
        card = found.get(name) or Card(name, models.get(device.get("pci") or ""), device["firmware"])
        found[name] = card._replace(ports=(*card.ports, port["guid"] or ""))
    unbound = [each["address"] for each in adapters if not each.get("driver") and not each.get("physical_function")]
    return [*found.values(), *(Card(address, models[address], None) for address in unbound if models[address])]


def switch_model(switch: Node) -> str | None:
    """A managed switch has its model in its description. Of any other, only the chip is known."""
    managed = _MANAGED_SWITCH.match(switch["description"])
    return switch.get("model") or (managed[1] if managed else CHIPS.get(switch.get("device_id") or ""))
