# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a host's ports get a subnet manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...module_utils._subnet.ports import NamedPort, of_facts
from .._core.published import ManagerPort, Pairs

if TYPE_CHECKING:
    from ...module_utils._facts.types import Facts


class Chosen(NamedPort):
    options: Pairs


def candidates(facts: Facts) -> list[NamedPort]:
    """ConnectX-8 takes management traffic on a device of its own. A virtual function takes none."""
    ports = of_facts(facts.get("devices") or [], ("infiniband", "management"))
    return sorted((port for port in ports if not port["virtual"]), key=lambda port: port["kind"] != "infiniband")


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
    ports = candidates(facts)
    void = {port["id"] for port in ports if port["id"] in untried and port["physical_state"] != "LinkUp"}
    ports = [{**port, "is_sm": port["is_sm"] and port["id"] not in void} for port in ports]
    before = [guid for guid in before if guid not in void]
    if not wanted:
        return [{**port, "options": []} for port in _default(ports, before, interfaces)], []
    chosen: dict[str, Chosen] = {}
    missing = []
    for item in wanted:
        matches = _matches(item["port"], ports, before)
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
        return [
            port
            for port in ports
            if port["kind"] == "infiniband" and (port["physical_state"] == "LinkUp" or port["id"] in before)
        ]
    named = [port for port in ports if word in (port["id"], port["name"], *port["netdevs"])]
    return named[:1] or _default([port for port in ports if port["device"] == word], before, ())[:1]


def listing(facts: Facts) -> str:
    return ", ".join(f"{port['name']} ({port['guid']})" for port in candidates(facts)) or "none"
