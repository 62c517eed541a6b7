# SPDX-License-Identifier: GPL-3.0-or-later
"""Cables that break the fabric's own pattern. Where ib_fabric_plan has a word, it decides instead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._findings.finding import FABRIC, WARNING, Found, Kind, count
from ..._hostlist import fold, natural
from ..cabling.rails import Crossed, Rails, Short, Stray
from ..cabling.uplinks import Uneven, Uplinks
from ..cabling.wiring import Wiring
from ..fleet import Fleet
from ..model import ADAPTER

_MEANT = "If it is meant, give the report's cabling.csv as ib_fabric_plan."
RAIL_CROSSED = Kind(
    "rail-crossed",
    FABRIC,
    WARNING,
    "A port is on another leaf than that rail of the hosts around it, or a leaf is under another rail's spines. "
    "Two swapped cables are one finding.",
    "Traffic that should stay on the rail's leaf crosses the spines, and slows the collectives of the whole job.",
    f"Replug it as the work list in report.html says. {_MEANT}",
)
PORTS_UNEVEN = Kind(
    "ports-uneven",
    FABRIC,
    WARNING,
    "A host has fewer ports on the fabric than the hosts with its kind of name, or on its leaves.",
    "A cable is out or broken, or an adapter or a leaf is dead. A parallel job runs at the pace of this host.",
    f"Check the cable, the adapter and the leaf. {_MEANT}",
)
UPLINKS_UNEVEN = Kind(
    "uplinks-uneven",
    FABRIC,
    WARNING,
    "A switch has fewer uplinks than its like, or spreads them less evenly over the switches above.",
    "Uplinks are out, broken or on the wrong spine, so the hosts below share less bandwidth than the others.",
    f"Check its uplinks with `iblinkinfo --down`, and see the work list in report.html. {_MEANT}",
)


def check(fleet: Fleet) -> Iterator[Found]:
    if not fleet.pattern_wanted or not fleet.subnets:
        return
    wiring, planned = fleet.wiring, fleet.plan.cables if fleet.plan else []
    hosts = {wiring.host(b[0]) for _a, b in planned}
    switches = {guid for a, b in planned if wiring.is_switch(b[0]) for guid in (a[0], b[0])}
    rails = Rails(wiring)
    yield from _crossed(wiring, [each for each in rails.crossed if wiring.host(each.port[0]) not in hosts])
    yield from (_stray(wiring, each) for each in rails.strays if each.leaf not in switches)
    # Such a host has said itself which port is down, or has a port on a subnet that was not read.
    told = {name for name, member in fleet.members.items() if member.has("link-down")}
    hosts |= told | {port.host for port in fleet.unseen}
    yield from _short(wiring, [each for each in rails.short if each.host not in hosts])
    uneven = [each for each in Uplinks(wiring).uneven() if each.switch not in switches]
    yield from (_uneven(wiring, each) for each in sorted(uneven, key=lambda each: natural(wiring.name(each.switch))))


def _crossed(wiring: Wiring, crossed: list[Crossed]) -> Iterator[Found]:
    """Two ports that are each on the other's leaf are a swap. Those of one host are paired first."""
    alone = dict.fromkeys(crossed)
    for same_host in (True, False):
        waiting: dict[tuple[str | None, str, str], list[Crossed]] = defaultdict(list)
        for each in list(alone):
            host, leaf = wiring.host(each.port[0]) if same_host else None, wiring.far[each.port][0]
            if partners := waiting[host, each.leaf, leaf]:
                other = partners.pop()
                del alone[each], alone[other]
                yield _swapped(wiring, other, each)
            else:
                waiting[host, leaf, each.leaf].append(each)
    for each in alone:
        at, port, leaf = wiring.far[each.port], wiring.text(each.port), wiring.name(each.leaf)
        evidence = f"is on {wiring.text(at)}; {each.agree} of {each.hosts} hosts like it have that rail on {leaf}"
        step = wiring.step(at, f"Move the cable from {port} to a free port of {leaf}")
        wrong, wanted = [(at, each.port)], [((each.leaf, 0), each.port)]
        yield wiring.found(RAIL_CROSSED, port, evidence, wrong=wrong, wanted=wanted, steps=[step])


