# SPDX-License-Identifier: GPL-3.0-or-later
"""Cables that run slower than they could, or count errors."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ....module_utils._facts.error_counters import LIMITS, MANY, SYSFS_NAMES, is_grave
from ....module_utils._findings.finding import ERROR, FABRIC, WARNING, Found, Kind
from .. import held, model
from ..fleet import Fleet, Subnet
from ..model import Link

CABLE_SLOW = Kind(
    "cable-slow",
    FABRIC,
    WARNING,
    "A cable lacks lanes, is held down at one end, or is slower than one beside it or than four in five between the "
    "same models.",
    "The link trained below its rate: a bad, loose or older cable, or a port held down by configuration.",
    "Reseat both ends, then replace the cable. `iblinkinfo` shows what the two ports can do.",
    explains=("odd-rate",),
)
CABLE_ERRORS = Kind(
    "cable-errors",
    FABRIC,
    WARNING,
    "A physical error counter of a port grows during ib_fabric_interval. "
    f"An error if the link retrained or the port gained {MANY} errors.",
    "The link corrupts packets or keeps retraining.",
    "Reseat and clean both ends, then replace the cable.",
)
CABLE_SATURATED = Kind(
    "cable-counter-saturated",
    FABRIC,
    WARNING,
    "A physical error counter of a port is at its maximum.",
    "An error counter stands at its maximum and counts no more, so this cable cannot be judged.",
    "Clear the port's counters with `perfquery -R LID PORT`, and run the doctor again.",
)
# The speeds at which one lane, or two, are a link that people choose: NDR100, HDR100, NDR200.
_SPLIT_SPEEDS = {1: ("NDR", "XDR"), 2: ("HDR", "NDR", "XDR")}
# A discovery does not say what a port could do.
# So a cable is slow when this share of its like, and this many, are faster.
_MOST, _ENOUGH = 0.8, 3


def check(fleet: Fleet) -> Iterator[Found]:
    for subnet in fleet.subnets:
        short = held.shortfalls(subnet)
        slow = {key: (each.link, "") for key, each in short.items() if each.held and not each.meant}
        slow |= {model.link_key(link): (link, f"; {evidence}") for link, evidence in _slow(subnet)}
        for link, evidence in slow.values():
            yield held.explained(_finding(CABLE_SLOW, fleet, link, f"runs at {model.rate_text(link)}{evidence}"), short)
        yield from _errors(fleet, subnet)


def _finding(kind: Kind, fleet: Fleet, link: Link, evidence: str, severity: str | None = None) -> Found:
    return kind.found(
        model.link_text(link), evidence, fleet.hosts_on(link), link=model.link_key(link), severity=severity
    )


def _rate(link: Link) -> float:
    return link["rate_gbps"] or 0


def _slow(subnet: Subnet) -> Iterator[tuple[Link, str]]:
    reasons: dict[int, str] = {}
    # UFM tells no adapter's model, but the speeds that it offers.
    offers = {guid: " ".join(each["supported_speeds"]) for (guid, _port), each in subnet.abilities.items()}
    models = {
        node["guid"]: node["device_id"] or node.get("model", offers.get(node["guid"]))
        for node in model.nodes(subnet.fabric)
    }
    # An aggregation node's link is inside its switch.
    links = [
        link
        for link in subnet.fabric["links"]
        if link["rate_gbps"] and not model.is_aggregation_node(link["b"]["description"])
    ]
    likes: dict[Any, list[Link]] = defaultdict(list)
    trunks: dict[Any, list[Link]] = defaultdict(list)
    for link in links:
        a, b = link["a"], link["b"]
        likes[frozenset([(a["type"], models.get(a["guid"])), (b["type"], models.get(b["guid"]))])].append(link)
        if b["type"] == model.SWITCH:
            trunks[a["guid"], b["guid"]].append(link)
        if link["width"] and link["width"] in _SPLIT_SPEEDS and link["speed"] not in _SPLIT_SPEEDS[link["width"]]:
            reasons.setdefault(id(link), "a whole link has 4 lanes")
    for group in trunks.values():
        best = max(group, key=_rate)
        for link in group:
            if _rate(link) < _rate(best):
                reasons.setdefault(id(link), f"another cable between these switches runs at {model.rate_text(best)}")
    for group in likes.values():
        _compare(group, reasons)
    return ((link, reasons[id(link)]) for link in links if id(link) in reasons)


def _compare(group: list[Link], reasons: dict[int, str]) -> None:
    rate, number = Counter(map(_rate, group)).most_common(1)[0]
    if number < _ENOUGH or number < _MOST * len(group):
        return
    usual = next(link for link in group if link["rate_gbps"] == rate)
    for link in group:
        split = link["width"] == 2 and link["speed"] == usual["speed"] and link["b"]["type"] == model.ADAPTER
        if _rate(link) < rate and not split:
            reasons.setdefault(id(link), f"{number} of {len(group)} cables like it run at {model.rate_text(usual)}")


def _errors(fleet: Fleet, subnet: Subnet) -> Iterator[Found]:
    if not subnet.errors:
        return
    before = {(row["guid"], row["port"]): row["counters"] for row in subnet.errors["before"]}
    found: dict[tuple[str, Kind], tuple[Link, list[str]]] = {}
    grave = set()
    for row in subnet.errors["after"]:
        link = subnet.cables.get((row["guid"], row["port"]))
        if link is None:
            continue
        node = subnet.ports[row["guid"]][0]["guid"] if row["guid"] in subnet.ports else row["guid"]
        end = link["a"] if (link["a"]["guid"], link["a"]["port"]) == (node, row["port"]) else link["b"]
        grown = {}
        for name, counter in SYSFS_NAMES.items():
            now, then = row["counters"].get(name, 0), before.get((row["guid"], row["port"]), {}).get(name, 0)
            if now > then:
                grown[counter] = now - then
                kind, text = CABLE_ERRORS, f"{name} grew by {now - then} in {subnet.errors['seconds']:g} s"
            elif now == LIMITS[counter]:
                kind, text = CABLE_SATURATED, f"{name} is {now}"
            else:
                continue
            found.setdefault((model.link_key(link), kind), (link, []))[1].append(f"{text} at {model.end_text(end)}")
        if is_grave(grown):
            grave.add(model.link_key(link))
    for (key, kind), (link, texts) in found.items():
        if kind is CABLE_ERRORS or (key, CABLE_ERRORS) not in found:
            yield _finding(kind, fleet, link, "; ".join(texts), ERROR if key in grave else WARNING)
