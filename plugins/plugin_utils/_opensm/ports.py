# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a host's ports get a subnet manager."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._subnet.ports import of_facts
from .._core.context import Record


def candidates(facts: Record) -> list[Record]:
    """ConnectX-8 takes management traffic on a device of its own. A virtual function takes none."""
    ports = of_facts(facts.get("devices") or [], ("infiniband", "management"))
    return sorted((port for port in ports if not port["virtual"]), key=lambda port: port["kind"] != "infiniband")


def select(
    wanted: Sequence[Record],
    facts: Record,
    before: Sequence[str] = (),
    interfaces: Sequence[str] = (),
    untried: Sequence[str] = (),
) -> tuple[list[Record], list[str]]:
    """The ports, each with its `options`, and the items of `opensm_ports` that match none.

    With no item: the ports that had a manager `before` or have one now; else that of one of `interfaces`, the
    first with a link if any has; else the first with a link. A port whose manager never came up is `untried`, and
    holds on to it only while it has a link.
    """
    ports = candidates(facts)
    void = {port["guid"] for port in ports if port["guid"] in untried and port["physical_state"] != "LinkUp"}
    ports = [{**port, "is_sm": port["is_sm"] and port["guid"] not in void} for port in ports]
    before = [guid for guid in before if guid not in void]
    if not wanted:
        return [{**port, "options": []} for port in _default(ports, before, interfaces)], []
    chosen: dict[str, Record] = {}
    missing = []
    for item in wanted:
        matches = _matches(item["port"], ports, before)
        missing += [] if matches else [item["port"]]
        for port in matches:
            options = chosen.get(port["guid"], {}).get("options", []) + item["options"]
            chosen[port["guid"]] = {**port, "options": options}
    return list(chosen.values()), missing


def _default(ports: list[Record], before: Sequence[str], interfaces: Sequence[str]) -> list[Record]:
    cabled = [port for port in ports if port["physical_state"] == "LinkUp"]
    return (
        [port for guid in before for port in ports if port["guid"] == guid]
        or [port for port in ports if port["is_sm"]]
        or [port for among in (cabled, ports) for name in interfaces for port in among if name in port["netdevs"]][:1]
        or (cabled or ports)[:1]
    )


def _matches(word: str, ports: list[Record], before: Sequence[str]) -> list[Record]:
    if word == "all":
        return [
            port
            for port in ports
            if port["kind"] == "infiniband" and (port["physical_state"] == "LinkUp" or port["guid"] in before)
        ]
    named = [port for port in ports if word in (port["guid"], port["name"], *port["netdevs"])]
    return named[:1] or _default([port for port in ports if port["device"] == word], before, ())[:1]


def listing(facts: Record) -> str:
    return ", ".join(f"{port['name']} ({port['guid']})" for port in candidates(facts)) or "none"