def _swapped(wiring: Wiring, one: Crossed, other: Crossed) -> Found:
    wrong = [(wiring.far[each.port], each.port) for each in (one, other)]
    wanted = [(wiring.far[other.port], one.port), (wiring.far[one.port], other.port)]
    words, step = wiring.exchange(*wrong)
    evidence = f"swapped, unlike {one.agree} of {one.hosts} hosts like it; {words}"
    subject = ", and ".join(map(wiring.cable_text, wrong))
    return wiring.found(RAIL_CROSSED, subject, evidence, wrong=wrong, wanted=wanted, steps=[step])


def _stray(wiring: Wiring, each: Stray) -> Found:
    evidence = (
        f"it carries the hosts' rail {each.rail}, "
        f"where {each.agree} of {each.leaves} leaves under its spines carry rail {each.usual}"
    )
    step = wiring.step((each.leaf, 0), f"Give it the hosts' rail {each.usual}, or the uplinks of rail {each.rail}")
    return wiring.found(RAIL_CROSSED, wiring.name(each.leaf), evidence, steps=[step])


def _short(wiring: Wiring, short: list[Short]) -> Iterator[Found]:
    """Hosts that lack the same ports on the same leaves are one finding, as when a leaf is dead."""
    groups: dict[tuple[int, int, tuple[tuple[str, int, str | None], ...]], list[Short]] = defaultdict(list)
    for each in short:
        groups[each.has, each.whole, tuple(each.lacks)].append(each)
    for (has, whole, lacks), group in groups.items():
        wanted, steps, hosts = [], [], [each.host for each in group]
        for each in group:
            for adapter, number, leaf in lacks:
                port = wiring.add_absent(ADAPTER, f"{each.host} {adapter}".strip(), each.host), number
                if leaf is None:
                    steps.append(wiring.step(port, "No link: check its cable and its leaf"))
                    continue
                at = leaf, 0 if (leaf, each.slot) in wiring.far else each.slot
                wanted.append((at, port))
                steps.append(wiring.step(at, f"No link: connect {wiring.text(port)}"))
        subject = ", ".join(f"{adapter} port {number}".strip() for adapter, number, _leaf in lacks)
        leaves = fold(wiring.name(leaf) for _adapter, _number, leaf in lacks if leaf)
        evidence = f"{count(has, 'port')} on the fabric, where {whole:,} hosts like it have {has + len(lacks)}"
        evidence += f"; no link to {leaves}" if leaves else ""
        yield wiring.found(PORTS_UNEVEN, subject, evidence, wanted=wanted, steps=steps, hosts=hosts)


def _uneven(wiring: Wiring, each: Uneven) -> Found:
    like = "1 switch like it has" if each.agree == 1 else f"{each.agree:,} switches like it have"
    evidence = f"{count(each.has, 'uplink')}, " + (
        f"where {like} {each.usual}" if each.has < each.usual else f"spread otherwise than {like} them"
    )
    alike: dict[tuple[int, int], list[str]] = defaultdict(list)
    for spine, numbers in each.spread.items():
        alike[numbers].append(wiring.name(spine))
    evidence += "".join(f"; {has} instead of {due} to {fold(names)}" for (has, due), names in sorted(alike.items()))
    wrong, steps = [], []
    for port, spine in each.lacks:
        action = f"An uplink is missing: connect it to {wiring.name(spine)}"
        if port in wiring.far:
            wrong.append((port, wiring.far[port]))
            action = f"Move the far end from {wiring.text(wiring.far[port])} to {wiring.name(spine)}"
        steps.append(wiring.step(port, action))
    steps = steps or [wiring.step((each.switch, 0), f"Check its uplinks: {evidence}")]
    wanted = [(port, (spine, 0)) for port, spine in each.lacks]
    return wiring.found(
        UPLINKS_UNEVEN,
        wiring.name(each.switch),
        evidence,
        wrong=wrong,
        wanted=wanted,
        steps=steps,
        places=[each.switch],
    )
