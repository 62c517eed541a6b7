# SPDX-License-Identifier: GPL-3.0-or-later
"""Cables that differ from ib_fabric_plan."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Found, Kind, count
from .. import model
from ..fleet import Fleet
from . import presence

if TYPE_CHECKING:
    from ..cabling.difference import Move
    from ..cabling.plan import Plan
    from ..cabling.wiring import Cable, Wiring

CABLE_MISSING = Kind(
    "cable-missing",
    FABRIC,
    ERROR,
    "A cable of ib_fabric_plan has no link. A device that is absent altogether is one finding.",
    "A planned cable is out or broken, or a device at its end is off or has another name than in the plan.",
    "Plug it in or replace it, and check both devices. If it is not meant to be there, take it out of the plan.",
    explains=("host-missing",),
)
CABLE_MISWIRED = Kind(
    "cable-miswired",
    FABRIC,
    ERROR,
    "A port of ib_fabric_plan is cabled to another port than planned. Two swapped cables are one finding.",
    "The link works, but routing, rails and Slurm's topology expect it elsewhere.",
    "Replug it as the work list in report.html says, or correct the plan.",
)
CABLE_UNPLANNED = Kind(
    "cable-unplanned",
    FABRIC,
    WARNING,
    "A cable is not in ib_fabric_plan. A part of the fabric that the plan leaves out is one finding.",
    "The plan does not have this cable.",
    "Add it to the plan, or unplug it. The report's cabling.csv has its row.",
)
_NAMELESS = "The name in the plan does not tell these devices from others, so two of them could be swapped unseen."
_NAME_THEM = "Write a switch's GUID and a host with its adapter. site.yml names the adapters after their hosts."


def check(fleet: Fleet) -> Iterator[Found]:
    plan = fleet.plan
    if plan is None:
        return
    from ..cabling import difference

    wiring = plan.wiring
    if plan.devices.isdisjoint(wiring.nodes):
        yield _nothing_fits(fleet, plan)
        return
    yield from _by_place(plan)
    planned = set(plan.cables)
    changes = difference.between(
        [cable for cable in plan.cables if wiring.far.get(cable[0]) != cable[1]],
        [cable for cable in wiring.cables if cable not in planned and cable[::-1] not in planned],
        lambda socket: not wiring.is_switch(socket[0]),
    )
    yield from (_swap(wiring, *moves) for moves in changes.swaps)
    yield from (_move(wiring, move) for move in changes.moves)
    yield from _missing(fleet, wiring, changes.missing)
    yield from _unplanned(plan, changes.extra)


def _nothing_fits(fleet: Fleet, plan: Plan) -> Found:
    example = f"{count(len(plan.cables), 'cable')}, such as {plan.wiring.cable_text(plan.cables[0])}"
    if not fleet.subnets:
        return presence.NOT_CHECKED.found(
            "the plan", f"no cable was read to compare with its {example}", severity=ERROR
        )
    fix = "Give this fabric's plan, with the names that the report's cabling.csv has."
    return CABLE_MISSING.found("the plan", f"the fabric has no device of its {example}", fix=fix)


def _by_place(plan: Plan) -> Iterator[Found]:
    wiring, unsure = plan.wiring, []
    for guid, name in plan.by_place.items():
        if wiring.is_switch(guid) and model.switch_label(wiring.nodes[guid]["description"]):
            fix = "Correct the name in the plan or on the switch. The cables were compared as if it were the same."
            yield CABLE_MISWIRED.found(name, f"its cables lead to {wiring.name(guid)} ({guid})", fix=fix)
        else:
            unsure.append(guid)
    if unsure:
        example = f"{wiring.name(unsure[0])} for {plan.by_place[unsure[0]]}"
        evidence = f"{count(len(unsure), 'device')} could be matched only by place, such as {example}"
        # A switch has many cables to vouch for it.
        severity = INFO if all(map(wiring.is_switch, unsure)) else WARNING
        yield presence.NOT_CHECKED.found("the plan", evidence, severity=severity, cause=_NAMELESS, fix=_NAME_THEM)


def _swap(wiring: Wiring, *moves: Move) -> Found:
    wrong = [(move.stays, move.found) for move in moves]
    words, step = wiring.exchange(*wrong)
    subject = ", and ".join(map(wiring.cable_text, wrong))
    wanted = [(move.stays, move.wanted) for move in moves]
    return wiring.found(CABLE_MISWIRED, subject, f"swapped; {words}", wrong=wrong, wanted=wanted, steps=[step])


def _move(wiring: Wiring, move: Move) -> Found:
    stays, found, wanted = map(wiring.text, move)
    wrong = (move.stays, move.found)
    where = move.found if wiring.is_switch(move.found[0]) else move.stays
    step = wiring.step(where, f"Move the cable from {stays}: out of {found}, into {wanted}")
    evidence = f"leads to {found}; the plan has {wanted}"
    return wiring.found(
        CABLE_MISWIRED, stays, evidence, wrong=[wrong], wanted=[(move.stays, move.wanted)], steps=[step]
    )


def _missing(fleet: Fleet, wiring: Wiring, cables: list[Cable]) -> Iterator[Found]:
    present = {wiring.host(guid) for guid in wiring.nodes} if cables else set()
    groups: dict[str | Cable, list[Cable]] = defaultdict(list)
    lacking = Counter(guid for cable in cables for guid, _port in cable if wiring.is_switch(guid))
    unread = []
    for cable in cables:
        absent = [guid for guid, _port in cable if guid in wiring.absent]
        # Either end shows whether a cable is there. One with neither end in sight may be in the part that was not read.
        if len(absent) == 2 and not fleet.read_in_full:
            unread.append(cable)
            continue
        gone = (wiring.name(guid) if wiring.is_switch(guid) else wiring.host(guid) for guid in absent)
        groups[next((name for name in gone if name and name not in present), cable)].append(cable)
    if unread:
        evidence = f"{count(len(unread), 'cable')} could not be compared, such as {wiring.cable_text(unread[0])}"
        yield presence.NOT_CHECKED.found("the plan", evidence)
    for device, group in groups.items():
        # A cable between two switches is listed under the one that lacks more.
        ends = [sorted(cable, key=lambda end: -lacking[end[0]]) for cable in group]
        steps = [wiring.step(a, f"No link: connect it to {wiring.text(b)}") for a, b in ends]
        subject, evidence = wiring.cable_text(group[0]), "it is in the plan and has no link"
        if len(group) > 1:
            subject, evidence = str(device), f"not on the fabric; the plan has {len(group)} cables, such as {subject}"
            if wiring.is_switch(group[0][0][0]) and any(wiring.name(guid) == device for guid, _port in group[0]):
                steps = [
                    {"device": subject, "port": "", "action": "Not on the fabric: check its power and its uplinks"}
                ]
        yield wiring.found(CABLE_MISSING, subject, evidence, wanted=group, steps=steps)


def _unplanned(plan: Plan, cables: list[Cable]) -> Iterator[Found]:
    wiring = plan.wiring
    # UFM keeps the cables to hosts and those between switches in separate files.
    kinds = {wiring.is_switch(b[0]) for _a, b in plan.cables}
    outside: dict[str, list[Cable]] = defaultdict(list)
    for cable in cables:
        (a, _port), (b, _port) = cable
        chassis = {model.chassis(wiring.nodes[guid]["description"]) for guid in (a, b)}
        if len(chassis) == 1 and None not in chassis:
            continue
        if wiring.is_switch(b) not in kinds:
            outside["between switches" if wiring.is_switch(b) else "to adapters"].append(cable)
        elif a not in plan.devices and b not in plan.devices:
            outside["between devices that it does not name"].append(cable)
        else:
            step = wiring.step(cable[0], f"Not in the plan: unplug {wiring.text(cable[1])}, or have it added")
            subject = wiring.cable_text(cable)
            yield wiring.found(CABLE_UNPLANNED, subject, "it is not in the plan", wrong=[cable], steps=[step])
    for which, group in outside.items():
        evidence = f"it leaves out {count(len(group), 'cable')} {which}, such as {wiring.cable_text(group[0])}"
        yield CABLE_UNPLANNED.found("the plan", evidence)
