# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a host's ports get a subnet manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...module_utils._facts import functions
from ...module_utils._subnet.ports import NamedPort, of_facts
from .._core.published import ManagerPort, Pairs

if TYPE_CHECKING:
    from ...module_utils._facts.types import Facts


class Chosen(NamedPort):
    options: Pairs


def candidates(facts: Facts, before: Sequence[str] = ()) -> list[NamedPort]:
    """The fabric ports that may run a manager. The other half of a card keeps one that it has, or had `before`."""
    devices = facts.get("devices") or []
    physical = functions.having(devices, functions.FABRIC, functions.SOCKET_DIRECT)
    able = {functions.place(*pair) for pair in physical if functions.smi(devices, *pair)}
    ports = of_facts(devices)
    kept = [
        port
        for port in ports
        if port["name"] in able and (port["function"] == functions.FABRIC or port["is_sm"] or port["id"] in before)
    ]
    # An interface of the other half means the same cable.
    halves = [port for port in ports if port["function"] == functions.SOCKET_DIRECT and port not in kept]
    for port in kept:
        port["netdevs"] = [
            *port.get("netdevs", ()),
            *(name for half in halves if half["fabric_port"] == port["name"] for name in half["netdevs"]),
        ]
    return kept


def select(
    wanted: Sequence[ManagerPort],
    facts: Facts,
    before: Sequence[str] = (),
    interfaces: Sequence[str] = (),
    untried: Sequence[str] = (),
) -> tuple[list[Chosen], list[str]]:
    """The ports, and the items of `opensm_ports` that match none.

    With no item: the ports that had a manager `before` or have one now; else that of one of `interfaces`, the
    first with a link if any has; else the first with a link. A port whose manager never came up is `untried`, and
    holds on to it only while it has a link.
    """
    ports = candidates(facts, before)
    void = {port["id"] for port in ports if port["id"] in untried and port["physical_state"] != "LinkUp"}
    ports = [{**port, "is_sm": port["is_sm"] and port["id"] not in void} for port in ports]
    before = [guid for guid in before if guid not in void]
    if not wanted:
        return [{**port, "options": []} for port in _default(ports, before, interfaces)], []
    chosen: dict[str, Chosen] = {}
    missing = []
    planes = {
        name: port["fabric_port"]
        for device, port in functions.having(facts.get("devices") or [], functions.PLANE)
        for name in (device["name"], functions.place(device, port))
        if port["fabric_port"]
    }
    for item in wanted:
        matches = _matches(planes.get(item["port"], item["port"]), ports, before)
        missing += [] if matches else [item["port"]]
        for port in matches:
            options = (chosen[port["id"]]["options"] if port["id"] in chosen else []) + item["options"]
            chosen[port["id"]] = {**port, "options": options}
    return list(chosen.values()), missing


def _default(ports: list[NamedPort], before: Sequence[str], interfaces: Sequence[str]) -> list[NamedPort]:
    cabled = [port for port in ports if port["physical_state"] == "LinkUp"]
    return (
        [port for guid in before for port in ports if port["id"] == guid]
        or [port for port in ports if port["is_sm"]]
        or [port for among in (cabled, ports) for name in interfaces for port in among if name in port["netdevs"]][:1]
        or (cabled or ports)[:1]
    )


def _matches(word: str, ports: list[NamedPort], before: Sequence[str]) -> list[NamedPort]:
    if word == "all":
        return [port for port in ports if port["physical_state"] == "LinkUp" or port["id"] in before]
    named = [port for port in ports if word in (port["id"], port["name"], *port["netdevs"])]
    return named[:1] or _default([port for port in ports if port["device"] == word], before, ())[:1]


def listing(facts: Facts) -> str:
    return ", ".join(f"{port['name']} ({port['guid']})" for port in candidates(facts)) or "none"
