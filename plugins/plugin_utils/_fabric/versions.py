# SPDX-License-Identifier: GPL-3.0-or-later
"""The table of versions: each driver and adapter firmware with the switch that it is cabled to, and the answer."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from .._hostlist import natural
from .._versions import hardware
from .._versions.answer import Answer, Versions, judge, numbers
from . import model
from .model import Node

if TYPE_CHECKING:
    from ...module_utils._facts.types import Facts
    from .._versions.rows import Row
    from .fleet import Fleet


class VersionRow(TypedDict):
    """`answer` is tested, broken or unknown, and `about` the parts that it holds for. A spine's row has no hosts."""

    hosts: list[str]
    stack: str | None
    driver: str | None
    adapter: str | None
    adapter_firmware: str | None
    switches: list[str]
    switch_model: str | None
    switch_firmware: str | None
    odd: bool
    answer: str
    about: list[str]
    source: str | None


class _Alike(NamedTuple):
    versions: Versions
    switch_model: str | None
    odd: bool
    answer: Answer


def switch_name(switch: Node) -> str:
    return model.switch_label(switch["description"]) or switch["guid"]


def odd_switches(fleet: Fleet) -> Iterator[tuple[Node, str]]:
    """Those that differ from the majority of their model, each with what that has. Unread ones do not count."""
    groups: dict[object, list[tuple[Node, tuple[int, ...]]]] = defaultdict(list)
    for switch in fleet.fabric["switches"] if fleet.fabric else ():
        if version := numbers(switch.get("firmware") or ""):
            # The first field stands for the chip.
            groups[hardware.switch_model(switch), version[0]].append((switch, version))
    for group in groups.values():
        ((usual, number),) = Counter(version for _switch, version in group).most_common(1)
        if number * 2 > len(group):
            like = {version: switch for switch, version in reversed(group)}[usual]
            share = f"{number} of {len(group)} {hardware.switch_model(like) or 'like it'} have {like['firmware']}"
            yield from ((switch, share) for switch, version in group if version != usual)


def _driver(facts: Facts) -> tuple[str | None, str | None]:
    """The stack in memory. The packages know its release better, if they are of that stack."""
    installed, loaded = facts["stack"]["installed"], facts["stack"]["loaded"]
    stack = loaded["kind"] or installed["kind"]
    if stack == "inbox":
        return stack, None
    running = numbers(loaded["version"] or "")[:5]
    if stack == installed["kind"] and numbers(installed["version"] or "")[: len(running)] == running:
        return stack, installed.get("doca_version") if stack == "doca" else installed["version"]
    return stack, None if stack == "doca" else loaded["version"]


def _switch_of_port(fleet: Fleet, switches: dict[str, Node]) -> dict[str, Node]:
    found = {}
    for subnet in fleet.subnets:
        for guid, (_node, port) in subnet.ports.items():
            link = subnet.cables.get((guid, port["number"]))
            if link and link["a"]["guid"] in switches:
                found[guid] = switches[link["a"]["guid"]]
    return found


def _sightings(fleet: Fleet) -> Iterator[tuple[str | None, Versions, Node | None, list[Row]]]:
    """Each host's cards with their switches, and then the switches that have none of those, with the site's rows."""
    switches = {switch["guid"]: switch for switch in fleet.fabric["switches"]} if fleet.fabric else {}
    leaves, rest = _switch_of_port(fleet, switches), dict(switches)
    site: list[Row] = []
    for member in fleet.observed:
        site += [row for row in member.compatibility if row not in site]
        if not member.facts:
            continue
        for card in hardware.cards(member.facts):
            versions = Versions(*_driver(member.facts), card.model, card.firmware)
            cabled = [leaves[guid] for guid in card.ports if guid in leaves]
            for switch in cabled:
                rest.pop(switch["guid"], None)
                yield (
                    member.name,
                    versions._replace(switch_firmware=switch.get("firmware")),
                    switch,
                    member.compatibility,
                )
            if not cabled:
                yield member.name, versions, None, member.compatibility
    for switch in rest.values():
        yield None, Versions(switch_firmware=switch.get("firmware")), switch, site


def table(fleet: Fleet) -> list[VersionRow]:
    odd = {switch["guid"] for switch, _share in odd_switches(fleet)}
    answers: dict[tuple[Versions, str], Answer] = {}
    groups: dict[_Alike, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for host, versions, switch, site in _sightings(fleet):
        case = versions, repr(site)
        answer = answers[case] = answers.get(case) or judge(versions, site)
        kind = hardware.switch_model(switch) if switch else None
        hosts, switches = groups[_Alike(versions, kind, switch is not None and switch["guid"] in odd, answer)]
        hosts.update([host] if host else ())
        switches.update([switch_name(switch)] if switch else ())
    found = [_row(alike, *names) for alike, names in groups.items()]
    return sorted(found, key=lambda row: (row["answer"] != "broken", not row["odd"], -len(row["hosts"])))


def _row(alike: _Alike, hosts: set[str], switches: set[str]) -> VersionRow:
    versions = alike.versions
    return {
        "hosts": sorted(hosts, key=natural),
        "stack": versions.stack,
        "driver": versions.driver,
        "adapter": versions.adapter,
        "adapter_firmware": versions.adapter_firmware,
        "switches": sorted(switches, key=natural),
        "switch_model": alike.switch_model,
        "switch_firmware": versions.switch_firmware,
        "odd": alike.odd,
        "answer": alike.answer.status,
        "about": list(alike.answer.parts),
        "source": alike.answer.source,
    }
