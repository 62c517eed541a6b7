# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the ports and interfaces that the entries of `ipoib_interfaces` mean on one host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...module_utils._facts import functions
from .._core.published import Interface, Selector

if TYPE_CHECKING:
    from ...module_utils._facts.types import Device, Facts, Port
    from ...module_utils._facts.types import Interface as Netdev


def all_ports(facts: Facts) -> list[tuple[Device, Port]]:
    pairs = functions.pairs(facts.get("devices", ()))
    return [pair for pair in pairs if functions.function_of(*pair) in functions.DATA or pair[1]["kind"] == "omnipath"]


def selected(select: Selector, facts: Facts) -> list[tuple[Device, Port]]:
    """More than one if `port` is left out on an adapter with several."""
    return [
        (device, port)
        for device, port in all_ports(facts)
        if select.items() <= {
            "guid": port["guid"], "pci": device["pci"], "adapter": device["name"], "port": port["number"]
        }.items()
    ]  # fmt: skip


def interface_of(item: Interface, facts: Facts) -> Netdev | None:
    """The interface as it is now. A selected one may still have another name."""
    interfaces = facts.get("interfaces", ())
    if not item["select"]:
        return next((each for each in interfaces if each["name"] == item["name"]), None)
    places = [(device["name"], port["number"]) for device, port in selected(item["select"], facts)]
    found = [each for each in interfaces if not each["parent"] and [(each["device"], each["port"])] == places]
    return found[0] if found else None


def ports_of(item: Interface, items: Sequence[Interface], facts: Facts) -> list[tuple[str, int]]:
    """Device name and port number: one pair, several for a bond, none if the host lacks the port."""
    below = item["members"] or ([item["parent"]] if item["parent"] else [])
    if below:
        lower = [each for each in items if each["name"] in below and not each["members"]]
        return list(dict.fromkeys(port for each in lower for port in ports_of(each, items, facts)))
    if item["select"]:
        return [(device["name"], port["number"]) for device, port in selected(item["select"], facts)][:1]
    interface = interface_of(item, facts)
    return [(interface["device"], interface["port"])] if interface and interface["device"] and interface["port"] else []


def inventory_of(facts: Facts) -> str:
    """What the host has, for a message."""
    ports: dict[object, tuple[Device, Port]] = {
        (device["name"], port["number"]): (device, port) for device, port in all_ports(facts)
    }
    found = []
    for each in facts.get("interfaces", ()):
        if each["parent"] or (each["device"], each["port"]) not in ports:
            found.append(each["name"])
            continue
        device, port = ports[each["device"], each["port"]]
        where = [f"adapter {device['name']} port {port['number']}", f"guid {port['guid']}"]
        where += [f"pci {device['pci']}"] if device["pci"] else []
        found.append(f"{each['name']} ({', '.join(where)})")
    return ", ".join(found)
